"""The light distribution, gss-assets-notebook, has all of this code but not all of its dependencies."""

from importlib.util import find_spec

from gss_assets.errors import GssError

_ONLY_IN_FULL = ("dagster", "deltalake", "duckdb", "sqlglot")


class NeedsFullPackage(GssError, ImportError):
    """Something beyond the notebook API was used where only gss-assets-notebook is installed."""


def installed_name() -> str:
    return "gss-assets" if find_spec("dagster") else "gss-assets-notebook"


def require_full_package(feature: str) -> None:
    if missing := [name for name in _ONLY_IN_FULL if find_spec(name) is None]:
        raise NeedsFullPackage(
            f"{feature} needs the package gss-assets, which brings {', '.join(missing)}. gss-assets-notebook has only "
            "the notebook API. Install gss-assets in an environment of its own: it would upgrade a notebook "
            "runtime's numpy, pandas and pyarrow."
        )
