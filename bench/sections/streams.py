"""Streams, from the first byte to delivered Parquet, with every acknowledgement synced"""

import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from bench import harness
from bench.harness import MB, OUT, Bench, Case
from bench.report import megabytes
from bench.serving import BUCKET, Replay, Server, batches, serve, store

LOCATION = "s3://bench/events/"
BATCH, CONNECTIONS = 500, 16
SINGLE_CONNECTIONS, SINGLE_TARGET = 128, 30_000
STEADY_RATE, STEADY_BATCH = 10_000, 100
STREAMS, MEMORY = 1000, 256 * MB


def config(case: Case, **stream: str) -> dict[str, object]:
    table = {"location": LOCATION}
    if case.schema_given:
        table["schema"] = str(case.schema.resolve())
    return {
        "stores": {"s3://bench": {}},
        "tables": {"events": table},
        "streams": {"events": {"table": "events", **stream}},
    }


def prepare_http(server: Server, case: Case, size: int = BATCH, records: int | None = None) -> None:
    bodies = map(b"".join, batches(case.source, size, records))
    store(server.post("/streams/events", body) for body in bodies)


def prepare_firehose(server: Server, case: Case) -> None:
    pairs = (line.rstrip(",").split(" ", 1) for line in case.schema.read_text().splitlines())
    columns = [{"Name": name, "Type": kind} for name, kind in pairs]
    table = {"Name": "events", "StorageDescriptor": {"Columns": columns, "Location": LOCATION}}
    destination = {
        "RoleARN": "arn:aws:iam::000000000000:role/bench",
        "BucketARN": "arn:aws:s3:::bench",
        "Prefix": "events/",
        "DataFormatConversionConfiguration": {
            "SchemaConfiguration": {"DatabaseName": "bench", "TableName": "events"},
            "InputFormatConfiguration": {"Deserializer": {"OpenXJsonSerDe": {}}},
            "OutputFormatConfiguration": {"Serializer": {"ParquetSerDe": {}}},
        },
    }
    stream = {"DeliveryStreamName": "events", "ExtendedS3DestinationConfiguration": destination}
    for target, call in {
        "AWSGlue.CreateDatabase": {"DatabaseInput": {"Name": "bench"}},
        "AWSGlue.CreateTable": {"DatabaseName": "bench", "TableInput": table},
        "Firehose_20150804.CreateDeliveryStream": stream,
    }.items():
        server.send(server.signed(target, call))
    store(server.put_record_batch("events", lines) for lines in batches(case.source, BATCH))


def delivered_rows(server: Server, folder: Path = BUCKET) -> int:
    return server.count(f"SELECT count(*) FROM read_parquet('{folder}/**/*.parquet')")


def line_count(case: Case) -> int:
    return sum(map(len, batches(case.source, BATCH)))


def latency(sent: Replay) -> str:
    return f"{sent.median_latency * 1000:.1f} / {sent.high_latency * 1000:.1f}"


@dataclass(frozen=True)
class Delivery:
    sent: Replay
    seconds: float
    cpu_seconds: float
    rows: int


def deliver(
    bench: Bench, settings: dict[str, object], prepare: Callable[[Server], None], connections: int
) -> Delivery:
    """The run that took the least CPU, with the fewest rows of any."""
    runs = []
    for _ in range(bench.runs):
        with serve(bench.weir, settings) as server:
            prepare(server)
            before = server.cpu_seconds
            sent = server.replay(connections)
            start = time.perf_counter()
            server.flush()
            seconds = sent.seconds + time.perf_counter() - start
            runs.append(
                Delivery(sent, seconds, server.cpu_seconds - before, delivered_rows(server))
            )
    return replace(min(runs, key=lambda each: each.cpu_seconds), rows=min(r.rows for r in runs))


def batched_requests(bench: Bench, case: Case) -> list[tuple[bool, str]]:
    rows, gigabytes = line_count(case), case.source.stat().st_size / 10**9
    inferred = replace(case, schema_given=False)
    ways: list[tuple[str, Case, dict[str, object], Callable[[Server], None], int]] = [
        ("HTTP", case, config(case), lambda s: prepare_http(s, case), 2),
        ("HTTP, evolving schema", inferred, config(inferred), lambda s: prepare_http(s, case), 2),
        (
            "PutRecordBatch",
            case,
            {"stores": {"s3://bench": {}}},
            lambda s: prepare_firehose(s, case),
            3,
        ),
    ]
    targets = []
    for way, compared, settings, prepare, limit in ways:
        convert = bench.convert(compared).cpu_seconds
        done = deliver(bench, settings, prepare, CONNECTIONS)
        name, ratio = f"{case.workload}, {way}", done.cpu_seconds / convert
        bench.report.row(
            name,
            f"{rows / done.seconds:,.0f}",
            f"{case.rate(done.seconds):,.0f}",
            latency(done.sent),
            *(f"{seconds / gigabytes:.2f}" for seconds in (done.cpu_seconds, convert)),
            f"{ratio:.2f}x",
        )
        met = ratio <= limit and done.rows == rows
        targets.append((met, f"{name}: every row lands, for at most {limit}x convert's CPU"))
    return targets


