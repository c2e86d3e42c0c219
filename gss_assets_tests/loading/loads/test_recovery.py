from datetime import date

import pytest
from deltalake import write_deltalake

from gss_assets.commit_log.stamp import Stamp
from gss_assets.errors import Cancelled, LockLost, TransientError
from gss_assets.metadata.store import embedded_store
from gss_assets.operations.maintenance import maintain_table
from gss_assets.settings import current_settings
from gss_assets_tests.support.loading import Loader, before_commit, refuse_commit

BY_SEQ = {"column": "seq", "type": "long"}
CONTRACTS = {
    "snapshot": {"write": {"mode": "snapshot"}},
    "overwrite": {"write": {"mode": "overwrite"}},
    "append": {"write": {"mode": "append"}},
    "cdc append": {"write": {"mode": "append"}, "watermark": BY_SEQ},
    "cdc merge": {"write": {"mode": "merge", "keys": ["id"]}, "watermark": BY_SEQ},
    "cdc scd2": {"write": {"mode": "scd2", "keys": ["id"]}, "watermark": BY_SEQ},
}
each_contract = pytest.mark.parametrize("contract", CONTRACTS.values(), ids=CONTRACTS)


@pytest.fixture(autouse=True)
def two_rows(loader):
    loader.source.run("CREATE TABLE t (id INTEGER, seq INTEGER); INSERT INTO t VALUES (1, 1), (2, 2)")


@each_contract
def test_a_crash_after_the_commit_repeats_nothing_even_after_maintenance(loader, contract):
    node = loader.dataset(**contract)
    loader.run(node, crash_after_commit=True)
    maintain_table(loader.lake, "bronze.t")
    loader.run(node, crash_after_commit=True)
    loader.run(node)
    assert loader.column() == [1, 2]


@each_contract
def test_a_lost_lock_or_a_cancelled_run_publishes_nothing(loader, contract):
    node = loader.dataset(**contract)
    with pytest.raises(LockLost):
        loader.run(node, before=refuse_commit())
    with pytest.raises(Cancelled):
        loader.run(node, before=lambda work: work.stop.set())
    assert not loader.lake.exists("bronze.t")


def test_the_commit_carries_its_bounds_and_counts(loader):
    node = loader.dataset(**CONTRACTS["cdc append"])
    loader.run(node)
    loader.source.run("INSERT INTO t VALUES (3, 7)")
    outcome = loader.run(node)
    stamp = Stamp.from_text(next(loader.lake.open("bronze.t").commits())["userMetadata"])
    assert (stamp.lower, stamp.upper, stamp.counts) == ("2", "7", outcome.counts)


def test_an_append_is_recovered_once_and_only_for_its_own_request(loader):
    node = loader.dataset(**CONTRACTS["append"])
    loader.run(node, crash_after_commit=True)
    loader.run(node, date(2026, 3, 2))
    assert "not appended again" in loader.run(node).warnings[0]
    assert loader.column() == [1, 1, 2, 2]
    loader.run(node)
    assert loader.column() == [1, 1, 1, 2, 2, 2]


@pytest.mark.parametrize("runs_after_crash", [0, 1])
def test_a_deliberate_rewind_holds_over_an_unconfirmed_commit(loader, runs_after_crash):
    node = loader.dataset(**CONTRACTS["cdc merge"])
    loader.run(node, crash_after_commit=True)
    for _ in range(runs_after_crash):
        loader.run(node)
    loader.set_watermark(node, 1)
    outcome = loader.run(node)
    assert (outcome.watermark_in.text, outcome.counts.rows_in) == ("1", 1)


@each_contract
def test_a_compaction_during_a_load_disturbs_nothing(loader, contract):
    node = loader.dataset(**contract)
    loader.run(node)
    table = loader.lake.open("bronze.t")
    write_deltalake(table.location, table.read().slice(0, 0 if "keys" in contract["write"] else 1), mode="append")
    loader.source.run("INSERT INTO t VALUES (3, 3)")
    loader.run(node)
    loader.source.run("UPDATE t SET seq = 4 WHERE id = 1")
    outcome = loader.run(node, before=before_commit(lambda: maintain_table(loader.lake, "bronze.t")))
    assert outcome.counts.target_rows_total == len(loader.rows())
    assert loader.rows("bronze.t", "id", "seq").count((1, 4)) == 1


def test_a_load_overtaken_by_another_of_its_node_publishes_nothing(loader, monkeypatch):
    node = loader.dataset(**CONTRACTS["cdc append"])
    loader.run(node)
    loader.source.run("INSERT INTO t VALUES (3, 3)")
    rival = Loader(loader.engine_name, loader.source, monkeypatch)
    rival.store = embedded_store(current_settings().home / "rival.db")
    rival.store.migrate()
    rival.set_watermark(node, 2)
    with pytest.raises(TransientError, match="Something else wrote"):
        loader.run(node, before=before_commit(lambda: rival.run(node)))
    assert loader.column() == [1, 2, 3]


def test_the_log_holds_no_parameter_yet_tells_requests_apart(loader):
    node = loader.dataset(**CONTRACTS["append"])
    loader.run(node, crash_after_commit=True, key="first-secret")
    loader.run(node, key="second-secret")
    loader.run(node, key="first-secret")
    assert loader.column() == [1, 1, 2, 2]
    assert "-secret" not in str(list(loader.lake.open("bronze.t").commits()))


@pytest.mark.parametrize("rival_sees", ["UPDATE t SET seq = 4 WHERE id = 1", "INSERT INTO t VALUES (9, 4)"])
def test_a_merge_overtaken_by_another_of_its_node_publishes_nothing(loader, monkeypatch, rival_sees):
    node = loader.dataset(**CONTRACTS["cdc merge"])
    loader.run(node)
    loader.source.run("UPDATE t SET seq = 3 WHERE id = 1")
    rival = Loader(loader.engine_name, loader.source, monkeypatch)
    rival.store = embedded_store(current_settings().home / "rival.db")
    rival.store.migrate()
    rival.set_watermark(node, 3)
    with pytest.raises(TransientError, match="Something else wrote"):
        loader.run(node, before=before_commit(lambda: (loader.source.run(rival_sees), rival.run(node))))
    assert (1, 3) not in loader.rows()
