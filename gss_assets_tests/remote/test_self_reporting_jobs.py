import pytest

from gss_assets import PipelineContext
from gss_assets.errors import LoadError
from gss_assets.metadata import tables
from gss_assets.model.estate import Policy

CLOCKS = pytest.mark.parametrize("hours", [0, -3, 9])
MARCH = ("2026-03-01", "2026-03-31")


@pytest.fixture
def node(steps):
    return steps.node("fabric")


@CLOCKS
def test_a_jobs_own_report_is_the_only_row_whatever_its_clock_says(steps_on_each_store, fabric, hours):
    steps = steps_on_each_store
    node = steps.node("fabric")
    fabric.script(work=lambda: steps.report(node, "SUCCESS", hours=hours, rows_out=42))
    outcome = steps.run(node)
    (task,) = steps.rows(tables.task_run)
    assert (outcome.counts.rows_out, outcome.watermark_out) == (42, None)
    assert task["external_task_run_id"] == fabric.runs[0].id


@CLOCKS
def test_an_older_row_is_not_taken_for_the_report(steps, node, hours):
    steps.report(node, "FAILED", hours=hours)
    steps.run(node)
    assert sorted(steps.statuses()) == ["FAILED", "SUCCESS"]


def test_another_datasets_row_is_not_taken_for_the_report(steps, node, fabric):
    sibling = steps.node("fabric", "recibos")
    fabric.script(work=lambda: steps.report(sibling, "RUNNING"))
    steps.run(node)
    assert sorted(steps.statuses()) == ["RUNNING", "SUCCESS"]


def test_the_job_meets_no_running_row_of_ours(steps, node, fabric):
    seen = []
    fabric.script(work=lambda: seen.append(steps.statuses()))
    steps.run(node)
    assert seen == [[]]


@pytest.mark.parametrize("closes", [True, False])
def test_a_job_that_uses_our_own_context_joins_the_steps_lock(steps, node, fabric, closes):
    def work():
        context = PipelineContext(pipeline_name="on_fabric", task_name="polizas", dataset="polizas")
        context.update_task_run_metrics({"rows_out": 9})
        if closes:
            context.success()

    fabric.script(work=work)
    assert (steps.run(node).counts.rows_out, steps.statuses()) == (9, ["SUCCESS"])
    assert steps.store.history(steps.estate).holders == {}


def test_a_row_left_running_is_closed_with_its_run(steps, node, fabric):
    fabric.script(work=lambda: steps.report(node, "RUNNING"))
    steps.run(node)
    assert (steps.statuses(), {run["status"] for run in steps.rows(tables.run)}) == (["SUCCESS"], {"SUCCESS"})


@CLOCKS
@pytest.mark.parametrize("reported", ["RUNNING", "SUCCESS", "FAILED", "SKIPPED"])
def test_a_failed_run_leaves_the_node_failed_and_not_fresh(steps, remote, reported, hours):
    node = steps.node(remote.name)
    remote.service.script(remote.failure, work=lambda: steps.report(node, reported, hours=hours))
    with pytest.raises(LoadError, match="No such table"):
        steps.run(node)
    assert (steps.statuses(), steps.store.history(steps.estate).last_load) == (["FAILED"], {})


def test_a_reported_failure_fails_the_step_although_the_run_completed(steps, node, fabric):
    fabric.script(work=lambda: steps.report(node, "FAILED", error="Copy Data wrote nothing"))
    with pytest.raises(LoadError, match="completed, but the job reported FAILED: Copy Data wrote nothing"):
        steps.run(node)
    assert steps.statuses() == ["FAILED"]


def test_a_reported_skip_is_a_skip(steps, node, fabric):
    fabric.script(work=lambda: steps.report(node, "SKIPPED", decision="SKIP_FRESH", skip_reason="still fresh"))
    outcome = steps.run(node)
    assert (outcome.action, outcome.reason, steps.statuses()) == ("SKIP_FRESH", "still fresh", ["SKIPPED"])


def test_a_bystanders_skip_does_not_hide_the_jobs_load(steps, node, fabric):
    def work():
        steps.report(node, "SUCCESS", rows_out=5)
        steps.report(node, "SKIPPED", decision="SKIP_ALREADY_RUNNING")

    fabric.script(work=work)
    assert steps.run(node).counts.rows_out == 5


@pytest.mark.parametrize("first_try", ["FAILED", "RUNNING"])
def test_the_last_try_of_a_job_that_retries_decides(steps, node, fabric, first_try):
    fabric.script(work=lambda: [steps.report(node, status) for status in (first_try, "SUCCESS")])
    steps.run(node)
    assert steps.statuses() == ["FAILED", "SUCCESS"]
    assert steps.store.history(steps.estate).latest[node.key].status == "SUCCESS"


def test_a_cdc_job_that_confirmed_nothing_is_pointed_out(steps, fabric):
    node = steps.copy_node(watermark="long", managed=False)
    fabric.script(work=lambda: steps.report(node, "RUNNING"))
    assert "reads the same rows" in steps.run(node).warnings[0]


def test_a_backfill_that_reports_plainly_does_not_make_the_node_fresh(steps, node, fabric):
    steps.add(policies={"polizas": Policy("polizas", 60)})
    fabric.script(work=lambda: steps.report(node, "SUCCESS"))
    steps.run(node, window=MARCH)
    assert not steps.run(node).skipped


def test_a_job_that_moves_the_watermark_during_a_backfill_is_pointed_out(steps, node, fabric):
    steps.store_watermark(node, "100")
    fabric.script(work=lambda: (steps.report(node, "SUCCESS"), steps.store_watermark(node, "900")))
    assert "gss watermark set polizas 100" in steps.run(node, window=MARCH).warnings[0]
