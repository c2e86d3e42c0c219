"""The notebook runtime that `make test-runtime` imitates: the light wheel, beside old libraries and Spark 3.5."""

import os
from importlib.metadata import version

import pytest

from gss_assets_tests.support.needs import CHECKOUT

CURRENT = os.environ.get("NOTEBOOK_RUNTIME")
"""The path of that runtime's list of versions; None in the full installation."""
SCALA = "2.12"
full_package_only = pytest.mark.skipif(bool(CURRENT), reason="needs more than the notebook API")


def session_settings(tuning, folder, connect=False):
    """What the platform would have set, since a notebook never starts its own session."""
    packages = [f"io.delta:delta-spark_{SCALA}:{version('delta-spark')}"]
    packages += [f"org.apache.spark:spark-connect_{SCALA}:{version('pyspark')}"] if connect else []
    return tuning | {
        "spark.jars.packages": ",".join(packages),
        "spark.jars.ivySettings": str(CHECKOUT / "gss_assets/loading/backends/spark/ivysettings.xml"),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
    }


def start_session(tuning, folder):
    from pyspark.sql import SparkSession

    chosen = tuning if "spark.remote" in tuning else session_settings(tuning, folder)
    return SparkSession.builder.config(map=chosen).getOrCreate()
