"""The one shape that Azure Storage and S3 both have."""

from collections.abc import Hashable
from typing import Any, Protocol

from gss_assets.storage.address import ObjectAddress
from gss_assets.storage.azure import azure_container
from gss_assets.storage.s3 import s3_bucket


class ObjectStore(Hashable, Protocol):
    """A container and the credential chosen for it. Building one sends no request. Equal ones share a client."""

    @property
    def origin(self) -> str:
        """Where the credential came from, for messages."""

    def delta_options(self) -> dict[str, str]: ...

    def hadoop_options(self) -> dict[str, str]: ...

    def filesystem(self) -> Any:
        """An fsspec file system that caches no listing. Its paths are `container/key`."""

    def probe(self, filesystem: Any, key: str) -> None:
        """Lists at most one object under `key`, and raises what the service answers."""

    def client_errors(self) -> tuple[type[Exception], ...]:
        """What the file system raises besides OSError."""


def store_for(address: ObjectAddress) -> ObjectStore:
    return s3_bucket(address) if address.is_s3 else azure_container(address)
