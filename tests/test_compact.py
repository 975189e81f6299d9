"""`weir compact`: what it merges, what it leaves, and that no row changes."""

import json
import random
import shutil
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.external import Lake, parquet
from support.generate import Generator
from support.lake import lines, listed_ids, loaded_ids, rows, table_folder, tables
from support.old_lists import old_list_file
from support.program import simd_variants
from support.server import wait_for


def load(weir, text, *options):
    weir("load", "t", "-", *options, stdin=text)


def files(weir):
    folder = table_folder(weir)
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("part-*"))


def ids(weir, where="true"):
    return [row["id"] for row in rows(weir, f"SELECT id FROM t WHERE {where}")]


def noise(numbers):
    """About 40 bytes a row that will not compress."""
    return "".join(lines([n], v=random.Random(n).randbytes(20).hex()) for n in numbers)


def fill(weir, loads=3, partitions=2, *options):
    for n in range(loads):
        text = "".join(lines([n * partitions + p], p=p) for p in range(partitions))
        load(weir, text, "--partition-by", "p", *options)


def catalog_sql(weir, sql):
    with closing(sqlite3.connect(weir.folder / "weir-lake" / "catalog.sqlite")) as catalog, catalog:
        return catalog.execute(sql).fetchall()


def test_each_partition_becomes_one_file_and_a_second_run_does_nothing(weir):
    fill(weir)
    before = files(weir)
    assert "Would merge 6 files" in weir("compact", "t", "--dry-run").err
    assert files(weir) == before
    said = weir("compact", "t").err
    assert "Merged 6 files" in said
    assert "6 rows in 2 partitions" in said
    merged = files(weir)
    assert [name.split("/")[0] for name in merged] == ["p=0", "p=1"]
    assert (loaded_ids(weir), ids(weir, "p = 1")) == (list(range(6)), [1, 3, 5])
    assert "Nothing to merge" in weir("compact", "t").err
    assert files(weir) == merged


@pytest.mark.parametrize(
    "options",
    [
        ["--compression", "zstd"],
        ["--format", "jsonl", "--compression", "gzip"],
        ["--format", "csv"],
    ],
    ids=["parquet", "jsonl", "csv"],
)
def test_files_come_out_in_the_current_schema(weir, options):
    load(weir, lines([1], s={"a": 'x,"\n'}, tags=[{"k": 1}, None], e=""), *options)
    load(weir, lines([2], s={"b": 0.1}, tags=[{"j": True}], new="=1", e=None))
    load(weir, lines([3], s=7, tags=[]))
    before, suffix = rows(weir, "FROM t"), files(weir)[0].partition(".")[2]
    weir("compact", "t")
    assert [name.partition(".")[2] for name in files(weir)] == [suffix]
    assert rows(weir, "FROM t") == before


def merge_without_duckdb(weir, *options):
    """The decoder hands what it cannot read to DuckDB, which would hide its faults."""
    said = weir("compact", "t", *options, env={"LD_DEBUG": "files"}).err
    assert "Merged" in said
    assert "libduckdb" not in said


@pytest.mark.parametrize("seed", range(12))
def test_any_values_survive_the_decoder(weir, seed):
    generator, parts = Generator(seed), []
    weir.env["WEIR_SIMD"] = generator.choice(simd_variants())
    schema, codec = generator.struct(3, 8), ["snappy", "zstd", "gzip", "none"][seed % 4]
    for count, repeats in ((1, 1), (150, 1), (9, 40)):
        known = set(files(weir))
        text = "\n".join(generator.records(schema, count, "lines") * repeats)
        load(weir, text, "--schema", schema.columns(), "--compression", codec)
        [new] = set(files(weir)) - known
        parts += pq.read_table(table_folder(weir) / new).to_pylist()
    merge_without_duckdb(weir)
    assert repr(pq.read_table(table_folder(weir)).to_pylist()) == repr(parts)


