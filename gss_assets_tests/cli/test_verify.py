import json
import sqlite3
from contextlib import closing

import dagster as dg
import pytest

from gss_assets.orchestration.instance import open_instance
from gss_assets.orchestration.location import build_definitions
from gss_assets_tests.support import bookshop
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.dagster_runs import launch
from gss_assets_tests.support.estates import apply_yaml
from gss_assets_tests.support.manual import commands

ITEM = "books.main.Item"
NIGHTLY = bookshop.CONTRACT.replace("    target: bronze.item\n", "    target: bronze.item\n    verify: true\n")


@pytest.fixture
def after_a_delete(tmp_path):
    """The source has lost an item since the group ran."""
    source = bookshop.open_bookshop(tmp_path)
    apply_yaml(tmp_path / "contracts", NIGHTLY.replace('"1.1"', '"1.2"'))
    gss("run", "closing")
    with closing(sqlite3.connect(source)) as db:
        db.executescript("DELETE FROM Item WHERE Serial = 4")


def test_the_runbook_leads_from_a_wrong_total_to_the_right_one(after_a_delete):
    report = json.loads(gss("verify", "--json", status=1).stdout)
    (item,) = [each for each in report if each["status"] != "equal"]
    assert (len(report), item["dataset"], item["missing"], item["extra"], item["changed"]) == (7, ITEM, 0, 1, 0)
    assert (item["examples"][0]["kind"], item["examples"][0]["key"]["Serial"]) == ("extra", "4")
    find, repair, rebuild, confirm = commands("docs/runbooks/VERIFY-01.md", GROUP="closing", DATASET=ITEM)
    assert f"gss verify {ITEM} " in gss(*find, status=1).stdout
    assert "--force: by_subject, by_town, sales." in gss(*repair).stdout
    gss(*rebuild)
    gss(*confirm)
    assert gss("query", "SELECT sum(takings) AS t FROM gold.by_town", "--csv").stdout == "t\n44.60\n"
    gss("audit")


def test_the_nightly_check_fails_until_the_job_has_repaired_the_table(after_a_delete):
    definitions = build_definitions()
    (check,) = definitions.resolve_job_def("gss_verify_checks").asset_layer.asset_graph.asset_check_keys
    assert definitions.resolve_schedule_def("gss_verify_nightly").job_name == "gss_verify_checks"

    def newest():
        return instance.event_log_storage.get_latest_asset_check_execution_by_key([check]).get(check)

    with open_instance() as instance:
        assert newest() is None  # the group's run left it out
        assert launch(instance, "gss_verify_checks")[0].status == dg.DagsterRunStatus.FAILURE
        assert (newest().evaluation.passed, newest().evaluation.metadata["extra"].value) == (False, 1)
        options = {"ops": {"verify_tables": {"config": {"datasets": [ITEM], "repair": True}}}}
        assert launch(instance, "gss_verify", options)[0].is_success
        assert newest().evaluation.passed
        assert launch(instance, "gss_verify_checks")[0].is_success


def test_the_new_keys_need_the_new_template_version(tmp_path):
    (tmp_path / "estate.yml").write_text(NIGHTLY.replace("keys: [Number]", "keys: [Number], deletes: hard"))
    said = gss("validate", tmp_path, status=2).output
    assert "`deletes` needs template_version 1.2" in said
    assert "`verify` needs template_version 1.2" in said


def test_a_repair_is_in_the_history_and_can_be_undone(after_a_delete):
    (repair,) = json.loads(gss("verify", ITEM, "--repair", "--json").stdout)
    assert json.loads(gss("history", ITEM, "--json").stdout)[0]["run_id"] == repair["run_id"]
    gss("undo", repair["run_id"][:8], "--reason", "the source was wrong")
    assert json.loads(gss("verify", ITEM, "--json", status=1).stdout)[0]["extra"] == 1
    gss("audit")
    gss("run", "closing", "--only", ITEM)
    assert gss("query", "SELECT count(*) AS n FROM bronze.item", "--csv").stdout == "n\n4\n"
