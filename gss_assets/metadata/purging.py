"""Erases the ledger's texts about a dataset. They quote values, without saying of which column."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, Select, Table, select, union

from gss_assets.metadata import additions
from gss_assets.metadata.ledger import task_name
from gss_assets.metadata.rows import matching, node_columns
from gss_assets.metadata.store import MetadataStore
from gss_assets.metadata.tables import data_quality, error_log, run, task_run
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import GOOD_STATUSES

_ERASED = "This text was erased by `gss purge`."


def runs_with_samples(db: Connection, node: NodeKey) -> set[str]:
    warned = task_run.c.task_run_id.in_(_tasks(node)) & task_run.c.task_run_id.in_(
        select(additions.warning.c.task_run_id)
    )
    query = union(
        select(task_run.c.run_id).where(warned),
        select(error_log.c.run_id).where(_is_about(error_log, node), error_log.c.message != _ERASED),
        select(data_quality.c.run_id).where(
            data_quality.c.task_name == task_name(node), data_quality.c.status != "PASSED"
        ),
    )
    return set(db.scalars(query))


def erase_messages(store: MetadataStore, node: NodeKey) -> None:
    step, warning = additions.step, additions.warning
    with store.write() as db:
        db.execute(warning.delete().where(warning.c.task_run_id.in_(_tasks(node))))
        db.execute(error_log.update().where(_is_about(error_log, node)).values(message=_ERASED, stacktrace=None))
        failed = matching(step, node_columns(node)) & step.c.status.not_in([str(each) for each in GOOD_STATUSES])
        db.execute(step.update().where(failed, step.c.message.is_not(None)).values(message=_ERASED))
    if store.engine.dialect.name == "sqlite":
        clear_free_pages(Path(store.label))


def clear_free_pages(path: Path) -> None:
    """Rewrite a SQLite file and its write-ahead log, which until then keep what was deleted."""
    with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
        db.execute("VACUUM")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _tasks(node: NodeKey) -> Select[tuple[str]]:
    own = additions.task.c
    tasks = select(own.task_run_id).join(task_run, task_run.c.task_run_id == own.task_run_id)
    return tasks.where(own.pipeline_name == node.pipeline, task_run.c.dataset == node.dataset).correlate(None)


def _is_about(table: Table, node: NodeKey) -> ColumnElement[bool]:
    runs = select(run.c.run_id).where(run.c.pipeline_name == node.pipeline)
    return (table.c.task_name == task_name(node)) & table.c.run_id.in_(runs)
