"""Small inputs of kinds that break other tools. Each line of cases/*.jsonl is one:

input    text, or a list of parts: text, {"repeat": N, "text": "... %d ..."}, {"gzip": text},
         {"zstd": text} or {"hex": bytes}
args     options of `weir convert`          folder   true when the output is a folder
sql      a query over the output, `t`       rows     its answer
status   the exit status, if not 0 or 3     rejects  how many records are rejected
says     a pattern that standard error must match
"""

import json
import re
from pathlib import Path

import pytest

from support.generate import compress

CASES = [
    json.loads(line)
    for path in sorted((Path(__file__).parent / "cases").glob("*.jsonl"))
    for line in path.read_bytes().splitlines()
]


def render(part):
    match part:
        case str():
            return part.encode()
        case list():
            return b"".join(map(render, part))
        case {"repeat": count, "text": text}:
            return "".join(text.replace("%d", str(n)) for n in range(count)).encode()
        case {"hex": digits}:
            return bytes.fromhex(digits)
    ((compression, inner),) = part.items()
    return compress(render(inner), compression)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(convert, weir, case):
    rejects = case.get("rejects", 0)
    status = case.get("status", 3 if rejects else 0)
    folder = case.get("folder", False)
    out = convert(render(case["input"]), *case.get("args", []), status=status, folder=folder)
    assert re.search(case.get("says", ""), out.err, re.IGNORECASE), out.err
    if status == 1:
        assert weir.listing() == ["in.json"]
        return
    assert len(out.rejects) == rejects
    assert json.loads(json.dumps(out.sql(case["sql"]), default=str)) == case["rows"]
    assert [(out.table.num_rows,)] == out.sql("SELECT count(*) FROM t")
