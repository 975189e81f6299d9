"""How input is divided into records, and what becomes of the broken ones."""

import base64
import bz2
import gzip
import json
import lzma

import pytest

from support.conversion import json_lines
from support.generate import COMPRESSIONS, compress
from support.readers import arrow_table, read_rejects

RECORDS = [{"a": 1, "b": [{"a": 7}, {"a": 8}]}, {"a": 2, "b": None}, {"a": 3, "b": []}]
TEXTS = [json.dumps(record) for record in RECORDS]
FRAMED = {
    "lines": "\n".join(TEXTS) + "\n",
    "no last line end": "\n".join(TEXTS),
    "crlf": "\r\n".join(TEXTS) + "\r\n",
    "cr": "\r".join(TEXTS) + "\r",
    "blank lines": "\n\n \t\n" + "\n\r\n  \n".join(TEXTS) + "\n\n ",
    "leading and trailing space": "".join(f"  {text}\t \n" for text in TEXTS),
    "back to back": "".join(TEXTS),
    "spaced": " ".join(TEXTS),
    "indented": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "indented by nothing": "\n".join(json.dumps(record, indent=0) for record in RECORDS),
    "indented back to back": "".join(json.dumps(record, indent=2) for record in RECORDS),
    "array": json.dumps(RECORDS),
    "array after blank lines": "\n\n  " + json.dumps(RECORDS) + "\n\n",
    "array of lines": "[\n" + ",\n".join(TEXTS) + "\n]\n",
    "array with leading commas": "[" + "\n,".join(TEXTS) + "\n]\n",
    "indented array": json.dumps(RECORDS, indent=4),
    "array indented by nothing": json.dumps(RECORDS, indent=0),
    "byte-order mark": "\ufeff" + "\n".join(TEXTS),
    "byte-order mark and array": "\ufeff" + json.dumps(RECORDS),
}
with_and_without_schema = pytest.mark.parametrize(
    "options", [(), ("--schema", "a bigint")], ids=["inferred", "declared"]
)


@pytest.mark.parametrize("framing", FRAMED)
def test_framings_give_the_same_rows(convert, framing):
    for compression in COMPRESSIONS:
        data = compress(FRAMED[framing].encode(), compression)
        assert convert(data).whole_rows == RECORDS
        assert convert(data, piped=True).whole_rows == RECORDS


def test_compression_is_known_by_first_bytes_not_by_name(weir):
    weir.write("plain.json.gz", '{"a":1}')
    weir.write("gzip.zst", compress(b'{"a":2}', "gzip"))
    weir.write("zstd.txt", compress(b'[{"a":3}]', "zstd"))
    weir("convert", "plain.json.gz", "gzip.zst", "zstd.txt", "-o", "out.parquet")
    assert arrow_table(weir.folder / "out.parquet")["a"].to_pylist() == [1, 2, 3]


@with_and_without_schema
@pytest.mark.parametrize(
    "data", [b"", b" \r\n\n", b"\xef\xbb\xbf", b"[]", b"[\n]\n", gzip.compress(b"", mtime=0)]
)
def test_an_empty_input_is_no_error(convert, data, options):
    out = convert(data, *options)
    assert out.table.num_rows == 0
    assert out.sql("SELECT count(*) FROM t") == [(0,)]
    assert out.rejects == []


BROKEN_LINES = [
    '{"a":oops}',
    '{"a":9,}',
    "{'a':9}",
    "{a:9}",
    '{"a":9 "b":1}',
    '{"a":9,"b":[1,2}',
    '{"a":9,"b":{"a":9}',
    '{"a":9,"b":[{"a":9},{"a":9},',
    '{"a":oops,"b":[{"a":9},{"a":9}]}',
    '{"a":9,"b":"cut',
    '{"a":9,"b":"cut\\',
    '{"a":9,"b":"an "inner" quote"}',
    '{"a":9,"b":"one " quote"}',
    '{"a":9,"b":"a\ttab"}',
    '{"a":9,"b":',
    '{"a":9,"b"',
    '{"a":9,',
    '{"a":9',
    '{"',
    "{",
    '{"a":9,"b":"cut{"a":9}',
    '[{"a":9},{"a":9}]',
    '"{\\"a\\":9}"',
    "42",
    "null",
    "true",
    "}",
    "]",
    "Traceback (most recent call last):",
    '2024-01-01 INFO {"a":9}',
]


