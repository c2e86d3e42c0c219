"""The demo in a real browser, with the daemon running. One test, because starting them takes most of the time."""

import shutil

from playwright.sync_api import expect

from gss_assets import PipelineOrchestrator
from gss_assets.demo.setup import CONTRACTS
from gss_assets_tests.support.browser import browser_page, find_chromium
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import write_yaml
from gss_assets_tests.support.toy import query, wait_for
from gss_assets_tests.support.ui import running_ui

LOCATION = "/locations/gss_assets.definitions"
ADDITION = """
    datasets:
      - {pipeline: report, dataset: newcomer, target: gold.newcomer, sql: SELECT 42 AS answer}
    groups:
      minutely: {targets: [{pipeline: report, dataset: newcomer}]}
"""


def test_the_demo_as_people_use_it(tmp_path, home):
    find_chromium()
    gss("demo")
    # A row that no contract owns, so it begins stopped; its group comes with the later apply.
    PipelineOrchestrator().add_group_schedule("each_minute", "minutely", "0 * * * * ?")
    with running_ui(cwd=tmp_path) as ui, browser_page(ui.url) as page:

        def shows(path, *texts):
            page.goto(path)
            for text in texts:
                expect(page.get_by_text(text).first).to_be_visible()

        def finished(matches):
            ended = wait_for(
                lambda: [r for r in ui.runs() if matches(r) and r["status"] in ("SUCCESS", "FAILURE")], 300, 1
            )
            return ended[0]["status"]

        shows("/asset-groups", "bronze", "silver", "gold")
        shows(f"{LOCATION}/jobs/insurer_daily", "The targets of group insurer_daily")
        page.get_by_role("button", name="Materialize all").click()

        contracts = shutil.copytree(CONTRACTS, tmp_path / "contracts")
        gss("apply", write_yaml(contracts, ADDITION))
        assert (
            finished(lambda run: run["jobName"] == "insurer_daily" and "gss/from_terminal" not in run["tags"])
            == "SUCCESS"
        )
        wait_for(lambda: "gold/newcomer" in ui.asset_keys(), pause=1)
        shows("/assets/gold/newcomer", "SELECT 42 AS answer")

        shows(f"{LOCATION}/schedules/each_minute", "Every minute")
        switch = page.locator("label:has(input[type=checkbox])").first
        expect(switch).not_to_be_checked()
        switch.click()
        budgets = home / "demo" / "files" / "dev" / "gss_demo" / "budget"
        (budgets / "budget_v2.csv").write_text("Product code;Claims budget;Approved on\n001;99.000,00;04/04/2026\n")

        shows("/assets/bronze/products?view=events", "Skipped. Still fresh")
        shows("/assets/bronze/products", "Freshness policy", "Passing")
        shows("/assets/bronze/claims?view=checks", "not_null_policy_id", "Succeeded")
        shows("/assets/gold/loss_ratio", "loss_percent", "silver.policy_claims.claimed")
        page.goto("about:blank")

        assert finished(lambda run: run["tags"].get("dagster/sensor_name") == "gss_new_files") == "SUCCESS"
        assert finished(lambda run: run["tags"].get("dagster/schedule_name") == "each_minute") == "SUCCESS"
    assert query("SELECT product, claims_budget FROM gold.loss_ratio") == ["Motor,99000.00"]
    assert query("SELECT answer FROM gold.newcomer") == ["42"]
