"""Upkeep removes no file that any table needs."""

import json
import os
import shutil
import time
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from gss_assets.lake.commit import TABLE_PROPERTIES
from gss_assets.loading.handwritten import write_table
from gss_assets.model.load import WriteSpec
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.loading import DAY, Loader, Source
from gss_assets_tests.support.tables import add_commit, pass_days, trim_log

ROW = pa.table({"id": [1]})


@pytest.fixture
def loader(tmp_path, monkeypatch):
    loader = Loader("local", Source(f"sqlite:///{tmp_path}/source.db"), monkeypatch)
    loader.source.run("CREATE TABLE t (id INTEGER); INSERT INTO t VALUES (1)")
    loader.run(loader.dataset())
    return loader


@pytest.fixture
def folder(loader):
    return Path(loader.lake.location("bronze.t"))


def replace_its_file(loader):
    (old,) = DeltaTable(loader.lake.location("bronze.t")).file_uris()
    loader.run(loader.dataset())
    return Path(old)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def put(file):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(b"x")
    return file


def added(path):
    return {"path": path, "size": 1, "partitionValues": {}, "dataChange": True, "modificationTime": 0}


def maintain_after(days, home, *arguments, status=0):
    pass_days(home / "lake", days)
    return " ".join(gss("maintain", *arguments, status=status).stdout.split())


@pytest.mark.parametrize("place", ["orders", "a/b/c", "x.y", f"SnapshotDate={DAY}", "metadata"])
def test_a_table_inside_another_outlives_its_upkeep_and_its_rebuilding(loader, folder, home, place):
    for _ in range(2):
        write_deltalake(folder / place, ROW, mode="append")
    old = replace_its_file(loader)
    loader.run(loader.dataset(write={"mode": "snapshot"}, target="bronze.s"))
    shutil.copytree(folder / place, inner := folder.parent / "s" / place, dirs_exist_ok=True)
    loader.run(loader.dataset(), full_refresh=True)
    maintain_after(8, home)
    assert not old.exists()
    assert [DeltaTable(each).to_pyarrow_table(engine="datafusion").num_rows for each in (folder / place, inner)] == [
        2,
        2,
    ]


def test_a_nested_table_of_ours_is_listed_and_maintained_in_its_own_right(loader, home):
    for _ in range(2):
        loader.run(loader.dataset("bronze.t.orders", write={"mode": "append"}))
    assert "bronze.t.orders 2 1 0" in maintain_after(8, home)
    assert "bronze.t.orders 1 1 2" in maintain_after(8, home)
    assert loader.column(table="bronze.t.orders") == [1, 1]
    assert gss("query", "--csv", "SHOW TABLES").stdout.split() == ["name", "bronze.t", "bronze.t.orders"]


def test_only_the_tables_own_parquet_is_removed(loader, folder, home):
    others = ["notes.txt", "out_v1.xlsx", "exports/v1.parquet", "day=1/a.parquet", "being_created/part-0.parquet"]
    others += ["deletion_vector_1.bin", "ab/deletion_vector_2.bin", "_change_data/cdc-0.parquet"]
    kept, killed = [put(folder / name) for name in others], put(folder / "part-0.parquet")
    maintain_after(8, home)
    assert (all(map(Path.exists, kept)), killed.exists()) == (True, False)


def test_replaced_files_of_an_earlier_layout_are_removed(home, loader):
    folder, rows = home / "lake/bronze/p", pa.table({"id": [1], "k": ["a b:%20/é"]})
    for _ in range(2):
        write_deltalake(folder, rows, mode="overwrite", partition_by=["k"], configuration=TABLE_PROPERTIES)
    assert "bronze.p 1 1 1" in maintain_after(8, home)
    assert loader.lake.read("bronze.p").num_rows == 1
    DeltaTable.create(folder, rows.schema, mode="overwrite", configuration=TABLE_PROPERTIES)
    maintain_after(8, home)
    assert not list(folder.glob("k=*/*.parquet"))


