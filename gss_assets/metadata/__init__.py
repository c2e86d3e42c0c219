"""The control tables: schema, migrations, configuration, ledger, locks and watermarks."""
