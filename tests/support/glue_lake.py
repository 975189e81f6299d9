"""A server with clients of its Glue and Firehose calls."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytest
from botocore.exceptions import ClientError

from support.glue import destination, table_input
from support.server import Server

INVALID = "InvalidInputException"
MISSING = "EntityNotFoundException"


@contextmanager
def refused(exception: str, words: str) -> Iterator[None]:
    with pytest.raises(ClientError) as caught:
        yield
    assert caught.value.response["Error"]["Code"] == exception
    assert words in caught.value.response["Error"]["Message"]


class Lake:
    """A server with local buckets and the database db."""

    def __init__(self, server: Server) -> None:
        self.server, self.weir = server, server.weir
        self.glue, self.firehose = server.client("glue"), server.client("firehose")
        self.glue.create_database(DatabaseInput={"Name": "db"})

    def create(self, *args: Any, **settings: Any) -> None:
        self.glue.create_table(DatabaseName="db", TableInput=table_input(*args, **settings))

    def update(self, *args: Any, **settings: Any) -> None:
        self.glue.update_table(DatabaseName="db", TableInput=table_input(*args, **settings))

    def stream(self, table: str, prefix: str, query: str | None = None) -> None:
        self.firehose.create_delivery_stream(
            DeliveryStreamName=table,
            ExtendedS3DestinationConfiguration=destination(table, prefix, query),
        )

    def deliver(self, stream: str, *records: object) -> None:
        batch = [{"Data": json.dumps(record)} for record in records]
        self.firehose.put_record_batch(DeliveryStreamName=stream, Records=batch)
        self.server.flush(stream)

    def partitions(self, table: str) -> dict[tuple[str, ...], str]:
        found = self.glue.get_partitions(DatabaseName="db", TableName=table)["Partitions"]
        return {tuple(each["Values"]): each["StorageDescriptor"]["Location"] for each in found}
