"""The queries in tests/athena/, the tables that they read, and how answers are compared.

Each NAME.sql holds queries that end with `;` at the end of a line. Trino's answers are in
NAME.jsonl, which `make test-engines ARGS=--record` writes.
"""

import base64
import json
import math
import random
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from support.program import ROOT, Weir
from support.trino import Answer

FOLDER = ROOT / "tests" / "athena"
FAILS = {"fails": True}
START = datetime(2024, 3, 8, tzinfo=UTC)
"""The tables' five days include the start of summer time in the United States."""

SCHEMAS = {
    "clicks": "id bigint, user_id int, ts timestamp, url string, status smallint, bytes bigint, "
    "seconds double, price decimal(10,2), is_bot boolean, tags array<string>, "
    "headers map<string,string>, body string, sent string, dt string",
    "events": "event_timestamp bigint, event_name string, user_pseudo_id string, "
    "event_params array<struct<key:string,value:struct<string_value:string,int_value:bigint>>>, "
    "device struct<category:string,web_info:struct<browser:string>>, geo struct<country:string>, "
    "items array<struct<item_id:string,price:double,quantity:bigint>>, event_date string",
}
PARTITION_KEYS = {"clicks": "dt", "events": "event_date"}


@dataclass(frozen=True)
class Query:
    file: str
    line: int
    sql: str

    def __str__(self) -> str:
        return f"{self.file}.sql:{self.line}"


def queries() -> list[Query]:
    return [
        Query(path.stem, text.count("\n", 0, found.start()) + 1, found[1])
        for path in sorted(FOLDER.glob("*.sql"))
        for text in [path.read_text()]
        for found in re.finditer(r"^(?!--)(\S.*?);$", text, re.MULTILINE | re.DOTALL)
    ]


@cache
def recorded(file: str) -> dict[str, dict[str, Any]]:
    lines = map(json.loads, (FOLDER / f"{file}.jsonl").read_text().splitlines())
    return {line.pop("sql"): line for line in lines}


def record(file: str, answers: dict[str, dict[str, Any]]) -> None:
    lines = [json.dumps({"sql": sql} | answer) + "\n" for sql, answer in answers.items()]
    (FOLDER / f"{file}.jsonl").write_text("".join(lines))


def click(number: int, chance: random.Random) -> dict[str, Any]:
    time = START + timedelta(milliseconds=number * 1_080_000 + chance.randrange(1_000_000))
    host = chance.choice(["shop.example.com", "example.org:8080", "m.example.com"])
    path = chance.choice(["/", "/cart", f"/item/{number % 7}", "/caf%C3%A9", "/a b"])
    search = chance.choice(["", "?utm_source=mail&q=red+shoes", "?utm_source=ads#top", "?q="])
    body = f'{{"n":{number},"total":{number % 9}.50,"user":{{"plan":"p{number % 3}"}},"ids":[1,{number}]}}'
    return {
        "id": number,
        "user_id": chance.choice([None, *range(12)]),
        "ts": time.isoformat(),
        "url": f"https://{host}{path}{search}",
        "status": chance.choice([200, 200, 200, 302, 404, 500]),
        "bytes": chance.randrange(50_000),
        "seconds": chance.choice([None, chance.randrange(4000) / 8]),
        "price": chance.choice([None, chance.randrange(20_000) / 100]),
        "is_bot": chance.random() < 0.1,
        "tags": chance.choice([None, [], chance.choices("abcd", k=3)]),
        "headers": {"lang": chance.choice(["en", "fr"])} | ({"ref": "x"} if number % 4 else {}),
        "body": chance.choice([body, body, body, body[:18], "not JSON", None]),
        "sent": f"{time:%Y-%m-%dT%H:%M:%S}{chance.choice(['Z', '.250+02:00', '-05:00'])}",
        "dt": f"{time:%Y-%m-%d}",
    }


