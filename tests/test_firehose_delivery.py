"""What a Firehose stream writes: its objects, their keys and formats, and its error output."""

import base64
import gzip
import io
import json
import random
import re
import sqlite3
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import count
from zoneinfo import ZoneInfo

import pyarrow.parquet as pq
import pytest

from support import firehose
from support.firehose import ROLE, Delivery, keys_from, processor
from support.program import Weir
from support.server import Server, wait_for

OPENX = {"OpenXJsonSerDe": {}}
HIVE = {"HiveJsonSerDe": {}}
NEWLINES = processor("AppendDelimiterToRecord")
GUNZIP = processor("Decompression", CompressionFormat="GZIP")
MESSAGES = processor("CloudWatchLogProcessing", DataMessageExtraction="true")
SPLIT_JSON = processor("RecordDeAggregation", SubRecordType="JSON")
BY_K = "data/!{partitionKeyFromQuery:k}/"


@pytest.fixture(scope="module")
def new_delivery(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[[], Delivery]]:
    with Server(Weir(tmp_path_factory.mktemp("firehose")), "--local-buckets", "buckets") as server:
        clients, numbers = (server.client("firehose"), server.client("glue")), count()
        yield lambda: Delivery(server, *clients, f"stream-{next(numbers)}")


@pytest.fixture
def d(new_delivery: Callable[[], Delivery]) -> Delivery:
    return new_delivery()


def envelope(*messages: str, kind: str = "DATA_MESSAGE") -> bytes:
    events = [{"id": str(n), "timestamp": n, "message": text} for n, text in enumerate(messages)]
    return gzip.compress(json.dumps({"messageType": kind, "logEvents": events}).encode())


def time_in_name(key: str) -> datetime:
    stamp = re.search(r"(\d{4}(-\d\d){5})-[-0-9a-f]{36}", key)[1]
    return datetime(*map(int, stamp.split("-")))


# Raw objects

FORMATS = {
    "UNCOMPRESSED": ("", bytes),
    "GZIP": (".gz", firehose.gunzip_one_member),
    "ZIP": (".zip", firehose.unzip),
    "Snappy": (".snappy", firehose.unsnap_xerial),
    "HADOOP_SNAPPY": (".snappy", firehose.unsnap_hadoop),
}


@pytest.mark.parametrize("separator", [b"", b"\n"], ids=["joined", "lines"])
@pytest.mark.parametrize("name", FORMATS)
def test_raw_objects_hold_the_records_in_order(d: Delivery, name: str, separator: bytes) -> None:
    extension, read = FORMATS[name]
    d.create(*[NEWLINES] * len(separator), CompressionFormat=name)
    noise = random.Random(1).randbytes(150_000)
    records = [b'{"a": 1}', b"", b"not JSON\n", b"\0\xff\0", noise, b"ab" * 100_000, b"last"]
    d.deliver(records, batch=3)
    ((key, data),) = d.objects("").items()
    assert re.search(r"-[0-9a-f]{12}" + re.escape(extension) + "$", key)
    assert read(data) == separator.join(records)


@pytest.mark.parametrize("name", FORMATS)
def test_an_object_of_many_blocks_is_one_text(d: Delivery, name: str) -> None:
    """A partition's block ends when another partition has a long run of records."""
    d.create(GUNZIP, keys_from("{k: .k}"), NEWLINES, Prefix=BY_K, CompressionFormat=name)
    records = [f'{{"k":"{"ab"[n // 4 % 2]}","n":{n},"x":"{"x" * 300_000}"}}' for n in range(24)]
    d.deliver(gzip.compress(record.encode(), 1) for record in records)
    found = {k: FORMATS[name][1](data).decode() for k, data in d.folders().items()}
    assert found == {k: "\n".join(r for r in records if f'"k":"{k}"' in r) for k in "ab"}


@pytest.mark.parametrize("name", FORMATS)
def test_an_object_of_one_empty_record_is_valid(d: Delivery, name: str) -> None:
    d.create(CompressionFormat=name)
    d.deliver([b""])
    assert [FORMATS[name][1](data) for data in d.objects().values()] == [b""]


# Object keys


