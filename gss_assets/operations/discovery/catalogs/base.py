"""The catalog of any database that SQLAlchemy can inspect."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from itertools import compress
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import ObjectKind
from sqlalchemy.engine.interfaces import ReflectedColumn
from sqlalchemy.exc import DBAPIError, NoSuchTableError, UnreflectableTableError

from gss_assets.model.clock import now
from gss_assets.operations.discovery.tables import ColumnKind, FoundColumn, FoundTable, TableId, UnusableTable
from gss_assets.redaction import redact
from gss_assets.sources.databases.sqlalchemy.database import engine_for
from gss_assets.sql.quoting import quote

SAMPLE_ROWS = 10_000
"""How many of a table's rows are looked at, so that discovery takes no longer on a large database."""
IN_THE_FUTURE = "holds future dates"
_KINDS: tuple[tuple[Any, ColumnKind], ...] = (
    (sa.DateTime, "timestamp"),
    (sa.Date | sa.Time | sa.Interval, "date"),
    (sa.Boolean, "boolean"),
    (sa.Integer | sa.Float, "number"),
    (sa.Numeric, "decimal"),
    (sa.Enum, "choice"),
)


class Catalog:
    """A database's schemas, tables and columns, spelled as it stores them and as a source's `table` takes them."""

    names_every_schema = False
    """Whether a table of the default schema is written with that too."""
    ignores_case = True
    """Whether a source may spell a table's name in another case."""

    def __init__(self, db: sa.Connection) -> None:
        self.db, self.inspector = db, sa.inspect(db)
        self.parts: dict[TableId, TableId | None] = {}
        """Tables that are no dataset of their own, and the one that gives their rows, if any does."""
        self.future = now().replace(tzinfo=None, microsecond=0) + timedelta(days=1)
        """Later than it now is in any zone."""
        self._undescribed: dict[TableId, UnusableTable] = {}

    @classmethod
    def engine(cls, url: sa.URL, connection: str) -> sa.Engine:
        return engine_for(url, connection)

    @cached_property
    def default_schema(self) -> str:
        return self._stored(self.inspector.default_schema_name or "")

    @cached_property
    def schemas(self) -> list[str]:
        return list(map(self._stored, self.inspector.get_schema_names()))

    def own_schemas(self) -> list[str]:
        """Those that make up the database. On many servers the others belong to other applications."""
        return [self.default_schema]

    def table_names(self, schema: str) -> dict[str, bool]:
        """Each table and view, and whether it is a view."""
        inspector, where = self.inspector, self._inspected(schema)
        found = dict.fromkeys(inspector.get_table_names(where), False)
        for views in (inspector.get_view_names, inspector.get_materialized_view_names):
            with suppress(NotImplementedError):
                found |= dict.fromkeys(views(where), True)
        return {self._stored(name): is_view for name, is_view in found.items()}

    def describe(self, schema: str, names: Sequence[str]) -> Iterator[FoundTable]:
        """Those of the tables that can be described. `examine` then says what is wrong with any other."""
        try:
            with self.reading_table():
                yield from self._reflect(schema, names)
        except UnusableTable as refusal:
            if half := len(names) // 2:
                yield from self.describe(schema, names[:half])
                yield from self.describe(schema, names[half:])
            else:
                self._undescribed |= {TableId(schema, name): refusal for name in names}

    def _reflect(self, schema: str, names: Sequence[str]) -> list[FoundTable]:
        inspector, comments = self.inspector, {}
        which: Any = {"schema": self._inspected(schema), "kind": ObjectKind.ANY}
        which["filter_names"] = list(map(self._inspected, names))
        columns, keys = inspector.get_multi_columns(**which), inspector.get_multi_pk_constraint(**which)
        with suppress(NotImplementedError):
            comments = inspector.get_multi_table_comment(**which)
        return [
            FoundTable(
                TableId(schema, self._stored(at[1])),
                list(map(self.column, listed)),
                list(map(self._stored, keys[at]["constrained_columns"])) if at in keys else [],
                comments[at]["text"] if at in comments else None,
            )
            for at, listed in columns.items()
        ]

    def column(self, found: ReflectedColumn) -> FoundColumn:
        declared = getattr(found["type"], "data_type", found["type"])  # a domain's own type
        kind: ColumnKind = next((kind for types, kind in _KINDS if isinstance(declared, types)), "other")
        return FoundColumn(self._stored(found["name"]), kind, found["nullable"], found.get("comment"))

    def examine(self, table: FoundTable) -> None:
        """Add what only a query shows. Raises UnusableTable."""
        if (refusal := self._refusal(table, "*")) is not None:
            table.is_restricted = True
            table.notes.append("The query names the only columns that this user may read.")
            for column in table.columns:
                column.is_readable = self._refusal(table, self.quote(column.name)) is None
        if not any(column.is_readable for column in table.columns):
            raise refusal or self._undescribed.get(table.id) or UnusableTable("it has no columns")
        self.judge_values(table, [column for column in table.columns if column.is_readable])

    def judge_values(self, table: FoundTable, columns: Sequence[FoundColumn]) -> None:
        """Note what the first rows show of the readable columns."""
        schema, name = (sa.quoted_name(part, True) for part in table.id)
        for column in columns:
            if table.key and column.kind == "timestamp" and not column.nullable:
                rows = sa.table(name, sa.column(sa.quoted_name(column.name, True)), schema=schema or None)
                stamp = rows.select().limit(SAMPLE_ROWS).subquery().c[0]
                if self.db.scalar(sa.select(sa.func.count()).where(stamp > self.future)):
                    column.doubt = IN_THE_FUTURE

    def sample(self, table: FoundTable, columns: Iterable[FoundColumn]) -> str:
        """For a database that has LIMIT. SQLAlchemy would take longer to build it than the database to run it."""
        names = ", ".join(self.quote(column.name) for column in columns)
        return f"SELECT {names} FROM {self.sql_name(table.id)} LIMIT {SAMPLE_ROWS}"

    def holding(
        self, table: FoundTable, conditions: Sequence[tuple[FoundColumn, str]]
    ) -> Iterator[tuple[FoundColumn, str]]:
        """The pairs whose condition, with {} for the column, is true of a row of the sample."""
        if conditions:
            tests = (condition.replace("{}", self.quote(column.name)) for column, condition in conditions)
            counts = ", ".join(f"count(CASE WHEN {test} THEN 1 END)" for test in tests)
            sample = self.sample(table, {column.name: column for column, _ in conditions}.values())
            yield from compress(conditions, self.run(f"SELECT {counts} FROM ({sample}) s").one())

    def spell(self, table: TableId) -> str:
        """As a source's `table`."""
        return ".".join(
            quote(part) if re.search(r'[."\[`]', part) or self._stored(part) != part else part
            for part in self._path(table)
        )

    def sql_name(self, table: TableId) -> str:
        return self.quote(*self._path(table))

    def _path(self, table: TableId) -> tuple[str, ...]:
        return table if self.names_every_schema or table.schema != self.default_schema else (table.name,)

    def quote(self, *path: str) -> str:
        """For SQL that no driver will look for placeholders in."""
        preparer = self.db.dialect.identifier_preparer
        closing = preparer.final_quote
        return ".".join(preparer.initial_quote + part.replace(closing, closing * 2) + closing for part in path)

    def run(self, statement: str) -> sa.CursorResult[Any]:
        return self.db.exec_driver_sql(statement, execution_options={"no_parameters": True})

    @contextmanager
    def reading_table(self) -> Iterator[None]:
        """A statement that the database refuses within the block raises UnusableTable."""
        try:
            yield
        except (DBAPIError, NoSuchTableError, UnreflectableTableError) as error:
            if getattr(error, "connection_invalidated", False):
                raise
            raise UnusableTable(f"it cannot be read ({reason_of(error)})") from None
        finally:
            self.db.rollback()  # or each table's lock would be held to the end

    def _refusal(self, table: FoundTable, columns: str) -> UnusableTable | None:
        try:
            with self.reading_table():
                self.run(f"SELECT {columns} FROM {self.sql_name(table.id)} WHERE 1 = 0").close()
        except UnusableTable as refusal:
            return refusal
        return None

    def _stored(self, name: str) -> str:
        """SQLAlchemy gives in lower case the names that Oracle and others store in upper."""
        dialect = self.db.dialect
        return str(dialect.denormalize_name(name) if name and dialect.requires_name_normalize else name)

    def _inspected(self, name: str) -> str | None:
        dialect = self.db.dialect
        return (dialect.normalize_name(name) if name and dialect.requires_name_normalize else name) or None


def reason_of(error: Exception) -> str:
    """The first line of the driver's own words."""
    cause = getattr(error, "orig", None) or error
    words = cause.args[-1] if cause.args else cause
    return redact(str(words).strip().partition("\n")[0]).rstrip(".")
