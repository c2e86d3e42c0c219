import pytest

from gss_assets_tests.support.loading import Loader, Source
from gss_assets_tests.support.mysql_values import EVERY_TYPE, VALUES


@pytest.fixture
def source(mariadb_url):
    return Source(mariadb_url)


@pytest.fixture
def loader(engine_name, source, monkeypatch):
    return Loader(engine_name, source, monkeypatch)


def test_every_type_arrives_exactly(loader, source):
    source.run(EVERY_TYPE)
    loader.run(loader.dataset())
    assert loader.lake.read("bronze.t").schema.types[1:] == [kind for _, _, kind, _ in VALUES]
    assert loader.rows() == [(1, *(value for *_, value in VALUES)), (2, *[None] * len(VALUES))]
