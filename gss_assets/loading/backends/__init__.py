"""Where a load's rows are staged, queried and committed: in this process, or on Spark."""
