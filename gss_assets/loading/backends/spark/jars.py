"""The jars that a session needs, from Maven Central or from the site's own folder."""

from pathlib import Path

from gss_assets.errors import InputError
from gss_assets.settings import current_settings
from gss_assets.storage import hadoop_packages
from gss_assets.urls import checked_location

PACKAGES = (
    "io.delta:delta-spark_4.2_2.13:4.4.1",
    "org.postgresql:postgresql:42.7.15",
    "com.microsoft.sqlserver:mssql-jdbc:13.6.2.jre11",
    "org.mariadb.jdbc:mariadb-java-client:3.5.11",
)
# Spark's own copies come first on the class path, so these would be fetched and shipped for nothing.
_IN_SPARK = ("org.apache.hadoop:hadoop-client-*", "org.apache.parquet:*", "org.apache.logging.log4j:*", "org.slf4j:*")


def jar_settings() -> dict[str, str]:
    if listed := current_settings().spark_jars:
        return {"spark.jars": ",".join(str(jar) for entry in listed.split(",") for jar in _jars_at(entry.strip()))}
    roots = {"GSS_LAKE": current_settings().lake_root, "GSS_FILES_ROOT": current_settings().files_root}
    connectors = (each for name, root in roots.items() for each in hadoop_packages(checked_location(root, name)))
    return {
        "spark.jars.packages": ",".join(dict.fromkeys((*PACKAGES, *connectors))),
        "spark.jars.excludes": ",".join(_IN_SPARK),
        "spark.jars.ivySettings": str(Path(__file__).with_name("ivysettings.xml")),
    }


def _jars_at(entry: str) -> list[Path]:
    path = Path(entry).expanduser().absolute()
    jars = sorted(path.glob("*.jar")) if path.is_dir() else [path]
    if not entry or not jars or not jars[0].is_file():
        raise InputError(f"GSS_SPARK_JARS names {entry!r}, which is neither a jar nor a folder that holds jars.")
    return jars
