"""`weir export terraform`, and with the marker `tofu` OpenTofu and the real provider, offline."""

import json
import re
from collections.abc import Callable
from typing import Any

import pytest

from support.glue import select
from support.minio import Bucket, free_port
from support.moto import Moto
from support.program import Result, Weir
from support.server import Server
from support.tofu import Tofu

ROWS = (
    '{"Shop": "a/b", "ts": "2009-03-04T05:00:00Z", "on": "2024-02-29", "ok": true, "n": 1}\n'
    '{"Shop": "c", "ts": "2024-12-31T23:00:00Z", "on": "2011-01-01", "ok": false, "n": 2}\n'
)
BY_DAY = "--partition-time=ts:day"
PROVIDER = """terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}
provider "aws" {
  skip_metadata_api_check = true
  s3_use_path_style       = true
}
"""
AWKWARD = 'a${b}%{c} $${d} %%{e} "q" \\ * ? 東京 $'


def export(weir: Weir, table: str, *options: str, rows: str = ROWS, key: str = "") -> Result:
    if not (weir.folder / "weir.yaml").exists():
        weir.write("weir.yaml", "local-buckets: buckets\n")
    weir("load", table, "-", "--location", f"s3://data/{key or table}", *options, stdin=rows)
    return weir("export", "terraform", table)


def template(module: Result) -> str | None:
    found = re.search(r'"storage.location.template" *= "\$\{local.location\}/(.*)"', module.out)
    return found and found[1].replace("$$", "$")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--partition-time=ts:month", "year=${year}/month=${month}/"),
        ("--partition-by=Day:date=.on --partition-by=ok", "Day=${day}/ok=${ok}/"),
        (
            "--partition-time=ts:day --prefix=v/!{timestamp:'y'yyyy/MM-dd}/!{firehose:random-string}",
            "v/y${year}/${month}-${day}/",
        ),
    ],
)
def test_keys_that_can_be_foreseen_are_projected(weir: Weir, options: str, expected: str) -> None:
    module = export(weir, "t", *options.split())
    assert template(module) == expected
    assert "aws_glue_partition" not in module.out
    assert not module.err


@pytest.mark.parametrize(
    ("options", "rows", "reason"),
    [
        ("--partition-by=Shop --partition-time=ts:day", ROWS, "values of shop cannot be foreseen"),
        ("--partition-time=ts:day", ROWS + '{"n": 3}', "would hide the rows of year=__HIVE"),
        ("--partition-time=ts:day --prefix=!{timestamp:yyyy/DDD}/", ROWS, "do not spell out"),
    ],
)
def test_other_partitions_are_registered(weir: Weir, options: str, rows: str, reason: str) -> None:
    module = export(weir, "t", *options.split(), rows=rows)
    assert reason in module.err
    assert template(module) is None
    assert module.out.count("{ values = [") == len(rows.splitlines())


@pytest.mark.parametrize(
    ("row", "hidden"),
    [('{"n": 3}', "year=__HIVE_DEFAULT_PARTITION__"), ('{"ts": "1999-01-01"}', "year=1999")],
)
def test_status_tells_of_a_later_partition_that_is_hidden(
    weir: Weir, row: str, hidden: str
) -> None:
    export(weir, "t", BY_DAY)
    weir("load", "t", "-", stdin='{"ts": "2010-01-01"}')
    weir("status", "--check")
    weir("load", "t", "-", stdin=row)
    assert f"hides the rows of {hidden}" in weir("status", "--check", status=1).err
    weir("export", "terraform", "t")
    weir("status", "--check")
    weir("query", "DROP TABLE t")


def test_a_table_that_is_not_on_s3_needs_a_bucket(weir: Weir) -> None:
    weir("load", "web.t", "-", stdin=ROWS)
    module = weir("export", "terraform", "web.t")
    assert "s3://BUCKET/web/t/" in module.err
    assert str(weir.folder) not in module.out
    assert not re.search(r'variable "bucket" \{[^}]*default', module.out)


