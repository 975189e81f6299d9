"""Parquet as input. PyArrow and DuckDB write the files, and PyArrow reads what weir makes of them."""

import json
import os
import random
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.conversion import Convert, json_lines
from support.glue import select
from support.lake import loaded_ids
from support.minio import Bucket
from support.old_lists import OLD_LISTS, old_list_file
from support.program import ROOT, Weir
from support.readers import arrow_table

# A plain change of format is not parsed; with --evolve and a schema, every row is.
ROUTES = pytest.mark.parametrize("route", [(), ("--schema", "n bigint", "--evolve")], ids=str)
NANOS = 1_700_000_000_123_456_789


def parquet(columns: dict[str, Any] | pa.Table, **options: Any) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns) if isinstance(columns, dict) else columns, sink, **options)
    return bytes(sink.getvalue())


def converted(weir: Weir, *args: object, **options: Any) -> pa.Table:
    weir("convert", *args, "-o", "out.parquet", "--overwrite", **options)
    return arrow_table(weir.folder / "out.parquet")


def every_type() -> pa.Table:
    rng = random.Random(1)
    times = [datetime.min, datetime.max, datetime(1969, 12, 31, 23, 59, 59, 999999)]
    reals = [float("nan"), float("inf"), -float("inf"), -0.0, 0.1, 1e22, 2.0**53 + 2, 5e-324]
    noise = pa.py_buffer(rng.randbytes(8 * 3000))
    inner = pa.struct({"a.b": pa.list_(pa.list_(pa.int32())), "é \"'": pa.binary()})
    columns = {
        "boolean": pa.array([True, False]),
        "int8": pa.array([-128, 127], pa.int8()),
        "int16": pa.array([-(2**15), 2**15 - 1], pa.int16()),
        "int32": pa.array([-(2**31), 2**31 - 1], pa.int32()),
        "int64": pa.array([-(2**63), 2**63 - 1]),
        "float": pa.array([*reals, 3.4028235e38, 1e-45, 16777216.0], pa.float32()),
        "double": pa.array([*reals, 1.7976931348623157e308]),
        "any float": pa.Array.from_buffers(pa.float32(), 3000, [None, noise]),
        "any double": pa.Array.from_buffers(pa.float64(), 3000, [None, noise]),
        "decimal": pa.array([Decimal("-0.01"), Decimal("999.99")], pa.decimal128(5, 2)),
        "long": pa.array([Decimal("-0." + "9" * 38), Decimal(0)], pa.decimal128(38, 38)),
        "string": pa.array(["", "null", '\0\r\n"\\\u2028😀', "2024-01-01T00:00:00Z", "007"]),
        "binary": pa.array([b"", bytes(range(256)), b"\xff"]),
        "date": pa.array([date.min, date.max, date(1582, 10, 10)]),
        "time": pa.array(times, pa.timestamp("us", "UTC")),
        "by int": pa.array([[(-1, "a"), (2, None)], []], pa.map_(pa.int64(), pa.string())),
        "by text": pa.array([[("", 1.5), ("a", 2), ("A", 3)]], pa.map_(pa.string(), pa.float64())),
        "by day": pa.array([[(date.min, b"\0")]], pa.map_(pa.date32(), pa.binary())),
        "in\nside": pa.array([{"a.b": [[1, None], [], None], "é \"'": b"x"}, {}], inner),
    }
    return pa.table(
        {"n": range(3001)}
        | {k: pa.concat_arrays([v, pa.nulls(3001 - len(v), v.type)]) for k, v in columns.items()}
    )


@ROUTES
def test_every_type_survives(weir: Weir, route: tuple[str, ...]) -> None:
    table = every_type()
    weir.write("in", parquet(table, row_group_size=1000))
    out = converted(weir, "in", *route)
    assert out.column_names == table.column_names
    for name in table.column_names:
        assert out[name].type == table[name].type, name
        assert repr(out[name].to_pylist()) == repr(table[name].to_pylist()), name


@ROUTES
def test_lists_in_old_layouts(weir: Weir, route: tuple[str, ...]) -> None:
    weir.write("in", old_list_file(*OLD_LISTS))
    out = converted(weir, "in", *route)
    assert out.to_pydict() == {name: case.values for name, case in OLD_LISTS.items()}


