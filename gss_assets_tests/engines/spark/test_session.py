from concurrent.futures import ThreadPoolExecutor

from gss_assets.engines.spark.session import active_session


def test_every_thread_finds_the_same_session(spark, tmp_path):
    with ThreadPoolExecutor(3) as threads:
        assert set(threads.map(lambda _: active_session(), range(3))) == {spark}
    spark.range(3).write.format("delta").save(str(tmp_path / "t"))
