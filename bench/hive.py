"""Hive schemas, and their spelling for each peer."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

type Kind = str | Array | Struct


@dataclass(frozen=True)
class Array:
    element: Kind


@dataclass(frozen=True)
class Struct:
    fields: dict[str, Kind]


def read_schema(path: Path) -> dict[str, Kind]:
    tokens = re.findall(r"\w+|>", path.read_text())[::-1]

    def fields() -> dict[str, Kind]:
        found = {}
        while tokens and tokens[-1] != ">":
            name = tokens.pop()
            found[name] = kind()
        return found

    def kind() -> Kind:
        name: str = tokens.pop()
        if name not in ("array", "struct"):
            return name
        nested = Array(kind()) if name == "array" else Struct(fields())
        tokens.pop()
        return nested

    return fields()


@dataclass(frozen=True)
class Dialect[T]:
    scalars: Mapping[str, T]
    array: Callable[[T], T]
    struct: Callable[[dict[str, T]], T]

    def spell(self, kind: Kind) -> T:
        match kind:
            case Array(element):
                return self.array(self.spell(element))
            case Struct(fields):
                return self.struct(self.columns(fields))
            case _:
                return self.scalars[kind]

    def columns(self, fields: dict[str, Kind]) -> dict[str, T]:
        return {name: self.spell(kind) for name, kind in fields.items()}


def sql_columns(fields: dict[str, str]) -> str:
    return ", ".join(f'"{name}" {kind}' for name, kind in fields.items())


DUCKDB = Dialect[str](
    {name: name for name in ("string", "bigint", "int", "double", "boolean", "timestamp")},
    array=lambda element: f"{element}[]",
    struct=lambda fields: f"STRUCT({sql_columns(fields)})",
)
CLICKHOUSE = Dialect[str](
    {
        "string": "Nullable(String)",
        "bigint": "Nullable(Int64)",
        "int": "Nullable(Int32)",
        "double": "Nullable(Float64)",
        "boolean": "Nullable(Bool)",
        "timestamp": "Nullable(DateTime64(6))",
    },
    array=lambda element: f"Array({element})",
    struct=lambda fields: f"Tuple({sql_columns(fields)})",
)
