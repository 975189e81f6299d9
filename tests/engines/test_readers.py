"""Trino and Spark read every type and encoding that weir writes, and `--engine` runs on Trino."""

import base64
import json
import random
import signal
import subprocess
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from support.conversion import json_lines
from support.minio import Bucket
from support.program import Weir
from support.server import Server, wait_for
from support.trino import ENGINES, START_SECONDS, Trino, hive_catalog

ROWS = 30_000
CODECS = ["snappy", "zstd", "gzip", "none"]
TABLES = [f"{kind}_{codec}" for kind in ("parquet", "orc") for codec in CODECS]
SCALARS = {
    "boolean": lambda n: n % 3 == 0,
    "tinyint": lambda n: n % 256 - 128,
    "smallint": lambda n: n % 65536 - 32768,
    "int": lambda n: n % 2**32 - 2**31,
    "bigint": lambda n: n % 2**64 - 2**63,
    "float": lambda n: n % 2**20 / 8,
    "double": lambda n: n % 2**53 / 1024,
    "decimal(9,2)": lambda n: Decimal(n % 10**9 - 10**8).scaleb(-2),
    "decimal(18,4)": lambda n: Decimal(n % 10**18 - 10**17).scaleb(-4),
    "decimal(38,0)": lambda n: Decimal(n * 10**17 - 10**36),
    "string": lambda n: f"https://example.com/é日本/{n}" if n % 7 else "",
    "binary": lambda n: n.to_bytes(8),
    "date": lambda n: date(1950, 1, 1) + timedelta(days=n % 40_000),
    "timestamp": lambda n: datetime(1971, 1, 1, tzinfo=UTC) + timedelta(microseconds=n % 10**15),
}
NESTED = "array<struct<n:bigint,tags:array<string>,m:map<string,double>>>"
NAMES = {kind: "".join(filter(str.isalnum, kind)) for kind in SCALARS}
SCHEMA = ", ".join(
    [
        "id bigint",
        *(f"{use}_{name} {kind}" for kind, name in NAMES.items() for use in ("few", "many")),
        f"nested {NESTED}",
        "pair struct<a:int,b:struct<c:string>>",
    ]
)


def make_row(rng, number):
    """Few distinct values give a dictionary, and many give the other encodings."""
    row = {"id": number}
    for kind, name in NAMES.items():
        for use, seed in (("few", rng.randrange(5) * 7**20), ("many", rng.getrandbits(64))):
            row[f"{use}_{name}"] = None if rng.random() < 0.1 else SCALARS[kind](seed)
    element = {"n": number, "tags": rng.choice([None, [], ["a", None]]), "m": {"k": 0.5, "z": None}}
    row["nested"] = rng.choice([None, [], [None], [element, element | {"m": {}}]])
    row["pair"] = rng.choice([None, {"a": None, "b": None}, {"a": 1, "b": {"c": "x"}}])
    return row


def as_json(value):
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def read(path):
    """Times come back in UTC, whether or not the engine said so."""
    rows = pq.read_table(path).sort_by("id").to_pylist(maps_as_pydicts="strict")
    return [
        {k: v.replace(tzinfo=UTC) if isinstance(v, datetime) else v for k, v in row.items()}
        for row in rows
    ]


@pytest.fixture(scope="module")
def expected():
    rng = random.Random(5)
    return [make_row(rng, number) | {"_extra": None} for number in range(ROWS)]


EVOLVED = [
    {"id": 1, "price": 1.0, "geo": {"city": "Oslo", "zip": None}, "late": None, "day": "a"},
    {"id": 2, "price": 0.5, "geo": {"city": None, "zip": "0150"}, "late": [True], "day": "b/c"},
]


def load_tables(weir, expected, root):
    weir.write("all.json", "".join(json.dumps(row, default=as_json) + "\n" for row in expected))
    for table in TABLES:
        kind, codec = table.split("_")
        options = ["--schema", SCHEMA, "--format", kind, "--compression", codec]
        weir("load", table, "all.json", *options, "--location", f"{root}/{table}")
    first = {"id": 1, "price": 1, "geo": {"city": "Oslo"}, "day": "a"}
    options = ["--partition-by", "day", "--location", f"{root}/evolved"]
    weir("load", "evolved", "-", *options, stdin=json_lines(first))
    weir("load", "evolved", "-", stdin=json_lines(EVOLVED[1]))


