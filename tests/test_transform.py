"""Transforms that call out: a command, a URL and Lambda, for native and Firehose streams."""

import base64
import copy
import gzip
import hashlib
import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from botocore.exceptions import ClientError

from support.firehose import ROLE, Delivery, keys_from, processor
from support.forward import Client
from support.lake import listed_ids, rows, table_folder
from support.program import Weir
from support.server import Server, wait_for
from support.transform import ARN, COMMAND, Answer, Event, Function, works
from support.transformed import Row, Serve, declare, fails, ids, ledger, rejects, status

LAMBDA = processor("Lambda", LambdaArn=ARN, NumberOfRetries="0")
BY_PARITY = {
    "Prefix": "data/parity=!{partitionKeyFromLambda:parity}/",
    "DynamicPartitioningConfiguration": {"Enabled": True},
}


@pytest.fixture
def function(weir: Weir) -> Iterator[Function]:
    with Function() as f:
        weir.env |= f.aws_env
        yield f


def script(code: str) -> Row:
    return {"command": [sys.executable, "-S", "-c", code]}


def is_alive(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def mended(event: Event) -> Answer:
    """It takes every record for a good one."""
    event = copy.deepcopy(event)
    for record in event["records"]:
        number = base64.b64decode(record["data"]).split()[1]
        record["data"] = base64.b64encode(b"ok " + number).decode()
    return works(event)


# Native streams


@pytest.mark.parametrize("way", ["command", "url", "lambda"])
def test_each_verdict(weir: Weir, serve: Serve, function: Function, way: str) -> None:
    declare(weir, {way: {"command": COMMAND, "url": function.url, "lambda": ARN}[way]})
    server = serve()
    kinds = {
        "fail": "transform-failed",
        "lose": "transform-missing-id",
        "twice": "transform-repeated-id",
        "odd": "transform-format",
        "raw": "transform-format",
        "nested": "transform-format",
        "huge": "transform-size",
    }
    for body in ["ok 1", "drop 2", "array 3", "broken 4", *(f"{word} 5" for word in kinds)]:
        server.post("s", body)
    wait_for(lambda: not status(weir)["awaiting_transform_bytes"])
    assert (ids(weir), status(weir)["records"]) == ([1, 3, 3], 0)
    server.flush()
    assert listed_ids(table_folder(weir)) == [1, 3, 3]
    assert ledger(weir) == (3, 1 + len(kinds), 1)
    expected = {f"{word} 5": kind for word, kind in kinds.items()} | {"{4": "syntax"}
    assert {r["record"].strip(): r["kind"] for r in rejects(weir)} == expected


def test_the_event_and_any_bytes(weir: Weir, serve: Serve, function: Function) -> None:
    declare(weir, {"lambda": ARN}, {"partition-by": ["odd:int=@key.parity"]}, filter=".id += 10")
    server, before = serve(), time.time()
    bodies = [b"ok 1", b"PAR1\0\xff", gzip.compress(b"packed"), b"<a/>\n<b/>\n", b"", b"keyless 3"]
    for body in bodies:
        for _ in range(2):
            server.post("s", body, headers={"Idempotency-Key": f"k{body.hex()}"})
    server.post("s", gzip.compress(b"ok 2"), headers={"Content-Encoding": "gzip"})
    assert "one record" in server.post("s", b"x" * 5_000_000, status=413).body.decode()
    server.flush()
    assert function.seen == [*bodies, b"ok 2"]
    event = function.events[0]
    assert list(event) == ["invocationId", "deliveryStreamArn", "region", "records"]
    assert event["deliveryStreamArn"] == "arn:aws:firehose:eu-west-1:000000000000:deliverystream/s"
    assert list(event["records"][0]) == ["recordId", "approximateArrivalTimestamp", "data"]
    assert before - 1 <= event["records"][0]["approximateArrivalTimestamp"] / 1000 <= time.time()
    found = rows(weir, "SELECT id, odd FROM t WHERE id > 10 ORDER BY id")
    assert found == [{"id": 11, "odd": 1}, {"id": 12, "odd": 0}, {"id": 13, "odd": None}]


WRONG_REPLIES: list[tuple[Answer, str, str]] = [
    ((200, {}, b""), "transform-format", "is empty"),
    ((200, {}, b"debug\n{}"), "transform-format", "not one JSON object"),
    ((200, {}, b'{"records":\xff}'), "transform-format", "not one JSON object"),
    ((200, {}, b"[]"), "transform-format", "no list of records"),
    ((200, {}, b'{"records":[]}'), "transform-missing-id", "did not return"),
    ((200, {}, b'{"records":[1,{"recordId":"x"}]}'), "transform-missing-id", "that it was given"),
    ((302, {"Location": "/other"}, b"/hook/s3cr3t"), "transform-unreached", "status 302"),
    ((413, {}, b"/hook/s3cr3t"), "transform-size", "status 413"),
    ((503, {}, b"/hook/s3cr3t"), "transform-unreached", "status 503"),
    (
        (
            200,
            {"X-Amz-Function-Error": "Unhandled"},
            b'{"errorType":"KeyError","errorMessage":"k"}',
        ),
        "transform-error",
        "KeyError: k",
    ),
]


def test_wrong_replies_lose_nothing(weir: Weir, serve: Serve, function: Function) -> None:
    declare(weir, {"url": function.url + "/hook/s3cr3t"})
    server = serve()
    for number, (answer, _, _) in enumerate(WRONG_REPLIES):
        function.answer = lambda _, answer=answer: answer
        server.post("s", f"ok {number}")
        server.flush("s")
    found = {r["record"]: r for r in rejects(weir)}
    for number, (_, kind, reason) in enumerate(WRONG_REPLIES):
        assert found[f"ok {number}"]["kind"] == kind
        assert reason in found[f"ok {number}"]["reason"]
    for path in weir.folder.rglob("*"):
        assert path.name == "weir.yaml" or not path.is_file() or b"s3cr3t" not in path.read_bytes()

    function.answer = works
    server.post("s", "broken 99")
    server.flush("s")
    function.events.clear()
    weir("rejects", "replay", "s", status=None)
    assert ids(weir) == list(range(len(WRONG_REPLIES)))
    assert len(function.seen) == len(WRONG_REPLIES)
    (left,) = rejects(weir)
    path = next(weir.folder.glob("weir-lake/rejects/**/*.jsonl"))
    path.write_text(json.dumps(left | {"record": '{"id":99}'}) + "\n")
    weir("rejects", "replay", "s")
    assert (ids(weir)[-1], len(function.seen)) == (99, len(WRONG_REPLIES))
    assert ledger(weir) == (len(WRONG_REPLIES) + 1, len(WRONG_REPLIES) + 1, 0)


def test_a_call_is_tried_again(weir: Weir, serve: Serve, function: Function) -> None:
    declare(weir, {"url": function.url, "retries": 300})
    function.answer = fails
    server = serve()
    server.post("s", "ok 1")
    assert "status 500" in wait_for(lambda: status(weir)["problem"])
    assert status(weir)["awaiting_transform_bytes"]
    assert server.request("GET", "/health").json["status"] == "degraded"
    metrics = server.request("GET", "/metrics").body.decode()
    assert 'awaiting_transform_bytes{stream="s"} 0' not in metrics
    assert 'awaiting_transform_bytes{stream="plain"} 0' in metrics
    function.answer = works
    server.flush()
    assert (ids(weir), ledger(weir)) == ([1], (1, 0, 0))
    assert len({event["records"][0]["recordId"] for event in function.events}) == 1
    wait_for(lambda: not status(weir)["problem"])


def test_a_hanging_function_holds_up_nothing(weir: Weir, serve: Serve, function: Function) -> None:
    declare(weir, {"url": function.url})
    function.is_open.clear()
    server = serve()
    server.post("s", "ok 1")
    wait_for(lambda: function.events)
    server.post("s", "ok 2")
    server.post("plain", '{"id":7}')
    server.flush("plain")
    assert listed_ids(table_folder(weir, "plain")) == [7]
    server.kill()
    function.is_open.set()

    (weir.folder / "weir.yaml").rename(weir.folder / "other.yaml")
    assert "weir.yaml does not give its transform" in weir("flush", status=1).err
    weir("flush", "--config", "other.yaml")
    assert listed_ids(table_folder(weir)) == [1, 2]


def test_timeouts_and_failing_commands(weir: Weir, serve: Serve, function: Function) -> None:
    function.is_open.clear()
    cases = {
        "did not answer within 1 s": script("import time; time.sleep(600)"),
        "timed out": {"url": function.url},
        "no answer from its URL": {"url": function.url.replace("http:", "https:")},
        "status 1: ValueError: é": script("raise ValueError('é')"),
        "signal 6": script("import os,resource as r; r.setrlimit(r.RLIMIT_CORE,(0,0)); os.abort()"),
        "larger than 6 MiB": script("while True: print('x' * 99999)"),
        "cannot run ./missing": {"command": ["./missing"]},
        "Function not found (ResourceNotFoundException)": {"lambda": ARN.replace("parse", "other")},
    }
    streams = {
        f"s{n}": {"transform": case | {"timeout": "1s" if n < 2 else "1m", "retries": 0}}
        for n, case in enumerate(cases.values())
    }
    weir.write("weir.yaml", json.dumps({"streams": streams}))
    server = serve()
    for name in streams:
        server.post(name, b"\xff 1")
    server.flush()
    for name, reason in zip(streams, cases, strict=True):
        (reject,) = rejects(weir, name)
        assert reason in reject["reason"]
        assert "127.0.0.1" not in reject["reason"]
        assert base64.b64decode(reject["record_base64"]) == b"\xff 1"


WATCHED = """
import json, os, time
found = {"fds": os.listdir("/proc/self/fd"), "env": dict(os.environ), "pid": os.getpid()}
if child := os.fork():
    with open("found.new", "w") as out:
        json.dump(found | {"child": child}, out)
    os.rename("found.new", "found.json")
time.sleep(600)
"""


def test_a_command_is_kept_apart_and_dies_with_weir(weir: Weir) -> None:
    declare(weir, script(WATCHED) | {"env": {"MINE": "${GIVEN}"}})
    with (weir.folder / "weir.yaml").open() as inherited:
        env = {"GIVEN": "yes", "KEY_SECRET": "hush", "AWS_SECRET_ACCESS_KEY": "hush"}
        with Server(weir, env=env, pass_fds=[inherited.fileno()]) as server:
            server.post("s", "ok 1")
            wait_for((weir.folder / "found.json").exists)
            server.kill()
    found = json.loads((weir.folder / "found.json").read_text())
    assert sorted(found["fds"]) == ["0", "1", "2", "3"]  # The last is the listing's own.
    assert (found["env"]["MINE"], found["env"]["PATH"]) == ("yes", os.environ["PATH"])
    assert "hush" not in found["env"].values()
    wait_for(lambda: not is_alive(found["pid"]) and not is_alive(found["child"]), "their end")
    assert "GIVEN is not set" in weir("flush", status=1).err


def test_fluentd_events(weir: Weir, serve: Serve, function: Function) -> None:
    def doubled(event: Event) -> Answer:
        event = copy.deepcopy(event)
        for record in event["records"]:
            number = json.loads(base64.b64decode(record["data"]))["n"]
            record["data"] = base64.b64encode(b"ok %d" % (2 * number)).decode()
        return works(event)

    function.answer = doubled
    declare(weir, {"url": function.url})
    config = json.loads((weir.folder / "weir.yaml").read_text())
    config["forward"] = {"listen": "127.0.0.1:0", "rules": [{"tag": "**", "stream": "s"}]}
    config["keys"] = {"agent": {"role": "ingest", "secret": "fluent-secret"}}
    weir.write("weir.yaml", json.dumps(config))
    server = serve()
    for _ in range(2):
        with Client(server.port_of("forward"), "fluent-secret") as client:
            assert client.deliver("app", [{"n": n} for n in (1, 2, 3)], chunk="resent")
        server.flush()
        server.kill()
        server.start()
    assert (ids(weir), len(function.seen), ledger(weir)) == ([2, 4, 6], 3, (3, 0, 0))


@pytest.mark.parametrize(
    "url", ["http://u:s3cr3t@127.0.0.1:1/s3cr3t?s3cr3t", "http://127.0.0.1:s3cr3t/s3cr3t"]
)
def test_a_url_is_never_shown(weir: Weir, serve: Serve, url: str) -> None:
    declare(weir, {"url": url})
    server = serve()
    server.post("s", "ok 1")
    server.flush()
    assert [r["kind"] for r in rejects(weir)] == ["transform-unreached"]
    assert "s3cr3t" not in server.log + json.dumps([rejects(weir), status(weir)])


def test_a_damaged_second_log_is_made_again(weir: Weir, serve: Serve, function: Function) -> None:
    declare(weir, {"url": function.url})
    server = serve()
    for number in (1, 2):
        server.post("s", f"ok {number}")
        wait_for(lambda: not status(weir)["awaiting_transform_bytes"])
    server.kill()
    (segment,) = weir.folder.glob("weir-lake/streams/*/second.*/*.log")
    segment.write_bytes(segment.read_bytes().replace(b'"id": 1', b'"id": 7'))
    server.start().flush()
    assert listed_ids(table_folder(weir)) == [1, 2]


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        ({"timeout": "1s"}, "needs one of lambda, url and command"),
        ({"url": "http://127.0.0.1/s3cr3t", "command": ["a"]}, "needs one of"),
        ({"url": "ftp://127.0.0.1/s3cr3t"}, "starts with http"),
        ({"command": "python3 parse.py"}, "is a list of a program and its arguments"),
        ({"command": []}, "is a list"),
        ({"lambda": "parse"}, "arn:aws:lambda:REGION"),
        ({"command": ["a"], "batch-size": "4MB"}, "at most 3MiB"),
    ],
)
def test_wrong_settings(weir: Weir, transform: Row, message: str) -> None:
    declare(weir, transform)
    err = weir("status", status=1).err
    assert message in err
    assert "s3cr3t" not in err


