"""Streams, from the acknowledgement on: sealing, queries, the ledger, flush and rejects."""

import json
import random
import re
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
import pytest

from support.firehose import Delivery
from support.lake import lines, listed_ids, loaded_ids, table_folder, tables
from support.program import BINARY, Weir
from support.server import Server, wait_for

type Serve = Callable[..., Server]


def declare(weir: Weir, table: str = "", **streams: str) -> None:
    """The table t, and streams that feed it: by default s, which waits for a flush."""
    listed = "".join(
        f"  {name}: {{table: t, {more}}}\n" for name, more in (streams or {"s": ""}).items()
    )
    weir.write("weir.yaml", f"tables:\n  t: {{{table}}}\nstreams:\n{listed}")


def query(weir: Weir, sql: str) -> list[dict[str, Any]]:
    out = weir("query", "--format", "jsonl", sql).out
    return [json.loads(line) for line in out.splitlines()]


def ids(weir: Weir, table: str = "t") -> list[int]:
    return [row["id"] for row in query(weir, f"FROM {table} SELECT id ORDER BY id")]


def types(weir: Weir, table: str = "t") -> dict[str, str]:
    return {row["column_name"]: row["column_type"] for row in query(weir, f"DESCRIBE {table}")}


def ledger(weir: Weir, name: str = "s") -> dict[str, Any]:
    """The stream's status, once it has been found to add up."""
    (s,) = (s for s in json.loads(weir("status", "--json").out)["streams"] if s["name"] == name)
    assert s["accepted_bytes"] == s["sealed_bytes"] + s["pending_bytes"]
    assert s["records"] + s["replayed"] == s["landed"] + s["rejected"] + s["dropped"]
    return s


def rejects(weir: Weir, name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in weir("rejects", "list", name, "--json").out.splitlines()]


def mend(weir: Weir, old: str, new: str) -> None:
    for path in (weir.folder / "weir-lake" / "rejects").rglob("*.jsonl"):
        path.write_text(path.read_text().replace(old, new))


def test_a_full_buffer_is_sealed_and_the_rest_waits(weir: Weir, serve: Serve) -> None:
    declare(weir, s="buffer-size: 10KB")
    server = serve()
    for start in range(0, 500, 100):
        server.post("s", lines(range(start, start + 100), pad="x" * 40))
    wait_for(lambda: len(listed_ids(table_folder(weir))) == 400)
    sizes = [pq.ParquetFile(f).metadata.num_rows for f in table_folder(weir).glob("*.parquet")]
    assert sizes == [200, 200]
    assert 0 < ledger(weir)["pending_bytes"] < 10_000
    assert ids(weir) == list(range(500))


def test_an_idle_stream_is_sealed_by_age_and_its_log_released(weir: Weir, serve: Serve) -> None:
    declare(weir, s="buffer-age: 1s", slow="")
    server = serve()
    server.post("slow", lines([2]))
    server.post("s", lines([1], mark="only-in-the-first"))
    wait_for(lambda: listed_ids(table_folder(weir)) == [1])
    logs = weir.folder / "weir-lake" / "streams"
    server.kill()
    weir("flush", "s")
    assert not [f for f in logs.rglob("*.log") if b"only-in-the-first" in f.read_bytes()]
    assert (ledger(weir)["pending_bytes"], ledger(weir, "slow")["records"]) == (0, 0)