@pytest.fixture(scope="module")
def on_disk(tmp_path_factory, expected):
    weir = Weir(tmp_path_factory.mktemp("disk"))
    load_tables(weir, expected, weir.folder / "tables")
    return weir


def test_the_files_have_every_encoding(on_disk):
    (path,) = (on_disk.folder / "tables" / "parquet_snappy").glob("*.parquet")
    group = pq.ParquetFile(path).metadata.row_group(0)
    chunks = [group.column(index) for index in range(group.num_columns)]
    found = {(chunk.physical_type, name) for chunk in chunks for name in chunk.encodings}
    assert found >= {
        *((kind, "RLE_DICTIONARY") for kind in ("INT32", "INT64", "FLOAT", "DOUBLE", "BYTE_ARRAY")),
        *((kind, "PLAIN") for kind in ("BOOLEAN", "FLOAT", "DOUBLE", "FIXED_LEN_BYTE_ARRAY")),
        ("INT32", "DELTA_BINARY_PACKED"),
        ("INT64", "DELTA_BINARY_PACKED"),
        ("BYTE_ARRAY", "DELTA_BYTE_ARRAY"),
    }


@pytest.fixture(scope="module")
def spark_copies(on_disk):
    folder = on_disk.folder
    jobs = [
        {"from": str(folder / "tables" / table), "format": table.split("_")[0], "to": table}
        for table in TABLES
    ]
    jobs.append({"from": str(folder / "tables" / "evolved"), "format": "parquet", "to": "evolved"})
    ddl = on_disk("export", "ddl", "evolved").out
    statements = [text for text in ddl.split(";") if text.strip()]
    jobs.append({"sql": [*statements, "SELECT * FROM evolved"], "to": "defined"})
    env = {"HOME": str(folder), "JAVA_HOME": str(ENGINES / "lib" / "jvm"), "TZ": "UTC"}
    env |= {"PATH": f"{ENGINES / 'bin'}:/usr/bin:/bin", "SPARK_LOCAL_IP": "127.0.0.1"}
    done = subprocess.run(
        [ENGINES / "bin" / "python", Path(__file__).with_name("spark_copy.py")],
        input=json_lines(*jobs),
        cwd=folder,
        env=env,
        capture_output=True,
        text=True,
        timeout=START_SECONDS,
    )
    assert done.returncode == 0, done.stderr[-6000:]
    return folder


@pytest.mark.parametrize("table", TABLES)
def test_spark_reads_every_type(spark_copies, expected, table):
    assert read(spark_copies / table) == expected


@pytest.mark.parametrize("copy", ["evolved", "defined"])
def test_spark_reads_an_evolved_table(spark_copies, copy):
    assert read(spark_copies / copy) == [row | {"_extra": None} for row in EVOLVED]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, minio, expected):
    """A server whose tables are on S3, and a Trino with the settings of docs/engines.md."""
    weir = Weir(tmp_path_factory.mktemp("cluster"))
    weir.env |= minio.start().env
    bucket = Bucket(minio)
    weir.write("weir.yaml", f"stores:\n  {bucket.url}: {{}}\n")
    load_tables(weir, expected, bucket.url)
    settings = {
        "hive.timestamp-precision": "MICROSECONDS",
        "hive.parquet.time-zone": "UTC",
        "hive.orc.use-column-names": "true",
    }
    with (
        Server(weir) as server,
        Trino(weir.folder, hive_catalog(server.env, minio.env) | settings) as trino,
    ):
        yield server, trino, bucket


def on_trino(cluster, sql, *options, **more):
    server, trino, _ = cluster
    return server.weir(
        "query", sql, "--engine", f"trino://127.0.0.1:{trino.port}", *options, **more
    )


def saved(cluster, sql):
    on_trino(cluster, sql, "-o", "answer.parquet", "--overwrite")
    return read(cluster[0].weir.folder / "answer.parquet")


@pytest.mark.parametrize("table", TABLES)
def test_trino_reads_every_type(cluster, expected, table):
    assert saved(cluster, f"SELECT * FROM {table}") == expected


@pytest.mark.parametrize("table", ["parquet_snappy", "orc_snappy"])
def test_trino_skips_no_match_by_statistics(cluster, expected, table):
    wanted = expected[12_345]
    conditions = {"many_bigint": str, "many_string": "'{}'".format, "many_date": "DATE '{}'".format}
    for name, literal in conditions.items():
        ids = (
            cluster[1].query(f"SELECT id FROM {table} WHERE {name} = {literal(wanted[name])}").rows
        )
        assert sorted(ids) == [[row["id"]] for row in expected if row[name] == wanted[name]]


