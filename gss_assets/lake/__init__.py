"""Delta tables: write modes, quality checks and the date fix."""
