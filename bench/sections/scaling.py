"""Instruction sets and threads, schema given"""

import os
import platform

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


def run(bench: Bench) -> None:
    cases = [bench.case(workload) for workload in bench.workloads]

    def row(title: str, *options: str, env: dict[str, str] | None = None) -> None:
        rates = [case.rate(bench.convert(case, *options, env=env).seconds) for case in cases]
        bench.report.row(title, *(f"{rate:,.0f}" for rate in rates))

    bench.report.table("MB/s", *bench.workloads)
    for simd in INSTRUCTION_SETS.get(platform.machine(), []):
        if cpu_has(bench, simd):
            row(f"`WEIR_SIMD={simd}`", env={"WEIR_SIMD": simd})
    cores = os.process_cpu_count() or 1
    for threads in sorted({1 << power for power in range(cores.bit_length())} | {cores}):
        row(f"`--threads {threads}`", "--threads", str(threads))