@pytest.mark.parametrize(
    ("prefix", "zone", "folders"),
    [
        (None, "UTC", "%Y/%m/%d/%H/"),
        ("logs", "UTC", "logs%Y/%m/%d/%H/"),
        ("logs/", "Asia/Tokyo", "logs/%Y/%m/%d/%H/"),
        ("d=!{timestamp:yyyy'-'DDD}/at-!{timestamp:HHmm}_", "Asia/Kolkata", "d=%Y-%j/at-%H%M_"),
    ],
)
def test_object_keys(d: Delivery, prefix: str | None, zone: str, folders: str) -> None:
    d.create(Prefix=prefix, CustomTimeZone=zone, FileExtension=".log.gz", CompressionFormat="GZIP")
    before = datetime.now(UTC).replace(microsecond=0)
    d.put(["x"])
    after = datetime.now(UTC)
    d.deliver()
    (key,) = d.objects("")
    time = time_in_name(key).replace(tzinfo=ZoneInfo(zone))
    assert before <= time <= after
    start = time.strftime(f"{folders}{d.name}-1-%Y-%m-%d-%H-%M-%S-")
    assert key == f"{start}{uuid.UUID(key[len(start) : -len('.log.gz')], version=4)}.log.gz"


def test_an_object_has_the_time_of_its_own_oldest_record(d: Delivery) -> None:
    d.create(keys_from("{k: .k}"), Prefix=BY_K)
    d.put(['{"k": "a"}'])
    second = datetime.now(UTC).replace(microsecond=0, tzinfo=None)
    wait_for(lambda: datetime.now(UTC).second != second.second)
    d.deliver(['{"k": "b"}', '{"k": "a"}'])
    a, b = map(time_in_name, d.objects())
    assert a <= second < b


def test_keys_have_the_version_and_new_random_strings(d: Delivery) -> None:
    d.create()
    d.firehose.update_destination(
        DeliveryStreamName=d.name,
        CurrentDeliveryStreamVersionId="1",
        DestinationId="destinationId-000000000001",
        ExtendedS3DestinationUpdate={"Prefix": "!{firehose:random-string}/" * 2},
    )
    d.deliver(["x"])
    (key,) = d.objects("")
    first, second = re.match(rf"(\w{{11}})/(\w{{11}})/{d.name}-2-", key).groups()
    assert first != second


@pytest.mark.parametrize(
    ("error_prefix", "folders"),
    [
        (None, "data/decompression-failed/%Y/%m/%d/%H/"),
        ("bad/", "bad/decompression-failed/%Y/%m/%d/%H/"),
        ("!{timestamp:yyyy}/!{firehose:error-output-type}-", "%Y/decompression-failed-"),
    ],
)
def test_error_keys(d: Delivery, error_prefix: str | None, folders: str) -> None:
    d.create(GUNZIP, ErrorOutputPrefix=error_prefix, CustomTimeZone="Asia/Tokyo")
    d.deliver(["x"])
    ((key, data),) = d.objects("").items()
    arrival = json.loads(data)["arrivalTimestamp"] // 1000
    time = datetime.fromtimestamp(arrival, ZoneInfo("Asia/Tokyo"))
    assert key[:-36] == time.strftime(f"{folders}{d.name}-1-%Y-%m-%d-%H-%M-%S-")


@pytest.mark.parametrize("setting", ["Prefix", "ErrorOutputPrefix"])
@pytest.mark.parametrize("prefix", ["x" * 256 + "/", "x/" * 500], ids=["folder", "whole"])
def test_a_prefix_too_long_for_any_key_is_refused(d: Delivery, setting: str, prefix: str) -> None:
    with pytest.raises(d.firehose.exceptions.InvalidArgumentException, match="is too long"):
        d.create(**{setting: prefix})


def test_the_backup_has_the_records_as_they_came(d: Delivery) -> None:
    backup = {"RoleARN": ROLE, "BucketARN": f"arn:aws:s3:::{d.name}", "Prefix": "backup/"}
    backup["CompressionFormat"] = "ZIP"
    d.create(GUNZIP, NEWLINES, S3BackupMode="Enabled", S3BackupConfiguration=backup)
    records = [gzip.compress(b"one"), b"not gzip", gzip.compress(b"two")]
    d.deliver(records)
    ((key, data),) = d.objects("backup/").items()
    assert key.startswith(time_in_name(key).strftime("backup/%Y/%m/%d/%H/"))
    assert firehose.unzip(data) == b"".join(records)
    assert list(d.objects().values()) == [b"one\ntwo"]


# Processors


