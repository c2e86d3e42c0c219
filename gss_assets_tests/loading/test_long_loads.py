"""A long load encodes its files while it reads, and keeps every promise of a short one. Here 20 rows are long."""

import itertools
import json
import resource
import shutil
import threading
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from gss_assets.commit_log.trail import Trail
from gss_assets.environment import Environment
from gss_assets.errors import Cancelled, LoadError, LockLost, TransientError
from gss_assets.lake.commit import Overtaken
from gss_assets.loading.backends.arrow import encoded_spool
from gss_assets.loading.backends.arrow.encoded_spool import EncodedSpool
from gss_assets.loading.handwritten import write_table
from gss_assets.model.checks import ChecksFailed
from gss_assets.model.load import WriteSpec
from gss_assets.operations.maintenance import maintain_table
from gss_assets_tests.support.loading import DAY, Loader, Source, before_commit, released_after
from gss_assets_tests.support.tables import pass_days

MODES = ("overwrite", "append", "snapshot")
SERIES = "WITH RECURSIVE s(id) AS (SELECT 0 UNION ALL SELECT id + 1 FROM s WHERE id < 44) SELECT id FROM s"
IDS = list(range(45))


@pytest.fixture(autouse=True)
def published(monkeypatch):
    """The number of rows of each try at committing encoded files."""
    monkeypatch.setattr(encoded_spool, "GROUP_ROWS", 10)
    monkeypatch.setattr(encoded_spool, "FILE_BYTES", 250)
    tries, publish = [], EncodedSpool.publish
    monkeypatch.setattr(EncodedSpool, "publish", lambda self, *rest: (tries.append(self.rows), publish(self, *rest)))
    return tries


@pytest.fixture
def loader(tmp_path, monkeypatch):
    source = Source(f"sqlite:///{tmp_path}/source.db")
    source.run(f"CREATE TABLE t (id INTEGER); INSERT INTO t {SERIES}")
    return Loader("local", source, monkeypatch)


@pytest.fixture
def lake():
    return Environment.from_settings().lake


def stream(batches, schema=pa.schema({"id": pa.int64()})):  # noqa: B008
    return pa.RecordBatchReader.from_batches(schema, batches)


def ten_ids(first):
    return pa.record_batch({"id": range(first, first + 10)})


def data_files(lake):
    return sorted(Path(lake.root).rglob("*.snappy.parquet"))


@pytest.mark.parametrize("mode", MODES)
def test_the_rows_and_their_true_counts_are_in_one_commit(loader, published, mode):
    node = loader.dataset(write={"mode": mode}, checks=[{"row_count": {"min": 1}}])
    outcomes = [loader.run(node, day) for day in (DAY, DAY + timedelta(1), DAY)]
    copies = {"overwrite": 1, "append": 3, "snapshot": 2}[mode]
    table = loader.lake.open("bronze.t")
    assert (loader.column(), table.version, published) == (sorted(IDS * copies), 2, [45] * 3)
    assert len(table.files) > copies
    counts = outcomes[-1].counts
    assert (counts.rows_in, counts.rows_inserted, counts.target_rows_total) == (45, 45, table.count())
    in_effect = outcomes[-1:] if mode == "overwrite" else outcomes
    assert [stamp.counts for stamp in Trail(table).loads()] == [outcome.counts for outcome in reversed(in_effect)]
    loader.undo(node)
    assert loader.column() == sorted(IDS * min(copies, 2))


def test_short_long_and_empty_snapshots_replace_one_another_and_no_other_day(loader):
    loader.run(loader.dataset(write={"mode": "snapshot"}), DAY - timedelta(1))
    for loads, size in enumerate((3, 45, 0, 45, 3), 2):
        loader.run(loader.dataset(query=f"SELECT id FROM t WHERE id < {size}", write={"mode": "snapshot"}))
        assert loader.column() == sorted(IDS + IDS[:size])
        assert len([*Trail(loader.lake.open("bronze.t")).loads()]) == loads


@pytest.mark.parametrize("has_constraint", [False, True])
def test_an_empty_snapshot_on_a_changed_table_leaves_earlier_loads_in_effect(loader, has_constraint):
    loader.run(loader.dataset(write={"mode": "snapshot"}), DAY - timedelta(1))
    if has_constraint:
        DeltaTable(loader.lake.location("bronze.t")).alter.add_constraint({"known": "id >= 0"})
    columns = "id" if has_constraint else "id, CAST(id AS DECIMAL(9,2)) AS added"
    loader.run(node := loader.dataset(query=f"SELECT {columns} FROM t WHERE id < 0", write={"mode": "snapshot"}))
    assert (loader.column(), len([*Trail(loader.lake.open("bronze.t")).loads()])) == (IDS, 2)
    loader.run(node, full_refresh=True)
    assert (loader.column(), len([*Trail(loader.lake.open("bronze.t")).loads()])) == ([], 1)


