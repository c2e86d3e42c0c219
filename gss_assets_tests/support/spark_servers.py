"""A standalone cluster and a Spark Connect server on loopback. Each gives the settings that reach it."""

import os
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gss_assets_tests.support import runtimes
from gss_assets_tests.support.postgres import free_port
from gss_assets_tests.support.servers import listening

_DEPLOY = "org.apache.spark.deploy"


@contextmanager
def standalone_cluster(folder, tuning):
    """Two worker processes, each with an executor of one core."""
    variables = _variables() | {"SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false"}
    master = f"spark://127.0.0.1:{(port := free_port())}"
    with ExitStack() as running:

        def start(program, port, *arguments):
            command = [_program("spark-class"), f"{_DEPLOY}.{program}", "--host", "127.0.0.1", "--port", port]
            running.enter_context(listening([*command, "--webui-port", 0, *arguments], port, env=variables))

        start("master.Master", port)
        for name in ("one", "two"):
            start("worker.Worker", free_port(), "--cores", 1, "--memory", "1g", "--work-dir", folder / name, master)
        yield tuning | {
            "spark.master": master,
            "spark.driver.host": "127.0.0.1",
            "spark.executor.extraJavaOptions": tuning["spark.driver.extraJavaOptions"],
            "spark.scheduler.minRegisteredResourcesRatio": "1.0",
            "spark.cores.max": "2",
        }


@contextmanager
def connect_server(folder, tuning):
    binding = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": (port := free_port()),
    }
    options = [
        part for name, value in _settings(tuning | binding, folder).items() for part in ("--conf", f"{name}={value}")
    ]
    command = [_program("spark-submit"), "--class", "org.apache.spark.sql.connect.service.SparkConnectServer", *options]
    with listening(command, port, env=_variables(), cwd=folder):
        yield {"spark.remote": f"sc://127.0.0.1:{port}"}


def _settings(tuning, folder):
    if runtimes.CURRENT:
        return runtimes.session_settings(tuning, folder, connect=True)
    from gss_assets.loading.backends.spark.session import session_settings

    return session_settings(tuning)


def _home():
    import pyspark

    return Path(pyspark.__file__).parent


def _program(name):
    return _home() / "bin" / name


def _variables():
    scala = runtimes.SCALA if runtimes.CURRENT else "2.13"
    return os.environ | {"SPARK_HOME": str(_home()), "PYSPARK_PYTHON": sys.executable, "SPARK_SCALA_VERSION": scala}
