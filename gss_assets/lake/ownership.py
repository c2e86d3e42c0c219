"""Whether a table is one that we wrote."""

from gss_assets.commit_log.stamp import Stamp
from gss_assets.lake.commit import TABLE_PROPERTIES
from gss_assets.lake.side_tables import AUDIT_SCHEMA, AUDIT_TABLE, is_side_table
from gss_assets.lake.tables import LakeTable


def is_ours(table: LakeTable) -> bool:
    # Their commits have not always been stamped.
    if is_side_table(table.name) and _has_side_columns(table):
        return True
    oldest = {}
    for oldest in table.history():
        if Stamp.from_text(oldest.get("userMetadata")):
            return True
    # A hand-written asset leaves no stamp, but its table is created as ours are.
    return has_our_properties(table) and str(oldest.get("engineInfo")).startswith("delta-rs")


def has_our_properties(table: LakeTable) -> bool:
    return TABLE_PROPERTIES.items() <= table.delta.metadata().configuration.items()


def _has_side_columns(table: LakeTable) -> bool:
    columns = set(table.schema.names)
    if table.name == AUDIT_TABLE:
        return columns >= {*AUDIT_SCHEMA.names, "recorded_at"}
    return columns >= {"quarantine_id", "quarantine_recorded_at"}
