"""Microsoft's Azurite on loopback, in memory and with its telemetry off."""

import base64
import os
import shutil
import tempfile
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec

from gss_assets_tests.support.needs import CHECKOUT, missing
from gss_assets_tests.support.postgres import free_port
from gss_assets_tests.support.servers import listening

ACCOUNT = "lakeaccount"
KEY = base64.b64encode(b"a key that opens only the test server").decode()
_PROGRAM = CHECKOUT / ".venv/azurite/node_modules/.bin/azurite-blob"


@dataclass(frozen=True)
class Azurite:
    origin: str
    authority_file: str | None

    def endpoint(self, account=ACCOUNT):
        return f"{self.origin}/{account}"

    def variables(self, account=ACCOUNT):
        """Where the account is, without a credential."""
        return {"AZURE_STORAGE_ACCOUNT_NAME": account, "AZURE_STORAGE_ENDPOINT": self.endpoint(account)}

    def new_container(self, account=ACCOUNT):
        """Microsoft's own client for an empty container."""
        from azure.storage.blob import BlobServiceClient

        credential = {"account_name": account, "account_key": KEY}
        service = BlobServiceClient(self.endpoint(account), credential, connection_verify=self.authority_file or True)
        return service.create_container(uuid.uuid4().hex)


def signature(container, permission="racwdl", hours=1):
    from azure.storage.blob import generate_container_sas

    expiry = datetime.now(UTC) + timedelta(hours=hours)
    return generate_container_sas(ACCOUNT, container, KEY, permission=permission, expiry=expiry)


@contextmanager
def running_azurite(certificate_file=None, authority_file=None):
    """With a certificate it serves HTTPS and also takes bearer tokens, of which it checks all but the signature."""
    if not _PROGRAM.exists() or not shutil.which("node") or not find_spec("adlfs"):
        missing("Azurite (see docs/storage.md), Node.js or the azure extra is not installed")
    port = free_port()
    command = [_PROGRAM, "--blobHost", "127.0.0.1", "--blobPort", port, "--disableTelemetry"]
    command += ["--inMemoryPersistence", "--skipApiVersionCheck", "--silent"]
    if certificate_file:
        command += ["--oauth", "basic", "--cert", certificate_file, "--key", certificate_file]
    variables = os.environ | {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY};onelake:{KEY}"}
    with tempfile.TemporaryDirectory() as folder, listening(command, port, cwd=folder, env=variables):
        yield Azurite(f"{'https' if certificate_file else 'http'}://127.0.0.1:{port}", authority_file)
