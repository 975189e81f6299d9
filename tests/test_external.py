"""Tables over Parquet files that others wrote, and which files count."""

import datetime as dt
import json
import random
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pytest

from support.external import Lake, parquet
from support.glue import destination, table_input
from support.minio import Bucket
from support.old_lists import OLD_LISTS, old_list_file
from support.program import Weir
from support.server import Server


@pytest.fixture
def lake(weir: Weir) -> Lake:
    return Lake(weir)


def test_hidden_and_empty_files_are_skipped_and_subfolders_count(lake: Lake) -> None:
    lake.create("n bigint", "STORED AS PARQUET")
    assert lake.rows("FROM t") == []
    for n, name in enumerate(["a", "deep/er/b.parquet", "star*[1]?.parquet", "../far/c"]):
        lake.put(name, parquet(n=[n]))
    (lake.weir.folder / "data/link").symlink_to("../far")
    for name in ["_SUCCESS", ".a.crc", "_temporary/0/x", "deep/.hidden/x", "deep_$folder$"]:
        lake.put(name, "not Parquet")
    lake.put("empty", "")
    assert lake.rows("FROM t ORDER BY n") == [{"n": n} for n in range(4)]


def test_columns_and_fields_go_by_name(lake: Lake) -> None:
    lake.create(
        "id bigint, s struct<a:bigint,b:string>, l array<struct<x:double>>", "STORED AS PARQUET"
    )
    lake.put("1", parquet(other=[0], ID=pa.array([1], pa.int8()), filename=["mine"]))
    lake.put("2", parquet(S=[{"z": 0, "B": "b"}], id=[2], l=[[{"y": [1]}, None]]))
    lake.put("3", parquet(id=[3, 4], s=[{"q": {"r": 1}}, None], L=[[{"X": 1.5}], []]))
    lake.put("4", parquet(id=[5], s=[None], l=[[]]))
    assert lake.values("FROM t ORDER BY id") == [
        (1, None, None),
        (2, {"a": None, "b": "b"}, [{"x": None}, None]),
        (3, {"a": None, "b": None}, [{"x": 1.5}]),
        (4, None, []),
        (5, None, []),
    ]


def test_a_lists_middle_group_may_have_any_name(lake: Lake) -> None:
    lake.create("l array<bigint>", "STORED AS PARQUET")
    data = parquet({"store_schema": False}, l=[[1, None]])
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    footer = data[start:-8].replace(b"\x04list", b"\x0bother_tuple")
    assert b"other_tuple" in footer
    lake.put("a", data[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1")
    assert lake.values("FROM t") == [([1, None],)]


def test_an_old_list_of_structs_of_one_field_is_refused_until_converted(lake: Lake) -> None:
    one = "array<struct<a:bigint>>"
    refused = {"avro": one, "thrift": one, "bare": one, "twice": f"array<{one}>"}
    refused |= {
        "deep": "array<struct<a:struct<a:bigint>>>",
        "of_lists": "array<struct<a:array<bigint>>>",
    }
    read = {"n": "bigint", "plain": "array<bigint>", "bag": "array<bigint>"}
    read |= {"nested": "array<array<bigint>>", "pairs": "array<struct<a:bigint,b:bigint>>"}
    columns = refused | read | {"inside": "struct<other:bigint>"}
    lake.create(", ".join(f"`{k}` {v}" for k, v in columns.items()), "STORED AS PARQUET")
    lake.put("a", old_list_file(*OLD_LISTS))

    def check(names: dict[str, str]) -> None:
        expected = list(zip(*(OLD_LISTS[name].values for name in names), strict=True))
        assert lake.values(f"SELECT {', '.join(names)} FROM t ORDER BY n") == expected

    check(read)
    assert lake.values("SELECT inside FROM t ORDER BY n") == [({"other": None},)] * 2 + [(None,)]
    for name in refused:
        assert "one field in an old two-level list" in lake.failure(f"SELECT {name} FROM t")
    lake.weir("convert", "data/a", "-o", "new.parquet")
    (lake.weir.folder / "new.parquet").replace(lake.weir.folder / "data/a")
    check(refused | read)


@pytest.mark.parametrize("other_zone", [None, "Asia/Tokyo"])
def test_every_kind_of_timestamp_is_the_same_instant(lake: Lake, other_zone: str | None) -> None:
    lake.create("ts timestamp", "STORED AS PARQUET")
    moment = dt.datetime(2024, 2, 29, 1, 2, 3, 456000, dt.UTC)
    for unit in ("ms", "us", "ns"):
        for zone in (None, other_zone):
            times = pa.array([moment], pa.timestamp(unit, zone))
            lake.put(f"{unit}-{bool(zone)}", parquet(ts=times))
    lake.put("spark", parquet({"use_deprecated_int96_timestamps": True}, ts=[moment]))
    expected = [(int(moment.timestamp() * 1000), 7 if other_zone else 4)]
    assert lake.values("SELECT epoch_ms(ts), count(*) FROM t GROUP BY ALL") == expected
    sql = "SELECT count(*) FROM t WHERE ts = TIMESTAMP '2024-02-29 01:02:03.456'"
    assert lake.values(sql, "--dialect", "athena") == [expected[0][1:]]


def test_narrower_types_widen(lake: Lake) -> None:
    lake.create(
        "i bigint, d decimal(12,3), f double, s string, m map<string,int>", "STORED AS PARQUET"
    )
    entries = pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int16()))
    narrow = {"i": pa.array([2**32 - 1], pa.uint32()), "f": pa.array([0.5], pa.float32())}
    lake.put("a", parquet(**narrow, d=[Decimal("1.25")], s=["é\\".encode()], m=entries))
    assert lake.values("FROM t") == [(2**32 - 1, 1.25, 0.5, "é\\", {"k": 1})]


