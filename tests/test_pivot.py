"""--pivot."""

import json
import random

import pytest

from support.conversion import json_lines

SLOTS = ("string_value", "int_value", "float_value", "double_value")


def pair(key, value):
    return {"key": key, "value": value}


def text(key, value):
    return pair(key, {"string_value": value})


def integer(key, value):
    return pair(key, {"int_value": value})


def double(key, value):
    return pair(key, {"double_value": value})


def rows_of(*arrays):
    return json_lines(*({"p": entries} for entries in arrays))


def extras(out):
    """For each row, the entries in _extra by their positions."""
    return [json.loads(extra)["p"] if extra else {} for extra in out.extra]


def filled(struct):
    return {key: value for key, value in struct.items() if value is not None}


def test_keys_become_fields_in_first_seen_order(convert, simd):
    content = rows_of([text("z", "x"), integer("a", 1)], [double("m", 0.5), text("z", "é\n")], [])
    out = convert(content + '{"p":null}\n{}', "--pivot", "p")
    assert out.types == {"p": "struct<z:string,a:bigint,m:double>"}
    assert out.whole_rows == [
        {"p": {"z": "x", "a": 1, "m": None}},
        {"p": {"z": "é\n", "a": None, "m": 0.5}},
        {"p": {"z": None, "a": None, "m": None}},
        {"p": None},
        {"p": None},
    ]


def test_the_path_may_pass_through_arrays(convert):
    items = [{"p": [integer("a", 1)]}, {"p": [integer("a", 2), text("b", "x")]}, {}]
    out = convert(json_lines({"items": items}), "--pivot", "ITEMS.p")
    assert out.whole_rows == [
        {"items": [{"p": {"a": 1, "b": None}}, {"p": {"a": 2, "b": "x"}}, {"p": None}]}
    ]


def test_a_value_may_be_any_json(convert):
    values = {"b": True, "n": 1, "s": "7", "l": [1, 2], "o": {"x": 1.5}}
    out = convert(rows_of([pair(*item) for item in values.items()]), "--pivot", "p")
    assert out.whole_rows == [{"p": values}]


def test_the_names_in_an_entry_match_in_any_case(convert):
    tags = [{"Key": "team", "Value": "ads"}, {"KEY": "n", "VALUE": {"INT_VALUE": "1"}}]
    assert convert(rows_of(tags), "--pivot", "p").whole_rows == [{"p": {"team": "ads", "n": 1}}]


def test_listed_keys_keep_their_order_and_others_go_to_extra(convert):
    entries = [text("b", "7"), text("c", "other"), double("a", 2)]
    out = convert(rows_of(entries), "--pivot", "p=a,b:bigint")
    assert out.types == {"p": "struct<a:double,b:bigint>"}
    assert (out.column("p"), extras(out)) == ([{"a": 2.0, "b": 7}], [{"1": entries[1]}])


def test_a_pin_types_one_key_and_keeps_the_rest(convert):
    out = convert(rows_of([text("a", "x"), text("b", "7")]), "--pivot", "p=b:bigint,never:int,*")
    assert out.whole_rows == [{"p": {"a": "x", "b": 7}}]


@pytest.mark.parametrize(
    ("kind", "entry"),
    [
        ("bigint", text("k", "few")),
        ("bigint", double("k", 1.5)),
        ("bigint", integer("k", str(2**63))),
        ("tinyint", integer("k", 128)),
        ("decimal(4,1)", double("k", 1.25)),
        ("double", double("k", "1e999")),
        ("boolean", integer("k", 2)),
        ("bigint", pair("k", [1])),
    ],
)
def test_an_entry_that_does_not_fit_goes_to_extra_whole(convert, kind, entry):
    out = convert(rows_of([entry], [entry]), "--pivot", f"p=k:{kind}")
    assert (out.column("p"), extras(out)) == ([{"k": None}] * 2, [{"0": entry}] * 2)


