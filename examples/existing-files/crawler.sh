#!/bin/sh
# A Glue crawler makes a table of the hourly folders that examples/prices has filled.
# It needs a running server: see examples/README.md.
set -eu

weir env -- aws glue create-crawler --name prices --role unused --database-name crawled \
    --targets 'S3Targets=[{Path=s3://weir-example/hourly/}]'
weir env -- aws glue start-crawler --name prices
until [ "$(weir env -- aws glue get-crawler --name prices --query Crawler.State --output text)" = READY ]; do
    sleep 1
done
weir query --dialect athena --format csv 'SELECT * FROM crawled.hourly'
