import pytest

from gss_assets.errors import LoadError, TransientError
from gss_assets.metadata import tables
from gss_assets_tests.support.databricks import ended
from gss_assets_tests.support.fabric import POLL, activity, failed
from gss_assets_tests.support.stand_in import Reply

ENDINGS = [
    ("fabric", failed("Boom"), "FAILED", False),
    ("fabric", failed("Busy", isRetriable=True), "FAILED", True),
    ("fabric", "Cancelled", "CANCELED", False),
    ("fabric", "Deduped", "FAILED", True),
    ("fabric", {"status": "Evaporated", "endTimeUtc": "2026-04-27T06:42:22.37"}, "UNKNOWN", False),
    ("databricks", ended("FAILED"), "FAILED", False),
    ("databricks", ended("FAILED", code="CLOUD_FAILURE", kind="CLOUD_FAILURE"), "FAILED", True),
    ("databricks", ended("SUCCESS_WITH_FAILURES"), "FAILED", False),
    ("databricks", ended("TIMEDOUT", code="CANCELED"), "TIMED_OUT", False),
    ("databricks", ended("CANCELED"), "CANCELED", False),
    ("databricks", ended("MAXIMUM_CONCURRENT_RUNS_REACHED", cycle="SKIPPED"), "FAILED", True),
    ("databricks", ended("EXCLUDED"), "FAILED", False),
    ("databricks", ended("DISABLED"), "FAILED", False),
    ("databricks", ended("UPSTREAM_FAILED"), "UPSTREAM_FAILED", False),
    ("databricks", ended("UPSTREAM_CANCELED"), "CANCELED", False),
    ("databricks", ended(None, cycle="SKIPPED"), "FAILED", True),
    ("databricks", ended(None, "Notebook not found", cycle="INTERNAL_ERROR"), "FAILED", False),
    ("databricks", ended(None), "UNKNOWN", False),
    ("databricks", ended("MOSTLY_FINE", code="SUCCESS"), "UNKNOWN", False),
    ("databricks", {"status": ended(None, code="DRIVER_ERROR")["status"]}, "FAILED", False),
]


def test_a_job_that_reports_nothing_gets_its_row_and_link_from_us(steps_on_each_store, remote):
    steps = steps_on_each_store
    outcome = steps.run(steps.node(remote.name))
    (run,), (task,), (ledger_run,) = remote.service.runs, steps.rows(tables.task_run), steps.rows(tables.run)
    assert (task["status"], task["external_task_run_id"]) == ("SUCCESS", str(run.id))
    assert ledger_run["external_run_url"] == outcome.details["remote_run_url"]
    assert outcome.details["remote_run_url"].endswith(str(run.id))
    assert any(outcome.details["remote_run_url"] in message for message in steps.log)
    assert steps.unsettled() == []


def test_each_state_change_is_logged_once(steps, fabric):
    fabric.script("NotStarted", "InProgress", "InProgress", "InProgress", "Completed")
    steps.run(steps.node("fabric"))
    assert [message.rpartition(": ")[2] for message in steps.log[1:]] == ["NotStarted.", "InProgress.", "Completed."]


@pytest.mark.parametrize(("engine", "state", "status", "transient"), ENDINGS)
def test_every_other_ending_fails_the_step_with_its_own_status(steps, services, engine, state, status, transient):
    getattr(services, engine).script(state)
    with pytest.raises(LoadError) as raised:
        steps.run(steps.node(engine))
    assert (steps.statuses(), isinstance(raised.value, TransientError)) == ([status], transient)
    assert steps.unsettled() == []


@pytest.mark.parametrize("state", ["QUEUED", "PENDING", "TERMINATING", "BLOCKED", "WAITING_FOR_RETRY"])
def test_an_active_databricks_state_is_waited_out(steps, databricks, monkeypatch, state):
    monkeypatch.setenv("GSS_REMOTE_GRACE_SECONDS", "0")
    databricks.script(state, state, {"status": ended(None, code="SUCCESS")["status"]})
    steps.run(steps.node("databricks"))
    assert steps.statuses() == ["SUCCESS"]


def test_a_state_that_stays_unknown_is_no_success_and_may_be_alive(steps, remote):
    remote.service.script("Hibernating")
    with pytest.raises(LoadError, match="not known here, 'Hibernating'"):
        steps.run(steps.node(remote.name))
    assert (steps.statuses(), len(steps.unsettled())) == (["UNKNOWN"], 1)


def test_a_failed_pipeline_shows_its_reason_and_its_failed_activity(steps, fabric):
    copy = activity("Copy", {}, status="Failed", error=("2200", "Login failed for user 'etl'"), name="Copiar")
    fabric.script(failed("JobInstanceStatusFailed", "Job instance failed"), activities=[copy])
    with pytest.raises(LoadError, match=r"Job instance failed.*'Copiar' ended Failed: 2200: Login failed.* See https"):
        steps.run(steps.node("fabric"))
    assert "Login failed" in steps.rows(tables.error_log)[0]["message"]


def test_a_failed_notebook_shows_its_own_error(steps, databricks):
    databricks.script(ended("FAILED", "Workload failed"), error="KeyError: 'periodo'")
    with pytest.raises(LoadError, match=r"Workload failed.*KeyError: 'periodo'"):
        steps.run(steps.node("databricks"))


def test_the_reason_is_shown_even_when_the_details_cannot_be_read(steps, remote):
    remote.service.script(remote.failure)
    remote.service.fail("queryactivityruns|get-output", Reply(403), times=9)
    with pytest.raises(LoadError, match="No such table"):
        steps.run(steps.node(remote.name))


@pytest.mark.parametrize("false_failure", [failed("NotFound"), failed("RequestExecutionFailed"), Reply(404, {})])
def test_a_false_failure_just_after_the_launch_is_tolerated(steps, fabric, monkeypatch, false_failure):
    monkeypatch.setenv("GSS_REMOTE_GRACE_SECONDS", "60")
    fabric.script(false_failure, false_failure, "InProgress", "Completed")
    steps.run(steps.node("fabric"))
    assert (steps.statuses(), len(fabric.runs)) == (["SUCCESS"], 1)


def test_a_failure_that_outlasts_the_grace_period_is_real(steps, fabric):
    fabric.script(failed("RequestExecutionFailed", "The pipeline is invalid"))
    with pytest.raises(LoadError, match="The pipeline is invalid"):
        steps.run(steps.node("fabric"))
    assert (steps.statuses(), len(fabric.runs)) == (["FAILED"], 1)
    assert len(fabric.seen(POLL)) > 1
