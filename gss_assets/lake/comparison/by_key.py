"""Comparing a table by its keys."""

from dataclasses import replace

from gss_assets.lake.comparison.base import Comparison
from gss_assets.lake.modes.keyed import KeyedMode
from gss_assets.lake.plan import DELETE_FLAG, INCOMING, STORED, TableChange, count
from gss_assets.lake.side_tables import was_quarantined
from gss_assets.lake.tables import Lake
from gss_assets.model.difference import Difference
from gss_assets.sql.quoting import NOT_DISTINCT, equal, has_match, listed

_SURPLUS = "gss_surplus"


class ByKey(Comparison):
    """The keys of `plan.other_keys` are past the watermark: the next load brings them, so they are not compared."""

    mode: KeyedMode

    def __init__(self, mode: KeyedMode, lake: Lake) -> None:
        super().__init__(mode)
        self._lake = lake
        values = [name for name in self.schema.names if name not in mode.keys]
        self._differs = f"({mode.is_new} OR NOT ({self.agrees(values)} OR {mode.is_older}))"

    def rows_to_check(self, rows: int) -> tuple[str, int]:
        session, mode, pending = self.session, self.mode, self.plan.other_keys
        self._surplus_rows = self._set_surplus_aside()
        unmatched = f"SELECT s.* FROM {self._paired(INCOMING)} WHERE {self._differs}"
        if pending:
            unmatched += f" AND NOT {has_match('s', pending, mode.keys)}"
        session.define(differing := "gss_differing", unmatched, keep=True)
        self._differing = count(session, differing)
        if self._differing and self.asked.keys_only:
            # With no values to check, only the quarantine table can tell why a key is absent.
            set_aside = was_quarantined(session, self._lake, self.plan.target, mode.keys)
            session.define("gss_distinct", f"SELECT DISTINCT * FROM {differing} s WHERE NOT ({mode.lacks_key('s')})")
            session.define(differing := "gss_absent", f"SELECT * FROM gss_distinct s WHERE NOT {set_aside}", keep=True)
            self._differing = count(session, "gss_distinct")
        elif self._differing:
            # A source may have several rows of one key, of which the table rightly holds the newest.
            session.define(
                "gss_rivals",
                f"SELECT * FROM {INCOMING} t WHERE {mode.key_is_in(differing)} "
                f"UNION ALL SELECT * FROM {differing} s WHERE {mode.lacks_key('s')}",
                keep=True,
            )
            self._differing = count(session, differing := "gss_rivals")
        return differing, count(session, differing)

    def change(self, accepted: str, rows: int) -> TableChange:
        session, mode = self.session, self.mode
        newest = mode.one_row_per_key(accepted) if rows else accepted
        found = f"SELECT s.*, {mode.is_new} AS _gss_new FROM {self._paired(newest)} WHERE {self._differs}"
        session.define("gss_found", found, keep=True)
        parts = {
            "missing": ["gss_found WHERE _gss_new"],
            "extra": [*filter(None, [mode.gone_rows]), *([_SURPLUS] if self._surplus_rows else [])],
            "changed": ["gss_found WHERE NOT _gss_new"],
        }
        sizes = [(kind, part, count(session, part)) for kind in parts for part in parts[kind]]
        missing, extra, changed = (sum(size for each, _, size in sizes if each == kind) for kind in parts)
        examples = tuple(each for kind, part, size in sizes for each in self.examples(kind, mode.keys, part, size))
        difference = Difference(missing, extra, changed, examples, self._differing - rows)
        if not (self.asked.repairs and difference.total):
            return self.nothing_to_write(difference)
        session.define("gss_mending", mode.rows_to_mend(accepted, "gss_found"))
        change = mode.change("gss_mending", missing + changed)
        return replace(self._without_surplus(change) if self._surplus_rows else change, difference=difference)

    def staying_rows(self, accepted: str) -> str:
        return f"(SELECT * FROM {self.mode.stored} t WHERE {self.staying(accepted)}) k"

    def _paired(self, rows: str) -> str:
        return f"{rows} s LEFT JOIN {self.live(self.mode.stored)} ON {self.mode.same_key}"

    def _set_surplus_aside(self) -> int:
        """Hide from the mode the stored rows that no load wrote: those with a null key, and a key's further rows."""
        session, mode, names = self.session, self.mode, self.schema.names
        keys, keyless = listed(mode.keys, "t"), mode.lacks_key("t")
        if not count(session, f"(SELECT 1 FROM {self.live()} GROUP BY {keys} HAVING count(*) > 1 OR {keyless}) r"):
            return 0
        session.define(
            "gss_ranked",
            f"SELECT t.*, row_number() OVER (PARTITION BY {keys} ORDER BY s._gss_same NULLS LAST) AS _gss_n "
            f"FROM {self.live()} LEFT JOIN (SELECT DISTINCT *, 1 AS _gss_same FROM {INCOMING}) s "
            f"ON {equal(names, 's', 't', NOT_DISTINCT)}",
            keep=True,
        )
        session.define(_SURPLUS, f"SELECT * FROM gss_ranked t WHERE _gss_n > 1 OR {keyless}")
        mode.stored = "gss_sound"
        session.define(
            mode.stored,
            f"SELECT {listed(self.stored_schema.names)} FROM gss_ranked t WHERE _gss_n = 1 AND NOT ({keyless}) "
            f"UNION ALL SELECT * FROM {STORED} t WHERE NOT coalesce({self.is_live}, FALSE)",
        )
        return count(session, _SURPLUS)

    def _without_surplus(self, change: TableChange) -> TableChange:
        """A merge cannot tell one row of a key from another, so the table is rewritten."""
        sound, written = self.mode.stored, change.relation
        same_row, untouched = "FALSE", f"SELECT * FROM {sound} t"
        if change.merge_on:
            same_row, written = equal(change.merge_on, "s", "t"), f"(SELECT * FROM {written} WHERE NOT {DELETE_FLAG})"
            untouched += f" WHERE NOT {has_match('t', change.relation, change.merge_on)}"
        mended = f"{untouched} UNION ALL {self.as_stored(written, change.schema.names, sound, same_row)}"
        self.session.define("gss_mended", mended)
        counts = replace(change.counts, rows_deleted=(change.counts.rows_deleted or 0) + self._surplus_rows)
        return TableChange("overwrite", "gss_mended", self.stored_schema, counts)
