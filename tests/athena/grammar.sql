-- The grammar, and what DuckDB would read with another meaning.

-- Literals
SELECT 1, -2, 2147483648, 9223372036854775807, -9223372036854775808;
SELECT 1.5, .5, 0.10, 5., 007.50, -0.25;
SELECT 0.1 + 0.2 = 0.3, 1e-1 + 2e-1 = 3e-1, 1e0, 1.5E3, -2.e2;
SELECT 0x1F, 0o17, 0b101, 1_000_000, 1_0.2_5;
SELECT 'it''s', '', 'back\slash', '"', '/*@1*/ -- not a comment';
SELECT U&'caf\00e9 \+01F600 \\', U&'#0041##' UESCAPE '#';
SELECT X'00ff 10', x'';
SELECT TRUE, false, NULL IS NULL, NOT NULL IS NULL;
SELECT DECIMAL '012.340', DECIMAL '-5', BIGINT '7', REAL '1.5', DOUBLE '2', DOUBLE PRECISION '3';
SELECT DATE '2024-02-29', TIMESTAMP '2024-02-29 10:11:12.345';
SELECT DATE '2024-01-31' + INTERVAL '1' MONTH, DATE '2024-01-31' + INTERVAL '1-2' YEAR TO MONTH;
SELECT TIMESTAMP '2024-01-01 00:00:00.000' + INTERVAL '1 02:03:04.5' DAY TO SECOND,
    TIMESTAMP '2024-01-01 00:00:00.000' + INTERVAL -'90' MINUTE,
    TIMESTAMP '2024-01-01 00:00:00.000' - INTERVAL '-1:30' HOUR TO MINUTE;
SELECT INTERVAL '24' HOUR = INTERVAL '1' DAY, INTERVAL '1' YEAR > INTERVAL '11' MONTH;

-- Precedence
SELECT 1 + 2 * 3, (1 + 2) * 3, 10 - 2 - 3, 20 / 2 / 5, -2 * -3, - - 4, 7 % 4 * 2, 2-1, 2 - -1;
SELECT NOT false AND false, true OR true AND false, NOT 1 = 2, NOT 1 BETWEEN 2 AND 3 AND true;
SELECT 'a' || 'b' = 'ab', 'a' || 'b' LIKE 'a%', 1 + 1 IN (2), 1 + NULL IS NULL;
SELECT /* one /* two */ 1 -- three
    + 2;

-- Names
SELECT a, A, "A", t.a, T."a" AS Mixed, a + 1, (a) FROM (VALUES 1) t(a);
SELECT * FROM (SELECT 1 AS Upper, 2, 3 AS upper_2, 4);
SELECT * FROM (SELECT 1 AS a, 2 AS a) t;
SELECT * FROM (VALUES (1, 'a'), (2, 'b'));
SELECT 1 AS "two words", 2 AS "quo""te", 3 "select", 4 AS "é";
SELECT pivot, qualify, lambda, anti, semi, "limit", analyse, "offset", asof, "user"
FROM (VALUES (1, 2, 3, 4, 5, 6, 7, 8, 9, 10))
    t(pivot, qualify, lambda, anti, semi, limit, analyse, offset, asof, user);
SELECT date, timestamp, interval, array, row, year, filter, over
FROM (VALUES (1, 2, 3, 4, 5, 6, 7, 8)) t(date, timestamp, interval, array, row, year, filter, over);
SELECT -a AS a, a AS b FROM (VALUES 1, 2, 3) t(a) WHERE a > 1 ORDER BY b;
SELECT a % 2 AS a, count(*) FROM (VALUES 1, 2, 3) t(a) GROUP BY a HAVING a > 1 ORDER BY 1;
SELECT (SELECT max(c) FROM (VALUES 5, 1) u(c) WHERE c < b), 9 AS b FROM (VALUES (1, 2)) t(a, b);
SELECT t.a, t.* FROM (SELECT CAST(ROW(1) AS ROW(a integer)) AS t, 2 AS a) t;
SELECT t.r.*, r.y FROM (SELECT CAST(ROW(1, 'b') AS ROW(x integer, y varchar)) AS r) t;
SELECT t.* AS ("p", "q") FROM (VALUES (1, 2)) t(a, b);

