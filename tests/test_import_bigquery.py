"""`weir import bigquery` and the import job, against the test server."""

import gzip
import io
import json
import math
import random
import signal
import threading
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

from support.google import TRANSIENT, refuse
from support.readers import connect, parquet_files
from support.server import Server

DATASET = "shop-1.analytics_7"
SCHEMA = "id INT64, name STRING"
routes = pytest.mark.parametrize("route", ["extract", "pages"])


class Importer:
    def __init__(self, weir, google):
        self.weir, self.google, self.bucket = weir, google, google.bucket("staging")
        self.staging = ("--staging", "gs://staging/tmp/")
        google.put_dataset(DATASET, "asia-northeast1")
        google.bigquery.job_polls = 1

    def put(self, day, ids, prefix="events_", **options):
        rows = [{"id": n, "name": f"n{n}"} for n in ids]
        return self.put_rows(day, SCHEMA, rows, prefix, **options)

    def put_rows(self, day, schema, rows, prefix="events_", **options):
        return self.google.put_table(f"{DATASET}.{prefix}202403{day:02}", schema, rows, **options)

    def words(self, *options, route="pages", table="t"):
        staging = self.staging if route == "extract" else ()
        return ("import", "bigquery", DATASET, table, *staging, *options)

    def __call__(self, *options, status=0, **which):
        return self.weir(*self.words(*options, **which), status=status).err

    def folder(self, table="t"):
        return self.weir.folder / "weir-lake/tables/default" / table

    def select(self, columns="*", table="t"):
        """What DuckDB finds in the table's folder."""
        files = [str(path) for path in parquet_files(self.folder(table)) if path.is_file()]
        source = "read_parquet($1, union_by_name=true, hive_types_autocast=false)"
        sql = f"SELECT {columns} FROM {source} ORDER BY ALL"
        return connect().execute(sql, [files]).fetchall() if files else []

    def days(self, table="t"):
        found = {}
        for day, number in self.select("day::int, id", table):
            found.setdefault(day, []).append(number)
        return found


@pytest.fixture
def bq(weir, google):
    weir.env["WEIR_RETRY_TIME"] = "5"
    return Importer(weir, google)


@routes
def test_days_land_once_and_again_when_rewritten(bq, google, route):
    google.bigquery.page_size = 2
    bq.put(1, range(5))
    bq.put(2, [7])
    bq.put(3, [8])
    bq.put(2, [99], "users_")
    assert "Imported 3 days into t" in bq(route=route)
    assert bq.select("DISTINCT year, month, day")[0] == ("2024", "03", "01")
    assert bq.days() == {1: [0, 1, 2, 3, 4], 2: [7], 3: [8]}

    google.log.clear()
    assert "Imported 0 days into t; 3 up to date" in bq(route=route)
    assert {request.call for request in google.log} == {"token", "tables.list", "tables.get"}
    assert all("schema" not in get.query["fields"] for get in google.requests("tables.get"))

    bq.put(1, [4, 5])
    bq.put(2, [])
    google.drop_table(f"{DATASET}.events_20240303")
    bq.put(4, [9])
    assert "Replaced 5 rows" in bq(route=route)
    assert bq.days() == {1: [4, 5], 3: [8], 4: [9]}
    assert "Imported 0 days" in bq(route=route)
    assert bq.bucket.keys() == []


EVERY_TYPE = """id INT64, n INT64, f FLOAT64, b BOOL, s STRING, y BYTES, ts TIMESTAMP, d DATE,
    dt DATETIME, t TIME, num NUMERIC, big BIGNUMERIC, j JSON, g GEOGRAPHY, tags ARRAY<STRING>,
    rec STRUCT<a INT64, inner STRUCT<x FLOAT64>>, list ARRAY<STRUCT<k STRING, at ARRAY<TIMESTAMP>>>"""
