"""The columns and types of records, found from all of them before any becomes Arrow."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate, chain
from types import NoneType
from typing import Any

import pyarrow as pa

from gss_assets.errors import GssError, LoadError
from gss_assets.model.names import column_id, lake_name
from gss_assets.records.numbers import NumberRange, number_array
from gss_assets.records.values import KINDS, Flaw, Flawed, json_text, plain_value

Record = Mapping[Any, Any]
Place = Callable[[int], str]
"""Names where the value at a position came from, such as "line 7"."""

FROM_RECORDS = {b"gss_records": b""}
"""Marks a schema that was found from records, where an absent key is a null."""
CHUNK_RECORDS = 4096
MOST_FIELDS = 2000
MOST_DEPTH = 20
_TYPES = {
    None: pa.null(),
    "text": pa.string(),
    "a boolean": pa.bool_(),
    "a date": pa.date32(),
    "a timestamp": pa.timestamp("us", "UTC"),
    "bytes": pa.binary(),
}


@dataclass(frozen=True)
class RecordRules:
    origin: str
    """Begins each message, which never quotes a value."""
    to_text: str = "convert the column to text"
    """The remedy for a column that no other type holds."""
    error: Callable[[str], GssError] = LoadError
    null_values: Collection[str] = ()
    all_text: bool = False
    """Each column is text, and a nested value JSON."""
    is_unread: Callable[[str], bool] = lambda _: False
    """Such a column is all nulls, whatever it holds."""
    is_secret: Callable[[str], bool] = lambda _: False
    """Not even the keys inside such a column are named."""


class RecordShape:
    """The columns of some records. `add` every chunk, and only then ask for the `schema` and each chunk's `batch`."""

    def __init__(self, rules: RecordRules) -> None:
        self.rules, self.fields_seen = rules, 0
        self._root = _Shape(self, "", 0)

    def add(self, records: Sequence[Record], place: Place) -> None:
        self._root.add_fields(records, place)

    @property
    def schema(self) -> pa.Schema:
        """A column that has no value is of type null."""
        return pa.schema([(key, shape.type) for key, shape in self._root.fields.items()], FROM_RECORDS)

    def batch(self, records: Sequence[Record]) -> pa.RecordBatch:
        if not self._root.fields:
            raise self.rules.error(f"{self.rules.origin}: no record has a key, so there are no columns. Add one.")
        return pa.RecordBatch.from_arrays(self._root.field_arrays(records), schema=self.schema)


def numbered_from(first: int) -> Place:
    return lambda at: f"record {first + at + 1}"


def read_records(records: Sequence[Record], rules: RecordRules) -> pa.RecordBatchReader:
    """For records that are all in memory."""
    shape, starts = RecordShape(rules), range(0, len(records), CHUNK_RECORDS)
    for start in starts:
        shape.add(records[start : start + CHUNK_RECORDS], numbered_from(start))
    batches = (shape.batch(records[start : start + CHUNK_RECORDS]) for start in starts)
    return pa.RecordBatchReader.from_batches(shape.schema, batches)


