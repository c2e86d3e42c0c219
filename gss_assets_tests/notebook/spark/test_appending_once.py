"""`write_output` when a notebook stops between its commit and its watermark, or is released before its commit."""

from datetime import datetime
from unittest import mock

import pytest

from gss_assets import PipelineContext
from gss_assets.environment import Environment
from gss_assets.errors import LoadError
from gss_assets.notebook.spark.delta_table import CatalogTable
from gss_assets.operations.holds import release_by_hand


class Died(BaseException):
    pass


@pytest.fixture
def task(spark, table):
    def start(**options):
        store = Environment.from_settings().store
        context = PipelineContext(spark, "p", "t", dataset="d", metadata_store=store, **options)
        context.set_dataset_config(target_table=table, watermark_column="w")
        return context

    return start


@pytest.fixture
def numbers(frame):
    return lambda *values: frame("w", *values)


def release(context):
    release_by_hand(context.metadata_store, "d", None, context.run_id, "looked dead", "operator")


def die_after_the_commit(context, rows):
    with mock.patch.object(context, "_store_watermark", side_effect=Died), pytest.raises(Died):
        context.write_output(rows)
    release(context)


def around_the_next_commit(before):
    """Runs `before` once, when a writer has passed every check and is about to save."""
    save, waiting = CatalogTable.save, [before]

    def late_save(*arguments):
        while waiting:
            waiting.pop()()
        save(*arguments)

    return mock.patch.object(CatalogTable, "save", late_save)


def test_the_next_run_starts_where_the_table_ends(task, numbers, table, rows_of):
    die_after_the_commit(task(), numbers(1, 2))
    second = task()
    assert second.get_watermark() == 2
    die_after_the_commit(second, numbers(3))
    with task() as third:
        assert third.get_watermark() == 3
        third.write_output(numbers(4))
    assert rows_of(table) == [(1,), (2,), (3,), (4,)]


def test_a_batch_that_was_chosen_too_early_loses_only_what_is_there(task, frame, table, rows_of):
    def days(*numbers):
        return frame("w", *(f"timestamp'2026-01-0{number} 00:00:00.000001'" for number in numbers))

    die_after_the_commit(task(), days(1, 2))
    with task() as second:
        second.write_output(days(1, 2, 3))
    die_after_the_commit(task(), days(4, 6))
    # A row has come late, and which of the three it is cannot be told from the stamp.
    with pytest.raises(LoadError, match=r"left 2 rows up to 2026-01-06.*has 3 that are no newer"), task() as fourth:
        fourth.write_output(days(4, 5, 6, 7))
    assert [moment.day for (moment,) in rows_of(table)] == [1, 2, 3, 4, 6]
    assert task().get_watermark() == datetime(2026, 1, 6, 0, 0, 0, 1)


def test_an_append_that_was_restored_away_is_made_again(spark, task, numbers, table, rows_of):
    with task() as first:
        first.write_output(numbers(1))
    die_after_the_commit(task(), numbers(2))
    spark.sql(f"RESTORE TABLE {table} TO VERSION AS OF 1")
    with task() as third:
        assert third.get_watermark() == 1
        third.write_output(numbers(2))
    assert rows_of(table) == [(1,), (2,)]


def test_a_watermark_that_a_person_set_since_stands(task, numbers):
    die_after_the_commit(task(), numbers(1, 2))
    with task() as second:
        second.reset_watermark()
        assert second.get_watermark() is None


def test_a_released_writer_that_wakes_after_its_successor_appends_nothing(spark, task, numbers, table, rows_of):
    def take_over():
        release(stale)
        with task() as successor:
            successor.write_output(numbers(successor.get_watermark() + 1))

    with task() as first:
        first.write_output(numbers(1))
    stale = task()
    with around_the_next_commit(take_over), pytest.raises(LoadError, match=r"appended to .* first"):
        stale.write_output(numbers(2))
    assert rows_of(table) == [(1,), (2,)]


def test_a_released_writer_that_wakes_just_before_its_successor_keeps_that_one_out(
    spark, task, numbers, table, rows_of
):
    with task() as first:
        first.write_output(numbers(1))
    stale = task()
    with mock.patch.object(CatalogTable, "save", autospec=True, side_effect=Died) as held, pytest.raises(Died):
        stale.write_output(numbers(2))
    release(stale)
    spark.sql(f"ALTER TABLE {table} SET TBLPROPERTIES (moved = 'the version on')")
    target, _, *how = held.call_args.args
    with (
        around_the_next_commit(lambda: target.save(numbers(2), *how)),
        pytest.raises(LoadError, match="first, so this one did not"),
        task() as successor,
    ):
        successor.write_output(numbers(2, 3))
    with task() as last:
        last.write_output(numbers(2, 3).where(f"w > {last.get_watermark()}"))
    assert rows_of(table) == [(1,), (2,), (3,)]
