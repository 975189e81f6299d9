"""CREATE TABLE AS and INSERT."""

from collections import Counter

import pyarrow.orc
import pyarrow.parquet as pq
import pytest

from support.lake import lines, loaded_ids, table_folder
from support.sql import DIALECTS, firsts, refusal, values

FLAT = """SELECT true AS b, (-128)::tinyint AS t, 9223372036854775807 AS l, 0.1::float AS f,
    'NaN'::double AS d, -1.50::decimal(30,2) AS m, 'é,"' AS s, '\\x00'::blob AS y,
    DATE '1900-01-01' AS day, TIMESTAMPTZ '2024-01-02 03:04:05.678901Z' AS ts, NULL::int AS n"""
NESTED = FLAT + ", [{'a': [1, NULL]}, NULL] AS list, MAP {1: 'x'} AS map"


@pytest.mark.parametrize(
    ("properties", "query"),
    [
        ("parquet_compression = 'ZSTD'", NESTED),
        ("partitioned_by = ARRAY['ts', 's', 'n', 'm', 'day']", NESTED),
        ("format = 'JSON', write_compression = 'gzip'", NESTED),
        ("format = 'TEXTFILE', field_delimiter = '\\t'", FLAT + ", [1, 2] AS list"),
    ],
    ids=["parquet", "partitioned", "json", "text"],
)
def test_new_table_has_the_types_and_values(weir, properties, query):
    made = f"CREATE TABLE t WITH ({properties}) AS {query}; INSERT INTO t FROM t;"
    kept = values(weir, made + "SELECT * EXCLUDE (_extra) FROM t LIMIT 0; DESCRIBE t")
    types = {name: kind for name, kind, *_ in values(weir, f"DESCRIBE {query}")}
    assert {name: kind for name, kind, *_ in kept} == types | {"_extra": "VARCHAR"}
    assert values(weir, f"SELECT {', '.join(types)} FROM t") == values(weir, query) * 2


@pytest.mark.parametrize("dialect", DIALECTS)
def test_create_table_as(weir, dialect):
    sql = """CREATE TABLE t (id, "a b") WITH (external_location = 'out') AS VALUES (1, 'x');
        CREATE TABLE IF NOT EXISTS t AS SELECT 2 AS other;
        CREATE TABLE empty AS SELECT * FROM t WITH NO DATA; SELECT count(*) FROM empty;
        CREATE TABLE o WITH (format = 'ORC') AS SELECT id FROM t WITH DATA"""
    assert firsts(weir, sql, dialect) == [0]
    assert pq.read_table(weir.folder / "out").to_pylist() == [{"id": 1, "a_b": "x"}]
    (orc,) = table_folder(weir, "o").iterdir()
    assert pyarrow.orc.read_table(orc)["id"].to_pylist() == [1]
    weir("load", "t", "-", stdin=lines([2], new=1))
    rows = [(1, "x", None), (2, None, '{"new":1}')]
    assert values(weir, "SELECT * FROM t ORDER BY id", dialect) == rows
    assert "already exists" in refusal(weir, "CREATE TABLE t AS SELECT 1 AS n", dialect)
    occupied = "CREATE TABLE u WITH (external_location = 'out') AS SELECT 1 AS n"
    assert "overlaps" in refusal(weir, occupied, dialect)


def test_many_partitions_and_reading_itself(weir):
    query = "SELECT i AS id, i % 7 AS k FROM range(50000) r(i)"
    sql = f"CREATE TABLE t WITH (partitioned_by = ARRAY['k']) AS {query}; INSERT INTO t FROM t"
    assert weir("query", sql).err.count("Wrote 50,000 rows") == 2
    assert Counter(loaded_ids(weir)) == dict.fromkeys(range(50000), 2)
    assert firsts(weir, "SELECT count(*) FROM t WHERE id % 7 = k") == [100000]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_extra_is_where_select_has_it(weir, dialect):
    weir(
        "load", "t", "-", "--schema", "id int", "--partition-by", "k", stdin=lines([1], k="a", z=1)
    )
    sql = """INSERT INTO t SELECT * FROM t; INSERT INTO t SELECT * FROM t AS renamed (a, b, c);
        INSERT INTO t VALUES (2, 'b'); SELECT id, k, _extra FROM t ORDER BY id"""
    assert values(weir, sql, dialect) == [(1, "a", '{"z":1}')] * 4 + [(2, "b", None)]
    plain = """CREATE EXTERNAL TABLE x (id int) PARTITIONED BY (k string) STORED AS PARQUET
        LOCATION 'x'; INSERT INTO x SELECT * FROM t WHERE id = 2; SELECT * FROM x"""
    assert values(weir, plain, dialect) == [(2, "b")]
    said = refusal(weir, "INSERT INTO x SELECT * FROM t", dialect)
    assert "no column for the values of _extra" in said


