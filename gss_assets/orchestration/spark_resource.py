"""The `pyspark` resource."""

from typing import TYPE_CHECKING, Any

import dagster as dg
from pydantic import Field

from gss_assets.lifecycle.work import Engine
from gss_assets.loading.backends.spark.session import active_session

if TYPE_CHECKING:
    from dagster_pyspark import LazyPySparkResource as _Lazy
else:
    try:
        from dagster_pyspark import LazyPySparkResource as _Lazy
    except ImportError:
        # The code location still loads without the spark extra, and only Spark nodes fail.
        _Lazy = dg.ConfigurableResource


class SparkResource(_Lazy):
    """Starts Spark when a step first asks for it. Every step of the process then shares that session.

    Example:
        @dagster.asset(io_manager_key="delta_io_manager")
        def numbers(pyspark: SparkResource) -> DataFrame:
            return pyspark.spark_session.range(10)
    """

    spark_config: dict[str, Any] = Field(default={}, description="Spark settings, on top of GSS_SPARK_CONF.")

    @property
    def spark_session(self) -> Any:
        return active_session(self.spark_config)

    @property
    def spark_context(self) -> Any:
        return self.spark_session.sparkContext

    def engine(self) -> Engine:
        from gss_assets.loading.engine import spark_engine

        return spark_engine(lambda: self.spark_session)
