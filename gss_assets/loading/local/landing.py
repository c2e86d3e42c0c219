"""Commits a stream of rows under a node's lock."""

from collections.abc import Callable
from contextlib import closing

import pyarrow as pa

from gss_assets.lake.plan import WritePlan
from gss_assets.lake.stamp import Stamp
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.lake.writer import StagedWrite
from gss_assets.lifecycle.work import Work
from gss_assets.model.outcome import Outcome


def land(
    work: Work,
    lake: Lake,
    plan: WritePlan,
    table: LakeTable | None,
    rows: pa.RecordBatchReader,
    stamp: Stamp,
    after_reading: Callable[[], None] = lambda: None,
    staging: Callable[[Lake, WritePlan, LakeTable | None, Callable[[], None]], StagedWrite] = StagedWrite,
) -> Outcome:
    with closing(staging(lake, plan, table, work.raise_if_cancelled)) as staged:
        staged.stage(rows, work.node.load.parquet_date_fix if work.node.load else None)
        after_reading()
        return staged.commit(stamp, work.ensure_may_commit)
