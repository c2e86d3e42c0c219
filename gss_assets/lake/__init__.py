"""Delta tables: write modes, quality checks and the date fix."""

from gss_assets.distributions import require_full_package

require_full_package("Opening the lake")
