"""Whatever happened to a table, the next load goes by what it holds."""

import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from deltalake import DeltaTable, write_deltalake

from gss_assets.metadata.store import embedded_store
from gss_assets_tests.support.loading import DAY
from gss_assets_tests.support.tables import put_back, trim_log

BY_SEQ = {"column": "seq", "type": "long"}
WRITES = {"append": {"mode": "append"}, **{mode: {"mode": mode, "keys": ["id"]} for mode in ("merge", "scd2")}}
each_write = pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)


@pytest.fixture(autouse=True)
def two_rows(loader):
    loader.source.run("CREATE TABLE t (id INTEGER, seq INTEGER); INSERT INTO t VALUES (1, 10), (2, 20)")


def add(loader, *ids):
    loader.source.run("".join(f"INSERT INTO t VALUES ({number}, {number * 10});" for number in ids))


def delta(loader, table="bronze.t"):
    return DeltaTable(loader.lake.location(table))


@each_write
@pytest.mark.parametrize("way", ["by version", "by time", "from a copy", "overwritten", "emptied", "and trimmed"])
def test_a_table_that_went_back_catches_up(loader, write, way, tmp_path):
    node, location = loader.dataset(watermark=BY_SEQ, write=write), loader.lake.location("bronze.t")
    loader.run(node)
    shutil.copytree(location, tmp_path / "copy")
    first, between = loader.lake.read("bronze.t"), datetime.now(UTC) + timedelta(milliseconds=2)
    add(loader, 3, 4)
    loader.run(node)
    loader.run(node)
    if way == "from a copy":
        put_back(location, tmp_path / "copy")
    elif way == "overwritten":
        write_deltalake(location, first, mode="overwrite")
    elif way == "emptied":
        delta(loader).delete()
    else:
        delta(loader).restore(between if way == "by time" else 0)
    if way == "and trimmed":
        trim_log(location)
    add(loader, 5)
    outcome = loader.run(node)
    assert (loader.column(), loader.watermark(node)) == ([1, 2, 3, 4, 5], "50")
    is_known = way in ("by version", "by time", "from a copy")
    assert ("after 20" if is_known else "from the beginning") in outcome.warnings[0]
    assert (loader.run(node).warnings, loader.run(node).counts.rows_in) == ((), 0)


def test_a_restore_that_is_itself_undone_loses_no_stamp(loader):
    node = loader.dataset(watermark=BY_SEQ, write=WRITES["append"])
    loader.run(node)
    add(loader, 3)
    loader.run(node)
    delta(loader).restore(0)
    delta(loader).restore(1)
    outcome = loader.run(node)
    assert (outcome.counts.rows_in, outcome.warnings, loader.column()) == (0, (), [1, 2, 3])


def test_an_undone_commit_that_was_never_confirmed_is_not_recovered(loader):
    for node in (
        loader.dataset(watermark=BY_SEQ, write=WRITES["append"]),
        loader.dataset("bronze.plain", query="SELECT max(id) AS id FROM t", write=WRITES["append"]),
    ):
        loader.run(node)
        add(loader, len(loader.rows()) + 1)
        loader.run(node, crash_after_commit=True)
        delta(loader, node.load.target).restore(0)
        loader.run(node)
    assert (loader.column(), loader.column(table="bronze.plain")) == ([1, 2, 3], [3, 4])


def test_rows_that_an_undone_rewind_found_are_found_again(loader):
    node = loader.dataset(watermark=BY_SEQ, write=WRITES["append"])
    loader.run(node)
    loader.source.run("INSERT INTO t VALUES (3, 15)")
    loader.set_watermark(node, 10)
    loader.run(node)
    delta(loader).restore(0)
    assert "after 10" in loader.run(node).warnings[0]
    assert (loader.column(), loader.run(node).warnings) == ([1, 2, 3], ())


def test_a_load_that_changes_no_row_still_stamps_its_bound(loader):
    checks = [{"sql": "id < 3", "on_failure": "quarantine"}]
    node = loader.dataset(watermark=BY_SEQ, write=WRITES["append"], checks=checks)
    loader.run(node)
    add(loader, 3)
    loader.run(node)
    version, outcome = loader.version(), loader.run(node)
    assert (outcome.counts.rows_in, outcome.warnings, loader.version()) == (0, (), version)


