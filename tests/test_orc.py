"""ORC from `convert`, `query` and Firehose streams, read by PyArrow."""

import io
import json
import math
from datetime import date, datetime
from decimal import Decimal
from itertools import accumulate, batched, pairwise

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

from support.conversion import json_lines, values_of
from support.firehose import Delivery, keys_from
from support.generate import Generator
from support.oracle import exact
from support.orc import Layout, message, signed, varints

OPENX = {"OpenXJsonSerDe": {}}
CODECS = {"snappy": "SNAPPY", "zstd": "ZSTD", "gzip": "ZLIB", "none": "UNCOMPRESSED"}


def to_orc(weir, text, *args, out="o.orc", **options):
    weir.write("in.json", text)
    weir("convert", "in.json", "-o", out, "--overwrite", *args, **options)
    return weir.folder / out


def read(source):
    table = pyarrow.orc.ORCFile(source).read()
    table.validate(full=True)
    return table


def assert_same_as_parquet(weir, text, *args):
    """Returns the ORC file."""
    expected = pq.read_table(to_orc(weir, text, *args, out="o.parquet"))
    table = read(path := to_orc(weir, text, *args))
    assert table.column_names == expected.column_names
    found = table.cast(expected.schema)
    assert found.equals(expected) or repr(found.to_pylist()) == repr(expected.to_pylist())
    return path


SCALARS = [
    ("boolean", pa.bool_(), {"true": True, "false": False}),
    ("tinyint", pa.int8(), {"-128": -128, "127": 127}),
    ("smallint", pa.int16(), {"-32768": -32768, "32767": 32767}),
    ("int", pa.int32(), {str(n): n for n in (-(2**31), 2**31 - 1)}),
    ("bigint", pa.int64(), {str(n): n for n in (-(2**63), 2**63 - 1, 0, -1, 2**53 + 1)}),
    ("float", pa.float32(), {"1.5": 1.5, '"-Infinity"': -math.inf, "-0.0": -0.0}),
    ("double", pa.float64(), {"0.1": 0.1, "5e-324": 5e-324, '"NaN"': math.nan}),
    ("decimal(18,2)", pa.decimal128(18, 2), {t: Decimal(t) for t in ("-0.01", "9" * 16 + ".99")}),
    ("decimal(38,0)", pa.decimal128(38, 0), {t: Decimal(t) for t in ("9" * 38, "-" + "9" * 38)}),
    ("string", pa.string(), {'""': "", '"a\\u0000東🍣"': "a\0東🍣"}),
    ("binary", pa.binary(), {'""': b"", '"AP8="': b"\0\xff"}),
    ("date", pa.date32(), {'"0001-01-01"': date.min, '"9999-12-31"': date.max}),
    (
        "timestamp",
        pa.timestamp("ns"),
        {'"2022-03-28T10:02:03.000004+09:00"': datetime(2022, 3, 28, 1, 2, 3, 4)},
    ),
]


@pytest.mark.parametrize(("kind", "arrow", "values"), SCALARS, ids=[each[0] for each in SCALARS])
def test_every_type(weir, kind, arrow, values):
    table = read(to_orc(weir, values_of("null", *values, "null"), "--schema", f"v {kind}"))
    assert table.schema == pa.schema({"v": arrow})
    assert exact(table["v"].to_pylist()) == exact([None, *values.values(), None])


def test_nulls_at_every_level(weir):
    maps = [None, {}, {"k": None}, {"k": []}, {"k": [None, 1], "": [2]}]
    elements = [None, {"m": None}, *({"m": m} for m in maps)]
    values = [None, {"a": None}, {"a": []}, *({"a": [e]} for e in elements), {"a": elements}, None]
    schema = "v struct<a:array<struct<m:map<string,array<int>>>>>"
    table = read(to_orc(weir, values_of(*map(json.dumps, values)), "--schema", schema))
    assert table["v"].to_pylist(maps_as_pydicts="strict") == values


def test_names_are_kept_as_they_are(weir):
    record = {"a.b": 1, "with space": {"`:<,": 2}, "名前": 3}
    assert read(to_orc(weir, json_lines(record))).to_pylist() == [record]


def test_times_do_not_depend_on_the_machines_zone_or_its_zone_files(weir):
    texts = ["1900-01-01T00:00:00.000001", "1969-12-31T23:59:58.500000", "1969-12-31T23:59:59"]
    texts += ["1969-12-31T23:59:59.000999", "1970-01-01T00:00:00.001", "2014-12-31T23:59:59.999999"]
    data = values_of(*(f'"{text}Z"' for text in texts))
    # liborc by itself would look for its zones under CONDA_PREFIX, and find none.
    elsewhere = {"TZ": "America/New_York", "TZDIR": "", "CONDA_PREFIX": str(weir.folder)}
    path = to_orc(weir, data, "--schema", "v timestamp", env=elsewhere)
    assert read(path)["v"].to_pylist() == [datetime.fromisoformat(text) for text in texts]


