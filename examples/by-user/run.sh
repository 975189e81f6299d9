#!/bin/sh
# A Firehose stream that gives each user a folder of Parquet, made with the stock aws CLI.
# It needs a running server: see examples/README.md.
set -eu
here=$(dirname "$0")

weir env -- aws glue create-database --database-input Name=test-database
weir env -- aws glue create-table --database-name test-database \
    --table-input "file://$here/table.json"
weir env -- aws firehose create-delivery-stream --delivery-stream-name firehose-stream \
    --extended-s3-destination-configuration "file://$here/stream.json"

# Without --cli-binary-format, the CLI takes Data for base64 and sends nothing.
weir env -- aws firehose put-record --delivery-stream-name firehose-stream \
    --cli-binary-format raw-in-base64-out \
    --record '{"Data": "{\"user_id\": 42, \"url\": \"/pricing\", \"status\": \"ok\"}"}'

# The record can be queried at once, though the bucket gets it only in five minutes.
weir query 'SELECT userid, url, status FROM "test-database"."test-table"'