def test_a_trimmed_log_costs_an_intact_append_nothing(loader):
    node = loader.dataset(watermark=BY_SEQ, write=WRITES["append"])
    loader.run(node)
    trim_log(loader.lake.location("bronze.t"))
    loader.source.run("UPDATE t SET id = 9 WHERE id = 1")
    add(loader, 3)
    assert (loader.run(node).warnings, loader.column()) == ((), [1, 2, 3])


def test_a_crashed_append_is_not_repeated_when_its_stamp_is_trimmed_away(loader):
    node = loader.dataset(write=WRITES["append"])
    loader.run(node, crash_after_commit=True)
    trim_log(loader.lake.location("bronze.t"))
    assert "Only rows that the table lacks" in loader.run(node).warnings[0]
    assert loader.column() == [1, 2]


@pytest.mark.parametrize("watermark", [None, BY_SEQ])
def test_nor_is_a_crashed_full_refresh_that_kept_the_size(loader, watermark):
    node = loader.dataset(write=WRITES["append"], watermark=watermark)
    loader.run(node)
    loader.source.run("DELETE FROM t WHERE id = 1")
    add(loader, 3)
    loader.run(node, full_refresh=True, crash_after_commit=True)
    trim_log(loader.lake.location("bronze.t"))
    assert (bool(loader.run(node).warnings), loader.column()) == (True, [2, 3])


def test_metadata_that_is_older_than_the_table_gives_way(loader, tmp_path):
    node = loader.dataset(watermark=BY_SEQ, write=WRITES["append"])
    loader.run(node)
    loader.store = embedded_store(tmp_path / "empty.db").ready()
    loader.source.run("UPDATE t SET id = 9 WHERE id = 1")
    assert (loader.run(node).counts.rows_in, loader.column(), loader.watermark(node)) == (0, [1, 2], "20")


def test_a_bound_of_another_column_is_not_taken_for_this_ones(loader):
    node = loader.dataset(watermark=BY_SEQ, write=WRITES["merge"])
    loader.run(node)
    by_id = loader.dataset(watermark={"column": "id", "type": "long"}, write=WRITES["merge"])
    loader.set_watermark(by_id, 2)
    add(loader, 3)
    loader.run(by_id)
    delta(loader).restore(0)
    loader.run(by_id)
    assert loader.column() == [1, 2, 3]


def test_an_edit_by_another_tool_is_warned_of_with_a_remedy_that_works(loader):
    node = loader.dataset(watermark=BY_SEQ, write=WRITES["append"])
    loader.run(node)
    delta(loader).delete("id = 1")
    assert all(text in loader.run(node).warnings[0] for text in ("DELETE at version 1", "--clear"))
    loader.set_watermark(node, None)
    loader.run(node)
    assert (loader.column(), loader.run(node).warnings) == ([1, 2], ())


def test_a_watermark_set_over_a_restored_table_says_what_it_skips(loader):
    node = loader.dataset(watermark=BY_SEQ, write=WRITES["merge"])
    loader.run(node)
    add(loader, 3, 4)
    loader.run(node)
    loader.set_watermark(node, 30)
    delta(loader).restore(0)
    assert "loaded up to 20, and the watermark was set by hand to 30" in loader.run(node).warnings[0]
    assert loader.column() == [1, 2, 4]


@pytest.mark.parametrize(("state", "said"), [("empty", "The target was empty"), ("trimmed", "log no longer says")])
def test_a_watermark_set_over_a_table_with_no_bound_says_that_it_may_skip_rows(loader, state, said):
    node = loader.dataset(watermark=BY_SEQ, write=WRITES["append"])
    loader.run(node)
    if state == "empty":
        delta(loader).delete()
    else:
        trim_log(loader.lake.location("bronze.t"))
    add(loader, 3, 4)
    loader.set_watermark(node, 30)
    assert said in loader.run(node).warnings[0]