def test_lists_in_old_layouts_are_loaded(weir: Weir) -> None:
    weir.write("in", old_list_file("n", "avro"))
    weir("load", "t", "in")
    rows = select(weir, "SELECT avro FROM t ORDER BY n")
    assert [row["avro"] for row in rows] == OLD_LISTS["avro"].values


@ROUTES
def test_types_that_weir_lacks(weir: Weir, route: tuple[str, ...]) -> None:
    wide = ["-12345678901234567890123456789012345678.00000000000000000000000000000000000001"]
    wide += ["0.5", "0", "-256", "100"]
    whole = datetime(2023, 11, 14, 22, 13, 20, 123456, UTC)
    exact = ["2023-11-14T22:13:20.123456789Z", "1969-12-31T23:59:59.999999999Z"]
    cases: dict[str, tuple[pa.Array, list[Any]]] = {
        "u8": (pa.array([255], pa.uint8()), [255]),
        "u32": (pa.array([2**32 - 1], pa.uint32()), [2**32 - 1]),
        "u64": (pa.array([2**64 - 1], pa.uint64()), [Decimal(2**64 - 1)]),
        "uuid": (pa.array([UUID(int=7).bytes], pa.uuid()), [str(UUID(int=7))]),
        "json": (pa.array(['{"a": 1.0}'], pa.json_()), ['{"a": 1.0}']),
        "time_us": (pa.array([3_723_000_001], pa.time64("us")), ["01:02:03.000001"]),
        "time_ns": (pa.array([3_723_000_000_001], pa.time64("ns")), ["01:02:03.000000001"]),
        "nanos": (pa.array([NANOS, -1], pa.timestamp("ns", "UTC")), exact),
        "whole": (pa.array([NANOS - 789], pa.timestamp("ns")), [whole]),
        "inside": (pa.array([[None, NANOS]], pa.list_(pa.timestamp("ns"))), [[None, exact[0]]]),
        "wide": (pa.array(map(Decimal, wide), pa.decimal256(76, 38)), wide),
        "nothing": (pa.nulls(1), [None]),
    }
    columns = {
        k: pa.concat_arrays([v, pa.nulls(5 - len(v), v.type)]) for k, (v, _) in cases.items()
    }
    for is_int96 in (False, True):
        weir.write("in", parquet(columns, use_deprecated_int96_timestamps=is_int96))
        out = converted(weir, "in", *route).to_pydict()
        assert "_extra" not in out
        for name, (_, expected) in cases.items():
            assert out[name][: len(expected)] == expected, name


def test_intervals_and_far_times(weir: Weir, db: duckdb.DuckDBPyConnection) -> None:
    values = "INTERVAL '1 month 2 days 3.004 seconds' AS i, DATE '12000-01-02' AS d"
    db.execute(f"COPY (SELECT {values}) TO '{weir.folder}/in' (FORMAT parquet)")
    expected = {"i": "1 month 2 days 00:00:03.004", "d": "12000-01-02"}
    assert json.loads(weir("convert", "in", "-o", "-", "-f", "jsonl").out) == expected
    weir("load", "t", "in")
    (row,) = select(weir, "FROM t")
    assert (row["d"], json.loads(row["_extra"])) == (None, {"d": expected["d"]})


@ROUTES
def test_a_time_without_a_zone_is_in_the_given_one(weir: Weir, route: tuple[str, ...]) -> None:
    noon = datetime(2024, 1, 1, 12)
    kinds = {"local": ("ms",), "nanos": ("ns",), "utc": ("us", "UTC")}
    weir.write("in", parquet({k: pa.array([noon], pa.timestamp(*v)) for k, v in kinds.items()}))
    (row,) = converted(weir, "in", "--timezone", "Asia/Tokyo", *route).to_pylist()
    assert [row[name].hour for name in kinds] == [3, 3, 12]


@ROUTES
def test_odd_names_are_treated_as_keys_are(convert: Convert, route: tuple[str, ...]) -> None:
    odd = {"Zone": 1, "zone": 2, "": 3, "a\0b": 4, "\x010": 5, "zone_1": 6, "filename": 7}
    row = {"n": 0, "_extra": "x", "file_row_number": 8, "s": odd} | odd
    ours = convert(parquet(pa.Table.from_pylist([row])), *route)
    assert ours.table.equals(convert(json_lines(row)).table)