def test_nothing_is_removed_through_a_link(loader, home):
    loader.run(loader.dataset("bronze.s", write={"mode": "snapshot"}))
    outside = put(home / "lake/elsewhere/part-0.parquet")
    (home / "lake/bronze/s/SnapshotDate=2020-01-01").symlink_to(outside.parent)
    maintain_after(8, home)
    assert outside.exists()


@pytest.mark.parametrize("text", ["interval 90 days", "90 days", "INTERVAL 12 WEEKS 6 DAYS", "interval 2160 hours"])
def test_a_tables_longer_retention_holds(loader, folder, home, text):
    metadata = next(line for line in (folder / f"_delta_log/{0:020}.json").open() if '"metaData"' in line)
    longer = metadata.replace('"configuration":{', f'"configuration":{{"delta.deletedFileRetentionDuration":"{text}",')
    add_commit(folder, json.loads(longer))
    pass_days(folder, 200)
    old = replace_its_file(loader)
    for days in (10, 40, 39):
        assert "keeps files longer" in maintain_after(days, home, "--retain-hours", 1)
        assert old.exists()
    maintain_after(2, home)
    assert not old.exists()


def test_a_retention_that_cannot_be_read_removes_nothing(loader, folder, home):
    DeltaTable(folder).alter.set_table_properties({"delta.deletedFileRetentionDuration": "interval 3 months"})
    old = replace_its_file(loader)
    assert "'interval 3 months', which cannot be read" in maintain_after(10, home, status=1)
    assert old.exists()


def test_a_file_that_a_trimmed_log_cannot_date_is_kept(loader, folder, home):
    pass_days(folder, 200)
    old = replace_its_file(loader)
    pass_days(folder, 10)
    trim_log(folder)
    maintain_after(0, home, "--retain-hours", 60 * 24)
    assert old.exists()


def test_retain_hours_holds_after_a_checkpoint_has_forgotten_the_replacement(loader, folder, home):
    pass_days(folder, 200)
    old = replace_its_file(loader)
    for _ in range(3):
        maintain_after(19, home, "--retain-hours", 60 * 24)
    assert DeltaTable(folder, 0).to_pyarrow_table(engine="datafusion").num_rows == 1
    maintain_after(4, home, "--retain-hours", 60 * 24)
    assert not old.exists()


@pytest.mark.parametrize(("retention", "files"), [("interval 90 days", 1), ("90 days", 3)])
def test_another_writers_table_is_touched_only_when_named_and_keeps_its_log(loader, home, retention, files):
    theirs = home / "lake/quarantine/theirs"
    for _ in range(3):
        write_deltalake(theirs, ROW, mode="append", configuration={"delta.logRetentionDuration": retention})
        DeltaTable(theirs).create_checkpoint()
    pass_days(theirs, 40)
    before = contents(theirs)
    assert "Left alone" in maintain_after(0, home)
    assert contents(theirs) == before
    assert f"quarantine.theirs 3 {files} 0" in maintain_after(0, home, "quarantine.theirs")
    assert (theirs / f"_delta_log/{0:020}.json").exists()


def test_tables_that_we_wrote_without_a_stamp_are_ours(loader, home):
    side = pa.table({"quarantine_id": ["a"], "quarantine_recorded_at": [1]})
    for _ in range(2):
        write_table(loader.lake, ROW, "gold.by_hand", WriteSpec(mode="append"), DAY)
        write_deltalake(home / "lake/quarantine/bronze_t", side, mode="append")
    assert maintain_after(0, home).endswith("gold.by_hand 2 1 0 quarantine.bronze_t 2 1 0")


@pytest.mark.parametrize("index", ["metadata/v1.metadata.json", ".hoodie/1.commit", "_symlink_format_manifest/m"])
def test_files_that_another_format_may_list_are_kept(loader, folder, home, index):
    kept = [replace_its_file(loader), put(folder / index)]
    assert "No file was removed" in maintain_after(8, home, "bronze.t")
    assert all(map(Path.exists, kept))


