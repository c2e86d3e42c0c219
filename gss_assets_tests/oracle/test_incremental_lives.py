"""Random lives of an incremental dataset: after each load, its table is what Python makes of its inputs."""

import os
import random
import shutil
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from deltalake.exceptions import DeltaError

from gss_assets.environment import Environment
from gss_assets.errors import InputError
from gss_assets.operations.maintenance import maintain_lake
from gss_assets_tests.oracle.sequences import scratch_estate
from gss_assets_tests.oracle.stages import once_at, run_load
from gss_assets_tests.oracle.steps import Fault
from gss_assets_tests.support.loading import DAY
from gss_assets_tests.support.tables import put_back, trim_log

SEEDS = range(int(os.environ.get("LIVES", "4")))
ENGINE = os.environ.get("LIVES_ENGINE", "local")
SALES, RETURNS, RATES, TARGET = "bronze.sales", "bronze.returns", "bronze.rates", "gold.g"
MOMENTS = [datetime(2026, 1, 29, tzinfo=UTC) + timedelta(hours=19 * n, microseconds=-n) for n in range(9)]
# The type and the values of the inputs' column k, then the slice of a value in SQL and in Python.
SLICINGS = [
    (pa.timestamp("us", "UTC"), MOMENTS, "CAST(k AS DATE)", datetime.date),
    (pa.int64(), range(-3, 4), "k", int),
    (pa.string(), ["", "a", "A", "it's", "\\", "null"], "k", str),
    (pa.timestamp("us", "UTC"), MOMENTS, "CAST(date_trunc('month', k) AS DATE)", lambda k: k.date().replace(day=1)),
    (pa.decimal128(4, 2), [Decimal(n) / 4 for n in range(-2, 4)], "k", Decimal),
]
TOTALS = f"""
SELECT slice, sum(n * rate) AS n FROM (
    SELECT {{0}} AS slice, n FROM {SALES} UNION ALL SELECT {{0}}, -n FROM {RETURNS}
) CROSS JOIN (SELECT max(rate) AS rate FROM {RATES}) GROUP BY slice"""
EACH_ROW = f"SELECT {{0}} AS slice, n - min(n) OVER (PARTITION BY {{0}}) AS n FROM {SALES}"


