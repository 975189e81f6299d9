"""`weir query`: results in each format, and the lake's tables."""

import csv
import io
import json
import os
import random
import signal
import struct
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.terminal import Terminal


def ask(weir, sql, *options):
    out = weir("query", sql, "--format", "jsonl", *options).stdout
    return [json.loads(line) for line in out.splitlines()]


def values(weir, sql, *options):
    return [tuple(row.values()) for row in ask(weir, sql, *options)]


def load(weir, table, records, *options):
    weir("load", table, "-", *options, stdin="".join(json.dumps(r) + "\n" for r in records))


JSON_TEXTS = {
    "9223372036854775807": "9223372036854775807",
    "(-9223372036854775808)::bigint": "-9223372036854775808",
    "(-128)::tinyint": "-128",
    "(-32768)::smallint": "-32768",
    "255::utinyint": "255",
    "65535::usmallint": "65535",
    "4294967295::uinteger": "4294967295",
    "18446744073709551615::ubigint": "18446744073709551615",
    "sum(9223372036854775807) + 1": "9223372036854775808",
    f"'{-(2**127)}'::hugeint": str(-(2**127)),
    f"'{2**128 - 1}'::uhugeint": f'"{2**128 - 1}"',
    "-0.05::decimal(4,3)": "-0.050",
    "0.1::double + 0.2::double": "0.30000000000000004",
    "3::double": "3.0",
    "'-0'::double": "-0.0",
    "5e-324": "5e-324",
    "0.1::float": "0.1",
    "'nan'::double": '"NaN"',
    "'-inf'::float": '"-Infinity"',
    "NULL": "null",
    "true": "true",
    "e'a\"\\n' || chr(0) || 'é'": '"a\\"\\n\\u0000é"',
    "'\\xff\\x00'::blob": '"/wA="',
    "DATE '0001-02-03'": '"0001-02-03"',
    "'infinity'::date": '"infinity"',
    "TIMESTAMPTZ '2022-03-28 09:00:00+09'": '"2022-03-28T00:00:00Z"',
    "TIMESTAMPTZ '1969-12-31 23:59:59.5'": '"1969-12-31T23:59:59.500Z"',
    "'-infinity'::timestamptz": '"-infinity"',
    "TIMESTAMPTZ '2022-03-28' AT TIME ZONE 'Asia/Tokyo'": '"2022-03-28 09:00:00"',
    "TIMESTAMP_NS '2022-03-28 01:02:03.123456789'": '"2022-03-28 01:02:03.123456789"',
    "TIME '01:02:03'": '"01:02:03"',
    "TIMETZ '01:02:03+09'": '"01:02:03+09"',
    "INTERVAL 36 HOURS": '"36:00:00"',
    "'00112233-4455-6677-8899-aabbccddeeff'::uuid": '"00112233-4455-6677-8899-aabbccddeeff"',
    "'b'::enum('a', 'b')": '"b"',
    "'101'::bit": '"101"',
    "union_value(n := 2)": '"2"',
    "[1, NULL]::int[2]": "[1,null]",
    "[]": "[]",
    "(1, 'a')": '{"v1":1,"v2":"a"}',
    "{'a\"b': [{'t': TIME '01:00:00'}, NULL]}": '{"a\\"b":[{"t":"01:00:00"},null]}',
    "MAP {1: [2::ubigint], 3: NULL}": '{"1":[2],"3":null}',
    "MAP {[1]: 2}": '{"[1]":2}',
}


def test_each_type_as_json(weir):
    script = "".join(f"SELECT {expression} AS v;" for expression in JSON_TEXTS)
    printed = weir("query", script, "--format", "jsonl", env={"TZ": "Asia/Tokyo"}).out
    assert printed.splitlines() == [f'{{"v":{text}}}' for text in JSON_TEXTS.values()]


def test_every_type_of_duckdb_can_be_written(weir):
    assert len(ask(weir, "FROM test_all_types()")) == 3
    extremes = "hugeint, timestamp_s, timestamp_ms"
    weir("query", f"SELECT * EXCLUDE ({extremes}) FROM test_all_types()", "-o", "o.parquet")
    assert pq.read_table(weir.folder / "o.parquet").num_rows == 3


