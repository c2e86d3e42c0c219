"""What the reader of each format is told of the columns, and what it gives back."""

from typing import NamedTuple

import pyarrow as pa

from gss_assets.model.columns import Column, parse_schema
from gss_assets.model.files import ReadOptions


class Reading(NamedTuple):
    rows: pa.RecordBatchReader
    warnings: tuple[str, ...] = ()


def declared_schema(options: ReadOptions) -> tuple[Column, ...]:
    return parse_schema(options.columns) if options.columns else ()
