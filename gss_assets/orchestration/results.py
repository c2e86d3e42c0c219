"""Turns outcomes and errors into what Dagster shows."""

import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import dagster as dg

from gss_assets.errors import GssError, listed_names
from gss_assets.model.checks import CheckResult
from gss_assets.model.outcome import Action, Outcome
from gss_assets.orchestration import tags
from gss_assets.planning.ui_wording import for_ui
from gss_assets.redaction import redact


def outcome_metadata(outcome: Outcome, column_notes: Mapping[str, str] | None = None) -> dict[str, Any]:
    counts = outcome.counts
    is_snapshot = outcome.is_snapshot
    columns = [dg.TableColumn(name, kind, (column_notes or {}).get(name)) for name, kind in outcome.columns]
    watermark = outcome.watermark_out or outcome.watermark_in
    facts = {
        "decision": str(outcome.action),
        "reason": outcome.reason,
        "rows": counts.rows_out,
        **{name: getattr(counts, name) for name in ("rows_in", "rows_inserted", "rows_updated", "rows_deleted")},
        tags.ROW_COUNT: counts.rows_inserted if is_snapshot else counts.target_rows_total,
        "rows_in_all_snapshots": counts.target_rows_total if is_snapshot else None,
        "watermark": watermark and watermark.text,
        "previous_watermark": outcome.watermark_in and outcome.watermark_in.text,
        "inputs": listed_names(outcome.inputs, 50) or None,
        "warnings": for_ui(redact(" ".join(outcome.warnings))) or None,
        "dagster/column_schema": dg.TableSchema(columns) if columns else None,
    }
    details = {
        name: dg.MetadataValue.url(str(value)) if name.endswith("_url") else value
        for name, value in outcome.details.items()
    }
    return {name: value for name, value in facts.items() if value is not None} | details


def explain_skip(outcome: Outcome) -> str:
    why = outcome.details.get("explanation", outcome.reason)
    remedy = " To load it anyway, use --force." if outcome.action == Action.SKIP_FRESH else ""
    return f"Skipped. {why}{remedy}"


def observation(asset_key: dg.AssetKey, outcome: Outcome, partition: str | None = None) -> dg.AssetObservation:
    """A skip, a backfill or a load for another date, none of which makes the asset any fresher."""
    metadata = outcome_metadata(outcome)
    metadata.pop("explanation", None)
    description = for_ui(explain_skip(outcome)) if outcome.skipped else "Backfilled."
    return dg.AssetObservation(asset_key, description, metadata, partition)


def check_results(asset_key: dg.AssetKey, results: Iterable[CheckResult]) -> Iterator[dg.AssetCheckResult]:
    for result in results:
        yield dg.AssetCheckResult(
            asset_key=asset_key,
            check_name=result.label,
            passed=result.status == "PASSED",
            severity=dg.AssetCheckSeverity.ERROR if result.status == "FAILED" else dg.AssetCheckSeverity.WARN,
            description=redact(result.message),
            metadata={"status": result.status, "value": result.value, **_offending_rows(result)},
        )


def _offending_rows(result: CheckResult) -> dict[str, Any]:
    if not result.sample:
        return {}
    records = [
        dg.TableRecord({name: redact(text) if text else text for name, text in row.items()}) for row in result.sample
    ]
    schema = dg.TableSchema([dg.TableColumn(name) for name in result.sample[0]])
    return {"sample": dg.MetadataValue.table(records, schema), "all_offending_rows": redact(result.all_rows or "")}


def as_failure(error: BaseException, worded: Callable[[str], str] = for_ui) -> dg.Failure:
    """A copy with no secret in it. Raise it outside any `except`, or Dagster shows the original as its context."""
    description = redact(worded(str(error)) if isinstance(error, GssError) else f"{type(error).__name__}: {error}")
    if isinstance(error, GssError) and error.__cause__ is None:
        return dg.Failure(description, allow_retries=False)
    stack = redact("".join(traceback.format_exception(error)))
    return dg.Failure(description, {"traceback": dg.MetadataValue.md(f"```\n{stack}```")}, allow_retries=False)
