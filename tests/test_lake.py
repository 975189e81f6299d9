"""The lake as a whole: locations, status, moving it, crashes and loads that meet."""

import json
import random
import shutil
import signal
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from support.lake import lines, listed_ids, loaded_ids, table_folder, tables
from support.readers import parquet_files


def test_status_never_creates_a_lake(weir):
    assert "no lake at" in weir("status", status=1).err
    assert weir.listing() == []


def test_a_missing_input_creates_no_lake(weir):
    weir("load", "t", "missing.json", status=1)
    assert weir.listing() == []


def test_status_counts_what_is_there(weir):
    text = lines([1, 2], p="a") + "[\n" + lines([3], p="b")
    weir("load", "t", "-", "--partition-by", "p", stdin=text, status=3)
    weir("load", "t", "-", stdin=lines([4], p="b"))
    folder = table_folder(weir)
    assert tables(weir)["t"] == {
        "database": "default",
        "name": "t",
        "rows": 4,
        "files": 3,
        "partitions": 2,
        "bytes": sum(file.stat().st_size for file in parquet_files(folder)),
        "rejects": 1,
        "expired_rows": 0,
        "expired_rejects": 0,
        "late_rows": 0,
        "undelivered_files": 0,
        "location": str(folder),
        "problem": None,
    }
    headings, row = (line.split() for line in weir("status").out.splitlines())
    assert (headings[:2], row[:4], row[-1]) == (["TABLE", "ROWS"], [*"t432"], str(folder))


def test_check_finds_a_missing_file(weir):
    weir("load", "t", "-", stdin=lines([1]))
    [file] = parquet_files(table_folder(weir))
    file.unlink()
    assert file.name in weir("status", "--check", status=1).err


def test_a_lake_can_be_moved(weir):
    weir.write("a.json", lines([1]))
    weir("load", "t", "a.json")
    weir("load", "u", "a.json", "--location", "weir-lake/mine")
    (weir.folder / "weir-lake").rename(weir.folder / "moved")
    weir("load", "t", "a.json", "-", "--lake", "moved", stdin=lines([2]))
    moved = tables(weir, "--lake", "moved")
    assert moved["u"]["location"] == str(weir.folder / "moved/mine")
    assert listed_ids(weir.folder / "moved/tables/default/t") == [1, 2]


def test_a_newer_catalog_is_refused(weir):
    weir("load", "t", "-", stdin=lines([1]))
    with closing(sqlite3.connect(weir.folder / "weir-lake/catalog.sqlite")) as catalog, catalog:
        catalog.execute("UPDATE format SET version = version + 1")
    assert "newer weir" in weir("status", status=1).err
    assert "newer weir" in weir("load", "t", "-", status=1).err


def test_a_damaged_catalog_is_named(weir):
    weir.write("weir-lake/catalog.sqlite", "not a database" * 100)
    assert "catalog.sqlite is damaged" in weir("load", "t", "-", status=1).err


@pytest.mark.parametrize(
    ("location", "status", "reason"),
    [
        ("data/t", 1, "where table t lives"),
        ("data/t/inner/", 1, "where table t lives"),
        ("data", 1, "where table t lives"),
        ("link/t/../t", 1, "where table t lives"),
        ("foreign", 1, "old.parquet"),
        (".", 2, "the lake's own files"),
        ("weir-lake/outbox/x", 2, "the lake's own files"),
        ("ftp://example/x", 2, "not a location"),
    ],
)
def test_a_table_needs_a_folder_of_its_own(weir, location, status, reason):
    weir.write("data/t/_SUCCESS", "")
    weir.write("foreign/day=1/old.parquet", "")
    (weir.folder / "link").symlink_to("data")
    weir("load", "t", "-", "--location", "data/t", stdin=lines([1]))
    result = weir("load", "u", "-", "--location", location, stdin=lines([2]), status=status)
    assert reason in result.err
    assert list(tables(weir)) == ["t"]


def test_a_table_in_the_lake_needs_a_folder_of_its_own(weir):
    def load(table, location, status=0):
        options = ("--location", f"weir-lake/{location}")
        return weir("load", table, "-", *options, stdin=lines([1]), status=status).err

    load("first", "mine/t2")
    load("db.t", "mine/t")
    for location in ("mine/t", "mine/t/inner"):
        assert "where table db.t lives" in load("u", location, status=1)
    assert "overlaps" in load("u", "mine", status=1)
    for number, neighbour in enumerate(("mine/t0", "mine/t.", "min")):
        load(f"beside{number}", neighbour)


@pytest.mark.parametrize("buckets", ["buckets", "weir-lake/buckets"])
def test_a_local_bucket_and_its_folder_are_one_place(weir, buckets):
    def load(table, location, status=0):
        return weir("load", table, "-", "--location", location, stdin=lines([1]), status=status).err

    weir.write("weir.yaml", f"local-buckets: {buckets}")
    load("by_url", "s3://bucket/a/url")
    load("by_path", f"{buckets}/bucket/b/path")
    for start in ("s3://bucket", f"{buckets}/bucket"):
        for folder, name in (("a", "url"), ("b", "path")):
            for location in (folder, f"{folder}/{name}", f"{folder}/{name}/inner"):
                assert f"table by_{name} lives" in load("u", f"{start}/{location}", status=1)


