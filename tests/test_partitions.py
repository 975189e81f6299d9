"""How rows are divided among folders and files."""

import json
import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

from support.conversion import json_lines
from support.readers import parquet_files, query

DEFAULT = "__HIVE_DEFAULT_PARTITION__"


def numbered(name, values):
    return json_lines(*({"i": i, name: value} for i, value in enumerate(values)))


def by_row(out, columns):
    return out.sql(f"SELECT {columns} FROM t ORDER BY i")


def test_the_column_is_in_the_folders_and_not_in_the_files(convert):
    data = json_lines({"a": "x", "i": 0, "b": 1}, {"a": "y", "i": 1, "b": 1}, {"a": "x", "i": 2})
    out = convert(data, "--partition-by", "b", "--partition-by", "a", folder=True)
    assert out.folders == ["b=1/a=x", "b=1/a=y", f"b={DEFAULT}/a=x"]
    assert out.table.column_names == ["i"]
    assert by_row(out, "a, b") == [("x", "1"), ("y", "1"), ("x", None)]


def test_any_text_comes_back_and_stays_inside_the_folder(convert, weir):
    values = [f"a{chr(code)}b" for code in range(1, 128) if not chr(code).isupper()]
    values += [".", "..", "../up", "/root", "a/../../b", "%", "%41", "%2F", " ", " a", "a ", "_a"]
    values += ["null", "NULL", "Null", "007", "東京", "🍣", "c=d/e=f", "x" * 253]
    out = convert(numbered("c", values), "--partition-by", "c", folder=True)
    assert [c for (c,) in by_row(out, "c")] == values
    table = pyarrow.dataset.dataset(out.path, partitioning="hive").to_table().sort_by("i")
    assert table["c"].to_pylist() == values
    assert all(folder.startswith("c=") and "/" not in folder for folder in out.folders)
    assert sorted(path.name for path in weir.folder.iterdir()) == ["in.json", out.path.name]


def test_values_are_escaped_as_hive_does(convert):
    out = convert(
        numbered("c", ["a/b", "9:05", "1%", "x=1", "null"]), "--partition-by", "c", folder=True
    )
    assert out.folders == ["c=%6Eull", "c=1%25", "c=9%3A05", "c=a%2Fb", "c=x%3D1"]


def test_null_and_missing_go_to_the_default_folder(convert):
    out = convert('{"i":0,"c":null}\n{"i":1}\n{"i":2,"c":"x"}', "--partition-by", "c", folder=True)
    assert out.folders == [f"c={DEFAULT}", "c=x"]
    assert out.table.column_names == ["i"]


@pytest.mark.parametrize("value", ["", "x" * 254, "/" * 100, "東" * 100], ids=len)
def test_a_value_that_cannot_name_a_folder_is_kept_in_extra(convert, value):
    data = json_lines({"i": 0, "c": value, "other": 1}, {"i": 1, "c": "x"})
    out = convert(data, "--partition-by", "c", "--schema", "i int, c string", folder=True)
    assert out.folders == [f"c={DEFAULT}", "c=x"]
    (extra,), (nothing,) = by_row(out, "_extra")
    assert (json.loads(extra), nothing) == ({"c": value, "other": 1}, None)


@pytest.mark.parametrize("value", [DEFAULT, "a\0b"], ids=repr)
def test_text_that_readers_could_mistake_is_not_lost(convert, value):
    out = convert(numbered("c", [value]), "--partition-by", "c", folder=True)
    (row,) = out.sql("SELECT to_json(t) FROM t")[0]
    row = json.loads(row)
    assert value in (row["c"], json.loads(row.get("_extra") or "{}").get("c"))


@pytest.mark.parametrize(
    ("kind", "values", "folders"),
    [
        ("int", [7, "7", 7.0, -1], ["-1", "7"]),
        ("boolean", [True, "TRUE", False], ["false", "true"]),
        ("date", ["2024/02/29", 20240229], ["2024-02-29"]),
        ("decimal(4,2)", [1.5, "1.50", -0.05], ["-0.05", "1.50"]),
        ("double", [0.1, "0.10", 0.30000000000000004], ["0.1", "0.30000000000000004"]),
        ("string", [7, "7", 7.0], ["7", "7.0"]),
    ],
)
def test_a_key_has_its_fields_type(convert, kind, values, folders):
    options = ("--schema", f"i int, c {kind}", "--partition-by", "c")
    out = convert(numbered("c", values), *options, folder=True)
    assert out.folders == [f"c={folder}" for folder in folders]


