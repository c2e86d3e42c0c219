# Recorded from 3ca7a32 by surface.py.
gss_assets.CdcWatermarkIOManager:
  gss_assets.CdcWatermarkIOManager: ['*', root=None]
  gss_assets.CdcWatermarkIOManager.handle_output: [context, obj]
  gss_assets.CdcWatermarkIOManager.load_input: [context]
  gss_assets.CdcWatermarkIOManager.lower_bound: [context]
gss_assets.DatabricksResource:
  gss_assets.DatabricksResource: ['*', token_variable=None, request_timeout_seconds=None]
  gss_assets.DatabricksResource.engine: []
  gss_assets.DatabricksResource.run_job: [workspace_url, job_id, parameters=None, '*', job_parameters=False, timeout_minutes=None]
  gss_assets.DatabricksResource.run_notebook: [workspace_url, path, parameters, '*', timeout_minutes=None]
gss_assets.DeltaIOManager:
  gss_assets.DeltaIOManager: ['*', root=None]
  gss_assets.DeltaIOManager.handle_output: [context, obj]
  gss_assets.DeltaIOManager.load_input: [context]
gss_assets.ExcelIOManager:
  gss_assets.ExcelIOManager: ['*', root=None]
  gss_assets.ExcelIOManager.handle_output: [context, obj]
  gss_assets.ExcelIOManager.load_input: [context]
gss_assets.FabricResource:
  gss_assets.FabricResource: ['*', token_variable=None, request_timeout_seconds=None]
  gss_assets.FabricResource.engine: []
  gss_assets.FabricResource.run_item: [workspace_id, item_id, parameters=None, '*', item_type='pipeline', timeout_minutes=None]
gss_assets.PipelineContext:
  gss_assets.PipelineContext: [spark=None, pipeline_name=None, task_name=None, sla_minutes=60, trigger_type='manual',
    dataset=None, load_mode=None, scope=None, date_from=None, date_to=None, watermark_policy=None, runtime_parameters=None,
    run_id=None, auto_start=True, metadata_catalog=None, metadata_schema='metadata', metadata_backend='postgres', metadata_store=None,
    metadata_connection=None, metadata_dsn=None]
  gss_assets.PipelineContext.attach_task_run: [task_run_id, task_name=None, dataset=None]
  gss_assets.PipelineContext.fail: [e, close_run=None]
  gss_assets.PipelineContext.fail_run: []
  gss_assets.PipelineContext.fail_task: [e]
  gss_assets.PipelineContext.finish_run: [status]
  gss_assets.PipelineContext.get_dataset_config: []
  gss_assets.PipelineContext.get_watermark: [include_metadata=False]
  gss_assets.PipelineContext.node: []
  gss_assets.PipelineContext.reset_watermark: [mode='null', watermark_column=None, watermark_type=None]
  gss_assets.PipelineContext.set_dataset_config: [source_table=None, target_table=None, merge_keys=None, watermark_column=None,
    watermark_type=None]
  gss_assets.PipelineContext.skip: [reason=None, decision='SKIP_FRESH', reused_run_id=None, reused_task_run_id=None, close_run=None]
  gss_assets.PipelineContext.skip_task: [reason=None, decision='SKIP_FRESH', reused_run_id=None, reused_task_run_id=None]
  gss_assets.PipelineContext.spark: []
  gss_assets.PipelineContext.start: []
  gss_assets.PipelineContext.start_run: []
  gss_assets.PipelineContext.start_task: [task_name=None, dataset=None]
  gss_assets.PipelineContext.success: [close_run=None]
  gss_assets.PipelineContext.success_run: []
  gss_assets.PipelineContext.success_task: []
  gss_assets.PipelineContext.update_task_run_metrics: [metrics]
  gss_assets.PipelineContext.update_watermark: [new_wm, watermark_column=None, watermark_type=None]
  gss_assets.PipelineContext.write_merge: [df, target_table=None, update_columns=None, insert_only=False, key_type_mismatch_action='error',
    create_target_if_missing=True]
  gss_assets.PipelineContext.write_output: [df, output_table=None, '*', window_column=None]
  gss_assets.PipelineContext.write_overwrite: [df, output_table=None, '*', window_column=None]
