"""Incremental loads of rows that are already in memory, as a hand-written asset returns them."""

from typing import Any

from gss_assets.environment import Environment
from gss_assets.lake.frames import as_stream
from gss_assets.lifecycle.work import Work
from gss_assets.sources.base import Readers
from gss_assets.sources.marked_rows import HandedRows as HandedRows
from gss_assets.sources.marked_rows import MarkedRows


class RowsInMemory(MarkedRows):
    """A table of pyarrow or pandas, or a list of dicts."""

    def __init__(self, work: Work, environment: Environment, readers: Readers, data: Any) -> None:
        super().__init__(work, environment, readers, as_stream(data).read_all().to_reader)