def test_a_timestamp_key_keeps_its_microseconds(convert):
    out = convert(
        numbered("c", ["2024-02-29T21:30:45.000001+09:00"]), "--partition-by", "c", folder=True
    )
    assert by_row(out, "c::timestamp::varchar") == [("2024-02-29 12:30:45.000001",)]


def test_a_key_that_does_not_fit_its_type_is_kept(convert):
    out = convert('{"i":0,"c":"x"}', "--schema", "i int, c int", "--partition-by", "c", folder=True)
    assert by_row(out, "c, _extra") == [(None, '{"c":"x"}')]


def test_a_key_whose_type_changes_late(convert):
    data = '{"i":1,"c":1}\n' * 600_000 + '{"i":1,"c":"01"}\n'
    out = convert(data, "--partition-by", "c", folder=True)
    assert out.sql("SELECT c, count(*) FROM t GROUP BY c ORDER BY c") == [("01", 1), ("1", 600_000)]


def test_rows_survive_when_every_field_is_a_key(convert):
    out = convert('{"c":"x"}\n{"c":"x"}\n', "--partition-by", "c", folder=True)
    assert out.sql("SELECT c FROM t") == [("x",), ("x",)]


@pytest.mark.parametrize(
    ("key", "folders"),
    [
        ("k=.req.id", ["k=12", "k=7", f"k={DEFAULT}"]),
        ("k=.tags[0]", [f"k={DEFAULT}", "k=a%2Fb"]),
        ("k:int=.req.id", ["k=12", "k=7", f"k={DEFAULT}"]),
        ("k:int=.i % 2", ["k=0", "k=1"]),
        ("k:boolean=.i == 1", ["k=false", "k=true"]),
        ('k=.name // "none" | ascii_upcase', ["k=ANN", "k=NONE"]),
        ('k:date=.i * 86400 | strftime("%Y%m%d")', [f"k=1970-01-0{n}" for n in (1, 2, 3)]),
    ],
)
def test_jq_keys(convert, key, folders):
    records = [
        {"i": 0, "req": {"id": 7}, "tags": ["a/b"], "name": "Ann"},
        {"i": 1, "req": {"id": 12}, "tags": [], "name": None},
        {"i": 2, "req": None, "tags": None, "name": None},
    ]
    out = convert(json_lines(*records), "--partition-by", key, folder=True)
    assert out.folders == folders
    assert sorted(out.whole_rows, key=lambda row: row["i"]) == records


@pytest.mark.parametrize("program", [".id", ".id | ."])
def test_a_jq_key_keeps_every_digit(convert, program):
    out = convert(numbered("id", [2**63 - 1]), "--partition-by", f"k={program}", folder=True)
    assert out.folders == [f"k={2**63 - 1}"]


def test_a_jq_key_negates_zero_to_zero(convert):
    out = convert(numbered("n", [0, 5]), "--partition-by", "k=-.n | tostring", folder=True)
    assert sorted(out.folders) == ["k=-5", "k=0"]


@pytest.mark.parametrize("program", [".name | ascii_upcase", ". | .name | ascii_upcase"])
@pytest.mark.parametrize("schema", [(), ("--schema", "i int, name string"), ("--schema", "i int")])
def test_a_jq_key_sees_each_record_as_jq_would(convert, program, schema):
    text = r"""
        {"i": 0, "name": "a", "cut": "\ud83d"}
        {"i": 1, "name": "a", "n\u0061me": "b"}
        {"i": 2, "inner": {"name": "a"}, "name": "c"}
        {"i": 3, "name": "a"}
        {"i": 4, "name": "d", "NAME": "x"}
        {"i": 5, "NAME": "x", "name"  :
            "e"}
        {"i": 6, "NAME": "x"}
        {"i": 7, "inner": {"name": "x"}}
    """
    out = convert(text, "--partition-by", f"k={program}", *schema, folder=True)
    assert [key for (key,) in by_row(out, "k")] == [*"ABCADE", None, None]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("schema", [(), ("--schema", "i int")])
