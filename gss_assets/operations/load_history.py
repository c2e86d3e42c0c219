"""A dataset's loads, as `gss history` shows them."""

from dataclasses import asdict
from typing import Any

from gss_assets.commit_log.trail import versions_by_task
from gss_assets.environment import Environment
from gss_assets.metadata import ledger, undos
from gss_assets.metadata.rows import node_columns
from gss_assets.metadata.tasks import all_tasks, declared_nodes
from gss_assets.model.history import Task
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Status
from gss_assets.model.request import LoadRequest


def load_history(environment: Environment, dataset: str, pipeline: str | None) -> list[dict[str, Any]]:
    """A row for each of the dataset's tasks, newest first, without skips."""
    store, lake = environment.store, environment.lake
    estate = store.estate()
    with store.read() as db:
        # Notebooks and hand-written assets load datasets that no configuration row names.
        strays = [] if estate.knows(dataset) else sorted(declared_nodes(db))
        named = [key for key in strays if key.dataset == dataset and pipeline in (None, key.pipeline)]
        key: NodeKey = named[0] if len(named) == 1 else estate.find(dataset, pipeline)
        tasks = [task for task in reversed(all_tasks(db, estate, key)) if task.status != Status.SKIPPED]
        errors, known_undos = ledger.last_errors(db, tasks), undos.all_undos(db)
        recovered = {rerun: failed for failed, rerun in undos.recoveries(db, key.dataset).items()}
    node = estate.nodes.get(key)
    versions = versions_by_task(lake.find(node.load.target) if node and node.load else None)
    rows = []
    for task in tasks:
        undo = known_undos.get(task.undone_by or "")
        request = LoadRequest.from_json(task.request_json) if task.request_json else None
        version = versions.get(task.task_run_id)
        if version is None and task.changed_rows:
            version = versions.get(recovered.get(task.task_run_id or "", ""))
        rows.append(
            node_columns(key)
            | {"run_id": task.execution_id or task.run_id, "version": version, "status": task.shown_status}
            | {"load_mode": "full refresh" if request and request.full_refresh else task.load_mode}
            | {"snapshot_date": request and request.snapshot_date, "start_ts": task.started, "end_ts": task.ended}
            | asdict(task.counts)
            | {"watermark": _watermark_after(task), "watermark_in": task.watermark_in}
            | {"task_run_id": task.task_run_id, "error": errors.get(task.task_run_id)}
            | {"undo": undo and {"person": undo.person, "reason": undo.reason, "start_ts": undo.start_ts}}
        )
    return rows


def _watermark_after(task: Task) -> str | None:
    return task.watermark_out or task.watermark_in
