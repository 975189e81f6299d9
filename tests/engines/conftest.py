"""Fixtures for the tests that need a JVM. Only `make test-engines` collects them."""

from collections.abc import Iterator
from dataclasses import dataclass

import pytest

from support.minio import Bucket, Minio
from support.program import Weir
from support.server import Server
from support.trino import Trino, hive_catalog


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--record", action="store_true", help="write Trino's answers to tests/athena")


@dataclass(frozen=True)
class Cluster:
    """One lake, with its server, and a Trino that reads it. Tests make tables of their own."""

    weir: Weir
    bucket: Bucket
    server: Server
    trino: Trino


@pytest.fixture(scope="session")
def cluster(minio: Minio, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    weir = Weir(tmp_path_factory.mktemp("lake"))
    weir.env |= minio.env
    with Server(weir) as server:
        catalog = hive_catalog(server.env, minio.env)
        with Trino(tmp_path_factory.mktemp("trino"), catalog) as trino:
            yield Cluster(weir, Bucket(minio), server, trino)
