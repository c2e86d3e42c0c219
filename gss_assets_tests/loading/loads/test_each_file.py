"""`load: each`: every file of a folder, once."""

import gzip
import os
import shutil
from dataclasses import replace

import pytest
from deltalake import DeltaTable

from gss_assets.errors import InputError, LoadError
from gss_assets.loading.checkpoints import file_queue
from gss_assets.model.checks import ChecksFailed
from gss_assets.model.load import LoadSpec
from gss_assets_tests.support.loading import before_commit, refuse_after_parts
from gss_assets_tests.support.tables import put_back, trim_log

MERGE = {"mode": "merge", "keys": ["id"]}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GSS_FILES_ROOT", str(tmp_path))
    monkeypatch.setenv("GSS_FILE_SETTLE_SECONDS", "0")
    (tmp_path / "dev/sales").mkdir(parents=True)
    return tmp_path / "dev/sales"


def each(loader, write=None, file="sales", source=None, **contract):
    source = {"file": file, "load": "each"} | (source or {})
    return loader.dataset(source=source, write=write or {"mode": "append"}, **contract)


def drop(folder, **files):
    """d1="1a 2b" is d1.csv, with the rows (1, a) and (2, b)."""
    for name, rows in files.items():
        (folder / f"{name}.csv").write_text("id,v\n" + "".join(f"{row[:-1]},{row[-1]}\n" for row in rows.split()))


def held(loader):
    return " ".join(
        f"{id}{v}:{name.removesuffix('.csv')}" for id, v, name in loader.rows("bronze.t", "id", "v", "source_file")
    )


def test_new_late_changed_and_archived_files(loader, folder):
    node = each(loader)
    drop(folder, d2="2a", d10="10a 10a")
    first = loader.run(node)
    assert ([name.split()[0] for name in first.inputs], loader.version()) == (["d2.csv", "d10.csv"], 0)
    assert loader.lake.open("bronze.t").schema.names == ["id", "v", "source_file"]
    (folder / "done").mkdir()
    (folder / "d2.csv").rename(folder / "done/d2.csv")
    assert (loader.run(node).action, loader.version()) == ("SKIP_UNCHANGED", 0)
    drop(folder, d1="1a", d10="10b")
    counts = loader.run(node).counts
    assert (held(loader), counts.rows_inserted, counts.rows_deleted) == ("1a:d1 2a:d2 10b:d10", 2, 2)
    drop(folder, d10="")
    (folder / "done/d2.csv").rename(folder / "d2.csv")
    assert (loader.run(node).counts.rows_inserted, held(loader)) == (0, "1a:d1 2a:d2")