gss_assets.PipelineOrchestrator:
  gss_assets.PipelineOrchestrator: [catalog=None, schema=None, metadata_backend='postgres', metadata_store=None, metadata_connection=None,
    metadata_dsn=None]
  gss_assets.PipelineOrchestrator.add_bronze_ingestion_config: [dataset, source_connection_key, source_database, source_schema,
    source_table, source_query, sink_path_template, sink_connection_key='adls_bronze', source_connection_type='SQL Server',
    sink_connection_type='Azure Data Lake Storage Gen2', sink_file_format='Parquet', cdc_source_query=None, is_cdc=False,
    is_active=True]
  gss_assets.PipelineOrchestrator.add_connection_config: [connection_key, fabric_connection_id, connection_type, description=None,
    is_active=True]
  gss_assets.PipelineOrchestrator.add_databricks_pipeline_config: [pipeline_name, workspace, path, parameters=None, medallion_layer=None,
    execution_workspace_key=None, execution_compute_key=None, is_active=True]
  gss_assets.PipelineOrchestrator.add_dataset_execution_policy: [dataset, min_interval_minutes=None, schedule_expr=None,
    timezone=None, skip_if_fresh=True, is_active=True]
  gss_assets.PipelineOrchestrator.add_dependency: [parent_pipeline, child_pipeline, parent_dataset=None, child_dataset=None,
    dependency_mode='hard', freshness_hours=None, validate_cycles=True]
  gss_assets.PipelineOrchestrator.add_execution_compute_config: [compute_key, execution_engine, compute_type, existing_cluster_id=None,
    job_cluster_key=None, cluster_spec=None, cluster_spec_json=None, warehouse_id=None, policy_id=None, libraries=None,
    libraries_json=None, timeout_seconds=None, max_retries=None, min_retry_interval_millis=None, is_active=True]
  gss_assets.PipelineOrchestrator.add_execution_workspace_config: [workspace_key, execution_engine, workspace_name=None,
    workspace_url=None, fabric_workspace_id=None, connection_id=None, azure_tenant_id=None, azure_client_id=None, client_secret_scope=None,
    client_secret_key=None, environment=None, is_active=True, '*', workspace_id=None]
  gss_assets.PipelineOrchestrator.add_fabric_pipeline_config: [pipeline_name, group_id, pipeline_id, parameters=None,
    medallion_layer=None, execution_workspace_key=None, executable_path=None, is_active=True]
  gss_assets.PipelineOrchestrator.add_group_schedule: [schedule_name, group_name, schedule_expr, timezone=None, is_active=True]
  gss_assets.PipelineOrchestrator.add_group_target: [group_name, pipeline_name, dataset, execution_order, is_active=True]
  gss_assets.PipelineOrchestrator.add_pipeline_execution_config: [pipeline_name, execution_engine, fabric_group_id=None,
    fabric_pipeline_id=None, databricks_workspace=None, databricks_path=None, execution_workspace_key=None, execution_compute_key=None,
    executable_path=None, parameters=None, medallion_layer=None, is_active=True]
  gss_assets.PipelineOrchestrator.assert_acyclic: []
  gss_assets.PipelineOrchestrator.assert_can_execute: [pipeline_name, dataset=None, require_parent_latest_success=True,
    require_parent_changes=False, require_parent_newer_than_child=False, novelty_mode='abm', validate_cycles=True]
  gss_assets.PipelineOrchestrator.can_execute: [pipeline_name, dataset=None, require_parent_latest_success=True, require_parent_changes=False,
    require_parent_newer_than_child=False, novelty_mode='abm', validate_cycles=True]
  gss_assets.PipelineOrchestrator.complete_cdc_ingestion: [pipeline_name, dataset, run_id, task_run_id, upper_watermark]
  gss_assets.PipelineOrchestrator.detect_cycles: []
  gss_assets.PipelineOrchestrator.execute_dataset: [step=None, pipeline_name=None, dataset=None, runtime_parameters=None,
    fabric_token=None, databricks_token=None, timeout=60, dry_run=False, wait=False]
  gss_assets.PipelineOrchestrator.get_blocking_reasons: [pipeline_name, dataset=None, require_parent_latest_success=True,
    require_parent_changes=False, require_parent_newer_than_child=False, novelty_mode='abm', validate_cycles=True]
  gss_assets.PipelineOrchestrator.get_bronze_ingestion_config: [dataset, active_only=True]
  gss_assets.PipelineOrchestrator.get_cdc_ingestion_config: [pipeline_name, dataset]
  gss_assets.PipelineOrchestrator.get_connection_config: [connection_key, active_only=True]
  gss_assets.PipelineOrchestrator.get_dataset_execution_decision: [dataset, reference_ts=None, pipeline_name=None]
  gss_assets.PipelineOrchestrator.get_dependency_diagnostics: [pipeline_name, dataset=None, require_parent_latest_success=True,
    require_parent_changes=False, require_parent_newer_than_child=False, novelty_mode='abm', validate_cycles=True]
  gss_assets.PipelineOrchestrator.get_execution_compute_config: [compute_key, active_only=True]
  gss_assets.PipelineOrchestrator.get_execution_workspace_config: [workspace_key, active_only=True]
  gss_assets.PipelineOrchestrator.get_group_execution_plan: [group_name, include_dataset_decisions=True]
  gss_assets.PipelineOrchestrator.get_group_execution_plan_json: [group_name, '**kwargs']
  gss_assets.PipelineOrchestrator.get_group_execution_plan_with_configs: [group_name, runtime_parameters=None, require_execution_config=True,
    include_inactive_configs=False, require_parent_latest_success=True, require_parent_changes=False, require_parent_newer_than_child=False,
    novelty_mode='abm']
  gss_assets.PipelineOrchestrator.get_group_medallion_execution_plan: [group_name, include_inactive_configs=False, require_execution_config=True,
    include_execution_details=False, load_mode=None, scope=None, date_from=None, date_to=None, watermark_policy=None,
    runtime_parameters=None]
  gss_assets.PipelineOrchestrator.get_group_medallion_execution_plan_json: [group_name, '**kwargs']
  gss_assets.PipelineOrchestrator.get_pipeline_execution_config: [pipeline_name, active_only=True]
  gss_assets.PipelineOrchestrator.list_bronze_ingestion_configs: [dataset=None, active_only=True]
  gss_assets.PipelineOrchestrator.list_connection_configs: [connection_key=None, connection_type=None, active_only=True]
  gss_assets.PipelineOrchestrator.list_dataset_execution_policies: [dataset=None, active_only=True]
  gss_assets.PipelineOrchestrator.list_dependencies: [pipeline_name=None, direction='child', dataset=None]
  gss_assets.PipelineOrchestrator.list_execution_compute_configs: [compute_key=None, execution_engine=None, compute_type=None,
    active_only=True]
  gss_assets.PipelineOrchestrator.list_execution_workspace_configs: [workspace_key=None, execution_engine=None, environment=None,
    active_only=True, '*', workspace_id=None]
  gss_assets.PipelineOrchestrator.list_group_schedules: [group_name=None, active_only=True]
  gss_assets.PipelineOrchestrator.list_group_targets: [group_name=None, active_only=True]
  gss_assets.PipelineOrchestrator.list_pipeline_execution_configs: [pipeline_name=None, execution_engine=None, medallion_layer=None,
    active_only=True]
  gss_assets.PipelineOrchestrator.remove_dataset_execution_policy: [dataset]
  gss_assets.PipelineOrchestrator.remove_dependency: [parent_pipeline, child_pipeline, parent_dataset=None, child_dataset=None,
    dependency_mode=None, freshness_hours=None]
  gss_assets.PipelineOrchestrator.remove_group_schedule: [schedule_name]
  gss_assets.PipelineOrchestrator.remove_group_target: [group_name, pipeline_name, dataset]
  gss_assets.PipelineOrchestrator.remove_pipeline_execution_config: [pipeline_name]
  gss_assets.PipelineOrchestrator.resolve_bronze_ingestion_query: [pipeline_name, dataset, load_mode=None, date_from=None,
    date_to=None, watermark_policy=None, runtime_parameters=None]
  gss_assets.PipelineOrchestrator.resolve_pipeline_execution: [pipeline_name, active_only=True]
  gss_assets.PipelineOrchestrator.validate_group: [group_name]
