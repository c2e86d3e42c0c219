"""An Arrow table as a DataFrame, on any Spark from 3.5 on."""

from collections.abc import Iterator

import pyarrow as pa
import pyspark
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

_PIECE_BYTES = 8 * 2**20


def frame_of(spark: SparkSession, table: pa.Table, schema: StructType | None = None) -> DataFrame:
    """The table's rows, in `schema` if one is given. A time without a zone is read in the session's."""
    if not pyspark.__version__.startswith("3."):
        return spark.createDataFrame(table, schema)
    # Spark 3.5 takes no Arrow table. A detour through pandas would turn integers with nulls into floats.
    exact = from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
    keeps_wall_clock = spark.conf.get("spark.sql.timestampType") == "TIMESTAMP_NTZ"
    pieces = spark.createDataFrame([(piece,) for piece in _pieces(table.cast(to_arrow_schema(exact)))], "piece binary")

    # A nested function travels by value, so the workers need not have this package.
    def unpack(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for piece in batch.column(0):
                yield from pa.ipc.open_stream(piece.as_buffer())

    return pieces.mapInArrow(unpack, exact).to(schema or from_arrow_schema(table.schema, keeps_wall_clock))


def _pieces(table: pa.Table) -> Iterator[bytes]:
    rows_each = max(1, table.num_rows * _PIECE_BYTES // max(1, table.nbytes))
    for start in range(0, table.num_rows, rows_each):
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as stream:
            stream.write_table(table.slice(start, rows_each))
        yield sink.getvalue().to_pybytes()
