"""Quarantined rows and the date fix's audit: written before the data, and taken once however often a load reruns."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from gss_assets.errors import LoadError
from gss_assets.lake.plan import Session, WritePlan, digest
from gss_assets.lake.quality import QUARANTINE_LAYER, REASON, quarantine_table
from gss_assets.lake.tables import Lake, LakeTable
from gss_assets.lake.values import TIMESTAMP
from gss_assets.model.clock import now
from gss_assets.sql.quoting import has_match, listed, literal, quote

AUDIT_TABLE = "audit.date_fix"
AUDIT_SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("column_name", "original_value", "row_identifier", "action")]
)


@dataclass(frozen=True)
class SideRows:
    table: str
    relation: str
    schema: pa.Schema
    """Of the relation."""
    identity: pa.Schema
    """The columns that make a row the same row on a rerun."""
    labels: dict[str, str | None]
    """Text columns to add."""
    scope: str
    prefix: str = ""
    """Keeps the added columns apart from a user's."""

    @property
    def stored_schema(self) -> pa.Schema:
        added = [(name, pa.string()) for name in self.labels] + [("recorded_at", TIMESTAMP), ("id", pa.string())]
        return pa.schema([*self.schema, *((self.prefix + name, kind) for name, kind in added)])

    def define_unrecorded(self, session: Session, plan: WritePlan, stored: LakeTable | None, name: str) -> None:
        """Define `name` as the rows, under `stored_schema`, that the side table lacks."""
        key = quote(f"{self.prefix}id")
        content = digest(self.identity, "r", literal(f"{plan.target}|{self.scope}|"))
        # Numbering equal rows keeps each of them.
        number = "CAST(row_number() OVER (PARTITION BY _gss_content ORDER BY _gss_content) AS TEXT)"
        labels = "".join(
            f"CAST({'NULL' if text is None else literal(text)} AS TEXT) AS {quote(self.prefix + label)}, "
            for label, text in self.labels.items()
        )
        rows = (
            f"SELECT {listed(self.schema.names)}, {labels}"
            f"CAST('{now().isoformat()}' AS TIMESTAMPTZ) AS {quote(self.prefix + 'recorded_at')}, "
            f"_gss_content || '-' || {number} AS {key} "
            f"FROM (SELECT r.*, {content} AS _gss_content FROM {self.relation} r) c"
        )
        if stored:
            session.attach(f"{name}_stored", stored)
            rows = f"SELECT * FROM ({rows}) n WHERE NOT {has_match('n', f'{name}_stored', [self.prefix + 'id'])}"
        session.define(name, rows, keep=True)


def is_side_table(name: str) -> bool:
    return name == AUDIT_TABLE or name.startswith(f"{QUARANTINE_LAYER}.")


def was_quarantined(session: Session, lake: Lake, target: str, keys: Sequence[str]) -> str:
    """The condition that the quarantine table has the key of a row `s`."""
    table = lake.find(quarantine_table(target))
    if table is None or not set(keys) <= set(table.schema.names):
        return "FALSE"
    session.attach("gss_quarantine", table)
    return has_match("s", "gss_quarantine", keys)


def quarantined_rows(plan: WritePlan, relation: str, schema: pa.Schema) -> SideRows:
    labels = {"run_id": plan.run_id, "snapshot_date": str(plan.snapshot_date)}
    # A row's key, watermark or file already tells it from those of other loads, even after a rewind.
    scope = "" if plan.watermark_column or plan.write.keys or plan.files else plan.scope
    with_reason = schema.append(pa.field(REASON, pa.string()))
    rows = SideRows(quarantine_table(plan.target), relation, with_reason, schema, labels, scope, "quarantine_")
    names = [name.casefold() for name in rows.stored_schema.names]
    if clash := next((name for name in names if names.count(name) > 1), None):
        raise LoadError(f"The quarantine table adds a column {clash}, and the load has one too. Rename it in a query.")
    return rows


def audited_rows(plan: WritePlan, relation: str) -> SideRows:
    labels = {"run_id": plan.run_id, "dataset": plan.dataset, "target": plan.target}
    return SideRows(AUDIT_TABLE, relation, AUDIT_SCHEMA, AUDIT_SCHEMA, labels, "" if plan.write.keys else plan.scope)
