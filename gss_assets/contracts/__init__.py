"""YAML contracts: validate, diff, apply and export."""

from gss_assets.distributions import require_full_package

require_full_package("Reading or writing contracts")
