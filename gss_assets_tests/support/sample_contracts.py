"""Two contracts that tests vary: one that gss-assets loads itself, and one that runs on Fabric and Databricks."""

SHOP = """\
template_version: "1.1"
connections:
  shop: {type: sqlite, url_env: SHOP_URL}
pipelines:
  load: {layer: bronze, engine: local}
  model: {layer: gold, engine: local, retry: {max_retries: 2}}
datasets:
  - pipeline: load
    dataset: orders
    source: {connection: shop, table: orders}
    watermark: {column: id, type: long}
    target: bronze.orders
    write: {mode: merge, keys: [id]}
  - pipeline: load
    dataset: regions
    source: {connection: shop, table: regions}
    target: bronze.regions
    policy: {min_interval_minutes: 60}
  - pipeline: model
    dataset: sales
    target: gold.sales
    sql: SELECT count(*) AS n FROM bronze.orders
groups:
  daily:
    targets:
      - {pipeline: model, dataset: sales}
    schedules:
      at_six: {cron: "0 0 6 * * ?", timezone: America/Argentina/Cordoba}
"""
REGIONS = SHOP[SHOP.index("  - pipeline: load\n    dataset: regions") : SHOP.index("  - pipeline: model")]

CLOUD = """\
fabric_connections:
  erp: {connection_id: c-1, type: SQL Server, description: Pólizas}
  lake: {connection_id: c-2, type: Lakehouse}
workspaces:
  dbx: {engine: databricks, url: "https://dbx.example.invalid", workspace_id: "77", secret_scope: bi, secret_key: sp}
computes:
  small: {type: job_cluster, cluster_spec: {num_workers: 2}, libraries: [{pypi: {package: openpyxl}}], max_retries: -1}
pipelines:
  copy: {layer: bronze, engine: fabric, group_id: g, pipeline_id: p, managed: true, parameters: {periodo: "2026-04"}}
  clean:
    layer: silver
    engine: databricks
    workspace_key: dbx
    compute_key: small
    path: /Shared/clean
    parameters: {job_id: 7}
    depends_on: [{pipeline: copy, mode: soft}]
datasets:
  - pipeline: copy
    dataset: erp.dbo.claims
    source_table: erp.dbo.claims
    target: bronze.erp.claims
    watermark: {column: changed, type: timestamp}
    merge_keys: [id, line]
    ingestion: {source_connection_key: erp, sink_connection_key: lake, source_query: SELECT 1, is_cdc: true}
  - pipeline: clean
    dataset: claims
    depends_on: [{pipeline: copy, dataset: erp.dbo.claims, freshness_hours: 6}]
groups:
  all:
    targets: [{pipeline: clean, execution_order: 5}]
"""


def varied(text, old, new):
    assert old in text, old
    return text.replace(old, new, 1)


def with_dataset(text, dataset):
    """The contract with one more dataset, given in flow style, as the line above `groups`."""
    return varied(text, "groups:\n", f"  - {dataset}\ngroups:\n")
