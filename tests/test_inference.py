"""The types and names that columns get when no schema is given."""

import json
import re

import pytest

from support.conversion import json_lines, values_of
from support.generate import compress
from support.oracle import exact, parse, recoverable
from support.readers import arrow_table

TIME = '"2024-02-29T12:30:45Z"'


def assert_nothing_lost(out, data):
    for line, row, extra in zip(data.splitlines(), out.rows, out.extra, strict=True):
        assert recoverable(parse(line), row, extra and parse(extra)), line


def assert_printed_schema_gives_the_same(convert, out, data):
    convert.weir.write("printed.schema", convert.weir("schema", "-", stdin=data).stdout)
    again = convert(data, "--schema", "printed.schema")
    assert again.table.schema == out.table.schema
    assert again.table == out.table or exact(again.whole_rows) == exact(out.whole_rows)


def leaves(kind):
    return leaves(kind.inner) if kind.inner else sum(map(leaves, kind.fields.values())) or 1


@pytest.mark.parametrize(
    ("texts", "kind"),
    [
        (["true", "false", "null"], "boolean"),
        (["0", str(2**63 - 1), str(-(2**63))], "bigint"),
        (["1", str(2**63)], "decimal(38,0)"),
        (["1", str(-(2**63) - 1)], "decimal(38,0)"),
        (["9" * 38, "-" + "9" * 38], "decimal(38,0)"),
        (["1", "1" + "0" * 38], "string"),
        (["1", "2.0"], "double"),
        (["1", "1e2"], "double"),
        (["1", "NaN", "-Infinity"], "double"),
        (["0.5", str(2**53 + 1), str(10**30 + 1), str(10**50 + 1)], "double"),
        (["0.5", "1e999"], "double"),
        ([TIME, '"2024-02-29T12:30:45.123456+09:00"', "null"], "timestamp"),
        ([TIME, '"2024-02-29T12:30:45.1234567Z"'], "string"),
        ([TIME, '"2024-02-29T12:30:45"'], "string"),
        ([TIME, '"2024-02-29 12:30:45 UTC"'], "string"),
        ([TIME, '"2024/02/29T12:30:45Z"'], "string"),
        ([TIME, '"2023-02-29T12:30:45Z"'], "string"),
        ([TIME, '"2024-02-29"'], "string"),
        ([TIME, '""'], "string"),
        ([TIME, "1709209845"], "string"),
        (['"1"', '"2"'], "string"),
        (['"true"'], "string"),
        (["1", "true"], "string"),
        (["1.50", '"x"'], "string"),
        (["[1]", '{"a":1}'], "string"),
        (["null"], "string"),
        (["{}", "null", "{ }"], "string"),
        (["{}"] * 30 + ["1"], "string"),
        (["[]", "null"], "array<string>"),
        (["[null]"], "array<string>"),
        (["[[]]", "[]"], "array<array<string>>"),
        (["[]", "[1]", "[2.5]"], "array<double>"),
        (["[1,[2]]"], "array<string>"),
        (["{}", '{"a":1}'], "struct<a:bigint>"),
        (['{"a":null}'], "struct<a:string>"),
        (['{"a":1}'] * 19 + ["7"], "struct<a:bigint>"),
        (['{"a":1}'] * 18 + ["7"], "string"),
        (['{"a":1}'] * 95 + ["[]"] * 5 + ["null"] * 100, "struct<a:bigint>"),
        (['{"a":1}'] * 94 + ["[]"] * 6 + ["null"] * 100, "string"),
        (["[1]"] * 19 + ['{"a":1}'], "array<bigint>"),
        (["[1]"] * 18 + ['"x"'], "string"),
        (["[" + '{"a":1},' * 19 + "7]"], "array<struct<a:bigint>>"),
        (["1"] * 999 + ["[]"], "string"),
    ],
    ids=lambda value: value if isinstance(value, str) else f"{len(value)}:{value[-1][:30]}",
)
def test_the_type_of_a_field(convert, texts, kind):
    for data in (values_of(*reversed(texts)), values_of(*texts)):
        out = convert(data)
        assert out.types == {"v": kind}
        assert_nothing_lost(out, data)
    assert_printed_schema_gives_the_same(convert, out, data)


def test_the_summary_says_which_field_is_mixed_and_where(convert):
    err = convert(json_lines(*[{"items": [{"price": 1}]}] * 41, {"items": [{"price": "free"}]})).err
    assert re.search(r"items\[\]\.price.*in\.json line 42\b", err), err


@pytest.mark.parametrize(("keys", "kind"), [(500, "struct"), (501, "map")])
def test_an_object_with_over_500_keys_is_a_map(convert, keys, kind):
    for objects in ([{f"k{n}": n for n in range(keys)}], [{f"k{n}": n} for n in range(keys)]):
        data = json_lines(*({"v": value} for value in objects))
        out = convert(data)
        assert out.schema.fields["v"].kind == kind
        assert_nothing_lost(out, data)


