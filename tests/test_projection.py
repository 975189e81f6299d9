"""Partition projection: which folders a query looks in."""

import io
import os
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.glue import select
from support.pruning import Queries, scan
from support.readers import connect


def parquet(*numbers):
    out = io.BytesIO()
    pq.write_table(pa.table({"n": pa.array(numbers, pa.int32())}), out)
    return out.getvalue()


def create(weir, keys, projection, template=None, location=None, status=0):
    """`projection` has each key's properties, as in {"k": "type=integer range=1,5"}."""
    location = location or f"{weir.folder}/t"
    properties = {"projection.enabled": "true"}
    for key, text in projection.items():
        pairs = (pair.split("=") for pair in text.split(" "))
        properties |= {f"projection.{key}.{name}": value for name, value in pairs}
    if template:
        properties["storage.location.template"] = f"{location}/{template}"
    listed = ", ".join(f"'{name}' = '{value}'" for name, value in properties.items())
    return weir(
        "query",
        f"CREATE EXTERNAL TABLE t (n int) PARTITIONED BY ({keys}) STORED AS PARQUET "
        f"LOCATION '{location}' TBLPROPERTIES ({listed})",
        status=status,
    )


def fill(weir, *folders):
    """A file in each folder, whose one row has the folder's place in the list."""
    for n, folder in enumerate(folders):
        weir.write(f"t/{folder}/part.parquet", parquet(n))


def check(weir, expected):
    """From each condition to the rows that meet it. No other file may be scanned."""
    queries = [f"SELECT coalesce(list(n ORDER BY n), []) FROM t WHERE {c}" for c in expected]
    found = dict(zip(expected, scan(weir, queries), strict=True))
    assert found == {condition: (rows, len(rows)) for condition, rows in expected.items()}


def test_enum(weir):
    create(weir, "k string", {"k": "type=ENUM values=a,b,c:d"})
    fill(weir, "k=a", "k=b", "k=c%3Ad", "k=other")
    check(weir, {"true": [0, 1, 2], "upper(k) = 'B'": [1], "k = 'c:d'": [2], "k = 'other'": []})


def test_only_digits_pads_an_integer(weir):
    projection = {
        "a": "type=integer range=01,99",
        "b": "type=integer range=0,30 digits=2 interval=5",
    }
    create(weir, "a string, b int", projection, "${a}/x${b}")
    fill(weir, "1/x05", "01/x05", "1/x5", "1/x06", "99/x30", "100/x00")
    check(weir, {"true": [0, 4], "a = '1'": [0], "a = '01'": [], "a::int + b > 100": [4]})


@pytest.mark.parametrize("kind", ["bigint", "string"])
def test_range_of_all_integers(weir, kind):
    create(weir, f"k {kind}", {"k": f"type=integer range={-(2**63)},{2**63 - 1}"}, "${k}")
    fill(weir, -(2**63), -1, 123456789, 123456790, 2**63 - 1)
    check(
        weir,
        {
            "k = '123456789'": [2],
            f"k IN ('-1', '{2**63 - 1}', NULL) OR k = '{-(2**63)}'": [0, 1, 4],
            "k::bigint BETWEEN 123456000 AND 123457000 AND k::bigint % 2 = 0": [3],
            f"{2**63 - 9} < k::bigint": [4],
        },
    )
    refusal = weir("query", "FROM t WHERE k::bigint > 0", status=1).err
    assert "more than 1,000,000 projected partitions of t to look at: narrow k" in refusal


def test_seconds_of_eighty_years(weir):
    times = "type=date format=yyyy/MM/dd/HH/mm/ss range=1990/01/01/00/00/00,2070/01/01/00/00/00"
    create(weir, "at timestamp", {"at": times}, "${at}")
    fill(weir, "2024/02/29/23/59/59", "2024/03/01/00/00/00", "2070/01/01/00/00/01")
    check(
        weir,
        {
            "\"at\" = '2024-02-29 23:59:59'": [0],
            "\"at\" >= '2024-02-29 23:30' AND \"at\" < '2024-03-01 00:10'": [0, 1],
            "\"at\" > '2069-12-31 23:59'": [],
        },
    )


def test_hours_of_eighty_years(weir):
    hours = "format=yyyy/MM/dd/HH range=1990/01/01/00,2070/01/01/00 interval=1 interval.unit=HOURS"
    create(weir, "h string", {"h": f"type=date {hours}"}, "${h}/")
    fill(weir, "2024/02/29/23", "2024/03/01/00", "2024/03/01/24")
    check(
        weir,
        {
            "h BETWEEN '2024/02/29' AND '2024/03/02'": [0, 1],
            "h LIKE '2024/03/01%'": [1],
            "strptime(h, '%Y/%m/%d/%H')::date = '2024-02-29'": [0],
        },
    )


