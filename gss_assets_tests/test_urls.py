"""No part of a URL's secret is shown. Each part is spelled with `zq`, and each URL is refused or is on loopback."""

import os
import socket
from types import SimpleNamespace
from unittest import mock

import pytest
from sqlalchemy import make_url

from gss_assets.errors import InputError
from gss_assets.lake.fence import intent_of
from gss_assets.lake.tables import Lake
from gss_assets.metadata import tables
from gss_assets.redaction import redact
from gss_assets.urls import checked_database_url, checked_dsn, checked_http_url, checked_location, checked_spark_master
from gss_assets_tests.support import toy
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import apply_yaml
from gss_assets_tests.support.postgres import free_port
from gss_assets_tests.support.toy import apply_toy, rows, steer

MISREAD_BY_BOTH = [
    "postgresql://u:zq1@zq2/zq3@127.0.0.1/db",
    "postgresql://u:zq1@zq2@127.0.0.1/db",
    "postgresql://u:zq1@zq2?zq3@127.0.0.1/db",
    "postgresql://u:zq1@zq2/zq3?zq4=zq5@127.0.0.1/db",
    "postgresql://u:zq1@zq2:12/zq3@127.0.0.1/db",
    "postgresql://u:zq1@zq2#zq3 zq4@127.0.0.1/db",
    "postgresql://corp/u:zq1@127.0.0.1/db",
    "postgresql:///u:zq1@127.0.0.1/db",
    "postgresql://u:zq1/db",
    "postgresql://127.0.0.1/db?password=zq1&zq2",
    "postgresql://127.0.0.1/db?password=zq1&zq2=zq3",
    "postgresql://127.0.0.1?password=zq1@zq2",
    "postgresql://127.0.0.1/db;password=zq1",
    "postgresql://127.0.0.1/db&password=zq1",
    "postgresql://127.0.0.1;user=u;password=zq1",
    "postgresql://127.0.0.1/db?sslmode=require;password=zq1",
    "jdbc:postgresql://127.0.0.1/db?password=zq1",
    "postgresql:/u:zq1@127.0.0.1/db",
    "u:zq1@127.0.0.1/db",
    "host=127.0.0.1 password=zq1 zq2",
    "host=127.0.0.1 password=zq1 zq2=zq3",
    "host=127.0.0.1;user=u;password=zq1",
    "dbname=postgresql://u:zq1@127.0.0.1/db",
]


def assert_refused(check, *arguments):
    with pytest.raises(InputError, match=r"^THE_URL") as refusal:
        check(*arguments)
    assert "zq" not in str(refusal.value)
    assert refusal.value.__context__ is None


@pytest.mark.parametrize("url", [*MISREAD_BY_BOTH, "mssql://127.0.0.1:1433/db?PWD=zq1@zq2"])
def test_a_source_url_that_would_be_misread_is_refused(url):
    assert_refused(checked_database_url, url, "THE_URL", "an example")


@pytest.mark.parametrize("password", ["zq1/zq2", "12/zq2", "12/zq2?zq3", "zq1%zq2"])
def test_a_password_that_only_libpq_misreads_is_refused_only_for_libpq(password):
    url = f"postgresql://u:{password}@127.0.0.1/db"
    assert_refused(checked_dsn, url, "THE_URL")
    assert make_url("://".join(checked_database_url(url, "THE_URL", ""))).password == password


@pytest.mark.parametrize("dsn", MISREAD_BY_BOTH)
def test_a_dsn_that_would_be_misread_is_refused(dsn):
    assert_refused(checked_dsn, dsn, "THE_URL")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me@server:zq:#? zq@127.0.0.1/db",
        "postgresql://u:zq%40zq@[::1]:5432/db?application_name=me@laptop",
        "postgresql:///db?host=/run/postgresql&password=zq&sslmode=disable",
        "mssql://u:zq@127.0.0.1\\instance/db?PWD=zq&TrustServerCertificate=yes",
        "sqlite:////data/a:b@c.db",
    ],
)
def test_an_unusual_url_that_is_read_as_meant_passes(url):
    assert "://".join(checked_database_url(url, "THE_URL", "")) == url


@pytest.mark.parametrize(
    "dsn",
    [
        "postgresql+psycopg2://u:a%2Bb%3A%2F%2Fc@127.0.0.1:1,127.0.0.1:2/db",
        "postgresql://127.0.0.1:1/db?user=me@server&password=a%2Bb://c",
        "host=127.0.0.1 password=a+b://c",
    ],
)
def test_each_form_of_a_dsn_gives_its_password(dsn):
    assert checked_dsn(dsn, "THE_URL")["password"] == "a+b://c"


@pytest.mark.parametrize(
    ("check", "url"),
    [
        (checked_location, "s3://id:zq1/zq2 zq3@bucket/lake"),
        (checked_location, "s3://zq1@bucket/lake"),
        (checked_location, "id:zq1@bucket/lake"),
        (checked_location, "s3://bucket/lake?X-Amz-Signature=zq1"),
        (checked_location, "az://lake/a&sv=1&sig=zq1"),
        (checked_location, "lake/a?sv=1&sig=zq1"),
        (checked_location, "AccountName=a;AccountKey=zq1"),
        (checked_spark_master, "sc://127.0.0.1:1/;token=zq1;zq2"),
        (checked_spark_master, "sc://127.0.0.1:1/;token=zq1=="),
        (checked_spark_master, "sc://127.0.0.1:1;token=zq1"),
        (checked_spark_master, "127.0.0.1:1/;token=zq1"),
        (checked_spark_master, "spark://u:zq1@127.0.0.1:1"),
        (checked_http_url, "https://u:zq1@zq2/zq3@127.0.0.1/hook"),
        (checked_http_url, "https://u:zq1#zq2@127.0.0.1/hook"),
        (checked_http_url, "127.0.0.1/hook/zq1"),
    ],
)
def test_other_urls_with_a_misplaced_secret_are_refused(check, url):
    assert_refused(check, url, "THE_URL")