def test_the_last_second_of_1969_stays_in_1969(weir):
    path = to_orc(weir, values_of('"1969-12-31T23:59:59.999Z"'), "--schema", "v timestamp")
    assert read(path)["v"].to_pylist() == [datetime(1969, 12, 31, 23, 59, 59)]


def test_a_tzdir_without_zones_is_an_error_that_leaves_nothing(weir):
    weir.write("in.json", values_of("1"))
    done = weir("convert", "in.json", "-o", "o.orc", env={"TZDIR": str(weir.folder)}, status=1)
    assert "TZDIR" in done.err
    assert weir.listing() == ["in.json"]


@pytest.mark.parametrize("seed", range(24))
def test_it_holds_what_parquet_holds(weir, seed):
    random = Generator(seed)
    schema = random.struct(3, 10)
    text = "\n".join(random.records(schema, 300, "lines"))
    codec = list(CODECS)[seed % len(CODECS)]
    path = assert_same_as_parquet(weir, text, "--schema", schema.columns(), "--compression", codec)
    assert pyarrow.orc.ORCFile(path).compression == CODECS[codec]


def test_stripes_from_two_threads_are_in_order_and_have_their_own_statistics(weir):
    count = 400_000
    text = "".join(f'{{"n":{n},"s":"{n:040}","a":[{n},null]}}\n' for n in range(count))
    path = assert_same_as_parquet(weir, text, "--threads", 2, "--memory", "64MB")
    assert read(path)["n"].to_pylist() == list(range(count))
    layout = Layout(path.read_bytes())
    assert len(layout.stripes) > 4
    starts = accumulate((stripe[5][0] for stripe in layout.stripes), initial=0)
    ranges = [*pairwise(starts), (0, count)]
    for (start, end), columns in zip(
        ranges, [*layout.stripe_statistics, layout.statistics], strict=True
    ):
        _, n, s, _, element = columns
        assert [column[1][0] for column in columns] == [end - start] * 5
        assert [column[10][0] for column in columns] == [0, 0, 0, 0, 1]
        assert bounds(n, 2, signed) == bounds(element, 2, signed) == [start, end - 1]
        assert bounds(s, 4, int) == [start, end - 1]


def bounds(statistics, field, parse=lambda value: value, ids=(1, 2)):
    for_type = message(statistics[field][0])
    return [parse(value) for each in ids for value in for_type[each]]


@pytest.mark.parametrize(
    ("kind", "values", "found_by", "expected"),
    [
        ("bigint", [5, -(2**63), 2**63 - 1], (2, signed), [-(2**63), 2**63 - 1]),
        ("int", [None], (2, signed), []),
        ("float", [-1.5, 0.25, -2], (3,), [-2.0, 0.25]),
        ("double", [0.0], (3,), [-0.0, 0.0]),
        ("double", ["NaN", 1], (3, float, (1, 2, 3)), [-math.inf, math.inf, math.nan]),
        ("string", ["a\0b", "a\0a", "a\0c"], (4,), [b"a\0a", b"a\0c"]),
        ("string", ["é", "z", ""], (4,), [b"", "é".encode()]),
        ("string", ["東" * 9999], (4, bytes.decode), ["東" * 21, "東" * 20 + chr(ord("東") + 1)]),
        ("boolean", [True, False, True], (5, varints), [[2]]),
        ("decimal(30,2)", [10, -0.5, 9], (6,), [b"-0.50", b"10.00"]),
        ("date", ["1970-01-03", "1969-12-31"], (7, signed), [-1, 2]),
        (
            "timestamp",
            ["1969-12-31T23:59:58.0005Z", "1970-01-01T00:00:01.0025Z"],
            (9, signed, (3, 4)),
            [-2000, 1002],
        ),
    ],
)
def test_statistics(weir, kind, values, found_by, expected):
    path = to_orc(weir, values_of(*map(json.dumps, values)), "--schema", f"v {kind}")
    layout = Layout(path.read_bytes())
    ((_, of_rows),) = layout.row_index(0, 1)
    for statistics in (layout.statistics[1], layout.stripe_statistics[0][1], of_rows):
        assert exact(bounds(statistics, *found_by)) == exact(expected)
        assert statistics[1] == [len(values) - values.count(None)]


