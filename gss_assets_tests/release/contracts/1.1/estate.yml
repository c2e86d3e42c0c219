template_version: "1.1"

x-history: &history {mode: scd2, keys: [id]}

connections:
  shop: {type: sqlite, url_env: SHOP_URL}

external_tables: [reference.countries]

policies:
  kept_elsewhere: {min_interval_minutes: 60}

pipelines:
  land: {layer: bronze, engine: local}
  land again: {layer: bronze, engine: local}
  heavy: {layer: silver, engine: spark, parameters: {least: 100}}
  loose: {engine: local}

datasets:
  - pipeline: land
    dataset: Pólizas.Año
    source: {connection: shop, table: policies}
    target: bronze.policies
    write: {mode: append, on_schema_change: fail}
    watermark: {column: id, type: long}
    parquet_date_fix: {columns: [due], cutoff_date: "1900-01-01", action: CLAMP}
    checks:
      - not_null: [id, due]
      - unique: id
      - accepted_values: {column: status, values: [open, paid]}
      - {range: {column: amount, min: 0, max: 1000}, on_failure: quarantine}
      - {references: {column: customer, table: bronze.customers, to: id}, on_failure: quarantine}
      - {name: paid_in_time, sql: "paid_on <= due", on_failure: warn}
      - row_count: {min: 1}
      - {row_count_change: {max_percent: 20}, on_failure: warn}

  - pipeline: land
    dataset: customers
    source: {connection: shop, table: customers}
    target: bronze.customers
    write: *history

  - pipeline: land again
    dataset: customers
    source:
      file: sales/customers
      format: excel
      schema: "id bigint not null, name string, seen date"
      locale: es-AR
      sheet: Clientes
      header_row: 3
      skip_footer: 1
      totals: drop
      null_values: [n/a]
    target: bronze.customer_sheet
    write: {mode: merge, keys: [id], order_by: seen}

  - pipeline: land
    dataset: rates
    source: {file: finance/rates, format: csv, delimiter: ";", encoding: cp1252, ragged: true}
    target: bronze.rates
    enabled: false

  - pipeline: heavy
    dataset: large
    sql: SELECT p.* FROM bronze.policies p JOIN reference.countries c USING (country) WHERE amount >= $least
    dialect: spark
    skip_unchanged: true
    target: silver.large
    export: {excel: reports/large}

  - pipeline: loose
    dataset: scored
    python: scoring.model:score
    inputs: [silver.large]
    target: gold.scored

dataflows:
  - pipeline: land
    name: crm
    staging: /lakehouse/staging
    dataflow_id: 6f1c2a9e-0d5b-4c55-9a53-1b7e8d2f4a10
    entities: [Clientes, Pedidos]
    write: {mode: snapshot}
    overrides:
      Clientes: {write: *history}

groups:
  everything:
    targets: [{pipeline: loose, dataset: scored}]
  Cierre de año:
    targets: [{pipeline: land again}]
    schedules:
      cierre-mensual: {cron: "0 30 22 L * ?", timezone: UTC}
      nearest_weekday: {cron: "0 0 7 15W * ?", timezone: UTC}
