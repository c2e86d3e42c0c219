"""`parquet_date_fix` on the executors, which run the local engine's rule over their own batches."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from gss_assets.lake.columns import fit_batch, on_local_clock
from gss_assets.lake.date_fix import fix_dates
from gss_assets.lake.side_tables import AUDIT_SCHEMA
from gss_assets.loading.backends.spark.columns import by_position, spark_schema
from gss_assets.model.files import DateFix


@dataclass
class DateFixer:
    """For one frame that is already kept, so that both passes see the same rows in the same order."""

    fix: DateFix
    zone: str
    names: list[str]
    keys: list[str]
    _rows_before: dict[int, int] = field(default_factory=dict)

    def audit(self, frame: DataFrame) -> DataFrame:
        sizes = sorted(tuple(row) for row in frame.groupBy(sf.spark_partition_id()).count().collect())
        starts = accumulate((size for _, size in sizes), initial=0)
        self._rows_before = dict(zip((partition for partition, _ in sizes), starts, strict=False))

        def changes(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for _, changed in self._fixed(batches):
                yield from changed.to_batches()

        return by_position(frame)[0].mapInArrow(changes, spark_schema(AUDIT_SCHEMA))

    def fixed(self, frame: DataFrame, columns: list[str], schema: pa.Schema) -> DataFrame:
        """The repaired `columns`, under `schema`."""

        def repaired(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return (fit_batch(batch.select(columns), schema, self.zone) for batch, _ in self._fixed(batches))

        return by_position(frame)[0].mapInArrow(repaired, spark_schema(schema))

    def _fixed(self, batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[pa.RecordBatch, pa.Table]]:
        task = TaskContext.get()
        first_row = self._rows_before.get(task.partitionId(), 0) if task else 0
        for batch in batches:
            local = on_local_clock(batch.rename_columns(self.names), self.zone)
            yield fix_dates(local, self.fix, keys=self.keys, first_row=first_row)
            first_row += batch.num_rows
