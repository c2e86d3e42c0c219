"""One Delta table of the session's catalog. Each method that writes rows makes one commit of them."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gss_assets.model.outcome import Counts
from gss_assets.sql.quoting import backticked

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


@dataclass(frozen=True)
class CatalogTable:
    spark: SparkSession
    parts: Sequence[str]

    def __str__(self) -> str:
        return ".".join(self.parts)

    @property
    def name(self) -> str:
        return backticked(*self.parts)

    def exists(self) -> bool:
        return self.spark.catalog.tableExists(self.name)

    def read(self) -> DataFrame:
        return self.spark.table(self.name)

    def save(self, rows: DataFrame, mode: str, options: Mapping[str, str] | None = None) -> None:
        mode = "error" if mode in ("errorifexists", "default") else mode  # the only spelling of Spark Connect 3.5
        # A session set to dynamic would keep the partitions that an overwrite does not bring.
        writer = rows.write.format("delta").mode(mode).option("partitionOverwriteMode", "static")
        writer.options(**options or {}).saveAsTable(self.name)

    def add_columns_of(self, rows: DataFrame) -> None:
        stored = self.read()
        known = {name.casefold() for name in stored.columns}
        if new := [backticked(name) for name in rows.columns if name.casefold() not in known]:
            self.save(stored.limit(0).crossJoin(rows.select(*new).limit(0)), "append", {"mergeSchema": "true"})

    def merge(self, rows: DataFrame, on: str, clauses: Iterable[str]) -> Counts:
        """In `on` and in the WHEN clauses, the table is `t` and the rows are `s`."""
        view = f"gss_merge_{uuid.uuid4().hex}"
        rows.createTempView(view)
        try:
            statement = f"MERGE INTO {self.name} t USING {view} s ON {on} {' '.join(clauses)}"
            done = rows.sparkSession.sql(statement).collect()[0]
        finally:
            rows.sparkSession.catalog.dropTempView(view)
        return Counts(None, None, done.num_inserted_rows, done.num_updated_rows, done.num_deleted_rows)


def pair_columns(names: Iterable[str], operator: str, joiner: str) -> str:
    """Such as "t.a = s.a AND t.b = s.b"."""
    return joiner.join(f"t.{backticked(name)} {operator} s.{backticked(name)}" for name in names)


def insert_clause(names: Sequence[str]) -> str:
    columns = [backticked(name) for name in names]
    return f"WHEN NOT MATCHED THEN INSERT ({', '.join(columns)}) VALUES ({', '.join(f's.{c}' for c in columns)})"