LAST = datetime(9999, 12, 31, 23, 59, 59, 999999, UTC)
FIRST = datetime(1, 1, 1, tzinfo=UTC)
VALUES = {
    "n": [-(2**63), 2**63 - 1, 0],
    "f": [math.inf, -math.inf, 16.0, 0.1, 1e300, 5e-324, 1.2345678901234568e17],
    "b": [True, False],
    "s": ["", 'a"\\\n<b>&', "日本語😀", "007"],
    "y": [b"", bytes(range(256))],
    "ts": [FIRST, LAST, datetime(1969, 12, 31, 23, 59, 59, 500000, UTC)],
    "d": [date(1, 1, 1), date(2024, 2, 29)],
    "num": [Decimal("-99999999999999999999999999999.999999999"), Decimal("1.5")],
    "big": ["5" * 38 + "." + "1" * 38],
    "g": ["POINT(1 2)"],
    "tags": [["a", ""], []],
    "rec": [{"a": None, "inner": None}, {"a": 1, "inner": {"x": None}}],
    "list": [[{"k": None, "at": [LAST, FIRST]}, {"k": "z", "at": []}], []],
}


def test_both_routes_give_the_values_of_every_type(bq):
    local = datetime.fromisoformat("2024-03-01T01:02:03.000004")
    cases = [(name, value, value) for name, values in VALUES.items() for value in values]
    cases += [("dt", local, local.replace(tzinfo=UTC)), ("t", time(1, 2, 3), "01:02:03")]
    cases += [("j", {"a": [1, "<"]}, '{"a":[1,"\\u003c"]}'), ("j", "x", "x"), ("j", 1.5, "1.5")]
    rows = [{"id": n, name: value} for n, (name, value, _) in enumerate(cases)]
    bq.put_rows(1, EVERY_TYPE, [*rows, {"id": len(rows), "f": math.nan}])
    texts = []
    for route in ("extract", "pages"):
        bq(route=route, table=route)
        [path] = parquet_files(bq.folder(route))
        *found, last = pq.ParquetFile(path).read().sort_by("id").to_pylist()
        blank = dict.fromkeys(last) | {"tags": [], "list": []}
        assert math.isnan(last["f"])
        assert found == [blank | {"id": n, name: v} for n, (name, _, v) in enumerate(cases)]
        bq("--raw", "line", route=route, table=f"raw_{route}")
        texts.append([json.dumps(json.loads(line)) for [line] in bq.select("line", f"raw_{route}")])
    assert texts[0] == texts[1]


def test_pages_may_be_indented_and_gzipped_and_are_read_side_by_side(bq, google):
    def indent(request, answer):
        reply = answer(request)
        assert "gzip" in request.headers["accept-encoding"]
        assert "gzip" in request.headers["user-agent"]
        reply.body = json.dumps(json.loads(reply.body), indent=2).encode()
        return reply

    google.bigquery.page_size = 700
    bq.put(1, range(3001))
    google.fail("tabledata.list", "empty page", times=3)
    google.fail("tabledata.list", indent, times=None)
    bq()
    assert bq.days() == {1: list(range(3001))}
    starts = {request.query.get("startIndex") for request in google.requests("tabledata.list")}
    assert len(starts) == 3