@pytest.mark.parametrize(
    ("declared", "values", "words"),
    [
        ("bigint", [1.5], "v is double in this file, but bigint in the table"),
        ("int", [1], "is bigint"),
        ("bigint", ["1"], "is string"),
        ("string", [1], "is bigint"),
        ("timestamp", [1], "is bigint"),
        ("date", [dt.datetime(2024, 1, 1, 12)], "is timestamp"),
        ("bigint", [dt.time(1)], "a type that Athena does not have"),
        ("decimal(9,1)", [Decimal("1.25")], "is decimal(3,2)"),
        ("double", [2**53 + 1], "is bigint"),
        ("array<struct<a:bigint>>", [[{"a": 1.5}]], "v.element.a is double"),
        ("struct<a:bigint>", [[1]], "is an array"),
        ("struct<a:bigint>", [{"a": 1, "A": 2}], "v.a is in this file twice"),
    ],
)
def test_a_mismatch_fails_the_queries_that_use_it(
    lake: Lake, declared: str, values: list[Any], words: str
) -> None:
    lake.create(f"n bigint, v {declared}", "STORED AS PARQUET")
    lake.put("a-good", parquet(n=[1]))
    lake.put("b-bad", parquet(n=[2], v=values))
    message = lake.failure("SELECT n FROM t WHERE v IS NOT NULL")
    assert "data/b-bad" in message
    assert words in message
    assert lake.values("SELECT sum(n) FROM t") == [(3,)]


def test_a_damaged_file_is_named(lake: Lake) -> None:
    lake.create("n bigint, s string", "STORED AS PARQUET")
    whole = parquet(n=list(range(1000)), s=[f"text {n}" for n in range(1000)])
    lake.put("a-good", whole)
    footer = len(whole) - 8 - int.from_bytes(whole[-8:-4], "little")
    for damaged in [
        b"{}\n",
        whole[:-1],
        whole[-100:],
        whole[:footer] + b"\xff" * 40 + whole[footer + 40 :],
        whole[:4] + b"\xff" * 40 + whole[44:],
        whole[:4] + random.Random(1).randbytes(footer - 4) + whole[footer:],
    ]:
        lake.put("b-bad", damaged)
        assert "data/b-bad" in lake.failure("SELECT max(n), max(s) FROM t")


@pytest.mark.parametrize("dialect", ["duckdb", "athena"])
def test_float_is_as_precise_as_the_files(lake: Lake, dialect: str) -> None:
    lake.create("f float, l array<struct<x:float>>", "STORED AS PARQUET")
    sql = "SELECT f, l, f / 1 AS q FROM t"
    singles = pa.array([[{"x": 0.1}]], pa.list_(pa.struct([("x", pa.float32())])))
    lake.put("a", parquet(f=pa.array([0.1], pa.float32()), l=singles))
    result = lake.run(sql, "--dialect", dialect)
    assert json.loads(result.out) == {"f": 0.1, "l": [{"x": 0.1}], "q": 0.1}
    assert "Athena" not in result.err

    fine = 0.1234567890123
    lake.put("a", parquet(f=[fine], l=[[{"x": fine}]]))
    result = lake.run(sql, "--dialect", dialect)
    assert json.loads(result.out) == {"f": fine, "l": [{"x": fine}], "q": fine}
    assert "the real Athena refuses them" in result.err


