#!/bin/sh
# A table by hand over the Hive folders that examples/prices has filled, and MSCK REPAIR TABLE.
set -eu

weir query --dialect athena --format csv <<'SQL'
CREATE EXTERNAL TABLE by_hand (`timestamp` timestamp, price double, clientid string)
PARTITIONED BY (year string, month string, day string)
STORED AS PARQUET
LOCATION 's3://weir-example/daily/';

MSCK REPAIR TABLE by_hand;

SELECT clientid, price FROM by_hand WHERE year >= '2024';
SQL