def test_a_table_that_only_spark_can_write_is_left_to_it(loader, folder, home):
    loader.run(loader.dataset(write={"mode": "append"}))
    features = ["rowTracking", "domainMetadata"]
    add_commit(folder, {"protocol": {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": features}})
    before = contents(folder)
    assert "maintain it with Spark" in maintain_after(0, home)
    assert contents(folder) == before


def test_a_clone_and_a_table_with_column_mapping_are_left_to_spark(loader, home):
    DeltaTable.create(home / "lake/silver/mapped", ROW.schema, configuration={"delta.columnMapping.mode": "name"})
    DeltaTable.create(home / "lake/silver/clone", ROW.schema)
    add_commit(home / "lake/silver/clone", {"add": added(replace_its_file(loader).as_uri())})
    assert "It has column mapping" in maintain_after(8, home, "silver.mapped")
    assert "It is a shallow clone" in maintain_after(8, home, "silver.clone")


@pytest.mark.parametrize("way", ["url", "link"])
def test_a_file_that_a_clone_reads_is_kept_while_any_retained_version_does(loader, home, way):
    old, clone = replace_its_file(loader), home / "lake/silver/clone"
    DeltaTable.create(clone, ROW.schema)
    if way == "link":
        (clone / "linked.parquet").symlink_to(old)
    path = old.as_uri() if way == "url" else "linked.parquet"
    add_commit(clone, {"add": added(path)})
    maintain_after(8, home, "bronze.t")
    add_commit(clone, {"remove": {"path": path, "dataChange": True}})
    maintain_after(6, home, "bronze.t")
    assert old.exists()
    maintain_after(2, home, "bronze.t")
    assert not old.exists()


@pytest.mark.parametrize(
    ("place", "flaw"),
    [("copy", None), ("a/b/c/d.e", None), ("silver/c", "feature"), ("silver/c", "checkpoint"), ("silver/c", "damage")],
)
def test_a_clone_is_seen_under_any_name_and_when_deltalake_cannot_read_it(loader, home, place, flaw):
    unneeded, old, clone = replace_its_file(loader), replace_its_file(loader), home / "lake" / place
    DeltaTable.create(clone, ROW.schema)
    add_commit(clone, {"add": added(old.as_uri())})
    if flaw == "checkpoint":
        trim_log(clone)
    if flaw == "feature":
        features = {"readerFeatures": ["fromTheFuture"], "writerFeatures": ["fromTheFuture"]}
        add_commit(clone, {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7} | features})
    elif flaw:
        put(clone / f"_delta_log/{2:020}.json")
    maintain_after(8, home, "bronze.t")
    assert (old.exists(), unneeded.exists()) == (True, False)


def test_a_table_with_a_deletion_vector_on_some_files_stops_no_upkeep(loader, home):
    old, theirs = replace_its_file(loader), home / "lake/silver/theirs"
    write_deltalake(theirs, ROW, configuration={"delta.enableDeletionVectors": "true"})
    vector = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1, "sizeInBytes": 34, "cardinality": 1}
    add_commit(theirs, {"add": added("a.parquet") | {"deletionVector": vector}})
    assert "Left alone" in maintain_after(8, home)
    assert not old.exists()


def test_the_files_of_a_load_that_is_still_writing_are_kept_however_old(loader, folder, home):
    old, written = replace_its_file(loader), folder / "part-0.parquet"

    def stop_while_writing(work):
        guard = work.ensure_may_commit

        def guard_and_stop(intent):
            guard(intent)
            if not written.exists():
                put(written)
                maintain_after(8, home)

        object.__setattr__(work, "ensure_may_commit", guard_and_stop)

    loader.run(loader.dataset(), before=stop_while_writing)
    assert (old.exists(), written.stat().st_mtime < time.time() - 86400) == (False, True)
    maintain_after(0, home)
    assert not written.exists()


def test_nothing_is_removed_while_the_loads_under_way_cannot_be_known(loader, folder, home):
    written = put(folder / "part-0.parquet")
    os.environ["GSS_SPARK_FLOW_POSTGRES_DSN"] = f"postgresql:///db?host={home}"
    assert "cannot be known" in maintain_after(8, home)
    assert written.exists()
