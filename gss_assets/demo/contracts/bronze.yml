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
    owners: ["team:claims"]
    tags: {domain: claims}
    columns:
      amount: {description: "What the policyholder asks for, in pesos."}
      status: {description: "`open` until the claim is settled as `paid` or `rejected`."}
      modified_at: {description: When the claim was filed or last changed.}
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
    owners: ["team:underwriting"]
    tags: {domain: policies}
    columns:
      premium: {description: "The price of the policy, in pesos."}
      cancelled_on: {description: Null while the policy is in force.}
    source: {connection: core, table: policies}
    target: bronze.policies
    write: {mode: snapshot}
    parquet_date_fix: {enabled: true, columns: [cancelled_on], cutoff_date: "1900-01-01", action: "NULL"}
    checks:
      - unique: policy_id

  - pipeline: load_core
    dataset: products
    description: The lines of insurance on sale. They rarely change, so once a week is enough.
    owners: ["team:underwriting"]
    tags: {domain: policies}
    source: {connection: core, table: products}
    target: bronze.products
    policy: {min_interval_minutes: 10080}

  - pipeline: load_files
    dataset: budget
    description: The claims budget of each product, from a workbook with a title row and decimal commas.
    owners: ["team:finance"]
    tags: {domain: finance}
    source:
      file: gss_demo/budget
      locale: es-AR
      schema: "product_code string, claims_budget decimal(18,2), approved_on date"
    target: bronze.budget
