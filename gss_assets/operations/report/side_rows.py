"""What loads have set aside in the lake: quarantined rows and fixed dates."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime

from gss_assets.lake.duckdb_session import DuckSession
from gss_assets.lake.quality import quarantine_table
from gss_assets.lake.side_tables import AUDIT_TABLE
from gss_assets.lake.tables import Lake
from gss_assets.model.estate import Estate
from gss_assets.model.names import NodeKey
from gss_assets.operations.report.checks import CheckHistory
from gss_assets.operations.report.period import Period
from gss_assets.sql.quoting import literal

_MOST_COUNTED_TABLES = 50


@dataclass(frozen=True)
class QuarantinedRows:
    node: NodeKey
    by_check: dict[str, int]
    table: str | None


def quarantines(estate: Estate, checks: Sequence[CheckHistory]) -> list[QuarantinedRows]:
    """The nodes that quarantined rows in the period, those with most first."""
    by_node = defaultdict[NodeKey, dict[str, int]](dict)
    for check in checks:
        if rows := check.quarantined.total("quarantined"):
            by_node[check.node][check.name] = rows
    targets = {key: node.load.target for key, node in estate.nodes.items() if node.load}
    found = (
        QuarantinedRows(key, rows, quarantine_table(targets[key]) if key in targets else None)
        for key, rows in by_node.items()
    )
    return sorted(found, key=lambda each: -sum(each.by_check.values()))


def rows_held(lake: Lake, found: Sequence[QuarantinedRows]) -> dict[str, int]:
    """The size of the first quarantine tables, by name. Opening every one could take minutes."""
    tables = (lake.find(each.table) for each in found[:_MOST_COUNTED_TABLES] if each.table)
    return {table.name: table.count() for table in tables if table}


@dataclass(frozen=True)
class FixedDates:
    dataset: str
    column: str
    action: str
    in_period: int
    in_all: int
    commonest: str
    last_seen: datetime


def fixed_dates(lake: Lake, period: Period) -> list[FixedDates]:
    """Each column that has ever had a date fixed, those with most in the period first."""
    table = lake.find(AUDIT_TABLE)
    if table is None:
        return []
    with closing(DuckSession()) as session:
        session.attach("fixes", table)
        rows = session.rows(f"""
            SELECT dataset, column_name, action, count(*) FILTER (recorded_at >= {literal(period.since.isoformat())}),
                   count(*), mode(original_value), epoch(max(recorded_at))
            FROM fixes GROUP BY ALL ORDER BY 4 DESC, 1, 2""")
    return [FixedDates(*row[:6], datetime.fromtimestamp(row[6], UTC)) for row in rows]  # type: ignore[call-arg]
