"""A watermark's bounds, for rows that no database selects: those of a function or of a hand-written asset."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from math import floor
from typing import Any

import pyarrow as pa
import pyarrow.compute as compute

from gss_assets.arrow_values import UNITS_PER_SECOND
from gss_assets.environment import Environment
from gss_assets.errors import InputError, LoadError, did_you_mean
from gss_assets.lake.values import TIMESTAMP
from gss_assets.lifecycle.work import Work
from gss_assets.model.names import column_id
from gss_assets.model.request import RowSelection
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.sources.base import Readers, Rows, Source, spell_keys

_FROM_TEXT = {"timestamp": TIMESTAMP, "date": pa.date32(), "long": pa.int64()}


class HandedRows(Source):
    """Rows that a function or a hand-written asset gave, of which those above its watermark are loaded."""

    checkpoint = "watermark"

    def __init__(self, work: Work, environment: Environment, readers: Readers, data: Any) -> None:
        super().__init__(work, environment, readers)
        self.data = data

    def lineage(self) -> tuple[str, ...]:
        return ()


class MarkedRows(HandedRows):
    """`all_rows` gives all the rows, each time. With none, they need not have the watermark column, or its type.

    A column of text is compared with every digit that it has, and is stored in the watermark's type.
    """

    def __init__(
        self, work: Work, environment: Environment, readers: Readers, all_rows: Callable[[], pa.RecordBatchReader]
    ) -> None:
        super().__init__(work, environment, readers, all_rows)
        self._schema, spec = all_rows().schema, work.node.watermark
        assert spec is not None
        names = {column_id(name): name for name in self._schema.names}
        self._spec = spec = spec.model_copy(update={"column": names.get(column_id(spec.column), spec.column)})
        self._at = self._schema.get_field_index(spec.column)
        self._is_text = self._at >= 0 and spec.type in _FROM_TEXT and _is_text(self._schema.types[self._at])
        if self._is_text:
            self._schema = self._schema.set(self._at, self._schema.field(self._at).with_type(_FROM_TEXT[spec.type]))
        self._unmarked: pa.RecordBatch | None = None

    def extent(self, watermark: WatermarkSpec, lower: Watermark | None) -> tuple[Watermark | None, int]:
        greatest, without = None, 0
        for batch in self._batches():
            if self._is_text:
                parsed = self._parsed(batch)
                own = max(filter(None, parsed), key=lambda mark: mark.order, default=None)
                unmarked = pa.array([mark is None for mark in parsed])
            else:
                marks = marks_of(batch, self._spec)
                unmarked = marks.is_null(nan_is_null=True)
                own = greatest_mark(marks.filter(compute.invert(unmarked)), self._spec)
            greatest = own if own and own.is_after(greatest) else greatest
            without += unmarked.true_count
            if unmarked.true_count and self._unmarked is None:
                self._unmarked = batch.filter(unmarked)
        return greatest, without

    def rows_without(self, watermark: WatermarkSpec, keys: Sequence[str]) -> str:
        shown = self._named(keys) or self._schema.names[:1]
        return "" if self._unmarked is None else spell_keys(self._unmarked.select(shown))

    def read(self, selection: RowSelection) -> Rows:
        batches = () if selection.nothing else (self._selected(batch, selection) for batch in self._batches())
        schema = self._schema
        if names := self._named(selection.columns):
            schema, batches = pa.schema(map(schema.field, names)), (batch.select(names) for batch in batches)
        return self.readers.rows_of(pa.RecordBatchReader.from_batches(schema, batches))

    def _named(self, columns: Sequence[str]) -> list[str]:
        return [name for name in self._schema.names if column_id(name) in map(column_id, columns)]

    def _batches(self) -> Iterator[pa.RecordBatch]:
        for batch in self.data():
            self.work.raise_if_cancelled()
            if batch.num_rows:
                yield batch

    def _selected(self, batch: pa.RecordBatch, selection: RowSelection) -> pa.RecordBatch:
        lower, upper = selection.lower, selection.upper
        if self._is_text:
            parsed = self._parsed(batch)
            above, up_to = (bound.order if bound else None for bound in (lower, upper))
            orders = (mark.order if mark else None for mark in parsed)
            wanted = pa.array(
                selection.or_null if each is None else (not lower or each > above) and (not upper or each <= up_to)
                for each in orders
            )
            field = self._schema.field(self._at)
            try:
                typed = pa.array([mark and mark_as_value(mark) for mark in parsed], field.type)
            except OverflowError:
                raise LoadError(f"Watermark column {field.name} is too large for a long. Return it as int.") from None
            return batch.set_column(self._at, field, typed).filter(wanted)
        marks = marks_of(batch, self._spec)
        unmarked = marks.is_null(nan_is_null=True)
        wanted = compute.invert(unmarked)
        for compare, mark in ((compute.greater, lower), (compute.less_equal, upper)):
            if mark and marks.null_count < len(marks):
                wanted = compute.and_kleene(wanted, compare(marks, mark_as_scalar(mark, marks.type)))
        return batch.filter(compute.or_(wanted, unmarked) if selection.or_null else wanted)

    def _parsed(self, batch: pa.RecordBatch) -> list[Watermark | None]:
        texts = batch.column(self._at).to_pylist()
        try:
            marks = {text: Watermark.of(self._spec.type, text) for text in dict.fromkeys(texts) if text}
        except InputError as error:
            raise LoadError(
                f"Watermark column {self._spec.column}: {error} Convert it, or correct the watermark's `type`."
            ) from None
        return list(map(marks.get, texts))


def mark_as_value(mark: Watermark) -> Any:
    """A watermark in Python's type for it. A timestamp is in UTC, and is cut to microseconds."""
    if mark.type == "timestamp":
        since, fraction = mark.order
        epoch = datetime(1970, 1, 1)
        since = min(
            max(since + timedelta(microseconds=int(fraction * 10**6)), datetime.min - epoch), datetime.max - epoch
        )
        return (epoch + since).replace(tzinfo=UTC)
    read: dict[str, Callable[[str], Any]] = {
        "date": date.fromisoformat,
        "long": int,
        "double": float,
        "decimal": Decimal,
        "boolean": lambda text: text == "true",
        "rowversion": lambda text: bytes.fromhex(text[2:]),
    }
    return read.get(mark.type, str)(mark.text)


