"""The Fluent Forward listener, driven by Fluent's own logger library and by raw sockets."""

import base64
import gzip
import json
import math
import random
import socket
import ssl
import struct
import subprocess
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest

from support.forward import Client, Raw, event_time, ext, pack, packed, raw_str
from support.lake import rows
from support.minio import make_certificate
from support.program import HANG_SECONDS, Weir
from support.server import Server, wait_for

TESTS = Path(__file__).parent
TOOLS = TESTS.parent / ".env" / "aws"
SECRET, NOW, MIB = "forward-secret", 1_700_000_000, 1 << 20
FLUENT_BITS_LONGEST_REASON = 31
KEYS = {
    "agent": {"role": "ingest", "secret": SECRET},
    "reader": {"role": "read", "secret": "reader-secret"},
}
Start = Callable[..., Server]


def configure(weir: Weir, *rules: dict[str, object], **section: object) -> None:
    """The table `t` keeps each record's text in `line`."""
    rules = rules or ({"tag": "app.**", "stream": "t"},)
    config = {
        "keys": KEYS,
        "tables": {"t": {"schema": "n bigint", "raw": "line"}},
        "streams": {"t": {"table": "t"}, "evolving": {}},
        "forward": {"listen": "127.0.0.1:0", "rules": rules, **section},
    }
    weir.write("weir.yaml", json.dumps(config, indent=1))


@pytest.fixture
def start(weir: Weir, serve: Start) -> Start:
    def configured(*rules: dict[str, object], **section: object) -> Server:
        configure(weir, *rules, **section)
        return serve()

    return configured


def connect(server: Server, secret: str | None = SECRET) -> Client:
    return Client(server.port_of("forward"), secret)


def stored(weir: Weir) -> list[dict[str, Any]]:
    return [json.loads(row["line"]) for row in rows(weir, "SELECT line FROM t ORDER BY n")]


def numbers(weir: Weir) -> list[int]:
    return [row["n"] for row in rows(weir, "SELECT n FROM t ORDER BY n")]


def acknowledged(client: Client, *items: object, **options: object) -> None:
    client.send([*items, {"chunk": "id", **options}])
    assert client.receive() == {"ack": "id"}


def entries(values: range, **fields: object) -> list[object]:
    return [[NOW, {"n": n, **fields}] for n in values]


def zstd(data: bytes) -> bytes:
    return bytes(pa.compress(data, "zstd", asbytes=True))


def stamp(seconds: int, micros: int = 0) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}.{micros:06}Z"


def log_with_library(
    server: Server, events: list[Any], mode: str = "PackedForward", **security: str
) -> subprocess.CompletedProcess[str]:
    options = {
        "eventMode": mode,
        "socket": {"host": "127.0.0.1", "port": server.port_of("forward")},
        "security": {"clientHostname": "tests", "sharedKey": SECRET, **security},
        "ack": {"ackTimeout": HANG_SECONDS * 1000},
    }
    return subprocess.run(
        [TOOLS / "bin" / "node", TESTS / "fluent-logger" / "send.js", json.dumps(options)],
        input=json.dumps(events),
        env={"NODE_PATH": str(TOOLS / "fluent-logger" / "node_modules")},
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS,
        check=False,
    )