@pytest.mark.parametrize(
    ("properties", "inside", "outside"),
    [
        ("format=yyyy-MM range=2023-11,2024-02", ["2023-11", "2024-02"], ["2023-10", "2024-03"]),
        (
            "format=dd-MM-yyyy range=31-12-2023,02-01-2024",
            ["31-12-2023", "02-01-2024"],
            ["1-1-2024"],
        ),
        (
            "format=yyyyMMdd range=20240131,20240430 interval=1 interval.unit=months",
            ["20240131", "20240229", "20240331", "20240430"],
            ["20240329", "20240201"],
        ),
        (
            "format=yyyyMMdd range=20240101,20240128 interval=2 interval.unit=WEEKS",
            ["20240101", "20240115"],
            ["20240108", "20240129"],
        ),
        (
            "format=yyyy/DDD range=2023/365,2024/366",
            ["2023/365", "2024/001", "2024/060", "2024/366"],
            ["2023/364", "2023/366", "2025/001"],
        ),
        ("format=yyyy range=2020,2021 interval=1 interval.unit=DAYS", ["2020", "2021"], ["2022"]),
    ],
)
def test_formats_and_intervals(weir, properties, inside, outside):
    create(weir, "d string", {"d": f"type=date {properties}"}, "${d}")
    fill(weir, *inside, *outside)
    assert [row["d"] for row in select(weir, "SELECT d FROM t ORDER BY n")] == inside


def test_bounds_that_follow_the_clock(weir):
    create(weir, "d date", {"d": "type=date format=yyyy/MM/dd range=NOW-3DAYS,now+1DAY"}, "${d}")
    today = datetime.now(UTC).date()
    fill(weir, *(f"{today + timedelta(days):%Y/%m/%d}" for days in range(-6, 6)))
    (row,) = select(weir, "SELECT list(d ORDER BY d) AS days, current_date AS today FROM t")
    offsets = [
        (date.fromisoformat(day) - date.fromisoformat(row["today"])).days for day in row["days"]
    ]
    assert offsets == [-3, -2, -1, 0, 1]
    assert scan(weir, ["SELECT count(*) FROM t WHERE d >= now() - INTERVAL 2 DAY"]) == [(3, 3)]


def test_injected(weir):
    create(weir, "id string, k int", {"id": "type=injected", "k": "type=enum values=1,2"})
    fill(weir, "id=a/k=1", "id=b/k=1", "id=b/k=2", "id=it%27s%2F/k=1")
    check(
        weir,
        {
            "id = 'a'": [0],
            "id IN ('a', lower('B'), 'none', '', NULL) AND id <> 'a'": [1, 2],
            "(id = 'a' AND k = 2) OR ('b' = id AND k = 1)": [1],
            "id = 'it''s/'": [3],
            "1 = 0": [],
        },
    )
    for condition in ("true", "id > 'a'", "id = 'a' OR k = 1", "upper(id) = 'A'"):
        failed = weir("query", f"FROM t WHERE {condition}", status=1)
        assert "the partition key id of t is injected" in failed.err
    assert select(weir, "FROM t LIMIT 0") == []
    assert "id" in weir("query", "DESCRIBE FROM t").out


def test_injected_value_stays_under_the_table(weir):
    create(weir, "id string", {"id": "type=injected"}, "${id}")
    weir.write("other/part.parquet", parquet(1))
    fill(weir, "a", "b")
    assert "cannot lie at" in weir("query", "FROM t WHERE id = '../other'", status=1).err
    check(weir, {"id IN ('*', '?')": []})


def test_product_is_narrowed_key_by_key(weir):
    wide = "type=integer range=1,100000"
    create(weir, "a int, b int, c int", dict.fromkeys("abc", wide))
    fill(weir, "a=5/b=6/c=7", "a=5/b=5/c=7")
    check(weir, {"a < 500 AND b < 500 AND b = a + 1 AND c IN (7, 8)": [0]})
    assert "narrow b, or a key before it" in weir("query", "FROM t WHERE c = 7", status=1).err


def test_a_date_key_cannot_have_a_folder_for_each_hour(weir):
    hours = "type=date format=yyyy/MM/dd/HH range=2024/01/01/00,2024/01/02/00"
    refusal = create(weir, "d date", {"d": hours}, "${d}", status=None).err
    assert "projection.d.format must be without a time of day" in refusal
    create(weir, "d date", {"d": f"{hours} interval=24 interval.unit=HOURS"}, "${d}")
    fill(weir, "2024/01/01/00", "2024/01/01/01", "2024/01/02/00")
    check(weir, {"true": [0, 2]})


