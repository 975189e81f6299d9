"""Reshaping in loads, weir.yaml and streams: the rows are those that `convert` gives."""

import json
from collections.abc import Callable
from typing import Any

import pytest

from support.lake import lines, rows, tables
from support.program import Weir
from support.server import Server

type Serve = Callable[..., Server]
each_format = pytest.mark.parametrize("name", ["parquet", "csv", "jsonl"])


def event(number: int, items: list[object] | None = None, **params: object) -> str:
    slots = {int: "int_value", float: "double_value", str: "string_value"}
    pairs = [{"key": key, "value": {slots[type(v)]: v}} for key, v in params.items()]
    return lines([number], params=pairs, **({} if items is None else {"items": items}))


def columns(weir: Weir, table: str = "t") -> dict[str, str]:
    return {row["column_name"]: row["column_type"] for row in rows(weir, f"DESCRIBE {table}")}


def ledger(weir: Weir) -> list[int]:
    (stream,) = json.loads(weir("status", "--json").out)["streams"]
    return [stream[key] for key in ("records", "replayed", "landed", "rejected", "dropped")]


@each_format
@pytest.mark.parametrize("schema", [(), ("--schema", "id bigint")])
def test_new_pivot_keys_come_last(weir: Weir, name: str, schema: tuple[str, ...]) -> None:
    options = ("--pivot", "params", "--flatten", "--format", name, *schema)
    weir("load", "t", "-", *options, stdin=event(1, b="x"))
    weir("load", "t", "-", stdin=event(2, a=1, b="y"))
    weir("load", "t", "-", *options, stdin=event(3, c="z"))
    assert list(columns(weir)) == ["id", "params_b", "params_a", "params_c", "_extra"]
    assert [list(row.values()) for row in rows(weir, "FROM t ORDER BY id")] == [
        [1, "x", None, None, None],
        [2, "y", 1, None, None],
        [3, None, None, "z", None],
    ]


@each_format
def test_a_pivot_key_widens_unless_its_type_is_given(weir: Weir, name: str) -> None:
    options = ("--pivot", "params=fixed:bigint,*", "--flatten", "--format", name)
    declared = ("--schema", "id bigint")
    weir("load", "t", "-", *options, *declared, stdin=event(1, n=1, fixed=1, big=2**53 + 1))
    fractions = event(2, n=0.5, fixed=0.5, big=0.5) + '{"id": 2.5}'
    assert "Widened params_n from" in weir("load", "t", "-", stdin=fractions).err
    got = rows(
        weir, "SELECT id, params_n, params_fixed, params_big, _extra IS NULL FROM t ORDER BY 1"
    )
    assert [list(row.values()) for row in got] == [
        [1, "1.0", 1, 2**53 + 1, True],
        [2, "0.5", None, None, False],
        [None, None, None, None, False],
    ]


@each_format
def test_selected_columns_widen(weir: Weir, name: str) -> None:
    picks = ["y=.a.x", "again=.a.x", "sum=.a.x + 1", "fixed:bigint=.b", "first=.l[0]", "id"]
    options = [word for pick in picks for word in ("--select", pick)]
    weir("load", "t", "-", *options, "--format", name, stdin=lines([1], a={"x": 1}, b=1, l=[1]))
    weir("load", "t", "-", stdin=lines([2], a={"x": 0.5}, b=0.5, l=[0.5], other=1))
    assert [
        list(row.values()) for row in rows(weir, "SELECT * EXCLUDE _extra FROM t ORDER BY id")
    ] == [
        ["1.0", "1.0", "2.0", 1, "1.0", 1],
        ["0.5", "0.5", "1.5", None, "0.5", 2],
    ]


def test_a_selected_partition_key_keeps_its_type(weir: Weir) -> None:
    options = ("--select", "k=.a.x", "--select", "id", "--partition-by", "k")
    weir("load", "t", "-", *options, stdin=lines([1], a={"x": 1}))
    weir("load", "t", "-", stdin=lines([2], a={"x": 0.5}))
    assert rows(weir, "SELECT k FROM t ORDER BY id") == [{"k": 1}, {"k": None}]


def test_flat_names_stay_with_their_fields(weir: Weir) -> None:
    weir("load", "t", "-", "--flatten", stdin=lines([1], a={"b": "inner"}, c={"b": 1}))
    weir("load", "t", "-", stdin=lines([2], a={"b": "inner"}, a_b="outer"))
    assert rows(weir, "SELECT a_b, a_b_2 FROM t ORDER BY id") == [
        {"a_b": "inner", "a_b_2": None},
        {"a_b": "inner", "a_b_2": "outer"},
    ]


