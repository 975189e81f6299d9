"""--preset and `weir preset`."""

import json
from datetime import UTC, datetime
from typing import Any

import pytest

from support.conversion import Convert, json_lines
from support.program import Weir

NAMES = ["firebase", "ga4", "ga4-items"]
MICROS = "1700000000123456"
MOMENT = datetime(2023, 11, 14, 22, 13, 20, 123456, UTC)


def slots(value: Any) -> dict[str, Any]:
    if isinstance(value, int):
        return {"int_value": str(value)}
    return {"string_value" if isinstance(value, str) else "double_value": value}


def pairs(**values: Any) -> list[dict[str, Any]]:
    return [{"key": key, "value": slots(value)} for key, value in values.items()]


GA4 = json_lines(
    {
        "event_timestamp": MICROS,
        "event_name": "purchase",
        "event_params": pairs(value=12, transaction_id=77, session_engaged="1", level=3),
        "user_properties": [
            {"key": "plan", "value": {"string_value": "pro", "set_timestamp_micros": MICROS}}
        ],
        "user_first_touch_timestamp": MICROS,
        "stream_id": 2100450278,
        "device": {"category": "mobile", "foldable": True},
        "items": [{"item_id": "a", "item_params": pairs(color="red")}, {"item_id": "b"}],
    },
    {
        "event_timestamp": MICROS,
        "event_name": "scroll",
        "event_params": pairs(session_engaged=0, percent_scrolled=90),
        "items": [],
    },
)
FIREBASE = json_lines(
    {
        "user_dim": {
            "first_open_timestamp_micros": MICROS,
            "user_properties": [{"key": "plan", "value": {"value": slots("pro"), "index": "2"}}],
        },
        "event_dim": [
            {"name": "open", "timestamp_micros": MICROS, "params": pairs(level=3)},
            {"name": "buy", "params": pairs(value=5)},
        ],
    },
    {"user_dim": {"user_id": "idle"}, "event_dim": []},
)


def filled(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{name: value for name, value in row.items() if value is not None} for row in rows]


def test_ga4_gives_a_flat_row_for_each_event(convert: Convert) -> None:
    out = convert(GA4, "--preset", "ga4")
    first, second = filled(out.whole_rows)
    assert [item["item_id"] for item in first.pop("items")] == ["a", "b"]
    assert first == {
        "event_timestamp": MOMENT,
        "event_name": "purchase",
        "event_params_value": 12,
        "event_params_transaction_id": "77",
        "event_params_session_engaged": 1,
        "event_params_level": 3,
        "user_properties_plan": "pro",
        "user_properties_plan_set_timestamp_micros": int(MICROS),
        "user_first_touch_timestamp": MOMENT,
        "stream_id": "2100450278",
        "device_category": "mobile",
        "device_foldable": True,
    }
    assert (second["event_params_session_engaged"], second["items"]) == (0, [])
    assert out.types["event_params_value"] == "double"
    assert out.types["geo_city"] == "string"
    assert "event_params_entrances" not in out.types


def test_ga4_items_gives_a_row_for_each_item(convert: Convert) -> None:
    out = convert(GA4, "--preset", "ga4-items")
    columns = "event_name, event_params_value, items_item_id, items_item_params_color"
    assert out.sql(f"SELECT {columns} FROM t") == [
        ("purchase", 12, "a", "red"),
        ("purchase", 12, "b", None),
    ]
    assert out.extra == [None, None]


def test_firebase_gives_a_row_for_each_event_of_a_bundle(convert: Convert) -> None:
    out = convert(FIREBASE, "--preset", "firebase")
    user = {
        "user_dim_first_open_timestamp_micros": MOMENT,
        "user_dim_user_properties_plan": "pro",
        "user_dim_user_properties_plan_index": 2,
    }
    opened = {"event_dim_timestamp_micros": MOMENT, "event_dim_params_level": 3}
    assert filled(out.whole_rows) == [
        user | {"event_dim_name": "open"} | opened,
        user | {"event_dim_name": "buy", "event_dim_params_value": 5},
    ]
    assert out.types["event_dim_params_value"] == "double"


