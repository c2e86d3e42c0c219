"""Turns Spark's errors, and their pages of Java stack, into one line with a remedy."""

import re

from py4j.protocol import Py4JError, Py4JJavaError
from pyspark.errors import PySparkException, PythonException

from gss_assets.errors import LoadError, TransientError
from gss_assets.lake.failures import disk_full, is_disk_full
from gss_assets.redaction import redact

SPARK_ERRORS = (PySparkException, Py4JError, ConnectionError)

_NO_JAR = re.compile(r"ClassNotFoundException|DATA_SOURCE_NOT_FOUND|Cannot find catalog plugin|No suitable driver")
_CONFLICT = re.compile(r"DELTA_(CONCURRENT_\w+|PROTOCOL_CHANGED|METADATA_CHANGED|PATH_EXISTS)")
_CLUSTER_TROUBLE = re.compile(
    r"ExecutorLostFailure|CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND|FetchFailed|StatusCode\.UNAVAILABLE|RETRIES_EXCEEDED"
    r"|SparkContext was shut down|stopped SparkContext|Master removed our application|INVALID_HANDLE\.SESSION"
)
_OWN_ERROR = re.compile(r"^gss_assets\.errors\.LoadError: (.+)", re.MULTILINE)
_PYTHON_ERROR = re.compile(r"^[\w.]+(?:Error|Exception): .+", re.MULTILINE)
_JAVA_CAUSE = re.compile(r"^(?:Caused by)?: (.+)", re.MULTILINE)
_LONGEST = 600


class WriteConflict(TransientError):
    """Delta refused a commit because another got in first."""


def explain(error: Exception) -> LoadError:
    text = str(error)
    if own := _OWN_ERROR.search(text):
        return LoadError(own[1])
    reason = reason_of(error)
    if _CONFLICT.search(text):
        return WriteConflict(f"{reason}. Run again.")
    if is_disk_full(error):
        return disk_full("Spark's local folders or the lake")
    if _NO_JAR.search(text):
        return LoadError(f"Spark lacks a jar: {reason}. Add it to GSS_SPARK_JARS, or to the Spark Connect server.")
    if "UNRESOLVED_ROUTINE" in text:
        return LoadError(f"{reason}. Use another function, or write Spark SQL and set `dialect: spark`.")
    if "ARITHMETIC_OVERFLOW" in text:
        return LoadError(
            f"The load failed on Spark: {reason.partition('. ')[0]}. Cast the operands to a wider type, as in "
            "sum(CAST(n AS DECIMAL(38,0)))."
        )
    if "OutOfMemoryError" in text:
        return LoadError(
            "Spark ran out of memory. Raise spark.driver.memory or spark.executor.memory in GSS_SPARK_CONF."
        )
    if "No module named 'gss_assets'" in text:
        return LoadError(
            "parquet_date_fix runs on Spark's workers. Install gss-assets in their Python (PYSPARK_PYTHON)."
        )
    if _CLUSTER_TROUBLE.search(text) or not isinstance(error, PySparkException | Py4JJavaError):
        return TransientError(f"Spark, or one of its executors, went away: {reason}. Check the cluster and run again.")
    return LoadError(f"The load failed on Spark: {reason}.")


def reason_of(error: Exception) -> str:
    """The innermost cause, without stack or query plan."""
    text = str(error)
    if isinstance(error, PythonException):
        causes = _PYTHON_ERROR.findall(text)
    else:
        causes = _JAVA_CAUSE.findall(text) if isinstance(error, Py4JJavaError) else []
    reason = causes[-1] if causes else re.split(r";\n|\n== |\n\tat |\n+JVM stacktrace", text.strip())[0]
    return redact(" ".join(reason.split()))[:_LONGEST].rstrip(".")