-- Order and limits
SELECT a FROM (VALUES 2, NULL, 1) t(a) ORDER BY a;
SELECT a FROM (VALUES 2, NULL, 1) t(a) ORDER BY a DESC;
SELECT a FROM (VALUES 2, NULL, 1) t(a) ORDER BY 1 DESC NULLS FIRST;
SELECT -a AS a FROM (VALUES 1, 3, 2) t(a) ORDER BY a + 0;
SELECT -a AS a FROM (VALUES 1, 3, 2) t(a) ORDER BY t.a;
SELECT b FROM (VALUES (1, 'z'), (2, 'Y'), (3, 'é')) t(a, b) ORDER BY 'x', NULL, b;
SELECT k, sum(v) AS total FROM (VALUES (1, 5), (2, 1), (2, 2)) t(k, v) GROUP BY k ORDER BY max(v);
SELECT DISTINCT a % 2 AS odd FROM (VALUES 1, 2, 3) t(a) ORDER BY a % 2;
SELECT a FROM (VALUES 1, 2, 3, 4) t(a) ORDER BY a OFFSET 1 LIMIT 2;
SELECT a FROM (VALUES 1, 2, 3, 4) t(a) ORDER BY a OFFSET 2 ROWS FETCH NEXT ROW ONLY;
SELECT a FROM (VALUES 1, 2, 2, 3) t(a) ORDER BY a FETCH FIRST 2 ROWS WITH TIES;
SELECT a FROM (VALUES 1, 2, 2, 2, 3) t(a) ORDER BY 1 OFFSET 1 FETCH FIRST 1 ROW WITH TIES;
SELECT a FROM (VALUES 1, 2) t(a) ORDER BY a LIMIT ALL;
(SELECT a FROM (VALUES 1, 2, 3) t(a) ORDER BY a LIMIT 2) ORDER BY a DESC;
VALUES (2, 'b'), (1, 'a') ORDER BY 1;

-- Set operations
SELECT 1 AS a UNION SELECT 2 INTERSECT SELECT 3;
SELECT 1 AS a UNION SELECT 2 EXCEPT SELECT 1 UNION ALL SELECT 2 ORDER BY a;
(VALUES 1, 1, 1, 2) EXCEPT ALL (VALUES 1) ORDER BY 1;
(VALUES 1, 1, NULL, 2) INTERSECT ALL (VALUES 1, 1, 1, NULL) ORDER BY 1;
SELECT NULL AS a, 1 AS b UNION ALL SELECT 'x', 2.5 ORDER BY -b;
SELECT a FROM (SELECT NULL AS a) UNION ALL SELECT 'x' ORDER BY 1;
SELECT * FROM ((SELECT 1 AS a) UNION ALL (SELECT 2)) t WHERE a IN ((SELECT 1) UNION (SELECT 3));

-- WITH
WITH a AS (SELECT 1 AS x), b(y) AS (SELECT x + 1 FROM a) SELECT * FROM a, b;
WITH a AS (SELECT 1 AS x) SELECT * FROM (WITH a AS (SELECT x + 1 AS x FROM a) TABLE a) p, a q;
WITH a AS (SELECT 1, 2 AS x, 3 AS x) TABLE a;
WITH RECURSIVE t(n, f) AS (VALUES (1, 1) UNION ALL SELECT n + 1, f * (n + 1) FROM t WHERE n < 5)
SELECT * FROM t ORDER BY n;
WITH RECURSIVE t(n) AS (SELECT 0 UNION SELECT (n + 1) % 3 FROM t WHERE n < 2) SELECT sum(n) FROM t;
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT 2.5) SELECT * FROM t ORDER BY n;

