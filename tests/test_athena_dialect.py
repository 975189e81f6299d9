"""`--dialect athena`: tables, refusals, the places of errors and limits.

tests/engines compares the grammar's meaning with a real Trino's.
"""

import json
import shutil
from pathlib import Path

import pytest

from support.program import Weir

EVENTS = [
    {
        "id": 1,
        "at": "2024-01-01T23:30:00-02:00",
        "day": "mon",
        "score": 1.5,
        "params": [
            {"key": "page", "value": {"text": "/", "seen": "2024-01-01T10:00:00Z"}},
            {"key": "user", "value": {"text": "ann", "seen": None}},
        ],
    },
    {"id": 2, "at": "2024-01-03T00:00:00Z", "day": "tue", "score": 2.5, "params": []},
]


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    weir = Weir(tmp_path_factory.mktemp("dialect"))
    lines = "".join(json.dumps(event) + "\n" for event in EVENTS)
    weir("load", "events", "-", "--partition-by", "day", stdin=lines)
    weir("load", "my-db.my-table", "-", "--format", "jsonl", stdin=lines)
    weir.write("file.csv", "a\n1\n")
    weir.write("memory.default.csv", "a\n1\n")
    return weir


def run(weir, sql, status=0):
    return weir("query", "--dialect", "athena", "--format", "jsonl", stdin=sql, status=status)


def ask(weir, sql):
    return [json.loads(line) for line in run(weir, sql).out.splitlines()]


def values(weir, sql):
    return [tuple(row.values()) for row in ask(weir, sql)]


def test_star_has_glues_columns_in_trinos_order(lake):
    [row] = ask(lake, "SELECT * FROM events WHERE id = 1")
    assert list(row) == ["id", "at", "score", "params", "_extra", "day"]
    listed = "SELECT column_name FROM information_schema.columns WHERE table_name = 'events'"
    assert values(lake, listed + " ORDER BY ordinal_position") == [(name,) for name in row]


@pytest.mark.parametrize("table", ["events", '"my-db"."my-table"'])
def test_timestamps_have_no_zone_at_any_depth(lake, table):
    [(at, params, seen)] = values(
        lake,
        f"SELECT at, params, params[1].value.seen FROM {table} "
        "WHERE at BETWEEN DATE '2024-01-02' AND TIMESTAMP '2024-01-02 01:30:00'",
    )
    assert at == "2024-01-02 01:30:00"
    assert params[0]["value"]["seen"] == seen == "2024-01-01 10:00:00"


def test_a_condition_on_a_timestamp_reaches_the_files(lake):
    sql = "EXPLAIN SELECT id FROM events WHERE at > TIMESTAMP '2024-01-02 12:00:00'"
    plan = lake("query", "--dialect", "athena", sql).out
    assert "2024-01-02" in plan
    assert "epoch_us" not in plan


ANSWERS = {
    "SELECT awsdatacatalog.default.events.id, default.events.id, EVENTS.id "
    'FROM "AwsDataCatalog".default.Events WHERE id = 2': [(2, 2, 2)],
    "SELECT p.key, p.value.text, n FROM events CROSS JOIN UNNEST(params) WITH ORDINALITY t(p, n) "
    "ORDER BY n": [("page", "/", 1), ("user", "ann", 2)],
    "SELECT id, k, v.text FROM events LEFT JOIN UNNEST(params) t(k, v) ON true ORDER BY 1, 2": [
        (1, "page", "/"),
        (1, "user", "ann"),
        (2, None, None),
    ],
    "SELECT (SELECT value.text FROM UNNEST(params) WHERE key = 'user') FROM events ORDER BY id": [
        ("ann",),
        (None,),
    ],
    "SELECT p.value.* FROM events, UNNEST(params) t(p) WHERE p.key = 'user'": [("ann", None)],
    "SELECT at, count(*) FROM events GROUP BY at HAVING at >= DATE '2024-01-03'": [
        ("2024-01-03 00:00:00", 1)
    ],
    "WITH events AS (SELECT id + 10 AS id FROM events) SELECT max(id) FROM events": [(12,)],
    "SELECT INTERVAL '25:01:02.5' HOUR TO SECOND, INTERVAL '-14' MONTH, INTERVAL '-1' SECOND": [
        ("1 01:01:02.500", "-1-2", "-0 00:00:01.000")
    ],
    "SELECT -id AS id FROM events WHERE id > 1": [(-2,)],
    "SELECT a FROM (VALUES NULL, 1, 2) t(a) ORDER BY a DESC": [(2,), (1,), (None,)],
    "SELECT ARRAY[1, NULL] = ARRAY[1, NULL], (1, NULL) = (2, 2), nan() > 1": [(None, False, False)],
    "SELECT table_schema, table_name, table_type FROM information_schema.tables ORDER BY 1": [
        ("default", "events", "BASE TABLE"),
        ("my-db", "my-table", "BASE TABLE"),
    ],
    "SELECT data_type, extra_info FROM information_schema.columns "
    "WHERE table_name = 'events' AND column_name IN ('id', 'day') ORDER BY 1": [
        ("bigint", None),
        ("varchar", "partition key"),
    ],
    "SELECT count(*) FROM information_schema.schemata WHERE schema_name = 'my-db'": [(1,)],
}