@pytest.mark.parametrize("loads_in_between", [False, True])
def test_a_rewound_append_knows_its_rows_under_new_columns(loader, loads_in_between):
    node = loader.dataset(watermark=BY_SEQ, write=WRITES["append"], checks=[{"unique": "id"}])
    loader.run(node)
    for number, column in ((3, "a"), (4, "b")):
        loader.source.run(f"ALTER TABLE t ADD {column} TEXT DEFAULT 'x'")
        loader.source.run(f"INSERT INTO t (id, seq) VALUES ({number}, {number * 10})")
        if loads_in_between:
            assert f"gained the column {column}; older rows are null" in loader.run(node).warnings[0]
    loader.source.run("INSERT INTO t (id, seq) VALUES (5, 10)")
    loader.set_watermark(node, None)
    loader.run(node)
    assert loader.column() == [1, 2, 3, 4, 5]


def test_a_rewound_append_keeps_as_many_equal_rows_as_the_source_has(loader):
    node = loader.dataset(watermark=BY_SEQ, write=WRITES["append"])
    add(loader, 1)
    loader.run(node)
    add(loader, 1)
    loader.source.run("ALTER TABLE t ADD note TEXT DEFAULT 'x'")
    loader.set_watermark(node, None)
    loader.run(node)
    assert loader.column() == [1, 1, 1, 2]


@pytest.mark.parametrize("mode", ["overwrite", "snapshot", "append", "merge"])
def test_an_unchanged_query_is_not_skipped_over_a_restored_table(loader, mode):
    parent = loader.dataset()
    write = WRITES.get(mode, {"mode": mode})
    node = loader.dataset("silver.t", sql="SELECT max(id) AS id FROM bronze.t", skip_unchanged=True, write=write)
    for _ in range(2):
        loader.run(parent)
        loader.run(node)
        add(loader, len(loader.rows()) + 1)
    whole = loader.rows("silver.t")
    delta(loader, "silver.t").restore(0)
    assert (loader.run(node).action, loader.rows("silver.t")) == ("PROCESS", whole)
    assert loader.run(node).action == "SKIP_UNCHANGED"


def test_a_query_sees_an_input_that_took_the_same_version_again(loader, tmp_path):
    parent, location = loader.dataset(), loader.lake.location("bronze.t")
    node = loader.dataset("silver.t", sql="SELECT max(id) AS id FROM bronze.t", skip_unchanged=True)
    loader.run(parent)
    shutil.copytree(location, tmp_path / "copy")
    for number in (3, 4):
        put_back(location, tmp_path / "copy")
        add(loader, number)
        loader.run(parent)
        loader.run(node)
    assert loader.column(table="silver.t") == [4]


def test_a_query_that_reads_a_file_is_never_skipped(loader, tmp_path):
    if loader.engine_name == "spark":
        pytest.skip("Spark has no read_json")
    node = loader.dataset(sql=f"SELECT id FROM read_json('{tmp_path}/*.json')", skip_unchanged=True)
    for number in (1, 2):
        (tmp_path / f"{number}.json").write_text(f'{{"id": {number}}}')
        loader.run(node)
    assert loader.column() == [1, 2]


def test_a_renamed_dataset_keeps_its_tables_rows_once(loader):
    node = loader.dataset(watermark=BY_SEQ, write=WRITES["append"])
    loader.run(node)
    add(loader, 3)
    loader.run(replace(node, key=node.key._replace(dataset="other")))
    assert loader.column() == [1, 2, 3]


@pytest.mark.parametrize("mode", ["snapshot", "scd2", "append"])
@pytest.mark.parametrize("way", ["restored", "from a copy", "removed"])
def test_history_that_cannot_be_read_again_is_warned_of_once(loader, mode, way, tmp_path):
    node, location = loader.dataset(write=WRITES.get(mode, {"mode": mode})), loader.lake.location("bronze.t")
    loader.run(node)
    shutil.copytree(location, tmp_path / "copy")
    add(loader, 3)
    assert loader.run(node, DAY + timedelta(days=1)).warnings == ()
    if way == "restored":
        delta(loader).restore(0)
    else:
        shutil.rmtree(location)
    if way == "from a copy":
        shutil.copytree(tmp_path / "copy", location)
    (warning,) = loader.run(node, DAY + timedelta(days=2)).warnings
    assert "does not bring back the rows of earlier ones" in warning
    assert loader.run(node, DAY + timedelta(days=3)).warnings == ()


