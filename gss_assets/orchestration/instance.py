"""The Dagster instance that `gss` uses."""

import os
from importlib import resources
from pathlib import Path

import dagster as dg
import yaml
from filelock import FileLock

from gss_assets.errors import InputError
from gss_assets.redaction import remember_secret
from gss_assets.settings import current_settings

_POSTGRES_URL = "GSS_DAGSTER_POSTGRES_URL"


def instance_template() -> str:
    return resources.files(__package__).joinpath("dagster.yaml").read_text()


def instance_home() -> Path:
    """The instance's folder: DAGSTER_HOME if that is set, else one under GSS_HOME with its configuration written."""
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    config = yaml.safe_load(instance_template())
    if url := current_settings().dagster_postgres_url:
        scheme, is_url, rest = remember_secret(url).partition("://")
        if not is_url or not scheme.startswith("postgres"):
            raise InputError(f"{_POSTGRES_URL} is not a PostgreSQL URL. Write it as postgresql://USER@HOST/DATABASE.")
        # dagster-postgres works with psycopg2 only. The file names the variable, so it holds no password.
        os.environ[_POSTGRES_URL] = f"postgresql+psycopg2://{rest}"
        config["storage"] = {"postgres": {"postgres_url": {"env": _POSTGRES_URL}}}
        home = current_settings().home / "dagster-postgres"
    elif chosen := current_settings().dagster_home:
        home = chosen.absolute()
        if (home / "dagster.yaml").exists():
            return home
    else:
        home = current_settings().home / "dagster"
    if not (home / "dagster.yaml").exists():
        home.mkdir(parents=True, exist_ok=True)
        draft = home / f"dagster.yaml.{os.getpid()}"
        draft.write_text(yaml.safe_dump(config))
        draft.replace(home / "dagster.yaml")
    return home


def open_instance() -> dg.DagsterInstance:
    home = instance_home()
    # Dagster creates its tables on first use, and two processes doing so at once trip over each other.
    with FileLock(home / "setup.lock"):
        instance = dg.DagsterInstance.from_config(str(home))
        instance.get_runs(limit=1)
        instance.has_asset_key(dg.AssetKey("gss"))
    return instance