def test_decompression(d: Delivery) -> None:
    d.create(GUNZIP)
    good = gzip.compress(b"one")
    bad = [b"plain", b"", good[:-1], good + b"tail", gzip.compress(bytes(16 * 2**20 + 1))]
    d.deliver([good, *bad, gzip.compress(b"two ") + gzip.compress(b"members")])
    assert list(d.objects().values()) == [b"onetwo members"]
    errors = d.errors("decompression-failed")
    assert [error["rawData"] for error in errors] == bad
    assert {error["errorCode"] for error in errors} == {"Decompression failed."}
    assert "larger than 16 MiB" in errors[-1]["errorMessage"]
    assert d.ledger() == {"records": 7, "landed": 2, "rejected": 5}


def test_log_messages_are_extracted(d: Delivery) -> None:
    d.create(GUNZIP, MESSAGES)
    texts = [b"text", b'{"logEvents": 1}', b'{"logEvents": [{"message": "a"}, {}]}', b"[]", b""]
    bad = [gzip.compress(text) for text in texts]
    control = envelope("Checking health", kind="CONTROL_MESSAGE")
    d.deliver([control, envelope('a "é" 😀', "b\tc"), *bad, envelope(), envelope("d")])
    assert list(d.objects().values()) == ['a "é" 😀\nb\tc\nd\n'.encode()]
    assert [error["rawData"] for error in d.errors("processing-failed")] == bad
    assert d.ledger() == {"records": 9, "landed": 2, "rejected": 5, "dropped": 2}


def test_json_is_split_without_a_limit(d: Delivery) -> None:
    d.create(SPLIT_JSON, keys_from("{k: .k}"), NEWLINES, Prefix=BY_K)
    many = [f'{{"k":"a","n":{n},"s":"}}{{"}}' for n in range(20_000)]
    mixed = '{"k":"b"}\r\n{"k": oops}\n{\n "k": "c"\n}\n'
    d.deliver(["".join(many), mixed, " \n", '[{"k":"d"}]'])
    assert d.folders() == {
        "a": "\n".join(many).encode(),
        "b": b'{"k":"b"}',
        "c": b'{\n "k": "c"\n}',
    }
    assert [error["rawData"] for error in d.errors()] == [b'{"k": oops}', b'[{"k":"d"}]']
    assert d.ledger() == {"records": 20_005, "landed": 20_002, "rejected": 2, "dropped": 1}


def test_records_are_split_at_a_delimiter(d: Delivery) -> None:
    delimiter = base64.b64encode(b"##").decode()
    split = processor("RecordDeAggregation", SubRecordType="DELIMITED", Delimiter=delimiter)
    d.create(split, NEWLINES)
    d.deliver(["a##b#c####d##", "##", "e"])
    assert list(d.objects().values()) == [b"a\nb#c\nd\ne"]
    assert d.ledger() == {"records": 5, "landed": 4, "dropped": 1}


# Dynamic partitioning


@pytest.mark.parametrize(
    "query",
    ['{k: .a.b, "n": ."x, y"[1], unused}', '{k: (.a | .b), n: ."x, y"[1]} # by jq'],
    ids=["paths", "jq"],
)
def test_keys_name_the_folders(d: Delivery, query: str) -> None:
    d.create(keys_from(query), Prefix=BY_K + "n=!{partitionKeyFromQuery:n}/")

    def record(k: object, n: object = 7, **more: object) -> bytes:
        return json.dumps({"a": {"b": k}, "x, y": [0, n], **more}).encode()

    good = {
        "é/n=7": record("é"),
        "42/n=true": record(42, True),
        "%2E.%2Fup/n=1.5": record("../up", 1.5),
        "lower/n=7": record("lower", A={"b": "upper"}),
    }
    keyless = [
        record(None),
        record(""),
        record("k", "n" * 254),
        b"{}",
        b'{"A":{"b":1},"x, y":[0,1]}',
    ]
    not_json = [b"text", b"", record(1) + record(2)]
    d.deliver([*good.values(), *keyless, *not_json])
    assert d.folders() == good
    errors = d.errors("metadata-extraction-failed")
    assert {error["errorCode"] for error in errors} == {
        "DynamicPartitioning.MetadataExtractionFailed"
    }
    assert [(error["rawData"], error["errorMessage"].split(":")[0]) for error in errors] == [
        *((data, "partitionKeys values must not be null or empty") for data in keyless),
        *((data, "Non JSON record provided") for data in not_json),
    ]


