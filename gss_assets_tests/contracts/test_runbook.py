import shlex

import yaml

from gss_assets_tests.support import manual
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import apply_yaml, write_yaml
from gss_assets_tests.support.sample_contracts import varied

PAGE = "docs/runbooks/CFG-01.md"
CONTRACT = """
    pipelines: {model: {layer: gold, engine: local}}
    datasets: [{pipeline: model, dataset: answer, target: gold.answer, sql: SELECT 1 AS n}]
    groups: {daily: {targets: [{pipeline: model}]}}
"""


def test_following_the_runbook_deploys_a_forgotten_change(tmp_path):
    folder = tmp_path / "contracts"
    apply_yaml(folder, CONTRACT)
    write_yaml(folder, varied(CONTRACT, "SELECT 1", "SELECT 2"))
    assert "contract_differs (runbook CFG-01)" in gss("audit", folder, status=1).stdout
    for arguments in manual.commands(PAGE, DIR=folder, GROUP="daily", DATASET="answer"):
        result = gss(*arguments)
    assert result.stdout == "No findings.\n"
    assert gss("query", "SELECT n FROM gold.answer", "--csv").stdout.split()[-1] == "2"


def test_the_ci_example_validates_previews_and_applies(tmp_path, monkeypatch):
    monkeypatch.chdir(write_yaml(tmp_path / "contracts", CONTRACT).parent)
    (workflow,) = map(yaml.safe_load, manual.blocks(PAGE, "yaml"))
    lines = [shlex.split(step.get("run", "").partition(" > ")[0]) for step in workflow["jobs"]["contracts"]["steps"]]
    validated, previewed, applied = (gss(*line[1:]).stdout for line in lines if line[:1] == ["gss"])
    assert "valid" in validated and "| `answer` | `model` | built | 1 | 0 |" in previewed and "3 added" in applied