def test_what_has_no_files_is_refused(weir: Weir) -> None:
    weir("query", "CREATE VIEW v AS SELECT 1 AS n")
    assert "is a view" in weir("export", "terraform", "v", status=2).err
    assert "for bigquery" in weir("export", "terraform", "v", "--raw", "gs://b", status=2).err


def export_mixed(weir: Weir, serve: Callable[..., Server]) -> Result:
    """A table with a description, and a partition in a format of its own."""

    def storage(serde: str, **parameters: str) -> dict[str, Any]:
        return {
            "Columns": [{"Name": "n", "Type": "bigint"}],
            "Location": "s3://data/mixed/",
            "InputFormat": f"{serde}.Reader",
            "SerdeInfo": {"SerializationLibrary": serde, "Parameters": parameters},
        }

    weir.write("weir.yaml", "local-buckets: buckets\n")
    glue = serve().client("glue")
    usual = storage("org.openx.data.jsonserde.JsonSerDe", paths="n")
    table = {"Name": "mixed", "Description": 'The "${old}" clicks', "StorageDescriptor": usual}
    table["PartitionKeys"] = [{"Name": "p", "Type": "string"}]
    glue.create_table(DatabaseName="default", TableInput=table)
    for value, own in {"same": usual, "own": storage("my.Csv", separatorChar=";")}.items():
        given = {"Values": [value], "StorageDescriptor": own | {"Location": f"s3://data/{value}/"}}
        glue.create_partition(DatabaseName="default", TableName="mixed", PartitionInput=given)
    return weir("export", "terraform", "mixed")


def test_a_description_and_a_partitions_serde_are_kept(
    weir: Weir, serve: Callable[..., Server]
) -> None:
    module = export_mixed(weir, serve).out
    assert r'description = "The \"$${old}\" clicks"' in module
    assert '{ values = ["same"], location = "s3://data/same/" }' in module
    (own,) = (line for line in module.splitlines() if '["own"]' in line)
    assert 'format = { input = "my.Csv.Reader", ' in own
    assert 'serde = "my.Csv" }, serde_parameters = { "separatorChar" = ";" } }' in own


@pytest.mark.tofu
def test_tofu_validates_a_description_and_a_partitions_serde(
    weir: Weir, serve: Callable[..., Server]
) -> None:
    tofu = Tofu(
        weir.write("tf/main.tf", export_mixed(weir, serve).out).parent,
        {"AWS_EC2_METADATA_DISABLED": "true"},
    )
    tofu("fmt", "-check", "-diff")
    tofu.init()
    assert "The configuration is valid" in tofu("validate")


