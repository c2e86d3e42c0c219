# The embedded instance: SQLite storage beside this file. docs/deployment.md has the PostgreSQL one.
telemetry:
  enabled: false

nux:
  enabled: false

freshness:
  enabled: true

# Ends runs that never start or never finish cancelling.
run_monitoring:
  enabled: true

sensors:
  use_threads: true
  num_workers: 4
