"""What other tools do to a Delta table."""

from pathlib import Path

from deltalake import DeltaTable


def trim_log(location):
    """Leave the log only a checkpoint and one commit that changed no row, as a clean-up with no retention would."""
    DeltaTable(location).alter.set_table_properties({"delta.checkpointInterval": "100"})
    table = DeltaTable(location)
    table.create_checkpoint()
    for entry in Path(location, "_delta_log").glob("0*"):
        if int(entry.name[:20]) < table.version():
            entry.unlink()