@pytest.mark.parametrize(
    ("entries", "kind", "values"),
    [
        ([integer("k", "-9223372036854775808"), integer("k", 3)], "bigint", [-(2**63), 3]),
        ([double("k", 3), pair("k", {"float_value": "4"})], "double", [3.0, 4.0]),
        ([double("k", 10**22 + 1)], "double", [1e22]),
        ([double("k", "-Infinity")], "double", [float("-inf")]),
        ([integer("k", "3"), double("k", "0.5")], "double", [3.0, 0.5]),
        ([integer("k", "3"), text("k", "x"), double("k", "1.50")], "string", ["3", "x", "1.5"]),
        ([text("k", "12")], "string", ["12"]),
        ([text("k", "2024-05-01T10:00:00Z")], "string", ["2024-05-01T10:00:00Z"]),
        ([pair("k", dict.fromkeys(SLOTS)), pair("k", {}), {"key": "k"}], "string", [None] * 3),
    ],
)
def test_slots_decide_the_type(convert, entries, kind, values):
    out = convert(rows_of(*([entry] for entry in entries)), "--pivot", "p")
    assert out.types == {"p": f"struct<k:{kind}>"}
    assert out.whole_rows == [{"p": {"k": value}} for value in values]


def test_a_double_has_one_text_however_it_was_written(convert):
    written = ("100", "100.0", '"1e2"', "1.0E+2", '"100.00000000000000000001"')
    lines = ['{"p":[{"key":"k","value":{"double_value":' + w + "}}]}\n" for w in written]
    values = convert("".join(lines), "--pivot", "p=k:string").column("p")
    assert values == [values[0]] * len(written)
    assert float(values[0]["k"]) == 100


def in_dialect(entry, nulls=False, quoted=False, backwards=False, legacy=False):
    slots = {slot: str(v) if quoted else v for slot, v in entry["value"].items()}
    slots = dict.fromkeys(SLOTS) | slots if nulls else slots
    members = pair(entry["key"], {"value": slots} if legacy else slots)
    return dict(reversed(members.items())) if backwards else members


DIALECTS = [{}, *({name: True} for name in ("nulls", "quoted", "backwards", "legacy"))]
DIALECTS.append({"nulls": True, "quoted": True, "backwards": True, "legacy": True})
LAYOUTS = [{}, {"separators": (",", ":")}, {"indent": 2}, {"indent": 24}]


def test_every_dialect_gives_the_same_row(convert, simd):
    entries = [text("s", 'a"b'), integer("n", -5), double("d", 2.0), double("é", 1e-7)]
    records = [
        json.dumps({"p": [in_dialect(entry, **dialect) for entry in entries]}, **layout) + "\n"
        for dialect in DIALECTS
        for layout in LAYOUTS
        for _ in range(2)
    ]
    out = convert("".join(records), "--pivot", "p")
    assert out.types == {"p": "struct<s:string,n:bigint,d:double,é:double>"}
    assert out.whole_rows == [{"p": {"s": 'a"b', "n": -5, "d": 2.0, "é": 1e-7}}] * len(records)


def test_other_members_are_fields_of_their_own(convert):
    entries = [
        pair("plan", {"string_value": "pro", "set_timestamp_micros": "17"}),
        pair("old", {"value": {"int_value": "1"}, "set_timestamp_usec": "18"}),
        pair("both", {"string_value": "x", "int_value": 2}),
        pair("unset", {"set_timestamp_micros": 19}),
        pair("k", 3) | {"unit": "ms"},
    ]
    want = {"plan": "pro", "plan_set_timestamp_micros": 17, "old": 1, "old_set_timestamp_usec": 18}
    want |= {"both": "x", "both_int_value": 2, "unset": None, "unset_set_timestamp_micros": 19}
    want |= {"k": 3, "k_unit": "ms"}
    assert convert(rows_of(entries, entries), "--pivot", "p").whole_rows == [{"p": want}] * 2


def test_the_last_entry_of_a_key_wins(convert, simd):
    first = pair("k", {"int_value": 1, "set_timestamp_micros": 5})
    arrays = [
        [first, integer("j", 9), integer("k", 2), integer("k", 3)],
        [first],
        [first, pair("k", None)],
    ]
    out = convert(rows_of(*arrays), "--pivot", "p")
    assert [filled(p) for p in out.column("p")] == [
        {"j": 9, "k": 3},
        {"k": 1, "k_set_timestamp_micros": 5},
        {},
    ]
    assert extras(out) == [{"0": first, "2": integer("k", 2)}, {}, {"0": first}]