@pytest.mark.parametrize("is_running", [True, False])
def test_pending_records_are_queried_and_flushed(
    weir: Weir, serve: Serve, *, is_running: bool
) -> None:
    declare(weir, "partition-by: kind", s="", other="")
    server = serve()
    server.post("s", lines([1], kind="old"))
    weir("flush", "s")
    server.post("s", lines([2], kind="old", more=True) + lines([3], kind="a/b"))
    server.post("other", json.dumps([{"id": 4, "deep": {"x": 1}}, {"id": 5, "kind": "old"}]))
    if not is_running:
        server.kill()
    temporary = weir.folder / "tmp"
    temporary.mkdir()
    weir.env["TMPDIR"] = str(temporary)
    before, everything = ledger(weir), query(weir, "FROM t ORDER BY id")
    assert [(row["id"], row["kind"], row["more"], row["deep"]) for row in everything] == [
        (1, "old", None, None),
        (2, "old", True, None),
        (3, "a/b", None, None),
        (4, None, None, {"x": 1}),
        (5, "old", None, None),
    ]
    assert query(weir, "SELECT id FROM t WHERE kind = 'a/b'") == [{"id": 3}]
    assert (ledger(weir)["sealed_bytes"], list(temporary.iterdir())) == (before["sealed_bytes"], [])

    weir("flush", "s")
    assert listed_ids(table_folder(weir)) == [1, 2, 3]
    weir("flush")
    assert loaded_ids(weir) == [1, 2, 3, 4, 5]
    assert query(weir, "FROM t ORDER BY id") == everything
    assert "there is no stream nope" in weir("flush", "nope", status=1).err


def test_queries_that_race_with_seals_see_each_record_once(weir: Weir, serve: Serve) -> None:
    declare(weir, s="buffer-size: 1KB")
    server, acknowledged, done = serve(), [0], threading.Event()

    def produce() -> None:
        for start in count(0, 50):
            server.post("s", lines(range(start, start + 50), **{f"new{start // 2000}": 1}))
            acknowledged[0] = start + 50
            if done.wait(0.004):
                return

    with ThreadPoolExecutor() as pool:
        producer = pool.submit(produce)
        try:
            wait_for(lambda: acknowledged[0])
            for _ in range(15):
                least = acknowledged[0]
                sql = "SELECT count(*) AS n, count(DISTINCT id) AS d, max(id) + 1 AS m FROM t"
                (seen,) = query(weir, sql)
                assert least <= seen["n"] == seen["d"] == seen["m"]
        finally:
            done.set()
        producer.result()
    weir("flush")
    assert loaded_ids(weir) == list(range(acknowledged[0]))


EVOLVING = [
    {"id": 0, "late": None, "empty": [], "n": 1, "big": 2**60 + 1, "s": "text", "o": {"a": 1}},
    {"id": 1, "late": 5, "n": 2, "s": 7, "t": "2024-03-28T10:00:00Z", "o": {"b": [1]}},
    {"id": 2, "late": "five", "empty": [{"k": 1}], "n": 2.5, "big": 0.5, "o": "flat"},
    {"id": 3, "t": "yesterday", "o": {"a": 1.5, "b": [2.5]}, "flag": True, "n": 3},
    {"id": 4, "flag": 1, "f": 0.5, "empty": [{"k": 2, "l": "x"}], "O": {"c": "upper"}},
    {"id": 5, "f": 2, "s": {"now": "an object"}, "late": 6},
]


@pytest.mark.parametrize("cuts", [(1, 2, 3, 4, 5), (2,), (1, 4)])
def test_types_do_not_depend_on_where_batches_are_cut(
    weir: Weir, serve: Serve, cuts: tuple[int, ...]
) -> None:
    weir.write("weir.yaml", "tables: {t: {}, u: {}}\nstreams: {t: {table: t}, u: {table: u}}")
    server = serve()
    texts = [json.dumps(record) for record in EVOLVING]
    server.post("u", "\n".join(texts))
    for start, end in pairwise((0, *cuts, len(texts))):
        server.flush("t")
        server.post("t", "\n".join(texts[start:end]))
    previewed = types(weir), query(weir, "FROM t ORDER BY id")
    server.flush()
    assert (types(weir), query(weir, "FROM t ORDER BY id")) == previewed
    assert types(weir) == types(weir, "u")
    sql = "SELECT * EXCLUDE _extra FROM {} WHERE id > 0 ORDER BY id"
    assert query(weir, sql.format("t")) == query(weir, sql.format("u"))
    found = types(weir)
    assert [found[name] for name in ("late", "n", "big", "s", "flag")] == [
        *("BIGINT", "DOUBLE", "BIGINT", "VARCHAR", "BOOLEAN")
    ]
    files = [pq.read_schema(path) for path in table_folder(weir).glob("*.parquet")]
    assert {str(schema.field("n").type) for schema in files} == {"double"}