@pytest.mark.parametrize(
    "options",
    [["--threads=3", "--memory=2GB"], ["--memory=32MB"], ["--memory=96MB", "--sort-by=id"]],
    ids=["in parts", "too large to decode", "sorted"],
)
def test_files_of_many_pages(weir, db, options):
    text = weir.folder / "part.json"
    for start, end in ((0, 45_000), (45_000, 45_010), (45_010, 90_000), (90_000, 135_000)):
        db.execute(f"""COPY (SELECT range AS id, md5(id::TEXT) AS v, 'url/' || id AS url,
            MAP {{'a': [id % 7, NULL], v[:2]: []}} AS m FROM range({start}, {end})) TO '{text}'""")
        schema = "id int, v string, url string, m map<string,array<bigint>>"
        load(weir, text.read_bytes(), "--schema", schema)
    before = pq.read_table(table_folder(weir)).sort_by("id")
    if "--threads=3" in options:
        merge_without_duckdb(weir, *options)
    else:
        weir("compact", "t", *options)
    assert len(files(weir)) == 1
    assert pq.read_table(table_folder(weir)).equals(before)


def test_a_large_file_is_not_rewritten_for_a_small_one_and_order_is_kept(weir):
    for part in ([0], [1], range(2, 1000), [1000], [1001]):
        load(weir, noise(part))
    large = max(table_folder(weir).iterdir(), key=lambda path: path.stat().st_size)
    assert "Merged 4 files" in weir("compact", "t", "--file-size", "1MB").err
    assert (len(files(weir)), large.exists(), ids(weir)) == (3, True, list(range(1002)))
    load(weir, noise(range(1002, 1700)))
    weir("compact", "t", "--file-size", "1MB")
    assert (len(files(weir)), ids(weir)) == (1, list(range(1700)))


def test_files_stay_within_the_target_size(weir):
    for start in range(0, 2400, 200):
        load(weir, noise(range(start, start + 200)))
    weir("compact", "t", "--file-size", "30KB")
    sizes = [path.stat().st_size for path in table_folder(weir).iterdir()]
    assert len(sizes) == 4
    assert max(sizes) <= 30_000
    assert ids(weir) == list(range(2400))
    assert "Nothing" in weir("compact", "t", "--file-size", "30KB").err


def test_sorting_happens_once(weir):
    load(weir, lines([3], V="b") + lines([1], V=None) + lines([2], V="a"))
    assert "Merged 1 file " in weir("compact", "t", "--sort-by", "V").err
    assert ids(weir) == [2, 3, 1]
    assert "Nothing" in weir("compact", "t", "--sort-by", "v").err
    load(weir, lines([0], V="c"))
    weir("compact", "t", "--sort-by", "id")
    assert ids(weir) == [0, 1, 2, 3]


def test_partitions_can_be_picked(weir):
    for n in range(2):
        text = "".join(lines([n], ts=f"2024-{month}-01T00:00:00Z") for month in ("02", "03", "10"))
        load(weir, text, "--partition-time", "ts:month")
    assert "Nothing" in weir("compact", "t", "--partition=month=3", "--partition=year=2023").err
    weir("compact", "t", "--partition=month=3", "--partition=month=10", "--partition=year=2024")
    assert [name.split("/")[1][-2:] for name in files(weir)] == ["02", "02", "03", "10"]


def test_only_new_rows_disturb_a_quiet_partition(weir):
    fill(weir)
    assert "Nothing" in weir("compact", "t", "--quiet-for", "1h").err
    catalog_sql(weir, "UPDATE files SET filled = filled - 7200e6")
    load(weir, lines([6], p=0))
    assert "in 1 partition " in weir("compact", "t", "--quiet-for", "1h").err
    assert "Merged 1 file " in weir("compact", "t", "--quiet-for=1h", "--sort-by=id").err


