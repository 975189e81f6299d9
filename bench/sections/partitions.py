"""99 partitions: clicks by user_id"""

from dataclasses import replace

from bench.contest import common_targets, hold
from bench.harness import Bench


def run(bench: Bench) -> None:
    contests = hold(bench, [replace(bench.case("clicks"), partition_by="user_id")])
    bench.report.targets(common_targets(bench, contests, lead=2))
