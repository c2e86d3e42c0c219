import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import pyarrow as pa
import pytest

from gss_assets.environment import Environment
from gss_assets.loading.handwritten import write_table
from gss_assets.model.load import WriteSpec
from gss_assets.operations.maintenance import maintain_table
from gss_assets_tests.support.commands import gss

ROW = pa.table({"id": [1]})


@pytest.fixture
def lake():
    lake = Environment.from_settings().lake
    for _ in range(3):
        write_table(lake, ROW, "bronze.log", WriteSpec(mode="append"), date(2026, 3, 1))
    return lake


def age(files, days):
    for file in files:
        os.utime(file, (time.time() - days * 86400,) * 2)


def test_small_files_are_compacted_and_the_version_being_read_survives(lake):
    being_read = lake.open("bronze.log")
    assert gss("maintain").stdout.splitlines()[-1].split() == ["bronze.log", "3", "1", "0"]
    assert lake.read("bronze.log").num_rows == being_read.read().num_rows == 3


def test_merges_beside_constant_maintenance_leave_each_row_once(lake):
    done, write = threading.Event(), WriteSpec(mode="merge", keys=("id",))

    def keep_maintaining():
        while not done.is_set():
            assert maintain_table(lake, "bronze.t").error is None

    def load(size):
        rows = pa.table({"id": range(size), "v": [size // 2] * size})
        write_table(lake, rows, "bronze.t", write, date(2026, 3, 1))
        assert lake.read("bronze.t").select(["id", "v"]).sort_by("id").equals(rows)

    load(1)
    with ThreadPoolExecutor(1) as pool:
        maintaining = pool.submit(keep_maintaining)
        try:
            for size in range(2, 14):
                load(size)
        finally:
            done.set()
        maintaining.result()


def test_files_that_no_commit_mentions_go_only_once_they_are_old(lake):
    folder = Path(lake.location("bronze.log"))
    for name in ("killed.parquet", "being-written.parquet"):
        (folder / name).write_bytes(b"x")
    age(set(folder.glob("*.parquet")) - {folder / "being-written.parquet"}, 8)
    gss("maintain", "--dry-run")
    assert len(list(folder.glob("*.parquet"))) == 5
    assert maintain_table(lake, "bronze.log").removed == 1
    assert not (folder / "killed.parquet").exists()


def test_an_empty_snapshot_survives_compaction_and_a_trimmed_log(lake):
    for day, rows in ((1, ROW), (2, ROW.slice(0, 0)), (3, ROW)):
        write_table(lake, rows, "bronze.s", WriteSpec(mode="snapshot"), date(2026, 3, day))
    log = Path(lake.location("bronze.s"), "_delta_log")
    maintain_table(lake, "bronze.s")
    age(log.iterdir(), 40)
    write_table(lake, ROW, "bronze.s", WriteSpec(mode="snapshot"), date(2026, 3, 4))
    maintain_table(lake, "bronze.s")
    assert not (log / f"{1:020}.json").exists()
    assert [lake.read("bronze.s", date(2026, 3, day)).num_rows for day in (1, 2, 3)] == [1, 0, 1]


def test_an_idle_table_keeps_the_log_that_recovery_reads(lake, time_machine):
    log = Path(lake.location("bronze.log"), "_delta_log")
    age(log.iterdir(), 40)
    time_machine.move_to(time.time() + 40 * 86400)
    maintain_table(lake, "bronze.log")
    assert len(list(lake.open("bronze.log").commits())) == 3


def test_a_broken_table_is_reported_and_the_rest_are_done(lake):
    log = Path(lake.location("bronze.broken"), "_delta_log")
    log.mkdir(parents=True)
    (log / f"{0:020}.json").write_text("{")
    assert "Could not use" in gss("maintain", status=1).stdout
    assert len(lake.open("bronze.log").files) == 1


def test_only_old_spill_folders_are_removed(home):
    for name in ("gss-spill-killed", "gss-spill-running", "other"):
        (home / "staging" / name).mkdir(parents=True)
    age([home / "staging/gss-spill-killed", home / "staging/other"], 8)
    gss("maintain")
    assert sorted(path.name for path in (home / "staging").iterdir()) == ["gss-spill-running", "other"]


def test_an_unknown_table_is_bad_input(lake):
    assert "Did you mean 'bronze.log'" in gss("maintain", "bronze.logs", status=2).stderr
