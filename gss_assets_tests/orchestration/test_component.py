"""With the real `dg`, in a project from `gss new`."""

import json
import os
import subprocess
import sys
from pathlib import Path

from gss_assets.orchestration.instance import instance_home
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.manual import blocks
from gss_assets_tests.support.toy import query


def dg(*arguments):
    done = subprocess.run([Path(sys.executable).with_name("dg"), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_dg_checks_lists_and_launches_the_estate(tmp_path, monkeypatch):
    gss("new", tmp_path / "shop")
    monkeypatch.chdir(tmp_path / "shop")
    (tmp_path / "dg-user.toml").write_text(*blocks("docs/dg.md", "toml"))
    os.environ |= {"DG_CLI_CONFIG": str(tmp_path / "dg-user.toml"), "DAGSTER_HOME": str(instance_home())}
    gss("apply", "contracts")
    Path("defs/estate/defs.yaml").write_text(blocks("docs/dg.md", "yaml")[-1])
    Path("defs/mine.py").write_text("import dagster as dg\n\nmine = dg.AssetSpec('mine', deps=[['gold', 'revenue']])\n")
    assert "All definitions loaded successfully" in dg("check", "defs")
    listed = {asset["asset_key"]: asset["group_name"] for asset in json.loads(dg("list", "defs", "--json"))["assets"]}
    assert listed == {
        "bronze/orders": "load_shop",
        "silver/paid_orders": "refine",
        "gold/revenue": "report",
        "mine": "default",
    }
    dg("launch", "--job", "daily")
    assert query("SELECT * FROM gold.revenue ORDER BY 1") == ["AR,165.75", "UY,80.00"]
