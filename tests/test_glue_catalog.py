"""Deleting, overlapping and the lesser Glue calls, through boto3."""

import datetime
from collections.abc import Callable

import pytest
from botocore.exceptions import ClientError

from support.glue import columns, destination, select, table_input
from support.glue_lake import INVALID, MISSING, Lake, refused
from support.program import Weir
from support.server import Server

T = {"DatabaseName": "db", "TableName": "t"}


@pytest.fixture
def lake(serve: Callable[..., Server]) -> Lake:
    return Lake(serve("--local-buckets", "buckets"))


def tables(lake: Lake, expression: str = "") -> list[str]:
    found = lake.glue.get_tables(DatabaseName="db", Expression=expression)["TableList"]
    return [table["Name"] for table in found]


def numbers(lake: Lake, table: str) -> list[int]:
    return [row["n"] for row in select(lake.weir, f"SELECT n FROM db.{table} ORDER BY n")]


def test_tables_are_chosen_by_pattern_and_deleted_in_batches(lake: Lake) -> None:
    for name in ("log_a", "log_b", "blog"):
        lake.create(name)
    assert tables(lake, "*log*") == tables(lake, ".*") == ["blog", "log_a", "log_b"]
    assert tables(lake, "LOG_*") == tables(lake, "^log_.$") == ["log_a", "log_b"]
    assert tables(lake, ".+log.*") == tables(lake, "^none$|^blog$") == ["blog"]
    assert tables(lake, "blog|log_b|log") == ["blog", "log_b"]
    assert tables(lake, r"log\_.") == ["log_a", "log_b"]
    with refused(INVALID, "Expression"):
        tables(lake, "(a+)+")
    doomed = ["log_a", "absent", "BLOG"]
    (error,) = lake.glue.batch_delete_table(DatabaseName="db", TablesToDelete=doomed)["Errors"]
    assert (error["TableName"], error["ErrorDetail"]["ErrorCode"]) == ("absent", MISSING)
    assert tables(lake) == ["log_b"]
    lake.glue.delete_database(Name="db")
    with refused(MISSING, "db"):
        lake.glue.delete_database(Name="db")
    lake.glue.create_database(DatabaseInput={"Name": "db"})
    assert tables(lake) == []


def test_a_name_that_weir_cannot_hold_is_not_found(lake: Lake) -> None:
    for call in (lake.glue.get_table, lake.glue.delete_table):
        with refused(MISSING, "t$partitions"):
            call(DatabaseName="db", Name="t$partitions")
    for call in (lake.glue.get_database, lake.glue.delete_database):
        with refused(MISSING, "information_schema"):
            call(Name="information_schema")


def test_nothing_is_shared_by_other_catalogs(lake: Lake) -> None:
    lake.create()
    for kind, has_any in (("FEDERATED", False), ("ALL", True)):
        assert bool(lake.glue.get_databases(ResourceShareType=kind)["DatabaseList"]) == has_any
        found = lake.glue.get_tables(DatabaseName="db", ResourceShareType=kind)
        assert bool(found["TableList"]) == has_any
    assert lake.glue.get_databases(ResourceShareType="FOREIGN")["DatabaseList"] == []


def test_a_listing_gives_the_attributes_that_are_asked_for(lake: Lake) -> None:
    lake.create()
    glue, target = lake.glue, {"DatabaseName": "db"}
    glue.create_table(DatabaseName="db", TableInput=table_input("u") | {"TableType": "OTHER"})
    glue.create_database(DatabaseInput={"Name": "link", "TargetDatabase": target})
    for wanted, more in (([], {}), (["TABLE_TYPE"], {"TableType": "OTHER"})):
        found = glue.get_tables(**target, Expression="u", AttributesToGet=[*wanted, "NAME"])
        assert found["TableList"] == [{"Name": "u"} | target | more]
    for wanted, more in (([], {}), (["TARGET_DATABASE"], {"TargetDatabase": target})):
        found = glue.get_databases(AttributesToGet=["NAME", *wanted])["DatabaseList"]
        assert (found[0], found[-1]) == ({"Name": "db"}, {"Name": "link"} | more)
    for wanted in ([], ["TABLE_TYPE"], ["NAME", "DEFAULT"]):
        with refused(INVALID, "AttributesToGet of NAME, with or without TABLE_TYPE"):
            glue.get_tables(**target, AttributesToGet=wanted)
    whole = glue.get_table(**target, Name="u", AttributesToGet=["DEFAULT"])["Table"]
    assert whole == glue.get_table(**target, Name="u")["Table"]
    with refused(INVALID, "AttributesToGet of DEFAULT alone"):
        glue.get_table(**target, Name="u", AttributesToGet=["DEFAULT", "LATEST_ICEBERG_METADATA"])


