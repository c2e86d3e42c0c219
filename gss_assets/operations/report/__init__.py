"""The ledger as one page, for operations, quality and governance. `page` puts it together."""

from gss_assets.distributions import require_full_package

require_full_package("The report")
