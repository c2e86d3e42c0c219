"""The pieces of SQL that both ways of dating a history's versions use."""

from collections.abc import Sequence

from gss_assets.lake.modes.keyed import KeyedMode
from gss_assets.model.names import END_OF_TIME
from gss_assets.sql.quoting import NOT_DISTINCT, equal, listed

FOREVER = f"DATE '{END_OF_TIME}'"


class VersionTerms:
    """`s` is an incoming row, `t` the current version of its key, and `h._gss_end` the end of its last closed one."""

    def __init__(self, mode: KeyedMode, ignored: Sequence[str]) -> None:
        self.mode, since = mode, mode.plan.write.since
        self.day = f"DATE '{mode.plan.snapshot_date}'"
        self.since = f"DATE '{since}'" if since else None
        self.current = f"(SELECT * FROM {mode.stored} WHERE is_current)"
        self.tracked = [name for name in mode.schema.names if name not in (*mode.keys, *ignored)]

    def paired(self, rows: str, *, with_ends: bool = False) -> str:
        """For a FROM clause."""
        mode, keys = self.mode, listed(self.mode.keys)
        ends = f"SELECT {keys}, max(valid_to) AS _gss_end FROM {mode.stored} WHERE NOT is_current GROUP BY {keys}"
        further = f" LEFT JOIN ({ends}) h ON {equal(mode.keys, 's', 'h')}" if with_ends else ""
        return f"{rows} s LEFT JOIN {self.current} t ON {mode.same_key}{further}"

    def makes_version(self, one: str, other: str) -> str:
        """The condition that two rows differ in a column that is not ignored."""
        return f"NOT ({equal(self.tracked, one, other, NOT_DISTINCT)})"

    def opening(self, day: str) -> str:
        """When a version of that day starts: the first that a key ever has reaches back to `since`."""
        if self.since is None:
            return day
        return f"CASE WHEN {self.mode.is_new} AND h._gss_end IS NULL THEN least({self.since}, {day}) ELSE {day} END"
