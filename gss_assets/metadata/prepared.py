"""Queries that PostgreSQL plans once for each connection. To plan a lookup by name costs more than to run it."""

from typing import Any

from sqlalchemy import (
    BindParameter,
    CompoundSelect,
    Connection,
    Executable,
    Select,
    cast,
    literal_column,
    select,
    text,
)
from sqlalchemy.pool import ConnectionPoolEntry
from sqlalchemy.sql.visitors import replacement_traverse

_PREPARED = "gss_prepared"
Lookup = Select[*tuple[Any, ...]] | CompoundSelect[*tuple[Any, ...]]


def allow_preparing(connection: Any, entry: ConnectionPoolEntry) -> None:
    """For a new psycopg2 connection of our own, unless a pooler may give each transaction another session."""
    with connection, connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        # A pooler, such as PgBouncer, greets a client with a process id that it has made up.
        if cursor.fetchone()[0] == connection.info.backend_pid:
            entry.info[_PREPARED] = {}


def prepared(db: Connection, query: Lookup) -> Executable:
    """What to execute in place of a query that is built once, and whose one parameter is `name`."""
    known: dict[Lookup, Executable] | None = db.info.get(_PREPARED)
    if known is None:
        return query
    if query not in known:
        statement = f"gss_{len(known)}"
        db.exec_driver_sql(f"PREPARE {statement} AS {_spelled(db, query)}")
        known[query] = text(f"EXECUTE {statement}(:name)").columns(*query.subquery().c)
    return known[query]


def _spelled(db: Connection, query: Lookup) -> str:
    def placeholder(element: Any, **_: Any) -> Any:
        return literal_column("$1") if isinstance(element, BindParameter) and element.key == "name" else None

    # Without the casts, the statement would fail once someone had changed a column's type.
    typed = select(*(cast(column, column.type) for column in query.subquery().c))
    numbered: Any = replacement_traverse(typed, {}, placeholder)
    schemas, literals = db.get_execution_options()["schema_translate_map"], {"literal_binds": True}
    compiled = numbered.compile(db, schema_translate_map=schemas, render_schema_translate=True, compile_kwargs=literals)
    return str(compiled)