def test_a_jq_key_sees_a_field_that_is_also_a_key(convert, order, schema):
    keys = ["--partition-by=k=.name | ascii_upcase", "--partition-by=name"][::order]
    out = convert(numbered("name", "ab"), *keys, *schema, folder=True)
    assert by_row(out, "k, name") == [("A", "a"), ("B", "b")]


def test_a_jq_key_that_reads_the_clock_is_not_remembered(convert):
    key = 'k=.c // "unknown" | [range(1000)] | now'
    assert len(convert(numbered("c", "xx"), "--partition-by", key, folder=True).folders) == 2


def test_a_row_whose_jq_key_fails_is_not_lost(convert):
    key = "k=.name | ascii_upcase"
    out = convert(numbered("name", ["a", 7]), "--partition-by", key, folder=True, status=None)
    assert len(out.rows) + len(out.rejects) == 2
    assert "k=A" in out.folders


def test_path_is_the_input_files(weir, db):
    weir.write("logs/web/1.json", '{"i":0}')
    weir.write("logs/app/1.json", '{"i":1}')
    keys = ("--partition-by", 'app=$path | split("/")[1]', "--partition-by", "file=$path")
    weir("convert", "logs", "-o", "out/", *keys)
    assert query(db, weir.folder / "out", "SELECT app, file FROM t ORDER BY i") == [
        ("web", "logs/web/1.json"),
        ("app", "logs/app/1.json"),
    ]


@pytest.mark.parametrize(
    ("unit", "folder"),
    [
        ("month", "year=2022/month=03"),
        ("day", "year=2022/month=03/day=08"),
        ("hour", "year=2022/month=03/day=08/hour=04"),
    ],
)
@pytest.mark.parametrize(
    "value", ["2022-03-08T04:05:06Z", "2022/03/08 04:05:06", 1646712306000, 1646712306.5]
)
def test_time_folders(convert, unit, folder, value):
    out = convert(numbered("ts", [value]), "--partition-time", f"ts:{unit}", folder=True)
    assert out.folders == [folder]
    assert out.table.column_names == ["i", "ts"]


def test_the_time_field_keeps_its_own_type(convert):
    values = ["20220308", "1646712306", "2022-03-08 04:05:06 UTC"]
    out = convert(numbered("ts", values), "--partition-time", "ts:day", folder=True)
    assert out.folders == ["year=2022/month=03/day=08"]
    assert by_row(out, "ts") == [(value,) for value in values]


@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu"])
def test_time_folders_follow_the_zone_through_clock_changes(convert, zone):
    days = [(2024, 3, 10, 4), (2024, 4, 6, 12), (2024, 10, 5, 13), (2024, 11, 3, 3)]
    days += [(1969, 12, 31, 21), (2090, 7, 1, 0)]
    starts = [datetime(*day, tzinfo=UTC) for day in days]
    times = [start + timedelta(seconds=900 * n - n % 2) for start in starts for n in range(24)]
    options = ("--partition-time", "ts:hour", "--timezone", zone)
    out = convert(numbered("ts", [time.isoformat() for time in times]), *options, folder=True)
    assert by_row(out, "year || month || day || hour") == [
        (time.astimezone(ZoneInfo(zone)).strftime("%Y%m%d%H"),) for time in times
    ]


@pytest.mark.parametrize(
    ("kind", "value"), [("string", "2024-03-01 00:30:00"), ("date", "2024-03-01")]
)
def test_a_time_without_a_zone_is_filed_under_its_own_day(convert, kind, value):
    options = ("--schema", f"i int, ts {kind}", "--timezone", "America/Los_Angeles")
    out = convert(numbered("ts", [value]), *options, "--partition-time", "ts:day", folder=True)
    assert out.folders == ["year=2024/month=03/day=01"]


@pytest.mark.parametrize("options", [(), ("--schema", "i int, ts timestamp")], ids=str)
def test_a_time_that_cannot_be_read_is_kept(convert, options):
    data = numbered("ts", ["soon", None, "2022-03-08T04:05:06Z"])
    out = convert(data, "--partition-time", "ts:month", *options, folder=True)
    assert out.folders == ["year=2022/month=03", f"year={DEFAULT}/month={DEFAULT}"]
    assert by_row(out, "_extra") == [('{"ts":"soon"}',), (None,), (None,)]