def test_a_kinesis_source(weir: Weir, serve: Serve, function: Function) -> None:
    stream = {"source": "feed", "table": "t", "transform": {"url": function.url}}
    config = {"kinesis": {"feed": {"shards": 2}}, "tables": ["t"], "streams": {"s": stream}}
    weir.write("weir.yaml", json.dumps(config))
    server = serve()
    bundle = b"\x0a\x01a\x0a\x01b" + b"\x1a\x08\x08\x00\x1a\x04ok 1\x1a\x0a\x08\x01\x1a\x06fail 2"
    data = b"\xf3\x89\x9a\xc2" + bundle + hashlib.md5(bundle).digest()
    put = server.client("kinesis").put_record(StreamName="feed", Data=data, PartitionKey="outer")
    server.flush()
    function.answer = mended
    weir("rejects", "replay", "s")
    assert (ids(weir), function.seen) == ([1, 2], [b"ok 1", b"fail 2", b"fail 2"])
    first, replayed = function.events
    assert first["sourceKinesisStreamArn"].endswith(":stream/feed")
    found = [record["kinesisRecordMetadata"] for record in first["records"] + replayed["records"]]
    common = {
        "sequenceNumber": put["SequenceNumber"],
        "shardId": put["ShardId"],
        "approximateArrivalTimestamp": first["records"][0]["approximateArrivalTimestamp"],
    }
    own = [{"partitionKey": key, "subsequenceNumber": "ab".index(key)} for key in "abb"]
    assert found == [common | each for each in own]


