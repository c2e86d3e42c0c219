import shutil
from dataclasses import replace

import pytest

from gss_assets.errors import LoadError

BY_ID = {"column": "id", "type": "long"}
APPEND = {"mode": "append", "window_column": "day"}
MERGE = {"mode": "merge", "keys": ["id"], "window_column": "day"}


@pytest.fixture(params=[APPEND, MERGE], ids=["append", "merge"])
def node(loader, request):
    loader.source.run("CREATE TABLE t (id INTEGER, day DATE)")
    add(loader, 1, 2)
    return loader.dataset(watermark=BY_ID, write=request.param)


def add(loader, *ids):
    loader.source.run("".join(f"INSERT INTO t VALUES ({number}, '2026-03-01');" for number in ids))


def test_a_removed_table_is_loaded_again_from_the_beginning(loader, node):
    loader.run(node)
    shutil.rmtree(loader.lake.location("bronze.t"))
    with pytest.raises(LoadError, match="once without a window"):
        loader.run(node, window=("2026-02-01", "2026-02-02"))
    add(loader, 3)
    assert "from the beginning" in loader.run(node).warnings[0]
    assert (loader.run(node).counts.rows_in, loader.column(), loader.watermark(node)) == (0, [1, 2, 3], "3")


def test_a_target_that_is_renamed_and_named_back_has_every_row_once(loader, node):
    renamed = replace(node, load=node.load.model_copy(update={"target": "bronze.u"}))
    loader.run(node)
    add(loader, 3)
    loader.run(renamed)
    add(loader, 4)
    assert loader.run(node).counts.rows_in == 2
    assert (loader.column(), loader.column(table="bronze.u")) == ([1, 2, 3, 4], [1, 2, 3])


def test_a_watermark_set_by_hand_says_where_a_new_table_starts(loader, node):
    loader.run(node)
    shutil.rmtree(loader.lake.location("bronze.t"))
    loader.set_watermark(node, 1)
    assert "only rows after 1" in loader.run(node).warnings[0]
    assert loader.column() == [2]


def test_a_table_restored_from_a_backup_catches_up(loader, node, tmp_path):
    loader.run(node)
    shutil.copytree(location := loader.lake.location("bronze.t"), tmp_path / "backup")
    add(loader, 3)
    loader.run(node)
    shutil.rmtree(location)
    shutil.copytree(tmp_path / "backup", location)
    assert "after 2" in loader.run(node).warnings[0]
    assert loader.column() == [1, 2, 3]
