"""What the two ways of comparing share."""

from collections.abc import Sequence

import pyarrow as pa

from gss_assets.lake.columns import widened
from gss_assets.lake.modes.base import WriteMode
from gss_assets.lake.plan import STORED, TableChange, sampled
from gss_assets.lake.tables import LakeTable
from gss_assets.model.difference import Difference, Example
from gss_assets.model.outcome import Counts
from gss_assets.sql.quoting import NOT_DISTINCT, chained, equal, quote

_EXAMPLES = 5
# An engine adds a sum's terms in any order, which moves its last digits.
_FLOAT_TOLERANCE = "1e-11"


class Comparison(WriteMode):
    """Only the rows that differ go through the checks, so a row that they quarantine is never called missing."""

    def __init__(self, mode: WriteMode) -> None:
        super().__init__(mode.session, mode.plan, mode.table, mode.schema, None)
        assert mode.plan.comparing is not None
        self.mode, self.asked, self.added_columns = mode, mode.plan.comparing, mode.added_columns
        self.is_live = mode.live_rows(mode.plan, mode.table)
        self.loose = [f.name for f in mode.schema if self.asked.rounds_floats and f.type == pa.float64()]
        """The columns whose last digits do not count."""

    def suits(self, table: LakeTable) -> bool:
        return self.mode.suits(table)

    def size_before(self, table: LakeTable) -> int | None:
        return self.mode.size_before(table)

    def size_of(self, accepted: str, rows: int) -> int:
        return self.mode.size_of(accepted, rows)

    def staying(self, accepted: str) -> str | None:
        return self.mode.staying(accepted)

    def live(self, stored: str = STORED) -> str:
        """The rows that stand for the source's, under the alias t."""
        return f"(SELECT * FROM {stored} t WHERE {self.is_live}) t"

    def agrees(self, names: Sequence[str]) -> str:
        """The condition that rows s and t have the same values there."""
        terms = [equal((name for name in names if name not in self.loose), "s", "t", NOT_DISTINCT)]
        for s, t in ((f"s.{quote(name)}", f"t.{quote(name)}") for name in names if name in self.loose):
            gap = f"abs({s} - {t}) / nullif(greatest(abs({s}), abs({t})), 0)"
            terms.append(f"(({s} {NOT_DISTINCT} {t}) OR coalesce({gap} < {_FLOAT_TOLERANCE}, FALSE))")
        return chained("AND", terms)

    def examples(self, kind: str, names: Sequence[str], rows: str, found: int) -> list[Example]:
        return [Example(kind, key) for key in sampled(self.session, names, rows, _EXAMPLES)] if found else []

    def nothing_to_write(self, difference: Difference) -> TableChange:
        return TableChange("none", STORED, self.schema, Counts(), difference=difference)

    @property
    def stored_schema(self) -> pa.Schema:
        """Of STORED."""
        return widened(widened(self.table.schema if self.table else pa.schema([]), self.schema), self.added_columns)

    def as_stored(self, rows: str, names: Sequence[str], stored: str = STORED, same_row: str = "FALSE") -> str:
        """A query for `rows`, which have only those columns, with the others from the stored row that they replace."""
        columns = (f"{'s' if name in names else 't'}.{quote(name)}" for name in self.stored_schema.names)
        return f"SELECT {', '.join(columns)} FROM {rows} s LEFT JOIN {stored} t ON {same_row}"
