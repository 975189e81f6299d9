"""Dashboards as the catalog stores them: revisions, limits, keys, migration and restore."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing

from support.dashboards import create, definition, tile

KEYS = "keys:\n  analyst: {role: read, secret: read-secret}\n"
READER = "analyst:read-secret"


def address(dashboard):
    return f"/api/dashboard?id={dashboard['id']}&revision={dashboard['revision']}"


def body(name, *tiles, **more):
    return json.dumps({"name": name, "definition": definition(*tiles, **more)})


def names(server, **options):
    listed = server.request("GET", "/api/dashboards", **options).json["dashboards"]
    return [dashboard["name"] for dashboard in listed]


def test_a_stale_change_is_refused(server):
    first = create(server, "b'); --", tile("SELECT 1 AS n"))
    create(server, "A")
    assert names(server) == ["A", "b'); --"]
    assert server.request("GET", address(first)).json == first
    assert first["definition"] == definition(tile("SELECT 1 AS n"))

    second = server.request("PUT", address(first), body("renamed")).json
    server.request("PUT", address(first), body("stale"), status=409)
    server.request("DELETE", address(first), status=409)
    assert server.request("GET", address(first)).json == second
    assert (second["name"], second["revision"]) == ("renamed", 2)

    server.request("DELETE", address(second))
    server.request("GET", address(second), status=404)
    server.request("PUT", address(second), body("gone"), status=404)
    assert names(server) == ["A"]


def test_a_read_key_only_views(weir, serve):
    weir.write("weir.yaml", KEYS)
    server = serve()
    made = create(server, "a")
    assert server.request("GET", address(made), token=READER).json == made
    server.request("POST", "/api/dashboards", body("b"), token=READER, status=403)
    server.request("PUT", address(made), body("b"), token=READER, status=403)
    server.request("DELETE", address(made), token=READER, status=403)
    server.request("GET", "/api/dashboards", token="", status=401)
    assert names(server, token=READER) == ["a"]


def test_limits_and_malformed_definitions(server):
    good = tile("SELECT 1")
    many = [good | {"id": str(n)} for n in range(51)]
    cases = {
        "JSON object": "[]",
        "not found: definition": '{"name": "a"}',
        "name must have from 1 to 200": body("é" * 201),
        "format must be 1": body("a", format=2),
        "from 5 to 86400": body("a", refresh_seconds=1),
        "at most 50": body("a", *many),
        "tile 2: another tile has its id": body("a", good, good),
        "title must have": body("a", good | {"title": ""}),
        "sql must have from 1 to 65536": body("a", tile("x" * 65537)),
        "dialect": body("a", good | {"query": good["query"] | {"dialect": "cobol"}}),
        "width must be from 1 to 12": body("a", good | {"width": 13}),
        "height must be from 1 to 8": body("a", good | {"height": 0}),
        "pie": body("a", tile("SELECT 1", kind="pie")),
        "y a list of names": body("a", tile("SELECT 1", y=[1])),
        "colour": body("a", good | {"colour": "red"}),
    }
    for words, sent in cases.items():
        assert words in server.request("POST", "/api/dashboards", sent, status=400).json["error"]
    assert names(server) == []

    create(server, "é" * 200, *many[:50])
    for n in range(199):
        create(server, str(n))
    refusal = server.request("POST", "/api/dashboards", body("a"), status=400)
    assert "200 dashboards" in refusal.json["error"]


def test_they_come_back_with_a_restore(weir, server):
    made = create(server, "kept", tile("SELECT 1 AS n"))
    weir("backup", "b")
    server.stop()
    shutil.rmtree(weir.folder / "weir-lake")
    weir("restore", "b")
    assert server.start().request("GET", address(made)).json == made


def make_format_1(path):
    with closing(sqlite3.connect(path)) as catalog:
        catalog.executescript(
            "DROP TABLE dashboards; DROP INDEX tables_by_name; DROP INDEX tables_by_location;"
            "UPDATE format SET version = 1"
        )


def test_a_lake_of_format_1_is_migrated(weir, serve):
    def layout(name):
        with closing(sqlite3.connect(weir.folder / "weir-lake" / name)) as catalog:
            tables = set(catalog.execute("SELECT sql FROM sqlite_master"))
            return tables, catalog.execute("SELECT version FROM format").fetchall()

    weir.write("t.json", '{"n": 7}')
    weir("load", "t", "t.json")
    new = layout("catalog.sqlite")
    make_format_1(weir.folder / "weir-lake/catalog.sqlite")
    old = layout("catalog.sqlite")

    server = serve()
    create(server, "a")
    assert server.request("POST", "/sql", "SELECT n FROM t").json == {"n": 7}
    assert (layout("catalog.sqlite"), layout("catalog.sqlite.format-1")) == (new, old)


def test_a_backup_of_format_1_is_restored(weir, serve):
    weir.write("t.json", '{"n": 7}')
    weir("load", "t", "t.json")
    weir("backup", "b")
    shutil.rmtree(weir.folder / "weir-lake")
    manifest, objects = weir.folder / "b/manifests/00000001", weir.folder / "b/objects"
    entries = [json.loads(line) for line in manifest.read_text().splitlines()[:-1]]
    [entry] = [each for each in entries if each.get("path") == "catalog.sqlite"]
    older = shutil.copyfile(objects / entry["sha256"], weir.folder / "older")
    make_format_1(older)
    entry |= {
        "sha256": hashlib.sha256(older.read_bytes()).hexdigest(),
        "size": older.stat().st_size,
    }
    older.rename(objects / entry["sha256"])
    text = "".join(json.dumps(each) + "\n" for each in entries)
    manifest.write_text(f'{text}"{hashlib.sha256(text.encode()).hexdigest()}"\n')

    weir("restore", "b")
    assert not list(weir.folder.glob("weir-lake/restoring*"))
    server = serve()
    create(server, "a")
    assert server.request("POST", "/sql", "SELECT n FROM t").json == {"n": 7}
