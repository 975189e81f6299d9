"""Reshaping: flat events, and a few fields"""

import json
import shlex
from pathlib import Path

from bench import harness
from bench.harness import OUT, Bench
from bench.report import megabytes

# Of a plain conversion's peak, which varies from run to run.
MEMORY_ALLOWANCE = 1.2
PICKS = ["ts:timestamp=.ts", "req_id:string=.req.id"]
PICKS += ["req_site_domain:string=.req.site.domain", "res_price:double=.res.price"]


def example_options() -> list[str]:
    """Those of the example that writes 26 columns."""
    script = Path("examples/firebase-csv/run.sh").read_text().replace("\\\n", " ")
    return shlex.split(script[script.index("--schema") :])


def run(bench: Bench) -> None:
    jobs = [
        ("Firebase to CSV, 26 columns", "firebase", "csv", example_options(), 3),
        ("Firebase to CSV, the preset", "firebase", "csv", ["--preset", "firebase"], 3),
        ("GA4 to Parquet, the preset", "ga4", "parquet", ["--preset", "ga4"], 3),
        ("Four fields of rtb", "rtb", "parquet", [f"--select={pick}" for pick in PICKS], 2.5),
    ]
    rivals = ["DuckDB MB/s", "weir / DuckDB"] if bench.peers else []
    bench.report.table("", "weir MB/s", *rivals, "Peak MB", "Plain conversion's")
    targets = []
    for title, workload, extension, options, wanted in jobs:
        if workload not in bench.workloads:
            continue
        case, output, shape = bench.case(workload), OUT / f"t.{extension}", OUT / "shape.parquet"
        plain = bench.convert(case).peak_memory
        convert = [str(bench.weir), "convert", str(case.source), *options, "-o"]
        ours = bench.measure([*convert, output])
        cells = [f"{case.rate(ours.seconds):,.0f}"]
        if bench.peers:
            harness.run([*convert, shape])
            command = harness.python("flat_sql", workload, case.source, shape, output, bench.runs)
            seconds, is_same = json.loads(harness.run(command).stdout)
            lead = min(seconds) / ours.seconds
            cells += [f"{case.rate(min(seconds)):,.0f}", f"{lead:.2f}x"]
            targets.append((is_same, f"{title}: the same rows as DuckDB"))
            targets.append((lead >= wanted, f"{title}: at least {wanted}x DuckDB ({lead:.2f}x)"))
        is_lean = ours.peak_memory <= plain * MEMORY_ALLOWANCE
        targets.append((is_lean, f"{title}: at most {MEMORY_ALLOWANCE}x a plain conversion's peak"))
        bench.report.row(title, *cells, megabytes(ours.peak_memory), megabytes(plain))
    bench.report.targets(targets)