@routes
def test_each_day_has_its_own_schema(bq, route):
    old = "id INT64, stream_id INT64, geo STRUCT<city STRING, zip INT64>, on DATE, n INT64"
    new = "geo STRUCT<zip STRING, new ARRAY<INT64>, city STRING>, unset FLOAT64, stream_id STRING,"
    new += "id INT64, on TIMESTAMP, n FLOAT64"
    first = {"id": 1, "stream_id": 2**62 + 1, "geo": {"city": "A", "zip": 5}, "n": 3}
    bq.put_rows(1, old, [first | {"on": date(2024, 3, 1)}])
    second = {"id": 2, "stream_id": "007", "geo": {"city": "B", "zip": "x", "new": [1]}, "n": 0.5}
    bq.put_rows(2, new, [second | {"on": datetime(2024, 3, 2, 4, tzinfo=UTC)}])
    bq.put_rows(3, old, [{"id": 3, "stream_id": 9}])
    assert "stream_id from bigint to string" in bq(route=route)
    expected = [
        (1, str(2**62 + 1), {"city": "A", "zip": "5", "new": None}, "2024-03-01", 3, None, None),
        (2, "007", second["geo"], "2024-03-02 04:00:00 UTC", 0.5, None, None),
        (3, "9", None, None, None, None, None),
    ]
    columns = 'id, stream_id, geo, "on", n, unset, _extra'
    assert bq.select(columns) == expected
    assert bq.select("DISTINCT typeof(unset)") == [("DOUBLE",)]

    # A file that was rewritten still belongs to its day.
    bq.put_rows(1, old, [])
    bq(route=route)
    assert bq.select(columns) == expected[1:]


def test_a_declared_schema_stays_and_the_rest_is_kept_aside(bq):
    bq.put_rows(1, "id STRING, more INT64", [{"id": "x", "more": 1}])
    bq("--schema", "id bigint")
    assert bq.select("id, _extra") == [(None, '{"id":"x","more":"1"}')]


GA4 = """event_name STRING, event_timestamp INT64, platform STRING, novel STRUCT<a INT64>,
    event_params ARRAY<STRUCT<key STRING, value STRUCT<string_value STRING, int_value INT64,
    double_value FLOAT64>>>, items ARRAY<STRUCT<item_id STRING>>"""


@pytest.mark.parametrize(
    ("options", "columns", "expected"),
    [
        ("--preset ga4", "event_params_score, novel_a, year(event_timestamp)", [(16, 1, 2024)]),
        ("--preset ga4-items", "items_item_id, event_params_n", [("a", 7), ("b", 7)]),
        ("--unnest items --select items.item_id", "items_item_id, day", [("a", "01"), ("b", "01")]),
        ("--pivot event_params", "event_params", [({"n": 7, "score": 16},)]),
        ("--partition-by platform", "platform, day", [("WEB", "01")]),
        ("--partition-by dt=@arrival --timezone Asia/Tokyo", "dt, day", [("2024-03-01", "01")]),
        ("--timezone America/Los_Angeles", "day", [("01",)]),
        ("--partition-time event_timestamp:hour", "day, hour", [("29", "20")]),
    ],
)
def test_conversion_options_apply_and_days_are_still_replaced(bq, options, columns, expected):
    params = [{"key": "n", "value": {"int_value": 7}}]
    params += [{"key": "score", "value": {"double_value": 16.0}}]
    row = {"event_name": "buy", "event_timestamp": 1709236800000000, "platform": "WEB"}
    row |= {"event_params": params, "items": [{"item_id": "a"}, {"item_id": "b"}]}
    bq.put_rows(1, GA4, [row | {"platform": "IOS", "event_timestamp": 1709300000000000}])
    bq(*options.split(), route="extract")
    bq.put_rows(1, GA4, [row | {"novel": {"a": 1}}])
    bq()
    assert bq.select(columns) == expected


def test_a_csv_table_elsewhere(bq, weir):
    bq.put(1, [1])
    bq("--format", "csv", "--location", "out")
    bq.put_rows(2, "name STRING, id STRING", [{"id": "x", "name": "y"}])
    bq()
    [path] = (weir.folder / "out/year=2024/month=03/day=01").iterdir()
    assert path.read_text().splitlines() == ["_extra,id,name", ",1,n1"]
    answer = weir("query", "--format", "csv", "SELECT id, name FROM t ORDER BY day").out
    assert answer.split() == ["id,name", "1,n1", "x,y"]


def test_other_sources_of_a_table_keep_their_rows(bq, google, weir):
    bq.put(1, [1])
    google.put_table("shop-1.ios.events_20240301", SCHEMA, [{"id": 2}])
    bq()
    weir("import", "bigquery", "shop-1:ios", "t")
    bq.put(1, [3])
    bq()
    assert bq.days() == {1: [2, 3]}
    bq("--force", "--overwrite")
    assert bq.days() == {1: [3]}


