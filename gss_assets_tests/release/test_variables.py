"""Each of the release's variables is still read: a bad value is refused by name, or a good one takes effect."""

import json
import os
import runpy
import socket
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest
from click.testing import CliRunner

import gss_assets
from gss_assets.cli import main
from gss_assets_tests.release import shop, surface
from gss_assets_tests.release.restoring import restore
from gss_assets_tests.support import databricks, entra
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.postgres import free_port, sql
from gss_assets_tests.support.remote_services import remote_services
from gss_assets_tests.support.stand_in import DROP, Reply, StandIn

BAD = "not valid"
REMOTE = """
workspaces:
  adb-pro: {engine: databricks, url: "%s", tenant_id: %s, client_id: %s}
pipelines:
  copy: {engine: fabric, group_id: space, pipeline_id: item}
  clean: {engine: databricks, workspace_key: adb-pro, path: /Shared/clean, parameters: {job_id: 7}}
datasets: [{pipeline: copy, dataset: raw}, {pipeline: clean, dataset: tidy}]
groups:
  fabric: {targets: [{pipeline: copy}]}
  databricks: {targets: [{pipeline: clean}]}
"""


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path):
    """Were a variable ignored, its default could be a real service."""
    resolve = socket.getaddrinfo

    def local(host, *arguments, **options):
        assert host == "127.0.0.1", f"{host} is not on this machine"
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", local)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def services():
    with remote_services() as started:
        Path("remote").mkdir()
        Path("remote/remote.yml").write_text(REMOTE % (started.databricks.url, entra.TENANT, entra.CLIENT_ID))
        gss("apply", "remote")
        yield started


@pytest.fixture
def estate(home, tmp_path):
    os.environ |= shop.open_for(3, tmp_path / "sources")
    return restore(home)


class Listener(StandIn):
    def __init__(self):
        super().__init__()
        handler = self._server.RequestHandlerClass
        self._server.RequestHandlerClass = type("WithHead", (handler,), {"do_HEAD": handler.do_GET})

    def handle(self, request):
        return Reply(403, {})


def refusal(*arguments):
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code != 0
    return f"{result.output} {result.exception}"


def definitions():
    return runpy.run_module("gss_assets.definitions")["defs"]


def tick(sensor):
    repository = definitions().get_repository_def()
    context = dg.build_sensor_context(instance=dg.DagsterInstance.ephemeral(), repository_def=repository)
    return lambda: repository.get_sensor_def(sensor).evaluate_tick(context)


PRICES = ("read", "sources/dev/shop/prices/prices_v1.csv")
LOAD = ("run", "daily", "--only", "prices")
REFUSED_LOCALLY = {
    "GSS_TIMEZONE": ("status",),
    "GSS_METADATA_TIMEZONE": ("status",),
    "GSS_SPARK_FLOW_POSTGRES_DSN": ("status",),
    "GSS_HEARTBEAT_SECONDS": ("locks", "list"),
    "GSS_ZOMBIE_HOURS": ("locks", "list"),
    "GSS_DAGSTER_POSTGRES_URL": ("locks", "list"),
    "GSS_SQL_MEMORY_MB": ("query", "SELECT 1"),
    "GSS_FILE_MAX_MB": PRICES,
    "GSS_FILE_MAX_CELLS": PRICES,
    "GSS_FILE_SETTLE_SECONDS": LOAD,
    "GSS_EXECUTOR": LOAD,
    "GSS_MAX_STEPS": LOAD,
    "GSS_MAX_LOCAL_STEPS": LOAD,
}


@pytest.mark.parametrize("name", REFUSED_LOCALLY)
def test_a_bad_value_is_refused_by_name(estate, name):
    os.environ[name] = BAD
    assert name in refusal(*REFUSED_LOCALLY[name])


