"""`gss plan`."""

from collections import Counter

import click

from gss_assets.cli.terminal import json_option, print_json, print_table
from gss_assets.environment import Environment
from gss_assets.metadata.rows import Row
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.clock import now
from gss_assets.notebook.group_plans import GroupPlans
from gss_assets.notebook.snapshots import current_snapshot
from gss_assets.planning.explanations import explain, soft_warnings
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
    if as_json:
        print_json({"group_name": group, "steps": plans.staged(None, {}) if medallion else plans.with_configs({})})
    else:
        _print_stages(plans.staged(None, {}))


def _print_forecast(store: MetadataStore, group: str) -> None:
    estate, moment, zone = current_snapshot(store).estate, now(), current_settings().timezone
    steps = forecast(estate, store.history(estate), group, moment)

    def why(step: Verdict) -> str:
        return " Warning: ".join((explain(step, moment, zone), *soft_warnings(step)))

    print_table(
        ("Step", "Layer", "Pipeline", "Dataset", "Would", "Why"),
        ((n, estate.nodes[step.node].layer, *step.node, step.fate, why(step)) for n, step in enumerate(steps, 1)),
    )
    click.echo("\n" + ", ".join(f"{fate}: {count}" for fate, count in Counter(step.fate for step in steps).items()))


def _print_stages(targets: list[Row]) -> None:
    rows = []
    for target in targets:
        stages = [(s["layer"], "together" if s["parallel"] else "in order", s["items"]) for s in target["steps"]]
        for layer, manner, items in [*stages, ("none", "left out", target.get("unstaged", []))]:
            name = target["dataset"] or target["pipeline_name"]
            rows += [(name, layer, manner, item["pipeline_name"], item["dataset"]) for item in items]
    print_table(("Target", "Stage", "Runs", "Pipeline", "Dataset"), rows)
