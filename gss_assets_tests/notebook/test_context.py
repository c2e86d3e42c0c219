from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from gss_assets import PipelineContext
from gss_assets_tests.support.notebooks import JANUARY, context, rows


def statuses(store):
    return [row["status"] for row in rows(store, "task_run")], [row["status"] for row in rows(store, "run")]


def test_a_task_lasts_until_it_is_closed(store, clock):
    ctx = context()
    ctx.get_watermark()
    clock.shift(3)
    ctx.update_task_run_metrics({"rows_in": 5, "rows_out": "4", "status": "ignored"})
    ctx.success()
    (task,) = rows(store, "task_run", task_run_id=ctx.task_run_id, run_id=ctx.run_id)
    assert (task["end_ts"] - task["start_ts"], task["duration_ms"]) == (timedelta(seconds=3), 3000)
    assert (task["rows_in"], task["rows_out"]) == (5, 4)
    assert statuses(store) == (["SUCCESS"], ["SUCCESS"])
    assert rows(store, "gss_lock") == []


def test_a_with_block_records_how_it_ended(store):
    with context(dataset="good") as good:
        pass
    with pytest.raises(KeyError), context(dataset="bad") as bad:
        raise KeyError("postgresql://me:hunter2-secret@db/x")
    with context(dataset="skipped") as skipped:
        skipped.skip_task("nothing new")
    with pytest.raises(SystemExit), context(dataset="left") as left:
        raise SystemExit(0)
    ended = [
        [rows(store, table, run_id=ctx.run_id)[0]["status"] for table in ("task_run", "run")]
        for ctx in (good, bad, skipped, left)
    ]
    assert ended == [["SUCCESS"] * 2, ["FAILED"] * 2, ["SKIPPED", "SUCCESS"], ["SUCCESS"] * 2]
    (error,) = rows(store, "error_log")
    assert error["error_type"] == "KeyError"
    assert "hunter2" not in error["message"] + error["stacktrace"]


def test_a_given_run_is_left_open_and_keeps_its_name(store):
    master = PipelineContext(pipeline_name="master")
    context(run_id=master.run_id).success()
    context(dataset="other", run_id=master.run_id).fail("it broke")
    assert [(row["pipeline_name"], row["status"]) for row in rows(store, "run")] == [("master", "RUNNING")]
    master.fail_run()
    assert statuses(store)[1] == ["FAILED"]


def test_a_context_has_one_open_task_at_a_time(store):
    ctx = context()
    with pytest.raises(RuntimeError, match="still open"):
        ctx.start_task("next", "returns")
    ctx.success_task()
    ctx.start_task("next", "returns")
    assert [row["dataset"] for row in rows(store, "gss_lock")] == ["returns"]


def test_another_notebook_can_close_the_task(store):
    first = context()
    second = PipelineContext(pipeline_name="load", auto_start=False)
    second.attach_task_run(first.task_run_id)
    second.success()
    assert (second.run_id, second.dataset) == (first.run_id, "sales")
    assert statuses(store) == (["SUCCESS"], ["RUNNING"])
    assert rows(store, "gss_lock") == []


def test_settings_that_are_not_given_are_kept(store):
    ctx = context(auto_start=False)
    assert ctx.get_dataset_config() == {}
    ctx.set_dataset_config("src", "dst", "a, b", "id", "bigint")
    ctx.set_dataset_config(target_table="new")
    assert list(ctx.get_dataset_config().values()) == ["src", "new", "id", "long", ["a", "b"]]


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (7, "long"),
        (1.5, "double"),
        (True, "boolean"),
        ("o'b", "string"),
        (date(2026, 1, 2), "date"),
        (datetime(2026, 1, 2, 3, 4, 5, 6), "timestamp"),
    ],
)
def test_a_watermark_comes_back_as_it_went_in(store, value, kind):
    with context() as ctx:
        ctx.update_watermark(value)
        assert ctx.get_watermark(include_metadata=True) == {
            "value": value,
            "watermark_column": None,
            "watermark_type": kind,
        }


def test_a_decimal_watermark_keeps_every_digit(store):
    with context() as ctx:
        for digits in ("9007199254740995", "12345678901234567891"):
            ctx.update_watermark(Decimal(digits), "id", "decimal(38,0)")
            assert ctx.get_watermark() == rows(store, "watermark_state")[0]["last_watermark"] == digits


@pytest.mark.parametrize(
    ("options", "value"),
    [({}, None), (JANUARY, 200), (JANUARY | {"load_mode": ""}, 200), ({"watermark_policy": "no_advance"}, 200)],
)
def test_an_empty_batch_and_a_backfill_leave_the_watermark(store, options, value):
    with context() as ctx:
        ctx.update_watermark(100)
    with context(**options) as ctx:
        ctx.update_watermark(value)
        assert ctx.get_watermark() == 100


def test_a_value_of_the_wrong_type_is_refused(store):
    with context() as ctx:
        ctx.update_watermark(100, "id", "int")
        with pytest.raises(ValueError, match="not a long watermark"):
            ctx.update_watermark("banana")
        assert ctx.get_watermark() == 100


def test_moving_a_watermark_back_is_audited(store):
    with context() as ctx:
        ctx.update_watermark(100)
        ctx.update_watermark(50)
        assert (ctx.reset_watermark("min"), ctx.reset_watermark(), ctx.get_watermark()) == (0, None, None)
    changes = {(row["old_value"], row["new_value"]) for row in rows(store, "gss_watermark_change")}
    assert changes == {("100", "50"), ("50", "0"), ("0", None)}


@pytest.mark.parametrize(
    ("newest", "stored"),
    [(np.int64(10), 10), (np.datetime64("2026-04-03T10:00:00.000000000"), datetime(2026, 4, 3, 10))],
)
def test_a_maximum_from_pandas_keeps_its_type_and_an_empty_one_moves_nothing(store, newest, stored):
    with context() as ctx:
        for value in (float("nan"), newest, np.float64("nan"), pd.NaT, pd.NA):
            ctx.update_watermark(value)
        assert ctx.get_watermark() == stored
