"""Stored views."""

import base64
import json

import pytest

from support.lake import lines, table_folder
from support.sql import DIALECTS, firsts, refusal, values


def presto_view(name, sql, columns, member="originalSql", **parameters):
    definition = {member: sql, "catalog": "awsdatacatalog", "schema": "default"}
    definition["columns"] = [{"name": column, "type": "bigint"} for column in columns]
    encoded = base64.b64encode(json.dumps(definition).encode()).decode()
    return {
        "Name": name,
        "TableType": "VIRTUAL_VIEW",
        "ViewOriginalText": f"/* Presto View: {encoded} */",
        "Parameters": {"presto_view": "true", **parameters},
        "StorageDescriptor": {"Columns": [{"Name": c, "Type": "bigint"} for c in columns]},
    }


def test_each_view_keeps_its_dialect(weir):
    weir("load", "t", "-", stdin=lines([7], at="2024-01-02T03:04:05Z"))
    query = 'SELECT id / 2 AS half, CAST("at" AS varchar) AS shown FROM t'
    for dialect in DIALECTS:
        values(weir, f"CREATE VIEW {dialect} AS {query}", dialect)
    values(weir, "CREATE VIEW over_duckdb (h, s) AS SELECT * FROM duckdb", "athena")
    values(weir, "CREATE VIEW over_athena AS FROM athena -- a comment")
    for name, written_in in {
        "athena": "athena",
        "over_athena": "athena",
        "duckdb": "duckdb",
        "over_duckdb": "duckdb",
    }.items():
        wanted = values(weir, query, written_in)
        for dialect in DIALECTS:
            assert values(weir, f"SELECT * FROM {name}", dialect) == wanted, (name, dialect)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_names_and_columns_stay(weir, dialect):
    weir("load", "t", "-", stdin=lines([1]))
    weir("load", "d.t", "-", stdin=lines([2]))
    made = "CREATE VIEW d.v AS SELECT * FROM t; CREATE VIEW id AS SELECT id FROM t"
    values(weir, made, dialect)
    weir("load", "t", "-", stdin=lines([3], new="x"))
    hidden = "USE d; CREATE TEMP TABLE t AS SELECT 9 AS id; FROM v ORDER BY id"
    assert values(weir, hidden) == [(1, None), (3, None)]
    assert firsts(weir, "CREATE TEMP VIEW w AS FROM id; SELECT count(*) FROM w") == [2]
    assert "u is temporary" in refusal(
        weir, "CREATE TEMP TABLE u AS FROM t; CREATE VIEW x AS FROM u"
    )
    said = refusal(weir, "DROP TABLE t; USE d; FROM v")
    assert "the view d.v cannot be read" in said


@pytest.mark.parametrize("dialect", DIALECTS)
def test_columns_without_names_of_their_own(weir, dialect):
    sql = "CREATE VIEW v AS SELECT 1 AS n, 2 AS n, 1 + 2; SELECT * FROM v"
    assert values(weir, sql, dialect) == [(1, 2, 3)]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_filters_reach_the_table(weir, dialect):
    weir("load", "t", "-", "--partition-by", "k", stdin=lines([1], k="1") + lines([2], k="2"))
    (other,) = (table_folder(weir) / "k=2").iterdir()
    other.write_text("damaged")
    made = "CREATE VIEW v AS SELECT * FROM t; CREATE VIEW w AS SELECT id, k AS key FROM v;"
    assert firsts(weir, made + "SELECT id FROM w WHERE key = '1'", dialect) == [1]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_cycles_and_broken_views(weir, dialect):
    values(
        weir,
        """CREATE TABLE t AS SELECT 1 AS n; CREATE VIEW a AS SELECT n FROM t;
        CREATE VIEW b AS SELECT n FROM a;
        CREATE OR REPLACE VIEW a AS WITH a AS (SELECT n + 1 AS n FROM t) SELECT n FROM a""",
        dialect,
    )
    assert firsts(weir, "SELECT n FROM b", dialect) == [2]
    for sql, says in {
        "CREATE OR REPLACE VIEW a AS SELECT n FROM b": "a would read itself",
        "CREATE OR REPLACE VIEW t AS SELECT 1 AS n": "t is a table",
        "CREATE VIEW a AS SELECT 1 AS n": "already exists",
        "INSERT INTO a VALUES (1)": "is a view",
        "DROP TABLE a": "use DROP VIEW",
        "CREATE OR REPLACE VIEW a AS SELECT b.n FROM t, b; SELECT * FROM b": "reads itself",
    }.items():
        assert says in refusal(weir, sql, dialect)
    assert firsts(weir, "SELECT n AS a FROM t; SHOW TABLES", dialect) == [1, "a", "b", "t"]


