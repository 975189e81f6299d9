"""Measure weir beside other tools, and print Markdown. The status is 1 if a target is missed."""

import argparse
import multiprocessing
import os
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench import machine
from bench.harness import OUT, WORKLOADS, Bench, RunError
from bench.peers import PEERS, install_node_packages
from bench.sections import (
    awkward,
    bigquery,
    compaction,
    dedup,
    files,
    filters,
    forward,
    growth,
    inference,
    interfaces,
    kinesis,
    load,
    memory,
    mqtt,
    partitions,
    queries,
    reshaping,
    scaling,
    schema,
    startup,
    streams,
    sync,
)

SECTIONS = {
    section.__name__.rpartition(".")[2]: section
    for section in (
        schema,
        inference,
        awkward,
        files,
        partitions,
        reshaping,
        memory,
        growth,
        startup,
        load,
        bigquery,
        scaling,
        streams,
        filters,
        dedup,
        kinesis,
        mqtt,
        forward,
        queries,
        interfaces,
        compaction,
        sync,
    )
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", choices=SECTIONS, help="default: all")
    add("--megabytes", type=int, default=400, help="of each input (default: 400)")
    add("--runs", type=int, default=5, help="the best one counts (default: 5)")
    add("--workload", action="append", choices=WORKLOADS, help="repeatable (default: all)")
    add("--only", action="append", default=[], help="awkward or growth cases with this word")
    add("--input", action="append", default=[], type=Path, help="for `files`; repeatable")
    add("--weir-only", action="store_true", help="leave the peers out")
    add("--weir", type=Path, default=Path("build/weir"), help="the program to measure")
    return parser.parse_args()


def run_section(name: str, bench: Bench) -> list[bool]:
    bench.report.heading(str(SECTIONS[name].__doc__))
    try:
        SECTIONS[name].run(bench)
    except RunError as error:
        bench.report.targets([(False, f"the section runs to its end (`{error}`)")])
    finally:
        shutil.rmtree(OUT, ignore_errors=True)
    return bench.report.verdicts


def main() -> int:
    args = arguments()
    peers = [] if args.weir_only else list(PEERS)
    workloads, inputs = args.workload or WORKLOADS, [path.resolve() for path in args.input]
    bench = Bench(
        args.weir.resolve(), args.megabytes, args.runs, workloads, peers, inputs, args.only
    )
    os.chdir(Path(__file__).parents[1])
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    if peers:
        install_node_packages()

    print(f"# Benchmark\n\n- Machine: {machine.hardware()}\n- Versions: {machine.versions(bench)}")
    print(f"- {bench.megabytes} MB of JSON Lines to Snappy Parquet, best of {bench.runs}")
    verdicts = []
    for name in args.sections or SECTIONS:
        # In a process of its own, or the memory that it used would count in later sections' peaks.
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
            verdicts += process.submit(run_section, name, bench).result()
    bench.report.text(f"{sum(verdicts)} of {len(verdicts)} targets met.")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
