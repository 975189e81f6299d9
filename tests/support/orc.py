"""The parts of an ORC file that PyArrow does not show: statistics and row indexes."""

import struct
import zlib
from collections import defaultdict
from typing import Any

import pyarrow as pa

from support.firehose import unsnap

Message = dict[int, list[Any]]
ROW_INDEX = 6


def take_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def varints(data: bytes) -> list[int]:
    numbers, at = [], 0
    while at < len(data):
        number, at = take_varint(data, at)
        numbers.append(number)
    return numbers


def signed(number: int) -> int:
    return number >> 1 ^ -(number & 1)


def message(data: bytes) -> Message:
    """The values of each field of a protobuf message: integers, doubles or bytes."""
    fields: Message = defaultdict(list)
    at = 0
    while at < len(data):
        tag, at = take_varint(data, at)
        value: Any
        if tag & 7 == 1:
            (value,), at = struct.unpack_from("<d", data, at), at + 8
        else:
            value, at = take_varint(data, at)
            if tag & 7 == 2:
                value, at = data[at : at + value], at + value
        fields[tag >> 3].append(value)
    return fields


class Layout:
    """Statistics are ColumnStatistics messages, in a list with one for each column."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        end = len(data) - 1 - data[-1]
        postscript = message(data[end:-1])
        (self.codec,) = postscript[2]
        start = end - postscript[1][0]
        self.footer = message(self.unpack(data[start:end]))
        self.stripes = [message(each) for each in self.footer[3]]
        self.statistics = [message(each) for each in self.footer[7]]
        metadata = message(self.unpack(data[start - postscript[5][0] : start]))
        self.stripe_statistics = [list(map(message, message(each)[1])) for each in metadata[1]]

    def unpack(self, data: bytes) -> bytes:
        if not self.codec:
            return data
        inflate = {
            1: lambda chunk: zlib.decompress(chunk, -15),
            2: unsnap,
            5: lambda chunk: pa.input_stream(pa.py_buffer(chunk), compression="zstd").read(),
        }[self.codec]
        chunks = []
        while data:
            size, is_plain = divmod(int.from_bytes(data[:3], "little"), 2)
            chunk, data = data[3 : 3 + size], data[3 + size :]
            chunks.append(chunk if is_plain else inflate(chunk))
        return b"".join(chunks)

    def streams(self, stripe: int) -> dict[tuple[int, int], bytes]:
        """As they are stored, by column and kind."""
        at, index, data, footer = (self.stripes[stripe][n][0] for n in (1, 2, 3, 4))
        listed = message(self.unpack(self.data[at + index + data :][:footer]))[1]
        found = {}
        for stream in map(message, listed):
            found[stream[2][0], stream[1][0]] = self.data[at : at + stream[3][0]]
            at += stream[3][0]
        return found

    def row_index(self, stripe: int, column: int) -> list[tuple[list[int], Message]]:
        """The positions and statistics of each group of rows."""
        entries = message(self.unpack(self.streams(stripe)[column, ROW_INDEX]))[1]
        return [(varints(each[1][0]), message(each[2][0])) for each in map(message, entries)]