def test_doubles_are_shortest_and_exact(weir):
    rng = random.Random(1)
    numbers = [struct.unpack("d", struct.pack("Q", rng.getrandbits(62)))[0] for _ in range(3000)]
    numbers += [round(rng.uniform(-1, 1) * 10 ** rng.randrange(16), n % 9) for n in range(6000)]
    pq.write_table(pa.table({"x": numbers}), weir.folder / "x.parquet")
    printed = weir("query", "FROM 'x.parquet'", "--format", "csv").out.split()[1:]
    assert [Decimal(text) for text in printed] == [Decimal(repr(x)) for x in numbers]


NESTED = """
    SELECT i, if(i % 3 = 0, NULL, 'text number ' || i) AS s, i % 2 = 0 AS b,
           if(i % 5 = 0, NULL, {'n': nullif(i % 7, 0), 'l': if(i % 4 = 0, NULL,
               [if(j = 1, NULL, {'m': MAP {'k' || j: range(j)}}) FOR j IN range(i % 6)])}) AS deep
    FROM range(5000) r(i) WHERE i % 11 > 0 ORDER BY i DESC"""


def test_nested_rows_over_many_batches(weir, db):
    assert ask(weir, NESTED) == [
        json.loads(text) for (text,) in db.sql(f"SELECT to_json(t) FROM ({NESTED}) t").fetchall()
    ]
    weir("query", NESTED, "-o", "o.parquet")
    assert db.sql(f"FROM '{weir.folder}/o.parquet'").fetchall() == db.sql(NESTED).fetchall()


def test_casts_keep_the_order_and_repeated_names(weir):
    sql = "SELECT i::ubigint a, -i a, 1 A FROM range(300000) r(i) ORDER BY -i -- backwards"
    lines = weir("query", sql, "--format", "csv").out.split()
    assert lines == ["a,a_2,A_3"] + [f"{i},{-i},1" for i in reversed(range(300000))]


def test_csv(weir):
    sql = """SELECT NULL a, '' b, e'x,"y"\\n' "c,", '=1;' d, [1, 2] e, -1 f"""
    printed = weir("query", sql, "--format", "csv").out
    assert printed == 'a,b,"c,",d,e,f\r\n,"","x,""y""\n",=1;,"[1,2]",-1\r\n'
    assert weir("query", "SELECT 1 a WHERE false", "--format", "csv").out == "a\r\n"


def test_excel_keeps_formulas_as_text(weir):
    sql = """SELECT '=1' "@a", '+1' b, '-1' c, e'\\t=1' d, -1.5 e, 'a=1' f, '' g"""
    printed = weir("query", sql, "--format", "excel").out
    assert printed[0] == "\ufeff"
    assert list(csv.reader(io.StringIO(printed[1:]))) == [
        ["'@a", "b", "c", "d", "e", "f", "g"],
        ["'=1", "'+1", "'-1", "'\t=1", "-1.5", "a=1", ""],
    ]


def test_table_is_aligned_and_escaped(weir):
    sql = "FROM (VALUES ('日本語', 5), (chr(27) || e'\\n', 1234), ('a', NULL)) t(word, n)"
    assert weir("query", sql, env={"LC_ALL": "C"}).out.splitlines() == [
        "word       n",
        "------  ----",
        "日本語     5",
        "\\x1b\\n  1234",
        "a       NULL",
    ]


def test_table_is_cut_only_on_a_terminal(weir):
    sql = "SELECT i, repeat('x', 300) AS s FROM range(12000) r(i)"
    whole = weir("query", sql).out.splitlines()[2:]
    assert [line.split() for line in whole] == [[str(i), "x" * 300] for i in range(12000)]
    *lines, closing = Terminal(weir, "query", sql, columns=40).finish().splitlines()
    assert len(lines) == 202
    assert lines[-1] == "199  " + "x" * 34 + "…"
    assert "12,000 rows, of which the first 200 are shown; long values are cut" in closing


