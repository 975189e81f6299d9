"""Calls to the Firehose API, through boto3 and as raw requests, and settings for its streams."""

import base64
import json
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from typing import Any
from unittest import mock

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from support.program import Weir
from support.server import Reply, Server

CONFIG = """
keys:
  producers: {role: ingest, id: producer, secret: the-producers-secret}
  analysts: {role: read, id: analyst, secret: the-analysts-own-secret}
tables:
  declared: {schema: id bigint}
  blobs: {schema: "id bigint, parts array<binary>"}
streams:
  declared: {table: declared}
"""
PRODUCER = ("producer", "the-producers-secret")
ANALYST = ("analyst", "the-analysts-own-secret")
BASE = {"RoleARN": "arn:aws:iam::000000000000:role/r", "BucketARN": "arn:aws:s3:::bucket"}
DESTINATION_ID = "destinationId-000000000001"
NUMBERS = count()


class Api:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.client = server.client("firehose", validate=False)

    def create(self, **settings: Any) -> str:
        """A new stream, whose objects lie under its name."""
        name = f"s{next(NUMBERS)}"
        own = {"Prefix": f"{name}/ok/", "ErrorOutputPrefix": f"{name}/bad/"}
        own |= {"Prefix": f"{name}/ok/{settings.pop('under')}"} if "under" in settings else {}
        self.client.create_delivery_stream(
            DeliveryStreamName=name, ExtendedS3DestinationConfiguration=BASE | own | settings
        )
        return name

    def describe(self, name: str) -> Any:
        reply = self.client.describe_delivery_stream(DeliveryStreamName=name)
        return reply["DeliveryStreamDescription"]

    def settings(self, name: str) -> Any:
        return self.describe(name)["Destinations"][0]["ExtendedS3DestinationDescription"]

    def update(self, name: str, version: int, **changes: Any) -> None:
        self.client.update_destination(
            DeliveryStreamName=name,
            CurrentDeliveryStreamVersionId=str(version),
            DestinationId=DESTINATION_ID,
            ExtendedS3DestinationUpdate=changes,
        )

    def put(self, name: str, records: list[bytes]) -> Any:
        batch = [{"Data": record} for record in records]
        return self.client.put_record_batch(DeliveryStreamName=name, Records=batch)

    def stored(self, folder: str) -> bytes:
        root = self.server.weir.folder / "buckets" / "bucket" / folder
        return b"".join(path.read_bytes() for path in sorted(root.rglob("*")) if path.is_file())

    def delivered(self, name: str, under: str = "") -> bytes:
        self.server.flush(name)
        return self.stored(f"{name}/ok/{under}")

    def failed(self, name: str) -> list[bytes]:
        lines = self.stored(f"{name}/bad").splitlines()
        return [base64.b64decode(json.loads(line)["rawData"]) for line in lines]

    def sign(
        self,
        operation: str,
        body: str,
        *,
        key: tuple[str, ...] | None = None,
        service: str = "firehose",
        headers: dict[str, str] | None = None,
        age: int = 0,
    ) -> dict[str, str]:
        """The headers that botocore sends. `age` is in minutes."""
        env = self.server.env
        key = key or (env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"])
        target = {"X-Amz-Target": f"Firehose_20150804.{operation}"} if operation else {}
        request = AWSRequest("POST", self.server.url + "/", target | (headers or {}), body.encode())
        now = datetime.now(UTC) - timedelta(minutes=age)
        with mock.patch("botocore.auth.get_current_datetime", return_value=now):
            SigV4Auth(Credentials(*key), service, "eu-west-3").add_auth(request)
        return dict(request.headers)

    def send(self, body: str, headers: dict[str, str], status: int = 200) -> Reply:
        reply = self.server.request("POST", "/", body, token="", headers=headers, status=status)
        assert reply.headers["Content-Type"] == "application/x-amz-json-1.1"
        return reply

    def call(self, operation: str, body: Any, status: int = 200, **signing: Any) -> Any:
        text = body if isinstance(body, str) else json.dumps(body)
        return self.send(text, self.sign(operation, text, **signing), status).json


def start(folder: Path, config: str, *options: str) -> Server:
    weir = Weir(folder)
    weir.write("weir.yaml", config)
    return Server(weir, "--config", "weir.yaml", *options, env={"HIDDEN": "a-secret"})


def processors(*kinds: tuple[str, dict[str, str]]) -> dict[str, Any]:
    listed = [
        {
            "Type": kind,
            "Parameters": [{"ParameterName": k, "ParameterValue": v} for k, v in values.items()],
        }
        for kind, values in kinds
    ]
    return {"ProcessingConfiguration": {"Enabled": True, "Processors": listed}}


def partitioned(query: str) -> dict[str, Any]:
    extraction = {"MetadataExtractionQuery": query, "JsonParsingEngine": "JQ-1.6"}
    return processors(("MetadataExtraction", extraction)) | {
        "DynamicPartitioningConfiguration": {"Enabled": True}
    }


def converted(table: str = "declared", reader: Any = None, writer: Any = None) -> dict[str, Any]:
    return {
        "DataFormatConversionConfiguration": {
            "SchemaConfiguration": {"DatabaseName": "default", "TableName": table},
            "InputFormatConfiguration": {"Deserializer": reader or {"OpenXJsonSerDe": {}}},
            "OutputFormatConfiguration": {"Serializer": writer or {"ParquetSerDe": {}}},
        }
    }
