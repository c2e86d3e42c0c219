"""Checks a load and has its write mode work out the commit. Nothing is written here."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta

import pyarrow as pa

from gss_assets.errors import LoadError
from gss_assets.lake.columns import find_column, spell_type, widened
from gss_assets.lake.modes.base import WriteMode
from gss_assets.lake.plan import INCOMING, STORED, TableChange, WritePlan, count
from gss_assets.lake.quality import Screening, enforce, judge_size, screen_rows
from gss_assets.lake.subsets import near_slices
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.model.checks import Check, CheckResult
from gss_assets.model.clock import zone_named
from gss_assets.model.outcome import Counts
from gss_assets.sql.quoting import listed, quote


def window_condition(plan: WritePlan, schema: pa.Schema) -> str | None:
    """Selects the window's rows, in SQL that DuckDB and deltalake both read. None without a window column."""
    if plan.window is None or plan.write.window_column is None:
        return None
    field = schema.field(find_column(plan.write.window_column, schema.names, "window_column"))
    column, first, last = quote(field.name), plan.window.date_from, plan.window.date_to
    if pa.types.is_date(field.type):
        return f"{column} >= '{first}' AND {column} <= '{last}'"
    if not pa.types.is_timestamp(field.type):
        raise LoadError(f"window_column {field.name} is {spell_type(field.type)}. Name a date or timestamp column.")
    before_end = f" AND {column} < '{_midnight(last + timedelta(days=1), plan.zone)}'" if last < date.max else ""
    return f"{column} >= '{_midnight(first, plan.zone)}'{before_end}"


def plan_commit(lake: Lake, mode: WriteMode, rows: int) -> TableChange:
    """The commit that loads the `rows` rows of INCOMING. Raises ChecksFailed when a check refuses it."""
    plan, table = mode.plan, mode.table
    _refuse_unfit_load(mode)
    _define_stored(mode)
    unseen, its_rows = mode.rows_to_check(rows)
    own = replace(plan, checks=tuple(check for check in plan.checks if not _sees_whole_table(plan, check)))
    screening = screen_rows(mode.session, lake, own, mode.schema, unseen, its_rows, lambda: _staying_rows(mode, unseen))
    judged = (*screening.results, *_judge_whole_table(lake, mode), *_judge_size(mode, screening))
    by_label = {result.label: result for result in judged}
    results = tuple(by_label[check.label] for check in plan.checks if check.label in by_label)
    enforce(plan.target, results)
    change = mode.change(screening.accepted, screening.accepted_rows)
    if table is None and change.operation == "none":
        change = replace(change, operation="append")
    inserted, updated = change.counts.rows_inserted or 0, change.counts.rows_updated or 0
    deleted = change.counts.rows_deleted or 0
    total = (table.count() if table else 0) + inserted - deleted
    return replace(
        change,
        counts=Counts(rows, inserted + updated, inserted, updated, deleted, total),
        quarantined=screening.quarantined,
        checks=results,
        is_keyed=bool(plan.write.keys),
        warnings=(*change.warnings, *_column_changes(mode, change)),
    )


def _staying_rows(mode: WriteMode, accepted: str) -> str | None:
    """The rows that readers see now and will still see after the load."""
    return mode.staying_rows(accepted) if mode.table else None


def _sees_whole_table(plan: WritePlan, check: Check) -> bool:
    """A load of some slices stands for a rebuild. The rows that stay have passed whatever quarantines."""
    return plan.slices is not None and check.judges_rows and check.on_failure != "quarantine"


def _judge_whole_table(lake: Lake, mode: WriteMode) -> tuple[CheckResult, ...]:
    if not (checks := tuple(check for check in mode.plan.checks if _sees_whole_table(mode.plan, check))):
        return ()
    columns, staying = listed(mode.schema.names), _staying_rows(mode, INCOMING)
    others = f" UNION ALL SELECT {columns} FROM {staying}" if staying else ""
    mode.session.define(whole := "gss_whole", f"SELECT {columns} FROM {INCOMING}{others}")
    plan, size = replace(mode.plan, checks=checks), count(mode.session, whole)
    return screen_rows(mode.session, lake, plan, mode.schema, whole, size, lambda: None).results