@pytest.mark.parametrize(
    ("usual", "odd", "kind"),
    [
        (1, 2.5, "double"),
        (1, "x", "string"),
        ({"a": 1}, {"b": [True]}, "struct<a:bigint,b:array<boolean>>"),
        ([1], "stray", "array<bigint>"),
    ],
)
@pytest.mark.parametrize("position", [3, 700])
def test_a_maps_values_are_typed_together(convert, usual, odd, kind, position):
    data = json_lines(*({"v": {f"k{n}": odd if n == position else usual}} for n in range(800)))
    out = convert(data)
    assert out.types == {"v": f"map<string,{kind}>"}
    assert_nothing_lost(out, data)
    assert_printed_schema_gives_the_same(convert, out, data)


def test_a_maps_keys_keep_their_case(convert):
    data = json_lines(*({"v": {f"k{n}": 1, f"K{n}": 2}} for n in range(600)))
    assert_nothing_lost(convert(data), data)


def test_past_2000_leaves_the_widest_objects_become_maps(convert):
    widths = {"a": 400, "b": 450, "c": 490, "d": 410, "e": 420, "f": 3}
    data = json_lines({name: {f"k{n}": n for n in range(width)} for name, width in widths.items()})
    out = convert(data)
    assert [name for name, kind in out.schema.fields.items() if kind.kind == "map"] == ["c"]
    assert out.extra == [None]
    assert_nothing_lost(out, data)


@pytest.mark.parametrize("width", [2000, 2100])
def test_then_the_rarest_fields_go_to_extra(convert, width):
    common = {f"k{n}": n for n in range(width - 2000, width)}
    data = json_lines({f"k{n}": n for n in range(width)}, common, common)
    out = convert(data)
    assert list(out.types) == list(common)
    assert leaves(out.schema) == 2000
    assert_nothing_lost(out, data)
    assert_printed_schema_gives_the_same(convert, out, data)


@pytest.mark.parametrize(
    ("records", "rows"),
    [
        (
            [{"b": 1}, {"c": 2, "a": 3}],
            [{"b": 1, "c": None, "a": None}, {"b": None, "c": 2, "a": 3}],
        ),
        ([{"z": None, "a": 1}, {"a": 2, "z": 3}], [{"z": None, "a": 1}, {"z": 3, "a": 2}]),
        ([{"Id": 1}, {"id": 2}, {"ID": 3}], [{"Id": 1}, {"Id": 2}, {"Id": 3}]),
        ([{"Id": 1}, {"id": 2.5}], [{"Id": 1.0}, {"Id": 2.5}]),
        ([{"S": {"a": 1}}, {"s": {"A": 2}}], [{"S": {"a": 1}}, {"S": {"a": 2}}]),
        (
            [{"id": 1}, {"ID": "x", "id": 3}, {"ID": "y"}],
            [{"id": 1, "ID_2": None}, {"id": 3, "ID_2": "x"}, {"id": None, "ID_2": "y"}],
        ),
        ([{"é": 1, "É": 2}], [{"é": 1, "É": 2}]),
        ([{"_extra": 1}], [{"_extra_2": 1}]),
        ([{"_EXTRA": 1}], [{"_EXTRA_2": 1}]),
        ([{"s": {"_extra": 1}}], [{"s": {"_extra": 1}}]),
    ],
    ids=str,
)
def test_names_and_their_order(convert, records, rows):
    data = json_lines(*records)
    out = convert(data)
    assert out.whole_rows == rows
    assert out.table.column_names == list(rows[0])
    assert_printed_schema_gives_the_same(convert, out, data)


@pytest.mark.parametrize(
    "keys",
    [["a", "A", "a_2"], ["a_2", "a", "A"], ["_extra", "_extra_2"], ["a\0b", "a\0c", "a", ""]],
)
def test_a_new_name_never_takes_another_keys_place(convert, keys):
    data = json_lines({key: n for n, key in enumerate(keys)})
    out = convert(data)
    assert [list(row.values()) for row in out.whole_rows] == [list(range(len(keys)))]
    assert len({name.lower() for name in out.types}) == len(keys)
    assert_printed_schema_gives_the_same(convert, out, data)


def test_columns_are_named_as_the_keys_are(convert):
    keys = ["a b", "a.b", "a-b", "a,b", "a:b", "a<b>", "a`b", 'a"b', "a'b", "a\\b", "a\nb", " a"]
    keys += ["1st", "select", "int", "$ref", "@t", "#", "--", "名前", "🍣", "k" * 1000]
    inner = {key: n for n, key in enumerate(keys)}
    data = json_lines(inner | {"s": inner})
    out = convert(data)
    assert out.whole_rows == [inner | {"s": inner}]
    assert_printed_schema_gives_the_same(convert, out, data)


