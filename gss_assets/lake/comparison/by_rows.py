"""Comparing a table that has no keys, as a multiset of rows."""

from dataclasses import replace

from gss_assets.lake.comparison.base import Comparison
from gss_assets.lake.plan import INCOMING, TableChange, count
from gss_assets.model.difference import Difference
from gss_assets.model.outcome import Counts
from gss_assets.sql.quoting import NOT_DISTINCT, equal, listed

_COLUMNS_SHOWN = 6


class ByRows(Comparison):
    """A row that was edited is then one missing row and one extra."""

    def rows_to_check(self, rows: int) -> tuple[str, int]:
        session, columns = self.session, listed(self.schema.names)
        ours, theirs = f"SELECT {columns} FROM {self.live()}", f"SELECT {columns} FROM {INCOMING}"
        session.define(missing := "gss_missing", f"{theirs} EXCEPT ALL {ours}", keep=True)
        self._size, self._differing = count(session, self.live()), count(session, missing)
        self._extra, self._extra_rows = "gss_extra", self._size - (rows - self._differing)
        unmatched = f"{ours} EXCEPT ALL {theirs}" if self._extra_rows else f"{ours} WHERE FALSE"
        session.define(self._extra, unmatched, keep=True)
        if self.loose and self._differing and self._extra_rows:
            missing, self._extra = self._unpaired(missing, self._extra), self._unpaired(self._extra, missing)
            self._differing, self._extra_rows = count(session, missing), count(session, self._extra)
        if not self.asked.is_whole:
            self._extra_rows = 0
        return missing, self._differing

    def change(self, accepted: str, rows: int) -> TableChange:
        shown, extra = self.schema.names[:_COLUMNS_SHOWN], self._extra_rows
        examples = self.examples("missing", shown, accepted, rows) + self.examples("extra", shown, self._extra, extra)
        difference = Difference(rows, extra, 0, tuple(examples), self._differing - rows)
        if not (self.asked.repairs and difference.total):
            return self.nothing_to_write(difference)
        if extra:
            self.refuse_mass_deletion(extra - rows, self._size)
        if extra or self.added_columns:
            mended = (
                f"SELECT * FROM {self.staying_rows(accepted)} UNION ALL {self.as_stored(accepted, self.schema.names)}"
            )
            self.session.define("gss_mended", mended)
            change = self.mode.rewrite("gss_mended", self.stored_schema, self._size + rows - extra)
        else:
            change = TableChange("append", accepted, self.schema, Counts())
        return replace(change, counts=Counts(rows_inserted=rows, rows_deleted=extra), difference=difference)

    def staying_rows(self, accepted: str) -> str:
        if not self._extra_rows:
            return self.live()
        names = self.schema.names
        columns = listed(names)
        numbered = (
            f"SELECT *, row_number() OVER (PARTITION BY {columns} ORDER BY {columns}) AS _gss_n FROM {self.live()}"
        )
        extra = f"SELECT {columns}, count(*) AS _gss_n FROM {self._extra} GROUP BY {columns}"
        return (
            f"(SELECT {listed(self.stored_schema.names, 't')} FROM ({numbered}) t LEFT JOIN ({extra}) s "
            f"ON {equal(names, 's', 't', NOT_DISTINCT)} WHERE t._gss_n > coalesce(s._gss_n, 0)) k"
        )

    def _unpaired(self, rows: str, others: str) -> str:
        """Those of `rows` that have no row in `others` from which they differ only in the last digits of floats."""
        exact = [name for name in self.schema.names if name not in self.loose]
        group = f"PARTITION BY {listed(exact)} " if exact else ""
        numbered = f"(SELECT *, row_number() OVER ({group}ORDER BY {listed(self.loose)}) AS _gss_n FROM"
        self.session.define(
            name := f"{rows}_unpaired",
            f"SELECT {listed(self.schema.names, 's')} FROM {numbered} {rows}) s LEFT JOIN {numbered} {others}) t "
            f"ON s._gss_n = t._gss_n AND {self.agrees(self.schema.names)} WHERE t._gss_n IS NULL",
            keep=True,
        )
        return name
