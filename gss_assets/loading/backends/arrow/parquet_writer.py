"""Encodes a data file with pyarrow, as deltalake's writer would."""

from typing import TYPE_CHECKING, Any

import pyarrow as pa

from gss_assets.lake.commit import WRITER

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetWriter


def parquet_writer(sink: Any, schema: pa.Schema, footers: list[Any]) -> "ParquetWriter":
    """Once closed, it adds the file's metadata to `footers`."""
    from pyarrow import parquet

    return parquet.ParquetWriter(
        sink,
        schema,
        dictionary_pagesize_limit=WRITER.dictionary_page_size_limit,
        write_batch_size=WRITER.write_batch_size,
        store_decimal_as_integer=True,
        store_schema=False,
        metadata_collector=footers,
    )
