"""What every write mode does."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pkgutil import resolve_name

import pyarrow as pa

from gss_assets.errors import LoadError
from gss_assets.lake.plan import INCOMING, STORED, Session, TableChange, WritePlan, count
from gss_assets.lake.tables import LakeTable
from gss_assets.model.load import WriteSpec
from gss_assets.model.outcome import Counts

_FEWEST_ROWS_GUARDED = 100


class WriteMode(ABC):
    """How one load's rows become a change to its table. Nothing is written here.

    `session` has two relations: INCOMING, the load's rows, and STORED, the table as it stands, with a null for each
    column that it has yet to gain. `table` is None before the first load. `window` is the condition that selects a
    backfill's rows, where the contract has a `window_column`.
    """

    added_columns: Sequence[pa.Field] = ()
    """The columns that this mode adds to the load's own."""

    def __init__(
        self, session: Session, plan: WritePlan, table: LakeTable | None, schema: pa.Schema, window: str | None
    ) -> None:
        self.session, self.plan, self.table, self.schema, self.window = session, plan, table, schema, window

    @classmethod
    def columns_taken(cls, source: pa.Schema) -> tuple[pa.Schema, tuple[str, ...]]:
        """The source's columns that are loaded, and warnings about any that are not."""
        return source, ()

    @classmethod
    def live_rows(cls, plan: WritePlan, table: LakeTable | None) -> str:
        """The condition under which a stored row `t` stands for one that the source has now."""
        return "TRUE"

    @classmethod
    def writes_rows_as_read(cls, plan: WritePlan) -> bool:
        """Whether `change` will write the accepted rows as they are, so that they can be encoded as they arrive."""
        return False

    def rows_to_check(self, rows: int) -> tuple[str, int]:
        """The relation of those of INCOMING's `rows` that may be written, and how many it has."""
        return INCOMING, rows

    @abstractmethod
    def change(self, accepted: str, rows: int) -> TableChange:
        """The commit for the relation `accepted`: the `rows` rows of INCOMING that passed the checks."""

    @abstractmethod
    def staying(self, accepted: str) -> str | None:
        """The condition under which readers still see a row `t` of STORED after this load. None when none stays."""

    def staying_rows(self, accepted: str) -> str | None:
        """Those rows, for a FROM clause."""
        condition = self.staying(accepted)
        return condition and f"(SELECT * FROM {STORED} t WHERE {condition}) k"

    def rewrite(self, relation: str, schema: pa.Schema, rows: int) -> TableChange:
        """For a repair of a mode with no keys: the commit that leaves these as the live rows."""
        return TableChange("overwrite", relation, schema, Counts())

    def refuse_mass_deletion(self, deleted: int, before: int) -> None:
        """A source that was emptied by mistake must not empty its table."""
        plan, allowed = self.plan, self.plan.write.max_deleted_percent
        if before >= _FEWEST_ROWS_GUARDED and deleted * 100 > before * allowed and not plan.allows_deletes:
            raise LoadError(
                f"This would delete {deleted} of the {before} rows of {plan.target}, more than {allowed:g}%, so it "
                "was left as it was. If the source is right, run again with --allow-deletes (allow_deletes in "
                "Dagster), or raise write.max_deleted_percent."
            )

    def suits(self, table: LakeTable) -> bool:
        """Whether this mode can write that table without damaging it."""
        return not table.is_snapshot

    def size_before(self, table: LakeTable) -> int | None:
        """How many rows a reader sees now, for `row_count_change`."""
        return table.count()

    def size_of(self, accepted: str, rows: int) -> int:
        """How many rows a reader will see of the accepted ones."""
        return rows

    def replace_window(self, accepted: str, rows: int) -> TableChange:
        """For a mode with no keys: the window's stored rows give way to the load's."""
        assert self.window is not None
        return self.replace_rows(self.window, accepted, rows)

    def replace_rows(self, where: str, accepted: str, rows: int) -> TableChange:
        """The stored rows that meet a condition give way to the load's, which all meet it."""
        replaced = count(self.session, f"{STORED} WHERE {where}")
        counts = Counts(rows_inserted=rows, rows_deleted=replaced)
        return TableChange("overwrite" if rows or replaced else "none", accepted, self.schema, counts, where)

    def outside_window(self) -> str | None:
        return self.window and f"NOT coalesce({self.window}, FALSE)"


def mode_of(write: WriteSpec) -> type[WriteMode]:
    mode: type[WriteMode] = resolve_name(write.rules.implementation)
    return mode
