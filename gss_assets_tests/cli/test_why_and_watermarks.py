import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
import time_machine

from gss_assets.metadata import additions
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.toy import apply_toy, query, rows, statuses, steer


@time_machine.travel(datetime(2026, 3, 2, 9, 5, tzinfo=UTC))
def test_why_explains_runs_skips_and_blocks():
    policy = {"min_interval_minutes": 1440, "schedule": "0 0 6 * * ?", "timezone": "America/Argentina/Cordoba"}
    datasets = {"daily": {"policy": policy}, "bad": {}, "child": {"after": ["bad"]}}
    apply_toy(datasets, {"all": {"schedules": {"nightly": {"cron": "0 0 23 * * ?"}}}})
    assert "would run (PROCESS): it has never been loaded" in gss("why", "daily").output
    steer("fail", "bad", "no such branch")
    gss("run", "all", status=1)
    fresh = gss("why", "bronze.daily").output
    assert all(
        text in fresh for text in ("SKIP_FRESH", "next due at 2026-03-03 09:00 UTC", "ticks at 2026-03-02 23:00")
    )
    assert "Blocked: Parent bad (p) is FAILED" in gss("why", "child").output
    assert "no such branch" in gss("why", "bad").output
    assert "Did you mean 'daily'" in gss("why", "dayly", status=2).output


def test_an_ambiguous_name_asks_for_its_pipeline(grocer_url):
    gss("init")
    assert "--pipeline" in gss("why", "dim_member", status=2).output
    assert "dim_member (gold/dim_member) would run" in gss("why", "dim_member", "--pipeline", "gold/dim_member").output


@pytest.fixture
def shop(tmp_path, monkeypatch):
    gss("new", tmp_path / "shop")
    monkeypatch.chdir(tmp_path / "shop")
    gss("apply", "contracts")
    gss("run", "daily")


def test_a_rewind_is_recorded_and_makes_the_next_load_read_again(shop):
    with closing(sqlite3.connect("shop.sqlite")) as db, db:
        db.execute("UPDATE orders SET amount = 1 WHERE order_id = 2")
    gss("watermark", "set", "orders", "2026-04-01T10:00:00", "--reason", "corrected without a new stamp")
    assert "2026-04-01T10:00:00" in gss("watermark", "show").output
    gss("run", "daily")
    assert query("SELECT * FROM gold.revenue ORDER BY 1") == ["AR,165.75", "UY,1.00"]
    (change,) = rows(additions.watermark_change)
    assert (change["old_value"], change["reason"]) == ("2026-04-02T16:30:00", "corrected without a new stamp")
    assert statuses("watermark")["orders"] == "2026-04-02T16:30:00"


def test_a_watermark_is_not_set_from_bad_input(shop):
    assert "not a timestamp" in gss("watermark", "set", "orders", "banana", "--reason", "x", status=2).output
    assert "needs a reason" in gss("watermark", "set", "orders", "2026-01-01", "--reason", "", status=2).output
    assert "has no watermark" in gss("watermark", "set", "revenue", "1", "--reason", "x", status=2).output
    assert rows(additions.watermark_change) == []


def test_a_bad_setting_is_named():
    os.environ["GSS_METADATA_TIMEZONE"] = "Cordoba"
    assert "GSS_METADATA_TIMEZONE" in gss("status", status=2).output