def event(number: int, chance: random.Random) -> dict[str, Any]:
    time = START + timedelta(seconds=number * 1080 + chance.randrange(1000))
    name = chance.choice(["page_view", "page_view", "add_to_cart", "purchase"])
    page = f"https://example.com/{chance.choice(['', 'a', 'b/c'])}"
    return {
        "event_timestamp": int(time.timestamp()) * 10**6 + chance.randrange(10**6),
        "event_name": name,
        "user_pseudo_id": f"u{chance.randrange(15)}",
        "event_params": [
            {"key": "page_location", "value": {"string_value": page}},
            {"key": "ga_session_id", "value": {"int_value": number // 20}},
            {"key": "engagement_time_msec", "value": {"int_value": chance.randrange(9000)}},
        ][: chance.randint(2, 3)],
        "device": {
            "category": chance.choice(["mobile", "desktop"]),
            "web_info": chance.choice([None, {"browser": "Firefox"}, {"browser": "Safari"}]),
        },
        "geo": {"country": chance.choice(["France", "Japan", "Côte d'Ivoire", None])},
        "items": [
            {"item_id": f"i{item}", "price": item * 2.25 + 1, "quantity": chance.randint(1, 3)}
            for item in chance.sample(range(6), 0 if name == "page_view" else 2)
        ],
        "event_date": f"{time:%Y%m%d}",
    }


def load_tables(weir: Weir, location: str | None = None) -> None:
    for table, make in (("clicks", click), ("events", event)):
        chance = random.Random(1)
        records = "".join(json.dumps(make(number, chance)) + "\n" for number in range(400))
        options = ["--schema", SCHEMAS[table], "--partition-by", PARTITION_KEYS[table]]
        options += ["--location", f"{location}/{table}"] if location else []
        weir("load", table, weir.write(f"{table}.jsonl", records), *options)


def in_order(sql: str, rows: list[Any]) -> list[Any]:
    """Sorted, unless the query itself says how."""
    while (outer := re.sub(r"\([^()]*\)", "", sql)) != sql:
        sql = outer
    return rows if "ORDER BY" in sql else sorted(rows, key=json.dumps)


def from_trino(sql: str, answer: Answer) -> dict[str, Any]:
    return {"types": answer.types, "rows": in_order(sql, answer.rows)}


def comparable_type(name: str) -> str:
    """Without what weir does not keep: lengths, precisions, UTC and the names of fields."""
    name = re.sub(r"(varchar|timestamp)\(\d+\)( with time zone)?", r"\1", name)
    name = re.sub(r"decimal\(\d+, ?", "decimal(_,", name)
    name = re.sub(r"(?<=[( ])\w+ (?=\w)", "", name)
    return re.sub(r"\b(json|uuid)\b", "varchar", name).replace("unknown", "integer")


def type_name(kind: pa.DataType) -> str:
    if pa.types.is_map(kind):
        return f"map({type_name(kind.key_type)}, {type_name(kind.item_type)})"
    if pa.types.is_list(kind):
        return f"array({type_name(kind.value_type)})"
    if pa.types.is_struct(kind):
        return f"row({', '.join(type_name(field.type) for field in kind)})"
    if pa.types.is_decimal(kind):
        return f"decimal({kind.precision}, {kind.scale})"
    names = {"int8": "tinyint", "int16": "smallint", "int32": "integer", "int64": "bigint"}
    names |= {"float": "real", "bool": "boolean", "string": "varchar", "binary": "varbinary"}
    name = str(kind).split("[")[0]
    return (names | {"date32": "date"}).get(name, name)


def protocol_value(value: Any, kind: pa.DataType) -> Any:
    """As Trino's protocol would have it, but for times, which stay as they are."""
    if value is None or isinstance(value, datetime):
        return value and f"{value:%Y-%m-%d %H:%M:%S.%f}"
    if pa.types.is_map(kind):
        keys = [protocol_value(key, kind.key_type) for key, _ in value]
        items = [protocol_value(item, kind.item_type) for _, item in value]
        return json.loads(json.dumps(dict(zip(keys, items, strict=True))))
    if pa.types.is_list(kind):
        return [protocol_value(item, kind.value_type) for item in value]
    if pa.types.is_struct(kind):
        return [protocol_value(value[field.name], field.type) for field in kind]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if pa.types.is_float32(kind):
        return next(
            x
            for n in range(1, 10)
            if pa.scalar(x := float(f"{value:.{n}g}"), kind).as_py() == value
        )
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, Decimal):
        return f"{value:f}"
    return value.isoformat() if isinstance(value, date) else value


def from_weir(weir: Weir, sql: str, *options: object) -> dict[str, Any]:
    path = weir.folder / "answer.parquet"
    path.unlink(missing_ok=True)
    result = weir("query", "--dialect", "athena", *options, "-o", path, sql, status=None)
    if result.status:
        assert result.status == 1 and "INTERNAL" not in result.err, result.err
        return FAILS | {"message": result.err}
    table = pq.ParquetFile(path).read()
    columns = [[protocol_value(x, c.type) for x in c.to_pylist()] for c in table.columns]
    rows = [list(row) for row in zip(*columns, strict=True)]
    return {"types": [type_name(c.type) for c in table.columns], "rows": in_order(sql, rows)}


def is_same(found: Any, wanted: Any, kind: str, tolerance: float) -> bool:
    if isinstance(found, list) and isinstance(wanted, list):
        pairs = zip(found, wanted, strict=False)
        return len(found) == len(wanted) and all(is_same(*p, kind, tolerance) for p in pairs)
    if isinstance(found, dict) and isinstance(wanted, dict):
        return is_same(*([[k, x[k]] for k in sorted(x)] for x in (found, wanted)), kind, tolerance)
    if type(found) is type(wanted) is float or (tolerance and type(found) is type(wanted) is int):
        return math.isclose(found, wanted, rel_tol=tolerance or 1e-12)
    if found != wanted and "timestamp" in kind and isinstance(found, str) and wanted:
        return datetime.fromisoformat(found) == datetime.fromisoformat(wanted.removesuffix(" UTC"))
    return type(found) is type(wanted) and bool(found == wanted)


def differences(sql: str, found: dict[str, Any], wanted: dict[str, Any]) -> list[str]:
    if "fails" in found or "fails" in wanted:
        return [] if "fails" in found and "fails" in wanted else [f"{found}, not {wanted}"]
    types = [[comparable_type(name) for name in x["types"]] for x in (found, wanted)]
    if len(found["rows"]) != len(wanted["rows"]) or len(types[0]) != len(types[1]):
        return [f"{found}, not {wanted}"]
    tolerance = 0.05 if "approx_" in sql else 0
    wrong_types = [
        f"column {number} is {a}, not {b}"
        for number, (a, b) in enumerate(zip(*types, strict=True), 1)
        if a != b
    ]
    return wrong_types + [
        f"row {row}, column {number}: {a!r}, not {b!r}"
        for row, pair in enumerate(zip(found["rows"], wanted["rows"], strict=True), 1)
        for number, (a, b, kind) in enumerate(zip(*pair, types[1], strict=True), 1)
        if not is_same(a, b, kind, tolerance)
    ]
