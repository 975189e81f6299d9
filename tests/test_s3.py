"""Buckets as inputs, outputs and the homes of tables: on MinIO, checked with boto3, and on disk."""

import gzip
import io
import json
import os
import random
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow.parquet as pq
import pytest

from support.lake import lines, listed_ids, tables
from support.minio import KEY_ID, SECRET, Bucket, Minio
from support.server import wait_for

ODD_TEXTS = ["a b", "日本語", "50%", "%41", "x=y", "a+b", "q?x=1&y#z", "<'\">", "[a]*"]


class LocalBucket:
    """The same interface as Bucket, for a lake with local buckets."""

    url = "s3://logs"

    def __init__(self, weir):
        self.weir, self.folder = weir, weir.folder / "buckets" / "logs"
        weir.write("local.yaml", "local-buckets: buckets")
        weir("load", "first", "-", "--config", "local.yaml", stdin=lines([0]))

    def put(self, key, content):
        self.weir.write(f"buckets/logs/{key}", content)

    def get(self, key):
        return (self.folder / key).read_bytes()

    def keys(self, prefix=""):
        files = (path for path in self.folder.rglob("*") if path.is_file())
        found = (str(path.relative_to(self.folder)) for path in files)
        return sorted(key for key in found if key.startswith(prefix))


@pytest.fixture(params=["minio", "local"])
def any_bucket(request, weir):
    return request.getfixturevalue("bucket") if request.param == "minio" else LocalBucket(weir)


def stored_ids(bucket, prefix=""):
    keys = [key for key in bucket.keys(prefix) if key.endswith(".parquet")]
    parts = [pq.read_table(io.BytesIO(bucket.get(key)), columns=["id"]) for key in keys]
    return sorted(number for part in parts for number in part["id"].to_pylist())


def converted_ids(weir, *inputs, **options):
    output = weir("convert", *inputs, "-o", "-", **options).stdout
    return pq.read_table(io.BytesIO(output))["id"].to_pylist()


def rows(weir, sql, **options):
    answer = weir("query", "--format", "jsonl", sql, **options).out
    return [tuple(json.loads(line).values()) for line in answer.splitlines()]


def test_inputs_are_objects_prefixes_and_globs(weir, any_bucket):
    keys = ["in/a.json", "in/b.gz", "in/day=1/c.json", "in/day=1/deep/d.json", "in2/e.json"]
    for number, key in enumerate(keys):
        text = lines([number]).encode()
        any_bucket.put(key, gzip.compress(text) if key.endswith(".gz") else text)
    for key in ("in/.hidden.json", "in/.git/x.json", "in/out.rejects.jsonl"):
        any_bucket.put(key, lines([99]))
    any_bucket.put("in/_SUCCESS", "")
    for patterns, expected in [
        (["/in/a.json"], [0]),
        (["/in"], [0, 1, 2, 3]),
        ([""], [0, 1, 2, 3, 4]),
        (["/in*/*.json"], [0, 4]),
        (["/in/**/*.json"], [0, 2, 3]),
        (["/in/day=?"], [2, 3]),
        (["/in/b.gz", "/in/"], [1, 0, 2, 3]),
    ]:
        assert converted_ids(weir, *(any_bucket.url + end for end in patterns)) == expected
    for end in ("/i", "/in/*.csv", "/nothing/"):
        assert "no object matches" in weir("schema", any_bucket.url + end, status=1).err


def test_odd_keys_are_read_and_named(weir, any_bucket):
    for number, text in enumerate(ODD_TEXTS):
        any_bucket.put(f"in/{text}.json", lines([number]))
    weir("convert", f"{any_bucket.url}/in/", "-o", "out/", "--partition-by", "from=$path")
    table = pq.read_table(weir.folder / "out")
    found = sorted(zip(table["id"].to_pylist(), table["from"].to_pylist(), strict=True))
    assert found == [(n, f"{any_bucket.url}/in/{text}.json") for n, text in enumerate(ODD_TEXTS)]
    assert converted_ids(weir, f"{any_bucket.url}/in/[a]*.json") == [len(ODD_TEXTS) - 1]


