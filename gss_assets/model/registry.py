"""The parts that a load is composed of, by the names that contracts give them. docs/extending.md shows how to add one.

Each is named as module:class and imported only when a load needs it, so validating and planning load no driver.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema, SchemaValidator, core_schema


@dataclass(frozen=True)
class ModeRules:
    """What a write mode needs, and which requests it can honour."""

    implementation: str
    """Its `lake.modes.base.WriteMode`."""
    keyed: bool = False
    """It matches rows by `write.keys`."""
    increments: bool = False
    """It can take only the rows above a watermark."""
    windows: bool = False
    """It can take only the rows of some days."""
    replaces_table: bool = False
    """No stored row outlives a load, so types may change."""
    ends_absent_rows: bool = False
    """A stored row that a full load lacks is removed or closed, whichever day it came on."""
    copy_per_day: bool = False
    """Each snapshot date has its own copy of the rows."""
    keeps_versions: bool = False
    """It keeps the earlier states of a row."""
    repeats_rows: bool = False
    """Rows that it is given twice are stored twice."""
    takes_each_file: bool = False
    """It can add a file's rows to the others', and replace them when that file changes."""
    deletes: tuple[str, ...] = ()
    """The values of `write.deletes` that it takes."""

    @property
    def versions_keys(self) -> bool:
        """It keeps a dated history of each key."""
        return self.keeps_versions and self.keyed


_MODES, _DATABASES, _SOURCES = "gss_assets.lake.modes", "gss_assets.sources.databases", "gss_assets.sources"

WRITE_MODES = {
    "snapshot": ModeRules(f"{_MODES}.snapshot:Snapshot", copy_per_day=True, keeps_versions=True),
    "overwrite": ModeRules(f"{_MODES}.overwrite:Overwrite", windows=True, replaces_table=True, ends_absent_rows=True),
    "append": ModeRules(
        f"{_MODES}.append:Append", increments=True, windows=True, repeats_rows=True, takes_each_file=True
    ),
    "merge": ModeRules(
        f"{_MODES}.merge:Merge",
        keyed=True,
        increments=True,
        windows=True,
        takes_each_file=True,
        deletes=("hard", "soft"),
    ),
    "scd2": ModeRules(
        f"{_MODES}.scd2:Scd2",
        keyed=True,
        increments=True,
        ends_absent_rows=True,
        keeps_versions=True,
        deletes=("hard",),
    ),
}
"""By `write.mode`."""

DATABASES = {
    "sqlite": f"{_DATABASES}.sqlite.database:SQLite",
    "postgresql": f"{_DATABASES}.postgresql:PostgreSQL",
    "sqlserver": f"{_DATABASES}.sqlserver.database:SqlServer",
    "mysql": f"{_DATABASES}.mysql.database:MySQL",
    "sqlalchemy": f"{_DATABASES}.sqlalchemy.database:SqlAlchemyDatabase",
}
"""By a connection's `type`."""

SOURCES = {
    "connection": f"{_DATABASES}.source:DatabaseRows",
    "file": f"{_SOURCES}.files.each_file:file_source",
    "dataflow_id": f"{_SOURCES}.dataflow:DataflowEntity",
    "sql": f"{_SOURCES}.sliced_query:query_source",
    "python": f"{_SOURCES}.function:FunctionResult",
}
"""By the contract key that marks each kind of source."""


@dataclass(frozen=True, eq=False)
class NameIn:
    """Annotates a text field as a Literal of the names that a registry has when the field is validated."""

    registry: Mapping[str, object]

    def __get_pydantic_core_schema__(self, _kind: type, _handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(self._checked, core_schema.str_schema())

    def __get_pydantic_json_schema__(self, _schema: CoreSchema, _handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"enum": list(self.registry), "type": "string"}

    def _checked(self, name: object) -> object:
        return SchemaValidator(core_schema.literal_schema(list(self.registry))).validate_python(name)
