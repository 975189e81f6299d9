"""The demo's answers are those that the example events give."""

import json
import os
import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

from support.program import BINARY, HANG_SECONDS, ROOT


def printed_rows(lake: Path) -> list[list[str]]:
    """The words and numbers on each line that the demo prints."""
    settings = {"PATH": f"{BINARY.parent}:{os.environ['PATH']}", "WEIR_LAKE": str(lake)}
    done = subprocess.run(
        [ROOT / "examples/demo.sh"],
        env=os.environ | settings,
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS,
    )
    assert done.returncode == 0, done.stderr
    return [re.findall(r"[\w.]+", line) for line in done.stdout.splitlines()]


def test_the_demo_gives_the_right_answers_each_time_it_is_run(tmp_path):
    users, revenue = defaultdict(list), Counter()
    for line in (ROOT / "examples/events.jsonl").read_bytes().splitlines():
        event = json.loads(line)
        users[event["time"][8:10]].append(event["user"]["id"])
        for item in event.get("items", []):
            revenue[item["product"]] += item["price"] * item["quantity"]

    total = sum(map(len, users.values()))
    for streamed in ([50, 50, total], [total] * 3):
        rows = printed_rows(tmp_path)
        assert [int(row[0]) for row in rows if len(row) > 2 and row[1] == "2026"] == streamed
        for day, ids in users.items():
            assert [day, str(len(ids)), str(len(set(ids)))] in rows
        printed = {row[0]: float(row[1]) for row in rows if len(row) == 2 and row[0] in revenue}
        assert printed == {product: round(paid, 2) for product, paid in revenue.items()}