def test_the_folders_of_a_prefix_are_kept(weir):
    fill(weir, 2, 2, "--prefix", "logs/!{partitionKeyFromQuery:p}/")
    weir("compact", "t")
    assert [name.rpartition("/")[0] for name in files(weir)] == ["logs/0", "logs/1"]
    assert ids(weir, "p = 1") == [1, 3]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "name one table"),
        (["nope"], 1, "nope"),
        (["t", "--sort-by", 'id"; --'], 2, "no such column"),
        (["t", "--sort-by", "p"], 2, "it is a partition key"),
        (["t", "--partition", "id=1"], 2, "KEY=VALUE"),
        (["t", "--partition", "p"], 2, "KEY=VALUE"),
        (["t", "--all-files"], 2, "external tables"),
    ],
)
def test_a_wrong_call_is_explained(weir, arguments, status, message):
    fill(weir, 1)
    assert message in weir("compact", *arguments, status=status).err


def test_orc_is_refused(weir):
    fill(weir, 2, 1, "--format", "orc")
    assert "writes ORC, but cannot read it" in weir("compact", "t", status=1).err


@pytest.mark.parametrize("damage", ["swapped", "cut", "missing"])
def test_a_damaged_file_stops_it_before_the_commit(weir, damage):
    load(weir, lines([1]))
    [small] = table_folder(weir).iterdir()
    load(weir, lines([2, 3]))
    [other] = set(table_folder(weir).iterdir()) - {small}
    other.unlink()
    if damage != "missing":
        other.write_bytes(small.read_bytes()[: -9 if damage == "cut" else None])
    before = files(weir)
    said = weir("compact", "t", status=1).err
    assert ("2 rows, not the 3" if damage == "swapped" else other.name) in said
    assert files(weir) == before
    assert not list((weir.folder / "weir-lake").glob("outbox/*"))


def test_files_of_others_are_merged_only_when_asked_and_only_without_loss(weir):
    lake, data = Lake(weir), weir.folder / "data"
    lake.create("id bigint, ts timestamp", "PARTITIONED BY (p string) STORED AS PARQUET")
    lake.put("p=a/1.parquet", parquet(id=pa.array([1], pa.int32())))
    lake.put("p=a/2.parquet", parquet(ID=[2], ts=[datetime(2024, 1, 1)]))
    lake.put("p=a/wider.parquet", parquet(id=[3], secret=["kept"]))
    lake.put("p=a/finer.parquet", parquet(id=[4], ts=pa.array([1], pa.timestamp("ns"))))
    lake.run("MSCK REPAIR TABLE t")
    for n in (5, 6):
        lake.run(f"INSERT INTO t VALUES ({n}, NULL, 'a')")
    before = lake.rows("SELECT * FROM t ORDER BY id")
    assert "Merged 2 files" in weir("compact", "t").err
    assert len(list(data.rglob("?.parquet"))) == 2
    said = weir("compact", "t", "--all-files").err
    assert "Merged 3 files" in said
    assert "Left 2 files" in said
    assert sorted(path.name[:5] for path in data.glob("*/*")) == ["finer", "part-", "wider"]
    assert lake.rows("SELECT * FROM t ORDER BY id") == before


def test_files_with_an_old_list_of_one_field_structs_are_left_alone(weir):
    lake = Lake(weir)
    lake.create("deep array<struct<a:struct<a:bigint>>>", "STORED AS PARQUET")
    for name in ("1.parquet", "2.parquet"):
        lake.put(name, old_list_file("deep"))
    assert "Left 2 files" in weir("compact", "t", "--all-files").err


