"""Applies the migrations that a database lacks."""

import sqlalchemy as sa
from sqlalchemy import DDL, Connection, Table, func, inspect, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.schema import CreateColumn, CreateSchema, CreateTable

from gss_assets.errors import InputError
from gss_assets.metadata.rows import insert_if_absent, stored_column_names
from gss_assets.metadata.schema_history import MIGRATIONS, PREFIX, Migration, tables_in
from gss_assets.metadata.tables import schema_version
from gss_assets.model.clock import now

INSUFFICIENT_PRIVILEGE, _LOCK_NOT_AVAILABLE = "42501", "55P03"


def sql_state(error: DBAPIError) -> str | None:
    """PostgreSQL's error code, from either of its drivers."""
    return getattr(error.orig, "pgcode", None) or getattr(error.orig, "sqlstate", None)


def has_tables(db: Connection, schema: str | None) -> bool:
    """Whether either library has ever set this schema up."""
    return inspect(db).has_table(schema_version.name, schema)


def pending(db: Connection, schema: str | None) -> list[Migration]:
    applied = set(db.scalars(select(schema_version.c.version))) if has_tables(db, schema) else set()
    known = {migration.version for migration in MIGRATIONS}
    if newer := sorted(version for version in applied - known if version.startswith(PREFIX)):
        raise InputError(f"The metadata has migration {newer[-1]}, which this version predates. Upgrade gss-assets.")
    return [migration for migration in MIGRATIONS if migration.version not in applied]


def note_version(db: Connection, version: str) -> None:
    """Record the version that a notebook's initialiser was given."""
    note = {"version": version, "applied_ts": now(), "description": "Set up from a notebook"}
    insert_if_absent(db, schema_version, note)


def migrate(db: Connection, schema: str | None) -> list[Migration]:
    try:
        return _migrate(db, schema)
    except DBAPIError as error:
        code = sql_state(error)
        if code == INSUFFICIENT_PRIVILEGE:
            remedy = "Run `gss init` as the role that owns the tables."
        elif code == _LOCK_NOT_AVAILABLE:
            remedy = "Another session is writing to them; run `gss init` again when it has committed."
        else:
            raise
        raise InputError(f"The metadata tables were left as they were: {str(error.orig).strip()}. {remedy}") from None


def _migrate(db: Connection, schema: str | None) -> list[Migration]:
    if db.dialect.name == "postgresql":
        db.execute(select(func.pg_advisory_xact_lock(func.hashtext(f"{PREFIX}{schema}"))))
        db.exec_driver_sql("SET LOCAL lock_timeout = '30s'")
    if schema is not None and not inspect(db).has_schema(schema):
        db.execute(CreateSchema(schema))
    due = pending(db, schema)
    for migration in due:
        changed = ", ".join(_apply(db, schema, migration))
        record = {"version": migration.version, "applied_ts": now(), "description": migration.description}
        db.execute(schema_version.insert(), record | {"modified_tables": changed})
    return due


def _apply(db: Connection, schema: str | None, migration: Migration) -> list[str]:
    """Add what is not there yet, since Delta cannot roll back half a migration. Returns the tables that changed."""
    present = set(inspect(db).get_table_names(schema))
    created = [table for table in tables_in(migration.tables) if table.name not in present]
    for table in created:
        db.execute(CreateTable(table))
    statements = []
    for table in (widened := tables_in(migration.columns)):
        stored = stored_column_names(db, table)
        lacking = [CreateColumn(column).compile(db) for column in table.c if column.name not in stored]
        statements += [(table, f"ALTER TABLE %(fullname)s ADD COLUMN {column}") for column in lacking]
    target = "%(fullname)s" if schema else "%(table)s"  # SQLite takes no schema in CREATE INDEX
    for name, on, rest in migration.indexes if db.dialect.name in ("postgresql", "sqlite") else ():
        statements.append((Table(on, sa.MetaData()), f"CREATE INDEX IF NOT EXISTS {name} ON {target} {rest}"))
    for table, statement in statements:
        db.execute(DDL(statement).against(table))  # type: ignore[no-untyped-call]
    return [table.name for table in (*created, *widened)]