-- Joins
SELECT * FROM (VALUES ('a', 1), ('b', 2)) l(x, k) JOIN (VALUES (2, 'c')) r(k, y) USING (k);
SELECT * FROM (VALUES ('a', 1)) l(x, k) FULL JOIN (VALUES (2, 'c')) r(k, y) USING (k) ORDER BY k;
SELECT k, l.*, r.* FROM (VALUES ('a', 1)) l(x, k) RIGHT JOIN (VALUES (2, 'c')) r(k, y) USING (k);
SELECT * FROM (VALUES 1, 2) l(a) LEFT OUTER JOIN (VALUES 2, 3) r(a) ON l.a = r.a ORDER BY 1;
SELECT * FROM (VALUES 1, 2) a(x), (VALUES 3) b(y) RIGHT JOIN (VALUES 4) c(z) ON y = z ORDER BY x;
SELECT * FROM (VALUES 1, 2) a(x) LEFT JOIN (VALUES 1, 2) b(y) JOIN (VALUES 2) c(z) ON y = z ON x = y
ORDER BY x;
SELECT j.* FROM ((VALUES 1) a(x) CROSS JOIN (VALUES 2) b(y)) j(p, q);
SELECT * FROM (VALUES 1, 2) t(a), LATERAL (SELECT a * 10 AS b) ORDER BY a;
SELECT * FROM (VALUES 1, 2) t(a) LEFT JOIN LATERAL (SELECT b FROM (VALUES 2) u(b) WHERE b = a) ON true ORDER BY a;
SELECT count(*) FROM (VALUES 1, 2) t(a) TABLESAMPLE BERNOULLI (100);

-- UNNEST
SELECT * FROM UNNEST(ARRAY[3, NULL, 1]) WITH ORDINALITY ORDER BY 2;
SELECT * FROM UNNEST(ARRAY[1, 2, 3], ARRAY['a']) WITH ORDINALITY t(a, b, n) ORDER BY n;
SELECT * FROM UNNEST(CAST(NULL AS array(integer)), ARRAY['a']) t(a, b);
SELECT * FROM UNNEST(MAP(ARRAY['a', 'b'], ARRAY[1, 2])) t(k, v) ORDER BY k;
SELECT * FROM UNNEST(MAP(ARRAY['a'], ARRAY[1]), ARRAY[7, 8]) t(k, v, e) ORDER BY e;
SELECT * FROM UNNEST(ARRAY[ROW(1, 'a'), NULL, ROW(2, 'b')]) t(k, v) ORDER BY k;
SELECT y, x FROM UNNEST(CAST(ARRAY[ROW(1, 'a')] AS array(row(x integer, y varchar))));
SELECT id, e, n FROM (VALUES (1, ARRAY[5, 5]), (2, ARRAY[]), (3, NULL), (4, ARRAY[5, 5])) t(id, a)
CROSS JOIN UNNEST(a) WITH ORDINALITY u(e, n) ORDER BY id, n;
SELECT id, e, n FROM (VALUES (1, ARRAY[5, 6]), (2, ARRAY[]), (3, NULL)) t(id, a)
LEFT JOIN UNNEST(a) WITH ORDINALITY u(e, n) ON true ORDER BY id, n;
SELECT e, count(*) FROM (VALUES ARRAY[ARRAY[1, 2], ARRAY[2]]) t(a), UNNEST(a) u(b), UNNEST(b) v(e)
GROUP BY e ORDER BY e;

-- Grouping
SELECT a + 1, count(*) FROM (VALUES 1, 1, 2) t(a) GROUP BY A + 1 ORDER BY 1;
SELECT a / 2, b, count(*) FROM (VALUES (1, 'x'), (0, 'x')) t(a, b) GROUP BY 1, 2;
SELECT 5, count(*) FROM (VALUES 1, 2) t(a) GROUP BY 1, 'k';
SELECT count(*) FROM (VALUES 1, 2) t(a) WHERE false GROUP BY ();
SELECT a, b, grouping(a, b), count(*) FROM (VALUES (1, 1), (1, 2)) t(a, b) GROUP BY ROLLUP (a, b)
ORDER BY 3, 1, 2;
SELECT a, b, count(*) FROM (VALUES (1, 1), (2, 2)) t(a, b) GROUP BY CUBE (a, b) ORDER BY 1, 2;
SELECT a, b, count(*) FROM (VALUES (1, 1), (1, 2)) t(a, b)
GROUP BY GROUPING SETS ((a, b), a, (), ()) ORDER BY 1, 2;
SELECT a, b, count(*) FROM (VALUES (1, 1), (1, 2)) t(a, b) GROUP BY a, ROLLUP (b) ORDER BY 1, 2;
SELECT sum(a) FILTER (WHERE a > 1), count(DISTINCT a), count(ALL a), array_agg(a ORDER BY a DESC)
FROM (VALUES 1, 2, 2, NULL) t(a) HAVING count(*) > 1;
SELECT transform(a, x -> x + 1), count(*) FROM (VALUES ARRAY[1], ARRAY[1]) t(a)
GROUP BY transform(a, x -> x + 1);

