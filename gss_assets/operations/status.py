"""The newest task of every node."""

from dataclasses import replace
from typing import Any

from gss_assets.metadata import ledger, undos
from gss_assets.metadata.history import newest_tasks
from gss_assets.metadata.rows import find_rows, node_columns, node_of
from gss_assets.metadata.store import MetadataStore
from gss_assets.metadata.tables import watermark_state
from gss_assets.metadata.tasks import declared_nodes
from gss_assets.model.estate import Node
from gss_assets.model.history import Task
from gss_assets.model.names import layer_rank
from gss_assets.model.outcome import Counts


def node_statuses(store: MetadataStore) -> list[dict[str, Any]]:
    estate = store.estate()
    with store.read() as db:
        # Notebooks and hand-written assets load datasets that no configuration row names.
        strays = {key: Node(key) for key in declared_nodes(db)}
    estate = replace(estate, nodes=strays | dict(estate.nodes))
    history = store.history(estate)
    with store.read() as db:
        newest = newest_tasks(db, estate)
        marks = {node_of(row): row["last_watermark"] for row in find_rows(db, watermark_state)}
        errors, known_undos = ledger.last_errors(db, newest.values()), undos.all_undos(db)
        # A skip or a failure leaves the table as the last load did, so that load's warnings still hold.
        warnings = ledger.warnings_of(db, [*newest.values(), *history.last_load.values()])
    rows = []
    for key, node in sorted(estate.nodes.items(), key=lambda item: (layer_rank(item[1].layer), item[0])):
        task, holder = newest.get(key), history.holders.get(key)
        if holder is not None and (task is None or task.task_run_id != holder.task_run_id):
            task = holder.as_task()
        last_load = history.last_load.get(key)
        undo = known_undos.get(task.undone_by or "") if task else None
        rows.append(
            node_columns(key)
            | {"layer": node.layer, "engine": node.engine, "active": node.active}
            | _task_facts(task)
            | {"watermark": marks.get(key), "last_success_ts": last_load and last_load.moment}
            | {"error": errors.get(task.task_run_id) if task else None, "problem": node.problem}
            | {"warnings": warnings.get(key, []), "undo": undo and str(undo)}
        )
    return rows


def _task_facts(task: Task | None) -> dict[str, Any]:
    shown = ("decision", "skip_reason", "run_id", "task_run_id")
    facts = {"status": task and task.shown_status} | {name: task and getattr(task, name) for name in shown}
    counts = {name: task and getattr(task.counts, name) for name in Counts.__dataclass_fields__}
    return facts | {"start_ts": task and task.started, "end_ts": task and task.ended} | counts