def lost_history(outcome):
    return [warning for warning in outcome.warnings if "does not bring back the rows of earlier ones" in warning]


@pytest.mark.parametrize("crashed", [False, True])
def test_a_copy_from_before_a_full_refresh_was_undone_is_warned_of_once(loader, crashed, tmp_path):
    node, location = loader.dataset(write=WRITES["scd2"]), loader.lake.location("bronze.t")
    loader.run(node)
    loader.run(node, full_refresh=True, crash_after_commit=crashed)
    shutil.copytree(location, tmp_path / "copy")
    loader.undo(node)
    put_back(location, tmp_path / "copy")
    assert ("which was undone" in loader.run(node).warnings[0], loader.run(node).warnings) == (True, ())


def test_versions_that_a_watermark_cannot_read_again_are_warned_of(loader):
    node = loader.dataset(watermark=BY_SEQ, write=WRITES["scd2"])
    loader.run(node)
    for days in (1, 2):
        loader.source.run(f"UPDATE t SET seq = {30 + days} WHERE id = 1")
        loader.run(node, DAY + timedelta(days=days))
    delta(loader).restore(0)
    loader.set_watermark(node, None)
    assert lost_history(loader.run(node, DAY + timedelta(days=3)))
    assert loader.column("seq") == [10, 20, 32]


@pytest.mark.parametrize("way", ["restored", "from a copy"])
def test_a_load_that_crashes_after_its_commit_does_not_use_up_the_warning(loader, way, tmp_path):
    node = loader.dataset(write={"mode": "snapshot"})
    loader.run(node)
    shutil.copytree(loader.lake.location("bronze.t"), tmp_path / "copy")
    loader.run(node, DAY + timedelta(days=1))
    if way == "restored":
        delta(loader).restore(0)
    else:
        put_back(loader.lake.location("bronze.t"), tmp_path / "copy")
    loader.run(node, DAY + timedelta(days=2), crash_after_commit=True)
    assert lost_history(loader.run(node, DAY + timedelta(days=2)))
    assert loader.run(node, DAY + timedelta(days=3)).warnings == ()


def test_a_crashed_commit_that_an_idle_load_stood_on_is_missed_when_it_goes(loader, tmp_path):
    node = loader.dataset(write=WRITES["scd2"])
    loader.run(node)
    shutil.copytree(loader.lake.location("bronze.t"), tmp_path / "copy")
    add(loader, 3)
    loader.run(node, DAY + timedelta(days=1), crash_after_commit=True)
    idle = loader.run(node, DAY + timedelta(days=1))
    assert (idle.counts.rows_out, idle.warnings) == (0, ())
    put_back(loader.lake.location("bronze.t"), tmp_path / "copy")
    assert lost_history(loader.run(node, DAY + timedelta(days=2)))


def test_a_restore_that_keeps_the_size_is_not_hidden_by_a_trimmed_log(loader):
    node = loader.dataset(write={"mode": "snapshot"})
    loader.run(node)
    loader.source.run("UPDATE t SET seq = seq + 1")
    loader.run(node)
    delta(loader).restore(0)
    trim_log(loader.lake.location("bronze.t"))
    assert "trimmed from its log" in lost_history(loader.run(node, DAY + timedelta(days=1)))[0]
    assert loader.run(node, DAY + timedelta(days=2)).warnings == ()


def test_history_that_only_a_backfill_loaded_is_missed_too(loader):
    loader.source.run("ALTER TABLE t ADD COLUMN day DATE DEFAULT '2026-01-05'")
    node = loader.dataset(write={"mode": "append", "window_column": "day"})
    loader.run(node, window=("2026-01-05", "2026-01-05"))
    shutil.rmtree(loader.lake.location("bronze.t"))
    assert lost_history(loader.run(node))
