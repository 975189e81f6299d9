"""`convert` to CSV and JSON Lines, and --flatten."""

import csv
import gzip
import io
import json
import random
import struct
from decimal import Decimal

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

from support.conversion import json_lines, values_of

NESTED = json_lines(
    {"id": 2**63 - 1, "geo": {"city": 'a,"b"\nc', "at": {"lat": 0.1}}, "tags": ["x", None]},
    {"id": -1, "geo": {"city": ""}},
)


def convert(weir, text, out, *args, status=0):
    weir.write("in.json", text)
    return weir("convert", "in.json", "-o", out, *args, status=status)


def unpack(path):
    if path.suffix == ".zst":
        return pa.input_stream(path, compression="zstd").read()
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def cells(data, **dialect):
    return list(csv.reader(io.StringIO(data.decode(), newline=""), **dialect))


@pytest.mark.parametrize("ending", ["", ".gz", ".zst"])
def test_csv_is_flat_and_exact(weir, ending):
    convert(weir, NESTED, f"o.csv{ending}")
    assert unpack(weir.folder / f"o.csv{ending}") == (
        b"id,geo_city,geo_at_lat,tags\r\n"
        b'9223372036854775807,"a,""b""\nc",0.1,"[""x"",null]"\r\n'
        b'-1,"",,\r\n'
    )


def test_jsonl_keeps_the_shape_unless_flattened(weir):
    nested = convert(weir, NESTED, "-", "--format", "jsonl").out
    assert json.loads(nested.splitlines()[1]) == {
        "id": -1,
        "geo": {"city": "", "at": None},
        "tags": None,
    }
    flat = convert(weir, NESTED, "-", "--format", "jsonl", "--flatten").out
    assert list(json.loads(flat.splitlines()[0])) == ["id", "geo_city", "geo_at_lat", "tags"]


def test_columns_that_flatten_to_one_name_all_survive(weir):
    record = {"a_b_c": 1, "a": {"b_c": 2, "b": {"c": 3}}, "a_b_c_2": 4, "": {"x": 5}}
    convert(weir, json_lines(record), "o.parquet", "--flatten")
    assert pq.read_table(weir.folder / "o.parquet").to_pylist() == [
        {"a_b_c_3": 1, "a_b_c": 2, "a_b_c_4": 3, "a_b_c_2": 4, "unnamed_x": 5}
    ]


def test_a_flat_column_that_names_folders_is_not_repeated(weir):
    records = json_lines(*({"geo": {"city": "ab"[n % 2], "n": n}} for n in range(4)))
    convert(weir, records, "o/", "--format", "csv", "--partition-by", "geo.city")
    (part,) = (weir.folder / "o" / "geo_city=b").iterdir()
    assert cells(part.read_bytes()) == [["geo_n"], ["1"], ["3"]]


@pytest.mark.parametrize("schema", [[], ["--schema", "n int, s struct<a:int>"]])
@pytest.mark.parametrize("piped", [False, True])
def test_extra_is_there_only_if_a_row_needs_it(weir, schema, piped):
    clean = "".join(f'{{"n":{n},"s":{{"a":1}}}}\n' for n in range(200_000))
    expected = [[str(n), "1"] for n in range(200_000)]
    for text, rows in (
        (clean, [["n", "s_a"], *expected]),
        (
            clean + '{"s":7}\n',
            [["n", "s_a", "_extra"], *([*row, ""] for row in expected), ["", "", '{"s":7}']],
        ),
    ):
        weir.write("in.json", text)
        args = ("convert", "-" if piped else "in.json", "-o", "o.csv.gz", "--overwrite", *schema)
        weir(*args, stdin=text.encode() if piped else b"")
        assert cells(unpack(weir.folder / "o.csv.gz")) == rows


def test_rejects_are_counted_once_when_extra_starts_the_run_again(weir):
    done = convert(weir, 'oops\n{"n":1}\n{"n":"x"}\n', "o.csv", "--schema", "n int", status=3)
    assert "1 record rejected" in done.err
    assert len((weir.folder / "o.csv.rejects.jsonl").read_text().splitlines()) == 1


@pytest.mark.parametrize(
    ("out", "args", "expected"),
    [
        ("o.tsv", [], b'a\tb\r\n1,2;3\t"x\ty"\r\n'),
        ("o.csv", ["--delimiter", ";", "--no-header"], b'"1,2;3";x\ty\r\n'),
        ("o.txt", ["--format", "csv", "--delimiter", "tab", "--no-header"], b'1,2;3\t"x\ty"\r\n'),
    ],
)
def test_delimiters_and_headers(weir, out, args, expected):
    convert(weir, json_lines({"a": "1,2;3", "b": "x\ty"}), out, *args)
    assert (weir.folder / out).read_bytes() == expected
    weir("query", "SELECT '1,2;3' AS a, 'x\ty' AS b", "-o", out, "--overwrite", *args)
    assert (weir.folder / out).read_bytes() == expected


AWKWARD = ["a,b", 'say "hi"', "one\ntwo", "cr\r", "\r\n", " pad ", "NULL", "東京"]