# Firehose


@pytest.fixture
def d(serve: Serve, function: Function) -> Delivery:
    server = serve("--local-buckets", "buckets")
    return Delivery(server, server.client("firehose"), server.client("glue"), "stream")


def delivered_ids(d: Delivery) -> list[int]:
    return sorted(json.loads(line)["id"] for line in b"".join(d.objects().values()).splitlines())


def test_the_processor(d: Delivery, function: Function) -> None:
    backup = {"RoleARN": ROLE, "BucketARN": "arn:aws:s3:::stream", "Prefix": "backup/"}
    split = processor("RecordDeAggregation", SubRecordType="DELIMITED", Delimiter="Ow==")
    gunzip = processor("Decompression", CompressionFormat="GZIP")
    d.create(
        LAMBDA, split, gunzip, S3BackupMode="Enabled", S3BackupConfiguration=backup, **BY_PARITY
    )
    sent = [gzip.compress(b"ok 1;ok 2;drop 3;fail 4"), b"plain", gzip.compress(b";")]
    sent.append(gzip.compress(b"keyless 5;broken 7"))
    d.deliver(sent)
    assert function.seen == [b"ok 1", b"ok 2", b"drop 3", b"fail 4", b"keyless 5", b"broken 7"]
    assert d.folders() == {
        "parity=0": b'{"id": 2, "word": "ok"}\n',
        "parity=1": b'{"id": 1, "word": "ok"}\n{7\n',
    }
    assert list(d.objects("backup").values()) == [b"".join(sent)]
    (failed,) = d.errors("processing-failed")
    assert (failed["rawData"], failed["lambdaARN"], failed["attemptsMade"]) == (b"fail 4", ARN, 1)
    assert failed["errorCode"] == "Lambda.ProcessingFailedStatus"
    assert [e["rawData"] for e in d.errors("decompression-failed")] == [b"plain"]
    assert len(d.errors("metadata-extraction-failed")) == 1
    assert d.ledger() == {"records": 8, "landed": 3, "rejected": 3, "dropped": 2}

    function.answer = mended
    function.events.clear()
    d.replay(status=None)
    assert function.seen == [b"fail 4"]
    assert b'"id": 4' in b"".join(d.objects("data/parity=0").values())
    assert len(rejects(d.server.weir, d.name)) == 2
    assert len(d.objects("backup")) == 1

    described = d.firehose.describe_delivery_stream(DeliveryStreamName=d.name)
    (destination,) = described["DeliveryStreamDescription"]["Destinations"]
    processing = destination["ExtendedS3DestinationDescription"]["ProcessingConfiguration"]
    assert processing["Processors"][0] == processor(
        "Lambda",
        LambdaArn=ARN,
        NumberOfRetries="0",
        RoleArn=ROLE,
        BufferSizeInMBs="1",
        BufferIntervalInSeconds="60",
    )


