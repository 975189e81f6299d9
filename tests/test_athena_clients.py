"""The aws CLI and PyAthena, unchanged, against the Athena API."""

import datetime
import json
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyathena
import pytest
import sqlalchemy
from botocore.config import Config
from pyarrow.fs import S3FileSystem
from pyathena.pandas.cursor import PandasCursor

from support.athena import Athena, athena_server
from support.program import Weir
from support.server import Server

AWS = Path(__file__).parent.parent / ".env" / "aws" / "bin" / "aws"
SCHEMA = "n int, name string, price decimal(6,2), ratio double, seen timestamp, tags array<string>"
RECORDS = [
    {"n": 1, "name": 'a "b",\nc', "price": 1.5, "ratio": 1e10, "seen": "2024-01-02T03:04:05Z"},
    {"n": 2, "name": "it's", "seen": "2024-01-02T03:04:05.678901Z", "tags": ["x", "y"]},
]
SELECT = "SELECT n, name, price, ratio, seen FROM sales ORDER BY n"
ROWS = [
    (1, 'a "b",\nc', Decimal("1.50"), 1e10, datetime.datetime(2024, 1, 2, 3, 4, 5)),
    (2, "it's", None, None, datetime.datetime(2024, 1, 2, 3, 4, 5, 678901)),
]


@pytest.fixture(scope="module")
def shared(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    weir = Weir(tmp_path_factory.mktemp("clients"))
    with athena_server(weir) as server:
        (weir.folder / "in.json").write_text("\n".join(map(json.dumps, RECORDS)))
        weir("load", "shop.sales", "in.json", "--schema", SCHEMA)
        yield server


def settings(server: Server, **more: Any) -> dict[str, Any]:
    return {
        "endpoint_url": server.url,
        "region_name": server.env["AWS_REGION"],
        "aws_access_key_id": server.env["AWS_ACCESS_KEY_ID"],
        "aws_secret_access_key": server.env["AWS_SECRET_ACCESS_KEY"],
        "schema_name": "shop",
        "s3_staging_dir": "s3://out/staging/",
        "poll_interval": 0.01,
        "config": Config(proxies={}),
    } | more


def test_the_aws_cli(shared: Server) -> None:
    def aws(*words: str, flags: tuple[str, ...] = ()) -> str:
        env = {"HOME": str(shared.weir.folder), "no_proxy": "127.0.0.1"}
        return shared.weir("env", *flags, "--", AWS, *words, env=env).out

    assert shared.env["AWS_ENDPOINT_URL_ATHENA"] == shared.url
    assert "AWS_ENDPOINT_URL_S3" not in shared.env
    assert f"AWS_ENDPOINT_URL_S3={shared.url}\n" in shared.weir("env", "--results").out
    sql = "SELECT n, lpad('', 1000, 'x') AS s FROM UNNEST(sequence(1, 9000)) t(n) ORDER BY n"
    output = "--result-configuration=OutputLocation=s3://out/cli/"
    started = aws("athena", "start-query-execution", "--query-string", sql, output)
    execution = Athena(shared).wait(json.loads(started)["QueryExecutionId"])
    # Past 8 MiB it downloads in ranges.
    url = execution["ResultConfiguration"]["OutputLocation"]
    aws("s3", "cp", url, "got.csv", flags=("--results",))
    wanted = '"n","s"\n' + "".join(f'"{n}","{"x" * 1000}"\n' for n in range(1, 9001))
    assert (shared.weir.folder / "got.csv").read_text() == wanted


def test_pyathena(shared: Server) -> None:
    cursor = pyathena.connect(**settings(shared)).cursor()
    assert cursor.execute(SELECT).fetchall() == ROWS
    first = cursor.query_id
    assert cursor.execute(SELECT, cache_size=10).query_id == first
    sql = "SELECT tags FROM sales WHERE name = %(name)s"
    assert cursor.execute(sql, {"name": "it's"}).fetchall() == [(["x", "y"],)]
    sql = "SELECT n FROM sales WHERE name = ?"
    assert cursor.execute(sql, ["'it''s'"], paramstyle="qmark").fetchall() == [(2,)]
    assert ("sales",) in cursor.execute("SHOW TABLES").fetchall()
    assert cursor.execute("CREATE TABLE copied AS SELECT n FROM sales").rowcount == 2
    with pytest.raises(pyathena.OperationalError, match="nope"):
        cursor.execute("SELECT nope FROM sales")


@pytest.mark.parametrize("more", [{}, {"s3_staging_dir": "", "work_group": "primary"}])
def test_pyathena_with_pandas(shared: Server, more: dict[str, str]) -> None:
    """Without an output location, it reads pages and not the file."""
    cursor = pyathena.connect(**settings(shared, **more)).cursor(PandasCursor)
    frame = cursor.execute(SELECT).as_pandas()
    assert (cursor.output_location is None) == bool(more)
    cells = frame.astype(object).where(frame.notna(), None)
    assert list(cells.itertuples(index=False, name=None)) == ROWS
    assert "sales" in list(cursor.execute("SHOW TABLES").as_pandas()["tab_name"])


def test_arrow_reads_a_result_file(shared: Server) -> None:
    execution = Athena(shared).run("SELECT 1 AS n", "s3://out/arrow")
    files = S3FileSystem(
        endpoint_override=shared.url,
        region=shared.env["AWS_REGION"],
        access_key=shared.env["AWS_ACCESS_KEY_ID"],
        secret_key=shared.env["AWS_SECRET_ACCESS_KEY"],
    )
    with files.open_input_file(f"out/arrow/{execution['QueryExecutionId']}.csv") as result:
        assert result.read() == b'"n"\n"1"\n'


def test_sqlalchemy_reflects_and_queries(shared: Server) -> None:
    engine = sqlalchemy.create_engine(
        "awsathena+rest://", creator=lambda: pyathena.connect(**settings(shared))
    )
    with engine.connect() as connection:
        connection.execute(sqlalchemy.text("CREATE VIEW names AS SELECT name FROM sales"))
        inspector = sqlalchemy.inspect(connection)
        assert "shop" in inspector.get_schema_names()
        assert "sales" in inspector.get_table_names()
        assert inspector.get_view_names() == ["names"]
        assert "SELECT name FROM sales" in inspector.get_view_definition("names")
        assert not inspector.has_table("absent")
        sales = sqlalchemy.Table("sales", sqlalchemy.MetaData(), autoload_with=connection)
        types = [str(column.type) for column in list(sales.c)[:5]]
        assert types == ["INTEGER", "VARCHAR", "DECIMAL(6, 2)", "DOUBLE", "TIMESTAMP"]
        query = sqlalchemy.select(*list(sales.c)[:5]).where(sales.c.name == "it's").limit(1)
        assert [tuple(row) for row in connection.execute(query)] == ROWS[1:]
