"""Finds a commit that was made but never confirmed, so that the next load repeats nothing."""

import hashlib
from itertools import islice

from gss_assets.lake.columns import describe
from gss_assets.lake.stamp import Stamp
from gss_assets.lake.tables import LakeTable
from gss_assets.lifecycle.work import Work
from gss_assets.model.outcome import Outcome
from gss_assets.model.watermark import Watermark

# Loads for other dates may have come between a crashed append and its rerun.
_APPENDS_SEARCHED = 100


def node_name(work: Work) -> str:
    return f"{work.node.key.pipeline}::{work.node.key.dataset}"


def new_stamp(
    work: Work, lower: Watermark | None = None, upper: Watermark | None = None, fingerprint: str | None = None
) -> Stamp:
    windowed = work.request.window is not None
    bounds = (lower.text if lower else None, upper.text if upper else None)
    return Stamp(node_name(work), work.task_run_id, _request_hash(work), windowed, *bounds, fingerprint)


def last_stamp(work: Work, table: LakeTable | None) -> Stamp | None:
    return next(table.stamps(node_name(work)), None) if table else None


def is_unconfirmed(work: Work, stamp: Stamp) -> bool:
    return stamp.task_run_id is not None and work.is_unconfirmed(stamp.task_run_id)


def recovered_append(work: Work, table: LakeTable | None, fingerprint: str | None = None) -> Outcome | None:
    """The outcome of this very append, when an earlier attempt committed it. Other write modes are safe to repeat.

    A file is the same append when it has the same content; anything else, when it serves the same request.
    """
    if table is None or work.request.window is not None:
        return None
    recent = islice(table.stamps(node_name(work)), _APPENDS_SEARCHED)
    same = (s for s in recent if (s.fingerprint == fingerprint if fingerprint else s.request == _request_hash(work)))
    stamp = next(same, None)
    if stamp is None or not is_unconfirmed(work, stamp):
        return None
    work.trace.recovered_task_id = stamp.task_run_id
    return Outcome(
        counts=stamp.counts,
        output=table.name,
        columns=describe(table.schema),
        warnings=(f"Task {stamp.task_run_id} committed these rows before it failed, so they were not appended again.",),
    )


def _request_hash(work: Work) -> str:
    """A parameter may be a secret, and whoever can read the table can read its log."""
    return hashlib.sha256(work.request.identity.encode()).hexdigest()
