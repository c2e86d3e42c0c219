"""Rebuilding tables from the command line."""

import os
import shlex

from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import apply_yaml, write_yaml
from gss_assets_tests.support.loading import Source
from gss_assets_tests.support.toy import query, statuses

CONTRACT = """
template_version: "1.1"
connections:
  farm: {type: sqlite, url_env: FARM_URL}
pipelines:
  p: {layer: bronze, engine: local}
datasets:
  - pipeline: p
    dataset: hives
    source: {connection: farm, query: "SELECT id, jars FROM hives"}
    watermark: {column: id, type: long}
    target: bronze.hives
    write: {mode: merge, keys: [id]}
  - {pipeline: p, dataset: by_hive, sql: FROM bronze.hives, target: silver.by_hive, write: {mode: scd2, keys: [id]}}
  - {pipeline: p, dataset: aside, sql: SELECT 1 AS n, target: silver.aside}
  - {pipeline: p, dataset: elsewhere, sql: FROM silver.by_hive, target: gold.elsewhere}
groups:
  harvest:
    targets: [{pipeline: p, dataset: by_hive}, {pipeline: p, dataset: aside}]
"""


def test_a_changed_contract_gives_the_command_and_descendants_keep_their_history_unless_told(tmp_path):
    os.environ["FARM_URL"] = f"sqlite:///{tmp_path}/farm.db"
    Source(os.environ["FARM_URL"]).run("CREATE TABLE hives (id INTEGER, jars INTEGER); INSERT INTO hives VALUES (1, 3)")
    assert "refresh" not in apply_yaml(tmp_path / "c", CONTRACT).output
    gss("run", "harvest")
    changed = CONTRACT.replace("id, jars FROM", "id, jars || ' jars' AS jars FROM")
    advice = gss("diff", write_yaml(tmp_path / "c", changed)).stderr
    assert "hives (p) needs a full refresh" in advice
    assert gss("apply", tmp_path / "c").stderr == advice
    rebuild = [word + "+" * (word == "hives") for word in shlex.split(advice.partition("run: gss ")[2])]
    assert "the earlier loads that by_hive (p) keeps" in gss(*rebuild, status=2).stderr
    runs = statuses("run_id")
    assert "the descendants elsewhere (p)" in gss(*rebuild, "--discard-history").stdout
    assert query("SELECT jars FROM silver.by_hive") == ["3 jars"]
    assert {name for name, run_id in statuses("run_id").items() if run_id != runs[name]} == {"hives", "by_hive"}

    apply_yaml(tmp_path / "c", changed.replace("scd2", "merge"))
    assert "--discard-history" in gss("run", "harvest", "--only", "by_hive", "--full-refresh", status=2).stderr
