"""PostgreSQL's catalog: partitions, inheritance, extensions' tables and row security."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import psycopg2
import sqlalchemy as sa

from gss_assets.operations.discovery.catalogs.base import IN_THE_FUTURE, Catalog
from gss_assets.operations.discovery.tables import FoundColumn, FoundTable, TableId, UnusableTable
from gss_assets.sources.databases.postgresql import libpq_uri

# A child that adds no column is a partition of the kind that came before PostgreSQL 10.
_RELATIONS = """
SELECT c.relname AS name, c.relkind IN ('v', 'm') AS is_view, c.relispopulated AS is_populated,
    row_security_active(c.oid) AS hides_rows,
    c.relkind <> 'p' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid) AS has_heirs,
    EXISTS (
        SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'
    ) AS is_of_extension,
    (
        SELECT ARRAY[s.nspname::text, p.relname::text]
        FROM pg_inherits i JOIN pg_class p ON p.oid = i.inhparent JOIN pg_namespace s ON s.oid = p.relnamespace
        WHERE i.inhrelid = c.oid AND has_any_column_privilege(p.oid, 'SELECT') AND NOT EXISTS (
            SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attinhcount = 0
        )
        ORDER BY i.inhseqno LIMIT 1
    ) AS whole
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = :schema AND c.relkind IN ('r', 'p', 'f', 'v', 'm')
"""
_DISTANT = "infinity|BC|^[0-9]{5}"
_MISFITS = {"date": _DISTANT, "timestamp": _DISTANT, "decimal": "NaN|Infinity|^-?[0-9]{21}"}
"""The text of the values that a column's type in the lake may not hold."""


class PostgreSQLCatalog(Catalog):
    names_every_schema, ignores_case = True, False

    def __init__(self, db: sa.Connection) -> None:
        super().__init__(db)
        self._relations: dict[TableId, Any] = {}

    @classmethod
    def engine(cls, url: sa.URL, connection: str) -> sa.Engine:
        engine = sa.create_engine("postgresql+psycopg2://", creator=lambda: psycopg2.connect(libpq_uri(url)))
        return engine.execution_options(postgresql_readonly=True)

    def own_schemas(self) -> list[str]:
        return [schema for schema in self.schemas if schema != "information_schema"]

    def table_names(self, schema: str) -> dict[str, bool]:
        found = self.db.execute(sa.text(_RELATIONS), {"schema": schema}).all()
        for row in found:
            self._relations[table := TableId(schema, row.name)] = row
            if row.whole or row.is_of_extension:
                self.parts[table] = row.whole and TableId(*row.whole)
        return {row.name: row.is_view for row in found}

    def examine(self, table: FoundTable) -> None:
        relation = self._relations[table.id]
        if not relation.is_populated:
            raise UnusableTable("it is a materialized view that has not been populated")
        super().examine(table)
        if relation.has_heirs:
            table.key_fault = "does not hold across the tables that inherit from it"
            table.notes.append("It includes the rows of the tables that inherit from it.")
        if relation.hides_rows:
            table.notes.append("Row security applies: only the rows that this user may see are loaded.")

    def judge_values(self, table: FoundTable, columns: Sequence[FoundColumn]) -> None:
        is_ahead = f"{{}} > '{self.future}'"
        conditions = [(each, f"{{}}::text ~ '{_MISFITS[each.kind]}'") for each in columns if each.kind in _MISFITS]
        conditions += [(each, is_ahead) for each in columns if each.kind == "timestamp"]
        # A view may be slow, or fail on a row. Its load will say so.
        with suppress(UnusableTable), self.reading_table():
            self.run("SET LOCAL statement_timeout = '1s'; SET LOCAL DateStyle = 'ISO'")
            for column, condition in self.holding(table, conditions):
                if condition == is_ahead:
                    column.doubt = IN_THE_FUTURE
                else:
                    column.read_as = f"{self.quote(column.name)}::text"
