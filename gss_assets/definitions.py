"""The Dagster code location."""

from gss_assets.orchestration.location import build_definitions

defs = build_definitions()