def test_inserts_side_by_side(weir):
    weir("load", "t", "-", stdin=lines([0]))
    running = [weir.start("query", f"INSERT INTO t VALUES ({n})") for n in (1, 2, 3)]
    for process in running:
        weir.finish(process)
    assert loaded_ids(weir) == [0, 1, 2, 3]


def test_values_fit_or_fail(weir):
    schema = "id int, m decimal(4,1), f float, d double, day date, at timestamp, s string, "
    schema += "r struct<a:int,b:string>, k string"
    weir("load", "t", "-", "--schema", schema, "--partition-by", "k")
    for (name, value), says in {
        ("id", "1.5"): "column id: the value '1.5' does not fit int",
        ("id", "2147483648"): "does not fit int",
        ("id", "'one'"): "does not fit int",
        ("m", "0.25"): "does not fit decimal(4,1)",
        ("f", "0.123456789::double"): "does not fit float",
        ("d", "9007199254740993"): "does not fit double",
        ("day", "TIMESTAMP '2024-01-01 10:00:00'"): "does not fit date",
        ("at", "5"): "it is timestamp in the table, but the query gives int",
        ("s", "[1]"): "the query gives array<int>",
        ("r", "{'a': 1, 'c': 2}"): "column r",
        ("r", "{'a': 0.5}"): "column r: field a",
        ("k", "''"): "name a folder",
        ("nope", "1"): "has no column nope",
        ("id, id", "1, 2"): "named twice",
    }.items():
        assert says in refusal(weir, f"INSERT INTO t ({name}) VALUES ({value})")
    assert "has 9 columns" in refusal(weir, "INSERT INTO t VALUES (1)")
    late = "INSERT INTO t (id) SELECT if(i < 99999, i, 1e10) FROM range(100000) r(i)"
    assert "does not fit" in refusal(weir, late)
    assert loaded_ids(weir) == []
    assert values(
        weir,
        """INSERT INTO t VALUES ('1', 2.50, 0.1::double, 3, TIMESTAMP '2024-01-01', '2024-01-02',
            4, {'b': 'x', 'a': 5}, 6, '{"z":1}');
        INSERT INTO t (r, at, id) VALUES ((7, 'y'), NULL, 2); FROM t ORDER BY id""",
    ) == [
        (
            1,
            2.5,
            0.1,
            3,
            "2024-01-01",
            "2024-01-02T00:00:00Z",
            "4",
            {"a": 5, "b": "x"},
            "6",
            '{"z":1}',
        ),
        (2, *[None] * 6, {"a": 7, "b": "y"}, None, None),
    ]


def test_tables_that_loads_shape(weir):
    record = lines([1], at="2024-03-01T10:00:00Z", items=[{"n": 1}])
    weir("load", "t", "-", "--partition-time", "at:month", "--unnest", "items", stdin=record)
    rows = values(weir, "INSERT INTO t FROM t; FROM t WHERE month = '03'")
    assert (len(rows), len(set(map(str, rows)))) == (2, 1)
    assert "does not compute the partition key year" in refusal(
        weir, "INSERT INTO t (id) VALUES (1)"
    )
    unpadded = "INSERT INTO t (year, month) VALUES (2024, 3)"
    assert "month takes 2 digits, not '3'" in refusal(weir, unpadded)
    weir("load", "p", "-", "--prefix", "a/", stdin=record)
    assert "--prefix" in refusal(weir, "INSERT INTO p FROM p")


def test_external_partitions(weir):
    rows = values(
        weir,
        """CREATE EXTERNAL TABLE t (id int) PARTITIONED BY (k string) STORED AS PARQUET LOCATION 'x';
        ALTER TABLE t ADD PARTITION (k='a') LOCATION 'x/own/a' PARTITION (k='far') LOCATION 'y';
        INSERT INTO t VALUES (1, 'a'), (2, 'b'); SELECT * FROM t ORDER BY id; SHOW PARTITIONS t""",
        "athena",
    )
    assert rows == [(1, "a"), (2, "b"), ("k=a",), ("k=b",), ("k=far",)]
    for folder, n in {"own/a": 1, "k=b": 2}.items():
        (file,) = (weir.folder / "x" / folder).iterdir()
        assert pq.ParquetFile(file).read().to_pylist() == [{"id": n}]
    assert "outside the table's location" in refusal(weir, "INSERT INTO t VALUES (3, 'far')")


