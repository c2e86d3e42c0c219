"""What other tools do to a Delta table."""

import json
import os
import re
import shutil
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable
from pyarrow import parquet


def trim_log(location):
    """Leave the log only a checkpoint and one commit that changed no row, as a clean-up with no retention would."""
    DeltaTable(location).alter.set_table_properties({"delta.checkpointInterval": "100"})
    table = DeltaTable(location)
    table.create_checkpoint()
    for entry in Path(location, "_delta_log").glob("0*"):
        if int(entry.name[:20]) < table.version():
            entry.unlink()


def put_back(location, copy):
    shutil.rmtree(location)
    shutil.copytree(copy, location)


def pass_days(folder, days):
    """Make every file under `folder`, and every time in its logs, that much older."""
    earlier = days * 86400
    for file in Path(folder).rglob("*"):
        if file.is_file() and not file.is_symlink():
            moment = file.stat().st_mtime - earlier
            if file.parent.name == "_delta_log" and file.suffix == ".json":
                times = r'("(?:deletionTimestamp|timestamp)": ?)(\d+)'
                file.write_text(re.sub(times, lambda m: f"{m[1]}{int(m[2]) - int(earlier * 1000)}", file.read_text()))
            elif file.name.endswith(".checkpoint.parquet"):
                actions = parquet.read_table(file)
                rows = actions.to_pylist()
                for removal in filter(None, (row["remove"] for row in rows)):
                    removal["deletionTimestamp"] -= int(earlier * 1000)
                parquet.write_table(pa.Table.from_pylist(rows, actions.schema), file)
                (file.parent / "_last_checkpoint").unlink(missing_ok=True)
            os.utime(file, (moment, moment))


def add_commit(location, *actions):
    """Commit log actions that deltalake has no call for."""
    version = DeltaTable(location).version() + 1
    lines = map(json.dumps, ({"commitInfo": {"operation": "WRITE"}}, *actions))
    Path(location, "_delta_log", f"{version:020}.json").write_text("\n".join(lines))
