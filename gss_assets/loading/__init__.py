"""The one sequence by which rows get from a source into a lake table."""

from gss_assets.distributions import require_full_package

require_full_package("Loading a table of the lake")
