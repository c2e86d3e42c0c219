"""This project's Dagster code location: the generated definitions, and room for your own."""

import dagster as dg

from gss_assets.orchestration.location import build_definitions

defs = dg.Definitions.merge(build_definitions(), dg.Definitions(assets=[]))