@with_and_without_schema
@pytest.mark.parametrize("line", BROKEN_LINES)
def test_a_broken_line_is_rejected_and_its_neighbours_land(convert, line, options):
    out = convert(f'{{"a":1}}\n{line}\n{{"a":2}}\n{{"a":3}}\n{line}', *options, status=3)
    assert out.whole_rows == [{"a": 1}, {"a": 2}, {"a": 3}]
    assert [(r["line"], r["record"].rstrip()) for r in out.rejects] == [(2, line), (5, line)]


INDENTED = '{\n  "a": oops,\n  "b": [\n    {\n      "a": 9\n    }\n  ]\n}'
FLUSH_LEFT = '{\n"a": oops,\n"b": [\n{\n"a": 9\n},\n{"a": 9}\n]\n}'


@with_and_without_schema
@pytest.mark.parametrize(
    ("before", "record", "after"),
    [
        ('{"a":1}', '{"a":oops,"b":{"a":9}}', '{"a":2}'),
        ('{"a":1} ', '{"s":"\\\\","a":oops}', ' {"a":2}'),
        ('{"a":1}\n', INDENTED, '\n{"a":2}'),
        ('{"a":1}', INDENTED, '{"a":2}'),
        ('{"a":1}\n', FLUSH_LEFT, '\n{"a":2}'),
        ('{"a":1}\r\n', FLUSH_LEFT.replace("\n", "\r\n"), '\r\n{"a":2}'),
        ('{"a":1}\n', '{\n  "a": 9,\n  "b": "cut', '\n{\n  "a": 2\n}'),
        ('{"a":1}\n', '{\n  "a": 9,\n  "b": [\n    {"a": 9},', '\n{\n  "a": 2\n}'),
        ('{"a":1}\n', '{"a":9,"b":"two\nlines"}', '\n{"a":2}'),
        ('{"a":1}\n', '{"a":oops,\n "b":[\n  {"a":9}\n ]}', '\n{"a":2}'),
        ('[{"a":1},', '{"a":oops,"b":[{"a":9}]}', ',{"a":2}]'),
        ('[{"a":1},', "42", ',{"a":2}]'),
        ('[{"a":1},', "null", ',{"a":2}]'),
        ('[{"a":1},', '"a,b"', ',{"a":2}]'),
        ('[{"a":1},', '[{"a":9}]', ',{"a":2}]'),
        ('[\n{"a":1},\n', INDENTED, ',\n{"a":2}\n]'),
        ('[{"a":1},{"a":2},', '{"a":9,"b":[{"a":9}', ""),
    ],
)
def test_where_a_broken_record_ends(convert, before, record, after, options):
    out = convert(before + record + after, *options, status=3)
    assert out.whole_rows == [{"a": 1}, {"a": 2}]
    assert [(r["line"], r["record"].rstrip()) for r in out.rejects] == [
        (before.count("\n") + 1, record)
    ]


def test_a_rejected_record_leaves_nothing_in_any_column(convert, simd):
    schema = "s string, xs array<struct<n:int,ys:array<string>>>, m map<string,int>"
    bad = '{"s":"no","new":1,"m":{"k":9},"xs":[{"n":"x","ys":["no"]},{"n":9,"ys":["no",oops]}]}\n'
    good = {"s": "yes", "xs": [{"n": 1, "ys": ["yes"]}], "m": {"k": 1}}
    out = convert((bad + json_lines(good) + bad + "{}\n") * 50, "--schema", schema, status=3)
    assert out.whole_rows == [good, dict.fromkeys(good)] * 50


def test_a_rejected_record_has_no_say_in_the_types(convert):
    out = convert('{"a":1}\n{"a":"text","ghost":1,"z":oops}\n', status=3)
    assert out.types == {"a": "bigint"}