def test_a_key_may_be_computed(d: Delivery) -> None:
    d.create(keys_from('{k: .ts | strftime("%Y-%m")}'), Prefix=BY_K)
    d.deliver(['{"ts":1528156109}', '{"ts":"June"}'])
    assert d.folders() == {"2018-06": b'{"ts":1528156109}'}
    assert [error["rawData"] for error in d.errors()] == [b'{"ts":"June"}']


def test_a_value_must_leave_room_for_the_name_that_follows_it(d: Delivery) -> None:
    d.create(keys_from("{k}"), Prefix="data/!{partitionKeyFromQuery:k}")
    records = [json.dumps({"k": "k" * length}).encode() for length in (180, 200)]
    d.deliver(records)
    assert list(d.objects().values()) == records[:1]
    assert [error["rawData"] for error in d.errors()] == records[1:]


def test_there_is_no_limit_of_active_partitions(serve: Callable[..., Server]) -> None:
    """With this memory, `weir convert` would refuse so many."""
    server = serve("--local-buckets", "buckets", "--memory", "32MB")
    d = Delivery(server, server.client("firehose"), server.client("glue"), "many")
    d.create(SPLIT_JSON, keys_from("{k: .k}"), Prefix=BY_K)
    d.deliver(["".join(f'{{"k":{n}}}' for n in range(8000))])
    assert d.folders() == {str(n): b'{"k":%d}' % n for n in range(8000)}


@pytest.mark.parametrize("keys", [["a=b"], ["k" * 65], ["_extra"], ["id", "ID"]])
def test_a_key_with_an_unusable_name_is_refused(d: Delivery, keys: list[str]) -> None:
    prefix = "".join(f"!{{partitionKeyFromQuery:{key}}}/" for key in keys)
    with pytest.raises(d.firehose.exceptions.InvalidArgumentException, match="the partition key"):
        d.create(keys_from("."), Prefix=prefix)


# Conversion

COLUMNS = {
    "id": "int",
    "tiny": "tinyint",
    "i": "int",
    "big": "bigint",
    "f": "double",
    "dec": "decimal(5,2)",
    "s": "string",
    "a_b": "string",
    "b": "boolean",
    "day": "date",
    "ts": "timestamp",
    "list": "array<int>",
    "st": "struct<x:int,y:string>",
    "sts": "array<struct<x:int>>",
    "m": "map<string,int>",
}
BAD, UNPARSED = "DataFormatConversion.MalformedData", "DataFormatConversion.ParseError"
SAME = object()
TIME = datetime(2018, 6, 5, 1, 2, 3)
EPOCH = int(TIME.replace(tzinfo=UTC).timestamp())
LATER = TIME + timedelta(milliseconds=250)

