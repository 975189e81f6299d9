"""weir.yaml: how it is read, and what the commands and the server make of it."""

import json
import shutil
from datetime import UTC, datetime

import pyarrow.parquet as pq
import pytest

from support.lake import lines, listed_ids, table_folder, tables
from support.program import ROOT

SECRET = "hunter2hunter2"
CLEAN = """\
tables:
  t:
    schema: id int, ts timestamp
    partition-by: ["kind=.kind"]
    compression: zstd
streams:
  s: {table: t, buffer-age: 5m}
"""


def select(weir, sql, *options):
    rows = weir("query", sql, "--format", "jsonl", *options).out.splitlines()
    return [tuple(json.loads(row).values()) for row in rows]


def columns(weir, table="t"):
    return [row[:2] for row in select(weir, f"DESCRIBE {table}")]


def refusal(weir, text, **env):
    """What `status --check` says of a file that is wrong in itself."""
    weir.write("weir.yaml", text)
    result = weir("status", "--check", status=1, env=env)
    assert "weir.yaml" in result.err
    assert SECRET not in result.err + result.out
    return result.err


AS_SAVED = {
    "clean": CLEAN,
    "notepad": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace("  ", "\t"),
    "tab after the colon": CLEAN.replace(": ", ":\t"),
    "no last line end": CLEAN.rstrip(),
    "blanks and comments": "# é\n\t\n" + CLEAN.replace("\n", "  # note \n\n"),
    "document marks": f"---\n{CLEAN}...\n---\n",
    "empty sections": f"stores:\nkeys: {{}}\n{CLEAN}",
    "one for a list": CLEAN.replace('["kind=.kind"]', "kind=.kind"),
    "block list": CLEAN.replace('["kind=.kind"]', "\n    - kind=.kind"),
    "block text": CLEAN.replace("id int, ", "|\n      id int,\n      "),
    "list closed on its own line": CLEAN.replace('["kind=.kind"]', '[\n      "kind=.kind",\n    ]'),
    "no-break spaces in a schema": CLEAN.replace("id int, ts ", "id\xa0int,\xa0ts\xa0"),
    "capitals": CLEAN.replace("  t:", "  Default.T:").replace("zstd", "ZSTD\n    evolve: No"),
    "anchors": """\
tables:
  other: &base {schema: &columns "id int, ts timestamp", compression: gzip, partition-by: kind=.kind}
  t: {<<: *base, schema: *columns, compression: zstd}
""",
    "variables": CLEAN.replace("zstd", "${CODEC}").replace("id int", "id ${I}nt${NOTHING}"),
    "json": json.dumps(
        {
            "tables": {
                "t": {
                    "schema": "id int, ts timestamp",
                    "partition-by": ["kind=.kind"],
                    "compression": "zstd",
                }
            }
        },
        indent="\t",
    ),
}


@pytest.mark.parametrize("name", AS_SAVED)
def test_load_follows_the_declaration_however_it_is_saved(weir, name):
    weir.env |= {"CODEC": "zstd", "I": "i", "NOTHING": ""}
    weir.write("weir.yaml", AS_SAVED[name])
    weir("load", "t", "-", stdin=lines([1], kind="a", more=1))
    (file,) = (table_folder(weir) / "kind=a").iterdir()
    stored = pq.ParquetFile(file)
    assert stored.read().to_pylist() == [{"id": 1, "ts": None, "_extra": '{"more":1}'}]
    assert str(stored.schema_arrow.field("id").type) == "int32"
    assert stored.metadata.row_group(0).column(0).compression == "ZSTD"
    assert tables(weir)["t"]["rows"] == 1