@pytest.mark.parametrize(
    "odd",
    [
        7,
        "k",
        [pair("k", 1)],
        {"value": 1},
        pair(5, 1),
        pair(None, 1),
        pair("x" * 5000, 1),
        pair("wide", 1) | {f"m{i}": i for i in range(70)},
    ],
    ids=range(8),
)
def test_an_odd_entry_goes_to_extra(convert, odd):
    out = convert(rows_of([pair("k", 1), odd]), "--pivot", "p")
    assert (out.column("p"), extras(out)) == ([{"k": 1}], [{"1": odd}])


@pytest.mark.parametrize("column", ["u=.p.k_unit", "u=.p | .k_unit // null"])
def test_an_earlier_entry_loses_whatever_is_selected(weir, column):
    first = pair("k", 1) | {"unit": "ms"}
    weir.write(
        "in.json", rows_of([first, pair("j", 2)], [first, pair("k", 2)], [pair("k", 2), first])
    )
    options = ("--format", "jsonl", "--pivot", "p", "--select", column)
    rows = [
        json.loads(row) for row in weir("convert", "in.json", "-o", "-", *options).out.splitlines()
    ]
    assert [row["u"] for row in rows] == ["ms", None, "ms"]
    if "|" not in column:
        assert json.loads(rows[1]["_extra"]) == {"p": {"0": first}}


def test_an_entry_that_repeats_a_member_is_kept_whole(convert):
    entries = ['{"key":"a","key":"b","value":1}', '{"key":"k","value":2,"value":3}']
    entries.append('{"key":"k","value":4,"u":5,"u":6}')
    out = convert("".join('{"p":[' + entry + "]}\n" for entry in entries), "--pivot", "p")
    assert out.extra == ['{"p":{"0":' + entry + "}}" for entry in entries]


def test_what_is_not_an_array_is_kept(convert):
    out = convert(rows_of([pair("k", 1)], "text", {"k": 2}), "--pivot", "p")
    assert (out.column("p"), extras(out)) == ([{"k": 1}, None, {"k": 2}], [{}, "text", {}])


def test_keys_that_differ_in_case_share_a_field_unless_they_meet(convert):
    apart = convert(rows_of([pair("Id", 1)], [pair("id", 2)]), "--pivot", "p")
    assert [list(p.values()) for p in apart.column("p")] == [[1], [2]]
    together = convert(rows_of([pair("Id", 1), pair("id", 2)], [pair("id", 3)]), "--pivot", "p")
    assert [list(p.values()) for p in together.column("p")] == [[1, 2], [None, 3]]
    assert apart.extra == together.extra == [None, None]


def test_more_keys_than_an_object_may_have_are_still_fields(convert):
    values = {f"k{i}": i for i in range(700)}
    out = convert(rows_of([integer(*item) for item in values.items()]), "--pivot", "p")
    assert out.whole_rows == [{"p": values}]


def test_past_the_limit_on_columns_the_rarest_keys_go_to_extra(convert):
    entries = [integer(f"k{i}", i) for i in range(2300)]
    out = convert(rows_of(entries, entries[300:]), "--pivot", "p")
    assert out.column("p") == [{f"k{i}": i for i in range(300, 2300)}] * 2
    assert extras(out) == [{str(i): entries[i] for i in range(300)}, {}]


def test_a_record_that_breaks_among_its_pairs_leaves_nothing(convert, simd):
    good = rows_of([text("s", "x"), integer("n", 1)])
    broken = rows_of([text("s", "y"), text("s", "z"), text("new", "v"), double("n", 2.5)])
    cuts = range(len('{"p": [{'), len(broken) - 1)
    out = convert(
        good + "".join(broken[:cut] + "\n" + good for cut in cuts), "--pivot", "p", status=None
    )
    assert out.whole_rows == [{"p": {"s": "x", "n": 1}}] * len(out.whole_rows)
    assert len(out.whole_rows) == len(out.rejects) + 1 > 100


