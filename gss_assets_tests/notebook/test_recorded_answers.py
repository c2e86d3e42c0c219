"""The calls recorded from gss-bi-udfs 4.2.1 on an insurer's estate."""

import json
from contextlib import closing

import psycopg
import psycopg2
import pytest

from gss_assets import PipelineOrchestrator
from gss_assets_tests.support.needs import reference
from gss_assets_tests.support.notebooks import differences

DAILY = "modelo_estrella_finanzas_daily"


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
