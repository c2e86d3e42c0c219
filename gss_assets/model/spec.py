"""The base of every value that is written in a contract and stored as JSON."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from gss_assets.model.clock import zone_named
from gss_assets.model.names import folder_parts, table_parts


class Spec(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", populate_by_name=True, use_attribute_docstrings=True, defer_build=True
    )

    def to_plain(self) -> dict[str, Any]:
        """What a person would write: contract spelling, defaults left out."""
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


def _table(name: str) -> str:
    table_parts(name)
    return name


def _folder(name: str) -> str:
    folder_parts(name)
    return name


def _zone(name: str) -> str:
    zone_named(name)
    return name


Name = Annotated[str, Field(min_length=1)]
TableName = Annotated[str, AfterValidator(_table)]
FolderName = Annotated[str, AfterValidator(_folder)]
ZoneName = Annotated[str, AfterValidator(_zone)]
