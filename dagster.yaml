# The embedded instance: SQLite storage beside this file. docs/deployment.md has the PostgreSQL one.
telemetry:
  enabled: false

nux:
  enabled: false

freshness:
  enabled: true

# Marks a run as failed when its process dies, so that the watchdog sensor can close its ledger rows.
run_monitoring:
  enabled: true

sensors:
  use_threads: true
  num_workers: 4