def test_only_the_chosen_partitions_are_read(lake: Lake) -> None:
    lake.create("n bigint", "PARTITIONED BY (day int) STORED AS PARQUET")
    lake.put("day=1/a", parquet(n=[1]))
    lake.put("../moved/a", parquet(n=[2]))
    lake.put("day=3/a", "damaged")
    lake.put("day=5/unregistered", parquet(n=[5]))
    lake.run(
        "ALTER TABLE t ADD PARTITION (day=1) PARTITION (day=2) LOCATION 'moved' "
        "PARTITION (day=3) PARTITION (day=4) PARTITION (day=6) LOCATION 'moved'"
    )
    assert lake.values("FROM t WHERE day IN (1, 2, 4, 5) ORDER BY n") == [(1, 1), (2, 2)]
    assert "two partitions" in lake.failure("FROM t WHERE day <> 3")


@pytest.mark.parametrize(
    ("rest", "properties", "words"),
    [
        ("STORED AS ORC", "", "needs Trino"),
        ("ROW FORMAT SERDE 'com.example.GrokSerDe'", "", "com.example.GrokSerDe"),
        ("STORED AS PARQUET", "'spark.sql.sources.provider'='delta'", "Delta"),
        ("", "'skip.footer.line.count'='1'", "skip.footer.line.count"),
        ("", "'serialization.encoding'='SJIS'", "serialization.encoding"),
    ],
)
def test_other_formats_fail_by_name(lake: Lake, rest: str, properties: str, words: str) -> None:
    lake.create("n bigint", rest, properties)
    assert words in lake.failure("SELECT count(*) FROM t")


def test_a_streams_records_count_once_beside_other_files(serve: Callable[..., Server]) -> None:
    server = serve("--local-buckets", "buckets")
    lake, glue, firehose = Lake(server.weir), server.client("glue"), server.client("firehose")
    glue.create_database(DatabaseInput={"Name": "db"})
    for name in ("t", "twin"):
        table = table_input(name, "n bigint")
        table["StorageDescriptor"]["Location"] = "s3://bucket/t"
        glue.create_table(DatabaseName="db", TableInput=table)
    server.weir.write("buckets/bucket/t/theirs", parquet(n=[0]))
    paths = lake.values('SELECT *, "$path" FROM db.t', "--dialect", "athena")
    assert paths == [(0, "s3://bucket/t/theirs")]
    firehose.create_delivery_stream(
        DeliveryStreamName="t", ExtendedS3DestinationConfiguration=destination("t", "t/", None)
    )
    for n in (1, 2):
        firehose.put_record(DeliveryStreamName="t", Record={"Data": json.dumps({"n": n})})
        expected = [(each,) for each in range(n + 1)]
        assert lake.values("SELECT n FROM db.t ORDER BY n") == expected
        server.flush("t")
        assert lake.values("SELECT n FROM db.t ORDER BY n") == expected
        assert lake.values("FROM db.twin ORDER BY n") == expected


def test_many_projected_folders_on_s3(lake: Lake, bucket: Bucket) -> None:
    held = [1, 10, 100, 1000, 2999]
    for n in held:
        bucket.put(f"t/{n}/part 1+%.parquet", parquet(n=[n]))
    for key in ["t/10/", "t/10/_SUCCESS", "t/10_$folder$", "t/3001/outside", "t/x", "t2/1/a"]:
        bucket.put(key, "" if key.endswith("/") else "not Parquet")
    wide = {f"column_{n}": [n] for n in range(1000)}  # Its footer takes a second request.
    bucket.put("t/7/sub/wide", parquet(n=[7], **wide))
    lake.create(
        "n bigint",
        "PARTITIONED BY (k int) STORED AS PARQUET",
        "'projection.enabled'='true', 'projection.k.type'='integer', "
        f"'projection.k.range'='0,3000', 'storage.location.template'='{bucket.url}/t/${{k}}'",
        f"{bucket.url}/t",
    )
    assert lake.values("FROM t ORDER BY n") == [(n, n) for n in sorted([*held, 7])]
    assert lake.values("FROM t WHERE k < 50 ORDER BY n") == [(1, 1), (7, 7), (10, 10)]
    bucket.put("t/2/bad", "not Parquet either")
    assert f"{bucket.url}/t/2/bad" in lake.failure("FROM t")