def test_strings_that_no_bound_exceeds_are_not_taken_for_nulls(weir):
    path = to_orc(weir, values_of('"a"', json.dumps("\U0010ffff" * 30)), "--schema", "v string")
    layout = Layout(path.read_bytes())
    ((_, of_rows),) = layout.row_index(0, 1)
    for statistics in (layout.statistics[1], layout.stripe_statistics[0][1], of_rows):
        assert statistics == {1: [2], 10: [0]}
    assert read(path)["v"].to_pylist() == ["a", "\U0010ffff" * 30]


def test_row_indexes_lead_to_the_same_bytes_whether_compressed_or_not(weir):
    records = [
        {"d": n / 7, "s": f"{n:x}" * 5, "few": "ab"[n % 2], "b": [n % 3 == 0] if n % 5 else None}
        for n in range(35_000)
    ]
    text = json_lines(*records)
    plain, packed = (
        Layout(to_orc(weir, text, "--compression", codec, "--threads", 1).read_bytes())
        for codec in ("none", "zstd")
    )
    assert len(packed.stripes) == 1
    plain_streams, packed_streams = plain.streams(0), packed.streams(0)
    # For each column, its streams' kinds and how many numbers follow the offset of each.
    present, data, length = 0, 1, 2
    shapes = [{data: 0}, {data: 0, length: 1}, {data: 1}, {present: 2, length: 1}, {data: 2}]
    for column, shape in enumerate(shapes, 1):
        entries = zip(plain.row_index(0, column), packed.row_index(0, column), strict=True)
        for (before, _), (after, _) in entries:
            for kind, more in shape.items():
                rest = packed.unpack(packed_streams[column, kind][after.pop(0) :])[after.pop(0) :]
                assert rest == plain_streams[column, kind][before.pop(0) :]
                assert [after.pop(0) for _ in range(more)] == [before.pop(0) for _ in range(more)]
            assert before == after == []
    groups = list(batched(records, 10_000, strict=False))
    found = [bounds(statistics, 3) for _, statistics in packed.row_index(0, 1)]
    assert found == [[group[0]["d"] or -0.0, group[-1]["d"]] for group in groups]
    found = [bounds(statistics, 5, varints) for _, statistics in packed.row_index(0, 5)]
    assert found == [[[sum(record["b"] == [True] for record in group)]] for group in groups]


@pytest.mark.parametrize("codec", CODECS)
def test_no_rows_still_make_a_file_with_its_columns(weir, codec):
    table = read(to_orc(weir, "", "--schema", "a int, b array<string>", "--compression", codec))
    assert (table.num_rows, table.column_names) == (0, ["a", "b"])


def test_no_rows_and_no_schema(weir):
    assert read(to_orc(weir, "")).num_rows == 0


@pytest.mark.parametrize("schema", [[], ["--schema", "n int, s struct<a:int>"]])
def test_extra_is_there_only_if_a_row_needs_it(weir, schema):
    clean = "".join(f'{{"n":{n},"s":{{"a":1}}}}\n' for n in range(150_000))
    args = ("convert", "-", "-o", "-", "--format", "orc", *schema)
    assert read(io.BytesIO(weir(*args, stdin=clean).stdout)).column_names == ["n", "s"]
    table = read(io.BytesIO(weir(*args, stdin=clean + '{"s":7}\n').stdout))
    assert table["n"].to_pylist() == [*range(150_000), None]
    assert table["_extra"].to_pylist() == [None] * 150_000 + ['{"s":7}']


def test_partitions_and_file_size(weir):
    records = ({"k": n % 3, "n": n, "s": f"{n * 7919 % 100_003:x}"} for n in range(90_000))
    options = ("--format", "orc", "--partition-by", "k", "--file-size", "100KB")
    folder = to_orc(weir, json_lines(*records), *options, out="o/")
    for k in range(3):
        tables = [read(path) for path in folder.glob(f"k={k}/part-*.orc")]
        assert len(tables) > 1
        assert sorted(pa.concat_tables(tables)["n"].to_pylist()) == list(range(k, 90_000, 3))


def test_to_s3(weir, bucket):
    weir("convert", "-", "-o", f"{bucket.url}/a.orc", stdin='{"a":1}')
    assert read(io.BytesIO(bucket.get("a.orc"))).to_pylist() == [{"a": 1}]


