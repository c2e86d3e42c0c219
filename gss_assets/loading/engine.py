"""The engine behind `engine: local` and `engine: spark`."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Any

from gss_assets.environment import Environment
from gss_assets.errors import InputError, QueryFailed
from gss_assets.lake.duckdb_session import memory_for_comparing
from gss_assets.lake.masking import mask_key
from gss_assets.lifecycle.work import PendingWrite, Work, WorkOrder
from gss_assets.loading.backends.arrow.backend import ArrowBackend
from gss_assets.loading.backends.base import Backend, Supervision
from gss_assets.loading.sequence import run_load
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.outcome import Outcome
from gss_assets.model.registry import SOURCES
from gss_assets.planning.queries import window_problem


@dataclass(frozen=True)
class LakeEngine:
    """Loads a node as its contract says, on the backend that `new_backend` makes for each load."""

    new_backend: Callable[[Supervision], Backend] = ArrowBackend

    def describe(self, order: WorkOrder, store: MetadataStore) -> Mapping[str, Any]:
        _refuse_unfit_window(order)
        return order.load.to_plain() | {"parameters": json.loads(json.dumps(order.parameters, default=str))}

    def run(self, work: Work) -> PendingWrite:
        _refuse_unfit_window(work)
        return partial(self._load, work)

    def _load(self, work: Work, environment: Environment) -> Outcome:
        load = work.load
        if load.column_policy.mask:
            mask_key()  # refused before anything is read
        memory_mb = memory_for_comparing() if work.request.comparison else None
        supervision = Supervision(work.raise_if_cancelled, work.log, memory_mb)
        new_source = partial(resolve_name(SOURCES[load.source_kind]), work, environment)
        try:
            return run_load(new_source, load.target, load.write, partial(self.new_backend, supervision))
        except QueryFailed as error:
            if load.query_file:
                # Another dialect reaches the engine translated, on other lines.
                is_as_written = error.line and (load.source or load.dialect == "duckdb")
                error.args = (f"{load.query_file}{f':{error.line}' if is_as_written else ''}: {error}",)
            raise


def engine_named(name: str | None) -> LakeEngine:
    """For a caller outside Dagster, which has no resource to give it a Spark session."""
    return spark_engine() if name == "spark" else LakeEngine()


def spark_engine(session: Callable[[], Any] | None = None) -> LakeEngine:
    from gss_assets.loading.backends.spark.session import active_session, require_spark

    require_spark()
    from gss_assets.loading.backends.spark.backend import SparkBackend

    return LakeEngine(partial(SparkBackend, session or active_session))


def _refuse_unfit_window(order: WorkOrder) -> None:
    if problem := window_problem(order.estate, order.node, order.request.window):
        raise InputError(problem)
