"""The package that `make package` writes, unpacked elsewhere and run with no environment."""

import re
import subprocess
from pathlib import Path

import pytest

from support.program import HANG_SECONDS, ROOT

ENVIRONMENT = (ROOT / ".env" / "build").resolve()
GLIBC = re.compile(r"ld-linux.*|lib(c|m|dl|rt|pthread|resolv)\.so.*")
EVENTS = '{"at":"2022-03-28T14:59:59Z","n":1}\n{"at":"2022-03-28T15:00:00Z","n":2}\n'

pytestmark = pytest.mark.package


@pytest.fixture(scope="module")
def package(tmp_path_factory: pytest.TempPathFactory) -> Path:
    archive = max((ROOT / "build").glob("weir-*.tar.gz"), key=lambda path: path.stat().st_mtime)
    folder = tmp_path_factory.mktemp("my tools")
    subprocess.run(["tar", "-xf", archive, "-C", folder, "--strip-components=1"], check=True)
    return folder


def run(program: Path, *args: str, cwd: Path, **env: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        [program, *args], cwd=cwd, env=env, capture_output=True, text=True, timeout=HANG_SECONDS
    )
    assert done.returncode == 0, done.stderr
    return done


def test_it_loads_and_queries_through_a_link(package, tmp_path):
    weir = tmp_path / "weir"
    weir.symlink_to(package / "bin/weir")
    (tmp_path / "events.json").write_text(EVENTS)
    by_day = ["--partition-time", "at:day", "--timezone", "Asia/Tokyo"]
    run(weir, "load", "events", "events.json", *by_day, cwd=tmp_path)
    sql = "SELECT day, n FROM events ORDER BY n"
    answer = run(weir, "query", "--format", "csv", sql, cwd=tmp_path)
    assert answer.stdout.splitlines() == ["day,n", "28,1", "29,2"]


def test_it_uses_its_own_time_zones(package, tmp_path):
    zones = package / "share/weir/zoneinfo"
    (zones / "Only_Here").write_bytes((zones / "Asia/Tokyo").read_bytes())
    (tmp_path / "events.json").write_text(EVENTS)
    by_day = ["--partition-time", "at:day", "--timezone", "Only_Here"]
    run(package / "bin/weir", "convert", "events.json", "-o", "out/", *by_day, cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.glob("out/*/*/*")) == ["day=28", "day=29"]


def test_every_library_but_glibc_comes_from_the_package(package, tmp_path):
    done = run(package / "bin/weir", "query", "SELECT 1", cwd=tmp_path, LD_DEBUG="libs")
    loaded = {Path(path).resolve() for path in re.findall(r"calling init: (.*)", done.stderr)}
    assert package / "lib/weir/libduckdb.so" in loaded
    outside = [path.name for path in loaded if path.parent != package / "lib/weir"]
    assert [name for name in outside if not GLIBC.fullmatch(name)] == []


def test_convert_does_not_load_duckdb(package, tmp_path):
    (tmp_path / "events.json").write_text(EVENTS)
    convert = ["convert", "events.json", "-o", "out.parquet"]
    done = run(package / "bin/weir", *convert, cwd=tmp_path, LD_DEBUG="libs")
    assert "libsnappy" in done.stderr
    assert "libduckdb" not in done.stderr


def test_no_file_points_to_where_it_was_built(package):
    for path in package.rglob("*"):
        assert path.resolve().is_relative_to(package)
        if path.is_file():
            content = path.read_bytes()
            assert bytes(ROOT) + b"/" not in content, path
            assert bytes(ENVIRONMENT) not in content, path


def test_the_bundled_libraries_come_with_their_licences(package):
    licenses = package / "share/weir/licenses"
    listed = [line.split()[0] for line in (licenses / "CONTENTS").read_text().splitlines()]
    assert {"libduckdb", "snappy", "zstd", "libstdcxx", "xxhash", "tzdata"} <= set(listed)
    # SQLite is in the public domain, and has no licence to pass on.
    for name in set(listed) - {"libsqlite"}:
        folder = "gcc-libs" if name in ("libgcc", "libstdcxx") else name
        assert any((licenses / folder).iterdir()), name