def test_more_keys_than_a_page(weir, bucket):
    count = 1010
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: bucket.put(f"in/{n:04} +.json", lines([n])), range(count)))
    assert converted_ids(weir, f"{bucket.url}/in/") == list(range(count))


def test_a_large_object_in_ranges_and_in_parts(weir, bucket):
    noise = random.Random(1)
    texts = [noise.randbytes(500).hex() for _ in range(20_000)]
    records = [json.dumps({"id": number, "text": text}) for number, text in enumerate(texts)]
    records.insert(15_000, "{broken")
    bucket.put("big.json", "\n".join(records))
    output = f"{bucket.url}/big.parquet"
    result = weir("convert", f"{bucket.url}/big.json", "-o", output, "--threads", 3, status=3)
    assert f"{bucket.url}/big.json line 15001" in result.err
    assert pq.read_table(io.BytesIO(bucket.get("big.parquet")))["text"].to_pylist() == texts
    assert "-" in bucket.client.head_object(Bucket=bucket.name, Key="big.parquet")["ETag"]
    assert json.loads(bucket.get("big.parquet.rejects.jsonl"))["record"] == "{broken"


def test_an_object_that_is_replaced_meanwhile_fails_the_run(weir, bucket):
    bucket.put("a.json", lines([1]))
    os.mkfifo(weir.folder / "pipe")
    process = weir.start("load", "t", "pipe", f"{bucket.url}/a.json", "--threads", 1)
    with (weir.folder / "pipe").open("w") as pipe:
        bucket.put("a.json", lines([2]))
        pipe.write(lines([0]))
    assert "replaced while weir was reading" in weir.finish(process, status=1).err


def test_load_skips_what_it_has_loaded(weir, any_bucket):
    any_bucket.put("in/a.json", lines([1]))
    weir("load", "t", f"{any_bucket.url}/in/")
    any_bucket.put("in/b.json", lines([2]))
    any_bucket.put("in/a.json", lines([1]))
    assert "a.json: already loaded" in weir("load", "t", f"{any_bucket.url}/in/").err
    any_bucket.put("in/a.json", lines([3]))
    assert "has changed" in weir("load", "t", f"{any_bucket.url}/in/*").err
    assert "already loaded" in weir("load", "t", f"{any_bucket.url}/in/a.json").err
    weir("load", "t", f"{any_bucket.url}/in/b.json", "--force")
    assert rows(weir, "SELECT id FROM t ORDER BY id") == [(1,), (2,), (2,), (3,)]


@pytest.mark.parametrize("end", ["/out.parquet", "/out/", ""])
def test_output_is_replaced_only_when_asked(weir, any_bucket, end):
    output = any_bucket.url + end
    weir("convert", "-", "-o", output, stdin=lines([1]) + "{broken\n", status=3)
    before = any_bucket.keys()
    assert [key for key in before if key.endswith(".rejects.jsonl")]
    assert "--overwrite" in weir("convert", "-", "-o", output, stdin=lines([2]), status=1).err
    assert (any_bucket.keys(), stored_ids(any_bucket)) == (before, [1])
    weir("convert", "-", "-o", output, "--overwrite", stdin=lines([3]))
    assert (len(any_bucket.keys()), stored_ids(any_bucket)) == (1, [3])


def test_overwrite_spares_inputs_and_the_files_of_others(weir, any_bucket):
    any_bucket.put("out/notes.txt", "mine")
    any_bucket.put("a.parquet", lines([1]))
    source = f"{any_bucket.url}/a.parquet"
    result = weir("convert", source, "-o", f"{any_bucket.url}/out/", "--overwrite", status=1)
    assert "which weir did not write" in result.err
    assert "is an input" in weir("convert", source, "-o", source, "--overwrite", status=2).err
    assert any_bucket.keys() == ["a.parquet", "out/notes.txt"]


def test_a_failed_upload_leaves_the_old_output(weir, bucket):
    output = bucket.url + "/" + ("p" * 200 + "/") * 4
    options = ("-o", output, "--partition-by", "k", "--overwrite")
    weir("convert", "-", *options, stdin=lines([0], k="old"))
    records = "".join(lines([n], k=str(n)) for n in range(1, 6)) + lines([6], k="x" * 220)
    assert "at most 1024 bytes" in weir("convert", "-", *options, stdin=records, status=1).err
    assert stored_ids(bucket) == [0]


