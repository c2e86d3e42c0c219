"""A merge into a large table writes chosen files again. Here a table is large from three rows."""

import math
import random
import struct
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from gss_assets.errors import LoadError, LockLost
from gss_assets.lake import file_sizes
from gss_assets.lake.commit import Overtaken
from gss_assets.loading.handwritten import write_table
from gss_assets.model.load import WriteSpec
from gss_assets.operations.maintenance import maintain_table
from gss_assets_tests.support.loading import DAY, Loader, Source, before_commit, released_after

MERGE = WriteSpec(mode="merge", keys=("id",))
OTHER_NAN = struct.unpack("d", struct.pack("Q", 0xFFF8_0000_0000_0001))[0]


@pytest.fixture
def loader(tmp_path, monkeypatch):
    monkeypatch.setattr(file_sizes, "_FEWEST_KEYED_ROWS", 2)
    return Loader("local", Source(f"sqlite:///{tmp_path}/source.db"), monkeypatch)


def put(loader, *files, table="bronze.t", **options):
    for rows in files:
        write_deltalake(loader.lake.location(table), pa.table(rows), mode="append", **options)


def merge(loader, rows, write=MERGE):
    write_table(loader.lake, pa.table(rows), "bronze.t", write, DAY)
    return next(loader.lake.open("bronze.t").history())["operation"]


def paths(loader):
    return set(loader.lake.open("bronze.t").sizes)


@pytest.fixture
def node(loader):
    """Its table has the files (a, c), (b, d) and (e, f), and its source has changed c."""
    loader.source.run("CREATE TABLE t (id TEXT, v INTEGER)")
    node = loader.dataset(write={"mode": "merge", "keys": ["id"]})
    for one, other in ("ac", "bd", "ef"):
        loader.source.run(f"INSERT INTO t VALUES ('{one}', 0), ('{other}', 0)")
        loader.run(node)
    loader.source.run("UPDATE t SET v = 1 WHERE id = 'c'")
    return node


def test_only_the_file_of_a_changed_row_is_replaced_in_one_commit_that_can_be_undone(loader, node):
    before = paths(loader)
    assert loader.run(node).counts.rows_updated == 1
    table = loader.lake.open("bronze.t")
    assert (loader.column("v"), len(before - paths(loader)), table.version) == ([0] * 5 + [1], 1, 3)
    assert (next(table.history())["operation"], table.delta.protocol().min_writer_version) == ("WRITE", 2)
    loader.undo(node)
    assert paths(loader) == before


def test_it_is_tried_again_after_a_compaction(loader, node):
    loader.run(node, before=before_commit(lambda: maintain_table(loader.lake, "bronze.t")))
    assert loader.rows() == [(key, int(key == "c")) for key in "abcdef"]
    assert [commit["operation"] for commit in loader.lake.open("bronze.t").history()][:2] == ["WRITE", "OPTIMIZE"]


def test_it_gives_way_to_another_writers_rows(loader, node):
    with pytest.raises(Overtaken):
        loader.run(node, before=before_commit(lambda: put(loader, {"id": ["z"], "v": [0]})))
    assert loader.column("v") == [0] * 7


@pytest.mark.parametrize("look", [1, 2])
def test_a_released_lock_fences_it(loader, node, look):
    with pytest.raises(LockLost):
        loader.run(node, before=released_after(loader, look)[0])
    assert loader.column("v") == [0] * 6


def test_a_lost_file_is_named_and_nothing_is_published(loader, node):
    def remove_files():
        for path in paths(loader):
            Path(loader.lake.location("bronze.t"), path).unlink()

    with pytest.raises(LoadError, match="parquet"):
        loader.run(node, before=before_commit(remove_files))
    assert loader.version() == 2


def test_every_nan_is_one_key_and_so_are_both_zeros(loader):
    put(loader, {"id": [math.nan, 0.0, 1.0, None], "v": [0] * 4})
    assert merge(loader, {"id": [OTHER_NAN, -0.0], "v": [1, 2]}) == "WRITE"
    assert loader.column("v") == [0, 0, 1, 2]


