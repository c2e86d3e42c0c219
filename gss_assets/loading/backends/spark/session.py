"""The one Spark session of this process, started when it is first asked for."""

import json
import os
import shutil
import threading
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from gss_assets import settings
from gss_assets.errors import InputError, LoadError
from gss_assets.loading.backends.spark.jars import FetchedJars, jar_settings
from gss_assets.loading.backends.spark.local_jvm import start_locally
from gss_assets.settings import current_settings
from gss_assets.urls import checked_spark_master

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

STARTED_LOCALLY = "spark.gss_assets.startedLocally"
"""Set in a session on this machine that gss-assets started, and may therefore tune."""
_DEFAULTS = {
    "spark.app.name": "gss-assets",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.session.timeZone": "UTC",
    "spark.redaction.regex": r"(?i)secret|password|token|access[.]?key|account[.]key",
    # Or each load's private session has a class loader of its own, and compiles the same generated code again.
    "spark.sql.artifact.isolation.enabled": "false",
    # An optional copy of a small table's file list, which costs a commit a job, and which spares delta-spark none.
    "spark.databricks.delta.allFilesInCrc.enabled": "false",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
}
_ON_ONE_MACHINE = {
    STARTED_LOCALLY: "true",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    # Delta's default of 50 suits a cluster.
    "spark.databricks.delta.snapshotPartitions": "2",
}
# Spark would take pages of up to 64 MB, one for each broadcast of a few rows, and each sets off a collection. A task
# has at most 8,192 pages, so this size goes only with this memory.
_MEMORY = {"spark.driver.memory": "4g", "spark.buffer.pageSize": "4m"}
_LISTS = ("spark.jars", "spark.jars.packages", "spark.jars.excludes", "spark.sql.extensions")
_starting = threading.Lock()


def active_session(overrides: Mapping[str, Any] | None = None) -> "SparkSession":
    """The session that this process already has, or else a new one with `session_settings(overrides)`."""
    require_spark()
    from pyspark.errors import PySparkRuntimeError
    from pyspark.sql import SparkSession

    with _starting:
        with suppress(PySparkRuntimeError):
            # The active one may be a load's private session, so the first one made is preferred.
            return SparkSession._instantiatedSession or SparkSession.active()
        return _start(session_settings(overrides))


def require_spark() -> None:
    if find_spec("pyspark") is None:
        raise LoadError("Spark is not installed. Run `pip install 'gss-assets[spark]'`, or set `engine: local`.")


def has_java() -> bool:
    java_home = os.environ.get("JAVA_HOME")
    return shutil.which("java", path=os.path.join(java_home, "bin") if java_home else None) is not None


def session_settings(overrides: Mapping[str, Any] | None = None) -> dict[str, str]:
    """Ours, then GSS_SPARK_CONF, then `overrides`. Lists of jars and extensions add up."""
    given = _flattened(_site_settings()) | _flattened(overrides or {})
    named = [given.pop(name) for name in ("spark.master", "spark.remote") if name in given]
    origins = {
        "The master in Spark's settings": named[-1] if named else None,
        "GSS_SPARK_MASTER": current_settings().spark_master,
        "SPARK_REMOTE": settings.variable("SPARK_REMOTE"),
    }
    master = next((checked_spark_master(url, origin) for origin, url in origins.items() if url), "local[*]")
    if master.startswith("sc://"):
        return {"spark.remote": master} | given
    ours = _DEFAULTS | jar_settings()
    ours |= {"spark.master": master, "spark.sql.warehouse.dir": str(current_settings().home / "spark-warehouse")}
    if master.startswith("local"):
        ours |= _ON_ONE_MACHINE | ({} if "spark.driver.memory" in given else _MEMORY)
    return ours | given | {name: f"{ours[name]},{given[name]}" for name in _LISTS if name in ours and name in given}


def runs_on_this_machine() -> bool:
    return session_settings().get("spark.master", "").startswith("local")


def _site_settings() -> dict[str, Any]:
    try:
        given = json.loads(current_settings().spark_conf)
    except json.JSONDecodeError:
        given = None
    if not isinstance(given, dict):
        raise InputError('GSS_SPARK_CONF must be a JSON object, such as {"spark.executor.memory": "8g"}.')
    return given


def _flattened(given: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """dagster-pyspark also takes settings nested at their dots."""
    flat: dict[str, str] = {}
    for name, value in given.items():
        if isinstance(value, Mapping):
            flat |= _flattened(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = value if isinstance(value, str) else json.dumps(value)
    return flat


def _start(chosen: dict[str, str]) -> "SparkSession":
    from pyspark.logger import PySparkLogger

    from gss_assets.loading.backends.spark.failures import SPARK_ERRORS, reason_of

    if "spark.remote" not in chosen and not has_java():
        raise LoadError("Spark needs Java 17 or later. Install it, and put `java` on the PATH or set JAVA_HOME.")
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        # They print each error a second time, with pages of Java stack.
        PySparkLogger.getLogger(name).disabled = True
    jars = FetchedJars(chosen)
    try:
        if chosen.get("spark.master", "").startswith("local"):
            session = start_locally(_created, jars.settings(), jars.files)
        else:
            session = _created(jars.settings())
        if "spark.remote" not in chosen:
            jars.remember(session.conf.get("spark.jars", None))
        return session
    except SPARK_ERRORS as error:
        if "JAVA_GATEWAY_EXITED" not in str(error):
            raise LoadError(
                f"Spark did not start: {reason_of(error)}. Check GSS_SPARK_MASTER and GSS_SPARK_CONF."
            ) from None
        raise LoadError(
            "Spark's JVM ended as it started; its own message is on standard error. It needs Java 17 or later, and "
            "on first use its jars from Maven Central. Where that cannot be reached, put them in a folder and set "
            "GSS_SPARK_JARS."
        ) from None


def _created(chosen: dict[str, str]) -> "SparkSession":
    from pyspark.sql import SparkSession

    return SparkSession.builder.config(map=dict(chosen)).getOrCreate()
