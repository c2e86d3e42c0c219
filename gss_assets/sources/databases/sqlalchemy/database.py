"""Any database that SQLAlchemy has a dialect and a driver for."""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy import exc

from gss_assets.cancel_watch import interrupt_on_cancel
from gss_assets.errors import InputError, LoadError
from gss_assets.lake.values import TIMESTAMP, WALL_TIME, to_array
from gss_assets.model.clock import zone_named
from gss_assets.model.load import SqlSource
from gss_assets.model.request import RowSelection, Window
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.redaction import redact
from gss_assets.sources.databases.batches import fetched_batches
from gss_assets.sources.databases.column_form import Form
from gss_assets.sources.databases.database import CHECK_THE_LOGIN, Database, text_watermark
from gss_assets.sources.databases.sqlalchemy.flavors import FLAVORS, Flavor
from gss_assets.sql.tokens import name_parts

_ROWS_PER_TRIP = 256
_ARGUMENT = re.compile("\0([0-9]+)\0")
_PACKAGES = {
    "hana": "sqlalchemy-hana",
    "db2": "ibm-db-sa",
    "ibm_db_sa": "ibm-db-sa",
    "teradatasql": "teradatasqlalchemy",
    "MySQLdb": "mysqlclient",
    "mysql": "mysql-connector-python",
    "mssql_python": "mssql-python",
}
_PASSING_STATES = ("08", "40", "53", "55P03", "57", "58")
_PASSING_TEXT = re.compile(
    r"deadlock|\btime(d |-)?out\b|database is locked|too many (connections|clients)|snapshot too old"
    r"|connection (refused|reset|failed|is closed|was killed)|(can't|cannot|could not|unable to) (connect|establish)"
    r"|lost connection|communication (link|error)|starting up|shutting down|shutdown in progress",
    re.IGNORECASE,
)
_REFUSED_LOGIN = re.compile(
    r"authentication failed|access denied|log[io]n (failed|denied)|does not exist", re.IGNORECASE
)
_QUOTED = re.compile(r"(?<!\w)'[^']*'|\"[^\"]*\"")


def engine_for(url: sa.URL, connection: str) -> sa.Engine:
    """An engine with no pool, or an error that says which package the URL needs."""
    try:
        return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True)
    except exc.NoSuchModuleError:
        package = _PACKAGES.get(url.get_backend_name()) if url.get_backend_name() not in FLAVORS else None
        remedy = (
            f"Run `pip install {package}`" if package else "Check its spelling, or install the package that adds it"
        )
        raise InputError(f"Connection {connection}: SQLAlchemy has no dialect {url.drivername}. {remedy}.") from None
    except ImportError as error:
        if not isinstance(error, ModuleNotFoundError) or not error.name:
            raise InputError(f"Connection {connection}: its driver is installed, but does not load: {error}.") from None
        module = error.name.partition(".")[0]
        raise InputError(
            f"Connection {connection}: the driver for {url.drivername} is not installed. Run `pip install "
            f"{_PACKAGES.get(module, module)}`, or name another in the URL, as {url.get_backend_name()}+DRIVER://."
        ) from None
    except (exc.ArgumentError, exc.InvalidRequestError, ValueError, TypeError) as error:
        raise InputError(f"Connection {connection}: SQLAlchemy refuses its URL: {redact(str(error))}") from None


