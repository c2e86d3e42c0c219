# Recorded from 3ca7a32 by surface.py.
'1.0':
  bronze_ingestion_config:
  - {dataset: erp.dbo.claims, source_connection_key: sql_erp, source_query: SELECT * FROM dbo.claims, is_cdc: 1, is_active: 1}
  connection_config:
  - {connection_key: sql_erp, fabric_connection_id: 2b0c7f52-8e1d-4a6b-b3f4-5d9e0a1c7e22, connection_type: SQL Server,
    description: The ERP, is_active: 1}
  dataset_config:
  - {pipeline_name: clean, dataset: claims, target_table: silver.claims}
  - {pipeline_name: copy_erp, dataset: erp.dbo.claims, watermark_column: changed_at, watermark_type: timestamp, merge_keys: id}
  - {pipeline_name: load_erp, dataset: orders, source_table: public.orders, target_table: bronze.orders, watermark_column: changed_at,
    watermark_type: timestamp, merge_keys: id}
  - {pipeline_name: load_erp, dataset: regions, target_table: bronze.regions}
  - {pipeline_name: sales, dataset: sales_by_region, target_table: gold.sales_by_region}
  dataset_execution_policy:
  - {dataset: regions, min_interval_minutes: 1440, schedule_expr: '0 0 6 * * ?', timezone: UTC, skip_if_fresh: 1, is_active: 1}
  execution_compute_config:
  - {compute_key: shared, compute_type: existing_cluster, existing_cluster_id: 0101-120000-abcd1234, timeout_seconds: 900,
    is_active: 1}
  execution_workspace_config:
  - {workspace_key: finance, execution_engine: databricks, workspace_name: Finance, workspace_url: 'https://finance.example.invalid',
    environment: pro, is_active: 1}
  gss_connection:
  - connection_key: erp
    spec_json: {timezone: America/Argentina/Cordoba, type: postgresql, url_env: ERP_URL}
    is_active: 1
  - connection_key: legacy
    spec_json: {type: sqlserver, url_env: LEGACY_URL}
    is_active: 0
  gss_dataset:
  - {pipeline_name: clean, dataset: claims, is_active: 1}
  - {pipeline_name: copy_erp, dataset: erp.dbo.claims, is_active: 1}
  - pipeline_name: load_erp
    dataset: orders
    spec_json:
      source: {connection: erp}
      watermark: {lookback_minutes: 10}
      write: {mode: merge, window_column: ordered_on}
    description: One row for each order
    is_active: 1
  - pipeline_name: load_erp
    dataset: regions
    spec_json:
      source: {connection: erp, query: 'SELECT id, name FROM regions'}
    is_active: 1
  - pipeline_name: sales
    dataset: sales_by_region
    spec_json:
      sql: SELECT r.name, sum(o.amount) AS revenue FROM bronze.orders o JOIN bronze.regions r ON r.id = o.region GROUP
        BY 1
      write: {mode: snapshot}
    is_active: 1
  gss_pipeline:
  - pipeline_name: copy_erp
    options_json: {managed: true, timeout_minutes: 30.0}
  - pipeline_name: load_erp
    options_json:
      retry: {delay_seconds: 5.0, max_retries: 2}
  pipeline_dependency:
  - {parent_pipeline: copy_erp, parent_dataset: '', child_pipeline: clean, child_dataset: '', dependency_mode: soft}
  - {parent_pipeline: copy_erp, parent_dataset: erp.dbo.claims, child_pipeline: clean, child_dataset: claims, dependency_mode: hard}
  - {parent_pipeline: load_erp, parent_dataset: orders, child_pipeline: sales, child_dataset: sales_by_region, dependency_mode: hard}
  - {parent_pipeline: load_erp, parent_dataset: regions, child_pipeline: sales, child_dataset: sales_by_region, dependency_mode: soft,
    freshness_hours: 336}
  pipeline_dependency_group:
  - {group_name: everything, pipeline_name: clean, dataset: '', execution_order: 1, is_active: 1}
  - {group_name: everything, pipeline_name: sales, dataset: sales_by_region, execution_order: 2, is_active: 1}
  pipeline_dependency_group_schedule:
  - {schedule_name: at_six, group_name: everything, schedule_expr: '0 0 6 * * ?', timezone: America/Argentina/Cordoba,
    is_active: 1}
  pipeline_execution_config:
  - pipeline_name: clean
    medallion_layer: silver
    execution_engine: databricks
    databricks_path: /Shared/claims
    execution_workspace_key: finance
    execution_compute_key: shared
    parameters_json: {period: 2025-03}
    is_active: 1
  - {pipeline_name: copy_erp, medallion_layer: bronze, execution_engine: fabric, fabric_group_id: space, fabric_pipeline_id: item,
    is_active: 1}
  - {pipeline_name: load_erp, medallion_layer: bronze, execution_engine: local, is_active: 1}
  - {pipeline_name: sales, medallion_layer: gold, execution_engine: local, is_active: 1}