@pytest.mark.parametrize(
    ("name", "options", "content"),
    [
        ("o.csv", [], "a\r\n1\r\n"),
        ("o.CSV", ["--format", "excel"], "\ufeffa\r\n1\r\n"),
        ("new/o.jsonl", [], '{"a":1}\n'),
        ("o.txt", ["--format", "csv"], "a\r\n1\r\n"),
    ],
)
def test_output_file(weir, name, options, content):
    assert weir("query", "SET threads=1; SELECT 1 a;", "-o", name, *options).out == ""
    assert "--overwrite" in weir("query", "SELECT 2", "-o", name, *options, status=1).err
    assert (weir.folder / name).read_bytes() == content.encode()


@pytest.mark.parametrize(
    ("args", "status", "says"),
    [
        (["SELECT if(range < 900000, 1, error('late')) FROM range(1000000)"], 1, "late"),
        (["SELECT 1; SELECT 2"], 2, "one result"),
        (["SET threads=1"], 2, "no statement gives rows"),
        (["SELEC 1"], 1, "syntax error"),
        (["SELECT 'open"], 1, "unterminated"),
        (["SELECT $1"], 1, "parameter"),
        (["SELECT", "1"], 2, "quotes"),
        (["SELECT 1", "--format", "jsonl"], 2, "does not suit"),
        (["FROM events"], 1, "no table events, and no lake at weir-lake"),
    ],
)
def test_failure_leaves_no_file(weir, args, status, says):
    done = weir("query", *args, "-o", "o.csv", status=status, env={"TMPDIR": str(weir.folder)})
    assert says in done.err
    assert weir.listing() == []


def test_statements_from_a_pipe(weir):
    script = (
        "\ufeff-- a; comment\r\nSELECT ';' a;;\r\n/* b; /* c; */ ; */ SELECT $x$;'$x$ \"a;\";"
        "SELECT e'\\';' a; SELECT 'it''s;' a; SELECT nothing; SELECT 'not reached'"
    )
    done = weir("query", "--format", "csv", stdin=script, status=1)
    assert done.out.split() == ["a", ";", "a;", ";'", "a", "';", "a", "it's;"]
    assert values(weir, "-- opens with a comment\nSELECT 1") == [(1,)]


def test_reading_a_pipe_is_refused(weir):
    done = weir("query", "FROM read_json('/dev/stdin')", stdin='{"a":1}', status=1)
    assert "cannot read the pipe" in done.err
    assert values(weir, "SELECT '/dev/stdin'") == [("/dev/stdin",)]


def test_closed_pipe_is_quiet(weir):
    reader, writer = os.pipe()
    os.close(reader)
    sql, env = "FROM range(1e12::bigint)", {"TMPDIR": str(weir.folder)}
    done = weir("query", sql, "--format", "csv", stdout=writer, env=env, status=-signal.SIGPIPE)
    os.close(writer)
    assert (done.err, weir.listing()) == ("", [])


ENDLESS = "SELECT count(*) FROM range(1e15::bigint) r(i) WHERE i % 2 = 3"


def test_signal_stops_a_query(weir):
    process = weir.start("query", f"SELECT 'begun'; {ENDLESS}", env={"TMPDIR": str(weir.folder)})
    assert b"begun" in process.stdout.readline()
    process.terminate()
    weir.finish(process, status=-signal.SIGTERM)
    assert weir.listing() == []


def test_prompt(weir):
    load(weir, "t", [{"n": 1}])
    terminal = Terminal(weir, "query")
    terminal.read_until("weir> ")
    terminal.type("SELECT sum(n) + 40\n")
    terminal.read_until("... ")
    terminal.type("FROM t;\n")
    assert "41\n(1 row)" in terminal.read_until("weir> ")
    terminal.type("SELEC;\n")
    assert "syntax error" in terminal.read_until("weir> ")
    terminal.type(f"SELECT 1; {ENDLESS} AND i > (FROM t SELECT min(n));\n")
    terminal.read_until("(1 row)")
    terminal.type("\x03")
    assert "interrupted" in terminal.read_until("weir> ")
    # An idle prompt holds no snapshot, which this would wait for.
    load(weir, "t", [{"n": 2}], "--overwrite")
    terminal.type("SELECT sum(n) + 40 FROM t;\n")
    assert "42\n(1 row)" in terminal.read_until("weir> ")
    terminal.type("\x04")
    terminal.finish()