@pytest.mark.parametrize("text", ["", "\n", "# nothing yet\n", "---\n", "tables:\nstreams: []\n"])
def test_an_empty_file_declares_nothing(weir, text):
    weir.write("weir.yaml", text)
    weir("load", "t", "-", stdin=lines([1]))
    assert list(tables(weir)) == ["t"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\ntabels: {}", 'line 2: unknown key "tabels" in the file: did you mean tables?'),
        ("tables:\n t:\n  partition_by: a", 'line 3: unknown key "partition_by" in a table: did'),
        ("streams:\n s: {buffer-age:5m}", "with a space after the colon"),
        ("threads: 1\n\nthreads: 2", "line 3: threads is given twice: it is also on line 1"),
        ("tables:\n t:\n T:", "line 3: table T: it is given twice"),
        ("stores:\n s3://abc:\n s3://abc/:", "line 3: store s3://abc/: it is given twice"),
        ("streams: [a, a]", "each of the streams once"),
        ("tables:\n - name: t", "line 2: write each of the tables once"),
        ("tables:\n t: id int", "line 2: a table is made of KEY: VALUE pairs"),
        ("- tables", "the file is made of KEY: VALUE pairs"),
        ("mqtt: {}", "line 1: mqtt: it needs a list of rules"),
        ("stores:\n gs://abc: {region: x}", "line 2: store gs://abc: `region` is for s3://"),
        ("stores:\n s3://abc: {credentials: x}", "`credentials` for gs://"),
        ("stores: /data", "line 1: store /data"),
        ("local-buckets: s3://abc", "not a URL"),
        ("listen:", "line 1: listen needs a value"),
        ("threads: [1]", "threads needs one value"),
        ("memory: 1MB", "memory: 1.0 MB is too little"),
        ("memory: ${UNSET_IN_TESTS}", "line 1: the environment variable UNSET_IN_TESTS is not set"),
        ("listen: ${A:-b}", "a variable is ${NAME}"),
        ("keys:\n k: {role: read, secret: ${A}}", "put quotes around"),
        ("tables:\n t: {evolve: maybe}", "not true or false"),
        ("tables:\n t: {timezone: Mars/Olympus}", "line 2: table t: timezone:"),
        ("tables:\n t: {schema: id integr}", "line 2: table t: schema:"),
        ("tables:\n t: {schema: none.schema}", "none.schema does not exist"),
        ("tables:\n t: {partition-by: 'a=.b | |'}", "line 2: table t: partition-by a="),
        ("tables:\n t:\n  prefix: !{timestamp:yyyy}/", "put quotes around"),
        ("tables:\n a b:", "line 2: 'a b' is not a table name"),
        ("streams:\n a/b:", "line 2:"),
        *[
            (f"streams:\n s: {{buffer-age: {age}}}", "is not a time in whole seconds")
            for age in ("500ms", "0.5s", "-1", "5 months", "1m30", "1e2", "soon", "''")
        ],
        ("streams:\n s: {buffer-age: 0}", "between 1s and 24h"),
        ("streams:\n s: {buffer-age: 23h 60 min 1 sec}", "between 1s and 24h"),
        ("tables:\n  a:\n\tb:", "line 3: some lines are indented with tabs and some with spaces"),
        ("threads: 1\ntables: {t: [\n", "this is not YAML"),
        ("threads: 1\n\nmemory: a: b\n", "line 3: this is not YAML"),
        ("threads: 1\n---\nmemory: 1GB", "line 3: a second document"),
        ("tables: &a {t: *a}", "no anchor"),
        ("tables:\n\xa0\xa0t:", "line 2: it has a no-break space"),
        ("threads:\xa01", "line 1: it has a no-break space"),
        ("tables: {<<: 1}", "<< takes a map"),
        ('listen: "a\\0b"', "NUL"),
        (b"threads: 1\n# caf\xe9\n", "line 2: this is not UTF-8"),
        ("threads: 1\n".encode("utf-16"), "UTF-16"),
    ],
)
def test_a_fault_is_named_with_its_line(weir, text, message):
    assert message in refusal(weir, text)


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (f"{{secret: {SECRET}}}", "needs a role"),
        (f"{{role: {SECRET}}}", "ingest, read or admin"),
        ("{role: read}", "needs a secret"),
        ("{role: read, secret: '${EMPTY}'}", "empty"),
        (f"{{role: read, secret:{SECRET}}}", "space after the colon"),
        (f"{{role: read, secret: a,{SECRET}}}", "unknown key"),
        (f"{{role: read, secrets: {SECRET}}}", "did you mean secret?"),
        (f"{{role: read, secret: *{SECRET} }}", "quotes"),
        (f"{{role: read, secret: !{SECRET} }}", "quotes"),
        (f"{{role: read, secret: &{SECRET} }}", "needs a value"),
        (f"{{role: read, secret: @{SECRET} }}", "not YAML"),
        (f'{{role: read, secret: "{SECRET}', "not YAML"),
        (f"{{role: read, secret: 'a ${{{SECRET}'}}", "a variable is"),
        (f"{{role: read, secret: {SECRET} b}}", "has a space"),
        (f"{{role: read, secret: {SECRET * 20}}}", "longer than 256"),
        (f"{{role: read, id: 'a:{SECRET}', secret: b}}", "cannot have :"),
        (f"{{role: read, secret: {SECRET}}}\n b: {{role: admin, secret: {SECRET}}}", "same secret"),
        (f"{{role: read, secret: {SECRET}}}\n b: {{role: read, id: k, secret: c}}", "same id"),
        (SECRET, "a key is written"),
    ],
)
def test_a_bad_key_is_refused_without_showing_its_secret(weir, key, message):
    assert message in refusal(weir, f"keys:\n k: {key}\n", EMPTY="")


