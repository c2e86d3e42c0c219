"""On a Dagster whose private parts have changed, a run warns and still loads."""

import os
import subprocess
from datetime import UTC, datetime

import dagster as dg
import pytest

from gss_assets.orchestration import internals, rehearsal
from gss_assets_tests.support.commands import start_gss
from gss_assets_tests.support.toy import apply_toy, calls, statuses

LATER_DAGSTER = """
import dagster
from dagster._core.execution import api
from dagster._core.execution.plan.active import ActiveExecution

dagster.__version__ = "1.13.999"
"""
# Each change leaves Dagster's own executors working, as a release of it would.
BREAK_THREADS = {
    "an import is gone": (
        "from dagster._core.execution.plan import execute_plan\n"
        "execute_plan.__class__ = type('Renamed', (type(api),), {'_trigger_hook': property(lambda _: _.gone)})",
        "cannot import name '_trigger_hook'",
    ),
    "a signature changed": (
        "old = ActiveExecution.__init__\n"
        "ActiveExecution.__init__ = lambda self, plan, retries, key, limit, tags, /, *, step_dependency_config, "
        "**more: old(self, plan, retries, key, limit, tags, **more)",
        "it made 0 of 3 attempts",
    ),
    "behaviour changed": (
        "old = ActiveExecution.mark_up_for_retry\n"
        "ActiveExecution.mark_up_for_retry = lambda self, key, at_time=None: "
        "self.mark_abandoned(key) if at_time else old(self, key)",
        "it made 2 of 3 attempts",
    ),
}


@pytest.fixture
def change_dagster(tmp_path):
    """Every Python process that starts afterwards sees a later Dagster, changed by the given code."""

    def change(code):
        (tmp_path / "site").mkdir()
        (tmp_path / "site" / "sitecustomize.py").write_text(LATER_DAGSTER + code)
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(tmp_path / "site"), os.getenv("PYTHONPATH")]))

    return change


def run_parent_and_child():
    apply_toy({"parent": {}, "child": {"after": ["parent"]}})
    process = start_gss("run", "all")
    output = process.communicate()[0]
    assert process.returncode == 0, output
    assert calls() == ["parent", "child"]
    assert statuses() == {"parent": "SUCCESS", "child": "SUCCESS"}
    return output


def log_of_last_run(instance):
    return "\n".join(entry.message for entry in instance.all_logs(instance.get_runs()[0].run_id))


@pytest.mark.parametrize(("code", "cause"), BREAK_THREADS.values(), ids=BREAK_THREADS)
def test_a_change_that_breaks_threads_ends_in_a_warning_and_a_stock_executor(instance, change_dagster, code, cause):
    change_dagster(code)
    output = run_parent_and_child()
    for text in (output, log_of_last_run(instance)):
        assert "does not fully support Dagster 1.13.999" in text
        assert cause in text
    assert "Executing steps in process" in log_of_last_run(instance)


def test_a_rehearsal_that_hangs_is_ended(instance, change_dagster, monkeypatch):
    change_dagster("ActiveExecution.get_steps_to_execute = lambda self, limit=None: []")
    monkeypatch.setattr(dg, "__version__", "1.13.999")
    monkeypatch.setattr(rehearsal, "_PATIENCE_SECONDS", 8)
    assert rehearsal.obstacle_to_threads(instance) == "a trial run on threads did not end"


def test_a_later_dagster_that_passes_the_rehearsal_keeps_threads_and_is_remembered(
    instance, change_dagster, monkeypatch
):
    change_dagster("")
    assert "does not fully support" not in run_parent_and_child()
    assert "Running steps on threads" in log_of_last_run(instance)
    monkeypatch.setattr(dg, "__version__", "1.13.999")
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: pytest.fail("rehearsed again"))
    assert rehearsal.obstacle_to_threads(instance) is None


@pytest.mark.parametrize(
    "code",
    [
        "api.execute_run_iterator = lambda job, run, instance, *, mode: None",
        "import dagster._grpc.impl  # Dagster's own use of it\ndel api.execute_run_iterator",
    ],
)
def test_gss_run_starts_one_run_by_public_means_when_it_cannot_stream(instance, change_dagster, code):
    change_dagster(code)
    assert "steps run one after another and are reported at the end" in run_parent_and_child()
    assert [run.is_success for run in instance.get_runs()] == [True]


def test_the_metadata_is_read_when_it_cannot_be_pinned(monkeypatch, caplog):
    monkeypatch.delattr("dagster._core.definitions.definitions_load_context.DefinitionsLoadType")
    assert internals.pinned("key", lambda: "state") == "state"
    assert "reads the metadata anew" in caplog.text


def test_an_outside_load_that_cannot_be_dated_is_left_out(instance, monkeypatch, caplog):
    monkeypatch.delattr("dagster._core.events.StepMaterializationData")
    internals.report_past_materialization(instance, dg.AssetMaterialization("old"), datetime(2026, 1, 1, tzinfo=UTC))
    assert instance.get_latest_materialization_event(dg.AssetKey("old")) is None
    assert "loads made outside Dagster are not shown" in caplog.text
