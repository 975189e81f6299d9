"""`--prefix`: folders in Firehose's grammar, for `convert` and for tables."""

import json
import re
from datetime import UTC, datetime
from urllib.parse import unquote

import pyarrow.parquet as pq
import pytest

from support.lake import lines, loaded_ids, table_folder

USER = "!{partitionKeyFromQuery:user}"
DAY = "!{timestamp:yyyy/MM/dd}"


def places(folder):
    """For each id, what stands before its file's own name."""
    return {
        number: str(file.relative_to(folder)).rpartition("part-")[0]
        for file in folder.rglob("*.parquet")
        for number in pq.ParquetFile(file).read(["id"])["id"].to_pylist()
    }


def convert(weir, text, prefix, *options, status=0):
    return weir(
        "convert", "-", "-o", "out/", "--prefix", prefix, *options, stdin=text, status=status
    )


def select(weir, sql):
    rows = weir("query", sql, "--format", "jsonl").out.splitlines()
    return [tuple(json.loads(row).values()) for row in rows]


def test_keys_and_times_stand_where_the_template_says(weir):
    text = lines([1], user=42, kind="a", ts="2022-03-28T09:30:00Z")
    text += lines([2], kind="b", ts="2023-12-31T23:00:00Z") + lines([3], user=7, kind="c", ts="?")
    prefix = f"x/!{{partitionKeyFromQuery:kind}}-{USER}/!{{timestamp:'y='yyyy/DDD/HH}}/"
    keys = ["--partition-by", "user", "--partition-by", "kind", "--partition-time", "ts:hour"]
    convert(weir, text, prefix, *keys)
    found = places(weir.folder / "out")
    assert found[1] == "x/a-42/y=2022/087/09/"
    assert found[2] == "x/b-__HIVE_DEFAULT_PARTITION__/y=2023/365/23/"
    assert found[3].startswith("user=7/kind=c/year=__HIVE_DEFAULT_PARTITION__/")


@pytest.mark.parametrize(
    ("zone", "time", "unit", "expected"),
    [
        ("Asia/Tokyo", "2022-03-27T15:00:00Z", "hour", "2022/03/28/00/"),
        ("Asia/Kathmandu", "2022-12-31T18:14:59Z", "hour", "2022/12/31/23/"),
        ("America/New_York", "2022-11-06T06:30:00Z", "hour", "2022/11/06/01/"),
        ("America/New_York", "2022-03-13T07:00:00Z", "hour", "2022/03/13/03/"),
        ("America/Sao_Paulo", "2018-11-04T03:30:00Z", "day", "2018/11/04/"),  # has no midnight
        ("UTC", "1969-12-31T23:59:59Z", "day", "1969/12/31/"),
    ],
)
def test_times_follow_the_zone(weir, zone, time, unit, expected):
    prefix = DAY + ("/!{timestamp:HH}/" if unit == "hour" else "/")
    convert(weir, lines([1], ts=time), prefix, "--partition-time", f"ts:{unit}", "--timezone", zone)
    assert places(weir.folder / "out") == {1: expected}


@pytest.mark.parametrize("options", [[], ["--partition-time", "@arrival:day"]])
def test_without_a_field_the_time_is_the_runs(weir, options):
    before = datetime.now(UTC)
    convert(weir, lines([1]), DAY + "/!{firehose:random-string}/", *options)
    day, _, random = places(weir.folder / "out")[1][:-1].rpartition("/")
    assert day in {f"{time:%Y/%m/%d}" for time in (before, datetime.now(UTC))}
    assert re.fullmatch(r"\w{11}", random)


@pytest.mark.parametrize(
    ("key", "record"),
    [("geo.city", {"geo": {"city": "x"}}), ("user-id", {"user-id": "x"}), ("user", {"User": "x"})],
)
def test_a_key_goes_by_the_name_that_was_typed(weir, key, record):
    options = ["--partition-by", key, "--prefix", f"!{{partitionKeyFromQuery:{key}}}/"]
    weir("load", "t", "-", *options, stdin=lines([1], **record))
    assert places(table_folder(weir)) == {1: "x/"}


def test_no_value_leaves_its_folder(weir):
    values = [
        "..",
        ".",
        "../../up",
        "/root",
        "a/b",
        "a\\b",
        ".hidden",
        "_hidden",
        "%2E",
        "*",
        "a\nb",
        "null",
    ]
    text = "".join(lines([number], user=value) for number, value in enumerate(values))
    weir("load", "t", "-", "--partition-by", "user", "--prefix", USER + "/", stdin=text)
    found = places(table_folder(weir))
    assert all(re.fullmatch(r"[^._/][^/]*/", place) for place in found.values())
    assert [unquote(found[number][:-1]) for number in range(len(values))] == values
    assert select(weir, "SELECT user FROM t ORDER BY id") == [(value,) for value in values]


