"""Versioned workbooks, delimited text and Parquet."""
