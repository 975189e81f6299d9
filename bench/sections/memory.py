"""Memory and time on ten times the input"""

from dataclasses import replace

from bench.generate import FLEET_DEVICES
from bench.harness import MEMORY_TARGET, Bench
from bench.report import megabytes

TIMES = 10
# What a linear program may take on top of TIMES, since the larger output outgrows the caches.
ALLOWANCE = 1.2


def run(bench: Bench) -> None:
    fleet = bench.case("fleet")
    cases = {
        "ga4, one file": bench.case("ga4"),
        "fleet, one file": fleet,
        f"fleet, {FLEET_DEVICES:,} partitions": replace(fleet, partition_by="clientid"),
    }
    sizes = [f"{size:,} MB" for size in (bench.megabytes, bench.megabytes * TIMES)]
    titles = [f"{what} at {size}" for what in ("Seconds", "Peak MB") for size in sizes]
    bench.report.table("", *titles, "Time grows")

    peak, growth, whole = 0, 0.0, True
    expected: dict[str, tuple[int, int]] = {}
    for name, case in cases.items():
        small = bench.convert(case)
        rows = case.digest()
        whole &= rows == expected.setdefault(case.workload, rows)
        large = bench.convert(bench.repeated(case, TIMES))
        whole &= case.digest() == (rows[0] * TIMES, rows[1] * TIMES)

        peak = max(peak, small.peak_memory, large.peak_memory)
        growth = max(growth, large.seconds / small.seconds)
        bench.report.row(
            name,
            *(f"{each.seconds:.2f}" for each in (small, large)),
            *(megabytes(each.peak_memory) for each in (small, large)),
            f"{large.seconds / small.seconds:.1f}x",
        )

    limit = TIMES * ALLOWANCE
    bench.report.targets(
        [
            (whole, "the same rows at both sizes, partitioned or not"),
            (peak < MEMORY_TARGET, f"peak memory under 512 MB (highest {megabytes(peak)})"),
            (growth <= limit, f"time grows at most {limit:.0f}x (at worst {growth:.1f}x)"),
        ]
    )
