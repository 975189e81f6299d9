"""The Glue calls, through boto3, and the tables that they make."""

import json
from collections.abc import Callable
from typing import Any

import pyarrow.parquet as pq
import pytest

from support.glue import PARQUET, columns, select, table_input
from support.glue_lake import INVALID, MISSING, Lake, refused
from support.program import Weir
from support.server import Server


@pytest.fixture
def lake(serve: Callable[..., Server]) -> Lake:
    return Lake(serve("--local-buckets", "buckets"))


def projected(key: str, template: str | None = None, **properties: str) -> dict[str, str]:
    named = {f"projection.{key}.{name}": value for name, value in properties.items()}
    placed = {"storage.location.template": template} if template else {}
    return {"projection.enabled": "true"} | named | placed


def test_definitions_come_back_as_given_after_a_restart(lake: Lake) -> None:
    database = {"Name": "Web-Logs", "Description": "ログ", "Parameters": {"owner": "ops"}}
    table = table_input("Hits-1", "id BIGINT; tags array<struct<k:varchar(9),v:double>>", "dt date")
    table |= {"Description": "", "Retention": 7, "TableType": "EXTERNAL_TABLE"}
    table["StorageDescriptor"] |= {"OutputFormat": "anything", "Compressed": False}
    lake.glue.create_database(DatabaseInput=database)
    lake.glue.create_table(DatabaseName="WEB-logs", TableInput=table)
    lake.server.stop()
    glue = lake.server.start().client("glue")

    shown = glue.get_database(Name="web-logs")["Database"]
    assert {name: shown[name] for name in database} == database | {"Name": "web-logs"}
    shown = glue.get_table(DatabaseName="web-logs", Name="HITS-1")["Table"]
    always = {"NumberOfBuckets": 0, "SortColumns": [], "StoredAsSubDirectories": False}
    table["StorageDescriptor"] |= always
    assert {name: shown[name] for name in table} == table | {"Name": "hits-1"}
    assert (shown["DatabaseName"], shown["VersionId"]) == ("web-logs", "0")
    described = select(lake.weir, 'DESCRIBE "web-logs"."hits-1"')
    assert [row["column_name"] for row in described] == ["id", "tags", "dt"]


def test_lists_come_in_pages(lake: Lake) -> None:
    names = [f"n{i}" for i in range(5)]
    for name in reversed(names):
        lake.glue.create_database(DatabaseInput={"Name": name})
        lake.create(name)
    paging = {"PaginationConfig": {"PageSize": 2}}
    pages = lake.glue.get_paginator("get_databases").paginate(**paging)
    assert [[d["Name"] for d in page["DatabaseList"]] for page in pages] == [
        ["db", "n0"],
        ["n1", "n2"],
        ["n3", "n4"],
    ]
    pages = lake.glue.get_paginator("get_tables").paginate(DatabaseName="db", **paging)
    assert [t["Name"] for page in pages for t in page["TableList"]] == names
    some = {"DatabaseName": "db", "Expression": "n0|n3|n4"}
    pages = lake.glue.get_paginator("get_tables").paginate(**some, **paging)
    assert [[t["Name"] for t in page["TableList"]] for page in pages] == [["n0", "n3"], ["n4"]]
    assert lake.glue.get_tables(DatabaseName="n0")["TableList"] == []


def test_missing_and_repeated_names(lake: Lake) -> None:
    lake.create()
    with refused("AlreadyExistsException", "db"):
        lake.glue.create_database(DatabaseInput={"Name": "DB"})
    with refused("AlreadyExistsException", "db.t"):
        lake.create()
    with refused(MISSING, "other"):
        lake.glue.get_database(Name="other")
    with refused(MISSING, "other"):
        lake.glue.get_tables(DatabaseName="other")
    with refused(MISSING, "other"):
        lake.glue.create_table(DatabaseName="other", TableInput=table_input("u"))
    with refused(MISSING, "db.u"):
        lake.glue.get_table(DatabaseName="db", Name="u")
    with refused(MISSING, "db.u"):
        lake.update("u")


