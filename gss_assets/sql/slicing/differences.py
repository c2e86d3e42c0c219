"""Queries for the rows that differ between two tables, as multisets. DuckDB and Spark both read them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from gss_assets.sql.quoting import NOT_DISTINCT, chained

REMOVED, ADDED = "gss.removed", "gss.added"


@dataclass(frozen=True)
class RowDifference:
    """Its names and expressions are SQL."""

    columns: Sequence[str]
    maps: Collection[str]
    """Those of the columns that Spark cannot compare."""
    values: Sequence[str]
    """What is wanted of each row that differs."""
    alias: str
    """The name by which `values` may call the table."""

    def of_all(self, rows: str) -> str:
        values = ", ".join(f"{value} AS v{n}" for n, value in enumerate(self.values))
        return f"SELECT DISTINCT {values} FROM {rows} {self.alias}"

    def by_counting(self) -> str:
        kept = ", ".join(f"any_value({name}) AS {name}" if name in self.maps else name for name in self.columns)
        keys = ", ".join(f"to_json(gss_both.{name})" if name in self.maps else name for name in self.columns)
        both = " UNION ALL ".join(self._sides())
        return self.of_all(f"(SELECT {kept} FROM ({both}) gss_both GROUP BY {keys} HAVING sum(_gss_n) <> 0)")

    def by_pairing(self, most_rows: int) -> str:
        """A third of the work, but right only if no row pairs twice, which its counts show.

        Before the values it has `side`, -1 for removed rows, 1 for added ones and 0 for pairs, and `size`.
        """
        removed, added = self._sides()
        same = chained("AND", (f"(r.{name} {NOT_DISTINCT} a.{name})" for name in self.columns))
        columns = ", ".join(f"coalesce(r.{name}, a.{name}) AS {name}" for name in self.columns)
        pairs = (
            f"SELECT coalesce(r._gss_n, 0) + coalesce(a._gss_n, 0) AS _gss_n, {columns} "
            f"FROM ({removed}) r FULL JOIN ({added}) a ON {same} LIMIT {most_rows}"
        )
        values = ", ".join(f"CASE WHEN _gss_n <> 0 THEN {value} END AS _gss_{n}" for n, value in enumerate(self.values))
        return f"SELECT _gss_n AS side, count(*) AS size, {values} FROM ({pairs}) {self.alias} GROUP BY ALL"

    def _sides(self) -> list[str]:
        return [
            f"SELECT {', '.join(self.columns)}, {n} AS _gss_n FROM {rows}" for rows, n in ((REMOVED, -1), (ADDED, 1))
        ]
