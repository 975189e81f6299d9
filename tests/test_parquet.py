"""The Parquet that `weir convert` writes, as DuckDB, PyArrow and its own indexes describe it."""

import base64
import datetime as dt
import json
import math
import random
import struct
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.readers import duckdb_table, query
from support.thrift import read_struct

EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


def integer(bits):
    edge = 2 ** (bits - 1)
    return lambda r: r.choice([-edge, edge - 1, 0, r.randrange(-edge, edge) >> r.randrange(bits)])


def decimal(precision):
    return lambda r: Decimal(f"{r.randrange(1 - 10**precision, 10**precision)}e-2")


def text(r):
    start = r.choice(["", "", "https://example.com/", "é" * 31])
    return start + "".join(r.choices("ab\0\x7fÿ抹😀", k=r.choice([0, 1, 3, 8, 20, 70])))


SCALARS = {
    "boolean": (pa.bool_(), lambda r: r.random() < 0.5),
    "tinyint": (pa.int8(), integer(8)),
    "smallint": (pa.int16(), integer(16)),
    "int": (pa.int32(), integer(32)),
    "bigint": (pa.int64(), integer(64)),
    "float": (pa.float32(), lambda r: r.randrange(-(2**20), 2**20) / 64),
    "double": (pa.float64(), lambda r: r.uniform(-1e6, 1e6)),
    "decimal(9,2)": (pa.decimal128(9, 2), decimal(9)),
    "decimal(18,2)": (pa.decimal128(18, 2), decimal(18)),
    "decimal(38,2)": (pa.decimal128(38, 2), decimal(38)),
    "string": (pa.string(), text),
    "binary": (pa.binary(), lambda r: r.randbytes(r.choice([0, 2, 70]))),
    "date": (pa.date32(), lambda r: EPOCH.date() + dt.timedelta(r.randrange(-30000, 30000))),
    "timestamp": (
        pa.timestamp("us", "UTC"),
        lambda r: EPOCH + dt.timedelta(microseconds=r.randrange(-(10**15), 10**15)),
    ),
}


def as_json(value):
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def convert(weir, schema, rows, *options):
    weir.write("in.json", "".join(json.dumps(row, default=as_json) + "\n" for row in rows))
    weir("convert", "in.json", "--schema", schema, "-o", "out.parquet", "--threads", 1, *options)
    return weir.folder / "out.parquet"


def check_rows(db, path, rows, schema):
    expected = pa.Table.from_pylist(rows, schema)
    table = pq.read_table(path)
    assert table.schema == schema
    assert table.equals(expected)
    assert duckdb_table(db, path).cast(schema).equals(expected)


def random_type(r, depth):
    """Hive text, the Arrow type, and a function that makes values."""
    kind = r.choice(["scalar", "array", "map", "struct"]) if depth else "scalar"
    if kind == "scalar":
        hive = r.choice(list(SCALARS))
        arrow, fresh = SCALARS[hive]
        pool = [fresh(r) for _ in range(r.choice([0, 1, 3, 300]))]

        def make():
            return r.choice(pool) if pool else fresh(r)
    elif kind == "struct":
        fields = {f"f{i}": random_type(r, depth - 1) for i in range(r.randint(1, 3))}
        hive = "struct<" + ",".join(f"{name}:{f[0]}" for name, f in fields.items()) + ">"
        arrow = pa.struct([(name, f[1]) for name, f in fields.items()])

        def make():
            return {name: f[2]() for name, f in fields.items()}
    else:
        inner_hive, inner_arrow, inner = random_type(r, depth - 1)
        sizes = r.choice([[0], [1], [1, 2], [0, 1, 3], [0] * 90 + [70]])
        is_map = kind == "map"
        hive = f"map<string,{inner_hive}>" if is_map else f"array<{inner_hive}>"
        arrow = pa.map_(pa.string(), inner_arrow) if is_map else pa.list_(inner_arrow)

        def make():
            items = [inner() for _ in range(r.choice(sizes))]
            return {f"k{i}": item for i, item in enumerate(items)} if is_map else items

    nulls = r.choice([0, 0, 0, 0.005, 0.3, 0.3, 0.99, 1])
    return hive, arrow, lambda: None if r.random() < nulls else make()