class Life:
    def __init__(self, loader, seed):
        self.loader, self.chance, self.story, self.copies = loader, random.Random(seed), [], {}
        self.kind, self.keys, self.expression, self.slice_of = SLICINGS[seed % len(SLICINGS)]
        self.is_totals, self.partitions = seed % 2 == 0, ["n"] * (seed % 3 == 2) or None
        self.listed = [SALES, RETURNS] if self.is_totals else [SALES]
        incremental = {"by": "slice", "inputs": dict.fromkeys(self.listed, self.expression)}
        sql = (TOTALS if self.is_totals else EACH_ROW).format(self.expression)
        self.node = loader.dataset(TARGET, sql=sql, incremental=incremental)
        for name in self.listed:
            self.write(name, self.new_rows(8))
        self.set_rate(RATES)

    def expected(self):
        rate, slices = self.loader.column("rate", RATES)[0], defaultdict(list)
        for name, sign in zip(self.listed, (1, -1), strict=False):
            for k, n in self.loader.rows(name, "k", "n"):
                slices[None if k is None else self.slice_of(k)].append(sign * n)
        if self.is_totals:
            return Counter((key, sum(amounts) * rate) for key, amounts in slices.items())
        return Counter((key, n - min(amounts)) for key, amounts in slices.items() for n in amounts)

    def new_rows(self, most):
        """From few values, so that rows repeat and changes are taken back."""
        return [(self.chance.choice([*self.keys, None]), self.chance.randint(1, 4)) for _ in range(most)]

    def write(self, name, rows, mode="overwrite"):
        columns = {"k": pa.array([k for k, _ in rows], self.kind), "n": pa.array([n for _, n in rows], pa.int64())}
        write_deltalake(self.place(name), pa.table(columns), mode=mode, partition_by=self.partitions)

    def place(self, name):
        return self.loader.lake.location(name)

    def append(self, name):
        self.write(name, self.new_rows(2), "append")

    def delete(self, name):
        DeltaTable(self.place(name)).delete(f"n = {self.chance.randint(1, 4)}")

    def update(self, name):
        DeltaTable(self.place(name)).update({"n": "n - 1"}, predicate=f"n = {self.chance.randint(2, 4)}")

    def move_a_row(self, name):
        rows = self.loader.rows(name, "k", "n")
        self.chance.shuffle(rows)
        self.write(name, [*rows[1:], *((self.new_rows(1)[0][0], n) for _, n in rows[:1])])

    def repeat_a_row(self, name):
        rows = self.loader.rows(name, "k", "n")
        self.write(name, [*rows, *rows[: self.chance.randint(0, 1)]])

    def set_rate(self, _name):
        write_deltalake(self.place(RATES), pa.table({"rate": [self.chance.randint(1, 2)]}), mode="overwrite")

    def make_again(self, name):
        shutil.rmtree(self.place(name))
        self.write(name, self.new_rows(5))

    def restore(self, name):
        DeltaTable(self.place(name)).restore(self.chance.randint(0, self.loader.version(name)))

    def compact(self, name):
        DeltaTable(self.place(name)).optimize.compact()

    def maintain(self, name):
        list(maintain_lake(Environment.from_settings(), [name], timedelta(0)))

    def trim(self, name):
        trim_log(self.place(name))

    def copy_or_put_back(self, name):
        if name in self.copies:
            put_back(self.place(name), self.copies[name])
        else:
            self.copies[name] = shutil.copytree(self.place(name), f"{self.loader.lake.root}-{name}")

    def undo(self, _name):
        self.loader.undo(self.node, self.chance.choice(self.loader.runs(self.node)), and_later=True)

    def repair(self, _name):
        self.loader.verify(self.node, repair=True, allow_deletes=True)

    def restore_and_repair(self, name):
        self.restore(name)
        self.repair(name)

    def interfere(self):
        edits = [self.append, self.delete, self.update, self.move_a_row, self.repeat_a_row]
        upkeep = [self.restore, self.restore, self.compact, self.maintain, self.copy_or_put_back]
        steps = [(step, name) for step in (*edits * 4, *upkeep, self.make_again, self.trim) for name in self.listed]
        if self.loader.lake.exists(TARGET):
            others = [self.undo, self.undo, self.update, self.trim, self.repair, self.restore_and_repair]
            steps += [(step, TARGET) for step in (*upkeep, *others)] + [(self.set_rate, RATES)] * 2
        step, name = self.chance.choice(steps)
        self.story.append(f"{step.__name__} {name}")
        # Upkeep may have put that version or that run out of reach.
        with suppress(DeltaError, InputError):
            step(name)


def fail(stage, work):
    raise Fault(stage)


@pytest.mark.parametrize("seed", SEEDS)
def test_after_each_load_the_table_equals_a_rebuild(seed, monkeypatch, request):
    monkeypatch.setattr("gss_assets.lake.plan._FEWEST_ROWS_PER_FILE", 2)
    if seed % 4 < 2:
        monkeypatch.setattr("gss_assets.sources.sliced_query._WORTH_PAIRING", range(1, 99))
    if ENGINE == "spark":
        request.getfixturevalue("spark")
    with scratch_estate() as loader:
        loader.engine_name = ENGINE
        life = Life(loader, seed)
        for _ in range(10):
            for _ in range(life.chance.randint(0, 3)):
                life.interfere()
            if life.chance.random() < 0.15:
                life.story.append("a load fails")
                with pytest.raises(Fault):
                    run_load(loader, life.node, DAY, False, once_at(life.chance.randint(1, 8), fail))
                continue
            outcome = loader.run(life.node)
            life.story.append(outcome.reason)
            stored = loader.rows(TARGET, "slice", "n")
            assert Counter(stored) == life.expected(), life.story
            assert outcome.skipped or outcome.counts.target_rows_total == len(stored), life.story
        loader.run(life.node)
        assert loader.verify(life.node).status == "equal", life.story
        assert loader.run(life.node).skipped, life.story
