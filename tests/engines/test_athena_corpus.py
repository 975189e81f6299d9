"""The queries in tests/athena/, on Trino and on weir, over the same tables in MinIO."""

from typing import Any

import pytest

from support import athena_corpus as corpus
from support.trino import Trino, TrinoError

QUERIES = corpus.queries()


def ask(trino: Trino, sql: str) -> dict[str, Any]:
    try:
        return corpus.from_trino(sql, trino.query(sql))
    except TrinoError as error:
        print(f"Trino: {error}, for {sql}")
        return corpus.FAILS


@pytest.fixture(scope="module")
def answers(cluster: Any, pytestconfig: pytest.Config) -> dict[corpus.Query, dict[str, Any]]:
    corpus.load_tables(cluster.weir, cluster.bucket.url)
    found = {query: ask(cluster.trino, query.sql) for query in QUERIES}
    for file in {query.file for query in QUERIES if pytestconfig.getoption("record")}:
        corpus.record(file, {query.sql: found[query] for query in QUERIES if query.file == file})
    return found


@pytest.mark.parametrize("query", QUERIES, ids=str)
def test_weir_and_the_record_agree_with_trino(
    cluster: Any, answers: dict[corpus.Query, dict[str, Any]], query: corpus.Query
) -> None:
    for found in corpus.from_weir(cluster.weir, query.sql), corpus.recorded(query.file)[query.sql]:
        assert corpus.differences(query.sql, found, answers[query]) == []
