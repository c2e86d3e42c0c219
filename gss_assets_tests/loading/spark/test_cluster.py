import pytest

from gss_assets_tests.support.spark import PLACE

pytestmark = pytest.mark.skipif(PLACE != "cluster", reason="set SPARK_TESTS_ON=cluster to start a standalone cluster")


def test_both_workers_read_and_write_slices_of_a_load(spark_context, pg_loader):
    def tasks_done():
        executors = spark_context._jsc.sc().statusStore().executorList(True)
        summaries = (executors.apply(at) for at in range(executors.size()))
        return {each.id(): each.completedTasks() for each in summaries if each.id() != "driver"}

    before = tasks_done()
    pg_loader.source.run("CREATE TABLE t AS SELECT n AS id, md5(n::text) AS v FROM generate_series(1, 200000) n")
    source = {"connection": "db", "table": "t", "partitions": {"column": "id", "count": 4}}
    pg_loader.run(pg_loader.dataset(source=source, checks=[{"unique": "id"}]))
    assert pg_loader.lake.read("bronze.t")["id"].sort().to_pylist() == list(range(1, 200001))
    assert [tasks > before.get(name, 0) for name, tasks in tasks_done().items()] == [True, True]