gss_assets.complete_copy_data:
  gss_assets.complete_copy_data: [validation_output, copydata_output, upper_bound_output=None, '*', metadata_schema=None,
    metadata_store=None, metadata_connection=None, metadata_dsn=None]
gss_assets.create_metadata_store:
  gss_assets.create_metadata_store: [spark=None, backend='postgres', catalog=None, schema='metadata', connection=None,
    dsn=None]
gss_assets.get_spark:
  gss_assets.get_spark: [spark=None]
gss_assets.init_metadata_layer:
  gss_assets.init_metadata_layer: [spark, catalog='spark_catalog', schema='dbo', version='1.0.0']
gss_assets.init_metadata_layer_postgres:
  gss_assets.init_metadata_layer_postgres: [connection=None, dsn=None, schema='metadata', version='1.0.0']
gss_assets.init_metadata_layer_with_location:
  gss_assets.init_metadata_layer_with_location: [spark, catalog='spark_catalog', schema='dbo', version='1.0.0', managed_location=None,
    external_location=None]
gss_assets.io.excels_register_temp_views:
  gss_assets.io.excels_register_temp_views: [spark=None, files_load=None, verbose=False, env=None]
gss_assets.io.load_and_materialize_views:
  gss_assets.io.load_and_materialize_views: [action, '**kwargs']
