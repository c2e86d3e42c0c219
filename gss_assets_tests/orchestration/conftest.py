import pytest

from gss_assets.orchestration.instance import open_instance


@pytest.fixture
def instance():
    with open_instance() as opened:
        yield opened
