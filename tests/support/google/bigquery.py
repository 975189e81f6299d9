"""BigQuery: datasets, tables, their rows, and extract jobs."""

import gzip
import re
import threading
import time
from dataclasses import dataclass, field
from typing import Any

from .rows import Field, Row, extracted_line, listed_row
from .storage import Object, Storage, page_position, page_token
from .tokens import EMAIL
from .wire import Refusal, Reply, Request, json_reply

MOST_ROWS = 100_000
DEFAULT_TABLES = 50


def milliseconds() -> int:
    return time.time_ns() // 1_000_000


@dataclass
class Table:
    fields: list[Field]
    rows: list[Row] = field(repr=False)
    shards: int | list[bytes] = field(repr=False)
    """How many files an extract deals the rows into, or those files, gzipped."""
    num_rows: int
    created: int
    modified: int
    extra: dict[str, Any]
    """More for tables.get to say, such as `streamingBuffer` or another `type`."""

    def files(self, compressed: bool) -> list[bytes]:
        if isinstance(self.shards, list):
            return self.shards if compressed else [gzip.decompress(file) for file in self.shards]
        lines = [extracted_line(self.fields, row) for row in self.rows]
        texts = [b"".join(lines[first :: self.shards]) for first in range(self.shards)]
        return [gzip.compress(text, 1, mtime=0) for text in texts] if compressed else texts


@dataclass
class Dataset:
    location: str
    tables: dict[str, Table] = field(default_factory=dict)
    created: int = field(default_factory=milliseconds)


@dataclass
class Job:
    reference: dict[str, str]
    configuration: dict[str, Any]
    polls_left: int
    state: str = "PENDING"
    error: dict[str, str] | None = None
    statistics: dict[str, Any] = field(default_factory=dict)