-- Windows
SELECT a, row_number() OVER (ORDER BY a DESC), sum(a) OVER (ORDER BY a), count(*) OVER ()
FROM (VALUES 1, 2, NULL) t(a) ORDER BY a;
SELECT a, sum(a) OVER (ORDER BY a ROWS 1 PRECEDING),
    sum(a) OVER (ORDER BY a RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING),
    sum(a) OVER (ORDER BY a GROUPS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)
FROM (VALUES 1, 2, 4, 8) t(a) ORDER BY a;
SELECT a, rank() OVER w, sum(a) OVER (w ROWS UNBOUNDED PRECEDING) FROM (VALUES 1, 2, 3) t(a)
WINDOW p AS (PARTITION BY a % 2), w AS (p ORDER BY a) ORDER BY a;
SELECT k, lag(v) IGNORE NULLS OVER (ORDER BY k) FROM (VALUES (1, 5), (2, NULL), (3, 7)) t(k, v)
ORDER BY k;
SELECT k, sum(sum(v)) OVER (ORDER BY k) FROM (VALUES (1, 1), (1, 2), (2, 4)) t(k, v) GROUP BY k
ORDER BY k;

-- Subqueries and predicates
SELECT (SELECT 1 WHERE false), (SELECT max(a) FROM (VALUES 1, 2) t(a)), ((SELECT 1) + 1);
SELECT a FROM (VALUES 1, 2) t(a) WHERE NOT EXISTS (SELECT * FROM (VALUES 1) u(b) WHERE b = a);
SELECT 1 IN (VALUES 1, NULL), 2 IN (VALUES 1, NULL), 2 NOT IN (VALUES 1, NULL),
    CAST(NULL AS integer) IN (SELECT 1 WHERE false);
SELECT 3 > ALL (VALUES 1, 2), 2 > ALL (VALUES 1, 2), 2 < ANY (VALUES 1, NULL), 1 = SOME (VALUES 1),
    1 <> ALL (VALUES 2, 3), 1 > ALL (SELECT 1 WHERE false);
SELECT (1, 'a') IN (SELECT 1, 'a'), (1, 'b') IN (SELECT 1, 'a');
SELECT 1 IN (1, NULL), 2 IN (1, NULL), 2 NOT IN (1, 3), 2 BETWEEN 3 AND 1, 2 NOT BETWEEN NULL AND 1;
SELECT 'a_c' LIKE 'a\_c', 'a\xc' LIKE 'a\_c', 'a_c' LIKE 'a#_c' ESCAPE '#', 'A' LIKE 'a',
    'é' LIKE '_', 'abc' NOT LIKE '%b%';
SELECT NULL IS DISTINCT FROM NULL, 1 IS DISTINCT FROM NULL, 1 IS NOT DISTINCT FROM 1, 1 != 2;
SELECT CASE a WHEN 1 THEN 'one' WHEN NULL THEN 'null' END, CASE WHEN a > 1 THEN 1.5 ELSE 0 END
FROM (VALUES 1, 2, NULL) t(a) ORDER BY a;
SELECT TRY(CAST(a AS integer)), TRY_CAST(a AS integer), TRY(1 / 0) FROM (VALUES '1', 'x') t(a)
ORDER BY a;

