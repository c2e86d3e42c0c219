"""Where pipelines run: their configuration, workspaces and compute."""

from collections.abc import Mapping, Sequence
from typing import Any

from gss_assets.errors import InputError
from gss_assets.metadata import tables
from gss_assets.metadata.rows import Row
from gss_assets.model.names import LAYERS
from gss_assets.model.pipeline import COMPUTE_TYPES, LAKE_ENGINES, REMOTE_ENGINES
from gss_assets.notebook.arguments import choice, json_text, optional, optional_choice, whole_number
from gss_assets.notebook.orchestrator.base import OrchestratorBase
from gss_assets.notebook.results import pipeline_config

Parameters = Mapping[str, Any] | str | None
_ENGINES = (*REMOTE_ENGINES, *LAKE_ENGINES)
_PIPELINES = tables.pipeline_execution_config
_WORKSPACES = tables.execution_workspace_config
_COMPUTES = tables.execution_compute_config


class PlatformMethods(OrchestratorBase):
    def add_pipeline_execution_config(
        self,
        pipeline_name: str,
        execution_engine: str,
        fabric_group_id: str | None = None,
        fabric_pipeline_id: str | None = None,
        databricks_workspace: str | None = None,
        databricks_path: str | None = None,
        execution_workspace_key: str | None = None,
        execution_compute_key: str | None = None,
        executable_path: str | None = None,
        parameters: Parameters = None,
        medallion_layer: str | None = None,
        is_active: bool = True,
    ) -> None:
        engine = choice(execution_engine, "execution_engine", _ENGINES)
        if engine == "fabric":
            _need_any("A Fabric pipeline", group_id=fabric_group_id, execution_workspace_key=execution_workspace_key)
            _need_any("A Fabric pipeline", pipeline_id=fabric_pipeline_id)
        elif engine == "databricks":
            _need_any(
                "A Databricks pipeline", workspace=databricks_workspace, execution_workspace_key=execution_workspace_key
            )
            _need_any("A Databricks pipeline", path=databricks_path, executable_path=executable_path)
        self._put(
            _PIPELINES,
            is_active,
            pipeline_name=pipeline_name,
            medallion_layer=optional_choice(medallion_layer, "medallion_layer", LAYERS),
            execution_engine=engine,
            fabric_group_id=fabric_group_id,
            fabric_pipeline_id=fabric_pipeline_id,
            databricks_workspace=databricks_workspace,
            databricks_path=databricks_path,
            execution_workspace_key=execution_workspace_key,
            execution_compute_key=execution_compute_key,
            executable_path=optional(executable_path) or databricks_path,
            parameters_json=json_text(parameters, "parameters", dict),
        )

    def add_fabric_pipeline_config(
        self,
        pipeline_name: str,
        group_id: str | None,
        pipeline_id: str,
        parameters: Parameters = None,
        medallion_layer: str | None = None,
        execution_workspace_key: str | None = None,
        executable_path: str | None = None,
        is_active: bool = True,
    ) -> None:
        self.add_pipeline_execution_config(
            pipeline_name,
            "fabric",
            fabric_group_id=group_id,
            fabric_pipeline_id=pipeline_id,
            execution_workspace_key=execution_workspace_key,
            executable_path=executable_path,
            parameters=parameters,
            medallion_layer=medallion_layer,
            is_active=is_active,
        )

    def add_databricks_pipeline_config(
        self,
        pipeline_name: str,
        workspace: str | None,
        path: str,
        parameters: Parameters = None,
        medallion_layer: str | None = None,
        execution_workspace_key: str | None = None,
        execution_compute_key: str | None = None,
        is_active: bool = True,
    ) -> None:
        self.add_pipeline_execution_config(
            pipeline_name,
            "databricks",
            databricks_workspace=workspace,
            databricks_path=path,
            execution_workspace_key=execution_workspace_key,
            execution_compute_key=execution_compute_key,
            parameters=parameters,
            medallion_layer=medallion_layer,
            is_active=is_active,
        )

    def remove_pipeline_execution_config(self, pipeline_name: str) -> None:
        self._delete(_PIPELINES, pipeline_name=pipeline_name)

    def list_pipeline_execution_configs(
        self,
        pipeline_name: str | None = None,
        execution_engine: str | None = None,
        medallion_layer: str | None = None,
        active_only: bool = True,
    ) -> list[Row]:
        return self._list(
            _PIPELINES,
            active_only,
            pipeline_name=pipeline_name,
            execution_engine=optional_choice(execution_engine, "execution_engine", _ENGINES),
            medallion_layer=optional_choice(medallion_layer, "medallion_layer", LAYERS),
        )

    def get_pipeline_execution_config(self, pipeline_name: str, active_only: bool = True) -> Row:
        return pipeline_config(self._get(_PIPELINES, pipeline_name, active_only), self.metadata_store.zone)

    def resolve_pipeline_execution(self, pipeline_name: str, active_only: bool = True) -> Row:
        """The pipeline's configuration, with the workspace and the compute that its keys name."""
        config = self.get_pipeline_execution_config(pipeline_name, active_only)
        workspace_key, compute_key = config["execution_workspace_key"], config["execution_compute_key"]
        workspace = self.get_execution_workspace_config(workspace_key, active_only) if workspace_key else None
        compute = self.get_execution_compute_config(compute_key, active_only) if compute_key else None
        for key, row in ((workspace_key, workspace), (compute_key, compute)):
            if row and row["execution_engine"] != config["execution_engine"]:
                raise InputError(
                    f"Pipeline {pipeline_name!r} runs on {config['execution_engine']}, "
                    f"but {key!r} is for {row['execution_engine']}. Name another key."
                )
        return {"pipeline_execution_config": config, "workspace_config": workspace, "compute_config": compute}

    def add_execution_workspace_config(
        self,
        workspace_key: str,
        execution_engine: str,
        workspace_name: str | None = None,
        workspace_url: str | None = None,
        fabric_workspace_id: str | None = None,
        connection_id: str | None = None,
        azure_tenant_id: str | None = None,
        azure_client_id: str | None = None,
        client_secret_scope: str | None = None,
        client_secret_key: str | None = None,
        environment: str | None = None,
        is_active: bool = True,
        *,
        workspace_id: str | None = None,
    ) -> None:
        """`workspace_id` is the name that gss-bi-udfs 5.2.0 gives to `fabric_workspace_id`."""
        engine = choice(execution_engine, "execution_engine", REMOTE_ENGINES)
        workspace_id = workspace_id or fabric_workspace_id
        if engine == "fabric":
            _need_any("A Fabric workspace", fabric_workspace_id=workspace_id, connection_id=connection_id)
        else:
            _need_any("A Databricks workspace", workspace_url=workspace_url)
        self._put(
            _WORKSPACES,
            is_active,
            workspace_key=workspace_key,
            execution_engine=engine,
            workspace_name=workspace_name,
            workspace_url=workspace_url,
            fabric_workspace_id=workspace_id,
            connection_id=connection_id,
            azure_tenant_id=azure_tenant_id,
            azure_client_id=azure_client_id,
            client_secret_scope=client_secret_scope,
            client_secret_key=client_secret_key,
            environment=environment,
        )

    def list_execution_workspace_configs(
        self,
        workspace_key: str | None = None,
        execution_engine: str | None = None,
        environment: str | None = None,
        active_only: bool = True,
        *,
        workspace_id: str | None = None,
    ) -> list[Row]:
        rows = self._list(
            _WORKSPACES,
            active_only,
            workspace_key=workspace_key,
            execution_engine=optional_choice(execution_engine, "execution_engine", REMOTE_ENGINES),
            environment=environment,
            fabric_workspace_id=workspace_id,
        )
        return [_under_both_names(row) for row in rows]

    def get_execution_workspace_config(
        self, workspace_key: str | None = None, active_only: bool = True, *, workspace_id: str | None = None
    ) -> Row:
        """By its key, or by the id that the platform gives it."""
        if optional(workspace_id) is None:
            return _under_both_names(self._get(_WORKSPACES, workspace_key, active_only))
        if optional(workspace_key) is not None:
            raise InputError("Give workspace_key or workspace_id, not both.")
        rows = self.list_execution_workspace_configs(active_only=active_only, workspace_id=workspace_id)
        if len(rows) != 1:
            keys = ", ".join(row["workspace_key"] for row in rows)
            remedy = f"Ask for one by its workspace_key: {keys}." if rows else "Add one, or set its is_active."
            raise InputError(f"Workspace id {workspace_id!r} has {len(rows)} rows in {_WORKSPACES.name}. {remedy}")
        return rows[0]

    def add_execution_compute_config(
        self,
        compute_key: str,
        execution_engine: str,
        compute_type: str,
        existing_cluster_id: str | None = None,
        job_cluster_key: str | None = None,
        cluster_spec: Mapping[str, Any] | None = None,
        cluster_spec_json: str | None = None,
        warehouse_id: str | None = None,
        policy_id: str | None = None,
        libraries: Sequence[Any] | None = None,
        libraries_json: str | None = None,
        timeout_seconds: int | None = None,
        max_retries: int | None = None,
        min_retry_interval_millis: int | None = None,
        is_active: bool = True,
    ) -> None:
        kind = choice(compute_type, "compute_type", COMPUTE_TYPES)
        spec = json_text(cluster_spec_json or cluster_spec, "cluster_spec", dict)
        if kind == "existing_cluster":
            _need_any("An existing_cluster", existing_cluster_id=existing_cluster_id)
        elif kind == "job_cluster":
            _need_any("A job_cluster", job_cluster_key=job_cluster_key)
            _need_any("A job_cluster", cluster_spec=spec)
        self._put(
            _COMPUTES,
            is_active,
            compute_key=compute_key,
            execution_engine=choice(execution_engine, "execution_engine", ("databricks",)),
            compute_type=kind,
            existing_cluster_id=existing_cluster_id,
            job_cluster_key=job_cluster_key,
            cluster_spec_json=spec,
            warehouse_id=warehouse_id,
            policy_id=policy_id,
            libraries_json=json_text(libraries_json or libraries, "libraries", list),
            timeout_seconds=whole_number(timeout_seconds, "timeout_seconds", least=0),
            max_retries=whole_number(max_retries, "max_retries", least=-1),
            min_retry_interval_millis=whole_number(min_retry_interval_millis, "min_retry_interval_millis", least=0),
        )

    def list_execution_compute_configs(
        self,
        compute_key: str | None = None,
        execution_engine: str | None = None,
        compute_type: str | None = None,
        active_only: bool = True,
    ) -> list[Row]:
        return self._list(
            _COMPUTES,
            active_only,
            compute_key=compute_key,
            execution_engine=optional_choice(execution_engine, "execution_engine", REMOTE_ENGINES),
            compute_type=optional_choice(compute_type, "compute_type", COMPUTE_TYPES),
        )

    def get_execution_compute_config(self, compute_key: str, active_only: bool = True) -> Row:
        return self._get(_COMPUTES, compute_key, active_only)


def _need_any(subject: str, **alternatives: object) -> None:
    if not any(map(optional, alternatives.values())):
        raise InputError(f"{subject} needs {' or '.join(alternatives)}.")


def _under_both_names(workspace: Row) -> Row:
    return workspace | {"workspace_id": workspace["fabric_workspace_id"]}