# A record's members; then by OpenX and by Hive, its columns that are not NULL or its error code.
SERDE_CASES = [
    ('"unknown": {"deep": [1]}, "i": null', {}, SAME),
    ('"I": 1, "ST": {"X": 2}', {"i": 1, "st": {"x": 2, "y": None}}, SAME),
    ('"m": {"Key": 1}', {"m": [("key", 1)]}, {"m": [("Key", 1)]}),
    ('"a.b": "x"', {}, SAME),
    ('"i": 1, "i": 2', BAD, {"i": 2}),
    ('"i": 1, "I": 2', BAD, {"i": 2}),
    ('"m": {"k": 1, "k": 2}', BAD, {"m": [("k", 2)]}),
    ('"m": {"k": 1, "K": 2}', BAD, {"m": [("k", 1), ("K", 2)]}),
    ('"i": "12"', {"i": 12}, BAD),
    ('"f": "1.5"', {"f": 1.5}, BAD),
    ('"i": "0x1F"', {"i": 31}, BAD),
    ('"i": "0X1f"', {"i": 31}, BAD),
    ('"big": "-9223372036854775808"', {"big": -(2**63)}, BAD),
    ('"i": ""', BAD, SAME),
    ('"f": ""', BAD, SAME),
    ('"i": "twelve"', BAD, SAME),
    ('"i": -1.5', BAD, {"i": -1}),
    ('"i": 1.0', BAD, {"i": 1}),
    ('"i": 1e3', BAD, {"i": 1000}),
    ('"tiny": -128, "f": 1e3', {"tiny": -128, "f": 1000.0}, SAME),
    ('"tiny": 128', BAD, SAME),
    ('"i": 2147483648', BAD, SAME),
    ('"big": 9223372036854775808', BAD, SAME),
    ('"s": 1.50', {"s": "1.50"}, SAME),
    ('"s": false', {"s": "false"}, SAME),
    ('"s": { "Key": [1, "A: \\"B"] }', {"s": '{"key":[1,"A: \\"B"]}'}, BAD),
    ('"s": [1, 2]', {"s": "[1,2]"}, BAD),
    ('"b": "TRUE"', {"b": True}, SAME),
    ('"b": "yes"', {"b": False}, SAME),
    ('"b": 1', {"b": False}, SAME),
    ('"b": []', BAD, SAME),
    ('"i": true', BAD, SAME),
    ('"f": true', BAD, SAME),
    ('"list": [1, null]', {"list": [1, None]}, SAME),
    ('"list": 1', {"list": [1]}, BAD),
    ('"list": ""', {}, BAD),
    ('"list": "x"', BAD, SAME),
    ('"sts": {"x": 1}', {"sts": [{"x": 1}]}, BAD),
    ('"sts": [{"x": 1}, {"x": "deep"}]', BAD, SAME),
    ('"st": [1, "y", "more"]', {"st": {"x": 1, "y": "y"}}, BAD),
    ('"st": 1', BAD, SAME),
    ('"st": "", "m": " "', {}, BAD),
    ('"sts": ["", {"x": 1}]', {"sts": [None, {"x": 1}]}, BAD),
    ('"m": [1]', BAD, SAME),
    ('"m": "x"', BAD, SAME),
    ("'s': 'single quotes'", UNPARSED, SAME),
    ("s: bare", UNPARSED, SAME),
    ('"day": "1969-12-31"', {"day": date(1969, 12, 31)}, SAME),
    ('"day": "2018-06-05T23:02:03-09:00"', {"day": TIME.date()}, BAD),
    ('"day": " 2018-6-5 01:02:03"', {"day": TIME.date()}, BAD),
    ('"day": "2018-06-05-09:00"', {"day": TIME.date()}, BAD),
    ('"day": "2018-06-055"', {}, BAD),
    ('"day": "soon"', {}, BAD),
    ('"dec": 1.005', {"dec": Decimal("1.01")}, SAME),
    ('"dec": "-1.005"', {"dec": Decimal("-1.01")}, SAME),
    ('"dec": 1000', BAD, SAME),
    ('"ts": "2018-06-05T01:02:03.25Z"', {"ts": LATER}, BAD),
    ('"ts": "2018-06-05T10:02:03+09:00"', {"ts": TIME}, BAD),
    ('"ts": "2018-6-5 01:02:03"', {"ts": TIME}, SAME),
    ('"ts": "2018-06-05 01:02:03.250000009"', {"ts": LATER}, SAME),
    (f'"ts": {EPOCH}', {"ts": TIME}, BAD),
    (f'"ts": "{EPOCH}.25"', {"ts": LATER}, BAD),
    (f'"ts": {EPOCH}250', {"ts": LATER}, BAD),
    ('"ts": "soon"', BAD, SAME),
]


def outcomes(d: Delivery, members: list[str]) -> dict[str, object]:
    records = [f'{{"id": {n}, {text}}}'.encode() for n, text in enumerate(members)]
    d.deliver(records)
    found = [(records.index(error["rawData"]), error["lastErrorCode"]) for error in d.errors()]
    for row in d.rows():
        row["ts"] = row["ts"] and row["ts"].replace(tzinfo=None)
        found.append((row.pop("id"), {k: v for k, v in row.items() if v is not None}))
    assert len(found) == len(members)
    return {members[n]: outcome for n, outcome in found}


@pytest.mark.parametrize("serde", [OPENX, HIVE], ids=["openx", "hive"])
def test_the_rules_of_the_serdes(d: Delivery, serde: dict) -> None:
    d.create_table(COLUMNS)
    d.create(serde=serde)
    expected = {
        members: openx if serde is OPENX or hive is SAME else hive
        for members, openx, hive in SERDE_CASES
    }
    assert outcomes(d, list(expected)) == expected