@routes
def test_intraday_tables_are_optional_and_never_counted_twice(bq, google, route):
    bq.put(1, [1], "events_intraday_")
    bq.put(1, [1, 2])
    bq.put(2, [3], "events_intraday_", streamingBuffer={"estimatedRows": "40"})
    bq(route=route)
    assert bq.days() == {1: [1, 2]}

    # The buffer is flushed while the table is read.
    reading = "jobs.insert" if route == "extract" else "tabledata.list"
    google.on(reading, lambda _: bq.put(2, [3, 4], "events_intraday_"))
    assert "About 40 more rows" in bq("--intraday", route=route)
    assert bq.days() == {1: [1, 2], 2: [3, 4]}

    bq.put(2, [3, 4, 5])
    google.drop_table(f"{DATASET}.events_20240301")
    bq("--intraday", "--force", route=route)
    assert bq.days() == {1: [1, 2], 2: [3, 4, 5]}


@routes
def test_a_day_that_is_rewritten_meanwhile_is_read_again(bq, google, route):
    bq.put(1, [1, 2])
    reading = "objects.download" if route == "extract" else "tabledata.list"
    google.on(reading, lambda _: bq.put(1, [3, 4]), after=True)
    assert bq(route=route).count("Wrote") == 1
    assert bq.days() == {1: [3, 4]}
    assert bq.bucket.keys() == []


@routes
def test_a_day_that_fails_changes_nothing_and_stops_no_other(bq, google, route):
    for day in (1, 2, 3):
        bq.put(day, [day])
    bq(route=route)
    bq.put(1, [10], num_rows=2)
    bq.put(2, [20])
    bq.put(3, [], type="VIEW")
    bq.put(4, [40])
    bq.put(5, [50])
    google.fail("tables.get", "403 denied", subject="20240304", skip=1, times=None)
    said = bq(route=route, status=1)
    assert "events_20240301: 1 record came, but BigQuery says that it has 2" in said
    assert "events_20240303: it is a VIEW" in said
    assert "events_20240304: Access Denied" in said
    assert "3 days failed and did not change, and 2 were imported" in said
    assert bq.days() == {1: [1], 2: [20], 3: [3], 5: [50]}
    assert bq.bucket.keys() == []


def test_options_that_do_not_suit_one_day_fail_only_that_day(bq):
    bq.put_rows(1, "id INT64, name STRUCT<a INT64>", [{"id": 1}])
    assert "cannot name folders" in bq("--partition-by", "name", status=2)
    bq.put(2, [2])
    bq("--partition-by", "name", status=1)
    assert bq.days() == {2: [2]}


def test_an_outage_ends_the_run_early(bq, google, weir):
    weir.env["WEIR_RETRY_TIME"] = "0"
    for day in range(1, 20):
        bq.put(day, [day])
    google.fail("tabledata.list", "503", times=None)
    assert "after events_20240303 were not tried" in bq(status=1)
    google.fail("tables.get", "503", times=None)
    google.log.clear()
    assert "gave up" in bq(status=1)
    assert len(google.requests("tables.get")) < 19


@routes
def test_transient_faults_are_outlasted(bq, google, route):
    google.bigquery.page_size = 2
    for day in (1, 2, 3):
        bq.put(day, range(5))
    calls = ["jobs.insert", "jobs.get"] if route == "extract" else ["tabledata.list"]
    for number, fault in enumerate([*TRANSIENT, "403 rate"]):
        rules = [google.fail(call, fault) for call in ["tables.list", "tables.get", *calls]]
        bq(route=route, table=f"t{number}")
        assert all(rule.hits for rule in rules)
        assert bq.days(f"t{number}") == {day: list(range(5)) for day in (1, 2, 3)}
    assert len(google.bigquery.jobs) == (3 * (number + 1) if route == "extract" else 0)
    assert bq.bucket.keys() == []