def test_a_change_that_keeps_the_size_and_the_time_is_seen(loader, folder):
    drop(folder, d1="1a")
    loader.run(node := each(loader))
    before = (folder / "d1.csv").stat()
    drop(folder, d1="1b")
    os.utime(folder / "d1.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    loader.run(node)
    assert held(loader) == "1b:d1"


def test_a_known_file_is_not_opened_and_a_touched_one_only_once(loader, folder, monkeypatch):
    drop(folder, d1="1a")
    loader.run(node := each(loader))
    (folder / "d1.csv").touch()
    assert loader.run(node).counts.rows_in == 0
    monkeypatch.delattr("gss_assets.sources.files.folders.versions.FileVersion.of")
    assert (loader.run(node).action, held(loader)) == ("SKIP_UNCHANGED", "1a:d1")


@pytest.mark.parametrize("write", [None, MERGE])
def test_a_renamed_or_gzipped_file_is_the_same_file(loader, folder, write):
    drop(folder, d1="1a", d2="2a")
    loader.run(node := each(loader, write))
    (folder / "d2.csv").rename(folder / "d0.csv")
    (folder / "d1.csv.gz").write_bytes(gzip.compress((folder / "d1.csv").read_bytes()))
    loader.run(node)
    assert held(loader) == "1a:d1 2a:d0"
    (folder / "d1.csv").unlink()
    loader.run(node)
    assert held(loader) == "1a:d1.csv.gz 2a:d0"


def test_a_day_that_repeats_another_is_loaded_with_a_warning(loader, folder):
    drop(folder, d1="1a")
    os.utime(folder / "d1.csv", (1e9, 1e9))
    loader.run(node := each(loader))
    (folder / "d1.csv").unlink()
    drop(folder, d2="1a")
    (warning,) = loader.run(node).warnings
    assert (held(loader), "d2.csv (as d1.csv)" in warning) == ("1a:d1 1a:d2", True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"PK\x03\x04 broken", "d3.csv"), (b"id,v\nx,a\n", "column id is bigint"), (b"id,v\n3,z\n", "accepted_values")],
)
def test_a_bad_file_is_named_and_the_others_are_loaded(loader, folder, content, cause):
    node = each(loader, checks=[{"accepted_values": {"column": "v", "values": ["a"]}}])
    drop(folder, d1="1a", d2="2a", d4="4a", d5="5a")
    (folder / "d3.csv").write_bytes(content)
    os.utime(folder / "d3.csv", (1e9, 1e9))
    for loaded in (4, 0):
        with pytest.raises(LoadError, match=rf"Could not load d3.csv; {loaded} other files.*{cause}"):
            loader.run(node)
        assert held(loader) == "1a:d1 2a:d2 4a:d4 5a:d5"
    (folder / "d3.csv").unlink()
    assert (loader.run(node).counts.rows_inserted, loader.run(node).action) == (4, "SKIP_UNCHANGED")
    drop(folder, d3="3a")
    loader.run(node)
    assert held(loader) == "1a:d1 2a:d2 3a:d3 4a:d4 5a:d5"


def test_a_fault_that_every_file_meets_stops_the_load_soon(loader, folder, monkeypatch):
    monkeypatch.setattr(file_queue, "_MOST_REFUSED", 2)
    drop(folder, **{f"d{n}": "1a" for n in range(5)})
    with pytest.raises(LoadError, match=r"d0.csv, d1.csv; 0 other files were loaded. 3 later files.*no column 'key'"):
        loader.run(each(loader, {"mode": "merge", "keys": ["key"]}))


def test_a_check_on_the_tables_size_is_not_got_around_by_smaller_batches(loader, folder):
    drop(folder, d1="1a", d2="2a", d3="3a")
    with pytest.raises(ChecksFailed, match="3 rows"):
        loader.run(each(loader, checks=[{"row_count": {"max": 2}}]))
    assert not loader.lake.exists("bronze.t")


@pytest.mark.parametrize("write", [None, MERGE])
@pytest.mark.parametrize("event", ["crash", "restore", "copy", "undo", "trim", "drop", "rename"])
def test_the_set_of_files_follows_the_table(loader, folder, tmp_path, write, event):
    node, location = each(loader, write), loader.lake.location("bronze.t")
    drop(folder, d1="1a")
    loader.run(node)
    shutil.copytree(location, tmp_path / "copy")
    drop(folder, d2="2a")
    loader.run(node, crash_after_commit=event == "crash")
    {
        "restore": lambda: DeltaTable(location).restore(0),
        "copy": lambda: put_back(location, tmp_path / "copy"),
        "undo": lambda: loader.undo(node),
        "trim": lambda: trim_log(location),
        "drop": lambda: shutil.rmtree(location),
    }.get(event, lambda: None)()
    drop(folder, d3="3a")
    loader.run(replace(node, key=node.key._replace(dataset="other")) if event == "rename" else node)
    assert held(loader) == "1a:d1 2a:d2 3a:d3"


def test_a_restore_that_loses_an_archived_file_names_it(loader, folder):
    node = each(loader)
    for files in ({"d1": "1a"}, {"d2": "2a", "d3": "3a"}):
        drop(folder, **files)
        loader.run(node)
    (folder / "d2.csv").unlink()
    DeltaTable(loader.lake.location("bronze.t")).restore(0)
    (warning,) = loader.run(node).warnings
    assert (held(loader), "lacks the rows of d2.csv. To" in warning) == ("1a:d1 3a:d3", True)


