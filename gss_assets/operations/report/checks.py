"""What `data_quality` says: checks over time, and comparisons of tables with their sources."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, partial

from sqlalchemy import Connection, func, select

from gss_assets.metadata.tables import data_quality, run
from gss_assets.model.checks import VERIFY_CHECK
from gss_assets.model.estate import Estate
from gss_assets.model.names import NodeKey
from gss_assets.operations.report.period import COLUMN, Period
from gss_assets.operations.report.tallies import Tally

RESULTS = ("failed", "quarantined", "warned", "other", "passed")
"""Worst first."""
BROKEN = RESULTS[:3]
# gss-bi-udfs leaves the status to each notebook.
_BEGINNINGS = {
    "failed": ("FAIL", "ERROR"),
    "quarantined": ("QUARANTINE",),
    "warned": ("WARN",),
    "passed": ("PASS", "OK", "SUCCE"),
}
_row = data_quality.c


@cache
def _result_of(status: str | None) -> str:
    return next((result for result, words in _BEGINNINGS.items() if (status or "").upper().startswith(words)), "other")


def _node_named(estate: Estate, task_name: str | None, pipeline: str | None) -> NodeKey:
    """Its pipeline is empty when several have that dataset and the row does not say which."""
    if task_name == pipeline and pipeline and NodeKey(pipeline, "") in estate.nodes:
        return NodeKey(pipeline, "")
    homes = estate.nodes_by_dataset.get(task_name or "", [])
    return homes[0] if task_name and len(homes) == 1 else NodeKey(pipeline or "", task_name or "")


@dataclass
class CheckHistory:
    node: NodeKey
    name: str
    last_seen: datetime
    last_result: str
    tally: Tally = field(default_factory=Tally)
    quarantined: Tally = field(default_factory=Tally)
    """Rows, where `tally` counts results."""

    @property
    def is_broken(self) -> bool:
        return self.last_result in BROKEN


def check_histories(db: Connection, estate: Estate, period: Period) -> list[CheckHistory]:
    """Every check that ran in the period: those that are broken now first, then those broken most often."""
    facts = _row.task_name, run.c.pipeline_name, _row.check_name, _row.status
    totals = func.count(), func.sum(_row.metric_value), func.max(_row.created_ts)
    query = (
        select(*facts, period.column_of(_row.created_ts), *totals)
        .select_from(data_quality.outerjoin(run, run.c.run_id == _row.run_id))
        .where(_row.created_ts >= period.since, func.coalesce(_row.check_name, "") != VERIFY_CHECK)
        .group_by(*facts, COLUMN)
    )
    node_named, found = cache(partial(_node_named, estate)), dict[tuple[NodeKey, str], CheckHistory]()
    for task_name, pipeline, name, status, column, count, value, moment in db.execute(query).all():
        key, result = (node_named(task_name, pipeline), name or "unnamed"), _result_of(status)
        check = found.get(key) or found.setdefault(key, CheckHistory(*key, moment, result))
        if moment > check.last_seen:
            check.last_seen, check.last_result = moment, result
        check.tally.add(column, result, count)
        if result == "quarantined":
            check.quarantined.add(column, result, round(value or 0))
    return sorted(
        found.values(),
        key=lambda check: (RESULTS.index(check.last_result), -check.tally.total(*BROKEN), check.node, check.name),
    )


@dataclass(frozen=True)
class LastVerification:
    node: NodeKey
    result: str
    """`differs`, `repaired` or `equal`."""
    rows: float | None
    moment: datetime


def last_verifications(db: Connection, estate: Estate) -> list[LastVerification]:
    """Each table's newest comparison, however old, and those that differ first.

    A comparison names no pipeline, so a name that several pipelines use gives that many of its newest.
    """
    rank = func.row_number().over(partition_by=_row.task_name, order_by=_row.created_ts.desc())
    facts = _row["task_name", "status", "metric_value", "created_ts"]
    ranked = (
        select(*facts, rank.label("rank"))
        .where(_row.check_name == VERIFY_CHECK, _row.created_ts.is_not(None))
        .subquery()
    )
    homes = defaultdict(lambda: 1, {name: len(keys) for name, keys in estate.nodes_by_dataset.items() if name})
    found = []
    for name, status, rows, moment, place in db.execute(
        select(ranked).where(ranked.c.rank <= max([1, *homes.values()]))
    ):
        if place <= homes[name]:
            result = "differs" if _result_of(status) != "passed" else "repaired" if rows else "equal"
            found.append(LastVerification(_node_named(estate, name, None), result, rows, moment))
    return sorted(found, key=lambda each: (each.result != "differs", -(each.rows or 0), each.node))
