"""What an asset, a wait and the definitions cost, beside plain Dagster."""

import json
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from benchmarks.estates import fill, layered_graph
from benchmarks.measuring import Figures, gss, ours, peer
from benchmarks.report import at_least, at_most, same, show, show_in_turn
from gss_assets.metadata.store import embedded_store
from gss_assets_tests.support.databricks import SUCCESS, Databricks
from gss_assets_tests.support.postgres import Server

_ASSETS, _WAITS = 200, 50


def _apply(home: Path, count: int, pipeline: dict[str, Any], dataset: Callable[[int], dict[str, Any]]) -> None:
    contract = {
        "pipelines": {"p": {"layer": "bronze"} | pipeline},
        "datasets": [{"pipeline": "p", "dataset": f"a{n}"} | dataset(n) for n in range(count)],
        "groups": {"all": {"targets": [{"pipeline": "p", "dataset": f"a{n}"} for n in range(count)]}},
    }
    (home / "contracts").mkdir(parents=True)
    (home / "contracts" / "estate.yml").write_text(yaml.safe_dump(contract))
    gss("apply", home / "contracts", GSS_HOME=home)


def idle_assets(_server: Server, folder: Path) -> None:
    """200 assets that do nothing: the whole process, with Dagster's storage on SQLite."""
    _apply(
        folder / "applied", _ASSETS, {"engine": "local"}, lambda n: {"sql": "SELECT 1 AS n", "target": f"bronze.a{n}"}
    )

    def in_a_new_home(run: Callable[..., Figures], *arguments: str) -> Figures:
        shutil.copytree(folder / "applied", home := tempfile.mkdtemp(dir=folder), dirs_exist_ok=True)
        return run(*arguments, GSS_HOME=home)

    mine, _ = show_in_turn(
        {
            "gss run, ledger and locks included": partial(in_a_new_home, ours, "idle_run"),
            "gss run, each writing a one-row Delta table": partial(in_a_new_home, gss, "run", "all"),
        }
    )
    theirs = show("Dagster's default executor, once", peer("plain_dagster", ASSETS=_ASSETS))
    same(_ASSETS, mine.said["materialized"], mine.said["tasks"], theirs.said["materialized"])
    at_least(f"times less CPU ({1000 * mine.cpu / _ASSETS:.0f} ms an asset)", theirs.cpu / mine.cpu, 30)


def remote_waits(_server: Server, folder: Path) -> None:
    """50 remote jobs waited on at once: all the run's processes."""

    def against_a_workspace(run: Callable[[Databricks], Figures]) -> Figures:
        with Databricks() as workspace:

            def hold_until_all_have_started(job: Any) -> None:
                job.states = ["RUNNING"]
                for each in {*workspace.runs, job} if len({*workspace.runs, job}) == _WAITS else ():
                    each.states = ["RUNNING"] * 3 + [SUCCESS]

            workspace.on_launch = hold_until_all_have_started
            return replace(run(workspace), said={"started": len(workspace.runs)})

    def run_ours(workspace: Databricks) -> Figures:
        _apply(
            home := Path(tempfile.mkdtemp(dir=folder)),
            _WAITS,
            {"engine": "databricks", "workspace": workspace.url, "parameters": {"job_id": 1}},
            lambda _: {},
        )
        return gss("run", "all", GSS_HOME=home, GSS_POLL_SECONDS=1, **workspace.environment())

    def run_theirs(workspace: Databricks) -> Figures:
        return peer("plain_dagster", ASSETS=_WAITS, WORKSPACE=workspace.url, **workspace.environment())

    runs = {"gss run": run_ours, "Dagster with forkserver": run_theirs}
    mine, theirs = show_in_turn({name: partial(against_a_workspace, run) for name, run in runs.items()})
    same(_WAITS, mine.said["started"], theirs.said["started"])
    at_most(f"MB ({theirs.megabytes / mine.megabytes:.1f} times less)", mine.megabytes, 300)


def definitions(_server: Server, folder: Path) -> None:
    """Loading the definitions and resolving every job: imports aside, best of three."""
    for size in (200, 2000):
        store = embedded_store(folder / str(size) / "metadata.db")
        store.migrate()
        fill(store, size)
        graph = {key[1]: [parent for _, parent in parents] for key, parents in layered_graph(size).items()}
        programs = {f"gss-assets, {size:,} nodes": partial(ours, "load_definitions", GSS_HOME=folder / str(size))}
        for name, edges in (("bare assets in one job", dict.fromkeys(graph, ())), ("the same, with our edges", graph)):
            (folder / name).write_text(json.dumps(edges))
            programs[name] = partial(peer, "load_definitions", folder / name)
        mine, *peers = show_in_turn(programs)
        same(mine.said["shape"], peers[1].said["shape"])
        at_most("times the CPU of bare assets", mine.cpu / peers[0].cpu, 1.5)
