"""Definitions of Glue tables and Firehose streams, for tests that are about something else."""

import json
from typing import Any

from support.program import Weir

PARQUET = "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"


def columns(text: str) -> list[dict[str, str]]:
    """From `a int; b string`."""
    pairs = [column.split(maxsplit=1) for column in text.split(";") if column.strip()]
    return [{"Name": name, "Type": kind} for name, kind in pairs]


def table_input(
    name: str = "t",
    schema: str = "n int",
    keys: str = "",
    parameters: dict[str, str] | None = None,
    location: str | None = None,
    serde: str = PARQUET,
) -> dict[str, Any]:
    storage = {
        "Columns": columns(schema),
        "Location": f"s3://bucket/{name}" if location is None else location,
        "SerdeInfo": {"SerializationLibrary": serde},
    }
    return {
        "Name": name,
        "PartitionKeys": columns(keys),
        "Parameters": parameters or {},
        "StorageDescriptor": storage,
    }


def destination(table: str = "t", prefix: str = "t/", query: str | None = None) -> dict[str, Any]:
    """Converts by a table of the database db, and partitions by `query` if there is one."""
    settings: dict[str, Any] = {
        "RoleARN": "arn:aws:iam::000000000000:role/unused",
        "BucketARN": "arn:aws:s3:::bucket",
        "Prefix": prefix,
        "ErrorOutputPrefix": "failed/",
        "DataFormatConversionConfiguration": {
            "SchemaConfiguration": {"DatabaseName": "db", "TableName": table},
            "InputFormatConfiguration": {"Deserializer": {"OpenXJsonSerDe": {}}},
            "OutputFormatConfiguration": {"Serializer": {"ParquetSerDe": {}}},
        },
    }
    if query:
        parameter = {"ParameterName": "MetadataExtractionQuery", "ParameterValue": query}
        processor = {"Type": "MetadataExtraction", "Parameters": [parameter]}
        settings["DynamicPartitioningConfiguration"] = {"Enabled": True}
        settings["ProcessingConfiguration"] = {"Enabled": True, "Processors": [processor]}
    return settings


def select(weir: Weir, sql: str, **options: Any) -> list[dict[str, Any]]:
    out = weir("query", "--format", "jsonl", sql, **options).out
    return [json.loads(line) for line in out.splitlines()]