@pytest.mark.parametrize(
    ("serde", "expected"),
    [
        (
            {"OpenXJsonSerDe": {"CaseInsensitive": False}},
            {
                '"I": 1, "i": 2': {"i": 2},
                '"m": {"K": 1}, "s": {"K": 1}': {"m": [("K", 1)], "s": '{"K":1}'},
            },
        ),
        (
            {"OpenXJsonSerDe": {"ConvertDotsInJsonKeysToUnderscores": True}},
            {'"A.b": "x"': {"a_b": "x"}},
        ),
        (
            {"OpenXJsonSerDe": {"ColumnToJsonKeyMappings": {"ts": "timestamp", "x": "x-1"}}},
            {
                f'"Timestamp": {EPOCH}, "ts": "unused"': {"ts": TIME},
                '"st": {"x-1": 1}': {"st": {"x": 1, "y": None}},
            },
        ),
        (
            {"HiveJsonSerDe": {"TimestampFormats": ["dd/MM/yyyy'T'HH:mm:ssZ", "millis"]}},
            {
                '"ts": "05/06/2018T10:02:03+0900"': {"ts": TIME},
                f'"ts": {EPOCH}250': {"ts": LATER},
                '"ts": "2018-06-05 01:02:03"': {"ts": TIME},
                '"ts": "31/06/2018T10:02:03+0900"': BAD,
            },
        ),
    ],
    ids=["case", "dots", "mappings", "timestamp-formats"],
)
def test_the_options_of_the_serdes(d: Delivery, serde: dict, expected: dict) -> None:
    d.create_table(COLUMNS)
    d.create(serde=serde)
    assert outcomes(d, list(expected)) == expected


def test_a_record_lands_or_fails_whole(d: Delivery) -> None:
    d.create_table({"id": "int"})
    d.create(serde=OPENX)
    bad = {
        b'{"id": 4, "a": 1}{"id": "x"}': BAD,
        b'{"id": 5}{"id":': UNPARSED,
        b'[{"id": 6}]': UNPARSED,
        b" \n": BAD,
        b'{"id": 7, "a": "\xff"}': UNPARSED,
        b'{"id": 8}\0{"id": 9}': UNPARSED,
    }
    before = datetime.now(UTC).timestamp() * 1000 - 1
    d.deliver(['{"id": 1}{"id": 2, "a": 1}\n', *bad, '\ufeff{"id": 3}'])
    assert d.rows() == [{"id": 1}, {"id": 2}, {"id": 3}]
    errors = d.errors("format-conversion-failed")
    assert {error["rawData"]: error["lastErrorCode"] for error in errors} == bad
    assert d.ledger() == {"records": 8, "landed": 2, "rejected": 6, "dropped_keys": 1}

    error = errors[0]
    assert error["lastErrorMessage"] == "a value does not match the type of id"
    assert error["attemptsMade"] == 1
    assert before <= error["arrivalTimestamp"] <= error["attemptEndingTimestamp"]
    table = {"databaseName": d.name, "tableName": "t", "versionId": "LATEST", "roleArn": ROLE}
    assert error["dataCatalogTable"].items() >= table.items()


@pytest.mark.parametrize("name", [None, "GZIP", "UNCOMPRESSED"])
def test_parquet_compression(d: Delivery, name: str | None) -> None:
    d.create_table({"id": "int"})
    d.create(serde=HIVE, parquet=name and {"Compression": name})
    d.deliver(['{"id": 1}'])
    ((key, data),) = d.objects().items()
    assert key.endswith(".parquet")
    chunk = pq.read_metadata(io.BytesIO(data)).row_group(0).column(0)
    assert chunk.compression == (name or "SNAPPY")


def test_a_stream_cannot_feed_a_table_that_could_not_read_its_files(d: Delivery) -> None:
    d.create_table({"id": "int", "s": "struct<a:string>"}, folder="elsewhere")
    fed = d.table_input({"id": "int", "s": "struct<a:int>"}) | {"Name": "fed"}
    d.glue.create_table(DatabaseName=d.name, TableInput=fed)
    with pytest.raises(d.firehose.exceptions.InvalidArgumentException, match="column s of"):
        d.create(serde=OPENX)


def test_dropped_keys_are_kept_once_the_table_declares_extra(d: Delivery) -> None:
    d.create_table({"id": "int"})
    d.create(serde=OPENX)
    d.deliver(['{"id": 1, "a": 1, "b": 2}'])
    table = d.table_input({"id": "int", "_extra": "string", "a": "int"})
    d.glue.update_table(DatabaseName=d.name, TableInput=table)
    d.deliver(['{"id": 2, "a": 1, "b": 2}'])
    rows = sorted(d.rows(), key=lambda row: row["id"])
    assert rows == [{"id": 1}, {"id": 2, "a": 1, "_extra": '{"b":2}'}]
    assert d.ledger() == {"records": 2, "landed": 2, "dropped_keys": 3}


