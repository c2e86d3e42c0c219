"""The local engine's staged write, with the rows on Spark."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from gss_assets.lake.commit import Commit
from gss_assets.lake.plan import WritePlan
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.lake.writer import AUDIT, StagedWrite
from gss_assets.loading.backends.spark.columns import FrameRows, fit_frame
from gss_assets.loading.backends.spark.commit import SparkCommit
from gss_assets.loading.backends.spark.workspace import SparkWorkspace
from gss_assets.model.files import DateFix


class SparkStagedWrite(StagedWrite):
    """`stage` takes FrameRows, or a stream from a reader on the driver, which is then sent to the executors."""

    def __init__(
        self,
        spark: SparkWorkspace,
        lake: Lake,
        plan: WritePlan,
        table: LakeTable | None,
        check_cancelled: Callable[[], None] = lambda: None,
    ) -> None:
        super().__init__(lake, plan, table, check_cancelled)
        self._spark = spark
        self._session = spark  # type: ignore[assignment]

    def _take(self, name: str, rows: Any, columns: list[str], schema: pa.Schema, fix: DateFix | None) -> int:
        if not isinstance(rows, FrameRows):
            return super()._take(name, rows, columns, schema, fix)
        with self._spark.errors():
            frame = rows.read()
            fitted = self._with_fixed_dates(frame, rows.schema, columns, schema, fix) if fix else None
            if fitted is None:
                fitted = fit_frame(frame, [rows.schema.names.index(each) for each in columns], schema, self._plan.zone)
            fitted.createTempView(name)
            return fitted.count()

    def _with_fixed_dates(
        self, frame: DataFrame, source: pa.Schema, columns: list[str], schema: pa.Schema, fix: DateFix
    ) -> DataFrame | None:
        """None when no date needs fixing."""
        from gss_assets.lake.date_fix import AUDIT_SCHEMA
        from gss_assets.loading.backends.spark.date_fix import DateFixer

        fixer = DateFixer(fix, self._plan.zone, source.names, self._source_keys(source))
        audit = self._spark.keep(fixer.audit(frame))
        audit.createTempView(AUDIT)
        self._note_fixed_dates(changed := audit.count(), AUDIT_SCHEMA)
        return self._spark.keep(fixer.fixed(frame, columns, schema)) if changed else None

    def _publish(self, commit: Commit) -> None:
        SparkCommit(**vars(commit), spark=self._spark).make()
