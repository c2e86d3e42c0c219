"""What stands for "unknown" in a dimension, by type. Importing this does not import Spark."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import Column
    from pyspark.sql.types import DataType

UNKNOWN_NUMBER = -999


def get_default_value_by_type(dtype: DataType) -> Column:
    """-999, N/A, false or 1900-01-01; null for any other type."""
    from pyspark.sql import types as T
    from pyspark.sql.functions import lit

    if isinstance(dtype, T.DateType | T.TimestampType):
        return lit("1900-01-01").cast(dtype)
    plain = ((T.NumericType, UNKNOWN_NUMBER), (T.StringType, "N/A"), (T.BooleanType, False))
    return lit(next((value for kind, value in plain if isinstance(dtype, kind)), None))