@pytest.mark.parametrize("seed", range(8))
def test_random_tables_read_back(weir, db, simd, seed):
    r = random.Random(f"{simd} {seed}")
    types = {f"c{i}": random_type(r, r.randrange(5)) for i in range(24)}
    count = [1, 50, 700, 5000][seed % 4]
    rows = [{name: t[2]() for name, t in types.items()} for _ in range(count)]
    path = convert(weir, ",".join(f"{name} {t[0]}" for name, t in types.items()), rows)
    check_rows(db, path, rows, pa.schema([(name, t[1]) for name, t in types.items()]))
    for chunk in chunks(path):
        chunk.pages()


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "none"])
def test_every_type_has_its_values_and_statistics(weir, db, codec):
    r = random.Random(codec)
    types = {f"c{i}": pair for i, pair in enumerate(SCALARS.values())}
    rows = [{name: t[1](r) for name, t in types.items() if r.random() < 0.9} for _ in range(300)]
    schema = ",".join(f"{name} {hive}" for name, hive in zip(types, SCALARS, strict=True))
    path = convert(weir, schema, rows, "--compression", codec)
    check_rows(db, path, rows, pa.schema([(name, t[0]) for name, t in types.items()]))

    ids = [int(field.metadata[b"PARQUET:field_id"]) for field in pq.read_schema(path)]
    assert ids == list(range(1, len(types) + 1))
    group = pq.read_metadata(path).row_group(0)
    for i, (name, (arrow, _)) in enumerate(types.items()):
        values = [row[name] for row in rows if name in row]
        statistics = group.column(i).statistics
        assert group.column(i).compression == codec.upper().replace("NONE", "UNCOMPRESSED")
        assert statistics.null_count == len(rows) - len(values)
        assert statistics.min == min(values)
        if arrow in (pa.string(), pa.binary()):
            assert statistics.max >= max(values)
        else:
            assert statistics.max == max(values)


class Chunk:
    """A column chunk's Thrift structs, whose fields are known by their ids in parquet.thrift."""

    def __init__(self, data, group, index):
        self.data, self.rows, self.chunk = data, group[3], group[1][index]
        self.metadata = self.chunk[3]
        self.statistics = self.metadata[12]
        self.column_index = self.index(6) if 6 in self.chunk else None

    def index(self, field):
        index, end = read_struct(self.data, self.chunk[field])
        assert end == self.chunk[field] + self.chunk[field + 1]
        return index

    def pages(self):
        """Each data page's rows and encoding, once the offset index is seen to match the pages."""
        locations = self.index(4)[1]
        at = start = self.metadata.get(11, self.metadata[9])
        headers = []
        while at < start + self.metadata[7]:
            header, body = read_struct(self.data, at)
            if 5 in header:
                location = locations[len(headers)]
                assert (location[1], location[2]) == (at, body + header[3] - at)
                headers.append(header[5])
            at = body + header[3]
        assert at == start + self.metadata[7]
        assert sum(header[1] for header in headers) == self.metadata[5]
        starts = [location[3] for location in locations]
        assert starts[0] == 0
        ends = [*starts[1:], self.rows]
        return [(slice(a, b), h[2]) for a, b, h in zip(starts, ends, headers, strict=True)]


def chunks(path):
    data = path.read_bytes()
    metadata, end = read_struct(data, len(data) - 8 - int.from_bytes(data[-8:-4], "little"))
    assert end == len(data) - 8
    return [Chunk(data, group, i) for group in metadata[4] for i in range(len(group[1]))]


PLAIN, DELTA, DELTA_BYTES, DICTIONARY = 0, 5, 7, 8
UNORDERED, ASCENDING, DESCENDING = 0, 1, 2
LONG_COLUMNS = {  # type, the value in row i, encodings, boundary order
    "rising": ("bigint", lambda i: i * 3, {DELTA}, ASCENDING),
    "falling": ("double", lambda i: -i - 0.5, {PLAIN}, DESCENDING),
    "few": ("string", lambda i: f"v{i // 900 * 37 % 101}", {DICTIONARY}, None),
    "unique": ("string", lambda i: f"{i * 7919 % 10**6:x}", {DELTA_BYTES}, None),
    "fills_up": ("string", lambda i: f"{max(i, 4000):06}", {DICTIONARY, DELTA_BYTES}, ASCENDING),
    "fills_up_too": ("double", lambda i: max(i, 4000) / 2, {DICTIONARY, PLAIN}, ASCENDING),
    "gap": ("bigint", lambda i: None if 10 < i < 70000 else i % 3 << 40, {DICTIONARY}, None),
    "late": ("string", lambda i: None if i < 50000 else "x", {PLAIN, DICTIONARY}, ASCENDING),
    "lists": ("array<bigint>", lambda i: [i % 60000] * (i % 3), None, UNORDERED),
}


