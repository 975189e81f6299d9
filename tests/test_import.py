"""`weir import aws`, with the server stopped and running."""

import json
from collections.abc import Callable
from typing import Any

import pytest

from support.glue import destination, select, table_input
from support.program import Result, Weir
from support.server import Server

BUCKETS = ("--local-buckets", "buckets")

TEMPLATE = """\
Parameters:
  Stage: {Type: String, Default: dev}
  Folders: {Type: CommaDelimitedList, Default: "events,failed"}
Mappings:
  Sizes: {dev: {Seconds: 60}, live: {Seconds: 900}}
Conditions:
  IsLive: !Equals [!Ref Stage, live]
  IsTrial: !Not [!Condition IsLive]
Resources:
  Stream:
    Type: AWS::KinesisFirehose::DeliveryStream
    Properties:
      DeliveryStreamName: !Sub ${AWS::StackName}-${Stage}
      Tags: [{Key: year, Value: 2024}]
      ExtendedS3DestinationConfiguration:
        RoleARN: !ImportValue shared-role
        BucketARN: !GetAtt Archive.Arn
        Prefix: !Join [/, [!Select [0, !Ref Folders], "!{partitionKeyFromQuery:u}", ""]]
        ErrorOutputPrefix: !Sub ["${Name}/", {Name: !Select [1, !Ref Folders]}]
        FileExtension: !If [IsTrial, .trial, !Ref "AWS::NoValue"]
        BufferingHints: {SizeInMBs: "64", IntervalInSeconds: !FindInMap [Sizes, !Ref Stage, Seconds]}
        DynamicPartitioningConfiguration: {Enabled: "true"}
        ProcessingConfiguration:
          Enabled: True
          Processors:
            - Type: MetadataExtraction
              Parameters: [{ParameterName: MetadataExtractionQuery, ParameterValue: "{u:.user}"}]
            - Type: AppendDelimiterToRecord
              Parameters: [{parameterName: Delimiter, parameterValue: \\n}]
        DataFormatConversionConfiguration:
          InputFormatConfiguration: {Deserializer: {OpenXJsonSerDe: {CaseInsensitive: true}}}
          OutputFormatConfiguration: {Serializer: {ParquetSerDe: {}}}
          SchemaConfiguration:
            DatabaseName: !Ref PastedFromElsewhere
            TableName: !Ref Events
            RoleArn: !GetAtt [Role, Arn]
  Events:
    Type: AWS::Glue::Table
    Properties:
      DatabaseName: !Ref Catalog
      TableInput:
        PartitionKeys: [{Name: u, Type: int}]
        Parameters:
          projection.enabled: true
          projection.u.type: integer
          projection.u.range: 01,99
          projection.u.interval: 1
          storage.location.template: !Sub s3://${Archive}/events/${!u}
        StorageDescriptor:
          Location: !Sub s3://${Archive}/events
          Compressed: false
          Columns: [{Name: n, Type: int}]
  Catalog:
    Type: AWS::Glue::Database
    Properties: {DatabaseInput: {Name: db}}
  Audit:
    Type: AWS::Glue::Table
    Condition: IsLive
    Properties: {DatabaseName: db}
  Archive: {Type: "AWS::S3::Bucket"}
  Role: {Type: "AWS::IAM::Role"}
"""


def run(weir: Weir, text: str | bytes, *options: str, status: int = 0) -> Result:
    weir.write("shop.yaml", text)
    return weir("import", "aws", "shop.yaml", *options, status=status)


def described(server: Server, name: str) -> dict[str, Any]:
    reply = server.client("firehose").describe_delivery_stream(DeliveryStreamName=name)
    (only,) = reply["DeliveryStreamDescription"]["Destinations"]
    return dict(only["ExtendedS3DestinationDescription"])


