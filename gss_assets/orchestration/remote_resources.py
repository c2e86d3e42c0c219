"""Dagster resources for Fabric and Databricks. They name the variable that holds a token, never the token."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import dagster as dg
from pydantic import Field

from gss_assets import settings
from gss_assets.errors import InputError
from gss_assets.model.clock import now
from gss_assets.orchestration.cancellation import stop_event
from gss_assets.remote import DatabricksEngine, FabricEngine
from gss_assets.remote.databricks_payloads import build_run_request
from gss_assets.remote.launch_requests import Launch, databricks_launch, fabric_launch
from gss_assets.remote.services import connect, start_unrecorded
from gss_assets.remote.watching import RunWatcher, time_limit


@dataclass(frozen=True)
class FinishedRun:
    """A remote run that succeeded."""

    remote_id: str
    link: str | None

    @property
    def metadata(self) -> dict[str, Any]:
        """For `MaterializeResult(metadata=...)`."""
        link = {"remote_run_url": dg.MetadataValue.url(self.link)} if self.link else {}
        return {"remote_run_id": self.remote_id, **link}


class _RemoteResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    token_variable: str | None = Field(
        default=None, description="The name of an environment variable that holds the token. Unset: the usual ones."
    )
    request_timeout_seconds: float | None = Field(
        default=None, description="The limit for each HTTP request. Unset: GSS_REMOTE_REQUEST_SECONDS."
    )

    def _token(self) -> str | None:
        if self.token_variable is None:
            return None
        if (token := settings.variable(self.token_variable)) is None:
            # The name is not shown, in case it is the token itself.
            raise InputError(f"The variable that {type(self).__name__}.token_variable names is not set. Set it.")
        return token

    def _run(self, launch: Launch, timeout_minutes: float | None) -> FinishedRun:
        service = connect(launch, token=self._token(), timeout=self.request_timeout_seconds, stop=stop_event())
        log = dg.get_dagster_logger().info
        launched, started = now(), start_unrecorded(service, launch)
        log(f"Started {service.client.name} run {started.remote_id}. {started.link or ''}".rstrip())
        advice = "Check that it has ended before running it again."
        watch = RunWatcher(service, started.remote_id, log=log, advice=advice)
        state = watch.until_end(launched, time_limit(timeout_minutes), first_pause=started.retry_after)
        if not state.succeeded:
            raise watch.failure(state)
        return FinishedRun(started.remote_id, watch.link)


class FabricResource(_RemoteResource):
    """Runs Fabric data pipelines and notebooks, and waits for their real outcome.

    Example:
        .. code-block:: python

            @dg.asset
            def policies(fabric: FabricResource) -> dg.MaterializeResult:
                run = fabric.run_item(WORKSPACE_ID, PIPELINE_ID, {"periodo": "2026-04"})
                return dg.MaterializeResult(metadata=run.metadata)
    """

    def engine(self) -> FabricEngine:
        """The engine for nodes that the metadata describes."""
        return FabricEngine(self._token(), self.request_timeout_seconds)

    def run_item(
        self,
        workspace_id: str,
        item_id: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        item_type: Literal["pipeline", "notebook"] = "pipeline",
        timeout_minutes: float | None = None,
    ) -> FinishedRun:
        """Run the item to its end. Raises unless it succeeds."""
        return self._run(fabric_launch(workspace_id, item_id, item_type, parameters or {}), timeout_minutes)


class DatabricksResource(_RemoteResource):
    """Runs Databricks jobs and notebooks, and waits for their real outcome.

    Example:
        .. code-block:: python

            @dg.asset
            def claims(databricks: DatabricksResource) -> dg.MaterializeResult:
                run = databricks.run_job(WORKSPACE_URL, 710001, {"periodo": "2026-04"})
                return dg.MaterializeResult(metadata=run.metadata)
    """

    def engine(self) -> DatabricksEngine:
        """The engine for nodes that the metadata describes."""
        return DatabricksEngine(self._token(), self.request_timeout_seconds)

    def run_job(
        self,
        workspace_url: str,
        job_id: int,
        parameters: Mapping[str, Any] | None = None,
        *,
        job_parameters: bool = False,
        timeout_minutes: float | None = None,
    ) -> FinishedRun:
        """Run an existing job to its end. Raises unless it succeeds."""
        layered = {**(parameters or {}), "databricks_job_id": job_id}
        request = build_run_request(layered, run_name="", notebook_path=None, job_parameters=job_parameters)
        return self._run(databricks_launch(workspace_url, *request), timeout_minutes)

    def run_notebook(
        self, workspace_url: str, path: str, parameters: Mapping[str, Any], *, timeout_minutes: float | None = None
    ) -> FinishedRun:
        """Run a notebook once. `parameters` names its compute: existing_cluster_id, new_cluster or serverless."""
        request = build_run_request(parameters, run_name=path, notebook_path=path)
        return self._run(databricks_launch(workspace_url, *request), timeout_minutes)
