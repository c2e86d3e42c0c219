from datetime import date

import pytest

from gss_assets import PipelineContext
from gss_assets.environment import Environment
from gss_assets.errors import InputError, LoadError, LockLost
from gss_assets.metadata import tables
from gss_assets.metadata.rows import find_row, find_rows
from gss_assets.operations.holds import release_by_hand
from gss_assets_tests.support.manual import blocks

JANUARY = {"load_mode": "windowed", "date_from": "2026-01-01", "date_to": "2026-01-31"}


@pytest.fixture
def task(spark, table):
    """Starts a task of a dataset that is merged by `id` and has the watermark `w`."""

    def start(**options):
        context = PipelineContext(
            spark, "p", "t", dataset="d", metadata_store=Environment.from_settings().store, **options
        )
        context.set_dataset_config("origin", table, ["id"], "w", "long")
        return context

    return start


def recorded(context, *columns):
    with Environment.from_settings().store.read() as db:
        row = find_row(db, tables.task_run, task_run_id=context.task_run_id)
    return [row[name] for name in columns]


def test_appending_records_counts_and_lineage_and_no_batch_takes_the_watermark_back(task, frame, table, rows_of):
    context = task()
    context.write_output(frame("id, w", "1, 100", "2, 7"))
    context.write_output(frame("id, w, extra", "3, 50, 'x'"))
    context.write_output(frame("id, w", "4, 900").limit(0))
    assert rows_of(table) == [(1, 100, None), (2, 7, None), (3, 50, "x")]
    assert context.get_watermark() == 100
    counts = recorded(context, "rows_out", "rows_inserted", "target_rows_total", "watermark_in", "watermark_out")
    assert counts == [3, 3, 3, None, "100"]
    with Environment.from_settings().store.read() as db:
        assert {(row["input_table"], row["output_table"]) for row in find_rows(db, tables.lineage)} == {
            ("origin", table)
        }


def test_the_watermark_is_that_of_the_rows_that_an_overwrite_left(spark, task, table, rows_of):
    context = task()
    context.update_watermark(2**62)
    # Like a live source, this gives a greater value each time it is read.
    context.write_overwrite(spark.range(1).selectExpr("id", "reflect('java.lang.System', 'nanoTime') w"))
    assert rows_of(table) == [(0, str(context.get_watermark()))]


def test_a_merge_keeps_the_newest_row_of_each_key(task, frame, table, rows_of):
    with task() as context:
        context.write_merge(frame("id, v, w", "1, 'a', 1", "1, 'a', 1", "2, 'old', 1", "2, 'b', 2"))
    with task() as context:
        context.write_merge(
            frame("id, v, w, `n.b`", "2, 'no', 5, 8", "3, 'x', 3, 9", "3, 'c', 4, 9"), update_columns=["W"]
        )
    assert rows_of(table) == [(1, "a", 1, None), (2, "b", 5, None), (3, "c", 4, 9)]
    assert recorded(context, "rows_inserted", "rows_updated", "watermark_in", "watermark_out") == [1, 1, "2", "5"]
    with task(**JANUARY) as context:
        context.write_merge(frame("id, v, w", "2, 'stale', 3", "1, 'fixed', 9"))
    with task() as context:
        assert context.get_watermark() == 5
        context.write_merge(frame("id, v, w", "1, 'ignored', 10", "4, 'd', 10"), insert_only=True)
        with pytest.raises(InputError, match="id is string here and int there"):
            context.write_merge(frame("id, w", "'1', 11"))
    assert [row[:3] for row in rows_of(table)] == [(1, "fixed", 9), (2, "b", 5), (3, "c", 4), (4, "d", 10)]


@pytest.mark.parametrize(
    ("columns", "rows", "options", "message"),
    [
        ("id, w", ["1, 1", "NULL, 2"], {}, r"null key \(id=None\)"),
        ("id, v, w", ["1, 'a', 1", "1, 'b', 1"], {}, "differ have the key id=1 and the same watermark"),
        ("id, v", ["1, 'a'"], {}, "no column 'w', which is named as the watermark"),
        ("id, w", ["1, 1.5"], {}, "not a long watermark"),
        ("id, w", ["1, 1"], {"update_columns": ["nope"]}, "no column 'nope'"),
        ("id, w", ["1, 1"], {"create_target_if_missing": False}, "There is no table"),
    ],
)
def test_an_unsafe_merge_writes_nothing(spark, task, frame, table, columns, rows, options, message):
    context = task()
    with pytest.raises((InputError, LoadError), match=message):
        context.write_merge(frame(columns, *rows), **options)
    assert not spark.catalog.tableExists(table)
    assert context.get_watermark() is None


def test_a_backfill_replaces_its_window_alone_and_leaves_the_watermark(task, frame, table, rows_of):
    with task() as context:
        context.write_output(frame("id, day, w", "1, date'2026-01-31', 1", "2, date'2026-02-01', 2"))
    context, january = task(**JANUARY), frame("id, day, w", "1, date'2026-01-31', 1", "3, date'2026-01-01', 9")
    with pytest.raises(LoadError, match=r"would lose the rows outside its window.*window_column"):
        context.write_overwrite(january)
    with pytest.raises(LoadError, match=r"appending would double.*window_column"):
        context.write_output(january)
    with pytest.raises(LoadError, match="1 rows have a day that is null or outside"):
        context.write_overwrite(frame("id, day, w", "2, date'2026-02-01', 2"), window_column="day")
    context.write_output(january.where("id = 3"), window_column="day")
    context.write_output(january.where("id = 1"), window_column="day")
    assert rows_of(table) == [(1, date(2026, 1, 31), 1), (2, date(2026, 2, 1), 2), (3, date(2026, 1, 1), 9)]
    assert context.get_watermark() == 2


def test_the_manual_s_example_runs(spark, frame, rows_of):
    Environment.from_settings().connect().ready()
    frame("id, Name, version", "1, ' a ', 3").createOrReplaceTempView("bronze_sales")
    names = {"spark": spark}
    exec(blocks("docs/spark-notebooks.md", "python")[0], names)
    assert (rows_of("silver_sales"), names["ctx"].get_watermark()) == ([(1, "a", 3)], 3)


def test_a_task_whose_lock_was_released_writes_nothing(spark, task, frame, table):
    context = task()
    release_by_hand(Environment.from_settings().store, "d", None, context.run_id, "looked dead", "operator")
    for write in (context.write_output, context.write_overwrite, context.write_merge):
        with pytest.raises(LockLost, match="looked dead"):
            write(frame("id, w", "1, 1"))
    assert not spark.catalog.tableExists(table)