class SqlAlchemyDatabase(Database):
    dialect = "sqlalchemy"
    url_schemes, url_example = (), "oracle+oracledb://user@host:1521/?service_name=NAME"

    def __init__(
        self, url: sa.URL, zone: str, source: SqlSource, parameters: Mapping[str, Any], window: Window | None
    ) -> None:
        self._flavor = FLAVORS.get(url.get_backend_name(), Flavor)(self)
        self._engine, self._open = engine_for(self._flavor.url(url), source.connection), ExitStack()
        self.tokens = self._flavor.tokens  # type: ignore[misc]
        super().__init__(url, zone, source, parameters, window)

    def connect(self) -> None:
        with self.errors():
            try:
                self._connection = self._engine.connect()
            except TypeError as error:
                raise self.failure(error, passing=False, remedy="Correct or remove that option in the URL") from None
            self._driver: Any = self._connection.connection.driver_connection
            self._open.callback(self._hang_up)
            self._open.enter_context(interrupt_on_cancel(self.raise_if_cancelled, self._interrupt))
            self._flavor.connected(self._driver)
            cursor: Any = (result := self._execute(self.select("*", "1 = 0"))).cursor
            # The driver's own names: SQLAlchemy's are in lower case where the server's are in upper.
            self._description = {str(each[0]): tuple(each) for each in cursor.description}
            if len(self._description) < len(cursor.description):
                raise LoadError("The query gives two columns the same name. Rename one with AS.")
            self._forms = dict(zip(self._description, self._flavor.described(cursor, self._connection), strict=True))
            result.close()
        self.columns = list(self._description)

    def close(self) -> None:
        self._open.close()

    def _hang_up(self) -> None:
        self._flavor.abandon(self._driver)
        # Unlike closing, it does not first wait to roll back.
        self._connection.invalidate()
        self._connection.close()

    def _interrupt(self, _: LoadError) -> None:
        with suppress(exc.SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error):
            self._flavor.cancel(self._driver, self._engine)

    def read(self, selection: RowSelection) -> pa.RecordBatchReader:
        schema = pa.schema((name, self._form(name).kind) for name in self.columns)
        values = ", ".join(self._form(name).of(self.column(name)) for name in self.columns)
        return self.stream(schema, self._batches(self.select(values, self.condition(selection)), schema))

    def _batches(self, statement: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        self._result = self._execute(statement, stream_results=True, max_row_buffer=_ROWS_PER_TRIP)
        rows, converters = iter(self._result), list(map(self._flavor.converter, schema))

        def fetch(count: int) -> list[Any]:
            self.raise_if_cancelled()
            try:
                return list(islice(rows, count))
            except (ValueError, OverflowError) as error:
                remedy = "The driver cannot read one of the values. Correct it, or cast its column in a `query`"
                raise self.failure(error, passing=False, remedy=remedy) from None

        yield from fetched_batches(fetch, schema, converters)
        self._connection.rollback()

    def value(self, statement: str) -> Any:
        with self.errors():
            value = self._execute(statement, stream_results=True).scalar()
            self.raise_if_cancelled()
            self._connection.rollback()
            return value

    def _execute(self, statement: str, **options: Any) -> sa.CursorResult[Any]:
        if not self._connection.in_transaction():
            for setting in self._flavor.settings():
                self._connection.exec_driver_sql(setting).close()
        values = {f"gss_{at}": self.arguments[int(at)] for at in _ARGUMENT.findall(statement)}
        # Every colon that the user wrote is text, not one of SQLAlchemy's parameters.
        clause = sa.text(_ARGUMENT.sub(r":gss_\1", statement.replace(":", r"\:"))).bindparams(**values)
        return self._connection.execute(clause, execution_options=options)

    def _form(self, column: str) -> Form:
        """As the driver describes it; or else as the catalog declares it; or else as its values show."""
        name = self.spelled(column)
        with self.errors():
            form = self._forms[name] or self._flavor.declared(self._declared.get(name))
            form = form or self._flavor.observed(self.column(name), self._description[name])
        if form.kind == pa.null() and isinstance(self._declared.get(name), sa.DateTime):
            form = replace(form, kind=WALL_TIME)
        self._forms[name] = form
        return form

    @cached_property
    def _declared(self) -> dict[str, Any]:
        if self.source.table is None or any(isinstance(each[1], type) for each in self._description.values()):
            return {}
        *schema, table = name_parts(self.source.table)
        try:
            columns = sa.inspect(self._connection).get_columns(table, ".".join(schema) or None)
        except (exc.NoSuchTableError, NotImplementedError):
            return {}  # such as a synonym
        finally:
            self._connection.rollback()
        return {self._stored_name(column["name"]): column["type"] for column in columns}

    @property
    def table_name(self) -> str:
        table = self.source.table or ""
        return ".".join(
            self.quote(part if f'"{part}"' in table else self._stored_name(part)) for part in name_parts(table)
        )

    def _stored_name(self, name: str) -> str:
        """On a server that folds names to upper case, a plain name in lower case stands for that."""
        dialect = self._engine.dialect
        return dialect.denormalize_name(name) if dialect.requires_name_normalize else name

    def quote(self, name: str) -> str:
        quoted = self._engine.dialect.identifier_preparer.quote_identifier(name)
        # It doubles a percent sign for some drivers, as `text` will.
        return quoted.replace("%%", "%") if quoted.count("%") > name.count("%") else quoted

    def select(self, columns: str, condition: str | None = None) -> str:
        return self._flavor.select(columns, condition)

    def placeholder(self, value: Any) -> str:
        self.arguments.append(value)
        return f" \0{len(self.arguments) - 1}\0 "

    def sortable(self, column: str, watermark_type: str) -> str:
        return self._flavor.sortable(column, watermark_type)

    def condition(self, selection: RowSelection) -> str | None:
        """A server may keep finer times than its driver gives, so a bound stands for the whole of its last tick."""
        spec = selection.watermark
        if not spec or spec.type != "timestamp" or not pa.types.is_timestamp((form := self._form(spec.column)).kind):
            return super().condition(selection)
        column = self.column(spec.column)
        parts = [super().condition(replace(selection, watermark=None))]
        for sign, mark in ((">=", selection.lower), ("<", selection.upper)):
            if mark:
                moment = self._moment(mark, form)
                start = moment - timedelta(microseconds=moment.microsecond) % form.tick
                if datetime.max - start.replace(tzinfo=None) >= form.tick:
                    parts.append(
                        f"{self.sortable(column, spec.type)} {sign} {self._flavor.bound(start + form.tick, form)}"
                    )
                else:
                    parts.append(f"{column} IS NOT NULL" if sign == "<" else "1 = 0")
        condition = " AND ".join(filter(None, parts))
        return f"(({condition}) OR {column} IS NULL)" if condition and selection.or_null else condition or None

    def bound_literal(self, column: str, mark: Watermark) -> str:
        form = self._form(column)
        value: Any = mark.text
        if mark.type in ("timestamp", "date"):
            value = self._moment(mark, form)
            if form.kind == pa.date32() and value.time() == time():
                value = value.date()
        elif mark.type == "double":
            value = pa.scalar(float(value), form.kind if form.kind == pa.float32() else pa.float64()).as_py()
        elif mark.type in ("long", "decimal"):
            value = int(value) if re.fullmatch(r"-?\d{1,18}", value) else Decimal(value)
        elif mark.type == "boolean":
            value = value == "true"
        elif mark.type == "rowversion":
            value = bytes.fromhex(value[2:])
        return self._flavor.bound(value, form)

    def _moment(self, mark: Watermark, form: Form) -> datetime:
        moment, zone = datetime.fromisoformat(mark.text), zone_named(self.zone)
        if form.kind == TIMESTAMP or (moment.tzinfo and form.kind == pa.string()):
            return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
        return moment.astimezone(zone).replace(tzinfo=None) if moment.tzinfo else moment

    def greatest(self, column: str, spec: WatermarkSpec) -> Any:
        form, ordered = self._form(spec.column), self.sortable(column, spec.type)
        if ordered != column or spec.type == "string":
            value = self.value(self.select(f"max({ordered})"))
            if spec.type == "date" and value is not None:
                return datetime.fromisoformat(value).astimezone(zone_named(self.zone)).replace(tzinfo=None)
            return value.decode() if isinstance(value, bytes) else value
        if form.kind == pa.string():
            raise text_watermark(spec)
        greatest = f"max(CAST({column} AS integer))" if form.kind == pa.bool_() else form.of(f"max({column})")
        field = pa.field(spec.column, form.kind)
        value = self.value(self.select(greatest))
        if pa.types.is_decimal(form.kind):
            return value  # with the digits that the lake rounds off
        return to_array([value], field, self._flavor.converter(field))[0].as_py()

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except (exc.SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error, OSError) as error:
            # SQLAlchemy's own text adds the whole statement.
            cause = getattr(error, "orig", None) or error
            state = str(getattr(cause, "sqlstate", None) or getattr(cause, "pgcode", None))
            # A column may be named timeout, and PostgreSQL goes on to quote the statement.
            words = _QUOTED.sub("''", " ".join(map(str, cause.args)).partition("\nLINE ")[0])
            if not hasattr(self, "_connection") and _REFUSED_LOGIN.search(words):
                raise self.failure(cause, passing=False, remedy=CHECK_THE_LOGIN) from None
            is_cut_off = isinstance(error, OSError) or getattr(error, "connection_invalidated", False)
            passing = is_cut_off or state.startswith(_PASSING_STATES) or bool(_PASSING_TEXT.search(words))
            raise self.failure(cause, passing=passing) from None
