"""Which partitions a query reads, what it says that it scanned, and require_partition_filter."""

import json
import os

import pytest

from support.glue import select
from support.lake import table_folder
from support.pruning import Queries, scan
from support.readers import connect

DAYS = [f"2024-01-0{n}" for n in (1, 2, 3, 4)]
REFUSAL = "the table t requires a partition filter: compare day or k with"


def load(weir, records, *options, **more):
    text = "".join(json.dumps(record) + "\n" for record in records)
    schema = ["--schema", "n int, day string, k int"]
    keys = ["--partition-by", "day", "--partition-by", "k"]
    return weir("load", "t", "-", *schema, *keys, *options, stdin=text, **more)


@pytest.fixture
def days(weir):
    """A table `t` with a file for each of four days, in whose one row n and k are the day."""
    load(weir, [{"n": n, "day": day, "k": n} for n, day in enumerate(DAYS, 1)])
    return sorted(table_folder(weir).rglob("*.parquet"))


def test_conditions_are_found_wherever_they_stand(weir, days):
    for path in (days[0], days[3]):
        path.write_bytes(b"broken")
    second, third = "day::date = '2024-01-02'", "right(day, 1)::int = 3"
    one_file = [
        f"FROM t WHERE {second}",
        f"FROM (FROM (SELECT n, day AS d FROM t) x(n, day)) WHERE {second}",
        f"WITH a AS (FROM t), b AS MATERIALIZED (FROM a), unused AS (FROM t) FROM b WHERE {second}",
        "FROM (SELECT n, day::date + k AS later FROM t) WHERE later = '2024-01-04'",
        f"FROM (SELECT max(n) n, day FROM t GROUP BY day) WHERE {second}",
        f"FROM (SELECT day, max(n) OVER (PARTITION BY day) n FROM t) WHERE {second}",
        f"SELECT a.n FROM t a JOIN t b USING (day) WHERE {second}",
        f"SELECT a.n FROM t a LEFT JOIN t b USING (day) WHERE {second}",
        f"WITH c AS (SELECT day FROM t WHERE {second} GROUP BY day) FROM c JOIN t USING (day)",
        f"FROM range(9) r(i) LEFT JOIN t ON i = n WHERE {second}",
        f"FROM range(9) r(i) LEFT JOIN t ON i = n AND {second}",
        f"SELECT i n FROM range(9) r(i) WHERE i IN (SELECT n FROM t WHERE {second})",
        f"SELECT i n FROM range(9) r(i) WHERE EXISTS (FROM t WHERE n = i AND {second})",
        f"FROM t, unnest([n]) u(x) WHERE {second}",
        f"FROM (SELECT *, [{{'a': n}}] AS l FROM t), unnest(l) u(x) WHERE {second}",
        "FROM t WHERE NOT (k < 2 OR k > 2.5)",
        "FROM t WHERE day::date BETWEEN '2024-01-02' AND now() - (now() - '2024-01-02'::date)",
        "FROM t WHERE k = 2 OR 'all' = 'some'",
        "FROM t WHERE is_second(day)",
        "FROM t WHERE list_transform([{x: k, y: 5}], lambda a: "
        "list_transform([a.y], lambda b: a.x * 100 + b * 10 - k)[1])[1] = 248",
        "FROM t WHERE day = getvariable('d')",
        f"FROM v WHERE {second}",
        f"FROM query_table('t') WHERE {second}",
    ]
    two_files = [
        f"FROM t WHERE {second} OR {third}",
        f"FROM t WHERE {second} UNION ALL FROM t WHERE {third}",
        f"WITH c AS (FROM t) SELECT a.n + b.n n FROM (FROM c WHERE {second}) a, c b WHERE b.k = 3",
        "FROM t WHERE (k = 2 AND n > 0) OR (day IN ('2024-01-03', 'x') AND random() < 2)",
    ]
    setup = (
        "CREATE MACRO is_second(d) AS d::date = '2024-01-02'; CREATE TEMP VIEW v AS FROM t;"
        "SET VARIABLE d = '2024-01-02'::date::varchar;"
    )
    queries = [f"SELECT sum(n) FROM ({query})" for query in one_file + two_files]
    found = scan(weir, [setup + queries[0], *queries[1:]])
    expected = [(2, 1)] * len(one_file) + [(5, 2)] * len(two_files)
    assert list(zip(queries, found, strict=True)) == list(zip(queries, expected, strict=True))


