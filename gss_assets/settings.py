"""The typed settings, which come from environment variables. docs/settings.md describes them."""

import os
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, GetPydanticSchema, PlainValidator, ValidationError, model_validator
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, SettingsConfigDict

from gss_assets.errors import InputError
from gss_assets.model.clock import now, zone_named

Number = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Count = Annotated[int, GetPydanticSchema(lambda _, schema_of: schema_of(Annotated[Number, AfterValidator(int)]))]
Pause = Annotated[Number, AfterValidator(lambda seconds: max(seconds, 0.01))]
Folder = Annotated[Path, AfterValidator(Path.expanduser)]
Zone = Annotated[ZoneInfo, PlainValidator(lambda name: zone_named(str(name)))]
_refusals: dict[str, str] = {}


class Settings(BaseSettings):
    """Each field is the variable GSS_ plus its name in capitals, unless it names another. A blank one is unset."""

    model_config = SettingsConfigDict(
        frozen=True, case_sensitive=True, alias_generator=lambda name: f"GSS_{name.upper()}"
    )

    home_as_given: Folder = Field(Path(".gss"), alias="GSS_HOME")
    metadata_dsn: str | None = Field(None, alias="GSS_SPARK_FLOW_POSTGRES_DSN", repr=False)
    metadata_schema: str = Field("metadata", alias="GSS_SPARK_FLOW_SCHEMA")
    metadata_catalog: str | None = Field(None, alias="GSS_SPARK_FLOW_CATALOG")
    lake: str | None = None
    files_root: str = "/Volumes/bronze/files"
    stage: str = Field("dev", alias="ENV")
    staging_dir: Folder | None = None
    contracts_dir: Path | None = None
    timezone: Zone = ZoneInfo("UTC")
    metadata_timezone: Zone = ZoneInfo("UTC")

    dagster_postgres_url: str | None = Field(None, repr=False)
    dagster_home: Folder | None = Field(None, alias="DAGSTER_HOME")
    webserver_url: str = "http://127.0.0.1:3000"
    webhook_url: str | None = Field(None, repr=False)
    webhook_format: Literal["auto", "plain", "teams", "slack"] = "auto"
    executor: Literal["threads", "multiprocess", "in_process"] = "threads"
    max_steps: Count = 64
    max_local_steps: Count = 4
    cancel_seconds: Number = 10
    start_adopted_schedules: bool = False
    prune_days: Count | None = None

    lock_wait_seconds: Number = 3600
    heartbeat_seconds: Annotated[Number, AfterValidator(lambda seconds: max(seconds, 0.05))] = 10
    zombie_hours: Number = 4

    sql_memory_mb: Number = 2048
    auto_compact: bool = True
    file_max_mb: Number | None = None
    file_max_cells: Number | None = None
    """Unset, these two depend on the format."""
    file_settle_seconds: Number = 1
    managed_identity: bool = False
    storage_managed_identity: bool = False
    mask_key: str | None = Field(None, repr=False)

    spark_master: str | None = Field(None, repr=False)
    spark_jars: str | None = None
    spark_conf: str = Field("{}", repr=False)

    fabric_api_url: str = "https://api.fabric.microsoft.com/v1"
    fabric_max_runs: Count = 50
    databricks_max_runs: Count = 50
    poll_seconds: Pause = 10
    fabric_polls_per_minute: Number = Field(default_factory=lambda given: 150 / min(given["poll_seconds"], 1))
    """Fabric allows an identity 200 job calls a minute, and launches need some."""
    remote_request_seconds: Pause = 60
    remote_retries: Count = 5
    remote_cancel_seconds: Number = 30
    remote_timeout_minutes: Number = 720
    remote_grace_seconds: Number = Field(default_factory=lambda given: max(12 * given["poll_seconds"], 15))
    """How long a service may take to show what it has already done."""
    remote_outage_seconds: Number = Field(default_factory=lambda given: max(60 * given["poll_seconds"], 30))
    """How long polls may fail before a step gives up on a run."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, str]) -> dict[str, str]:
        return {name: value.strip() for name, value in given.items() if value.strip()}

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """A wrong value is refused where it is used, so that it stops no command that can do without it."""
            if name in _refusals:
                raise InputError(_refusals[name])
            return super().__getattr__(name)

    @property
    def home(self) -> Path:
        return self.home_as_given.absolute()

    @property
    def lake_root(self) -> str:
        return self.lake or str(self.home / "lake")

    @property
    def embedded_metadata(self) -> Path:
        return self.home / "metadata.db"

    @property
    def defaults_file(self) -> Path:
        return self.home / "defaults.env"


_FIELDS = {str(field.alias): field for field in Settings.model_fields.values()}


def current_settings() -> Settings:
    """The settings as the variables stand now, since a notebook may set one after it has imported this package."""
    return _parsed(*map(os.environ.get, _FIELDS))


@lru_cache(maxsize=1)
def _parsed(*_what_they_depend_on: str | None) -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = {str(fault["loc"][0]): fault for fault in error.errors() if fault["loc"][0] in os.environ}
    blanks: dict[str, Any] = dict.fromkeys(faults, "")
    settings = Settings(**blanks)
    for name, field in Settings.model_fields.items():
        if fault := faults.get(str(field.alias)):
            del vars(settings)[name]
            _refusals[name] = _refusal(fault)
    return settings


def _refusal(fault: ErrorDetails) -> str:
    name = str(fault["loc"][0])
    field = _FIELDS[name]
    if fault["type"] == "value_error":
        return f"{name}: {fault['ctx']['error']}"
    if fault["type"] == "literal_error":
        remedy = f"Use one of: {', '.join(get_args(field.annotation))}"
    elif field.annotation is bool:
        remedy = "Set it to true or false"
    else:
        example = 120 if field.default_factory or field.default is None else field.default
        remedy = f"Set it to a number that is zero or more, such as {example:g}"
    return f"{name} is {fault['input']!r}. {remedy}."


def variable(*names: str) -> str | None:
    """The first of these that is set and not blank. For credentials, and for variables that a contract names."""
    return next((value for name in names if (value := os.environ.get(name, "").strip())), None)


def load_defaults() -> None:
    """Fill in unset variables from ./.env, as `dagster dev` does, and then from GSS_HOME, where the demo keeps its."""
    from dotenv import load_dotenv

    load_dotenv(".env")
    load_dotenv(current_settings().defaults_file)


def today() -> date:
    return now().astimezone(current_settings().timezone).date()
