#!/bin/sh
# Three typed columns out of logs whose other fields come, go and change: auctions.parquet.
set -eu

weir convert "${1:-$(dirname "$0")/auctions.jsonl}" -o auctions.parquet \
    --select 'req_id:string=.req.id' \
    --select 'res:struct<creative_id:string,price:double>={creative_id: .res.creative_id, price: .res.price}' \
    --select 'debug:string=.debug'
