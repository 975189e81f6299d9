"""Tables over JSON, CSV and other text that others wrote."""

import csv
import gzip
import io
import json
import random

import pyarrow as pa
import pytest

from support.external import Lake
from support.minio import Bucket
from support.program import Weir

OPENX = "ROW FORMAT SERDE 'org.openx.data.jsonserde.JsonSerDe'"
HIVE = "ROW FORMAT SERDE 'org.apache.hive.hcatalog.data.JsonSerDe'"
OPEN_CSV = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'"


@pytest.fixture
def lake(weir: Weir) -> Lake:
    return Lake(weir)


def zstd(text: str) -> bytes:
    return bytes(pa.compress(text.encode(), "zstd"))


def test_openx_rules_and_mixed_compression(lake: Lake) -> None:
    mapping = "WITH SERDEPROPERTIES ('mapping.at'='@time')"
    lake.create("id int, at timestamp, tags array<string>, raw string", f"{OPENX} {mapping}")
    lake.put("plain", '\ufeff{"ID": "1", "@time": 1700000000}\r\n\n{"id": 2, "tags": "one"}')
    lake.put("firehose", gzip.compress(b'{"id":3}{"id":4,"raw":{"A": 1}}{"id":5,"more":0}'))
    lake.put("b.json", zstd('{"id": 6, "tags": ["a", null]}\n'))
    assert lake.values('SELECT id, epoch("at"), tags, raw FROM t ORDER BY id') == [
        (1, 1700000000, None, None),
        (2, None, ["one"], None),
        (3, None, None, None),
        (4, None, None, '{"a":1}'),
        (5, None, None, None),
        (6, None, ["a", None], None),
    ]


def test_every_type_survives_many_batches_and_threads(lake: Lake) -> None:
    lake.create(
        "n bigint, t tinyint, s smallint, b boolean, d decimal(4,1), w decimal(30,2), f float, "
        "day date, l array<struct<x:int,y:array<string>>>, m map<string,double>",
        HIVE,
    )
    rng = random.Random(5)

    def maybe(value: object) -> object:
        return None if rng.random() < 0.2 else value

    def item() -> object:
        words = [maybe("é" * rng.randrange(12)) for _ in range(rng.randrange(3))]
        return maybe({"x": maybe(rng.randrange(-9, 9)), "y": maybe(words)})

    records = [
        {
            "n": n,
            "t": maybe(n % 256 - 128),
            "s": maybe(-n),
            "b": maybe(n % 3 == 0),
            "d": maybe(-(n % 999) - 0.5),
            "w": maybe(n - 99.25),
            "f": maybe(n / 4),
            "day": maybe(f"2024-02-{n % 29 + 1:02}"),
            "l": maybe([item() for _ in range(rng.randrange(5))]),
            "m": maybe({f"k{k}": maybe(k / 2) for k in range(rng.randrange(3))}),
        }
        for n in range(15000)
    ]
    lake.put("a", "".join(json.dumps(record) + "\n" for record in records))
    assert lake.rows("FROM t ORDER BY n") == records
    assert lake.values("SELECT count(*) FROM t a JOIN t b USING (n)") == [(len(records),)]
    assert len(lake.rows("FROM t LIMIT 3")) == 3


def test_a_bad_value_fails_only_the_queries_that_use_it(lake: Lake) -> None:
    lake.create("n int, v int", HIVE, "'ignore.malformed.json'='true'")
    lake.put("a", '{"n": 1, "v": 1}\n{"n": 2, "v": "2"}\n')
    assert "data/a line 2" in lake.failure("SELECT v FROM t")
    assert lake.values("SELECT sum(n) FROM t") == [(3,)]


def test_malformed_json_fails_unless_it_is_ignored(lake: Lake) -> None:
    lake.put("a", '{"n": 1}\n{"n": 2, oops\n{"n": 3}\n')
    lake.create("n int", OPENX)
    assert "data/a line 2: not valid JSON" in lake.failure("SELECT count(*) FROM t")
    lake.run("DROP TABLE t")
    lake.create("n int", f"{OPENX} WITH SERDEPROPERTIES ('ignore.malformed.json'='true')")
    assert lake.values("FROM t ORDER BY n") == [(1,), (3,), (None,)]
    lake.put("b.gz", gzip.compress(b'{"n": 4}\n' * 100)[:-9])
    assert "data/b.gz" in lake.failure("FROM t")


