"""The options built from the environment. Nothing here makes a client or sends a request."""

import os

import pytest

from gss_assets import storage
from gss_assets.errors import InputError
from gss_assets.redaction import redact

HOST = "acme.dfs.core.windows.net"
ADLS = f"abfss://lake@{HOST}/t"
ONELAKE = "abfss://sales@onelake.dfs.fabric.microsoft.com/G.Lakehouse/Tables/t"
S3 = "s3://bucket/t"
KEY, SAS = "YSBrZXkgZm9yIHRlc3Rz", "sv=2025&sig=c2lnbmVk%3D"
PRINCIPAL = {"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "client", "AZURE_CLIENT_SECRET": "client~secret"}
AWS = {"AWS_ACCESS_KEY_ID": "key-id", "AWS_SECRET_ACCESS_KEY": "aws/secret"}
CONNECTION = "AZURE_STORAGE_CONNECTION_STRING"


@pytest.mark.parametrize("build", [storage.delta_options, storage.hadoop_options])
@pytest.mark.parametrize("url", [ADLS, ONELAKE, S3])
def test_without_credentials_no_options_are_built_that_would_leave_a_client_to_find_some(url, build):
    os.environ.update(AZURE_CLIENT_ID="client", AZURE_TENANT_ID="tenant", AWS_PROFILE="work")
    with pytest.raises(InputError, match=r"There are no credentials for .* GSS_STORAGE_MANAGED_IDENTITY=true"):
        build(url)


def test_the_machines_identity_is_used_on_request_and_only_as_the_last_choice():
    os.environ.update(GSS_STORAGE_MANAGED_IDENTITY="true", AZURE_CLIENT_ID="client")
    assert storage.delta_options(ADLS)["azure_storage_client_id"] == "client"
    assert storage.hadoop_options(ADLS)[f"fs.azure.account.oauth.provider.type.{HOST}"].endswith("MsiTokenProvider")
    assert storage.delta_options(S3)["AWS_EC2_METADATA_DISABLED"] == "false"

    os.environ.update(PRINCIPAL | AWS)
    assert storage.delta_options(ADLS)["azure_storage_client_secret"] == "client~secret"
    assert storage.delta_options(S3)["AWS_EC2_METADATA_DISABLED"] == "true"


@pytest.mark.parametrize(
    ("variables", "delta_name", "hadoop_name", "secret"),
    [
        ({"AZURE_STORAGE_KEY": KEY}, "account_key", "account.key", KEY),
        ({CONNECTION: f"AccountName=acme;AccountKey={KEY}"}, "account_key", "account.key", KEY),
        ({"AZURE_STORAGE_SAS_TOKEN": f"?{SAS}"}, "sas_key", "sas.fixed.token", SAS),
        (
            {CONNECTION: f"BlobEndpoint=https://acme.blob.core.windows.net/;SharedAccessSignature={SAS}"},
            "sas_key",
            "sas.fixed.token",
            SAS,
        ),
        (PRINCIPAL, "client_secret", "account.oauth2.client.secret", "client~secret"),
    ],
)
def test_each_azure_credential_reaches_both_engines_and_is_masked(variables, delta_name, hadoop_name, secret):
    os.environ.update(variables)

    assert storage.delta_options(ADLS)[f"azure_storage_{delta_name}"] == secret
    assert storage.hadoop_options(ADLS)[f"fs.azure.{hadoop_name}.{HOST}"] == secret
    assert redact(f"it was {secret}") == "it was ***"


def test_onelake_is_reached_at_its_blob_endpoint_and_gets_no_other_accounts_key():
    os.environ.update(PRINCIPAL, AZURE_STORAGE_KEY=KEY, AZURE_STORAGE_ENDPOINT="https://acme.example.invalid")
    options = storage.delta_options(ONELAKE)

    assert options["azure_storage_endpoint"] == "https://onelake.blob.fabric.microsoft.com"
    assert (options["azure_storage_client_id"], options["azure_storage_use_emulator"]) == ("client", "false")
    assert KEY not in options.values()
    assert storage.hadoop_options(ONELAKE)["fs.azure.account.auth.type.onelake.dfs.fabric.microsoft.com"] == "OAuth"


def test_a_connection_string_names_the_account_and_cloud_of_a_short_url():
    os.environ[CONNECTION] = f"AccountName=acme;AccountKey={KEY};EndpointSuffix=core.usgovcloudapi.net"
    options = storage.delta_options("az://lake/t")
    assert options["azure_storage_endpoint"] == "https://acme.blob.core.usgovcloudapi.net"


def test_a_sas_in_a_url_serves_only_that_folder_and_leaves_the_path():
    root = storage.locate(f"abfss://signed@{HOST}/lake?{SAS}")

    assert "sig=" not in f"{root} {root!r} {root.storage_options} {storage.spark_location(f'{root}?{SAS}')}"
    assert storage.delta_options(str(root / "t"))["azure_storage_sas_key"] == SAS
    with pytest.raises(InputError, match="no credentials"):
        storage.delta_options(f"{root}2/t")


def test_s3_gets_a_region_one_named_provider_and_conditional_commits():
    os.environ.update(AWS, AWS_SESSION_TOKEN="session-token")
    delta, hadoop = storage.delta_options(S3), storage.hadoop_options(S3)

    assert delta["AWS_REGION"] == hadoop["fs.s3a.bucket.bucket.endpoint.region"] == "us-east-1"
    assert delta["AWS_SESSION_TOKEN"] == hadoop["fs.s3a.bucket.bucket.session.token"] == "session-token"
    assert hadoop["fs.s3a.bucket.bucket.aws.credentials.provider"].endswith(".TemporaryAWSCredentialsProvider")
    assert (delta["AWS_CONDITIONAL_PUT"], delta["AWS_ALLOW_HTTP"]) == ("etag", "false")


@pytest.mark.parametrize(
    ("url", "variables", "said"),
    [
        ("az://lake/t", {"AZURE_STORAGE_KEY": KEY}, "names no storage account"),
        (ADLS, {"AZURE_STORAGE_ACCOUNT": "other", "AZURE_STORAGE_KEY": KEY}, "variables are for 'other'"),
        (ADLS, {CONNECTION: f"AccountName=other;AccountKey={KEY}"}, "variables are for 'other'"),
        (ADLS, {CONNECTION: "DefaultEndpointsProtocol=https"}, "in quotes"),
        (ADLS, {"AZURE_STORAGE_KEY": KEY[:-1]}, "not Base64"),
        (ADLS, {"AZURE_STORAGE_SAS_TOKEN": "sv=2025"}, "has no sig="),
        (ADLS, {"AZURE_STORAGE_TOKEN": "two\nlines"}, "line break"),
        (ADLS, {"AZURE_CLIENT_SECRET": "client~secret"}, "set AZURE_TENANT_ID and AZURE_CLIENT_ID too"),
        (ONELAKE, PRINCIPAL | {"AZURE_STORAGE_ACCOUNT_KEY": KEY}, f"give that key in {CONNECTION}"),
        (S3, {"AWS_ACCESS_KEY_ID": "key-id"}, "only one is set"),
        (S3, AWS | {"AWS_ENDPOINT_URL": "minio:9000"}, "AWS_ENDPOINT_URL must be a URL"),
    ],
)
def test_a_faulty_setting_is_named(url, variables, said):
    os.environ.update(variables)
    with pytest.raises(InputError, match=said):
        storage.delta_options(url)


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"AZURE_STORAGE_TOKEN": "a-bearer-token"}, "cannot use the token in AZURE_STORAGE_TOKEN"),
        ({"AZURE_STORAGE_KEY": KEY, "AZURE_STORAGE_ENDPOINT": "http://127.0.0.1:1/acme"}, "not to the endpoint"),
    ],
)
def test_what_sparks_connector_cannot_do_is_refused(variables, said):
    os.environ.update(variables)
    with pytest.raises(InputError, match=said):
        storage.hadoop_options(ADLS)


def test_both_engines_go_to_a_workspaces_private_link():
    os.environ.update(PRINCIPAL)
    link = f"c0{'1' * 30}.zc0"
    table = str(storage.locate(f"https://{link}.blob.fabric.microsoft.com/sales/G.Lakehouse") / "t")
    assert storage.delta_options(table)["azure_storage_endpoint"] == f"https://{link}.blob.fabric.microsoft.com"
    assert storage.spark_location(table) == f"abfss://sales@{link}.dfs.fabric.microsoft.com/G.Lakehouse/t"
    assert storage.hadoop_options(table)[f"fs.azure.account.auth.type.{link}.dfs.fabric.microsoft.com"] == "OAuth"
    with pytest.raises(InputError, match="is not on a host"):
        storage.locate(f"abfss://sales@{link.replace('zc0', 'z12')}.dfs.fabric.microsoft.com/t")