class BigQuery:
    def __init__(self, storage: Storage) -> None:
        self.storage, self.lock = storage, threading.RLock()
        self.base = f"{storage.url}/bigquery/v2/projects"
        self.datasets: dict[tuple[str, str], Dataset] = {}
        self.jobs: dict[tuple[str, str], Job] = {}
        self.page_size = MOST_ROWS
        """The most tables or rows in one reply."""
        self.job_polls = 2
        """A job runs when it is asked about for this time. With 0 it runs as it is inserted."""
        self.job_failures: list[str] = []
        """The reasons for which the next jobs fail, each after writing its first file."""

    def dataset(self, project: str, name: str) -> Dataset:
        if found := self.datasets.get((project, name)):
            return found
        raise Refusal(404, "notFound", f"Not found: Dataset {project}:{name}")

    def table(self, project: str, dataset: str, name: str) -> Table:
        if found := self.dataset(project, dataset).tables.get(name):
            return found
        raise Refusal(404, "notFound", f"Not found: Table {project}:{dataset}.{name}")

    def get_dataset(self, _: Request, project: str, name: str) -> Reply:
        found = self.dataset(project, name)
        resource = {
            "kind": "bigquery#dataset",
            "etag": page_token(str(found.created)),
            "id": f"{project}:{name}",
            "selfLink": f"{self.base}/{project}/datasets/{name}",
            "datasetReference": {"datasetId": name, "projectId": project},
            "creationTime": str(found.created),
            "lastModifiedTime": str(found.created),
            "location": found.location,
            "type": "DEFAULT",
        }
        return json_reply(resource)

    def summary(self, project: str, dataset: str, name: str, table: Table) -> dict[str, Any]:
        return {
            "kind": "bigquery#table",
            "id": f"{project}:{dataset}.{name}",
            "tableReference": {"projectId": project, "datasetId": dataset, "tableId": name},
            "type": table.extra.get("type", "TABLE"),
            "creationTime": str(table.created),
        }

    def list_tables(self, request: Request, project: str, dataset: str) -> Reply:
        tables, after = self.dataset(project, dataset).tables.copy(), page_position(request)
        names = sorted(name for name in tables if name > after)
        page = names[: min(request.number("maxResults") or DEFAULT_TABLES, self.page_size)]
        reply: dict[str, Any] = {"kind": "bigquery#tableList", "etag": page_token(after)}
        if len(page) < len(names):
            reply["nextPageToken"] = page_token(page[-1])
        if page:
            reply["tables"] = [self.summary(project, dataset, name, tables[name]) for name in page]
        return json_reply(reply | {"totalItems": len(tables)})

    def get_table(self, _: Request, project: str, dataset: str, name: str) -> Reply:
        table = self.table(project, dataset, name)
        details = {
            "etag": page_token(str(table.modified)),
            "selfLink": f"{self.base}/{project}/datasets/{dataset}/tables/{name}",
            "schema": {"fields": table.fields},
            "numBytes": str(table.num_rows * 8 * len(table.fields)),
            "numLongTermBytes": "0",
            "numRows": str(table.num_rows),
            "lastModifiedTime": str(table.modified),
            "location": self.dataset(project, dataset).location,
        }
        return json_reply(self.summary(project, dataset, name, table) | details | table.extra)

    def list_rows(self, request: Request, project: str, dataset: str, name: str) -> Reply:
        table = self.table(project, dataset, name)
        first = int(page_position(request) or request.number("startIndex") or 0)
        most = request.number("maxResults")
        end = first + min(MOST_ROWS if most is None else most, self.page_size)
        selected = request.query.get("selectedFields", "")
        fields = [f for f in table.fields if not selected or f["name"] in selected.split(",")]
        as_int64 = request.query.get("formatOptions.useInt64Timestamp", "").lower() == "true"
        reply: dict[str, Any] = {
            "kind": "bigquery#tableDataList",
            "etag": page_token(str(table.modified)),
            "totalRows": str(table.num_rows),
        }
        if end < len(table.rows):
            reply["pageToken"] = page_token(str(end))
        if rows := table.rows[first:end]:
            reply["rows"] = [listed_row(fields, row, as_int64) for row in rows]
        return json_reply(reply)

    def extract(self, job: Job) -> None:
        asked = job.configuration["extract"]
        project, dataset, name = (
            asked["sourceTable"][f"{p}Id"] for p in ("project", "dataset", "table")
        )
        table, location = self.table(project, dataset, name), job.reference["location"]
        if self.dataset(project, dataset).location != location:
            message = f"Not found: Dataset {project}:{dataset} was not found in location {location}"
            raise Refusal(404, "notFound", message)
        uri = re.fullmatch(r"gs://([^/*]+)/([^*]*\*?[^*/]*)", asked["destinationUris"][0])
        if not uri or asked.get("destinationFormat") != "NEWLINE_DELIMITED_JSON":
            raise Refusal(400, "invalid", "Invalid extract destination URI or format.")
        files = table.files(asked.get("compression") == "GZIP")
        if "*" not in uri[2]:
            files = [b"".join(files)]
        for number, data in enumerate(files):
            self.storage.store(Object(uri[1], uri[2].replace("*", f"{number:012}"), data))
            if self.job_failures:
                raise Refusal(500, self.job_failures.pop(0), "The job encountered an error.")
        job.statistics["extract"] = {"destinationUriFileCounts": [str(len(files))]}

    def advance(self, job: Job) -> None:
        if job.state == "DONE" or job.polls_left > 0:
            return
        job.statistics["startTime"] = str(milliseconds())
        try:
            self.extract(job)
        except Refusal as refusal:
            job.error = {"reason": refusal.reason, "message": refusal.message}
        job.state, job.statistics["endTime"] = "DONE", str(milliseconds())

    def job_resource(self, job: Job) -> dict[str, Any]:
        project, name, location = (job.reference[k] for k in ("projectId", "jobId", "location"))
        errors = {"errorResult": job.error, "errors": [job.error]} if job.error else {}
        return {
            "kind": "bigquery#job",
            "etag": page_token(job.state),
            "id": f"{project}:{location}.{name}",
            "selfLink": f"{self.base}/{project}/jobs/{name}?location={location}",
            "user_email": EMAIL,
            "configuration": job.configuration | {"jobType": "EXTRACT"},
            "jobReference": job.reference,
            "statistics": job.statistics,
            "status": errors | {"state": job.state},
        }

    def insert_job(self, request: Request, project: str) -> Reply:
        body = request.json()
        try:
            source = body["configuration"]["extract"]["sourceTable"]
            name = body["jobReference"]["jobId"]
        except KeyError as missing:
            raise Refusal(400, "required", f"Required parameter is missing: {missing}") from None
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,1024}", name):
            raise Refusal(400, "invalid", f'Invalid job ID "{name}".')
        dataset = self.dataset(source["projectId"], source["datasetId"])
        location = body["jobReference"].get("location") or dataset.location
        reference = {"projectId": project, "jobId": name, "location": location}
        with self.lock:
            if (project, name) in self.jobs:
                raise Refusal(409, "duplicate", f"Already Exists: Job {project}:{location}.{name}")
            job = self.jobs[project, name] = Job(reference, body["configuration"], self.job_polls)
            job.statistics["creationTime"] = str(milliseconds())
            self.advance(job)
            return json_reply(self.job_resource(job))

    def job(self, request: Request, project: str, name: str) -> Job:
        job, given = self.jobs.get((project, name)), request.query.get("location")
        if job and job.reference["location"] in ([given] if given else ["US", "EU"]):
            return job
        raise Refusal(404, "notFound", f"Not found: Job {project}:{name}")

    def get_job(self, request: Request, project: str, name: str) -> Reply:
        with self.lock:
            job = self.job(request, project, name)
            if job.state != "DONE":
                job.state, job.polls_left = "RUNNING", job.polls_left - 1
            self.advance(job)
            return json_reply(self.job_resource(job))

    def cancel_job(self, request: Request, project: str, name: str) -> Reply:
        if request.body:
            raise Refusal(400, "invalid", "The request body must be empty.")
        with self.lock:
            job = self.job(request, project, name)
            if job.state != "DONE":
                job.state = "DONE"
                job.error = {"reason": "stopped", "message": "Job execution was cancelled."}
            return json_reply({"kind": "bigquery#jobCancelResponse", "job": self.job_resource(job)})
