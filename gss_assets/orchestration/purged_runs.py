"""Removes from Dagster the runs that may show a purged column's values, in an error, a warning or a sample."""

from collections.abc import Collection
from itertools import dropwhile
from pathlib import Path

import dagster as dg

from gss_assets.environment import Environment
from gss_assets.metadata import additions
from gss_assets.metadata.executions import run_id_of
from gss_assets.metadata.purging import clear_free_pages
from gss_assets.metadata.rows import find_rows, node_columns
from gss_assets.model.names import NodeKey
from gss_assets.orchestration.deployment import Deployment


def runs_to_delete(
    instance: dg.DagsterInstance, environment: Environment, key: NodeKey, with_samples: Collection[str]
) -> list[str]:
    """The dataset's runs, from the first that has a sample on: a run that skips it restates its last checks."""
    with environment.store.read() as db:
        its_own = {row["execution_id"] for row in find_rows(db, additions.step, **node_columns(key))}

    def has_sample(run_id: str) -> bool:
        return run_id_of(run_id, key.pipeline) in with_samples

    since = dropwhile(lambda run_id: not has_sample(run_id), reversed(instance.get_run_ids()))
    return [run_id for run_id in since if run_id in its_own or has_sample(run_id)]


def delete_runs(instance: dg.DagsterInstance, environment: Environment, key: NodeKey, run_ids: Collection[str]) -> None:
    """Delete the runs and wipe the asset, whose newest event and checks' results Dagster keeps apart from them."""
    if not run_ids:
        return
    if asset_key := Deployment.read(environment).asset_keys.get(key):
        instance.wipe_assets([asset_key])
    # Newest first, so that what is left after a crash still begins with a run that has a sample.
    for run_id in reversed([*run_ids]):
        instance.compute_log_manager.delete_logs(prefix=[run_id])
        instance.event_log_storage.delete_events(run_id)
        for path in Path(instance.root_directory).glob(f"history/runs/{run_id}.db"):
            clear_free_pages(path)
        instance.delete_run(run_id)
    for path in Path(instance.root_directory).glob("history/runs/index.db"):
        clear_free_pages(path)
