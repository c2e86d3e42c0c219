"""What a preview found out about one dataset."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from gss_assets.lake.table_difference import TableDifference
from gss_assets.metadata.rows import node_columns
from gss_assets.model.checks import CheckResult
from gss_assets.model.names import NodeKey

PreviewStatus = Literal["built", "failed", "blocked", "not_previewed", "disabled"]


@dataclass(frozen=True)
class DatasetPreview:
    """One dataset's part of a preview. Every text in it is fit to be shown."""

    node: NodeKey
    target: str | None
    status: PreviewStatus
    reason: str
    """Why the change touches it."""
    message: str | None = None
    """Why it was not built."""
    difference: TableDifference | None = None
    """From the real table to what its next load would leave."""
    drift: TableDifference | None = None
    """From the real table to what the deployed contracts would leave, when that is not the same."""
    drift_cause: str | None = None
    change_alone: TableDifference | None = None
    """With `drift`: from what the deployed contracts would leave to what the proposed ones would."""
    checks: tuple[CheckResult, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    """The load's own."""

    @property
    def is_fault(self) -> bool:
        return self.status in ("failed", "blocked")

    def noting(self, *notes: str) -> "DatasetPreview":
        return replace(self, notes=(*self.notes, *notes))

    def to_plain(self) -> dict[str, Any]:
        return {
            **node_columns(self.node),
            "target": self.target,
            "status": self.status,
            "reason": self.reason,
            "message": self.message,
            **_plain_difference(self.difference),
            "drift": self.drift and _plain_difference(self.drift) | {"cause": self.drift_cause},
            "change_alone": self.change_alone and _plain_difference(self.change_alone),
            "checks": [{"name": each.label, "status": each.status, "message": each.message} for each in self.checks],
            "notes": self.notes,
            "warnings": self.warnings,
        }


def _plain_difference(difference: TableDifference | None) -> dict[str, Any]:
    counts = ("rows_added", "rows_removed", "rows_before", "rows_after")
    names = ("columns_added", "columns_removed", "columns_compared")
    retyped, examples = (difference.columns_retyped, difference.examples) if difference else ({}, {})
    return {
        **{name: getattr(difference, name, None) for name in counts},
        **{name: list(getattr(difference, name, ())) for name in names},
        "columns_retyped": [{"column": name, "from": old, "to": new} for name, (old, new) in retyped.items()],
        "examples": [{"kind": kind, "row": dict(row)} for kind, rows in examples.items() for row in rows],
    }
