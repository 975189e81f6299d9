"""Reads output with DuckDB and PyArrow. A path is a Parquet file, or a folder of them."""

import json
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq


def connect() -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    db.execute("SET TimeZone='UTC'; SET enable_progress_bar=false")
    return db


def parquet_files(path: Path) -> list[Path]:
    return sorted(path.rglob("*.parquet")) if path.is_dir() else [path]


def query(db: duckdb.DuckDBPyConnection, path: Path, sql: str = "FROM t") -> list[tuple[Any, ...]]:
    """Runs `sql` with the output as the view `t`. Partition columns are text."""
    if path.is_dir():
        source = f"'{path}/**/*.parquet', hive_partitioning=true, hive_types_autocast=false"
    else:
        source = f"'{path}', hive_partitioning=false"
    db.execute(f"CREATE OR REPLACE VIEW t AS FROM read_parquet({source})")
    return db.execute(sql).fetchall()


def duckdb_table(db: duckdb.DuckDBPyConnection, path: Path) -> pa.Table:
    """What DuckDB reads, partition columns included."""
    query(db, path, "SELECT 1")
    return db.execute("FROM t").to_arrow_table()


def arrow_table(path: Path) -> pa.Table:
    """What PyArrow finds inside the files, which must all have one schema."""
    return pa.concat_tables(pq.ParquetFile(file).read() for file in parquet_files(path))


def read_rejects(output: Path) -> list[dict[str, Any]]:
    """The records rejected while `output` was written."""
    path = output.with_name(output.name + ".rejects.jsonl")
    return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []
