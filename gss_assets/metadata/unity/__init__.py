"""The control tables as Delta tables, reached through a Spark session."""
