"""One Spark session for the whole test run. Loads in this process find it and use it too."""

import os
import shutil
import sys
from contextlib import ExitStack, nullcontext
from importlib.util import find_spec
from unittest import mock

import pytest

from gss_assets_tests.support import runtimes
from gss_assets_tests.support.needs import missing
from gss_assets_tests.support.spark_cases import is_left_out
from gss_assets_tests.support.spark_servers import connect_server, standalone_cluster

PLACE = os.environ.get("SPARK_TESTS_ON", "local")
_SERVERS = {"local": lambda _, tuning: nullcontext(tuning), "cluster": standalone_cluster, "connect": connect_server}
# For tables of a few rows, where planning and compiling take longer than the work.
TINY_DATA = {
    "spark.master": "local[2]",
    "spark.driver.memory": "2g",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m",
    "spark.default.parallelism": "1",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "1",
    "spark.sql.ui.retainedExecutions": "1",
    "spark.sql.ui.explainMode": "simple",
    "spark.ui.retainedJobs": "50",
    "spark.ui.retainedStages": "50",
    "spark.databricks.delta.snapshotPartitions": "1",
}


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    if find_spec("pyspark") is None or find_spec("delta") is None:
        missing("the spark extra is not installed")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        missing("Java is not installed")
    folder = tmp_path_factory.mktemp("spark")
    # Session fixtures are set up before the one that hides the machine's settings.
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("GSS_", "SPARK_REMOTE"))}
    kept |= {"GSS_HOME": str(folder), "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    with ExitStack() as running:
        with mock.patch.dict(os.environ, kept, clear=True):
            session = _start(running.enter_context(_SERVERS[PLACE](folder, TINY_DATA)), folder)
        if PLACE == "connect":
            # pyspark notes this in the environment, which has just been put back.
            running.enter_context(mock.patch.dict(os.environ, SPARK_CONNECT_MODE_ENABLED="1"))
        yield session
        session.stop()


def _start(tuning, folder):
    if runtimes.CURRENT:
        return runtimes.start_session(tuning, folder)
    from gss_assets.loading.backends.spark.session import active_session

    return active_session(tuning)


@pytest.fixture
def spark_context(spark):
    if PLACE == "connect":
        pytest.skip("Spark Connect gives no SparkContext")
    return spark.sparkContext


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Keep the Spark tests on one xdist worker. A parameter named "spark" stands for a fixture fetched by name."""
    if left_out := [item for item in items if is_left_out(item)]:
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if not is_left_out(item)]
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if "spark" in item.fixturenames or any(isinstance(value, str) and value == "spark" for value in parameters):
            item.add_marker(pytest.mark.xdist_group("spark"))
