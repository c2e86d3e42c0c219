"""The metadata database: opening it, and running transactions on it."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy import Connection, Engine

from gss_assets.errors import InputError, MetadataUnavailable
from gss_assets.metadata import migrations
from gss_assets.metadata.columns import ZONE_ATTRIBUTE
from gss_assets.metadata.configuration import Configuration, read_configuration
from gss_assets.metadata.estate import build_estate
from gss_assets.metadata.history import read_history
from gss_assets.metadata.prepared import allow_preparing
from gss_assets.metadata.schema_history import Migration
from gss_assets.model.estate import Estate
from gss_assets.model.history import History
from gss_assets.model.names import NodeKey
from gss_assets.redaction import redact
from gss_assets.settings import current_settings
from gss_assets.urls import checked_dsn

_BUSY_SECONDS = 60


class MetadataStore:
    """The control tables in one database. Safe to share between threads."""

    def __init__(
        self, engine: Engine, schema: str | None, label: str, *, zone: ZoneInfo | None = None, serial: bool = False
    ) -> None:
        """`serial` is for engines that have a single connection, which threads must take in turn."""
        self.schema = schema
        self.label = label
        self.zone = zone or current_settings().metadata_timezone
        self._is_ready = False
        setattr(engine.dialect, ZONE_ATTRIBUTE, self.zone)
        self.engine = engine.execution_options(schema_translate_map={None: schema})
        self._reading: AbstractContextManager[object] = threading.RLock() if serial else nullcontext()
        # SQLite makes rival writers sleep and poll; threads queue faster on a lock.
        self._writing = threading.RLock() if engine.dialect.name == "sqlite" else self._reading

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._reading, self._explained(), self.engine.connect() as db:
            if db.dialect.name == "sqlite":
                db.exec_driver_sql("BEGIN")
            yield db
            if db.dialect.name == "postgresql":
                db.commit()  # at a rollback, psycopg 3 forgets the statements that it has prepared

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction: committed when the block ends, rolled back when it raises. Do not nest them."""
        with self._writing, self._explained(), self.engine.begin() as db:
            if db.dialect.name == "sqlite":
                db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A read in which no other's write lands between two statements."""
        with self.read() as db:
            if db.dialect.name == "postgresql":
                db.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield db

    @contextmanager
    def twin_snapshots(self) -> Iterator[tuple[Connection, Connection]]:
        """Two connections that see the same rows, for two threads. Not for a store that has a single connection."""
        with self.snapshot() as first, self.snapshot() as second:
            if first.dialect.name == "postgresql":
                exported = first.scalar(sa.select(sa.func.pg_export_snapshot()))
                second.execute(sa.text("SET TRANSACTION SNAPSHOT :exported"), {"exported": exported})
            else:
                _begin_together(first, second)
            yield first, second

    def configuration(self) -> Configuration:
        with self.snapshot() as db:
            return read_configuration(db)

    def estate(self) -> Estate:
        return build_estate(self.configuration())

    def history(self, estate: Estate, nodes: Iterable[NodeKey] | None = None) -> History:
        """What is needed to decide on these nodes; on all of them by default."""
        with self.read() as db:
            return read_history(db, estate, estate.nodes if nodes is None else nodes)

    def pending_migrations(self) -> list[Migration]:
        with self.read() as db:
            return migrations.pending(db, self.schema)

    def migrate(self) -> list[Migration]:
        """Create or upgrade the tables. Returns the migrations that this took."""
        if not self.pending_migrations():
            return []
        with self.write() as db:
            return migrations.migrate(db, self.schema)

    def ready(self) -> "MetadataStore":
        """This store, once its tables are current. The embedded one is upgraded unasked; others need `gss init`."""
        if not self._is_ready:
            if self.engine.dialect.name == "sqlite":
                self.migrate()
            self.refuse_if_outdated()
            self._is_ready = True
        return self

    def refuse_if_outdated(self) -> None:
        if self.pending_migrations():
            raise InputError(f"The metadata in {self.label} is not set up for this version. Run `gss init`.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError) as error:
            cause = " ".join(redact(str(getattr(error, "orig", error))).split())
            raise MetadataUnavailable(
                f"The metadata in {self.label} could not be used: {cause}. "
                "Check that the database is up, has disk space and accepts these credentials; then try again."
            ) from None
        except sa.exc.DatabaseError as error:
            if migrations.sql_state(error) == migrations.INSUFFICIENT_PRIVILEGE:
                remedy = "Grant this role SELECT, INSERT, UPDATE and DELETE on the schema's tables, the gss_ ones too."
            elif type(error.orig) is sqlite3.DatabaseError:
                remedy = "Restore the file from a backup, or point GSS_HOME elsewhere."
            else:
                raise
            raise InputError(
                f"The metadata in {self.label} cannot be used: {str(error.orig).strip()}. {remedy}"
            ) from None


def embedded_store(path: Path, zone: ZoneInfo | None = None) -> MetadataStore:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path.parent} cannot be created: {error.strerror}. Point GSS_HOME elsewhere.") from None

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        _use_write_ahead_log(connection)
        return connection

    engine = sa.create_engine("sqlite://", creator=connect, poolclass=sa.QueuePool, max_overflow=-1)
    return MetadataStore(engine, None, str(path), zone=zone)


def _begin_together(first: Connection, second: Connection) -> None:
    """SQLite cannot share a snapshot, but two are the same if nothing was committed while they were taken."""

    def begin_anew(db: Connection) -> object:
        db.exec_driver_sql("COMMIT")
        db.exec_driver_sql("BEGIN")
        return db.exec_driver_sql("PRAGMA data_version").scalar()

    while True:
        before = begin_anew(first)
        begin_anew(second)
        if begin_anew(first) == before:
            return


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    try:
        connection.execute("PRAGMA journal_mode=WAL")
    except sqlite3.OperationalError as error:
        # The switch ignores the busy timeout. It persists, so the rival that holds the file makes it for us.
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise


def postgres_store(dsn: str, schema: str, zone: ZoneInfo | None = None) -> MetadataStore:
    """A store in PostgreSQL. `dsn` is a URL, with or without a driver name, or libpq's key=value form."""
    import psycopg2

    options: dict[str, Any] = checked_dsn(dsn, "The metadata DSN (GSS_SPARK_FLOW_POSTGRES_DSN)")
    defaults: dict[str, Any] = {"connect_timeout": 15, "application_name": "gss-assets", "client_encoding": "utf8"}
    engine = sa.create_engine(
        "postgresql+psycopg2://",
        creator=lambda: psycopg2.connect(**defaults | options),
        pool_pre_ping=True,
        pool_timeout=_BUSY_SECONDS,
        use_native_hstore=False,
    )
    sa.event.listen(engine, "connect", allow_preparing)
    return MetadataStore(engine, schema, f"PostgreSQL schema {schema!r}", zone=zone)


@lru_cache(maxsize=4)
def shared_store(place: str | Path, schema: str, zone: ZoneInfo) -> MetadataStore:
    """The process's one store, and so its one pool, for a PostgreSQL DSN or for the path of an embedded database."""
    return embedded_store(place, zone) if isinstance(place, Path) else postgres_store(place, schema, zone)