@pytest.mark.parametrize("preset", ["ga4", "ga4-items"])
def test_the_same_preset_loads_a_second_day(weir: Weir, preset: str) -> None:
    for day, key in enumerate(["page_title", "mine"]):
        params = [{"key": key, "value": {"string_value": "x"}}]
        record = {"event_timestamp": 1711587723000000 + day, "event_params": params, "items": [{}]}
        weir.write(f"{day}.json", json.dumps(record) + "\n")
        weir("load", "t", f"{day}.json", "--preset", preset)
    assert "No new records" in weir("load", "t", "0.json", "1.json", "--preset", preset).err
    sql = "SELECT event_params_page_title AS a, event_params_mine AS b FROM t ORDER BY event_timestamp"
    assert rows(weir, sql) == [{"a": "x", "b": None}, {"a": None, "b": "x"}]
    assert "contradicts" in weir("load", "t", "1.json", "--preset", "firebase", status=2).err


@pytest.mark.parametrize(
    "options",
    ["--unnest other", "--pivot params", "--select id", "--raw r", "--drop-empty", "--flatten"],
)
def test_another_shape_is_refused(weir: Weir, options: str) -> None:
    weir("load", "t", "-", "--unnest", "items", stdin=event(1, [1, 2]))
    more = ["--unnest", "items"] if options == "--drop-empty" else []
    refusal = weir("load", "t", "-", *more, *options.split(), stdin=event(2), status=2)
    assert f"{options} contradicts table t" in refusal.err
    assert tables(weir)["t"]["rows"] == 2


def test_records_that_give_no_rows_are_loaded_once(weir: Weir) -> None:
    weir.write("in.json", event(1, []))
    first = weir("load", "t", "in.json", "--unnest", "items", "--drop-empty")
    assert "No new records" not in first.err
    weir.write("in.json", event(1, []) + event(2, [7, 8]))
    weir("load", "t", "in.json")
    assert "No new records" in weir("load", "t", "in.json").err
    assert rows(weir, "SELECT id, items FROM t") == [{"id": 2, "items": 7}, {"id": 2, "items": 8}]


@each_format
def test_a_stream_gives_the_rows_of_convert(weir: Weir, serve: Serve, name: str) -> None:
    shape = "unnest: items, drop-empty: true, pivot: params, flatten: true"
    weir.write("weir.yaml", f"tables:\n  t: {{{shape}, format: {name}}}\nstreams: [t]")
    first = event(1, [{"sku": "a"}, {"sku": "b"}, {"sku": "c"}], n=1) + event(2, [], n=2)
    second = event(3, [{"sku": "d", "new": True}], n=0.5, s="x") + event(4, [{"sku": "e"}] * 2)
    options = ("--unnest", "items", "--drop-empty", "--pivot", "params", "--flatten")
    weir("convert", "-", "-o", "want.parquet", *options, stdin=first + second)
    want = rows(weir, "SELECT *, NULL AS _extra FROM 'want.parquet' ORDER BY id, items_sku")
    assert len(want) == 6

    server = serve()
    server.post("t", first)
    server.flush("t")
    server.post("t", second + "[]\n")
    assert rows(weir, "FROM t ORDER BY id, items_sku") == want
    server.flush("t")
    assert rows(weir, "FROM t ORDER BY id, items_sku") == want
    assert (ledger(weir), tables(weir)["t"]["rows"]) == ([5, 0, 4, 1, 0], 6)

    described = server.client("glue").get_table(DatabaseName="default", Name="t")["Table"]
    assert {c["Name"] for c in described["StorageDescriptor"]["Columns"]} == set(want[0])


def test_replayed_records_are_reshaped(weir: Weir, serve: Serve) -> None:
    weir.write("weir.yaml", "tables: {t: {unnest: items}}\nstreams: [t]")
    server = serve()
    server.post("t", '{"id": 1, "items": [1, 2, 3],}\n')
    server.flush("t")
    (kept,) = weir.folder.glob("weir-lake/rejects/default/t/*")
    reject = json.loads(kept.read_text())
    kept.write_text(json.dumps(reject | {"record": event(1, [1, 2, 3])}) + "\n")
    weir("rejects", "replay", "t")
    assert rows(weir, "SELECT sum(items)::int AS n FROM t") == [{"n": 6}]
    assert ledger(weir) == [1, 1, 1, 1, 0]


