"""What a function returns piece by piece, held on disk until its last page has shown every column and type."""

import pickle
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from gss_assets.errors import LoadError
from gss_assets.lake.columns import ANY_TYPE, spell_type
from gss_assets.lake.failures import storage_errors
from gss_assets.lake.frames import as_stream
from gss_assets.lake.staging_folder import staging_folder, unnamed_file
from gss_assets.model.names import column_id
from gss_assets.records.shape import CHUNK_RECORDS, FROM_RECORDS, RecordRules, RecordShape, numbered_from

_CHUNK_BYTES = 2**22


class SpooledPages:
    """Pages in a temporary file. `add` each record or table, then `read` them any number of times."""

    def __init__(self, origin: str) -> None:
        self._origin, self._folder = origin, staging_folder()
        self._file = unnamed_file(self._folder)
        self.close = weakref.finalize(self, self._file.close)
        self._ends = [0]
        self._shape = RecordShape(RecordRules(origin))
        self._waiting: list[bytes] = []
        self._waiting_bytes = self._records = self._tables = 0
        self._of_tables: pa.Schema | None = None

    def add(self, piece: Any) -> None:
        if isinstance(piece, Mapping):
            self._add_record(piece)
            return
        self._write_waiting()
        rows, self._tables = as_stream(piece), self._tables + 1
        self._of_tables = self._unified(self._of_tables, rows.schema, f"page {self._tables}")
        for batch in rows:
            # Pickling a slice would write all of the table that it was cut from.
            with pa.ipc.new_stream(sink := pa.BufferOutputStream(), batch.schema) as writer:
                writer.write_batch(batch)
            self._write(sink.getvalue())

    def read(self) -> pa.RecordBatchReader:
        self._write_waiting()
        schema = self._shape.schema
        if self._of_tables is not None:
            schema = self._unified(self._of_tables, schema, "its dicts") if schema.names else self._of_tables
            schema = schema.with_metadata(FROM_RECORDS) if self._records else schema.remove_metadata()
        if self._records and not schema.names:
            raise LoadError(f"{self._origin}: no record has a key, so there are no columns. Add one.")
        return pa.RecordBatchReader.from_batches(schema, (self._widened(batch, schema) for batch in self._batches()))

    def _add_record(self, record: Mapping[Any, Any]) -> None:
        try:
            # At once, since a generator may fill the same dict again.
            self._waiting.append(pickle.dumps(dict(record)))
        except (pickle.PicklingError, TypeError, AttributeError, RecursionError) as error:
            raise LoadError(
                f"{self._origin}, record {self._records + len(self._waiting) + 1}: a value cannot be stored "
                f"({error}). Convert it to text, a number, a list or a dict."
            ) from None
        self._waiting_bytes += len(self._waiting[-1])
        if len(self._waiting) == CHUNK_RECORDS or self._waiting_bytes > _CHUNK_BYTES:
            self._write_waiting()

    def _write_waiting(self) -> None:
        if records := list(map(pickle.loads, self._waiting)):
            self._shape.add(records, numbered_from(self._records))
            self._write(self._waiting)
            self._records, self._waiting, self._waiting_bytes = self._records + len(records), [], 0

    def _write(self, chunk: object) -> None:
        with storage_errors(self._folder), open(self._file.fileno(), "wb", closefd=False) as file:
            pickle.dump(chunk, file)
            self._ends.append(file.tell())

    def _batches(self) -> Iterator[pa.RecordBatch]:
        for start, end in zip(self._ends, self._ends[1:], strict=False):
            with open(self._file.fileno(), "rb", closefd=False) as file:
                file.seek(start)
                chunk = pickle.loads(file.read(end - start))
            if isinstance(chunk, list):
                yield self._shape.batch(list(map(pickle.loads, chunk)))
            else:
                yield from pa.ipc.open_stream(chunk)

    def _unified(self, earlier: pa.Schema | None, schema: pa.Schema, page: str) -> pa.Schema:
        if len(set(map(column_id, schema.names))) < len(schema):
            raise LoadError(f"{self._origin}, {page}: two columns have one name, if case is ignored. Rename one.")
        fields = {field.name: field for field in earlier or ()}
        for field in (field.with_nullable(True) for field in schema):
            known = fields.get(field.name)
            if known is None or known.metadata == ANY_TYPE:
                fields[field.name] = field
            elif field.metadata != ANY_TYPE:
                if (kind := _common_type(known.type, field.type)) is None:
                    raise LoadError(
                        f"{self._origin}, {page}: column {field.name!r} is {spell_type(field.type)}, but "
                        f"{spell_type(known.type)} in other pages. Give it one type."
                    )
                fields[field.name] = pa.field(field.name, kind)
        return pa.schema(fields.values())

    def _widened(self, batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
        own, columns = dict(zip(batch.schema.names, batch.columns, strict=True)), []
        for field in schema:
            values = own.get(field.name)
            if values is None or values.null_count == len(values):
                values = pa.nulls(len(batch), field.type)
            try:
                columns.append(values if values.type == field.type else values.cast(field.type))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
                raise LoadError(
                    f"{self._origin}: column {field.name!r} is {spell_type(field.type)} in some pages, which a value "
                    f"of another does not fit ({error}). Give it one type."
                ) from None
        return pa.RecordBatch.from_arrays(columns, schema=schema)


def _common_type(*kinds: pa.DataType) -> pa.DataType | None:
    try:
        common = pa.unify_schemas([pa.schema([("c", kind)]) for kind in kinds], promote_options="permissive").types[0]
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return None
    # Arrow would round decimals into doubles.
    return None if any(str(kind).count("decimal") > str(common).count("decimal") for kind in kinds) else common
