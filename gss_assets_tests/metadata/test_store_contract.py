"""What every metadata backend must do. Few and long, because a statement on Delta takes seconds."""

from datetime import UTC, datetime, timedelta

import pytest

from gss_assets.errors import LockLost
from gss_assets.metadata import additions, ledger, locks, tables, watermarks
from gss_assets.metadata.rows import delete_rows, find_row, find_rows, insert_if_absent, upsert
from gss_assets.model.estate import Estate, Node
from gss_assets.model.history import HolderKind
from gss_assets.model.names import NodeKey
from gss_assets.model.watermark import Watermark, WatermarkSpec

KEY = NodeKey("carga::100%", "o'higgins \\ año")
ESTATE = Estate({KEY: Node(KEY)})
NOON = datetime(2026, 4, 15, 12, 0, 0, 123456, tzinfo=UTC)


def test_configuration_rows_come_back_as_written(any_store):
    policy = {"dataset": KEY.dataset, "min_interval_minutes": 60, "is_active": True, "created_ts": NOON}
    edge = {"parent_pipeline": KEY.pipeline, "parent_dataset": KEY.dataset, "child_pipeline": "c", "child_dataset": "d"}
    with any_store.write() as db:
        assert insert_if_absent(db, tables.dataset_execution_policy, policy)
        upsert(db, tables.dataset_execution_policy, policy | {"min_interval_minutes": 5, "created_ts": None})
        db.execute(tables.pipeline_dependency.insert(), edge)
        (stored,) = find_rows(db, tables.dataset_execution_policy)
    assert (stored["min_interval_minutes"], stored["created_ts"], stored["timezone"]) == (5, NOON, None)
    estate = any_store.estate()
    assert estate.parents[NodeKey("c", "d")] == (KEY,)
    assert estate.policies[KEY.dataset].min_interval_minutes == 5
    with any_store.write() as db:
        assert delete_rows(db, tables.dataset_execution_policy, dataset=KEY.dataset) == 1
    assert any_store.migrate() == []


def test_history_gives_the_newest_task_and_the_newest_current_load(any_store):
    kinds = [("load", "SUCCESS", None), ("backfill", "SUCCESS", "windowed"), ("failure", "FAILED", None)]
    tasks = [
        {"task_run_id": name, "run_id": "r", "dataset": KEY.dataset, "status": status, "load_mode": mode}
        | {"start_ts": NOON + timedelta(hours=hours), "rows_out": 2**40}
        for hours, (name, status, mode) in enumerate(kinds)
    ]
    with any_store.write() as db:
        ledger.open_run(db, "r", KEY.pipeline)
        db.execute(tables.task_run.insert(), tasks)
    history = any_store.history(ESTATE)
    load = history.last_load[KEY]
    assert history.latest[KEY].task_run_id == "failure"
    assert (load.task_run_id, load.started, load.counts.rows_out) == ("load", NOON, 2**40)


def test_a_lock_admits_one_owner_and_a_released_owner_is_fenced_off(any_store):
    first, second = (locks.new_holder(KEY, HolderKind.DETACHED, f"run-{n}", f"task-{n}") for n in (1, 2))
    with any_store.write() as db:
        assert locks.acquire(db, ESTATE, first) is None
        ledger.open_task(db, KEY, "run-1", "task-1")
    with any_store.write() as db:
        assert locks.acquire(db, ESTATE, second).run_id == "run-1"
        assert locks.release(db, first, "its cluster is gone", person="operator")
        assert ledger.close_task(db, "task-1", "FAILED")
        assert not ledger.close_task(db, "task-1", "SUCCESS")
        assert find_row(db, additions.lock_history, lock_id=first.lock_id)["released_by"] == "operator"
    with pytest.raises(LockLost, match="its cluster is gone"), any_store.write() as db:
        locks.ensure_held(db, first)
    with any_store.write() as db:
        assert locks.acquire(db, ESTATE, second) is None


def test_a_watermark_keeps_its_digits_and_only_moves_forward(any_store):
    spec, high = WatermarkSpec(column="n", type="decimal"), "12345678901234567891.000000000000000001"
    with any_store.write() as db:
        watermarks.advance(db, KEY, spec, Watermark.of("decimal", high), "r1")
        watermarks.advance(db, KEY, spec, Watermark.of("decimal", "9"), "r2")
        assert watermarks.current(db, KEY, spec).text == high