ODD_BODIES = [
    "{}",
    "[]",
    "[1, null]",
    '{"_extra":1,"_EXTRA":{"a":2}}',
    '{"arrival_date":"soon","Year":[1],"":1,"a b":1,"a_b":2,"\\u0000":3}',
    '{"k":{"an":"object"},"ts":[1]}',
    json.dumps({"k": "x" * 5000, "ts": "never"}),
    '{"k":"../..","ts":1e300}',
    '{"deep":' + "[" * 200 + "]" * 200 + "}",
    '{"deep":' + '{"a":' * 98 + "1" + "}" * 99,
    '{"n":1}',
    '{"id":0,"n":1e999,"k":1.5}',
    json.dumps({f"wide{number}": number for number in range(2500)}),
]


@pytest.mark.parametrize("table", [None, "partition-by: k, partition-time: 'ts:day'"])
def test_no_record_blocks_a_stream(weir: Weir, serve: Serve, table: str | None) -> None:
    if table:
        declare(weir, table, t="")
    server = serve()
    for body in ODD_BODIES:
        server.post("t", body)
        server.flush()
    server.post("t", lines([1]))
    assert query(weir, "SELECT count(*) AS n, max(id) AS id FROM t") == [{"n": 11, "id": 1}]
    assert ledger(weir, "t")["rejected"] == 3


def test_a_declared_schema_stays_as_it_is(weir: Weir, serve: Serve) -> None:
    declare(weir, "schema: id bigint")
    serve().post("s", '{"id":1.5}{"id":2,"more":3}')
    expected = [{"id": 2, "_extra": '{"more":3}'}, {"id": None, "_extra": '{"id":1.5}'}]
    assert query(weir, "FROM t ORDER BY id") == expected
    weir("flush")
    assert query(weir, "FROM t ORDER BY id") == expected


def test_the_ledger_and_the_rejects_account_for_every_record(weir: Weir, serve: Serve) -> None:
    declare(weir)
    server = serve()
    server.post("s", '{"id":1}\n{"id":oops}\n{"id":2,"cut":"\x1b')
    server.post("s", b'{"id":3}\n{"id":"\xff"}')
    assert (ledger(weir)["records"], rejects(weir, "s")) == (0, [])
    assert "s has no rejects" in weir("rejects", "list", "s").err
    weir("flush")
    s = ledger(weir)
    assert [s[key] for key in ("records", "landed", "rejected", "rejects")] == [5, 2, 3, 3]
    assert (s["table"], s["pending_bytes"], tables(weir)["t"]["rejects"]) == ("t", 0, 3)
    assert re.search(r"\ns +(\d+ B) +\1 +0 B +5 +0 +2 +3 +0  t\n", weir("status").out)

    kept = rejects(weir, "s")
    assert kept == rejects(weir, "t")
    assert [(r["file"], r["line"], r.get("record")) for r in kept] == [
        ("s", 2, '{"id":oops}'),
        ("s", 3, '{"id":2,"cut":"\x1b'),
        ("s", 2, None),
    ]
    table = weir("rejects", "list", "s")
    assert all(r["reason"] in table.out for r in kept)
    assert ("\x1b" in table.out, "3 rejects" in table.err) == (False, True)
    assert "no stream or table nope" in weir("rejects", "list", "nope", status=1).err
    weir("rejects", "s", status=2)


def test_mended_rejects_land_once_however_often_they_are_replayed(weir: Weir, serve: Serve) -> None:
    declare(weir, 'partition-by: "at:timestamp=@arrival"')
    server = serve()
    server.post("s", '{"id":1}\n{"id":oops}\n{"id":\n')
    weir("flush")
    weir("load", "t", "-", stdin='{"id":oops3}\n', status=3)
    before = rejects(weir, "t")
    assert "0 records landed, and 3 still" in weir("rejects", "replay", "t", status=3).err
    assert (rejects(weir, "t"), ledger(weir)["replayed"]) == (before, 0)

    mend(weir, "oops3", "3")
    mend(weir, "oops", "2")
    replays = [weir.start("rejects", "replay", "t") for _ in range(3)]
    assert sorted(weir.finish(replay, status=3).err[0] for replay in replays) == ["0", "0", "2"]
    assert (ids(weir), rejects(weir, "t")) == ([1, 2, 3], [before[1]])
    assert query(weir, 'SELECT count(DISTINCT "at") AS n FROM t WHERE id < 3') == [{"n": 1}]
    s = ledger(weir)
    assert [s[key] for key in ("replayed", "landed", "rejects")] == [1, 2, 1]
    assert len(list((weir.folder / "weir-lake" / "rejects").rglob("*.jsonl"))) == 1