@pytest.mark.parametrize("partitions", [1, 50])
def test_a_location_on_another_file_system(weir, partitions):
    text = "".join(lines([n], p=n) for n in range(partitions))
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other:
        options = ["--location", f"file://{other}/t", "--partition-by", "p", "--overwrite"]
        weir("load", "t", "-", *options, stdin=text)
        weir("load", "t", "-", *options, stdin=text)
        assert loaded_ids(weir) == list(range(partitions))
        assert not list(Path(other).rglob(".*"))


def test_a_delivery_that_fails_is_finished_later(weir):
    weir("load", "t", "-", "--partition-by", "p", stdin=lines([1], p="a"))
    obstacle = table_folder(weir) / "p=b"
    obstacle.touch()
    assert "not yet in the table's folder" in weir("load", "t", "-", stdin=lines([2], p="b")).err
    [table] = json.loads(weir("status", "--json", "--check", status=1).out)["tables"]
    assert (table["rows"], table["undelivered_files"]) == (2, 1)
    assert "p=b" in table["problem"]
    answer = weir("query", "SELECT id, p FROM t ORDER BY id", "--format", "csv")
    assert answer.out.split() == ["id,p", "1,a", "2,b"]
    obstacle.unlink()
    assert loaded_ids(weir) == [1, 2]


def test_a_running_query_keeps_the_files_that_a_load_replaces(weir):
    old = list(range(300_000))
    weir("load", "t", weir.write("old.json", lines(old)))
    # Its answer is far more than a pipe holds, so the query cannot end until that is read.
    running = weir.start("query", "SELECT id FROM t", "--format", "csv", bufsize=0)
    assert running.stdout.readline().strip() == b"id"
    assert "running query" in weir("load", "t", "-", "--overwrite", stdin=lines([-1])).err
    assert weir("query", "SELECT id FROM t", "--format", "csv").out.split() == ["id", "-1"]
    assert tables(weir)["t"]["undelivered_files"] == 1
    assert sorted(map(int, weir.finish(running).out.split())) == old
    assert listed_ids(table_folder(weir)) == [-1]


def test_loads_of_one_file_at_once_land_it_once(weir):
    weir.write("a.json", lines(range(1000)))
    for process in [weir.start("load", "t", "a.json") for _ in range(6)]:
        weir.finish(process)
    assert loaded_ids(weir) == list(range(1000))


def test_loads_at_once_each_add_their_columns(weir):
    files = [weir.write(f"{n}.json", lines([n], **{f"c{n}": n})) for n in range(6)]
    for process in [weir.start("load", table, file) for file in files for table in "tu"]:
        weir.finish(process)
    assert loaded_ids(weir) == loaded_ids(weir, "u") == list(range(6))
    assert max(len(pq.read_schema(file)) for file in parquet_files(table_folder(weir))) == 8


def start_held_load(weir):
    """A load that has its turn, and waits for input."""
    process = weir.start("load", "t", "-")
    while not list(weir.folder.glob("weir-lake/outbox/*")):
        assert process.poll() is None
        time.sleep(0.01)
    return process


def test_a_load_says_that_it_waits_and_can_be_stopped(weir):
    first = start_held_load(weir)
    second = weir.start("load", "t", weir.write("a.json", lines([2])))
    assert b"Waiting for another load" in second.stderr.readline()
    assert tables(weir) == {}
    second.send_signal(signal.SIGINT)
    weir.finish(second, status=-signal.SIGINT)
    weir.finish(first, stdin=lines([1]))
    assert loaded_ids(weir) == [1]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_load_leaves_nothing(weir, stop):
    process = start_held_load(weir)
    process.send_signal(stop)
    weir.finish(process, stdin=lines([1]), status=-stop)
    assert tables(weir) == {}
    assert not list(weir.folder.glob("weir-lake/outbox/*"))


OLD, NEW = list(range(200)), list(range(1000, 1200))


@pytest.mark.parametrize(
    ("options", "value", "expected"),
    [([], 1, OLD + NEW), (["--overwrite"], 1, NEW), ([], 0.5, OLD + NEW)],
    ids=["append", "overwrite", "widen"],
)
def test_a_killed_load_is_all_or_nothing(weir, options, value, expected):
    weir.write("old.json", "".join(lines([n], p=n % 20, v=1) for n in OLD))
    weir.write("new.json", "".join(lines([n], p=n % 20, v=value) for n in NEW))
    weir("load", "t", "old.json", "--partition-by", "p", "--lake", "start")
    lake, command = weir.folder / "weir-lake", ["load", "t", "new.json", *options]
    shutil.copytree(weir.folder / "start", lake)
    began = time.monotonic()
    weir(*command)
    duration = time.monotonic() - began

    moments = random.Random(1)
    for _ in range(20):
        shutil.rmtree(lake)
        shutil.copytree(weir.folder / "start", lake)
        process = weir.start(*command)
        time.sleep(moments.uniform(0, duration))
        process.kill()
        weir.finish(process, status=None)
        seen = listed_ids(table_folder(weir))
        assert len(set(seen)) == len(seen)
        assert set(seen) <= set(OLD) or set(seen) <= set(expected)
        assert loaded_ids(weir) in (OLD, expected)
        files = parquet_files(table_folder(weir))
        assert len({pq.read_schema(file).field("v").type for file in files}) == 1
        weir(*command)
        assert loaded_ids(weir) == expected