@pytest.mark.parametrize("mode", ["Message", "Forward", "PackedForward", "CompressedPackedForward"])
def test_the_logger_library(weir: Weir, start: Start, mode: str) -> None:
    server = start({"tag": "app.*", "stream": "t", "add": ["tag"]})
    events: list[Any] = [
        [f"app.{n % 3}", NOW + n, n * 1000, {"n": n, "text": "é\n" * n, "in": {"a": [n / 8, None]}}]
        for n in range(200)
    ]
    done = log_with_library(server, events, mode)
    assert done.returncode == 0, done.stderr
    assert stored(weir) == [
        record | {"tag": tag, "event_time": stamp(seconds, nanos // 1000)}
        for tag, seconds, nanos, record in events
    ]


def test_the_logger_library_with_a_password_and_a_wrong_key(weir: Weir, start: Start) -> None:
    server = start(**{"shared-key": "common"})
    login = {"sharedKey": "common", "username": "agent", "password": SECRET}
    assert log_with_library(server, [["app", NOW, 0, {"n": 1}]], **login).returncode == 0
    refused = log_with_library(server, [["app", NOW, 0, {"n": 2}]], sharedKey="common")
    assert refused.returncode == 1
    assert "shared key" in refused.stderr
    assert numbers(weir) == [1]


def test_the_handshake(weir: Weir, start: Start) -> None:
    server = start()
    logins = {
        (SECRET,): True,
        (server.env["AWS_SECRET_ACCESS_KEY"],): True,
        (SECRET, "agent", SECRET): True,
        ("", "agent", SECRET): True,
        ("",): False,
        (SECRET + "x",): False,
        ("reader-secret",): False,
        ("", "reader", "reader-secret"): False,
        ("", "reader", SECRET): False,
        (SECRET, "agent", "wrong"): False,
        ("other", "agent", SECRET): False,
    }
    for n, (login, is_admitted) in enumerate(logins.items()):
        with connect(server, None) as client:
            reason = client.shake_hands(*login)
            assert (reason == "") == is_admitted, login
            assert len(reason) <= FLUENT_BITS_LONGEST_REASON
            assert client.deliver("app", [{"n": n}], "id") == is_admitted
    nonces = set()
    for _ in range(3):
        with connect(server, None) as client:
            nonces.add(client.receive()[1]["nonce"])
            client.send(["app", NOW, {"n": -1}])
            name, is_admitted, reason, *_ = client.receive()
            assert (name, is_admitted) == ("PONG", False)
            assert len(reason) <= FLUENT_BITS_LONGEST_REASON
            assert client.receive() is None
    assert len(nonces) == 3
    assert numbers(weir) == [n for n, is_admitted in enumerate(logins.values()) if is_admitted]
    assert SECRET not in server.log


def test_a_certificate_takes_the_place_of_the_handshake(weir: Weir, start: Start) -> None:
    for name in ("own", "client"):
        make_certificate(weir.folder / name)
    files = {"tls-cert": "own/public.crt", "tls-key": "own/private.key"}
    port = start(**files, **{"client-ca": "client/public.crt"}).port_of("forward")
    tls = ssl.create_default_context(cafile=weir.folder / "own/public.crt")
    with Client(port, SECRET, tls) as client:
        assert client.deliver("app", [{"n": 1}], "id")
    tls.load_cert_chain(weir.folder / "client/public.crt", weir.folder / "client/private.key")
    with Client(port, None, tls) as client:
        assert client.deliver("app", [{"n": 2}], "id")
    assert numbers(weir) == [1, 2]


def test_a_kinesis_stream_gets_a_record_for_each_event(start: Start) -> None:
    server = start({"tag": "**", "kinesis": "k", "drop-event-time": True})
    kinesis = server.client("kinesis")
    with connect(server) as client:
        assert not client.deliver("app", [{"n": 0}], "id")
    kinesis.create_stream(StreamName="k", ShardCount=1)
    with connect(server) as client:
        for _ in range(2):
            assert client.deliver("app", [{"n": 1}, {"n": 2}], "id")
    (shard,) = kinesis.list_shards(StreamName="k")["Shards"]
    place = kinesis.get_shard_iterator(
        StreamName="k", ShardId=shard["ShardId"], ShardIteratorType="TRIM_HORIZON"
    )
    records = kinesis.get_records(ShardIterator=place["ShardIterator"])["Records"]
    found = [(each["PartitionKey"], json.loads(each["Data"])) for each in records]
    assert found == [("app", {"n": 1}), ("app", {"n": 2})]


def test_every_mode_in_order_however_the_bytes_are_cut(weir: Weir, start: Start) -> None:
    server = start()

    def messages(n: int) -> list[list[Any]]:
        def two(at: int) -> bytes:
            return packed(entries(range(n + at, n + at + 2)))

        members = gzip.compress(two(7)[:5]) + gzip.compress(b"") + gzip.compress(two(7)[5:])
        return [
            ["app", NOW, {"n": n}, {}],
            ["app", entries(range(n + 1, n + 3)), {"size": 2, "fluent_signal": 0}],
            ["app", [], {}],
            ["app", two(3), {"compressed": "text"}],
            [b"app", raw_str(two(5)), {7: [1, {}]}],
            ["app", b"", {}],
            ["app", members, {"compressed": "gzip"}],
            ["app", zstd(two(9)) + zstd(two(11)), {"compressed": "zstd"}],
        ]

    for first, size in ((0, MIB), (15, 1), (30, 7)):
        asking = [
            [*each[:-1], each[-1] | {"chunk": str(i)}] for i, each in enumerate(messages(first))
        ]
        unasking = [
            ["app", NOW, {"n": first + 13}],
            None,
            ["app", [[NOW, {"n": first + 14}]], None],
        ]
        data = packed([None, *unasking, *asking, None])
        with connect(server) as client:
            for at in range(0, len(data), size):
                client.socket.sendall(data[at : at + size])
            client.socket.shutdown(socket.SHUT_WR)
            assert list(iter(client.receive, None)) == [{"ack": str(i)} for i in range(len(asking))]
    assert numbers(weir) == list(range(45))


def test_times_and_metadata(weir: Weir, start: Start) -> None:
    server = start({"tag": "**", "stream": "t", "add": ["event_nanos"]})

    def at(seconds: int, nanos: int = 0) -> dict[str, object]:
        return {"event_time": stamp(seconds, nanos // 1000), "event_nanos": seconds * 10**9 + nanos}

    cases: list[tuple[object, dict[str, object]]] = [
        (NOW, at(NOW)),
        (NOW + 1, at(NOW + 1)),
        (NOW + 0.25, at(NOW, 250_000_000)),
        (event_time(NOW, 123_456_789), at(NOW, 123_456_789)),
        (Raw(b"\xc7\x08\x00" + struct.pack(">II", NOW + 61, 1000)), at(NOW + 61, 1000)),
        (event_time(2**31 + 5), at(2**31 + 5)),
        ([event_time(NOW), {}], at(NOW)),
        ([event_time(NOW), {"a": 1}], at(NOW) | {"_metadata": {"a": 1}}),
        ([event_time(2**32 - 1), {"schema": "otlp"}], {"_metadata": {"schema": "otlp"}}),
        (NOW * 1000, {"_time": NOW * 1000}),
        (-1, {"_time": -1}),
        ("noon", {"_time": "noon"}),
        (NOW + 2, at(NOW + 2)),
    ]
    sent = [[time, {"n": n}] for n, (time, _) in enumerate(cases)]
    with connect(server) as client:
        acknowledged(client, "app", [*sent, [[event_time(2**32 - 2), {}], {}]])
        acknowledged(client, "app", NOW, {"n": 98}, metadata={"b": 2})
        before = datetime.now(UTC)
        acknowledged(client, "app", 0, {"n": 99})
    *landed, single, timeless = stored(weir)
    assert landed == [{"n": n} | fields for n, (_, fields) in enumerate(cases)]
    assert single == {"n": 98, "_metadata": {"b": 2}} | at(NOW)
    assert before <= datetime.fromisoformat(timeless["event_time"]) <= datetime.now(UTC)


def test_added_fields(weir: Weir, start: Start) -> None:
    server = start(
        {"tag": "all.*", "stream": "t", "add": ["tag", "arrival_time"]},
        {"tag": "none", "stream": "t", "drop-event-time": True},
        {"tag": "evolving", "stream": "evolving"},
    )
    before = datetime.now(UTC)
    with connect(server) as client:
        acknowledged(
            client, 'all."é', NOW, {"n": 1, "Tag": "own", "event_time": 5, "a": {"tag": 1}}
        )
        acknowledged(client, "none", NOW, {"n": 2, "event_time": 5})
        acknowledged(client, "evolving", [[event_time(NOW, 123_456_789), {}]])
    first, second = stored(weir)
    assert before <= datetime.fromisoformat(first.pop("arrival_time")) <= datetime.now(UTC)
    own = {"n": 1, "original_Tag": "own", "original_event_time": 5, "a": {"tag": 1}}
    assert first == own | {"tag": 'all."é', "event_time": stamp(NOW)}
    assert second == {"n": 2, "event_time": 5}
    sql = "SELECT epoch_us(event_time) AS micros FROM evolving"
    assert rows(weir, sql) == [{"micros": NOW * 10**6 + 123_456}]


PATTERNS = {
    "a.*": (["a.b", "a."], ["a", "a.b.c", "b.a"]),
    "a.**": (["a", "a.b", "a.b.c"], ["ab", "b.a"]),
    "**.z": (["z", "a.z", "a.b.z"], ["az", "z.a"]),
    "a.**.z": (["a.z", "a.b.c.z"], ["az", "a.bz", "z"]),
    "{a,b.{c,d*}}.e": (["a.e", "b.c.e", "b.dog.e"], ["b.e", "c.e"]),
    "a b.*": (["a", "b.c"], ["a b.c", "b"]),
    r"\*x*y": (["*xy", "*xxyy"], ["axy", "*x.y"]),
    "*a" * 30 + "b": (["a" * 1000 + "b"], ["a" * 1000]),
}


def test_patterns_and_reloads(weir: Weir, start: Start) -> None:
    server = start()
    with connect(server) as staying:
        assert staying.deliver("app", [{"n": 0}], "id")
        for pattern, (matching, others) in PATTERNS.items():
            configure(weir, {"tag": pattern, "stream": "t"})
            server.reload()
            for tag in matching + others:
                with connect(server) as client:
                    assert client.deliver(tag, [], "id") == (tag in matching), (pattern, tag)
        assert not staying.deliver("app", [{"n": 1}], "id")
    assert numbers(weir) == [0]


@pytest.mark.parametrize(
    ("tag", "message"),
    [("{a,b", "do not match"), ("a}", "do not match"), ("/a/", "regular"), ("{a, b}", "space")],
)
def test_a_bad_pattern_is_named(weir: Weir, tag: str, message: str) -> None:
    configure(weir, {"tag": tag, "stream": "t"})
    assert message in weir("serve", "--listen", "127.0.0.1:0", status=1).err


def test_a_resent_chunk_lands_once(weir: Weir, start: Start) -> None:
    server = start({"tag": "**", "stream": "t", "add": ["arrival_time"]})
    many = [{"n": n} for n in range(40_000)]
    for after in (lambda: None, server.flush, lambda: (server.kill(), server.start()), None):
        with connect(server) as client:
            assert client.deliver("app", many, "large")
            assert client.deliver("app", [{"n": -1}], "small")
        if after:
            after()
    with connect(server) as client:
        assert client.deliver("other tag", [{"n": -1}], "small")
        assert client.deliver("app", [{"n": -1}], "other id")
        assert client.deliver("app", [{"n": -2}], "small")
        assert client.deliver("app", [{"n": -3}] * 32_768, "equal parts")
    assert numbers(weir) == [-3] * 32_768 + [-2, -1, -1, -1, *range(40_000)]


def test_a_line_that_fluent_bit_reads_twice_lands_twice(weir: Weir, start: Start) -> None:
    with connect(start()) as client:
        for _ in range(2):
            acknowledged(client, "app", NOW, {"n": 1}, fluent_signal=0)
            acknowledged(client, "app", entries(range(2, 3)), fluent_signal=0)
            acknowledged(client, "app", entries(range(3, 5)), fluent_signal=0)
            acknowledged(client, "app", NOW, {"n": 5})
    assert numbers(weir) == [1, 1, 2, 2, 3, 4, 5]


def test_chunks_of_fluentds_sizes(weir: Weir, start: Start) -> None:
    """Its memory buffer makes 8 MiB, and its file buffer 256 MiB."""
    server = start({"tag": "**", "stream": "evolving", "drop-event-time": True})
    small = entries(range(8000), text="x" * 1024)
    large = pack([NOW, {"n": 1, "text": "x" * (MIB - 32)}]) * 256
    with connect(server) as client:
        acknowledged(client, "a", small)
        acknowledged(client, "b", gzip.compress(packed(small), 1), compressed="gzip")
        acknowledged(client, "c", large)
        acknowledged(client, "d", NOW, {"n": 0, "text": "x" * 15 * MIB})
    (total,) = rows(weir, "SELECT count(*) AS events, sum(n)::bigint AS n FROM evolving")
    assert total == {"events": 16_257, "n": 2 * sum(range(8000)) + 256}


def test_bad_messages_close_their_own_connection(weir: Weir, start: Start) -> None:
    server = start()
    good, gz = packed(entries(range(-30_000, 0))), {"compressed": "gzip"}
    zipped, filler = gzip.compress(good, 1), zstd(pack([NOW, {"a": "x" * 8 * MIB}]))
    cases: list[tuple[object, str]] = [
        (Raw(b'["app",1,{}]'), "it sent JSON"),
        ({"a": 1}, "not a MessagePack array"),
        (["app"], "has 1 item"),
        (["app", NOW], "none of the protocol's modes"),
        (["app", NOW, {"a": Raw(b"\xc1")}], "a message is not valid MessagePack"),
        (["app", Raw(b"\xc6\xff\xff\xff\xff")], "larger than 272 MiB"),
        ([7, NOW, {}], "a tag is text"),
        ([b"app.\xff", NOW, {}, {"chunk": "id"}], "not UTF-8"),
        (["nowhere", NOW, {"n": -1}, {"chunk": "id"}], "no rule matches the tag"),
        (["app", good, 5], "options are not a map"),
        (["app", good, {"chunk": 5}], "a chunk id is text"),
        (["app", good, {"compressed": "lz4"}], "compression is neither"),
        (["app", good, {"fluent_signal": 1, "chunk": "id"}], "metrics or traces"),
        (["app", good, gz], "said to be compressed"),
        (["app", good[:-1]], "last entry is cut off"),
        (["app", good + b"\xc1"], "entries are not valid MessagePack"),
        (["app", zipped[:-9], gz], "file that is cut off"),
        (["app", zipped[:-8] + bytes(4) + zipped[-4:], gz], "checksum is wrong"),
        (["app", gzip.compress(b"\xdb\x7f\xff\xff\xff"), gz], "an event is larger"),
        (["app", gzip.compress(bytes(17 * MIB), 1), gz], "more than 16,777,216 events"),
        (["app", filler * 200, {"compressed": "zstd"}], "unpacks to more than"),
    ]
    with connect(server) as neighbour:
        for n, (message, reason) in enumerate(cases):
            with connect(server) as client:
                client.send(message)
                assert client.receive() is None
            wait_for(lambda: reason in server.log, reason)  # noqa: B023
            assert neighbour.deliver("app", [{"n": n}], "id")
    assert numbers(weir) == list(range(len(cases)))


def test_an_odd_entry_is_kept_and_its_neighbours_land(weir: Weir, start: Start) -> None:
    server = start()

    def nested(n: int, levels: int) -> list[object]:
        return [NOW, {"n": n, "a": Raw(b"\x91" * (levels - 1) + b"\x01")}]

    odd = [[NOW, None], [NOW, [{"n": -1}]], [NOW], "text", nested(-1, 101), nested(-1, 100_000)]
    odd.append([NOW, {"n": -1, "escapes": bytes(5 * MIB)}])
    with connect(server) as client:
        acknowledged(client, "app", [nested(1, 100), *odd, [NOW, {"n": 2}]])
    server.flush()
    assert numbers(weir) == [1, 2]
    kept = map(json.loads, weir("rejects", "list", "t", "--json").out.splitlines())
    texts = [json.loads(reject["record"]).rpartition(" ")[2] for reject in kept]
    assert list(map(base64.b64decode, texts)) == list(map(pack, odd))


class Values:
    """Random values, each with the JSON that it should become."""

    def __init__(self, seed: int) -> None:
        self.random, self.is_exact = random.Random(seed), True

    def integer(self) -> tuple[object, object]:
        r = self.random
        near = r.choice([2 ** r.randrange(65), 10 ** r.randrange(20), r.getrandbits(64)])
        value = min(max(r.choice([-1, 1]) * near + r.randrange(-1, 2), -(2**63)), 2**64 - 1)
        is_wide = value < 2**63 and r.random() < 0.2
        return Raw(b"\xd3" + value.to_bytes(8, signed=True)) if is_wide else value, value

    def real(self) -> tuple[object, object]:
        r = self.random
        if r.random() < 0.2:
            bits = r.randbytes(4)
            return Raw(b"\xca" + bits), struct.unpack(">f", bits)[0]
        scaled = r.uniform(-1, 1) * 10 ** r.randrange(-8, 18)
        special = r.choice([0.0, -0.0, math.inf, -math.inf, math.nan, 5e-324, 1e8, 2.0**-10])
        any_bits = struct.unpack(">d", r.randbytes(8))[0]
        value = r.choice([scaled, round(scaled, r.randrange(9)), special, any_bits])
        return value, value

    def text(self) -> tuple[object, object]:
        r = self.random
        pieces = [b"a", b"b" * 15, *(c.encode() for c in '"\\\n\0\x1f\x7fé語😀')]
        pieces += [b"\xff", b"\xe8\xaa", b"\xed\xa0\x80", b"\xc0\x80"] * (r.random() < 0.1)
        data = b"".join(r.choices(pieces[: r.choice([2, 99])], k=r.randrange(r.choice([4, 40]))))
        escaped = data.decode(errors="surrogateescape")
        mended = "".join("\ufffd" if "\udc80" <= c <= "\udcff" else c for c in escaped)
        self.is_exact &= mended == escaped
        return r.choice([data, raw_str(data)]), mended

    def key(self) -> tuple[object, object]:
        odd = [(7, "7"), (None, "null"), (True, "true"), (-0.5, "-0.5"), ([1, "a"], "kgGhYQ==")]
        return self.random.choice(odd) if self.random.random() < 0.1 else self.text()

    def value(self, depth: int) -> tuple[object, object]:
        """A map's JSON is a tuple of its pairs, since keys may repeat."""
        r = self.random
        kind, count = r.randrange(7 if depth else 5), r.choice([0, 1, 2, 17])
        if kind < 3:
            return (self.integer, self.real, self.text)[kind]()
        if kind == 3:
            return (r.choice([None, True, False]),) * 2
        if kind == 4:
            number, data = r.randrange(-128, 128), r.randbytes(r.choice([0, 1, 3, 8, 16, 300]))
            return ext(number, data), (("ext", number), ("base64", base64.b64encode(data).decode()))
        items = [self.value(depth - 1) for _ in range(count)]
        if kind == 5:
            return [sent for sent, _ in items], [json for _, json in items]
        pairs = [(self.key(), item) for item in items]
        body = b"".join(pack(key[0]) + pack(item[0]) for key, item in pairs)
        return Raw(b"\xde" + count.to_bytes(2) + body), tuple((k[1], v[1]) for k, v in pairs)


@pytest.mark.usefixtures("simd")
def test_no_value_is_lost(weir: Weir, start: Start) -> None:
    server, sent, wanted = start({"tag": "**", "stream": "t", "drop-event-time": True}), [], []
    for n in range(1500):
        values = Values(n)
        value, as_json = values.value(2)
        sent.append([NOW, {"n": n, "v": value}])
        original = (("_msgpack", base64.b64encode(pack(sent[-1])).decode()),)
        wanted.append((("n", n), ("v", as_json), *(() if values.is_exact else original)))
    with connect(server) as client:
        acknowledged(client, "app", sent)
    lines = rows(weir, "SELECT line FROM t ORDER BY n")
    for row, record in zip(lines, wanted, strict=True):
        assert repr(json.loads(row["line"], object_pairs_hook=tuple)) == repr(record)
