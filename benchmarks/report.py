"""Prints figures, and each target beside what was measured."""

import sys
from collections.abc import Callable, Mapping

from benchmarks.measuring import Figures, in_turn


def show(name: str, figures: Figures) -> Figures:
    print(f"  {name:<46}{figures.wall:>9.2f} s wall{figures.cpu:>9.2f} s CPU{figures.megabytes:>7.0f} MB", flush=True)
    return figures


def show_in_turn(programs: Mapping[str, Callable[[], Figures]]) -> list[Figures]:
    return [show(name, figures) for name, figures in in_turn(programs).items()]


def at_least(what: str, measured: float, target: float) -> None:
    print(f"  {'met   ' if measured >= target else 'MISSED'} {what}: {measured:.2f} (target: at least {target:g})")


def at_most(what: str, measured: float, target: float) -> None:
    print(f"  {'met   ' if measured <= target else 'MISSED'} {what}: {measured:.2f} (target: at most {target:g})")


def same(first: object, *others: object) -> None:
    if first is None or any(other != first for other in others):
        sys.exit(f"The results differ, so the times mean nothing: {[first, *others]}")
    print("  The results are the same.")
