"""From the variable that holds a URL to that database's catalog."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name

from sqlalchemy.exc import DBAPIError, SAWarning

from gss_assets import settings
from gss_assets.errors import InputError, LoadError
from gss_assets.model.load import Connection
from gss_assets.model.registry import DATABASES
from gss_assets.operations.discovery.catalogs.base import Catalog, reason_of
from gss_assets.sources.databases.database import connection_url

_ANY_OTHER = "sqlalchemy"
_CATALOGS = {
    "sqlite": "sqlite:SQLiteCatalog",
    "postgresql": "postgresql:PostgreSQLCatalog",
    "mysql": "mysql:MySQLCatalog",
    "sqlserver": "sqlserver:SqlServerCatalog",
}
"""By a connection's `type`. Any other is read by the inspector alone."""


def connection_for(url_env: str) -> Connection:
    if not (url_env.isascii() and url_env.isidentifier()):
        raise InputError("--url-env takes the name of an environment variable, such as ERP_URL, never the URL.")
    if (url := settings.variable(url_env)) is None:
        raise InputError(f"The variable {url_env} is not set. Set it to a URL such as postgresql://user@host/database.")
    scheme = url.partition("://")[0].partition("+")[0]
    kinds = (kind for kind in DATABASES if scheme in resolve_name(DATABASES[kind]).url_schemes)
    return Connection(type=next(kinds, _ANY_OTHER), url_env=url_env)


@contextmanager
def open_catalog(name: str, connection: Connection) -> Iterator[Catalog]:
    url = connection_url(name, connection, resolve_name(DATABASES[connection.type]))
    kind: type[Catalog] = resolve_name(f"{__package__}.{_CATALOGS.get(connection.type, 'base:Catalog')}")
    engine = kind.engine(url, name)
    try:
        # The inspector warns of each type that it does not know, and a load needs none of them.
        with warnings.catch_warnings(action="ignore", category=SAWarning), engine.connect() as db:
            yield kind(db)
    except DBAPIError as error:
        raise LoadError(
            f"Connection {name}: {reason_of(error)}. Nothing was written. "
            f"Check {connection.url_env}, and that the database can be reached."
        ) from None
    finally:
        engine.dispose()
