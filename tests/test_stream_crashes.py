"""The real server under load, while it is killed, runs out of disk, and loses its store.

CRASH_KILLS sets how often it is killed.
"""

import json
import os
import random
import re
import resource
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.minio import Bucket, Minio
from support.producers import RECORDS_A_REQUEST, Producers
from support.program import Weir
from support.server import Server, wait_for

KILLS = int(os.environ.get("CRASH_KILLS", "8"))
MB = 1_000_000


def declare(weir: Weir, buffer_size: str, location: str = "events") -> None:
    weir.write(
        "weir.yaml",
        f"tables:\n  events: {{partition-by: [p], location: '{location}'}}\n"
        f"streams:\n  events: {{buffer-size: {buffer_size}, buffer-age: 1s}}\n",
    )


def listed_ids(db: duckdb.DuckDBPyConnection, folder: Path) -> tuple[int, int, int]:
    """The rows, the distinct ids and one more than the greatest, going by the files alone."""
    if not any(folder.rglob("*.parquet")):
        return 0, 0, 0
    sql = "select count(*), count(distinct id), max(id) + 1 from read_parquet(?)"
    return db.execute(sql, [f"{folder}/**/*.parquet"]).fetchall()[0]


def check_query(weir: Weir, acknowledged: list[int]) -> None:
    """Each request is there whole and once or, if it was not acknowledged, perhaps not at all."""
    sql = (
        f"select id // {RECORDS_A_REQUEST} as request, count(*) as n, count(distinct id) as ids"
        " from events group by all"
    )
    rows = [json.loads(line) for line in weir("query", sql, "--format", "jsonl").out.splitlines()]
    assert {(row["n"], row["ids"]) for row in rows} == {(RECORDS_A_REQUEST, RECORDS_A_REQUEST)}
    assert not set(acknowledged) - {row["request"] for row in rows}


def test_kills_lose_and_repeat_nothing(
    weir: Weir, serve: Callable[..., Server], db: duckdb.DuckDBPyConnection
) -> None:
    declare(weir, "64KB")
    server, chance = serve(), random.Random(1)
    with Producers(server, "events") as producers:
        for kill in range(KILLS):
            producers.await_more(chance.randint(1, 150))
            time.sleep(chance.random() / 50)
            server.kill()
            if kill % 4 == 0:
                rows, ids, _ = listed_ids(db, weir.folder / "events")
                assert rows == ids
                check_query(weir, producers.acknowledged[:])
            if chance.random() < 0.3:
                recovering = weir.start("serve", "--listen", "127.0.0.1:0")
                time.sleep(chance.random() / 50)
                recovering.kill()
                weir.finish(recovering, status=-9)
            server.start()
        producers.await_more(1)
        check_query(weir, producers.acknowledged[:])
    server.flush()
    assert set(producers.answers) <= {200, 503}
    assert listed_ids(db, weir.folder / "events") == (producers.records,) * 3
    weir("status", "--check")
    print(f"{KILLS} kills, {producers.records} records")


@contextmanager
def no_file_may_grow(server: Server) -> Iterator[None]:
    assert server.process
    before = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, before[1]))
    yield
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, before)


@contextmanager
def filled(folder: Path) -> Iterator[None]:
    ballast = folder / "ballast"
    with ballast.open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(MB))
    yield
    ballast.unlink()


type Filler = Callable[[Server], AbstractContextManager[None]]


@pytest.fixture(params=["small disk", "size limit"])
def full_disk(request: pytest.FixtureRequest, weir: Weir) -> Iterator[Filler]:
    """Where mounting is not permitted, the size limit stands in for the small disk."""
    lake = weir.folder / "weir-lake"
    lake.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", lake]
    if request.param == "small disk" and not subprocess.run(mount, check=False).returncode:
        yield lambda _: filled(lake)
        subprocess.run(["umount", "--lazy", lake], check=True)
    else:
        yield no_file_may_grow


def test_a_full_disk_slows_producers_until_there_is_room(
    weir: Weir, full_disk: Filler, serve: Callable[..., Server], db: duckdb.DuckDBPyConnection
) -> None:
    declare(weir, "64KB")
    server = serve()
    with Producers(server, "events") as producers:
        for _ in range(2):
            producers.await_more(100)
            refused = producers.answers[503]
            with full_disk(server):
                wait_for(lambda n=refused: producers.answers[503] > n + 40, "slow-downs")
        producers.await_more(100)
    server.flush()
    assert set(producers.answers) == {200, 503}
    assert listed_ids(db, weir.folder / "events") == (producers.records,) * 3
    weir("status", "--check")


def resident_bytes(server: Server) -> int:
    assert server.process
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return 1024 * int(re.findall(r"RssAnon:\s+(\d+)", status)[0])


def test_a_store_outage_fills_the_outbox_and_not_memory(
    weir: Weir, minio: Minio, bucket: Bucket, serve: Callable[..., Server]
) -> None:
    declare(weir, "2MB", f"{bucket.url}/events")
    # ASan would keep what is freed.
    server = serve(env={"ASAN_OPTIONS": "quarantine_size_mb=1"})
    with Producers(server, "events", padding=2000) as producers:
        requests_an_mb = MB // len(producers.body(0)) + 1
        wait_for(bucket.keys, "a first delivery")
        minio.stop()
        producers.await_more(60 * requests_an_mb)
        before = resident_bytes(server)
        producers.await_more(200 * requests_an_mb)
        assert resident_bytes(server) - before < 60 * MB
    assert set(producers.answers) == {200}
    assert server.flush(status=None).status >= 500
    server.kill()
    server.start()
    minio.start()
    server.flush()
    files = [pa.BufferReader(bucket.get(key)) for key in bucket.keys()]  # noqa: SIM118
    ids = [i for file in files for i in pq.read_table(file, columns=["id"])["id"].to_pylist()]
    assert sorted(ids) == list(range(producers.records))
    assert not any((weir.folder / "weir-lake" / "outbox").iterdir())
