"""Counts by column and kind, from which both the calendars and the charts are drawn."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from gss_assets.operations.report.period import Period


@dataclass
class Tally:
    counts: dict[int, dict[str, int]] = field(default_factory=dict)
    recovered: set[int] = field(default_factory=set)
    """The columns in which a success followed the last failure."""

    def add(self, column: int, kind: str, count: int) -> None:
        kinds = self.counts.setdefault(column, {})
        kinds[kind] = kinds.get(kind, 0) + count

    def total(self, *kinds: str) -> int:
        return sum(counts.get(kind, 0) for counts in self.counts.values() for kind in kinds)

    def cells(self, period: Period, worst_first: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Each column's worst kind, and what it holds in words."""
        for column, label in enumerate(period.labels):
            counts = self.counts.get(column, {})
            kinds = [kind for kind in worst_first if kind in counts]
            shown = "recovered" if column in self.recovered else kinds[0] if kinds else "none"
            yield shown, f"{label}: {', '.join(f'{counts[kind]} {kind}' for kind in kinds) or 'nothing'}"


def summed(tallies: Iterable[Tally]) -> Mapping[tuple[int, str], int]:
    """By column and kind."""
    totals = Counter[tuple[int, str]]()
    for tally in tallies:
        for column, counts in tally.counts.items():
            for kind, count in counts.items():
                totals[column, kind] += count
    return totals
