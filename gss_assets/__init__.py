"""Dagster assets, jobs and schedules generated from a lakehouse's metadata tables."""
