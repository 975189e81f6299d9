"""Instruction sets and threads, schema given"""

import os
import platform
from collections.abc import Iterator

from bench import harness
from bench.harness import FOLDER, Bench, RunError

INSTRUCTION_SETS = {"x86_64": ["portable", "avx2", "avx512"], "aarch64": ["portable", "neon"]}


def cpu_has(bench: Bench, simd: str) -> bool:
    probe = FOLDER / "probe.json"
    probe.write_text('{"a":1}\n')
    try:
        harness.run([bench.weir, "schema", probe], {"WEIR_SIMD": simd})
    except RunError:
        return False
    return True


def settings(bench: Bench) -> Iterator[tuple[str, list[str], dict[str, str]]]:
    """Each row's title, options and environment."""
    for simd in INSTRUCTION_SETS.get(platform.machine(), []):
        if cpu_has(bench, simd):
            yield f"`WEIR_SIMD={simd}`", [], {"WEIR_SIMD": simd}
    cores = os.process_cpu_count() or 1
    for threads in sorted({1 << power for power in range(cores.bit_length())} | {cores}):
        yield f"`--threads {threads}`", ["--threads", str(threads)], {}


def run(bench: Bench) -> None:
    cases = [bench.case(workload) for workload in bench.workloads]
    rows = list(settings(bench))
    # A machine's pace drifts, so the rates that will be compared are measured together.
    columns = [
        [case.rate(bench.convert(case, *options, env=env).seconds) for _, options, env in rows]
        for case in cases
    ]
    bench.report.table("MB/s", *bench.workloads)
    for (title, _, _), *rates in zip(rows, *columns, strict=True):
        bench.report.row(title, *(f"{rate:,.0f}" for rate in rates))
