"""Runs in the engines' environment: Spark copies each table that standard input names.

A line is JSON with `to`, and either `from` and `format` or a list of statements in `sql`.
"""

import json
import sys

from pyspark.sql import SparkSession

settings = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",
}
spark = (
    SparkSession.builder.master("local[2]").config(map=settings).enableHiveSupport().getOrCreate()
)
for job in map(json.loads, sys.stdin):
    if "sql" in job:
        for statement in job["sql"]:
            frame = spark.sql(statement)
    else:
        frame = spark.read.format(job["format"]).option("mergeSchema", "true").load(job["from"])
    frame.coalesce(1).write.parquet(job["to"])
spark.stop()
