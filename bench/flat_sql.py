"""DuckDB's side of the section on reshaping. It is given the keys and types that weir found.

flat_sql.py JOB SOURCE SHAPE OUTPUT RUNS prints the seconds of each run, and whether the rows are
those of OUTPUT, which weir wrote. SHAPE is the same rows as Parquet, for their names and types.
"""

import json
import sys
from functools import partial
from pathlib import Path

import duckdb

from bench import hive
from bench.peers import DUCKDB_OFFLINE, empty_and_flush, timed

SLOTS = {"VARCHAR": "string_value", "BIGINT": "int_value", "DOUBLE": "double_value"}
PICKED: dict[str, hive.Kind] = {
    "ts": "timestamp",
    "req": hive.Struct({"id": "string", "site": hive.Struct({"domain": "string"})}),
    "res": hive.Struct({"price": "double"}),
}


def paths(fields: dict[str, hive.Kind], prefix: str = "") -> list[str]:
    """Of all that is not a struct."""
    found = []
    for name, kind in fields.items():
        if isinstance(kind, hive.Struct):
            found += paths(kind.fields, f"{prefix}{name}.")
        else:
            found.append(prefix + name)
    return found


def expression(name: str, kind: str, known: list[str]) -> str:
    """Finds where a flat column comes from by its name: in full, or else by its last part."""
    name = {"event_name": "event_dim_name"}.get(name, name) if "event_dim.name" in known else name
    found = [path for path in known if path.replace(".", "_") == name]
    found += [path for path in known if path.endswith(f".{name}")]
    if found:
        is_time = kind.startswith("TIMESTAMP") and found[0] != "ts"
        return f"make_timestamp({found[0]})::{kind}" if is_time else f"{found[0]}::{kind}"
    arrays = [path for path in known if path.endswith(("params", "properties"))]
    for path in arrays:
        key = name.removeprefix(path.replace(".", "_") + "_")
        is_bare = path == "event_dim.params" and name.startswith(("firebase_", "engagement_"))
        if key != name or is_bare:
            stem = key.removesuffix("_set_timestamp_micros")
            slot = SLOTS[kind] if stem == key else "set_timestamp_micros"
            return f"{path}[list_position({path.replace('.', '_')}_keys, '{stem}')].value.{slot}"
    return f"NULL::{kind}"


def query(job: str, source: str, columns: dict[str, str]) -> str:
    schema = PICKED if job == "rtb" else hive.read_schema(Path(f"bench/schemas/{job}.schema"))
    declared = hive.DUCKDB.columns(schema)
    rows = f"read_json('{source}', format = 'newline_delimited', columns = {declared})"
    events = schema.get("event_dim")
    if isinstance(events, hive.Array):
        rows = f"(SELECT user_dim, unnest(event_dim) AS event_dim FROM {rows})"
        schema = schema | {"event_dim": events.element}
    known = paths(schema)
    keys = "".join(
        f", [p.key FOR p IN {path}] AS {path.replace('.', '_')}_keys"
        for path in known
        if path.endswith(("params", "properties"))
    )
    picks = ", ".join(f'{expression(n, kind, known)} AS "{n}"' for n, kind in columns.items())
    return f"SELECT {picks} FROM (SELECT *{keys} FROM {rows})"


def main(job: str, source: str, shape: str, output: str, runs: str) -> None:
    db = duckdb.connect()
    db.execute(f"{DUCKDB_OFFLINE} SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    db.execute("SET preserve_insertion_order = false")
    columns = {row[0]: row[1] for row in db.execute(f"DESCRIBE FROM '{shape}'").fetchall()}
    is_csv, folder = output.endswith(".csv"), Path(output).with_name("duckdb")
    form = "csv" if is_csv else "parquet, COMPRESSION snappy"
    copy = f"""COPY ({query(job, source, columns)})
        TO '{folder}' (FORMAT {form}, PER_THREAD_OUTPUT true)"""
    seconds = []
    for _ in range(int(runs)):
        empty_and_flush(folder)
        seconds.append(timed(partial(db.execute, copy)))

    def digest(files: str) -> object:
        options = f"columns = {columns}, header = true, auto_detect = false, escape = '\"'"
        rows = f"read_csv('{files}', {options})" if is_csv else f"read_parquet('{files}')"
        return db.execute(f"SELECT count(*), sum(hash(to_json(t))) FROM {rows} t").fetchall()

    print(json.dumps([seconds, digest(output) == digest(f"{folder}/*")]))


if __name__ == "__main__":
    main(*sys.argv[1:])
