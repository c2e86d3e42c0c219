from datetime import timedelta

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from gss_assets import settings
from gss_assets.loading.source_keys import SourceKeys
from gss_assets.metadata import tables
from gss_assets.metadata.rows import find_rows
from gss_assets_tests.support.files import aged

BY_VERSION = {"column": "w", "type": "long"}
MERGE = {"mode": "merge", "keys": ["id"]}
TABLE = "CREATE TABLE t (id integer, v text, w integer); INSERT INTO t VALUES (1, 'a', 10), (2, 'b', 20), (3, 'c', 30)"
SHAPES = {
    "merge": {"write": MERGE, "watermark": BY_VERSION},
    "soft": {"write": MERGE | {"deletes": "soft"}, "watermark": BY_VERSION},
    "scd2": {"write": MERGE | {"mode": "scd2"}, "watermark": BY_VERSION},
    "append": {"write": {"mode": "append"}, "watermark": BY_VERSION},
    "overwrite": {},
    "snapshot": {"write": {"mode": "snapshot"}},
}
PRESENT = {"soft": ("is_deleted", False), "scd2": ("is_current", True)}


def found(result):
    return result.status, result.difference.missing, result.difference.extra, result.difference.changed


def loaded(loader, script=TABLE, **contract):
    loader.source.run(script)
    loader.run(node := loader.dataset(**contract), settings.today())
    return node


def present(loader, shape):
    column, wanted = PRESENT.get(shape, ("id", None))
    return [row[:3] for row in loader.rows("bronze.t", "id", "v", "w", column) if wanted in (None, row[3])]


def add_by_hand(loader, *rows):
    table = loader.lake.open("bronze.t")
    write_deltalake(table.delta, pa.Table.from_pylist(list(rows), table.schema), mode="append")


@pytest.mark.parametrize("shape", SHAPES)
def test_it_finds_and_repairs_what_a_watermark_cannot_see(any_loader, shape):
    loader, node = any_loader, loaded(any_loader, **SHAPES[shape])
    assert found(loader.verify(node)) == ("equal", 0, 0, 0)
    loader.source.run(
        "DELETE FROM t WHERE id = 1; UPDATE t SET v = 'B' WHERE id = 2; "
        "INSERT INTO t VALUES (4, 'late', 15), (5, 'e', NULL)"
    )
    counts, version = (2, 1, 1) if node.load.write.keys else (3, 2, 0), loader.version()
    result = loader.verify(node)
    assert (found(result), loader.version()) == (("differs", *counts), version)
    assert ("extra", "1") in [(example.kind, example.key["id"]) for example in result.difference.examples]
    assert found(loader.verify(node, repair=True)) == ("repaired", *counts)
    assert present(loader, shape) == [(2, "B", 20), (3, "c", 30), (4, "late", 15), (5, "e", None)]
    assert (found(loader.verify(node, repair=True)), loader.version()) == (("equal", 0, 0, 0), version + 1)
    if node.watermark:
        assert loader.watermark(node) == "30"
        loader.source.run("INSERT INTO t VALUES (6, 'f', 40)")
        outcome = loader.run(node, settings.today())
        assert (outcome.counts.rows_in, [each for each in outcome.warnings if "null w" not in each]) == (1, [])
    with loader.store.read() as db:
        results = [(row["status"], row["metric_value"]) for row in find_rows(db, tables.data_quality)]
    assert sorted(results) == [("FAILED", sum(counts)), ("PASSED", 0), ("PASSED", 0), ("PASSED", sum(counts))]


@pytest.mark.parametrize("keys_only", [False, True])
@pytest.mark.parametrize("shape", ["merge", "scd2", "append"])
def test_rows_past_the_watermark_are_pending_whenever_they_are_written(pg_loader, monkeypatch, shape, keys_only):
    loader, node, read_keys = pg_loader, loaded(pg_loader, **SHAPES[shape]), SourceKeys.after_rows
    change = (
        "UPDATE t SET v = 'new', w = 50 WHERE id = {}" if node.load.write.keys else "INSERT INTO t VALUES ({}, 'x', 50)"
    )
    loader.source.run(f"INSERT INTO t VALUES (4, 'd', 40); {change.format(1)}")

    def busy(keys, selection):
        loader.source.run(change.format(2))
        return read_keys(keys, selection)

    monkeypatch.setattr(SourceKeys, "after_rows", busy)
    assert found(loader.verify(node, keys_only=keys_only)) == ("equal", 0, 0, 0)


