"""Parquet's older layouts of lists. PyArrow writes pages with the same levels, and the schema is replaced."""

from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from support import thrift

REQUIRED, OPTIONAL, REPEATED = 0, 1, 2
INT = pa.int64()


def leaf(repetition: int, name: str) -> list[bytes]:
    return [bytes([0x15, 4, 0x25, 2 * repetition, 0x18, len(name), *name.encode(), 0])]


def group(repetition: int, name: str, *children: list[bytes], is_list: bool = False) -> list[bytes]:
    head = bytes([0x35, 2 * repetition, 0x18, len(name), *name.encode(), 0x15, 2 * len(children)])
    return [head + (b"\x15\x06\0" if is_list else b"\0"), *(e for child in children for e in child)]


def list_group(name: str, child: list[bytes], repetition: int = OPTIONAL) -> list[bytes]:
    return group(repetition, name, child, is_list=True)


def required(name: str, kind: pa.DataType) -> pa.Field:
    return pa.field(name, kind, nullable=False)


def list_of(item: pa.DataType) -> pa.DataType:
    return pa.list_(required("element", item))


class Column(NamedTuple):
    elements: list[bytes]
    kind: pa.DataType
    values: list[Any]
    is_nullable: bool = True


A = leaf(OPTIONAL, "a")
ONES = list_of(pa.struct({"a": INT}))
SOME = [{"a": 1}, {"a": None}, {"a": 2}]
OLD_LISTS = {
    "n": Column(leaf(OPTIONAL, "n"), INT, [1, 2, 3]),
    "avro": Column(list_group("avro", group(REPEATED, "array", A)), ONES, [SOME, [], None]),
    "thrift": Column(
        list_group("thrift", group(REPEATED, "thrift_tuple", A)), ONES, [None, SOME, []]
    ),
    "bare": Column(group(REPEATED, "bare", A), ONES, [SOME, [], SOME], is_nullable=False),
    "inside": Column(
        group(OPTIONAL, "inside", group(REPEATED, "bare", A)),
        pa.struct([required("bare", ONES)]),
        [{"bare": SOME}, {"bare": []}, None],
    ),
    "twice": Column(
        list_group("twice", list_group("array", group(REPEATED, "array", A), REPEATED)),
        list_of(ONES),
        [[SOME, [], SOME], [], None],
    ),
    "deep": Column(
        list_group("deep", group(REPEATED, "array", group(OPTIONAL, "a", A))),
        list_of(pa.struct({"a": pa.struct({"a": INT})})),
        [[{"a": {"a": 1}}, {"a": {"a": None}}, {"a": None}], [], None],
    ),
    "of_lists": Column(
        list_group("of_lists", group(REPEATED, "items", leaf(REPEATED, "a"))),
        list_of(pa.struct([required("a", list_of(INT))])),
        [[{"a": [1, 2]}, {"a": []}], [], None],
    ),
    # These have no struct of one field.
    "plain": Column(list_group("plain", leaf(REPEATED, "array")), list_of(INT), [[1, 2], [], None]),
    "bag": Column(
        list_group("bag", group(REPEATED, "bag", leaf(OPTIONAL, "array"))),
        pa.list_(INT),
        [[1, None], [], None],
    ),
    "nested": Column(
        list_group("nested", list_group("array", leaf(REPEATED, "array"), REPEATED)),
        list_of(list_of(INT)),
        [[[1, 2], []], [], None],
    ),
    "pairs": Column(
        list_group("pairs", group(REPEATED, "array", A, leaf(OPTIONAL, "b"))),
        list_of(pa.struct({"a": INT, "b": INT})),
        [[{"a": 1, "b": None}], [], None],
    ),
}


def old_list_file(*names: str) -> bytes:
    """A file with these columns of OLD_LISTS."""
    columns = {name: OLD_LISTS[name] for name in names}
    schema = pa.schema(pa.field(name, c.kind, c.is_nullable) for name, c in columns.items())
    sink = pa.BufferOutputStream()
    pq.write_table(
        pa.table([c.values for c in columns.values()], schema=schema), sink, store_schema=False
    )
    data = bytes(sink.getvalue())
    footer_start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    schema_start = footer_start + 3  # after the version, and the field's header
    _, schema_end = thrift.read_value(data, schema_start, thrift.LIST)
    # Some writers mark the root as repeated.
    elements = group(REPEATED, "schema", *(c.elements for c in columns.values()))
    footer = data[footer_start:schema_start] + bytes([0xF0 | thrift.STRUCT, len(elements)])
    footer += b"".join(elements) + data[schema_end:-8]
    return data[:footer_start] + footer + len(footer).to_bytes(4, "little") + b"PAR1"
