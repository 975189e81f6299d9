CREATE TABLE t (a, b) WITH (format = 'JSON', partitioned_by = ARRAY['a', 'b']) AS (SELECT 1, 2) WITH NO DATA
