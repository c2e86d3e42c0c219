from datetime import date, timedelta

import pytest

from gss_assets.errors import InputError, LoadError
from gss_assets.loading.source_keys import SourceKeys
from gss_assets.model.load import WriteSpec
from gss_assets_tests.support.files import aged
from gss_assets_tests.support.loading import DAY

BY_VERSION = {"column": "w", "type": "long"}
TABLE = "CREATE TABLE t (id integer, v text, w integer); INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3)"


def dataset(loader, deletes="hard", mode="merge", watermark=BY_VERSION, write=(), **contract):
    write = {"mode": mode, "keys": ["id"], "deletes": deletes, **dict(write)}
    return loader.dataset(write=write, watermark=watermark, **contract)


@pytest.mark.parametrize("watermark", [BY_VERSION, None], ids=["increments", "whole"])
def test_deletions_are_committed_with_the_increment(any_loader, watermark):
    loader, node = any_loader, dataset(any_loader, watermark=watermark)
    loader.source.run(TABLE)
    loader.run(node)
    loader.source.run(
        "DELETE FROM t WHERE id = 1; UPDATE t SET v = 'B', w = 4 WHERE id = 2; INSERT INTO t VALUES (4, 'd', 5)"
    )
    outcome = loader.run(node)
    assert loader.rows() == [(2, "B", 4), (3, "c", 3), (4, "d", 5)]
    counts = outcome.counts
    assert (counts.rows_inserted, counts.rows_updated, counts.rows_deleted, counts.target_rows_total) == (1, 1, 1, 3)
    assert (loader.version(), outcome.warnings) == (1, ())
    loader.source.run("DELETE FROM t")
    loader.run(node)
    assert loader.rows() == []


@pytest.mark.parametrize("stamp", [1, 9], ids=["with its old watermark", "with a new one"])
@pytest.mark.parametrize("deletes", ["hard", "soft"])
def test_a_key_that_comes_back_is_live_again(loader, deletes, stamp):
    node = dataset(loader, deletes)
    loader.source.run(TABLE)
    loader.run(node)
    loader.source.run("DELETE FROM t WHERE id = 1")
    loader.run(node)
    assert loader.rows()[0] == ((1, "a", 1, True) if deletes == "soft" else (2, "b", 2))
    loader.source.run(f"INSERT INTO t VALUES (1, 'again', {stamp})")
    outcome = loader.run(node)
    assert loader.rows()[0] == (1, "again", stamp, False)[: 3 + (deletes == "soft")]
    assert ["such as id=1" in warning for warning in outcome.warnings] == [True] * (stamp == 1)
    assert loader.run(node).counts.rows_in == 0


def test_turning_soft_deletes_on_marks_the_older_rows_as_live(loader):
    loader.source.run(TABLE)
    loader.run(dataset(loader, "ignore"))
    loader.source.run("DELETE FROM t WHERE id = 1; UPDATE t SET v = 'B', w = 4 WHERE id = 2")
    outcome = loader.run(node := dataset(loader, "soft", checks=[{"row_count": {"max": 2}}]))
    assert loader.rows() == [(1, "a", 1, True), (2, "B", 4, False), (3, "c", 3, False)]
    assert (outcome.warnings, loader.run(node).counts.rows_out) == ((), 0)


def test_scd2_closes_the_version_and_opens_another_when_the_key_returns(loader):
    node, days = dataset(loader, mode="scd2"), [DAY + timedelta(days=n) for n in range(3)]
    for day, script in zip(
        days, [TABLE, "DELETE FROM t WHERE id = 1", "INSERT INTO t VALUES (1, 'a', 1)"], strict=True
    ):
        loader.source.run(script)
        loader.run(node, day)
    versions = [row[1:] for row in loader.rows("bronze.t", "id", "valid_from", "valid_to") if row[0] == 1]
    assert versions == [(days[0], days[1]), (days[2], date(9999, 12, 31))]


@pytest.mark.parametrize("watermark", [BY_VERSION, None], ids=["increments", "whole"])
def test_a_quarantined_row_and_one_with_no_watermark_are_still_in_the_source(loader, watermark):
    node = dataset(loader, watermark=watermark, checks=[{"not_null": ["v"], "on_failure": "quarantine"}])
    loader.source.run(TABLE)
    loader.run(node)
    loader.source.run(
        "UPDATE t SET v = NULL, w = 4 WHERE id = 1; UPDATE t SET w = NULL WHERE id = 2; "
        "INSERT INTO t VALUES (4, NULL, 5), (5, 'e', NULL)"
    )
    loader.run(node)
    again = loader.run(node)
    assert loader.column() == ([1, 2, 3] if watermark else [1, 2, 3, 5])
    assert again.counts.rows_in == (0 if watermark else 5)


