"""The demo in a real browser, with the daemon running. The tests share one server, which takes long to start."""

import os
import shutil
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from playwright.sync_api import expect

from gss_assets import PipelineOrchestrator, settings
from gss_assets_tests.conftest import settings_of_its_own
from gss_assets_tests.support.browser import browser_page, find_chromium
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import write_yaml
from gss_assets_tests.support.remote_services import remote_services
from gss_assets_tests.support.toy import query, steer, wait_for
from gss_assets_tests.support.ui import running_ui

LOCATION = "/locations/gss_assets.definitions"
BESIDE_THE_DEMO = """
    pipelines:
      master: {layer: bronze, engine: fabric, group_id: ws, pipeline_id: item}
      dbx: {layer: silver, engine: databricks, workspace: "WORKSPACE", path: /Shared/x, parameters: {job_id: 7}}
    datasets:
      - {pipeline: master, dataset: polizas}
      - {pipeline: dbx, dataset: cartera, depends_on: [{pipeline: master, dataset: polizas}]}
      - {pipeline: report, dataset: brittle, target: gold.brittle, python: "gss_assets_tests.support.toy:load"}
    groups:
      remote: {targets: [{pipeline: dbx}]}
      risky: {targets: [{pipeline: report, dataset: brittle}, {pipeline: load_core, dataset: products}]}
"""
ADDITION = """
    datasets:
      - {pipeline: report, dataset: newcomer, target: gold.newcomer, sql: SELECT 42 AS answer}
    groups:
      minutely: {targets: [{pipeline: report, dataset: newcomer}]}
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    find_chromium()
    folder = tmp_path_factory.mktemp("ui")
    with settings_of_its_own(folder / "home"), remote_services() as services:
        gss("demo", "--calendar")
        contracts = shutil.copytree(folder / "home" / "demo" / "contracts", folder / "contracts")
        write_yaml(contracts / "more", BESIDE_THE_DEMO.replace("WORKSPACE", services.databricks.url))
        gss("apply", contracts)
        # A row that no contract owns, so it begins stopped; its group comes with a later apply.
        PipelineOrchestrator().add_group_schedule("each_minute", "minutely", "0 * * * * ?")
        os.environ["PYTHONPATH"] = str(Path(__file__).parents[2])
        with running_ui(cwd=folder) as ui, browser_page(ui.url) as page:
            yield SimpleNamespace(ui=ui, page=page, folder=folder, services=services, variables=dict(os.environ))


class Visitor:
    def __init__(self, served):
        self.ui, self.page, self.folder, self.services = served.ui, served.page, served.folder, served.services

    def sees(self, path, *texts):
        if path:
            self.page.goto(path)
        for text in texts:
            expect(self.page.get_by_text(text).first).to_be_visible()
        self.page.screenshot(path=self.folder / f"{len(list(self.folder.glob('*.png'))):02}.png")

    def presses(self, name):
        self.page.get_by_role("button", name=name).first.click()

    def ended(self, matches, count=1):
        def runs():
            found = [run for run in self.ui.runs() if matches(run) and run["status"] in ("SUCCESS", "FAILURE")]
            return found if len(found) >= count else None

        return wait_for(runs, 300, 1)

    def launches(self, job):
        self.page.goto(f"{LOCATION}/jobs/{job}")
        self.presses("Materialize all")
        wait_for(lambda: any(run["jobName"] == job for run in self.ui.runs()), pause=0.5)
        self.page.goto("about:blank")
        return self.ended(lambda run: run["jobName"] == job)[0]


@pytest.fixture
def visitor(served, home):
    with mock.patch.dict(os.environ, served.variables):
        yield Visitor(served)
    served.page.goto("about:blank")


def test_a_backfill_of_five_days_fills_the_partition_view(visitor):
    page, today = visitor.page, settings.today()
    gold = query("SELECT * FROM gold.loss_ratio ORDER BY product")
    visitor.sees("/assets/bronze/policies?view=partitions", "Materialized (2)", "Missing (12)")
    visitor.presses("Materialize")
    days = page.get_by_role("dialog").locator("input[type=text]").first
    days.fill(f"[{today - timedelta(days=12)}...{today - timedelta(days=8)}]")
    days.press("Enter")
    visitor.sees(None, "Launch backfill")
    visitor.presses("Launch backfill")
    wait_for(
        lambda: visitor.ui.ask("{partitionBackfillsOrError {... on PartitionBackfills {results {id}}}}")[
            "partitionBackfillsOrError"
        ]["results"]
    )
    page.goto("about:blank")
    runs = visitor.ended(lambda run: "dagster/backfill" in run["tags"], 5)
    assert {run["status"] for run in runs} == {"SUCCESS"} and len(
        {run["tags"]["gss/snapshot_date"] for run in runs}
    ) == 5
    visitor.sees("/assets/bronze/policies?view=partitions", "Materialized (7)", "Missing (7)")
    assert query("SELECT count(DISTINCT SnapshotDate), count(*) FROM bronze.policies") == ["7,2800"]
    assert query("SELECT * FROM gold.loss_ratio ORDER BY product") == gold


def test_a_failed_run_and_its_re_execution_leave_no_false_red(visitor):
    def is_not_red(asset):
        visitor.sees(f"/assets/{asset}", "Row count")
        expect(visitor.page.get_by_text("Failed in")).to_have_count(0)

    broken = steer("fail", "brittle", "the source is down")
    failed = visitor.launches("risky")
    visitor.sees(f"/runs/{failed['id']}", "1 failed (brittle); 1 skipped (products)")
    visitor.sees("/assets/gold/brittle", "Failed in")
    is_not_red("bronze/products")
    broken.unlink()
    visitor.page.goto(f"/runs/{failed['id']}")
    visitor.presses("Re-execute")
    (again,) = visitor.ended(lambda run: run["tags"].get("dagster/parent_run_id") == failed["id"])
    assert again["status"] == "SUCCESS"
    is_not_red("gold/brittle")
    is_not_red("bronze/products")


def test_a_fabric_and_a_databricks_asset(visitor):
    assert visitor.launches("remote")["status"] == "SUCCESS"
    assert (len(visitor.services.fabric.runs), len(visitor.services.databricks.runs)) == (1, 1)
    visitor.sees("/assets/bronze/polizas", "on Fabric", "remote_run_url")
    visitor.sees("/assets/silver/cartera", "on Databricks", "remote_run_url")


def test_the_demo_as_people_use_it(visitor):
    page = visitor.page
    write_yaml(visitor.folder / "contracts" / "later", ADDITION)
    gss("apply", visitor.folder / "contracts")
    visitor.sees("/asset-groups", "bronze", "silver", "gold")
    wait_for(lambda: "gold/newcomer" in visitor.ui.asset_keys(), pause=1)
    visitor.sees("/assets/gold/newcomer", "SELECT 42 AS answer")

    visitor.sees(f"{LOCATION}/schedules/each_minute", "Every minute")
    switch = page.locator("label:has(input[type=checkbox])").first
    expect(switch).not_to_be_checked()
    switch.click()
    budgets = visitor.folder / "home" / "demo" / "files" / "dev" / "gss_demo" / "budget"
    (budgets / "budget_v2.csv").write_text("Product code;Claims budget;Approved on\n001;99.000,00;04/04/2026\n")

    visitor.sees("/assets/bronze/products?view=events", "Skipped. Still fresh")
    visitor.sees("/assets/bronze/products", "Freshness policy", "Passing")
    visitor.sees("/assets/bronze/claims?view=checks", "not_null_policy_id", "Succeeded")
    visitor.sees("/assets/gold/loss_ratio", "loss_percent", "silver.policy_claims.premium")
    page.goto("about:blank")

    for tag, name in (("dagster/sensor_name", "gss_new_files"), ("dagster/schedule_name", "each_minute")):
        assert visitor.ended(lambda run, tag=tag, name=name: run["tags"].get(tag) == name)[0]["status"] == "SUCCESS"
    assert query("SELECT product, claims_budget FROM gold.loss_ratio") == ["Motor,99000.00"]
    assert query("SELECT answer FROM gold.newcomer") == ["42"]
