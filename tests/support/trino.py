"""A real Trino on free loopback ports, whose `hive` catalog is weir's Glue API."""

import http.client
import json
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from support.minio import free_port
from support.program import HANG_SECONDS, ROOT

ENGINES = ROOT / ".env" / "engines"
HOME = ENGINES / "opt" / "trino-server"
START_SECONDS = 600
JVM_OPTIONS = (
    "-Xmx1G",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:ReservedCodeCacheSize=256M",
    "-Djdk.attach.allowAttachSelf=true",
    "-Dfile.encoding=UTF-8",
    "-Duser.timezone=UTC",
    "-Dcom.amazonaws.sdk.disableEc2Metadata=true",
    "-Daws.disableEc2Metadata=true",
)


class TrinoError(Exception):
    """Trino refused a query, or the query failed."""


@dataclass(frozen=True)
class Answer:
    names: list[str]
    types: list[str]
    rows: list[list[Any]]
    """As Trino's protocol has them: decimals and times are text, and binary is base64."""


def request(url: str, method: str = "GET", body: str | None = None, **headers: str) -> Any:
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=HANG_SECONDS)
    try:
        sent = {f"X-Trino-{name.replace('_', '-')}": text for name, text in headers.items()}
        connection.request(method, parts.path, body and body.encode(), sent)
        response = connection.getresponse()
        content = response.read()
    finally:
        connection.close()
    if response.status != 200:
        raise ConnectionError(f"{response.status} from {url}: {content!r}")
    return json.loads(content)


def run_query(url: str, sql: str, schema: str = "default") -> Answer:
    session = {"User": "weir", "Catalog": "hive", "Schema": schema, "Time_Zone": "UTC"}
    session["Client_Capabilities"] = "PARAMETRIC_DATETIME"
    page = request(f"{url}/v1/statement", "POST", sql, **session)
    rows = page.get("data", [])
    while "nextUri" in page:
        page = request(page["nextUri"], **session)
        rows += page.get("data", [])
    if "error" in page:
        raise TrinoError(page["error"]["message"])
    columns = page.get("columns", [])
    return Answer([c["name"] for c in columns], [c["type"] for c in columns], rows)


def hive_catalog(glue: Mapping[str, str], s3: Mapping[str, str]) -> dict[str, str]:
    """From the `env` of a Server and that of a Minio."""
    return {
        "connector.name": "hive",
        "hive.metastore": "glue",
        "hive.metastore.glue.region": glue["AWS_REGION"],
        "hive.metastore.glue.endpoint-url": glue["WEIR_URL"],
        "hive.metastore.glue.aws-access-key": glue["AWS_ACCESS_KEY_ID"],
        "hive.metastore.glue.aws-secret-key": glue["AWS_SECRET_ACCESS_KEY"],
        "hive.s3.endpoint": s3["AWS_ENDPOINT_URL_S3"],
        "hive.s3.region": s3["AWS_REGION"],
        "hive.s3.path-style-access": "true",
        "hive.s3.aws-access-key": s3["AWS_ACCESS_KEY_ID"],
        "hive.s3.aws-secret-key": s3["AWS_SECRET_ACCESS_KEY"],
    }


def write_properties(path: Path, properties: Mapping[str, object]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))


class Trino:
    """A coordinator and a worker, or with `one_node` a coordinator that does the work too.

    `with Trino(folder, hive_catalog(server.env, minio.env)) as trino: trino.query("SELECT 1")`
    """

    def __init__(self, folder: Path, catalog: Mapping[str, str], *, one_node: bool = False) -> None:
        self.folder, self.catalog, self.one_node = folder, catalog, one_node
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.nodes: dict[Path, subprocess.Popen[bytes]] = {}

    def query(self, sql: str, schema: str = "default") -> Answer:
        return run_query(self.url, sql, schema)

    def start_node(self, name: str, port: int, settings: Mapping[str, str]) -> None:
        folder = self.folder / name
        config = {
            "node.environment": "test",
            "node.id": name,
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "http-server.http.port": port,
            "http-server.log.enabled": "false",
            "discovery.uri": self.url,
            "plugin.dir": folder / "plugin",
        }
        write_properties(folder / "etc" / "config.properties", config | dict(settings))
        for catalog in ("hive", "awsdatacatalog"):
            write_properties(folder / "etc" / "catalog" / f"{catalog}.properties", self.catalog)
        (folder / "plugin").mkdir()
        (folder / "plugin" / "hive").symlink_to(HOME / "plugin" / "hive")
        command = [ENGINES / "bin" / "java", *JVM_OPTIONS, "-cp", HOME / "lib" / "*"]
        command += ["-Dconfig=etc/config.properties", "io.trino.server.TrinoServer"]
        env = {"HOME": str(folder), "LANG": "C.UTF-8", "AWS_EC2_METADATA_DISABLED": "true"}
        log_path = folder / "server.log"
        with log_path.open("wb") as log:
            self.nodes[log_path] = subprocess.Popen(
                command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def is_ready(self) -> bool:
        for log_path, process in self.nodes.items():
            log = log_path.read_text(errors="replace")
            assert process.poll() is None, log[-8000:]
            if "SERVER STARTED" not in log:
                return False
        try:
            active = self.query("SELECT node_id FROM system.runtime.nodes WHERE state = 'active'")
        except (OSError, TrinoError):
            return False
        return len(active.rows) == len(self.nodes)

    def start(self) -> Self:
        works = {"node-scheduler.include-coordinator": str(self.one_node).lower()}
        self.start_node("coordinator", self.port, {"coordinator": "true"} | works)
        if not self.one_node:
            self.start_node("worker", free_port(), {"coordinator": "false"})
        deadline = time.monotonic() + START_SECONDS
        while not self.is_ready():
            assert time.monotonic() < deadline, "gave up waiting for Trino"
            time.sleep(0.5)
        return self

    def stop(self) -> None:
        while self.nodes:
            _, process = self.nodes.popitem()
            process.kill()
            process.wait()

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_: object) -> None:
        self.stop()
