"""A quick look at a node's unsettled remote run."""

from dataclasses import replace

from gss_assets.errors import GssError
from gss_assets.metadata import remote_runs
from gss_assets.metadata.remote_runs import RemoteRun
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.estate import Estate
from gss_assets.model.names import NodeKey
from gss_assets.remote.launch_requests import build_launch
from gss_assets.remote.services import connect

_PATIENCE_SECONDS = 5


def remote_status(store: MetadataStore, estate: Estate, key: NodeKey) -> str | None:
    """What the service says of the run now, or else what was last seen. None when the node has no such run."""
    try:
        with store.read() as db:
            runs = remote_runs.unsettled(db, key)
    except GssError:
        return None
    return describe_run(estate, runs[-1]) if runs else None


def describe_run(estate: Estate, run: RemoteRun) -> str:
    name = run.engine.title()
    if run.remote_id is None:
        return f"{name} has not answered the launch, so a run may or may not exist"
    last_seen = f"{name} run {run.remote_id} was last seen {run.state}"
    try:
        launch = build_launch(estate, run.node)
        if (launch.engine, launch.root) != (run.engine, run.details.root):
            return f"{last_seen}, at {run.details.root}, where the pipeline no longer runs"
        service = connect(replace(launch, path=run.details.path), timeout=_PATIENCE_SECONDS, retries=0)
        return f"{name} run {run.remote_id} is {service.look(run.remote_id).label}"
    except GssError as error:
        return f"{last_seen}; it could not be checked: {error}"
