import json

import pytest
from sqlalchemy.exc import DBAPIError

from gss_assets import complete_copy_data, prepare_copy_data
from gss_assets.errors import LockLost
from gss_assets.metadata import locks
from gss_assets.model.history import HolderKind
from gss_assets.model.names import NodeKey
from gss_assets.model.request import LoadRequest, Window
from gss_assets.settings import today
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.notebooks import JANUARY, context, rows
from gss_assets_tests.support.postgres import sql

COPIED = {"rowsRead": 12, "rowsCopied": 10, "errors": []}
DATED = "SELECT * FROM t WHERE day BETWEEN '{date_from}' AND '{date_to}'"
FILTERED = "SELECT * FROM t WHERE kept = 1"


@pytest.fixture(autouse=True)
def estate(orchestrator):
    """`sales` is a CDC dataset, and `shops` is copied whole."""
    for key in ("erp", "adls_bronze"):
        orchestrator.add_connection_config(key, f"{key}-id", "type")
    source = ("erp", "db", "dbo", "t")
    orchestrator.add_bronze_ingestion_config("sales", *source, DATED, "path", cdc_source_query=FILTERED, is_cdc=True)
    orchestrator.add_bronze_ingestion_config("shops", *source, "SELECT * FROM shops", "path")
    context(auto_start=False).set_dataset_config(watermark_column="id", watermark_type="long")


def lookup(value):
    return {"firstRow": {"upper_watermark": value}}


def watermark():
    return context(auto_start=False).get_watermark()


def load(upper):
    return complete_copy_data(prepare_copy_data("load", "sales"), COPIED, lookup(upper))


def confirm(orchestrator, ctx, upper):
    return orchestrator.complete_cdc_ingestion("load", "sales", ctx.run_id, ctx.task_run_id, upper)


def test_a_first_cdc_load_is_bounded_and_filtered(orchestrator):
    resolved = orchestrator.resolve_bronze_ingestion_query("load", "sales")
    assert (
        resolved["source_query"]
        == f"SELECT * FROM ({FILTERED}) AS cdc_source WHERE cdc_source.[id] <= {{upper_watermark}}"
    )
    assert (resolved["query_mode"], resolved["requires_upper_watermark"]) == ("cdc_initial", True)


def test_a_window_is_applied_or_refused(orchestrator):
    resolve = orchestrator.resolve_bronze_ingestion_query
    assert resolve("load", "sales", **JANUARY | {"load_mode": None})["source_query"].endswith(
        "'2020-01-01' AND '2020-01-31'"
    )
    orchestrator.add_bronze_ingestion_config("odd", "erp", "db", "dbo", "t", DATED + " AND a = {region}", "path")
    for dataset, options in (
        ("shops", JANUARY),
        ("odd", JANUARY),
        ("sales", {"load_mode": "full"}),
        ("sales", JANUARY | {"load_mode": "full"}),
    ):
        with pytest.raises(ValueError, match=r"window|region"):
            resolve("load", dataset, **options)


def test_confirming_a_batch_moves_the_watermark_and_ends_the_hold(orchestrator, store):
    load(1000)
    ctx = context()
    result = confirm(orchestrator, ctx, 1500)
    assert (result["watermark_in"], result["watermark_out"], watermark()) == ("1000", "1500", 1500)
    assert confirm(orchestrator, ctx, "1500") == result
    assert rows(store, "gss_lock") == []
    ctx.success()


def test_a_bound_of_the_wrong_type_direction_or_task_is_refused(orchestrator):
    load(1000)
    with context() as ctx:
        for upper in (5, "banana", "", None):
            with pytest.raises(ValueError, match="watermark"):
                confirm(orchestrator, ctx, upper)
    for options in (JANUARY, {"watermark_policy": "no_advance", "run_id": ctx.run_id}, {"dataset": "shops"}):
        with context(**options) as other, pytest.raises(ValueError, match=r"no_advance|has no task"):
            confirm(orchestrator, other, 2000)
    assert watermark() == 1000


@pytest.mark.parametrize("store", ["postgresql"], indirect=True)
def test_the_watermark_stays_when_its_task_cannot_be_closed(orchestrator, database_url):
    sql(database_url, "ALTER TABLE metadata.task_run ADD CHECK (status <> 'SUCCESS')")
    with pytest.raises(DBAPIError):
        confirm(orchestrator, context(), 1000)
    assert watermark() is None


def test_each_batch_starts_where_the_last_ended(store):
    first = prepare_copy_data("load", "sales")
    assert (first["source_connection_id"], first["sink_connection_id"]) == ("erp-id", "adls_bronze-id")
    activity = {"result": {"exitValue": json.dumps(first)}}
    complete_copy_data(json.dumps(activity), json.dumps(COPIED), json.dumps(lookup("100")))
    second = prepare_copy_data("load", "sales")
    assert second["source_query"].endswith("[id] > 100 AND cdc_source.[id] <= {upper_watermark}")
    done = complete_copy_data(second, COPIED, {"value": [{"upper_watermark": 250}]})
    assert [done[name] for name in ("status", "rows_in", "rows_out", "watermark_out")] == ["SUCCESS", 12, 10, "250"]
    assert [row["status"] for row in rows(store, "run")] == ["SUCCESS"] * 2


def test_a_held_or_fresh_dataset_is_skipped(orchestrator, store):
    orchestrator.add_dataset_execution_policy("shops", 60)
    first, rival = prepare_copy_data("load", "shops"), prepare_copy_data("load", "shops")
    assert (rival["should_process"], rival["decision"]) == (False, "SKIP_ALREADY_RUNNING")
    assert complete_copy_data(rival, None)["status"] == "SKIPPED"
    complete_copy_data(first, COPIED)
    fresh = prepare_copy_data("load", "shops")
    assert (fresh["decision"], fresh["reused_task_run_id"]) == ("SKIP_FRESH", first["task_run_id"])
    assert prepare_copy_data("load", "shops", force="true")["should_process"]


def test_a_failed_copy_keeps_its_counts_and_leaves_the_watermark(store):
    load(100)
    prepared = prepare_copy_data("load", "sales")
    broken = COPIED | {"errors": [{"Code": 2200, "Message": "The sink is full."}]}
    results = [complete_copy_data(prepared, broken, lookup(200)) for _ in range(2)]
    assert [(result["status"], result["rows_out"]) for result in results] == [("FAILED", 10)] * 2
    (error,) = rows(store, "error_log")
    assert "The sink is full." in error["message"]
    assert (watermark(), rows(store, "gss_lock")) == (100, [])


def test_an_output_that_cannot_be_trusted_fails_the_task(store):
    for copy, bound in (
        (COPIED, None),
        (COPIED, lookup("banana")),
        (COPIED, lookup(None)),
        ("{", lookup(5)),
        ({}, lookup(5)),
    ):
        prepared = prepare_copy_data("load", "sales")
        with pytest.raises(ValueError, match=r"Lookup|banana|Copy"):
            complete_copy_data(prepared, copy, bound)
        assert rows(store, "task_run", task_run_id=prepared["task_run_id"])[0]["status"] == "FAILED"
    assert watermark() is None
    with pytest.raises(ValueError, match="prepare_copy_data"):
        complete_copy_data({"dataset": "sales"}, COPIED)


def test_an_empty_or_shrunken_source_leaves_the_watermark():
    load(100)
    for bound in (lookup(None), {"value": []}, lookup(100), lookup(40)):
        result = complete_copy_data(prepare_copy_data("load", "sales"), {"rowsCopied": 0}, bound)
        assert (result["status"], result["watermark_out"], watermark()) == ("SUCCESS", "100", 100)
    assert complete_copy_data(prepare_copy_data("load", "sales"), "", lookup(None))["status"] == "SUCCESS"


def test_completing_again_changes_nothing_even_after_a_later_batch(store):
    prepared = prepare_copy_data("load", "sales")
    first = complete_copy_data(prepared, COPIED, lookup(100))
    load(200)
    running = prepare_copy_data("load", "sales")
    assert "copied only 10" in first["warnings"][0]
    assert complete_copy_data(prepared, COPIED, lookup(100)) == first | {"warnings": []}
    assert (watermark(), rows(store, "gss_lock")[0]["task_run_id"]) == (200, running["task_run_id"])


def test_a_released_copy_records_its_counts_and_nothing_else(store):
    prepared = prepare_copy_data("load", "sales")
    gss("locks", "release", "sales", "--run-id", prepared["run_id"], "--reason", "looked dead")
    with pytest.raises(LockLost, match="looked dead"):
        complete_copy_data(prepared, COPIED, lookup(100))
    (task,) = rows(store, "task_run")
    assert (task["status"], task["rows_out"], watermark()) == ("FAILED", 10, None)


def test_a_request_that_cannot_be_resolved_reserves_nothing(store):
    with pytest.raises(ValueError, match="every row"):
        prepare_copy_data("load", "shops", **JANUARY)
    assert rows(store, "task_run") == []


def test_a_launched_copy_takes_its_step_s_window_and_needs_no_lookup(orchestrator, store):
    load(100)
    orchestrator.add_dataset_execution_policy("sales", 60)
    request = LoadRequest(today(), Window.of("2020-01-01", "2020-01-31")).to_json()
    with store.write() as db:
        step = locks.new_holder(NodeKey("load", "sales"), HolderKind.DELEGATED, "step-run", None, None, request)
        locks.acquire(db, store.estate(), step)
    prepared = prepare_copy_data("load", "sales")
    assert prepared["source_query"].endswith("'2020-01-01' AND '2020-01-31'")
    assert (complete_copy_data(prepared, COPIED)["status"], watermark()) == ("SUCCESS", 100)
