"""A table's comment and its columns' comments, which every Delta reader shows."""

from collections.abc import Mapping

from gss_assets.errors import did_you_mean
from gss_assets.lake.commit import KEEP_LOG
from gss_assets.lake.failures import storage_errors
from gss_assets.lake.tables import LakeTable

_LONGEST_DESCRIPTION = 4000  # deltalake's limit


def write_comments(table: LakeTable, description: str | None, columns: Mapping[str, str]) -> list[str]:
    """Set those that differ, each in a commit that changes no row. Returns a warning for each unknown column."""
    fields = {field.name.casefold(): field for field in table.schema}
    description = description and description[:_LONGEST_DESCRIPTION]
    warnings = []
    with storage_errors(table.location):
        if description and description != table.delta.metadata().description:
            table.delta.alter.set_table_description(description, post_commithook_properties=KEEP_LOG)
        for name, comment in columns.items():
            if (field := fields.get(name.casefold())) is None:
                hint = did_you_mean(name, table.schema.names) or " Remove it from the contract."
                warnings.append(f"`columns` describes {name!r}, which {table.name} does not have.{hint}")
            elif (field.metadata or {}).get(b"comment") != comment.encode():
                table.delta.alter.set_column_metadata(
                    field.name, {"comment": comment}, post_commithook_properties=KEEP_LOG
                )
    return warnings