def test_transactions_and_earlier_times_are_refused(lake: Lake) -> None:
    lake.create()
    glue = lake.glue
    reads = [
        (glue.get_table, {"Name": "t"}),
        (glue.get_tables, {}),
        (glue.get_partitions, {"TableName": "t"}),
    ]
    writes = [
        (glue.create_table, {"TableInput": table_input("u")}),
        (glue.update_table, {"TableInput": table_input("t")}),
        (glue.delete_table, {"Name": "t"}),
        (glue.batch_delete_table, {"TablesToDelete": ["t"]}),
    ]
    for call, members in reads + writes:
        with refused(INVALID, "TransactionId is not supported"):
            call(DatabaseName="db", TransactionId="1", **members)
    for call, members in reads:
        with refused(INVALID, "QueryAsOfTime is not supported"):
            call(DatabaseName="db", QueryAsOfTime=0, **members)
    assert tables(lake) == ["t"]


def test_a_dropped_table_leaves_its_files_and_nothing_to_its_namesake(lake: Lake) -> None:
    lake.weir.write("1.json", '{"n": 1}\n')
    for _ in range(3):
        lake.weir("load", "db.t", "1.json")
        assert numbers(lake, "t") == [1]
        lake.glue.delete_table(DatabaseName="db", Name="t")
    files = (lake.weir.folder / "weir-lake/tables/db").glob("*/*.parquet")
    assert sorted(file.parent.name for file in files) == ["t", "t.2", "t.3"]
    lake.create(location="")
    assert numbers(lake, "t") == []


def test_a_table_that_a_native_stream_fills_is_not_dropped(lake: Lake) -> None:
    lake.server.post("events", '{"n": 1}\n')
    with refused(INVALID, "the stream events"):
        lake.glue.delete_table(DatabaseName="default", Name="events")
    with refused(INVALID, "the stream events"):
        lake.glue.delete_database(Name="default")
    assert select(lake.weir, "SELECT n FROM events") == [{"n": 1}]


def test_a_stream_feeds_the_table_that_it_names_and_others_read_its_files(lake: Lake) -> None:
    lake.create("older", location="s3://bucket/t")
    lake.create()
    lake.stream("t", "t/")
    lake.firehose.put_record(DeliveryStreamName="t", Record={"Data": '{"n": 1}'})
    assert (numbers(lake, "t"), numbers(lake, "older")) == ([1], [])
    lake.server.flush("t")
    assert (numbers(lake, "t"), numbers(lake, "older")) == ([1], [1])
    lake.glue.delete_table(DatabaseName="db", Name="t")
    lake.create()
    lake.deliver("t", {"n": 2})
    assert numbers(lake, "t") == numbers(lake, "older") == [1, 2]


def test_a_table_over_an_own_one_does_not_take_its_rows(lake: Lake) -> None:
    load = ("load", "db.own", "-", "--schema", "n int", "--location", "s3://bucket/own")
    lake.weir(*load, stdin='{"n": 1}\n')
    lake.create(location="s3://bucket/own")
    lake.firehose.create_delivery_stream(
        DeliveryStreamName="t", ExtendedS3DestinationConfiguration=destination("t", "own/")
    )
    lake.deliver("t", {"n": 2})
    lake.weir(*load, stdin='{"n": 3}\n')
    assert numbers(lake, "own") == numbers(lake, "t") == [1, 2, 3]
    lake.glue.delete_table(DatabaseName="db", Name="t")
    assert numbers(lake, "own") == [1, 2, 3]


def test_a_local_location_can_be_sent_back_but_not_changed(lake: Lake) -> None:
    lake.weir("load", "db.t", "-", stdin='{"n": 1}\n')
    shown = lake.glue.get_table(DatabaseName="db", Name="t")["Table"]["StorageDescriptor"]
    for ending in ("/..", "/../t2", "x"):
        with refused(INVALID, "cannot be used through the server"):
            lake.update(schema="n bigint", location=shown["Location"] + ending)
    with refused(INVALID, "cannot be used through the server"):
        lake.create("other", location=shown["Location"])
    lake.update(schema="n bigint; m int", location=shown["Location"] + "/")
    assert select(lake.weir, "SELECT n, m FROM db.t") == [{"n": 1, "m": None}]