def test_older_files_take_the_current_schema(weir):
    load(weir, "t", [{"id": 1, "w": 1, "s": {"a": 1}, "l": [{"a": 1}], "k": 7}], "--partition-by=k")
    newer = {"id": 2, "w": 1.5, "s": {"b": "x", "a": 2.5}, "l": [{"b": [1]}], "filename": "f"}
    load(weir, "t", [newer | {"k": 8}])
    older, newer = ask(weir, "FROM t ORDER BY id")
    assert list(older) == ["id", "w", "s", "l", "filename", "k", "_extra"]
    assert [*older.values()] == [1, 1, {"a": 1, "b": None}, [{"a": 1, "b": None}], None, 7, None]
    assert [*newer.values()] == [
        2,
        1.5,
        {"a": 2.5, "b": "x"},
        [{"a": None, "b": [1]}],
        "f",
        8,
        None,
    ]
    assert values(weir, "SELECT id FROM t WHERE filename IS NULL AND s.b IS NULL") == [(1,)]
    assert values(weir, "SELECT s.b, l[1].b FROM t ORDER BY id") == [(None, None), ("x", [1])]


def test_filters_on_changed_fields(weir):
    load(weir, "t", [{"id": 1, "w": 2, "s": {"a": 2}}, {"id": 2}])
    load(weir, "t", [{"id": 3, "w": 2.5, "s": {"a": 2.5, "b": "x"}, "late": {"c": 1}}])
    expected = {
        "w > 1.6": [1, 3],
        "w = 2.4": [],
        "w <= 2.4": [1],
        "s.a >= 2.2": [3],
        "s.a = 2": [1],
        "s.b = 'x'": [3],
        "s.b IS NULL": [1, 2],
        "s IS NULL": [2],
        "late.c = 1": [3],
        "late.c IS NULL": [1, 2],
        "late IS NOT NULL": [3],
    }
    found = values(
        weir, "".join(f"SELECT list(id ORDER BY id) FROM t WHERE {c};" for c in expected)
    )
    assert dict(zip(expected, (ids or [] for (ids,) in found), strict=True)) == expected


def test_deep_and_wide_table(weir):
    record = {"leaf": 1}
    for _ in range(12):
        record = {"é": [record]}
    record |= {f"c{n}": n for n in reversed(range(400))}
    load(weir, "t", [record])
    assert ask(weir, "SELECT * EXCLUDE _extra FROM t") == [record]


@pytest.mark.parametrize("lake", ["lake", "k=wrong/n=0", "it's [a]*?"])
def test_partition_values_come_back_as_they_were(weir, lake):
    keys = [None, "null", "NULL", "__HIVE_DEFAULT_PARTITION__", "007", "a/b=c%41", "*[?]'\\ é"]
    weir.env["WEIR_LAKE"] = lake
    load(weir, "t", [{"n": n, "k": k} for n, k in enumerate(keys)], "--partition-by", "k")
    assert values(weir, "SELECT n, k FROM t ORDER BY n") == list(enumerate(keys))
    assert values(weir, "SELECT n FROM t WHERE k IS NULL") == [(0,)]
    assert values(weir, "SELECT n FROM t WHERE k = 'null'") == [(1,)]


def test_partition_columns_have_their_types(weir):
    record = {"n": 1, "b": True, "d": "2022-03-28", "i": -5}
    schema = "n int, b boolean, d date, i smallint"
    load(weir, "t", [record], "--schema", schema, *(f"--partition-by={key}" for key in "bdi"))
    assert ask(weir, "FROM t") == [record | {"_extra": None}]
    types = values(weir, "SELECT column_type FROM (DESCRIBE t)")
    assert types == [("INTEGER",), ("BOOLEAN",), ("DATE",), ("SMALLINT",), ("VARCHAR",)]


