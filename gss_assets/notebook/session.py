"""The Spark session of a notebook, found only when an operation needs one."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_chosen: "SparkSession | None" = None


def set_spark(spark: "SparkSession | None") -> None:
    """Use this session wherever none is passed."""
    global _chosen
    _chosen = spark


def get_spark(spark: "SparkSession | None" = None) -> "SparkSession":
    """The given session, else the one from `set_spark`, else the active one, else a new one."""
    from pyspark.sql import SparkSession

    return spark or _chosen or SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()
