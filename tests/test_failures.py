"""A run that fails or is stopped changes nothing, and leaves nothing behind."""

import random
import resource
import signal
from pathlib import Path

import pytest

from support.program import HANG_SECONDS
from support.readers import arrow_table

TARGETS = [("out.parquet",), ("out/",), ("out/", "--partition-by", "c")]
targets = pytest.mark.parametrize("target", TARGETS, ids=" ".join)
with_and_without_schema = pytest.mark.parametrize(
    "options", [(), ("--schema", "c int, s string")], ids=["inferred", "declared"]
)


@pytest.fixture(scope="module")
def noise():
    """12 MB of records that do not compress well."""
    some = random.Random(0).randbytes
    return "".join(f'{{"c":{n % 3},"s":"{some(100).hex()}"}}\n' for n in range(55_000)).encode()


@pytest.fixture(autouse=True)
def temporary_files_in_view(weir):
    weir.env["TMPDIR"] = str(weir.folder)


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))


def contents(weir):
    paths = [weir.folder / name for name in weir.listing()]
    return {path: path.is_file() and path.read_bytes() for path in paths}


@targets
@with_and_without_schema
@pytest.mark.parametrize("source", ["in.json", "-"])
def test_a_full_disk_leaves_nothing(weir, noise, target, options, source):
    weir.write("in.json", noise)
    arguments = ("convert", source, "-o", *target, *options)
    result = weir(*arguments, stdin=noise, status=1, preexec_fn=small_disk)
    assert "too large" in result.err
    assert weir.listing() == ["in.json"]


def test_no_room_for_the_rejects_fails_the_run(weir):
    weir.write("in.json", '{"a":1}\n' + '{"a":oops}\n' * 50_000)
    weir("convert", "in.json", "-o", "out.parquet", status=1, preexec_fn=small_disk)
    assert weir.listing() == ["in.json"]


@pytest.mark.parametrize("command", [("convert", "in.json", "-o", "-"), ("schema", "in.json")])
def test_a_full_standard_output_fails_the_run(weir, command):
    weir.write("in.json", '{"a":1}')
    with Path("/dev/full").open("wb") as full:
        assert "space" in weir(*command, status=1, stdout=full).err
    assert weir.listing() == ["in.json"]


@targets
@with_and_without_schema
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=lambda stop: stop.name)
def test_an_interrupt_leaves_nothing(weir, noise, target, options, stop):
    process = weir.start("convert", "-", "-o", *target, *options)
    process.stdin.write(noise + b'{"c":oops}\n' + noise)
    process.stdin.flush()
    process.send_signal(stop)
    try:
        process.wait(HANG_SECONDS)  # with its input still open
    finally:
        result = weir.finish(process, status=None)
    assert result.status in (1, -stop, 128 + stop)
    assert weir.listing() == []


@targets
def test_a_killed_run_shows_no_output_and_does_not_block_the_next(weir, noise, target):
    process = weir.start("convert", "-", "-o", *target, "--schema", "c int, s string")
    process.stdin.write(noise * 3)
    process.stdin.flush()
    process.kill()
    weir.finish(process, status=-signal.SIGKILL)
    assert not (weir.folder / target[0]).exists()
    weir("convert", "-", "-o", *target, stdin='{"c":1,"s":"x"}')
    assert arrow_table(weir.folder / target[0]).num_rows == 1


@targets
def test_existing_output_is_replaced_only_on_request_and_on_success(weir, noise, target):
    weir("convert", "-", "-o", *target, stdin='{"c":9,"s":"old"}\n{"c":oops}', status=3)
    before = contents(weir)
    new = '{"c":1,"s":"new"}'

    refused = weir("convert", "-", "-o", *target, stdin=new, status=None)
    assert refused.status in (1, 2)
    assert "--overwrite" in refused.err
    replace = ("convert", "-", "-o", *target, "--overwrite")
    weir(*replace, stdin=noise, status=1, preexec_fn=small_disk)
    weir(*replace, "--max-rejects", 0, stdin=new + "{oops}", status=1)
    assert contents(weir) == before

    weir(*replace, stdin=new)
    assert arrow_table(weir.folder / target[0])["s"].to_pylist() == ["new"]
    assert [path.name for path in weir.folder.iterdir()] == [target[0].rstrip("/")]


def test_overwrite_never_removes_the_input(weir):
    source = weir.write("data/in.json", '{"a":1}')
    weir("convert", "data/in.json", "-o", "data/", "--overwrite", status=None)
    assert source.read_text() == '{"a":1}'


def test_a_missing_input_fails_the_whole_run(weir):
    weir.write("a.json", '{"a":1}')
    result = weir("convert", "a.json", "gone.json", "-o", "out/", status=None)
    assert result.status in (1, 2)
    assert "gone.json" in result.err
    assert weir.listing() == ["a.json"]


def test_more_files_and_partitions_than_may_be_open_at_once(weir):
    for n in range(300):
        weir.write(f"in/{n}.json", f'{{"c":{n},"s":"x"}}')

    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))

    weir("convert", "in", "-o", "out/", "--partition-by", "c", preexec_fn=few_descriptors)
    assert arrow_table(weir.folder / "out").num_rows == 300
