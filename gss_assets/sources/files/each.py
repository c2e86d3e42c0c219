"""A dataset whose `source` has `load: each`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import pyarrow as pa

from gss_assets.environment import Environment
from gss_assets.lake.columns import ANY_TYPE, fit_batch, lake_name, spell_type
from gss_assets.lifecycle.work import Work
from gss_assets.model.columns import quote_name
from gss_assets.model.files import FileSource
from gss_assets.model.names import SOURCE_FILE
from gss_assets.model.request import RowSelection
from gss_assets.sources.base import Readers, Rows, Source
from gss_assets.sources.files.dropped import DroppedFile
from gss_assets.sources.files.errors import ConversionError
from gss_assets.sources.files.formats import extension, family_of
from gss_assets.sources.files.reader import FileData, read_path
from gss_assets.sources.files.source import LatestFile


def file_source(work: Work, environment: Environment, readers: Readers) -> Source:
    return (EachFile if work.load.takes_each_file else LatestFile)(work, environment, readers)


@dataclass(frozen=True)
class OpenedFile:
    file: DroppedFile
    data: FileData
    schema: pa.Schema

    @property
    def digest(self) -> str:
        return self.data.lineage.rpartition(":")[2]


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
        data = read_path(file.path, spec or self.spec)
        schema = _with_empty_columns_untyped(data.rows())
        if SOURCE_FILE in map(str.casefold, schema.names):
            raise ConversionError(f"It has a column {SOURCE_FILE}, which `load: each` adds. Rename it in the file.")
        return OpenedFile(file, data, schema)

    def as_stored(self, opened: OpenedFile, stored: pa.Schema) -> OpenedFile:
        """With no `schema`, codes such as 120 stay text where the table has 00120, and days where it has times."""
        spec, kinds = self.spec, {field.name.casefold(): field.type for field in stored}
        if spec.columns or family_of(spec.format or extension(opened.file.path)) in ("parquet", "json"):
            return opened

        def wanted(field: pa.Field) -> pa.DataType:
            kind = kinds.get(lake_name(field.name).casefold(), field.type)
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
            for batch in each.data.rows():
                yield fit_batch(batch.select(schema.names), schema, "UTC").append_column(
                    SOURCE_FILE, pa.repeat(name, len(batch))
                )


def _with_empty_columns_untyped(rows: pa.RecordBatchReader) -> pa.Schema:
    """A reader calls a column with no values text, which the next day's file may contradict."""
    empty = {field.name for field in rows.schema if field.type == pa.string()}
    with rows:
        while empty and (batch := next(rows, None)) is not None:
            empty = {name for name in empty if batch[name].null_count == len(batch)}
    return pa.schema(field.with_metadata(ANY_TYPE) if field.name in empty else field for field in rows.schema)


def shared_schema(first: pa.Schema | None, second: pa.Schema) -> pa.Schema | None:
    """The one that holds two files' rows exactly. None when they have other columns, or types that do not mix."""
    if first is None or sorted(first.names) != sorted(second.names):
        return None
    fields = [_shared_field(field, second.field(field.name)) for field in first]
    return pa.schema(fields) if all(field is not None for field in fields) else None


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