def test_rejects_are_kept_with_file_line_and_reason(weir):
    weir.write("a.json", '{"a":1}\n\n{"a":"東\\q"}\n')
    weir.write("logs/b.json", compress(b'{\n"a":2\n}\n{"a":"caf\xe9"}\n', "gzip"))
    err = weir("convert", "a.json", "logs/b.json", "-o", "out/", status=3).err
    first, second = read_rejects(weir.folder / "out")
    assert f"a.json line 3: {first.pop('reason')}" in err
    assert f"logs/b.json line 4: {second['reason']}" in err
    assert "UTF-8" in second.pop("reason")
    assert first == {"file": "a.json", "line": 3, "record": '{"a":"東\\q"}'}
    encoded = base64.b64encode(b'{"a":"caf\xe9"}').decode()
    assert second == {"file": "logs/b.json", "line": 4, "record_base64": encoded}


def test_the_summary_shows_the_first_rejects_and_the_file_has_all(convert):
    out = convert('{"a":1}\n{"a":oops}\n' * 500, status=3)
    assert [reject["line"] for reject in out.rejects] == list(range(2, 1001, 2))
    assert "in.json line 2: " in out.err
    assert "500" in out.err
    assert len(out.err.splitlines()) < 30


def test_no_rejects_file_without_rejects(convert, weir):
    out = convert('{"a":1}')
    assert weir.listing() == ["in.json", out.path.name]


def test_a_record_does_not_run_on_into_the_next_file(weir):
    weir.write("1.json", '{"a":1}\n{"a":')
    weir.write("2.json", '{"a":2}\n}')
    weir("convert", "1.json", "2.json", "-o", "out.parquet", status=3)
    assert arrow_table(weir.folder / "out.parquet")["a"].to_pylist() == [1, 2]
    rejects = read_rejects(weir.folder / "out.parquet")
    assert [(r["file"], r["line"]) for r in rejects] == [("1.json", 2), ("2.json", 2)]


TWO_REJECTS = '{"a":1}\n{"a":x}\n{"a":2}\n{"a":y}\n'


@pytest.mark.parametrize("limit", [2, 100])
def test_rejects_up_to_the_limit_are_success(convert, limit):
    out = convert(TWO_REJECTS, "--max-rejects", limit)
    assert out.column("a") == [1, 2]
    assert len(out.rejects) == 2


@pytest.mark.parametrize("limit", [0, 1])
def test_rejects_past_the_limit_fail_the_run(convert, weir, limit):
    out = convert(TWO_REJECTS, "--max-rejects", limit, status=1)
    assert "in.json line 2" in out.err
    assert weir.listing() == ["in.json"]


def test_a_reject_counts_once_when_types_change_late(convert):
    data = '{"a":x}\n'.join(['{"a":1}\n', '{"a":1}\n' * 1_000_000, '{"a":1.5}\n'])
    out = convert(data, "--max-rejects", 2)
    assert [reject["line"] for reject in out.rejects] == [2, 1_000_003]