@pytest.mark.parametrize("moment", ["before", "after"])
def test_rows_that_are_written_around_the_reading_of_keys_are_not_lost(pg_loader, monkeypatch, moment):
    loader, node, read_keys = pg_loader, dataset(pg_loader), SourceKeys.before_rows
    loader.source.run(TABLE)
    loader.run(node)

    def busy(keys, selection):
        early = read_keys(keys, selection) if moment == "after" else None
        loader.source.run("INSERT INTO t VALUES (4, 'd', 4), (6, 'f', 6); UPDATE t SET v = 'A', w = 7 WHERE id = 1")
        return early or read_keys(keys, selection)

    loader.source.run("INSERT INTO t VALUES (5, 'e', 5)")
    with monkeypatch.context() as patched:
        patched.setattr(SourceKeys, "before_rows", busy)
        assert loader.run(node).counts.rows_deleted == 0
    loader.run(node)
    assert (loader.column(), loader.column("v")[0]) == ([1, 2, 3, 4, 5, 6], "A")


def test_keys_of_any_name_and_type_are_compared_as_the_table_holds_them(pg_loader):
    loader = pg_loader
    loader.source.zone = "America/Lima"
    loader.source.run(
        'CREATE TABLE t ("Shop Id" uuid, at timestamp, day date, w int); INSERT INTO t '
        "SELECT md5(n::text)::uuid, timestamp '2026-01-01' + n * interval '1 hour', '0001-01-01', n "
        "FROM generate_series(1, 3) n"
    )
    fix = {"columns": ["day"], "action": "CLAMP"}
    node = dataset(loader, write={"keys": ["shop id", "at", "day"]}, parquet_date_fix=fix)
    loader.run(node)
    loader.source.run("DELETE FROM t WHERE w = 2")
    assert (loader.run(node).warnings, loader.column("w")) == ((), [1, 3])
    assert loader.verify(node, keys_only=True).status == "equal"


@pytest.mark.parametrize(("mode", "deletes"), [("merge", "hard"), ("merge", "soft"), ("scd2", "hard")])
def test_a_load_that_would_delete_most_of_a_table_stops(loader, mode, deletes):
    node = dataset(loader, deletes, mode)
    loader.source.run(
        "CREATE TABLE t (id int, w int); INSERT INTO t VALUES " + ",".join(f"({n}, {n})" for n in range(200))
    )
    loader.run(node)
    loader.source.run("DELETE FROM t WHERE id < 100")
    loader.run(node)
    loader.source.run("DELETE FROM t WHERE id < 151; INSERT INTO t VALUES (200, 200)")
    with pytest.raises(LoadError, match=r"delete 51 of the 100 rows.*--allow-deletes.*max_deleted_percent"):
        loader.run(node)
    assert (loader.version(), loader.watermark(node)) == (1, "199")
    if mode == "scd2":
        loader.run(dataset(loader, deletes, mode, write={"max_deleted_percent": 51}))
    else:
        loader.run(node, allow_deletes=True)
    assert (loader.watermark(node), loader.verify(node).status) == ("200", "equal")


def test_a_backfill_deletes_nothing_outside_its_window(loader):
    node = dataset(loader, watermark=None, write={"window_column": "day"})
    loader.source.run("CREATE TABLE t (id int, day date); INSERT INTO t VALUES (1, '2026-01-01'), (2, '2026-02-01')")
    loader.run(node)
    loader.run(node, window=("2026-01-01", "2026-01-31"))
    assert loader.column() == [1, 2]


def test_a_query_and_a_file_delete_what_they_no_longer_give(loader, tmp_path, monkeypatch):
    write = {"mode": "merge", "keys": ["id"], "deletes": "hard"}
    file = loader.dataset(source={"file": "drop"}, write=write)
    query = loader.dataset("silver.t", sql="SELECT * FROM bronze.t WHERE id > 1", write=write)
    monkeypatch.setenv("GSS_FILES_ROOT", str(tmp_path))
    (folder := tmp_path / "dev/drop").mkdir(parents=True)
    for name, text in (("1.csv", "id,v\n1,a\n2,b\n3,c\n"), ("2.csv", "id,v\n1,a\n3,c\n")):
        (folder / name).write_text(text)
        aged(folder / name)
        loader.run(file)
        loader.run(query)
    assert (loader.column(), loader.column("id", "silver.t")) == ([1, 3], [3])


def test_a_mode_that_cannot_delete_and_a_source_with_its_own_mark_are_refused(loader):
    with pytest.raises(ValueError, match="deletes: soft needs write mode merge, not scd2"):
        WriteSpec(mode="scd2", keys=("id",), deletes="soft")
    loader.source.run("CREATE TABLE t (id int, w int, IS_DELETED int)")
    with pytest.raises((LoadError, InputError), match="adds a column is_deleted"):
        loader.run(dataset(loader, "soft"))


@pytest.mark.parametrize("mode", ["merge", "scd2"])
def test_a_struct_is_not_taken_for_the_rows_that_a_query_of_ours_calls_by_its_name(loader, mode):
    structs = ", ".join(f"{{'id': id, 'v': v}} AS {alias}" for alias in "stpqkr")
    write = {"mode": mode, "keys": ["id"], "deletes": "hard"}
    node = loader.dataset("silver.t", sql=f"SELECT id, v, {structs} FROM bronze.t", write=write)
    for change in (TABLE, "DELETE FROM t WHERE id = 1; UPDATE t SET v = 'B' WHERE id = 2"):
        loader.source.run(change)
        loader.run(loader.dataset())
        loader.run(node)
    assert loader.rows("silver.t", "id", "v") == [(2, "B"), (3, "c")]
    assert loader.verify(node).status == "equal"