def _judge_size(mode: WriteMode, screening: Screening) -> list[CheckResult]:
    checks = [check for check in mode.plan.checks if not check.judges_rows]
    if not (checks and mode.plan.is_last_part):
        return []
    after = mode.size_of(screening.accepted, screening.accepted_rows)
    if staying := _staying_rows(mode, screening.accepted):
        after += count(mode.session, staying)
    before = mode.plan.size_before_load
    if before is None and mode.table:
        before = mode.size_before(mode.table)
    return [judge_size(check, before, after) for check in checks]


def _define_stored(mode: WriteMode) -> None:
    """The table as it stands, with nulls for the columns that it does not have yet."""
    table, loaded = mode.table, mode.schema.names
    have = table.schema if table else pa.schema([])
    columns = []
    for field in widened(widened(have, mode.schema), mode.added_columns):
        name = quote(field.name)
        null = f"n.{name}" if field.name in loaded else f"CAST(NULL AS {spell_type(field.type)})"
        columns.append(f"t.{name}" if field.name in have.names else f"{null} AS {name}")
    rows = f"(SELECT * FROM {INCOMING} WHERE FALSE) n"
    if table:
        mode.session.attach("gss_table", _rows_needed(mode.plan, table))
        rows = "gss_table t" + ("" if set(loaded) <= set(have.names) else f" LEFT JOIN {rows} ON TRUE")
    mode.session.define(STORED, f"SELECT {', '.join(columns)} FROM {rows}")


def _rows_needed(plan: WritePlan, table: LakeTable) -> LakeTable:
    """Only checks look at the slices that stay."""
    if plan.slices is None or plan.checks:
        return table
    return near_slices(table, find_column(plan.slices.column, table.schema.names, "a slice"), plan.slices)


def _refuse_unfit_load(mode: WriteMode) -> None:
    plan, table, write = mode.plan, mode.table, mode.plan.write
    # Keys and checks add working columns, for which a load's own would be mistaken.
    taken = [name for name in mode.schema.names if name.casefold().startswith("_gss_")]
    if taken and (write.keys or plan.checks):
        raise LoadError(f"Column {taken[0]} starts with _gss_, which is reserved. Rename it in a query.")
    if plan.window and not write.keys and not (write.rules.windows and mode.window):
        raise LoadError(
            f"A windowed load of {plan.target} would lose or double rows. It needs write mode merge, or "
            "append or overwrite with `window_column`."
        )
    if table and not mode.suits(table):
        raise written_in_another_mode(plan, table)


def written_in_another_mode(plan: WritePlan, table: LakeTable) -> LoadError:
    return LoadError(
        f"{plan.target} was written in another mode, and write mode {plan.write.mode} would damage it. "
        f"Restore the mode, name a new target, or remove {table.location} to start again."
    )


def _column_changes(mode: WriteMode, change: TableChange) -> Iterator[str]:
    table = mode.table
    if table is None or mode.plan.replaces_table or mode.plan.comparing:
        return
    written = widened(mode.schema, mode.added_columns).names
    if missing := [name for name in table.schema.names if name not in written and not mode.plan.columns.excludes(name)]:
        yield f"The load has no column {', '.join(missing)}; new rows are null there."
    added = [name for name in change.schema_after(table).names if name not in table.schema.names]
    added = [name for name in added if name in mode.schema.names]
    # A keyed load of the whole source has just given each of its rows the new values.
    if added and table.count() and (mode.plan.is_partial or not mode.plan.write.keys):
        yield (
            f"The table gained the column {', '.join(added)}; older rows are null there. "
            "To read them again with it, run with --full-refresh."
        )


def _midnight(day: date, zone: str) -> str:
    # The first day cannot be shifted to UTC, and nothing precedes it.
    return datetime.combine(day, time(), zone_named(zone) if day > date.min else UTC).astimezone(UTC).isoformat()
