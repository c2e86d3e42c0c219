import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date, timedelta
from threading import Barrier

import pytest

from gss_assets import PipelineContext
from gss_assets.errors import LockHeld, LockLost
from gss_assets.metadata import locks
from gss_assets.model.history import HolderKind
from gss_assets.model.names import NodeKey
from gss_assets.model.request import LoadRequest, Window
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.notebooks import context, rows


def decision(orchestrator):
    return orchestrator.get_dataset_execution_decision("sales", pipeline_name="load")


def delegate(store, window=None):
    """What a step does before it launches a job."""
    request = LoadRequest(date(2026, 4, 15), window).to_json()
    with store.write() as db:
        mine = locks.new_holder(NodeKey("load", "sales"), HolderKind.DELEGATED, "step-run", None, None, request)
        assert locks.acquire(db, store.estate(), mine) is None


def race(callers=16):
    barrier = Barrier(callers)

    def start(_):
        barrier.wait()
        with suppress(LockHeld):
            return context()

    with ThreadPoolExecutor(callers) as pool:
        return [ctx for ctx in pool.map(start, range(callers)) if ctx]


def test_of_many_callers_exactly_one_starts(store):
    for _ in range(3):
        (winner,) = race()
        winner.success()
    assert [row["status"] for row in rows(store, "run")] == ["SUCCESS"] * 3


def test_the_loser_is_told_who_holds_the_node(store):
    holder = context()
    with pytest.raises(RuntimeError, match=f"held by run {holder.run_id}.*gss locks release sales"):
        context()
    context(pipeline="another").success()


def test_a_dead_process_holds_its_node_until_a_person_releases_it(orchestrator, store, clock):
    code = "import gss_assets as g, os; g.PipelineContext(None, 'load', 'sales', dataset='sales'); os._exit(9)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 9
    clock.move_to(rows(store, "task_run")[0]["start_ts"] + timedelta(days=365))
    held = decision(orchestrator)
    assert held["decision"] == "SKIP_ALREADY_RUNNING"
    assert "zombie" in gss("locks", "list").output.lower()
    gss("locks", "release", "sales", "--run-id", held["running_run_id"], "--reason", "its cluster is gone")
    assert decision(orchestrator)["decision"] == "PROCESS"


def test_a_released_task_commits_nothing(store):
    slow = context()
    gss("locks", "release", "sales", "--run-id", slow.run_id, "--reason", "looked dead")
    successor = context()
    for late in (lambda: slow.update_watermark(5), slow.reset_watermark, slow.success):
        with pytest.raises(LockLost, match="looked dead"):
            late()
    slow.fail("too late")
    assert rows(store, "watermark_state") == []
    assert [row["run_id"] for row in rows(store, "gss_lock")] == [successor.run_id]


def test_a_context_with_no_task_cannot_move_a_held_node_s_watermark(store):
    context()
    with pytest.raises(LockHeld):
        context(auto_start=False).update_watermark(5)


def test_recording_a_skip_needs_no_lock(orchestrator, store):
    holder = context()
    context(auto_start=False).skip(decision="SKIP_ALREADY_RUNNING")
    told = decision(orchestrator)
    context().skip(told["reason"], told["decision"])
    assert sorted(row["status"] for row in rows(store, "task_run")) == ["RUNNING", "SKIPPED", "SKIPPED"]
    assert [row["run_id"] for row in rows(store, "gss_lock")] == [holder.run_id]


def test_a_caller_that_was_told_to_skip_can_do_nothing_else(orchestrator):
    context()
    decision(orchestrator)
    late = context()
    reads = (late.get_watermark, late.get_dataset_config, lambda: late.spark)
    writes = (lambda: late.update_watermark(1), late.set_dataset_config, late.success, late.success_run)
    for work in (*reads, *writes, late.__enter__, context):
        with pytest.raises(LockHeld):
            work()


def test_a_decision_that_is_old_or_was_acted_on_excuses_no_context(orchestrator, clock):
    context()
    for afterwards in (lambda: clock.shift(3601), lambda: context(auto_start=False).skip()):
        decision(orchestrator)
        afterwards()
        with pytest.raises(LockHeld):
            context()


def test_tasks_that_name_no_dataset_run_side_by_side(store):
    for name in ("first", "second"):
        PipelineContext(pipeline_name="housekeeping", task_name=name)
    assert [row["status"] for row in rows(store, "task_run")] == ["RUNNING"] * 2


def test_a_launched_job_is_told_to_process_while_plans_see_the_node_held(orchestrator, store):
    orchestrator.add_dataset_execution_policy("sales", 60)
    orchestrator.add_group_target("daily", "load", "sales", 1)
    context().success()
    delegate(store)
    assert orchestrator.get_group_execution_plan("daily")[0]["decision"] == "SKIP_ALREADY_RUNNING"
    assert decision(orchestrator)["decision"] == "PROCESS"
    with context():
        assert decision(orchestrator)["decision"] == "SKIP_ALREADY_RUNNING"
    assert [row["run_id"] for row in rows(store, "gss_lock")] == ["step-run"]


def test_one_job_at_a_time_joins_a_delegated_lock(store):
    delegate(store)
    assert len(race()) == 1


def test_a_dead_step_s_lock_is_joined_once(orchestrator, store, clock):
    delegate(store)
    clock.shift(3600)
    context().success()
    with pytest.raises(LockHeld, match="step-run"):
        context()
    assert decision(orchestrator)["decision"] == "SKIP_ALREADY_RUNNING"


def test_a_joined_job_inherits_the_backfill(store):
    delegate(store, Window.of("2020-01-01", "2020-01-31"))
    context(auto_start=False).update_watermark(5)
    with context() as job:
        job.update_watermark(5)
    (task,) = rows(store, "task_run")
    assert (task["load_mode"], task["date_to"], rows(store, "watermark_state")) == ("windowed", "2020-01-31", [])
