import json
import runpy
import sys
from types import SimpleNamespace

import pytest

from gss_assets import PipelineContext, PipelineOrchestrator
from gss_assets_tests.support import grocer, manual
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.needs import CHECKOUT
from gss_assets_tests.support.notebooks import rows
from gss_assets_tests.support.remote_services import remote_services

PAGE = "docs/notebooks.md"


@pytest.fixture
def followed(postgres_metadata, clock):
    """The page's Python and then that of Copy Data, run in order as one notebook."""
    names = {}
    with remote_services():
        for block in (*manual.blocks(PAGE, "python"), *manual.blocks("docs/copy-data.md", "python")):
            exec(block, names)
    return postgres_metadata


@pytest.fixture
def run_notebook(monkeypatch):
    def run(name, **widgets):
        exits = []
        dbutils = SimpleNamespace(
            widgets=SimpleNamespace(text=widgets.setdefault, get=widgets.__getitem__),
            notebook=SimpleNamespace(exit=exits.append),
        )
        monkeypatch.setitem(sys.modules, "databricks.sdk.runtime", SimpleNamespace(dbutils=dbutils))
        runpy.run_path(str(CHECKOUT / "examples" / "notebooks" / f"{name}.py"))
        return exits[0]

    return run


def test_the_page_s_examples_run(followed):
    assert {row["dataset"]: row["status"] for row in rows(followed, "task_run")} == dict.fromkeys(
        ("erp.dbo.orders", "sales", "erp.dbo.lines"), "SUCCESS"
    )
    for arguments in manual.commands(PAGE):
        assert "erp.dbo.orders" in gss(*arguments).stdout


def test_the_example_notebooks_confirm_a_batch_or_fail(followed, run_notebook):
    def copy(output):
        prepared = run_notebook("prepare_copy_data", pipeline_name="load_erp", dataset="erp.dbo.lines")
        bound = '{"value": [{"upper_watermark": 1200}]}'
        outputs = {"validation_output": prepared, "copydata_output": output, "upper_bound_output": bound}
        return json.loads(run_notebook("complete_copy_data", **outputs))

    with pytest.raises(RuntimeError, match="Login failed"):
        copy('{"errors": [{"Message": "Login failed"}]}')
    done = copy('{"rowsCopied": 250}')
    assert (done["watermark_in"], done["watermark_out"]) == ("950", "1200")


def test_a_loop_written_for_gss_bi_udfs_runs_on_its_database(grocer_url, clock):
    clock.move_to(grocer.NOW)
    orchestrator, skipped = PipelineOrchestrator(schema="metadata"), set()
    for step in orchestrator.get_group_execution_plan(grocer.DAILY):
        node = {"pipeline_name": step["pipeline_name"], "dataset": step["dataset"]}
        if step["should_process"]:
            assert orchestrator.execute_dataset(step, dry_run=True)["dry_run"]
        else:
            ctx = PipelineContext(None, task_name=step["dataset"], metadata_backend="postgres", **node)
            ctx.skip(step["decision_reason"], step["decision"], step["reused_run_id"], step["reused_task_run_id"])
            skipped.add(rows(ctx.metadata_store, "task_run", task_run_id=ctx.task_run_id)[0]["decision"])
    assert skipped == {"SKIP_FRESH", "SKIP_ALREADY_RUNNING"}