@pytest.mark.parametrize("name", LONG_COLUMNS)
def test_page_indexes_describe_the_pages(weir, db, name):
    hive, make, encodings, order = LONG_COLUMNS[name]
    values = [make(i) for i in range(90000)]
    path = convert(weir, f"x {hive}", [{"x": value} for value in values])
    assert pq.read_table(path)["x"].to_pylist() == values
    assert duckdb_table(db, path)["x"].to_pylist() == values

    [chunk] = chunks(path)
    pages, index = chunk.pages(), chunk.column_index
    assert len(pages) > 2
    assert encodings in (None, {encoding for _, encoding in pages})
    assert order in (None, index[4])
    nan_counts = (0, [0] * len(pages)) if hive == "double" else (None, None)
    assert (chunk.statistics.get(9), index.get(8)) == nan_counts
    plain = {"string": str.encode, "double": struct.Struct("<d").pack}.get(
        hive, struct.Struct("<q").pack
    )
    for i, (rows, _) in enumerate(pages):
        entries = [e for v in values[rows] for e in ((v or [None]) if "<" in hive else [v])]
        found = [entry for entry in entries if entry is not None]
        bounds = (plain(min(found)), plain(max(found))) if found else (b"", b"")
        assert (index[1][i], index[5][i]) == (not found, len(entries) - len(found))
        assert (index[2][i], index[3][i]) == bounds


@pytest.mark.parametrize("hive", ["float", "double"])
def test_filters_find_nan(weir, db, hive):
    rows = [{"x": math.nan if i == 30000 else i % 4} for i in range(50000)]
    path = convert(weir, f"x {hive}", rows)
    for condition in ("x > 5", "x = 'nan'", "isnan(x)", "x NOT BETWEEN 0 AND 3"):
        assert query(db, path, f"SELECT count(*) FROM t WHERE {condition}") == [(1,)], condition
    [chunk] = chunks(path)
    assert chunk.statistics == {3: 0}
    assert chunk.column_index is None


@pytest.mark.parametrize(("hive", "layout"), [("float", "<f"), ("double", "<d")])
def test_zero_bounds_cover_both_signs_and_infinities_are_values(weir, hive, layout):
    rows = [{"a": 0.0, "b": -0.0, "c": sign * math.inf} for sign in (1, -1)]
    path = convert(weir, f"a {hive}, b {hive}, c {hive}", rows)
    for chunk, edge in zip(chunks(path), (0.0, 0.0, math.inf), strict=True):
        assert chunk.statistics[6] == struct.pack(layout, -edge)
        assert chunk.statistics[5] == struct.pack(layout, edge)


def test_long_strings_get_short_true_bounds(weir, db):
    values = ["a" * 64, "a" * 65, "x" + "抹" * 40, "ÿ" * 50, "\ud7ff" * 30, "b" + "\x7f" * 99]
    row = {f"c{i}": value for i, value in enumerate([*values, "\U0010ffff" * 30])}
    path = convert(weir, ",".join(f"{name} string" for name in row), [row])
    *bounded, unbounded = chunks(path)
    for chunk, value in zip(bounded, values, strict=True):
        lower, upper = chunk.statistics[6], chunk.statistics[5]
        assert max(len(lower), len(upper)) <= 64
        assert lower.decode() <= value <= upper.decode()
        assert chunk.statistics[8] == (lower.decode() == value)
        assert chunk.statistics[7] == (upper.decode() == value)
    assert unbounded.statistics == {3: 0}
    for name, value in row.items():
        assert query(db, path, f"SELECT count(*) FROM t WHERE {name} = '{value}'") == [(1,)]


def test_values_larger_than_a_page(weir, db):
    rows = [{"s": "a", "n": []}, {"s": "b" * 3_000_000, "n": list(range(200_000))}, {"s": "a"}]
    path = convert(weir, "s string, n array<int>", rows)
    check_rows(db, path, rows, pa.schema([("s", pa.string()), ("n", pa.list_(pa.int32()))]))


def test_deep_nesting(weir):
    """PyArrow alone: the time that DuckDB takes doubles with each level of lists."""
    depth, values = 98, [[], [None], [1, 2]]
    for _ in range(depth - 1):
        values = [None, [], values]
    path = convert(weir, "x " + "array<" * depth + "int" + ">" * depth, [{"x": v} for v in values])
    assert pq.ParquetFile(path).read()["x"].to_pylist() == values


def test_no_rows_make_a_readable_file(weir, db):
    path = convert(weir, "a int, b array<string>", [])
    check_rows(db, path, [], pa.schema([("a", pa.int32()), ("b", pa.list_(pa.string()))]))