def test_keys_of_both_kinds_and_conversion(d: Delivery, function: Function) -> None:
    d.create_table({"id": "int"}, keys={"parity": "string", "w": "string"})
    prefix = BY_PARITY["Prefix"] + "w=!{partitionKeyFromQuery:w}/"
    d.create(LAMBDA, keys_from("{w: .word}"), serde={"OpenXJsonSerDe": {}}, Prefix=prefix)
    d.put(["ok 1", "fine 2", "broken 3"])
    found = wait_for(lambda: d.query("SELECT id, parity, w FROM TABLE ORDER BY id"))
    assert found == [(1, "1", "ok"), (2, "0", "fine")]
    d.deliver()
    assert list(d.folders()) == ["parity=0/w=fine", "parity=1/w=ok"]
    (path,) = d.server.weir.folder.glob("weir-lake/rejects/**/*.jsonl")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"record": '{"id":3,"word":"z"}'}))
    d.replay()
    assert d.query("SELECT id, parity, w FROM TABLE WHERE id = 3") == [(3, "1", "z")]
    assert len(function.seen) == 3


def test_large_replies_are_asked_for_in_halves(d: Delivery, function: Function) -> None:
    d.create(LAMBDA)
    d.deliver(f"big {number}" for number in range(6))
    assert delivered_ids(d) == list(range(6))
    assert [len(event["records"]) for event in function.events] == [6, 3, 3]


