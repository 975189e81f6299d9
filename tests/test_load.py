"""What `weir load` makes of its options, and how a table's schema evolves."""

import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.lake import lines, loaded_ids, table_folder, tables
from support.readers import parquet_files, query


def load(weir, text, *options, status=0):
    return weir("load", "t", "-", *options, stdin=text, status=status)


def file_schemas(weir):
    return [pq.read_schema(file) for file in parquet_files(table_folder(weir))]


def stored_rows(weir):
    files = parquet_files(table_folder(weir))
    rows = [row for file in files for row in pq.ParquetFile(file).read().to_pylist()]
    return sorted(rows, key=lambda row: row["id"])


def test_later_loads_take_their_settings_from_the_table(weir, db):
    options = ["--partition-time", "ts:day", "--timezone", "Asia/Tokyo", "--compression", "zstd"]
    load(weir, lines([1], ts="2022-03-27T20:00:00Z"), *options)
    load(weir, lines([2], ts="2022-03-28T20:00:00Z"))
    load(weir, lines([3], ts="2022-03-28T21:00:00Z"), *options)
    folder = table_folder(weir)
    assert query(db, folder, "SELECT id, day FROM t ORDER BY id") == [
        (1, "28"),
        (2, "29"),
        (3, "29"),
    ]
    columns = [pq.read_metadata(file).row_group(0).column(0) for file in parquet_files(folder)]
    assert {column.compression for column in columns} == {"ZSTD"}


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--partition-by", "id"),
        ("--partition-time", "ts:day"),
        ("--timezone", "Asia/Tokyo"),
        ("--compression", "gzip"),
        ("--location", "elsewhere"),
        ("--schema", "id string"),
    ],
)
def test_an_option_that_contradicts_the_table_is_refused_by_name(weir, option, value):
    load(weir, lines([1], kind="a"), "--partition-by", "kind")
    result = load(weir, lines([2], kind="a"), option, value, status=2)
    assert option in result.err and "contradicts table t" in result.err
    assert loaded_ids(weir) == [1]


@pytest.mark.parametrize("name", ["", "a.b.c", "../x", "a b", ".t", "é", "x" * 129, "t/u"])
def test_a_bad_table_name_creates_nothing(weir, name):
    assert "not a table name" in weir("load", name, "-", stdin=lines([1]), status=2).err
    assert weir.listing() == []


def test_names_ignore_case_and_may_have_a_database(weir):
    weir("load", "Web.Page-Views", "-", stdin=lines([1]))
    weir("load", "web.page-views", "-", stdin=lines([2]))
    assert tables(weir)["page-views"]["database"] == "web"
    assert loaded_ids(weir, "page-views") == [1, 2]


def test_nothing_makes_a_table_only_with_a_schema(weir):
    assert "not created" in load(weir, "").err
    assert tables(weir) == {}
    load(weir, "", "--schema", "id int")
    assert loaded_ids(weir) == []
    load(weir, lines([1]))
    assert file_schemas(weir)[0].field("id").type == pa.int32()


def test_rejects_are_kept_in_the_lake(weir):
    result = load(weir, lines([1]) + "{broken}\n" + lines([2]), status=3)
    place = re.search(r"kept in (\S+\.jsonl)", result.err)[1]
    [reject] = map(json.loads, (weir.folder / place).read_text().splitlines())
    assert (reject["line"], reject["record"]) == (2, "{broken}")
    assert "weir-lake/rejects/" in place
    assert tables(weir)["t"]["rejects"] == 1
    assert loaded_ids(weir) == [1, 2]


def test_a_table_may_begin_with_only_rejects(weir):
    load(weir, "{broken}\n", status=3)
    load(weir, lines([1]))
    assert tables(weir)["t"]["rejects"] == 1
    assert loaded_ids(weir) == [1]


def test_a_failed_load_changes_nothing(weir):
    load(weir, lines([1]))
    weir.write("good.json", lines([2], fresh=True))
    weir.write("bad.json", "{broken}\n")
    before = weir.listing()
    weir("load", "t", "good.json", "bad.json", "--max-rejects", 0, status=1)
    assert weir.listing() == before
    weir("load", "t", "good.json")
    assert loaded_ids(weir) == [1, 2]


def test_overwrite_replaces_only_the_partitions_that_have_rows(weir):
    load(weir, lines([1, 2], day="a") + lines([3], day="b") + lines([4]), "--partition-by", "day")
    result = load(weir, lines([5], day="a") + lines([6], day="c") + lines([7]), "--overwrite")
    assert "Replaced 3 rows" in result.err
    assert loaded_ids(weir) == [3, 5, 6, 7]
    load(weir, "", "--overwrite")
    assert loaded_ids(weir) == [3, 5, 6, 7]


def test_overwrite_replaces_all_of_a_table_without_partitions(weir):
    load(weir, lines([1, 2]))
    load(weir, lines([3]), "--overwrite")
    assert loaded_ids(weir) == [3]


