"""Queries: one day of many, and a full scan, whole process"""

import json
import shutil
from datetime import date, timedelta

from bench import harness
from bench.harness import OUT, Bench, Command
from bench.peers import DUCKDB_OFFLINE

FEW, MANY = 20, 20_000
FIRST_DAY = date(1971, 1, 1)
ONE_DAY = "SELECT sum(n) FROM {} WHERE day = '1971-01-10'"
SHORT_RUNS = 20
SCAN = "SELECT sum(hash(COLUMNS(* {}))) FROM {}"
SCAN_COPIES = 5


def race(commands: list[Command], runs: int) -> list[harness.Run]:
    """The best run of each. They take turns, so that other load falls on all alike."""
    rounds = [[harness.run(command) for command in commands] for _ in range(runs)]
    return [min(each, key=lambda done: done.seconds) for each in zip(*rounds, strict=True)]


def weir(bench: Bench, verb: str, *arguments: object) -> list[str]:
    return [str(part) for part in (bench.weir, verb, "--lake", OUT / "lake", *arguments)]


def make_tables(bench: Bench, days: int) -> None:
    """own_N, and two tables over its files: registered_N and projected_N."""
    source, folder = OUT / "days.json", (OUT / f"days-{days}").resolve()
    dates = [FIRST_DAY + timedelta(n) for n in range(days)]
    source.write_text("".join(json.dumps({"n": d.day, "day": str(d)}) + "\n" for d in dates))
    options = ["--schema", "n int, day string", "--partition-by", "day", "--location", folder]
    harness.run(weir(bench, "load", f"own_{days}", source, *options))
    shape = f"(n int) PARTITIONED BY (day string) STORED AS PARQUET LOCATION '{folder}'"
    script = f"""
        CREATE EXTERNAL TABLE registered_{days} {shape};
        MSCK REPAIR TABLE registered_{days};
        CREATE EXTERNAL TABLE projected_{days} {shape} TBLPROPERTIES (
            'projection.enabled' = 'true', 'projection.day.type' = 'date',
            'projection.day.format' = 'yyyy-MM-dd',
            'projection.day.range' = '{dates[0]},{dates[-1]}')
    """
    harness.run(weir(bench, "query", script))


def one_day(bench: Bench) -> list[tuple[bool, str]]:
    for days in (FEW, MANY):
        make_tables(bench, days)
    bench.report.table(f"One day, best of {SHORT_RUNS}", f"{FEW} partitions", f"{MANY:,}", "Ratio")
    targets = []
    for kind in ("own", "registered", "projected"):
        queries = [ONE_DAY.format(f"{kind}_{days}") for days in (FEW, MANY)]
        commands: list[Command] = [weir(bench, "query", "-f", "csv", sql) for sql in queries]
        few, many = race(commands, SHORT_RUNS)
        ratio = many.seconds / few.seconds
        times = [f"{done.seconds * 1000:.1f} ms" for done in (few, many)]
        bench.report.row(kind, *times, f"{ratio:.2f}")
        is_right = few.stdout.split()[-1] == many.stdout.split()[-1] == "10"
        targets.append((is_right and ratio <= 1.5, f"{kind}: right, within 1.5x ({ratio:.2f})"))
    return targets


def full_scan(bench: Bench, workload: str) -> tuple[bool, str]:
    case, folder = bench.case(workload), (OUT / workload).resolve()
    for copy in range(SCAN_COPIES):
        source = OUT / f"{workload}-{copy}.json"
        shutil.copy(case.source, source)
        options = ["--schema", case.schema, "--location", folder]
        harness.run(weir(bench, "load", workload, source, *options))
        source.unlink()
    files = SCAN.format("EXCLUDE _extra", f"'{folder}/*.parquet'")
    ours, theirs = race(
        [
            weir(
                bench, "query", "-f", "csv", "--no-header", SCAN.format("EXCLUDE _extra", workload)
            ),
            ["duckdb", "-no-init", "-csv", "-noheader", "-c", f"{DUCKDB_OFFLINE} {files}"],
        ],
        bench.runs,
    )
    ratio = ours.seconds / theirs.seconds
    bench.report.row(workload, f"{ours.seconds:.2f} s", f"{theirs.seconds:.2f} s", f"{ratio:.2f}")
    is_same = ours.stdout.split() == theirs.stdout.split()
    return is_same and ratio <= 1.1, f"{workload}: DuckDB's answer, within 1.1x ({ratio:.2f})"


def run(bench: Bench) -> None:
    OUT.mkdir(parents=True, exist_ok=True)
    bench.report.targets(one_day(bench))
    if bench.peers:
        title = f"Every column of {SCAN_COPIES * bench.megabytes:,} MB of JSON"
        bench.report.table(title, "weir query", "DuckDB's command line", "Ratio")
        bench.report.targets([full_scan(bench, workload) for workload in bench.workloads])
