"""Whatever upkeep does to a log, the next load finds its stamps and sees no outside change."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from gss_assets.commit_log.trail import Trail
from gss_assets.metadata.store import embedded_store
from gss_assets.operations.maintenance import maintain_table
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import apply_yaml
from gss_assets_tests.support.loading import DAY, Loader, Source
from gss_assets_tests.support.tables import pass_days

BY_ID = {"watermark": {"column": "id", "type": "long"}}
WRITES = [{"mode": "append"}, {"mode": "merge", "keys": ["id"]}, {"mode": "scd2", "keys": ["id"]}]


@pytest.fixture
def loader(tmp_path, monkeypatch):
    loader = Loader("local", Source(f"sqlite:///{tmp_path}/source.db"), monkeypatch)
    loader.source.run("CREATE TABLE t (id INTEGER PRIMARY KEY, day DATE DEFAULT '2026-03-01')")
    return loader


def add_row(loader):
    loader.source.run("INSERT INTO t DEFAULT VALUES")


def months_pass(loader, count=1):
    for _ in range(count):
        assert maintain_table(loader.lake, "bronze.t").error is None
        pass_days(loader.lake.root, 40)
    assert maintain_table(loader.lake, "bronze.t").error is None


def load_monthly(loader, node, times):
    for _ in range(times):
        add_row(loader)
        loader.run(node)
        months_pass(loader)


def oldest_entry(loader):
    return min(int(file.stem) for file in Path(loader.lake.location("bronze.t"), "_delta_log").glob("0*.json"))


@pytest.mark.parametrize("write", WRITES, ids=lambda write: write["mode"])
def test_the_log_is_trimmed_but_never_past_the_last_load(loader, write):
    node = loader.dataset(write=write, **BY_ID)
    load_monthly(loader, node, 4)
    version = loader.lake.open("bronze.t").data_version()
    months_pass(loader, 2)
    table = loader.lake.open("bronze.t")
    assert (oldest_entry(loader) > 0, next(Trail(table).loads()).upper, table.data_version()) == (True, "4", version)
    add_row(loader)
    outcome = loader.run(node)
    assert (outcome.warnings, outcome.counts.rows_in, loader.column()) == ((), 1, [1, 2, 3, 4, 5])


@pytest.mark.parametrize("later", ["backfill", "edit", "restore"])
def test_what_came_after_the_last_load_does_not_push_it_out(loader, later):
    node = loader.dataset(write=WRITES[1] | {"window_column": "day"}, **BY_ID)
    location = loader.lake.location("bronze.t")
    load_monthly(loader, node, 2)
    restorable = loader.version()
    add_row(loader)
    if later == "backfill":
        loader.run(node, window=(DAY, DAY))
    elif later == "edit":
        DeltaTable(location).delete("id = 1")
    else:
        loader.run(node)
        DeltaTable(location).restore(restorable)
    months_pass(loader, 2)
    assert next(Trail(loader.lake.open("bronze.t")).loads()).upper == "2"


def test_compacting_an_adopted_table_does_not_trim_its_stamps(loader):
    write_deltalake(loader.lake.location("bronze.t"), pa.table({"id": [0], "day": [DAY]}))
    node = loader.dataset(write=WRITES[0], **BY_ID)
    add_row(loader)
    loader.run(node)
    DeltaTable(loader.lake.location("bronze.t")).alter.set_table_properties({"delta.checkpointInterval": "50"})
    DeltaTable(loader.lake.location("bronze.t")).create_checkpoint()
    version = loader.lake.open("bronze.t").data_version()
    pass_days(loader.lake.root, 40)
    assert maintain_table(loader.lake, "bronze.t").files_after == 1
    table = loader.lake.open("bronze.t")
    assert (next(Trail(table).loads()).upper, table.data_version()) == ("1", version)


def test_a_longer_log_retention_holds(loader):
    node = loader.dataset(write=WRITES[0], **BY_ID)
    load_monthly(loader, node, 1)
    DeltaTable(loader.lake.location("bronze.t")).alter.set_table_properties({"delta.logRetentionDuration": "170 days"})
    load_monthly(loader, node, 3)
    assert oldest_entry(loader) == 0
    months_pass(loader, 3)
    assert oldest_entry(loader) > 0


def test_the_table_alone_remembers_every_file_appended(loader, tmp_path, monkeypatch):
    monkeypatch.setenv("GSS_FILES_ROOT", str(tmp_path))
    monkeypatch.setenv("GSS_FILE_SETTLE_SECONDS", "0")
    (folder := tmp_path / "dev/sales").mkdir(parents=True)
    node = loader.dataset(source={"file": "sales"}, write=WRITES[0])
    for number in (1, 2, 3, 4):
        (folder / f"v{number}.csv").write_text(f"id\n{number}\n")
        loader.run(node)
        months_pass(loader)
    (folder / "v1.csv").rename(folder / "v9.csv")
    loader.store = embedded_store(tmp_path / "empty.db").ready()
    renamed = replace(node, key=node.key._replace(dataset="other"))
    assert (loader.run(renamed).action, loader.column()) == ("SKIP_UNCHANGED", [1, 2, 3, 4])


def test_a_crashed_plain_append_is_known_months_later(loader):
    node = loader.dataset(write=WRITES[0])
    add_row(loader)
    loader.run(node, crash_after_commit=True)
    for days in (1, 2, 3):
        loader.run(node, DAY + timedelta(days))
        months_pass(loader)
    loader.run(node)
    assert loader.column() == [1] * 4


def test_a_compaction_after_a_table_was_opened_does_not_shift_its_trail(loader):
    node = loader.dataset(write=WRITES[0], **BY_ID)
    for _ in range(2):
        add_row(loader)
        loader.run(node)
    opened = loader.lake.open("bronze.t")
    version = opened.data_version()
    assert maintain_table(loader.lake, "bronze.t").files_after == 1
    assert [(entry.version, entry.stamp.upper) for entry in Trail(opened)] == [(1, "2"), (0, "1")]
    assert opened.data_version() == version


def test_the_audit_finds_nothing_after_compaction_and_trimming(loader, tmp_path):
    apply_yaml(
        tmp_path / "contracts",
        """
        connections: {db: {type: sqlite, url_env: SOURCE_URL}}
        pipelines: {p: {layer: bronze, engine: local}}
        datasets:
          - {pipeline: p, dataset: t, source: {connection: db, table: t}, target: bronze.t, write: {mode: append},
             watermark: {column: id, type: long}}
        groups: {all: {targets: [{pipeline: p, dataset: t}]}}
    """,
    )
    for _ in range(3):
        add_row(loader)
        gss("run", "all")
        months_pass(loader)
    assert oldest_entry(loader) > 0
    gss("audit")
