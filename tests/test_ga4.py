"""The GA4 presets against SQL over the same rows, in each of BigQuery's export dialects.

GA4_ROWS names a file of other rows to use: JSON Lines, plain or gzip, or Parquet.
"""

import json
import os
import random
import re
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.program import Weir
from support.readers import arrow_table

SLOTS = ("string_value", "int_value", "float_value", "double_value")
TIMES = re.compile(r"(event|user)_\w*timestamp")


def generated() -> list[dict[str, Any]]:
    rng = random.Random(4)

    def pairs(more: dict[str, int], **choices: list[Any]) -> list[dict[str, Any]]:
        slot = {str: "string_value", int: "int_value", float: "double_value"}
        drawn = [(key, rng.choice(values)) for key, values in choices.items() if rng.random() < 0.8]
        rng.shuffle(drawn)
        return [
            {"key": key, "value": ({} if value is None else {slot[type(value)]: value}) | more}
            for key, value in drawn
        ]

    return [
        {
            "event_date": "20240229",
            "event_timestamp": 1709164800000000 + rng.randrange(10**10),
            "event_name": rng.choice(["page_view", "purchase"]),
            "event_params": pairs(
                {},
                session_engaged=["1", 1, "0"],
                page_location=["https://shop.example/?a=<b>&c", '抹茶, "hot"\n'],
                firebase_screen_id=[-(2**63), 2**63 - 1, 2**53 + 1],
                value=[16.0, 3, 0.1 + 0.2],
                score=[16.0, 2, 0.5],
                anything=["007", 7, 7.0, 0.25, None],
                all_data=[None],
            ),
            "event_value_in_usd": rng.choice([None, 0.0, 16.0, 1.5]),
            "user_pseudo_id": rng.choice([None, f"{rng.randrange(10**8)}.10"]),
            "user_properties": pairs({"set_timestamp_micros": 17 * 10**14 + n}, plan=["a", "b"]),
            "user_ltv": rng.choice([None, {}, {"revenue": 0.0, "currency": "USD"}]),
            "device": {"category": "mobile", "web_info": {"browser": "<Other>"}},
            "stream_id": "2001",
            "items": [
                {
                    "item_id": f"SKU{rng.randrange(99)}",
                    "price": rng.choice([12.0, 0.99]),
                    "quantity": rng.choice([None, 2]),
                    "item_params": pairs({}, size=["M", 42], weight=[1, 1.5]),
                }
                for _ in range(rng.randrange(3))
            ],
            "is_active_user": rng.random() < 0.5,
        }
        for n in range(300)
    ]


@pytest.fixture(scope="module")
def source(db: duckdb.DuckDBPyConnection, tmp_path_factory: pytest.TempPathFactory) -> pa.Table:
    """The rows, with the types that BigQuery has for them."""
    path = Path(os.environ.get("GA4_ROWS") or tmp_path_factory.mktemp("ga4") / "rows.json")
    if "GA4_ROWS" not in os.environ:
        path.write_text("".join(json.dumps(row) + "\n" for row in generated()))
    if path.suffix == ".parquet":
        return pq.read_table(path)
    closers, sql = [], ""
    hive = Weir(Path.cwd())("schema", "--schema", "ga4").out.replace(":", " ")
    for token in re.split(r"(array<|struct<|>)", hive):
        if token in ("array<", "struct<"):
            closers.append("[]" if token == "array<" else ")")
            sql += "" if token == "array<" else "STRUCT("
        else:
            sql += closers.pop() if token == ">" else token
    columns = {name: str(kind) for name, kind in db.sqltype(f"STRUCT({sql})").children}
    return db.execute(f"FROM read_json(?, columns = {columns})", [str(path)]).to_arrow_table()


def spell(value: Any, dialect: str) -> Any:
    """`bq extract` leaves out NULL, and quotes only integers. The others quote every scalar."""
    is_extract = dialect == "extract"
    if isinstance(value, dict):
        return {k: spell(v, dialect) for k, v in value.items() if v is not None or not is_extract}
    if isinstance(value, list):
        return [spell(element, dialect) for element in value]
    if value is None or isinstance(value, str) or (is_extract and isinstance(value, bool)):
        return value
    if is_extract and isinstance(value, float):
        return int(value) if value.is_integer() else value
    return json.dumps(value)