def test_a_key_that_collides_with_a_time_folder_is_renamed(convert):
    data = json_lines({"i": 0, "ts": 1646712306, "year": 1999, "Day": "Tue", "hour": 4})
    out = convert(data, "--partition-time", "ts:day", folder=True)
    assert out.table.column_names == ["i", "ts", "year_2", "Day_2", "hour"]
    assert by_row(out, "year, year_2, day, Day_2") == [("2022", 1999, "08", "Tue")]


def test_a_field_named_like_a_jq_key_is_not_lost(convert):
    out = convert('{"i":0,"k":"mine"}', "--partition-by", "k=.i + 1", folder=True)
    assert by_row(out, "k, k_2") == [("1", "mine")]


@pytest.mark.parametrize(
    ("options", "word"),
    [
        (("--partition-time", "ts:week"), "week"),
        (("--partition-time", "ts:day", "--timezone", "Mars/Olympus"), "Mars/Olympus"),
        (("--partition-by", "k=.a |"), "jq"),
        (("--partition-by", "k:integr=.a"), "integr"),
        (("--partition-by", "tags"), "tags"),
        (("--partition-by", "ts", "--partition-by", "ts"), "ts"),
    ],
    ids=str,
)
def test_a_wrong_key_is_named_and_nothing_is_written(weir, options, word):
    weir.write("in.json", '{"ts":1646712306,"tags":["a"]}')
    result = weir("convert", "in.json", "-o", "out/", *options, status=None)
    assert result.status in (1, 2)
    assert word in result.err
    assert weir.listing() == ["in.json"]


@pytest.mark.parametrize("key", [("--partition-by", "typo"), ("--partition-time", "typo:day")])
def test_the_summary_names_a_key_that_no_record_has(convert, key):
    out = convert('{"i":0}', *key, folder=True)
    assert any("typo" in line and DEFAULT in line for line in out.err.splitlines()), out.err
    assert out.rows == [{"i": 0}]


def test_a_keys_name_cannot_leave_the_folder(convert, weir):
    out = convert('{"i":0,"../up":"x"}', "--partition-by", "../up", folder=True, status=None)
    assert {path.name for path in weir.folder.iterdir()} <= {"in.json", out.path.name}


@pytest.mark.parametrize("partitions", [7, 1500])
def test_every_row_lands_once_in_its_own_partition(convert, partitions):
    count = 200_000
    line = '{"i":%d,"c":%d,"xs":[{"s":"%d"},null]}\n'
    data = "".join(line % (i, i * 7919 % partitions, i) for i in range(count))
    out = convert(data, "--partition-by", "c", "--threads", 3, folder=True)
    assert len(out.folders) == partitions
    right = f"c::int = i * 7919 % {partitions} AND xs = [{{s: i::varchar}}, NULL]"
    assert out.sql(f"SELECT count(*), count(DISTINCT i), count_if({right}) FROM t") == [
        (count,) * 3
    ]


@pytest.fixture(scope="module")
def large():
    """40 MB that does not compress well, in 200,000 records."""
    noise = random.Random(0).randbytes
    return "".join(f'{{"i":{i},"c":{i % 2},"s":"{noise(90).hex()}"}}\n' for i in range(200_000))


def test_a_single_file_keeps_the_inputs_order(convert, large):
    out = convert(large, "--threads", 4)
    assert out.table["i"].to_pylist() == list(range(200_000))


@pytest.mark.parametrize("options", [(), ("--partition-by", "c")], ids=str)
def test_files_roll_over_and_all_have_extra_if_one_needs_it(convert, large, options):
    schema = ("--schema", "i int, c int, s string")
    out = convert(
        large + '{"i":-1,"c":0,"new":1}', *schema, "--file-size", "2MB", *options, folder=True
    )
    files = parquet_files(out.path)
    assert len(files) >= 8
    assert max(file.stat().st_size for file in files) < 8 * 2**20
    assert all(pq.read_schema(file).names[-1] == "_extra" for file in files)
    assert sorted(out.table["i"].to_pylist()) == list(range(-1, 200_000))


def test_no_file_has_extra_if_none_needs_it(convert, large):
    out = convert(large, "--file-size", "2MB", "--partition-by", "c", folder=True)
    assert {tuple(pq.read_schema(file).names) for file in parquet_files(out.path)} == {("i", "s")}
