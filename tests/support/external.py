"""Tables over files that a test writes."""

import io
import json
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from support.program import Result, Weir


def parquet(options: dict[str, Any] | None = None, /, **columns: Any) -> bytes:
    """A file as PyArrow writes it."""
    out = io.BytesIO()
    pq.write_table(pa.table(columns), out, **(options or {}))
    return out.getvalue()


class Lake:
    """A lake whose table t lies, by default, in the folder `data`."""

    def __init__(self, weir: Weir) -> None:
        self.weir = weir

    def create(self, columns: str, rest: str, properties: str = "", location: str = "data") -> None:
        last = f"TBLPROPERTIES ({properties})" if properties else ""
        self.run(f"CREATE EXTERNAL TABLE t ({columns}) {rest} LOCATION '{location}' {last}")

    def put(self, name: str, content: str | bytes) -> None:
        self.weir.write(f"data/{name}", content)

    def run(self, sql: str, *options: str, status: int = 0) -> Result:
        return self.weir("query", "--format", "jsonl", *options, sql, status=status)

    def rows(self, sql: str, *options: str) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.run(sql, *options).stdout.splitlines()]

    def values(self, sql: str, *options: str) -> list[tuple[Any, ...]]:
        return [tuple(row.values()) for row in self.rows(sql, *options)]

    def failure(self, sql: str) -> str:
        return self.run(sql, status=1).err
