"""JSON and NDJSON files."""

from collections.abc import Callable
from typing import BinaryIO

import pyarrow as pa

from gss_assets.model.files import ReadOptions


def read_json(name: str, opened: Callable[[], BinaryIO], options: ReadOptions) -> pa.RecordBatchReader:
    """`opened` gives the file's bytes from their start, each time that it is called."""
    from pyarrow import json

    with opened() as file:
        return json.read_json(file).to_reader()
