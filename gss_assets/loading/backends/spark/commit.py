"""Makes one Delta commit with delta-spark."""

from collections.abc import Iterator
from contextlib import nullcontext
from itertools import takewhile

import pyarrow as pa
from deltalake.exceptions import CommitFailedError
from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from gss_assets.commit_log.trail import LogEntry, Trail
from gss_assets.errors import LoadError
from gss_assets.lake.columns import describe, spell_type
from gss_assets.lake.commit import Commit
from gss_assets.lake.plan import DELETE_FLAG
from gss_assets.loading.backends.spark.failures import WriteConflict
from gss_assets.loading.backends.spark.workspace import SparkWorkspace
from gss_assets.model.names import SNAPSHOT_COLUMN
from gss_assets.sql.quoting import backticked
from gss_assets.sql.spark_dialect import to_spark

_DELTA = "spark.databricks.delta."
_ROWS_PER_TASK = 1_000_000
# Without generated code, each takes about two microseconds more.
_FEW_VALUES = 250_000


class SparkCommit:
    """One try at a commit, in which the executors write the change's relation."""

    def __init__(self, spark: SparkWorkspace, commit: Commit) -> None:
        self.spark, self.commit = spark, commit
        self.change, self.table, self.stamp = commit.change, commit.table, commit.stamp

    def attempt(self) -> None:
        with self.spark.errors():
            rows, path = self._rows(), self.spark.reach(self.commit.location)
            self.spark.configure(self._settings())
        self.commit.guard()
        # Spark writes on top of the newest version, whichever the change was worked out against.
        if any(self._conflicts_with(commit) for commit in self._newer_commits()):
            raise CommitFailedError
        try:
            tuning = self.spark.tuned_for_few_rows if self._is_small() else nullcontext
            with self.spark.guarded(self.commit.guard), tuning():
                (self._merge_frame if self.change.operation == "merge" else self._write_frame)(rows, path)
        except WriteConflict:
            raise CommitFailedError from None
        except LoadError:
            # Spark runs jobs after the commit too, and a cancel may have hit one of those.
            if not self._has_landed():
                raise
        else:
            # Where the fence finds a rival's commit, Spark skips the write without a word.
            if self.stamp and not self._has_landed():
                raise CommitFailedError

    def _is_small(self) -> bool:
        """The table's rows count too, since the change's relation may read them."""
        sizes = [self.change.counts.rows_in, *(file.rows for file in (self.table.files if self.table else ()))]
        return None not in sizes and sum(filter(None, sizes)) * len(self.change.schema) < _FEW_VALUES

    def _rows(self) -> DataFrame:
        rows = self.spark.frame(f"SELECT * FROM {self.change.relation}")
        if self.change.snapshot:
            rows = rows.withColumn(SNAPSHOT_COLUMN, sf.lit(str(self.change.snapshot)))
        typed = [sf.col(backticked(f.name)).cast(_ddl(f.type)).alias(f.name) for f in self.change.schema]
        rows = rows.select(*typed, *([DELETE_FLAG] if self.change.merge_on else []))
        if layout := self.change.layout:
            column, tasks = backticked(layout.column), 1 + (self.change.counts.rows_inserted or 0) // _ROWS_PER_TASK
            rows = rows.repartitionByRange(tasks, column).sortWithinPartitions(column)
        return rows

    def _settings(self) -> dict[str, str | None]:
        """A merge takes no options, so these go on the load's own session."""
        stamp, version = self.stamp, self.table.version + 1 if self.table else 0
        return {
            _DELTA + "commitInfo.userMetadata": stamp.to_text() if stamp else None,
            _DELTA + "write.txnAppId": stamp.app_id if stamp else None,
            _DELTA + "write.txnVersion": str(version) if stamp else None,
            _DELTA + "schema.autoMerge.enabled": str(self._changes_schema()).lower(),
            "spark.sql.files.maxRecordsPerFile": str(layout.rows_per_file) if (layout := self.change.layout) else None,
        }

    def _changes_schema(self) -> bool:
        return bool(self.table and describe(self.change.schema_after(self.table)) != describe(self.table.schema))

    def _write_frame(self, rows: DataFrame, path: str) -> None:
        change, table = self.change, self.table
        writer = rows.write.format("delta").mode(change.operation if table else "error")
        if table and change.where:
            writer = writer.option("replaceWhere", to_spark(change.where))
        elif change.operation == "overwrite" and self._changes_schema():
            writer = writer.option("overwriteSchema", "true")
        partitions = table.partition_columns if table else change.partition_columns
        (writer.partitionBy(*partitions) if partitions else writer).save(path)

    def _merge_frame(self, rows: DataFrame, path: str) -> None:
        rows.createOrReplaceTempView("gss_merged")
        names = [backticked(name) for name in self.change.schema.names]
        match = " AND ".join(f"s.{key} = t.{key}" for key in map(backticked, self.change.merge_on))
        within = to_spark(self.change.merge_within)
        self.spark.session.sql(
            f"MERGE INTO delta.{backticked(path)} t USING gss_merged s ON {match} AND ({within}) "
            f"WHEN MATCHED AND s.{DELETE_FLAG} THEN DELETE "
            f"WHEN MATCHED THEN UPDATE SET {', '.join(f'{name} = s.{name}' for name in names)} "
            f"WHEN NOT MATCHED THEN INSERT ({', '.join(names)}) VALUES ({', '.join(f's.{name}' for name in names)})"
        )

    def _newer_commits(self) -> Iterator[LogEntry]:
        newest, known = self.commit.lake.find(self.commit.target), self.table.version if self.table else -1
        if newest is None or newest.version == known:
            return iter(())
        return takewhile(lambda entry: entry.version > known, Trail(newest))

    def _conflicts_with(self, commit: LogEntry) -> bool:
        """Only an append may follow another writer's rows, and never one of its own node."""
        if self.table is None or self.change.operation != "append":
            return True
        if commit.stamp is None:
            return commit.operation != "WRITE"
        return self.stamp is not None and commit.stamp.node == self.stamp.node

    def _has_landed(self) -> bool:
        return self.stamp is not None and self.stamp in (commit.stamp for commit in self._newer_commits())


def _ddl(kind: pa.DataType) -> str:
    """As text, because Spark Connect gives a string type object a collation, which deltalake cannot read."""
    if pa.types.is_struct(kind):
        return f"struct<{', '.join(f'{backticked(field.name)}: {_ddl(field.type)}' for field in kind)}>"
    if pa.types.is_map(kind):
        return f"map<{_ddl(kind.key_type)}, {_ddl(kind.item_type)}>"
    return f"array<{_ddl(kind.value_type)}>" if pa.types.is_list(kind) else spell_type(kind)
