"""The ledger as one page, for operations, quality and governance. `page` puts it together."""
