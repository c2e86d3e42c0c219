"""Loads that run on Apache Spark. Importing this package imports no pyspark."""