gss_assets.io.load_latest_delimited_file:
  gss_assets.io.load_latest_delimited_file: [spark=None, source_file=None, env=None, 'delimiter='',''', header=True, infer_schema=True,
    encoding='utf-8', quote='"', escape='"', multiline=False, extensions=None, '**options']
gss_assets.io.load_latest_excel:
  gss_assets.io.load_latest_excel: [spark=None, source_file=None, env=None, schema=None, '**options']
gss_assets.io.load_latest_excel_file:
  gss_assets.io.load_latest_excel_file: [spark=None, source_file=None, env=None, header=True, sheet_name=0, schema=None,
    '**options']
gss_assets.io.load_latest_file:
  gss_assets.io.load_latest_file: [spark=None, source_file=None, env=None, file_format=None, header=True, 'delimiter='',''',
    infer_schema=True, encoding='utf-8', quote='"', escape='"', multiline=False, sheet_name=0, schema=None, '*', extensions=None,
    '**options']
gss_assets.io.load_latest_parquet:
  gss_assets.io.load_latest_parquet: [spark=None, data_base=None, schema=None, table=None, env=None]
gss_assets.io.parquets_register_temp_views:
  gss_assets.io.parquets_register_temp_views: [spark=None, tables_load=None, verbose=False, env=None]
gss_assets.io.return_excels_and_register_temp_views:
  gss_assets.io.return_excels_and_register_temp_views: [spark=None, files_load=None, verbose=False, env=None]
gss_assets.io.return_parquets_and_register_temp_views:
  gss_assets.io.return_parquets_and_register_temp_views: [spark=None, tables_load=None, verbose=False, env=None]