def test_external_projection(weir):
    weir(
        "query",
        """CREATE EXTERNAL TABLE t (id int) PARTITIONED BY (day date, n int, who string)
        STORED AS PARQUET LOCATION 'x' TBLPROPERTIES ('projection.enabled'='true',
        'projection.day.type'='date', 'projection.day.format'='yyyy/MM/dd',
        'projection.day.range'='2024/01/01,2024/01/31', 'projection.n.type'='integer',
        'projection.n.range'='1,9', 'projection.n.digits'='2', 'projection.who.type'='injected',
        'storage.location.template'='x/${who}/${day}/${n}');
        INSERT INTO t VALUES (1, '2024-01-05', 3, 'me')""",
    )
    assert pq.read_table(weir.folder / "x/me/2024/01/05/03").to_pylist() == [{"id": 1}]
    assert values(weir, "SELECT id, day, n, who FROM t WHERE who = 'me'") == [
        (1, "2024-01-05", 3, "me")
    ]
    for row in ("'2025-01-05', 3, 'me'", "'2024-01-05', 3, '..'", "'2024-01-05', 3, 'a/b'"):
        assert "has no partition" in refusal(weir, f"INSERT INTO t VALUES (2, {row})")


RICH = "(s string, at timestamp, a array<int>, m map<string,struct<x:int,y:string>>)"
RICH_ROWS = (
    "('a,\\b', '2024-01-02 03:04:05.5', [1, NULL], MAP {'k': (1, 'z')}), (NULL, NULL, [], NULL)"
)


@pytest.mark.parametrize(
    ("definition", "rows", "text"),
    [
        (
            RICH + " ROW FORMAT SERDE 'org.openx.data.jsonserde.JsonSerDe' "
            "WITH SERDEPROPERTIES ('mapping.s'='S s')",
            RICH_ROWS,
            '{"S s":"a,\\\\b","at":"2024-01-02 03:04:05.500","a":[1,null],"m":{"k":{"x":1,"y":"z"}}}\n'
            '{"S s":null,"at":null,"a":[],"m":null}\n',
        ),
        (
            RICH + " ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' ESCAPED BY '\\\\'",
            RICH_ROWS,
            "a\\,\\\\b,2024-01-02 03:04:05.500,1\x02\\N,k\x031\x04z\n\\N,\\N,,\\N\n",
        ),
        (
            "(s string, n int) ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde' "
            "TBLPROPERTIES ('skip.header.line.count'='1')",
            "('a,\"\\', 1), ('', 2)",
            's,n\n"a,""\\\\","1"\n"","2"\n',
        ),
    ],
    ids=["json", "delimited", "csv"],
)
def test_external_text(weir, definition, rows, text):
    columns = definition[: definition.index(" ROW FORMAT")]
    sql = f"""CREATE EXTERNAL TABLE t {definition} LOCATION 'x'; INSERT INTO t VALUES {rows};
        CREATE EXTERNAL TABLE p {columns} STORED AS PARQUET LOCATION 'y';
        INSERT INTO p VALUES {rows}; FROM t; FROM p"""
    both = values(weir, sql)
    assert (len(both), both[:2]) == (4, both[2:])
    assert [file.read_text() for file in (weir.folder / "x").iterdir()] == [text]


def test_delimited_text_refuses_what_it_would_change(weir):
    weir("query", "CREATE EXTERNAL TABLE t (s string, a array<string>) LOCATION 'x'")
    for row, says in {
        "chr(1), NULL": "no ESCAPED BY",
        "chr(10), NULL": "line end",
        "'\\N', NULL": "how this table writes NULL",
        "'', ['']": "lone NULL or ''",
    }.items():
        assert says in refusal(weir, f"INSERT INTO t VALUES ({row})")


def test_text_in_a_bucket(weir, bucket):
    bucket.put("t/k=a/theirs.csv", "1,x\n")
    rows = values(
        weir,
        f"""CREATE EXTERNAL TABLE t (id int, s string) PARTITIONED BY (k string)
        ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION '{bucket.url}/t/';
        INSERT INTO t VALUES (2, 'y', 'a'); ALTER TABLE t ADD COLUMNS (n int);
        FROM t ORDER BY id""",
    )
    assert rows == [(1, "x", None, "a"), (2, "y", None, "a")]
    assert [bucket.get(key) for key in sorted(bucket.keys("t/k=a/"))] == [b"2,y\n", b"1,x\n"]


def test_the_lake_remembers_the_buckets_that_a_statement_wrote_to(weir):
    weir.write("weir.yaml", "local-buckets: first\n")
    weir("query", "CREATE TABLE t WITH (external_location = 's3://logs/t/') AS SELECT 7 AS n")
    weir.write("weir.yaml", "local-buckets: second\n")
    assert weir("query", "SELECT n FROM t", "-f", "csv").out.split() == ["n", "7"]
