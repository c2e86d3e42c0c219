template_version: "1.1"

x-guarded: &guarded
  pipeline: ingest
  checks:
    - {range: {column: amount, min: 0}, on_failure: quarantine}
  parquet_date_fix: {columns: [due], cutoff_date: "1900-01-01", action: "NULL"}

connections:
  shop: {type: sqlite, url_env: SHOP_URL}

pipelines:
  ingest: {layer: bronze, engine: local}
  report: {layer: gold, engine: local, parameters: {currency: ARS}}

datasets:
  - <<: *guarded
    dataset: regions
    source: {connection: shop, table: items}
    target: bronze.regions

  - <<: *guarded
    dataset: stock
    source: {connection: shop, table: items}
    target: bronze.stock
    write: {mode: snapshot}

  - <<: *guarded
    dataset: deliveries
    source: {connection: shop, table: arrivals}
    target: bronze.deliveries
    write: {mode: append}

  - <<: *guarded
    dataset: events
    source: {connection: shop, table: items}
    watermark: {column: id, type: long}
    target: bronze.events
    write: {mode: append}

  - <<: *guarded
    dataset: orders
    source: {connection: shop, table: items}
    watermark: {column: changed_at, type: timestamp, lookback_minutes: 10}
    target: bronze.orders
    write: {mode: merge, keys: [id]}

  - <<: *guarded
    dataset: customers
    source: {connection: shop, table: items}
    target: bronze.customers
    write: {mode: scd2, keys: [id]}

  - pipeline: ingest
    dataset: prices
    source: {file: shop/prices, locale: es-AR, schema: "code string, price decimal(10,2)"}
    target: bronze.prices
    write: {mode: append}

  - pipeline: report
    dataset: price_total
    sql: SELECT $currency AS currency, sum(price) AS total FROM bronze.prices
    target: gold.price_total
    skip_unchanged: true
    checks:
      - not_null: total

groups:
  daily:
    targets: [{pipeline: ingest}, {pipeline: report}]
