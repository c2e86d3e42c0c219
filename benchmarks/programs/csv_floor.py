"""csv_floor.py FILE TABLE: bare pyarrow.csv into deltalake, with the types given and nothing checked."""

import sys

import pyarrow as pa
from deltalake import write_deltalake
from pyarrow import csv

TYPES = {
    "id": pa.int64(),
    "customer_id": pa.int32(),
    "reference": pa.string(),
    "branch": pa.string(),
    "amount": pa.decimal128(18, 2),
    "rate": pa.float64(),
    "sold_on": pa.date32(),
    "modified_at": pa.timestamp("us"),
    "is_paid": pa.bool_(),
    "note": pa.string(),
}

options = csv.ConvertOptions(column_types=TYPES, strings_can_be_null=True)
write_deltalake(sys.argv[2], csv.open_csv(sys.argv[1], convert_options=options))