def test_sql_reads_and_writes_objects(weir, any_bucket):
    url = any_bucket.url
    weir("query", "SELECT range AS id FROM range(3)", "-o", f"{url}/it's/a.parquet")
    weir("query", "SELECT 7 AS id", "-o", f"{url}/it's/b.csv")
    assert any_bucket.get("it's/b.csv").split() == [b"id", b"7"]
    sql = (
        f"SELECT sum(id)::int FROM '{url}/it''s/*.parquet'; FROM read_csv(['{url}/it''s/b.csv']);"
        f"SELECT '{url}/x' IS DISTINCT FROM '{url}/x'"
    )
    assert rows(weir, sql) == [(3,), (7,), (False,)]


def test_a_table_in_a_bucket(weir, any_bucket):
    location = f"{any_bucket.url}/my [1]? tables/t"
    records = "".join(lines([n], k=text, x=1) for n, text in enumerate(ODD_TEXTS))
    weir("load", "t", "-", "--location", f"{location}/", "--partition-by", "k", stdin=records)
    assert "Widened x" in weir("load", "t", "-", stdin=lines([20], k="new", x=0.5)).err
    weir("load", "t", "-", "--overwrite", stdin=lines([21], k="new", x=2))
    assert stored_ids(any_bucket, "my [1]? tables/t/k=") == [*range(len(ODD_TEXTS)), 21]
    expected = [*((text, 1) for text in ODD_TEXTS), ("new", 2)]
    assert rows(weir, "SELECT k, x FROM t ORDER BY id") == expected
    assert rows(weir, "SELECT id FROM t WHERE k = '50%'") == [(2,)]
    assert tables(weir)["t"]["location"] == location

    any_bucket.put(any_bucket.keys()[0], "damaged")
    result = weir("status", "--check", status=1)
    assert "1 file is missing or changed" in result.out + result.err


def test_a_key_is_never_taken_for_a_glob_or_for_options(weir, bucket):
    weir("load", "t", "-", "--location", f"{bucket.url}/t?s3_region=x", stdin=lines([1]))
    bucket.put("a.json", lines([2]))
    result = weir("query", f"FROM t JOIN '{bucket.url}/*.json' ON true", status=1)
    assert "has *, ? or [ in it" in result.err


def test_a_table_needs_a_prefix_of_its_own(weir, any_bucket):
    any_bucket.put("taken/data.json", "{}")
    weir("load", "t", "-", "--location", f"{any_bucket.url}/t", stdin=lines([1]))
    for end, status, words in [
        ("/taken", 1, "already holds files"),
        ("/t/inner", 1, "overlaps"),
        ("/t2/../t", 2, "a folder named . or .."),
    ]:
        options = ("--location", any_bucket.url + end)
        assert words in weir("load", "u", "-", *options, stdin=lines([1]), status=status).err


