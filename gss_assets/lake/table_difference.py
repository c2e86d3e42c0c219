"""How one table differs from another: in its columns, and in its rows taken as a multiset."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date

import pyarrow as pa

from gss_assets.lake.columns import spell_type
from gss_assets.lake.duckdb_session import DuckSession, memory_for_comparing
from gss_assets.lake.subsets import SomeFiles
from gss_assets.lake.tables import LakeTable
from gss_assets.model.names import SNAPSHOT_COLUMN, column_id
from gss_assets.sql.quoting import quote

_COLUMNS_SORTED = 8
# Each thread holds a page and a dictionary of every column that it reads, which cannot spill: some 2 MB a column.
_COLUMNS_OPEN = 400
_COLUMNS_SUMMED = 25
_LONGEST_FETCHED = 2000
# An engine adds a sum's terms in any order, which moves its last digits.
_ROUNDED = "printf('%.10e', {})"

ExampleRow = Mapping[str, str | None]


@dataclass(frozen=True)
class TableDifference:
    rows_before: int
    rows_after: int
    rows_added: int
    rows_removed: int
    columns_added: Mapping[str, str]
    """Each one's type."""
    columns_removed: Mapping[str, str]
    columns_retyped: Mapping[str, tuple[str, str]]
    columns_compared: tuple[str, ...]
    columns_differing: tuple[str, ...] = ()
    """Those in which the added rows have other values than the removed ones."""
    rows_rounded: int = 0
    """How many added rows equal a removed one but for the last digits of doubles."""
    snapshots: tuple[date | None, date | None] = (None, None)
    """The days that stood for snapshot tables."""
    examples: Mapping[str, Sequence[ExampleRow]] = field(default_factory=dict)
    """Rows that were `removed` and `added`, and rows with their `new_columns`. Values are text."""

    @property
    def changes_columns(self) -> bool:
        return bool(self.columns_added or self.columns_removed or self.columns_retyped)

    @property
    def differs(self) -> bool:
        """By more than rounding."""
        return self.changes_columns or max(self.rows_added, self.rows_removed) > self.rows_rounded


@dataclass(frozen=True)
class Sampling:
    rows: int = 0
    keys: Sequence[str] = ()
    hides: Callable[[str], bool] = lambda _: False
    """Whether a column's values may not be fetched."""


class _Side:
    """A table as a query on that date reads it."""

    def __init__(self, name: str, table: LakeTable | None, as_of: date) -> None:
        self.name, self.table, self.day, self.rows = name, table, None, 0
        self.types: dict[str, pa.DataType] = {each.name: each.type for each in table.schema} if table else {}
        self.own_columns = list(self.types)
        if table and table.is_snapshot:
            self.day = table.snapshot_as_of(as_of)
            self.own_columns.remove(SNAPSHOT_COLUMN)
        if table and (self.day or not table.is_snapshot):
            self.rows = table.count(self.day)

    def types_beyond(self, other: "_Side") -> dict[str, str]:
        return {name: spell_type(kind) for name, kind in self.types.items() if name not in other.types}

    def attach(self, session: DuckSession, shared_files: set[str]) -> None:
        assert self.table is not None
        own = [file for file in self.table.files if file.snapshot == self.day and file.path not in shared_files]
        session.attach(self.name, SomeFiles(self.table, own) if shared_files else self.table, self.day)


