"""Each node's newest loads, and those of them that left its usual range."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, partial
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, FromClause, Row, case, func, literal, select, true

from gss_assets.metadata.additions import task_moment
from gss_assets.metadata.tables import run, task_run
from gss_assets.metadata.tasks import BULK_TASK_SOURCE, IDENTITY, IS_UNDONE, find_owner, name_table
from gss_assets.model.estate import Estate
from gss_assets.model.names import WHOLE_PIPELINE, NodeKey
from gss_assets.model.outcome import Status
from gss_assets.model.request import REPAIR, WINDOWED

JUDGED_LOADS = 30
EARLIER_LOADS = 20
FEWEST_EARLIER_LOADS = 5
_KEPT_LOADS = JUDGED_LOADS + EARLIER_LOADS
_LONG_AGO = datetime(1971, 1, 1, tzinfo=UTC)
# Reading a time is dear, and the start is needed only to find a duration that was not recorded.
_UNTIMED_START = case((task_run.c.duration_ms.is_(None) & task_run.c.end_ts.is_not(None), task_run.c.start_ts))
# For each measure, the least change that is worth a look: as a share of the usual value, and in its own unit.
_LEAST_CHANGE = {"seconds": (0.5, 5), "rows": (0.25, 5)}


class LoadSample(NamedTuple):
    moment: datetime
    seconds: float | None
    rows: int | None


Samples = Mapping[NodeKey, Sequence[LoadSample]]


def recent_loads(db: Connection, estate: Estate) -> Samples:
    """Each node's newest loads, oldest first, without backfills, repairs and undone loads."""
    names_by_homes = defaultdict(list)
    for name, homes in estate.nodes_by_dataset.items():
        names_by_homes[len(homes)].append(name)
    owner, found = cache(partial(find_owner, estate)), defaultdict(list)
    for home_count, names in names_by_homes.items():
        for row in _newest_successes(db, names, home_count * _KEPT_LOADS):
            dataset, declared, run_name, task_name, moment, started, milliseconds, rows = row
            measured = started and (moment - started).total_seconds()
            sample = LoadSample(moment, measured if milliseconds is None else milliseconds / 1000, rows)
            found[owner(dataset or "", declared, run_name, task_name)].append(sample)
    return {key: sorted(loads, key=attrgetter("moment"))[-_KEPT_LOADS:] for key, loads in found.items()}


def _newest_successes(db: Connection, names: list[str], count: int) -> Iterator[Row[*tuple[Any, ...]]]:
    """The index gives each name's newest, so the cost does not grow with the history."""
    listed = name_table(db.dialect.name)
    assert listed is not None
    other = task_run.alias()
    moment = func.coalesce(other.c.end_ts, other.c.start_ts)
    dated = (
        select(moment).where(_is_load(other), moment.is_not(None)).order_by(moment.desc()).offset(count - 1).limit(1)
    )
    loads = (
        select(
            *IDENTITY,
            task_moment.label("moment"),
            _UNTIMED_START.label("started"),
            *task_run.c["duration_ms", "rows_out"],
        )
        .select_from(BULK_TASK_SOURCE)
        .where(_is_load(task_run), ~IS_UNDONE, func.coalesce(run.c.load_mode, "") != WINDOWED)
    )

    def oldest(same_name: ColumnElement[bool]) -> ColumnElement[datetime]:
        return func.coalesce(dated.where(same_name).scalar_subquery(), literal(_LONG_AGO, task_moment.type))

    if db.dialect.name == "postgresql":
        newest = loads.where(task_run.c.dataset == listed.c.value, task_moment.is_not(None))
        probe = newest.order_by(task_moment.desc()).limit(count).correlate(listed).lateral()
        named = select(probe).select_from(listed.join(probe, true()))
    else:  # SQLite has no lateral join
        bounds = select(listed.c.value, oldest(other.c.dataset == listed.c.value).label("oldest"))
        start = bounds.cte("bounds").prefix_with("MATERIALIZED").c
        named = loads.where(task_run.c.dataset == start.value, task_moment >= start.oldest)
    yield from db.execute(named, {"names": names}).all()
    if WHOLE_PIPELINE in names:
        yield from db.execute(
            loads.where(task_run.c.dataset.is_(None), task_moment >= oldest(other.c.dataset.is_(None)))
        )


def _is_load(tasks: FromClause) -> ColumnElement[bool]:
    return (tasks.c.status == Status.SUCCESS.value) & func.coalesce(tasks.c.load_mode, "").not_in((WINDOWED, REPAIR))


@dataclass(frozen=True)
class UnusualLoad:
    """A node's newest load that left its usual range by one measure."""

    node: NodeKey
    measure: str
    moment: datetime
    low: float
    high: float
    values: list[float]
    """Of its recent loads, oldest first."""
    places: list[int]
    """Which of those were unusual."""

    @property
    def value(self) -> float:
        return self.values[self.places[-1]]


def unusual_loads(samples: Samples, since: datetime) -> list[UnusualLoad]:
    """The loads since then whose time or rows left their node's usual range, newest first."""
    found = (_unusual(key, measure, loads, since) for key, loads in samples.items() for measure in _LEAST_CHANGE)
    return sorted(filter(None, found), key=attrgetter("moment"), reverse=True)


def _unusual(key: NodeKey, measure: str, loads: Sequence[LoadSample], since: datetime) -> UnusualLoad | None:
    known = [load for load in loads if getattr(load, measure) is not None]
    values = [getattr(load, measure) for load in known]
    share, least = _LEAST_CHANGE[measure]
    ranges = {}
    for place in range(max(FEWEST_EARLIER_LOADS, len(values) - JUDGED_LOADS), len(values)):
        if known[place].moment < since:
            continue
        earlier = sorted(values[max(place - EARLIER_LOADS, 0) : place])
        # The extremes are left out, so that one odd load does not hide the next.
        trimmed = round((len(earlier) - 1) / 10)
        low, high = earlier[trimmed], earlier[-1 - trimmed]
        if low <= values[place] <= high:
            continue
        margin = max(1.5 * (high - low), share * earlier[len(earlier) // 2], least)
        # A wide range has a margin that reaches below zero, and a collapse must still show.
        if not min(max(low - margin, low / 4), low - least) <= values[place] <= high + margin:
            ranges[place] = low, high
    if not ranges:
        return None
    return UnusualLoad(key, measure, known[max(ranges)].moment, *ranges[max(ranges)], values, list(ranges))