def test_a_load_outlasts_an_outage(weir, bucket, minio):
    weir("load", "t", "-", "--location", f"{bucket.url}/t", stdin=lines([1]))
    minio.stop()
    assert "The load is committed" in weir("load", "t", "-", stdin=lines([2])).err
    result = weir("status", "--check", status=1)
    assert "cannot be delivered" in result.out + result.err
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = {"AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        assert rows(weir, "SELECT 1", env=env) == [(1,)]
        with silent.accept()[0] as connection:
            assert connection.recv(4) == b"HEAD"
    minio.start()
    assert stored_ids(bucket) == [1]
    assert rows(weir, "SELECT id FROM t ORDER BY id") == [(1,), (2,)]
    assert stored_ids(bucket) == [1, 2]


def test_a_stream_delivers_across_an_outage(weir, bucket, minio, serve):
    weir.write(
        "weir.yaml",
        f"stores:\n {bucket.url}: {{endpoint: '{minio.url}'}}\n"
        f"tables:\n t: {{location: '{bucket.url}/t'}}\nstreams:\n s: {{table: t}}",
    )
    server = serve()
    server.post("s", lines([1]))
    server.flush("s")
    assert stored_ids(bucket) == [1]
    minio.stop()
    server.post("s", lines([2]))
    server.flush("s", status=None)
    minio.start()
    wait_for(lambda: stored_ids(bucket) == [1, 2], "the delivery")
    server.post("s", lines([3]))
    assert rows(weir, "SELECT id FROM t ORDER BY id") == [(1,), (2,), (3,)]


def test_errors_name_the_cause_and_no_secret(weir, bucket):
    bucket.put("a.json", lines([1]))
    source = f"{bucket.url}/a.json"
    wrong = "a-wrong-secret"
    for command, env, words in [
        (("schema", source), {"AWS_SECRET_ACCESS_KEY": wrong}, "SignatureDoesNotMatch"),
        (("schema", source), {"AWS_ACCESS_KEY_ID": "nobody"}, "InvalidAccessKeyId"),
        (("schema", source), {"AWS_ACCESS_KEY_ID": ""}, "no AWS credentials"),
        (("schema", source), {"AWS_ENDPOINT_URL_S3": f"http://u:{wrong}@127.0.0.1"}, "HOST"),
        (("schema", "s3://no-such-bucket/a.json"), {}, "NoSuchBucket"),
        (("convert", source, "-o", "s3://no-such-bucket/a.parquet"), {}, "NoSuchBucket"),
        (("schema", "s3:///a.json"), {}, "is not s3://BUCKET/KEY"),
        (("query", f"FROM '{source}'"), {"AWS_SECRET_ACCESS_KEY": wrong}, "403"),
        (("query", f"FROM '{source}'"), {"AWS_ACCESS_KEY_ID": ""}, "no AWS credentials"),
    ]:
        result = weir(*command, env=env, status=None)
        assert result.status in (1, 2)
        assert words in result.err
        assert wrong not in result.err
        assert SECRET not in result.err


def test_sql_does_not_show_the_secret(weir, bucket):
    bucket.put("a.json", lines([1]))
    sql = (
        f"CALL enable_logging(storage='memory'); FROM '{bucket.url}/a.json';"
        "FROM duckdb_settings(); FROM duckdb_secrets(); SELECT message FROM duckdb_logs"
    )
    shown = weir("query", "--format", "jsonl", sql).out
    assert "CREATE OR REPLACE TEMPORARY SECRET" in shown
    assert SECRET not in shown


def test_a_url_as_a_value_needs_no_credentials(weir, bucket):
    del weir.env["AWS_ACCESS_KEY_ID"]
    assert rows(weir, f"SELECT '{bucket.url}/a'") == [(f"{bucket.url}/a",)]


def test_settings_come_from_a_profile_and_from_weir_yaml(weir, bucket, minio):
    bucket.put("team/a.json", lines([1]))
    source = f"{bucket.url}/team/a.json"
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        del weir.env[name]
    keys = f"[work]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET}\n"
    weir.env["AWS_SHARED_CREDENTIALS_FILE"] = str(weir.write("credentials", keys))
    weir.env["AWS_PROFILE"] = "work"
    del weir.env["AWS_ENDPOINT_URL_S3"]
    weir.env["AWS_ENDPOINT_URL"] = minio.url
    assert converted_ids(weir, source) == [1]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere = f"127.0.0.1:{closed.getsockname()[1]}"
        weir.env["AWS_ENDPOINT_URL_S3"] = f"http://{nowhere}"
        assert nowhere in weir("schema", source, status=1).err
        weir.write("weir.yaml", f"stores:\n {bucket.url}/team: {{endpoint: '{minio.url}'}}")
        assert converted_ids(weir, source) == [1]
        assert rows(weir, f"FROM '{source}'") == [(1,)]


def test_the_metadata_service_is_left_alone_when_disabled(weir, bucket):
    del weir.env["AWS_ACCESS_KEY_ID"]
    with socket.create_server(("127.0.0.1", 0)) as service:
        address = f"http://127.0.0.1:{service.getsockname()[1]}"
        weir.env["AWS_EC2_METADATA_SERVICE_ENDPOINT"] = address
        assert "no AWS credentials" in weir("schema", f"{bucket.url}/", status=1).err
        service.setblocking(False)
        with pytest.raises(BlockingIOError):
            service.accept()


def upload_to_a_mock(weir, answers, status=0):
    """The store gives the answers in turn. Returns the run, and each upload's path and bytes."""
    uploads = []

    class Store(BaseHTTPRequestHandler):
        def answer(self, status, body):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            self.answer(200, b"<ListBucketResult></ListBucketResult>")

        def do_DELETE(self):
            self.answer(204, b"")

        def do_PUT(self):
            uploads.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
            self.answer(*answers[len(uploads) - 1])

    with ThreadingHTTPServer(("127.0.0.1", 0), Store) as store, ThreadPoolExecutor(1) as pool:
        pool.submit(store.serve_forever, 0.01)
        weir.env["AWS_ENDPOINT_URL_S3"] = f"http://127.0.0.1:{store.server_port}"
        del weir.env["AWS_MAX_ATTEMPTS"]
        try:
            output = "s3://busy/k=1.parquet"
            return weir("convert", "-", "-o", output, stdin=lines([1]), status=status), uploads
        finally:
            store.shutdown()


def test_an_error_under_status_200_is_named(weir, bucket):
    body = b"<Error><Code>InvalidPart</Code><Message>A part is gone</Message></Error>"
    run, _ = upload_to_a_mock(weir, [(200, body)], status=None)
    assert "cannot write s3://busy/k=1.parquet: A part is gone (InvalidPart)" in run.err


def test_a_busy_store_gets_the_same_bytes_again(weir, bucket):
    late = b"<Error><Code>InternalError</Code></Error>"
    _, uploads = upload_to_a_mock(weir, [(503, b""), (200, late), (200, b"")])
    assert uploads == [("/busy/k%3D1.parquet", uploads[0][1])] * 3
    assert pq.read_table(io.BytesIO(uploads[0][1]))["id"].to_pylist() == [1]


def test_tls_checks_the_certificate(weir, tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("tls"), tls=True) as secure:
        weir.env |= secure.env
        bucket = Bucket(secure)
        command = ("load", "t", "-", "--location", f"{bucket.url}/t")
        assert "AWS_CA_BUNDLE" in weir(*command, stdin=lines([1]), status=1).err
        weir.env["AWS_CA_BUNDLE"] = str(secure.certificate)
        weir(*command, stdin=lines([1]))
        assert stored_ids(bucket) == [1]
        assert rows(weir, "SELECT id FROM t") == [(1,)]


def test_a_signal_ends_the_wait_for_a_silent_store(weir, bucket):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = {"AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        process = weir.start("schema", f"{bucket.url}/a.json", env=env)
        with silent.accept()[0] as connection:
            assert connection.recv(4) == b"HEAD"
            process.send_signal(signal.SIGINT)
            assert weir.finish(process, status=-signal.SIGINT).err == ""


def test_a_lake_keeps_its_local_buckets(weir):
    bucket = LocalBucket(weir)
    weir("load", "t", "-", "--location", "s3://logs/a//b", stdin=lines([1]))
    assert listed_ids(bucket.folder / "a" / "%" / "b") == [1]
    result = weir("serve", "--listen", "127.0.0.1:0", "--local-buckets", "elsewhere", status=2)
    assert "already has files at s3://logs/a//b" in result.err


def test_local_buckets_are_refused_once_real_ones_have_files(weir, bucket):
    weir("load", "t", "-", "--location", f"{bucket.url}/t", stdin=lines([1]))
    result = weir("serve", "--listen", "127.0.0.1:0", "--local-buckets", "b", status=2)
    assert "buckets are real" in result.err
    assert not (weir.folder / "b").exists()


def test_a_key_cannot_leave_a_local_bucket(weir):
    LocalBucket(weir)
    weir.write("outside.json", lines([1]))
    weir.write("buckets/logs/a.json", lines([2]))
    for url in ("s3://logs/../../outside.json", "s3://logs/../../*.json"):
        assert "no object matches" in weir("schema", url, status=1).err
        assert "No files found" in weir("query", f"FROM '{url}'", status=1).err
    assert "is not s3://BUCKET/KEY" in weir("schema", "s3://../outside.json", status=2).err
