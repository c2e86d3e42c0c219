"""The manual's examples work, and its links and lists are complete. Topic pages are run by their topics' tests."""

import os
import re
import runpy
from pathlib import Path

import click
import dagster as dg
import pytest
import yaml

from gss_assets.cli import main
from gss_assets.orchestration.instance import open_instance
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.dagster_runs import launch
from gss_assets_tests.support.estates import write_yaml
from gss_assets_tests.support.manual import blocks, commands
from gss_assets_tests.support.needs import CHECKOUT
from gss_assets_tests.support.postgres import sql
from gss_assets_tests.support.toy import query

SPANISH = "docs/inicio-rapido.md"
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]


@pytest.fixture
def new_project(tmp_path, monkeypatch):
    gss("new", tmp_path / "ventas")
    monkeypatch.chdir(tmp_path / "ventas")


def test_the_first_steps_of_the_readme_and_of_the_spanish_quick_start(database_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.environ["SHOP_URL"] = database_url
    sql(database_url, "CREATE TABLE orders (id int PRIMARY KEY, updated_at timestamp NOT NULL)")
    sql(database_url, "INSERT INTO orders VALUES (7, '2026-04-01')")
    for arguments in commands("README.md"):
        gss(*arguments)
    assert query("SELECT id FROM bronze.shop_orders") == ["7"]
    shown, discovered = (
        yaml.safe_load(*blocks("README.md", "yaml")),
        yaml.safe_load(Path("contracts/shop.yml").read_text()),
    )
    assert shown.items() <= discovered.items()
    assert blocks(SPANISH, "yaml") == blocks("README.md", "yaml")
    assert commands(SPANISH)[:4] == commands("README.md")


def test_the_spanish_sample_project_and_the_run_examples(new_project):
    for arguments in (*commands(SPANISH)[4:], *commands("docs/cli.md")):
        gss(*arguments)
    assert query("SELECT * FROM gold.revenue ORDER BY 1") == ["AR,165.75", "UY,80.00"]


def test_the_report_and_the_metadata_queries(new_project):
    for arguments in commands("docs/applying.md"):
        gss(*arguments)
    printed = [gss(*arguments).stdout for arguments in (*commands("docs/report.md"), *commands("docs/metadata.md"))]
    assert ("Wrote quarter.html" in printed[1], "metadata.task_run" in printed[2]) == (True, True)


def test_adopting(grocer_url):
    printed = [gss(*arguments).stdout for arguments in commands("docs/adopting.md", GROUP="tills_hourly")]
    assert "jobs/instances?jobType=Pipeline" in printed[-1]


def test_the_hand_written_assets(new_project, tmp_path):
    gss("apply", "contracts")
    (tmp_path / "mine.py").write_text(blocks("docs/own-assets.md", "python")[0])
    defs = dg.Definitions.merge(
        runpy.run_path(tmp_path / "mine.py")["defs"], dg.Definitions(jobs=[dg.define_asset_job("j")])
    )
    with open_instance() as instance:
        assert all(launch(instance, defs.resolve_job_def("j"))[0].is_success for _ in range(2))
    assert query("SELECT country FROM gold.best_country") == ["AR"]
    assert query("SELECT id FROM bronze.tickets ORDER BY 1") == ["1", "2", "3", "4"]


def test_the_deployments_instance_configuration(database_url, tmp_path):
    os.environ["GSS_DAGSTER_POSTGRES_URL"] = database_url.replace("postgresql:", "postgresql+psycopg2:")
    write_yaml(tmp_path, *blocks("docs/deployment.md", "yaml"), name="dagster.yaml")
    with dg.DagsterInstance.from_config(str(tmp_path)) as instance:
        assert instance.get_concurrency_config().run_queue_config.max_concurrent_runs == 4
        assert (instance.telemetry_enabled, instance.run_monitoring_enabled, instance.get_runs()) == (False, True, [])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    broken = []
    for page in (*PAGES, CHECKOUT / "CONTRIBUTING.md"):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    assert [page.name for page in PAGES[1:] if f"{page.relative_to(CHECKOUT)})" not in PAGES[0].read_text()] == []


def test_every_command_and_setting_is_in_the_manual():
    reference = (CHECKOUT / "docs" / "cli.md").read_text()
    assert [name for name in main.list_commands(click.Context(main)) if f"`gss {name}" not in reference] == []
    source = "".join(path.read_text() for path in (CHECKOUT / "gss_assets").rglob("*.py"))
    manual = "".join(page.read_text() for page in PAGES)
    settings = set(re.findall(r'"(GSS_[A-Z_]+)"', source)) - {"GSS_DEMO_URL"}
    assert sorted(name for name in settings if name not in manual) == []
