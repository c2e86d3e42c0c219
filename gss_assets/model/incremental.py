"""The `incremental` block of a SQL dataset."""

from typing import Self

from pydantic import Field, model_validator

from gss_assets.errors import InputError
from gss_assets.model.spec import Name, Spec, TableName


class Incremental(Spec):
    by: Name
    """The result's column whose values divide it into slices."""
    inputs: dict[TableName, Name] = Field(min_length=1)
    """By input table, the expression that gives the slice to which one of its rows belongs."""

    @model_validator(mode="after")
    def _each_input_once(self) -> Self:
        names = [table.lower() for table in self.inputs]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise InputError(f"`inputs` lists {twice} twice, since case is ignored. Keep one.")
        return self
