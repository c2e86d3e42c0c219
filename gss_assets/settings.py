"""Settings, read from the environment each time they are asked for. docs/settings.md describes them."""

import math
import os
from datetime import date, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from gss_assets.errors import InputError
from gss_assets.model.clock import now, zone_named


def text(*names: str) -> str | None:
    """The first of these variables that is set and not blank."""
    return next((value for name in names if (value := os.environ.get(name, "").strip())), None)


def number(name: str, default: float) -> float:
    raw = text(name)
    if raw is None:
        return default
    try:
        value = float(raw)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise InputError(f"{name} is {raw!r}. Set it to a number that is zero or more, such as {default:g}.")
    return value


def flag(name: str) -> bool:
    raw = (text(name) or "false").lower()
    if raw not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise InputError(f"{name} is {raw!r}. Set it to true or false.")
    return raw in ("1", "true", "yes", "on")


def home() -> Path:
    return Path(text("GSS_HOME") or ".gss").expanduser().absolute()


def home_defaults_file() -> Path:
    return home() / "defaults.env"


def load_defaults() -> None:
    """Fill in unset variables from ./.env, as `dagster dev` does, and then from GSS_HOME, where the demo keeps its."""
    from dotenv import load_dotenv

    load_dotenv(".env")
    load_dotenv(home_defaults_file())


def lake_root() -> str:
    return text("GSS_LAKE") or str(home() / "lake")


def files_root() -> str:
    return text("GSS_FILES_ROOT") or "/Volumes/bronze/files"


def environment() -> str:
    return text("ENV") or "dev"


def metadata_dsn() -> str | None:
    return text("GSS_SPARK_FLOW_POSTGRES_DSN")


def metadata_schema() -> str:
    return text("GSS_SPARK_FLOW_SCHEMA") or "metadata"


def metadata_zone() -> ZoneInfo:
    return _zone("GSS_METADATA_TIMEZONE")


def business_zone() -> ZoneInfo:
    return _zone("GSS_TIMEZONE")


def today() -> date:
    return now().astimezone(business_zone()).date()


def heartbeat_interval() -> timedelta:
    return timedelta(seconds=max(number("GSS_HEARTBEAT_SECONDS", 10), 0.05))


def zombie_threshold() -> timedelta:
    return timedelta(hours=number("GSS_ZOMBIE_HOURS", 4))


def lock_wait() -> timedelta:
    return timedelta(seconds=number("GSS_LOCK_WAIT_SECONDS", 3600))


def _zone(name: str) -> ZoneInfo:
    try:
        return zone_named(text(name))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