def test_empty_table(weir):
    load(weir, "t", [], "--schema", "n int, s struct<a:date>, k int", "--partition-by", "k")
    assert weir("query", "FROM t", "--format", "csv").out == "n,s,k,_extra\r\n"
    assert values(weir, "SELECT count(*), max(s.a) FROM t") == [(0, None)]


@pytest.fixture
def days(weir):
    """A table `t` with a row for each of four days, whose `n` is the day."""
    records = [{"n": n, "ts": f"2022-03-0{n}T10:00:00Z"} for n in (1, 2, 3, 4)]
    load(weir, "t", records, "--partition-time", "ts:day")
    return sorted(weir.folder.rglob("day=*/*.parquet"))


def test_only_partitions_that_can_match_are_opened(weir, days):
    for path in days[:1] + days[2:]:
        path.write_bytes(b"broken")
    assert "day=0" in weir("query", "SELECT sum(n) FROM t", status=1).err
    queries = [
        "FROM t WHERE day = '02'",
        "FROM t WHERE day = 2 AND n > 0",
        "FROM t x WHERE x.day::int BETWEEN 2 AND 2.5",
        "FROM t WHERE year || month || day IN ('20220302', '')",
        "FROM t WHERE make_date(year::int, month::int, day::int) = least(current_date, '2022-03-02')",
        "FROM t WHERE (day = '02' AND n = 2) OR (day = '09' AND n = 9)",
        "FROM t, unnest([1]) WHERE day::int = 2",
        "WITH c AS (FROM t) FROM c WHERE day = '02'",
        "FROM t a JOIN t b USING (n) WHERE a.day = '02' AND b.day > '01' AND b.day < '03'",
    ]
    assert values(weir, ";".join(f"SELECT n FROM ({q})" for q in queries)) == [(2,)] * len(queries)
    assert values(weir, "SELECT count(*) FROM t WHERE day = '09'") == [(0,)]


def test_pruning_never_changes_an_answer(weir, days, db):
    queries = [
        "FROM t WHERE day = 2 OR n = 3",
        "FROM t WHERE day = 2 UNION ALL FROM t WHERE day = 3",
        "FROM t WHERE day = 2 AND n < (SELECT max(n) FROM t)",
        "FROM t WHERE day = 2 AND n < (SELECT max(n) FROM query_table('t'))",
        "FROM t WHERE day::int = 2 AND day::int < n + 1",
        "FROM t WHERE day::int > 2 AND [x FOR x IN [n]][1] = 4",
        "FROM (SELECT n, '02' AS day FROM t) t WHERE day = 2",
        "FROM t x(day, a, b, c, d) SELECT day n WHERE day = 2",
        "FROM range(6) r(n) LEFT JOIN t ON t.n = r.n SELECT r.n WHERE day IS NULL",
        "FROM t RIGHT JOIN range(6) r(i) ON n = i SELECT i n WHERE t.day IS NULL",
        "FROM t, (SELECT '02' AS day) o WHERE o.day = 2",
        "FROM range(4, 5) r(i) ASOF JOIN t ON i >= n WHERE day = 2",
        "WITH t AS (SELECT n, '02' AS day FROM t) FROM t WHERE day = 2",
        "FROM t WHERE day = 2 OR random() < 2",
        "FROM t WHERE day <> '01' AND (day = '01' OR 6 // (day::int - 1) = 3)",
    ]
    source = f"'{weir.folder}/**/day=*/*.parquet', hive_types_autocast=false"
    db.execute(
        f"CREATE OR REPLACE VIEW t AS SELECT n, ts, year, month, day FROM read_parquet({source})"
    )
    queries = [f"SELECT list(n ORDER BY n) FROM ({q})" for q in queries]
    assert values(weir, ";".join(queries)) == [db.sql(q).fetchone() for q in queries]


def test_condition_that_fails_is_an_error(weir, days):
    assert "Conversion Error" in weir("query", "FROM t WHERE ('x' || day)::int = 1", status=1).err