SURPRISES = {
    "new field": ('{"a":1}', '{"a":1,"b":2}', "struct<a:bigint,b:bigint>"),
    "fraction": ("1", "1.5", "double"),
    "whole fraction": ("1", "1.0", "double"),
    "exponent": ("1", "1e2", "double"),
    "past 64 bits": ("1", str(2**64), "decimal(38,0)"),
    "fraction after decimals": (str(2**64), "2.0", "double"),
    "quoted integer": ("1", '"1"', "string"),
    "quoted double": ("1.5", '"NaN"', "string"),
    "quoted boolean": ("true", '"true"', "string"),
    "time without a zone": (TIME, '"2024-02-29T12:30:45"', "string"),
    "time in nanoseconds": (TIME, '"2024-02-29T12:30:45.123456789Z"', "string"),
    "epoch after times": (TIME, "1709209845", "string"),
    "number after nulls": ("null", "1", "bigint"),
    "time after nulls": ("null", TIME, "timestamp"),
    "field after empty objects": ("{}", '{"a":1}', "struct<a:bigint>"),
    "element after empty arrays": ("[]", "[true]", "array<boolean>"),
    "both spellings": ('{"a":1}', '{"a":1,"A":2}', "struct<a:bigint,A_2:bigint>"),
    "stray": ('{"a":1}', "7", "struct<a:bigint>"),
}


def padded(text):
    return '{"pad":"' + "x" * 200 + '","v":' + text + "}\n"


@pytest.mark.parametrize("surprise", SURPRISES)
def test_types_come_from_all_of_the_input(convert, surprise):
    usual, late, kind = SURPRISES[surprise]
    data = padded(usual) * 50_000 + padded(late) + padded(usual) * 1000
    out = convert(data, "--threads", 3)
    assert out.types["v"] == kind
    assert out.table.num_rows == 51_001
    assert_printed_schema_gives_the_same(convert, out, data)
    assert convert(compress(data.encode(), "zstd"), "--threads", 1, piped=True).table == out.table


@pytest.mark.parametrize(
    ("runs", "kind"),
    [
        ([('{"a":1}', 47_500), ("7", 2500)], "struct<a:bigint>"),
        ([('{"a":1}', 47_500), ("7", 2501)], "string"),
        ([("7", 2500), ('{"a":1}', 47_500)], "struct<a:bigint>"),
        ([("7", 1), ("null", 50_000), ("[1]", 19)], "array<bigint>"),
        ([('"x"', 1), ("null", 50_000), ("[1]", 19)], "array<bigint>"),
        ([("{}", 1), ("null", 50_000), ("[1]", 19)], "array<bigint>"),
        ([("7", 1), ("[1]", 19), ("null", 50_000), ("7", 1)], "string"),
    ],
    ids=str,
)
def test_the_share_of_strays_is_counted_over_all_of_the_input(convert, runs, kind):
    assert convert("".join(padded(text) * count for text, count in runs)).types["v"] == kind


def test_a_late_mixed_field_is_reported_even_if_it_began_as_text(convert):
    out = convert(padded('"x"') * 50_000 + padded("7"))
    assert re.search(r"\bv\b.*line 50001\b", out.err), out.err


def test_the_result_does_not_depend_on_the_thread_count(convert):
    def record(n):
        ids = {"ids": {f"u{n // 100}": n}, "few": {f"k{n // 1000}": n % 2 == 0}}
        return {f"c{(n // 7000 * 5) % 11}": n, "pad": "x" * 200, **ids}

    data = json_lines(*map(record, range(70_000)))
    first = convert(data, "--threads", 1)
    assert list(first.types)[:6] == ["c0", "pad", "ids", "few", "c5", "c10"]
    assert first.types["ids"] == "map<string,bigint>"
    for threads in (2, 5):
        assert convert(data, "--threads", threads).table == first.table


def test_types_come_from_all_files_and_standard_input(weir):
    weir.write("a.json", '{"v":1}')
    weir.write("b.json", compress(b'[{"v":2,"w":true}]', "gzip"))
    weir("convert", "b.json", "-", "a.json", "-o", "out.parquet", stdin='{"v":0.5}')
    table = arrow_table(weir.folder / "out.parquet")
    assert table.to_pydict() == {"v": [2.0, 0.5, 1.0], "w": [True, None, None]}


def test_the_summary_suggests_the_ga4_schema(convert):
    event = {"event_date": "20210131", "event_timestamp": "1612069510766593", "event_name": "view"}
    event |= {"event_params": [{"key": "k", "value": {"int_value": "1"}}], "user_pseudo_id": "1.2"}
    assert "--schema ga4" in convert(json_lines(event)).err
    assert "ga4" not in convert(json_lines({"event_name": "view"})).err


def test_schema_prints_only_the_schema_and_writes_nothing(weir):
    weir.write("in.json", json.dumps({"id": 1, "tags": ["a"]}))
    words = weir("schema", "in.json").out.replace(",", " ").split()
    assert words == ["id", "bigint", "tags", "array<string>"]
    assert weir.listing() == ["in.json"]
