"""A small insurer's estate, and the data to run it on."""

from gss_assets.distributions import require_full_package

require_full_package("An example project")
