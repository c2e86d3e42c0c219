import os
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import psycopg
import pytest

from gss_assets import PipelineContext, PipelineOrchestrator
from gss_assets.metadata import tables
from gss_assets_tests.support.notebooks import JANUARY, context


def decision(orchestrator, moment=None):
    return orchestrator.get_dataset_execution_decision("sales", moment, "load")


def test_a_parent_skipped_as_fresh_lets_its_child_run(orchestrator, clock):
    orchestrator.add_dataset_execution_policy("sales", 60)
    orchestrator.add_dependency("load", "next", "sales", "totals")
    context().success()
    clock.shift(60)
    told = decision(orchestrator)
    context().skip(told["reason"], told["decision"], told["reused_run_id"], told["reused_task_run_id"])
    assert orchestrator.assert_can_execute("next", "totals")


def test_a_failed_parent_blocks_with_its_reason(orchestrator):
    orchestrator.add_dependency("load", "next", "sales", "totals")
    context().fail("it broke")
    with pytest.raises(RuntimeError, match=r"sales \(load\) is FAILED"):
        orchestrator.assert_can_execute("next", "totals")


@pytest.mark.parametrize("interval", [1440, None])
def test_a_daily_schedule_loads_once_every_day(orchestrator, clock, interval):
    orchestrator.add_dataset_execution_policy("sales", interval, "0 0 6 * * ?", "America/Argentina/Cordoba")
    for day in range(1, 15):
        clock.move_to(datetime(2026, 5, day, 9, tzinfo=UTC))
        assert decision(orchestrator)["should_process"]
        with context():
            clock.shift(600)
        assert not decision(orchestrator)["should_process"]


@pytest.mark.parametrize("zone", ["America/Argentina/Cordoba", "Asia/Tokyo"])
@pytest.mark.parametrize("metadata_zone", ["UTC", "America/Argentina/Cordoba"])
def test_ages_do_not_depend_on_any_zone(postgres_metadata, database_url, clock, zone, metadata_zone):
    os.environ["GSS_METADATA_TIMEZONE"] = metadata_zone
    with psycopg.connect(database_url, options=f"-c timezone={zone}") as connection:
        orchestrator = PipelineOrchestrator(metadata_connection=connection)
        orchestrator.add_dataset_execution_policy("sales", 60)
        orchestrator.add_dependency("load", "next", "sales", "totals", freshness_hours=2)
        context(metadata_connection=connection).success()
        due = datetime.now(UTC) + timedelta(hours=1)
        assert decision(orchestrator)["next_eligible_ts"] == due.astimezone(ZoneInfo(metadata_zone)).replace(
            tzinfo=None
        )
        moments = [moment.astimezone(ZoneInfo(zone)) for moment in (due - timedelta(seconds=1), due)]
        assert [decision(orchestrator, moment)["should_process"] for moment in moments] == [False, True]
        assert orchestrator.can_execute("next", "totals")
        clock.shift(5 * 3600)
        assert decision(orchestrator)["should_process"]
        assert not orchestrator.can_execute("next", "totals")


@pytest.mark.parametrize("run_name", ["daily", "next"])
def test_a_task_belongs_to_its_own_pipeline_whatever_its_run_is_called(orchestrator, run_name):
    orchestrator.add_dependency("load", "next", "sales", "totals")
    context(run_id=PipelineContext(pipeline_name=run_name).run_id).success()
    assert orchestrator.can_execute("next", "totals")


def test_a_workflow_s_task_belongs_to_the_pipeline_that_it_is_named_after(orchestrator, store):
    orchestrator.add_dependency("load", "next", "sales", "totals")
    shared = {"run_id": "r", "status": "SUCCESS", "start_ts": datetime.now(UTC)}
    with store.write() as db:
        db.execute(tables.run.insert(), shared | {"pipeline_name": "daily"})
        db.execute(tables.task_run.insert(), shared | {"task_run_id": "t", "task_name": "load", "dataset": "sales"})
    assert orchestrator.can_execute("next", "totals")


def test_only_a_current_load_of_the_node_itself_makes_it_fresh(orchestrator):
    orchestrator.add_dataset_execution_policy("sales", 60)
    context(**JANUARY).success()
    context(pipeline="another").success()
    assert decision(orchestrator)["reason"] == "dataset_never_succeeded"
    context().success()
    assert decision(orchestrator)["decision"] == "SKIP_FRESH"


def test_a_name_alone_means_its_earliest_layer(orchestrator):
    orchestrator.add_dataset_execution_policy("sales", 60)
    orchestrator.add_fabric_pipeline_config("load", "group", "item", medallion_layer="bronze")
    orchestrator.add_dependency("load", "clean", "sales", "sales")
    context(pipeline="clean").success()
    assert orchestrator.get_dataset_execution_decision("sales")["should_process"]
    assert orchestrator.get_dataset_execution_decision("")["reason"] == "dataset_not_defined"