def marks_of(rows: pa.Table | pa.RecordBatch, spec: WatermarkSpec) -> pa.ChunkedArray:
    if spec.column not in rows.column_names:
        raise LoadError(
            f"The data has no watermark column {spec.column!r}.{did_you_mean(spec.column, rows.column_names)}"
        )
    marks = rows[spec.column]
    if spec.type == "string":
        return marks.cast(pa.string())
    if _is_text(marks.type):
        raise LoadError(f"Watermark column {spec.column} is text, which does not sort as a {spec.type}. Convert it.")
    if pa.types.is_timestamp(marks.type) and marks.type.tz:
        return marks.cast(pa.timestamp(marks.type.unit, "UTC"))
    return marks


def greatest_mark(marks: pa.ChunkedArray, spec: WatermarkSpec) -> Watermark | None:
    greatest = compute.max(marks) if marks.null_count < len(marks) else None
    if greatest is None:
        return None
    # As text, because Python's datetime would drop nanoseconds.
    return Watermark.of(
        spec.type, (greatest.cast(pa.string()) if pa.types.is_timestamp(marks.type) else greatest).as_py()
    )


def mark_as_scalar(mark: Watermark, kind: pa.DataType) -> pa.Scalar:
    if pa.types.is_timestamp(kind):
        since, fraction = Watermark.of("timestamp", mark.text).order
        scale = UNITS_PER_SECOND[kind.unit]
        return pa.scalar(since // timedelta(seconds=1) * scale + int(fraction * scale), kind)
    if pa.types.is_integer(kind) and mark.type in ("long", "double", "decimal"):
        # Earlier records may have had fractions.
        return pa.scalar(Decimal(floor(mark.order)), pa.decimal128(38, 0))
    if mark.type == "rowversion":
        return pa.scalar(bytes.fromhex(mark.text[2:]), kind)
    return pa.scalar(mark.text[:10] if pa.types.is_date(kind) else mark.text).cast(kind)


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())