def test_new_fields_are_appended_and_ids_stay(weir):
    load(weir, lines([1], user={"name": "a"}, later=None))
    load(weir, lines([2], **{"new-key": 1}, user={"age": 3, "name": "b"}, later=True))
    old, new = sorted(file_schemas(weir), key=len)
    assert old.names == ["id", "user", "_extra"]
    assert new.names == ["id", "user", "new_key", "later", "_extra"]
    assert [field.name for field in new.field("user").type] == ["name", "age"]
    for name in old.names:
        assert old.field(name).metadata == new.field(name).metadata
    assert len({field.metadata[b"PARQUET:field_id"] for field in new}) == len(new)


def test_another_kind_of_value_goes_to_extra(weir):
    load(weir, lines([1], n=1))
    load(weir, lines([2], n="many"))
    assert stored_rows(weir)[1] == {"id": 2, "n": None, "_extra": '{"n":"many"}'}


def test_a_declared_schema_changes_only_when_its_user_says_so(weir):
    load(weir, lines([1], a=1), "--schema", "id bigint")
    load(weir, lines([2], a=2))
    load(weir, lines([3], a=3, b=3), "--schema", "id bigint, a int")
    load(weir, lines([4], a=4, b=4), "--evolve")
    load(weir, lines([5], a=5, b=5, c=5))
    assert stored_rows(weir) == [
        {"id": 1, "_extra": '{"a":1}'},
        {"id": 2, "_extra": '{"a":2}'},
        {"id": 3, "a": 3, "_extra": '{"b":3}'},
        {"id": 4, "a": 4, "b": 4, "_extra": None},
        {"id": 5, "a": 5, "b": 5, "_extra": '{"c":5}'},
    ]


def test_declared_names_are_made_fit_for_hive(weir):
    schema = "id int, `a-b` int, a_b int, s struct<`x y`:int>"
    for number in (1, 2):
        load(weir, lines([number], **{"a-b": 1, "a_b": 2, "s": {"x y": 3}}), "--schema", schema)
    row = {"a_b_2": 1, "a_b": 2, "s": {"x_y": 3}, "_extra": None}
    assert stored_rows(weir) == [{"id": 1, **row}, {"id": 2, **row}]


def test_only_fields_that_were_not_declared_widen(weir):
    options = ["--schema", "id bigint, a bigint", "--evolve"]
    load(weir, lines([1], a=1, b=1), *options)
    load(weir, lines([2], a=0.5, b=0.5), *options)
    assert stored_rows(weir)[1] == {"id": 2, "a": None, "b": 0.5, "_extra": '{"a":0.5}'}


@pytest.mark.parametrize(
    "shape", [lambda n: n, lambda n: {"x": n, "y": "k"}, lambda n: [{"x": [n, None]}, None]]
)
def test_a_fraction_widens_the_older_files_too(weir, shape):
    load(weir, lines([1], p="a", v=shape(2**60)), "--partition-by", "p")
    load(weir, lines([2], p="b", v=shape(-3), more="m") + '{"id":3,"p":"b","more":[]}\n')
    old_keys = set(parquet_files(table_folder(weir)))
    before = stored_rows(weir)
    assert "Widened v" in load(weir, lines([4], p="b", v=shape(0.5))).err

    assert old_keys < set(parquet_files(table_folder(weir)))
    first, *others = file_schemas(weir)
    assert "double" in str(first.field("v").type)
    assert all(first.equals(other, check_metadata=True) for other in others)
    new_row = {"id": 4, "v": shape(0.5), "more": None, "_extra": None}
    assert stored_rows(weir) == [{"more": None} | row for row in before] + [new_row]
    assert loaded_ids(weir) == [1, 2, 3, 4]


@pytest.mark.parametrize("big", [2**53 + 1, 2**63 - 1, -(2**53) - 1])
def test_an_integer_that_a_double_cannot_hold_stops_the_widening(weir, big):
    load(weir, lines([1], a={"v": [1, big]}, w=1))
    load(weir, lines([2], a={"v": [0.5]}, w=0.5))
    first, second = stored_rows(weir)
    assert first["a"] == {"v": [1, big]}
    assert (second["w"], json.loads(second["_extra"])) == (0.5, {"a": {"v": {"0": 0.5}}})


def test_widening_and_overwriting_in_one_load(weir):
    load(weir, lines([1], p="a", v=1) + lines([2], p="b", v=2), "--partition-by", "p")
    load(weir, lines([3], p="b", v=0.5), "--overwrite")
    assert [repr(row["v"]) for row in stored_rows(weir)] == ["1.0", "0.5"]
    assert loaded_ids(weir) == [1, 3]


def test_a_key_named_extra_gets_a_column_of_its_own(weir):
    load(weir, lines([1], _extra=5))
    load(weir, lines([2], _extra="five"))
    assert stored_rows(weir) == [
        {"id": 1, "_extra_2": 5, "_extra": None},
        {"id": 2, "_extra_2": None, "_extra": '{"_extra":"five"}'},
    ]
