"""No schema"""

from dataclasses import replace
from statistics import geometric_mean

from bench.contest import common_targets, hold
from bench.harness import Bench


def run(bench: Bench) -> None:
    cases = [replace(bench.case(workload), schema_given=False) for workload in bench.workloads]
    contests = hold(bench, cases)
    if bench.peers:
        mean = geometric_mean(contest.lead for contest in contests)
        bench.report.text(f"The geometric mean is {mean:.2f}x.")
    bench.report.targets(common_targets(bench, contests, lead=2))