def single_records(bench: Bench, case: Case) -> tuple[bool, str]:
    rows = min(line_count(case), bench.megabytes * 1000)
    done = deliver(
        bench, config(case), lambda s: prepare_http(s, case, 1, rows), SINGLE_CONNECTIONS
    )
    rate = rows / done.seconds
    bench.report.row(case.workload, f"{rate:,.0f}", latency(done.sent))
    met = rate >= SINGLE_TARGET and done.rows == rows
    return met, f"{case.workload}: every row lands, at {SINGLE_TARGET:,} a second or more"


def steady_rate(bench: Bench, case: Case) -> tuple[bool, str]:
    """Meanwhile, marked records are sent one at a time, and each is then counted by a query."""
    rows = min(line_count(case), bench.megabytes * 500)
    with serve(bench.weir, config(case)) as server, ThreadPoolExecutor() as pool:
        prepare_http(server, case, STEADY_BATCH, rows)
        load = pool.submit(server.replay, CONNECTIONS, STEADY_RATE / STEADY_BATCH)
        delays: list[float] = []
        is_seen = True
        while not delays or not load.done():
            server.send(server.post("/streams/events", b'{"mark":1}'))
            start = time.perf_counter()
            marks = server.count("SELECT count(*) FROM events WHERE _extra LIKE '%mark%'")
            delays.append(time.perf_counter() - start)
            is_seen &= marks == len(delays)
            time.sleep(0.25)
        server.flush()
        is_seen &= delivered_rows(server) == rows + len(delays)
    visible = f"{statistics.median(delays) * 1000:,.0f} / {max(delays) * 1000:,.0f}"
    bench.report.row(case.workload, f"{load.result().seconds:.0f}", latency(load.result()), visible)
    return is_seen, f"{case.workload}: each acknowledged record is in the next query's answer"


def many_streams(bench: Bench, case: Case) -> tuple[int, int]:
    streams = {f"s{number}": {"buffer-age": "1s"} for number in range(STREAMS)}
    with serve(bench.weir, {"streams": streams}, "--memory", str(MEMORY)) as server:
        bodies = enumerate(map(b"".join, batches(case.source, STEADY_BATCH)))
        store(server.post(f"/streams/s{number % STREAMS}", body) for number, body in bodies)
        server.replay(SINGLE_CONNECTIONS)
        server.flush()
        return server.peak_memory, delivered_rows(server, OUT / "lake" / "tables")


def store_outage(bench: Bench, case: Case) -> tuple[int, int]:
    """A file stands where the bucket should be until all the input has been acknowledged."""
    settings = config(case, **{"buffer-size": "4MB"})
    with serve(bench.weir, settings, "--memory", str(MEMORY)) as server:
        prepare_http(server, case)
        away = BUCKET.rename(OUT / "away")
        BUCKET.touch()
        server.replay(CONNECTIONS)
        try:
            server.flush()
        except harness.RunError:
            BUCKET.unlink()
            away.rename(BUCKET)
        server.flush()
        return server.peak_memory, delivered_rows(server)


def run(bench: Bench) -> None:
    report = bench.report
    cases = [bench.case(name) for name in bench.workloads if name in ("iot", "rtb")]
    ack = "Acknowledgement ms, median / 99%"

    report.text(f"{BATCH} records a request on {CONNECTIONS} connections:")
    report.table("", "Events/s", "MB/s", ack, "CPU s/GB", "convert's", "Ratio")
    report.targets([target for case in cases for target in batched_requests(bench, case)])

    report.text(f"One record a request on {SINGLE_CONNECTIONS} connections:")
    report.table("", "Events/s", ack)
    report.targets([single_records(bench, case) for case in cases])

    report.text(f"A steady {STEADY_RATE:,} events a second, {STEADY_BATCH} a request:")
    report.table("", "Seconds", ack, "Until `weir query` has answered with it, ms, median / most")
    report.targets([steady_rate(bench, case) for case in cases])

    report.text(f"With `--memory {MEMORY // MB}MB`:")
    report.table("", "Peak MB")
    targets = []
    for case in cases:
        for name, measure in ((f"{STREAMS:,} streams", many_streams), ("outage", store_outage)):
            peak, rows = measure(bench, case)
            report.row(f"{case.workload}, {name}", megabytes(peak))
            met = peak <= MEMORY and rows == line_count(case)
            targets.append((met, f"{case.workload}, {name}: every row lands, within the memory"))
    report.targets(targets)