@pytest.mark.parametrize(
    "text",
    [
        "memory: ${S}",
        "stores:\n s3://abc: {endpoint: 'http://me:${S}@127.0.0.1'}",
        "stores:\n s3://abc: {region: '${S}!'}",
        "stores:\n s3://me:${S}@abc:",
        "tables:\n t: {timezone: '${S}'}",
        "tables:\n t: {partition-by: 'a=${S}('}",
    ],
)
def test_a_variables_value_is_not_shown(weir, text):
    assert "line" in refusal(weir, text, S=SECRET)


def test_size_depth_and_aliases_are_bounded(weir):
    assert "larger than 1 MB" in refusal(weir, "#" * 1_000_001)
    assert "larger than 1 MB" in weir("status", "--config", "/dev/zero", status=1).err
    assert "64 levels" in refusal(weir, "tables: " + "[" * 200_000)
    doubling = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(64))
    assert "aliases expanded" in refusal(weir, "a0: &a0 x\n" + doubling)


def test_the_flag_wins_over_the_variable_and_that_over_the_folder(weir):
    for name in ("weir.yaml", "variable.yaml", "flag.yaml"):
        weir.write(name, "wrong: 1")
    variable = {"WEIR_CONFIG": "variable.yaml"}
    assert "weir.yaml line 1" in weir("schema", "-", status=1).err
    assert "variable.yaml line 1" in weir("schema", "-", env=variable, status=1).err
    assert "flag.yaml line" in weir("schema", "-", "--config=flag.yaml", env=variable, status=1).err
    assert "none.yaml" in weir("schema", "-", "--config", "none.yaml", status=1).err


def test_only_the_server_and_the_check_need_the_secrets(weir):
    weir.write("weir.yaml", "keys:\n k: {role: read, secret: '${UNSET_IN_TESTS}'}")
    weir("load", "t", "-", stdin=lines([1]))
    assert "UNSET_IN_TESTS" in weir("status", "--check", status=1).err
    assert "UNSET_IN_TESTS" in weir("serve", "--listen", "127.0.0.1:0", status=1).err


