"""moto's S3 server on loopback."""

import sys
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec

import requests

from gss_assets_tests.support.needs import missing
from gss_assets_tests.support.postgres import free_port
from gss_assets_tests.support.servers import listening

KEY_ID = "key-id-for-tests"
SECRET = "s3cret/for+tests"


@dataclass(frozen=True)
class S3:
    endpoint: str

    def variables(self):
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
        }

    def new_bucket(self):
        """boto3's own handle on an empty bucket."""
        import boto3

        session = boto3.Session(KEY_ID, SECRET, region_name="us-east-1")
        return session.resource("s3", endpoint_url=self.endpoint).create_bucket(Bucket=uuid.uuid4().hex)

    @contextmanager
    def refusing_keys(self):
        """moto takes any key until it is told to check them, and it has issued none."""
        self._check_keys_after("0")
        try:
            yield
        finally:
            self._check_keys_after("inf")

    def _check_keys_after(self, request_count):
        requests.post(f"{self.endpoint}/moto-api/reset-auth", data=request_count, timeout=30).raise_for_status()


@contextmanager
def running_s3():
    if not all(map(find_spec, ("moto", "flask", "s3fs"))):
        missing("moto's server or the s3 extra is not installed")
    port = free_port()
    with listening([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port], port):
        yield S3(f"http://127.0.0.1:{port}")