def test_other_statements_are_pruned_too(weir, days):
    days[0].write_bytes(b"broken")
    rows = "SELECT n FROM t WHERE day::date = '2024-01-02'"
    script = f"CREATE TEMP TABLE x AS {rows}; COPY ({rows}) TO 'o.csv'; FROM x, 'o.csv' o(m)"
    assert select(weir, script)[-1] == {"n": 2, "m": 2}
    assert "Scanned 1 file" in weir("query", f"EXPLAIN ANALYZE {rows}").err
    assert weir("query", "DESCRIBE SELECT n FROM t").err == ""


def test_athena_dialect_and_stored_views(weir, days):
    days[0].write_bytes(b"broken")
    weir("query", "--dialect", "athena", "CREATE VIEW v AS SELECT n, day AS d, k FROM t")
    conditions = [
        "d = '2024-01-02'",
        "CAST(d AS date) = DATE '2024-01-02'",
        "date_parse(d, '%Y-%m-%d') = TIMESTAMP '2024-01-02 00:00:00'",
        "CAST(substr(d, 9) AS integer) = 2 AND date(d) < current_date",
        "k * 2 - 1 = 3",
        "d || '!' IN ('2024-01-02!', '')",
        "d LIKE '%-02'",
        "d = date_format(TIMESTAMP '2024-01-03 00:00:00 UTC' - INTERVAL '1' DAY, '%Y-%m-%d')",
        "d > date_format(now() - INTERVAL '1' DAY, '%Y-%m-%d') OR k = 2",
        "TRY_CAST(d AS date) = DATE '2024-01-02'",
    ]
    queries = [f"SELECT sum(n) FROM v WHERE {condition}" for condition in conditions]
    assert scan(weir, queries, "--dialect", "athena") == [(2, 1)] * len(queries)


def test_a_failing_condition_keeps_only_its_own_partition(weir):
    load(weir, [{"n": n, "day": day, "k": 0} for n, day in enumerate(["x", "1", "2"])])
    query = "SELECT sum(n) FROM (FROM t WHERE n > 0) WHERE day::int * day::int = 4 OR day::int = 9"
    assert scan(weir, [query]) == [(2, 2)]
    assert "Conversion Error" in weir("query", "FROM t WHERE day = 2", status=1).err


def test_scanned_bytes_are_those_of_the_files(weir, days):
    size = days[1].stat().st_size
    assert weir("query", "FROM t WHERE k = 2").err == f"Scanned 1 file, {size} B\n"
    assert weir("query", "FROM t WHERE k = 9").err == "Scanned 0 files, 0 B\n"
    assert weir("query", "FROM t LIMIT 0").err == "Scanned 0 files, 0 B\n"
    assert weir("query", "SELECT 1 AS t").err == ""


def test_pruned_answers_equal_unpruned_ones(weir):
    keys = [(day, k) for day in [*DAYS, None] for k in (1, 2, 3, None)]
    records = [{"n": n, "day": day, "k": k} for n, (day, k) in enumerate(keys + keys[::3])]
    load(weir, records)
    maker = Queries(int(os.environ.get("PRUNING_SEED", "1")))
    queries = [maker.query() for _ in range(120)]
    found = scan(weir, queries)
    with connect() as db:
        db.execute("CREATE TABLE t (n int, day varchar, k int)")
        db.executemany("INSERT INTO t VALUES ($n, $day, $k)", records)
        for query, (answer, _) in zip(queries, found, strict=True):
            assert (answer,) == db.sql(query).fetchone(), query
    assert sum(0 < files < len(keys) for _, files in found) > len(queries) / 5


@pytest.fixture
def guarded(weir, days):
    load(weir, [], "--require-partition-filter")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) FROM t",
        "FROM t WHERE n = 1 OR day = '2024-01-01' LIMIT 1",
        "FROM t WHERE day IS NOT NULL OR true",
        "FROM t WHERE day IS NOT NULL AND k = k AND day LIKE '%' AND 1 = 1",
        "FROM t WHERE k = 1 OR 1 = 1",
        "FROM t WHERE k < 2 OR k >= 2",
        "FROM t a JOIN t b USING (n) WHERE a.k = 1",
        "FROM t WHERE k = (SELECT max(k) FROM t)",
        "FROM (FROM t LIMIT 2) WHERE k = 1",
        "CREATE TEMP VIEW v AS FROM t; FROM v",
        "PIVOT t ON k USING sum(n)",
    ],
)
def test_query_without_a_filter_is_refused(weir, guarded, query):
    assert REFUSAL in weir("query", query, status=1).err