def test_large_events_are_sent_in_halves(d: Delivery, function: Function) -> None:
    function.answer = lambda event: works(event) if len(event["records"]) < 3 else (413, {}, b"")
    d.create(LAMBDA)
    d.deliver(f"ok {number}" for number in range(4))
    assert delivered_ids(d) == list(range(4))
    assert [len(event["records"]) for event in function.events] == [4, 2, 2]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_base64_may_be_in_lines(d: Delivery, function: Function, end: str) -> None:
    data = base64.encodebytes(json.dumps({"pad": "x" * 200, "id": 7}).encode()).decode()
    result = {"result": "Ok", "data": data.replace("\n", end)}
    function.answer = lambda event: (
        200,
        {},
        json.dumps({"records": [record | result for record in event["records"]]}).encode(),
    )
    d.create(LAMBDA)
    d.deliver(["any"])
    assert delivered_ids(d) == [7]


def test_update_and_delete_lose_nothing(d: Delivery, function: Function) -> None:
    d.create(LAMBDA)

    def update(version: str, **processing: Any) -> None:
        d.firehose.update_destination(
            DeliveryStreamName=d.name,
            CurrentDeliveryStreamVersionId=version,
            DestinationId="destinationId-000000000001",
            ExtendedS3DestinationUpdate={"ProcessingConfiguration": processing},
        )

    d.put(["ok 1"])
    update("1", Enabled=False)
    d.put(['{"id":2}\n'])
    update("2", Enabled=True)
    d.put(["ok 3", "fail 4"])
    d.firehose.delete_delivery_stream(DeliveryStreamName=d.name)
    d.server.flush()
    assert delivered_ids(d) == [1, 2, 3]
    assert [e["rawData"] for e in d.errors()] == [b"fail 4"]