def test_the_reason_of_a_refusal_decides_whether_it_is_retried(bq, google):
    bq.put(1, range(4))
    rate = "Quota exceeded: Your project exceeded quota for tabledata.list bytes per second."
    google.fail("tables.get", refuse(400, "backendError"))
    google.fail("tabledata.list", refuse(403, "quotaExceeded", rate))
    google.fail("tabledata.list", refuse(400, "tableUnavailable"))
    bq()
    assert bq.days() == {1: [0, 1, 2, 3]}
    google.fail("jobs.insert", refuse(400, "jobRateLimitExceeded"))
    bq("--force", route="extract")
    google.fail("tabledata.list", "403 quota")
    assert "(quotaExceeded)" in bq("--force", status=1)


@pytest.mark.parametrize("call", ["tables.list", "tables.get", "tabledata.list"])
def test_a_reply_that_ends_early_is_asked_for_again(bq, google, call):
    def shorten(request, answer):
        reply = answer(request)
        reply.body = reply.body[:-20]
        return reply

    bq.put(1, range(9))
    google.fail("tables.list", "empty page")
    rule = google.fail(call, shorten, times=2)
    bq()
    assert (rule.hits, bq.days()) == (2, {1: list(range(9))})


def test_jobs_are_found_resubmitted_and_billed_as_google_says(bq, google):
    bq.put(1, range(4))
    google.fail("jobs.insert", "drop after")
    google.fail("jobs.get", "404", times=2)
    google.bigquery.job_failures = ["backendError", "jobRateLimitExceeded"]
    bq("--billing-project", "payer", route="extract")
    assert bq.days() == {1: [0, 1, 2, 3]}
    assert [project for project, _ in google.bigquery.jobs] == ["payer"] * 3

    google.bigquery.job_failures = ["accessDenied"]
    assert "(accessDenied)" in bq("--force", route="extract", status=1)
    google.fail("jobs.insert", refuse(403, "accessDenied"))
    assert "--billing-project names another" in bq("--force", route="extract", status=1)
    assert len(google.bigquery.jobs) == 4
    assert bq.bucket.keys() == []


def test_damaged_shards_fail_and_bad_records_are_rejected(bq):
    shard = gzip.compress(b'{"id":"1"}\n{"id":oops}\n')
    bq.put(1, [], shards=[shard[:-4]], num_rows=2)
    assert "cut off" in bq(route="extract", status=1)
    bq.put(1, [], shards=[shard, gzip.compress(b"")], num_rows=2)
    assert "1 record rejected" in bq(route="extract", status=3)
    assert bq.days() == {1: [1]}
    assert bq.bucket.keys() == []
    assert "oops" in bq.weir("rejects", "list", "t").out

    # They would be in the table twice if they could still be replayed.
    bq.put(1, [1, 2])
    bq(route="extract")
    assert "oops" not in bq.weir("rejects", "list", "t").out


def signal_at(bq, call, skip, number, after=True):
    """Runs an import that gets the signal at a call, if it comes that far."""
    started = []
    bq.google.on(call, lambda _: started[0].send_signal(number), skip=skip, after=after)
    started.append(bq.weir.start(*bq.words(route="extract")))
    status = bq.weir.finish(started[0], status=None).status
    bq.google.rules.clear()
    return status


@pytest.mark.parametrize("call", ["jobs.insert", "jobs.get", "objects.download", "objects.delete"])
@pytest.mark.parametrize("after", [False, True])
def test_a_signal_leaves_nothing_in_the_bucket(bq, google, call, after):
    for day in (1, 2, 3):
        bq.put(day, range(4))
    assert signal_at(bq, call, 1, signal.SIGTERM, after) == -signal.SIGTERM
    assert bq.bucket.keys() == []
    assert {job.state for job in google.bigquery.jobs.values()} == {"DONE"}