@pytest.mark.parametrize("prefix", [f"{'p' * 60}-{USER}/", f"{USER}-{USER}/", f"{USER}-"])
def test_a_value_too_long_for_the_template_lands_and_is_kept(weir, prefix):
    values = ["." + "v" * length for length in range(90, 250)]
    text = "".join(lines([number], user=value) for number, value in enumerate(values))
    weir("load", "t", "-", "--partition-by", "user", "--prefix", prefix, stdin=text)
    assert loaded_ids(weir) == list(range(len(values)))
    rows = select(weir, "SELECT user, _extra FROM t ORDER BY id")
    assert [user or json.loads(extra)["user"] for user, extra in rows] == values
    assert (rows[0][0], rows[-1][0]) == (values[0], None)


@pytest.mark.parametrize(
    ("prefix", "options", "message"),
    [
        ("../up/", [], "named . or .."),
        ("a/!{timestamp:'..'}/", [], "named . or .."),
        ("/abs/", [], "start with /"),
        ("!{timestamp:/yyyy}/", [], "start with /"),
        ("s3://bucket/logs/", [], "URL"),
        ("a//b/", [], "without a name"),
        ("a" * 256 + "/", [], "too long"),
        ("!{timestamp:yyyy", [], "is not one of"),
        ("!{nothing:x}/", [], "is not one of"),
        ("!{timestamp:YYYY}/", [], "letter Y"),
        ("!{firehose:error-output-type}/", [], "error prefix"),
        (USER + "/", [], "needs a --partition-by"),
        ("logs/", ["--partition-by", "user"], "has no " + USER),
        ("logs/", ["--partition-time", "ts:day"], "has no !{timestamp"),
        ("!{timestamp:yyyy/MM/dd/HH}/", ["--partition-time", "ts:day"], "finer than the day"),
        ("!{timestamp:yyyy/DDD}/", ["--partition-time", "ts:month"], "finer than the month"),
        ("!{timestamp:HH-mm}/", ["--partition-time", "ts:hour"], "finer than the hour"),
    ],
)
def test_a_bad_template_is_refused_before_anything_is_written(weir, prefix, options, message):
    assert message in convert(weir, lines([1]), prefix, *options, status=2).err
    assert weir.listing() == []


def test_one_file_takes_no_prefix(weir):
    assert (
        "needs a folder" in weir("convert", "-", "-o", "a.parquet", "--prefix", "x/", status=2).err
    )


def test_convert_overwrites_files_whose_names_start_with_the_prefix(weir):
    convert(weir, lines([1]), "logs/web-")
    convert(weir, lines([2]), "logs/web-", "--overwrite")
    assert places(weir.folder / "out") == {2: "logs/web-"}


def test_a_table_keeps_its_prefix_through_loads_overwrites_and_widening(weir):
    def load(ids, user, day, *options, status=0, **fields):
        text = lines(ids, user=user, ts=f"2022-03-{day}T00:00:00Z", **({"n": 1} | fields))
        return weir("load", "t", "-", *options, stdin=text, status=status)

    prefix = f"[u]/{USER}/!{{timestamp:yyyy-MM}}/"
    load([1], 42, 27, "--partition-by", "user", "--partition-time", "ts:day", "--prefix", prefix)
    load([2], 42, 28)
    load([3], 7, 28)
    load([4], 42, 28, "--overwrite")
    load([5], 7, 29, n=0.5)
    assert "contradicts" in load([6], 7, 29, "--prefix", "other/", status=2).err
    by_user = {42: "[u]/42/2022-03/", 7: "[u]/7/2022-03/"}
    assert places(table_folder(weir)) == {
        1: by_user[42],
        3: by_user[7],
        4: by_user[42],
        5: by_user[7],
    }
    assert select(weir, "SELECT id, user, day, n FROM t ORDER BY id") == [
        (1, 42, "27", 1),
        (3, 7, "28", 1),
        (4, 42, "28", 1),
        (5, 7, "29", 0.5),
    ]
    assert select(weir, "SELECT id FROM t WHERE user = 42 AND day = '28'") == [(4,)]


def test_overwrite_replaces_a_table_that_has_a_prefix_and_no_partitions(weir):
    weir("load", "t", "-", "--prefix", "!{firehose:random-string}/", stdin=lines([1]))
    weir("load", "t", "-", "--overwrite", stdin=lines([2]))
    assert loaded_ids(weir) == [2]


def test_a_stream_uses_its_tables_prefix(weir, serve):
    table = {"partition-by": "user:int", "prefix": f"by/{USER}/"}
    weir.write("weir.yaml", json.dumps({"tables": {"t": table}, "streams": ["t"]}))
    server = serve()
    server.post("t", lines([1], user=42) + lines([2], user=7))
    assert select(weir, "SELECT id, user FROM t WHERE user = 42") == [(1, 42)]
    server.flush()
    assert places(table_folder(weir)) == {1: "by/42/", 2: "by/7/"}
    assert select(weir, "SELECT id, user FROM t WHERE user = 42") == [(1, 42)]
