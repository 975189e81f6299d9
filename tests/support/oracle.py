"""The rules for values and types, written apart from the engine on Python's own JSON parser."""

import json
import math
import re
import struct
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
INTEGER = re.compile(r"-?[0-9]+")
NOT_FINITE = ("NaN", "Infinity", "-Infinity")
RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[-+]\d\d:\d\d)")
ISO_8601 = re.compile(r"\d{4}[-/]\d\d[-/]\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?(Z| UTC|[-+][\d:]+)?)?")
PUNCTUATION = re.compile(r"[ \t\r\n,:]*")
INTEGER_BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


@dataclass(frozen=True)
class Node:
    """A JSON value with its source text. An array's members have their positions as keys."""

    kind: str
    text: str
    value: Any = None
    members: tuple[tuple[str, "Node"], ...] = ()


@dataclass(frozen=True)
class Type:
    """A column's type. An array or a map with string keys has `inner`."""

    kind: str
    fields: dict[str, "Type"] = field(default_factory=dict)
    inner: "Type | None" = None
    precision: int = 0
    scale: int = 0

    def __str__(self) -> str:
        return {
            "struct": "struct<" + ",".join(f"`{n}`:{t}" for n, t in self.fields.items()) + ">",
            "decimal": f"decimal({self.precision},{self.scale})",
            "array": f"array<{(inner := str(self.inner))}>",
            "map": f"map<string,{inner}>",
        }.get(self.kind, self.kind)

    def columns(self) -> str:
        return ", ".join(f"`{name}` {column}" for name, column in self.fields.items())


def parse(text: str) -> Node:
    """Raises ValueError unless the text is valid JSON."""
    DECODER.decode(text)
    return _node_at(text, _skip(text, 0))


def _skip(text: str, at: int) -> int:
    found = PUNCTUATION.match(text, at)
    return found.end() if found else at


def _node_at(text: str, start: int) -> Node:
    first = text[start]
    if first not in "{[":
        value, end = DECODER.raw_decode(text, start)
        if first == '"':
            value = re.sub("[\ud800-\udfff]", "\ufffd", value)
        kind = {'"': "string", "t": "boolean", "f": "boolean", "n": "null"}.get(first, "number")
        return Node(kind, text[start:end], value)
    members: list[tuple[str, Node]] = []
    at = _skip(text, start + 1)
    while text[at] not in "}]":
        key = str(len(members))
        if first == "{":
            key_node = _node_at(text, at)
            key, at = key_node.value, _skip(text, at + len(key_node.text))
        member = _node_at(text, at)
        members.append((key, member))
        at = _skip(text, at + len(member.text))
    return Node("object" if first == "{" else "array", text[start : at + 1], None, tuple(members))


def meaning(node: Node) -> Any:
    """The same for texts that differ only in spacing, escapes and the order of keys."""
    if node.kind == "object":
        return _object([(key, meaning(member)) for key, member in node.members])
    if node.kind == "array":
        return [meaning(member) for _, member in node.members]
    return (node.kind, node.value)


def _object(members: list[tuple[str, Any]]) -> Any:
    return ("object", sorted(members, key=repr))


def exact(value: Any) -> Any:
    """A row or a value in a form that compares bit for bit, NaN and the sign of zero included."""
    if isinstance(value, dict):
        return {key: exact(member) for key, member in value.items()}
    if isinstance(value, list):
        return [exact(member) for member in value]
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).astimezone(UTC)
    if isinstance(value, bool | float):
        return (type(value).__name__, repr(value))
    return value


def nearest_float(text: str) -> float:
    """The nearest 32-bit float, rounded once and to even."""
    number = abs(Fraction(text))
    step = Fraction(2) ** max(math.frexp(float(text))[1] - 24, -149)
    rounded = math.copysign(float(round(number / step) * step), float(text))
    return float(struct.unpack("f", struct.pack("f", rounded))[0])


def read_time(text: str) -> datetime | None:
    try:
        if ISO_8601.fullmatch(text):
            when = datetime.fromisoformat(text.replace("/", "-").replace(" UTC", "Z"))
            return when if when.tzinfo else when.replace(tzinfo=UTC)
        if re.fullmatch(r"\d{8}", text):
            return datetime.strptime(text, "%Y%m%d").replace(tzinfo=UTC)
    except ValueError:
        pass
    if not NUMBER.fullmatch(text):
        return None
    number = Fraction(text)
    thousands = sum(abs(number) >= limit for limit in (10**11, 10**14, 10**17))
    return EPOCH + timedelta(microseconds=math.floor(number * 10**6 / 1000**thousands))


