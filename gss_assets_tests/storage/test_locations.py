"""URLs. Nothing here sends a request."""

import pickle
import sys

import pytest

from gss_assets import storage
from gss_assets.errors import InputError

ADLS = "abfss://lake@acme.dfs.core.windows.net"
ONELAKE = "abfss://sales@onelake.dfs.fabric.microsoft.com"


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (f"{ADLS}/a/b/", f"{ADLS}/a/b"),
        ("abfs://lake@acme.blob.core.windows.net/a", f"{ADLS}/a"),
        ("https://acme.blob.core.windows.net/lake/a", f"{ADLS}/a"),
        ("az://lake/a", "az://lake/a"),
        ("abfss://lake/a", "az://lake/a"),
        (f"{ONELAKE}/Gold.Lakehouse/Tables", f"{ONELAKE}/Gold.Lakehouse/Tables"),
        ("https://onelake.dfs.fabric.microsoft.com/sales/G.Lakehouse/A%C3%B1o%201", f"{ONELAKE}/G.Lakehouse/Año 1"),
        ("s3a://bucket/a", "s3://bucket/a"),
        ("S3://bucket", "s3://bucket"),
        ("file:///data/my%20lake", "/data/my lake"),
    ],
)
def test_a_path_keeps_its_account_and_reads_back_as_itself(given, shown):
    path = storage.locate(given) / "ventas #2.xlsx"

    assert str(path) == f"{shown}/ventas #2.xlsx"
    assert (path.stem, str(path.parent)) == ("ventas #2", shown)
    assert storage.locate(str(path)) == pickle.loads(pickle.dumps(path)) == path


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("gs://bucket/a", "scheme gs://, which is not supported.*s3://BUCKET"),
        ("http://acme.blob.core.windows.net/lake", "scheme http://"),
        ("https://app.fabric.microsoft.com/groups/1", "not on a host of Azure Storage or OneLake"),
        ("abfss://lake@acme.dfs.core.windows.net.example.invalid/a", "not on a host"),
        ("abfss://acme.dfs.core.windows.net/lake", "does not start with its container"),
        ("https://onelake.dfs.fabric.microsoft.com/My%20Sales/G.Lakehouse", "Write the GUIDs"),
        ("https://acme.dfs.core.windows.net", "does not name a container"),
        ("s3:///a", "does not name a container"),
        ("s3://bucket/a/../b", "takes literally"),
    ],
)
def test_a_url_that_cannot_be_used_is_refused_with_the_reason(given, said):
    with pytest.raises(InputError, match=said):
        storage.locate(given)


@pytest.mark.parametrize("given", ["s3://id:hunter2x@bucket/a", "ftp://host/a?sv=1&sig=hunter2x"])
def test_a_refused_url_is_shown_without_its_secret(given):
    with pytest.raises(InputError) as refusal:
        storage.locate(given)
    assert "hunter2x" not in str(refusal.value)


def test_a_table_path_that_delta_would_decode_is_refused():
    with pytest.raises(InputError, match="has '%' in its path"):
        storage.delta_options("s3://bucket/my%20lake/t")


@pytest.mark.parametrize(("url", "module", "extra"), [(ADLS, "adlfs", "azure"), ("s3://bucket", "s3fs", "s3")])
def test_a_missing_extra_is_named(url, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"pip install 'gss-assets\[{extra}\]'"):
        storage.delta_options(url)


def test_spark_gets_hadoop_spellings_and_connectors(monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_NAME", "acme")

    assert storage.spark_location("az://lake/a") == f"{ADLS}/a"
    assert storage.spark_location("s3://bucket/a") == "s3a://bucket/a"
    assert "hadoop-azure" in storage.hadoop_packages(ONELAKE)[0]
    assert "hadoop-aws" in storage.hadoop_packages("s3://bucket")[0]


def test_a_local_path_needs_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    assert str(storage.locate("lake")) == storage.spark_location("lake") == str(tmp_path / "lake")
    assert storage.delta_options("lake") == storage.hadoop_options("lake") == {}
    assert storage.hadoop_packages("lake") == ()
