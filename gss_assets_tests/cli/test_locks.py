import multiprocessing
import os
import signal
import threading
from datetime import UTC, date, datetime, timedelta

import pytest

from gss_assets.environment import Environment
from gss_assets.errors import LockHeld
from gss_assets.lifecycle.attempt import Attempt
from gss_assets.lifecycle.work import Work, WorkOrder
from gss_assets.metadata import additions, ledger, tables
from gss_assets.metadata.executions import Execution
from gss_assets.model.outcome import Outcome
from gss_assets.model.request import LoadRequest
from gss_assets.orchestration.instance import open_instance
from gss_assets.orchestration.location import build_definitions
from gss_assets_tests.support.commands import gss, start_gss
from gss_assets_tests.support.manual import commands
from gss_assets_tests.support.toy import apply_toy, calls, held, query, rows, statuses, steer, wait_for


def attempt(day=date(2026, 3, 1), **options):
    store, request = Environment.from_settings().store, LoadRequest(day)
    estate = store.estate()
    return Attempt(
        store, Execution(ledger.new_id(), request), WorkOrder(estate, estate.nodes["p", "a"], request), **options
    )


def old_librarys_task(hours_ago):
    started = datetime.now(UTC) - timedelta(hours=hours_ago)
    with Environment.from_settings().store.write() as db:
        ledger.open_run(db, "old-run", "p", start_ts=started)
        task = {"task_run_id": "old-task", "run_id": "old-run", "task_name": "a", "dataset": "a"}
        db.execute(tables.task_run.insert(), task | {"status": "RUNNING", "start_ts": started})


def race(barrier, results, environment):
    os.environ |= environment
    rival = attempt(log=lambda _: results.put("waiting"))
    barrier.wait()
    result = rival.begin()
    if isinstance(result, Work):
        wait_for(lambda: results.qsize() == 15)
        rival.confirm(Outcome())


def test_of_sixteen_racing_processes_exactly_one_loads(store):
    apply_toy({"a": {}})
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    arguments = context.Barrier(16), context.Queue(), dict(os.environ)
    rivals = [context.Process(target=race, args=arguments) for _ in range(16)]
    for rival in rivals:
        rival.start()
    for rival in rivals:
        rival.join()
    assert [rival.exitcode for rival in rivals] == [0] * 16
    (load,) = rows(tables.task_run, status="SUCCESS")
    skips = rows(tables.task_run, decision="SKIP_ALREADY_RUNNING")
    assert [skip["reused_task_run_id"] for skip in skips] == [load["task_run_id"]] * 15


@pytest.mark.parametrize("holder_ends", ["failing", "on another date"])
def test_a_waiting_step_takes_its_turn_when_the_holders_load_does_not_serve_it(holder_ends):
    apply_toy({"a": {}})
    holder = attempt(date(2026, 2, 1)) if holder_ends == "on another date" else attempt()
    holder.begin()

    def let_the_holder_end(_message):
        end = (lambda: holder.fail(ValueError("x"))) if holder_ends == "failing" else lambda: holder.confirm(Outcome())
        threading.Thread(target=end).start()

    waiter = attempt(log=let_the_holder_end)
    assert isinstance(waiter.begin(), Work)
    waiter.confirm(Outcome())


def test_the_wait_is_bounded_and_leaves_the_lock_alone():
    apply_toy({"a": {}})
    os.environ |= {"GSS_LOCK_WAIT_SECONDS": "0.3", "GSS_HEARTBEAT_SECONDS": "0.1", "GSS_ZOMBIE_HOURS": "0"}
    holder = attempt()
    work = holder.begin()
    wait_for(lambda: rows(additions.lock)[0]["heartbeat_ts"] > work.lock.heartbeat)
    os.environ["GSS_HEARTBEAT_SECONDS"] = "10"
    with pytest.raises(LockHeld, match="GSS_LOCK_WAIT_SECONDS"):
        attempt().begin()
    assert [(hold["run_id"], hold["zombie"]) for hold in held()] == [(work.run_id, False)]
    holder.confirm(Outcome())


