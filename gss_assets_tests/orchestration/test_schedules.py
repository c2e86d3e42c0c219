from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import dagster as dg
import pytest
import time_machine

from gss_assets.environment import Environment
from gss_assets.metadata import tables
from gss_assets.orchestration.location import build_definitions
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.dagster_runs import evaluate_sensor, launch_request
from gss_assets_tests.support.estates import by_hand
from gss_assets_tests.support.toy import apply_toy, calls, query, rows, statuses, steer

WEEKLY = {"policy": {"min_interval_minutes": 10080}}


def apply_schedule(cron, zone="UTC", datasets=None):
    apply_toy(datasets or {"a": {}}, {"all": {"schedules": {"s": {"cron": cron, "timezone": zone}}}})


def tick(instance, moment):
    defs = build_definitions()
    context = dg.build_schedule_context(instance, moment, repository_def=defs.get_repository_def())
    return defs.resolve_schedule_def("s").evaluate_tick(context).run_requests


def test_a_scheduled_run_loads_its_ticks_date_in_its_own_zone(instance):
    apply_schedule("0 0 22 ? * 1", "America/Argentina/Cordoba")
    schedule = build_definitions().resolve_schedule_def("s")
    assert (schedule.cron_schedule, schedule.default_status.value) == ("0 22 * * 0", "RUNNING")
    (request,) = tick(instance, datetime(2026, 3, 2, 1, tzinfo=UTC))
    launch_request(instance, "all", request)
    assert query("SELECT day FROM bronze.a") == ["2026-03-01"]
    assert [(run["trigger_type"], run["triggered_by"]) for run in rows(tables.run)] == [("schedule", "s")]


def test_a_tick_runs_once_across_a_clock_change_and_edits(instance):
    first = datetime(2026, 11, 1, 1, 30, tzinfo=ZoneInfo("America/New_York"))
    apply_schedule("0 30 1 * * ?", "America/New_York")
    launch_request(instance, "all", *tick(instance, first))
    assert tick(instance, first.replace(fold=1)) == []
    apply_schedule("0 30 1,9 * * ?", "America/New_York")
    assert tick(instance, first) == []
    assert len(tick(instance, first.replace(hour=9))) == 1
    apply_schedule("0 30 1 * * ? 2026", "America/New_York")
    with time_machine.travel(first.timestamp() + 5):
        assert "has already run" in evaluate_sensor(instance, "s", cursor=str(first.timestamp() - 5)).skip_message


def test_a_sensor_ticks_where_five_fields_cannot(instance):
    apply_schedule("30 0 6 15W * ?")
    cursor, launched = None, []
    for moment in ("02-14T12:00", "02-15T06:01", "02-16T06:00:20", "02-16T06:00:40", "02-16T06:01"):
        with time_machine.travel(datetime.fromisoformat(f"2026-{moment}Z")):
            result = evaluate_sensor(instance, "s", cursor=cursor)
        cursor = result.cursor
        launched += [(moment, request.run_key) for request in result.run_requests]
    assert launched == [("02-16T06:00:40", "s@2026-02-16T06:00:30Z")]


def test_a_sensor_owes_no_tick_from_while_it_was_stopped(instance):
    apply_schedule("30 0 6 * * ?")
    noon = datetime(2026, 2, 16, 12, tzinfo=UTC).timestamp()
    with time_machine.travel(noon):
        assert (
            evaluate_sensor(instance, "s", cursor=str(noon - 10**6), last_sensor_start_time=noon - 5).run_requests == []
        )


def test_a_schedule_leaves_fresh_assets_out_and_still_records_their_skips(instance):
    apply_schedule("0 0 6 * * ?", datasets={"slow": WEEKLY, "child": {"after": ["slow"]}})
    gss("run", "all")
    (request,) = tick(instance, datetime.now(UTC))
    assert request.asset_selection == [dg.AssetKey(["bronze", "child"])]
    run, _ = launch_request(instance, "all", request)
    assert run.is_success
    assert (calls(), statuses("decision")) == (["slow", "child", "child"], {"slow": "SKIP_FRESH", "child": "PROCESS"})
    assert len(set(statuses("run_id").values())) == 1
    assert instance.fetch_observations(dg.AssetKey(["bronze", "slow"]), 1).records[0].run_id == run.run_id


def test_when_everything_is_fresh_no_run_is_launched(instance):
    apply_schedule("0 0 6 * * ?", datasets={"slow": WEEKLY})
    gss("run", "all")
    assert tick(instance, datetime.now(UTC)) == []
    assert statuses("decision") == {"slow": "SKIP_FRESH"}
    assert [run["status"] for run in rows(tables.run)] == ["SUCCESS", "SUCCESS"]


@pytest.mark.parametrize("redone", [False, True])
def test_a_tick_of_another_day_makes_a_snapshot_fresh_without_a_warning(instance, redone):
    apply_schedule("0 0 6 * * ?", "Pacific/Kiritimati", {"a": WEEKLY | {"write": {"mode": "snapshot"}}})
    with time_machine.travel(moment := datetime(2026, 3, 1, 16, tzinfo=UTC)):
        failure = redone and steer("fail", "a")
        launch_request(instance, "all", *tick(instance, moment))
        if failure:
            failure.unlink()
            gss("run", "all", "--failed")
        assert "would be skipped" in gss("why", "a").output
    assert (query("SELECT day FROM bronze.a"), statuses("warnings")) == (["2026-03-02"], {"a": []})


def test_a_schedule_does_not_spare_a_snapshot_that_was_loaded_for_a_past_date(instance):
    apply_schedule("0 0 6 * * ?", datasets={"a": WEEKLY | {"write": {"mode": "snapshot"}}})
    gss("run", "all", "--snapshot-date", "2025-01-01")
    assert len(tick(instance, datetime.now(UTC))) == 1


def edit_by_hand(**values):
    by_hand(Environment.from_settings().store, tables.pipeline_dependency_group_schedule.update().values(**values))


@pytest.mark.parametrize(
    ("before", "edit"),
    [
        ({"cron": "0 34 15 * * ?"}, lambda: apply_schedule("0 35 15 * * ?")),
        ({"cron": "0 35 15 * * ?", "timezone": "Europe/Madrid"}, lambda: apply_schedule("0 35 15 * * ?")),
        ({"cron": "0 35 15 * * ?", "enabled": False}, lambda: apply_schedule("0 35 15 * * ?")),
        ({"cron": "0 34 15 * * ?"}, lambda: edit_by_hand(schedule_expr="0 35 15 * * ?")),
    ],
    ids=["cron", "zone", "switch", "by hand"],
)
def test_no_tick_from_before_an_edit_runs(instance, before, edit):
    missed = datetime(2026, 3, 1, 15, 35, tzinfo=UTC)
    with time_machine.travel(missed - timedelta(days=1)) as clock:
        apply_toy({"a": {}}, {"all": {"schedules": {"s": {"timezone": "UTC"} | before}}})
        clock.move_to(missed + timedelta(minutes=1))
        edit()
        assert tick(instance, missed) == []
        # Another part of the estate changes while the daemon is down over the next tick.
        clock.shift(timedelta(days=1))
        apply_schedule("0 35 15 * * ?", datasets={"a": {}, "b": {}})
        assert len(tick(instance, missed + timedelta(days=1))) == 1
