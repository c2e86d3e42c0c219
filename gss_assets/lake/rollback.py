"""The commits that take loads back: a table's return to an earlier version, and the removal of their side rows."""

from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import dataclass

from deltalake.exceptions import CommitFailedError

from gss_assets.commit_log.stamp import Stamp
from gss_assets.commit_log.trail import Trail
from gss_assets.lake.commit import KEEP_LOG, WRITER, Overtaken, commit_properties, without_retries
from gss_assets.lake.duckdb_session import DuckSession
from gss_assets.lake.failures import is_disk_full, storage_errors
from gss_assets.lake.quality import quarantine_table
from gss_assets.lake.side_tables import AUDIT_TABLE
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.sql.quoting import literal

Guard = Callable[[str], None]
"""Given the name of a table that has just been opened. Raises when it must not be written."""
_ATTEMPTS = 5


@dataclass(frozen=True)
class SideTable:
    """Where a side table has the rows of one target's loads. Other targets may share it."""

    name: str
    run_column: str
    of_target: str = "TRUE"

    def rows_by_run(self, lake: Lake) -> dict[str, int]:
        if (table := lake.find(self.name)) is None or self.run_column not in table.schema.names:
            return {}
        with closing(DuckSession()) as session:
            session.attach("side", table)
            return dict(session.rows(f"SELECT {self.run_column}, count(*) FROM side WHERE {self.of_target} GROUP BY 1"))

    def remove_rows(self, lake: Lake, run_ids: Collection[str], stamp: Stamp, guard: Guard) -> None:
        condition = f"{self.of_target} AND {self.run_column} IN ({', '.join(map(literal, run_ids))})"

        def delete(table: LakeTable) -> None:
            properties = commit_properties(table, stamp)
            table.delta.delete(condition, WRITER, commit_properties=properties, post_commithook_properties=KEEP_LOG)

        _commit(lake, self.name, guard, delete)


def side_tables(target: str) -> Iterator[SideTable]:
    yield SideTable(quarantine_table(target), "quarantine_run_id")
    yield SideTable(AUDIT_TABLE, "run_id", f"target = {literal(target)}")


Restorer = Callable[[LakeTable, LakeTable | None, Stamp], None]


def put_back(lake: Lake, seen: LakeTable, earlier: LakeTable | None, stamp: Stamp, guard: Guard, by: Restorer) -> None:
    """Bring back `earlier`, or else leave no rows. Since `seen`, the table may have been compacted and no more."""

    def write(table: LakeTable) -> None:
        if (newest := next(iter(Trail(table)), None)) and newest.version > seen.version:
            raise _overtaken(table.name)
        by(table, earlier, stamp)

    _commit(lake, seen.name, guard, write)


def restore(table: LakeTable, earlier: LakeTable | None, stamp: Stamp) -> None:
    properties = without_retries(commit_properties(table, stamp))
    if earlier is not None:
        table.delta.restore(earlier.version, commit_properties=properties, post_commithook_properties=KEEP_LOG)
        return
    table.delta.create_write_transaction(
        [],
        "overwrite",
        table.delta.schema(),
        table.partition_columns,
        commit_properties=properties,
        post_commithook_properties=KEEP_LOG,
    )


def _commit(lake: Lake, name: str, guard: Guard, write: Callable[[LakeTable], None]) -> None:
    with storage_errors(lake.location(name)):
        for _ in range(_ATTEMPTS):
            table = lake.open(name)
            guard(name)
            try:
                return write(table)
            except CommitFailedError as error:
                if is_disk_full(error) or lake.open(name).version == table.version:
                    raise
    raise _overtaken(name)


def _overtaken(table: str) -> Overtaken:
    return Overtaken(f"Something else wrote to {table} meanwhile, so it was left as it is.")