def test_view_of_the_catalog(weir):
    sql = """CREATE VIEW names AS SELECT table_name FROM information_schema.tables
        WHERE table_schema = 'default'; SELECT * FROM names"""
    assert firsts(weir, sql, "athena") == firsts(weir, "FROM names; FROM names")[1:] == ["names"]


def test_encoding_is_prestos(weir, server):
    values(weir, "CREATE VIEW a AS SELECT 1 AS n, ARRAY['x'] AS s", "athena")
    values(weir, "CREATE VIEW d AS SELECT 1 / 2 AS n")
    glue = server.client("glue")

    def stored(name):
        table = glue.get_table(DatabaseName="default", Name=name)["Table"]
        text = table["ViewOriginalText"].removeprefix("/* Presto View: ").removesuffix(" */")
        return table, json.loads(base64.b64decode(text))

    table, definition = stored("a")
    assert table["Parameters"] == {"presto_view": "true", "comment": "Presto View"}
    assert definition["originalSql"] == "SELECT 1 AS n, ARRAY['x'] AS s"
    assert [c["type"] for c in definition["columns"]] == ["integer", "array(varchar)"]
    shown = firsts(weir, "SHOW CREATE VIEW a")
    assert shown == ['CREATE VIEW "default"."a" AS', definition["originalSql"]]
    table, definition = stored("d")
    assert table["Parameters"]["weir.dialect"] == "duckdb"
    assert "1 / 2" not in definition["originalSql"]

    duckdb = {"member": "duckdbSql", "weir.dialect": "duckdb"}
    for view in (
        presto_view("theirs", "SELECT 7 / 2, n FROM a", ["x", "y"]),
        presto_view("two", "SELECT 1 AS x) AS stored; SELECT (1", ["x"], **duckdb),
        presto_view("hive", "", ["x"]) | {"ViewOriginalText": "SELECT 1 AS x"},
    ):
        glue.create_table(DatabaseName="default", TableInput=view)
    assert values(weir, "SELECT y, x FROM theirs") == [(1, 3)]
    assert "not one whole query" in refusal(weir, "FROM two")
    assert "not in the encoding" in refusal(weir, "FROM hive")


def test_status_lists_no_views(weir):
    weir("load", "t", "-", stdin=lines([7]))
    weir("query", "CREATE VIEW a AS FROM t")
    tables = json.loads(weir("status", "--json", "--check").out)["tables"]
    assert [(table["name"], table["rows"]) for table in tables] == [("t", 1)]


def test_a_path_shows_only_where_it_is_selected(weir):
    weir("load", "t", "-", stdin=lines([7]))
    values(weir, 'CREATE VIEW v AS SELECT id, "$path" FROM t', "athena")
    (file,) = table_folder(weir).rglob("*.parquet")
    for dialect in DIALECTS:
        assert [list(row) for row in values(weir, "SELECT * FROM v", dialect)] == [[7, str(file)]]
        beside = values(weir, "SELECT t.* FROM t JOIN v ON t.id = v.id", dialect)
        assert beside == values(weir, "SELECT * FROM t", dialect)