def rename_table(d: Delivery, name: str) -> None:
    """No command takes a table away."""
    path = d.server.weir.folder / "weir-lake" / "catalog.sqlite"
    with closing(sqlite3.connect(path, autocommit=True)) as catalog:
        catalog.execute("UPDATE tables SET name = ? WHERE database_name = ?", (name, d.name))


def test_a_missing_table_fails_the_records_until_it_is_back(d: Delivery) -> None:
    d.create_table({"id": "int"})
    d.create(serde=OPENX)
    rename_table(d, "away")
    d.deliver(['{"id": 1}'])
    (error,) = d.errors("format-conversion-failed")
    assert error["lastErrorCode"] == "DataFormatConversion.InvalidSchema"
    rename_table(d, "t")
    d.replay()
    assert d.query("SELECT id FROM TABLE") == [(1,)]


@pytest.mark.parametrize(
    ("processors", "wrap"),
    [
        ((SPLIT_JSON,), "".join),
        ((GUNZIP, SPLIT_JSON), lambda texts: gzip.compress("".join(texts).encode())),
        ((GUNZIP, MESSAGES, SPLIT_JSON), lambda texts: envelope(*texts)),
    ],
    ids=["split", "gzip", "log-messages"],
)
def test_a_replay_lands_just_what_had_not(d: Delivery, processors: tuple, wrap: Callable) -> None:
    d.create_table({"v": "int"}, folder="elsewhere")
    d.create(*processors, serde=OPENX)
    d.deliver([wrap(['{"v": 1}', '{"v": 1099511627776}', '{"v": 3}', '{"v": oops {"v": 4}}'])])
    assert [error["rawData"] for error in d.errors()] == [
        b'{"v": 1099511627776}',
        b'{"v": oops {"v": 4}}',
    ]
    d.replay(status=3)
    wider = d.table_input({"v": "bigint"}, folder="elsewhere")
    d.glue.update_table(DatabaseName=d.name, TableInput=wider)
    d.replay(status=3)
    assert sorted(row["v"] for row in d.rows()) == [1, 3, 2**40]
    assert len(d.errors()) == 2
    assert d.ledger() == {"records": 4, "replayed": 2, "landed": 3, "rejected": 3}


def test_a_fed_table_is_widened_and_its_rejects_replayed(d: Delivery) -> None:
    d.create_table({"v": "int", "s": "struct<f:float>"})
    d.create(serde=OPENX)
    d.deliver(['{"v": 1, "s": {"f": 0.5}}', '{"v": 1099511627776, "s": {"f": 0.1}}'])
    wider = d.table_input({"v": "bigint", "s": "struct<f:double>"})
    d.glue.update_table(DatabaseName=d.name, TableInput=wider)
    d.replay(status=0)
    rows = d.server.weir("query", f'SELECT v, s.f FROM "{d.name}".t ORDER BY v', "--format", "csv")
    assert rows.stdout.split() == [b"v,f", b"1,0.5", b"1099511627776,0.1"]


def test_a_table_that_a_stream_feeds_cannot_move(d: Delivery) -> None:
    d.create_table({"v": "int"})
    d.create(serde=OPENX)
    moved = d.table_input({"v": "int"}, folder="elsewhere")
    with pytest.raises(d.glue.exceptions.InvalidInputException, match="writes there"):
        d.glue.update_table(DatabaseName=d.name, TableInput=moved)


def test_files_that_a_later_table_cannot_read_are_delivered_anyway(d: Delivery) -> None:
    d.create_table({"a": "string"}, folder="elsewhere")
    d.create(serde=OPENX)
    d.glue.create_table(DatabaseName=d.name, TableInput=d.table_input({"a": "int"}) | {"Name": "u"})
    d.deliver(['{"a": "x"}'])
    assert d.rows() == [{"a": "x"}]
    rows = d.server.weir("query", f'FROM "{d.name}".u', status=1)
    assert "a is string in this file, but int in the table" in rows.err


# Feeding a table


def partitions(d: Delivery) -> list[list[str]]:
    found = d.glue.get_partitions(DatabaseName=d.name, TableName="t")["Partitions"]
    return sorted(partition["Values"] for partition in found)


