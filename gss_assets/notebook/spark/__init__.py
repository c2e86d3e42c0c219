"""The notebook helpers that work on Spark DataFrames and Delta tables."""
