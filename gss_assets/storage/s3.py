"""A bucket of S3, or of a server that speaks its API."""

from dataclasses import dataclass, field
from typing import Any

from gss_assets import settings
from gss_assets.errors import InputError
from gss_assets.settings import current_settings
from gss_assets.storage import variables
from gss_assets.storage.address import ObjectAddress

_S3A = "org.apache.hadoop.fs.s3a"


@dataclass(frozen=True)
class S3Bucket:
    name: str
    region: str
    """Always given, since a client without one asks the instance metadata address."""
    endpoint: str | None
    key_id: str | None = field(repr=False)
    """None when the user has chosen the machine's role."""
    secret: str | None = field(repr=False)
    session_token: str | None = field(repr=False)

    @property
    def origin(self) -> str:
        return "the key in AWS_ACCESS_KEY_ID" if self.key_id else "this machine's role"

    def delta_options(self) -> dict[str, str]:
        return _without_blanks(
            {
                "AWS_ACCESS_KEY_ID": self.key_id,
                "AWS_SECRET_ACCESS_KEY": self.secret,
                "AWS_SESSION_TOKEN": self.session_token,
                "AWS_REGION": self.region,
                "AWS_ENDPOINT_URL": self.endpoint,
                "AWS_ALLOW_HTTP": str((self.endpoint or "").startswith("http://")).lower(),
                "AWS_EC2_METADATA_DISABLED": str(self.key_id is not None).lower(),
                # A commit is a put that fails if the log entry exists, so two writers cannot both win.
                "AWS_CONDITIONAL_PUT": "etag",
                "AWS_S3_ALLOW_UNSAFE_RENAME": "false",
            }
        )

    def hadoop_options(self) -> dict[str, str]:
        # Naming the provider keeps S3A's default chain, which ends at the instance metadata address, out of it.
        provider = "software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider"
        if self.key_id:
            provider = f"{_S3A}.{'Temporary' if self.session_token else 'Simple'}AWSCredentialsProvider"
        options = {
            "aws.credentials.provider": provider,
            "access.key": self.key_id,
            "secret.key": self.secret,
            "session.token": self.session_token,
            "endpoint.region": self.region,
            "endpoint": self.endpoint,
            "path.style.access": self.endpoint and "true",
        }
        return {f"fs.s3a.bucket.{self.name}.{name}": value for name, value in _without_blanks(options).items()}

    def filesystem(self) -> Any:
        from s3fs import S3FileSystem

        filesystem = S3FileSystem(
            key=self.key_id,
            secret=self.secret,
            token=self.session_token,
            endpoint_url=self.endpoint,
            client_kwargs={"region_name": self.region},
            config_kwargs={"retries": {"mode": "standard", "total_max_attempts": 2}},
            use_listings_cache=False,
            skip_instance_cache=True,
        )
        filesystem.retries = 2
        return filesystem

    def probe(self, filesystem: Any, key: str) -> None:
        filesystem.call_s3("list_objects_v2", Bucket=self.name, Prefix=key, MaxKeys=1)

    def client_errors(self) -> tuple[type[Exception], ...]:
        from botocore.exceptions import BotoCoreError, ClientError

        return BotoCoreError, ClientError


def s3_bucket(address: ObjectAddress) -> S3Bucket:
    names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
    key_id, secret, session_token = (found[1] if (found := variables.secret(name)) else None for name in names)
    if bool(key_id) != bool(secret):
        raise InputError(f"{address.url} needs both {names[0]} and {names[1]}, and only one is set. Set the other.")
    if not key_id and not current_settings().storage_managed_identity:
        raise InputError(
            f"There are no credentials for {address.url}. Set {names[0]} and {names[1]}. "
            f"To use this machine's role or an AWS profile, set {variables.MANAGED_IDENTITY}=true."
        )
    region = settings.variable("AWS_REGION", "AWS_DEFAULT_REGION") or "us-east-1"
    endpoint = variables.endpoint("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
    return S3Bucket(address.container, region, endpoint, key_id, secret, session_token)


def _without_blanks(options: dict[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in options.items() if value}
