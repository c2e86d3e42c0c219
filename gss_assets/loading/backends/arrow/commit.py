"""Writes a change's rows with deltalake."""

from collections.abc import Callable, Iterator

import pyarrow as pa
from deltalake import write_deltalake

from gss_assets.arrow_values import leaves
from gss_assets.errors import GssError, LoadError
from gss_assets.lake.commit import KEEP_LOG, TABLE_PROPERTIES, WRITER, Commit
from gss_assets.lake.file_sizes import keyed_file_bytes, likely_bytes
from gss_assets.lake.plan import DELETE_FLAG, TableChange
from gss_assets.sql.quoting import NOT_DISTINCT, chained, quote
from gss_assets.storage import delta_options

# A file is built in memory. `gss maintain` joins them into larger ones.
FILE_BYTES = 32 * 2**20


def write_rows(commit: Commit, rows: pa.RecordBatchReader, check_cancelled: Callable[[], None]) -> None:
    """The commit's guard is asked before the first row, and again once the last has been handed over."""
    stopped: list[GssError] = []

    def watched() -> Iterator[pa.RecordBatch]:
        try:
            for batch in rows:
                check_cancelled()
                yield batch
            commit.guard()
        except GssError as error:
            stopped.append(error)
            raise

    commit.guard()
    try:
        write = _merge if commit.change.operation == "merge" else _append_or_overwrite
        write(commit, pa.RecordBatchReader.from_batches(rows.schema, watched()))
    except Exception:
        # deltalake reports an error raised inside the stream as one of its own.
        if stopped:
            raise stopped[0] from None
        raise


def _append_or_overwrite(commit: Commit, rows: pa.RecordBatchReader) -> None:
    change, table = commit.change, commit.table
    changes_schema = table and change.schema_after(table) != table.schema
    schema_mode = ("overwrite" if changes_schema else None) if change.replaces_all else "merge"
    if table and table.has_column_mapping and not changes_schema:
        # There deltalake refuses to merge schemas, even equal ones.
        rows, schema_mode = _with_all_columns(rows, table.schema), None
    write: Callable[..., None] = write_deltalake  # its overloads take only literal modes
    write(
        table.delta if table else commit.location,
        rows,
        mode=change.operation if table else "error",
        predicate=change.where if table else None,
        schema_mode=schema_mode,
        partition_by=None if table else change.partition_columns or None,
        configuration=None if table else TABLE_PROPERTIES,
        target_file_size=_file_bytes(change),
        storage_options=delta_options(commit.location),
        writer_properties=WRITER,
        commit_properties=commit.properties(),
        post_commithook_properties=KEEP_LOG,
    )


def _file_bytes(change: TableChange) -> int:
    table_bytes = likely_bytes(change.counts.target_rows_total or 0, change.schema)
    return min(keyed_file_bytes(table_bytes), FILE_BYTES) if change.is_keyed else FILE_BYTES


def _with_all_columns(rows: pa.RecordBatchReader, schema: pa.Schema) -> pa.RecordBatchReader:
    def filled(batch: pa.RecordBatch) -> pa.RecordBatch:
        given = dict(zip(batch.schema.names, batch.columns, strict=True))
        columns = [given.get(field.name, pa.nulls(len(batch))).cast(field.type) for field in schema]
        return pa.RecordBatch.from_arrays(columns, schema=schema)

    return pa.RecordBatchReader.from_batches(schema, map(filled, rows))


def _merge(commit: Commit, rows: pa.RecordBatchReader) -> None:
    change, table = commit.change, commit.table
    assert table is not None
    values = {quote(name): f"s.{quote(name)}" for name in change.schema.names}
    merger = table.delta.merge(
        rows,
        f"{_same_key(change)} AND ({change.merge_within})",
        source_alias="s",
        target_alias="t",
        merge_schema=change.schema_after(table) != table.schema,
        writer_properties=WRITER,
        commit_properties=commit.properties(),
        post_commithook_properties=KEEP_LOG,
    )
    merger.when_matched_delete(f"s.{DELETE_FLAG}").when_matched_update(values)
    merger.when_not_matched_insert(values).execute()


def _same_key(change: TableChange) -> str:
    """Matches the rows that DuckDB matched when it worked out the change."""
    keys = [change.schema.field(name) for name in change.merge_on]
    # deltalake fails on a nested key under `=`, and joins by hash only on terms that share an operator.
    same = NOT_DISTINCT if any(pa.types.is_nested(key.type) for key in keys) else "="
    terms = []
    for key in keys:
        forms = ["{}"]
        if pa.types.is_floating(key.type):
            # To deltalake, a NaN is unequal to one with another sign or payload.
            forms = ["nanvl({}, 0)", "isnan({})"]
        elif any(pa.types.is_floating(leaf.type) for leaf in leaves(pa.nulls(0, key.type))):
            raise LoadError(
                f"Key {key.name} has floats inside it, which a merge cannot match exactly. Cast it to text."
            )
        ours, theirs = f"s.{quote(key.name)}", f"t.{quote(key.name)}"
        terms += [f"({form.format(ours)} {same} {form.format(theirs)})" for form in forms]
    return chained("AND", terms)