def test_a_template_imported_before_the_server_starts(
    weir: Weir, serve: Callable[..., Server]
) -> None:
    first = run(weir, TEMPLATE, *BUCKETS)
    made = ["database db", "table db.events", "stream shop-dev"]
    assert first.out.splitlines() == [f"created {each}" for each in made]
    for note in (
        "skipped Role (AWS::IAM::Role)",
        "skipped Audit (its condition is false)",
        "Archive has no name, so it is called archive",
        "no PastedFromElsewhere, so its only database, Catalog, is used",
    ):
        assert first.err.count(note) == 1
    assert run(weir, TEMPLATE).out.splitlines() == [f"kept {each}" for each in made]

    server = serve()
    assert run(weir, TEMPLATE).out.splitlines() == [f"kept {each}" for each in made]
    stream = described(server, "shop-dev")
    assert stream["BufferingHints"] == {"SizeInMBs": 64, "IntervalInSeconds": 60}
    assert (stream["BucketARN"], stream["ErrorOutputPrefix"]) == ("arn:aws:s3:::archive", "failed/")
    table = server.client("glue").get_table(DatabaseName="db", Name="events")["Table"]
    assert table["Parameters"]["projection.u.range"] == "01,99"
    assert table["Parameters"]["projection.enabled"] == "true"
    assert table["StorageDescriptor"]["Compressed"] is False
    firehose = server.client("firehose")
    tags = firehose.list_tags_for_delivery_stream(DeliveryStreamName="shop-dev")["Tags"]
    assert tags == [{"Key": "year", "Value": "2024"}]

    firehose.put_record(DeliveryStreamName="shop-dev", Record={"Data": '{"n": 1, "user": 7}'})
    server.flush()
    assert select(weir, "SELECT n, u FROM db.events") == [{"n": 1, "u": 7}]
    assert len(list(weir.folder.glob("buckets/archive/events/7/*.trial"))) == 1


def test_parameters_and_a_changed_template(weir: Weir, serve: Callable[..., Server]) -> None:
    server = serve(*BUCKETS)
    given = ("--parameter", "Stage=live", "--parameter", "Archive=my-logs")
    assert "created table db.audit" in run(weir, TEMPLATE, *given).out
    stream = described(server, "shop-live")
    assert (stream["BucketARN"], stream.get("FileExtension")) == ("arn:aws:s3:::my-logs", None)

    changed = TEMPLATE.replace("Seconds: 900", "Seconds: 5")
    changed = changed.replace("{Name: n, Type: int}", "{Name: n, Type: int}, {Name: m, Type: int}")
    assert run(weir, changed, *given).out.splitlines() == [
        "kept database db",
        "updated table db.events",
        "kept table db.audit",
        "updated stream shop-live",
    ]
    assert described(server, "shop-live")["BufferingHints"]["IntervalInSeconds"] == 5
    assert select(weir, "SELECT m FROM db.events") == []


def test_what_one_server_describes_another_lake_can_import(
    weir: Weir, serve: Callable[..., Server]
) -> None:
    server = serve(*BUCKETS)
    glue, firehose = server.client("glue"), server.client("firehose")
    table = table_input(keys="k string") | {"Description": "café 🙂"}
    settings = destination("t", "t/k=!{partitionKeyFromQuery:k}/", "{k: .k}")
    backup = {name: settings[name] for name in ("RoleARN", "BucketARN")} | {"Prefix": "raw/"}
    settings |= {"S3BackupMode": "Enabled", "S3BackupConfiguration": backup}
    glue.create_database(DatabaseInput={"Name": "db"})
    glue.create_table(DatabaseName="db", TableInput=table)
    firehose.create_delivery_stream(
        DeliveryStreamName="s", ExtendedS3DestinationConfiguration=settings
    )
    before = described(server, "s")
    reply = firehose.describe_delivery_stream(DeliveryStreamName="s")
    weir.write("stream.json", json.dumps(reply, default=str))
    text = json.dumps(glue.get_table(DatabaseName="db", Name="t"), default=str, indent="\t")
    weir.write("table.json", "\ufeff" + text.replace("\n", "\r\n"))
    server.stop()

    weir.env["WEIR_LAKE"] = "second"
    second = serve(*BUCKETS)
    done = weir("import", "aws", "stream.json", "table.json").out
    assert done == "created database db\ncreated table db.t\ncreated stream s\n"
    assert described(second, "s") == before
    shown = second.client("glue").get_table(DatabaseName="db", Name="t")["Table"]
    assert table.pop("StorageDescriptor").items() <= shown["StorageDescriptor"].items()
    assert {name: shown[name] for name in table} == table


