"""DDL: definitions, listings, errors and `weir export ddl`."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.lake import lines
from support.sql import DIALECTS, firsts, refusal, values

HITS = "CREATE EXTERNAL TABLE t (n int) PARTITIONED BY (a string, b int) STORED AS PARQUET "
HITS += "LOCATION 'hits';"


def put(weir, folder, n):
    (weir.folder / folder).mkdir(parents=True)
    pq.write_table(pa.table({"n": pa.array([n], pa.int32())}), weir.folder / folder / "f.parquet")


def test_every_clause_reaches_glue(weir, serve):
    weir(
        "query",
        stdin=r"""
        CREATE SCHEMA IF NOT EXISTS `My-Db` COMMENT 'ours' WITH DBPROPERTIES ('k' = 'v');
        create external table awsdatacatalog.`my-db`."T" ( -- a comment; with 'signs
          `Id` INTEGER COMMENT 'it\'s; so', v VarChar( 20 ),
          s struct<`End`: array<map<string, decimal(4, 1)>>, /* x */ comment: real>)
        COMMENT 'caf\u00e9' PARTITIONED BY (dt date)
        ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' ESCAPED BY '\\'
          COLLECTION ITEMS TERMINATED BY '\002' MAP KEYS TERMINATED BY ':' NULL DEFINED AS ''
        LOCATION 's3://bucket/t/' TBLPROPERTIES ("quote" = "\"", 'n' = 1);
        CREATE EXTERNAL TABLE IF NOT EXISTS `my-db.t` (other int)
        """.replace(" PARTITIONED", "\u00a0PARTITIONED"),
    )
    glue = serve("--local-buckets", "b").client("glue")
    database = glue.get_database(Name="my-db")["Database"]
    assert (database["Description"], database["Parameters"]) == ("ours", {"k": "v"})
    table = glue.get_table(DatabaseName="my-db", Name="t")["Table"]
    storage = table["StorageDescriptor"]
    assert storage["Columns"] == [
        {"Name": "id", "Type": "int", "Comment": "it's; so"},
        {"Name": "v", "Type": "varchar(20)"},
        {"Name": "s", "Type": "struct<end:array<map<string,decimal(4,1)>>,comment:float>"},
    ]
    assert table["PartitionKeys"] == [{"Name": "dt", "Type": "date"}]
    assert table["Parameters"] == {"EXTERNAL": "TRUE", "comment": "café", "quote": '"', "n": "1"}
    assert storage["InputFormat"] == "org.apache.hadoop.mapred.TextInputFormat"
    assert storage["SerdeInfo"] == {
        "SerializationLibrary": "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
        "Parameters": {
            "field.delim": "\t",
            "serialization.format": "\t",
            "escape.delim": "\\",
            "colelction.delim": "\x02",
            "mapkey.delim": ":",
            "serialization.null.format": "",
        },
    }
    shown = "\n".join(firsts(weir, "SHOW CREATE TABLE `my-db`.t"))
    weir("query", stdin=shown.replace("`t`", "`u`"))
    copy = glue.get_table(DatabaseName="my-db", Name="u")["Table"]
    for member in ("StorageDescriptor", "Parameters", "PartitionKeys"):
        assert copy[member] == table[member]


def test_partitions(weir):
    for n, folder in enumerate(["hits/a=x/b=1", "hits/a=x/b=2", "hits/a=y/b=1", "elsewhere"]):
        put(weir, folder, n)
    add = "ALTER TABLE t ADD PARTITION (b=1, a='x') PARTITION (a='z', b='9') LOCATION 'elsewhere';"
    assert values(weir, HITS + add + "FROM t ORDER BY n") == [(0, "x", 1), (3, "z", 9)]
    twice = "ALTER TABLE t ADD {} PARTITION (a='new', b=1) PARTITION (a='x', b=1);"
    assert "already has the partition a=x/b=1" in refusal(weir, twice.format(""))
    assert firsts(weir, "SHOW PARTITIONS t") == ["a=x/b=1", "a=z/b=9"]
    assert firsts(weir, "MSCK REPAIR TABLE t; MSCK REPAIR TABLE t") == [
        "Partitions not in metastore:\tt:a=x/b=2\tt:a=y/b=1",
        "Repair: Added partition to metastore t:a=x/b=2",
        "Repair: Added partition to metastore t:a=y/b=1",
    ]
    drop = "ALTER TABLE t DROP IF EXISTS PARTITION (a='x'), PARTITION (a='none', b=1);"
    assert firsts(weir, twice.format("IF NOT EXISTS") + drop + "SHOW PARTITIONS t") == [
        "a=new/b=1",
        "a=y/b=1",
        "a=z/b=9",
    ]
    for spec, says in {
        "DROP PARTITION (a='x')": "no partition",
        "ADD PARTITION (a='x')": "no value for b",
        "ADD PARTITION (a='x', b='one')": "not of the type",
        "DROP PARTITION (c=1)": "c is not a partition key",
    }.items():
        assert says in refusal(weir, f"ALTER TABLE t {spec}")


def test_alter(weir):
    put(weir, "one", 1)
    put(weir, "two", 2)
    weir("load", "own", "-", stdin=lines([7]))
    assert values(
        weir,
        """CREATE EXTERNAL TABLE t (n int) STORED AS PARQUET LOCATION 'one';
        ALTER TABLE t ADD COLUMNS (s string); ALTER TABLE t SET LOCATION 'two'; FROM t;
        ALTER TABLE t SET TBLPROPERTIES ('k'='v'); SHOW TBLPROPERTIES t; SHOW TBLPROPERTIES t('k');
        ALTER TABLE own ADD COLUMNS (s string)""",
    ) == [(2, None), ("EXTERNAL", "TRUE"), ("k", "v"), ("v",)]
    weir("load", "own", "-", stdin=lines([8], s=5))
    assert values(weir, "FROM own ORDER BY id") == [(7, None, None), (8, "5", None)]
    assert "only ADD COLUMNS" in refusal(weir, "ALTER TABLE own SET LOCATION 'two'")


def test_dropping_keeps_files(weir):
    weir("load", "d.t", "-", stdin=lines([1]))
    (file,) = weir.folder.rglob("*.parquet")
    assert "still has tables" in refusal(weir, "DROP DATABASE d")
    assert "use DROP TABLE" in refusal(weir, "DROP VIEW d.t")
    said = weir("query", "DROP TABLE d.t; DROP TABLE IF EXISTS d.t").err
    assert f"files remain in {file.parent}" in said
    again = "CREATE TABLE d.t AS SELECT 2 AS id; SELECT id FROM d.t; DROP DATABASE d CASCADE;"
    assert firsts(weir, again + "DROP SCHEMA IF EXISTS d; SHOW DATABASES") == [2, "default"]
    assert file.exists()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_listings(weir, dialect):
    assert firsts(weir, "SHOW SCHEMAS; SHOW VIEWS", dialect) == ["default"]
    assert weir.listing() == []
    made = HITS + "CREATE DATABASE a; CREATE DATABASE z; CREATE VIEW v AS SELECT 1 AS one;"
    assert firsts(
        weir,
        made + "SHOW DATABASES; SHOW DATABASES LIKE '.*fau.t'; SHOW TABLES IN default 'T*|x';"
        "SHOW TABLES IN a; SHOW TABLES; SHOW VIEWS; SHOW COLUMNS FROM t IN default",
        dialect,
    ) == ["a", "default", "z", "default", "t", "t", "v", "v", "n", "a", "b"]
    keys, blank = [("a", "string", ""), ("b", "int", "")], ("", "", "")
    heading = [blank, ("# Partition Information", "", ""), ("# col_name", "data_type", "comment")]
    described = values(weir, "DESCRIBE FORMATTED t", dialect)
    assert described[:9] == [("n", "int", ""), *keys, *heading, blank, *keys]
    assert ("Location:", (weir.folder / "hits").as_uri(), "") in described
    plain = values(weir, "DESCRIBE t", dialect)
    assert plain == described[:9] if dialect == "athena" else plain[0][:2] == ("n", "INTEGER")


def test_use_and_temporary_tables(weir):
    made = "CREATE DATABASE d; USE d; CREATE TABLE t AS SELECT 1 AS n; SHOW TABLES IN d;"
    assert firsts(weir, made) == ["t"]
    said = refusal(weir, "USE d; CREATE TEMP TABLE t AS SELECT 2; DROP TABLE t")
    assert "t is temporary" in said
    assert weir("query", "--database", "d", "SHOW COLUMNS IN t", "-f", "csv").out.split() == [
        "field",
        "n",
        "_extra",
    ]


ERRORS = {
    "CREATE EXTERNAL TABLE t (\n  é int,\n  b strng)": "line 3:5: unknown type 'strng'",
    "CREATE EXTERNAL TABLE t (é int,)": "line 1:32: expected a name, but found )",
    "CREATE EXTERNAL TABLE t (a int) LOCATION 'x": "line 1:42: 'x is not closed",
    "CREATE EXTERNAL TABLE t (a int) LOCATION 'x' LOCATION 'y'": "LOCATION is given twice",
    "CREATE EXTERNAL TABLE t (a int) COMMENT '\\0'": "without a zero byte",
    "CREATE EXTERNAL TABLE t (a int) CLUSTERED BY (a) INTO 2 BUCKETS": "CLUSTERED BY is not",
    "CREATE EXTERNAL TABLE t (a int) STORED AS AVRO": "but found AVRO",
    "CREATE EXTERNAL TABLE t (a int) PARTITIONED BY (a int)": "PartitionKeys",
    "CREATE EXTERNAL TABLE no.t (a int)": "no database no",
    "CREATE EXTERNAL TABLE t (a " + "array<" * 9999: "nested more than",
    "CREATE DATABASE d COMMENT '" + "x" * 2**24 + "'": "16 MiB",
    "CREATE TABLE t (a int)": "needs CREATE EXTERNAL TABLE",
    "CREATE TABLE t WITH (bucket_count = 2) AS SELECT 1": "but found bucket_count",
    "CREATE TABLE t AS\nSELECT 1,\n  nope": "line 3:3",
    "CREATE VIEW v AS SELECT nope": "line 1:25",
    "CREATE VIEW v AS SELECT 1) x, (SELECT 2": "line 1:26: expected the end",
    "DROP TABLE other.d.t": "no catalog other",
    "DROP TABLE t": "no table t",
    "ALTER TABLE t RENAME TO u": "ALTER TABLE ... RENAME is not supported",
    "UNLOAD (SELECT 1) TO 's3://b/'": "UNLOAD is not supported",
    "DELETE FROM t": "DELETE is not supported",
}


def test_errors(weir):
    for sql, says in ERRORS.items():
        assert says in refusal(weir, sql, "athena")
    assert firsts(weir, "SHOW TABLES", "athena") == []


@pytest.mark.parametrize(
    "options",
    [
        ("--partition-by", "kind", "--partition-time", "at:day"),
        ("--partition-by", "kind", "--prefix", "by/!{partitionKeyFromQuery:kind}/"),
        ("--format", "jsonl"),
    ],
)
def test_exported_table_has_the_same_rows(weir, options):
    fields = {"at": "2024-03-01T10:00:00Z", "user": {"end": [1.5]}}
    kinds = ["a/b's", "null", None, *map(str, range(100))]
    records = "".join(lines([n], kind=kind, **fields) for n, kind in enumerate(kinds))
    weir("load", "t", "-", *options, stdin=records)
    text = weir("export", "ddl", "t").out
    assert text.startswith("\n".join(firsts(weir, "SHOW CREATE TABLE t")) + ";\n")
    weir("query", stdin=text.replace("`default`.`t`", "u"))
    rows = values(weir, "FROM t ORDER BY id")
    assert (len(rows), values(weir, "FROM u ORDER BY id")) == (len(kinds), rows)
    assert "no table v" in weir("export", "ddl", "v", status=1).err