def test_a_time_is_projected_only_as_its_format_spells_it(weir):
    create(weir, "d string", {"d": "type=date format=yyyy-MM-dd range=2024-01-01,2024-12-31"})
    weir("query", "INSERT INTO t VALUES (1, '2024-03-01')")
    assert "projection" in weir("query", "INSERT INTO t VALUES (2, '2024-3-1')", status=1).err
    assert select(weir, "SELECT n FROM t") == [{"n": 1}]


def test_bad_unit_is_refused(weir):
    projection = {"d": "type=date format=yyyy range=2020,2021 interval.unit=EONS"}
    assert "projection.d.interval.unit" in create(weir, "d string", projection, status=None).err


@pytest.fixture
def requests(weir, minio, bucket):
    """The paths that weir asks MinIO for, as a relay between them sees them."""
    seen = []

    class Relay(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(unquote(self.path))
            with closing(HTTPConnection("127.0.0.1", minio.port)) as onward:
                onward.request(self.command, self.path, headers=dict(self.headers))
                reply = onward.getresponse()
                self.send_response_only(reply.status)
                for name, value in reply.getheaders():
                    if name.lower() != "transfer-encoding":
                        self.send_header(name, value)
                self.send_header("Connection", "close")
                self.end_headers()
                self.wfile.write(reply.read())

        def do_HEAD(self):
            self.do_GET()

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay:
        Thread(target=relay.serve_forever, args=(0.02,)).start()
        weir.env["AWS_ENDPOINT_URL_S3"] = f"http://127.0.0.1:{relay.server_port}"
        yield seen
        relay.shutdown()


def test_other_folders_on_s3_are_left_alone(weir, bucket, requests):
    days = "type=date format=yyyy/MM/dd range=2000/01/01,NOW"
    create(weir, "d string", {"d": days}, "${d}/", location=f"{bucket.url}/t")
    bucket.put("t/2024/01/01/part.parquet", "broken")
    bucket.put("t/2024/01/02/part.parquet", parquet(7))
    requests.clear()
    check(weir, {"replace(d, '/', '-')::date = '2024-01-02'": [7]})
    assert any("prefix=" in path for path in requests)
    assert all("t/2024/01/02/" in path for path in requests), requests
    assert "2024/01/01" in weir("query", "FROM t WHERE d LIKE '2024/01/0_'", status=1).err


def test_projected_answers_equal_unpruned_ones(weir):
    days = "type=date format=yyyy-MM-dd range=2024-01-01,2024-01-06"
    create(weir, "day string, k int", {"day": days, "k": "type=integer range=0,4"})
    rows = [(f"2024-01-0{day}", k) for day in (1, 2, 3, 5) for k in (0, 1, 2, 4)]
    fill(weir, *(f"day={day}/k={k}" for day, k in rows))
    maker = Queries(int(os.environ.get("PRUNING_SEED", "2")))
    queries = [maker.query() for _ in range(40)]
    with connect() as db:
        db.execute("CREATE TABLE t (n int, day varchar, k int)")
        db.executemany("INSERT INTO t VALUES (?, ?, ?)", [(n, *row) for n, row in enumerate(rows)])
        for query, (answer, _) in zip(queries, scan(weir, queries), strict=True):
            assert (answer,) == db.sql(query).fetchone(), query


def test_narrowed_ranges_lose_no_value(weir):
    """These ranges are long enough to be cut into runs."""
    days = "type=date format=yyyy-MM-dd range=2014-01-01,2034-01-01"
    create(weir, "day string, k int", {"day": days, "k": "type=integer range=-5000,5000"})
    rows = [(f"2024-01-0{day}", k) for day in range(1, 6) for k in range(5)]
    fill(weir, *(f"day={day}/k={k}" for day, k in rows))
    maker = Queries(int(os.environ.get("PRUNING_SEED", "3")))
    near = "day BETWEEN '2023-12-30' AND '2024-01-07' AND k BETWEEN -2 AND 6"
    conditions = [
        maker.condition().replace("FROM t WHERE", f"FROM t WHERE {near} AND") for _ in range(40)
    ]
    queries = [f"SELECT list(n ORDER BY n) FROM t WHERE {near} AND ({c})" for c in conditions]
    with connect() as db:
        db.execute("CREATE TABLE t (n int, day varchar, k int)")
        db.executemany("INSERT INTO t VALUES (?, ?, ?)", [(n, *row) for n, row in enumerate(rows)])
        for query, (answer, _) in zip(queries, scan(weir, queries), strict=True):
            assert (answer,) == db.sql(query).fetchone(), query
