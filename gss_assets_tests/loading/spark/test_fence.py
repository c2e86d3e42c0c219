"""Spark's own commit meets the fence, when no look at the lock comes after the release."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from gss_assets.errors import LockLost
from gss_assets.operations.holds import release_by_hand
from gss_assets_tests.support.loading import Loader, Source
from gss_assets_tests.support.toy import wait_for

PAUSE = "reflect('java.lang.Thread', 'sleep', 3000L) IS NOT NULL"


@pytest.mark.parametrize("moment", ["before the write", "during the write"])
@pytest.mark.parametrize("change", ["create", "append", "merge"])
def test_a_write_whose_lock_is_released_does_not_land(spark_context, change, moment, monkeypatch):
    from pyspark.sql import functions as sf

    from gss_assets.loading.backends.spark import commit, workspace

    loader = Loader("spark", Source("sqlite:///unused"), monkeypatch)
    write = {"mode": "merge", "keys": ["id"]} if change == "merge" else {"mode": "append"}
    if change != "create":
        Loader("local", loader.source, monkeypatch).run(loader.dataset(sql="SELECT 1 AS id, 'old' AS v", write=write))
    before = loader.rows() if change != "create" else []
    method, works = "_merge_frame" if change == "merge" else "_write_frame", []
    write_rows, tracker = getattr(commit.SparkCommit, method), spark_context.statusTracker()

    def release():
        release_by_hand(loader.store, "bronze.t", None, works[0].run_id, "it seemed dead", "a test")

    def write_as_the_lock_goes(self, rows, path):
        if moment == "before the write":
            release()
            return write_rows(self, rows, path)
        with ThreadPoolExecutor() as pool:
            writing = pool.submit(write_rows, self, rows.where(sf.expr(PAUSE)), path)
            wait_for(lambda: tracker.getActiveStageIds() or writing.done(), pause=0.005)
            release()
            return writing.result()

    monkeypatch.setattr(commit.SparkCommit, method, write_as_the_lock_goes)
    monkeypatch.setattr(workspace, "_GUARD_POLL_SECONDS", 600)
    with pytest.raises(LockLost):
        loader.run(loader.dataset(sql="SELECT 1 AS id, 'stale' AS v", write=write), before=works.append)
    assert loader.rows() == before
