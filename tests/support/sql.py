"""Runs statements through `weir query`, in either dialect."""

import json
from typing import Any

from support.program import Weir

DIALECTS = ("duckdb", "athena")


def values(weir: Weir, sql: str, dialect: str = "duckdb") -> list[tuple[Any, ...]]:
    """The rows of every statement that gives any."""
    out = weir("query", "--dialect", dialect, "--format", "jsonl", stdin=sql).stdout
    return [tuple(json.loads(line).values()) for line in out.splitlines()]


def firsts(weir: Weir, sql: str, dialect: str = "duckdb") -> list[Any]:
    return [row[0] for row in values(weir, sql, dialect)]


def refusal(weir: Weir, sql: str | bytes, dialect: str = "duckdb") -> str:
    return weir("query", "--dialect", dialect, stdin=sql, status=1).err
