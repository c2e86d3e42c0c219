"""Confirming a CDC batch that something else copied."""

from sqlalchemy import Connection

from gss_assets.errors import InputError
from gss_assets.metadata import watermarks
from gss_assets.metadata.rows import Row
from gss_assets.metadata.tasks import find_task
from gss_assets.model.estate import Estate
from gss_assets.model.history import Task
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Status
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.notebook import claims
from gss_assets.planning.commands import command


def watermark_spec(estate: Estate, key: NodeKey) -> WatermarkSpec | None:
    return estate.nodes[key].watermark if key in estate.nodes else None


def find_own_task(db: Connection, estate: Estate, key: NodeKey, run_id: str, task_run_id: str) -> Task:
    """The task, which must be this node's in this run. If it is RUNNING, it stays so until the transaction ends."""
    claims.pin_running(db, task_run_id)
    task = find_task(db, estate, task_run_id)
    if task is None or (task.node, task.run_id) != (key, run_id):
        raise InputError(f"{key} has no task {task_run_id!r} in run {run_id!r}. Pass the ids that it started with.")
    return task


def confirm_batch(db: Connection, task: Task, spec: WatermarkSpec, upper: Watermark) -> Row:
    """Store the bound and close the task. Returns both bounds; confirming the same batch again changes nothing."""
    assert task.task_run_id is not None
    if task.status == Status.SUCCESS and task.watermark_out == upper.text:
        return {"watermark_in": task.watermark_in, "watermark_out": task.watermark_out}
    if task.status != Status.RUNNING:
        raise claims.error_for_closed_task(db, task.node, task.task_run_id)
    lower = watermarks.current(db, task.node, spec)
    if lower is not None and lower.is_after(upper):
        rewind = command("watermark set", task.node, "VALUE", "--reason", "why")
        raise InputError(
            f"The upper bound {upper.text} is behind the watermark of {task.node}, {lower.text}. Pass the value that "
            f"upper_bound_query gave. To move it back: {rewind}"
        )
    watermarks.advance(db, task.node, spec, upper, task.run_id)
    bounds = {"watermark_in": lower and lower.text, "watermark_out": upper.text}
    claims.end_task(db, task.task_run_id, Status.SUCCESS, **bounds)
    return bounds
