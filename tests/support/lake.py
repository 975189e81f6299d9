"""Looks at a lake from outside: through `weir status`, and by listing a table's folder."""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from support.program import Weir


def lines(ids: Iterable[int], **fields: object) -> str:
    """A JSON line for each id."""
    return "".join(json.dumps({"id": number, **fields}) + "\n" for number in ids)


def tables(weir: Weir, *options: str) -> dict[str, dict[str, Any]]:
    status = json.loads(weir("status", "--json", "--check", *options).out)
    return {table["name"]: table for table in status["tables"]}


def rows(weir: Weir, sql: str) -> list[dict[str, Any]]:
    """What `weir query` gives. A number with a fraction stays text, so 1.0 is not 1."""
    out = weir("query", sql, "--format", "jsonl").out
    return [json.loads(line, parse_float=str) for line in out.split("\n")[:-1]]


def table_folder(weir: Weir, name: str = "t") -> Path:
    return weir.folder / "weir-lake" / "tables" / "default" / name


def listed_ids(folder: Path) -> list[int]:
    """What a reader that only lists the folder would find, sorted."""
    files = [path for path in folder.rglob("[!._]*") if path.is_file()]
    return sorted(n for file in files for n in pq.ParquetFile(file).read(["id"])["id"].to_pylist())


def loaded_ids(weir: Weir, name: str = "t") -> list[int]:
    """The same, once the catalog has been found to agree and the outbox to be empty."""
    table = tables(weir)[name]
    ids = listed_ids(Path(table["location"]))
    assert (table["rows"], table["undelivered_files"]) == (len(ids), 0)
    assert not list((weir.folder / "weir-lake").glob("outbox/*"))
    return ids


def receipts(weir: Weir) -> list[tuple[str]]:
    """What statements that changed the lake have left for the server."""
    with closing(sqlite3.connect(weir.folder / "weir-lake" / "catalog.sqlite")) as catalog:
        return catalog.execute("SELECT * FROM receipts").fetchall()
