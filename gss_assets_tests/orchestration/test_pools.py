import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import dagster as dg
import yaml

from gss_assets.metadata import tables
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.dagster_runs import evaluate_sensor
from gss_assets_tests.support.estates import apply_yaml
from gss_assets_tests.support.toy import rows, wait_for

SOURCES = {"a1": "old erp", "a2": "old erp", "a3": "old erp", "z": "crm"}


def test_a_full_pool_holds_back_its_own_loads_and_no_others_until_a_dead_run_s_slot_is_freed(instance, tmp_path):
    with closing(sqlite3.connect(tmp_path / "source.db")) as db:
        db.executescript("CREATE TABLE t (id INTEGER); INSERT INTO t VALUES (1)")
    os.environ |= {"SOURCE_URL": f"sqlite:///{tmp_path}/source.db", "GSS_MAX_LOCAL_STEPS": "2"}
    contract = {
        "connections": {name: {"type": "sqlite", "url_env": "SOURCE_URL"} for name in SOURCES.values()},
        "pipelines": {"p": {"engine": "local"}},
        "datasets": [
            {"pipeline": "p", "dataset": name, "target": f"bronze.{name}", "source": {"connection": on, "table": "t"}}
            for name, on in SOURCES.items()
        ],
        "groups": {"all": {"targets": [{"pipeline": "p"}]}},
    }
    apply_yaml(tmp_path / "contracts", yaml.safe_dump(contract))
    slots, other = instance.event_log_storage, instance.add_run(dg.DagsterRun("other"))
    slots.set_concurrency_slots("old_erp", 1)
    assert slots.claim_concurrency_slot("old_erp", other.run_id, "its_step").is_claimed

    def let_go():
        try:
            wait_for(lambda: rows(tables.task_run, dataset="z", status="SUCCESS"), seconds=60)
            return [task["dataset"] for task in rows(tables.task_run)]
        finally:
            instance.report_run_failed(other)
            evaluate_sensor(instance, "gss_watchdog")

    with ThreadPoolExecutor() as pool:
        started_meanwhile = pool.submit(let_go)
        printed = gss("run", "all").output
    assert started_meanwhile.result() == ["z"]
    assert "pool old_erp" in printed
    capped = sorted((task["start_ts"], task["end_ts"]) for task in rows(tables.task_run) if task["dataset"] != "z")
    moments = [moment for load in capped for moment in load]
    assert (len(capped), moments) == (3, sorted(moments))
    assert slots.get_concurrency_info("old_erp").active_slot_count == 0
