"""What a report was measured on."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from bench.harness import Bench, RunError, run
from bench.peers import NODE_SETTINGS


def hardware() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{model[1] if model else platform.machine()}, {os.process_cpu_count()} cores, "
        f"{memory:.0f} GiB, {platform.system()} {platform.release()}"
    )


def node_version(engine: str) -> str:
    try:
        return run(["node", "bench/peers.js", engine], NODE_SETTINGS).stdout.strip().lstrip("v")
    except RunError:
        return "(not installed)"


def versions(bench: Bench) -> str:
    tools = [run([bench.weir, "--version"]).stdout.strip()]
    if bench.peers:
        tools += [
            f"DuckDB {version('duckdb')} and {node_version('duckdb')}",
            f"ClickHouse {node_version('clickhouse')}",
            f"Polars {version('polars')}",
            f"PyArrow {version('pyarrow')}",
        ]
    return ", ".join(tools)