EARLY = [integer("n", 1), double("d", 0.5), text("s", "x" * 4000), pair("e", {})]
EARLY += [pair("t", "2024-05-01T10:00:00Z"), pair("b", True)]
LATE = {
    "a key": [text("new", "x")],
    "a key with no value": [pair("new", {})],
    "a member": [pair("n", {"int_value": 1, "set_timestamp_micros": 2})],
    "a whole double": [double("n", 3)],
    "digits as text": [text("n", "3")],
    "text among doubles": [text("d", "3")],
    "a number among text": [double("s", "1.50")],
    "a first value": [integer("e", "3")],
    "a time in a slot": [text("t", "2024-05-01T10:00:00Z")],
    "a boolean in a slot": [text("b", "true")],
    "a huge integer": [integer("n", str(2**70))],
    "a repeat": [pair("n", None), integer("n", 2)],
    "another case": [integer("N", 2)],
    "both cases": [integer("N", 2), integer("n", 3)],
    "both cases, one empty": [pair("N", None), integer("n", 3)],
    "an odd entry": [7],
}


@pytest.mark.parametrize("late", LATE.values(), ids=LATE)
def test_news_after_the_sample_gives_what_a_whole_survey_gives(convert, late):
    small = convert(rows_of(EARLY, late), "--pivot", "p")
    content = rows_of(EARLY) * 700 + rows_of(late)
    for threads in (1, 3):
        big = convert(content, "--pivot", "p", "--threads", threads).table
        assert big.num_rows == 701
        assert big.slice(699).equals(small.table)


def random_entry(rng):
    """An entry, and the fields that it fills: None if it is odd."""
    if rng.random() < 0.05:
        return rng.choice([3, "k", [1], {"value": 1}, pair(1, 2)]), None
    key = rng.choice(["int", "real", "number", "text", "mixed", 'a"b', "k" * 70])
    makers = {"int": [integer], "real": [double], "number": [integer, double], "text": [text]}
    make = rng.choice(makers.get(key, [integer, double, text]))
    value = {
        integer: rng.randrange(-(10 ** rng.randrange(16)), 10**6),
        double: rng.randrange(-9999, 9999) / rng.choice([1, 8, 1000]),
        text: "".join(rng.choices('ab1 "\\}],é\n', k=rng.randrange(80))),
    }[make]
    entry, fields = make(key, value), {key: value}
    if rng.random() < 0.1:
        entry, fields = pair(key, {}), {key: None}
    entry = in_dialect(entry, **rng.choice(DIALECTS))
    if rng.random() < 0.2:
        fields[key + "_set_timestamp_micros"] = time = rng.randrange(10**16)
        entry["value"]["set_timestamp_micros"] = rng.choice([time, str(time)])
    return entry, fields


def expect(entries):
    """The fields of the last entry of each key, and every other entry that holds anything."""
    winners, extra = {}, {}
    for position, (entry, fields) in reversed(list(enumerate(entries))):
        if fields is not None and entry["key"] not in winners:
            winners[entry["key"]] = filled(fields)
        elif fields is None or filled(fields):
            extra[str(position)] = entry
    return {name: value for fields in winners.values() for name, value in fields.items()}, extra


@pytest.mark.parametrize("seed", range(3))
def test_every_value_is_in_its_field_or_in_extra(convert, simd, seed):
    rng = random.Random(seed)
    arrays = [[random_entry(rng) for _ in range(rng.randrange(9))] for _ in range(300)]
    content = "".join(
        json.dumps({"p": [entry for entry, _ in entries]}, **rng.choice(LAYOUTS)) + "\n"
        for entries in arrays
    )
    out = convert(content, "--pivot", "p")
    for entries, struct, extra in zip(arrays, out.column("p"), extras(out), strict=True):
        fields, others = expect(entries)
        assert (filled(struct).keys(), extra) == (fields.keys(), others)
        # A number in a string column must read back as itself.
        assert {name: type(value)(struct[name]) for name, value in fields.items()} == fields
        assert all(struct[n] == v or isinstance(struct[n], str) for n, v in fields.items())
