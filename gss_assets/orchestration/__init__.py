"""Everything Dagster: assets, jobs, schedules, sensors, resources, IO managers and the executor."""
