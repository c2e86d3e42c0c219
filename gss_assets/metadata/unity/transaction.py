"""The nearest thing to a transaction that Delta allows: a block's statements are undone if it raises."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ClauseElement, Connection, Delete, Engine, Executable, Insert, Table, Update, bindparam, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from gss_assets.errors import GssError
from gss_assets.metadata.rows import IF_ABSENT, Row, matching

_log = logging.getLogger(__name__)


class _InsertIfAbsent(Executable, ClauseElement):
    """A MERGE reads the table in its own commit, so of two rivals one is sent again and finds the other's row."""

    inherit_cache = False

    def __init__(self, table: Table, row: Mapping[str, Any]) -> None:
        self.table, self.row = table, row


@compiles(_InsertIfAbsent)
def _merge(statement: _InsertIfAbsent, compiler: SQLCompiler, **options: Any) -> str:
    table, row = statement.table, statement.row
    names = ", ".join(compiler.preparer.format_column(column) for column in table.c)
    values = ", ".join(compiler.process(bindparam(None, row.get(column.key), column.type)) for column in table.c)
    return (
        f"MERGE INTO {compiler.preparer.format_table(table)} USING (SELECT 1 AS one) "
        f"ON {compiler.process(matching(table, _identity(table, row)))} "
        f"WHEN NOT MATCHED THEN INSERT ({names}) VALUES ({values})"
    )


class UndoingConnection(Connection):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self.written: set[str] = set()
        self._undo: list[Executable] = []
        self._inserted: dict[tuple[object, ...], Executable] = {}

    def execute(self, statement: Any, parameters: Any = None, **options: Any) -> Any:
        if isinstance(statement, Insert):
            rows = parameters or _values_set_by(statement)
            return self._insert(statement, [rows] if isinstance(rows, Mapping) else rows)
        if isinstance(statement, Update | Delete) and not parameters:
            return self._change(statement)
        return super().execute(statement, parameters, **options)

    def undo(self) -> None:
        """Newest first, and stopping at a failure, so that a lock outlasts whatever was written under it."""
        try:
            while self._undo:
                super().execute(self._undo.pop())
        except GssError as error:
            _log.error("A failed change to %s could not be undone in full. %s", ", ".join(sorted(self.written)), error)

    def _insert(self, statement: Insert, rows: Sequence[Mapping[str, Any]]) -> Any:
        table = _table_of(statement)
        self.written.add(table.name)
        if statement.get_execution_options().get(IF_ABSENT):
            result = super().execute(_InsertIfAbsent(table, rows[0]))
            if not result.rowcount:
                return result
        else:
            # One statement for all the rows, naming every column as older versions of Delta require.
            result = super().execute(table.insert().values([dict.fromkeys(table.c.keys()) | dict(r) for r in rows]))
        for row in rows:
            self._undo.append(table.delete().where(matching(table, _own_values(table, row))))
            self._inserted[_name_of(table, row)] = self._undo[-1]
        return result

    def _change(self, statement: Update | Delete) -> Any:
        table = _table_of(statement)
        query = select(table) if statement.whereclause is None else select(table).where(statement.whereclause)
        found = super().execute(query.execution_options(preserve_rowcount=True))
        before = [dict(zip(table.c.keys(), row, strict=True)) for row in found]
        new = _values_set_by(statement) if isinstance(statement, Update) else None
        if all(new is not None and row | new == row for row in before):
            return found  # a commit costs seconds, and this one would change nothing
        self.written.add(table.name)
        result = super().execute(statement)
        for row in before if result.rowcount else ():
            if _name_of(table, row) not in self._inserted:
                self._undo.append(_restoring(table, row, new))
            elif new is None:  # the block's own row, such as a lock that it gave up, has come and gone
                self._undo.remove(self._inserted.pop(_name_of(table, row)))
        return result


def _restoring(table: Table, row: Row, new: Row | None) -> Executable:
    """Puts back a deleted or updated row, unless someone else has written it since."""
    if new is None:
        return _InsertIfAbsent(table, row)
    as_left = matching(table, _identity(table, row) | new)
    return table.update().where(as_left).values({name: row[name] for name in new})


def _identity(table: Table, row: Mapping[str, Any]) -> Row:
    return {column.key: row.get(column.key) for column in table.primary_key or table.c}


def _name_of(table: Table, row: Mapping[str, Any]) -> tuple[object, ...]:
    return table.name, *_own_values(table, row).values()


def _own_values(table: Table, row: Mapping[str, Any]) -> Row:
    # A lock's key is its node, which a rival may have taken by the time of the undoing.
    return _identity(table, row) | ({"lock_id": row["lock_id"]} if "lock_id" in row else {})


def _values_set_by(statement: Insert | Update) -> Row:
    columns = _table_of(statement).c
    return {name: value for name, value in (statement.compile().params or {}).items() if name in columns}


def _table_of(statement: Insert | Update | Delete) -> Table:
    assert isinstance(statement.table, Table)
    return statement.table
