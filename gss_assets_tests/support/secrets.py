"""What a masked value should become, and where a clear one still is."""

import hmac
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

KEY = "a key for the tests"


def hashed(text, key=KEY):
    return hmac.new(key.encode(), text.encode(), "sha256").hexdigest()


def files_holding(text, *folders):
    """In their bytes or, since Parquet is compressed, in their rows."""

    def holds(path):
        content = path.read_bytes()
        if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
            content += str(parquet.read_table(pa.BufferReader(content)).to_pylist()).encode()
        return text.encode() in content

    return sorted(str(path) for folder in folders for path in Path(folder).rglob("*") if path.is_file() and holds(path))
