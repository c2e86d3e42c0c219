"""The jars that a session needs, from Maven Central or from the site's own folder."""

import json
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from gss_assets import settings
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


class FetchedJars:
    """The jars that our packages came to at an earlier start. Their versions are fixed, so Ivy need not look again.

    A site that has its own say in Spark's jars gets Ivy every time.
    """

    def __init__(self, chosen: dict[str, str]) -> None:
        self._chosen, self._file = chosen, current_settings().home / "spark-jars.json"
        self._asked = {name: value for name, value in chosen.items() if name.startswith("spark.jars")}
        is_ours = "spark.jars.packages" in chosen and self._asked == jar_settings()
        self._applies = is_ours and chosen.get("spark.master", "").startswith("local") and not _has_site_configuration()
        self._known = self._read() if self._applies else []

    @property
    def files(self) -> list[Path]:
        """None until Ivy has found them."""
        return list(map(_path_of, self._known))

    def settings(self) -> dict[str, str]:
        """The chosen ones, with the jars in place of the packages if they are all still there."""
        if not self._known:
            return self._chosen
        others = {name: value for name, value in self._chosen.items() if name not in self._asked}
        return others | {"spark.jars": ",".join(self._known)}

    def remember(self, started_with: str | None) -> None:
        """Takes the `spark.jars` of the session that `settings` gave."""
        if self._applies and started_with and not self._known:
            with suppress(OSError):
                self._file.write_text(json.dumps({"asked": self._asked, "jars": started_with}))

    def _read(self) -> list[str]:
        try:
            noted = json.loads(self._file.read_bytes())
            jars: list[str] = noted["jars"].split(",")
            are_there = all(_path_of(jar).is_file() for jar in jars)
            return jars if are_there and noted["asked"] == self._asked else []
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return []


def _path_of(url: str) -> Path:
    return Path(url2pathname(urlsplit(url).path))


def _has_site_configuration() -> bool:
    """There, `--jars` would take the place of ours, and ours that of the `spark.jars` of spark-defaults.conf."""
    import pyspark

    named = any(map(settings.variable, ("PYSPARK_SUBMIT_ARGS", "SPARK_CONF_DIR", "SPARK_HOME")))
    return named or (Path(pyspark.__file__).parent / "conf" / "spark-defaults.conf").exists()


def _jars_at(entry: str) -> list[Path]:
    path = Path(entry).expanduser().absolute()
    jars = sorted(path.glob("*.jar")) if path.is_dir() else [path]
    if not entry or not jars or not jars[0].is_file():
        raise InputError(f"GSS_SPARK_JARS names {entry!r}, which is neither a jar nor a folder that holds jars.")
    return jars
