"""Puts back a table that only Spark can write."""

from contextlib import closing

from gss_assets.commit_log.stamp import Stamp
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.backends.spark.session import active_session
from gss_assets.loading.backends.spark.workspace import SparkWorkspace
from gss_assets.sql.quoting import backticked


def restore(table: LakeTable, earlier: LakeTable | None, stamp: Stamp) -> None:
    """Bring back `earlier`, or else leave no rows."""
    with closing(SparkWorkspace(active_session)) as spark, spark.errors():
        name = f"delta.{backticked(spark.reach(table.location))}"
        spark.configure({"spark.databricks.delta.commitInfo.userMetadata": stamp.to_text()})
        statement = f"RESTORE {name} TO VERSION AS OF {earlier.version}" if earlier else f"DELETE FROM {name}"
        spark.session.sql(statement).collect()
