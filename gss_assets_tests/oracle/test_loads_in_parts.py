"""Random lives of the datasets whose loads take several commits: after each SUCCESS the table equals its source."""

import os
import random
from contextlib import suppress
from datetime import timedelta

import pytest
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError

from gss_assets.environment import Environment
from gss_assets.errors import InputError, LoadError
from gss_assets.loading.checkpoints import file_queue
from gss_assets.operations.maintenance import maintain_lake
from gss_assets_tests.oracle.sequences import scratch_estate
from gss_assets_tests.oracle.stages import once_at, run_load
from gss_assets_tests.oracle.steps import Fault
from gss_assets_tests.support.loading import DAY
from gss_assets_tests.support.tables import trim_log

SEEDS = range(int(os.environ.get("LIVES", "4")))


class Files:
    def __init__(self, loader, chance, write):
        self.loader, self.chance, self.is_merge = loader, chance, "keys" in write
        self.node = loader.dataset(source={"file": "drop", "load": "each"}, write=write)
        self.folder = Environment.from_settings().files_folder("drop")
        self.folder.mkdir(parents=True)
        self.files = {}

    def change(self):
        chance, number = self.chance, self.chance.randrange(12)
        if self.files and not self.is_merge and chance.random() < 0.25:
            del self.files[number := chance.choice([*self.files])]
            (self.folder / f"d{number}.csv").unlink()
            return
        self.files[number] = [(key, chance.randrange(10**6)) for key in chance.sample(range(6), chance.randint(1, 3))]
        (self.folder / f"d{number}.csv").write_text("id,n\n" + "".join(f"{k},{n}\n" for k, n in self.files[number]))

    def expected(self, before):
        rows = [(*row, f"d{number}.csv") for number in sorted(self.files) for row in self.files[number]]
        if self.is_merge:
            return {row[0]: row for row in rows}.values()
        return rows + [row for row in before if not (self.folder / row[2]).exists()]


class Table:
    def __init__(self, loader, chance, write):
        self.loader, self.chance, self.is_merge = loader, chance, "keys" in write
        write = write | {"deletes": "hard"} if self.is_merge else write
        self.node = loader.dataset(write=write, watermark={"column": "n", "type": "long", "chunk_rows": 2})
        loader.source.run("CREATE TABLE t (id INTEGER, n INTEGER)")
        self.rows, self.clock = {}, 0

    def change(self):
        self.clock += 1
        for key in self.chance.sample(range(12), 2) if self.is_merge else (self.clock, -self.clock):
            self.loader.source.run(f"DELETE FROM t WHERE id = {key}")
            self.rows.pop(key, None)
            if self.chance.random() < 0.8:
                self.loader.source.run(f"INSERT INTO t VALUES ({key}, {self.clock})")
                self.rows[key] = self.clock

    def expected(self, before):
        return self.rows.items()


def interfere(loader, node, chance):
    location = loader.lake.location("bronze.t")
    action = chance.choice(["restore", "undo", "trim", "maintain", None, None])
    # Upkeep may have put that version or that run out of reach.
    with suppress(DeltaError, InputError):
        if action == "restore":
            DeltaTable(location).restore(chance.randint(0, loader.version()))
        elif action == "undo":
            loader.undo(node, chance.choice(loader.runs(node)), and_later=True)
        elif action == "trim":
            trim_log(location)
        elif action == "maintain":
            list(maintain_lake(Environment.from_settings(), [], timedelta(0)))
    return action


def fail(stage, work):
    raise Fault(stage)


@pytest.mark.parametrize("seed", SEEDS)
def test_after_each_success_the_table_equals_its_source(seed, monkeypatch):
    chance, story = random.Random(seed), []
    monkeypatch.setattr(file_queue, "_BATCH_FILES", chance.choice([1, 2, 1000]))
    monkeypatch.setattr("gss_assets.commit_log.loaded_files.STAMPS_PER_FULL_LIST", chance.choice([3, 100]))
    with scratch_estate() as loader:
        write = {"mode": "merge", "keys": ["id"]} if seed % 2 else {"mode": "append"}
        source = (Files if seed % 4 < 2 else Table)(loader, chance, write)
        for turn in range(7):
            for _ in range(chance.randint(0 if turn else 4, 4)):
                source.change()
            has_table = loader.lake.exists("bronze.t")
            story.append(interfere(loader, source.node, chance) if has_table else None)
            is_refresh, fails = chance.random() < 0.1, turn < 6 and chance.random() < 0.4
            before = loader.rows() if has_table and not is_refresh else []
            story.append(f"{'refresh' if is_refresh else 'load'}{' that fails' * fails}")
            try:
                run_load(loader, source.node, DAY, is_refresh, *[once_at(chance.randint(1, 20), fail)] * fails)
            except (Fault, LoadError):
                assert fails, story
            except InputError:
                assert not source.files, story
            else:
                assert loader.rows() == sorted(source.expected(before)), story