def test_delimited_text(lake: Lake) -> None:
    lake.create(
        "n int, s string, l array<int>, m map<string,int>, p struct<a:date,b:boolean>",
        r"ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' ESCAPED BY '\\' "
        "COLLECTION ITEMS TERMINATED BY '|' MAP KEYS TERMINATED BY ':'",
        "'skip.header.line.count'='1'",
    )
    lake.put("a", "header\r\n1\ta\\\tb\t1|x|3\tk:1|k:2|j\t2024-01-02|TRUE\textra\r\n2\t\\N\t\t\n")
    lake.put("b", gzip.compress(b'header\n3.9\t"\rbad\t'))
    assert lake.values("FROM t ORDER BY n") == [
        (1, "a\tb", [1, None, 3], {"k": 1, "j": None}, {"a": "2024-01-02", "b": True}),
        (2, None, [], {}, None),
        (3, '"', None, None, None),
        (None, "", None, None, None),
    ]


def test_one_string_column_holds_each_raw_line(lake: Lake) -> None:
    lake.create("line string", "")
    lines = ['{"a": "b,c"}', "", ' tab\t"quote \\', "é" * 400_000, "last"]
    lake.put("a", "\n".join(lines))
    assert lake.values("FROM t") == [(line,) for line in lines]
    lake.put("b", b"fine\ncaf\xe9\n")
    assert "data/b line 2: it is not UTF-8" in lake.failure("FROM t")


def test_csv_as_python_writes_it(lake: Lake) -> None:
    properties = "WITH SERDEPROPERTIES ('separatorChar'=';', 'escapeChar'='\"')"
    lake.create(
        "n int, a string, b string", f"{OPEN_CSV} {properties}", "'skip.header.line.count'='1'"
    )
    rng = random.Random(2)
    pieces = ["é", ";", '"', "\n", "\r\n", " ", "\\", ",", "some longer words"]
    rows = [
        (n, *("".join(rng.choices(pieces, k=rng.randrange(8))) for _ in "ab")) for n in range(20000)
    ]
    text = io.StringIO()
    csv.writer(text, delimiter=";").writerows([("n", "a", "b"), *rows])
    lake.put("a.csv", "\ufeff" + text.getvalue())
    assert lake.values("FROM t ORDER BY n") == rows


def test_csv_short_long_and_bad_lines(lake: Lake) -> None:
    lake.create("s string, n int, day date", OPEN_CSV)
    lake.put("a", '"a\\"b",1,18000,extra\nb\n"c",,2024-01-02\n')
    expected = [('a"b', 1, "2019-04-14"), ("b", None, None), ("c", None, "2024-01-02")]
    assert lake.values("FROM t") == expected
    lake.put("b", '"two\nlines",1\nd,many\n')
    assert "data/b line 3: the value for n" in lake.failure("FROM t")
    lake.put("b", 'fine\n"open,1\n')
    assert "data/b line 2: a quote is never closed" in lake.failure("FROM t")


@pytest.mark.parametrize(("serde", "line"), [(OPENX, '{"n": %d}\n'), (OPEN_CSV, "%d\n")])
def test_partitions_on_s3(lake: Lake, bucket: Bucket, serde: str, line: str) -> None:
    for n in range(6):
        bucket.put(f"t/k={n % 3}/{n}", gzip.compress((line % n).encode()) if n % 2 else line % n)
    lake.create("n int", f"PARTITIONED BY (k int) {serde}", location=f"{bucket.url}/t/")
    lake.run("ALTER TABLE t ADD PARTITION (k=0) PARTITION (k=1) PARTITION (k=9)")
    found = lake.values('SELECT *, "$path" FROM t ORDER BY n', "--dialect", "athena")
    assert found == [(n, n % 3, f"{bucket.url}/t/k={n % 3}/{n}") for n in (0, 1, 3, 4)]