def test_a_replay_keeps_each_record_s_file_and_line(weir: Weir) -> None:
    weir.write("a.json", b'{"id":1}\n{"id":oops}\n{"id":"\xff"}\n')
    weir.write("b.json", '{"id":oops3}\n')
    weir("load", "t", "a.json", "b.json", "--partition-by", "origin=$path", status=3)
    mend(weir, "oops3", "3")
    mend(weir, "oops", "2")
    weir("rejects", "replay", "t", status=3)
    rows = query(weir, "SELECT origin FROM t ORDER BY id")
    assert [row["origin"] for row in rows] == ["a.json", "a.json", "b.json"]
    assert [(r["file"], r["line"]) for r in rejects(weir, "t")] == [("a.json", 3)]
    mend(weir, '"line"', "line")
    assert "line 1 is not a reject" in weir("rejects", "replay", "t", status=1).err


def test_a_killed_replay_lands_all_or_nothing(weir: Weir) -> None:
    text = "".join(f'{{"id":oops{number}}}\n' for number in range(20_000))
    weir("load", "t", "-", "--schema", "id bigint", stdin=text, status=3)
    mend(weir, "oops", "")
    pauses = random.Random(1)
    for _ in range(6):
        replay = weir.start("rejects", "replay", "t")
        threading.Event().wait(pauses.uniform(0.02, 0.2))
        replay.kill()
        weir.finish(replay, status=None)
        table = tables(weir)["t"]
        assert (table["rows"], table["rejects"]) in [(0, 20_000), (20_000, 0)]
    weir("rejects", "replay", "t")
    assert loaded_ids(weir) == list(range(20_000))
    assert not list((weir.folder / "weir-lake" / "rejects").rglob("*.jsonl"))


def test_a_firehose_stream_is_replayed_after_a_schema_fix(weir: Weir, serve: Serve) -> None:
    server = serve("--local-buckets", "buckets")
    d = Delivery(server, server.client("firehose"), server.client("glue"), "fixed")
    d.create_table({"id": "int", "v": "int"})
    backup = {"RoleARN": "arn:aws:iam::000000000000:role/r", "Prefix": "backup/"}
    backup["BucketARN"] = "arn:aws:s3:::fixed"
    d.create(serde={"OpenXJsonSerDe": {}}, S3BackupMode="Enabled", S3BackupConfiguration=backup)
    d.put(['{"id":2,"v":"two"}', "broken"])
    d.deliver()
    others, before = d.objects("backup") | d.objects("errors"), rejects(weir, "fixed")
    assert [r["record"] for r in before] == ['{"id":2,"v":"two"}', "broken"]

    fixed = d.table_input({"id": "int", "v": "string"})
    d.glue.update_table(DatabaseName="fixed", TableInput=fixed)
    d.put(['{"id":1,"v":"one"}'])
    for _ in range(2):
        weir("rejects", "replay", "fixed", status=3)
        assert ([row["id"] for row in d.rows()], ids(weir, "fixed.t")) == ([2], [1, 2])
    assert d.objects("backup") | d.objects("errors") == others
    (left,) = rejects(weir, "fixed")
    assert (left["record"], left["arrival"]) == ("broken", before[1]["arrival"])
    assert d.ledger() == {"records": 2, "replayed": 2, "landed": 1, "rejected": 3}


