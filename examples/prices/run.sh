#!/bin/sh
# Price readings as Parquet, twice: in Firehose's own hourly folders, and in Hive's folders by the
# day in Japan. Neither needs a crawler, a copy step or MSCK REPAIR TABLE.
# It needs a running server: see examples/README.md.
set -eu
here=$(dirname "$0")
reading='{"timestamp": 1700000000, "price": 0.125, "ttl": 1700036000, "clientid": "meter-7", "sequence": 1}'

weir env -- aws glue create-database --database-input Name=prices
for name in hourly daily; do
    weir env -- aws glue create-table --database-name prices \
        --table-input "file://$here/$name-table.json"
    weir env -- aws firehose create-delivery-stream --delivery-stream-name "$name" \
        --extended-s3-destination-configuration "file://$here/$name-stream.json"
    weir env -- aws firehose put-record --delivery-stream-name "$name" \
        --record "Data=$(printf %s "$reading" | base64 | tr -d '\n')"
    weir query "SELECT * EXCLUDE (_extra) FROM prices.$name"
done
