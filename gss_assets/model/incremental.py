"""The `incremental` block of a SQL dataset."""

from pydantic import Field

from gss_assets.model.spec import Name, Spec, TableName


class Incremental(Spec):
    by: Name
    """The result's column whose values divide it into slices."""
    inputs: dict[TableName, Name] = Field(min_length=1)
    """By input table, the expression that gives the slice to which one of its rows belongs."""
