"""Connects to the service that a launch is for, and starts a run without waiting for it."""

import threading
from dataclasses import replace

from gss_assets.metadata.ledger import new_id
from gss_assets.model.outcome import Status
from gss_assets.remote.credentials import find_credential
from gss_assets.remote.databricks import DatabricksService
from gss_assets.remote.fabric import FabricService
from gss_assets.remote.launch_requests import Launch
from gss_assets.remote.runs import JobService, RemoteRunFailed, StartedRun
from gss_assets.remote.transport import ApiClient, RequestFailed


def connect(
    launch: Launch,
    *,
    token: str | None = None,
    timeout: float | None = None,
    retries: int | None = None,
    stop: threading.Event | None = None,
) -> JobService:
    credential = find_credential(launch.engine, launch.root, launch.workspace, token)
    client = ApiClient(launch.engine.title(), launch.root, credential, timeout=timeout, retries=retries, stop=stop)
    return FabricService(client, launch.path) if launch.engine == "fabric" else DatabricksService(client, launch.path)


def start_unrecorded(service: JobService, launch: Launch) -> StartedRun:
    """Start a run that the metadata will not know, so that nothing can find it again if the answer is lost."""
    try:
        return service.start(launch.payload, new_id())
    except RequestFailed as error:
        if not error.may_have_happened:
            raise
        advice = f"The job may have started all the same: look in {service.client.name} before starting it again."
        raise RemoteRunFailed(f"{error} {advice}", Status.UNKNOWN) from None


def trigger(launch: Launch, *, token: str | None = None, timeout: float | None = None) -> StartedRun:
    """Start the run and return at once. `timeout` is for each request, in seconds."""
    started = start_unrecorded(connect(launch, token=token, timeout=timeout), launch)
    if started.link:
        return started
    service = connect(launch, token=token, timeout=timeout, retries=0)
    try:
        return replace(started, link=service.look(started.remote_id).link)
    except RequestFailed:
        return started  # the run has started, and a missing link must not say otherwise
