"""What a backfill may do to a past day: fill it, or read it again as of that day, but never lose its rows."""

from datetime import UTC, date, datetime, time, timedelta

from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.lifecycle.work import Work
from gss_assets.metadata.tasks import last_loaded_for
from gss_assets.model.estate import Node
from gss_assets.model.outcome import Action, Counts, Outcome
from gss_assets.planning.dates import selects_by_date
from gss_assets.settings import current_settings

_ALWAYS = datetime.max.replace(tzinfo=UTC)


def keep_stored_day(work: Work, lake: Lake, table: LakeTable | None) -> Outcome | None:
    """The skip of a backfill that would put later rows in the place of a stored snapshot."""
    request, day = work.request, work.request.snapshot_date
    if not (request.is_backfill and request.is_for_other_date) or work.node.load is None:
        return None
    if (since := _later_rows_since(work, lake, work.node, day)) is None:
        return None
    if table is None or day not in table.snapshot_dates():
        work.warn(f"Its source cannot be read as of {day}, so that day is filled with later rows.")
        return None
    if request.force or since < (_loaded_afterwards(work, work.node, day) or _end_of(day)):
        return None
    explanation = (
        f"The stored snapshot of {day} is kept, because its source cannot be read as of that day. "
        "To replace it with today's rows, use --force."
    )
    details: dict[str, str | int] = {"explanation": explanation, "rows_kept": table.count(day)}
    return Outcome(Action.SKIP_UNCHANGED, "stored_snapshot_kept", Counts(), details=details)


def _later_rows_since(work: Work, lake: Lake, node: Node, day: date) -> datetime | None:
    """When rows from after `day` last got into what the node reads for that day. None if they never did."""
    from gss_assets.sql.lineage import reads_more_than_the_lake, tables_read

    load = node.load
    if load is None:
        return None
    by_date = selects_by_date(work.estate, load)
    if load.sql is None or reads_more_than_the_lake(load.sql, load.dialect):
        return None if by_date else _ALWAYS
    moments = []
    for name in tables_read(load.sql, load.dialect):
        table = lake.open(name)
        if not table.is_snapshot:
            if not by_date:
                return _ALWAYS
        elif (seen := table.snapshot_as_of(day)) and (writer := _writer(work, name)) and writer is not node:
            # A gap that was filled afterwards is no more of its day than the source is.
            filled = _loaded_afterwards(work, writer, seen)
            if filled and (later := _later_rows_since(work, lake, writer, seen)):
                moments.append(min(filled, later))
    return max(moments, default=None)


def _writer(work: Work, table: str) -> Node | None:
    nodes = work.estate.nodes.values()
    return next((node for node in nodes if (node.target_table or "").casefold() == table.casefold()), None)


def _loaded_afterwards(work: Work, node: Node, day: date) -> datetime | None:
    with work.store.read() as db:
        return last_loaded_for(db, node.key, day)


def _end_of(day: date) -> datetime:
    return datetime.combine(day + timedelta(days=1), time.min, current_settings().timezone)
