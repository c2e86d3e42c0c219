"""How the JVM of a session on this machine is started, so that a short run costs little."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gss_assets import settings
from gss_assets.loading.backends.spark.class_archive import ClassArchive
from gss_assets.settings import current_settings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# Spark's planning is a great deal of code that each run calls a few thousand times, and compiling it took half of a
# short run's CPU. These have the JVM wait longer. What works on rows passes them within its first million.
_JVM_OPTIONS = (
    "-XX:Tier3InvocationThreshold=1000",
    "-XX:Tier3MinInvocationThreshold=500",
    "-XX:Tier3CompileThreshold=6000",
    "-XX:Tier4InvocationThreshold=150000",
    "-XX:Tier4MinInvocationThreshold=18000",
    "-XX:Tier4CompileThreshold=450000",
    "-XX:Tier4BackEdgeThreshold=400000",
    # Or loading Spark's classes sets off one collection after another.
    "-XX:MetaspaceSize=256m",
)
_OPTIONS, _LAST_ON_CLASS_PATH = "spark.driver.extraJavaOptions", "SPARK_DIST_CLASSPATH"
_SITE_SETTINGS = (_OPTIONS, "spark.driver.defaultJavaOptions", "spark.driver.extraClassPath")
_SITE_VARIABLES = ("SPARK_SUBMIT_OPTS", _LAST_ON_CLASS_PATH, "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
# Spark's launcher or the JVM would take one of these in a path for syntax.
_SYNTAX = re.compile(r'[:%$"\\\n]')


def start_locally(
    start: Callable[[dict[str, str]], "SparkSession"], chosen: dict[str, str], fetched_jars: list[Path]
) -> "SparkSession":
    folder = current_settings().home.absolute() / "spark-classes"
    is_archived = may_archive(chosen, fetched_jars, folder)
    # Python workers must have this environment's packages, whichever `python3` is on the PATH.
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    # Spark puts these first on the command line, so a site's spark.driver.extraJavaOptions outrank them.
    os.environ.setdefault("SPARK_SUBMIT_OPTS", " ".join(_JVM_OPTIONS))
    archive = ClassArchive(folder)
    if not (is_archived and (options := archive.jvm_options())):
        return start(chosen)
    # Only what is on the class path is archived. Spark's own jars still come first.
    os.environ[_LAST_ON_CLASS_PATH] = os.pathsep.join(map(str, fetched_jars))
    try:
        session = start(chosen | {_OPTIONS: " ".join(f'"{option}"' for option in options)})
    finally:
        del os.environ[_LAST_ON_CLASS_PATH]
    jvm: Any = session._jvm
    java, class_path, mode = map(jvm.System.getProperty, ("java.home", "java.class.path", "java.vm.info"))
    command = [f"{java}/bin/java", f"-Xmx{jvm.Runtime.getRuntime().maxMemory()}", "-cp", class_path]
    archive.jvm_started(command, is_sharing="sharing" in mode)
    return session


def may_archive(chosen: dict[str, str], fetched_jars: list[Path], folder: Path) -> bool:
    """A site that has its own say in the JVM's options or class path gets just what it asked for."""
    if any(name in chosen for name in _SITE_SETTINGS) or settings.variable(*_SITE_VARIABLES):
        return False
    are_plain = not any(_SYNTAX.search(str(path)) for path in (folder, *fetched_jars))
    return os.name == "posix" and bool(fetched_jars) and are_plain