def test_columns_that_the_load_or_an_older_file_lacks_keep_their_values(loader):
    put(loader, {"id": ["a", "b"], "s": [{"x": 1}] * 2})
    put(loader, {"id": ["c", "d"], "s": [{"x": 2, "y": 3}] * 2, "s.x": [4, 5]}, schema_mode="merge")
    assert merge(loader, {"id": ["a", "c", "e"], "s.x": [6, 7, 8]}) == "WRITE"
    old, new = {"x": 1, "y": None}, {"x": 2, "y": 3}
    assert loader.rows() == [("a", old, 6), ("b", old, None), ("c", new, 7), ("d", new, 5), ("e", None, 8)]


@pytest.mark.parametrize(
    ("stored", "options", "rows"),
    [
        ({}, {"configuration": {"delta.enableChangeDataFeed": "true"}}, {}),
        ({}, {"configuration": {"delta.enableDeletionVectors": "true"}}, {}),
        ({}, {"partition_by": ["v"]}, {}),
        ({}, {}, {"added": [1]}),
        ({"id": [[1], [2], [3]]}, {}, {"id": [[1]]}),
        ({"id": [1, 1, 3], "v": [0, 9, 0]}, {}, {}),
    ],
    ids=["change data feed", "deletion vectors", "partitions", "new column", "nested key", "repeated key"],
)
def test_what_it_cannot_write_is_left_to_deltalake(loader, stored, options, rows):
    put(loader, {"id": [1, 2, 3], "v": [0] * 3} | stored, **options)
    assert merge(loader, {"id": [1], "v": [9]} | rows) == "MERGE"
    assert loader.column("v") == ([0, 9, 9] if "v" in stored else [0, 0, 9])


@pytest.mark.parametrize("write", [{"mode": "merge", "deletes": "hard"}, {"mode": "scd2"}], ids=lambda w: w["mode"])
def test_it_leaves_the_rows_that_deltalakes_merge_does(loader, monkeypatch, write):
    chance, write = random.Random(1), WriteSpec(keys=("id", "at"), **write)
    keys = ["", "a", "it's", "é", "\\", "\0", "z" * 70, "z" * 70 + "y", "K-1", "K-2"]
    for day in range(4):
        rows = [
            {"id": key, "at": datetime(2026, 1, 1, 0, 0, 0, 999, UTC), "on": date.min, "price": Decimal("0.10")}
            | {"v": chance.choice([None, 1, 1, 1]), "tags": [{"k": key}]}
            for key in chance.sample(keys, 8)
        ]
        for table, fewest in (("bronze.t", 2), ("bronze.whole", 100)):
            monkeypatch.setattr(file_sizes, "_FEWEST_KEYED_ROWS", fewest)
            write_table(loader.lake, pa.Table.from_pylist(rows), table, write, DAY + timedelta(days=day))
        assert sorted(map(repr, loader.rows())) == sorted(map(repr, loader.rows("bronze.whole")))
    ours, theirs = (DeltaTable(loader.lake.location(name)).history() for name in ("bronze.t", "bronze.whole"))
    assert [[commit["operation"] for commit in log].count("MERGE") for log in (ours, theirs)] == [0, 3]


@pytest.mark.parametrize(("write", "is_cut"), [({"mode": "merge", "keys": ["id"]}, True), ({}, False)])
def test_only_a_table_with_keys_is_written_and_kept_in_smaller_files(loader, monkeypatch, write, is_cut):
    monkeypatch.setattr(file_sizes, "_FEWEST_KEYED_BYTES", 2**16)
    loader.run(loader.dataset(sql="SELECT md5(range::TEXT) AS id FROM range(100000)", write=write))
    upkeep = maintain_table(loader.lake, "bronze.t")
    assert (upkeep.files_before > 1, upkeep.files_after > 1) == (is_cut, is_cut)