def test_a_full_refresh_of_a_snapshot_drops_its_other_days(loader, published):
    node = loader.dataset(write={"mode": "snapshot"})
    loader.run(node)
    loader.run(node, DAY + timedelta(1), full_refresh=True)
    assert (loader.lake.open("bronze.t").snapshot_dates(), published) == ([DAY + timedelta(1)], [45, 45])


def test_a_group_is_encoded_while_the_source_is_still_being_read(lake, monkeypatch):
    reading, encoded, encode = threading.Event(), threading.Event(), EncodedSpool._encode

    def encode_once_reading(self, group):
        if group["id"][0].as_py() == 10:
            assert reading.wait(60)
            encoded.set()
        encode(self, group)

    def batches():
        yield from map(ten_ids, (0, 10))
        reading.set()
        assert encoded.wait(60)
        assert not data_files(lake)
        yield ten_ids(20)

    monkeypatch.setattr(EncodedSpool, "_encode", encode_once_reading)
    write_table(lake, stream(batches()), "gold.t", WriteSpec(), DAY)
    assert sorted(lake.read("gold.t")["id"].to_pylist()) == list(range(30))


def test_a_source_that_fails_late_leaves_nothing_in_the_lake_or_in_staging(lake, home):
    def batches():
        yield from map(ten_ids, range(0, 90, 10))
        raise TransientError("The server went away.")

    with pytest.raises(TransientError, match="went away"):
        write_table(lake, stream(batches()), "gold.t", WriteSpec(), DAY)
    assert not Path(lake.root).exists()
    assert not list((home / "staging").iterdir())


def test_an_error_in_encoding_fails_the_load(lake, monkeypatch):
    def refuse_the_last(self, group):
        if len(group) < 10:
            raise LoadError("It cannot be encoded.")

    monkeypatch.setattr(EncodedSpool, "_encode", refuse_the_last)
    with pytest.raises(LoadError, match="cannot be encoded"):
        write_table(lake, pa.table({"id": IDS}), "gold.t", WriteSpec(), DAY)
    assert not lake.exists("gold.t")


@pytest.mark.parametrize("room", [100, 700, 1500])
def test_a_disk_that_fills_while_a_file_is_encoded_is_named(lake, room):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def batches():
        yield from map(ten_ids, (0, 10))
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        yield from map(ten_ids, range(0, 90, 10))

    try:
        with pytest.raises(TransientError, match=r"The disk is full at .*staging"):
            write_table(lake, stream(batches()), "gold.t", WriteSpec(), DAY)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not lake.exists("gold.t")


def test_a_source_may_fill_the_same_memory_for_each_batch(lake):
    def batches(ids):
        for first in range(0, 45, 5):
            ids[:] = range(first, first + 5)
            yield pa.record_batch({"id": ids})

    write_table(lake, stream(batches(np.zeros(5, np.int64))), "gold.t", WriteSpec(), DAY)
    assert sorted(lake.read("gold.t")["id"].to_pylist()) == IDS


def test_a_check_of_the_size_still_comes_first(loader):
    with pytest.raises(ChecksFailed):
        loader.run(loader.dataset(checks=[{"row_count": {"min": 46}}]))
    assert not data_files(loader.lake)


@pytest.mark.parametrize("is_new", [True, False], ids=["new", "loaded"])
@pytest.mark.parametrize("mode", MODES)
def test_nothing_is_published_after_any_look_at_the_lock(loader, mode, is_new):
    node = loader.dataset(write={"mode": mode})
    for look in (1, 2):
        shutil.rmtree(loader.lake.root, ignore_errors=True)
        if not is_new:
            loader.run(loader.dataset(query="SELECT id FROM t WHERE id = 7", write={"mode": mode}))
        with pytest.raises(LockLost):
            loader.run(node, before=released_after(loader, look)[0])
        assert loader.column() == ([] if is_new else [7])


def test_a_cancel_publishes_nothing(loader):
    def cancel_at_the_commit(work):
        before_commit(work.stop.set)(work)

    with pytest.raises(Cancelled):
        loader.run(loader.dataset(), before=cancel_at_the_commit)
    assert not loader.lake.exists("bronze.t")


@pytest.mark.parametrize("mode", MODES)
def test_it_commits_after_a_compaction_and_maintenance_removes_the_files_of_its_first_try(loader, mode):
    loader.run(node := loader.dataset(write={"mode": mode}))
    location = loader.lake.location("bronze.t")
    loader.run(node, before=before_commit(lambda: DeltaTable(location).optimize.compact()))
    assert (loader.version(), loader.column()) == (2, sorted(IDS * (2 if mode == "append" else 1)))
    maintain_table(loader.lake, "bronze.t")
    pass_days(Path(location), 8)
    maintain_table(loader.lake, "bronze.t")
    assert len(data_files(loader.lake)) == len(loader.lake.open("bronze.t").files)