def test_a_bad_table_is_refused_by_name_and_not_stored(lake: Lake) -> None:
    lake.create("first")
    integer = {"type": "integer", "range": "1,9"}
    cases: list[tuple[dict[str, Any], str]] = [
        ({"name": "a b"}, "not a table name"),
        ({"schema": "n integr"}, "the type of n"),
        ({"schema": "n int; N string"}, "used twice"),
        ({"schema": "_extra int"}, "_extra"),
        ({"schema": ";".join(f"c{i} array<int>" for i in range(5001))}, "10000 at most"),
        ({"keys": "n int"}, "used twice"),
        ({"keys": "k array<int>"}, "cannot name a folder"),
        ({"location": str(lake.weir.folder / "here")}, "Location"),
        ({"location": "s3://bucket/../up"}, "Location"),
        ({"keys": "k int", "parameters": projected("other", **integer)}, "projection.k.type"),
        ({"keys": "k int", "parameters": projected("k", type="integer")}, "projection.k.range"),
        ({"keys": "k int", "parameters": projected("k", "s3://bucket/t", **integer)}, "no ${k}"),
        ({"keys": "k int", "parameters": projected("k", "s3://bucket/${j}", **integer)}, "${j}"),
        ({"keys": "k int", "parameters": projected("k", "here/${k}", **integer)}, "template"),
    ]
    for settings, words in cases:
        with refused(INVALID, words):
            lake.create(**settings)
    assert [t["Name"] for t in lake.glue.get_tables(DatabaseName="db")["TableList"]] == ["first"]


def test_weir_yaml_limits_keys_buckets_and_changes(
    serve: Callable[..., Server], weir: Weir
) -> None:
    secret = "dummy-secret-of-the-reader"
    weir.write(
        "weir.yaml",
        f"keys:\n  reader: {{id: reader, secret: {secret}, role: read}}\n"
        "tables:\n  fixed: {schema: n int}\n",
    )
    server = serve()
    reader = server.client("glue", aws_access_key_id="reader", aws_secret_access_key=secret)
    assert reader.get_table(DatabaseName="default", Name="fixed")["Table"]["Name"] == "fixed"
    with refused("AccessDeniedException", "admin"):
        reader.create_database(DatabaseInput={"Name": "db"})
    admin = server.client("glue")
    with refused(INVALID, "s3://bucket"):
        admin.create_table(DatabaseName="default", TableInput=table_input())
    with refused(INVALID, "weir.yaml"):
        admin.update_table(DatabaseName="default", TableInput=table_input("fixed", location=""))


def test_a_template_gives_the_partitions(lake: Lake) -> None:
    parameters = projected("u", "s3://bucket/t/${u}", type="integer", range="01,99")
    lake.create(keys="u int", parameters=parameters)
    lake.stream("t", "t/!{partitionKeyFromQuery:u}/", "{u: .user}")
    lake.deliver("t", *({"n": n, "user": user} for n, user in enumerate([4, 42, 100, "abc"])))

    assert lake.partitions("t") == {(u,): f"s3://bucket/t/{u}/" for u in ("4", "42", "100")}
    assert select(lake.weir, "FROM db.t WHERE u = 4") == [{"n": 0, "u": 4, "_extra": None}]
    assert select(lake.weir, "SELECT list(u ORDER BY u) u FROM db.t") == [{"u": [4, 42, 100]}]
    assert (
        'out_of_range_total{stream="t"} 2\n' in lake.server.request("GET", "/metrics").body.decode()
    )
    (file,) = (lake.weir.folder / "buckets/bucket/t/42").iterdir()
    assert pq.read_table(file).to_pylist() == [{"n": 1}]
    assert len(list((lake.weir.folder / "buckets/bucket/t/abc").iterdir())) == 1

    pages = lake.glue.get_paginator("get_partitions")
    found = [
        partition["Values"]
        for number in range(5)
        for page in pages.paginate(
            DatabaseName="db",
            TableName="t",
            Segment={"SegmentNumber": number, "TotalSegments": 5},
            PaginationConfig={"PageSize": 1},
        )
        for partition in page["Partitions"]
    ]
    assert sorted(found) == [["100"], ["4"], ["42"]]


def test_keys_reach_sql_unchanged_from_hive_folders(lake: Lake) -> None:
    lake.create(keys="k string", schema="n int; _extra string")
    lake.stream("t", "t/k=!{partitionKeyFromQuery:k}/", "{k: .k}")
    values = ["a/b", "50%25", "x=y", "..", "null", "東京", "it's"]
    lake.deliver("t", *({"n": n, "k": k, "more": n} for n, k in enumerate(values)))
    rows = select(lake.weir, "FROM db.t ORDER BY n")
    assert [row["k"] for row in rows] == values
    assert [json.loads(row["_extra"])["more"] for row in rows] == list(range(len(values)))
    assert sorted(lake.partitions("t")) == sorted((k,) for k in values)


