"""The newest commits of a catalog's Delta table, as Spark reports them."""

from typing import Any

from pyspark.errors import AnalysisException

from gss_assets.notebook.spark.delta_table import CatalogTable

_FACTS = ("version", "unix_millis(timestamp) AS timestamp", "operation", "operationParameters", "userMetadata")
_FIRST_READ = 4


class RecentLog:
    """The commits from `first_version` on, which `Trail` can walk."""

    def __init__(self, table: CatalogTable, first_version: int) -> None:
        self._table = table
        asked = _FIRST_READ
        commits = _newest_commits(table, asked)
        while len(commits) == asked and commits[-1]["version"] > first_version:
            asked *= 8
            commits = _newest_commits(table, asked)
        self.version: int = commits[0]["version"]
        self.is_trimmed: bool = commits[-1]["version"] > first_version
        self._commits = [commit for commit in commits if commit["version"] >= first_version]

    def history(self) -> list[dict[str, Any]]:
        return self._commits

    def paths_at(self, version: int) -> set[str] | None:
        try:
            return set(self._table.spark.read.option("versionAsOf", version).table(self._table.name).inputFiles())
        except AnalysisException:
            return None


def current_version(table: CatalogTable) -> int:
    return int(_newest_commits(table, 1)[0]["version"])


def table_id(table: CatalogTable) -> str:
    """What tells the table from a clone, and from an earlier one of its name."""
    return str(table.spark.sql(f"DESCRIBE DETAIL {table.name}").collect()[0]["id"])


def _newest_commits(table: CatalogTable, count: int) -> list[dict[str, Any]]:
    commits = table.spark.sql(f"DESCRIBE HISTORY {table.name} LIMIT {count}").selectExpr(*_FACTS).collect()
    return sorted((commit.asDict() for commit in commits), key=lambda commit: -commit["version"])
