"""What a load for a date that is not today's will do to its table, said before it does."""

from datetime import date

from gss_assets import settings
from gss_assets.lake.tables import LakeTable
from gss_assets.lifecycle.work import Work
from gss_assets.model.names import SNAPSHOT_COLUMN
from gss_assets.model.request import LoadRequest
from gss_assets.planning.commands import full_refresh_command, run_command, undo_command
from gss_assets.planning.dates import depends_on_date, names_the_date
from gss_assets.sources.base import Source


def warn_of_other_date(source: Source, table: LakeTable | None) -> None:
    """Warn of the harm, with the way back, and note on the work any dependence on the date that only the lake shows."""
    work = source.work
    if not work.request.is_for_other_date or work.node.load is None:
        return
    day, load, lake = work.request.snapshot_date, work.load, source.environment.lake
    rules, is_future = load.write.rules, day > settings.today()
    dated_inputs = [] if load.source else [_follows_the_date(source, name) for name in source.lineage()]
    if any(dated_inputs) or (is_future and rules.keeps_versions):
        work.trace.other_date = day
    if work.trace.other_date is None:
        return
    opened = f"deltalake.DeltaTable({lake.location(load.target)!r})"
    undo = undo_command(work.lock.execution_id or work.run_id, "the wrong date", "--only", work.node.key.dataset)
    restore = f"`{undo}`" if table else None
    loaded = table.snapshot_dates() if table and not work.request.full_refresh else []
    if rules.copy_per_day and day in loaded and (is_future or day < loaded[-1]):
        is_read_as_of_then = names_the_date(work.estate, load) or (dated_inputs and all(dated_inputs))
        if is_future or not is_read_as_of_then:
            work.warn(
                f"This replaces the snapshot of {day} in {load.target} with the rows that its source holds today"
                f"{', and that date is in the future' if is_future else ''}. To get the old one back, run {restore} "
                "before the next load, and before `gss maintain` removes its files."
            )
    elif is_future:
        work.warn(f"{day} is in the future. {_future_harm(work, opened, restore)}")
    elif table and work.node.holds_one_state and not rules.keeps_versions and (later := _last_date(work)) > day:
        work.warn(
            f"This takes {load.target} back in time: it was loaded for {later}, and is now built for {day}. "
            f"To bring it and its descendants back, run `{run_command(work.group)}` with no --snapshot-date."
        )


def _follows_the_date(source: Source, table: str) -> bool:
    estate = source.work.estate
    writers = (node for node in estate.nodes.values() if (node.target_table or "").casefold() == table.casefold())
    return source.environment.lake.open(table).is_snapshot or any(depends_on_date(estate, node) for node in writers)


def _future_harm(work: Work, opened: str, restore: str | None) -> str:
    day, target, rules = work.request.snapshot_date, work.load.target, work.load.write.rules
    if rules.copy_per_day:
        predicate = f"{SNAPSHOT_COLUMN} = '{day}'"
        return (
            f"{target} gets a snapshot of that date, which readers of the newest one will take for the present. "
            f"To remove it, run {opened}.delete({predicate!r})."
        )
    if work.node.holds_one_state and not rules.keeps_versions:
        run = run_command(work.group)
        return f"{target} is built for that date. To bring it back, run `{run}` with no --snapshot-date."
    harm = (
        "will refuse changes of any earlier date once it has one of that" if rules.keyed else "gains that date's rows"
    )
    rebuild = full_refresh_command(work.node.key.dataset, group=work.group, discard_history=True)
    undo = f"run {restore} before the next load. Or, giving up its history, " if restore else ""
    return f"{target} {harm}. To undo that, {undo}run `{rebuild}`."


def _last_date(work: Work) -> date:
    last = work.last_load
    if last and last.other_date:
        return last.other_date
    return LoadRequest.from_json(last.request_json).snapshot_date if last and last.request_json else date.min
