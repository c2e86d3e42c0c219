"""A notebook's own PostgreSQL connection, used without closing it or leaving it in a transaction."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.postgresql.psycopg2 import PGDialect_psycopg2

from gss_assets.errors import InputError

# libpq's transaction states, the same in both drivers.
_IN_TRANSACTION, _IN_FAILED_TRANSACTION = 2, 3


class BorrowedPsycopg2(PGDialect_psycopg2):
    supports_statement_cache = True

    def on_connect(self) -> None:
        """The stock dialect would change how the owner's connection reads UUIDs."""


registry.register("postgresql.gss_borrowed", __name__, BorrowedPsycopg2.__name__)


def borrowed_engine(connection: Any) -> sa.Engine:
    """An engine over one psycopg 3 or psycopg2 connection, autocommit or not."""
    if not hasattr(connection, "cursor") or not hasattr(getattr(connection, "info", None), "transaction_status"):
        raise InputError(
            f"The metadata connection is a {type(connection).__name__}. "
            "Pass an open psycopg or psycopg2 connection, or give the DSN instead."
        )
    loan = _BorrowedConnection(connection)
    url = "postgresql+psycopg://" if loan.is_psycopg3 else "postgresql+gss_borrowed://"
    return sa.create_engine(url, creator=lambda: loan, poolclass=sa.NullPool, use_native_hstore=False)


class _BorrowedConnection:
    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._in_use = False
        self.is_psycopg3 = hasattr(connection, "pgconn")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)

    def cursor(self) -> Any:
        if not self._in_use and not self._connection.closed:
            self._begin()
        return self._plain_cursor()

    def commit(self) -> None:
        if self._in_use:
            self._end(commit=True)

    def rollback(self) -> None:
        if self._in_use and not self._connection.closed:
            self._end(commit=False)

    def close(self) -> None:
        self.rollback()

    def add_notice_handler(self, handler: object) -> None:
        """SQLAlchemy would add one to the owner's connection on every use."""

    def _begin(self) -> None:
        # What the owner left pending is committed, never discarded: a lock is no use until others can see it.
        state = self._connection.info.transaction_status
        if state in (_IN_TRANSACTION, _IN_FAILED_TRANSACTION):
            self._end(commit=state == _IN_TRANSACTION)
        if self._connection.autocommit:
            self._send("BEGIN")
        self._in_use = True

    def _end(self, *, commit: bool) -> None:
        self._in_use = False
        if self._connection.autocommit:
            self._send("COMMIT" if commit else "ROLLBACK")
        elif commit:
            self._connection.commit()
        else:
            self._connection.rollback()

    def _send(self, statement: str) -> None:
        with self._plain_cursor() as cursor:
            cursor.execute(statement)

    def _plain_cursor(self) -> Any:
        """One that gives tuples, whatever kind of row the owner chose."""
        if self.is_psycopg3:
            from psycopg.rows import tuple_row

            return self._connection.cursor(row_factory=tuple_row)
        from psycopg2.extensions import cursor

        return self._connection.cursor(cursor_factory=cursor)