def test_the_list_is_restated_so_that_old_stamps_can_go(loader, folder, monkeypatch):
    monkeypatch.setattr("gss_assets.commit_log.loaded_files.STAMPS_PER_FULL_LIST", 2)
    node = each(loader)
    for number in range(4):
        drop(folder, **{f"d{number}": f"{number}a"})
        loader.run(node)
    DeltaTable(location := loader.lake.location("bronze.t"), 2).create_checkpoint()
    for version in (0, 1):
        os.unlink(f"{location}/_delta_log/{version:020}.json")
    outcome = loader.run(node)
    assert (outcome.action, outcome.warnings) == ("SKIP_UNCHANGED", ())


def test_a_first_load_that_fails_between_batches_goes_on_and_its_children_wait(loader, folder, monkeypatch):
    monkeypatch.setattr(file_queue, "_BATCH_FILES", 2)
    drop(folder, **{f"d{n}": f"{n}a" for n in range(5)})
    node, child = each(loader), loader.dataset("silver.n", sql="SELECT count(*) AS n FROM bronze.t")
    with pytest.raises(LoadError, match="the 1 before it, with 2 rows, are committed"):
        loader.run(node, before=refuse_after_parts(1))
    with pytest.raises(LoadError, match="only the first parts"):
        loader.run(child)
    assert loader.run(node).counts.rows_inserted == 3
    loader.run(child)
    assert loader.rows("silver.n") == [(5,)]


@pytest.mark.parametrize("batch", [1, 1000])
def test_a_merge_gives_what_its_files_give_in_order_however_they_arrive(loader, folder, monkeypatch, batch):
    monkeypatch.setattr(file_queue, "_BATCH_FILES", batch)
    node = each(loader, MERGE)
    drop(folder, d2="1b 2b 5b", d10="1c 5c")
    loader.run(node)
    drop(folder, d1="1a 2a 3a", d3="1x 2x", d11="4d")
    assert (loader.run(node).warnings, held(loader)) == ((), "1c:d10 2x:d3 3a:d1 4d:d11 5c:d10")
    drop(folder, d10="6e 1f")
    loader.run(node)
    assert held(loader) == "1f:d10 2x:d3 3a:d1 4d:d11 5b:d2 6e:d10"
    assert (loader.verify(node).status, loader.run(node).action) == ("equal", "SKIP_UNCHANGED")


def test_order_by_outranks_the_order_of_files(loader, folder):
    drop(folder, d2="1b 2b")
    loader.run(node := each(loader, MERGE | {"order_by": "v"}))
    drop(folder, d1="1c 2b", d3="1a")
    loader.run(node)
    assert held(loader) == "1c:d1 2b:d2"


@pytest.mark.parametrize("write", [None, MERGE])
def test_verify_compares_the_files_that_are_there_and_repairs_them(loader, folder, write):
    drop(folder, d1="1a", d2="2a 3a", d3="4a")
    loader.run(node := each(loader, write))
    (folder / "d1.csv").unlink()
    drop(folder, d3="4b", d4="5a")
    assert loader.verify(node).status == "equal"
    DeltaTable(loader.lake.location("bronze.t")).update({"id": "9"}, predicate="id = 3")
    found = loader.verify(node, repair=True)
    assert (found.status, found.difference.missing, found.difference.extra) == ("repaired", 1, 1)
    assert loader.run(node).counts.rows_in == 2
    assert held(loader) == "1a:d1 2a:d2 3a:d2 4b:d3 5a:d4"


def test_a_table_of_latest_files_takes_the_days_that_it_missed(loader, folder):
    latest = loader.dataset(source={"file": "sales"}, write={"mode": "append"})
    for files in ({"d1": "1a"}, {"d2": "2a", "d3": "3a"}):
        drop(folder, **files)
        loader.run(latest)
    loader.run(node := each(loader))
    drop(folder, d2="2b")
    loader.run(node)
    assert loader.rows() == [(1, "a", None), (2, "b", "d2.csv"), (3, "a", None)]
    drop(folder, d1="1b")
    with pytest.raises(LoadError, match="its rows were loaded before"):
        loader.run(node)
    trim_log(loader.lake.location("bronze.t"))
    with pytest.raises(LoadError, match="could append them again"):
        loader.run(node)
    loader.run(node, full_refresh=True)
    assert held(loader) == "1b:d1 2b:d2 3a:d3"