def test_a_table_with_files_can_only_gain_columns(lake: Lake) -> None:
    lake.create(schema="n string")
    lake.update(schema="n int; s struct<a:int>")
    lake.stream("t", "t/")
    lake.deliver("t", {"n": 1, "s": {"a": 2, "b": 3}, "late": "lost"})
    for settings, words in [
        ({"schema": "n smallint; s struct<a:int>"}, "n cannot change from int to smallint"),
        ({"schema": "n int; s struct<a:string>"}, "s.a cannot change"),
        ({"schema": "n int"}, "s cannot be removed"),
        ({"keys": "k int"}, "PartitionKeys"),
        ({"location": "s3://bucket/moved"}, "Location"),
        ({"location": ""}, "Location"),
        ({"serde": "org.openx.data.jsonserde.JsonSerDe"}, "Parquet"),
    ]:
        with refused(INVALID, words):
            lake.update(**({"schema": "n int; s struct<a:int>"} | settings))
    wider = table_input(schema="late string; n int; s struct<b:int,a:int>")
    with refused("ConcurrentModificationException", "VersionId"):
        lake.glue.update_table(DatabaseName="db", TableInput=wider, VersionId="0")
    lake.glue.update_table(DatabaseName="db", TableInput=wider, VersionId="1")
    lake.deliver("t", {"n": 4, "s": {"a": 5, "b": 6}, "late": "kept"})
    assert select(lake.weir, "SELECT late, n, s FROM db.t ORDER BY n") == [
        {"late": None, "n": 1, "s": {"b": None, "a": 2}},
        {"late": "kept", "n": 4, "s": {"b": 6, "a": 5}},
    ]


def test_rejects_land_once_the_table_is_fixed(lake: Lake) -> None:
    lake.create(schema="n int")
    lake.stream("t", "t/")
    lake.deliver("t", {"n": 1.5})
    assert select(lake.weir, "SELECT n FROM db.t") == []
    lake.update(schema="n double")
    for _ in range(2):
        lake.weir("rejects", "replay", "t")
        assert select(lake.weir, "SELECT n FROM db.t") == [{"n": 1.5}]


def test_a_loaded_table_is_shown_and_can_gain_columns(lake: Lake) -> None:
    schema = ("--schema", "n int, k string, s struct<`a-b`:int>", "--partition-by", "k")
    lake.weir.write("1.json", '{"n": 1, "k": "x y", "s": {"a-b": 2}}\n')
    lake.weir("load", "db.own", "1.json", *schema)
    shown = lake.glue.get_table(DatabaseName="db", Name="own")["Table"]
    storage, folder = shown["StorageDescriptor"], lake.weir.folder / "weir-lake/tables/db/own"
    assert storage["Columns"] == columns("n int; s struct<a_b:int>; _extra string")
    assert storage["SerdeInfo"]["SerializationLibrary"] == PARQUET
    assert (storage["Location"], shown["PartitionKeys"]) == (
        f"file://{folder}",
        columns("k string"),
    )
    assert lake.partitions("own") == {("x y",): f"file://{folder}/k=x y/"}

    storage["Columns"] = columns("n int; s struct<a_b:int,c:string>; _extra string; d date")
    wider = {name: shown[name] for name in ("Name", "StorageDescriptor", "PartitionKeys")}
    lake.glue.update_table(DatabaseName="db", TableInput=wider)
    lake.weir.write("2.json", '{"n": 3, "k": "z", "s": {"a-b": 4, "c": "e"}, "d": "2024-05-06"}\n')
    lake.weir("load", "db.own", "2.json")
    assert select(lake.weir, "FROM db.own ORDER BY n") == [
        {"n": 1, "s": {"a_b": 2, "c": None}, "d": None, "k": "x y", "_extra": None},
        {"n": 3, "s": {"a_b": 4, "c": "e"}, "d": "2024-05-06", "k": "z", "_extra": None},
    ]


def test_only_firehose_streams_write_to_a_glue_table(lake: Lake) -> None:
    lake.glue.create_table(DatabaseName="default", TableInput=table_input())
    result = lake.weir("load", "t", "-", stdin='{"n": 1}\n', status=2)
    assert "made through Glue" in result.err
    assert "Glue" in lake.server.post("t", '{"n": 1}\n', status=400).json["error"]
    assert select(lake.weir, "FROM t") == []


def test_another_format_is_listed_and_lends_its_columns(lake: Lake) -> None:
    lake.create("raw", serde="org.openx.data.jsonserde.JsonSerDe", location="s3://bucket")
    lake.create()
    lake.stream("raw", "t/")
    lake.deliver("raw", {"n": 1})
    assert select(lake.weir, "SELECT n FROM db.t") == [{"n": 1}]
    assert [row["name"] for row in select(lake.weir, "SHOW ALL TABLES")] == ["raw", "t"]
    for sql in ("FROM db.raw", "SELECT count(*) FROM db.raw", "FROM db.raw WHERE n IS NOT NULL"):
        assert ".parquet is not JSON" in lake.weir("query", sql, status=1).err
