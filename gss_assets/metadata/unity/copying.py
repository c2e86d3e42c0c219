"""Copying Delta metadata, history included, into PostgreSQL: all of it or none."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, Table, inspect, select
from sqlalchemy.exc import DataError, IntegrityError

from gss_assets.errors import InputError, LoadError
from gss_assets.metadata import migrations, tables
from gss_assets.metadata.additions import ADDED_TABLES
from gss_assets.metadata.columns import UtcTimestamp
from gss_assets.metadata.configuration import as_deployed
from gss_assets.metadata.rows import Row, find_rows, primary_key, stored_column_names, update_rows
from gss_assets.metadata.store import MetadataStore

ON_CONFLICT = ("fail", "keep", "replace")


@dataclass(frozen=True)
class TableCopy:
    table: str
    in_source: int
    """Copies of one keyed row count once."""
    added: int
    same: int
    differing: int
    """Kept or replaced, as was asked."""
    in_target: int
    """Afterwards, with the rows that only the target has."""
    columns_left: tuple[str, ...]
    """Columns of the source that the metadata does not define."""


def copy_metadata(
    source: MetadataStore, target: MetadataStore, *, on_conflict: str = "fail", dry_run: bool = False
) -> list[TableCopy]:
    """Add the rows that `target` lacks. `on_conflict` is for a key that it has with other values."""
    if on_conflict not in ON_CONFLICT:
        raise InputError(f"on_conflict is {on_conflict!r}. Use one of: {', '.join(ON_CONFLICT)}.")
    if target.engine.dialect.name != "postgresql":
        raise InputError(f"The target is {target.label}. Metadata is copied into PostgreSQL only.")
    with source.read() as origin:
        if not migrations.has_tables(origin, source.schema):
            raise InputError(f"There are no metadata tables in {source.label}. Check the catalog and the schema.")
        migrations.pending(origin, source.schema)  # raises for tables of a newer version
        present = set(inspect(origin).get_table_names(source.schema))
        with target.write() as db:
            # Its advisory lock also makes a second copy wait, which would otherwise double the keyless rows.
            migrations.migrate(db, target.schema)
            known = (*tables.ORIGINAL_TABLES, *ADDED_TABLES)
            report = [_copy_table(origin, db, table, on_conflict) for table in known if table.name in present]
            if dry_run:
                db.rollback()
    return report


def _copy_table(origin: Connection, db: Connection, table: Table, on_conflict: str) -> TableCopy:
    rows, left = _source_rows(origin, as_deployed(origin, table))
    table = as_deployed(db, table)
    if table is tables.schema_version:
        # Each database has its own record of when it was set up.
        rows, on_conflict = list({row["version"]: row for row in rows}.values()), "keep"
    stored = find_rows(db, table)
    if table.primary_key:
        rows = _one_per_key(db, table, rows)
    lacking = _find_lacking(db, table, rows, stored)
    taken = {_key(table, row) for row in stored} if table.primary_key else set()
    differing = [row for row in lacking if _key(table, row) in taken]
    added = [row for row in lacking if _key(table, row) not in taken]
    if differing and on_conflict == "fail":
        raise InputError(
            f"{len(differing)} rows of {table.name} are in PostgreSQL with other values, such as "
            f"{primary_key(table, differing[0])}. Nothing was copied. Choose with --on-conflict keep or replace."
        )
    _write_rows(db, table, added, differing if on_conflict == "replace" else [])
    after = find_rows(db, table)
    missing = len(_find_lacking(db, table, rows, after)) - (len(differing) if on_conflict == "keep" else 0)
    if missing or len(after) != len(stored) + len(added):
        raise LoadError(
            f"{table.name} should have {len(stored) + len(added)} rows; it has {len(after)}, and {missing} rows do not "
            "read back as they were written. Nothing was copied. Stop whatever else writes to it, and try again."
        )
    return TableCopy(table.name, len(rows), len(added), len(rows) - len(lacking), len(differing), len(after), left)


def _source_rows(origin: Connection, table: Table) -> tuple[list[Row], tuple[str, ...]]:
    """An older layout may lack columns, which are then null."""
    names = {name.lower() for name in stored_column_names(origin, table)}
    shared = [column for column in table.c if column.name in names]
    rows = [
        dict.fromkeys(table.c.keys()) | {c.key: _storable(value) for c, value in zip(shared, row, strict=True)}
        for row in origin.execute(select(*shared))
    ]
    return rows, tuple(sorted(names - {column.name for column in shared}))


def _storable(value: object) -> object:
    return value.replace("\x00", "\\0") if isinstance(value, str) else value


def _one_per_key(db: Connection, table: Table, rows: Iterable[Row]) -> list[Row]:
    """The rows without repeats, since Delta enforces no keys. Differing rows of one key are refused."""
    kept: dict[Hashable, Row] = {}
    for row in rows:
        first = kept.setdefault(_key(table, row), row)
        if None in _key(table, row) or (first is not row and _content(db, table, first) != _content(db, table, row)):
            fault = "a row with a null key" if first is row else "rows that differ and share the key"
            raise InputError(
                f"The source's {table.name} has {fault}: {primary_key(table, row)}. Nothing was copied. "
                "Delete or correct the wrong row there, and try again."
            )
    return list(kept.values())


def _find_lacking(db: Connection, table: Table, rows: Iterable[Row], stored: Iterable[Row]) -> list[Row]:
    """Each stored row answers for one source row, since a keyless table may hold the same row twice."""
    unclaimed = Counter(_content(db, table, row) for row in stored)
    lacking = []
    for row in rows:
        unclaimed[content := _content(db, table, row)] -= 1
        if unclaimed[content] < 0:
            lacking.append(row)
    return lacking


def _key(table: Table, row: Row) -> tuple[object, ...]:
    return tuple(primary_key(table, row).values())


def _content(db: Connection, table: Table, row: Row) -> Hashable:
    """The row as PostgreSQL holds it: times on its clock, and numbers as text so that NaN equals itself."""
    values = []
    for column in table.c:
        value = row[column.key]
        if isinstance(value, datetime) and isinstance(column.type, UtcTimestamp):
            value = column.type.process_bind_param(value, db.dialect)
        values.append(repr(value + 0.0) if isinstance(value, float) else value)
    return tuple(values)


def _write_rows(db: Connection, table: Table, added: list[Row], replaced: Iterable[Row]) -> None:
    try:
        if added:
            db.execute(table.insert(), added)
        for row in replaced:
            update_rows(db, table, primary_key(table, row), row)
    except (IntegrityError, DataError) as error:
        raise InputError(
            f"PostgreSQL refused a row of {table.name}: {str(error.orig).splitlines()[0]}. Nothing was copied. "
            "Correct that row in the source, and try again."
        ) from None
