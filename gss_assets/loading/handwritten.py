"""Writes what a hand-written asset returned: a table of pyarrow, pandas or Spark."""

from collections.abc import Callable
from datetime import date
from typing import Any

from gss_assets.environment import Environment
from gss_assets.errors import InputError
from gss_assets.lake.frames import is_spark_frame
from gss_assets.lake.plan import WritePlan
from gss_assets.lake.tables import Lake
from gss_assets.lifecycle.work import Work
from gss_assets.loading.backends.arrow.backend import ArrowBackend
from gss_assets.loading.backends.base import Backend, Supervision
from gss_assets.loading.compacting import keep_compact
from gss_assets.loading.sequence import run_load
from gss_assets.loading.staging import StagedWrite
from gss_assets.model.load import WriteSpec, watermark_problem
from gss_assets.model.outcome import Outcome
from gss_assets.sources.in_memory import HandedRows, RowsInMemory


def write_table(
    lake: Lake,
    data: Any,
    target: str,
    write: WriteSpec,
    snapshot_date: date,
    log: Callable[[str], None] = lambda _: None,
) -> Outcome:
    """Commit all of `data`. That needs no lock and no checkpoint."""
    with _parts_for(data, Supervision(log=log))[0].opened() as backend:
        staged = StagedWrite(backend, lake, WritePlan(target, write, snapshot_date), table := lake.find(target))
        backend.progress.begin("Reading")
        staged.take(backend.rows_of(data))
        staged.check()
        outcome = staged.commit()
    keep_compact(lake, table, log)
    return outcome


def write_increment(work: Work, environment: Environment, data: Any, target: str, write: WriteSpec) -> Outcome:
    """Commit the rows of `data` that are above the node's watermark, less its lookback."""
    assert work.node.watermark is not None
    if problem := watermark_problem(work.node.watermark, write):
        raise InputError(problem)
    if work.node.watermark.chunk_rows:
        raise InputError("`chunk_rows` needs a database source, and this asset returns its own rows. Remove it.")
    if write.deletes != "ignore":
        raise InputError(
            "An asset with a watermark returns only its new rows, so `deletes` would remove all the others. "
            "Remove `deletes`, or drop the watermark and return every row."
        )
    backend, source = _parts_for(data, Supervision(work.raise_if_cancelled, work.log))
    return run_load(lambda readers: source(work, environment, readers, data), target, write, lambda: backend)


def _parts_for(data: Any, supervision: Supervision) -> tuple[Backend, type[HandedRows]]:
    if not is_spark_frame(data):
        return ArrowBackend(supervision), RowsInMemory
    from gss_assets.loading.backends.spark.backend import SparkBackend
    from gss_assets.loading.backends.spark.frames import RowsOnSpark

    return SparkBackend(lambda: data.sparkSession, supervision), RowsOnSpark
