"""Numbered migrations. They only add, so that gss-bi-udfs keeps working on the same database."""

from dataclasses import dataclass

from sqlalchemy import Connection, Index, Table, func, inspect, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.schema import CreateIndex, CreateSchema, CreateTable

from gss_assets.errors import InputError
from gss_assets.metadata.additions import ADDED_INDEXES, ADDED_TABLES
from gss_assets.metadata.rows import insert_if_absent
from gss_assets.metadata.tables import ORIGINAL_TABLES, schema_version
from gss_assets.model.clock import now

_PREFIX = "gss-assets."
INSUFFICIENT_PRIVILEGE, _LOCK_NOT_AVAILABLE = "42501", "55P03"


@dataclass(frozen=True)
class Migration:
    number: int
    description: str
    tables: tuple[Table, ...] = ()
    indexes: tuple[Index, ...] = ()

    @property
    def version(self) -> str:
        return f"{_PREFIX}{self.number}"


MIGRATIONS = (
    Migration(1, "The tables of gss-bi-udfs, where missing", ORIGINAL_TABLES),
    Migration(2, "Contracts, locks, executions and history indexes", ADDED_TABLES, ADDED_INDEXES),
)


def sql_state(error: DBAPIError) -> str | None:
    """PostgreSQL's error code, from either of its drivers."""
    return getattr(error.orig, "pgcode", None) or getattr(error.orig, "sqlstate", None)


def has_tables(db: Connection, schema: str | None) -> bool:
    """Whether either library has ever set this schema up."""
    return inspect(db).has_table(schema_version.name, schema)


def pending(db: Connection, schema: str | None) -> list[Migration]:
    applied = set(db.scalars(select(schema_version.c.version))) if has_tables(db, schema) else set()
    known = {migration.version for migration in MIGRATIONS}
    if newer := sorted(version for version in applied - known if version.startswith(_PREFIX)):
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
        db.execute(select(func.pg_advisory_xact_lock(func.hashtext(f"{_PREFIX}{schema}"))))
        db.exec_driver_sql("SET LOCAL lock_timeout = '30s'")
    if schema is not None and not inspect(db).has_schema(schema):
        db.execute(CreateSchema(schema))
    due = pending(db, schema)
    present = set(inspect(db).get_table_names(schema))
    for migration in due:
        created = [table for table in migration.tables if table.name not in present]
        for table in created:
            db.execute(CreateTable(table))
        if db.dialect.name in ("postgresql", "sqlite"):
            for index in migration.indexes:
                db.execute(CreateIndex(index, if_not_exists=True))
        record = {"version": migration.version, "applied_ts": now(), "description": migration.description}
        db.execute(schema_version.insert(), record | {"modified_tables": ", ".join(table.name for table in created)})
    return due