@pytest.mark.parametrize("sql", ANSWERS, ids=range(len(ANSWERS)))
def test_answers(lake, sql):
    assert values(lake, sql) == ANSWERS[sql]


def test_names_of_results(lake):
    [row] = ask(lake, "SELECT ID, 1, id AS Other, params[1].key FROM events WHERE id = 1")
    assert list(row) == ["ID", "_col1", "Other", "_col3"]


def test_path_names_each_rows_file(lake):
    for day, path in values(lake, 'SELECT day, "$path" FROM events'):
        assert Path(path).is_file()
        assert Path(path).parent.name == f"day={day}"


def test_a_partition_that_is_ruled_out_is_not_opened(weir):
    weir("load", "t", "-", "--partition-by", "n", stdin='{"n":"1","v":5}\n{"n":"2","v":6}\n')
    [folder] = weir.folder.rglob("n=2")
    shutil.rmtree(folder)
    assert values(weir, "SELECT v FROM t WHERE CAST(n AS integer) < 2") == [(5,)]


# The error's place is that of the »; then come words of its message.
REFUSALS = {
    "SELECT id,\r\n  'é', »nam FROM events": "there is no column nam",
    "SELECT id + 1 AS x FROM events WHERE »x > 1": "there is no column x",
    "SELECT »id FROM events a, events b": "ambiguous",
    "SELECT p.»kee FROM events, UNNEST(params) t(p)": "did you mean key?",
    "SELECT 1 FROM events, UNNEST(params) t(»a, b, c)": "3 names here for 2 columns",
    "SELECT 1 FROM events e, (SELECT »id) x": "there is no column id",
    "SELECT 1 FROM »evnts": "there is no table evnts: did you mean events?",
    "SELECT * FROM »'file.csv'": "not files",
    'SELECT * FROM »"file.csv"': "there is no table file.csv",
    "SELECT * FROM »csv": "there is no table csv",
    "SELECT * FROM »read_csv('file.csv')": "table function read_csv",
    "SELECT * FROM »memory.default.events": "the only catalog",
    "SELECT 'a' »'b'": "syntax error",
    "SELECT 1»::int": "CAST",
    "SELECT »`id` FROM events": "double quotes",
    "SELECT 1 LIMIT 1 »OFFSET 1": "OFFSET comes before LIMIT",
    "SELECT »9223372036854775808": "does not fit a bigint",
    "SELECT »INTERVAL '1.5' DAY": "does not fit its units",
    "SELECT »read_text('file.csv')": "read_text",
    "SELECT 1 FROM events WHERE id »= '1.5'": "a number does not go with a varchar",
    "SELECT 1 FROM events WHERE at »> '2024-01-01'": "DATE '",
    "SELECT CASE WHEN true THEN 1 ELSE »'1.5' END": "does not go with",
    "SELECT 1 »UNION SELECT 'a'": "does not go with",
    "SELECT MAP(ARRAY[1], ARRAY[2]) »< MAP(ARRAY[1], ARRAY[2])": "maps",
    "SELECT DISTINCT id FROM events ORDER BY »score": "only what is selected",
    "SELECT 1 FROM events »NATURAL JOIN events": "NATURAL JOIN",
    "SELECT 1 FROM events e »MATCH_RECOGNIZE (PATTERN (a))": "MATCH_RECOGNIZE",
    "WITH RECURSIVE t(n) AS (SELECT 1 »UNION SELECT n + 0.5 FROM t) TABLE t": "another type",
    "SELECT 1 FROM events WHERE id »+ 0": "a boolean is needed",
    "SELECT 'ab' LIKE »'a#b' ESCAPE '#'": "must come before",
    "SELECT sum(id) OVER (ROWS »1.5 PRECEDING) FROM events": "offset",
    "SELECT at - at »> INTERVAL '1' MONTH FROM events": "years or months",
    "SELECT 1 FROM events, »UNNEST(ARRAY[id + random()])": "random values",
    # DuckDB finds these, as it binds or as it runs.
    "SELECT 'a\nb',\n  »id, count(*) FROM events": "GROUP BY",
    "SELECT 1 +\n 2 * »abs(params) FROM events": "abs does not take an array",
    "SELECT 'a\r\nb\rc', id,\n »CAST(day AS integer) FROM events WHERE id = 1": "mon",
    "SELECT abs(7 »/ (id - 1)) FROM events": "Division by zero",
    "SELECT 1 + »(SELECT id FROM events)": "More than one row",
    "SELECT ARRAY[1, NULL] »< ARRAY[1, 2]": "holds NULL",
    "SELECT (id, NULL) »IN (SELECT 1, 2) FROM events": "holds NULL",
}