@pytest.mark.tofu
def test_tofu_applies_the_modules(
    weir: Weir, moto: Moto, bucket: Bucket, serve: Callable[..., Server]
) -> None:
    weir.write("live.yaml", f"tables:\n  live: {{location: {bucket.url}/live, publish: glue}}\n")
    live = ("--lake", "live", "--config", "live.yaml")
    weir("load", "live", "-", "--lake=live", f"--location={bucket.url}/live", BY_DAY, stdin=ROWS)
    no_glue = {"AWS_ENDPOINT_URL_GLUE": f"http://127.0.0.1:{free_port()}", "WEIR_RETRY_TIME": "0"}
    odd_folder = AWKWARD.replace("%", "")  # moto does not escape it in the policies that it returns
    odd_rows = json.dumps({"Shop": AWKWARD + "\n", "n": 1})
    modules = {
        "hours": export(weir, "hours", "--partition-time=ts:hour"),
        "days": export(weir, "days", "--partition-by=on:date", "--partition-by=ok"),
        "shops": export(weir, "shops", "--partition-by=Shop", "--format=jsonl"),
        "live": weir("export", "terraform", "live", *live, env=no_glue),
        "odd": export(weir, "odd", "--partition-by=Shop", rows=odd_rows, key=odd_folder),
        "text": export(weir, "text", "--format=csv", "--delimiter=tab"),
    }
    # No bucket may be planned or made. For its tags the provider puts the account's id before the
    # endpoint's host, and would look that name up. `validate` checks those resources all the same.
    root = PROVIDER
    for name, module in modules.items():
        guards = re.findall(r'"aws_s3\w*" "\w+" \{\s*(.*)', module.out)
        assert {" ".join(guard.split()) for guard in guards} == {
            "count = var.create_bucket ? 1 : 0"
        }
        weir.write(f"tf/{name}/main.tf", module.out)
        shared = "" if name == "hours" else "  depends_on      = [module.hours]\n"
        root += (
            f'module "{name}" {{\n  source          = "./{name}"\n{shared}'
            f"  create_bucket   = false\n  create_database = {str(not shared).lower()}\n}}\n"
        )
    folder = weir.write("tf/main.tf", root).parent
    tofu = Tofu(folder, moto.env | {"AWS_ENDPOINT_URL": moto.url})

    tofu("fmt", "-check", "-diff", "-recursive")
    tofu.init()
    tofu("validate")
    tofu("apply", "-auto-approve")

    glue, iam = moto.client("glue"), moto.client("iam")
    tables = {t["Name"]: t for t in glue.get_tables(DatabaseName="default")["TableList"]}

    def partitions(table: str) -> Any:
        return glue.get_partitions(DatabaseName="default", TableName=table)["Partitions"]

    assert tables["odd"]["StorageDescriptor"]["Location"] == f"s3://data/{odd_folder}/"
    assert [p["Values"] for p in partitions("odd")] == [[AWKWARD + "\n"]]
    assert tables["text"]["StorageDescriptor"]["SerdeInfo"]["Parameters"]["separatorChar"] == "\t"
    assert partitions("live") == []

    def rights(table: str) -> Any:
        roles = [role["RoleName"] for role in iam.list_roles()["Roles"]]
        (role,) = (name for name in roles if f"-{table}-" in name)
        return iam.get_role_policy(RoleName=role, PolicyName="write")["PolicyDocument"]["Statement"]

    literal = re.sub(r"[$*?]", r"${\g<0>}", odd_folder)
    assert [s["Resource"] for s in rights("odd")] == [
        ["arn:aws:s3:::data"],
        [f"arn:aws:s3:::data/{literal}/*"],
    ]
    assert rights("live")[2]["Resource"][2].endswith(":table/default/live")

    # weir takes over the columns, and Terraform does not take them back.
    weir("load", "live", "-", *live, stdin='{"ts": "2024-01-01T00:00:00Z", "new": 1}')
    published = glue.get_table(DatabaseName="default", Name="live")["Table"]
    assert {"Name": "new", "Type": "bigint"} in published["StorageDescriptor"]["Columns"]
    assert published["Parameters"]["projection.year.range"] == "2009,NOW+1YEARS"
    assert len(partitions("live")) == 3
    weir("load", "live", "-", *live, stdin='{"n": 4}')
    published = glue.get_table(DatabaseName="default", Name="live")["Table"]
    assert published["Parameters"]["projection.enabled"] == "false"
    tofu("plan", "-detailed-exitcode", "-target=module.live.aws_glue_catalog_table.this")

    # Another lake reads the files by these definitions alone, as Athena would.
    query = "SELECT * FROM {} ORDER BY n"
    expected = {name: select(weir, query.format(name)) for name in ("hours", "days", "shops")}
    weir.env["WEIR_LAKE"] = "other"
    other = serve().client("glue")
    other.create_database(DatabaseInput={"Name": "copy"})
    for name, rows in expected.items():
        kept = ("Name", "Parameters", "PartitionKeys", "StorageDescriptor")
        other.create_table(DatabaseName="copy", TableInput={k: tables[name][k] for k in kept})
        for p in partitions(name):
            given = {k: p[k] for k in ("Values", "StorageDescriptor")}
            other.create_partition(DatabaseName="copy", TableName=name, PartitionInput=given)
        lowered = [{key.lower(): value for key, value in row.items()} for row in rows]
        assert select(weir, query.format(f"copy.{name}")) == lowered
