"""Everything Dagster: assets, jobs, schedules, sensors, resources, IO managers and the executor."""

from gss_assets.distributions import require_full_package

require_full_package("Running in Dagster")