def test_databases_are_updated_and_tagged(lake: Lake) -> None:
    glue = lake.glue
    account = lake.server.client("sts").get_caller_identity()["Account"]
    arn = f"arn:aws:glue:us-east-1:{account}:database/web"
    glue.create_database(DatabaseInput={"Name": "web"}, Tags={"a": "1", "b": "2"})
    glue.update_database(Name="WEB", DatabaseInput={"Name": "web", "Description": "new"})
    shown = glue.get_database(Name="web")["Database"]
    assert (shown["Description"], shown["CatalogId"]) == ("new", account)
    with refused(INVALID, "renamed"):
        glue.update_database(Name="web", DatabaseInput={"Name": "site"})
    glue.tag_resource(ResourceArn=arn, TagsToAdd={"c": "3"})
    glue.untag_resource(ResourceArn=arn, TagsToRemove=["a"])
    assert glue.get_tags(ResourceArn=arn)["Tags"] == {"b": "2", "c": "3"}
    with refused(MISSING, "webs"):
        glue.get_tags(ResourceArn=arn + "s")
    with refused("InvalidAction", "GetCallerIdentity"):
        lake.server.client("sts").get_session_token()
    with pytest.raises(ClientError, match="not signed with a key"):
        lake.server.client("sts", aws_secret_access_key="dummy-wrong").get_caller_identity()


def test_indexes_statistics_and_versions_come_back(lake: Lake) -> None:
    glue = lake.glue
    index = {"IndexName": "by_k", "Keys": ["k"]}
    glue.create_table(
        DatabaseName="db", TableInput=table_input(keys="k int"), PartitionIndexes=[index]
    )
    assert glue.get_partition_indexes(**T)["PartitionIndexDescriptorList"] == [
        {"IndexName": "by_k", "Keys": columns("k int"), "IndexStatus": "ACTIVE"}
    ]
    with refused(INVALID, "partition keys"):
        glue.create_partition_index(**T, PartitionIndex={"IndexName": "by_n", "Keys": ["n"]})
    glue.delete_partition_index(**T, IndexName="by_k")
    assert glue.get_partition_indexes(**T)["PartitionIndexDescriptorList"] == []
    for name in "abc":
        glue.create_partition_index(**T, PartitionIndex=index | {"IndexName": name})
    with refused("ResourceNumberLimitExceededException", "3 indexes"):
        glue.create_partition_index(**T, PartitionIndex=index)

    data = {"NumberOfNulls": 1, "NumberOfDistinctValues": 2}
    statistics = {
        "ColumnName": "n",
        "ColumnType": "int",
        "AnalyzedTime": datetime.datetime(2024, 5, 6, tzinfo=datetime.UTC),
        "StatisticsData": {"Type": "LONG", "LongColumnStatisticsData": data},
    }
    one = T | {"PartitionValues": ["1"]}
    glue.create_partition(**T, PartitionInput={"Values": ["1"]})
    glue.update_column_statistics_for_partition(**one, ColumnStatisticsList=[statistics])
    found = glue.get_column_statistics_for_partition(**one, ColumnNames=["N", "k", "absent"])
    assert found["ColumnStatisticsList"] == [statistics]
    assert not glue.get_column_statistics_for_table(**T, ColumnNames=["n"])["ColumnStatisticsList"]
    glue.delete_column_statistics_for_partition(**one, ColumnName="n")
    with refused(MISSING, "statistics"):
        glue.delete_column_statistics_for_partition(**one, ColumnName="n")

    lake.update(schema="n bigint", keys="k int")
    (version,) = glue.get_table_versions(**T)["TableVersions"]
    assert version == glue.get_table_version(**T, VersionId="1")["TableVersion"]
    assert version["Table"]["StorageDescriptor"]["Columns"] == columns("n bigint")
    with refused(MISSING, "current version"):
        glue.get_table_version(**T, VersionId="0")
    assert glue.get_user_defined_functions(Pattern="*")["UserDefinedFunctions"] == []


def test_a_read_key_is_refused_every_call_that_is_no_get(
    serve: Callable[..., Server], weir: Weir
) -> None:
    secret = "dummy-secret-of-the-reader"
    weir.write("weir.yaml", f"keys:\n  reader: {{id: reader, secret: {secret}, role: read}}\n")
    keys = {"aws_access_key_id": "reader", "aws_secret_access_key": secret}
    reader = serve().client("glue", validate=False, **keys)
    answers: dict[str, set[str]] = {}
    for method in reader.meta.method_to_api_mapping:
        if not method.startswith(("get_", "batch_get_", "list_")):
            with pytest.raises(ClientError) as caught:
                getattr(reader, method)()
            answers.setdefault(caught.value.response["Error"]["Code"], set()).add(method)
    assert set(answers) == {"AccessDeniedException", "UnknownOperationException"}
    assert {"delete_table", "create_partition", "tag_resource"} <= answers["AccessDeniedException"]
