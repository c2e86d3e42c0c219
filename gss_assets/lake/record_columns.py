"""Records show only the columns and fields that they have values for. The table knows the rest."""

import pyarrow as pa

from gss_assets.errors import LoadError
from gss_assets.lake.columns import ANY_TYPE, fit_batch, fit_schema
from gss_assets.lake.modes.base import mode_of
from gss_assets.lake.modes.merge import SOFT_DELETE_COLUMN
from gss_assets.lake.tables import LakeTable
from gss_assets.model.column_policy import EVERY_COLUMN, ColumnPolicy
from gss_assets.model.load import LoadSpec, WriteSpec
from gss_assets.model.names import column_id
from gss_assets.records.shape import FROM_RECORDS


def is_from_records(schema: pa.Schema) -> bool:
    return not schema.names or schema.metadata == FROM_RECORDS


def with_known_columns(
    rows: pa.RecordBatchReader,
    table: LakeTable | None,
    write: WriteSpec,
    load: LoadSpec | None,
    *,
    starts_over: bool,
    policy: ColumnPolicy = EVERY_COLUMN,
) -> pa.RecordBatchReader:
    """Records, with nulls for what the table has and they lack.

    With no records and no table, the columns are those that the contract names.
    """
    own = rows.schema
    stored = {
        column_id(field.name): field for field in _loaded_columns(table, write) if not policy.excludes(field.name)
    }
    if not own.names:
        known = stored or {column_id(name): pa.field(name, pa.null()) for name in _named_columns(write, load)}
        return pa.schema(field.with_metadata(ANY_TYPE) for field in known.values()).empty_table().to_reader()
    if starts_over or write.on_schema_change == "replace":
        return rows
    fields = []
    for field in own:
        match = stored.pop(column_id(field.name), None)
        fields.append(field.with_type(_as_stored(field.type, match.type)) if match and field.type.num_fields else field)
    absent = [] if write.rules.replaces_table else list(stored.values())
    fitted, whole = pa.schema(fields), pa.schema([*fields, *absent])

    def completed(batch: pa.RecordBatch) -> pa.RecordBatch:
        nulls = (pa.nulls(batch.num_rows, field.type) for field in absent)
        return pa.RecordBatch.from_arrays([*fit_batch(batch, fitted, "UTC").columns, *nulls], schema=whole)

    return pa.RecordBatchReader.from_batches(whole, map(completed, rows))


def _named_columns(write: WriteSpec, load: LoadSpec | None) -> list[str]:
    names = [*write.keys, write.order_by, write.window_column]
    if load:
        names.append(load.watermark.column if load.watermark else None)
        names += (name for check in load.checks for name in check.columns)
    return list(filter(None, names))


def _loaded_columns(table: LakeTable | None, write: WriteSpec) -> list[pa.Field]:
    added = {field.name for field in mode_of(write).added_columns}
    added |= {SOFT_DELETE_COLUMN} if write.deletes == "soft" else set()
    return [field for field in table.schema if field.name not in added] if table else []


def _as_stored(kind: pa.DataType, stored: pa.DataType) -> pa.DataType:
    """The stored type wherever it takes the values. What is left of the other, `fit_schema` then refuses."""
    if pa.types.is_list(kind) and pa.types.is_list(stored):
        return pa.list_(stored.value_field.with_type(_as_stored(kind.value_type, stored.value_type)))
    if pa.types.is_struct(kind) and pa.types.is_struct(stored):
        own = {field.name: field for field in kind}
        shared = [f.with_type(_as_stored(own.pop(f.name).type, f.type)) if f.name in own else f for f in stored]
        return pa.struct([*shared, *own.values()])
    try:
        return fit_schema(pa.schema([("value", kind)]), pa.schema([("value", stored)])).types[0]
    except LoadError:
        return kind
