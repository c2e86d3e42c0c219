import os
from datetime import date

import pytest

from gss_assets.environment import Environment
from gss_assets.errors import InputError, LockHeld
from gss_assets.operations.maintenance import maintain_table
from gss_assets.operations.maintenance.purge import Purge, rewriting
from gss_assets_tests.support.loading import Crash
from gss_assets_tests.support.secrets import KEY, files_holding, hashed

PEOPLE = "CREATE TABLE t (id int, pin text, n int); INSERT INTO t VALUES (7700123, 'leaked-1', 1);"
DAYS = [date(2026, 3, day) for day in (1, 2, 3)]


@pytest.fixture(autouse=True)
def key(home):
    os.environ["GSS_MASK_KEY"] = KEY


def people(loader, policy=None, **contract):
    return loader.dataset(source={"connection": "db", "table": "t", **(policy or {})}, **contract)


def purge(loader, node, *columns):
    return Purge(Environment.from_settings(), loader.estate(node), node.key, columns).carry_out("a test")


def test_a_history_goes_on_as_if_its_key_had_always_been_masked(loader):
    contract = {"write": {"mode": "scd2", "keys": ["id"]}, "watermark": {"column": "n", "type": "int"}}
    policy = {"exclude": ["pin"], "mask": {"id": "hash"}}
    node, twin = people(loader, **contract), people(loader, policy, target="bronze.twin", **contract)
    loader.source.run(PEOPLE)
    for day in DAYS[:2]:
        loader.source.run("UPDATE t SET n = n + 1")
        loader.run(node, day)
        loader.run(twin, day)
        loader.lake.open("bronze.t").delta.create_checkpoint()
    node = people(loader, policy, **contract)
    assert [purge(loader, node) for _ in range(2)] == [[], []]
    assert files_holding("leaked", loader.lake.root) == files_holding("7700123", loader.lake.root) == []
    with pytest.raises(InputError, match="can be put back"):
        loader.undo(node)
    loader.source.run("UPDATE t SET n = 9")
    outcome = loader.run(node, DAYS[1])
    loader.run(twin, DAYS[1])
    assert (outcome.warnings, outcome.watermark_in.text) == ((), "3")
    assert loader.rows() == loader.rows("bronze.twin")
    assert loader.rows("bronze.t", "id", "n") == [(hashed("7700123"), 2), (hashed("7700123"), 9)]
    loader.undo(node)
    assert maintain_table(loader.lake, "bronze.t").error is None
    assert loader.column("n") == [2, 3]


def test_a_file_is_still_appended_once(loader, tmp_path):
    os.environ |= {"GSS_FILES_ROOT": str(tmp_path), "GSS_FILE_SETTLE_SECONDS": "0"}
    (folder := tmp_path / "dev/people").mkdir(parents=True)
    for number in (1, 2):
        (folder / f"v{number}.csv").write_text(f"id,pin\n{number},leaked\n")
        loader.run(loader.dataset(source={"file": "people"}, write={"mode": "append"}))
    purge(loader, node := loader.dataset(source={"file": "people", "exclude": ["pin"]}, write={"mode": "append"}))
    (folder / "v2.csv").unlink()
    assert loader.run(node).skipped
    assert loader.rows() == [(1,), (2,)]


def test_every_snapshot_stays_even_when_a_purge_is_cut_short(loader, monkeypatch):
    snapshots = {"write": {"mode": "snapshot"}}
    loader.source.run(PEOPLE)
    for day in DAYS[:2]:
        loader.run(people(loader, **snapshots), day)
        loader.source.run("DELETE FROM t")
    node = people(loader, {"exclude": ["pin"]}, **snapshots)

    def die(_):
        raise Crash

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(rewriting.Commit, "_record_empty_snapshot", die)
        purge(loader, node)
    purge(loader, node)
    assert loader.lake.open("bronze.t").snapshot_dates() == DAYS[:2]
    assert loader.rows() == [(7700123, 1, DAYS[0])]
    assert files_holding("leaked", loader.lake.root) == []


def test_a_file_that_is_not_the_table_s_to_delete_is_named(loader):
    loader.source.run(PEOPLE)
    loader.run(people(loader))
    os.mkdir(copies := f"{loader.lake.location('bronze.t')}/copies")
    os.link(loader.lake.open("bronze.t").delta.file_uris()[0], f"{copies}/old.parquet")
    assert purge(loader, people(loader, {"exclude": ["pin"]})) == [f"{copies}/old.parquet"]


def test_a_purge_that_would_miss_or_harm_is_refused(loader):
    loader.source.run(PEOPLE)
    loader.run(node := people(loader, {"mask": {"id": "hash"}}))
    with pytest.raises(InputError, match="would bring pin back"):
        purge(loader, node, "pin")
    slip = people(loader, {"exclude": ["pim"]})
    (rewrite,) = Purge(Environment.from_settings(), loader.estate(slip), slip.key).plan()
    assert "names 'pim', which bronze.t has not had" in next(rewrite.doubts())
    with pytest.raises(LockHeld, match="Nothing was purged"):
        loader.run(node, before=lambda _: purge(loader, node))
    os.environ["GSS_MASK_KEY"] = "a new secret"
    with pytest.raises(InputError, match="another key"):
        purge(loader, people(loader, {"mask": {"id": "hash", "pin": "hash"}}))
    assert loader.version() == 0
