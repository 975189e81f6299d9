memory: 1GB
stores:
  s3://logs/a: {region: eu-west-1, endpoint: "http://127.0.0.1:9000"}
tables:
  a: &base
    schema: |
      id int
    partition-by: ["k=$${x}", b]
    evolve: yes
  db.b: {<<: [*base], location: ~/b, prefix: '!{timestamp:yyyy}/'}
streams:
  s: {table: a, buffer-age: 1h30m, buffer-size: 1.5MiB}
---