def test_trino_reads_an_evolved_table(cluster):
    rows = saved(cluster, "SELECT * FROM awsdatacatalog.default.evolved")
    assert rows == [row | {"_extra": None} for row in EVOLVED]


def test_a_stream_is_flushed_first(cluster):
    server, _, bucket = cluster
    server.weir("load", "live", "-", "--location", f"{bucket.url}/live", stdin='{"id":1}')
    server.post("live", '{"id":2,"new":"x"}')
    done = on_trino(cluster, "SELECT id, new FROM live ORDER BY id", "--format", "csv")
    assert done.out.split() == ["id,new", "1,", "2,x"]


def test_views_and_ddl_share_the_catalog(cluster):
    on_trino(cluster, "CREATE VIEW cheap AS SELECT id, geo.zip FROM evolved WHERE price < 1")
    on_trino(cluster, "CREATE TABLE kept AS SELECT * FROM cheap")
    assert cluster[0].weir("query", "SELECT zip FROM kept", "--format", "csv").out.split() == [
        "zip",
        "0150",
    ]


def test_trino_gets_no_statement_that_changes_anything(cluster):
    for sql in ("SET SESSION x = 1", "EXPLAIN ANALYZE DELETE FROM evolved"):
        assert "only queries" in on_trino(cluster, sql, status=1).err


def test_a_required_filter_holds_on_trino(cluster):
    server, _, bucket = cluster
    options = ["--partition-by", "day", "--require-partition-filter"]
    options += ["--location", f"{bucket.url}/guarded"]
    server.weir("load", "guarded", "-", *options, stdin='{"id":1,"day":"a"}')
    assert "day" in on_trino(cluster, "SELECT id FROM guarded", status=1).err
    assert saved(cluster, "SELECT id FROM guarded WHERE day = 'a'") == [{"id": 1}]


def test_errors_are_trinos_own(cluster):
    assert (
        "line 1:8: Column 'x' cannot be" in on_trino(cluster, "SELECT x FROM evolved", status=1).err
    )


def endless(name):
    tables = "parquet_none a, parquet_none b, parquet_none c"
    return f"SELECT count(*) AS {name} FROM {tables} WHERE a.id + b.id > c.id"


def wait_for_state(trino, sql, state):
    asked = f"SELECT state FROM system.runtime.queries WHERE query = '{sql}'"
    wait_for(lambda: trino.query(asked).rows == [[state]], f"the query to be {state}")


def test_a_signal_cancels_the_query(cluster):
    server, trino, _ = cluster
    sql = endless("signalled")
    process = server.weir.start("query", sql, "--engine", f"trino://127.0.0.1:{trino.port}")
    wait_for_state(trino, sql, "RUNNING")
    process.send_signal(signal.SIGINT)
    server.weir.finish(process, status=-signal.SIGINT)
    wait_for_state(trino, sql, "FAILED")


def test_the_athena_api_runs_on_trino(cluster):
    server, trino, bucket = cluster
    settings = (
        f"stores:\n  {bucket.url}: {{}}\nqueries:\n  engine: trino://127.0.0.1:{trino.port}\n"
    )
    server.weir.write("weir.yaml", settings)
    server.reload()
    athena = server.client("athena")
    started = athena.start_query_execution(QueryString="SELECT count(*) FROM orc_zstd")
    number = {"QueryExecutionId": started["QueryExecutionId"]}

    def status():
        return athena.get_query_execution(**number)["QueryExecution"]["Status"]

    wait_for(lambda: status()["State"] not in ("QUEUED", "RUNNING"), "the query")
    assert status()["State"] == "SUCCEEDED", status()
    rows = athena.get_query_results(**number)["ResultSet"]["Rows"]
    assert rows[1] == {"Data": [{"VarCharValue": str(ROWS)}]}

    sql = endless("stopped")
    number["QueryExecutionId"] = athena.start_query_execution(QueryString=sql)["QueryExecutionId"]
    wait_for_state(trino, sql, "RUNNING")
    athena.stop_query_execution(**number)
    wait_for_state(trino, sql, "FAILED")
    wait_for(lambda: status()["State"] == "CANCELLED", "the stop")
    asked = f"SELECT error_code FROM system.runtime.queries WHERE query = '{sql}'"
    assert trino.query(asked).rows == [["USER_CANCELED"]]