def _scalar(to: Type, node: Node) -> tuple[Any, bool]:
    """The column's value, and whether that holds all of the node."""
    text = node.value if node.kind == "string" else node.text
    if to.kind == "string":
        return text, True
    value: Any = None
    if to.kind == "boolean":
        value = {"true": True, "false": False}.get(text.lower())
    elif to.kind in ("timestamp", "date"):
        when = read_time(text)
        value = when.date() if when and to.kind == "date" else when
    elif to.kind in ("float", "double"):
        if text in NOT_FINITE:
            value = float(text)
        elif NUMBER.fullmatch(text):
            value = nearest_float(text) if to.kind == "float" else float(text)
            return value, not INTEGER.fullmatch(text) or value == int(text)
    elif NUMBER.fullmatch(text) and (units := Fraction(text) * 10**to.scale).denominator == 1:
        if to.kind == "decimal":
            value = Decimal(f"{units}e-{to.scale}") if abs(units) < 10**to.precision else None
        elif -(limit := 2 ** (INTEGER_BITS[to.kind] - 1)) <= units < limit:
            value = int(units)
    return value, value is not None


def _column_of(to: Type, key: str) -> str | None:
    if to.kind != "struct" or key in to.fields:
        return key
    return next((name for name in to.fields if name.encode().lower() == key.encode().lower()), None)


def fit(to: Type, node: Node) -> tuple[Any, Any]:
    """The value that a column gets, and the meaning of what goes to `_extra`, or None."""
    if node.kind == "null":
        return None, None
    shape = {"struct": "object", "map": "object", "array": "array"}.get(to.kind)
    if shape is None:
        value, whole = _scalar(to, node)
        return value, None if whole else meaning(node)
    if node.kind != shape:
        return None, meaning(node)
    columns = [_column_of(to, key) for key, _ in node.members]
    last = {column: position for position, column in enumerate(columns)}
    values: dict[str, Any] = dict.fromkeys(to.fields)
    extra = []
    for position, (column, (key, member)) in enumerate(zip(columns, node.members, strict=True)):
        if column is None or last[column] != position:
            rest = meaning(member)
        else:
            values[column], rest = fit(to.inner or to.fields[column], member)
        if rest is not None:
            extra.append((key, rest))
    return list(values.values()) if shape == "array" else values, _object(extra) if extra else None


def infer(nodes: list[Node]) -> Type:
    """The type of a field with these values. Keys must be few, and differ in more than case."""
    seen = [node for node in nodes if node.kind != "null"]
    for kind in ("object", "array"):
        shaped = [node for node in seen if node.kind == kind]
        if not shaped or len(shaped) * 100 < len(seen) * 95:
            continue
        members = [member for node in shaped for member in node.members]
        if kind == "array":
            return Type("array", inner=infer([member for _, member in members]))
        by_key: dict[str, list[Node]] = {}
        for key, member in members:
            by_key.setdefault(key, []).append(member)
        if by_key:
            return Type("struct", {key: infer(values) for key, values in by_key.items()})
    kinds = {node.kind for node in seen}
    if kinds == {"boolean"}:
        return Type("boolean")
    if kinds == {"number"}:
        if not all(INTEGER.fullmatch(node.text) for node in seen):
            return Type("double")
        if all(-(2**63) <= int(node.text) < 2**63 for node in seen):
            return Type("bigint")
        if all(abs(int(node.text)) < 10**38 for node in seen):
            return Type("decimal", precision=38)
    if kinds == {"string"} and all(
        RFC_3339.fullmatch(node.value) and read_time(node.value) for node in seen
    ):
        return Type("timestamp")
    return Type("string")


def recoverable(source: Node, value: Any, extra: Node | None) -> bool:
    """Whether a column's value and its part of `_extra` give the source back, and nothing more.

    It knows no types and no coercions. No object may hold a key twice, in any case."""
    if extra is not None and not isinstance(value, dict | list):
        return bool(meaning(extra) == meaning(source))
    if value is None:
        return source.kind == "null"
    if isinstance(value, dict | list):
        if source.kind != ("object" if isinstance(value, dict) else "array"):
            return False
        keyed = value.items() if isinstance(value, dict) else enumerate(value)
        held = {str(key): member for key, member in keyed}
        rest = dict(extra.members if extra else ())
        return (
            all(recoverable(m, held.pop(k, None), rest.pop(k, None)) for k, m in source.members)
            and not rest
            and (not held if source.kind == "array" else all(m is None for m in held.values()))
        )
    if isinstance(value, str):
        return bool(value == (source.value if source.kind == "string" else source.text))
    if isinstance(value, bool):
        return value is source.value
    if isinstance(value, datetime):
        return source.kind == "string" and bool(exact(value) == read_time(source.value))
    if source.kind != "number":
        return False
    if isinstance(value, float) and not INTEGER.fullmatch(source.text):
        return repr(value) == repr(float(source.text))
    return bool(Fraction(value) == Fraction(source.text))
