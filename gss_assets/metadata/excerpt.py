"""Copies what a load of one node reads of the ledger into another store."""

from sqlalchemy import ColumnElement, Connection, Table, select

from gss_assets.metadata import additions
from gss_assets.metadata.rows import matching, node_columns
from gss_assets.metadata.store import MetadataStore
from gss_assets.metadata.tables import lineage, run, task_run, watermark_state
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import OPEN_STATUSES, Status

_BATCH_ROWS = 2000


def copy_node_history(source: MetadataStore | None, target: MetadataStore, key: NodeKey) -> None:
    """Replace the scratch store's history with the node's. Locks and write intents stay behind: nothing is fenced."""
    of_node = node_columns(key)
    # A task that gss-bi-udfs wrote names only its dataset.
    tasks = select(task_run).where(task_run.c.dataset == key.dataset).subquery()
    mover = select(watermark_state.c.last_run_id).where(matching(watermark_state, of_node))
    wanted: dict[Table, ColumnElement[bool]] = {
        watermark_state: matching(watermark_state, of_node),
        additions.watermark_change: matching(additions.watermark_change, of_node),
        task_run: task_run.c.dataset == key.dataset,
        additions.task: additions.task.c.task_run_id.in_(select(tasks.c.task_run_id)),
        run: run.c.run_id.in_(select(tasks.c.run_id).union(mover)),
        lineage: lineage.c.run_id.in_(select(tasks.c.run_id)) & lineage.c.task_name.in_(select(tasks.c.task_name)),
    }
    with target.write() as db:
        for table in (*wanted, additions.lock, additions.write_intent):
            db.execute(table.delete())
        if source is None:
            return
        with source.snapshot() as origin:
            for table, condition in wanted.items():
                _copy_rows(origin, db, table, condition)
        # As the release of its lock would leave it.
        is_open = task_run.c.status.in_(list(map(str, OPEN_STATUSES)))
        db.execute(task_run.update().where(is_open).values(status=Status.FAILED.value))


def _copy_rows(origin: Connection, db: Connection, table: Table, condition: ColumnElement[bool]) -> None:
    with origin.execute(select(table).where(condition), execution_options={"yield_per": _BATCH_ROWS}) as found:
        for rows in found.partitions():
            db.execute(table.insert(), [dict(zip(table.c.keys(), row, strict=True)) for row in rows])
