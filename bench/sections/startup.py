"""A 10-line file, whole process"""

from dataclasses import replace
from itertools import islice

from bench.harness import FOLDER, OUT, Bench, Case
from bench.peers import DUCKDB_OFFLINE

RUNS = 30


def run(bench: Bench) -> None:
    case = Case("rtb", FOLDER / "ten-lines.json", schema_given=False)
    with bench.case(case.workload).source.open("rb") as lines:
        case.source.write_bytes(b"".join(islice(lines, 10)))
    bench = replace(bench, runs=RUNS)

    bench.report.table(f"Best of {RUNS}", "Milliseconds")
    weir = bench.convert(case).seconds
    bench.report.row("weir convert", f"{weir * 1000:.1f}")
    if not bench.peers:
        return

    rows = case.digest()
    sql = f"{DUCKDB_OFFLINE} COPY (FROM read_json('{case.source}')) TO '{OUT}/t.parquet'"
    duckdb = bench.measure(["duckdb", "-no-init", "-c", sql]).seconds
    bench.report.row("DuckDB's command line", f"{duckdb * 1000:.1f}")
    bench.report.targets(
        [
            (case.digest() == rows, "the same rows as DuckDB"),
            (weir <= duckdb / 2, f"at most half of DuckDB's time ({weir / duckdb:.0%})"),
        ]
    )