@pytest.mark.parametrize("name", ["csv", "excel"])
def test_awkward_values_and_names_read_back_and_a_missing_field_is_empty(weir, name):
    records = [{'k,"\n': text, "n": -(2**63) + n} for n, text in enumerate(AWKWARD)]
    done = convert(weir, json_lines(*records, {"n": None}), "-", "--format", name)
    assert cells(done.stdout.removeprefix("\ufeff".encode())) == [
        list(records[0]),
        *([str(value) for value in record.values()] for record in records),
        ["", ""],
    ]


@pytest.mark.parametrize("name", ["csv", "jsonl"])
def test_doubles_have_the_fewest_digits_that_read_back(weir, name):
    draw = random.Random(1)
    numbers = [2.0**power for power in range(-1074, 1024)] + [0.1 + 0.2, 1e23, -1e-7, 1e15]
    for _ in range(3000):
        numbers += struct.unpack("d", struct.pack("Q", draw.randrange(0x7FF << 52)))
        numbers.append(round(draw.uniform(-1e4, 1e4), draw.randrange(14)))
    text = values_of(*map(repr, numbers))
    lines = convert(weir, text, "-", "--format", name, "--schema", "v double").out.split()
    printed = lines[1:] if name == "csv" else [line[len('{"v":') : -1] for line in lines]
    assert list(map(Decimal, printed)) == [Decimal(repr(number)) for number in numbers]


@pytest.mark.parametrize(
    ("name", "codec", "out"),
    [
        *((name, codec, f"o.{name}") for name in ("parquet", "orc") for codec in ("zstd", "gzip")),
        *(
            (name, codec, f"o.{extension}{ending}")
            for name, extension in (("csv", "csv"), ("excel", "csv"), ("jsonl", "jsonl"))
            for codec, ending in (("none", ""), ("gzip", ".gz"), ("zstd", ".zst"))
        ),
    ],
)
def test_a_query_prints_and_saves_what_convert_writes(weir, name, codec, out):
    records = [{"n": 2**63 - 1, "s": text, "d": 0.1, "a": [1, None]} for text in AWKWARD]
    text, options = json_lines(*records, {}), ("--format", name, "--compression", codec)
    convert(weir, text, "in.parquet")
    convert(weir, text, f"converted/{out}", *options)
    weir("query", "FROM 'in.parquet'", "-o", out, *options)
    weir.write(f"printed/{out}", weir("query", "FROM 'in.parquet'", *options).stdout)
    read = {"parquet": pq.read_table, "orc": pyarrow.orc.read_table}.get(name, unpack)
    expected = read(weir.folder / "converted" / out)
    assert read(weir.folder / out) == read(weir.folder / "printed" / out) == expected


def test_a_number_that_holds_the_delimiter_is_quoted(weir):
    done = convert(weir, '{"a":1.5,"b":"\\\\."}', "-", "--format", "csv", "--delimiter", ".")
    assert done.stdout == b'a.b\r\n"1.5"."\\."\r\n'


def test_excel_keeps_formulas_as_text(weir):
    convert(weir, json_lines({"=k": {"v": "=1+1"}, "n": -1}), "o.csv", "--format", "excel")
    assert (weir.folder / "o.csv").read_bytes() == b'\xef\xbb\xbf"\'=k_v",n\r\n"\'=1+1",-1\r\n'


def test_each_file_of_a_folder_is_whole(weir):
    records = json_lines(*({"n": n, "s": f"{n * 7919 % 100_003:x}"} for n in range(100_000)))
    convert(weir, records, "o/", "--format", "csv", "--compression", "gzip", "--file-size", "100KB")
    files = [cells(unpack(path)) for path in (weir.folder / "o").glob("part-*.csv.gz")]
    assert len(files) > 1
    assert all(rows[0] == ["n", "s"] for rows in files)
    assert sorted(int(row[0]) for rows in files for row in rows[1:]) == list(range(100_000))


@pytest.mark.parametrize("out", ["o.jsonl.gz", "o.jsonl.zst"])
def test_no_rows_still_make_a_compressed_file(weir, out):
    convert(weir, "", out)
    assert (weir.folder / out).stat().st_size > 0
    assert unpack(weir.folder / out) == b""


@pytest.mark.parametrize(
    ("out", "args", "says"),
    [
        ("o.txt", [], "or give --format"),
        ("o.csv", ["--format", "jsonl"], "does not suit"),
        ("o.parquet.gz", [], "does not suit"),
        ("o.csv", ["--compression", "gzip"], "does not suit"),
        ("o/", ["--format", "csv", "--compression", "snappy"], "gzip, zstd or none"),
        ("o.jsonl", ["--no-header"], "for csv and excel"),
        ("o.csv", ["--delimiter", '"'], "no quote"),
        ("o.csv", ["--delimiter", "||"], "one ASCII"),
        ("o/", ["--format", "cvs"], "csv"),
    ],
)
def test_wrong_calls(weir, out, args, says):
    assert says in convert(weir, NESTED, out, *args, status=2).err
    assert weir.listing() == ["in.json"]
