"""Reads Thrift's compact protocol, for the parts of Parquet's metadata that PyArrow hides."""

from typing import Any

TRUE, FALSE, BYTE, I16, I32, I64, BINARY, LIST, STRUCT = 1, 2, 3, 4, 5, 6, 8, 9, 12


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    if data[at] < 0x80:
        return data[at], at + 1
    high, end = read_varint(data, at + 1)
    return high << 7 | data[at] & 0x7F, end


def read_value(data: bytes, at: int, kind: int) -> tuple[Any, int]:
    if kind in (TRUE, FALSE, BYTE):
        return data[at] if kind == BYTE else data[at] == TRUE, at + 1
    if kind in (I16, I32, I64):
        number, at = read_varint(data, at)
        return number >> 1 ^ -(number & 1), at
    if kind == BINARY:
        size, at = read_varint(data, at)
        return data[at : at + size], at + size
    if kind == LIST:
        count, item_kind = divmod(data[at], 16)
        count, at = read_varint(data, at + 1) if count == 15 else (count, at + 1)
        items = []
        for _ in range(count):
            item, at = read_value(data, at, item_kind)
            items.append(item)
        return items, at
    assert kind == STRUCT, kind
    return read_struct(data, at)


def read_struct(data: bytes, at: int) -> tuple[dict[int, Any], int]:
    """The fields by id, and the offset at which the struct ends."""
    fields: dict[int, Any] = {}
    field = 0
    while data[at]:
        step, kind = divmod(data[at], 16)
        field, at = (field + step, at + 1) if step else read_value(data, at + 1, I16)
        if kind in (TRUE, FALSE):
            fields[field] = kind == TRUE
        else:
            fields[field], at = read_value(data, at, kind)
    return fields, at + 1
