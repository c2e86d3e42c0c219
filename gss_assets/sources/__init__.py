"""Where a load's rows come from: databases, files, dataflows, queries over the lake and Python functions."""
