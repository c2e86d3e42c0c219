"""What the write modes that match rows by key have in common."""

import re
from dataclasses import replace
from functools import cached_property
from itertools import chain

import pyarrow as pa

from gss_assets.errors import LoadError
from gss_assets.lake.columns import find_column
from gss_assets.lake.file_sizes import fills_a_file
from gss_assets.lake.modes.base import WriteMode
from gss_assets.lake.plan import (
    DELETE_FLAG,
    INCOMING,
    STORED,
    KeyRanges,
    Session,
    TableChange,
    WritePlan,
    count,
    sample,
)
from gss_assets.lake.tables import LakeTable
from gss_assets.model.names import SOURCE_FILE
from gss_assets.model.outcome import Counts
from gss_assets.sql.quoting import NOT_DISTINCT, equal, has_match, listed, literal, quote

CHANGES = "gss_changes"
"""The relation of rows to write, each with DELETE_FLAG and a `_gss_kind`: insert, update, delete or older."""
_MOST_GAPS = 15
_KEYS_NAMED = 20
_PLAIN_TEXT = re.compile(r"[\w .:/#@-]+")


class KeyedMode(WriteMode):
    """Compares each incoming row `s` with the stored row `t` of its key, to find the rows that really change."""

    def __init__(
        self, session: Session, plan: WritePlan, table: LakeTable | None, schema: pa.Schema, window: str | None
    ) -> None:
        super().__init__(session, plan, table, schema, window)
        self.keys = [find_column(key, schema.names, "a key") for key in plan.write.keys]
        order = plan.write.order_by or plan.watermark_column
        if plan.comparing and plan.comparing.keys_only:
            order = None
        self.order = order and quote(find_column(order, schema.names, "the order of rows"))
        self.same_key = equal(self.keys, "s", "t")
        self.is_new = f"t.{quote(self.keys[0])} IS NULL"
        values = (name for name in schema.names if name not in self.keys)
        self.differs = f"NOT ({equal(values, 's', 't', NOT_DISTINCT)})"
        # A backfill or a file can bring a version older than the table's. A database's row is the truth, since a
        # transaction that began first may commit last.
        may_be_older = plan.write.order_by or not plan.is_present_state
        keeps_newer = self.order and (not plan.comparing.is_whole if plan.comparing else may_be_older)
        self.is_older = f"coalesce(s.{self.order} < t.{self.order}, FALSE)" if keeps_newer else "FALSE"
        if plan.files and plan.files.later:
            is_level = f"(s.{self.order} {NOT_DISTINCT} t.{self.order}) AND " if self.order else ""
            self.is_older = f"({self.is_older} OR ({is_level}{plan.files.among(plan.files.later, 't')}))"
        self.is_live = self.live_rows(plan, table)
        self.stored = STORED
        """The relation of the stored rows."""

    def staying(self, accepted: str) -> str:
        still_in_source = f" AND NOT ({self._is_gone})" if self.plan.ends_absent_keys else ""
        return f"NOT {self.key_is_in(accepted)} AND {self.is_live}{still_in_source}"

    def size_before(self, table: LakeTable) -> int:
        return table.count() if self.is_live == "TRUE" else count(self.session, f"{STORED} t WHERE {self.is_live}")

    @cached_property
    def gone_rows(self) -> str | None:
        """The relation of the live rows whose keys have left the source. None when this load cannot tell."""
        if self.table is None or not self.plan.ends_absent_keys:
            return None
        gone = f"SELECT * FROM {self.stored} t WHERE {self.is_live} AND {self._is_gone}"
        self.session.define("gss_gone", gone, keep=True)
        return "gss_gone"

    def rows_to_end(self) -> str | None:
        """Those, unless they are too many."""
        if self.table and self.gone_rows and (self.plan.write.deletes != "ignore" or self.plan.comparing):
            self.refuse_mass_deletion(count(self.session, self.gone_rows), self.size_before(self.table))
        return self.gone_rows

    @property
    def _is_gone(self) -> str:
        # A quarantined row is in INCOMING, since the source still has it. A null key cannot be merged on.
        absent = (f"NOT {self.key_is_in(rows)}" for rows in (INCOMING, self.plan.other_keys) if rows)
        of_replaced_files = [files.among(files.replaced, "t")] if (files := self.plan.files) else []
        return " AND ".join([f"NOT ({self.lacks_key('t')})", *of_replaced_files, *absent])

    def lacks_key(self, alias: str) -> str:
        return " OR ".join(f"{alias}.{quote(key)} IS NULL" for key in self.keys)

    def size_of(self, accepted: str, rows: int) -> int:
        return count(self.session, f"(SELECT DISTINCT {listed(self.keys)} FROM {accepted}) d")

    def key_is_in(self, rows: str) -> str:
        return has_match("t", rows, self.keys)

    def rows_to_mend(self, accepted: str, newest: str) -> str:
        """For a repair: the query of the rows to load, given the `newest` row of each key that differs."""
        return f"SELECT {listed(self.schema.names)} FROM {newest}"

    @property
    def ranking(self) -> list[str]:
        """Of the rows that share a key, the one that is greatest in these terms is the newest."""
        return [term for term in (self.order, self._file_number) if term]

    def one_row_per_key(self, rows: str, *per: str) -> str:
        """A relation with the newest of the rows that share a key, and any working columns `per`."""
        session, keys, columns = self.session, listed([*self.keys, *per]), listed([*self.schema.names, *per])
        keyless = f"{rows} s WHERE {self.lacks_key('s')}"
        if found := count(session, keyless):
            raise LoadError(
                f"{found} rows have a null key ({sample(session, self.keys, keyless)}), so {self.plan.target} was "
                f"left as it was. Filter them out, or add the check {{not_null: [{', '.join(self.keys)}], "
                "on_failure: quarantine}."
            )
        if not count(session, self.repeated_keys(rows, *per)):
            return rows
        remedy = "Set write.order_by to the column that says which is newest, or make the key unique."
        if ranking := ", ".join(f"{term} DESC NULLS LAST" for term in self.ranking):
            rank = f"rank() OVER (PARTITION BY {keys} ORDER BY {ranking}) AS _gss_rank"
            newest = f"SELECT DISTINCT {columns} FROM (SELECT *, {rank} FROM {rows}) r WHERE _gss_rank = 1"
            session.define(rows := "".join(("gss_newest", *per)), newest, keep=True)
        if self.order:
            remedy = f"They differ, yet have the same {self.order}. Set write.order_by to a column that settles it."
        if examples := sample(session, self.keys, self.repeated_keys(rows, *per)):
            raise LoadError(f"Several rows have the key {examples}, so {self.plan.target} was left as it was. {remedy}")
        return rows

    @property
    def _file_number(self) -> str | None:
        if self.plan.files is None:
            return None
        numbered = (f"WHEN {literal(name)} THEN {number}" for number, name in enumerate(self.plan.files.read))
        return f"CASE {SOURCE_FILE} {' '.join(numbered)} END"

    def repeated_keys(self, rows: str, *per: str) -> str:
        keys = listed([*self.keys, *per])
        return f"(SELECT {keys} FROM {rows} GROUP BY {keys} HAVING count(*) > 1) r"

    def apply_changes(self, schema: pa.Schema, merge_on: tuple[str, ...]) -> TableChange:
        """The cheapest commit that writes CHANGES."""
        found = dict(self.session.rows(f"SELECT _gss_kind, count(*) FROM {CHANGES} GROUP BY _gss_kind"))
        inserted, updated, deleted, older = (found.get(kind, 0) for kind in ("insert", "update", "delete", "older"))
        counts = Counts(rows_inserted=inserted, rows_updated=updated, rows_deleted=deleted)
        warnings = (self._not_applied(older),) if older and self.order else ()
        change = TableChange("append" if inserted else "none", "gss_applied", schema, counts, warnings=warnings)
        columns = schema.names
        if updated or deleted:
            change = replace(change, operation="merge", merge_on=merge_on, merge_ranges=self._key_ranges())
            columns = [*columns, DELETE_FLAG]
        self.session.define(change.relation, f"SELECT {listed(columns)} FROM {CHANGES} WHERE _gss_kind <> 'older'")
        return change

    def _not_applied(self, rows: int) -> str:
        keys = sample(self.session, self.keys, f"{CHANGES} WHERE _gss_kind = 'older'", _KEYS_NAMED)
        remedy = "remove write.order_by, " if self.plan.write.order_by else ""
        return (
            f"{rows} rows were not applied: the table has a newer {self.order} for their key ({keys}"
            f"{'; and more' if rows > _KEYS_NAMED else ''}). If the source is right, give them a later {self.order}, "
            f"{remedy}or run with --full-refresh."
        )

    def _key_ranges(self) -> KeyRanges | None:
        """A few ranges that cover the changed keys, split at their widest gaps. Text gives one."""
        kinds = {key: self.schema.field(key).type for key in self.keys}
        changed = f"{CHANGES} WHERE _gss_kind <> 'insert'"
        if key := next((key for key in kinds if pa.types.is_integer(kinds[key])), None):
            keys = f"(SELECT DISTINCT {quote(key)} AS k FROM {changed}) d"
            steps = f"(SELECT lag(k) OVER (ORDER BY k) AS p, k FROM {keys}) s WHERE p IS NOT NULL"
            gaps = self.session.rows(f"SELECT p, k FROM {steps} ORDER BY k / 2 - p / 2 DESC LIMIT {_MOST_GAPS}")
            ends = sorted(chain(*gaps, *self.session.rows(f"SELECT min(k), max(k) FROM {keys}")))
            return KeyRanges(key, tuple(zip(ends[::2], ends[1::2], strict=True)))
        key = next((key for key in kinds if pa.types.is_string(kinds[key])), None)
        if key and self.table and fills_a_file(self.table.count()):
            ((first, last),) = self.session.rows(f"SELECT min({quote(key)}), max({quote(key)}) FROM {changed}")
            if first and _PLAIN_TEXT.fullmatch(first + last):
                return KeyRanges(key, ((first, last),))
        return None