class _Shape:
    """What one column holds, or one field or the items of a column."""

    def __init__(self, owner: RecordShape, path: str, depth: int, *, is_secret: bool = False) -> None:
        self._owner, self._rules, self._path, self._depth, self._is_secret = owner, owner.rules, path, depth, is_secret
        self._is_unread = depth == 1 and self._rules.is_unread(path)
        self._kind: str | None = None
        self._first_place = ""
        self._numbers = NumberRange()
        self._items: _Shape | None = None
        self._spellings: dict[str, str] = {}
        self.fields: dict[str, _Shape] = {}

    def add(self, values: Sequence[Any], place: Place) -> None:
        values = self._plain(values)
        types = list(map(type, values))
        for kind in filter(lambda kind: kind is not NoneType, dict.fromkeys(types)):
            at = types.index(kind)
            if kind is Flaw:
                raise self._refusal(place(at), values[at].problem)
            if self._kind is None:
                self._kind, self._first_place = KINDS[kind], place(at)
            elif self._kind != KINDS[kind]:
                problem = f"holds {KINDS[kind]}, but {self._kind} at {self._first_place}. Give it one type"
                raise self._refusal(place(at), f"{problem}, or {self._rules.to_text}.")
        if self._kind == "a number":
            self._numbers.add(values, place)
        elif self._kind == "text":
            self._refuse_surrogates(values, place)
        elif self._kind in ("an object", "a list") and self._depth > MOST_DEPTH:
            raise self._refusal(self._first_place, f"is nested over {MOST_DEPTH} deep. {self._to_text}")
        elif self._kind == "an object":
            self.add_fields([value or {} for value in values], place)
        elif self._kind == "a list":
            ends = list(accumulate(len(value or ()) for value in values))
            self._items = self._items or self._inner("[]")
            self._items.add(_flattened(values), lambda at: place(bisect_right(ends, at)))

    def add_fields(self, objects: Sequence[Record], place: Place) -> None:
        keys = dict.fromkeys(chain.from_iterable(objects))
        for key in keys:
            if key not in self.fields:
                self._add_key(key, place(next(at for at, each in enumerate(objects) if key in each)))
        for key in filter(self.fields.__contains__, keys):
            self.fields[key].add([each.get(key) for each in objects], place)

    @property
    def type(self) -> pa.DataType:
        if self._kind == "an object":
            return pa.struct([(lake_name(key), shape.type) for key, shape in self.fields.items()])
        if self._items:
            return pa.list_(self._items.type)
        if self._kind != "a number":
            return _TYPES[self._kind]
        if (kind := self._numbers.type) is None:
            problem = "holds a number that no double keeps exactly, and no decimal(38) holds all of the column's."
            raise self._refusal(str(self._numbers.unlike_a_double), f"{problem} {self._to_text}")
        return kind

    def field_arrays(self, objects: Sequence[Record]) -> list[pa.Array]:
        return [shape.array([each.get(key) for each in objects]) for key, shape in self.fields.items()]

    def array(self, values: Sequence[Any]) -> pa.Array:
        values, kind = self._plain(values), self.type
        if self._kind == "an object":
            absent = pa.array([value is None for value in values], pa.bool_())
            children = self.field_arrays([value or {} for value in values])
            return pa.StructArray.from_arrays(children, fields=list(kind), mask=absent)
        if self._items:
            absent = pa.array([value is None for value in values], pa.bool_())
            offsets = pa.array(accumulate((len(value or ()) for value in values), initial=0), pa.int32())
            return pa.ListArray.from_arrays(offsets, self._items.array(_flattened(values)), mask=absent)
        return number_array(values, kind) if self._kind == "a number" else pa.array(values, kind)

    def _plain(self, values: Sequence[Any]) -> Sequence[Any]:
        """Both passes see the values through this."""
        if self._is_unread:
            return [None] * len(values)
        types, nulls = set(map(type, values)), self._rules.null_values
        if not types <= {NoneType, *KINDS}:
            types = set(map(type, values := list(map(plain_value, values))))
        if nulls:
            values = [None if _spelling(value) in nulls else value for value in values]
        if self._rules.all_text:
            return list(map(_as_text, values))
        # Parquet has no struct without fields, and a value must not depend on the records around it.
        return [None if type(value) is dict and not value else value for value in values] if dict in types else values

    def _add_key(self, key: Any, place: str) -> None:
        if not isinstance(key, str) or _has_surrogate(key):
            raise self._refusal(place, "has a key that is not valid text. Correct it.")
        shape = self._inner(f".{key}" if self._depth else key)
        if (other := self._spellings.setdefault(column_id(key), key)) != key:
            if shape._is_unread and self.fields[other]._is_unread:
                return
            keys = "two keys" if self._is_secret else f"the key {key!r}, and there is a key {other!r} too,"
            problem = "that would be one in the lake, where case is ignored and spaces become '_'."
            raise self._refusal(place, f"has {keys} {problem} Spell them alike, or rename one.")
        self.fields[key] = shape
        self._owner.fields_seen += 1
        if self._owner.fields_seen > MOST_FIELDS:
            problem = f"takes the records past {MOST_FIELDS:,} different keys, which is the limit."
            raise self._refusal(place, f"{problem} If they are data, make them values, or {self._rules.to_text}.")

    def _inner(self, step: str) -> "_Shape":
        path = self._path if self._is_secret else self._path + step
        is_secret = self._is_secret if self._depth else self._rules.is_secret(step)
        return _Shape(self._owner, path, self._depth + 1, is_secret=is_secret)

    def _refuse_surrogates(self, texts: Sequence[str | None], place: Place) -> None:
        if _has_surrogate("".join(filter(None, texts))):
            at = next(at for at, text in enumerate(texts) if text and _has_surrogate(text))
            problem = "holds half of a character (a lone surrogate), as when text is cut inside an emoji. Correct it."
            raise self._refusal(place(at), problem)

    @property
    def _to_text(self) -> str:
        return f"To keep it, {self._rules.to_text}."

    def _refusal(self, place: str, problem: str) -> GssError:
        subject = f"column {self._path!r}" if self._depth else "the record"
        return self._rules.error(f"{self._rules.origin}, {place}: {subject} {problem}")


def _flattened(lists: Iterable[list[Any] | None]) -> list[Any]:
    items: Iterator[Any] = chain.from_iterable(filter(None, lists))
    return list(items)


def _spelling(value: Any) -> str | None:
    if isinstance(value, Flaw):
        return value.spelling
    return str(value).strip() if type(value) in (str, int, Decimal) else None


def _as_text(value: Any) -> str | Flaw | None:
    try:
        return value if value is None or type(value) is str else json_text(value)
    except Flawed as flawed:
        return Flaw(str(flawed))
    except RecursionError:
        return Flaw("is nested too deeply to read. Flatten it.")


def _has_surrogate(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False
