"""SQLite's catalog, whose declared types and keys promise little."""

from collections.abc import Sequence
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as compute
import sqlalchemy as sa

from gss_assets.errors import LoadError
from gss_assets.lake.values import TIMESTAMP, to_array
from gss_assets.operations.discovery.catalogs.base import IN_THE_FUTURE, Catalog
from gss_assets.operations.discovery.tables import FoundColumn, FoundTable, TableId
from gss_assets.sources.databases.sqlite.column_types import converter, declared_type
from gss_assets.sources.databases.sqlite.database import open_read_only
from gss_assets.sql.quoting import backticked


class SQLiteCatalog(Catalog):
    @classmethod
    def engine(cls, url: sa.URL, connection: str) -> sa.Engine:
        return sa.create_engine("sqlite://", creator=lambda: open_read_only(url, connection))

    def table_names(self, schema: str) -> dict[str, bool]:
        # A virtual table, such as a full-text index, keeps its data in shadow tables.
        self.parts |= {TableId(schema, row.name): None for row in self.run("PRAGMA table_list") if row.type == "shadow"}
        return super().table_names(schema)

    def quote(self, *path: str) -> str:
        """In double quotes, the name of a column that has been dropped would be read as text."""
        return backticked(*path)

    def judge_values(self, table: FoundTable, columns: Sequence[FoundColumn]) -> None:
        name = self.quote(table.id.name)
        kinds = {row.name: declared_type(row.type) for row in self.run(f"PRAGMA table_xinfo({name})")}
        strict = [column for column in columns if kinds[column.name] not in (None, pa.string(), pa.binary())]
        rows = self.run(self.sample(table, strict)).all() if strict else []
        for at, column in enumerate(strict):
            self._judge_column(column, kinds[column.name], [row[at] for row in rows])
        table.has_loose_types = any(kinds[column.name] is None or column.read_as for column in columns)
        null_key = " OR ".join(f"{self.quote(key)} IS NULL" for key in table.key)
        if null_key and self.run(f"SELECT 1 FROM {name} WHERE {null_key} LIMIT 1").first():
            table.key_fault = "is null in some rows"

    def _judge_column(self, column: FoundColumn, kind: pa.DataType, stored: Sequence[Any]) -> None:
        column.kind = "timestamp" if kind == TIMESTAMP else column.kind
        try:
            values = to_array(stored, pa.field(column.name, kind), converter(kind, ZoneInfo("UTC")))
        except LoadError:
            # A plus changes no value, and drops the declared type.
            column.read_as = f"+{self.quote(column.name)}"
            return
        if kind == TIMESTAMP and compute.greater(values, pa.scalar(self.future, kind)).true_count:
            column.doubt = IN_THE_FUTURE