LINES = b"".join(b'{"a":%d}\n' % n for n in range(50_000))
GZIPPED = gzip.compress(LINES, 1)
NOT_JSON = {
    "utf-16": ("utf-16", '{"a":1}\n'.encode("utf-16")),
    "utf-32": ("utf-32", '{"a":1}\n'.encode("utf-32")),
    "csv": ("csv", b"id,name\n1,Ann\n2,Bo\n"),
    "quoted csv": ("csv", b'\xef\xbb\xbf"id","name"\r\n"1","Ann"\r\n'),
    "csv with semicolons": ("csv", b"id;name\n1;Ann\n2;Bo\n"),
    "csv that holds json": ("csv", b'id,body\n1,"{""a"":1}"\n2,"{}"\n'),
    "parquet": ("parquet", b"PAR1\x15\x04\x15\x10PAR1"),
    "zip": ("zip", b"PK\x03\x04\x14\x00\x00\x00"),
    "bzip2": ("bzip2", bz2.compress(b'{"a":1}')),
    "xz": ("xz", lzma.compress(b'{"a":1}')),
    "gzip cut in the header": ("gzip", GZIPPED[:6]),
    "gzip cut in the middle": ("gzip", GZIPPED[: len(GZIPPED) // 2]),
    "gzip cut in the trailer": ("gzip", GZIPPED[:-3]),
    "gzip cut in its second member": ("gzip", GZIPPED + GZIPPED[:40]),
    "gzip with a wrong checksum": ("gzip", GZIPPED[:-8] + b"\0\0\0\0" + GZIPPED[-4:]),
    "gzip with text after it": ("gzip", GZIPPED + b'{"a":1}\n'),
    "zstd cut off": ("zstd", compress(LINES, "zstd")[:-5]),
}


@pytest.mark.parametrize("kind", NOT_JSON)
def test_a_file_that_is_something_else_fails_the_run(weir, kind):
    name, data = NOT_JSON[kind]
    weir.write("good.json", '{"a":1}\n')
    weir.write("other.json", data)
    for options in ((), ("--schema", "a int")):
        err = weir("convert", "good.json", "other.json", "-o", "out/", *options, status=1).err
        assert "other.json" in err
        assert name in err.lower()
        assert weir.listing() == ["good.json", "other.json"]
    assert name in weir("schema", "-", stdin=data, status=1).err.lower()


def nested(levels, opening, closing):
    """A record that is this many levels deep, itself included."""
    return '{"v":' + opening * (levels - 1) + "1" + closing * (levels - 1) + "}\n"


@pytest.mark.parametrize("brackets", [("[", "]"), ('{"v":', "}")], ids=["arrays", "objects"])
@pytest.mark.parametrize("options", [(), ("--schema", "v string"), ("--schema", "a int")], ids=str)
def test_a_record_may_be_100_levels_deep(convert, brackets, options):
    data = "".join(nested(levels, *brackets) for levels in (100, 101, 200_000, 100))
    out = convert(data, *options, status=3)
    assert [reject["line"] for reject in out.rejects] == [2, 3]
    assert all("100" in reject["reason"] for reject in out.rejects)
    assert out.table.num_rows == 2
    assert out.sql("SELECT count(*) FROM t") == [(2,)]


def test_many_unclosed_records_take_no_longer_than_they_are_long(convert):
    out = convert('{"a":1}\n' + '{"a":[\n' * 50_000 + "{\n" * 50_000 + '{"a":2}\n', status=3)
    assert out.column("a") == [1, 2]
    assert len(out.rejects) == 100_000


def test_a_record_may_be_64_megabytes(convert):
    length = 64 * 2**20 - len('{"s":""}')
    out = convert(b'{"s":"a"}\n{"s":"' + b"x" * length + b'"}\n{"s":"b"}\n')
    assert out.sql("SELECT strlen(s) FROM t") == [(1,), (length,), (1,)]


@pytest.mark.parametrize(
    ("compression", "frame"),
    [("none", b'{"a":1}\n%s\n{"a":2}'), ("zstd", b'[{"a":1},\n%s,{"a":2}]')],
)
def test_a_larger_record_is_rejected_and_kept(convert, compression, frame):
    record = b'{"s":"' + b"x" * 64 * 2**20 + b'","b":[{"a":9}]}'
    out = convert(compress(frame % record, compression), status=3)
    assert out.whole_rows == [{"a": 1}, {"a": 2}]
    (reject,) = out.rejects
    assert (reject["line"], "64" in reject["reason"]) == (2, True)
    is_whole = reject["record"].encode() == record
    assert is_whole


@pytest.mark.parametrize("end", [b"", b",", b",\n"])
def test_array_cut_between_elements_is_reported(weir, end):
    (weir.folder / "a.json").write_bytes(b'[{"id":1},{"id":2}' + end)
    done = weir("convert", "a.json", "-o", "a.parquet", status=3)
    assert "2 rows" in done.err
    assert "no closing bracket" in done.err


def test_gzip_members_with_long_names_across_reads(weir):
    with (weir.folder / "a.gz").open("wb") as out:
        for n in range(3000):
            with gzip.GzipFile("n" * 200, "wb", fileobj=out) as member:
                member.write(b'{"n":%d}\n' % n)
    assert "3,000 rows" in weir("convert", "a.gz", "-o", "a.parquet").err


def test_record_after_a_long_truncation_hole_lands(weir):
    (weir.folder / "a.json").write_bytes(b'{"id":0}\n' + bytes(70_000_000) + b'{"id":1}\n')
    done = weir("convert", "a.json", "-o", "a.parquet", "--schema", "id int", status=3)
    assert "2 rows" in done.err