@pytest.mark.parametrize(
    "text",
    [
        "listen: UNSET",
        "queries: {engine: UNSET, memory: UNSET}",
        "streams: {s: {filter: UNSET, filter-input: lines, buffer-age: UNSET}}",
        "streams: {s: {dedup: {key: UNSET}}}",
        "kinesis: {k: {shards: UNSET}}",
        "mqtt: {rules: [{topic: UNSET, stream: s}]}",
        "forward: {tls-cert: c, tls-key: UNSET, rules: [{tag: a, stream: s}]}",
        "tables: {u: {publish: glue, location: UNSET}}",
        "tables: {u: {retain: UNSET, compact: {schedule: UNSET}}}",
    ],
)
def test_a_variable_is_needed_only_by_commands_that_use_it(weir, text):
    text = text.replace("UNSET", "'${UNSET_IN_TESTS}'")
    weir.write("weir.yaml", text)
    weir("load", "t", "-", stdin=lines([1]))
    assert json.loads(weir("status", "--json").out)["tables"][0]["rows"] == 1
    refused = [("status", "--check")]
    if text.startswith("tables"):
        refused += [("load", "u", "-"), ("upkeep",)]
    for command in refused:
        said = weir(*command, stdin=lines([1]), status=1).err
        assert "line 1: the environment variable UNSET_IN_TESTS is not set" in said
    weir.write("weir.yaml", text + "\njobs: [a, a]")
    assert "line 2" in weir("status", status=1).err


def test_paths_start_from_the_file(weir):
    weir.write("etc/weir.yaml", "tables:\n t: {schema: my columns.txt, location: ../data/t}")
    weir.write("etc/my columns.txt", "id smallint")
    weir.write("my columns.txt", "id string")
    weir.env["WEIR_CONFIG"] = "etc/weir.yaml"
    weir("load", "t", "-", stdin=lines([1]))
    same = ["--schema", "etc/my columns.txt", "--location", "data/t/"]
    weir("load", "t", "-", *same, stdin=lines([2]))
    assert listed_ids(weir.folder / "data" / "t") == [1, 2]
    assert columns(weir)[0] == ("id", "SMALLINT")
    (weir.folder / "etc/my columns.txt").unlink()
    assert "etc/my columns.txt does not exist" in weir("load", "t", "-", status=2).err


def test_local_buckets_hold_for_commands_before_any_server_has_run(weir):
    weir.write("a.yaml", "local-buckets: b\ntables:\n t: {location: 's3://logs/t'}")
    weir("load", "t", "-", "--config", "a.yaml", stdin=lines([1]))
    assert listed_ids(weir.folder / "b" / "logs" / "t") == [1]
    assert select(weir, "SELECT id FROM t") == [(1,)]


@pytest.mark.parametrize("flag", ["--schema=id int", "--partition-by=a", "--compression=gzip"])
def test_a_flag_cannot_give_a_declared_table_another_shape(weir, flag):
    weir.write("weir.yaml", CLEAN)
    assert "weir.yaml line 2 declares table t" in weir("load", "t", "-", flag, status=2).err


def test_a_flag_wins_where_only_the_run_is_concerned(weir):
    weir.write("weir.yaml", "tables:\n t: {max-rejects: 0}")
    weir("load", "t", "-", stdin=lines([1]) + "{bad}\n", status=1)
    weir("load", "t", "-", "--max-rejects", 1, stdin=lines([2]) + "{bad}\n")
    assert listed_ids(table_folder(weir)) == [2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" t: {schema: id string}", "line 3: table t: schema contradicts table t: id is bigint"),
        (" t: {partition-by: id}", "line 3: table t: partition-by id contradicts"),
        (" t: {location: elsewhere}", "line 3: table t: location"),
        (" a: {location: x}\n b: {location: x/b}", "line 4: table b:"),
        ("streams:\n s: {table: news}", "line 4: stream s: there is no table news: did you mean"),
    ],
)
def test_a_contradiction_is_found_before_anything_changes(weir, text, message):
    weir("load", "t", "-", stdin=lines([1]))
    weir.write("bad.yaml", f"tables:\n new:\n{text}")
    assert message in weir("status", "--check", "--config", "bad.yaml", status=1).err
    assert message in weir("serve", "--listen=127.0.0.1:0", "--config", "bad.yaml", status=1).err
    assert list(tables(weir)) == ["t"]


