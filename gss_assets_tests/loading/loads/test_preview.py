"""A preview gives the differences that the real run then does."""

import os
from datetime import timedelta

import pytest

from gss_assets import settings
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.previews import FROM_SHOP, Project, counts, from_query

WATERMARK = {"column": "stamp", "type": "long"}
DOUBLED = from_query("SELECT id, country, amount * (1 + (id > 2)) AS amount, email, stamp FROM orders")
MOVES_ON = "INSERT INTO orders VALUES (4, 'CL', 10, NULL, 4); UPDATE orders SET amount = 1, stamp = 5 WHERE id = 1"


@pytest.fixture
def project(engine_name, tmp_path):
    return Project(tmp_path, engine_name)


def days_ago(days):
    return settings.today() - timedelta(days=days)


@pytest.mark.parametrize(
    ("mode", "watermark", "expected", "drift", "alone"),
    [
        ("overwrite", None, (3, 2), (2, 1), (2, 2)),
        ("append", None, (4, 0), (4, 0), (2, 2)),
        ("append", WATERMARK, (2, 0), (2, 0), (1, 1)),
        ("merge", WATERMARK, (2, 1), (2, 1), (1, 1)),
        ("scd2", None, (5, 2), (3, 1), (3, 2)),
    ],
    ids=["overwrite", "append", "increments", "merge", "scd2"],
)
def test_a_preview_foretells_the_next_load(project, mode, watermark, expected, drift, alone):
    write = {"mode": mode} | ({"keys": ["id"]} if mode in ("merge", "scd2") else {})
    project.set("orders", source=FROM_SHOP, write=write, **({"watermark": watermark} if watermark else {}))
    project.set("total", sql="SELECT sum(amount) AS total FROM t.orders")
    project.deploy(days_ago(2))
    project.source.run(MOVES_ON)
    project.set("orders", source=DOUBLED)
    found = project.assert_foretells()["orders"]
    assert (counts(found), counts(found["drift"]), counts(found["change_alone"])) == (expected, drift, alone)
    assert ("source has moved on" in found["drift"]["cause"]) == ((mode, watermark) != ("append", None))


def test_a_snapshot_is_compared_with_the_newest_one(project):
    project.set("orders", source=FROM_SHOP, write={"mode": "snapshot"})
    project.set("total", sql="SELECT sum(amount) AS total FROM t.orders")
    project.deploy(days_ago(2))
    project.deploy(days_ago(1))
    project.set("orders", source=DOUBLED)
    found = project.preview()
    assert (counts(found["orders"]), found["orders"]["rows_after"], found["orders"]["drift"]) == ((1, 1), 3, None)
    assert [each["row"]["total"] for each in found["total"]["examples"]] == ["230", "310"]


def test_an_incremental_query_follows_a_previewed_parent_and_is_rebuilt_when_it_changes(project):
    slices = {"by": "country", "inputs": {"t.orders": "country"}}
    project.set("orders", source=FROM_SHOP, write={"mode": "merge", "keys": ["id"]})
    project.set("sums", sql="SELECT country, sum(amount) AS total FROM t.orders GROUP BY country", incremental=slices)
    project.deploy()
    project.set("orders", source=DOUBLED)
    sums = project.assert_foretells("--no-baseline")["sums"]
    assert (counts(sums), sums["notes"]) == ((1, 1), ["Recomputing 1 slice by country: UY."])
    project.set("sums", sql="SELECT country, max(amount) AS total FROM t.orders GROUP BY country")
    sums = project.preview()["sums"]
    assert (counts(sums), sums["drift"], "Rebuilding every slice" in sums["notes"][0]) == ((1, 1), None, True)


def test_a_full_refresh_is_previewed_on_request_and_keeps_history_unless_told(project):
    project.set("orders", source=FROM_SHOP, watermark=WATERMARK, write={"mode": "merge", "keys": ["id"]})
    project.set("log", sql="SELECT id FROM t.orders", write={"mode": "append"})
    project.deploy()
    project.set("orders", source=DOUBLED)
    plain, refreshed = project.preview("--no-baseline"), project.preview("--full-refresh", "--no-baseline")
    assert (counts(plain["orders"]), "Try --full-refresh" in plain["orders"]["notes"][0]) == ((0, 0), True)
    assert (counts(refreshed["orders"]), counts(refreshed["log"])) == ((1, 1), (3, 0))
    project.assert_foretells("--full-refresh", "--discard-history", full_refresh=True)


def test_a_watermark_set_by_hand_holds_in_a_preview(project):
    project.set("orders", source=FROM_SHOP, watermark=WATERMARK, write={"mode": "merge", "keys": ["id"]})
    project.deploy()
    gss("watermark", "set", "orders", "2", "--reason", "again")
    project.set("orders", source=DOUBLED)
    assert counts(project.assert_foretells()["orders"]) == (1, 1)


def test_a_change_that_the_real_table_would_refuse_fails_and_names_the_real_table(project, home):
    project.set("orders", source=FROM_SHOP)
    project.deploy()
    project.set("orders", write={"mode": "snapshot"})
    assert f"remove {home}/lake/t/orders to" in project.preview(status=1)["orders"]["message"]


@pytest.mark.parametrize("load", ["each", "latest"])
def test_files_that_were_loaded_are_not_loaded_again(project, tmp_path, load):
    os.environ.update(GSS_FILES_ROOT=str(tmp_path / "files"), GSS_FILE_SETTLE_SECONDS="0")
    (drop := tmp_path / "files" / "dev" / "drop").mkdir(parents=True)
    (drop / "1.csv").write_text("id,n\n1,1\n2,2\n")
    project.set("sales", source={"file": "drop", "format": "csv", "load": load}, write={"mode": "append"})
    project.deploy()
    project.set("sales", checks=[{"range": {"column": "n", "max": 5}, "on_failure": "quarantine"}])
    assert counts(project.preview()["sales"]) == (0, 0)
    (drop / "1.csv").unlink()
    (drop / "2.csv").write_text("id,n\n3,3\n4,9\n")
    assert counts(project.assert_foretells()["sales"]) == (1, 0)
