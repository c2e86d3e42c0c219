"""MySQL and MariaDB for the executors, through MariaDB's JDBC driver."""

import re
from urllib.parse import urlencode

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from gss_assets.arrow_values import infinity_of
from gss_assets.errors import LoadError
from gss_assets.loading.backends.spark.columns import refuse_misfits
from gss_assets.loading.backends.spark.jdbc_login import login_options
from gss_assets.sources.databases.column_form import Form
from gss_assets.sources.databases.database import Database
from gss_assets.sources.databases.mysql.connection import SESSION, TLS_FILES, explain, url_options
from gss_assets.sources.databases.mysql.database import MySQL

_TLS_MODES = {"disabled": "disable", "required": "trust", "verify_ca": "verify-ca", "verify_identity": "verify-full"}
_FETCH_ROWS = 1000
_CUT_OFF = re.compile(
    r"(NonTransient|Transient)ConnectionException|SQLTransactionRollbackException|Socket(Timeout)?Exception|EOFException"
)


class MySqlJdbc:
    """Values travel in the forms that the local engine asks for, so neither the driver nor Spark maps a type."""

    def __init__(self, database: Database) -> None:
        assert isinstance(database, MySQL)
        self._database, self.schema = database, database.schema

    @staticmethod
    def needs_local_files(database: MySQL) -> bool:
        return not url_options(database.url).keys().isdisjoint(("unix_socket", *TLS_FILES))

    def options(self, condition: str | None, sliced_by: str | None) -> dict[str, str]:
        database, url = self._database, self._database.url
        forms = database.forms.items()
        columns = [f"{_sent(form, database.column(name))} AS c{at}" for at, (name, form) in enumerate(forms)]
        if sliced_by:
            columns.append(f"{database.column(sliced_by)} AS gss_split")
        return {
            **login_options(url.username, url.password),
            "driver": "org.mariadb.jdbc.Driver",
            "url": self._jdbc_url(),
            "dbtable": f"({database.select(', '.join(columns), condition)}) AS gss_source",
            "sessionInitStatement": "; ".join((*SESSION, database.zone_setting)),
            "fetchsize": str(_FETCH_ROWS),
        }

    def _jdbc_url(self) -> str:
        """Under MySQL's scheme, since with any other Spark puts names in double quotes, which makes them text."""
        url, given = self._database.url, url_options(self._database.url)
        mode = given["ssl_mode"]
        if mode == "preferred":  # which this driver lacks
            mode = "required" if self._database.is_encrypted() else "disabled"
        options = {
            "permitMysqlScheme": "true",
            "sslMode": _TLS_MODES[mode],
            "connectTimeout": 1000 * int(given.get("connect_timeout", 30)),
            "socketTimeout": 1000 * int(given.get("read_timeout", 0)),
            "allowMultiQueries": "true",
            "allowPublicKeyRetrieval": "true",
            "allowLocalInfile": "false",
        }
        host = f"[{url.host}]" if ":" in str(url.host) else url.host
        return f"jdbc:mysql://{host}:{url.port or 3306}/{url.database or ''}?{urlencode(options)}"

    def respelled(self, sent: DataFrame) -> DataFrame:
        """Text from its bytes, and zero dates as null."""
        columns, zeros, suspects = [], {}, []
        for name, field in zip(sent.columns, self.schema, strict=True):
            column = sf.col(name)
            if field.type == pa.string():
                suspects.append((field, sf.hex(column), ~sf.is_valid_utf8(column := column.cast("string"))))
            elif self._database.nulls_zero_dates(field.name):
                zeros[field.name] = sf.count_if(is_zero := column == -infinity_of(field.type))
                column = sf.when(~is_zero, column)
            columns.append(column.alias(name))
        refuse_misfits(sent, suspects)
        if zeros:
            self._database.zero_dates.update(dict(zip(zeros, sent.agg(*zeros.values()).collect()[0], strict=True)))
        return sent.select(*columns)

    def failure(self, said: str, error: Exception) -> LoadError:
        cause = getattr(error, "java_exception", None)  # Spark Connect passes on only the text
        while cause is not None and not cause.getClass().getName().startswith("java.sql.SQL"):
            cause = cause.getCause()
        number, is_cut_off = cause.getErrorCode() if cause else 0, bool(_CUT_OFF.search(str(error)))
        return explain(self._database, re.sub(r"^\(conn=\d+\) ", "", said), number, is_cut_off=is_cut_off)


def _sent(form: Form, column: str) -> str:
    value, kind = form.of(column), form.kind
    if kind == pa.string():
        # Java would put a question mark for bytes that are not UTF-8.
        return f"CONVERT(CONVERT({value} USING utf8mb4) USING binary)"
    if pa.types.is_floating(kind) or kind == pa.binary():
        return value
    return f"CAST({value} AS {'SIGNED' if pa.types.is_temporal(kind) else 'CHAR'})"
