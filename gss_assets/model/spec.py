"""The base of every value that is written in a contract and stored as JSON."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from gss_assets.model.clock import zone_named
from gss_assets.model.names import folder_parts, table_parts


class Spec(BaseModel):
    # A field's docstring is its description in the JSON Schema: see contracts/schema.py.
    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True, defer_build=True)

    def to_plain(self) -> dict[str, Any]:
        """What a person would write: contract spelling, defaults left out."""
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


def accepted_by(parse: Callable[[str], object]) -> AfterValidator:
    """Validates a text field with a function that raises InputError, and keeps the text as it was written."""

    def validate(text: str) -> str:
        parse(text)
        return text

    return AfterValidator(validate)


Name = Annotated[str, Field(min_length=1)]
TableName = Annotated[str, accepted_by(table_parts)]
FolderName = Annotated[str, accepted_by(folder_parts)]
ZoneName = Annotated[str, accepted_by(zone_named)]
