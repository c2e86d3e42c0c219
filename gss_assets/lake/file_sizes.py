"""How large the files of a table with keys are. A merge writes again each file that it changes a row of."""

import pyarrow as pa

_FEWEST_KEYED_ROWS = 122_880
_MOST_KEYED_ROWS = 2_000_000
_FEWEST_KEYED_BYTES = 2 * 2**20
_KEYED_FILES = 40
_STORED_BYTES_PER_VALUE = 4


def fills_a_file(rows: int) -> bool:
    """A smaller table gains nothing from a merge that chooses its files."""
    return rows > _FEWEST_KEYED_ROWS


def keyed_rows_per_file(table_rows: int) -> int:
    return min(max(table_rows // _KEYED_FILES, _FEWEST_KEYED_ROWS), _MOST_KEYED_ROWS)


def keyed_file_bytes(table_bytes: int) -> int:
    return max(table_bytes // _KEYED_FILES, _FEWEST_KEYED_BYTES)


def likely_bytes(rows: int, schema: pa.Schema) -> int:
    """For rows that have yet to be written."""
    return rows * len(schema) * _STORED_BYTES_PER_VALUE
