"""`gss plan`."""

from collections import Counter

import click

from gss_assets.cli.terminal import json_option, print_json, print_table
from gss_assets.environment import Environment
from gss_assets.metadata.rows import Row, node_of
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.clock import now
from gss_assets.model.names import NodeKey
from gss_assets.notebook.group_plans import GroupPlans
from gss_assets.notebook.snapshots import current_snapshot
from gss_assets.planning.explanations import dated_parent_warnings, explain, soft_warnings
from gss_assets.planning.forecast import forecast
from gss_assets.planning.verdicts import Verdict
from gss_assets.settings import current_settings


@click.command()
@click.argument("group")
@json_option
@click.option("--medallion", is_flag=True, help="Stage each target's ancestors by layer.")
@click.pass_obj
def plan(environment: Environment, group: str, as_json: bool, medallion: bool) -> None:
    """Show what GROUP would run if it started now, and why. Changes nothing."""
    store = environment.store
    if not (as_json or medallion):
        _print_forecast(store, group)
        return
    plans = GroupPlans(store, current_snapshot(store), group, require_config=False)
    if not as_json:
        _print_stages(plans.staged(None, {}))
    elif medallion:
        print_json({"group_name": group, "steps": plans.staged(None, {})})
    else:
        # `can_execute` judges a node launched alone. The verdict is for a run that loads its parents first.
        verdicts = _forecast(store, group)
        steps = [step | verdicts[node_of(step)] for step in plans.with_configs({})]
        print_json({"group_name": group, "steps": steps})


def _forecast(store: MetadataStore, group: str) -> dict[NodeKey, Row]:
    """Each node's verdict and its reason, in the order of the run."""
    estate, moment, zone = current_snapshot(store).estate, now(), current_settings().timezone

    def why(step: Verdict) -> str:
        return " Warning: ".join((explain(step, moment, zone), *soft_warnings(step), *dated_parent_warnings(step)))

    steps = forecast(estate, store.history(estate), group, moment)
    return {step.node: {"verdict": step.fate.value, "why": why(step)} for step in steps}


def _print_forecast(store: MetadataStore, group: str) -> None:
    nodes, steps = current_snapshot(store).estate.nodes, _forecast(store, group)
    print_table(
        ("Step", "Layer", "Pipeline", "Dataset", "Would", "Why"),
        ((n, nodes[key].layer, *key, *step.values()) for n, (key, step) in enumerate(steps.items(), 1)),
    )
    counts = Counter(step["verdict"] for step in steps.values())
    click.echo("\n" + ", ".join(f"{fate}: {count}" for fate, count in counts.items()))


def _print_stages(targets: list[Row]) -> None:
    rows = []
    for target in targets:
        stages = [(s["layer"], "together" if s["parallel"] else "in order", s["items"]) for s in target["steps"]]
        for layer, manner, items in [*stages, ("none", "left out", target.get("unstaged", []))]:
            name = target["dataset"] or target["pipeline_name"]
            rows += [(name, layer, manner, item["pipeline_name"], item["dataset"]) for item in items]
    print_table(("Target", "Stage", "Runs", "Pipeline", "Dataset"), rows)
