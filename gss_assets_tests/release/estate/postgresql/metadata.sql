CREATE SCHEMA metadata;
CREATE TABLE metadata.bronze_ingestion_config (
    dataset text NOT NULL,
    source_connection_key text,
    source_connection_type text,
    source_database text,
    source_schema text,
    source_table text,
    source_query text,
    cdc_source_query text,
    sink_connection_key text,
    sink_connection_type text,
    sink_path_template text,
    sink_file_format text,
    is_cdc boolean,
    is_active boolean,
    created_ts timestamp without time zone,
    updated_ts timestamp without time zone
);
CREATE TABLE metadata.connection_config (
    connection_key text NOT NULL,
    fabric_connection_id text,
    connection_type text,
    description text,
    is_active boolean,
    created_ts timestamp without time zone,
    updated_ts timestamp without time zone
);
CREATE TABLE metadata.data_quality (
    run_id text,
    task_name text,
    check_name text,
    metric_value double precision,
    threshold_value double precision,
    status text,
    created_ts timestamp without time zone
);
CREATE TABLE metadata.dataset_config (
    pipeline_name text NOT NULL,
    dataset text NOT NULL,
    source_table text,
    target_table text,
    watermark_column text,
    watermark_type text,
    merge_keys text,
    updated_ts timestamp without time zone
);
CREATE TABLE metadata.dataset_execution_policy (
    dataset text NOT NULL,
    min_interval_minutes integer,
    schedule_expr text,
    timezone text,
    skip_if_fresh boolean,
    is_active boolean,
    created_ts timestamp without time zone,
    updated_ts timestamp without time zone
);
CREATE TABLE metadata.error_log (
    error_id text NOT NULL,
    run_id text,
    task_name text,
    error_type text,
    message text,
    stacktrace text,
    created_ts timestamp without time zone
);
CREATE TABLE metadata.execution_compute_config (
    compute_key text NOT NULL,
    execution_engine text,
    compute_type text,
    existing_cluster_id text,
    job_cluster_key text,
    cluster_spec_json text,
    warehouse_id text,
    policy_id text,
    libraries_json text,
    timeout_seconds integer,
    max_retries integer,
    min_retry_interval_millis integer,
    is_active boolean,
    created_ts timestamp without time zone,
    updated_ts timestamp without time zone
);
CREATE TABLE metadata.execution_workspace_config (
    workspace_key text NOT NULL,
    execution_engine text,
    workspace_name text,
    workspace_url text,
    fabric_workspace_id text,
    connection_id text,
    azure_tenant_id text,
    azure_client_id text,
    client_secret_scope text,
    client_secret_key text,
    environment text,
    is_active boolean,
    created_ts timestamp without time zone,
    updated_ts timestamp without time zone
);
CREATE TABLE metadata.gss_alert (
    alert_id text NOT NULL,
    sent_ts timestamp without time zone
);
CREATE TABLE metadata.gss_asset_key (
    layer text NOT NULL,
    name text NOT NULL,
    pipeline_name text,
    dataset text
);
CREATE TABLE metadata.gss_connection (
    connection_key text NOT NULL,
    spec_json text,
    is_active boolean,
    created_ts timestamp without time zone,
    updated_ts timestamp without time zone
);
CREATE TABLE metadata.gss_dataset (
    pipeline_name text NOT NULL,
    dataset text NOT NULL,
    spec_json text,
    description text,
    is_active boolean,
    created_ts timestamp without time zone,
    updated_ts timestamp without time zone
);
CREATE TABLE metadata.gss_deployment (
    deployment_id text NOT NULL,
    git_sha text,
    content_hash text,
    applied_by text,
    summary text,
    applied_ts timestamp without time zone
);
CREATE TABLE metadata.gss_execution (
    execution_id text NOT NULL,
    group_name text,
    request_json text,
    git_sha text,
    config_hash text,
    start_ts timestamp without time zone
);
CREATE TABLE metadata.gss_lock (
    pipeline_name text NOT NULL,
    dataset text NOT NULL,
    lock_id text,
    kind text,
    run_id text,
    execution_id text,
    task_run_id text,
    request_json text,
    host text,
    pid integer,
    acquired_ts timestamp without time zone,
    heartbeat_ts timestamp without time zone
);
CREATE TABLE metadata.gss_lock_history (
    lock_id text NOT NULL,
    pipeline_name text,
    dataset text,
    kind text,
    run_id text,
    execution_id text,
    task_run_id text,
    released_by text,
    reason text,
    is_manual boolean,
    acquired_ts timestamp without time zone,
    released_ts timestamp without time zone
);
CREATE TABLE metadata.gss_owned_row (
    table_name text NOT NULL,
    key_json text NOT NULL,
    applied_json text
);
CREATE TABLE metadata.gss_pipeline (
    pipeline_name text NOT NULL,
    options_json text
);
CREATE TABLE metadata.gss_remote_run (
    launch_id text NOT NULL,
    pipeline_name text,
    dataset text,
    engine text,
    request_json text,
    remote_id text,
    remote_url text,
    state text,
    details_json text,
    launched_ts timestamp without time zone,
    settled_ts timestamp without time zone
);
CREATE TABLE metadata.gss_step (
    execution_id text NOT NULL,
    pipeline_name text NOT NULL,
    dataset text NOT NULL,
    status text,
    task_run_id text,
    message text
);
CREATE TABLE metadata.gss_task (
    task_run_id text NOT NULL,
    pipeline_name text,
    execution_id text,
    request_json text,
    input_fingerprint text,
    recovered_by text
);
CREATE TABLE metadata.gss_watermark_change (
    change_id text NOT NULL,
    pipeline_name text,
    dataset text,
    old_value text,
    new_value text,
    changed_by text,
    reason text,
    changed_ts timestamp without time zone
);
CREATE TABLE metadata.lineage (
    run_id text,
    task_name text,
    input_table text,
    output_table text,
    created_ts timestamp without time zone
);
CREATE TABLE metadata.pipeline_dependency (
    parent_pipeline text NOT NULL,
    parent_dataset text NOT NULL,
    child_pipeline text NOT NULL,
    child_dataset text NOT NULL,
    dependency_mode text,
    freshness_hours integer
);
CREATE TABLE metadata.pipeline_dependency_group (
    group_name text NOT NULL,
    pipeline_name text NOT NULL,
    dataset text NOT NULL,
    execution_order integer,
    is_active boolean,
    created_ts timestamp without time zone,
    updated_ts timestamp without time zone
);
CREATE TABLE metadata.pipeline_dependency_group_schedule (
    schedule_name text NOT NULL,
    group_name text,
    schedule_expr text,
    timezone text,
    is_active boolean,
    created_ts timestamp without time zone,
    updated_ts timestamp without time zone
);
CREATE TABLE metadata.pipeline_execution_config (
    pipeline_name text NOT NULL,
    medallion_layer text,
    execution_engine text,
    fabric_group_id text,
    fabric_pipeline_id text,
    databricks_workspace text,
    databricks_path text,
    execution_workspace_key text,
    execution_compute_key text,
    executable_path text,
    parameters_json text,
    is_active boolean,
    created_ts timestamp without time zone,
    updated_ts timestamp without time zone
);
CREATE TABLE metadata.run (
    run_id text NOT NULL,
    pipeline_name text,
    git_sha text,
    triggered_by text,
    trigger_type text,
    start_ts timestamp without time zone,
    end_ts timestamp without time zone,
    status text,
    sla_minutes integer,
    duration_ms bigint,
    spark_app_id text,
    load_mode text,
    scope text,
    date_from text,
    date_to text,
    watermark_policy text,
    runtime_parameters_json text,
    external_run_id text,
    external_run_url text,
    orchestrator_engine text,
    plan_hash text
);
CREATE TABLE metadata.schema_version (
    version text NOT NULL,
    applied_ts timestamp without time zone,
    description text,
    modified_tables text
);
CREATE TABLE metadata.task_run (
    task_run_id text NOT NULL,
    run_id text,
    task_name text,
    dataset text,
    start_ts timestamp without time zone,
    end_ts timestamp without time zone,
    status text,
    rows_in bigint,
    rows_out bigint,
    rows_inserted bigint,
    rows_updated bigint,
    rows_deleted bigint,
    target_rows_total bigint,
    duration_ms bigint,
    watermark_in text,
    watermark_out text,
    decision text,
    skip_reason text,
    reused_run_id text,
    reused_task_run_id text,
    load_mode text,
    scope text,
    date_from text,
    date_to text,
    runtime_parameters_json text,
    external_task_run_id text,
    task_key text,
    medallion_layer text,
    execution_engine text,
    notebook_path text
);
CREATE TABLE metadata.watermark_state (
    pipeline_name text NOT NULL,
    dataset text NOT NULL,
    last_watermark text,
    watermark_column text,
    watermark_type text,
    last_run_id text,
    updated_ts timestamp without time zone
);
INSERT INTO metadata.data_quality VALUES ('67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'orders', 'range_amount', 1, 0, 'QUARANTINED', '2025-03-01 08:00:05.713088');
INSERT INTO metadata.data_quality VALUES ('67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'deliveries', 'range_amount', 1, 0, 'QUARANTINED', '2025-03-01 08:00:05.815346');
INSERT INTO metadata.data_quality VALUES ('67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'events', 'range_amount', 1, 0, 'QUARANTINED', '2025-03-01 08:00:06.021207');
INSERT INTO metadata.data_quality VALUES ('67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'customers', 'range_amount', 1, 0, 'QUARANTINED', '2025-03-01 08:00:06.216232');
INSERT INTO metadata.data_quality VALUES ('67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'stock', 'range_amount', 1, 0, 'QUARANTINED', '2025-03-01 08:00:09.289234');
INSERT INTO metadata.data_quality VALUES ('67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'regions', 'range_amount', 1, 0, 'QUARANTINED', '2025-03-01 08:00:09.612689');
INSERT INTO metadata.data_quality VALUES ('381851bb-ae74-5dff-841a-68381788bdc0', 'price_total', 'not_null_total', 0, 0, 'PASSED', '2025-03-01 08:00:10.716476');
INSERT INTO metadata.data_quality VALUES ('ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'events', 'range_amount', 1, 0, 'QUARANTINED', '2025-03-02 09:00:04.741014');
INSERT INTO metadata.data_quality VALUES ('ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'deliveries', 'range_amount', 1, 0, 'QUARANTINED', '2025-03-02 09:00:04.747865');
INSERT INTO metadata.data_quality VALUES ('ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'customers', 'range_amount', 2, 0, 'QUARANTINED', '2025-03-02 09:00:04.85702');
INSERT INTO metadata.data_quality VALUES ('ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'orders', 'range_amount', 2, 0, 'QUARANTINED', '2025-03-02 09:00:04.968372');
INSERT INTO metadata.data_quality VALUES ('ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'regions', 'range_amount', 2, 0, 'QUARANTINED', '2025-03-02 09:00:06.121747');
INSERT INTO metadata.data_quality VALUES ('ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'stock', 'range_amount', 2, 0, 'QUARANTINED', '2025-03-02 09:00:06.259822');
INSERT INTO metadata.dataset_config VALUES ('ingest', 'regions', 'items', 'bronze.regions', NULL, NULL, NULL, '2025-03-01 07:00:00.69185');
INSERT INTO metadata.dataset_config VALUES ('ingest', 'stock', 'items', 'bronze.stock', NULL, NULL, NULL, '2025-03-01 07:00:00.69188');
INSERT INTO metadata.dataset_config VALUES ('ingest', 'deliveries', 'arrivals', 'bronze.deliveries', NULL, NULL, NULL, '2025-03-01 07:00:00.6919');
INSERT INTO metadata.dataset_config VALUES ('ingest', 'events', 'items', 'bronze.events', 'id', 'long', NULL, '2025-03-01 07:00:00.691918');
INSERT INTO metadata.dataset_config VALUES ('ingest', 'orders', 'items', 'bronze.orders', 'changed_at', 'timestamp', 'id', '2025-03-01 07:00:00.691935');
INSERT INTO metadata.dataset_config VALUES ('ingest', 'customers', 'items', 'bronze.customers', NULL, NULL, 'id', '2025-03-01 07:00:00.691952');
INSERT INTO metadata.dataset_config VALUES ('ingest', 'prices', NULL, 'bronze.prices', NULL, NULL, NULL, '2025-03-01 07:00:00.691973');
INSERT INTO metadata.dataset_config VALUES ('report', 'price_total', NULL, 'gold.price_total', NULL, NULL, NULL, '2025-03-01 07:00:00.692058');
INSERT INTO metadata.error_log VALUES ('6db39422-806b-47c1-b5c5-f19edd5c8462', '2e32160c-4bd2-516d-ad9f-d332aadbc4f7', 'events', 'LockLost', 'The lock on events (ingest) was released by operator@loader: its process was killed', 'gss_assets.errors.LockLost: The lock on events (ingest) was released by operator@loader: its process was killed
', '2025-03-03 12:00:00.82159');
INSERT INTO metadata.error_log VALUES ('4ffe3000-6496-4c9d-a72b-6055f460f5b4', '2e32160c-4bd2-516d-ad9f-d332aadbc4f7', 'regions', 'LockLost', 'The lock on regions (ingest) was released by operator@loader: its process was killed', 'gss_assets.errors.LockLost: The lock on regions (ingest) was released by operator@loader: its process was killed
', '2025-03-03 13:00:00.755438');
INSERT INTO metadata.error_log VALUES ('25962384-82b1-4dbb-9e2d-054729de40d2', '2e32160c-4bd2-516d-ad9f-d332aadbc4f7', 'stock', 'LockLost', 'The lock on stock (ingest) was released by operator@loader: its process was killed', 'gss_assets.errors.LockLost: The lock on stock (ingest) was released by operator@loader: its process was killed
', '2025-03-03 14:00:00.8815');
INSERT INTO metadata.gss_asset_key VALUES ('bronze', 'customers', 'ingest', 'customers');
INSERT INTO metadata.gss_asset_key VALUES ('bronze', 'deliveries', 'ingest', 'deliveries');
INSERT INTO metadata.gss_asset_key VALUES ('bronze', 'events', 'ingest', 'events');
INSERT INTO metadata.gss_asset_key VALUES ('bronze', 'orders', 'ingest', 'orders');
INSERT INTO metadata.gss_asset_key VALUES ('bronze', 'prices', 'ingest', 'prices');
INSERT INTO metadata.gss_asset_key VALUES ('bronze', 'regions', 'ingest', 'regions');
INSERT INTO metadata.gss_asset_key VALUES ('bronze', 'stock', 'ingest', 'stock');
INSERT INTO metadata.gss_asset_key VALUES ('gold', 'price_total', 'report', 'price_total');
INSERT INTO metadata.gss_connection VALUES ('shop', '{"type": "sqlite", "url_env": "SHOP_URL"}', true, '2025-03-01 07:00:00.691833', '2025-03-01 07:00:00.691835');
INSERT INTO metadata.gss_dataset VALUES ('ingest', 'regions', '{"checks": [{"on_failure": "quarantine", "range": {"column": "amount", "min": 0}}], "parquet_date_fix": {"columns": ["due"], "cutoff_date": "1900-01-01"}, "source": {"connection": "shop"}}', NULL, true, '2025-03-01 07:00:00.691865', '2025-03-01 07:00:00.691867');
INSERT INTO metadata.gss_dataset VALUES ('ingest', 'stock', '{"checks": [{"on_failure": "quarantine", "range": {"column": "amount", "min": 0}}], "parquet_date_fix": {"columns": ["due"], "cutoff_date": "1900-01-01"}, "source": {"connection": "shop"}, "write": {"mode": "snapshot"}}', NULL, true, '2025-03-01 07:00:00.691888', '2025-03-01 07:00:00.691889');
INSERT INTO metadata.gss_dataset VALUES ('ingest', 'deliveries', '{"checks": [{"on_failure": "quarantine", "range": {"column": "amount", "min": 0}}], "parquet_date_fix": {"columns": ["due"], "cutoff_date": "1900-01-01"}, "source": {"connection": "shop"}, "write": {"mode": "append"}}', NULL, true, '2025-03-01 07:00:00.691908', '2025-03-01 07:00:00.69191');
INSERT INTO metadata.gss_dataset VALUES ('ingest', 'events', '{"checks": [{"on_failure": "quarantine", "range": {"column": "amount", "min": 0}}], "parquet_date_fix": {"columns": ["due"], "cutoff_date": "1900-01-01"}, "source": {"connection": "shop"}, "write": {"mode": "append"}}', NULL, true, '2025-03-01 07:00:00.691925', '2025-03-01 07:00:00.691927');
INSERT INTO metadata.gss_dataset VALUES ('ingest', 'orders', '{"checks": [{"on_failure": "quarantine", "range": {"column": "amount", "min": 0}}], "parquet_date_fix": {"columns": ["due"], "cutoff_date": "1900-01-01"}, "source": {"connection": "shop"}, "watermark": {"lookback_minutes": 10}, "write": {"mode": "merge"}}', NULL, true, '2025-03-01 07:00:00.691942', '2025-03-01 07:00:00.691943');
INSERT INTO metadata.gss_dataset VALUES ('ingest', 'customers', '{"checks": [{"on_failure": "quarantine", "range": {"column": "amount", "min": 0}}], "parquet_date_fix": {"columns": ["due"], "cutoff_date": "1900-01-01"}, "source": {"connection": "shop"}, "write": {"mode": "scd2"}}', NULL, true, '2025-03-01 07:00:00.691958', '2025-03-01 07:00:00.69196');
INSERT INTO metadata.gss_dataset VALUES ('ingest', 'prices', '{"source": {"file": "shop/prices", "locale": "es-AR", "schema": "code string, price decimal(10,2)"}, "write": {"mode": "append"}}', NULL, true, '2025-03-01 07:00:00.692048', '2025-03-01 07:00:00.692049');
INSERT INTO metadata.gss_dataset VALUES ('report', 'price_total', '{"checks": [{"not_null": ["total"]}], "skip_unchanged": true, "sql": "SELECT $currency AS currency, sum(price) AS total FROM bronze.prices"}', NULL, true, '2025-03-01 07:00:00.692065', '2025-03-01 07:00:00.692067');
INSERT INTO metadata.gss_deployment VALUES ('5150fb17-2101-4250-b625-1ab5ef775cb6', '0123456789abcdef0123456789abcdef01234567', '36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4', 'operator@loader', '12 added, 0 changed, 0 dropped', '2025-03-01 07:00:00.699055');
INSERT INTO metadata.gss_execution VALUES ('8eb1932f-7e60-4877-9d05-518ac4efa11c', 'daily', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-01", "window": null}', '0123456789abcdef0123456789abcdef01234567', '36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4', '2025-03-01 08:00:02.768719');
INSERT INTO metadata.gss_execution VALUES ('446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', 'daily', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-02", "window": null}', '0123456789abcdef0123456789abcdef01234567', '36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4', '2025-03-02 09:00:02.514614');
INSERT INTO metadata.gss_execution VALUES ('e07d5c9f-3113-4b1f-9d57-6f8ba7d378a6', 'daily', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}', '0123456789abcdef0123456789abcdef01234567', '36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4', '2025-03-03 10:00:01.922117');
INSERT INTO metadata.gss_execution VALUES ('aabeab75-a1f1-4608-95b0-cd39aa25ca0f', 'daily', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}', '0123456789abcdef0123456789abcdef01234567', '36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4', '2025-03-03 15:00:02.153521');
INSERT INTO metadata.gss_lock VALUES ('ingest', 'orders', '996785a4-74d3-42ab-b559-8b4a88bce80a', 'step', '417cd72b-41f9-5589-a4d9-f18eaf9d4c34', 'aabeab75-a1f1-4608-95b0-cd39aa25ca0f', '4c85b141-eeea-4f5d-9086-38f525313b30', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}', 'loader', 6527, '2025-03-03 15:00:02.208209', '2025-03-03 15:00:03.848715');
INSERT INTO metadata.gss_lock VALUES ('ingest', 'deliveries', 'dd06abbe-1bcf-4101-aa9d-9801811b0a98', 'step', '417cd72b-41f9-5589-a4d9-f18eaf9d4c34', 'aabeab75-a1f1-4608-95b0-cd39aa25ca0f', '59007f90-d3af-425e-9622-51170424e608', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}', 'loader', 6527, '2025-03-03 15:00:02.181634', '2025-03-03 15:00:03.865931');
INSERT INTO metadata.gss_lock VALUES ('ingest', 'customers', '1738e509-a8db-4f5b-95a4-63eab6376121', 'step', '417cd72b-41f9-5589-a4d9-f18eaf9d4c34', 'aabeab75-a1f1-4608-95b0-cd39aa25ca0f', '6142a879-3620-49c1-a1c5-c3a26e927198', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}', 'loader', 6527, '2025-03-03 15:00:02.208132', '2025-03-03 15:00:03.927993');
INSERT INTO metadata.gss_lock_history VALUES ('0426cd22-3da1-4e1d-a7d4-74cfbe48cf88', 'ingest', 'orders', 'step', '67a47d6b-050e-57c7-86e7-aabf8b0aa048', '8eb1932f-7e60-4877-9d05-518ac4efa11c', '80cadb37-5f4d-4b3e-89fb-3c7641d50360', 'owner', 'the load ended', false, '2025-03-01 08:00:02.971194', '2025-03-01 08:00:05.780329');
INSERT INTO metadata.gss_lock_history VALUES ('addcb8f1-2a9c-4541-93c1-b5418132c44a', 'ingest', 'deliveries', 'step', '67a47d6b-050e-57c7-86e7-aabf8b0aa048', '8eb1932f-7e60-4877-9d05-518ac4efa11c', '953a133d-cee5-4d5d-a49b-362cae01df4e', 'owner', 'the load ended', false, '2025-03-01 08:00:02.874093', '2025-03-01 08:00:05.860725');
INSERT INTO metadata.gss_lock_history VALUES ('bd9d8a84-54ee-4861-9692-3d58262cb6aa', 'ingest', 'events', 'step', '67a47d6b-050e-57c7-86e7-aabf8b0aa048', '8eb1932f-7e60-4877-9d05-518ac4efa11c', '69a90eed-d6dc-4a14-9a55-4162dc32f934', 'owner', 'the load ended', false, '2025-03-01 08:00:02.968165', '2025-03-01 08:00:06.068051');
INSERT INTO metadata.gss_lock_history VALUES ('002e3bf8-d6f4-40a7-971b-741a97727ea0', 'ingest', 'customers', 'step', '67a47d6b-050e-57c7-86e7-aabf8b0aa048', '8eb1932f-7e60-4877-9d05-518ac4efa11c', 'ebd8e904-cfd9-46f4-a02d-467a55265b2e', 'owner', 'the load ended', false, '2025-03-01 08:00:02.771307', '2025-03-01 08:00:06.405249');
INSERT INTO metadata.gss_lock_history VALUES ('c382564e-3ea0-48cf-bf43-f65a7cb4552a', 'ingest', 'stock', 'step', '67a47d6b-050e-57c7-86e7-aabf8b0aa048', '8eb1932f-7e60-4877-9d05-518ac4efa11c', 'de72df16-2293-4dd1-8733-d1dc031a8260', 'owner', 'the load ended', false, '2025-03-01 08:00:08.236966', '2025-03-01 08:00:09.307129');
INSERT INTO metadata.gss_lock_history VALUES ('45a7c2a2-a4db-4673-b121-3f136270d16f', 'ingest', 'regions', 'step', '67a47d6b-050e-57c7-86e7-aabf8b0aa048', '8eb1932f-7e60-4877-9d05-518ac4efa11c', 'a5ceac9a-8bbf-40e1-9fce-012e4334b871', 'owner', 'the load ended', false, '2025-03-01 08:00:08.419534', '2025-03-01 08:00:09.65165');
INSERT INTO metadata.gss_lock_history VALUES ('3b834b71-f551-47c2-80fc-4264d61ce5b7', 'ingest', 'prices', 'step', '67a47d6b-050e-57c7-86e7-aabf8b0aa048', '8eb1932f-7e60-4877-9d05-518ac4efa11c', '31983768-86ea-4e8d-b413-1cdc16ca3c22', 'owner', 'the load ended', false, '2025-03-01 08:00:07.992416', '2025-03-01 08:00:09.77862');
INSERT INTO metadata.gss_lock_history VALUES ('ea223fe1-8ecc-4e08-9b2b-a4e065946ee8', 'report', 'price_total', 'step', '381851bb-ae74-5dff-841a-68381788bdc0', '8eb1932f-7e60-4877-9d05-518ac4efa11c', 'f070cb0b-dcd9-4df5-8e8d-19f5b91e6b34', 'owner', 'the load ended', false, '2025-03-01 08:00:10.439493', '2025-03-01 08:00:10.719788');
INSERT INTO metadata.gss_lock_history VALUES ('92f4de31-6cdb-4a94-8425-ee0d4f633902', 'ingest', 'events', 'step', 'ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', '446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', '4fae4684-4394-4f59-ba36-13512d8345a1', 'owner', 'the load ended', false, '2025-03-02 09:00:02.587163', '2025-03-02 09:00:04.822917');
INSERT INTO metadata.gss_lock_history VALUES ('9ccd1957-7b88-4be1-9cbb-27ee3eff37c7', 'ingest', 'deliveries', 'step', 'ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', '446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', '7d4b04ee-8ae5-4e35-9dac-d18c5123aa74', 'owner', 'the load ended', false, '2025-03-02 09:00:02.569493', '2025-03-02 09:00:04.877289');
INSERT INTO metadata.gss_lock_history VALUES ('99b7c53a-985f-4bdf-9f5a-a804a6d210ce', 'ingest', 'customers', 'step', 'ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', '446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', '93594da0-8e9a-44a7-b643-076dda98d111', 'owner', 'the load ended', false, '2025-03-02 09:00:02.563998', '2025-03-02 09:00:04.958302');
INSERT INTO metadata.gss_lock_history VALUES ('27788ed6-39dc-477b-b85e-d4f483389650', 'ingest', 'orders', 'step', 'ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', '446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', '5ec225ca-8a90-4bd6-bdb3-50aad70eb7e3', 'owner', 'the load ended', false, '2025-03-02 09:00:02.681541', '2025-03-02 09:00:04.987504');
INSERT INTO metadata.gss_lock_history VALUES ('b507ca60-8ea1-472f-95f1-3651690843e5', 'ingest', 'prices', 'step', 'ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', '446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', 'a5a07938-339b-40d8-abba-f7bfed4a14e1', 'owner', 'the load ended', false, '2025-03-02 09:00:05.394886', '2025-03-02 09:00:05.951609');
INSERT INTO metadata.gss_lock_history VALUES ('ab7884da-89b5-4bc9-b85f-7e13f9f37334', 'ingest', 'regions', 'step', 'ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', '446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', '507d6e0e-95c0-4c69-a12f-c546f067aedd', 'owner', 'the load ended', false, '2025-03-02 09:00:05.414278', '2025-03-02 09:00:06.178625');
INSERT INTO metadata.gss_lock_history VALUES ('803ac0d1-a78d-43a9-bf45-51a649b2ca06', 'ingest', 'stock', 'step', 'ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', '446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', '317702d1-6f9f-47df-9ba5-9b643876d504', 'owner', 'the load ended', false, '2025-03-02 09:00:05.741498', '2025-03-02 09:00:06.345763');
INSERT INTO metadata.gss_lock_history VALUES ('7554f9e7-141d-44f9-bf0e-c49480f4301c', 'report', 'price_total', 'step', 'eb117074-5932-5356-899b-817bf710a552', '446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', '5f7ee236-9623-4147-90b8-9846b8d963f9', 'owner', 'the load ended', false, '2025-03-02 09:00:06.141615', '2025-03-02 09:00:06.954408');
INSERT INTO metadata.gss_lock_history VALUES ('1258a728-3eb7-47f8-adb4-f969f7d1c265', 'ingest', 'events', 'step', '2e32160c-4bd2-516d-ad9f-d332aadbc4f7', 'e07d5c9f-3113-4b1f-9d57-6f8ba7d378a6', '5f2e9c2d-029c-4771-88d0-1b662bcff294', 'operator@loader', 'its process was killed', true, '2025-03-03 10:00:01.96171', '2025-03-03 12:00:00.815001');
INSERT INTO metadata.gss_lock_history VALUES ('1f6cd61c-85ef-44fb-8c4b-faacbfab380d', 'ingest', 'regions', 'step', '2e32160c-4bd2-516d-ad9f-d332aadbc4f7', 'e07d5c9f-3113-4b1f-9d57-6f8ba7d378a6', '3b5d0b35-5be7-47cd-9568-24ff69e9a043', 'operator@loader', 'its process was killed', true, '2025-03-03 10:00:01.952446', '2025-03-03 13:00:00.748096');
INSERT INTO metadata.gss_lock_history VALUES ('91127012-09ad-433b-9e87-8ae40eda3902', 'ingest', 'stock', 'step', '2e32160c-4bd2-516d-ad9f-d332aadbc4f7', 'e07d5c9f-3113-4b1f-9d57-6f8ba7d378a6', '5c9ace03-57a9-4036-8288-0aea556ece6e', 'operator@loader', 'its process was killed', true, '2025-03-03 10:00:01.970787', '2025-03-03 14:00:00.872754');
INSERT INTO metadata.gss_owned_row VALUES ('pipeline_execution_config', '["ingest"]', '{"dropped": false, "row": {"execution_engine": "local", "is_active": true, "medallion_layer": "bronze", "pipeline_name": "ingest"}}');
INSERT INTO metadata.gss_owned_row VALUES ('pipeline_execution_config', '["report"]', '{"dropped": false, "row": {"execution_engine": "local", "is_active": true, "medallion_layer": "gold", "parameters_json": "{\"currency\": \"ARS\"}", "pipeline_name": "report"}}');
INSERT INTO metadata.gss_owned_row VALUES ('gss_connection', '["shop"]', '{"dropped": false, "row": {"connection_key": "shop", "is_active": true, "spec_json": "{\"type\": \"sqlite\", \"url_env\": \"SHOP_URL\"}"}}');
INSERT INTO metadata.gss_owned_row VALUES ('dataset_config', '["ingest", "regions"]', '{"dropped": false, "row": {"dataset": "regions", "pipeline_name": "ingest", "source_table": "items", "target_table": "bronze.regions"}}');
INSERT INTO metadata.gss_owned_row VALUES ('gss_dataset', '["ingest", "regions"]', '{"dropped": false, "row": {"dataset": "regions", "is_active": true, "pipeline_name": "ingest", "spec_json": "{\"checks\": [{\"on_failure\": \"quarantine\", \"range\": {\"column\": \"amount\", \"min\": 0}}], \"parquet_date_fix\": {\"columns\": [\"due\"], \"cutoff_date\": \"1900-01-01\"}, \"source\": {\"connection\": \"shop\"}}"}}');
INSERT INTO metadata.gss_owned_row VALUES ('dataset_config', '["ingest", "stock"]', '{"dropped": false, "row": {"dataset": "stock", "pipeline_name": "ingest", "source_table": "items", "target_table": "bronze.stock"}}');
INSERT INTO metadata.gss_owned_row VALUES ('gss_dataset', '["ingest", "stock"]', '{"dropped": false, "row": {"dataset": "stock", "is_active": true, "pipeline_name": "ingest", "spec_json": "{\"checks\": [{\"on_failure\": \"quarantine\", \"range\": {\"column\": \"amount\", \"min\": 0}}], \"parquet_date_fix\": {\"columns\": [\"due\"], \"cutoff_date\": \"1900-01-01\"}, \"source\": {\"connection\": \"shop\"}, \"write\": {\"mode\": \"snapshot\"}}"}}');
INSERT INTO metadata.gss_owned_row VALUES ('dataset_config', '["ingest", "deliveries"]', '{"dropped": false, "row": {"dataset": "deliveries", "pipeline_name": "ingest", "source_table": "arrivals", "target_table": "bronze.deliveries"}}');
INSERT INTO metadata.gss_owned_row VALUES ('gss_dataset', '["ingest", "deliveries"]', '{"dropped": false, "row": {"dataset": "deliveries", "is_active": true, "pipeline_name": "ingest", "spec_json": "{\"checks\": [{\"on_failure\": \"quarantine\", \"range\": {\"column\": \"amount\", \"min\": 0}}], \"parquet_date_fix\": {\"columns\": [\"due\"], \"cutoff_date\": \"1900-01-01\"}, \"source\": {\"connection\": \"shop\"}, \"write\": {\"mode\": \"append\"}}"}}');
INSERT INTO metadata.gss_owned_row VALUES ('dataset_config', '["ingest", "events"]', '{"dropped": false, "row": {"dataset": "events", "pipeline_name": "ingest", "source_table": "items", "target_table": "bronze.events", "watermark_column": "id", "watermark_type": "long"}}');
INSERT INTO metadata.gss_owned_row VALUES ('gss_dataset', '["ingest", "events"]', '{"dropped": false, "row": {"dataset": "events", "is_active": true, "pipeline_name": "ingest", "spec_json": "{\"checks\": [{\"on_failure\": \"quarantine\", \"range\": {\"column\": \"amount\", \"min\": 0}}], \"parquet_date_fix\": {\"columns\": [\"due\"], \"cutoff_date\": \"1900-01-01\"}, \"source\": {\"connection\": \"shop\"}, \"write\": {\"mode\": \"append\"}}"}}');
INSERT INTO metadata.gss_owned_row VALUES ('dataset_config', '["ingest", "orders"]', '{"dropped": false, "row": {"dataset": "orders", "merge_keys": "id", "pipeline_name": "ingest", "source_table": "items", "target_table": "bronze.orders", "watermark_column": "changed_at", "watermark_type": "timestamp"}}');
INSERT INTO metadata.gss_owned_row VALUES ('gss_dataset', '["ingest", "orders"]', '{"dropped": false, "row": {"dataset": "orders", "is_active": true, "pipeline_name": "ingest", "spec_json": "{\"checks\": [{\"on_failure\": \"quarantine\", \"range\": {\"column\": \"amount\", \"min\": 0}}], \"parquet_date_fix\": {\"columns\": [\"due\"], \"cutoff_date\": \"1900-01-01\"}, \"source\": {\"connection\": \"shop\"}, \"watermark\": {\"lookback_minutes\": 10}, \"write\": {\"mode\": \"merge\"}}"}}');
INSERT INTO metadata.gss_owned_row VALUES ('dataset_config', '["ingest", "customers"]', '{"dropped": false, "row": {"dataset": "customers", "merge_keys": "id", "pipeline_name": "ingest", "source_table": "items", "target_table": "bronze.customers"}}');
INSERT INTO metadata.gss_owned_row VALUES ('gss_dataset', '["ingest", "customers"]', '{"dropped": false, "row": {"dataset": "customers", "is_active": true, "pipeline_name": "ingest", "spec_json": "{\"checks\": [{\"on_failure\": \"quarantine\", \"range\": {\"column\": \"amount\", \"min\": 0}}], \"parquet_date_fix\": {\"columns\": [\"due\"], \"cutoff_date\": \"1900-01-01\"}, \"source\": {\"connection\": \"shop\"}, \"write\": {\"mode\": \"scd2\"}}"}}');
INSERT INTO metadata.gss_owned_row VALUES ('dataset_config', '["ingest", "prices"]', '{"dropped": false, "row": {"dataset": "prices", "pipeline_name": "ingest", "target_table": "bronze.prices"}}');
INSERT INTO metadata.gss_owned_row VALUES ('gss_dataset', '["ingest", "prices"]', '{"dropped": false, "row": {"dataset": "prices", "is_active": true, "pipeline_name": "ingest", "spec_json": "{\"source\": {\"file\": \"shop/prices\", \"locale\": \"es-AR\", \"schema\": \"code string, price decimal(10,2)\"}, \"write\": {\"mode\": \"append\"}}"}}');
INSERT INTO metadata.gss_owned_row VALUES ('dataset_config', '["report", "price_total"]', '{"dropped": false, "row": {"dataset": "price_total", "pipeline_name": "report", "target_table": "gold.price_total"}}');
INSERT INTO metadata.gss_owned_row VALUES ('gss_dataset', '["report", "price_total"]', '{"dropped": false, "row": {"dataset": "price_total", "is_active": true, "pipeline_name": "report", "spec_json": "{\"checks\": [{\"not_null\": [\"total\"]}], \"skip_unchanged\": true, \"sql\": \"SELECT $currency AS currency, sum(price) AS total FROM bronze.prices\"}"}}');
INSERT INTO metadata.gss_owned_row VALUES ('pipeline_dependency_group', '["daily", "ingest", ""]', '{"dropped": false, "row": {"dataset": "", "group_name": "daily", "is_active": true, "pipeline_name": "ingest"}}');
INSERT INTO metadata.gss_owned_row VALUES ('pipeline_dependency_group', '["daily", "report", ""]', '{"dropped": false, "row": {"dataset": "", "group_name": "daily", "is_active": true, "pipeline_name": "report"}}');
INSERT INTO metadata.gss_owned_row VALUES ('pipeline_dependency', '["ingest", "prices", "report", "price_total"]', '{"dropped": false, "row": {"child_dataset": "price_total", "child_pipeline": "report", "dependency_mode": "hard", "parent_dataset": "prices", "parent_pipeline": "ingest"}}');
INSERT INTO metadata.gss_step VALUES ('8eb1932f-7e60-4877-9d05-518ac4efa11c', 'ingest', 'orders', 'SUCCESS', '80cadb37-5f4d-4b3e-89fb-3c7641d50360', NULL);
INSERT INTO metadata.gss_step VALUES ('8eb1932f-7e60-4877-9d05-518ac4efa11c', 'ingest', 'deliveries', 'SUCCESS', '953a133d-cee5-4d5d-a49b-362cae01df4e', NULL);
INSERT INTO metadata.gss_step VALUES ('8eb1932f-7e60-4877-9d05-518ac4efa11c', 'ingest', 'events', 'SUCCESS', '69a90eed-d6dc-4a14-9a55-4162dc32f934', NULL);
INSERT INTO metadata.gss_step VALUES ('8eb1932f-7e60-4877-9d05-518ac4efa11c', 'ingest', 'customers', 'SUCCESS', 'ebd8e904-cfd9-46f4-a02d-467a55265b2e', NULL);
INSERT INTO metadata.gss_step VALUES ('8eb1932f-7e60-4877-9d05-518ac4efa11c', 'ingest', 'stock', 'SUCCESS', 'de72df16-2293-4dd1-8733-d1dc031a8260', NULL);
INSERT INTO metadata.gss_step VALUES ('8eb1932f-7e60-4877-9d05-518ac4efa11c', 'ingest', 'regions', 'SUCCESS', 'a5ceac9a-8bbf-40e1-9fce-012e4334b871', NULL);
INSERT INTO metadata.gss_step VALUES ('8eb1932f-7e60-4877-9d05-518ac4efa11c', 'ingest', 'prices', 'SUCCESS', '31983768-86ea-4e8d-b413-1cdc16ca3c22', NULL);
INSERT INTO metadata.gss_step VALUES ('8eb1932f-7e60-4877-9d05-518ac4efa11c', 'report', 'price_total', 'SUCCESS', 'f070cb0b-dcd9-4df5-8e8d-19f5b91e6b34', NULL);
INSERT INTO metadata.gss_step VALUES ('446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', 'ingest', 'events', 'SUCCESS', '4fae4684-4394-4f59-ba36-13512d8345a1', NULL);
INSERT INTO metadata.gss_step VALUES ('446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', 'ingest', 'deliveries', 'SUCCESS', '7d4b04ee-8ae5-4e35-9dac-d18c5123aa74', NULL);
INSERT INTO metadata.gss_step VALUES ('446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', 'ingest', 'customers', 'SUCCESS', '93594da0-8e9a-44a7-b643-076dda98d111', NULL);
INSERT INTO metadata.gss_step VALUES ('446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', 'ingest', 'orders', 'SUCCESS', '5ec225ca-8a90-4bd6-bdb3-50aad70eb7e3', NULL);
INSERT INTO metadata.gss_step VALUES ('446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', 'ingest', 'prices', 'SKIPPED', 'a5a07938-339b-40d8-abba-f7bfed4a14e1', 'This file was appended by the last load.');
INSERT INTO metadata.gss_step VALUES ('446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', 'ingest', 'regions', 'SUCCESS', '507d6e0e-95c0-4c69-a12f-c546f067aedd', NULL);
INSERT INTO metadata.gss_step VALUES ('446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', 'ingest', 'stock', 'SUCCESS', '317702d1-6f9f-47df-9ba5-9b643876d504', NULL);
INSERT INTO metadata.gss_step VALUES ('446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', 'report', 'price_total', 'SKIPPED', '5f7ee236-9623-4147-90b8-9846b8d963f9', 'The query and its inputs are those of the last load.');
INSERT INTO metadata.gss_step VALUES ('e07d5c9f-3113-4b1f-9d57-6f8ba7d378a6', 'ingest', 'events', 'FAILED', '5f2e9c2d-029c-4771-88d0-1b662bcff294', 'The lock on events (ingest) was released by operator@loader: its process was killed');
INSERT INTO metadata.gss_step VALUES ('e07d5c9f-3113-4b1f-9d57-6f8ba7d378a6', 'ingest', 'regions', 'FAILED', '3b5d0b35-5be7-47cd-9568-24ff69e9a043', 'The lock on regions (ingest) was released by operator@loader: its process was killed');
INSERT INTO metadata.gss_step VALUES ('e07d5c9f-3113-4b1f-9d57-6f8ba7d378a6', 'ingest', 'stock', 'FAILED', '5c9ace03-57a9-4036-8288-0aea556ece6e', 'The lock on stock (ingest) was released by operator@loader: its process was killed');
INSERT INTO metadata.gss_step VALUES ('aabeab75-a1f1-4608-95b0-cd39aa25ca0f', 'ingest', 'customers', 'PENDING', NULL, NULL);
INSERT INTO metadata.gss_step VALUES ('aabeab75-a1f1-4608-95b0-cd39aa25ca0f', 'ingest', 'deliveries', 'PENDING', NULL, NULL);
INSERT INTO metadata.gss_step VALUES ('aabeab75-a1f1-4608-95b0-cd39aa25ca0f', 'ingest', 'orders', 'PENDING', NULL, NULL);
INSERT INTO metadata.gss_task VALUES ('ebd8e904-cfd9-46f4-a02d-467a55265b2e', 'ingest', '8eb1932f-7e60-4877-9d05-518ac4efa11c', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-01", "window": null}', NULL, NULL);
INSERT INTO metadata.gss_task VALUES ('953a133d-cee5-4d5d-a49b-362cae01df4e', 'ingest', '8eb1932f-7e60-4877-9d05-518ac4efa11c', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-01", "window": null}', NULL, NULL);
INSERT INTO metadata.gss_task VALUES ('69a90eed-d6dc-4a14-9a55-4162dc32f934', 'ingest', '8eb1932f-7e60-4877-9d05-518ac4efa11c', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-01", "window": null}', NULL, NULL);
INSERT INTO metadata.gss_task VALUES ('80cadb37-5f4d-4b3e-89fb-3c7641d50360', 'ingest', '8eb1932f-7e60-4877-9d05-518ac4efa11c', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-01", "window": null}', NULL, NULL);
INSERT INTO metadata.gss_task VALUES ('de72df16-2293-4dd1-8733-d1dc031a8260', 'ingest', '8eb1932f-7e60-4877-9d05-518ac4efa11c', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-01", "window": null}', NULL, NULL);
INSERT INTO metadata.gss_task VALUES ('a5ceac9a-8bbf-40e1-9fce-012e4334b871', 'ingest', '8eb1932f-7e60-4877-9d05-518ac4efa11c', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-01", "window": null}', NULL, NULL);
INSERT INTO metadata.gss_task VALUES ('31983768-86ea-4e8d-b413-1cdc16ca3c22', 'ingest', '8eb1932f-7e60-4877-9d05-518ac4efa11c', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-01", "window": null}', 'f2c9b2093a9d3e5fb2e1f7dc619f194a56bf73d6cb5756e258ed855f6926ee88', NULL);
INSERT INTO metadata.gss_task VALUES ('f070cb0b-dcd9-4df5-8e8d-19f5b91e6b34', 'report', '8eb1932f-7e60-4877-9d05-518ac4efa11c', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-01", "window": null}', 'fb143a4a6febd12b413125d1a5cb5c6e4382078ba1410ef833308b0e34a8a855', NULL);
INSERT INTO metadata.gss_task VALUES ('4fae4684-4394-4f59-ba36-13512d8345a1', 'ingest', '446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-02", "window": null}', NULL, NULL);
INSERT INTO metadata.gss_task VALUES ('7d4b04ee-8ae5-4e35-9dac-d18c5123aa74', 'ingest', '446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-02", "window": null}', NULL, NULL);
INSERT INTO metadata.gss_task VALUES ('93594da0-8e9a-44a7-b643-076dda98d111', 'ingest', '446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-02", "window": null}', NULL, NULL);
INSERT INTO metadata.gss_task VALUES ('5ec225ca-8a90-4bd6-bdb3-50aad70eb7e3', 'ingest', '446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-02", "window": null}', NULL, NULL);
INSERT INTO metadata.gss_task VALUES ('507d6e0e-95c0-4c69-a12f-c546f067aedd', 'ingest', '446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-02", "window": null}', NULL, NULL);
INSERT INTO metadata.gss_task VALUES ('317702d1-6f9f-47df-9ba5-9b643876d504', 'ingest', '446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-02", "window": null}', NULL, NULL);
INSERT INTO metadata.gss_task VALUES ('a5a07938-339b-40d8-abba-f7bfed4a14e1', 'ingest', '446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-02", "window": null}', 'f2c9b2093a9d3e5fb2e1f7dc619f194a56bf73d6cb5756e258ed855f6926ee88', NULL);
INSERT INTO metadata.gss_task VALUES ('5f7ee236-9623-4147-90b8-9846b8d963f9', 'report', '446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-02", "window": null}', 'fb143a4a6febd12b413125d1a5cb5c6e4382078ba1410ef833308b0e34a8a855', NULL);
INSERT INTO metadata.gss_task VALUES ('5c9ace03-57a9-4036-8288-0aea556ece6e', 'ingest', 'e07d5c9f-3113-4b1f-9d57-6f8ba7d378a6', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}', NULL, NULL);
INSERT INTO metadata.gss_task VALUES ('5f2e9c2d-029c-4771-88d0-1b662bcff294', 'ingest', 'e07d5c9f-3113-4b1f-9d57-6f8ba7d378a6', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}', NULL, NULL);
INSERT INTO metadata.gss_task VALUES ('3b5d0b35-5be7-47cd-9568-24ff69e9a043', 'ingest', 'e07d5c9f-3113-4b1f-9d57-6f8ba7d378a6', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}', NULL, NULL);
INSERT INTO metadata.gss_task VALUES ('6142a879-3620-49c1-a1c5-c3a26e927198', 'ingest', 'aabeab75-a1f1-4608-95b0-cd39aa25ca0f', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}', NULL, NULL);
INSERT INTO metadata.gss_task VALUES ('59007f90-d3af-425e-9622-51170424e608', 'ingest', 'aabeab75-a1f1-4608-95b0-cd39aa25ca0f', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}', NULL, NULL);
INSERT INTO metadata.gss_task VALUES ('4c85b141-eeea-4f5d-9086-38f525313b30', 'ingest', 'aabeab75-a1f1-4608-95b0-cd39aa25ca0f', '{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}', NULL, NULL);
INSERT INTO metadata.lineage VALUES ('67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'orders', 'shop.items', 'bronze.orders', '2025-03-01 08:00:05.705984');
INSERT INTO metadata.lineage VALUES ('67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'deliveries', 'shop.arrivals', 'bronze.deliveries', '2025-03-01 08:00:05.81477');
INSERT INTO metadata.lineage VALUES ('67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'events', 'shop.items', 'bronze.events', '2025-03-01 08:00:06.020465');
INSERT INTO metadata.lineage VALUES ('67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'customers', 'shop.items', 'bronze.customers', '2025-03-01 08:00:06.215802');
INSERT INTO metadata.lineage VALUES ('67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'stock', 'shop.items', 'bronze.stock', '2025-03-01 08:00:09.260561');
INSERT INTO metadata.lineage VALUES ('67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'regions', 'shop.items', 'bronze.regions', '2025-03-01 08:00:09.61236');
INSERT INTO metadata.lineage VALUES ('67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'prices', 'prices_v1.csv sha256:c5bbc620e760c4c023e23f2094eae711f1afae3e44a2793b4b7218b17d921abd', 'bronze.prices', '2025-03-01 08:00:09.682381');
INSERT INTO metadata.lineage VALUES ('381851bb-ae74-5dff-841a-68381788bdc0', 'price_total', 'bronze.prices', 'gold.price_total', '2025-03-01 08:00:10.716179');
INSERT INTO metadata.lineage VALUES ('ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'events', 'shop.items', 'bronze.events', '2025-03-02 09:00:04.723165');
INSERT INTO metadata.lineage VALUES ('ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'deliveries', 'shop.arrivals', 'bronze.deliveries', '2025-03-02 09:00:04.718523');
INSERT INTO metadata.lineage VALUES ('ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'customers', 'shop.items', 'bronze.customers', '2025-03-02 09:00:04.851766');
INSERT INTO metadata.lineage VALUES ('ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'orders', 'shop.items', 'bronze.orders', '2025-03-02 09:00:04.964287');
INSERT INTO metadata.lineage VALUES ('ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'prices', 'prices_v1.csv sha256:c5bbc620e760c4c023e23f2094eae711f1afae3e44a2793b4b7218b17d921abd', NULL, '2025-03-02 09:00:05.929319');
INSERT INTO metadata.lineage VALUES ('ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'regions', 'shop.items', 'bronze.regions', '2025-03-02 09:00:06.117544');
INSERT INTO metadata.lineage VALUES ('ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'stock', 'shop.items', 'bronze.stock', '2025-03-02 09:00:06.259507');
INSERT INTO metadata.lineage VALUES ('eb117074-5932-5356-899b-817bf710a552', 'price_total', 'bronze.prices', NULL, '2025-03-02 09:00:06.950864');
INSERT INTO metadata.pipeline_dependency VALUES ('ingest', 'prices', 'report', 'price_total', 'hard', NULL);
INSERT INTO metadata.pipeline_dependency_group VALUES ('daily', 'ingest', '', NULL, true, '2025-03-01 07:00:00.692076', '2025-03-01 07:00:00.692078');
INSERT INTO metadata.pipeline_dependency_group VALUES ('daily', 'report', '', NULL, true, '2025-03-01 07:00:00.692089', '2025-03-01 07:00:00.69209');
INSERT INTO metadata.pipeline_execution_config VALUES ('ingest', 'bronze', 'local', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true, '2025-03-01 07:00:00.691783', '2025-03-01 07:00:00.691795');
INSERT INTO metadata.pipeline_execution_config VALUES ('report', 'gold', 'local', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"currency": "ARS"}', true, '2025-03-01 07:00:00.69182', '2025-03-01 07:00:00.691821');
INSERT INTO metadata.run VALUES ('67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'ingest', '0123456789abcdef0123456789abcdef01234567', 'operator@loader', 'manual', '2025-03-01 08:00:02.876272', '2025-03-01 08:00:09.693532', 'SUCCESS', NULL, 6817, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '8eb1932f-7e60-4877-9d05-518ac4efa11c', NULL, 'dagster', '36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4');
INSERT INTO metadata.run VALUES ('381851bb-ae74-5dff-841a-68381788bdc0', 'report', '0123456789abcdef0123456789abcdef01234567', 'operator@loader', 'manual', '2025-03-01 08:00:10.478176', '2025-03-01 08:00:10.718907', 'SUCCESS', NULL, 241, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '8eb1932f-7e60-4877-9d05-518ac4efa11c', NULL, 'dagster', '36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4');
INSERT INTO metadata.run VALUES ('ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'ingest', '0123456789abcdef0123456789abcdef01234567', 'operator@loader', 'manual', '2025-03-02 09:00:02.664648', '2025-03-02 09:00:06.293708', 'SUCCESS', NULL, 3629, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', NULL, 'dagster', '36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4');
INSERT INTO metadata.run VALUES ('eb117074-5932-5356-899b-817bf710a552', 'report', '0123456789abcdef0123456789abcdef01234567', 'operator@loader', 'manual', '2025-03-02 09:00:06.227783', '2025-03-02 09:00:06.953551', 'SUCCESS', NULL, 726, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '446a71e3-b307-4f16-a9f6-24f1b6e8a4b2', NULL, 'dagster', '36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4');
INSERT INTO metadata.run VALUES ('2e32160c-4bd2-516d-ad9f-d332aadbc4f7', 'ingest', '0123456789abcdef0123456789abcdef01234567', 'operator@loader', 'manual', '2025-03-03 10:00:02.079791', '2025-03-03 14:00:00.890255', 'FAILED', NULL, 14398810, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'e07d5c9f-3113-4b1f-9d57-6f8ba7d378a6', NULL, 'dagster', '36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4');
INSERT INTO metadata.run VALUES ('417cd72b-41f9-5589-a4d9-f18eaf9d4c34', 'ingest', '0123456789abcdef0123456789abcdef01234567', 'operator@loader', 'manual', '2025-03-03 15:00:02.402145', NULL, 'RUNNING', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'aabeab75-a1f1-4608-95b0-cd39aa25ca0f', NULL, 'dagster', '36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4');
INSERT INTO metadata.schema_version VALUES ('gss-assets.1', '2025-03-01 06:00:00.601648', 'The tables of gss-bi-udfs, where missing', 'bronze_ingestion_config, connection_config, data_quality, dataset_config, dataset_execution_policy, error_log, execution_compute_config, lineage, pipeline_dependency, pipeline_dependency_group, pipeline_dependency_group_schedule, pipeline_execution_config, run, schema_version, task_run, watermark_state, execution_workspace_config');
INSERT INTO metadata.schema_version VALUES ('gss-assets.2', '2025-03-01 06:00:00.617869', 'Contracts, locks, executions and history indexes', 'gss_connection, gss_pipeline, gss_dataset, gss_owned_row, gss_deployment, gss_asset_key, gss_execution, gss_step, gss_task, gss_lock, gss_lock_history, gss_watermark_change, gss_alert, gss_remote_run');
INSERT INTO metadata.task_run VALUES ('80cadb37-5f4d-4b3e-89fb-3c7641d50360', '67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'orders', 'orders', '2025-03-01 08:00:03.351992', '2025-03-01 08:00:05.692058', 'SUCCESS', 3, 2, 2, 0, 0, 2, 2340, NULL, '2025-03-01T02:05:00', 'PROCESS', NULL, NULL, NULL, 'incremental', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('953a133d-cee5-4d5d-a49b-362cae01df4e', '67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'deliveries', 'deliveries', '2025-03-01 08:00:03.069625', '2025-03-01 08:00:05.811749', 'SUCCESS', 3, 2, 2, 0, 0, 2, 2742, NULL, NULL, 'PROCESS', NULL, NULL, NULL, 'full', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('69a90eed-d6dc-4a14-9a55-4162dc32f934', '67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'events', 'events', '2025-03-01 08:00:03.350116', '2025-03-01 08:00:06.018234', 'SUCCESS', 3, 2, 2, 0, 0, 2, 2668, NULL, '13', 'PROCESS', NULL, NULL, NULL, 'incremental', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('ebd8e904-cfd9-46f4-a02d-467a55265b2e', '67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'customers', 'customers', '2025-03-01 08:00:02.876217', '2025-03-01 08:00:06.214629', 'SUCCESS', 3, 2, 2, 0, 0, 2, 3338, NULL, NULL, 'PROCESS', NULL, NULL, NULL, 'full', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('de72df16-2293-4dd1-8733-d1dc031a8260', '67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'stock', 'stock', '2025-03-01 08:00:08.332947', '2025-03-01 08:00:09.257357', 'SUCCESS', 3, 2, 2, 0, 0, 2, 924, NULL, NULL, 'PROCESS', NULL, NULL, NULL, 'full', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('a5ceac9a-8bbf-40e1-9fce-012e4334b871', '67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'regions', 'regions', '2025-03-01 08:00:08.459009', '2025-03-01 08:00:09.610252', 'SUCCESS', 3, 2, 2, 0, 0, 2, 1151, NULL, NULL, 'PROCESS', NULL, NULL, NULL, 'full', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('31983768-86ea-4e8d-b413-1cdc16ca3c22', '67a47d6b-050e-57c7-86e7-aabf8b0aa048', 'prices', 'prices', '2025-03-01 08:00:08.190408', '2025-03-01 08:00:09.658877', 'SUCCESS', 2, 2, 2, 0, 0, 2, 1468, NULL, NULL, 'PROCESS', NULL, NULL, NULL, 'full', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('f070cb0b-dcd9-4df5-8e8d-19f5b91e6b34', '381851bb-ae74-5dff-841a-68381788bdc0', 'price_total', 'price_total', '2025-03-01 08:00:10.478112', '2025-03-01 08:00:10.714926', 'SUCCESS', 1, 1, 1, 0, 0, 1, 237, NULL, NULL, 'PROCESS', NULL, NULL, NULL, 'full', NULL, NULL, NULL, NULL, NULL, NULL, 'gold', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('7d4b04ee-8ae5-4e35-9dac-d18c5123aa74', 'ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'deliveries', 'deliveries', '2025-03-02 09:00:02.666784', '2025-03-02 09:00:04.706729', 'SUCCESS', 3, 2, 2, 0, 0, 4, 2040, NULL, NULL, 'PROCESS', NULL, NULL, NULL, 'full', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('4fae4684-4394-4f59-ba36-13512d8345a1', 'ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'events', 'events', '2025-03-02 09:00:02.664595', '2025-03-02 09:00:04.702598', 'SUCCESS', 3, 2, 2, 0, 0, 4, 2038, '13', '23', 'PROCESS', NULL, NULL, NULL, 'incremental', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('93594da0-8e9a-44a7-b643-076dda98d111', 'ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'customers', 'customers', '2025-03-02 09:00:02.695487', '2025-03-02 09:00:04.832466', 'SUCCESS', 6, 4, 3, 1, 0, 5, 2137, NULL, NULL, 'PROCESS', NULL, NULL, NULL, 'full', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('5ec225ca-8a90-4bd6-bdb3-50aad70eb7e3', 'ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'orders', 'orders', '2025-03-02 09:00:02.860827', '2025-03-02 09:00:04.940514', 'SUCCESS', 6, 3, 2, 1, 0, 4, 2080, '2025-03-01T02:05:00', '2025-03-02T02:05:00', 'PROCESS', NULL, NULL, NULL, 'incremental', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('a5a07938-339b-40d8-abba-f7bfed4a14e1', 'ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'prices', 'prices', '2025-03-02 09:00:05.421377', '2025-03-02 09:00:05.917776', 'SKIPPED', NULL, NULL, NULL, NULL, NULL, NULL, 496, NULL, NULL, 'SKIP_UNCHANGED', 'This file was appended by the last load.', '67a47d6b-050e-57c7-86e7-aabf8b0aa048', '31983768-86ea-4e8d-b413-1cdc16ca3c22', 'full', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('507d6e0e-95c0-4c69-a12f-c546f067aedd', 'ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'regions', 'regions', '2025-03-02 09:00:05.462915', '2025-03-02 09:00:06.110336', 'SUCCESS', 6, 4, 4, 0, 2, 4, 647, NULL, NULL, 'PROCESS', NULL, NULL, NULL, 'full', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('317702d1-6f9f-47df-9ba5-9b643876d504', 'ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', 'stock', 'stock', '2025-03-02 09:00:05.794091', '2025-03-02 09:00:06.258708', 'SUCCESS', 6, 4, 4, 0, 0, 6, 465, NULL, NULL, 'PROCESS', NULL, NULL, NULL, 'full', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('5f7ee236-9623-4147-90b8-9846b8d963f9', 'eb117074-5932-5356-899b-817bf710a552', 'price_total', 'price_total', '2025-03-02 09:00:06.227707', '2025-03-02 09:00:06.9495', 'SKIPPED', NULL, NULL, NULL, NULL, NULL, NULL, 722, NULL, NULL, 'SKIP_UNCHANGED', 'The query and its inputs are those of the last load.', '381851bb-ae74-5dff-841a-68381788bdc0', 'f070cb0b-dcd9-4df5-8e8d-19f5b91e6b34', 'full', NULL, NULL, NULL, NULL, NULL, NULL, 'gold', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('5f2e9c2d-029c-4771-88d0-1b662bcff294', '2e32160c-4bd2-516d-ad9f-d332aadbc4f7', 'events', 'events', '2025-03-03 10:00:02.104499', '2025-03-03 12:00:00.819684', 'FAILED', NULL, NULL, NULL, NULL, NULL, NULL, 7198715, NULL, NULL, 'PROCESS', NULL, NULL, NULL, 'incremental', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('3b5d0b35-5be7-47cd-9568-24ff69e9a043', '2e32160c-4bd2-516d-ad9f-d332aadbc4f7', 'regions', 'regions', '2025-03-03 10:00:02.139548', '2025-03-03 13:00:00.753419', 'FAILED', NULL, NULL, NULL, NULL, NULL, NULL, 10798614, NULL, NULL, 'PROCESS', NULL, NULL, NULL, 'full', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('5c9ace03-57a9-4036-8288-0aea556ece6e', '2e32160c-4bd2-516d-ad9f-d332aadbc4f7', 'stock', 'stock', '2025-03-03 10:00:02.079695', '2025-03-03 14:00:00.878903', 'FAILED', NULL, NULL, NULL, NULL, NULL, NULL, 14398799, NULL, NULL, 'PROCESS', NULL, NULL, NULL, 'full', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('6142a879-3620-49c1-a1c5-c3a26e927198', '417cd72b-41f9-5589-a4d9-f18eaf9d4c34', 'customers', 'customers', '2025-03-03 15:00:02.400905', NULL, 'RUNNING', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'PROCESS', NULL, NULL, NULL, 'full', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('59007f90-d3af-425e-9622-51170424e608', '417cd72b-41f9-5589-a4d9-f18eaf9d4c34', 'deliveries', 'deliveries', '2025-03-03 15:00:02.390741', NULL, 'RUNNING', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'PROCESS', NULL, NULL, NULL, 'full', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.task_run VALUES ('4c85b141-eeea-4f5d-9086-38f525313b30', '417cd72b-41f9-5589-a4d9-f18eaf9d4c34', 'orders', 'orders', '2025-03-03 15:00:02.429141', NULL, 'RUNNING', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'PROCESS', NULL, NULL, NULL, 'incremental', NULL, NULL, NULL, NULL, NULL, NULL, 'bronze', 'local', NULL);
INSERT INTO metadata.watermark_state VALUES ('ingest', 'events', '23', 'id', 'long', 'ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', '2025-03-02 09:00:04.654519');
INSERT INTO metadata.watermark_state VALUES ('ingest', 'orders', '2025-03-02T02:05:00', 'changed_at', 'timestamp', 'ee20bfaf-2a5b-58e0-b61d-b3b34ca218ce', '2025-03-02 09:00:04.926641');
ALTER TABLE ONLY metadata.bronze_ingestion_config
    ADD CONSTRAINT bronze_ingestion_config_pkey PRIMARY KEY (dataset);
ALTER TABLE ONLY metadata.connection_config
    ADD CONSTRAINT connection_config_pkey PRIMARY KEY (connection_key);
ALTER TABLE ONLY metadata.dataset_config
    ADD CONSTRAINT dataset_config_pkey PRIMARY KEY (pipeline_name, dataset);
ALTER TABLE ONLY metadata.dataset_execution_policy
    ADD CONSTRAINT dataset_execution_policy_pkey PRIMARY KEY (dataset);
ALTER TABLE ONLY metadata.error_log
    ADD CONSTRAINT error_log_pkey PRIMARY KEY (error_id);
ALTER TABLE ONLY metadata.execution_compute_config
    ADD CONSTRAINT execution_compute_config_pkey PRIMARY KEY (compute_key);
ALTER TABLE ONLY metadata.execution_workspace_config
    ADD CONSTRAINT execution_workspace_config_pkey PRIMARY KEY (workspace_key);
ALTER TABLE ONLY metadata.gss_alert
    ADD CONSTRAINT gss_alert_pkey PRIMARY KEY (alert_id);
ALTER TABLE ONLY metadata.gss_asset_key
    ADD CONSTRAINT gss_asset_key_pkey PRIMARY KEY (layer, name);
ALTER TABLE ONLY metadata.gss_connection
    ADD CONSTRAINT gss_connection_pkey PRIMARY KEY (connection_key);
ALTER TABLE ONLY metadata.gss_dataset
    ADD CONSTRAINT gss_dataset_pkey PRIMARY KEY (pipeline_name, dataset);
ALTER TABLE ONLY metadata.gss_deployment
    ADD CONSTRAINT gss_deployment_pkey PRIMARY KEY (deployment_id);
ALTER TABLE ONLY metadata.gss_execution
    ADD CONSTRAINT gss_execution_pkey PRIMARY KEY (execution_id);
ALTER TABLE ONLY metadata.gss_lock_history
    ADD CONSTRAINT gss_lock_history_pkey PRIMARY KEY (lock_id);
ALTER TABLE ONLY metadata.gss_lock
    ADD CONSTRAINT gss_lock_pkey PRIMARY KEY (pipeline_name, dataset);
ALTER TABLE ONLY metadata.gss_owned_row
    ADD CONSTRAINT gss_owned_row_pkey PRIMARY KEY (table_name, key_json);
ALTER TABLE ONLY metadata.gss_pipeline
    ADD CONSTRAINT gss_pipeline_pkey PRIMARY KEY (pipeline_name);
ALTER TABLE ONLY metadata.gss_remote_run
    ADD CONSTRAINT gss_remote_run_pkey PRIMARY KEY (launch_id);
ALTER TABLE ONLY metadata.gss_step
    ADD CONSTRAINT gss_step_pkey PRIMARY KEY (execution_id, pipeline_name, dataset);
ALTER TABLE ONLY metadata.gss_task
    ADD CONSTRAINT gss_task_pkey PRIMARY KEY (task_run_id);
ALTER TABLE ONLY metadata.gss_watermark_change
    ADD CONSTRAINT gss_watermark_change_pkey PRIMARY KEY (change_id);
ALTER TABLE ONLY metadata.pipeline_dependency_group
    ADD CONSTRAINT pipeline_dependency_group_pkey PRIMARY KEY (group_name, pipeline_name, dataset);
ALTER TABLE ONLY metadata.pipeline_dependency_group_schedule
    ADD CONSTRAINT pipeline_dependency_group_schedule_pkey PRIMARY KEY (schedule_name);
ALTER TABLE ONLY metadata.pipeline_dependency
    ADD CONSTRAINT pipeline_dependency_pkey PRIMARY KEY (parent_pipeline, parent_dataset, child_pipeline, child_dataset);
ALTER TABLE ONLY metadata.pipeline_execution_config
    ADD CONSTRAINT pipeline_execution_config_pkey PRIMARY KEY (pipeline_name);
ALTER TABLE ONLY metadata.run
    ADD CONSTRAINT run_pkey PRIMARY KEY (run_id);
ALTER TABLE ONLY metadata.schema_version
    ADD CONSTRAINT schema_version_pkey PRIMARY KEY (version);
ALTER TABLE ONLY metadata.task_run
    ADD CONSTRAINT task_run_pkey PRIMARY KEY (task_run_id);
ALTER TABLE ONLY metadata.watermark_state
    ADD CONSTRAINT watermark_state_pkey PRIMARY KEY (pipeline_name, dataset);
CREATE INDEX gss_error_log_by_run ON metadata.error_log USING btree (run_id);
CREATE INDEX gss_remote_run_by_node ON metadata.gss_remote_run USING btree (dataset, pipeline_name);
CREATE INDEX gss_run_by_pipeline ON metadata.run USING btree (pipeline_name, COALESCE(end_ts, start_ts));
CREATE INDEX gss_task_run_by_dataset ON metadata.task_run USING btree (dataset, COALESCE(end_ts, start_ts));
CREATE INDEX gss_task_run_by_moment ON metadata.task_run USING btree (COALESCE(end_ts, start_ts));
CREATE INDEX gss_task_run_by_run ON metadata.task_run USING btree (run_id);
CREATE INDEX gss_task_run_running ON metadata.task_run USING btree (dataset) WHERE (status = 'RUNNING'::text);