def test_deleting_a_stream_keeps_what_it_acknowledged(weir: Weir, serve: Serve) -> None:
    server = serve("--local-buckets", "buckets")
    d = Delivery(server, server.client("firehose"), server.client("glue"), "gone")
    d.create()
    d.put(["first"])
    d.firehose.delete_delivery_stream(DeliveryStreamName="gone")
    assert not list((weir.folder / "weir-lake" / "streams").iterdir())
    d.create()
    d.put(["second"])
    weir("flush")
    assert sorted(d.objects().values()) == [b"first", b"second"]
    assert d.ledger() == {"records": 1, "landed": 1}
    assert not list((weir.folder / "weir-lake").glob("outbox/*"))


def test_a_load_runs_beside_a_stream(weir: Weir, serve: Serve) -> None:
    declare(weir, s="buffer-size: 1")
    server = serve()
    server.post("s", lines([0]))
    weir("flush")
    load = weir.start("load", "t", "-")
    assert load.stdin
    load.stdin.write(lines(range(10, 50_000), loaded=1).encode())  # More than a pipe holds.
    server.post("s", lines([1]))
    weir("flush")
    assert listed_ids(table_folder(weir)) == [0, 1]

    # A new column has to wait for the load, but its record does not.
    server.post("s", lines([2], streamed=1))
    flush = weir.start("flush")
    assert query(weir, "SELECT id FROM t WHERE streamed = 1") == [{"id": 2}]
    assert flush.poll() is None
    weir.finish(load)
    weir.finish(flush)
    assert loaded_ids(weir) == [0, 1, 2, *range(10, 50_000)]
    assert list(types(weir)) == ["id", "loaded", "streamed", "_extra"]


def test_a_store_that_fails_holds_up_neither_sealing_nor_other_tables(
    weir: Weir, serve: Serve
) -> None:
    weir.write("weir.yaml", "tables: {t: {location: out/t}}\nstreams: {s: {table: t}}")
    server = serve()
    obstacle = weir.write("out", "a file where the folder should be")
    for number in range(3):
        server.post("s", lines([number]))
        assert "cannot deliver" in weir("flush", status=1).err
    server.post("other", lines([7]))
    weir("flush", "other")
    assert (ledger(weir)["landed"], ids(weir)) == (3, [0, 1, 2])
    assert "cannot be delivered" in weir("status", "--check", status=1).err
    assert server.request("GET", "/health").json["status"] == "degraded"
    obstacle.unlink()
    wait_for(lambda: listed_ids(weir.folder / "out") == [0, 1, 2])
    wait_for(lambda: server.request("GET", "/health").json["status"] == "ok")


@pytest.mark.parametrize("restarts", [True, False])
def test_a_damaged_log_stops_its_stream_alone(weir: Weir, serve: Serve, *, restarts: bool) -> None:
    server = serve()
    for name in ("bad", "good"):
        server.post(name, lines([1], mark=f"first of {name}"))
        server.post(name, lines([2]))
    weir("status", "--check")
    for path in (weir.folder / "weir-lake" / "streams").rglob("*.log"):
        path.write_bytes(path.read_bytes().replace(b"first of bad", b"worst of bad"))
    assert re.search("Stream bad: .*damaged", weir("status", "--check", status=1).err)
    assert "damaged" in weir("query", "FROM bad", status=1).err
    if restarts:
        server.kill()
        server.start()
    else:
        server.flush("bad", status=503)
    server.post("bad", lines([3]), status=500)
    assert "stream bad has stopped" in weir("flush", status=1).err
    assert listed_ids(table_folder(weir, "good")) == [1, 2]
    assert "damaged" in ledger(weir, "bad")["problem"]


def test_a_thousand_streams_stay_within_a_small_memory(weir: Weir, serve: Serve) -> None:
    declare(weir, **{f"s{number}": "" for number in range(1000)})
    server = serve("--memory", "128MB")

    def send(number: int) -> None:
        server.post(f"s{number}", lines(range(20 * number, 20 * number + 20), pad="x" * 10_000))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(send, range(1000)))
        list(pool.map(server.flush, (f"s{number}" for number in range(50))))
    assert listed_ids(table_folder(weir)) == list(range(1000))
    assert ids(weir) == list(range(20_000))
    assert server.process
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())
    server.kill()
    assert peak
    is_sanitized = re.search(rb"__[at]san_init", BINARY.read_bytes())
    assert is_sanitized or int(peak[1]) * 1024 < 128_000_000