@pytest.mark.parametrize("kind", ["own", "external"])
def test_a_table_in_a_bucket(weir, bucket, kind):
    location = f"s3://{bucket.name}/t"
    if kind == "own":
        load(weir, lines([0]), "--location", location)
    else:
        Lake(weir).create("id bigint", "STORED AS PARQUET", location=location)
        bucket.put("t/other.parquet", parquet(id=[0]))
    for n in (1, 2):
        weir("query", f"INSERT INTO t (id) VALUES ({n})")
    weir("compact", "t", *(["--all-files"] if kind == "external" else []))
    [key] = bucket.keys()
    assert sorted(pq.read_table(pa.BufferReader(bucket.get(key)))["id"].to_pylist()) == [0, 1, 2]


def test_an_edition_can_still_be_replaced(weir):
    query = {"sql": "SELECT hour(@run_time) AS id", "into": "t"}
    weir.write("weir.yaml", json.dumps({"jobs": {"q": {"schedule": "0 * * * *", "query": query}}}))
    hours = ("run", "q", "--from", "2020-01-01 01:00", "--to", "2020-01-01 02:01")
    weir(*hours)
    load(weir, lines([7]))
    load(weir, lines([8]))
    weir("compact", "t", "--sort-by", "id")
    assert len(files(weir)) == 3
    weir(*hours)
    assert loaded_ids(weir) == [1, 2, 7, 8]


def test_the_mark_for_late_data_does_not_change(weir):
    def mark():
        return sum(mark for (mark,) in catalog_sql(weir, "SELECT mark FROM files")) % 2**64

    fill(weir)
    before = mark()
    weir("compact", "t", "--sort-by", "id")
    assert mark() == before
    load(weir, lines([9], p=0))
    assert mark() != before


def test_a_killed_run_loses_nothing_and_can_be_repeated(weir):
    fill(weir, 3, 30)
    lake, expected = weir.folder / "weir-lake", list(range(90))
    shutil.copytree(lake, weir.folder / "start")
    began = time.monotonic()
    weir("compact", "t")
    duration, moments = time.monotonic() - began, random.Random(1)
    for _ in range(5):
        shutil.rmtree(lake)
        shutil.copytree(weir.folder / "start", lake)
        process = weir.start("compact", "t")
        time.sleep(moments.uniform(0, duration))
        process.kill()
        weir.finish(process, status=None)
        seen = listed_ids(table_folder(weir))
        assert len(set(seen)) == len(seen)
        weir("compact", "t")
        assert (loaded_ids(weir), len(files(weir))) == (expected, 30)


def test_a_flush_waits_for_a_query_that_reads_merged_files(weir, serve):
    weir.write("weir.yaml", json.dumps({"streams": {"t": {"table": "t"}}}))
    server = serve()
    for half in range(150_000), range(150_000, 300_000):
        server.post("t", lines(half))
        server.flush()
    # Its answer is far more than a pipe holds, so the query cannot end until that is read.
    running = weir.start("query", "SELECT id FROM t", "--format", "csv", bufsize=0)
    assert running.stdout.readline().strip() == b"id"
    weir("compact", "t")
    server.post("t", lines([-1]))
    flushing = weir.start("flush")
    wait_for(lambda: tables(weir)["t"]["rows"] == 300_001)
    weir.finish(running)
    weir.finish(flushing)
    assert listed_ids(table_folder(weir)) == list(range(-1, 300_000))


def test_queries_are_right_while_a_stream_writes_and_files_are_merged(weir, serve):
    weir.write("weir.yaml", json.dumps({"streams": {"t": {"table": "t"}}}))
    server, sent, stop = serve(), [], threading.Event()

    def send():
        assert server.post("t", lines([len(sent)])).status == 200
        sent.append(len(sent))
        server.flush()

    def send_and_merge():
        while not stop.is_set():
            send()
            weir("compact", "t")

    send()
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(send_and_merge)
        try:
            for _ in range(6):
                owed, found = len(sent), sorted(ids(weir))
                assert found == list(range(max(owed, len(found))))
        finally:
            stop.set()
        writer.result()
    server.flush()
    assert (listed_ids(table_folder(weir)), tables(weir)["t"]["files"]) == (sent, 1)