@pytest.mark.parametrize(
    "name",
    [
        "GSS_FABRIC_API_URL",
        "GSS_POLL_SECONDS",
        "GSS_REMOTE_REQUEST_SECONDS",
        "GSS_REMOTE_RETRIES",
        "GSS_REMOTE_TIMEOUT_MINUTES",
        "GSS_REMOTE_GRACE_SECONDS",
        "GSS_REMOTE_OUTAGE_SECONDS",
        "GSS_REMOTE_CANCEL_SECONDS",
        "GSS_FABRIC_MAX_RUNS",
        "GSS_DATABRICKS_MAX_RUNS",
    ],
)
def test_a_bad_value_for_a_remote_run_is_refused_by_name(services, name):
    # Some are needed only when things go wrong.
    if "GRACE" in name:
        services.fabric.script("Pondering", "Completed")
    elif "OUTAGE" in name:
        os.environ["GSS_REMOTE_RETRIES"] = "0"
        services.fabric.fail(r"GET .*/jobs/instances/", DROP, times=2)
    elif "CANCEL" in name:
        os.environ["GSS_REMOTE_TIMEOUT_MINUTES"] = "0.001"
        services.fabric.script("InProgress")
    os.environ[name] = BAD
    assert f"{name} is" in refusal("run", "databricks" if "DATABRICKS" in name else "fabric")


AZURE, S3 = "abfss://lake@acme.dfs.core.windows.net/a.csv", "s3://lake/a.csv"
AWS_KEY = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key-for-tests"}


@pytest.mark.parametrize(
    ("name", "url", "others"),
    [
        ("AZURE_STORAGE_CONNECTION_STRING", AZURE, {}),
        ("AZURE_STORAGE_ACCOUNT_KEY", AZURE, {}),
        ("AZURE_STORAGE_ACCESS_KEY", AZURE, {}),
        ("AZURE_STORAGE_KEY", AZURE, {}),
        ("AZURE_STORAGE_SAS_TOKEN", AZURE, {}),
        ("AZURE_STORAGE_SAS_KEY", AZURE, {}),
        ("AZURE_STORAGE_TOKEN", AZURE, {}),
        ("AZURE_STORAGE_CLIENT_SECRET", AZURE, {}),
        ("AZURE_STORAGE_ENDPOINT", AZURE, {"AZURE_STORAGE_TOKEN": "token-for-tests"}),
        ("GSS_STORAGE_MANAGED_IDENTITY", AZURE, {}),
        ("AWS_ACCESS_KEY_ID", S3, AWS_KEY),
        ("AWS_SECRET_ACCESS_KEY", S3, AWS_KEY),
        ("AWS_SESSION_TOKEN", S3, AWS_KEY),
        ("AWS_ENDPOINT_URL_S3", S3, AWS_KEY),
        ("AWS_ENDPOINT_URL", S3, AWS_KEY),
        ("AWS_ENDPOINT", S3, AWS_KEY),
    ],
)
def test_a_bad_value_for_storage_is_refused_by_name(name, url, others):
    os.environ |= others | {name: BAD}
    message = refusal("read", url)
    assert name in message
    # That message lists the variables, read or not.
    assert "no credentials for" not in message


@pytest.mark.parametrize("name", ["AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT"])
def test_the_account_of_a_short_url(name):
    os.environ[name] = "named"
    assert "'named'" in refusal("read", AZURE)


@pytest.mark.parametrize("name", ["AWS_REGION", "AWS_DEFAULT_REGION"])
def test_the_region_signs_requests(name):
    with Listener() as s3:
        os.environ |= AWS_KEY | {"AWS_ENDPOINT_URL": s3.origin, name: "sa-east-1"}
        refusal("read", S3)
    assert "/sa-east-1/s3/" in s3.requests[0].headers["Authorization"]


