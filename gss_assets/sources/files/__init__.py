"""Files as sources. `reader` hands a file to the package of its format: workbooks, delimited text, JSON or Parquet."""