@pytest.mark.parametrize(
    ("check", "url"),
    [
        (checked_location, "/data/me@work/a:b?c"),
        (checked_location, "abfss://lake@acme.dfs.core.windows.net/a?sv=1&sig=zq%3D"),
        (checked_spark_master, "k8s://https://127.0.0.1:443"),
        (checked_spark_master, "sc://127.0.0.1:443/;use_ssl=true;token=zq;x-cluster-id=1"),
        (checked_http_url, "https://127.0.0.1:443/webhookb2/a@b/c?sig=zq"),
    ],
)
def test_their_usual_forms_pass(check, url):
    assert check(url, "THE_URL") == url


def test_the_password_of_any_variables_url_is_masked_in_that_url():
    os.environ["CRM"] = url = 'postgresql://u:zq1 "zq2@127.0.0.1/db'
    assert redact(f"{url} is wrong") == "postgresql://u:***@127.0.0.1/db is wrong"


def test_a_run_names_the_variable_and_stores_no_part_of_it(tmp_path, home):
    os.environ["ERP_URL"] = "postgresql://u:zq1@127.0.0.1:1/zq3@127.0.0.1/db"
    contract = """
        connections: {erp: {type: postgresql, url_env: ERP_URL}}
        pipelines: {p: {layer: bronze, engine: local}}
        datasets: [{pipeline: p, dataset: a, source: {connection: erp, table: a}, target: bronze.a}]
        groups: {all: {targets: [{pipeline: p}]}}
    """
    apply_yaml(tmp_path / "contracts", contract)
    output = gss("run", "all", status=1).output
    assert "ERP_URL cannot be read" in output and "zq3" not in output
    assert "ERP_URL cannot be read" in rows(tables.error_log)[0]["message"]
    assert [path for path in home.rglob("*") if path.is_file() and b"/zq3" in path.read_bytes()] == []


@pytest.mark.parametrize(
    ("variable", "url", "command"),
    [
        ("GSS_SPARK_FLOW_POSTGRES_DSN", "postgresql://127.0.0.1:zq1/zq2@127.0.0.1/db", ("status",)),
        ("GSS_DAGSTER_POSTGRES_URL", "postgresql://u:zq1@127.0.0.1:1/zq2@127.0.0.1/db", ("run", "all")),
        ("GSS_LAKE", "ftp://id:zq1/ zq2@127.0.0.1/lake", ("query", "SELECT * FROM bronze.a")),
    ],
)
def test_a_command_refuses_a_setting_by_its_name(variable, url, command):
    apply_toy({"a": {}})
    os.environ[variable] = url
    output = gss(*command, status=2).output
    assert variable in output and "zq" not in output


def test_a_malformed_webhook_is_named_and_not_called(caplog):
    apply_toy({"a": {}})
    steer("fail", "a")
    os.environ["GSS_WEBHOOK_URL"] = "http://u:zq1@127.0.0.1:1/zq2@127.0.0.1/hook"
    with mock.patch.object(socket, "getaddrinfo", side_effect=OSError) as look_up:
        gss("run", "all", status=1)
    assert "GSS_WEBHOOK_URL cannot be read" in caplog.text and "zq2" not in caplog.text
    assert not look_up.called


def test_an_outage_of_dagsters_database_is_one_message(caplog):
    apply_toy({"a": {}})
    os.environ["GSS_DAGSTER_POSTGRES_URL"] = f"postgresql://u:zq1@127.0.0.1:{free_port()}/db"
    with mock.patch("dagster_postgres.utils.calculate_delay", return_value=0):
        (line,) = gss("run", "all", status=1).output.splitlines()
    assert "GSS_DAGSTER_POSTGRES_URL names, could not be used" in line and "refused" in line and "zq" not in line
    assert "Retrying" not in caplog.text


def test_an_outage_of_dagsters_database_during_a_step_leaves_no_traceback(postgres, monkeypatch, caplog):
    os.environ["GSS_DAGSTER_POSTGRES_URL"] = url = postgres.new_database()
    apply_toy({"a": {}})
    load, crashes = toy.load, []

    def load_during_outage(context):
        postgres.drop(url)
        return load(context)

    monkeypatch.setattr(toy, "load", load_during_outage)
    monkeypatch.setattr("threading.excepthook", crashes.append)
    monkeypatch.setattr("dagster_postgres.utils.calculate_delay", lambda **_: 0)
    assert "Error: Dagster's database" in gss("run", "all", status=1).output
    assert "Step bronze__a could not report" in caplog.text
    assert (crashes, toy.held()) == ([], [])


def test_what_is_stored_to_fence_a_commit_has_no_sas():
    commit = SimpleNamespace(lake=Lake("az://lake/a?sv=1&sig=zq1"), target="bronze.t", table=object())
    assert intent_of(commit).lake_root == "az://lake/a"