EVENTS = [
    {
        "id": n,
        "at": f"2024-01-0{1 + n % 2}T23:00:00Z",
        "who": {"name": "a,b"[: n % 4], "age": n % 5 or None},
        "tags": [{"key": f"k{i}", "value": {"int_value": i}} for i in range(n % 3)],
    }
    for n in range(12)
]


@pytest.mark.parametrize(
    "options",
    [
        "-f jsonl",
        "-f csv",
        "-f jsonl --flatten",
        "-f jsonl --unnest tags --drop-empty",
        "-f csv --pivot tags",
        "-f jsonl --select who.name --select n:int=.tags|length --select file=$path",
        "-f jsonl --raw text",
        "-f jsonl --raw text --select id",
        "-f jsonl --schema id:string,who:struct<age:boolean>",
        "-f jsonl --schema id:double --evolve",
        "-f csv --partition-by id",
        "-f csv --partition-by file=$path --partition-time at:day --timezone Asia/Tokyo",
    ],
)
def test_options_give_what_they_give_for_json(weir: Weir, options: str) -> None:
    text = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in EVENTS)
    outputs = []
    for content in (text, parquet(pa.Table.from_pylist(EVENTS))):
        weir.write("in", content)
        weir("convert", "in", "-o", "out/", "--overwrite", *options.split())
        files = filter(Path.is_file, (weir.folder / "out").rglob("*"))
        outputs.append(sorted((path.parent, path.read_text()) for path in files))
    assert outputs[0]
    assert outputs[0] == outputs[1]


def test_files_are_matched_by_name_and_no_value_is_lost(weir: Weir) -> None:
    first = {
        "id": pa.array([1], pa.int32()),
        "geo": [{"city": "Oslo", "zip": 1}],
        "real": [2**53 + 1],
        "text": [7],
        "money": pa.array([Decimal("1.25")], pa.decimal128(3, 2)),
        "shape": [[1]],
        "late": pa.nulls(1),
    }
    second = {
        "late": [[True]],
        "shape": ["flat"],
        "money": [100],
        "text": ["007"],
        "real": [0.5],
        "geo": [{"zip": 2, "metro": "m", "city": "Rome"}],
        "ID": [2**40],
    }
    weir.write("in/day=1/a[1]*.gz", parquet(first))
    weir.write("in/day=2/b", parquet(second))
    weir.write("in/_SUCCESS", "")
    assert converted(weir, "in").to_pydict() == {
        "id": [1, 2**40],
        "geo": [{"city": "Oslo", "zip": 1, "metro": None}, second["geo"][0]],
        "real": [2.0**53, 0.5],
        "text": ["7", "007"],
        "money": [Decimal("1.25"), Decimal(100)],
        "shape": [[1], None],
        "late": [None, [True]],
        "_extra": [f'{{"real":{2**53 + 1}}}', '{"shape":"flat"}'],
    }
    printed = " ".join(weir("schema", "in/*/*").out.split())
    assert "money decimal(21,2)" in printed
    assert "day" not in printed


@ROUTES
def test_many_files_keep_their_order(weir: Weir, route: tuple[str, ...]) -> None:
    for part, rows in enumerate([range(0), range(90_000), range(0), range(90_000, 200_000)]):
        weir.write(f"in/{part}", parquet({"n": pa.array(rows, pa.int64())}, compression="zstd"))
    out = converted(weir, "in", "--threads", 2, "--memory", "128MB", *route)
    assert out["n"].to_pylist() == list(range(200_000))


@ROUTES
def test_standard_input(weir: Weir, route: tuple[str, ...]) -> None:
    content = parquet({"n": range(300_000)})
    assert len(content) > 2**20
    assert converted(weir, "-", *route, stdin=content)["n"].to_pylist() == list(range(300_000))
    assert weir("schema", "-", stdin=content).out.split() == ["n", "bigint"]


def test_a_bucket(weir: Weir, bucket: Bucket) -> None:
    bucket.put("in/a?[1]", parquet({"id": [1]}))
    bucket.put("in/b", parquet({"id": [2], "at": pa.array([NANOS], pa.timestamp("ns"))}))
    out = converted(weir, f"{bucket.url}/in/")
    assert out.to_pydict() == {"id": [1, 2], "at": [None, "2023-11-14T22:13:20.123456789Z"]}
    weir("load", "t", f"{bucket.url}/in/")
    assert "already loaded" in weir("load", "t", f"{bucket.url}/in/").err
    assert loaded_ids(weir) == [1, 2]