@pytest.mark.parametrize(
    ("engine", "variables"),
    [
        ("fabric", {"GSS_SPARK_FLOW_FABRIC_TOKEN": "given"}),
        ("fabric", {"FABRIC_TOKEN": "given"}),
        ("databricks", {"GSS_SPARK_FLOW_DATABRICKS_TOKEN": "given"}),
        ("databricks", {"DATABRICKS_TOKEN": "given"}),
        (
            "databricks",
            {"DATABRICKS_CLIENT_ID": databricks.CLIENT_ID, "DATABRICKS_CLIENT_SECRET": databricks.CLIENT_SECRET},
        ),
        ("databricks", {"GSS_ADB_PRO_CLIENT_SECRET": entra.CLIENT_SECRET}),
        (
            "fabric",
            {
                "AZURE_TENANT_ID": entra.TENANT,
                "AZURE_CLIENT_ID": entra.CLIENT_ID,
                "AZURE_CLIENT_SECRET": entra.CLIENT_SECRET,
            },
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else next(iter(value)),
)
def test_credentials_start_a_remote_run(services, engine, variables):
    del os.environ[f"GSS_SPARK_FLOW_{engine.upper()}_TOKEN"]
    assert "AZURE_AUTHORITY_HOST" in os.environ
    os.environ |= variables
    getattr(services, engine).accept("given")
    gss("run", engine)
    assert len(getattr(services, engine).runs) == 1


def test_the_places_of_a_load(tmp_path):
    os.environ |= shop.open_for(1, tmp_path / "sources")
    (tmp_path / "sources/dev").rename(tmp_path / "sources/qa")
    places = {name: tmp_path / name for name in ("GSS_HOME", "GSS_LAKE", "GSS_STAGING_DIR", "DAGSTER_HOME")}
    os.environ |= {name: str(path) for name, path in places.items()} | {"ENV": "qa"}
    assert os.environ["GSS_FILES_ROOT"] == str(tmp_path / "sources")
    gss("apply", shop.ESTATE / "contracts")
    gss(*LOAD)
    made = ("GSS_HOME/metadata.db", "GSS_LAKE/bronze/prices/_delta_log", "GSS_STAGING_DIR", "DAGSTER_HOME/history")
    assert [path for path in made if not (tmp_path / path).exists()] == []


def test_files_fill_in_what_the_environment_leaves_unset(home):
    home.mkdir()
    Path(".env").write_text("GSS_TIMEZONE=Nowhere/Project\n")
    (home / "defaults.env").write_text("GSS_TIMEZONE=Nowhere/Home\n")
    untouched = dict(os.environ)

    def zone_refused():
        message = refusal("run", "daily")
        os.environ.clear()
        os.environ.update(untouched)
        return message

    os.environ["GSS_TIMEZONE"] = "Nowhere/Environment"
    assert "Nowhere/Environment" in zone_refused()
    assert "Nowhere/Project" in zone_refused()
    Path(".env").unlink()
    assert "Nowhere/Home" in zone_refused()


def test_the_metadata_schema(database_url):
    os.environ |= {"GSS_SPARK_FLOW_POSTGRES_DSN": database_url, "GSS_SPARK_FLOW_SCHEMA": "control"}
    gss("init")
    assert sql(database_url, "SELECT schemaname FROM pg_tables WHERE tablename = 'task_run'") == [("control",)]


def test_a_notebook_finds_its_dsn_in_a_secret(database_url, monkeypatch):
    class Dbutils:
        secrets = property(lambda self: self)

        def get(self, scope, key):
            return {("vault", "dsn"): database_url}[scope, key]

    monkeypatch.setattr("builtins.dbutils", Dbutils(), raising=False)
    os.environ["GSS_SPARK_FLOW_POSTGRES_DSN_SECRET_SCOPE"] = "vault"
    os.environ["GSS_SPARK_FLOW_POSTGRES_DSN_SECRET_KEY"] = "dsn"
    gss_assets.init_metadata_layer_postgres(version="7")
    assert ("7",) in sql(database_url, "SELECT version FROM metadata.schema_version")


def test_a_step_gives_up_on_a_live_holder(estate):
    estate("UPDATE gss_lock SET heartbeat_ts = datetime('now'), acquired_ts = datetime('now')")
    os.environ["GSS_LOCK_WAIT_SECONDS"] = "0"
    assert "gave up" in refusal("run", "daily", "--only", "orders")


def test_schedules_that_no_contract_owns(estate):
    estate("""INSERT INTO pipeline_dependency_group_schedule (schedule_name, group_name, schedule_expr)
              VALUES ('adopted', 'daily', '0 0 6 * * ?')""")
    assert definitions().resolve_schedule_def("adopted").default_status == dg.DefaultScheduleStatus.STOPPED
    os.environ["GSS_START_ADOPTED_SCHEDULES"] = "true"
    assert definitions().resolve_schedule_def("adopted").default_status == dg.DefaultScheduleStatus.RUNNING


def test_the_daily_audit_reads_the_contracts(estate):
    os.environ["GSS_CONTRACTS_DIR"] = "no_such_contracts"
    result = definitions().resolve_job_def("gss_audit").execute_in_process(raise_on_error=False)
    assert "no_such_contracts" in str(result.get_step_failure_events()[0].event_specific_data.error)


def test_the_watchdog_calls_the_webhook(estate):
    with Listener() as webhook:
        os.environ["GSS_WEBHOOK_URL"] = webhook.origin
        tick("gss_watchdog")()
    calls = {(call.json["event"], call.json["pipeline_name"], call.json["dataset"]) for call in webhook.requests}
    assert calls == {("zombie_lock", "ingest", name) for name in shop.STILL_LOCKED}


def test_a_reload_is_asked_of_the_webserver(estate):
    os.environ["GSS_WEBSERVER_URL"] = url = f"http://127.0.0.1:{free_port()}"
    evaluate = tick("gss_metadata_changes")
    estate("UPDATE pipeline_execution_config SET medallion_layer = 'silver'")
    with pytest.raises(dg.Failure, match=url):
        evaluate()


# In a process of its own, since this one may have a session already. Spark is stopped short of starting.
SPARK = """
import json, os, sys
from unittest import mock
from pyspark.sql import SparkSession
from gss_assets.orchestration.spark_resource import SparkResource

def stop(builder):
    print(json.dumps(builder._options))
    raise KeyboardInterrupt

SparkSession.Builder.getOrCreate = stop
for variables in json.loads(sys.argv[1]):
    with mock.patch.dict(os.environ, variables):
        try:
            SparkResource().spark_session
        except KeyboardInterrupt:
            pass

import gss_assets
os.environ["GSS_SPARK_FLOW_CATALOG"] = "ops"
spark = mock.Mock(**{"sql.side_effect": KeyboardInterrupt})
gss_assets.set_spark(spark)
try:
    gss_assets.PipelineOrchestrator(metadata_backend="unity_catalog")
except KeyboardInterrupt:
    print(json.dumps(spark.sql.call_args.args[0]))
"""


def test_the_spark_session_and_catalog(tmp_path):
    (jar := tmp_path / "driver.jar").touch()
    # Only Java's presence is checked.
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/java").touch(0o755)
    local = {"GSS_SPARK_MASTER": "local[3]", "GSS_SPARK_JARS": str(jar), "GSS_SPARK_CONF": '{"spark.a": "b"}'}
    cases = json.dumps([local | {"JAVA_HOME": str(tmp_path)}, {"SPARK_REMOTE": "sc://127.0.0.1:1"}])
    environment = os.environ | {"PYTHONPATH": str(Path(gss_assets.__file__).parents[1])}
    done = subprocess.run([sys.executable, "-c", SPARK, cases], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    first, second, statement = map(json.loads, done.stdout.splitlines())
    assert (first["spark.master"], first["spark.a"]) == ("local[3]", "b")
    assert str(jar) in first["spark.jars"]
    assert second["spark.remote"] == "sc://127.0.0.1:1"
    assert "`ops`" in statement


def test_every_variable_is_still_documented_and_is_tried_above():
    released = set(surface.recorded("variables"))
    assert released - set(surface.documented_variables()) == set()
    tried = Path(__file__).read_text().rpartition("def test_every_variable")[0]
    # This one needs a cancelled run, which the executor's own tests have.
    assert {name for name in released if f'"{name}"' not in tried} == {"GSS_CANCEL_SECONDS"}
