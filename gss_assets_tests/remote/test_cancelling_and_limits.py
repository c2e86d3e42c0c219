from concurrent.futures import ThreadPoolExecutor

import pytest

from gss_assets.errors import Cancelled, TimedOut
from gss_assets_tests.support.fabric import LAUNCH
from gss_assets_tests.support.stand_in import Reply
from gss_assets_tests.support.toy import wait_for

BRIEF = {"timeout_minutes": 0.001}


def test_cancelling_the_step_cancels_the_run_and_closes_the_jobs_row(steps, remote):
    node = steps.node(remote.name)
    remote.service.script(remote.active, work=lambda: steps.report(node, "RUNNING"))
    with pytest.raises(Cancelled):
        steps.run(node, **steps.cancel_when(remote.active))
    assert (remote.service.runs[0].cancel_requests, steps.statuses(), steps.unsettled()) == (1, ["CANCELED"], [])


def test_an_interrupt_cancels_the_run_and_goes_on_its_way(steps, remote):
    pending = [KeyboardInterrupt()]

    def interrupt(message):
        if remote.active in message and pending:
            raise pending.pop()

    remote.service.script(remote.active)
    with pytest.raises(KeyboardInterrupt):
        steps.run(steps.node(remote.name), on_log=interrupt)
    assert (remote.service.runs[0].cancel_requests, steps.unsettled()) == (1, [])


def test_a_long_retry_after_does_not_delay_a_cancellation(steps, fabric):
    fabric.retry_after = 3600
    with pytest.raises(Cancelled):
        steps.run(steps.node("fabric"), **steps.cancel_when("Started"))
    assert fabric.runs[0].cancel_requests == 1


def test_a_cancel_request_that_fails_is_repeated(steps, remote):
    remote.service.script(remote.active)
    remote.service.fail("cancel", Reply(503), times=2)
    with pytest.raises(Cancelled):
        steps.run(steps.node(remote.name), **steps.cancel_when("Started"))
    assert steps.unsettled() == []


def test_a_run_that_ends_well_before_the_cancel_arrives_is_a_success(steps, remote):
    remote.service.script(remote.success)
    steps.run(steps.node(remote.name), **steps.cancel_when("Started"))
    assert steps.statuses() == ["SUCCESS"]


def test_an_unconfirmed_cancel_makes_the_next_attempt_wait_before_it_launches(steps, fabric, monkeypatch):
    monkeypatch.setenv("GSS_REMOTE_CANCEL_SECONDS", "0.05")
    node = steps.node("fabric")
    fabric.script("InProgress", heeds_cancel=False)
    with pytest.raises(Cancelled, match="had not stopped"):
        steps.run(node, **steps.cancel_when("Started"))
    fabric.runs[0].states = ["InProgress", "InProgress", "Cancelled"]
    left_at_launch = []
    fabric.on_launch = lambda run: left_at_launch.extend(fabric.runs[0].states)
    steps.run(node)
    assert (left_at_launch, steps.statuses()) == (["Cancelled"], ["CANCELED", "SUCCESS"])


def test_cancelling_leaves_another_requests_run_alone(steps, remote):
    node = steps.node(remote.name)
    remote.service.script(remote.active)
    steps.crash(node, periodo="other")
    with pytest.raises(Cancelled, match="goes on"):
        steps.run(node, **steps.cancel_when("Waiting"))
    assert (remote.service.runs[0].cancel_requests, len(steps.unsettled())) == (0, 1)


def test_a_run_past_its_time_limit_is_cancelled(steps, remote):
    remote.service.script(remote.active)
    with pytest.raises(TimedOut, match="time limit"):
        steps.run(steps.node(remote.name, options=BRIEF))
    assert (remote.service.runs[0].cancel_requests, steps.statuses(), steps.unsettled()) == (1, ["TIMED_OUT"], [])


def test_a_late_run_that_will_not_stop_stays_unsettled(steps, remote, monkeypatch):
    monkeypatch.setenv("GSS_REMOTE_CANCEL_SECONDS", "0.05")
    monkeypatch.setenv("GSS_REMOTE_TIMEOUT_MINUTES", "0.001")
    node = steps.node(remote.name)
    remote.service.script(remote.active, heeds_cancel=False)
    for _ in range(2):
        with pytest.raises(TimedOut, match="had not stopped"):
            steps.run(node)
    assert len(remote.service.runs) == 1


def test_no_more_runs_are_alive_than_the_engines_limit(steps_on_each_store, fabric, monkeypatch):
    steps = steps_on_each_store
    monkeypatch.setenv("GSS_FABRIC_MAX_RUNS", "2")
    nodes = [steps.node("fabric", f"d{number}") for number in range(6)]
    other_engine = steps.node("databricks", "elsewhere")
    alive_at_launch = []

    def hold(run):
        run.states = ["InProgress"]
        alive_at_launch.append(sum(other.states != ["Completed"] for other in fabric.runs))

    fabric.on_launch = hold
    with ThreadPoolExecutor(6) as pool:
        outcomes = pool.map(steps.run, nodes)
        wait_for(lambda: sum("GSS_FABRIC_MAX_RUNS" in message for message in steps.log) == 4)
        steps.run(other_engine)
        for index in range(6):
            wait_for(lambda index=index: len(fabric.runs) >= min(index + 2, 6))
            fabric.runs[index].states = ["Completed"]
        assert len(list(outcomes)) == 6
    assert max(alive_at_launch) == 1


def test_the_run_of_a_step_that_is_gone_takes_no_place(steps, fabric, monkeypatch):
    monkeypatch.setenv("GSS_FABRIC_MAX_RUNS", "1")
    steps.crash(steps.node("fabric", "a"))
    steps.run(steps.node("fabric", "b"))
    assert len(fabric.seen(LAUNCH)) == 2