FAULTS = [
    ("Type: int}]\n  Catalog", "Type: itn}]\n  Catalog", "shop.yaml: Events: Columns"),
    ("ParquetSerDe: {}", 'OrcSerDe: {PaddingTolerance: "1.5"}', "from 0 to 1"),
    ("TableName: !Ref Events", "TableName: absent", "there is no table db.absent"),
    ("TableName: !Ref Events", "TableName: !Ref Absent", "--parameter Absent=VALUE"),
    ('SizeInMBs: "64"', "SizeInMBs: many", "SizeInMBs"),
    (", Default: dev", "", "--parameter Stage=VALUE"),
    ("Type: String", "Type: 'AWS::SSM::Parameter::Value<String>'", "Systems Manager"),
    ("!GetAtt Archive.Arn", "!ImportValue shared", "--parameter shared=VALUE"),
    ("!GetAtt Archive.Arn", "!GetAtt Archive.DomainName", "Archive.DomainName"),
    ("!GetAtt Archive.Arn", "!Base64 x", "Fn::Base64"),
    ("!GetAtt Archive.Arn", "'{{resolve:ssm:bucket}}'", "only AWS can look up"),
    ("{Name: db}", "{Name: !Ref Catalog}", "in a circle"),
    ("Select [1,", "Select [2,", "Fn::Select finds nothing"),
    ("Resources:", "Recourses:", "neither a CloudFormation template"),
    ("Resources:", "Resources: [", "shop.yaml line"),
]


@pytest.mark.parametrize("is_running", [False, True])
def test_a_fault_anywhere_makes_nothing(
    weir: Weir, serve: Callable[..., Server], is_running: bool
) -> None:
    if is_running:
        serve(*BUCKETS)
    options = () if is_running else BUCKETS
    for old, new, words in FAULTS:
        assert old in TEMPLATE
        result = run(weir, TEMPLATE.replace(old, new), *options, status=1)
        assert words in result.err
        assert not result.out
    assert run(weir, TEMPLATE).out.count("created") == 3


def test_sources_and_destinations_that_weir_lacks_are_named(weir: Weir) -> None:
    s3 = {"RoleARN": "role", "BucketARN": "arn:aws:s3:::bucket"}
    plain = {"DeliveryStreamName": "s", "Destinations": [{"S3DestinationDescription": s3}]}
    splunk = {"S3DestinationDescription": s3, "SplunkDestinationDescription": {}}
    for change, words in [
        ({"DeliveryStreamType": "KinesisStreamAsSource"}, "KinesisStreamAsSource"),
        ({"Destinations": [splunk]}, "Splunk"),
        ({"DeliveryStreamEncryptionConfiguration": {"Status": "ENABLED"}}, "Encryption"),
    ]:
        text = json.dumps({"DeliveryStreamDescription": plain | change})
        assert words in run(weir, text, *BUCKETS, status=1).err
    assert run(weir, json.dumps({"DeliveryStreamDescription": plain})).out == "created stream s\n"


def test_names_that_double_at_each_step_are_refused(weir: Weir) -> None:
    def database(name: object) -> dict[str, Any]:
        return {"Type": "AWS::Glue::Database", "Properties": {"DatabaseInput": {"Name": name}}}

    chain = {f"D{i}": database({"Fn::Sub": f"${{D{i + 1}}}" * 2}) for i in range(40)}
    text = json.dumps({"Resources": chain | {"D40": database("a")}})
    assert "too many times" in run(weir, text, status=1).err
    assert weir.listing() == ["shop.yaml"]


def test_buckets_must_be_configured_and_the_command_complete(weir: Weir) -> None:
    assert "s3://archive" in run(weir, TEMPLATE, status=1).err
    assert "found no" in run(weir, "Resources: {}", status=1).err
    assert "NAME=VALUE" in run(weir, TEMPLATE, "--parameter", "Stage", status=2).err
    assert "weir import aws FILE" in weir("import", "shop.yaml", status=2).err
