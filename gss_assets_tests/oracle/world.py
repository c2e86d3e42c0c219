"""One real dataset, beside the states that the model says it may be in."""

import itertools
import random
import shutil
from bisect import bisect
from collections import Counter
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable

from gss_assets.environment import Environment
from gss_assets.model.clock import now
from gss_assets.operations.holds import release_by_hand
from gss_assets_tests.oracle import model
from gss_assets_tests.oracle.shapes import SHAPES
from gss_assets_tests.oracle.sources import DatabaseTable, Folder
from gss_assets_tests.oracle.stages import run_load

_NUMBERS = itertools.count()
_NOT_MODELLED = {"surrogate_key", "quarantine_reason", "quarantine_run_id", "quarantine_recorded_at", "quarantine_id"}


class Mismatch(AssertionError):
    """The product did what the model does not allow."""


@dataclass(frozen=True)
class Backup:
    number: int
    version: int
    copy: Path
    earlier: tuple
    """The backups whose versions are in its log."""


class World:
    def __init__(self, loader, seed, tally):
        self.loader, self.tally, self.chance = loader, tally, random.Random(seed)
        self.shape, self.name, self.day = SHAPES[seed % len(SHAPES)], f"t{next(_NUMBERS)}", date(2026, 3, 1)
        self.target = f"bronze.{self.name}"
        self.node = loader.dataset(self.target, **self.shape.contract(self.name))
        self.folder = Path(loader.lake.location(self.target))
        self.quarantine_folder = Path(loader.lake.location(f"quarantine.bronze_{self.name}"))
        self._copies = Path(loader.lake.root).parent / "copies" / self.name
        self.states, self.story = [model.State()], []
        self.backups, self.backups_in_log = [], ()
        self.is_load_paused = self.has_had_upkeep = False
        self._runs = []
        if self.shape.files:
            self.source = Folder(Path(Environment.from_settings().files_folder(self.name)))
            self.source.deliver([1, 2])
        else:
            self.source = DatabaseTable(loader.source, self.name)
            for key in range(self.chance.randrange(4)):
                self.source.put(key)
            self.tell(f"begin with {len(self.source.by_id)} rows")

    def tell(self, text):
        self.story.append(f"{'    ' * self.is_load_paused}{text}")

    def expect(self, change, *arguments, **named):
        """Apply one of the model's functions to each state that the dataset may be in."""
        states, self.states = self.states, []
        for state in states:
            for after in change(state, *arguments, **named):
                if after not in self.states:
                    self.states.append(after)

    def begin_run(self):
        self._runs.append((now(), len(self.states[0].before_runs)))
        self.expect(model.about_to_run)

    def undoable_runs(self):
        """Each run's id, and its place in the model's `before_runs`. A later run takes the place of an undone one."""
        began, places = zip(*self._runs, strict=True)
        numbers = {task.execution_id: bisect(began, task.started) for task in self.loader.tasks(self.node)}
        known = len(self.states[0].before_runs)
        return {run: places[n - 1] for run, n in numbers.items() if places[n - 1] < min((known, *places[n:]))}

    def next_load(self, full_refresh=False):
        self.tally["loads"] += 1
        self.begin_run()
        if not self.shape.files:
            return model.Load(f"load {len(self._runs)}", self.day, [*self.source.by_id.values()], full_refresh)
        *earlier, (_, content, rows) = self.source.files
        passed_over = {name for _, name, _ in earlier if name != content} & self.source.arrivals
        unread = passed_over.difference(*(table.loads for state in self.states for table in state.backups))
        return model.Load(content, self.day, rows, full_refresh, bool(unread))

    def run(self, load, *at_stage):
        return run_load(self.loader, self.node, load.day, load.full_refresh, *at_stage)

    def release_lock(self, run_id):
        release_by_hand(self.loader.store, self.target, None, run_id, "it seemed dead", "the oracle")

    def check_success(self, load, warnings):
        for warning in warnings:
            self.tell(f"    warned: {warning}")
        self.tally["successes with a warning" if warnings else "successes with no warning"] += 1
        self.expect(lambda state: model.succeeded(self.shape, state, load, bool(warnings)))
        if not self.states:
            raise Mismatch("The load owed a warning, and gave none.")
        if self.shape.files:
            self.source.arrivals.clear()
        self.compare()

    def check_failure(self, load, has_committed=None):
        self.expect(lambda state: model.failed(self.shape, state, load, has_committed))
        self.compare()

    def compare(self):
        """Keep the states that have exactly the lake's rows, and back the table up."""
        self.tally["comparisons"] += 1
        table, quarantine = map(_open, (self.folder, self.quarantine_folder))
        ignored = set() if self.shape.quarantines_each_day else {"quarantine_snapshot_date"}
        found = _counted(_rows(table) + [row | {"in": "quarantine"} for row in _rows(quarantine)], ignored)
        expected = [_counted(s.table.rows + [row | {"in": "quarantine"} for row in s.quarantine]) for s in self.states]
        if found not in expected:
            nearest = min(expected, key=lambda rows: (rows - found).total() + (found - rows).total())
            raise Mismatch(f"Missing:{_listed(nearest - found)}\nNot expected:{_listed(found - nearest)}")
        self.states = [state for state, rows in zip(self.states, expected, strict=True) if rows == found]
        if table and table.version() not in [backup.version for backup in self.backups_in_log]:
            self._back_up(table.version())

    def _back_up(self, version):
        number = len(self.backups)
        copy = shutil.copytree(self.folder, self._copies / str(number))
        self.backups.append(Backup(number, version, copy, self.backups_in_log))
        self.backups_in_log += (self.backups[-1],)
        self.expect(model.backed_up)

    def remove(self):
        self.source.remove()
        for folder in (self.folder, self.quarantine_folder, self._copies):
            shutil.rmtree(folder, ignore_errors=True)


def _open(folder):
    return DeltaTable(folder) if any(folder.glob("_delta_log/*.json")) else None


def _rows(table):
    return pa.RecordBatchReader.from_stream(table.scan()).read_all().to_pylist() if table else []


def _counted(rows, ignored=frozenset()):
    left_out = _NOT_MODELLED | ignored
    return Counter(
        ", ".join(
            f"{name}={value}" for name, value in sorted(row.items()) if value is not None and name not in left_out
        )
        for row in rows
    )


def _listed(rows):
    return "".join(f"\n  {row}" for row in sorted(rows.elements())) or " none"