def export(source: pa.Table, dialect: str, path: Path) -> None:
    if dialect == "parquet":
        pq.write_table(source, path, compression="none")
        return
    rows = spell(source.to_pylist(), dialect)
    if dialect == "extract":
        text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    else:
        text = json.dumps(rows, ensure_ascii=False, indent=2 if dialect == "console" else None)
    escapes = {} if dialect == "query" else {ord(c): f"\\u{ord(c):04x}" for c in "<>&"}
    path.write_text(text.translate(escapes))


def pivoted(db: duckdb.DuckDBPyConnection, path: str, pins: dict[str, str]) -> dict[str, str]:
    """SQL for each key of an array. One without a pinned type has the widest of its slots."""
    counts = ", ".join(f"count(p.value.{slot})" for slot in SLOTS)
    keys = f"SELECT p.key, {counts} FROM (SELECT unnest({path}) AS p FROM source) GROUP BY 1"
    keys += " HAVING p.key IS NOT NULL"
    keys = keys.replace(
        "unnest(items.item_params)", "unnest(flatten([i.item_params FOR i IN items]))"
    )
    columns = {}
    for key, texts, _, floats, doubles in db.execute(keys).fetchall():
        kind = pins.get(key) or ("string" if texts else "double" if floats + doubles else "bigint")
        value = f"[p.value FOR p IN {path} IF p.key = '{key}'][-1]"
        name = f"{path.replace('.', '_')}_{key}"
        columns[name] = f"coalesce({', '.join(f'try_cast({value}.{s} AS {kind})' for s in SLOTS)})"
        if path == "user_properties":
            columns[f"{name}_set_timestamp_micros"] = f"{value}.set_timestamp_micros"
    return columns


def flat_columns(
    db: duckdb.DuckDBPyConnection, path: str, kind: pa.DataType, pins: dict[str, str]
) -> dict[str, str]:
    if path.endswith(("_params", "user_properties")):
        return pivoted(db, path, pins if path == "event_params" else {})
    if not pa.types.is_struct(kind):
        sql = f"make_timestamp({path})::timestamptz" if TIMES.fullmatch(path) else path
        return {path.replace(".", "_"): sql}
    inner = (flat_columns(db, f"{path}.{child.name}", child.type, pins) for child in kind)
    return {name: sql for columns in inner for name, sql in columns.items()}


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {k: without_nulls(v) for k, v in value.items() if v is not None}
    return [without_nulls(element) for element in value] if isinstance(value, list) else value


@pytest.mark.parametrize("dialect", ["extract", "query", "console", "parquet"])
def test_the_presets_give_what_sql_gives(
    weir: Weir, db: duckdb.DuckDBPyConnection, source: pa.Table, dialect: str
) -> None:
    export(source, dialect, weir.folder / "export")
    pins = dict(re.findall(r"(\w+):(bigint|double|string)", weir("preset", "ga4").out))
    db.register("source", source)
    for preset in ("ga4", "ga4-items"):
        columns: dict[str, str] = {}
        for column in source.schema:
            is_unnested = column.name == "items" and preset == "ga4-items"
            kind = column.type.value_type if is_unnested else column.type
            columns |= flat_columns(db, column.name, kind, pins)
        keyless = "[p FOR p IN user_properties IF p.key IS NULL]"
        columns["_extra"] = f"nullif(len({keyless}) > 0, false)"
        rows = "(SELECT * REPLACE (unnest(items) AS items) FROM source)"
        picks = ", ".join(f'{sql} AS "{name}"' for name, sql in columns.items())
        sql = f"SELECT {picks} FROM {'source' if preset == 'ga4' else rows}"
        expected = db.execute(sql).to_arrow_table()

        weir("convert", "export", "-o", f"{preset}.parquet", "--preset", preset)
        actual = arrow_table(weir.folder / f"{preset}.parquet")
        assert len(actual) == len(expected)
        for name in {*actual.column_names, *columns}:
            ours, theirs = (
                without_nulls(t[name].to_pylist()) if name in t.column_names else [None] * len(t)
                for t in (actual, expected)
            )
            # Google's own sample has stream_id as an integer.
            theirs = [str(value) for value in theirs] if name == "stream_id" else theirs
            ours = [text and True for text in ours] if name == "_extra" else ours
            wrong = [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
            assert not wrong[:3], name