def test_only_what_a_killed_run_left_is_cleared(bq, google, weir):
    bq.put(1, range(4))
    bq.bucket.put("tmp/weir_mine/000000000000.json.gz", "a user's")
    weir.env["WEIR_LAKE"] = "other-lake"
    signal_at(bq, "objects.download", 0, signal.SIGKILL)
    others = bq.bucket.keys()
    del weir.env["WEIR_LAKE"]
    signal_at(bq, "objects.download", 0, signal.SIGKILL)
    left = bq.bucket.keys()
    bq(route="extract", table="another")
    assert bq.bucket.keys() == left != others

    google.fail("objects.delete", "403 denied", times=None)
    assert "The next import will try again" in bq()
    google.rules.clear()
    bq()
    assert bq.bucket.keys() == others


@routes
def test_kills_at_any_call_end_in_the_same_table(bq, google, weir, route):
    some = random.Random(route)
    google.bigquery.page_size = 3
    days = (1, 2, 3)
    versions = {day: [list(range(day))] for day in days}
    for day in days:
        bq.put(day, versions[day][0])
    google.log.clear()
    bq(route=route)
    for skip in range(0, len(google.log), 2):
        for day in days:
            versions[day].append(sorted(some.sample(range(1000), 4)))
            bq.put(day, versions[day][-1])
        started = []
        google.on("*", lambda _, s=started: s[0].kill(), skip=skip, after=some.random() < 0.5)
        started.append(weir.start(*bq.words(route=route)))
        weir.finish(started[0], status=None)
        google.rules.clear()
        assert all(ids in versions[day][-2:] for day, ids in bq.days().items())
        bq(route=route)
        assert bq.days() == {day: versions[day][-1] for day in days}
        assert bq.bucket.keys() == []
    assert not list((weir.folder / "weir-lake/outbox").iterdir())


def test_kills_in_the_commit_and_the_delivery_end_in_the_same_table(bq, google, weir):
    home, some = google.bucket("home"), random.Random(0)

    def queried():
        answer = weir("query", "--format", "csv", "SELECT id FROM t ORDER BY id").out
        return [int(number) for number in answer.split()[1:]]

    def stored():
        files = (pq.read_table(io.BytesIO(home.get(key))) for key in home.keys("t/"))
        return sorted(number for file in files for number in file["id"].to_pylist())

    old = [0, 1]
    bq.put(1, old)
    bq("--location", "gs://home/t")
    # The commit follows the third look at the table, and makes no call that could time a kill.
    points = [("tables.get", 2, True, some.uniform(0, 0.01)) for _ in range(8)]
    points += [(call, 0, after, 0) for call in ("objects.delete", "upload.*") for after in (0, 1)]
    for call, skip, after, delay in points:
        new = [number + 2 for number in old]
        bq.put(1, new)
        started = []

        def kill(_, started=started, delay=delay):
            threading.Timer(delay, started[0].kill).start() if delay else started[0].kill()

        rule = google.on(call, kill, skip=skip, after=after)
        started.append(weir.start(*bq.words()))
        weir.finish(started[0], status=None if delay else -signal.SIGKILL)
        assert rule.hits
        google.rules.clear()
        assert stored() in (old, [], new)
        if some.random() < 0.5:
            assert queried() in ((old, new) if delay else (new,))
        bq()
        assert stored() == new
        old = new
    assert queried() == old
    assert not list((weir.folder / "weir-lake/outbox").iterdir())


def test_imports_at_once_land_each_row_once(bq, weir):
    for day in (1, 2, 3):
        bq.put(day, [day])
    for process in [weir.start(*bq.words(route="extract")) for _ in range(3)]:
        weir.finish(process)
    assert bq.days() == {1: [1], 2: [2], 3: [3]}