def test_the_example_serves_its_tables_streams_and_keys(weir, serve):
    shutil.copy(ROOT / "examples" / "weir.yaml", weir.folder)
    weir.env |= {"PRODUCER_SECRET": "p-secret", "ANALYST_SECRET": "a-secret"}
    server = serve()
    assert {name: table["rows"] for name, table in tables(weir).items()} == {
        "app-logs": 0,
        "clicks": 0,
        "prices": 0,
    }
    assert select(weir, "SELECT count(*) FROM clicks WHERE userid = 42") == [(0,)]
    click = '{"user_id": 42, "url": "/a"}'
    server.post("clicks", click, token="analysts:a-secret", status=403)
    server.post("clicks", click, token="producers:p-secret")
    server.post("prices", '{"timestamp": "2022-03-27T20:00:00Z", "yen": 5}')
    server.flush()
    assert select(weir, "SELECT userid, url FROM clicks") == [(42, "/a")]
    assert select(weir, "SELECT day, yen FROM prices") == [("28", 5)]
    assert len(list(weir.folder.glob("buckets/analytics/clicks/userid=42/*.parquet"))) == 1


def test_a_stream_without_a_table_gets_its_own(weir, serve):
    weir.write("weir.yaml", "streams: [App.Logs]")
    server = serve()
    before = datetime.now(UTC)
    for stream, table in (("App.Logs", "app_logs"), ("-Un.declared", "_un_declared")):
        server.post(stream, lines([1], text="x"))
        ((day, text),) = select(weir, f"SELECT arrival_date, text FROM {table}")
        assert day in {f"{time:%F}" for time in (before, datetime.now(UTC))}
        assert text == "x"


def test_a_reload_adds_columns_and_redirects_streams_or_changes_nothing(weir, serve):
    weir.write("weir.yaml", "tables:\n t: {schema: id int}\nstreams:\n s: {table: t}")
    server = serve()
    server.post("s", lines([1]))
    weir.write("weir.yaml", "tables:\n u:\n t: {schema: id date}\nstreams:\n s: {table: u}")
    assert "contradicts" in json.dumps(server.reload())
    server.post("s", lines([2]))
    assert list(tables(weir, "--config", "/dev/null")) == ["t"]

    text = (
        "tables:\n u:\n t: {schema: 'id int, a date', evolve: yes}\nstreams:\n s: {table: u}\n t:"
    )
    weir.write("weir.yaml", text)
    server.reload()
    server.post("s", lines([3]))
    server.post("t", lines([4], b=True))
    server.flush()
    assert select(weir, "SELECT id, a, b FROM t ORDER BY id") == [
        (1, None, None),
        (2, None, None),
        (4, None, True),
    ]
    assert select(weir, "SELECT id FROM u") == [(3,)]


def test_what_is_declared_is_closed_to_apis_until_it_leaves_the_file(weir, serve):
    weir.write("weir.yaml", CLEAN)
    server = serve()
    server.post("s", lines([1]))
    firehose, glue = server.client("firehose"), server.client("glue")
    with pytest.raises(firehose.exceptions.ClientError, match=r"weir\.yaml"):
        firehose.delete_delivery_stream(DeliveryStreamName="s")
    with pytest.raises(glue.exceptions.ClientError, match=r"weir\.yaml"):
        glue.update_table(DatabaseName="default", TableInput={"Name": "t"})

    weir.write("weir.yaml", "")
    server.reload()
    server.post("s", lines([2]))
    firehose.delete_delivery_stream(DeliveryStreamName="s")
    assert select(weir, "SELECT id FROM t ORDER BY id") == [(1,), (2,)]


def test_a_load_settles_what_an_unused_table_left_unsaid(weir, serve):
    weir.write("weir.yaml", "tables:\n  t: {location: elsewhere}\n  fed:\nstreams: [fed]")
    weir.write("in.json", lines([1], day="a"))
    weir.write("more.json", lines([2], day="a"))
    server = serve()
    weir("load", "t", "in.json", "--partition-by", "day", "--compression", "zstd")
    assert listed_ids(weir.folder / "elsewhere" / "day=a") == [1]
    for table, flag in (("t", "--partition-time=id:day"), ("fed", "--partition-by=day")):
        assert "contradicts table" in weir("load", table, "more.json", flag, status=2).err
    server.stop()
    server.start()
    weir("load", "t", "more.json")
    assert listed_ids(weir.folder / "elsewhere" / "day=a") == [1, 2]
