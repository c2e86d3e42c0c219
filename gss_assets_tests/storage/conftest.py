import os
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from gss_assets_tests.support.azurite import ACCOUNT, KEY, running_azurite
from gss_assets_tests.support.s3 import running_s3


@dataclass(frozen=True)
class Container:
    name: str
    url: str
    put: Callable[[str, bytes], object]
    """Writes an object as another program would."""


@pytest.fixture(scope="session")
def azurite():
    with running_azurite() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with running_s3() as server:
        yield server


@pytest.fixture
def azure_container(azurite):
    os.environ.update(azurite.variables(), AZURE_STORAGE_ACCOUNT_KEY=KEY)
    client = azurite.new_container()
    url = f"abfss://{client.container_name}@{ACCOUNT}.dfs.core.windows.net"
    return Container(client.container_name, url, lambda key, data: client.upload_blob(key, data, overwrite=True))


@pytest.fixture
def s3_container(s3):
    os.environ.update(s3.variables())
    bucket = s3.new_bucket()
    return Container(bucket.name, f"s3://{bucket.name}", lambda key, data: bucket.put_object(Key=key, Body=data))


@pytest.fixture(params=["azure", "s3"])
def container(request):
    """An empty container on each service, whose endpoint and credentials the environment holds."""
    return request.getfixturevalue(f"{request.param}_container")
