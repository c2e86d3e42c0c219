"""Makes a commit that is under way fail, wherever its process was stopped."""

import json

import pyarrow as pa
from deltalake import Schema
from deltalake.exceptions import DeltaError
from deltalake.transaction import create_table_with_add_actions

from gss_assets.commit_log.stamp import Stamp, stamped_name
from gss_assets.errors import LoadError
from gss_assets.lake.commit import TABLE_PROPERTIES, Commit, commit_no_rows, commit_properties
from gss_assets.lake.failures import storage_errors
from gss_assets.lake.tables import Lake
from gss_assets.model.history import WriteIntent
from gss_assets.model.names import NodeKey
from gss_assets.settings import current_settings
from gss_assets.storage import delta_options, locate
from gss_assets.urls import checked_location

_ATTEMPTS = 5


def intent_of(commit: Commit) -> WriteIntent:
    """What `fence` needs to know of a commit. It must be recorded before the commit starts."""
    layout = None
    if commit.table is None:
        schema = Schema.from_arrow(pa.schema(commit.change.schema)).to_json()
        layout = json.dumps({"schema": schema, "partition_by": commit.change.partition_columns})
    return WriteIntent(str(locate(commit.lake.root)), commit.target, layout)


def fence(node: NodeKey, intent: WriteIntent) -> None:
    """Make an empty commit that the node's own conflicts with. A table that it was creating is created, empty."""
    # The intent is stored, so its root has no SAS. The setting has, where it names the same lake.
    own = checked_location(current_settings().lake_root, "GSS_LAKE")
    root = own if str(locate(own)) == intent.lake_root else intent.lake_root
    lake, stamp = Lake(root), Stamp(stamped_name(node), kind="fence")
    location = lake.location(intent.table)
    if "://" not in location and not locate(lake.root).is_dir():
        raise LoadError(f"The lake at {lake.root} is not on this machine.")
    with storage_errors(location):
        for attempts_left in reversed(range(_ATTEMPTS)):
            table = lake.find(intent.table)
            try:
                if table is not None:
                    commit_no_rows(table, stamp)
                elif intent.new_table_json is not None:
                    layout = json.loads(intent.new_table_json)
                    create_table_with_add_actions(
                        location,
                        Schema.from_json(layout["schema"]),
                        [],
                        partition_by=layout["partition_by"],
                        configuration=TABLE_PROPERTIES,
                        storage_options=delta_options(location),
                        commit_properties=commit_properties(None, stamp),
                    )
                return
            except DeltaError:
                # The writer may have got in first, and then a fence on top of its commit does no harm.
                if not attempts_left:
                    raise