def test_days_can_be_chosen_rehearsed_and_forced(bq, google, weir):
    for day in (1, 2, 3, 4):
        bq.put(day, range(100))
    chosen = ("--from", "2024-03-02", "--to", "20240303")
    assert "Would import 2 days: 3,200 bytes" in bq(*chosen, "--dry-run", route="extract")
    assert weir.listing() == []
    assert not google.bigquery.jobs
    bq(*chosen)
    assert list(bq.days()) == [2, 3]
    assert "Would import 2 days: 3,200 bytes" in bq("--dry-run")
    assert "Imported 2 days" in bq(*chosen, "--force")
    assert bq.days() == {2: list(range(100)), 3: list(range(100))}


def test_other_prefixes_are_named(bq):
    assert "has no table events_YYYYMMDD yet" in bq()
    bq.put(1, [1], "app_events_")
    bq.put(1, [2], "users_")
    bq.put(32, [3], "users_")
    assert "start with app_events_, users_: choose with --table-prefix" in bq(status=1)
    bq("--table-prefix", "users_")
    assert bq.days() == {1: [2]}


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("123456.analytics_7 t", 2, "give its id"),
        ("analytics_7 t", 2, "is not PROJECT.DATASET"),
        (f"{DATASET}.events_* t", 2, "--table-prefix"),
        (f"{DATASET}", 2, "name a dataset and then a table"),
        (f"{DATASET} t --from 2024-02-30", 2, "is not a day"),
        (f"{DATASET} t --from 2024-03-02 --to 2024-03-01", 2, "is after"),
        (f"{DATASET} t --staging s3://staging/", 2, "gs://BUCKET"),
        (f"{DATASET} t --billing-project p", 2, "need --staging"),
        (f"{DATASET} t --partition-time ts:day --overwrite", 2, "other days' rows"),
        (f"{DATASET} t --partition-by id:binary=.id", 2, "cannot name a folder"),
        (f"{DATASET} t --credentials nowhere.json", 2, "nowhere.json"),
        (f"{DATASET} t --staging gs://missing/", 1, "staging folder"),
        ("shop-1.missing t", 1, "Not found: Dataset"),
    ],
)
def test_refusals_say_why(bq, google, weir, words, status, said):
    bq.put(1, [1])
    assert said in weir("import", "bigquery", *words.split(), status=status).err
    assert not google.bigquery.jobs
    assert bq.days() == {}


def test_a_table_that_a_server_declared_gets_its_folders(bq, weir):
    weir.write("weir.yaml", "tables: {t: {}}")
    bq.put(1, [1])
    for _ in range(2):
        with Server(weir):
            bq("--force")
        assert bq.days() == {1: [1]}

    weir("load", "plain", "-", stdin='{"id":1}')
    assert "no folders by time" in bq(table="plain", status=2)


def test_a_job_imports_and_backfills_a_declared_table(bq, google, weir):
    del weir.env["GOOGLE_APPLICATION_CREDENTIALS"]
    weir.write("etc/key.json", google.key_file.read_text())
    weir.write(
        "etc/weir.yaml",
        f"""
        tables:
          t: {{select: [id]}}
        jobs:
          ga4:
            schedule: every 1 hours
            timezone: Asia/Tokyo
            import: {{bigquery: {DATASET}, table: t, credentials: key.json, staging: "gs://staging"}}
        """,
    )
    weir.env["WEIR_CONFIG"] = "etc/weir.yaml"
    for day in (1, 2, 3):
        bq.put(day, [day])
    weir("run", "ga4")
    assert bq.select("id, day") == [(1, "01"), (2, "02"), (3, "03")]
    assert "name" not in pq.read_schema(parquet_files(bq.folder())[0]).names

    backfill = ("run", "ga4", "--from", "2024-03-02", "--to", "2024-03-02")
    assert "16 bytes" in weir(*backfill, "--dry-run").err
    google.bigquery.jobs.clear()
    weir(*backfill)
    [job] = google.bigquery.jobs.values()
    assert job.configuration["extract"]["sourceTable"]["tableId"] == "events_20240302"
    assert bq.days() == {1: [1], 2: [2], 3: [3]}
