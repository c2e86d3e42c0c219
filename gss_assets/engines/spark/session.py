"""The one Spark session of this process, started when it is first asked for."""

import json
import os
import shutil
import sys
import threading
from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING

from gss_assets import settings
from gss_assets.engines.spark.jars import jar_settings
from gss_assets.errors import InputError, LoadError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_starting = threading.Lock()


def active_session(overrides: Mapping[str, str] | None = None) -> "SparkSession":
    """The session that this process already has, or else a new one with `session_settings` and `overrides`."""
    if find_spec("pyspark") is None or find_spec("delta") is None:
        raise LoadError("Spark is not installed. Install it with: pip install 'gss-assets[spark]'")
    from pyspark.errors import PySparkRuntimeError
    from pyspark.sql import SparkSession

    with _starting:
        try:
            return SparkSession.active()
        except PySparkRuntimeError:
            return _start(session_settings() | dict(overrides or {}))


def session_settings() -> dict[str, str]:
    master = settings.text("GSS_SPARK_MASTER") or "local[*]"
    if master.startswith("sc://"):
        return {"spark.remote": master} | _site_settings()
    chosen = {
        "spark.master": master,
        "spark.app.name": "gss-assets",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(settings.home() / "spark-warehouse"),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
    }
    if master.startswith("local"):
        chosen |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    return chosen | jar_settings() | _site_settings()


def has_java() -> bool:
    java_home = os.environ.get("JAVA_HOME")
    return shutil.which("java", path=os.path.join(java_home, "bin") if java_home else None) is not None


def _site_settings() -> dict[str, str]:
    try:
        given = json.loads(settings.text("GSS_SPARK_CONF") or "{}")
    except json.JSONDecodeError:
        given = None
    if not isinstance(given, dict):
        raise InputError('GSS_SPARK_CONF must be a JSON object, such as {"spark.executor.memory": "8g"}.')
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in given.items()}


def _start(chosen: dict[str, str]) -> "SparkSession":
    from pyspark.sql import SparkSession

    if "spark.remote" not in chosen and not has_java():
        raise LoadError("Spark needs Java 17 or later. Install it, and put `java` on the PATH or set JAVA_HOME.")
    # Python workers must have this environment's packages, whatever `python3` is on the PATH.
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    return SparkSession.builder.config(map=dict(chosen)).getOrCreate()
