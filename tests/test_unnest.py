"""--unnest: a row for each element, with everything else repeated."""

import json
import random
from collections.abc import Iterator
from typing import Any

import pytest

from support.conversion import Convert, json_lines


def unnesting(*paths: str) -> list[str]:
    return [word for path in paths for word in ("--unnest", path)]


def extras(texts: list[str | None]) -> list[Any]:
    return [text and json.loads(text) for text in texts]


def test_the_element_takes_the_place_of_the_array(convert: Convert) -> None:
    text = json_lines(
        {"id": 1, "items": [{"sku": "a"}, None, {"sku": "b", "n": 2}], "tags": ["x", "y"]},
        {"id": 2, "items": []},
        {"id": 3, "items": None},
        {"id": 4},
    )
    out = convert(text, "--unnest", "items")
    assert list(out.types.items()) == [
        ("id", "bigint"),
        ("items", "struct<sku:string,n:bigint>"),
        ("tags", "array<string>"),
    ]
    assert out.column("id") == [1, 1, 1, 2, 3, 4]
    assert out.column("items")[:3] == [{"sku": "a", "n": None}, None, {"sku": "b", "n": 2}]
    assert out.column("items")[3:] == [None] * 3
    assert out.column("tags") == [["x", "y"]] * 3 + [None] * 3
    assert convert(text, "--unnest", "items", "--drop-empty").rows == out.rows[:3]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("boolean", [True, False]),
        ("tinyint", [-1, 7]),
        ("bigint", [2**63 - 1, -(2**63)]),
        ("float", [0.5, -2.0]),
        ("double", [0.1, 1e300]),
        ("decimal(30,2)", ["1234567890123456789012.25", "-0.01"]),
        ("string", ["", "é" * 200]),
        ("binary", ["aGk=", ""]),
        ("date", ["2024-02-29", "1969-12-31"]),
        ("timestamp", ["2024-02-29T01:02:03.000004Z", "1969-12-31T00:00:00Z"]),
        ("map<string,array<int>>", [{"k": [1, None], "j": []}, {}]),
        ("struct<a:array<struct<b:int>>>", [{"a": [{"b": 1}, None]}, {}]),
    ],
)
def test_every_type_is_repeated_and_is_an_element(
    convert: Convert, kind: str, values: list[Any]
) -> None:
    values = [values[0], None, values[1]]
    nested = json_lines(*({"v": v, "a": values} for v in values), {"v": values[0]})
    plain = json_lines(*({"v": v, "a": a} for v in values for a in values), {"v": values[0]})
    out = convert(nested, "--schema", f"v {kind}, a array<{kind}>", "--unnest", "a")
    assert out.whole_rows == convert(plain, "--schema", f"v {kind}, a {kind}").whole_rows


def test_an_element_that_is_an_array_stays_whole(convert: Convert) -> None:
    text = json_lines({"m": [[1, "x"], [], [3]]})
    out = convert(text, "--schema", "m array<array<int>>", "--unnest", "m")
    assert out.column("m") == [[1, None], [], [3]]
    assert extras(out.extra) == [{"m": {"1": "x"}}, None, None]


def test_each_row_has_its_own_part_of_extra(convert: Convert, simd: str) -> None:
    text = json_lines(
        {"items": [{"n": 1}, {"n": "two", "hue": "red"}, 3], "note": "all"},
        {"Items": [{"n": 4}, {"hue": "blue"}]},
    )
    out = convert(text, "--schema", "items array<struct<n:int>>", "--unnest", "items")
    assert extras(out.extra) == [
        {"note": "all"},
        {"items": {"n": "two", "hue": "red"}, "note": "all"},
        {"items": 3, "note": "all"},
        None,
        {"Items": {"hue": "blue"}},
    ]


def test_a_value_that_is_no_array_keeps_its_row(convert: Convert) -> None:
    strays = [{"s": {"a": 5}}, {"s": {"a": {"0": 1}}}, {"s": "text"}]
    text = json_lines(*strays, {"s": {"a": []}}, {"s": {"a": [1]}})
    out = convert(text, "--schema", "s struct<a:array<int>>", "--unnest", "s.a", "--drop-empty")
    assert extras(out.extra) == [*strays, None]


def test_the_earlier_value_of_a_repeated_key_stays_in_every_row(convert: Convert) -> None:
    out = convert('{"a":[7,8,9],"a":[1,"x"]}', "--schema", "a array<int>", "--unnest", "a")
    assert out.column("a") == [1, None]
    assert out.extra == ['{"a":[7,8,9]}', '{"a":[7,8,9],"a":"x"}']