gss_assets.io.save_snapshot_to_delta:
  gss_assets.io.save_snapshot_to_delta: [spark=None, df=None, catalog=None, schema=None, table_name=None, snapshot_column=None]
gss_assets.io.save_table_to_delta:
  gss_assets.io.save_table_to_delta: [spark=None, df=None, catalog=None, schema=None, table_name=None, mode='overwrite']
gss_assets.merges.merge_scd2:
  gss_assets.merges.merge_scd2: [spark=None, df_dim_src=None, table_name=None, business_keys=None, surrogate_key=None,
    eow_date='9999-12-31']
gss_assets.metadata.unity.copying.copy_metadata:
  gss_assets.metadata.unity.copying.copy_metadata: [source, target, '*', on_conflict='fail', dry_run=False]
gss_assets.metadata_store.create_metadata_store:
  gss_assets.metadata_store.create_metadata_store: [spark=None, backend='postgres', catalog=None, schema='metadata', connection=None,
    dsn=None]
gss_assets.operations.holds.release_by_hand:
  gss_assets.operations.holds.release_by_hand: [store, dataset, pipeline, run_id, reason, person]
gss_assets.orchestration.cancellation.stop_event:
  gss_assets.orchestration.cancellation.stop_event: []
gss_assets.orchestration.location.build_definitions:
  gss_assets.orchestration.location.build_definitions: ['**resources']
gss_assets.orchestration.remote_resources.DatabricksResource:
  gss_assets.orchestration.remote_resources.DatabricksResource: ['*', token_variable=None, request_timeout_seconds=None]
  gss_assets.orchestration.remote_resources.DatabricksResource.engine: []
  gss_assets.orchestration.remote_resources.DatabricksResource.run_job: [workspace_url, job_id, parameters=None, '*',
    job_parameters=False, timeout_minutes=None]
  gss_assets.orchestration.remote_resources.DatabricksResource.run_notebook: [workspace_url, path, parameters, '*', timeout_minutes=None]
gss_assets.orchestration.remote_resources.FabricResource:
  gss_assets.orchestration.remote_resources.FabricResource: ['*', token_variable=None, request_timeout_seconds=None]
  gss_assets.orchestration.remote_resources.FabricResource.engine: []
  gss_assets.orchestration.remote_resources.FabricResource.run_item: [workspace_id, item_id, parameters=None, '*', item_type='pipeline',
    timeout_minutes=None]
gss_assets.orchestration.spark_resource.SparkResource:
  gss_assets.orchestration.spark_resource.SparkResource: ['*', 'spark_config={}']
  gss_assets.orchestration.spark_resource.SparkResource.engine: []
  gss_assets.orchestration.spark_resource.SparkResource.spark_context: []
  gss_assets.orchestration.spark_resource.SparkResource.spark_session: []
gss_assets.prepare_copy_data:
  gss_assets.prepare_copy_data: [pipeline_name, dataset, '*', load_mode=None, scope=None, date_from=None, date_to=None,
    watermark_policy=None, runtime_parameters=None, run_id=None, force=False, metadata_schema=None, metadata_store=None,
    metadata_connection=None, metadata_dsn=None]
gss_assets.set_spark:
  gss_assets.set_spark: [spark]
gss_assets.transforms.add_hashid:
  gss_assets.transforms.add_hashid: [df, columns, new_col_name='hashid']
gss_assets.transforms.clean_dataset:
  gss_assets.transforms.clean_dataset: [df, '*', normalize_column_names=True, trim_strings=True, empty_strings_as_null=True,
    drop_empty_rows=True, drop_duplicates=False, fillna=None]
gss_assets.transforms.get_default_record:
  gss_assets.transforms.get_default_record: [spark, df]
gss_assets.utils.get_spark:
  gss_assets.utils.get_spark: [spark=None]
gss_assets.utils.set_spark:
  gss_assets.utils.set_spark: [spark]
