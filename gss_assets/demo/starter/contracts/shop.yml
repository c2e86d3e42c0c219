template_version: "1.2"

connections:
  # The URL is in .env. For PostgreSQL: type postgresql, and a URL such as postgresql://USER@HOST/DATABASE.
  shop: {type: sqlite, url_env: SHOP_URL}

pipelines:
  load_shop: {layer: bronze, engine: local}
  refine: {layer: silver, engine: local}
  report: {layer: gold, engine: local}

datasets:
  - pipeline: load_shop
    dataset: orders
    description: Every order of the shop, as it last changed.
    source: {connection: shop, table: orders}
    watermark: {column: modified_at, type: timestamp, lookback_minutes: 10}
    target: bronze.orders
    write: {mode: merge, keys: [order_id]}

  - pipeline: refine
    dataset: paid_orders
    description: The orders that have been paid for.
    target: silver.paid_orders
    sql: SELECT order_id, country, amount FROM bronze.orders WHERE status = 'paid'
    checks:
      - not_null: country

  - pipeline: report
    dataset: revenue
    description: What each country has paid.
    owners: ["team:finance"]
    tags: {domain: sales}
    columns:
      revenue: {description: The sum of its paid orders.}
    target: gold.revenue
    sql: SELECT country, sum(amount) AS revenue FROM silver.paid_orders GROUP BY country

groups:
  daily:
    targets:
      - {pipeline: report, dataset: revenue}
    schedules:
      daily_06h: {cron: "0 0 6 * * ?", timezone: UTC}
