"""Estates of Python datasets whose behaviour a test steers through files, so that it works across processes."""

import json
import time
from pathlib import Path

import pyarrow as pa
import yaml

from gss_assets.environment import Environment
from gss_assets.errors import TransientError
from gss_assets.metadata.rows import find_rows
from gss_assets.settings import current_settings
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import apply_yaml


def _file(name) -> Path:
    current_settings().home.mkdir(exist_ok=True)
    return current_settings().home / f"toy-{name}"


def load(context):
    name = context.dataset
    with _file("calls").open("a") as log:
        log.write(f"{name}\n")
    wait_for(lambda: not _file(f"hold-{name}").exists(), seconds=300)
    if _file(f"fail-{name}").exists():
        raise ValueError(_file(f"fail-{name}").read_text())
    if _file(f"flaky-{name}").exists() and calls().count(name) <= int(_file(f"flaky-{name}").read_text()):
        raise TransientError("the source hung up")
    return pa.table({"day": [context.snapshot_date], "parameters": [str(dict(context.parameters))]})


def steer(behaviour, name, value=""):
    """`fail` with a message, be `flaky` so many times, or `hold` until the returned file is removed."""
    path = _file(f"{behaviour}-{name}")
    path.write_text(str(value))
    return path


def calls():
    return _file("calls").read_text().split() if _file("calls").exists() else []


def wait_for(condition, seconds=120, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return result


def apply_toy(datasets, groups=None, pipelines=None):
    """`datasets` maps a name to further keys of its contract; `after` lists its parents, as names or as blocks."""
    homes = {name: more.get("pipeline", "p") for name, more in datasets.items()}

    def parent(block):
        block = {"dataset": block} if isinstance(block, str) else block
        return {"pipeline": homes.get(block.get("dataset"))} | block

    entries = [
        {"pipeline": homes[name], "dataset": name, "python": f"{__name__}:load", "target": f"bronze.{name}"}
        | {key: value for key, value in more.items() if key != "after"}
        | {"depends_on": [parent(block) for block in more.get("after", ())]}
        for name, more in datasets.items()
    ]
    blocks = {}
    for group, block in (groups or {"all": {}}).items():
        names = block.get("targets", datasets)
        blocks[group] = block | {"targets": [parent(target) for target in names]}
    contract = {
        "template_version": "1.2",
        "pipelines": {
            name: {"layer": "bronze", "engine": "local"} | (pipelines or {}).get(name, {}) for name in homes.values()
        },
        "datasets": entries,
        "groups": blocks,
    }
    apply_yaml(current_settings().home.parent / "contracts", yaml.safe_dump(contract))


def statuses(field="status"):
    return {row["dataset"]: row[field] for row in json.loads(gss("status", "--json").stdout)}


def held():
    return json.loads(gss("locks", "list", "--json").stdout)


def rows(table, **equal):
    with Environment.from_settings().store.read() as db:
        return find_rows(db, table, **equal)


def query(sql):
    """The lines of the result, without the header."""
    return gss("query", sql, "--csv").stdout.splitlines()[1:]
