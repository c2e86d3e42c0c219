"""CSV, TSV and other separated text."""
