"""Loading a table, beside converting to a file"""

from bench import harness
from bench.harness import OUT, Bench


def run(bench: Bench) -> None:
    lake = {"WEIR_LAKE": f"{OUT}/lake"}
    count = "SELECT count(*) FROM events"
    whole = True
    bench.report.table("MB/s", "convert", "load", "load / convert")
    for workload in bench.workloads:
        case = bench.case(workload)
        convert = bench.convert(case).seconds
        load = bench.measure(
            [bench.weir, "load", "events", case.source, *case.options], lake
        ).seconds
        rates = [f"{case.rate(seconds):,.0f}" for seconds in (convert, load)]
        bench.report.row(workload, *rates, f"{convert / load:.2f}x")

        answer = harness.run([bench.weir, "query", "--format", "csv", count], lake).stdout
        with case.source.open("rb") as lines:
            whole &= int(answer.split()[-1]) == sum(1 for _ in lines)
    bench.report.targets([(whole, "each table has a row for every line")])