def test_dynamic_partitions_feed_a_projected_table(d: Delivery) -> None:
    projection = {
        "projection.enabled": "true",
        "projection.userid.type": "integer",
        "projection.userid.range": "01,99",
        "storage.location.template": f"s3://{d.name}/firehose-dest/${{userid}}",
    }
    columns = {"url": "string", "status": "string"}
    d.create_table(columns, folder="firehose-dest", keys={"userid": "int"}, parameters=projection)
    prefix = "firehose-dest/!{partitionKeyFromQuery:userid}/"
    d.create(keys_from("{userid:.user_id}"), NEWLINES, serde=OPENX, Prefix=prefix)
    users = [42, 7, 42, 100, "guest", None]
    d.put(json.dumps({"user_id": user, "status": "ok", "url": "/"}) for user in users)

    sql = "SELECT userid, count(*) FROM TABLE WHERE userid < 100 GROUP BY 1 ORDER BY 1"
    assert d.query(sql) == [(7, 1), (42, 2)]
    assert not d.objects("")
    d.deliver()
    assert d.query(sql) == [(7, 1), (42, 2)]
    assert d.rows("firehose-dest/42/") == [{"url": "/", "status": "ok"}] * 2
    assert len(d.rows("firehose-dest/guest/")) == 1
    assert d.ledger() == {"records": 6, "landed": 5, "rejected": 1, "out_of_range": 2}


def test_a_stream_feeds_a_stored_table_that_splits_its_days(d: Delivery) -> None:
    def projection(unit: str) -> dict[str, str]:
        return {
            "projection.enabled": "true",
            "projection.day.type": "date",
            "projection.day.format": "yyyy/MM/dd/HH",
            "projection.day.range": "2024/01/01/00,NOW",
            "projection.day.interval.unit": unit,
            "storage.location.template": f"s3://{d.name}/data/${{day}}",
        }

    shape = {"folder": "data", "keys": {"day": "date"}}
    d.create_table({"v": "int"}, **shape, parameters=projection("DAYS"))
    d.create(serde=OPENX, Prefix="data/")
    with closing(sqlite3.connect(d.server.weir.folder / "weir-lake/catalog.sqlite")) as db, db:
        change = "UPDATE tables SET glue = replace(glue, 'DAYS', 'HOURS') WHERE database_name = ?"
        db.execute(change, [d.name])
    d.deliver(['{"v": 1}'])
    assert d.rows() == [{"v": 1}]
    assert "without a time of day" in d.server.weir("query", f'FROM "{d.name}".t', status=2).err
    mended = d.table_input({"v": "int"}, **shape, parameters=projection("DAYS"))
    d.glue.update_table(DatabaseName=d.name, TableInput=mended)
    assert d.query("SELECT v FROM TABLE") == [(1,)]


DEVICES = {"timestamp": "timestamp", "price": "double", "ttl": "bigint", "clientid": "string"}
READING = '{"timestamp": 1528156109, "price": 0.067, "ttl": 1528192109, "clientid": "device1"}'


def test_hourly_folders_feed_an_unpartitioned_table(d: Delivery) -> None:
    d.create_table(DEVICES)
    d.create(serde=OPENX)
    d.deliver([READING])
    d.put([READING])
    (key,) = d.objects("")
    assert key.startswith(time_in_name(key).strftime("data/%Y/%m/%d/%H/"))
    rows = d.query('SELECT epoch("timestamp"), price, clientid FROM TABLE')
    assert rows == [(1528156109, 0.067, "device1")] * 2


def test_hive_folders_in_local_time_become_partitions(d: Delivery) -> None:
    d.create_table(DEVICES, keys=dict.fromkeys(["year", "month", "day"], "string"))
    prefix = "data/year=!{timestamp:yyyy}/month=!{timestamp:MM}/day=!{timestamp:dd}/"
    d.create(serde=OPENX, Prefix=prefix, CustomTimeZone="Asia/Tokyo")
    d.deliver([READING])
    (key,) = d.objects("")
    values = time_in_name(key).strftime("%Y %m %d").split()
    assert key.startswith("data/year={}/month={}/day={}/".format(*values))
    assert partitions(d) == [values]
    assert d.query("SELECT year, month, day, ttl FROM TABLE") == [(*values, 1528192109)]


def test_output_beside_the_table_is_not_its_own(d: Delivery) -> None:
    d.create_table(DEVICES)
    d.create(serde=OPENX, Prefix="data")
    d.deliver([READING])
    d.put([READING])
    assert len(d.rows("data2")) == 1
    assert d.query("SELECT count(*) FROM TABLE") == [(0,)]