@pytest.mark.parametrize("marked", REFUSALS, ids=range(len(REFUSALS)))
def test_refusals_point_at_the_users_text(lake, marked):
    before, after = marked.split("»")
    lines = (before + "^").splitlines()
    err = run(lake, before + after, status=1).err
    assert f"line {len(lines)}:{len(lines[-1])}: " in err
    assert REFUSALS[marked] in err
    *_, shown, caret = err.splitlines()
    assert shown[caret.index("^") :].startswith(after.splitlines()[0][:10])
    assert not any(sign in err for sign in ("LINE", "·", 'memory."', '"$'))


def nested(template, count, core="1"):
    for _ in range(count):
        core = template.format(core)
    return core


LIMITS = {
    "length": ("SELECT '" + "x" * 262144 + "'", "262144"),
    "parentheses": ("SELECT " + "(" * 100000 + "1", "nested"),
    "signs": ("SELECT " + "- " * 100000 + "a", "nested"),
    "negations": ("SELECT " + "NOT " * 60000 + "true", "nested"),
    "lambdas": ("SELECT " + "x -> " * 50000 + "1", "nested"),
    "sums": ("SELECT 1" + "+1" * 100000, "nested"),
    "fields": ("SELECT a" + ".a" * 100000, "nested"),
    "joins": ("SELECT 1 FROM events" + ",events" * 30000, "nested"),
    "types": ("SELECT CAST(1 AS " + "array(" * 40000, "nested"),
    "repeats": ("SELECT " + nested("if({} > 1, 2e0, 0e0)", 60, "1e0"), "too complex"),
    "stars": (nested("SELECT *, * FROM ({})", 60, "SELECT 1"), "too complex"),
}


@pytest.mark.parametrize("name", LIMITS)
def test_limits(lake, name):
    sql, words = LIMITS[name]
    assert words in run(lake, sql, status=1).err


def test_long_lists_are_not_nesting(lake):
    ids = range(2, 700)
    either = " OR ".join(f"id = {n}" for n in ids)
    among = ", ".join(map(str, ids))
    assert values(lake, f"SELECT id FROM events WHERE ({either}) AND id IN ({among})") == [(2,)]
    union = " UNION ALL ".join(f"SELECT {n} AS n" for n in range(220))
    assert values(lake, f"SELECT count(DISTINCT n) FROM ({union})") == [(220,)]


def test_try_that_runs_on_only_some_rows_keeps_them_apart(weir):
    sql = "SELECT n FROM UNNEST(sequence(0, 11)) t(n) WHERE n % 4 = 1 OR try(n % 4 = 2) ORDER BY n"
    out = weir("query", "--dialect", "athena", "--format", "csv", "--no-header", sql).out
    assert out.split() == ["1", "2", "5", "6", "9", "10"]