def test_another_writers_rows_stop_an_overwrite_and_not_an_append(loader):
    loader.run(loader.dataset())

    def add_a_row():
        write_deltalake(loader.lake.location("bronze.t"), pa.table({"id": [99]}), mode="append")

    with pytest.raises(Overtaken):
        loader.run(loader.dataset(), before=before_commit(add_a_row))
    loader.run(loader.dataset(write={"mode": "append"}), before=before_commit(add_a_row))
    assert loader.column() == sorted([*IDS, *IDS, 99, 99])


def test_a_rule_of_the_table_is_honoured_even_if_it_came_during_the_load(loader):
    loader.run(loader.dataset(query="SELECT id FROM t WHERE id = 7"))
    alter = DeltaTable(loader.lake.location("bronze.t")).alter
    with pytest.raises((LoadError, Overtaken)):
        loader.run(loader.dataset(), before=before_commit(lambda: alter.add_constraint({"small": "id < 9"})))
    assert loader.column() == [7]


def test_columns_may_come_and_go(lake, published):
    narrow, wide = pa.table({"id": IDS}), pa.table({"v": ["a"] * 45, "id": IDS})
    for rows, mode in ((wide, "overwrite"), (narrow, "append"), (narrow, "overwrite"), (wide, "append")):
        write_table(lake, rows, "gold.t", WriteSpec(mode=mode), DAY)
        stored = lake.read("gold.t")
        assert sorted(stored["id"].to_pylist()) == sorted(IDS * (2 if mode == "append" else 1))
        values = stored["v"].drop_null().to_pylist() if "v" in stored.schema.names else None
        assert values == (None if (rows, mode) == (narrow, "overwrite") else ["a"] * 45)
    assert (stored.schema.names, len(published)) == (["id", "v"], 2)


AWKWARD = {
    "flag": (pa.bool_(), [False, True]),
    "tiny": (pa.int8(), [-128, 127]),
    "big": (pa.int64(), [-(2**63), 2**53 + 1, 2**63 - 1]),
    "real": (pa.float64(), [float("-inf"), 0.1, float("inf")]),
    "money": (pa.decimal128(18, 2), [Decimal("-0.07"), Decimal("0.29"), Decimal("9999999999999.99")]),
    "whole": (pa.decimal128(18, 0), [Decimal(-1), Decimal(10**15 - 1), Decimal(2**53 + 1)]),
    "fine": (pa.decimal128(38, 18), [Decimal("-1e-18"), Decimal("0.000012"), Decimal("1.000000000000000001")]),
    "text": (pa.string(), ["", "z", "ñ" * 70, "\U0001f600", "\U0001f601" * 2000]),
    "bytes": (pa.binary(), [b"", b"\xff"]),
    "day": (pa.date32(), [date.min, date(1969, 12, 31), date.max]),
    "at": (pa.timestamp("us", "UTC"), [datetime(year, 1, 1, 0, 0, 0, 999_999, UTC) for year in (1700, 1969, 2026)]),
    "nothing": (pa.string(), [None]),
}


def test_every_type_comes_back_and_no_statistic_hides_a_row(lake, published):
    def column(kind, values):
        return pa.array([None if n % 7 == 0 else values[n // 10 % len(values)] for n in range(50)], kind)

    rows = pa.table({"id": range(50)} | {name: column(*each) for name, each in AWKWARD.items()})
    write_table(lake, rows, "gold.t", WriteSpec(), DAY)
    table = lake.open("gold.t")
    assert (table.read().sort_by("id"), published, table.valueless_columns) == (rows, [50], {"nothing"})
    log = (Path(table.location) / "_delta_log" / f"{0:020}.json").read_text().splitlines()
    first, *_ = (json.loads(action["add"]["stats"]) for action in map(json.loads, log) if "add" in action)
    assert set(first["maxValues"]) == {"id", "tiny", "big", "money", "whole", "fine", "text", "day", "at"}
    for name, kind in (
        ("big", "BIGINT"),
        ("money", "DECIMAL(18,2)"),
        ("whole", "DECIMAL(18,0)"),
        ("fine", "DECIMAL(38,18)"),
        ("text", ""),
        ("day", ""),
        ("at", ""),
    ):
        for value, sign in itertools.product(AWKWARD[name][1], ("=", ">=", "<=")):
            text = f"{value:f}" if isinstance(value, Decimal) else value
            literal = f"CAST('{text}' AS {kind})" if kind else f"'{text}'"
            found = pa.table(table.delta.scan(predicate=f'"{name}" {sign} {literal}'))[name].to_pylist()
            assert found.count(value) == rows[name].to_pylist().count(value), (name, sign, text)
    write_table(lake, rows.drop_columns("nothing"), "gold.t", WriteSpec(), DAY)  # which reads its own files back
    assert lake.read("gold.t").sort_by("id") == rows.drop_columns("nothing")
