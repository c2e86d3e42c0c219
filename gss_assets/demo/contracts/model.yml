template_version: "1.2"

pipelines:
  refine: {layer: silver, engine: local}
  report: {layer: gold, engine: local}

# Edges come from the tables that each query reads.
datasets:
  - pipeline: refine
    dataset: policy_claims
    description: A row for each policy in force, with the claims made on it. Rejected claims do not count.
    owners: ["team:claims"]
    tags: {domain: claims}
    columns:
      claims: {description: How many of its claims are open or paid.}
      claimed: {description: "Their total, in pesos."}
    target: silver.policy_claims
    sql: |
      SELECT p.policy_id, p.product_code, p.premium, count(c.claim_id) AS claims, coalesce(sum(c.amount), 0) AS claimed
      FROM bronze.policies p
      LEFT JOIN bronze.claims c ON c.policy_id = p.policy_id AND c.status <> 'rejected'
      WHERE p.cancelled_on IS NULL
      GROUP BY p.policy_id, p.product_code, p.premium

  - pipeline: refine
    dataset: product_budgets
    description: Each product by name, with what Finance has set aside for its claims.
    owners: ["team:finance"]
    tags: {domain: finance}
    target: silver.product_budgets
    sql: |
      SELECT p.product_code, p.name AS product, b.claims_budget
      FROM bronze.products p
      JOIN bronze.budget b ON b.product_code = p.product_code

  - pipeline: report
    dataset: loss_ratio
    description: For each product, how much of its premiums goes on claims, beside its budget.
    owners: ["team:finance", actuary@example.com]
    tags: {domain: finance}
    columns:
      policies: {description: Policies in force.}
      claimed: {description: "Open and paid claims, in pesos."}
      loss_percent: {description: "Claims as a percentage of premiums. Above 100, the product loses money."}
    target: gold.loss_ratio
    sql: |
      SELECT b.product, count(*) AS policies, sum(c.premium) AS premium, sum(c.claimed) AS claimed, b.claims_budget,
             CAST(100 * sum(c.claimed) / sum(c.premium) AS DECIMAL(6, 1)) AS loss_percent
      FROM silver.policy_claims c
      JOIN silver.product_budgets b ON b.product_code = c.product_code
      GROUP BY b.product, b.claims_budget
    checks:
      - row_count: {min: 1}

groups:
  insurer_daily:
    targets:
      - {pipeline: report, dataset: loss_ratio}
    schedules:
      insurer_06h: {cron: "0 0 6 ? * MON-FRI", timezone: America/Argentina/Cordoba}