def table_difference(
    before: LakeTable | None,
    after: LakeTable | None,
    as_of: date,
    sampling: Sampling,
    check_cancelled: Callable[[], None],
) -> TableDifference:
    """Rows are compared on the columns that both have. Two copies of one table are known by their files' names."""
    old, new = _Side("gss_old", before, as_of), _Side("gss_new", after, as_of)
    shared = [name for name in new.own_columns if name in old.own_columns]
    width = max(len(old.types), len(new.types), 1)
    with closing(DuckSession(check_cancelled, memory_for_comparing(width))) as session:
        session.limit_threads(max(_COLUMNS_OPEN // width, 1))
        rows = _RowsCompared(session, old, new, shared if old.rows and new.rows else [], sampling)
        spelled = {name: (spell_type(old.types[name]), spell_type(new.types[name])) for name in shared}
        return TableDifference(
            rows_before=old.rows,
            rows_after=new.rows,
            rows_added=rows.added,
            rows_removed=rows.removed,
            columns_added=new.types_beyond(old),
            columns_removed=old.types_beyond(new),
            columns_retyped={name: types for name, types in spelled.items() if types[0] != types[1]},
            columns_compared=tuple(shared),
            columns_differing=rows.differing,
            rows_rounded=rows.rounded(),
            snapshots=(old.day, new.day),
            examples=rows.examples() if sampling.rows else {},
        )


class _RowsCompared:
    """With no column to compare on, every row is added or removed. Columns go by position, so that none clashes."""

    def __init__(self, session: DuckSession, old: _Side, new: _Side, names: list[str], sampling: Sampling) -> None:
        self._session, self._old, self._new, self._names, self._sampling = session, old, new, names, sampling
        self._columns = {name: f"c{n}" for n, name in enumerate(names)}
        self.added, self.removed = new.rows, old.rows
        self.differing: tuple[str, ...] = ()
        same = _shared_files(old, new) if names else set()
        for side in (old, new):
            if side.rows:
                side.attach(session, same)
        if names:
            self._count()

    def rounded(self) -> int:
        doubles = {name for name in self.differing if self._old.types[name] == self._new.types[name] == pa.float64()}
        if not (doubles and self.added and self.removed):
            return 0
        net = _net_rows(_ROUNDED.format(c) if name in doubles else c for name, c in self._columns.items())
        return self.added - int(self._session.rows(f"SELECT coalesce(sum(n), 0) FROM ({net}) WHERE n > 0")[0][0])

    def examples(self) -> dict[str, Sequence[ExampleRow]]:
        old, new, found = self._old, self._new, {}
        for kind, side, rows, sign in (("removed", old, self.removed, "<"), ("added", new, self.added, ">")):
            if rows and self._names:
                is_unmatched = f"{_digest(self._columns.values())} IN (SELECT digest FROM gss_net WHERE n {sign} 0)"
                found[kind] = self._sample(f"{side.name}_values WHERE {is_unmatched}", self._columns)
            elif rows:
                found[kind] = self._sample(side.name, {name: quote(name) for name in side.own_columns})
        if self._names and (gained := [name for name in new.own_columns if name not in self._names]):
            shown = (*self._in_order(self._names)[: len(self._sampling.keys) or 1], *gained)
            found["new_columns"] = self._sample(new.name, {name: quote(name) for name in shown})
        return {kind: rows for kind, rows in found.items() if rows}

    def _count(self) -> None:
        old, new, session = self._old, self._new, self._session
        values = ", ".join(
            f"{_comparable(quote(name), old.types[name], new.types[name])} AS {column}"
            for name, column in self._columns.items()
        )
        for side, sign in ((old, -1), (new, 1)):
            session.define(f"{side.name}_values", f"SELECT {values}, {sign} AS n FROM {side.name}")
        session.define("gss_both", f"FROM {old.name}_values UNION ALL FROM {new.name}_values")
        session.define("gss_net", _net_rows(self._columns.values()), keep=True)
        totals = "coalesce(sum(greatest(n, 0)), 0), coalesce(sum(greatest(-n, 0)), 0)"
        ((self.added, self.removed),) = session.rows(f"SELECT {totals} FROM gss_net")
        if self.added and self.removed:
            starts = range(0, len(self._names), _COLUMNS_SUMMED)
            self.differing = tuple(name for n in starts for name in self._moved(self._names[n : n + _COLUMNS_SUMMED]))

    def _moved(self, names: list[str]) -> list[str]:
        sums = ", ".join(f"sum(CAST(hash({self._columns[name]}) AS HUGEINT) * n) <> 0" for name in names)
        (flags,) = self._session.rows(f"SELECT {sums} FROM gss_both")
        return [name for name, flag in zip(names, flags, strict=True) if flag]

    def _in_order(self, names: Sequence[str]) -> list[str]:
        """Keys, and then what did not change: sorted so, a changed row comes at the same place on both sides."""
        keys = set(map(column_id, self._sampling.keys))
        return sorted(names, key=lambda name: (column_id(name) not in keys, name in self.differing))

    def _sample(self, rows: str, columns: Mapping[str, str]) -> list[ExampleRow]:
        names = [name for name in columns if not self._sampling.hides(name)]
        if not names:
            return []
        texts = ", ".join(f"left(CAST({columns[name]} AS TEXT), {_LONGEST_FETCHED})" for name in names)
        order = ", ".join(columns[name] for name in self._in_order(names)[:_COLUMNS_SORTED])
        first = f"SELECT * FROM {rows} ORDER BY {order} LIMIT {self._sampling.rows}"
        found = self._session.rows(f"SELECT {texts} FROM ({first}) ORDER BY {order}")
        # Of a row's copies, perhaps only one was added or removed.
        return [dict(zip(names, row, strict=True)) for row in dict.fromkeys(found)]


def _digest(values: Iterable[str]) -> str:
    """128 bits that stand for a row, however wide. A sort key is the same for equal values, nulls and NaNs included."""
    return f"""md5_number(create_sort_key({", ".join(f"{value}, 'ASC NULLS LAST'" for value in values)}))"""


def _net_rows(values: Iterable[str]) -> str:
    """A query for how many more times `n` each row is in the new table than in the old."""
    counted = f"SELECT {_digest(values)} AS digest, CAST(sum(n) AS BIGINT) AS n FROM gss_both GROUP BY 1"
    return f"FROM ({counted}) WHERE n <> 0"


def _shared_files(old: _Side, new: _Side) -> set[str]:
    """Their rows cancel out, so a small change to a large table reads little."""
    assert old.table and new.table
    is_plain = all(table.delta.protocol().min_reader_version == 1 for table in (old.table, new.table))
    is_retyped = any(kind != old.types.get(name, kind) for name, kind in new.types.items())
    if old.day != new.day or is_retyped or not is_plain:
        return set()
    return {file.path for file in old.table.files if file.snapshot == old.day} & {file.path for file in new.table.files}


def _comparable(column: str, old: pa.DataType, new: pa.DataType) -> str:
    """A retyped column is compared by value: as a number or a time where both types are such, or else as text."""
    if spell_type(old) == spell_type(new):
        return column
    if all(pa.types.is_temporal(kind) for kind in (old, new)):
        return f"CAST({column} AS TIMESTAMPTZ)"
    text = f"CAST({column} AS TEXT)"
    if not all(pa.types.is_integer(k) or pa.types.is_decimal(k) or pa.types.is_floating(k) for k in (old, new)):
        return text
    if pa.types.is_floating(old) or pa.types.is_floating(new):
        return f"CAST({text} AS DOUBLE)"
    # No one decimal type holds every pair of others, so zeros are stripped from both ends of the text.
    return rf"regexp_replace(regexp_replace({text}, '^(-?)0\.|^0$', '\1.'), '\.0*$|(\.\d*[1-9])0+$', '\1')"