-- NULL inside arrays and rows, and NaN
SELECT ARRAY[1, NULL] = ARRAY[1, NULL], ARRAY[1, NULL] = ARRAY[2, NULL], ARRAY[1] = ARRAY[1, NULL],
    ARRAY[1, 2] <> ARRAY[1, 2], ARRAY[] = ARRAY[], ARRAY[1] = NULL, ARRAY['a'] = ARRAY[NULL];
SELECT (1, NULL) = (1, 2), (1, NULL) = (2, 2), ROW(1, 'a') <> ROW(1, 'b'), (1, 2) < (1, 3);
SELECT ARRAY[ROW(1, ARRAY[2])] = ARRAY[ROW(1, ARRAY[2])],
    ARRAY[ROW(1, ARRAY[2])] = ARRAY[ROW(1, ARRAY[NULL])], ARRAY[1, 2] < ARRAY[1, 2, 0];
SELECT (a, b) IN ((1, 2), (3, 4)) FROM (VALUES (1, 2), (3, NULL), (5, NULL)) t(a, b) ORDER BY a;
SELECT ARRAY[1, NULL] IS DISTINCT FROM ARRAY[1, NULL], ROW(NULL, NULL) IS NULL;
SELECT k, x = x, x <> x, x > 1, 1 < x, x <= x, x < 1, x BETWEEN 0 AND x, x IN (x, 5), x > NULL
FROM (VALUES (1, nan()), (2, 2e0), (3, NULL)) t(k, x) ORDER BY k;
SELECT MAP(ARRAY[1, 2], ARRAY['a', 'b']) = MAP(ARRAY[2, 1], ARRAY['b', 'a']),
    MAP(ARRAY[1], ARRAY['a']) <> MAP(ARRAY[2], ARRAY['a']),
    MAP(ARRAY[1], ARRAY['a']) = MAP(ARRAY[1], ARRAY[CAST(NULL AS varchar)]);
SELECT count(*) FROM (SELECT DISTINCT m
    FROM (VALUES MAP(ARRAY[1, 2], ARRAY[3, 4]), MAP(ARRAY[2, 1], ARRAY[4, 3])) t(m));
SELECT nullif(nan(), nan()), nullif(ARRAY[NULL, 1], ARRAY[NULL, 1]), nullif(1e0, 1);
SELECT filter(ARRAY[nan(), 2e0, 0e0], x -> x > 1);

-- Lambdas, fields, subscripts and the standard's special calls
SELECT transform(a, a -> a + b), filter(a, x -> any_match(a, y -> y > x))
FROM (VALUES (ARRAY[1, 2], 10)) t(a, b);
SELECT transform(a, t -> t.x) FROM (SELECT ARRAY[CAST(ROW(1) AS ROW(x integer))] AS a) t;
SELECT reduce(ARRAY[1, 2, 3], 0, (s, x) -> s + x, s -> s * 2);
SELECT a[1].m['k'], a[1].M['k'] + 1
FROM (SELECT ARRAY[CAST(ROW(MAP(ARRAY['k'], ARRAY[1])) AS ROW(m map(varchar, integer)))] AS a);
SELECT r.s.Deep, CAST(ROW(1) AS ROW(x integer)).x
FROM (SELECT CAST(ROW(ROW(1)) AS ROW(s ROW(deep integer))) AS r);
SELECT EXTRACT(YEAR FROM DATE '2024-03-04'), EXTRACT(DOW FROM DATE '2024-03-03'),
    SUBSTRING('abcdef' FROM 2 FOR 3), POSITION('c' IN 'abc');
SELECT TRIM(LEADING 'x' FROM 'xax'), TRIM(TRAILING FROM ' a '), TRIM('x' FROM 'xax'), TRIM(' a ');
SELECT hour(TIMESTAMP '2024-07-01 12:00:00 UTC' AT TIME ZONE 'Europe/Berlin'),
    TIMESTAMP '2024-07-01 12:00:00 UTC' AT TIME ZONE 'Asia/Tokyo' = TIMESTAMP '2024-07-01 12:00:00 UTC';
