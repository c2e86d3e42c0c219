template_version: "1.0"

connections:
  erp: {type: postgresql, url_env: ERP_URL, timezone: America/Argentina/Cordoba}
  legacy: {type: sqlserver, url_env: LEGACY_URL, enabled: false}

fabric_connections:
  sql_erp: {connection_id: 2b0c7f52-8e1d-4a6b-b3f4-5d9e0a1c7e22, type: SQL Server, description: The ERP}

workspaces:
  finance: {engine: databricks, name: Finance, url: "https://finance.example.invalid", environment: pro}

computes:
  shared: {type: existing_cluster, existing_cluster_id: 0101-120000-abcd1234, timeout_seconds: 900}

pipelines:
  load_erp: {layer: bronze, engine: local, retry: {max_retries: 2, delay_seconds: 5}}
  copy_erp: {layer: bronze, engine: fabric, group_id: space, pipeline_id: item, managed: true, timeout_minutes: 30}
  clean:
    layer: silver
    engine: databricks
    workspace_key: finance
    compute_key: shared
    path: /Shared/claims
    parameters: {period: "2025-03"}
    depends_on: [{pipeline: copy_erp, mode: soft}]
  sales: {layer: gold, engine: local}

datasets:
  - pipeline: load_erp
    dataset: orders
    description: One row for each order
    source: {connection: erp, table: public.orders}
    watermark: {column: changed_at, type: timestamp, lookback_minutes: 10}
    target: bronze.orders
    write: {mode: merge, keys: [id], window_column: ordered_on}

  - pipeline: load_erp
    dataset: regions
    source: {connection: erp, query: "SELECT id, name FROM regions"}
    target: bronze.regions
    policy: {min_interval_minutes: 1440, schedule: "0 0 6 * * ?", timezone: UTC, skip_if_fresh: true}

  - pipeline: copy_erp
    dataset: erp.dbo.claims
    watermark: {column: changed_at, type: timestamp}
    merge_keys: [id]
    ingestion: {source_connection_key: sql_erp, source_query: "SELECT * FROM dbo.claims", is_cdc: true}

  - pipeline: clean
    dataset: claims
    target: silver.claims
    depends_on: [{pipeline: copy_erp, dataset: erp.dbo.claims}]

  - pipeline: sales
    dataset: sales_by_region
    target: gold.sales_by_region
    sql: SELECT r.name, sum(o.amount) AS revenue FROM bronze.orders o JOIN bronze.regions r ON r.id = o.region GROUP BY 1
    write: {mode: snapshot}
    depends_on: [{pipeline: load_erp, dataset: regions, mode: soft, freshness_hours: 336}]

groups:
  everything:
    targets:
      - {pipeline: sales, dataset: sales_by_region, execution_order: 2}
      - {pipeline: clean, execution_order: 1}
    schedules:
      at_six: {cron: "0 0 6 * * ?", timezone: America/Argentina/Cordoba}
