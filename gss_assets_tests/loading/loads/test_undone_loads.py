"""An undo leaves the table, its checkpoint and its side tables as they were, and the next load warns of nothing."""

from dataclasses import replace
from datetime import date, timedelta

import pytest
from deltalake import DeltaTable

from gss_assets.errors import InputError, LoadError, LockHeld
from gss_assets.lake import rollback
from gss_assets.metadata import locks
from gss_assets.metadata.history import newest_changes
from gss_assets.operations.holds import release_by_hand
from gss_assets.operations.table_audit import table_faults
from gss_assets_tests.support.loading import DAY
from gss_assets_tests.support.tables import trim_log

MARK = {"watermark": {"column": "id", "type": "long"}}
MERGE = {"write": {"mode": "merge", "keys": ["id"]}}
APPEND = {"write": {"mode": "append"}}
MODES = {
    "cdc append": MARK | APPEND,
    "cdc merge": MARK | MERGE,
    "append": APPEND,
    "overwrite": {},
    "snapshot": {"write": {"mode": "snapshot"}},
    "scd2": {"write": {"mode": "scd2", "keys": ["id"]}},
}
GUARDED = {
    "checks": [{"sql": "id % 3 <> 0", "on_failure": "quarantine"}],
    "parquet_date_fix": {"columns": ["due"], "cutoff_date": "1900-01-01", "action": "NULL"},
}
NEXT_DAY = DAY + timedelta(days=1)


@pytest.fixture
def add(loader):
    loader.source.run("CREATE TABLE t (id INTEGER, due DATE)")
    return lambda *ids: loader.source.run("".join(f"INSERT INTO t (id, due) VALUES ({n}, '1753-01-01');" for n in ids))


def everything(loader):
    return {name: loader.rows(name) for name in loader.lake.tables()}


def faults(loader, node):
    with loader.store.read() as db:
        last_change = newest_changes(db, loader.estate(node), [node.key]).get(node.key)
    return list(table_faults(loader.store, loader.lake, node.key, node.load, last_change))


@pytest.mark.parametrize("mode", MODES)
def test_a_load_is_taken_back_with_its_columns_and_its_own_side_rows(loader, add, mode):
    node, other = loader.dataset(**MODES[mode], **GUARDED), loader.dataset("bronze.other", **GUARDED)
    add(1, 2, 3)
    loader.run(node)
    before = everything(loader)
    add(4, 6)
    loader.source.run("ALTER TABLE t ADD COLUMN extra TEXT")
    loader.run(node, NEXT_DAY)
    loader.engine_name, engine = "local", loader.engine_name
    loader.run(other)
    loader.engine_name, wrong = engine, everything(loader)
    loader.undo(node)
    others = [row for row in wrong["audit.date_fix"] if "bronze.other" in row]
    after = everything(loader)
    assert sorted(after["audit.date_fix"]) == sorted(before["audit.date_fix"] + others)
    assert (after["bronze.t"], loader.column("id", "quarantine.bronze_t")) == (before["bronze.t"], [3])
    assert (faults(loader, node), node.watermark and loader.watermark(node)) == ([], "3" if "cdc" in mode else None)
    warnings = loader.run(node, NEXT_DAY).warnings
    assert [text for text in warnings if "quarantined" not in text and "gained the column" not in text] == []
    assert loader.rows() == wrong["bronze.t"]
    assert [len(rows) for rows in everything(loader).values()] == [len(rows) for rows in wrong.values()]


@pytest.mark.parametrize("mode", ["cdc merge", "snapshot"])
def test_the_types_of_an_undone_first_load_bind_nobody(loader, add, mode):
    add(1)
    loader.run(node := loader.dataset(**MODES[mode]))
    loader.undo(node)
    assert loader.rows() == []
    assert loader.run(loader.dataset(query="SELECT id, 7 AS due FROM t", **MODES[mode])).warnings == ()
    assert (loader.rows("bronze.t", "id", "due"), faults(loader, node)) == ([(1, 7)], [])


def test_a_full_refresh_takes_the_sources_types_or_leaves_the_table_and_can_be_undone(loader, add):
    add(1, 2, 9)
    loader.run(node := loader.dataset(**MARK, **MERGE))
    before, retyped = loader.rows(), {"query": "SELECT id, 7 AS due FROM t WHERE id < 9", **MARK, **MERGE}
    with pytest.raises(LoadError, match="check"):
        loader.run(loader.dataset(**retyped, checks=[{"sql": "id > 1"}]), full_refresh=True)
    assert (loader.rows(), loader.watermark(node), loader.version()) == (before, "9", 0)
    loader.run(loader.dataset(**retyped), full_refresh=True)
    assert (loader.rows(), loader.watermark(node), loader.version()) == ([(1, 7), (2, 7)], "2", 1)
    loader.undo(node)
    assert (loader.rows(), loader.watermark(node), loader.run(node).warnings) == (before, "9", ())


@pytest.mark.parametrize(
    ("before", "after", "expected"), [(5, None, "5"), (1, None, "1"), (None, 9, "2"), (None, 1, "1")]
)
def test_a_watermark_set_by_hand(loader, add, before, after, expected):
    add(1, 2)
    loader.run(node := loader.dataset(**MARK, **APPEND))
    add(6, 7)
    for value, then in ((before, loader.run), (after, loader.undo)):
        if value:
            loader.set_watermark(node, value)
        then(node)
    assert (loader.column(), loader.watermark(node)) == ([1, 2], expected)
    loader.run(node)
    assert loader.column() == [1, 2, 6, 7]


