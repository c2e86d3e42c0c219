"""A container of Azure Storage, or a workspace of OneLake, which serves the same Blob API."""

import os
from dataclasses import dataclass
from typing import Any

from gss_assets import settings
from gss_assets.errors import InputError
from gss_assets.storage import variables
from gss_assets.storage.address import ObjectAddress
from gss_assets.storage.azure_credentials import (
    AccountKey,
    AzureCredential,
    BearerToken,
    SasToken,
    find_credential,
    is_named_account,
    own_connection_fields,
)

# deltalake reads these by itself, and prefers such a key to any credential it is handed but a token.
_KEYS_THAT_DELTA_READS = ("AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_ACCESS_KEY", "AZURE_STORAGE_MASTER_KEY")
_EMULATOR_ADDRESS = "AZURITE_BLOB_STORAGE_URL"


@dataclass(frozen=True)
class AzureContainer:
    name: str
    account: str
    dfs_host: str
    endpoint: str
    credential: AzureCredential

    @property
    def origin(self) -> str:
        return self.credential.origin

    def delta_options(self) -> dict[str, str]:
        stray = next(filter(settings.variable, _KEYS_THAT_DELTA_READS), None)
        if stray and not isinstance(self.credential, AccountKey | BearerToken):
            raise InputError(
                f"deltalake would use {stray} for {self.dfs_host} in place of {self.origin}. "
                f"Unset it, and give that key in {variables.CONNECTION_STRING}, which names its account."
            )
        # All explicit, because deltalake fills what is left out from variables that may be another account's.
        return self.credential.for_delta() | {
            "azure_storage_account_name": self.account,
            "azure_storage_endpoint": self.endpoint,
            "azure_storage_use_emulator": str(self._point_delta_at_emulator()).lower(),
            "allow_http": str(self.endpoint.startswith("http://")).lower(),
        }

    def _point_delta_at_emulator(self) -> bool:
        """Give deltalake the emulator's address, if the endpoint is one. False for a real service.

        Azurite before 3.37 ignores where a listing is to start, which breaks a table's second commit unless deltalake
        is in its emulator mode. That mode signs no one in, and takes its address only from the environment.
        """
        origin, _, last = self.endpoint.rpartition("/")
        is_emulator = last == self.account and origin.count("/") == 2
        if not is_emulator or not isinstance(self.credential, AccountKey | SasToken | BearerToken):
            return False
        if os.environ.get(_EMULATOR_ADDRESS) != origin:
            os.environ[_EMULATOR_ADDRESS] = origin
        return True

    def hadoop_options(self) -> dict[str, str]:
        if ".blob." not in self.endpoint:
            raise InputError(
                f"Spark's Azure connector would go to {self.dfs_host}, not to the endpoint {self.endpoint}. "
                "Use `engine: local` with this endpoint."
            )
        return {f"fs.azure.{name}.{self.dfs_host}": value for name, value in self.credential.for_hadoop().items()}

    def filesystem(self) -> Any:
        from gss_assets.storage.blobs import BlobFileSystem

        return BlobFileSystem(self.account, self.endpoint, self.credential)

    def probe(self, filesystem: Any, key: str) -> None:
        filesystem.probe(self.name, key)

    def client_errors(self) -> tuple[type[Exception], ...]:
        from azure.core.exceptions import AzureError

        return (AzureError,)


def azure_container(address: ObjectAddress) -> AzureContainer:
    full = address.with_account()
    return AzureContainer(
        full.container, full.account, full.served_host, _endpoint(full), find_credential(full, address.signature)
    )


def _endpoint(address: ObjectAddress) -> str:
    fields = own_connection_fields(address)
    if given := fields.get("blobendpoint"):
        return variables.checked_endpoint(given, f"BlobEndpoint in {variables.CONNECTION_STRING}")
    if is_named_account(address) and (given := variables.endpoint("AZURE_STORAGE_ENDPOINT")):
        return given
    return f"https://{address.served_host.replace('.dfs.', '.blob.', 1)}"