def test_raw_with_keys_from_the_path(weir: Weir) -> None:
    key = """'ts=$path | capture("ts=(?<h>[0-9]+)").h'"""
    weir.write("weir.yaml", f"tables:\n  t:\n    raw: fields\n    partition-by: [{key}]")
    texts = {"01": '{"id": 1,  "a": [1]}', "02": '{"id": "two"}'}
    for hour, text in texts.items():
        weir.write(f"logs/ts={hour}/a.json", text + "\n")
        weir("load", "t", "logs")
    assert rows(weir, "FROM t ORDER BY ts") == [
        {"fields": text, "ts": hour, "_extra": None} for hour, text in texts.items()
    ]


def test_tables_that_have_had_no_record(weir: Weir, serve: Serve) -> None:
    weir.write("etc/mine.yaml", "select: [id, 'debug:string=.debug']")
    text = """
        tables:
          r: {raw: fields}
          s: {preset: mine.yaml, raw: line, format: csv}
          f: {preset: firebase, format: csv}
          g: {preset: ga4, flatten: false}
        streams: [r, s]
        """
    weir.write("etc/weir.yaml", text)
    server = serve("--config", "etc/weir.yaml")
    assert list(columns(weir, "r")) == ["fields", "_extra"]
    assert {"debug", "line"} <= set(columns(weir, "s"))
    assert columns(weir, "f")["event_dim_name"] == "VARCHAR"
    assert columns(weir, "g")["device"].startswith("STRUCT")

    record: dict[str, Any] = {"id": 1, "debug": {"a": 1}, "other": 2}
    for name in "rs":
        server.post(name, json.dumps(record))
    server.flush()
    want = [{"id": 1, "debug": '{"a": 1}', "line": json.dumps(record), "_extra": None}]
    assert rows(weir, "FROM s") == want
    assert rows(weir, "SELECT fields FROM r") == [{"fields": json.dumps(record)}]

    before = [columns(weir, name) for name in "rsfg"]
    assert "contradicts" not in json.dumps(server.reload())
    assert [columns(weir, name) for name in "rsfg"] == before
    weir("load", "g", "-", "--config", "etc/weir.yaml", stdin='{"event_name": "x"}')
    assert (
        "differs" in weir("load", "s", "-", "--config", "etc/weir.yaml", "--raw", "x", status=2).err
    )
    weir.write("etc/mine.yaml", "select: id")
    assert "select id contradicts table s" in json.dumps(server.reload())


def test_glue_cannot_change_a_reshaped_table(weir: Weir, server: Server) -> None:
    weir("load", "t", "-", "--flatten", stdin=lines([1], a={"b": 1}))
    glue = server.client("glue")
    storage = glue.get_table(DatabaseName="default", Name="t")["Table"]["StorageDescriptor"]
    storage["Columns"].append({"Name": "c", "Type": "int"})
    with pytest.raises(glue.exceptions.InvalidInputException, match="reshapes"):
        glue.update_table(
            DatabaseName="default", TableInput={"Name": "t", "StorageDescriptor": storage}
        )


def test_a_key_that_is_not_selected_keeps_its_declared_type(weir: Weir) -> None:
    options = ("--schema", "id int, k smallint, x int", "--select", "id", "--partition-by", "k")
    for number in (1, 2):
        weir("load", "t", "-", *options, stdin=lines([number], k=1, x=2))
    assert columns(weir) == {"id": "INTEGER", "k": "SMALLINT", "_extra": "VARCHAR"}


@pytest.mark.parametrize(
    "options",
    [
        "--raw a --schema x.schema --evolve",
        "--select s={p:.a.id,q:.b.id} --select b=.a.id --select a=.b.id",
        "--select a --select b.id --partition-by b_id",
        "--pivot params --unnest l --partition-by l.id",
        "--pivot params=k,none --format csv",
    ],
)
def test_awkward_shapes_survive_the_catalog(weir: Weir, options: str) -> None:
    weir.write("x.schema", "id int")
    params = [{"key": "k", "value": {"int_value": 1, "string_value": "x", "at": 2}}]
    params += [{"key": key, "value": {"int_value": 3}} for key in ("K", "k_at", "a b", "")]
    record = lines([1], a={"id": 1}, b={"id": 2}, params=params, l=[{"id": 3}])
    weir("load", "t", "-", *options.split(), stdin=record)
    (row,) = rows(weir, "FROM t")
    weir("load", "t", "-", stdin=record)
    weir("load", "t", "-", *options.split(), stdin=record)
    assert rows(weir, "FROM t") == [row] * 3
