"""The thread executor, and with it each assumption that orchestration/internals.py makes about Dagster."""

import os
import re
import signal
import threading

import dagster as dg
from dagster._core.definitions.definitions_load_context import DefinitionsLoadContext

from gss_assets.orchestration import internals, tags
from gss_assets.orchestration.cancellation import stop_event
from gss_assets.orchestration.executor import thread_executor
from gss_assets.orchestration.location import build_definitions
from gss_assets.orchestration.rehearsal import obstacle_to_threads
from gss_assets_tests.support.dagster_runs import launch
from gss_assets_tests.support.needs import CHECKOUT
from gss_assets_tests.support.toy import apply_toy, calls, query, steer


def job_of(*assets, **options):
    job = dg.define_asset_job("job", **options)
    return dg.Definitions(assets, jobs=[job], executor=thread_executor).resolve_job_def("job")


def generated_job():
    return build_definitions().resolve_job_def("all")


def test_independent_steps_run_at_once_and_pass_their_values_on(instance):
    both, seen = threading.Barrier(2), []
    left, right = (dg.asset(name=name)(lambda: both.wait(30)) for name in ("left", "right"))

    @dg.asset
    def total(left, right):
        seen.append(left + right)

    assert launch(instance, job_of(left, right, total))[0].is_success
    assert seen == [1]


def test_hand_written_steps_retry_fire_hooks_and_stop_their_children(instance):
    heard = []

    @dg.asset(retry_policy=dg.RetryPolicy(max_retries=2))
    def broken():
        heard.append("tried")
        raise ValueError

    @dg.asset(deps=[broken])
    def child():
        heard.append("child")

    hook = dg.failure_hook(name="hook")(lambda _: heard.append("hook"))
    assert launch(instance, job_of(broken, child, hooks={hook}))[0].is_failure
    assert heard == ["tried", "tried", "tried", "hook"]


def test_a_step_that_judges_its_failed_parent_keeps_its_turn_and_all_its_retries(instance):
    tried = []

    def step(name, priority, *, judges=False, fails=False, **options):
        def body(context):
            tried.append((name, context.retry_number))
            if fails:
                raise ValueError

        op_tags = {tags.PRIORITY: priority} | ({internals.JUDGES_PARENTS_TAG: "true"} if judges else {})
        return dg.asset(name=name, op_tags=op_tags, **options)(body)

    job = job_of(
        step("parent", 4, fails=True),
        step("before", 3),
        step("stopped", 3, deps=["parent"]),
        step("judge", 2, judges=True, fails=True, deps=["stopped"], retry_policy=dg.RetryPolicy(max_retries=1)),
        step("after", 1),
    )
    assert launch(instance, job, {"execution": {"config": {"max_concurrent": 1}}})[0].is_failure
    assert tried == [("parent", 0), ("before", 0), ("judge", 0), ("judge", 1), ("after", 0)]


def test_a_cancelled_run_stops_its_steps_and_frees_its_pool_slot(instance):
    started = []

    @dg.asset(pool="one")
    def waiting():
        started.append("waiting")
        if len(started) == 1:
            os.kill(os.getpid(), signal.SIGINT)
            assert stop_event().wait(60)
            release.wait(60)

    @dg.asset(deps=[waiting])
    def later():
        started.append("later")

    release = threading.Event()
    os.environ["GSS_CANCEL_SECONDS"] = "0.1"
    instance.event_log_storage.set_concurrency_slots("one", 1)
    assert launch(instance, job_of(waiting, later))[0].status.value == "CANCELED"
    assert instance.event_log_storage.get_concurrency_info("one").active_slot_count == 0
    assert launch(instance, job_of(waiting, later))[0].is_success
    release.set()
    assert started == ["waiting", "waiting", "later"]


def test_re_execution_from_failure_redoes_only_the_failed_steps_for_the_same_date(instance, capfd, monkeypatch):
    # execute_job leaves the process set up as one of that run's own, with its metadata pinned.
    monkeypatch.setattr(DefinitionsLoadContext, "_instance", None)
    apply_toy({"good": {}, "bad": {}, "child": {"after": ["good", "bad"]}})
    cause = steer("fail", "bad")
    job, config = dg.reconstructable(generated_job), {"resources": {"run": {"config": {"snapshot_date": "2026-03-01"}}}}
    config["loggers"] = {"console": {"config": {"log_level": "CRITICAL"}}}
    with capfd.disabled(), dg.execute_job(job, instance, config) as first:
        assert not first.success
        assert any(event.event_type_value == "LOGS_CAPTURED" for event in first.all_events)
    cause.unlink()
    again = dg.ReexecutionOptions.from_failure(first.run_id, instance)
    with capfd.disabled(), dg.execute_job(job, instance, reexecution_options=again) as second:
        assert second.success
    assert calls()[2:] == ["bad", "child"]
    assert query("SELECT day FROM bronze.child") == ["2026-03-01"]


def test_the_rehearsal_passes_on_the_installed_dagster(instance, monkeypatch):
    monkeypatch.setattr(internals, "TESTED_VERSIONS", set())
    assert obstacle_to_threads(instance) is None


def test_private_dagster_names_stay_in_one_module():
    private = re.compile(r"dagster\._|dagster_shared|dagster\.components")
    users = [path.name for path in (CHECKOUT / "gss_assets").rglob("*.py") if private.search(path.read_text())]
    assert users == ["internals.py"]