@pytest.mark.parametrize("mode", ["cdc append", "append"])
@pytest.mark.parametrize("undone", [1, 2])
def test_a_crashed_commit_goes_with_its_run_or_with_the_rerun_that_confirmed_it(loader, add, mode, undone):
    add(1)
    loader.run(node := loader.dataset(**MODES[mode]))
    add(2)
    loader.run(node, NEXT_DAY, crash_after_commit=True)
    loader.run(node, NEXT_DAY)
    loaded = loader.column()
    loader.undo(node, loader.runs(node)[undone], and_later=True)
    assert (loader.column(), faults(loader, node)) == ([1], [])
    assert (loader.run(node, NEXT_DAY).warnings, loader.column()) == ((), loaded)


def test_a_backfill_and_a_repair_go_back_and_the_watermark_stays(loader, add):
    add(1, 2)
    loader.run(node := loader.dataset(**MARK, write={"mode": "merge", "keys": ["id"], "window_column": "due"}))
    before = loader.rows()
    loader.source.run("UPDATE t SET due = '2026-01-05' WHERE id = 1")
    loader.run(node, window=(date(2026, 1, 1), date(2026, 1, 9)))
    loader.source.run("DELETE FROM t WHERE id = 2")
    loader.undo(node, loader.verify(node, repair=True).run_id)
    assert loader.rows() == [(1, date(2026, 1, 5)), before[1]]
    loader.undo(node, loader.runs(node)[1])
    assert (loader.rows(), loader.watermark(node), faults(loader, node)) == (before, "2", [])


def test_a_query_over_an_undone_table_knows_it_for_the_version_that_it_read(loader, add):
    add(1)
    parent, child = (
        loader.dataset(**MARK, **MERGE),
        loader.dataset("gold.t", sql="FROM bronze.t", skip_unchanged=True, **APPEND),
    )
    loader.run(parent), loader.run(child)
    add(2)
    loader.run(parent)
    loader.undo(parent)
    assert (loader.run(child).action, loader.column("id", "gold.t")) == ("SKIP_UNCHANGED", [1])


def test_anothers_edit_is_not_dropped_unasked_but_a_compaction_or_a_restore_is_no_obstacle(loader, add):
    node = loader.dataset(**MARK, **APPEND)
    for n in (1, 2, 3):
        add(n)
        loader.run(node)
    table, runs = lambda: DeltaTable(loader.lake.location("bronze.t")), loader.runs(node)
    table().restore(1)
    assert "already been put back" in " ".join(loader.undo(node).lines())
    assert (loader.watermark(node), faults(loader, node)) == ("2", [])
    table().optimize.compact()
    assert loader.undo(node, runs[1], dry_run=True).datasets
    table().delete("id = 1")
    with pytest.raises(InputError, match="a DELETE at version 5 by something else"):
        loader.undo(node, runs[1])
    loader.undo(node, runs[1], and_later=True)
    assert (loader.column(), loader.watermark(node)) == ([1], "1")


def test_it_waits_for_no_load_and_a_released_lock_fences_it(loader, add, monkeypatch):
    node = loader.dataset(**MARK, **APPEND)
    add(1)
    loader.run(node)
    add(2)
    loader.run(node)
    bad, restore = loader.runs(node)[-1], rollback.restore
    with pytest.raises(LockHeld, match="Nothing was undone"):
        loader.run(node, before=lambda _: loader.undo(node, bad))

    def released_first(*arguments):
        with loader.store.read() as db:
            (holder,) = locks.holders(db, loader.estate(node))
        release_by_hand(loader.store, "bronze.t", None, holder.run_id, "it seemed dead", "a test")
        restore(*arguments)

    monkeypatch.setattr(rollback, "restore", released_first)
    with pytest.raises(LoadError, match="was released by a test"):
        loader.undo(node, bad)
    assert (loader.column(), loader.watermark(node)) == ([1, 2], "2")


def test_a_load_of_a_target_that_was_renamed_since_goes_back_alone(loader, add):
    add(1)
    loader.run(old := loader.dataset(**MARK, **APPEND))
    add(2)
    loader.run(old)
    loader.run(new := replace(loader.dataset("bronze.new", **MARK, **APPEND), key=old.key))
    loader.undo(new, loader.runs(new)[1])
    assert (loader.column(), loader.column("id", "bronze.new"), loader.watermark(new)) == ([1], [1, 2], "2")


@pytest.mark.parametrize("has_crashed", [False, True])
def test_a_load_that_was_trimmed_from_the_log_is_refused(loader, add, has_crashed):
    add(1)
    loader.run(node := loader.dataset(**MARK, **APPEND), crash_after_commit=has_crashed)
    trim_log(loader.lake.location("bronze.t"))
    with pytest.raises(InputError, match="trimmed"):
        loader.undo(node)


def test_a_value_that_one_undo_overruled_is_not_brought_back_by_the_next(loader, add):
    add(1, 2)
    loader.run(node := loader.dataset(**MARK, **APPEND))
    loader.set_watermark(node, 9)
    loader.undo(node)
    loader.run(node)
    loader.undo(node)
    assert loader.watermark(node) is None