def test_keys_only_finds_missing_and_extra_keys_and_reads_no_other_value(loader):
    node = loaded(loader, **SHAPES["merge"])
    loader.source.run(
        "DELETE FROM t WHERE id = 1; UPDATE t SET v = x'00' WHERE id = 2; INSERT INTO t VALUES (4, 'd', 5)"
    )
    assert found(loader.verify(node, keys_only=True)) == ("differs", 1, 1, 0)


@pytest.mark.parametrize("shape", ["merge", "scd2", "append", "snapshot"])
def test_edits_by_hand_are_found_even_a_repeated_or_a_null_key(loader, shape):
    node = loaded(loader, **SHAPES[shape])
    first = next(row for row in loader.lake.read("bronze.t").to_pylist() if row["id"] == 1)
    add_by_hand(loader, first, first | {"v": "other"}, first | {"id": None})
    loader.lake.open("bronze.t").delta.delete("id = 3")
    loader.lake.open("bronze.t").delta.update({"v": "'edited'"}, predicate="id = 2")
    counts = (1, 3, 1) if node.load.write.keys else (2, 4, 0)
    assert found(loader.verify(node, repair=True)) == ("repaired", *counts)
    assert present(loader, shape) == [(1, "a", 10), (2, "b", 20), (3, "c", 30)]
    outcome = loader.run(node, settings.today())
    assert (outcome.warnings, outcome.counts.target_rows_total) == ((), 3)


@pytest.mark.parametrize("shape", ["merge", "append"])
def test_a_new_column_reaches_old_rows_and_a_dropped_one_stays(loader, shape):
    node = loaded(loader, **SHAPES[shape])
    loader.source.run(
        "ALTER TABLE t DROP COLUMN v; ALTER TABLE t ADD COLUMN n integer; UPDATE t SET n = 7 WHERE id = 1"
    )
    assert found(loader.verify(node, repair=True)) == (
        ("repaired", 0, 0, 1) if shape == "merge" else ("repaired", 1, 1, 0)
    )
    assert loader.rows()[:2] == [(1, "a" if shape == "merge" else None, 10, 7), (2, "b", 20, None)]


def test_a_repair_of_a_snapshot_leaves_its_other_rows_and_other_days(loader):
    node = loaded(loader, **SHAPES["snapshot"])
    loader.run(node, settings.today() - timedelta(days=1))
    loader.source.run("DELETE FROM t WHERE id = 1")
    assert found(loader.verify(node, repair=True)) == ("repaired", 0, 1, 0)
    assert loader.column() == [1, 2, 2, 3, 3]


@pytest.mark.parametrize("keys_only", [False, True])
@pytest.mark.parametrize("shape", ["merge", "overwrite"])
def test_quarantined_rows_and_fixed_dates_are_no_difference(loader, shape, keys_only):
    script = (
        "CREATE TABLE t (id int, mail text, born date, w int); INSERT INTO t VALUES (1, 'a', '0001-01-01', 1), "
        "(2, 'same', NULL, 2), (3, 'same', NULL, 3), (NULL, 'd', NULL, 4)"
    )
    checks = [{"unique": ["mail"], "on_failure": "quarantine"}, {"not_null": ["id"], "on_failure": "quarantine"}]
    node = loaded(loader, script, checks=checks, parquet_date_fix={"columns": ["born"]}, **SHAPES[shape])
    result = loader.verify(node, keys_only=keys_only)
    assert (loader.rows(), found(result)) == ([(1, "a", None, 1)], ("equal", 0, 0, 0))
    assert result.difference.quarantined == (2 if keys_only and shape == "merge" else 3)
    loader.source.run("INSERT INTO t VALUES (5, 'e', NULL, 2)")
    assert found(loader.verify(node, repair=True)) == ("repaired", 1, 0, 0)
    assert [loader.lake.open(side).count() for side in ("quarantine.bronze_t", "audit.date_fix")] == [3, 1]


def test_several_rows_of_a_key_are_compared_by_the_newest(loader):
    node = loaded(loader, f"{TABLE}, (1, 'newer', 11)", **SHAPES["merge"])
    assert found(loader.verify(node)) == ("equal", 0, 0, 0)


def test_a_repair_that_a_check_refuses_leaves_the_difference_and_the_last_load(loader):
    node = loaded(loader, checks=[{"not_null": ["v"]}], **SHAPES["merge"])
    before = loader.store.history(loader.estate(node))
    loader.source.run("UPDATE t SET v = NULL WHERE id = 1")
    result = loader.verify(node, repair=True)
    assert (found(result), result.failed, loader.version()) == (("differs", 0, 0, 1), True, 0)
    assert "a check failed" in result.reason
    loader.source.run("UPDATE t SET v = 'A' WHERE id = 1")
    assert loader.verify(node, repair=True).status == "repaired"
    assert loader.store.history(loader.estate(node)) == before


