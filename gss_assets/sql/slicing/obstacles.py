"""What keeps a dataset from ever being loaded a few slices at a time."""

from collections.abc import Iterator

from gss_assets.model.load import LoadSpec
from gss_assets.model.names import column_id
from gss_assets.sql.lineage import reads_more_than_the_lake, tables_read
from gss_assets.sql.references import UnreadableSql


def reasons_to_always_rebuild(load: LoadSpec) -> Iterator[str]:
    """Each as a clause."""
    assert load.sql and load.incremental
    by, target = load.incremental.by, load.target.lower()
    if reads_more_than_the_lake(load.sql, load.dialect):
        yield "its query reads a file, the clock or chance"
    if target in map(str.lower, tables_read(load.sql, load.dialect)):
        yield "its query reads its own table"
    if load.parquet_date_fix and load.parquet_date_fix.covers(by):
        yield f"`parquet_date_fix` may move a row to another {by}"
    quarantines = [check for check in load.checks if check.on_failure == "quarantine" and check.judges_rows]
    for check in load.checks if quarantines else ():
        if (check.referenced_table or "").lower() == target:
            yield f"check {check.label} refers to rows of other slices, which may be in quarantine"
    for check in quarantines:
        if check.unique and column_id(by) not in map(column_id, check.columns):
            yield f"check {check.label} quarantines rows for what other slices hold"
        elif check.sql and _varies(check.sql, load.dialect):
            yield f"check {check.label} quarantines rows by a file, the clock or chance"


def _varies(condition: str, dialect: str) -> bool:
    try:
        return reads_more_than_the_lake(f"SELECT 1 WHERE ({condition}\n)", dialect)
    except UnreadableSql:
        return False  # the check itself says so
