"""A DB-API adapter over `spark.sql`. Every statement commits by itself."""

import random
import re
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING, Any

from gss_assets.errors import GssError, InputError, MetadataUnavailable
from gss_assets.metadata.unity.syntax import literal
from gss_assets.redaction import redact

if TYPE_CHECKING:
    from pyspark.sql import Row, SparkSession

paramstyle = "pyformat"
_CONFLICT = re.compile(
    r"DELTA_CONCURRENT|DELTA_(METADATA|PROTOCOL)_CHANGED|Concurrent(Append|Delete|Write)\w*Exception"
)
_CONFLICT_PATIENCE_SECONDS = 300


class Error(Exception):
    """DB-API requires the name. Failures are raised as this package's own errors."""


class SparkConnection:
    def __init__(self, spark: "SparkSession", label: str) -> None:
        self._spark, self._label = spark, label

    def cursor(self) -> "SparkCursor":
        return SparkCursor(self)

    def commit(self) -> None:
        """Delta has no transaction that spans statements, and the session is its owner's to close."""

    rollback = close = commit

    def run(self, statement: str) -> tuple[list[str], list["Row"]]:
        """The columns and rows. A statement that lost to another writer changed nothing, so it is sent again."""
        from py4j.protocol import Py4JError
        from pyspark.errors import PySparkException

        deadline = time.monotonic() + _CONFLICT_PATIENCE_SECONDS
        while True:
            try:
                result = self._spark.sql(statement)
                return result.columns, result.collect()
            except (PySparkException, Py4JError) as error:
                if not _CONFLICT.search(f"{type(error).__name__} {error}") or time.monotonic() > deadline:
                    raise self._explained(error) from error
            time.sleep(random.uniform(0.05, 1))

    def _explained(self, error: Exception) -> GssError:
        from pyspark.errors import AnalysisException

        cause = " ".join(redact(line.strip()) for line in str(error).strip().splitlines()[:2])[:600]
        problem = f"The metadata in {self._label} could not be used: {cause}"
        if isinstance(error, AnalysisException):
            return InputError(f"{problem} Check the catalog, the schema, your grants and that the session has Delta.")
        return MetadataUnavailable(f"{problem} Check the Spark session and its storage; then try again.")


class SparkCursor:
    def __init__(self, connection: SparkConnection) -> None:
        self._connection = connection
        self._rows: Iterator[tuple[Any, ...]] = iter(())
        self.description: list[tuple[Any, ...]] | None = None
        self.rowcount = -1

    def execute(self, statement: str, parameters: Mapping[str, object] | None = None) -> None:
        values = {name: literal(value) for name, value in dict(parameters or {}).items()}
        columns, rows = self._connection.run(statement % values)
        if columns[:1] == ["num_affected_rows"]:
            self.description, self.rowcount, rows = None, rows[0][0] if rows else -1, []
        else:
            self.description = [(name, None, None, None, None, None, None) for name in columns] or None
            self.rowcount = len(rows)
        self._rows = (tuple(map(_in_utc, row)) for row in rows)

    def fetchone(self) -> tuple[Any, ...] | None:
        return next(self._rows, None)

    def fetchmany(self, size: int = 1) -> list[tuple[Any, ...]]:
        return list(islice(self._rows, size))

    def fetchall(self) -> list[tuple[Any, ...]]:
        return list(self._rows)

    def close(self) -> None:
        self._rows = iter(())


def _in_utc(value: object) -> object:
    # PySpark gives an instant on this process's clock, whatever the session's zone.
    return value.astimezone(UTC).replace(tzinfo=None) if isinstance(value, datetime) else value
