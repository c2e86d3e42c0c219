template_version: "1.2"

connections:
  core: {type: sqlite, url_env: GSS_DEMO_URL}

pipelines:
  load_core: {layer: bronze, engine: local, retry: {max_retries: 2, delay_seconds: 5}}
  load_files: {layer: bronze, engine: local}

datasets:
  - pipeline: load_core
    dataset: claims
    description: Claims, read incrementally as they are filed and settled.
    source: {connection: core, table: claims}
    watermark: {column: modified_at, type: timestamp, lookback_minutes: 5}
    target: bronze.claims
    write: {mode: merge, keys: [claim_id]}
    verify: true
    checks:
      - not_null: policy_id
      - {range: {column: amount, min: 0}, on_failure: warn}

  - pipeline: load_core
    dataset: policies
    description: A daily snapshot of every policy. The source writes 1753-01-01 for "never cancelled".
    source: {connection: core, table: policies}
    target: bronze.policies
    write: {mode: snapshot}
    parquet_date_fix: {enabled: true, columns: [cancelled_on], cutoff_date: "1900-01-01", action: "NULL"}
    checks:
      - unique: policy_id

  - pipeline: load_core
    dataset: products
    description: Products rarely change, so once a week is enough.
    source: {connection: core, table: products}
    target: bronze.products
    policy: {min_interval_minutes: 10080}

  - pipeline: load_files
    dataset: budget
    description: The finance team's workbook, with a title row, decimal commas and codes that start with zero.
    source:
      file: gss_demo/budget
      locale: es-AR
      schema: "product_code string, claims_budget decimal(18,2), approved_on date"
    target: bronze.budget
