"""load_definitions.py [GRAPH]: ours from GSS_HOME, or bare assets with the edges in GRAPH."""

import json
import sys
from pathlib import Path

import dagster as dg
from timing import say, timed


def nothing() -> None:
    pass


def bare() -> dg.Definitions:
    graph = json.loads(Path(sys.argv[1]).read_text().replace(".", "_"))
    assets = [dg.asset(name=name, deps=parents)(nothing) for name, parents in graph.items()]
    return dg.Definitions(assets, jobs=[dg.define_asset_job("all")])


if len(sys.argv) > 1:
    build = bare
else:
    from gss_assets.orchestration.location import build_definitions as build


def load() -> dg.RepositoryDefinition:
    repository = build().get_repository_def()
    repository.load_all_definitions()
    return repository


repository, figures = timed(load, repeats=3)
nodes = list(repository.asset_graph.asset_nodes)
say(shape=[len(nodes), sum(len(node.parent_keys) for node in nodes), len(repository.get_job("all").nodes)], **figures)
