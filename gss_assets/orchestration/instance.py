"""The Dagster instance that `gss` uses."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

import dagster as dg
import yaml
from filelock import FileLock
from sqlalchemy.exc import DBAPIError

from gss_assets.errors import GssError, InputError, TransientError
from gss_assets.redaction import redact
from gss_assets.settings import current_settings
from gss_assets.urls import checked_database_url

_POSTGRES_URL = "GSS_DAGSTER_POSTGRES_URL"
_EXAMPLE = "postgresql://USER:PASSWORD@HOST/DATABASE"


class DagsterUnavailable(TransientError):
    """The database in which Dagster keeps its runs could not be reached or written."""


def instance_template() -> str:
    return resources.files(__package__).joinpath("dagster.yaml").read_text()


def instance_home() -> Path:
    """The instance's folder: DAGSTER_HOME if that is set, else one under GSS_HOME with its configuration written."""
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    config = yaml.safe_load(instance_template())
    if url := current_settings().dagster_postgres_url:
        scheme, rest = checked_database_url(url, _POSTGRES_URL, _EXAMPLE)
        if not scheme.startswith("postgres"):
            raise InputError(f"{_POSTGRES_URL} is not a PostgreSQL URL. Write it as {_EXAMPLE}.")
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


@contextmanager
def open_instance() -> Iterator[dg.DagsterInstance]:
    """The instance, for a block in which a failure of its database is one message."""
    home = instance_home()
    with _explained():
        # Dagster creates its tables on first use, and two processes doing so at once trip over each other.
        with FileLock(home / "setup.lock"):
            instance = dg.DagsterInstance.from_config(str(home))
            instance.get_runs(limit=1)
            instance.has_asset_key(dg.AssetKey("gss"))
        with instance:
            yield instance


def as_outage(error: Exception) -> DagsterUnavailable | None:
    """One message for an error that Dagster's database caused. None for any other."""
    # dagster-postgres wraps the driver's error in a type of its own, and is not always installed.
    cause = error if isinstance(error, DBAPIError) else error.__cause__
    if isinstance(error, GssError) or not isinstance(cause, DBAPIError):
        return None
    place = _POSTGRES_URL if current_settings().dagster_postgres_url else "its dagster.yaml"
    return DagsterUnavailable(
        f"Dagster's database, which {place} names, could not be used: {' '.join(redact(str(cause.orig)).split())}. "
        "Check that it is up, has disk space and accepts these credentials; then try again."
    )


@contextmanager
def _explained() -> Iterator[None]:
    def is_no_retry(record: logging.LogRecord) -> bool:
        return not str(record.msg).startswith("Retrying failed database")

    logging.root.addFilter(is_no_retry)
    try:
        yield
    except Exception as error:
        if (outage := as_outage(error)) is None:
            raise
        raise outage from None
    finally:
        logging.root.removeFilter(is_no_retry)
