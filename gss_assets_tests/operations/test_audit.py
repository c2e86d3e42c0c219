import json
import shutil
from datetime import timedelta

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from gss_assets.environment import Environment
from gss_assets.metadata import ledger, tables
from gss_assets.model.clock import now
from gss_assets.model.names import NodeKey
from gss_assets.operations.audit import audit
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import apply_yaml, by_hand, write_yaml
from gss_assets_tests.support.sample_contracts import CLOUD, REGIONS, SHOP, varied, with_dataset

POLICIES = tables.dataset_execution_policy
REGIONS_KEY = NodeKey("load", "regions")


def record(store, key, status="SUCCESS", ago=timedelta(minutes=5), took=timedelta(seconds=30), **columns):
    run_id, ended = ledger.new_id(), None if status == "RUNNING" else now() - ago + took
    with store.write() as db:
        ledger.open_run(db, run_id, key.pipeline)
        ledger.open_task(db, key, run_id, ledger.new_id(), status=status, start_ts=now() - ago, end_ts=ended, **columns)


def loaded(store, home, folder, text=SHOP, **how):
    """Applies the contract, and gives each dataset a success and its table."""
    apply_yaml(folder, text)
    for key, node in store.estate().nodes.items():
        record(store, key, **how)
        if node.load:
            write_deltalake(home.joinpath("lake", *node.load.target.split(".")), pa.table({"id": [1]}))
    return folder


@pytest.fixture
def folder(store, home, tmp_path):
    return loaded(store, home, tmp_path / "contracts")


def found(folder=None, **options):
    return [(finding.kind, finding.dataset) for finding in audit(Environment.from_settings(), folder, **options)]


def test_a_clean_estate_has_no_finding(folder):
    assert gss("audit", folder).stdout == "No findings.\n"
    assert json.loads(gss("audit", folder, "--json").stdout) == []


def test_each_contract_that_differs_is_one_finding_however_many_rows_it_has(folder):
    text = varied(varied(SHOP, REGIONS, ""), "target: gold.sales\n", "target: gold.total\n    description: All\n")
    write_yaml(folder, with_dataset(text, "{pipeline: model, dataset: new, target: gold.n, sql: FROM gold.total}"))
    assert found(folder) == [("contract_differs", name) for name in ("new", "regions", "sales")]
    assert found() == []


def test_an_edit_by_hand_is_not_also_a_contract_that_differs(store, folder):
    by_hand(store, POLICIES.update().values(min_interval_minutes=5))
    (finding,) = json.loads(gss("audit", folder, "--json", status=1).stdout)
    assert "60 -> 5" in finding.pop("message")
    assert finding == {"kind": "edited_by_hand", "pipeline_name": "load", "dataset": "regions", "runbook": "CFG-01"}
    write_yaml(folder, varied(SHOP, "minutes: 60", "minutes: 30"))
    assert found(folder) == [("contract_differs", "regions"), ("edited_by_hand", "regions")]


def test_an_edit_is_settled_by_putting_it_in_the_contract(store, folder):
    by_hand(store, POLICIES.update().values(min_interval_minutes=5))
    write_yaml(folder, varied(SHOP, "minutes: 60", "minutes: 5"))
    assert found(folder) == [("edited_by_hand", "regions")]
    gss("apply", folder)
    assert found(folder) == []


def test_a_deleted_row_is_an_edit_and_a_respelled_one_is_not(store, folder):
    by_hand(store, tables.pipeline_execution_config.update().values(execution_engine="LOCAL", parameters_json="{ }"))
    by_hand(store, tables.pipeline_dependency.delete())
    assert found(folder) == [("edited_by_hand", "sales")]


def test_a_dataset_that_never_loaded_is_not_also_missing_its_table(store, folder):
    new = "{pipeline: model, dataset: %s, target: gold.%s, sql: SELECT 1, enabled: %s}"
    apply_yaml(folder, with_dataset(with_dataset(SHOP, new % ("a", "a", "true")), new % ("b", "b", "false")))
    record(store, NodeKey("model", "a"), "FAILED")
    record(store, NodeKey("model", "a"), load_mode="windowed")
    assert found(folder) == [("never_succeeded", "a")]


