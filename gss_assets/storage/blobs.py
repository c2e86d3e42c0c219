"""adlfs, held to one endpoint and one credential. Only imported when the `azure` extra is needed."""

import time
from typing import Any

from adlfs import AzureBlobFileSystem
from azure.core.credentials import AccessToken, AzureNamedKeyCredential, AzureSasCredential
from azure.identity.aio import ClientSecretCredential, ManagedIdentityCredential
from azure.storage.blob.aio import BlobPrefix, BlobServiceClient, ExponentialRetry
from fsspec.asyn import sync

from gss_assets.storage.azure_credentials import (
    AccountKey,
    AzureCredential,
    BearerToken,
    ManagedIdentity,
    ServicePrincipal,
)


class BlobFileSystem(AzureBlobFileSystem):  # type: ignore[misc]
    cachable = False

    def __init__(self, account: str, endpoint: str, credential: AzureCredential) -> None:
        self._endpoint = endpoint
        self._signer = _to_sdk_credential(account, credential)
        # `anon` only stops adlfs from looking for a credential itself: do_connect supplies ours.
        super().__init__(account_name=account, anon=True, use_listings_cache=False, assume_container_exists=True)

    def do_connect(self) -> None:
        """Open our client. adlfs would prefer any connection string it finds, and knows no endpoint with a path."""
        # The default waits over a minute to report a wrong address. Loads have retries of their own.
        retries = ExponentialRetry(initial_backoff=0, increment_base=2, retry_total=2, random_jitter_range=1)
        self.service_client = BlobServiceClient(self._endpoint, self._signer, retry_policy=retries)

    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        """adlfs would parse the path as a URL, and cut a file's name at a #."""
        return path.lstrip("/")

    def ls(self, path: str, **options: Any) -> list[dict[str, Any]]:
        """List a folder. adlfs would find it empty when a tool has marked it with a blob named "folder/"."""
        container, _, key = path.partition("/")

        async def list_all() -> list[dict[str, Any]]:
            client = self.service_client.get_container_client(container)
            found = client.walk_blobs(f"{key}/" if key else None, include=["metadata"])
            return [_entry(container, blob) async for blob in found]

        return list(sync(self.loop, list_all))

    def probe(self, container: str, key: str) -> None:
        async def list_one() -> None:
            blobs = self.service_client.get_container_client(container).list_blobs(key or None, results_per_page=1)
            await anext(blobs.by_page(), None)

        sync(self.loop, list_one)


def _entry(container: str, blob: Any) -> dict[str, Any]:
    name = f"{container}/{blob.name}"
    if isinstance(blob, BlobPrefix) or (blob.metadata or {}).get("hdi_isfolder") == "true":
        return {"name": name, "type": "directory"}
    return {"name": name, "type": "file", "size": blob.size, "last_modified": blob.last_modified, "etag": blob.etag}


class _GivenToken:
    def __init__(self, token: str) -> None:
        self._token = token

    async def get_token(self, *scopes: str, **options: Any) -> AccessToken:
        """The service judges when it has expired."""
        return AccessToken(self._token, int(time.time()) + 3600)


def _to_sdk_credential(account: str, credential: AzureCredential) -> Any:
    match credential:
        case AccountKey():
            return AzureNamedKeyCredential(account, credential.secret)
        case BearerToken():
            return _GivenToken(credential.secret)
        case ServicePrincipal(tenant=tenant, client_id=client_id, authority=authority):
            return ClientSecretCredential(tenant, client_id, credential.secret, authority=authority)
        case ManagedIdentity():
            return ManagedIdentityCredential(client_id=credential.client_id)
        case _:
            return AzureSasCredential(credential.secret)