'1.1':
  dataset_config:
  - {pipeline_name: heavy, dataset: large, target_table: silver.large}
  - {pipeline_name: land again, dataset: customers, target_table: bronze.customer_sheet, merge_keys: id}
  - {pipeline_name: land, dataset: Pólizas.Año, source_table: policies, target_table: bronze.policies, watermark_column: id,
    watermark_type: long}
  - {pipeline_name: land, dataset: crm.Clientes, target_table: bronze.crm_clientes, merge_keys: id}
  - {pipeline_name: land, dataset: crm.Pedidos, target_table: bronze.crm_pedidos}
  - {pipeline_name: land, dataset: customers, source_table: customers, target_table: bronze.customers, merge_keys: id}
  - {pipeline_name: land, dataset: rates, target_table: bronze.rates}
  - {pipeline_name: loose, dataset: scored, target_table: gold.scored}
  dataset_execution_policy:
  - {dataset: kept_elsewhere, min_interval_minutes: 60, skip_if_fresh: 1, is_active: 1}
  gss_connection:
  - connection_key: shop
    spec_json: {type: sqlite, url_env: SHOP_URL}
    is_active: 1
  gss_dataset:
  - pipeline_name: heavy
    dataset: large
    spec_json:
      dialect: spark
      export: {excel: reports/large}
      skip_unchanged: true
      sql: SELECT p.* FROM bronze.policies p JOIN reference.countries c USING (country) WHERE amount >= $least
    is_active: 1
  - pipeline_name: land again
    dataset: customers
    spec_json:
      source:
        file: sales/customers
        format: excel
        header_row: 3
        locale: es-AR
        null_values: [n/a]
        schema: id bigint not null, name string, seen date
        sheet: Clientes
        skip_footer: 1
        totals: drop
      write: {mode: merge, order_by: seen}
    is_active: 1
  - pipeline_name: land
    dataset: Pólizas.Año
    spec_json:
      checks:
      - not_null: [id, due]
      - unique: [id]
      - accepted_values:
          column: status
          values: [open, paid]
      - on_failure: quarantine
        range: {column: amount, max: 1000, min: 0}
      - on_failure: quarantine
        references: {column: customer, table: bronze.customers, to: id}
      - {name: paid_in_time, on_failure: warn, sql: paid_on <= due}
      - row_count: {min: 1}
      - on_failure: warn
        row_count_change: {max_percent: 20.0}
      parquet_date_fix:
        action: CLAMP
        columns: [due]
        cutoff_date: '1900-01-01'
      source: {connection: shop}
      write: {mode: append, on_schema_change: fail}
    is_active: 1
  - pipeline_name: land
    dataset: crm.Clientes
    spec_json:
      source: {dataflow_id: 6f1c2a9e-0d5b-4c55-9a53-1b7e8d2f4a10, entity: Clientes, staging: /lakehouse/staging}
      write: {mode: scd2}
    is_active: 1
  - pipeline_name: land
    dataset: crm.Pedidos
    spec_json:
      source: {dataflow_id: 6f1c2a9e-0d5b-4c55-9a53-1b7e8d2f4a10, entity: Pedidos, staging: /lakehouse/staging}
      write: {mode: snapshot}
    is_active: 1
  - pipeline_name: land
    dataset: customers
    spec_json:
      source: {connection: shop}
      write: {mode: scd2}
    is_active: 1
  - pipeline_name: land
    dataset: rates
    spec_json:
      source: {delimiter: ;, encoding: cp1252, file: finance/rates, format: csv, ragged: true}
    is_active: 0
  - pipeline_name: loose
    dataset: scored
    spec_json:
      inputs: [silver.large]
      python: scoring.model:score
    is_active: 1
  pipeline_dependency:
  - {parent_pipeline: heavy, parent_dataset: large, child_pipeline: loose, child_dataset: scored, dependency_mode: hard}
  - {parent_pipeline: land, parent_dataset: Pólizas.Año, child_pipeline: heavy, child_dataset: large, dependency_mode: hard}
  - {parent_pipeline: land, parent_dataset: customers, child_pipeline: land, child_dataset: Pólizas.Año, dependency_mode: hard}
  pipeline_dependency_group:
  - {group_name: Cierre de año, pipeline_name: land again, dataset: '', is_active: 1}
  - {group_name: everything, pipeline_name: loose, dataset: scored, is_active: 1}
  pipeline_dependency_group_schedule:
  - {schedule_name: cierre-mensual, group_name: Cierre de año, schedule_expr: '0 30 22 L * ?', timezone: UTC, is_active: 1}
  - {schedule_name: nearest_weekday, group_name: Cierre de año, schedule_expr: '0 0 7 15W * ?', timezone: UTC, is_active: 1}
  pipeline_execution_config:
  - pipeline_name: heavy
    medallion_layer: silver
    execution_engine: spark
    parameters_json: {least: 100}
    is_active: 1
  - {pipeline_name: land again, medallion_layer: bronze, execution_engine: local, is_active: 1}
  - {pipeline_name: land, medallion_layer: bronze, execution_engine: local, is_active: 1}
  - {pipeline_name: loose, execution_engine: local, is_active: 1}