@pytest.mark.parametrize("shape", ["merge", "append"])
def test_a_repair_does_not_empty_a_table_unasked(loader, shape):
    rows = ", ".join(f"({n}, 'x', 1)" for n in range(4, 101))
    node = loaded(loader, f"{TABLE}, {rows}", **SHAPES[shape])
    loader.source.run("DELETE FROM t")
    assert "--allow-deletes" in loader.verify(node, repair=True).reason
    assert found(loader.verify(node, repair=True, allow_deletes=True)) == ("repaired", 0, 100, 0)
    assert loader.rows() == []


@pytest.mark.parametrize("write", [MERGE, {"mode": "overwrite"}], ids=["merge", "overwrite"])
def test_a_query_is_compared_over_the_versions_and_parameters_that_it_read(loader, write):
    bronze = loaded(loader)
    query = loader.dataset("gold.t", sql="SELECT id, w / 3.0::DOUBLE * $rate::INT AS x FROM bronze.t", write=write)
    loader.run(query, rate="2")
    loader.source.run("DELETE FROM t WHERE id = 1")
    loader.run(bronze)
    loader.lake.open("gold.t").delta.update({"x": "x * 1.0000000000000004"})
    assert found(loader.verify(query)) == ("equal", 0, 0, 0)
    loader.lake.open("gold.t").delta.update({"x": "x + 0.000001"}, predicate="id = 1")
    assert found(loader.verify(query, repair=True)) == (
        ("repaired", 0, 0, 1) if write is MERGE else ("repaired", 1, 1, 0)
    )
    assert (loader.column("id", "gold.t"), loader.verify(query).status) == ([1, 2, 3], "equal")
    loader.lake.open("bronze.t").delta.vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert "Version 0 of bronze.t, which its last load read, is gone" in loader.verify(query).reason


@pytest.mark.parametrize("write", [MERGE, {"mode": "append"}], ids=["merge", "append"])
def test_a_table_that_gathers_files_must_hold_the_last_one(loader, tmp_path, monkeypatch, write):
    monkeypatch.setenv("GSS_FILES_ROOT", str(tmp_path))
    (folder := tmp_path / "dev/drop").mkdir(parents=True)
    node = loader.dataset(source={"file": "drop"}, write=write)
    for name, text in (("1.csv", "id,v\n1,a\n"), ("2.csv", "id,v\n2,b\n3,c\n")):
        (folder / name).write_text(text)
        aged(folder / name)
        assert loader.verify(node).status == "unverifiable"
        loader.run(node)
    loader.lake.open("bronze.t").delta.delete("id = 3")
    assert found(loader.verify(node, repair=True)) == ("repaired", 1, 0, 0)
    loader.run(node)
    assert loader.column() == [1, 2, 3]


@pytest.mark.parametrize(
    ("contract", "reason"),
    [
        ({"write": {"mode": "append"}}, "gathers the rows of every load"),
        ({"write": {"mode": "snapshot"}}, "cannot be read as of an earlier day"),
        ({"sql": "SELECT random() AS x"}, "clock or chance"),
    ],
)
def test_what_cannot_be_verified_says_why(loader, contract, reason):
    loader.source.run(TABLE)
    loader.run(node := loader.dataset(**contract))
    result = loader.verify(node, repair=True)
    assert (result.status, result.is_fault, reason in result.reason) == ("unverifiable", False, True)


def test_a_source_that_cannot_be_read_is_a_fault(loader):
    node = loaded(loader)
    loader.source.run("DROP TABLE t")
    result = loader.verify(node)
    assert (result.status, result.is_fault, "no such table" in result.reason) == ("unverifiable", True, True)


def test_asking_for_the_nightly_check_does_not_append_a_query_again(loader):
    for verify in (False, True):
        loader.run(loader.dataset(sql="SELECT 1 AS id", write={"mode": "append"}, skip_unchanged=True, verify=verify))
    assert loader.column() == [1]


def test_a_table_that_went_back_to_an_empty_load_has_only_pending_rows(loader):
    node = loaded(loader, "CREATE TABLE t (id integer, v text, w integer)", **SHAPES["merge"])
    loader.source.run("INSERT INTO t VALUES (1, 'a', 10)")
    loader.run(node)
    loader.lake.open("bronze.t").delta.restore(0)
    assert found(loader.verify(node)) == ("equal", 0, 0, 0)
