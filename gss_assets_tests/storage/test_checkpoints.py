"""Fences, restores and the audit, on a lake in an object store."""

import os

import pytest

from gss_assets.errors import LockLost
from gss_assets.operations.table_audit import table_faults
from gss_assets.storage import locate
from gss_assets_tests.support.loading import Loader, Source, released_after


def test_a_lake_in_an_object_store_is_fenced_followed_and_audited(container, tmp_path, monkeypatch):
    os.environ["GSS_LAKE"] = f"{container.url}/lake"
    loader = Loader("local", Source(f"sqlite:///{tmp_path}/source.db"), monkeypatch)
    node = loader.dataset(watermark={"column": "id", "type": "long"}, write={"mode": "append"})

    def faults():
        return [kind for kind, _ in table_faults(loader.store, loader.lake, node.key, node.load, None)]

    loader.source.run("CREATE TABLE t (id INTEGER)")
    for loaded in ([], [1]):
        loader.source.run(f"INSERT INTO t VALUES ({len(loaded) + 1})")
        with pytest.raises(LockLost):
            loader.run(node, before=released_after(loader, 2)[0])
        assert loader.column() == loaded
        loader.run(node)
    assert faults() == []
    loader.lake.open("bronze.t").delta.restore(1)
    assert faults() == ["table_changed"]
    loader.run(node)
    assert (loader.column(), faults()) == ([1, 2], [])
    table = loader.lake.open("bronze.t")
    (locate(table.location) / table.files[0].path).unlink()
    assert faults() == ["files_missing"]
