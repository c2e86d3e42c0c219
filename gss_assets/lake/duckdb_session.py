"""DuckDB over the lake and over spooled rows."""

import glob
import re
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pyarrow as pa

from gss_assets.cancel_watch import interrupt_on_cancel
from gss_assets.errors import LoadError, QueryFailed
from gss_assets.lake.failures import disk_full, is_disk_full
from gss_assets.lake.features import explain_feature
from gss_assets.lake.result_types import exact_values, result_field, stored_as
from gss_assets.lake.staging_folder import SPILL_PREFIX, staging_folder
from gss_assets.lake.tables import LakeTable
from gss_assets.lake.values import BATCH_ROWS
from gss_assets.model.files import DateFix
from gss_assets.model.names import SNAPSHOT_COLUMN
from gss_assets.redaction import redact
from gss_assets.settings import current_settings
from gss_assets.sql.quoting import listed, literal, quote
from gss_assets.sql.references import not_one_query
from gss_assets.storage import explain

if TYPE_CHECKING:
    import duckdb


# Reading takes some memory for each column.
_COMPARING_MB, _MB_PER_COLUMN = 450, 8
# A load holds several batches at once, so those of a wide table have fewer rows.
_BATCH_VALUES = 32 * BATCH_ROWS


class _Rescannable:
    """DuckDB asks for a new stream each time that it scans."""

    def __init__(self, read: Callable[[], pa.RecordBatchReader]) -> None:
        self._read = read

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._read().__arrow_c_stream__()


class DuckSession:
    """A private in-memory database, started on first use: a plain load never pays for it."""

    def __init__(self, check_cancelled: Callable[[], None] = lambda: None, memory_mb: float | None = None) -> None:
        self._check_cancelled, self._memory_mb = check_cancelled, memory_mb or current_settings().sql_memory_mb
        self._waiting: list[Callable[[], object]] = []
        self._scanned: dict[str, str] = {}
        self._opened = ExitStack()

    def register(self, name: str, read: Callable[[], pa.RecordBatchReader]) -> None:
        self._waiting.append(lambda: self._connection.register(name, _Rescannable(read)))

    def attach(self, name: str, table: LakeTable, snapshot: date | None = None) -> None:
        self._waiting.append(lambda: self._create_view(quote(name), table, snapshot))

    def attach_as_written(self, parts: tuple[str, ...], table: LakeTable, snapshot: date | None) -> None:
        """Make a table answer to the dotted name that a user's query has for it."""
        with self._errors():
            if len(parts) == 3:
                self._connection.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {quote(parts[0])}")
            self._connection.execute(f"CREATE SCHEMA IF NOT EXISTS {'.'.join(map(quote, parts[:-1]))}")
            self._create_view(".".join(map(quote, parts)), table, snapshot)

    def attach_parquet(self, schema: str, name: str, path: Path) -> None:
        # DuckDB takes a path for a pattern.
        exact = literal(glob.escape(str(path)))
        view = f"CREATE VIEW {quote(schema)}.{quote(name)} AS FROM read_parquet({exact}, hive_partitioning = false)"
        self._waiting.append(lambda: self._connection.execute(f"CREATE SCHEMA IF NOT EXISTS {quote(schema)}; {view}"))

    def define(self, name: str, query: str, *, keep: bool = False) -> None:
        statement = f"CREATE {'TABLE' if keep else 'VIEW'} {quote(name)} AS {query}"
        self._waiting.append(lambda: self._connection.execute(statement))

    def limit_threads(self, most: int) -> None:
        def limit() -> None:
            if self._connection.execute(f"SELECT current_setting('threads') > {most}").fetchall() == [(True,)]:
                self._connection.execute(f"SET threads = {most}")

        self._waiting.append(limit)

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        with self._errors():
            return self._ready().execute(query).fetchall()

    def stream(self, query: str) -> pa.RecordBatchReader:
        """The rows of a query of our own, whose columns have the lake's types."""
        with self._errors():
            reader = _reader(self._ready().sql(query))
        return pa.RecordBatchReader.from_batches(reader.schema, self._batches(reader))

    def joined_as_written(self, query: str) -> pa.Table:
        """The rows of a join that holds only its right side in memory. DuckDB takes any stream for the smaller side."""
        self.rows("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        try:
            return self.stream(query).read_all()
        finally:
            self.rows("RESET disabled_optimizers")

    def result(
        self, query: str, parameters: Mapping[str, Any] | None = None, date_fix: DateFix | None = None
    ) -> pa.RecordBatchReader:
        """The rows of a user's query, which may name parameters as $name, in types that the lake can hold."""
        with self._errors(is_users=True):
            relation = self._relation(query, parameters or {})
            names, kinds = relation.columns, relation.types
            reader = _cast(relation, list(map(stored_as, kinds, names)))
        schema = pa.schema(map(result_field, names, kinds, reader.schema.types))
        exact = partial(exact_values, date_fix=date_fix)
        batches = (
            pa.RecordBatch.from_arrays(list(map(exact, batch.columns, schema)), schema=schema)
            for batch in self._batches(reader, is_users=True)
        )
        return pa.RecordBatchReader.from_batches(schema, batches)

    def result_as_text(self, query: str) -> pa.RecordBatchReader:
        """Every value as DuckDB prints it, which is exact for any type and any year."""
        with self._errors():
            relation = self._relation(query, None)
            reader = _cast(relation, ["VARCHAR"] * len(names := relation.columns))
        batches = (batch.rename_columns(names) for batch in self._batches(reader))
        return pa.RecordBatchReader.from_batches(pa.schema((name, pa.string()) for name in names), batches)

    def close(self) -> None:
        self._opened.close()

    @cached_property
    def _connection(self) -> "duckdb.DuckDBPyConnection":
        import duckdb

        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "memory_limit": f"{self._memory_mb:.0f}MB",
            "temp_directory": f"{staging_folder()}/{SPILL_PREFIX}{uuid.uuid4().hex}",
        }
        connection = self._opened.enter_context(duckdb.connect(config=config))
        connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        # Parquet's statistics leave NaN out, and DuckDB would answer from them.
        connection.execute("SET parquet_can_have_nan = true")
        self._opened.enter_context(interrupt_on_cancel(self._check_cancelled, lambda _: connection.interrupt()))
        return connection

    def _relation(self, query: str, parameters: Mapping[str, Any] | None) -> "duckdb.DuckDBPyRelation":
        import duckdb

        statements = self._connection.extract_statements(query)
        if len(statements) != 1 or statements[0].type.name != "SELECT":
            raise LoadError(str(not_one_query(query)))
        given = {name.casefold(): value for name, value in (parameters or {}).items()}
        wanted = sorted(statements[0].named_parameters)
        if missing := [name for name in wanted if name.casefold() not in given]:
            remedy = "Write one in its place" if parameters is None else f"Pass --param {missing[0]}=VALUE"
            raise LoadError(f"The query uses ${missing[0]}, which has no value. {remedy}.")
        connection, values = self._ready(), {name: given[name.casefold()] for name in wanted} or None
        try:
            return connection.sql(query, params=values)
        except (duckdb.BinderException, duckdb.CatalogException):
            connection.execute(query, values)  # fails in the same way, and names the line
            raise

    def _ready(self) -> "duckdb.DuckDBPyConnection":
        while self._waiting:
            self._waiting.pop(0)()
        return self._connection

    def _batches(self, reader: pa.RecordBatchReader, *, is_users: bool = False) -> Iterator[pa.RecordBatch]:
        with self._errors(is_users=is_users):
            yield from reader

    def _create_view(self, name: str, table: LakeTable, snapshot: date | None) -> None:
        paths = _plain_files(table, snapshot)
        if paths is None:
            self._scanned[source := f"gss_{uuid.uuid4().hex}"] = table.location
            self._connection.register(source, _Rescannable(lambda: table.scan(snapshot)))
            query = f"SELECT * FROM {source}"
        else:
            # The empty query supplies the columns that older files lack.
            empty = self._connection.from_arrow(
                _Rescannable(lambda: pa.RecordBatchReader.from_batches(table.schema, []))
            )
            nulls = (
                f"NULL::{kind} AS {quote(column)}" for column, kind in zip(empty.columns, empty.types, strict=True)
            )
            query = f"SELECT {', '.join(nulls)} WHERE FALSE"
            if paths:
                options = f"union_by_name = true, hive_partitioning = {table.is_snapshot}"
                query += f" UNION ALL BY NAME FROM read_parquet([{', '.join(map(literal, paths))}], {options})"
        query = f"SELECT {listed(table.schema.names)} FROM ({query}) WHERE {table.condition or 'TRUE'}"
        self._connection.execute(f"CREATE OR REPLACE VIEW {name} AS {query}")

    @contextmanager
    def _errors(self, *, is_users: bool = False) -> Iterator[None]:
        import duckdb

        try:
            yield
        except (duckdb.Error, OSError, pa.ArrowInvalid) as error:
            self._check_cancelled()
            if is_disk_full(error):
                raise disk_full(staging_folder()) from error
            for source, location in self._scanned.items():
                if source in str(error) and (explained := explain_feature(location, error) or explain(location, error)):
                    raise explained from None
            if "Out of Memory" in str(error):
                raise LoadError(
                    "The SQL ran out of memory. Raise GSS_SQL_MEMORY_MB, or move the pipeline to the spark engine."
                ) from error
            message, line = redact(f"The SQL failed: {error}"), re.search(r"\n\nLINE (\d+): ", str(error))
            raise (QueryFailed(message, line and int(line[1])) if is_users else LoadError(message)) from error


