"""One run of `weir convert`, and what independent readers find in its output."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from support.oracle import Type, exact
from support.program import Weir
from support.readers import arrow_table, duckdb_table, parquet_files, query, read_rejects


def json_lines(*records: Any) -> str:
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def values_of(*texts: str) -> str:
    """A record for each JSON text, with that as its field `v`."""
    return "".join('{"v":' + text + "}\n" for text in texts)


def hive_type(arrow: pa.DataType) -> Type:
    if pa.types.is_struct(arrow):
        return Type("struct", {child.name: hive_type(child.type) for child in arrow})
    if pa.types.is_map(arrow):
        return Type("map", inner=hive_type(arrow.item_type))
    if pa.types.is_list(arrow):
        return Type("array", inner=hive_type(arrow.value_type))
    if pa.types.is_decimal(arrow):
        return Type("decimal", precision=arrow.precision, scale=arrow.scale)
    if pa.types.is_timestamp(arrow) and arrow.unit == "us":
        return Type("timestamp")
    names = {"int8": "tinyint", "int16": "smallint", "int32": "int", "int64": "bigint"}
    names |= {"bool": "boolean", "date32[day]": "date"}
    return Type(names.get(str(arrow), str(arrow)))


@dataclass
class Output:
    db: duckdb.DuckDBPyConnection
    path: Path
    err: str

    @cached_property
    def table(self) -> pa.Table:
        table = arrow_table(self.path)
        table.validate(full=True)
        return table

    @cached_property
    def whole_rows(self) -> list[dict[str, Any]]:
        """The rows inside the files, `_extra` included. For one file, both readers must agree."""
        rows: list[dict[str, Any]] = self.table.to_pylist(maps_as_pydicts="strict")
        if self.path.is_file():
            second = duckdb_table(self.db, self.path).rename_columns(self.table.column_names)
            assert exact(second.to_pylist(maps_as_pydicts="strict")) == exact(rows)
        return rows

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [{k: v for k, v in row.items() if k != "_extra"} for row in self.whole_rows]

    def column(self, name: str) -> list[Any]:
        return [row[name] for row in self.whole_rows]

    @property
    def extra(self) -> list[str | None]:
        return [row.get("_extra") for row in self.whole_rows]

    @property
    def schema(self) -> Type:
        columns = [column for column in self.table.schema if column.name != "_extra"]
        return hive_type(pa.struct(columns))

    @property
    def types(self) -> dict[str, str]:
        return {name: str(kind).replace("`", "") for name, kind in self.schema.fields.items()}

    @property
    def rejects(self) -> list[dict[str, Any]]:
        return read_rejects(self.path)

    @property
    def folders(self) -> list[str]:
        return sorted({str(f.parent.relative_to(self.path)) for f in parquet_files(self.path)})

    def sql(self, text: str) -> list[tuple[Any, ...]]:
        return query(self.db, self.path, text)


@dataclass
class Convert:
    """Writes its first argument to in.json and converts that, to a new output each time."""

    weir: Weir
    db: duckdb.DuckDBPyConnection
    runs: int = 0

    def __call__(
        self,
        content: str | bytes,
        *args: object,
        status: int | None = 0,
        folder: bool = False,
        piped: bool = False,
    ) -> Output:
        self.runs += 1
        out = f"out{self.runs}" + ("/" if folder else ".parquet")
        name, stdin = ("-", content) if piped else (self.weir.write("in.json", content).name, "")
        result = self.weir("convert", name, "-o", out, *args, stdin=stdin, status=status)
        return Output(self.db, self.weir.folder / out, result.err)
