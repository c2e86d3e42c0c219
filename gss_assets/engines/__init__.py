"""Run one node: in process, on Spark, on Fabric or on Databricks."""
