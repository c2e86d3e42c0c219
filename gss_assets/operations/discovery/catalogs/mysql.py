"""The catalog of MySQL and MariaDB.

The inspector asks SHOW CREATE TABLE, which a user who may only SELECT is refused for views and for tables with grants
on some columns. So the tables are read from information_schema.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from gss_assets.errors import InputError
from gss_assets.operations.discovery.catalogs.base import IN_THE_FUTURE, Catalog
from gss_assets.operations.discovery.tables import ColumnKind, FoundColumn, FoundTable, TableId
from gss_assets.sources.databases.mysql.connection import connect_to

_TABLES = """
SELECT table_name, table_type LIKE '%VIEW', table_comment FROM information_schema.tables
WHERE table_schema = :schema AND table_type NOT IN ('SEQUENCE', 'TEMPORARY')
"""
_COLUMNS = """
SELECT table_name, column_name, data_type, is_nullable = 'YES', column_default, extra, column_comment
FROM information_schema.columns WHERE table_schema = :schema AND extra NOT LIKE '%INVISIBLE%' ORDER BY ordinal_position
"""
_KEYS = """
SELECT table_name, column_name FROM information_schema.statistics
WHERE table_schema = :schema AND index_name = 'PRIMARY' ORDER BY seq_in_index
"""
_KINDS: dict[str, ColumnKind] = {
    "datetime|timestamp": "timestamp",
    "date|time|year": "date",
    "(tiny|small|medium|big)?int|decimal|float|double|bit": "number",
    "enum|set": "choice",
}


class MySQLCatalog(Catalog):
    ignores_case = False

    @classmethod
    def engine(cls, url: sa.URL, connection: str) -> sa.Engine:
        return sa.create_engine("mysql+pymysql://", creator=lambda: connect_to(url))

    def own_schemas(self) -> list[str]:
        if not self.default_schema:
            raise InputError("The URL names no database. End it with /DATABASE, or give --schema DATABASE.")
        return super().own_schemas()

    def table_names(self, schema: str) -> dict[str, bool]:
        return {name: bool(is_view) for name, is_view, _ in self._rows(_TABLES, schema)}

    def describe(self, schema: str, names: Sequence[str]) -> Iterator[FoundTable]:
        columns, keys, wanted = defaultdict(list), defaultdict(list), set(names)
        for table, *column in self._rows(_COLUMNS, schema):
            columns[table].append(_column(*column))
        for table, key in self._rows(_KEYS, schema):
            keys[table].append(key)
        for name, is_view, comment in self._rows(_TABLES, schema):
            if name in wanted:
                yield FoundTable(TableId(schema, name), columns[name], keys[name], None if is_view else comment)

    def judge_values(self, table: FoundTable, columns: Sequence[FoundColumn]) -> None:
        is_zero = "CAST({} AS CHAR) LIKE '%-00%'"  # which a load reads as null
        dated = [each for each in columns if table.key and each.kind in ("date", "timestamp")]
        conditions = [(each, f"{{}} > '{self.future}'") for each in dated if each.kind == "timestamp"]
        for column, condition in self.holding(table, conditions + [(each, is_zero) for each in dated]):
            column.doubt = "holds zero dates" if condition == is_zero else IN_THE_FUTURE
            if condition == is_zero and column.name in table.key:
                table.key_fault = column.doubt

    def _rows(self, query: str, schema: str) -> Sequence[Any]:
        return self.db.execute(sa.text(query), {"schema": schema}).all()


def _column(name: str, declared: str, nullable: int, default: str | None, extra: str, comment: str) -> FoundColumn:
    kind: ColumnKind = next((kind for pattern, kind in _KINDS.items() if re.fullmatch(pattern, declared)), "other")
    column = FoundColumn(name, kind, bool(nullable), comment, is_stamped="on update" in extra.lower())
    if "0000-00-00" in (default or ""):
        column.doubt = "defaults to the zero date"
    return column