def test_weir_yaml_stands_in_for_a_function(d: Delivery, function: Function) -> None:
    for wrong in (function.url, "/bin/sh", ARN + "/../x"):
        with pytest.raises(ClientError, match="arn:aws:lambda:REGION"):
            d.create(processor("Lambda", LambdaArn=wrong))
    with pytest.raises(ClientError, match=r"from 0\.2 to 3"):
        d.create(processor("Lambda", LambdaArn=ARN, BufferSizeInMBs="4"))
    d.server.weir.write("weir.yaml", json.dumps({"functions": {ARN: {"command": COMMAND}}}))
    d.server.reload()
    d.create(LAMBDA)
    d.deliver(["ok 1"])
    assert (delivered_ids(d), function.events) == ([1], [])


def test_kills_in_the_middle_of_a_request(d: Delivery, function: Function) -> None:
    """One request makes many calls, and the server is killed during some of them."""
    backup = {"RoleARN": ROLE, "BucketARN": "arn:aws:s3:::stream", "Prefix": "backup/"}
    small = processor("Lambda", LambdaArn=ARN, BufferSizeInMBs="0.2")
    hints = {"SizeInMBs": 1, "IntervalInSeconds": 0}
    d.create(small, S3BackupMode="Enabled", S3BackupConfiguration=backup, BufferingHints=hints)
    sent = [f"{'ok' if n % 5 else 'drop'} {n}".ljust(20_000).encode() for n in range(100)]

    def hangs_now_and_then(event: Event) -> Answer:
        if len(function.events) % 3 == 2:
            function.is_open.clear()
        return works(event)

    function.answer = hangs_now_and_then
    d.put(sent)
    for kills in range(1, 4):
        wait_for(lambda kills=kills: len(function.events) == 3 * kills)
        d.server.kill()
        function.is_open.set()
        function.answer = works if kills == 3 else hangs_now_and_then
        d.server.start()
    d.server.flush()
    assert delivered_ids(d) == [n for n in range(100) if n % 5]
    assert b"".join(d.objects("backup").values()) == b"".join(sent)
    assert d.ledger() == {"records": 100, "landed": 80, "dropped": 20}
    assert len(function.events) == 10 + 3
