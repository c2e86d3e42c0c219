"""three_rows_floor.py FOLDER: the table of `start` as one hand-written asset, with no ledger, lock or check."""

import sqlite3
import sys
from pathlib import Path

import dagster as dg

folder = Path(sys.argv[1])


@dg.asset
def t() -> None:
    import pyarrow as pa
    from deltalake import write_deltalake

    rows = sqlite3.connect(folder / "source.db").execute("SELECT * FROM t").fetchall()
    columns = dict(zip(("id", "name", "updated_at"), zip(*rows, strict=True), strict=True))
    write_deltalake(folder / "floor" / "t", pa.table(columns), mode="overwrite")


(home := folder / "floor" / "dagster").mkdir(parents=True, exist_ok=True)
with dg.DagsterInstance.from_config(str(home)) as instance:
    dg.materialize([t], instance=instance)
