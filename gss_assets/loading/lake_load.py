"""What the local and Spark engines decide alike about a load: its plan, its inputs, and whether to skip it."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from gss_assets.errors import InputError, did_you_mean
from gss_assets.lake.plan import WritePlan
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.lifecycle.work import Work, WorkOrder
from gss_assets.loading.cdc import Increment
from gss_assets.loading.recovery import last_stamp
from gss_assets.model.load import Connection, LoadSpec, SqlSource, WriteSpec
from gss_assets.model.outcome import Action, Outcome
from gss_assets.planning.queries import window_problem
from gss_assets.sources.databases.database import RowSelection
from gss_assets.sql.placeholders import apply_window


def load_of(order: WorkOrder) -> LoadSpec:
    """The node's load, once it is known that the request can be honoured."""
    if order.node.load is None:
        raise InputError(f"{order.node.key} has nothing to load. Give it `source`, `sql` or `python` in a contract.")
    if problem := window_problem(order.estate, order.node, order.request.window):
        raise InputError(problem)
    return order.node.load


def parameters_of(order: WorkOrder) -> dict[str, Any]:
    """The run's date, then the pipeline's parameters, then the run's."""
    pipeline = order.estate.pipelines.get(order.node.key.pipeline)
    defaults = pipeline.parameters if pipeline else {}
    return {"snapshot_date": order.request.snapshot_date, **defaults, **order.request.parameters}


def connection_of(order: WorkOrder, source: SqlSource) -> Connection:
    known = order.estate.connections
    if source.connection not in known:
        hint = did_you_mean(source.connection, known) or " Declare it under `connections` in a contract."
        raise InputError(f"There is no connection {source.connection!r}.{hint}")
    return known[source.connection]


def sql_of(order: WorkOrder, load: LoadSpec) -> str:
    return apply_window(load.sql or "", order.request.window, order.node.key)


def input_tables(order: WorkOrder, load: LoadSpec, lake: Lake) -> list[LakeTable]:
    """The newest version of each table that the load's SQL or function reads."""
    if load.sql is None:
        return [lake.open(name) for name in load.inputs]
    from gss_assets.sql.lineage import tables_read

    return [lake.open(name) for name in tables_read(sql_of(order, load), load.dialect)]


def source_name(source: SqlSource) -> str:
    """For `lineage`."""
    return f"{source.connection}.{source.table}" if source.table else f"{source.connection} (query)"


def selection_of(order: WorkOrder, write: WriteSpec, increment: Increment | None) -> RowSelection:
    selection = RowSelection(window=order.request.window, window_column=write.window_column)
    if increment is None:
        return selection
    # Before there is any bound, a row that arrives after the source was found empty must wait for the next load.
    nothing = increment.advances and increment.upper is None
    return replace(selection, watermark=increment.spec, lower=increment.lower, upper=increment.upper, nothing=nothing)


def write_plan(
    work: Work, target: str, write: WriteSpec, increment: Increment | None = None, fingerprint: str | None = None
) -> WritePlan:
    request, load = work.request, work.node.load
    if write.keys:
        scope = ""
    elif increment and increment.advances:
        scope = f"after {increment.stored and increment.stored.text}"
    else:
        scope = fingerprint if fingerprint and write.mode == "append" else request.identity
    source = load.source if load else None
    return WritePlan(
        target,
        write,
        request.snapshot_date,
        request.window,
        watermark_column=increment.spec.column if increment else None,
        rereads=bool(increment and increment.rereads),
        zone=connection_of(work, source).timezone if isinstance(source, SqlSource) else "UTC",
        checks=load.checks if load else (),
        dialect=load.dialect if load else "duckdb",
        dataset=work.node.key.dataset,
        run_id=work.run_id,
        scope=scope,
    )


def query_fingerprint(order: WorkOrder, load: LoadSpec, lake: Lake, tables: Iterable[LakeTable]) -> str:
    """Equal for two loads of a SQL dataset that would give the same result."""
    day, parameters = order.request.snapshot_date, parameters_of(order)
    if load.write.mode != "snapshot" and "$snapshot_date" not in (load.sql or "").casefold():
        del parameters["snapshot_date"]
    referenced = (
        lake.find(name) for check in load.checks if (name := check.referenced_table) not in (None, load.target)
    )
    versions = {t.name: (t.data_version(), t.snapshot_as_of(day)) for t in (*tables, *filter(None, referenced))}
    content = json.dumps([load.to_plain(), parameters, versions], sort_keys=True, default=str)
    return hashlib.sha256(content.encode()).hexdigest()


def skip_unchanged_query(work: Work, table: LakeTable | None, fingerprint: str) -> Outcome | None:
    last = work.last_load
    if table is None or work.request.window or last is None or last.input_fingerprint != fingerprint:
        return None
    # A later load may have committed and then failed.
    stamp = last_stamp(work, table)
    if stamp and stamp.task_run_id != last.task_run_id and work.is_unconfirmed(stamp.task_run_id or ""):
        return None
    return Outcome(Action.SKIP_UNCHANGED, "The query and its inputs are those of the last load.")


def skip_appended_file(work: Work, table: LakeTable | None, fingerprint: str) -> Outcome | None:
    stamp = last_stamp(work, table)
    known = stamp.fingerprint if stamp else work.last_load and work.last_load.input_fingerprint
    if table is None or work.request.window or known != fingerprint:
        return None
    return Outcome(Action.SKIP_UNCHANGED, "This file was appended by the last load.")


def describe_load(order: WorkOrder) -> Mapping[str, Any]:
    load = load_of(order)
    return load.to_plain() | {"parameters": json.loads(json.dumps(parameters_of(order), default=str))}
