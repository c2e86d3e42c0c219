"""A dataset whose `source` has `load: each`."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain

import pyarrow as pa

from gss_assets.environment import Environment
from gss_assets.lake.columns import ANY_TYPE, fit_batch, spell_type
from gss_assets.lifecycle.work import Work
from gss_assets.model.columns import quote_name
from gss_assets.model.file_lineage import name_and_digest
from gss_assets.model.files import FileSource
from gss_assets.model.names import SOURCE_FILE, column_id
from gss_assets.model.request import RowSelection
from gss_assets.sources.base import Readers, Rows, Source
from gss_assets.sources.files.errors import ConversionError
from gss_assets.sources.files.folders.entries import DroppedFile
from gss_assets.sources.files.formats import extension, family_of
from gss_assets.sources.files.latest_file import LatestFile
from gss_assets.sources.files.reader import FileData, read_path

_HELD_BYTES = 2**20


def file_source(work: Work, environment: Environment, readers: Readers) -> Source:
    return (EachFile if work.load.takes_each_file else LatestFile)(work, environment, readers)


class OpenedFile:
    """A file whose columns are known. A small one has been read whole, and holds no handle."""

    def __init__(self, file: DroppedFile, data: FileData) -> None:
        self.file, self.data, self.digest = file, data, name_and_digest(data.lineage)[1]
        rows, self._start, held = data.rows(), list[pa.RecordBatch](), 0
        while held < _HELD_BYTES and (batch := next(rows, None)) is not None:
            self._start.append(batch)
            held += batch.nbytes
        self._is_whole, self._rest = held < _HELD_BYTES, [rows]
        self.size = max(file.size, held)
        # A reader calls a column with no values text, which the next day's file may contradict.
        empty = _without_values([field.name for field in rows.schema if field.type == pa.string()], self._start)
        if empty and not self._is_whole:
            empty = _without_values(empty, data.rows())
        fields = (field.with_metadata(ANY_TYPE) if field.name in empty else field for field in rows.schema)
        self.schema = pa.schema(fields, rows.schema.metadata)

    def batches(self) -> Iterable[pa.RecordBatch]:
        if self._is_whole:
            return self._start
        return chain(self._start, self._rest.pop()) if self._rest else self.data.rows()


class EachFile(Source):
    """The rows of the files that its checkpoint has chosen, each with the name of its file."""

    checkpoint = "files"
    chosen: Sequence[OpenedFile] = ()

    @property
    def spec(self) -> FileSource:
        spec = self.work.load.source
        assert isinstance(spec, FileSource)
        return spec

    def open(self, file: DroppedFile, spec: FileSource | None = None) -> OpenedFile:
        opened = OpenedFile(file, read_path(file.path, spec or self.spec))
        if SOURCE_FILE in map(str.casefold, opened.schema.names):
            raise ConversionError(f"It has a column {SOURCE_FILE}, which `load: each` adds. Rename it in the file.")
        return opened

    def as_stored(self, opened: OpenedFile, stored: pa.Schema) -> OpenedFile:
        """With no `schema`, codes such as 120 stay text where the table has 00120, and days where it has times."""
        spec, kinds = self.spec, {field.name.casefold(): field.type for field in stored}
        if spec.columns or family_of(spec.format or extension(opened.file.path)) in ("parquet", "json"):
            return opened

        def wanted(field: pa.Field) -> pa.DataType:
            kind = kinds.get(column_id(field.name), field.type)
            is_wider = kind == pa.string() or (pa.types.is_timestamp(kind) and field.type == pa.date32())
            return kind if is_wider and not spec.masks(field.name) else field.type

        if all(wanted(field) == field.type for field in opened.schema):
            return opened
        columns = ", ".join(f"{quote_name(field.name)} {spell_type(wanted(field))}" for field in opened.schema)
        return self.open(opened.file, spec.model_copy(update={"columns": columns}))

    def read(self, selection: RowSelection) -> Rows:
        shared = reduce(shared_schema, (each.schema for each in self.chosen))
        assert shared is not None
        schema = shared.append(pa.field(SOURCE_FILE, pa.string()))
        return self.readers.rows_of(pa.RecordBatchReader.from_batches(schema, self._batches(shared)))

    def lineage(self) -> tuple[str, ...]:
        return ()  # the checkpoint knows which of the chosen files were committed

    def fingerprint(self) -> str:
        return " ".join(each.data.fingerprint for each in self.chosen[:1])

    def _batches(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        for each in self.chosen:
            name = pa.scalar(each.file.name)
            for batch in each.batches():
                yield fit_batch(batch.select(schema.names), schema, "UTC").append_column(
                    SOURCE_FILE, pa.repeat(name, len(batch))
                )


def _without_values(columns: list[str], batches: Iterable[pa.RecordBatch]) -> list[str]:
    for batch in batches:
        if not (columns := [name for name in columns if batch[name].null_count == len(batch)]):
            break
    return columns


def shared_schema(first: pa.Schema | None, second: pa.Schema) -> pa.Schema | None:
    """The one that holds two files' rows exactly. None when they have other columns, or types that do not mix."""
    if first is None or sorted(first.names) != sorted(second.names):
        return None
    fields = [_shared_field(field, second.field(field.name)) for field in first]
    return pa.schema(fields, first.metadata) if all(field is not None for field in fields) else None


def _shared_field(first: pa.Field, second: pa.Field) -> pa.Field | None:
    typed = [field for field in (first, second) if field.metadata != ANY_TYPE and field.type != pa.null()]
    if len(typed) < 2 or first.type == second.type:
        return (typed or [first])[0]
    if {first.type, second.type} == {pa.int64(), pa.float64()}:
        return first.with_type(pa.float64())  # the cast refuses an integer that it would round
    if not all(pa.types.is_integer(field.type) or pa.types.is_decimal(field.type) for field in typed):
        return None
    scale = max(getattr(field.type, "scale", 0) for field in typed)
    is_whole = all(pa.types.is_signed_integer(field.type) for field in typed)
    return first.with_type(pa.int64() if is_whole else pa.decimal128(38, scale))
