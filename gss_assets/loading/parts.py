"""A load that takes several commits."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from itertools import chain

from gss_assets.lake.modes.base import mode_of
from gss_assets.lake.plan import Session, WritePlan, count
from gss_assets.lake.tables import LakeTable
from gss_assets.model.checks import CheckResult
from gss_assets.model.difference import Difference
from gss_assets.model.outcome import Counts, Outcome

_EXAMPLES = 15


def visible_rows(session: Session, plan: WritePlan, table: LakeTable | None) -> int:
    """How many rows of the table stand for the source's."""
    if table is None or (is_live := mode_of(plan.write).live_rows(plan, table)) == "TRUE":
        return table.count() if table else 0
    session.attach("gss_before", table)
    return count(session, f"gss_before t WHERE {is_live}")


def joined_outcome(parts: Sequence[Outcome]) -> Outcome:
    if len(parts) < 2:
        return parts[0] if parts else Outcome()
    last = parts[-1]
    labels = dict.fromkeys(check.label for part in reversed(parts) for check in part.checks)
    differences = [part.difference for part in parts if part.difference]
    return replace(
        last,
        counts=replace(summed(part.counts for part in parts), target_rows_total=last.counts.target_rows_total),
        checks=tuple(_check([c for part in parts for c in part.checks if c.label == label]) for label in labels),
        warnings=tuple(chain.from_iterable(part.warnings for part in parts)),
        details={name: sum(int(part.details.get(name, 0)) for part in parts) for p in parts for name in p.details},
        difference=_difference(differences) if differences else None,
    )


def summed(counts: Iterable[Counts]) -> Counts:
    columns = zip(*(asdict(each).values() for each in counts), strict=True)
    return Counts(*(sum(filter(None, values)) for values in columns))


def _check(results: list[CheckResult]) -> CheckResult:
    broken = [result for result in results if result.status != "PASSED"]
    if len(broken) < 2:
        return (broken or results)[-1]
    first, total = broken[0], sum(result.value for result in broken)
    return replace(first, value=total, message=f"{first.message} That is in one part; the load has {total:.0f} in all.")


def _difference(parts: list[Difference]) -> Difference:
    totals = {
        name: sum(getattr(part, name) for part in parts) for name in ("missing", "extra", "changed", "quarantined")
    }
    return Difference(**totals, examples=tuple(chain.from_iterable(part.examples for part in parts))[:_EXAMPLES])
