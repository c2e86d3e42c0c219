"""Rows held on disk between reading them and committing them."""

import os
import tempfile

import pyarrow as pa

from gss_assets.lake.failures import storage_errors
from gss_assets.settings import current_settings

SPILL_PREFIX = "gss-spill-"


def staging_folder() -> str:
    folder = current_settings().staging_dir or current_settings().home / "staging"
    with storage_errors(str(folder)):
        folder.mkdir(parents=True, exist_ok=True)
    return str(folder)


class Spool:
    """Written once, read any number of times. The file has no name, so even a killed process leaves nothing."""

    def __init__(self, schema: pa.Schema) -> None:
        self.schema = schema
        self.rows = 0
        self._folder = staging_folder()
        with storage_errors(self._folder):
            self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
            self._sink = pa.OSFile(os.dup(self._file.fileno()), "w")
            self._writer = pa.ipc.new_stream(self._sink, schema)

    def add(self, batch: pa.RecordBatch) -> None:
        with storage_errors(self._folder):
            self._writer.write_batch(batch)
        self.rows += batch.num_rows

    def read(self) -> pa.RecordBatchReader:
        if not self._sink.closed:
            with storage_errors(self._folder):
                self._writer.close()
                self._sink.close()
        file = pa.OSFile(os.dup(self._file.fileno()), "r")
        return pa.ipc.open_stream(file.get_stream(0, os.fstat(self._file.fileno()).st_size))

    def close(self) -> None:
        self._sink.close()
        self._file.close()
