import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gss_assets.contracts.export.writer import as_yaml
from gss_assets.environment import Environment
from gss_assets.metadata import tables
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import all_rows, apply_yaml, by_hand, write_yaml
from gss_assets_tests.support.postgres import sql
from gss_assets_tests.support.sample_contracts import CLOUD, REGIONS, SHOP, varied, with_dataset

ODD = """\
{pipeline: model, dataset: "no", target: gold.odd, enabled: false, description: "two\\r\\nlines ", dialect: spark,
   sql: "SELECT 1 FROM bronze.regions, ref.rates", depends_on: [{pipeline: load, mode: soft}],
   parquet_date_fix: {columns: [d], cutoff_date: 1900-01-01, action: CLAMP},
   checks: [{not_null: id}, {accepted_values: {column: c, values: ["NO", "010", 2026-01-01, 1.5]}}]}
  - {pipeline: load, dataset: book, target: bronze.book, source: {file: a/b, sheet: "0", schema: a string}}"""


def assert_round_trip(store, folder):
    before = all_rows(store)
    assert gss("export", folder).stderr == ""
    gss("validate", folder)
    assert "no changes" in gss("apply", folder).stdout
    assert all_rows(store) == before


@pytest.mark.parametrize(
    "text", [with_dataset(SHOP, ODD) + "external_tables: [ref.rates]\n", CLOUD], ids=["lake", "cloud"]
)
def test_an_export_changes_nothing_here_and_rebuilds_the_estate_elsewhere(store, tmp_path, monkeypatch, text):
    apply_yaml(tmp_path / "written", text)
    assert_round_trip(store, tmp_path / "exported")
    monkeypatch.delenv("GSS_SPARK_FLOW_POSTGRES_DSN", raising=False)
    monkeypatch.setenv("GSS_HOME", str(tmp_path / "elsewhere"))
    gss("apply", tmp_path / "exported")
    assert Environment.from_settings().store.configuration().content_hash == store.configuration().content_hash


def test_what_was_dropped_is_not_exported(tmp_path):
    apply_yaml(tmp_path / "written", SHOP)
    apply_yaml(tmp_path / "written", varied(SHOP, REGIONS, "").partition("groups:")[0])
    assert_round_trip(Environment.from_settings().store, tmp_path / "exported")
    assert not any(
        "regions" in path.read_text() or "at_six" in path.read_text() for path in tmp_path.glob("exported/*")
    )


@pytest.fixture(params=["fabric_workspace_id", "workspace_id"], ids=["4.2.1", "5.2.0"])
def adopted(request, grocer_url):
    table = "metadata.execution_workspace_config"
    if request.param == "workspace_id":
        sql(grocer_url, f"ALTER TABLE {table} RENAME fabric_workspace_id TO workspace_id")
    sql(
        grocer_url,
        f"INSERT INTO {table} (workspace_key, execution_engine, {request.param}) VALUES ('w', 'Fabric', 'w-1')",
    )
    gss("init")
    return Environment.from_settings().store


def test_a_gss_bi_udfs_database_exports_whole_and_applies_without_a_change(adopted, tmp_path, monkeypatch):
    folder = tmp_path / "exported"
    assert_round_trip(adopted, folder)
    monkeypatch.delenv("GSS_SPARK_FLOW_POSTGRES_DSN")
    gss("apply", folder)
    theirs, ours = adopted.estate(), Environment.from_settings().store.estate()
    assert set(ours.edges) == set(theirs.edges)
    for part in ("nodes", "pipelines", "policies", "ingestions", "workspaces", "fabric_connections"):
        assert getattr(ours, part) == getattr(theirs, part)


def test_contracts_manage_adopted_rows_only_after_adopt(adopted, tmp_path):
    folder = tmp_path / "exported"
    gss("export", folder)
    shared = folder / "shared.yml"
    shared.write_text(varied(shared.read_text(), "w-1", "w-2"))
    assert "Contracts do not own workspace w" in gss("apply", folder, status=2).stderr
    assert not any(schedule.owned for schedule in adopted.estate().schedules)
    gss("apply", folder, "--adopt")
    assert adopted.estate().workspaces["w"].workspace_id == "w-2"
    assert all(schedule.owned for schedule in adopted.estate().schedules)
    assert gss("diff", folder).stdout == "No changes.\n"


def test_export_replaces_only_its_own_files_and_only_when_told(tmp_path):
    folder = tmp_path / "exported"
    assert "nothing to export" in gss("export", folder, status=2).stderr
    apply_yaml(tmp_path / "written", SHOP)
    write_yaml(folder, "# mine", "bronze.yml")
    assert "--overwrite" in gss("export", folder, status=2).stderr
    assert (folder / "bronze.yml").read_text() == "# mine"
    gss("export", folder, "--overwrite")
    assert "orders" in (folder / "bronze.yml").read_text()
    assert "estate.yml is there already" in gss("export", tmp_path / "written", "--overwrite", status=2).stderr


def test_secrets_and_broken_rows_are_named_rather_than_passed_on(tmp_path):
    store, folder = Environment.from_settings().store, tmp_path / "exported"
    pipeline = {"pipeline_name": "old", "execution_engine": "databricks"}
    parameters = json.dumps({"db_password": "hunter22", "job_id": 7})
    by_hand(store, tables.pipeline_execution_config.insert().values(**pipeline, parameters_json=parameters))
    by_hand(store, tables.dataset_config.insert().values(pipeline_name="gone", dataset="d", target_table="s.t"))
    result = gss("export", folder)
    assert "parameters.db_password looks like a secret" in result.stderr
    assert "(gone, d) of dataset_config was left out" in result.stderr
    assert "hunter22" not in result.output + gss("diff", folder).output + (folder / "unassigned.yml").read_text()
    by_hand(store, tables.dataset_execution_policy.insert().values(dataset="d", schedule_expr="daily"))
    assert "It is wrong in the metadata too" in gss("export", folder, "--overwrite").stderr


@settings(derandomize=True, database=None, deadline=None)
@given(st.text() | st.text(" \n\r\t\x85\u2028#:-'\"a0"))
def test_any_text_survives_being_written(text):
    document = {"a": text, "b": [text], "c": {text: text}}
    assert yaml.safe_load(as_yaml(document)) == document
