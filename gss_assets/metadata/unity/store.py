"""The metadata store on Delta tables. docs/unity-catalog.md lists the guarantees that are weaker here."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from gss_assets.errors import LockHeld
from gss_assets.metadata.configuration import CONFIGURATION_TABLES, Configuration
from gss_assets.metadata.store import MetadataStore
from gss_assets.metadata.unity import dialect, driver
from gss_assets.metadata.unity.transaction import UndoingConnection

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_HOW_TO_RELEASE = (
    "`gss locks` does not reach metadata in Unity Catalog. From a notebook, call "
    "gss_assets.operations.holds.release_by_hand(store, dataset, pipeline, run_id, reason, person)."
)
_CONFIGURATION_SECONDS = 60
_READ_AS_CONFIGURATION = {table.name for table in CONFIGURATION_TABLES} | {"gss_owned_row", "gss_deployment"}


class UnityCatalogStore(MetadataStore):
    def __init__(
        self,
        spark: "SparkSession",
        catalog: str,
        schema: str,
        *,
        managed_location: str | None = None,
        external_location: str | None = None,
    ) -> None:
        """The locations say where `migrate` puts what it creates."""
        label = f"Unity Catalog schema {catalog}.{schema}"
        engine = sa.create_engine(
            dialect.URL,
            creator=lambda: driver.SparkConnection(spark, label),
            poolclass=sa.NullPool,
            catalog=catalog,
            managed_location=managed_location,
            external_location=external_location,
        )
        # Delta's timestamps are instants, so GSS_METADATA_TIMEZONE has nothing to say here.
        super().__init__(engine, schema, label, zone=ZoneInfo("UTC"))
        self.catalog = catalog
        # Threads queue here rather than spoil each other's commits.
        self._writing = threading.RLock()
        self._configuration: tuple[float, Configuration] | None = None

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A block whose statements are undone when it raises. Others see each statement at once."""
        with self._writing, closing(UndoingConnection(self.engine)) as db:
            try:
                yield db
            except BaseException as error:
                db.undo()
                if isinstance(error, LockHeld):
                    error.add_note(_HOW_TO_RELEASE)
                raise
            finally:
                if db.written & _READ_AS_CONFIGURATION:
                    self._configuration = None

    def configuration(self) -> Configuration:
        """The configuration, kept for a minute because reading it takes a Spark job for each table."""
        with self._writing:
            if self._configuration is None or time.monotonic() > self._configuration[0]:
                found = super().configuration()
                self._configuration = time.monotonic() + _CONFIGURATION_SECONDS, found
            return self._configuration[1]
