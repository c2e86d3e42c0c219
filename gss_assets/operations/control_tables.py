"""The control tables for `gss query`: those that a query names are copied, in batches, to files that DuckDB reads."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as parquet
import sqlalchemy as sa

from gss_assets.environment import Environment
from gss_assets.errors import InputError, did_you_mean
from gss_assets.lake.duckdb_session import DuckSession
from gss_assets.lake.failures import disk_full, is_disk_full
from gss_assets.lake.staging_folder import SPILL_PREFIX, staging_folder
from gss_assets.lake.values import TIMESTAMP, WALL_TIME, in_zone
from gss_assets.metadata.columns import UtcTimestamp
from gss_assets.metadata.configuration import as_deployed
from gss_assets.metadata.tables import catalog
from gss_assets.operations.stored_secrets import may_hold_secrets, without_secrets
from gss_assets.sources.databases.batches import row_batches
from gss_assets.sql.quoting import literal

SCHEMA = "metadata"
_SHOW = re.compile(rf"\s*show\s+tables\s+from\s+{SCHEMA}[\s;]*", re.IGNORECASE)
_DESCRIBE = re.compile(r"\s*desc(ribe)?\s", re.IGNORECASE)
# Queries join and filter on these, so masking a name that happens to spell a password would change their answers.
_IDENTIFIER = re.compile(r".*(_id|_name|dataset|_pipeline)|status|decision")
_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
_BUFFERED_ROWS = 1000


def with_listing(sql: str) -> str:
    """`SHOW TABLES FROM metadata` as a query that reads no table; any other query as it is."""
    names = ", ".join(literal(f"{SCHEMA}.{name}") for name in sorted(catalog.tables))
    return f"SELECT unnest([{names}]) AS name" if _SHOW.fullmatch(sql) else sql


@contextmanager
def control_tables(
    session: DuckSession, environment: Environment, sql: str, names: Sequence[str]
) -> Iterator[list[str]]:
    """Attach the control tables among a query's `names`, all as of one moment. Gives the names left to the lake."""
    wanted = [name for name in names if name.casefold().rpartition(".")[0] == SCHEMA]
    # A lake may have a schema of that name too, and keeps its tables.
    spellings = {spelling for name in wanted for spelling in (SCHEMA, name.partition(".")[0])}
    in_lake = {name.casefold() for spelling in spellings for name in environment.lake.tables(spelling)}
    wanted = [name for name in wanted if name.casefold() not in in_lake]
    if not wanted:
        yield list(names)
        return
    tables = {_table_named(name) for name in wanted}
    with tempfile.TemporaryDirectory(prefix=SPILL_PREFIX, dir=staging_folder()) as folder:
        with environment.store.snapshot() as db:
            for table in tables:
                path = Path(folder, f"{table.name}.parquet")
                _copy(db, as_deployed(db, table), path, with_rows=not _DESCRIBE.match(sql))
                session.attach_parquet(SCHEMA, table.name, path)
        yield [name for name in names if name not in wanted]


def _table_named(name: str) -> sa.Table:
    table = catalog.tables.get(name.casefold().partition(".")[2])
    if table is None:
        hint = did_you_mean(name, [f"{SCHEMA}.{known}" for known in catalog.tables])
        raise InputError(f'There is no table {name}.{hint} To list them: gss query "SHOW TABLES FROM {SCHEMA}"')
    return table


def _copy(db: sa.Connection, table: sa.Table, path: Path, *, with_rows: bool) -> None:
    zones = {c.name: str(c.type.zone(db.dialect)) for c in table.c if isinstance(c.type, UtcTimestamp)}
    # Arrow converts a column of times far faster than SQLAlchemy converts each.
    columns = [sa.type_coerce(c, sa.types.NullType()) if c.name in zones else c for c in table.c]
    stored_time = pa.string() if db.dialect.name == "sqlite" else WALL_TIME
    stored = pa.schema((c.name, stored_time if c.name in zones else _TYPES[c.type.python_type]) for c in table.c)
    shown = pa.schema((field.name, TIMESTAMP if field.name in zones else field.type) for field in stored)
    query = sa.select(*columns).limit(None if with_rows else 0)
    streamed = {"stream_results": True, "max_row_buffer": _BUFFERED_ROWS}
    try:
        with db.execute(query, execution_options=streamed) as rows, parquet.ParquetWriter(path, shown) as writer:
            for batch in row_batches(rows, stored, [None] * len(stored)):
                values = [_shown(name, batch[name], zones.get(name)) for name in shown.names]
                writer.write_batch(pa.RecordBatch.from_arrays(values, schema=shown))
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise InputError(
            f"{SCHEMA}.{table.name} holds a value of the wrong type: {without_secrets(str(error))}. Correct that row."
        ) from None
    except OSError as error:
        if is_disk_full(error):
            raise disk_full(staging_folder()) from error
        raise


def _shown(name: str, values: pa.Array, zone: str | None) -> pa.Array:
    if zone:
        return in_zone(values.cast(WALL_TIME), zone)
    if values.type != pa.string() or _IDENTIFIER.fullmatch(name):
        return values
    encoded = values.dictionary_encode()
    distinct = encoded.dictionary.to_pylist()
    if not may_hold_secrets("\n".join(distinct)):
        return values
    return pa.array(map(without_secrets, distinct), pa.string()).take(encoded.indices)
