#!/bin/sh
# A table with partition projection over daily GA4 exports that are already in a bucket.
# It needs a running server: see examples/README.md.
set -eu
here=$(dirname "$0")

weir env -- aws glue create-database --database-input Name=bigquery
weir env -- aws glue create-table --database-name bigquery --table-input "file://$here/ga4-table.json"
weir query --dialect athena --format csv "
    SELECT p.value.string_value AS page, sum(event_value_in_usd) AS usd
    FROM bigquery.firebase_analytics CROSS JOIN UNNEST(event_params) AS t(p)
    WHERE year = '2022' AND month = '03' AND day = '28' AND p.key = 'page_title'
    GROUP BY 1 ORDER BY 1"
