import pytest

from gss_assets.environment import Environment
from gss_assets_tests.support.unity import unity_schema, unity_store  # noqa: F401


@pytest.fixture(params=["sqlite", "postgresql", "spark"])
def any_store(request):
    """An empty store on each backend that must honour the store's contract."""
    if request.param == "spark":
        return request.getfixturevalue("unity_store")
    return (
        Environment.from_settings().store if request.param == "sqlite" else request.getfixturevalue("postgres_metadata")
    )