def test_a_table_keeps_the_types_and_evolves(weir: Weir) -> None:
    day = date(2024, 2, 29)
    weir.write("in/1", parquet({"id": pa.array([1], pa.int16()), "a-day": [day], "x": [None]}))
    weir("load", "t", "in")
    weir.write("in/2", parquet({"x": [b"\xff"], "a-day": ["soon"], "id": [2]}))
    assert "Skipped in/1: already loaded" in weir("load", "t", "in").err
    weir.write("more.json", json_lines({"id": 3, "a-day": "2024-03-01"}))
    weir("load", "t", "more.json")
    assert loaded_ids(weir) == [1, 2, 3]
    columns = "typeof(id) AS i, typeof(a_day) AS d, typeof(x) AS b, a_day, hex(x) AS x, _extra"
    types = {"i": "SMALLINT", "d": "DATE", "b": "BLOB"}
    assert select(weir, f"SELECT {columns} FROM t ORDER BY id") == [
        types | {"a_day": "2024-02-29", "x": None, "_extra": None},
        types | {"a_day": None, "x": "FF", "_extra": '{"a-day":"soon"}'},
        types | {"a_day": "2024-03-01", "x": None, "_extra": None},
    ]


def test_a_declared_table_does_not_evolve(weir: Weir) -> None:
    weir.write("1", parquet({"id": [1]}))
    weir.write("2", parquet({"id": [2], "new": [0.5]}))
    weir("load", "t", "1", "--schema", "id int")
    weir("load", "t", "2")
    assert select(weir, "FROM t WHERE id = 2") == [{"id": 2, "_extra": '{"new":0.5}'}]


def test_json_and_parquet_in_one_run_are_refused(weir: Weir) -> None:
    weir.write("a", parquet({"id": [1]}))
    weir.write("b", json_lines({"id": 2}))
    err = weir("convert", "a", "b", "-o", "out/", status=1).err
    assert "cannot read b as Parquet: it is another kind of file" in err
    assert "a is not JSON, but a Parquet" in weir("convert", "b", "a", "-o", "out/", status=1).err
    assert weir.listing() == ["a", "b"]


@pytest.mark.parametrize("damage", ["magic", "cut", "length", "footer", "page"])
def test_a_damaged_file_fails_the_run(weir: Weir, damage: str) -> None:
    good = parquet({"id": range(5000)})
    footer = len(good) - 8 - int.from_bytes(good[-8:-4], "little")
    bad = {
        "magic": good[:4],
        "cut": good[:-100],
        "length": good[:-8] + b"\xff\xff\xff\x7fPAR1",
        "footer": good[:footer] + b"\xff" * 40 + good[footer + 40 :],
        "page": good[:4] + b"\xff" * 40 + good[44:],
    }
    weir.write("in/a", good)
    weir.write("in/b", bad[damage])
    for command in (("convert", "in", "-o", "out/"), ("load", "t", "in")):
        err = weir(*command, status=1).err
        assert "cannot read in/b as Parquet" in err
        assert "/proc" not in err
    assert not list(weir.folder.rglob("*.parquet"))


def test_a_note_names_the_row(weir: Weir) -> None:
    weir.write("in/a", parquet({"tags": [[{"key": "k", "value": 1}]]}))
    weir.write("in/b", parquet({"tags": [[]] * 30_000 + [[{"key": "k", "value": "x"}]]}))
    assert "at in/b line 30001" in weir("schema", "in", "--pivot", "tags").err


@ROUTES
def test_memory_stays_within_the_limit(weir: Weir, route: tuple[str, ...]) -> None:
    """400 MB of values. The peak is read from the live process, which is still writing its output."""
    weir.binary = ROOT / "build" / "weir"  # A sanitizer has memory of its own.
    group = pa.table({"n": range(20_000), "text": [f"{n:01000}" for n in range(20_000)]})
    with pq.ParquetWriter(weir.folder / "in", group.schema, compression="zstd") as writer:
        for _ in range(20):
            writer.write_table(group)
    process = weir.start("convert", "in", "-o", "-", "--memory", "200MB", *route)
    assert process.stdout
    assert os.read(process.stdout.fileno(), 4) == b"PAR1"
    status = Path(f"/proc/{process.pid}/status").read_text()
    weir.finish(process)
    assert int(status.split("VmHWM:")[1].split()[0]) * 1024 < 200e6
