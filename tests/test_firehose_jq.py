"""jq that comes through the Firehose API, which runs in a child process."""

import io
from collections.abc import Iterator
from typing import Any

import pyarrow.parquet as pq
import pytest

from support.firehose_api import CONFIG, Api, converted, partitioned, start


@pytest.fixture(scope="module")
def api(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Api]:
    with start(tmp_path_factory.mktemp("api"), CONFIG, "--local-buckets", "buckets") as server:
        yield Api(server)


def keyed_stream(api: Api, query: str, **more: Any) -> str:
    return api.create(under="!{partitionKeyFromQuery:k}/", **partitioned(query), **more)


def test_jq_gives_each_record_its_own_key(api: Api) -> None:
    """Words that name jq's ways out are fine as keys and in strings."""
    name = keyed_stream(api, '{env: .input, k: (.env % 3 | "input\\(.)")} # not $ENV')
    good = [b' {"env":%d}\n' % n for n in range(1500)]
    bad = [b'{"env":"text"}', b"{", b'{"env":6}{"env":9}']
    records = good[:700] + bad + good[700:]
    for at in range(0, len(records), 500):
        api.put(name, records[at : at + 500])
    for rest in range(3):
        assert api.delivered(name, f"input{rest}") == b"".join(good[rest::3])
    assert api.failed(name) == bad


def test_jq_runs_on_each_object_of_a_converted_record(api: Api) -> None:
    name = keyed_stream(api, "{k: (.id % 2)}", **converted())
    api.put(name, [b'{"id":0}', b'{"id":1}{"id":2} {"id":3}', b'{"id":5}', b'{"id":4}'])
    for rest in range(2):
        table = pq.read_table(io.BytesIO(api.delivered(name, str(rest))))
        assert table["id"].to_pylist() == [rest, rest + 2, rest + 4]


@pytest.mark.parametrize("runaway", ["until(false; .)", '[repeat("x" * 10000000)]'])
def test_runaway_jq_fails_only_its_own_record(api: Api, runaway: str) -> None:
    name = keyed_stream(api, f"{{k: (if .runs then {runaway} else .k end)}}")
    api.put(name, [b'{"k":"a"}', b'{"runs":true}', b'{"k":"a","n":2}'])
    assert api.delivered(name, "a") == b'{"k":"a"}{"k":"a","n":2}'
    assert api.failed(name) == [b'{"runs":true}']


def test_jq_that_always_spins_is_given_up(api: Api) -> None:
    """At a tenth of a second each, these records would outlast the test's patience."""
    name = keyed_stream(api, "{k: until(false; .)}")
    for _ in range(10):
        api.put(name, [b"{}"] * 500)
    assert api.delivered(name) == b""
    assert len(api.failed(name)) == 5000
