"""A file is appended once, ever."""

import os
import shutil
import time
from dataclasses import replace

import pytest
from deltalake import DeltaTable

from gss_assets_tests.support.tables import put_back, trim_log

APPEND = {"source": {"file": "sales"}, "write": {"mode": "append", "window_column": "day"}}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GSS_FILES_ROOT", str(tmp_path))
    monkeypatch.setenv("GSS_FILE_SETTLE_SECONDS", "0")
    (tmp_path / "dev/sales").mkdir(parents=True)
    return tmp_path / "dev/sales"


def drop(folder, *numbers):
    for number in numbers:
        (folder / f"v{number}.csv").write_text(f"id,day\n{number},2026-03-01\n{number},2026-03-02\n")


@pytest.mark.parametrize("meanwhile", ["nothing", "trimmed", "renamed file", "renamed dataset", "other options"])
def test_a_file_that_is_the_latest_again_is_not_appended_again(loader, folder, meanwhile):
    node = loader.dataset(**APPEND)
    for number in (1, 2):
        drop(folder, number)
        loader.run(node)
    (folder / "v2.csv").unlink()
    if meanwhile == "trimmed":
        trim_log(loader.lake.location("bronze.t"))
    elif meanwhile == "renamed file":
        (folder / "v1.csv").rename(folder / "v9.csv")
    elif meanwhile == "renamed dataset":
        node = replace(node, key=node.key._replace(dataset="other"))
    elif meanwhile == "other options":
        node = loader.dataset(**APPEND | {"source": {"file": "sales", "locale": "es-AR"}})
    assert (loader.run(node).action, loader.column()) == ("SKIP_UNCHANGED", [1, 1, 2, 2])


@pytest.mark.parametrize("trimmed", [False, True])
def test_a_file_whose_rows_a_restore_took_away_is_appended_again(loader, folder, trimmed):
    node, location = loader.dataset(**APPEND), loader.lake.location("bronze.t")
    for number in (1, 2):
        drop(folder, number)
        loader.run(node)
    DeltaTable(location).restore(0)
    if trimmed:
        trim_log(location)
    loader.run(node)
    assert (loader.run(node).action, loader.column()) == ("SKIP_UNCHANGED", [1, 1, 2, 2])


def test_a_restore_that_loses_an_earlier_file_names_it(loader, folder):
    node = loader.dataset(**APPEND)
    for number in (1, 2, 3):
        drop(folder, number)
        loader.run(node)
    DeltaTable(loader.lake.location("bronze.t")).restore(0)
    (warning,) = loader.run(node).warnings
    assert ("v2.csv" in warning, "v1.csv" in warning, loader.column()) == (True, False, [1, 1, 3, 3])


def test_the_file_of_a_crashed_load_counts_as_read_and_is_missed_when_it_goes(loader, folder):
    node = loader.dataset(**APPEND)
    for number in (1, 2, 3):
        drop(folder, number)
        assert loader.run(node, crash_after_commit=number == 2).warnings == ()
    DeltaTable(loader.lake.location("bronze.t")).restore(0)
    (warning,) = loader.run(node).warnings
    assert ("failed after its commit" in warning, loader.column()) == (True, [1, 1, 3, 3])


def test_the_file_of_a_crashed_load_is_known_after_its_stamp_is_trimmed_away(loader, folder):
    node = loader.dataset(**APPEND)
    for number in (1, 2):
        drop(folder, number)
        loader.run(node, crash_after_commit=number == 1)
    trim_log(loader.lake.location("bronze.t"))
    (folder / "v1.csv").rename(folder / "v3.csv")
    assert "a load of this file failed" in loader.run(node).warnings[0]
    assert (loader.run(node).action, loader.column()) == ("SKIP_UNCHANGED", [1, 1, 2, 2])


