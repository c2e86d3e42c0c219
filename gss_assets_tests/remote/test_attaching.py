from datetime import date

import pytest

from gss_assets.errors import LoadError, TransientError
from gss_assets.metadata import tables
from gss_assets.model.estate import Policy
from gss_assets.remote import remote_status
from gss_assets_tests.support.stand_in import Reply


def test_the_next_attempt_attaches_to_a_crashed_attempts_run(steps_on_each_store, remote):
    steps = steps_on_each_store
    node = steps.node(remote.name)
    steps.crash(node)
    outcome = steps.run(node)
    (run,) = remote.service.runs
    assert (outcome.details["remote_run_id"], steps.unsettled()) == (str(run.id), [])
    assert "attached" in outcome.warnings[0]


def test_a_report_made_while_nobody_watched_is_found(steps, remote):
    node = steps.node(remote.name)
    steps.report(node, "SUCCESS", rows_out=1)
    steps.crash(node)
    steps.report(node, "SUCCESS", hours=-3, rows_out=2)
    assert steps.run(node).counts.rows_out == 2
    assert steps.statuses().count("SUCCESS") == 2


def test_an_attached_run_that_then_fails_fails_the_step(steps, remote):
    node = steps.node(remote.name)
    remote.service.script(remote.active, remote.failure)
    steps.crash(node)
    with pytest.raises(LoadError, match="No such table"):
        steps.run(node)
    assert len(remote.service.runs) == 1


@pytest.mark.parametrize("fate", ["failed", "expired"])
def test_a_run_that_had_already_ended_badly_is_replaced(steps, remote, fate):
    node = steps.node(remote.name)
    remote.service.script(remote.failure)
    steps.crash(node)
    if fate == "expired":
        remote.service.runs[0].id = "0"
    remote.service.script()
    outcome = steps.run(node)
    assert (outcome.details["remote_run_id"], steps.unsettled()) == (str(remote.service.runs[1].id), [])


@pytest.mark.parametrize(
    "other", [{"day": date(2026, 2, 28)}, {"periodo": "2026-02"}, {"window": ("2026-01-01", "2026-01-31")}]
)
def test_a_run_made_for_another_request_is_waited_for_and_then_ours_starts(steps, remote, other):
    node, service = steps.node(remote.name), remote.service
    service.script(remote.active, remote.active, remote.success)
    steps.crash(node, **other)
    polls_at_our_launch = []
    service.on_launch = lambda run: polls_at_our_launch.append(service.runs[0].polls)
    outcome = steps.run(node)
    assert (polls_at_our_launch, outcome.details["remote_run_id"]) == ([3], str(service.runs[1].id))


def test_the_other_requests_open_row_is_closed_before_our_job_starts(steps, fabric):
    node = steps.node("fabric")
    fabric.script(work=lambda: steps.report(node, "RUNNING"))
    steps.crash(node, periodo="2026-02")
    seen_by_our_job = []
    fabric.script(work=lambda: seen_by_our_job.extend(steps.statuses()))
    steps.run(node)
    assert (seen_by_our_job, steps.statuses()) == (["FAILED", "SUCCESS"], ["FAILED", "SUCCESS", "SUCCESS"])


def test_a_run_whose_load_a_skip_has_since_used_is_not_attached_to(steps, fabric):
    node = steps.node("fabric")
    steps.crash(node)
    steps.report(node, "SUCCESS")
    steps.add(policies={"polizas": Policy("polizas", 60)})
    assert steps.run(node).skipped
    steps.add(policies={"polizas": Policy("polizas", 60, active=False)})
    assert steps.run(node).details["remote_run_id"] == fabric.runs[1].id


def test_lost_contact_leaves_the_run_for_the_next_attempt(steps, remote, monkeypatch):
    monkeypatch.setenv("GSS_REMOTE_OUTAGE_SECONDS", "0.05")
    monkeypatch.setenv("GSS_REMOTE_RETRIES", "0")
    node = steps.node(remote.name)
    remote.service.fail(remote.poll, Reply(503), times=float("inf"))
    with pytest.raises(TransientError, match="may still be running"):
        steps.run(node)
    assert steps.rows(tables.task_run)[0]["external_task_run_id"] == str(remote.service.runs[0].id)
    remote.service.mend()
    steps.run(node)
    assert (steps.statuses(), len(remote.service.runs)) == (["UNKNOWN", "SUCCESS"], 1)


def test_a_run_in_a_workspace_that_is_no_longer_configured_gets_no_token(steps, databricks, fabric):
    steps.crash(steps.node("databricks"))
    sent = len(databricks.requests)
    moved = steps.node("databricks", databricks_workspace=fabric.origin)
    with pytest.raises(LoadError, match=r"no longer runs.*gss remote forget"):
        steps.run(moved)
    assert "no longer runs" in remote_status(steps.store, steps.estate, moved.key)
    assert (len(databricks.requests), fabric.requests) == (sent, [])


def test_the_status_of_an_unsettled_run_is_asked_once_and_never_raises(steps, remote):
    node = steps.node(remote.name)
    assert remote_status(steps.store, steps.estate, node.key) is None
    remote.service.script(remote.active)
    steps.crash(node)
    assert remote_status(steps.store, steps.estate, node.key).endswith(
        f"{remote.service.runs[0].id} is {remote.active}"
    )
    remote.service.fail(remote.poll, Reply(503), times=99)
    assert "could not be checked" in remote_status(steps.store, steps.estate, node.key)
    assert len(remote.service.seen(remote.poll)) == 2
