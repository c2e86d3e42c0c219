"""A load joins the small files that its table has gathered, and nothing else can tell. Here three are many."""

from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import write_deltalake
from deltalake.table import TableOptimizer

from gss_assets.commit_log.trail import versions_by_task
from gss_assets.environment import Environment
from gss_assets.lake import compaction
from gss_assets.lake.scratch import ScratchLake
from gss_assets.loading.compacting import keep_compact
from gss_assets.loading.engine import engine_named
from gss_assets.loading.handwritten import write_table
from gss_assets.model.load import WriteSpec
from gss_assets.model.outcome import Action
from gss_assets_tests.support.loading import DAY, Crash

WATERMARK = {"column": "id", "type": "long"}
APPEND = {"mode": "append"}


@pytest.fixture(autouse=True)
def few_are_many(loader, monkeypatch):
    monkeypatch.setattr(compaction, "_MANY_FILES", 2)
    loader.source.run("CREATE TABLE t (id INTEGER, v INTEGER)")


def load(loader, node, *ids):
    for key in ids:
        loader.source.run(f"INSERT INTO t VALUES ({key}, {key})")
        outcome = loader.run(node)
    return outcome


def files(loader, table="bronze.t"):
    return len(loader.lake.open(table).files)


@pytest.fixture
def node(loader):
    """Its next load makes the files many."""
    node = loader.dataset(write=APPEND, watermark=WATERMARK)
    load(loader, node, 1, 2)
    assert files(loader) == 2
    return node


def test_the_joined_table_goes_on_and_each_load_can_still_be_undone(loader, node):
    outcome, table = load(loader, node, 3), loader.lake.open("bronze.t")
    assert (files(loader), outcome.warnings, outcome.counts.target_rows_total) == (1, (), 3)
    assert len(list(Path(table.location).glob("*.parquet"))) == 4
    assert [versions_by_task(table)[task.task_run_id] for task in loader.tasks(node)] == [0, 1, 2]
    assert load(loader, node, 4).warnings == ()
    for run, left in zip(loader.runs(node)[:0:-1], ([1, 2, 3], [1, 2], [1]), strict=True):
        loader.undo(node, run)
        assert (loader.column(), loader.watermark(node)) == (left, str(left[-1]))
    loader.run(node)
    assert loader.column() == [1, 2, 3, 4]


def test_children_see_only_the_rows_that_changed(loader, node):
    sliced = loader.dataset("gold.s", sql="FROM bronze.t", incremental={"by": "id", "inputs": {"bronze.t": "id"}})
    whole = loader.dataset("gold.w", sql="FROM bronze.t", skip_unchanged=True)
    loader.run(sliced)
    load(loader, node, 3)
    assert (files(loader), loader.run(sliced).details["slices"], loader.column("id", "gold.s")) == (1, 1, [1, 2, 3])
    loader.run(whole)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compaction, "_MANY_FILES", 100)
        load(loader, node, 4, 5)
    for child in (sliced, whole):
        loader.run(child)
    keep_compact(loader.lake, loader.lake.open("bronze.t"))
    assert (files(loader), {loader.run(child).action for child in (sliced, whole)}) == (1, {Action.SKIP_UNCHANGED})


def test_each_file_is_still_loaded_once(loader, tmp_path, monkeypatch):
    monkeypatch.setenv("GSS_FILES_ROOT", str(tmp_path))
    monkeypatch.setenv("GSS_FILE_SETTLE_SECONDS", "0")
    (folder := tmp_path / "dev/sales").mkdir(parents=True)
    node = loader.dataset(source={"file": "sales", "load": "each"}, write=APPEND)
    for name, key in zip("abca", (1, 2, 3, 40), strict=True):
        (folder / f"{name}.csv").write_text(f"id,v\n{key},x\n")
        loader.run(node)
        assert name != "c" or files(loader) == 1
    assert loader.column() == [2, 3, 40]


def test_the_quarantine_is_joined_too(loader):
    node = loader.dataset(write=APPEND, watermark=WATERMARK, checks=[{"not_null": ["v"], "on_failure": "quarantine"}])
    for key in range(3):
        loader.source.run(f"INSERT INTO t VALUES ({key}, NULL)")
        loader.run(node)
    (name,) = loader.lake.tables("quarantine")
    assert (files(loader, name), loader.column("id", name)) == (1, [0, 1, 2])


def test_a_compaction_that_fails_is_only_logged(loader, node):
    table, lines = loader.lake.open("bronze.t"), []
    Path(table.location, table.files[0].path).write_bytes(b"damaged")
    loader.source.run("INSERT INTO t VALUES (3, 3)")
    outcome = loader.run(node, before=lambda work: object.__setattr__(work, "log", lines.append))
    assert (outcome.warnings, files(loader), loader.watermark(node)) == ((), 3, "3")
    assert "small files of bronze.t were not joined" in lines[-1]


@pytest.mark.parametrize("has_landed", [False, True])
def test_a_load_that_dies_while_it_compacts_is_not_repeated(loader, monkeypatch, has_landed):
    node, compact = loader.dataset(write=APPEND), TableOptimizer.compact
    load(loader, node, 1)
    loader.run(node)

    def die(*arguments, **options):
        if has_landed:
            compact(*arguments, **options)
        raise KeyboardInterrupt

    def run_and_die(work):
        try:
            engine_named(loader.engine_name).run(work)(Environment.from_settings())
        except KeyboardInterrupt:
            raise Crash from None

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(TableOptimizer, "compact", die)
        loader.run(node, write=run_and_die)
    assert "were not appended again" in loader.run(node).warnings[-1]
    assert loader.column() == [1, 1, 1]


def test_a_repair_a_preview_and_another_writers_table_are_left_alone(loader, node, tmp_path):
    loader.source.run("INSERT INTO t VALUES (0, 0)")
    assert (loader.verify(node, repair=True).status, files(loader)) == ("repaired", 3)
    scratch = ScratchLake(str(tmp_path / "scratch"), loader.lake, lambda: None)
    for _ in range(3):
        write_deltalake(loader.lake.location("bronze.theirs"), pa.table({"id": [1]}), mode="append")
    keep_compact(scratch, loader.lake.open("bronze.t"))
    keep_compact(loader.lake, loader.lake.open("bronze.theirs"))
    assert (files(loader), files(loader, "bronze.theirs")) == (3, 3)


def test_a_large_file_is_not_written_again_with_each_few_small_ones(loader):
    def add(rows):
        write_table(loader.lake, pa.table({"id": pa.arange(0, rows)}), "bronze.t", WriteSpec(**APPEND), DAY)
        return set(loader.lake.open("bronze.t").sizes)

    large = add(20_000)
    later = [add(1) for _ in range(8)]
    assert all(large < paths for paths in later)
    assert (max(map(len, later)), loader.lake.open("bronze.t").count()) == (2, 20_008)


def test_a_setting_turns_it_off(loader, node, monkeypatch):
    monkeypatch.setenv("GSS_AUTO_COMPACT", "false")
    load(loader, node, 3)
    assert files(loader) == 3