def test_a_copy_with_as_many_rows_of_another_file_does_not_pass_for_the_table(loader, folder, tmp_path):
    node, location = loader.dataset(**APPEND), loader.lake.location("bronze.t")
    drop(folder, 1)
    loader.run(node)
    shutil.move(location, tmp_path / "copy")
    drop(folder, 2)
    loader.run(node)
    put_back(location, tmp_path / "copy")
    drop(folder, 3)
    assert "may lack the rows of v2.csv. " in loader.run(node).warnings[0]


def test_a_trimmed_log_does_not_hide_the_loss_of_a_file_that_is_newer_than_it(loader, folder, tmp_path):
    node, location = loader.dataset(**APPEND), loader.lake.location("bronze.t")
    drop(folder, 1)
    loader.run(node)
    trim_log(location)
    drop(folder, 2)
    loader.run(node, crash_after_commit=True)
    shutil.copytree(location, tmp_path / "copy")
    DeltaTable(location).restore(1)
    drop(folder, 3)
    loader.run(node)
    put_back(location, tmp_path / "copy")
    drop(folder, 4)
    assert "may lack the rows of v3.csv. " in loader.run(node).warnings[0]


@pytest.mark.parametrize("crashed", [False, True])
@pytest.mark.parametrize(("archived", "expected"), [(False, [2, 2]), (True, [1, 1, 2, 2])])
def test_a_full_refresh_of_the_same_size_is_not_hidden_by_a_trimmed_log(loader, folder, crashed, archived, expected):
    node = loader.dataset(**APPEND)
    drop(folder, 1)
    loader.run(node)
    drop(folder, 2)
    loader.run(node, full_refresh=True, crash_after_commit=crashed)
    trim_log(loader.lake.location("bronze.t"))
    if archived:
        (folder / "v2.csv").unlink()
    loader.run(node)
    assert (loader.run(node).action, loader.column()) == ("SKIP_UNCHANGED", expected)


def test_a_file_that_a_backfill_took_part_of_adds_only_the_rest(loader, folder):
    node = loader.dataset(**APPEND)
    drop(folder, 1)
    loader.run(node, window=("2026-03-01", "2026-03-01"))
    loader.run(node)
    assert loader.column() == [1, 1]


@pytest.mark.parametrize("write", [APPEND["write"], {"mode": "merge", "keys": ["id", "day"]}], ids=["append", "merge"])
def test_files_that_came_between_two_loads_are_named(loader, folder, write):
    node = loader.dataset(**APPEND | {"write": write})
    drop(folder, 2)
    assert loader.run(node).warnings == ()
    drop(folder, 3, 4, 5)
    for name in ("v3.csv", "v4.csv", "v5.csv"):
        os.utime(folder / name, (time.time() - 60,) * 2)
    assert "never were: v3.csv, v4.csv. " in loader.run(node).warnings[0]
    drop(folder, 6)
    assert loader.run(node).warnings == ()
    drop(folder, 1)
    assert "never were: v1.csv. " in loader.run(node).warnings[0]


def test_an_overwrite_that_goes_back_to_an_earlier_file_says_so(loader, folder):
    node = loader.dataset(source={"file": "sales"})
    for number in (1, 2):
        drop(folder, number)
        assert loader.run(node).warnings == ()
    (folder / "v2.csv").unlink()
    assert "loaded before v2.csv" in loader.run(node).warnings[0]


def test_an_undone_file_can_be_loaded_again_and_is_not_missed_once_replaced(loader, folder):
    node = loader.dataset(**APPEND, export={"excel": "out"})
    for number in (1, 2):
        drop(folder, number)
        loader.run(node)
    printed = "\n".join(loader.undo(node).lines())
    assert "No longer loaded: v2.csv" in printed and "the workbooks that it exported to out" in printed
    assert (loader.run(node).warnings, loader.column()) == ((), [1, 1, 2, 2])
    loader.undo(node)
    drop(folder, 3)
    assert (loader.run(node).warnings, loader.column()) == ((), [1, 1, 3, 3])