def test_a_value_that_does_not_fit_a_pinned_type_is_kept(convert: Convert) -> None:
    (entry,) = pairs(value="free")
    (extra,) = convert(json_lines({"event_params": [entry]}), "--preset", "ga4").extra
    assert json.loads(extra or "") == {"event_params": {"0": entry}}


def test_the_list_names_each_preset(weir: Weir) -> None:
    assert [line.split()[0] for line in weir("preset").out.splitlines()] == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_a_printed_preset_works_as_its_name_does(weir: Weir, convert: Convert, name: str) -> None:
    text = FIREBASE if name == "firebase" else GA4
    printed = weir("preset", name).out
    weir.write("mine.yaml", "\ufeff" + printed.replace("\n", "\r\n"))
    assert convert(text, "--preset", "mine.yaml").table == convert(text, "--preset", name).table


@pytest.mark.parametrize("path", ["event_params", ".Event_Params", '."event_params"'])
def test_a_pivot_of_the_same_path_replaces_the_presets(convert: Convert, path: str) -> None:
    out = convert(GA4, "--preset", "ga4", "--pivot", f"{path}=level:string")
    types = {name.lower(): kind for name, kind in out.types.items()}
    pivoted = {name: kind for name, kind in types.items() if name.startswith("event_params")}
    assert pivoted == {"event_params_level": "string"}
    assert out.column("user_properties_plan") == ["pro", None]


def test_unnesting_what_the_preset_does_changes_nothing(convert: Convert) -> None:
    twice = convert(GA4, "--preset", "ga4-items", "--unnest", ".items")
    assert twice.table == convert(GA4, "--preset", "ga4-items").table


def test_select_picks_from_the_presets_rows(convert: Convert) -> None:
    columns = ("--select", "event_timestamp", "--select", "v=.event_params.value")
    out = convert(GA4, "--preset", "ga4", *columns)
    assert out.rows == [{"event_timestamp": MOMENT, "v": v} for v in (12, None)]
    assert out.types["v"] == "double"


def test_given_values_win_and_lists_are_appended(weir: Weir, convert: Convert) -> None:
    weir.write("conf/p.yaml", "schema: a.schema\nselect: [b, a]\nraw: line\n")
    weir.write("conf/a.schema", "a string, b int, c double")
    text = '{"a":1,"b":2,"c":3}'
    out = convert(text, "--preset", "conf/p.yaml", "--select", "c", "--select", "b", "--raw", "r")
    assert list(out.rows[0].items()) == [("b", 2), ("a", "1"), ("c", 3), ("r", text)]


def test_a_preset_starts_from_another_and_turns_its_flag_off(weir: Weir, convert: Convert) -> None:
    weir.write("p.yaml", "preset: ga4\nflatten: false\npartition-time: event_timestamp:month\n")
    out = convert(GA4, "--preset", "p.yaml", folder=True)
    assert out.folders == ["year=2023/month=11"]
    assert out.sql("SELECT event_params.level FROM t") == [(3,), (None,)]
    assert "needs a folder" in convert(GA4, "--preset", "p.yaml", status=2).err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("ga5", None, "there is no preset ga5: did you mean ga4?"),
        ("absent.yaml", None, "absent.yaml"),
        ("p.yaml", "flatten: true\nunest: a", 'p.yaml line 2: unknown key "unest" in a preset'),
        ("p.yaml", "- flatten", "a preset is made of KEY: VALUE pairs"),
        ("p.yaml", "preset: p.yaml", "starts from itself"),
    ],
)
def test_a_bad_preset_is_a_wrong_call(
    weir: Weir, convert: Convert, name: str, content: str | None, message: str
) -> None:
    if content:
        weir.write(name, content)
    assert message in convert(GA4, "--preset", name, status=2).err


def test_schema_text_changes_a_builtin_schema(weir: Weir) -> None:
    changes = 'event_dim array<struct<at:timestamp from "timestamp_micros">>, note string'
    plain = weir("schema", "--schema", "firebase").out
    want = plain.replace(",timestamp_micros:bigint", ',at:timestamp from "timestamp_micros"')
    assert weir("schema", "--schema", f"firebase, {changes}").out == want[:-1] + ",\nnote string\n"
    assert weir("schema", "--schema", "ga4 int").out == "ga4 int\n"
    assert "user_id" in weir("schema", "--schema", 'ga4, user_id int from "uid"', status=2).err