def test_files_may_differ_in_columns_in_their_order_and_in_digits(loader, folder):
    for name, text in {"d1": "id,n\n1,2\n", "d2": "n,id\n2.5,2\n", "d3": "id,n\n3,\n", "d4": "id,x\n4,y\n"}.items():
        (folder / f"{name}.csv").write_text(text)
    loader.run(each(loader))
    assert loader.rows("bronze.t", "id", "n", "x") == [(1, 2, None), (2, 2.5, None), (3, None, None), (4, None, "y")]


def test_with_no_schema_a_later_file_is_read_under_the_tables_wider_types(loader, folder):
    node = each(loader)
    for name, row in {"d1": "00120,2026-03-01 10:00:00,1", "d2": "120,2026-03-02,"}.items():
        (folder / f"{name}.csv").write_text(f"the code,at,n\n{row}\n")
        loader.run(node)
    assert [(code, at.day, n) for code, at, n, _ in loader.rows()] == [("00120", 1, 1), ("120", 2, None)]


def test_odd_names_stay_text_and_what_is_not_data_is_left(loader, folder):
    names = ["d'1 \\ 50%", "d2 año [x]"]
    node = each(loader, source={"format": "csv"})
    for other in ("README.txt", ".d3.csv", "d3.csv.part", "d4.pdf"):
        (folder / other).write_text("id,v\n9,z\n")
    for value in "ab":
        drop(folder, **{name: f"{n}{value}" for n, name in enumerate(names)})
        assert loader.run(node).warnings == ()
    assert held(loader) == f"0b:{names[0]} 1b:{names[1]}"
    for name in names:
        (folder / f"{name}.csv").unlink()
    (folder / "d5.parquet").write_text("")
    assert "d5.parquet were not read" in loader.run(node).warnings[0]


@pytest.mark.parametrize(
    ("file", "every", "latest"),
    [
        ("sales/d1.csv", "1a:d1", 1),
        ("sales/d*.csv", "1a:d1 2a:d2", 2),
        ("sales/d*", "1a:d1 2a:d2", 2),
        ("sales/*.dat", "6a:e.dat", 6),
        ("sales/20*/d?.csv", "4a:2025/d9 5a:2026/d1", 5),
    ],
)
def test_file_may_name_one_file_or_a_pattern(loader, folder, file, every, latest):
    for year in ("2025", "2026"):
        (folder / year).mkdir()
    drop(folder, d1="1a", d2="2a", x="3a", **{"2025/d9": "4a", "2026/d1": "5a"})
    for name in ("e.dat", "d3.csv.part"):
        (folder / name).write_text("id,v\n6,a\n")
    loader.run(each(loader, file=file))
    loader.run(loader.dataset("bronze.last", source={"file": file}))
    assert (held(loader), loader.column("id", "bronze.last")) == (every, [latest])


def test_a_file_that_is_still_arriving_waits_and_a_missing_folder_is_an_error(loader, folder):
    drop(folder, d2="2a")
    (folder / "d1.csv").touch()
    node = each(loader)
    assert "d1.csv is still being written" in loader.run(node).warnings[0]
    drop(folder, d1="1a")
    loader.run(node, before=before_commit(lambda: drop(folder, d1="1b")))
    loader.run(node)
    assert held(loader) == "1b:d1 2a:d2"
    shutil.rmtree(folder)
    with pytest.raises(InputError, match="There is no data file in"):
        loader.run(node)


@pytest.mark.parametrize(
    "write", [{}, {"mode": "snapshot"}, {"mode": "scd2", "keys": ["id"]}, MERGE | {"deletes": "hard"}]
)
def test_modes_that_take_a_file_for_the_whole_table_are_refused(write):
    with pytest.raises(ValueError, match="no file holds the whole table"):
        LoadSpec.model_validate({"source": {"file": "sales", "load": "each"}, "target": "bronze.t", "write": write})