def test_a_query_saves_and_prints_it(weir):
    sql = """SELECT n, TIMESTAMP '1960-01-01 01:02:03.5' AS t, {'a': [n, NULL]} AS s,
             MAP {n: 'x'} AS m FROM range(25000) AS r(n)"""
    time = datetime(1960, 1, 1, 1, 2, 3, 500_000)
    rows = [{"n": n, "t": time, "s": {"a": [n, None]}, "m": [(n, "x")]} for n in range(25_000)]
    weir("query", sql, "-o", "o.orc")
    assert read(weir.folder / "o.orc").to_pylist() == rows
    assert weir("query", sql, "--format", "orc").stdout == (weir.folder / "o.orc").read_bytes()


@pytest.fixture
def d(serve):
    server = serve("--local-buckets", "buckets")
    return Delivery(server, server.client("firehose"), server.client("glue"), "logs")


TUNED = {
    "Compression": "NONE",
    "StripeSizeBytes": 2**26,
    "BlockSizeBytes": 2**28,
    "RowIndexStride": 10_000,
    "EnablePadding": False,
    "PaddingTolerance": 0.05,
    "BloomFilterColumns": ["id"],
    "BloomFilterFalsePositiveProbability": 0.05,
    "DictionaryKeyThreshold": 1,
    "FormatVersion": "V0_12",
}


@pytest.mark.parametrize(
    ("settings", "codec"),
    [({}, "SNAPPY"), ({"Compression": "ZLIB"}, "ZLIB"), (TUNED, "UNCOMPRESSED")],
)
def test_a_stream_feeds_an_orc_table(d, settings, codec):
    d.create_table({"id": "int", "s": "struct<at:timestamp>"}, keys={"k": "int"}, is_orc=True)
    prefix = "data/k=!{partitionKeyFromQuery:k}/"
    d.create(keys_from("{k:.k}"), serde=OPENX, orc=settings, Prefix=prefix)
    d.deliver(['{"k":1,"id":7,"s":{"at":"2022-03-28 01:02:03.5"}}', '{"k":2}', '{"k":2,"id":"x"}'])

    assert [key[-4:] for key in d.objects()] == [".orc"] * 2
    files = {name: pyarrow.orc.ORCFile(io.BytesIO(data)) for name, data in d.folders().items()}
    assert {file.compression for file in files.values()} == {codec}
    assert {name: file.read().to_pylist() for name, file in files.items()} == {
        "k=1": [{"id": 7, "s": {"at": datetime(2022, 3, 28, 1, 2, 3, 500_000)}}],
        "k=2": [{"id": None, "s": None}],
    }
    assert d.ledger() == {"records": 3, "landed": 2, "rejected": 1}
    partitions = d.glue.get_partitions(DatabaseName=d.name, TableName="t")["Partitions"]
    assert sorted(partition["Values"] for partition in partitions) == [["1"], ["2"]]
    assert "Trino" in d.server.weir("query", "FROM logs.t", status=1).err


def test_a_stream_and_its_table_must_agree_on_format_and_order(d):
    def refused(text, **options):
        with pytest.raises(d.firehose.exceptions.InvalidArgumentException, match=text):
            d.create(serde=OPENX, **options)

    d.create_table({"a": "int", "b": "int"})
    refused("writes orc .* whose format is parquet", orc={})
    table = d.table_input({"a": "int", "b": "int"}, is_orc=True)
    d.glue.update_table(DatabaseName=d.name, TableInput=table)
    refused("writes parquet .* whose format is orc")
    other = d.table_input({"b": "int", "a": "int"}, folder="other", is_orc=True) | {"Name": "u"}
    d.glue.create_table(DatabaseName=d.name, TableInput=other)
    refused("by position", orc={}, Prefix="other/")


def test_the_columns_of_an_orc_table_keep_their_places(d):
    def update(*names, is_orc=True):
        table = d.table_input(dict.fromkeys(names, "string"), is_orc=is_orc)
        d.glue.update_table(DatabaseName=d.name, TableInput=table)

    def refused(text, *names, **options):
        with pytest.raises(d.glue.exceptions.InvalidInputException, match=text):
            update(*names, **options)

    d.create_table({"a": "string"}, is_orc=True)
    d.create(serde=OPENX, orc={})
    d.deliver(['{"a":"1"}'])
    refused("must stay ORC", "a", is_orc=False)
    refused("by position", "b", "a")
    refused("must be the last", "a", "_extra", "b")
    update("a", "b", "_extra")
    refused("by position", "a", "b", "c", "_extra")
    d.deliver(['{"a":"2","b":"3","c":4}'])
    rows = [row for data in d.objects().values() for row in read(io.BytesIO(data)).to_pylist()]
    assert sorted(rows, key=len) == [{"a": "1"}, {"a": "2", "b": "3", "_extra": '{"c":4}'}]
    assert "out_of_range" not in d.ledger()
