"""In-memory tables of other libraries, to and from Arrow."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from gss_assets.errors import LoadError
from gss_assets.lake.columns import ANY_TYPE
from gss_assets.lake.values import BATCH_ROWS
from gss_assets.records.shape import RecordRules, read_records


def is_table(data: Any) -> bool:
    """Whether it comes with its own columns and types."""
    return hasattr(data, "__arrow_c_stream__") or _is_pandas(data)


def is_spark_frame(data: Any) -> bool:
    return type(data).__module__.startswith("pyspark.")


def as_stream(data: Any) -> pa.RecordBatchReader:
    """A pyarrow table, batch or reader, a pandas DataFrame, a list of dicts, or what exports an Arrow stream."""
    if isinstance(data, list) and all(isinstance(record, Mapping) for record in data):
        return read_records(data, RecordRules("The list of dicts"))
    if _is_pandas(data):
        try:
            # A named index, such as groupby leaves, is data.
            data = pa.Table.from_pandas(data, preserve_index=any(data.index.names))
        except (pa.ArrowException, ValueError, OverflowError) as error:
            reason = "; ".join(map(str, error.args))
            raise LoadError(f"The DataFrame cannot be stored: {reason}. Give each column one name and type.") from error
        # pandas calls any column without values a float.
        fields = (f.with_metadata(ANY_TYPE) if data[f.name].null_count == len(data) else f for f in data.schema)
        data = pa.Table.from_arrays(data.columns, schema=pa.schema(fields))
    if isinstance(data, pa.RecordBatchReader):
        return data
    if isinstance(data, pa.Table):
        return data.to_reader(BATCH_ROWS)
    if not hasattr(data, "__arrow_c_stream__"):
        raise LoadError(
            f"A {type(data).__name__} is not a table. Return a pyarrow Table, a pandas DataFrame or a list of dicts."
        )
    return pa.RecordBatchReader.from_stream(data)


def _is_pandas(data: Any) -> bool:
    return any(kind.__module__.startswith("pandas") and kind.__name__ == "DataFrame" for kind in type(data).__mro__)


def to_pandas(rows: pa.Table) -> Any:
    """With nullable integers and booleans: by default a null would turn a column of ids into rounded floats."""
    import pandas

    nullable = {
        pa.int8(): pandas.Int8Dtype(),
        pa.int16(): pandas.Int16Dtype(),
        pa.int32(): pandas.Int32Dtype(),
        pa.int64(): pandas.Int64Dtype(),
        pa.bool_(): pandas.BooleanDtype(),
    }
    return rows.to_pandas(types_mapper=nullable.get)