def _cast(relation: "duckdb.DuckDBPyRelation", kinds: Sequence[str | None]) -> pa.RecordBatchReader:
    """By position, since names may repeat."""
    if any(kinds):
        columns = (f"CAST(#{n} AS {kind})" if kind else f"#{n}" for n, kind in enumerate(kinds, 1))
        relation = relation.project(", ".join(columns))
    return _reader(relation)


def _reader(relation: "duckdb.DuckDBPyRelation") -> pa.RecordBatchReader:
    return relation.to_arrow_reader(min(BATCH_ROWS, _BATCH_VALUES // len(relation.columns)))


def _plain_files(table: LakeTable, snapshot: date | None) -> list[str] | None:
    """The table's files, when DuckDB can read them directly, which lets it skip columns and row groups."""
    if "://" in table.location or table.delta.protocol().min_reader_version > 1:
        return None
    if table.partition_columns not in ([], [SNAPSHOT_COLUMN]) or re.search(r"[*?=]", table.location):
        return None
    files = [file for file in table.files if snapshot in (None, file.snapshot)]
    folders = ((file.path.rpartition("/")[0], file.snapshot) for file in files)
    if any(folder != (f"{SNAPSHOT_COLUMN}={day}" if day else "") for folder, day in folders):
        return None
    return [f"{table.location}/{unquote(file.path)}" for file in files]


def memory_for_comparing(columns: int = 0) -> float | None:
    """In MB, unless GSS_SQL_MEMORY_MB is set. A comparison of two whole tables would take all that it is allowed."""
    if "sql_memory_mb" in current_settings().model_fields_set:
        return None
    return max(_COMPARING_MB, _MB_PER_COLUMN * columns)
