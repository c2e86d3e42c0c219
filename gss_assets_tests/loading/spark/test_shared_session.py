import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from gss_assets.commit_log.stamp import Stamp
from gss_assets.errors import Cancelled, LockLost
from gss_assets_tests.support.loading import refuse_commit

ENDLESS = "SELECT sum(id % 7) AS n FROM range(1000000000000)"


def test_loads_on_threads_keep_their_own_rows_and_stamps_and_leave_nothing_behind(spark, spark_context, loader):
    blocks = spark_context._jsc.getPersistentRDDs
    before = set(blocks())
    nodes = [loader.dataset(f"silver.t{n}", sql=f"SELECT {n} AS id") for n in range(2)]
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(loader.run, nodes))
    for n in range(2):
        stamp = Stamp.from_text(next(loader.lake.open(f"silver.t{n}").commits())["userMetadata"])
        assert (loader.column("id", f"silver.t{n}"), stamp.node) == ([n], f"loads::silver.t{n}")
    assert not spark.catalog.tableExists("gss_incoming")
    assert not [name for name, value in spark.conf.getAll.items() if "loads::" in value]
    assert all("Delta Table State" in (rdd.name() or "") for key, rdd in blocks().items() if key not in before)


def test_cancelling_a_run_stops_its_spark_job(spark_context, loader):
    tracker, ended = spark_context.statusTracker(), threading.Event()

    def cancel_once_running(work):
        def watch():
            while not tracker.getActiveJobsIds() and not ended.wait(0.05):
                pass
            work.stop.set()

        threading.Thread(target=watch).start()

    try:
        with pytest.raises(Cancelled):
            loader.run(loader.dataset(sql=ENDLESS, dialect="spark"), before=cancel_once_running)
    finally:
        ended.set()
    assert not loader.lake.exists("bronze.t")


def test_a_lock_lost_while_the_files_are_written_stops_the_commit(loader, monkeypatch):
    from gss_assets.loading.backends.spark.commit import SparkCommit

    writing = threading.Event()
    write = SparkCommit._write_frame

    def slow_write(commit, rows, path):
        writing.set()
        write(commit, rows.union(rows.sparkSession.sql(ENDLESS)), path)

    monkeypatch.setattr(SparkCommit, "_write_frame", slow_write)
    with pytest.raises(LockLost):
        loader.run(loader.dataset(sql="SELECT 1::BIGINT AS n"), before=refuse_commit(writing.is_set))
    assert (writing.is_set(), loader.lake.exists("bronze.t")) == (True, False)


def test_rows_from_the_driver_are_sent_in_pieces_and_the_shared_session_stays_the_active_one(
    spark, loader, monkeypatch
):
    monkeypatch.setattr("gss_assets.loading.backends.spark.workspace._UPLOAD_BYTES", 1)
    loader.source.run("""CREATE TABLE t (id INTEGER);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 70000)
        INSERT INTO t SELECT i FROM n""")
    loader.run(loader.dataset())
    assert loader.lake.read("bronze.t")["id"].sort().to_pylist() == list(range(1, 70001))
    assert type(spark).active() is spark
