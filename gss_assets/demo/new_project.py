"""Lays out a user's own project."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from gss_assets.errors import InputError
from gss_assets.orchestration.instance import instance_template

_STARTER = Path(__file__).with_name("starter")


def create_project(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and all(entry.name == ".git" for entry in folder.iterdir())):
        raise InputError(f"{folder} already holds something, and nothing was written. Name a new or empty folder.")
    shutil.copytree(_STARTER, folder, ignore=shutil.ignore_patterns("__pycache__", "*.sql"), dirs_exist_ok=True)
    (folder / "dagster.yaml").write_text(instance_template())
    (folder / ".env").write_text(
        "SHOP_URL=sqlite:///shop.sqlite\nGSS_CONTRACTS_DIR=contracts\nDAGSTER_DISABLE_TELEMETRY=1\n"
    )
    (folder / ".gitignore").write_text(".env\n.gss/\n.dg/\n.tmp_dagster_home*/\n__pycache__/\n")
    with closing(sqlite3.connect(folder / "shop.sqlite")) as db:
        db.executescript((_STARTER / "shop.sql").read_text())
