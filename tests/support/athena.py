"""Athena through boto3, on a server that has a key of each role."""

from typing import Any

import pytest
from botocore.exceptions import ClientError

from support.program import Weir
from support.server import Server, wait_for

SECRET = "a-secret-for-tests-only"
KEYS = "keys:\n" + "".join(
    f"  {name}: {{id: {name}, secret: {name}-{SECRET}, role: {role}}}\n"
    for name, role in [("reader", "read"), ("other", "read"), ("producer", "ingest")]
)
ENDLESS = (
    "SELECT sum(a.n * b.n % 7 + c.n) FROM UNNEST(sequence(1, 9999)) a(n),"
    " UNNEST(sequence(1, 9999)) b(n), UNNEST(sequence(1, 9999)) c(n)"
)


def athena_server(weir: Weir, config: str = "") -> Server:
    """Not yet started. Its buckets are folders in `buckets`."""
    (weir.folder / "weir.yaml").write_text(KEYS + config)
    return Server(weir, "--local-buckets", "buckets")


def refusal(call: Any, *arguments: Any, **named: Any) -> str:
    """`Code: message` of a call that must fail."""
    with pytest.raises(ClientError) as caught:
        call(*arguments, **named)
    return "{Code}: {Message}".format(**caught.value.response["Error"])


def split_url(url: str) -> dict[str, str]:
    bucket, key = url.removeprefix("s3://").split("/", 1)
    return {"Bucket": bucket, "Key": key}


class Athena:
    def __init__(self, server: Server, key: str | None = None) -> None:
        keys = {"aws_access_key_id": key, "aws_secret_access_key": f"{key}-{SECRET}"} if key else {}
        self.api = server.client("athena", validate=False, **keys)
        self.s3 = server.client("s3", **keys)

    def start(self, sql: str, output: str | None = None, **more: Any) -> str:
        if output:
            more["ResultConfiguration"] = {"OutputLocation": output}
        return self.api.start_query_execution(QueryString=sql, **more)["QueryExecutionId"]

    def get(self, query: str) -> dict[str, Any]:
        return self.api.get_query_execution(QueryExecutionId=query)["QueryExecution"]

    def state(self, query: str) -> str:
        return self.get(query)["Status"]["State"]

    def wait(self, query: str, state: str = "SUCCEEDED") -> dict[str, Any]:
        wait_for(lambda: self.state(query) not in ("QUEUED", "RUNNING"), "a query")
        execution = self.get(query)
        assert execution["Status"]["State"] == state, execution["Status"]
        return execution

    def run(self, sql: str, output: str | None = None, **more: Any) -> dict[str, Any]:
        return self.wait(self.start(sql, output, **more))

    def failure(self, sql: str, output: str | None = None, **more: Any) -> dict[str, Any]:
        return self.wait(self.start(sql, output, **more), "FAILED")["Status"]["AthenaError"]

    def page(self, execution: dict[str, Any], **more: Any) -> dict[str, Any]:
        return self.api.get_query_results(QueryExecutionId=execution["QueryExecutionId"], **more)

    def rows(self, sql: str, **more: Any) -> list[list[str | None]]:
        """The first page, with its header if it has one."""
        return values(self.page(self.run(sql, **more)))

    def download(self, url: str, **more: Any) -> bytes:
        return self.s3.get_object(**split_url(url), **more)["Body"].read()


def values(page: dict[str, Any]) -> list[list[str | None]]:
    return [[d.get("VarCharValue") for d in row["Data"]] for row in page["ResultSet"]["Rows"]]
