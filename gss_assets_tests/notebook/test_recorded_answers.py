"""The calls recorded from gss-bi-udfs 4.2.1 on an insurer's estate."""

import json
from contextlib import closing

import psycopg
import psycopg2
import pytest

from gss_assets import PipelineOrchestrator
from gss_assets_tests.support.needs import reference
from gss_assets_tests.support.notebooks import differences

BRONZE, DAILY = "0.Master_Sancor_Load_Table", "modelo_estrella_finanzas_daily"


@pytest.fixture
def entries():
    return json.loads(reference("gss-bi-udfs", "answers.json").read_text())


def answer(orchestrator, entry):
    try:
        result = getattr(orchestrator, entry["call"])(**entry["kwargs"])
    except ValueError:
        return "ValueError"
    return json.loads(result) if isinstance(result, str) else result


@pytest.mark.parametrize("driver", [psycopg, psycopg2])
def test_every_right_answer_is_kept(insurer_url, clock, entries, driver):
    right = [entry for entry in entries if "defect" not in entry]
    with closing(driver.connect(insurer_url)) as connection:
        orchestrator = PipelineOrchestrator(metadata_connection=connection)
        found = [
            (entry["call"], entry["kwargs"], changed)
            for entry in right
            if (changed := differences(entry.get("result", entry.get("error")), answer(orchestrator, entry)))
        ]
    assert (len(right), found) == (190, [])


def test_a_query_that_cannot_honour_its_window_is_refused(insurer_url, clock, entries):
    wrong = [entry for entry in entries if "defect" in entry and entry["call"] == "resolve_bronze_ingestion_query"]
    assert [answer(PipelineOrchestrator(), entry) for entry in wrong] == ["ValueError"] * 4


def test_schedules_decide_which_datasets_are_due(insurer_url, clock):
    decide = PipelineOrchestrator().get_dataset_execution_decision
    daily, weekly = (
        decide(name, pipeline_name=BRONZE) for name in ("contable.dbo.plan_cuentas", "tesoreria.dbo.bancos")
    )
    assert (daily["decision"], daily["next_eligible_ts"].isoformat()) == ("PROCESS", "2026-04-15T11:30:00")
    assert (weekly["decision"], weekly["next_eligible_ts"].isoformat()) == ("SKIP_FRESH", "2026-04-20T09:00:00")


def test_a_parent_skipped_as_fresh_is_judged_by_the_load_that_it_reuses(insurer_url, clock):
    orchestrator, node = PipelineOrchestrator(), ("silver/ramos", "finanzas.silver.ramos")
    assert orchestrator.can_execute(*node)
    (reason,) = orchestrator.get_blocking_reasons(*node, require_parent_newer_than_child=True)
    assert reason["code"] == "parent_not_newer_than_child"


def test_the_daily_plans_change_in_the_corrected_steps_alone(insurer_url, clock, entries):
    changed = {}
    for entry in entries:
        if "defect" in entry and entry["kwargs"] == {"group_name": DAILY}:
            old, new = entry["result"], answer(PipelineOrchestrator(), entry)
            pairs = zip(*((old["steps"], new["steps"]) if "steps" in old else (old, new)), strict=True)
            changed[entry["call"]] = {
                now["dataset"]: now["should_process"] and now.get("can_execute", True)
                for before, now in pairs
                if differences(before, now)
            }
    scheduled = {"contable.dbo.plan_cuentas": True, "tesoreria.dbo.bancos": False}
    assert changed == {
        "get_group_execution_plan": scheduled,
        "get_group_execution_plan_json": scheduled | {"finanzas.silver.ramos": True},
    }