def test_an_old_success_is_a_finding_unless_no_load_was_needed(home, tmp_path):
    store, monthly = Environment.from_settings().store, varied(SHOP, "minutes: 60", "minutes: 43200")
    folder = loaded(store, home, tmp_path / "contracts", monthly, ago=timedelta(days=10))
    record(store, NodeKey("model", "sales"), "SKIPPED", decision="SKIP_UNCHANGED")
    assert found(folder) == [("no_recent_success", "orders")]
    gss("audit", "--days", 11)


def test_a_missing_table_is_found(folder, home):
    shutil.rmtree(home / "lake" / "bronze" / "regions")
    assert found(folder) == [("table_missing", "regions")]


def test_only_a_lock_past_the_threshold_is_a_zombie(store, folder):
    record(store, REGIONS_KEY, "RUNNING", ago=timedelta(hours=5))
    record(store, NodeKey("load", "orders"), "RUNNING", ago=timedelta(hours=3))
    (finding,) = audit(Environment.from_settings(), folder)
    assert (finding.kind, finding.dataset, finding.runbook) == ("zombie_lock", "regions", "LOCK-01")
    assert "gss locks release regions --run-id" in finding.message


@pytest.mark.parametrize(("text", "dataset"), [(SHOP, "orders"), (CLOUD, "erp.dbo.claims")], ids=["lake", "cloud"])
def test_a_policy_on_a_cdc_dataset_is_one_finding(home, tmp_path, text, dataset):
    text = varied(text, "    watermark:", "    policy: {min_interval_minutes: 1440}\n    watermark:")
    assert found(loaded(Environment.from_settings().store, home, tmp_path / "contracts", text)) == [
        ("policy_on_cdc", dataset)
    ]


@pytest.mark.parametrize(
    ("crons", "policy", "minutes_taken", "halved"),
    [
        (["0 0 6 * * ?"], "min_interval_minutes: 1440", 0, True),
        (["0 0 6 ? * MON-FRI"], "min_interval_minutes: 1440", 1, True),
        (["0 0 8-18/2 ? * MON-FRI"], "min_interval_minutes: 120", 1, True),
        (["0 0 6 * * ?", "0 0 18 * * ?"], "min_interval_minutes: 720", 1, True),
        (["0 0 6 * * ?"], "min_interval_minutes: 1430", 20, True),
        (["0 0 6 * * ?"], "min_interval_minutes: 1430", 1, False),
        (["0 0 6 * * ?"], "min_interval_minutes: 10080", 1, False),
        (["0 0 6 * * ?"], "min_interval_minutes: 1440, schedule: '0 0 6 * * ?'", 20, False),
        (["0 0 * * * ?"], "min_interval_minutes: 60, schedule: '0 0 0/2 * * ?'", 1, False),
        (["0 0 6 * * ?"], "min_interval_minutes: 1440, skip_if_fresh: false", 1, False),
        (["0 0 6 * * ? 2020"], "min_interval_minutes: 1440", 1, False),
    ],
)
def test_an_interval_that_skips_every_other_tick_is_found(home, tmp_path, crons, policy, minutes_taken, halved):
    text = varied(SHOP, "min_interval_minutes: 60", policy).partition("      at_six")[0]
    text = varied(text, "FROM bronze.orders", "FROM bronze.regions")
    text += "".join(f"      s{number}: {{cron: '{cron}'}}\n" for number, cron in enumerate(crons))
    how = {"ago": timedelta(hours=1), "took": timedelta(minutes=minutes_taken)}
    folder = loaded(Environment.from_settings().store, home, tmp_path / "contracts", text, **how)
    assert found(folder) == [("every_other_tick", "regions")] * halved


def test_invalid_contracts_are_bad_input(tmp_path):
    assert "Unknown key" in gss("audit", write_yaml(tmp_path, "pipeline: {}"), status=2).stderr


def test_an_adopted_database_is_audited_without_contracts(grocer_url):
    gss("init")
    findings = found(days=36500)
    assert ("zombie_lock", "silver.ledger") in findings
    assert ("every_other_tick", "club.dbo.members") in findings
    assert not {"edited_by_hand", "table_missing", "policy_on_cdc"} & {kind for kind, _ in findings}
