"""Whether a notebook should load one dataset now."""

from dataclasses import replace
from datetime import datetime

from gss_assets.metadata.history import read_own_history
from gss_assets.metadata.rows import Row
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.estate import Estate
from gss_assets.model.history import History
from gss_assets.model.names import NodeKey, layer_rank
from gss_assets.model.outcome import Action
from gss_assets.notebook import claims
from gss_assets.notebook.results import DecisionFormatter
from gss_assets.notebook.snapshots import read_with_snapshot
from gss_assets.planning.freshness import Decision, decide_for_notebook

LAUNCHED = "launched_by_orchestrator"


def decide_dataset(store: MetadataStore, pipeline: str | None, dataset: str | None, moment: datetime) -> Row:
    """The decision on a dataset. The job that a step launched is told to process: its step has decided already."""
    history, decision = History(), Decision(Action.PROCESS, "dataset_not_defined")
    with read_with_snapshot(store) as (db, snapshot):
        if dataset is not None:
            estate = snapshot.estate
            key = NodeKey(pipeline or _find_earliest_pipeline(estate, dataset), dataset)
            history = read_own_history(db, estate, key)
            decision = decide_for_notebook(
                estate, history, key if pipeline else _resolve_bare_name(history, key), moment
            )
            if decision.holder and claims.awaits_job(db, estate, decision.holder):
                policy = estate.policies.get(dataset)
                decision = replace(decision, action=Action.PROCESS, reason=LAUNCHED, policy=policy, holder=None)
    return DecisionFormatter(snapshot, history, moment, store.zone).decision(pipeline, dataset, decision)


def _find_earliest_pipeline(estate: Estate, dataset: str) -> str:
    """A policy is about a source, so a name that several layers use means the earliest. Empty for none."""
    homes = sorted(estate.nodes_by_dataset.get(dataset, ()), key=lambda key: layer_rank(estate.nodes[key].layer))
    return homes[0].pipeline if homes else ""


def _resolve_bare_name(history: History, key: NodeKey) -> NodeKey:
    """With no pipeline given: any that is loading this name, else its home, else the last to have loaded it."""
    if held := [node for node in history.holders if node.dataset == key.dataset]:
        return held[-1]
    loads = {
        task.moment: node for node, task in history.last_load.items() if node.dataset == key.dataset and task.moment
    }
    return key if key.pipeline or not loads else loads[max(loads)]