@pytest.mark.parametrize("key", ["kind=.items.kind", "kind=.items.kind | ascii_downcase"])
def test_partitions_by_a_field_of_the_element(convert: Convert, key: str) -> None:
    records = [{"id": i, "items": [{"kind": k} for k in "abca"[: i % 5]]} for i in range(50)]
    options = ("--unnest", "items", "--drop-empty", "--partition-by", key)
    out = convert(json_lines(*records), *options, folder=True)
    assert out.folders == ["kind=a", "kind=b", "kind=c"]
    want = sorted((r["id"], item["kind"]) for r in records for item in r["items"])
    assert out.sql("SELECT id, kind FROM t ORDER BY ALL") == want


def test_a_long_array_of_misfits(convert: Convert) -> None:
    count = 200_000
    text = json_lines({"id": 1, "a": [{"n": i, "x": i} for i in range(count)]})
    out = convert(text, "--schema", "id int, a array<struct<n:int>>", "--unnest", "a")
    matching = """SELECT count(DISTINCT a.n) FROM t WHERE _extra = '{"a":{"x":' || a.n || '}}'"""
    assert out.sql(matching) == [(count,)]


def test_large_values_are_repeated(convert: Convert) -> None:
    record = {"s": "x" * 300_000, "list": list(range(20_000)), "a": list(range(100))}
    out = convert(json_lines(record), "--unnest", "a")
    got = out.sql("SELECT a, length(s), list_sum(list) FROM t")
    assert got == [(a, 300_000, sum(range(20_000))) for a in range(100)]


SCHEMA = """id int, text string, m map<string,int>, tags array<int>,
    s struct<k:int, items:array<struct<n:int, parts:array<struct<p:string>>, sizes:array<int>>>>"""


def random_record(rng: random.Random, number: int) -> dict[str, Any]:
    def some(**fields: Any) -> dict[str, Any]:
        fields |= {"unknown": [number]} if rng.random() < 0.1 else {}
        kept = [item for item in fields.items() if rng.random() < 0.85]
        return dict(rng.sample(kept, len(kept)))

    def integer() -> Any:
        return rng.choices([rng.randrange(100), None, "misfit"], [8, 1, 1])[0]

    def several(make: Any) -> list[Any]:
        return [make() if rng.random() < 0.9 else None for _ in range(rng.randrange(5))]

    def item() -> Any:
        parts = several(lambda: some(p="p" * rng.randrange(80)))
        return some(n=integer(), parts=parts, sizes=several(integer)) if rng.random() < 0.9 else 7

    inner = some(k=integer(), items=several(item))
    return {"id": number} | some(text=f"t{number}", m={"k": 1}, tags=several(integer), s=inner)


def unnested(value: Any, keys: list[str], drops_empty: bool) -> Iterator[Any]:
    """Copies of `value` with each element in place of the array at `keys`."""
    if value is None or (not keys and value == []):
        yield from [] if drops_empty else [None]
    elif not keys:
        yield from value
    elif not isinstance(value, dict):
        yield value
    else:
        for inner in unnested(value.get(keys[0]), keys[1:], drops_empty):
            yield value | {keys[0]: inner}


def without_array(schema: str, name: str) -> str:
    before, after = schema.replace(f"{name} ", f"{name}:").split(f"{name}:array<")
    end = next(i for i in range(len(after)) if after[: i + 1].count(">") > after[:i].count("<"))
    return f"{before}{name}:{after[:end]}{after[end + 1 :]}"


@pytest.mark.parametrize("drops_empty", [False, True])
@pytest.mark.parametrize(
    "paths",
    [
        ["tags"],
        ["s.items"],
        ["s.items", "s.items.parts"],
        ["tags", "s.items"],
        ["tags", "s.items", "s.items.sizes", "s.items.parts"],
    ],
    ids="+".join,
)
def test_it_equals_converting_records_that_were_unnested_beforehand(
    convert: Convert, paths: list[str], drops_empty: bool
) -> None:
    rng = random.Random(f"{paths}{drops_empty}")
    rows = records = [random_record(rng, i) for i in range(3000 // len(paths) ** 2)]
    schema = SCHEMA
    for path in paths:
        keys = path.split(".")
        rows = [row for record in rows for row in unnested(record, keys, drops_empty)]
        schema = without_array(schema, keys[-1])
    options = [*unnesting(*paths), *(["--drop-empty"] if drops_empty else [])]
    got = convert(json_lines(*records), "--schema", SCHEMA, *options)
    assert got.table.to_pylist() == convert(json_lines(*rows), "--schema", schema).table.to_pylist()
