"""A real PostgreSQL loads weir's CSV with COPY, and gives the same values back."""

import json
import os
import pwd
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from support.conversion import json_lines
from support.program import HANG_SECONDS, Weir
from support.server import wait_for

TOOLS = Path(sys.executable).parent
TEXTS = [
    "\\.",
    "",
    None,
    "\\N",
    "NULL",
    "a,b",
    '"',
    "\r",
    "\n",
    "x\r\n\\.\r\ny",
    " a ",
    "\\",
    "é😀",
]
type Psql = Callable[..., subprocess.CompletedProcess[bytes]]


@pytest.fixture(scope="module")
def psql() -> Iterator[Psql]:
    """The server listens only on a socket in its folder. It refuses root, who lends it `nobody`."""
    nobody = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
    # Only their owner can enter pytest's own folders, and a socket's path has to be short.
    with tempfile.TemporaryDirectory() as folder:
        options: dict[str, Any] = {
            "cwd": folder,
            "env": {"PGCLIENTENCODING": "UTF8", "PGTZ": "UTC"},
        }
        if nobody:
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

        def run(*statements: str, csv: bytes = b"") -> subprocess.CompletedProcess[bytes]:
            command = [TOOLS / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-h", folder, "postgres"]
            command += [f"--command={statement}" for statement in statements]
            Path(folder, "in.csv").write_bytes(csv)
            Path(folder, "in.csv").chmod(0o644)
            return subprocess.run(command, capture_output=True, timeout=HANG_SECONDS, **options)

        setup = ["-D", "data", "--no-sync", "--no-locale", "--encoding=UTF8", "--auth=trust"]
        subprocess.run([TOOLS / "initdb", *setup], check=True, timeout=HANG_SECONDS, **options)
        settings = ["-D", "data", "-F", "-k", folder, "-c", "listen_addresses="]
        with subprocess.Popen([TOOLS / "postgres", *settings], **options) as server:
            try:
                wait_for(lambda: run("SELECT").returncode == 0, "PostgreSQL")
                yield run
            finally:
                server.terminate()


def copy(psql: Psql, columns: str, csv: bytes) -> subprocess.CompletedProcess[bytes]:
    return psql(
        f"CREATE TEMPORARY TABLE t (n serial, {columns})",
        f"COPY t ({', '.join(column.split()[0] for column in columns.split(', '))}) "
        "FROM '../in.csv' (FORMAT csv, HEADER match)",
        "SELECT json_agg(to_jsonb(t) - 'n' ORDER BY n) FROM t",
        csv=csv,
    )


def as_csv(weir: Weir, rows: list[dict[str, Any]], *options: str) -> bytes:
    return weir("convert", "-", "-o", "-", "-f", "csv", *options, stdin=json_lines(*rows)).stdout


@pytest.mark.parametrize("names", ["a", "ab"])
def test_awkward_text(weir: Weir, psql: Psql, names: str) -> None:
    rows = [dict.fromkeys(names, text) for text in TEXTS]
    done = copy(psql, ", ".join(f"{name} text" for name in names), as_csv(weir, rows))
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == rows


def test_every_kind_of_value(weir: Weir, psql: Psql) -> None:
    columns = {
        "i": ("bigint", "int8", [-(2**63), 2**63 - 1, 0]),
        "d": ("double", "float8", [0.1 + 0.2, 5e-324, "-Infinity"]),
        "f": ("float", "float4", [0.1, "NaN", None]),
        "m": ("decimal(38,0)", "numeric", [10**38 - 1, -1, None]),
        "b": ("boolean", "boolean", [True, False, None]),
        "day": ("date", "date", ["0001-01-01", "9999-12-31", None]),
        "at": ("timestamp", "timestamptz", ["1969-12-31T23:59:59.999999+00:00", None, None]),
        "list": ("array<string>", "jsonb", [TEXTS, [], None]),
    }
    rows = [{name: column[2][n] for name, column in columns.items()} for n in range(3)]
    csv = as_csv(weir, rows, "--schema", ", ".join(f"{k} {v[0]}" for k, v in columns.items()))
    done = copy(psql, ", ".join(f"{k} {v[1]}" for k, v in columns.items()), csv)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == rows


def test_nul_is_kept_and_postgres_refuses_it(weir: Weir, psql: Psql) -> None:
    """No text of PostgreSQL's can hold a NUL. Inside JSON it is an escape."""
    csv = as_csv(weir, [{"a": "x\0y"}])
    assert csv == b"a\r\nx\0y\r\n"
    done = copy(psql, "a text", csv)
    assert b'invalid byte sequence for encoding "UTF8": 0x00' in done.stderr
    done = copy(psql, "a text", as_csv(weir, [{"a": ["x\0y"]}]))
    assert json.loads(json.loads(done.stdout)[0]["a"]) == ["x\0y"]