def test_any_filter_on_a_key_will_do(weir, guarded):
    found = {
        "FROM t WHERE day >= '2000'": (4, 4),
        "FROM t WHERE k = 1 OR day::date = '2024-01-02' OR false": (2, 2),
        "FROM t a JOIN t b USING (k) WHERE k = 1": (1, 1),
        "FROM t LIMIT 0": (0, 0),
        "FROM t WHERE 1 = 0": (0, 0),
    }
    assert scan(weir, [f"SELECT count(*) FROM ({q})" for q in found]) == list(found.values())
    for query in ("DESCRIBE t", "DESCRIBE FROM t", "SHOW ALL TABLES", "PRAGMA table_info('t')"):
        assert "day" in weir("query", query).out
    assert '"m" not found' in weir("query", "SELECT m FROM t", status=1).err


def test_athenas_functions_of_a_key_are_filters(weir, guarded):
    conditions = [
        "CAST(k AS integer) < 3 AND CAST(k AS varchar) > '1'",
        "k / 2 = 1 AND k % 2 = 0",
        "date_parse(day, '%Y-%m-%d') = DATE '2024-01-02'",
        "date_add('day', 1, date(day)) = DATE '2024-01-03'",
        "date(day) = DATE '2024-01-01' + INTERVAL '1' DAY",
        "day > date_format(current_date - INTERVAL '1' DAY, '%Y-%m-%d') OR k = 2",
        "try(date_parse(day, '%Y-%m-%d')) = DATE '2024-01-02'",
        "try(4 / k) = 2",
        "replace(day, '-', '') = '20240102'",
        "split(day, '-')[3] = '02'",
    ]
    queries = [f"SELECT sum(n) FROM t WHERE {condition}" for condition in conditions]
    assert scan(weir, queries, "--dialect", "athena") == [(2, 1)] * len(queries)


def test_a_partition_that_reaches_a_column_is_read(weir):
    load(weir, [{"n": n, "day": "a", "k": k} for n, k in [(2, None), (4, 2), (8, 3)]])
    found = {
        "coalesce(k, n) = 2": (6, 2),
        "coalesce(k, n) IS NULL": (None, 1),
        "CASE WHEN 1 = 1 THEN n ELSE k END = 8": (8, 3),
    }
    queries = [f"SELECT sum(n) FROM t WHERE {condition}" for condition in found]
    assert scan(weir, queries) == list(found.values())


def test_requirement_needs_partitions(weir):
    failed = weir("load", "t", "-", "--require-partition-filter", stdin='{"n": 1}', status=2)
    assert "needs a table with partitions" in failed.err


def test_requirement_is_a_table_property(weir):
    create = (
        "CREATE EXTERNAL TABLE t (n int) PARTITIONED BY (day string, k int) STORED AS PARQUET "
        f"LOCATION '{weir.folder}/t' TBLPROPERTIES ('require_partition_filter' = '%s')"
    )
    assert "must be true or false" in weir("query", create % "yes", status=None).err
    weir("query", create % "TRUE")
    assert REFUSAL in weir("query", "FROM t", status=1).err
    weir("query", "ALTER TABLE t SET TBLPROPERTIES ('require_partition_filter' = 'false'); FROM t")


def test_view_of_a_guarded_table_needs_the_filter_when_read(weir, guarded):
    weir("query", "CREATE VIEW v AS FROM t")
    assert REFUSAL in weir("query", "FROM v", status=1).err
    assert scan(weir, ["SELECT sum(n) FROM v WHERE k = 2"]) == [(2, 1)]


def test_requirement_follows_weir_yaml_and_pending_rows_count(weir, serve):
    config = (
        "tables:\n  t:\n    schema: n int, day string, k int\n    partition-by: [day, k]\n"
        "    require-partition-filter: %s\nstreams:\n  t: {table: t, buffer-age: 15m}\n"
    )
    weir.write("weir.yaml", config % "true")
    server = serve()
    glue = server.client("glue")
    server.post("t", '{"n": 1, "day": "a", "k": 1} {"n": 2, "day": "b", "k": 1}')
    assert REFUSAL in weir("query", "FROM t", status=1).err
    assert scan(weir, ["SELECT sum(n) FROM t WHERE day = 'b'"]) == [(2, 1)]
    shown = glue.get_table(DatabaseName="default", Name="t")["Table"]["Parameters"]
    assert shown["require_partition_filter"] == "true"

    weir.write("weir.yaml", config % "false")
    server.reload()
    assert scan(weir, ["SELECT sum(n) FROM t"]) == [(3, 2)]
    shown = glue.get_table(DatabaseName="default", Name="t")["Table"]["Parameters"]
    assert "require_partition_filter" not in shown