def test_missing_file_is_an_error(weir, days):
    days[2].unlink()
    assert days[2].name in weir("query", "SELECT count(*) FROM t", status=1).err


def test_ways_to_reach_a_table(weir, days):
    load(weir, "sales.my-orders", [{"n": 5}])
    totals = [
        "SELECT sum(n) FROM T",
        "SELECT sum(n) FROM default.t",
        'SELECT sum(n) * 2 FROM Sales."my-orders"',
        "SELECT sum(n) FROM query_table('t')",
        "PIVOT (SELECT n, year FROM t) ON year USING sum(n)::ubigint",
        "CREATE TEMP VIEW v AS FROM t; SELECT sum(n) FROM v",
        "SELECT max(v.n) + 6 FROM t, v WHERE t.day = 2",
        "CREATE MACRO m() AS TABLE FROM t; SELECT sum(n) FROM m()",
        'USE sales; SELECT sum(n) * 2 FROM "my-orders"',
        "USE default; SELECT sum(n) FROM t",
    ]
    assert values(weir, ";".join(totals)) == [(10,)] * len(totals)
    assert values(weir, "SHOW TABLES") == [("t",)]
    listed = values(weir, "SELECT table_schema, table_name FROM information_schema.tables")
    assert sorted(listed) == [("default", "t"), ("sales", "my-orders")]
    assert "READ_PARQUET" in weir("query", "EXPLAIN FROM t WHERE day = '02'").out


def test_unknown_table(weir):
    assert "SQL keeps" in weir("load", "information_schema.t", "-", status=2).err
    load(weir, "events", [{"n": 1}])
    load(weir, "sales.orders", [{"n": 1}])
    for name, says in {
        "evnets": "no table evnets: did you mean events?",
        "orders": "did you mean sales.orders?",
        "sale.orders": "did you mean sales.orders?",
        "nothing": "The lake has events, sales.orders",
    }.items():
        assert says in weir("query", f"FROM {name}", status=1).err


@pytest.mark.parametrize(
    "sql",
    [
        "INSERT OR IGNORE INTO t VALUES (2, NULL)",
        "/* why */ delete FROM t",
        "TRUNCATE t",
        "ALTER VIEW t RENAME TO u",
        "CREATE OR REPLACE TABLE u AS FROM t",
        "WITH c AS (SELECT 1) DELETE FROM t",
        "EXPLAIN ANALYZE DROP VIEW t",
    ],
)
def test_changes_are_refused(weir, sql):
    load(weir, "t", [{"n": 1}])
    said = weir("query", sql, status=1).err
    assert "is refused" in said or "is not supported" in said


def test_extensions_are_never_fetched(weir):
    settings = "SELECT value FROM duckdb_settings() WHERE name LIKE 'auto%_known_extensions'"
    assert values(weir, settings) == [("false",), ("false",)]
    assert "does not download" in weir("query", "INSTALL './none'", status=1).err


@pytest.mark.parametrize(
    "tried", ["k = 2", "(if(k = 3, 'x', k::text))::int = 2", "try([k][1] = 2)", "[10, 20][k] = 20"]
)
def test_try_on_some_of_the_rows(weir, tried):
    table = "(SELECT range AS n, (range % 4)::int AS k FROM range(12))"
    script = f"""
        SELECT n FROM {table} WHERE k = 1 OR try({tried}) ORDER BY n;
        CREATE VIEW v AS SELECT n, coalesce(nullif(k = 1, false), TRY({tried})) AS is_in FROM {table};
        SELECT n FROM v WHERE is_in ORDER BY n
    """
    out = weir("query", script, "--format", "csv", "--no-header").out
    assert out.split() == ["1", "2", "5", "6", "9", "10"] * 2


def test_try_as_a_whole_column_keeps_its_name(weir):
    sql = "SELECT try(ln(0)), 'try(1)' AS try"
    out = weir("query", sql, "--format", "jsonl").out
    assert json.loads(out) == {"TRY(ln(0))": None, "try": "try(1)"}
