"""Spark DataFrames in contracts' functions and in assets written in Python."""

import sys
from datetime import UTC, datetime

import dagster as dg
import pytest

from gss_assets import CdcWatermarkIOManager, DeltaIOManager
from gss_assets.errors import LoadError
from gss_assets.orchestration.spark_resource import SparkResource

DataFrame = pytest.importorskip("pyspark.sql").DataFrame


def doubled(rows: DataFrame, context):
    return rows.selectExpr("id * 2 AS id", f"'{context.dataset}' AS made_by")


def failing(rows: DataFrame):
    from pyspark.sql.functions import udf

    return rows.select(udf(lambda n: n / 0)("id").alias("x"))


@pytest.fixture
def run_function(loader, monkeypatch):
    monkeypatch.setitem(sys.modules, "user_frames", sys.modules[__name__])
    loader.engine_name = "local"
    loader.run(loader.dataset(sql="SELECT 21 AS id"))
    loader.engine_name = "spark"
    return lambda name: loader.run(loader.dataset("silver.t", python=f"user_frames:{name}", inputs=["bronze.t"]))


def test_a_function_takes_and_gives_spark_frames(loader, run_function):
    run_function("doubled")
    assert loader.rows("silver.t") == [(42, "silver.t")]


def test_an_error_on_an_executor_is_reported_without_its_stack(run_function):
    with pytest.raises(LoadError, match=r"^[^\n]*ZeroDivisionError: division by zero\.$"):
        run_function("failing")


def test_the_io_manager_takes_and_gives_frames_of_the_resources_session(spark, loader):
    @dg.asset(key=["silver", "numbers"], metadata={"write": {"mode": "snapshot"}})
    def numbers(pyspark: SparkResource) -> DataFrame:
        assert pyspark.spark_session is spark
        return spark.range(4).selectExpr("id AS `the id`", "TIMESTAMP_NTZ '0001-01-01 00:00:00' AS since")

    @dg.asset(key=["gold", "total"], ins={"rows": dg.AssetIn(["silver", "numbers"])})
    def total(rows: DataFrame) -> DataFrame:
        return rows.selectExpr("sum(the_id) AS n", "min(since) AS since")

    resources = {"io_manager": DeltaIOManager(), "pyspark": SparkResource()}
    assert dg.materialize([numbers, total], resources=resources).success
    assert loader.rows("gold.total") == [(6, datetime(1, 1, 1, tzinfo=UTC))]
    assert loader.lake.open("silver.numbers").delta.protocol().min_reader_version == 1


def test_the_cdc_io_manager_keeps_only_the_rows_above_the_watermark(spark, loader):
    bounds = []

    @dg.asset(key=["bronze", "t"], metadata={"watermark": {"column": "at", "type": "timestamp"}})
    def events(context) -> DataFrame:
        bounds.append(CdcWatermarkIOManager.lower_bound(context))
        return spark.range(2 + len(bounds)).selectExpr("id", "timestamp_micros(nullif(id, 0)) AS at")

    for _ in range(2):
        assert dg.materialize([events], resources={"io_manager": CdcWatermarkIOManager()}).success
    assert loader.column() == [1, 2, 3]
    assert bounds[1].startswith("1970-01-01T00:00:00.000002")
