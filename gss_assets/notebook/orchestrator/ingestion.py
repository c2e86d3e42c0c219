"""Copy Data's connections, its queries, and confirming a CDC batch."""

from collections.abc import Mapping
from typing import Any

from gss_assets.errors import InputError
from gss_assets.metadata import tables, watermarks
from gss_assets.metadata.rows import Row, node_columns
from gss_assets.model.estate import Estate
from gss_assets.model.names import NodeKey
from gss_assets.model.pipeline import Ingestion
from gss_assets.model.request import NO_ADVANCE
from gss_assets.model.watermark import Watermark
from gss_assets.notebook import arguments, cdc_batches, claims
from gss_assets.notebook.arguments import required
from gss_assets.notebook.orchestrator.base import OrchestratorBase
from gss_assets.planning.queries import cdc_queries, copy_query


class IngestionMethods(OrchestratorBase):
    def add_connection_config(
        self,
        connection_key: str,
        fabric_connection_id: str | None,
        connection_type: str,
        description: str | None = None,
        is_active: bool = True,
    ) -> None:
        self._put(
            tables.connection_config,
            is_active,
            connection_key=connection_key,
            fabric_connection_id=fabric_connection_id,
            connection_type=required(connection_type, "connection_type"),
            description=description,
        )

    def list_connection_configs(
        self, connection_key: str | None = None, connection_type: str | None = None, active_only: bool = True
    ) -> list[Row]:
        filters = {"connection_key": connection_key, "connection_type": connection_type}
        return self._list(tables.connection_config, active_only, (), **filters)

    def get_connection_config(self, connection_key: str, active_only: bool = True) -> Row:
        return self._get(tables.connection_config, connection_key, active_only)

    def add_bronze_ingestion_config(
        self,
        dataset: str,
        source_connection_key: str,
        source_database: str,
        source_schema: str,
        source_table: str,
        source_query: str,
        sink_path_template: str,
        sink_connection_key: str = "adls_bronze",
        source_connection_type: str = "SQL Server",
        sink_connection_type: str = "Azure Data Lake Storage Gen2",
        sink_file_format: str = "Parquet",
        cdc_source_query: str | None = None,
        is_cdc: bool = False,
        is_active: bool = True,
    ) -> None:
        needed = {
            "source_connection_key": source_connection_key,
            "source_connection_type": source_connection_type,
            "source_database": source_database,
            "source_schema": source_schema,
            "source_table": source_table,
            "source_query": source_query,
            "sink_connection_key": sink_connection_key,
            "sink_connection_type": sink_connection_type,
            "sink_path_template": sink_path_template,
            "sink_file_format": sink_file_format,
        }
        self._put(
            tables.bronze_ingestion_config,
            is_active,
            dataset=dataset,
            cdc_source_query=cdc_source_query,
            is_cdc=arguments.switch(is_cdc, "is_cdc"),
            **{name: required(value, name) for name, value in needed.items()},
        )

    def list_bronze_ingestion_configs(self, dataset: str | None = None, active_only: bool = True) -> list[Row]:
        return self._list(tables.bronze_ingestion_config, active_only, dataset=dataset)

    def get_bronze_ingestion_config(self, dataset: str, active_only: bool = True) -> Row:
        return self._get(tables.bronze_ingestion_config, dataset, active_only)

    def get_cdc_ingestion_config(self, pipeline_name: str, dataset: str) -> Row:
        """The confirmed lower bound, the query that finds the upper one, and the two templates."""
        key = _node(pipeline_name, dataset)
        self.get_bronze_ingestion_config(key.dataset)
        estate = self._snapshot().estate
        return self._cdc_config(estate, key, estate.ingestions[key.dataset])[0]

    def resolve_bronze_ingestion_query(
        self,
        pipeline_name: str,
        dataset: str,
        load_mode: str | None = None,
        date_from: object = None,
        date_to: object = None,
        watermark_policy: str | None = None,
        runtime_parameters: Mapping[str, Any] | None = None,
    ) -> Row:
        """The query for this load. A CDC one is a template, whose bounds the pipeline fills."""
        key, mode = _node(pipeline_name, dataset), arguments.folded(load_mode)
        window = arguments.window(mode, date_from, date_to, None, watermark_policy)
        config, estate = self.get_bronze_ingestion_config(key.dataset), self._snapshot().estate
        ingestion, cdc, lower = estate.ingestions[key.dataset], None, None
        if ingestion.is_cdc and window is None and mode in (None, "incremental"):
            cdc, lower = self._cdc_config(estate, key, ingestion)
        query = copy_query(ingestion, cdc_batches.watermark_spec(estate, key), lower, window, mode)
        dates = {name: window.as_parameters()[name] for name in ("date_from", "date_to")} if window else {}
        return node_columns(key) | {
            "load_mode": query.load_mode,
            "query_mode": query.query_mode,
            "source_query": query.text,
            "bronze_ingestion_config": config | {"source_query": query.text},
            "cdc_ingestion_config": cdc,
            "requires_upper_watermark": cdc is not None,
            "watermark_policy": NO_ADVANCE if window else arguments.folded(watermark_policy),
            "watermark_in": cdc and cdc["lower_watermark"],
            "runtime_parameters": arguments.mapping(runtime_parameters, "runtime_parameters") | dates,
        }

    def complete_cdc_ingestion(
        self, pipeline_name: str, dataset: str, run_id: str, task_run_id: str, upper_watermark: object
    ) -> Row:
        """Move the watermark to the batch's upper bound and close its task, both or neither."""
        key, estate = _node(pipeline_name, dataset), self._snapshot().estate
        if (spec := cdc_batches.watermark_spec(estate, key)) is None:
            raise InputError(f"{key} needs a watermark_column and a valid watermark_type in dataset_config.")
        if upper_watermark is None:
            raise InputError("upper_watermark is required. When the source is empty, end the task with success().")
        upper = Watermark.of(spec.type, upper_watermark)
        with self.metadata_store.write() as db:
            task = cdc_batches.find_own_task(
                db, estate, key, required(run_id, "run_id"), required(task_run_id, "task_run_id")
            )
            if not claims.may_advance(db, task_run_id):
                raise InputError(
                    f"Task {task_run_id} is a backfill or has watermark_policy {NO_ADVANCE}, "
                    "so it may not move the watermark. End it with success()."
                )
            bounds = cdc_batches.confirm_batch(db, task, spec, upper)
        ids = node_columns(key) | {"run_id": run_id, "task_run_id": task_run_id}
        return ids | bounds | {"watermark_column": spec.column, "watermark_type": spec.type, "status": "SUCCESS"}

    def _cdc_config(self, estate: Estate, key: NodeKey, ingestion: Ingestion) -> tuple[Row, Watermark | None]:
        spec = cdc_batches.watermark_spec(estate, key)
        queries = cdc_queries(ingestion, spec)
        assert spec is not None
        with self.metadata_store.read() as db:
            lower = watermarks.current(db, key, spec)
        config = {
            "watermark_column": spec.column,
            "watermark_type": spec.type,
            "lower_watermark": lower and lower.text,
            "has_previous_watermark": lower is not None,
            "cdc_source_query": queries.source,
            "upper_bound_query": queries.upper_bound,
            "initial_query_template": queries.initial,
            "incremental_query_template": queries.incremental,
        }
        return config, lower


def _node(pipeline_name: str, dataset: str) -> NodeKey:
    return NodeKey(required(pipeline_name, "pipeline_name"), required(dataset, "dataset"))
