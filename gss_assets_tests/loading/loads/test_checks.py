from datetime import date
from pathlib import Path

import pytest

from gss_assets.errors import LoadError, LockLost
from gss_assets.model.checks import ChecksFailed
from gss_assets_tests.support.loading import refuse_commit

CDC = {"watermark": {"column": "id", "type": "long"}, "write": {"mode": "append"}}
SET_ASIDE = [{"range": {"column": "amount", "min": 0}, "on_failure": "quarantine"}]
QUARANTINE = "quarantine.bronze_t"


@pytest.fixture(autouse=True)
def rows(loader):
    loader.source.run("""
        CREATE TABLE t (id INTEGER, kind TEXT, amount NUMERIC(8,2), day DATE);
        INSERT INTO t VALUES (1, 'a', 1.5, '2026-01-01'), (2, 'a', -2, '2025-12-31'), (3, 'it''s', 100, NULL),
            (4, NULL, NULL, NULL);
        CREATE TABLE kinds (code TEXT); INSERT INTO kinds VALUES ('a'), ('a'), (NULL)""")


@pytest.mark.parametrize(
    ("check", "offenders"),
    [
        ({"not_null": ["kind", "day"]}, [3, 4]),
        ({"unique": "kind"}, [1, 2]),
        ({"accepted_values": {"column": "kind", "values": ["it's", 5]}}, [1, 2]),
        ({"range": {"column": "AMOUNT", "min": 1.5, "max": 99}}, [2, 3]),
        ({"range": {"column": "day", "min": date(2026, 1, 1)}}, [2]),
        ({"references": {"column": "kind", "table": "bronze.kinds", "to": "code"}}, [3]),
        ({"references": {"column": "amount", "table": "bronze.t", "to": "id"}}, [1, 2, 3]),
        ({"sql": "amount * 2 < 10 -- small"}, [3]),
    ],
    ids=str,
)
def test_each_rule_sets_aside_exactly_its_offenders(loader, check, offenders):
    loader.run(loader.dataset("bronze.kinds", "kinds"))
    (result,) = loader.run(loader.dataset(checks=[check | {"on_failure": "quarantine"}])).checks
    assert (result.status, result.value) == ("QUARANTINED", len(offenders))
    assert loader.rows(QUARANTINE, "id", "quarantine_reason") == [(number, result.label) for number in offenders]
    assert loader.column() == sorted({1, 2, 3, 4} - set(offenders))


def test_a_failed_check_publishes_nothing_and_reports_every_result(loader):
    checks = [{"not_null": "kind"}, {"unique": "id"}, {"unique": "kind", "on_failure": "warn"}, *SET_ASIDE]
    node = loader.dataset(checks=checks, **CDC)
    with pytest.raises(ChecksFailed, match=r"not_null_kind: 1 of 4 rows.*id=4") as failure:
        loader.run(node)
    assert [result.status for result in failure.value.results] == ["FAILED", "PASSED", "WARNED", "QUARANTINED"]
    assert (loader.lake.tables(), loader.watermark(node)) == ([], None)


def test_a_warning_publishes_every_row(loader):
    outcome = loader.run(loader.dataset(checks=[{"not_null": "kind", "on_failure": "warn"}]))
    assert (outcome.checks[0].status, loader.column()) == ("WARNED", [1, 2, 3, 4])


def test_unique_also_looks_at_the_rows_that_stay(loader):
    checks = [{"unique": "amount"}]
    appended, merged = (
        loader.dataset(checks=checks, **CDC),
        loader.dataset("bronze.m", checks=checks, write={"mode": "merge", "keys": ["id"]}),
    )
    for node in (appended, merged, merged):
        loader.run(node)
    loader.source.run("DELETE FROM t; INSERT INTO t VALUES (5, 'x', 100, NULL)")
    for node in (appended, merged):
        with pytest.raises(ChecksFailed, match=r"amount=100\.00"):
            loader.run(node)


def test_row_counts_judge_the_table_as_readers_will_see_it(loader):
    checks = [{"row_count": {"min": 3}}, {"row_count_change": {"max_percent": 25}}]
    incremental = loader.dataset(checks=checks, **CDC)
    snapshots = loader.dataset("bronze.s", checks=checks, write={"mode": "snapshot"})
    loader.run(snapshots)
    loader.run(incremental)
    loader.source.run("DELETE FROM t WHERE id > 2")
    assert [result.value for result in loader.run(incremental).checks] == [4, 0]
    with pytest.raises(ChecksFailed) as failure:
        loader.run(snapshots, date(2026, 3, 2))
    assert [(r.status, r.value, r.threshold) for r in failure.value.results] == [("FAILED", 2, 3), ("FAILED", -50, 25)]


@pytest.mark.parametrize("contract", [CDC, {"write": {"mode": "snapshot"}}], ids=["cdc", "snapshot"])
def test_quarantined_rows_are_kept_once_through_crashes_and_reruns(loader, contract):
    loader.source.run("INSERT INTO t SELECT * FROM t WHERE id = 2")
    node = loader.dataset(checks=SET_ASIDE, **contract)
    with pytest.raises(LockLost):
        loader.run(
            node, before=refuse_commit(lambda: any(Path(loader.lake.location(QUARANTINE)).glob("_delta_log/*.json")))
        )
    assert (loader.column("id", QUARANTINE), loader.lake.exists("bronze.t")) == ([2, 2], False)
    loader.run(node, crash_after_commit=True)
    loader.run(node)
    assert (loader.column("id", QUARANTINE), loader.column()) == ([2, 2], [1, 3, 4])


def test_a_full_refresh_sets_no_row_aside_a_second_time(loader):
    node = loader.dataset(checks=SET_ASIDE)
    loader.run(node)
    loader.run(node, full_refresh=True)
    assert loader.column("id", QUARANTINE) == [2]


def test_a_row_read_again_by_a_merge_is_quarantined_once(loader):
    node = loader.dataset(checks=SET_ASIDE, write={"mode": "merge", "keys": ["id"]})
    loader.run(node)
    loader.source.run("ALTER TABLE t ADD note TEXT; INSERT INTO t VALUES (5, 'x', -5, NULL, 'new')")
    loader.run(node, date(2026, 3, 2))
    assert loader.rows(QUARANTINE, "id", "note") == [(2, None), (5, "new")]


def test_quarantine_takes_null_keys_out_of_a_merge(loader):
    checks = [{"not_null": "amount", "on_failure": "quarantine"}]
    loader.run(loader.dataset(checks=checks, write={"mode": "merge", "keys": ["amount"]}))
    assert loader.column() == [1, 2, 3]


def test_a_check_on_a_missing_column_says_so(loader):
    with pytest.raises(LoadError, match=r"no column 'amont'.*not_null_amont.*Did you mean 'amount'"):
        loader.run(loader.dataset(checks=[{"not_null": "amont"}]))