def test_a_killed_runs_lock_stays_until_the_runbook_releases_it(store):
    apply_toy({"a": {}, "b": {"after": ["a"]}})
    gate = steer("hold", "a")
    process = start_gss("run", "all")
    wait_for(calls)
    process.kill()
    process.communicate()
    gate.unlink()
    (hold,) = held()
    assert (hold["dataset"], hold["heartbeat_stopped"], hold["dagster_run_status"]) == ("a", True, "STARTED")
    output = gss("run", "all", status=1).output
    assert f"gss locks release a --run-id {hold['run_id']}" in output
    assert "LOCK-01" in output
    assert hold["run_id"] in gss("locks", "release", "a", "--run-id", "another", "--reason", "x", status=2).output
    assert (
        "needs a reason" in gss("locks", "release", "a", "--run-id", hold["run_id"], "--reason", " ", status=2).output
    )
    assert len(held()) == 1
    for arguments in commands("docs/runbooks/LOCK-01.md", DATASET="a", RUN_ID=hold["run_id"], GROUP="all"):
        gss(*arguments)
    assert statuses() == {"a": "SUCCESS", "b": "SUCCESS"}
    with open_instance() as instance:
        assert instance.get_run_by_id(hold["execution_id"]).is_failure
    (release,) = rows(additions.lock_history, is_manual=True)
    assert (release["run_id"], "@" in release["released_by"], bool(release["reason"])) == (hold["run_id"], True, True)
    assert rows(tables.task_run, status="RUNNING") == rows(tables.run, status="RUNNING") == []


def test_a_process_whose_lock_was_released_publishes_nothing():
    apply_toy({"a": {}})
    gate = steer("hold", "a")
    process = start_gss("run", "all")
    wait_for(calls)
    gss("locks", "release", "a", "--run-id", held()[0]["execution_id"], "--reason", "it looked dead")
    gate.unlink()
    assert "it looked dead" in process.communicate()[0]
    assert process.returncode == 1
    assert [task["status"] for task in rows(tables.task_run)] == ["FAILED"]
    assert "no table" in gss("query", "SELECT * FROM bronze.a", status=2).output


def test_the_old_librarys_running_task_is_a_zombie_that_the_ui_job_releases():
    apply_toy({"a": {}})
    old_librarys_task(hours_ago=5)
    assert "ZOMBIE" in gss("locks", "list").output
    assert "zombie threshold" in gss("run", "all", status=1).output
    config = {"ops": {"release_lock": {"config": {"dataset": "a", "run_id": "old-run", "reason": "cluster is gone"}}}}
    assert build_definitions().resolve_job_def("gss_release_lock").execute_in_process(config).success
    assert rows(tables.run, run_id="old-run")[0]["status"] == "FAILED"
    gss("run", "all")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGHUP])
def test_a_cancelled_run_gives_up_its_lock_even_when_its_step_does_not_listen(how):
    apply_toy({"a": {}, "b": {"after": ["a"]}})
    gate = steer("hold", "a")
    os.environ["GSS_CANCEL_SECONDS"] = "0.2"
    process = start_gss("run", "all", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    wait_for(calls)
    process.send_signal(how)
    output = process.communicate()[0]
    assert (process.returncode, held(), statuses()["a"]) == (1, [], "CANCELED"), output
    assert [run["status"] for run in rows(tables.run)] == ["CANCELED"]
    with open_instance() as instance:
        assert instance.get_runs()[0].status.value == "CANCELED"
    gate.unlink()
    gss("run", "all", "--failed")
    assert query("SELECT count(*) FROM bronze.b") == ["1"]


def test_a_run_whose_output_is_closed_still_finishes():
    apply_toy({"a": {}, "b": {"after": ["a"]}})
    with start_gss("run", "all") as process:
        process.stdout.close()
    assert (statuses(), held()) == ({"a": "SUCCESS", "b": "SUCCESS"}, [])
