"""Files and tables on Azurite and on moto's S3."""

import os
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pyarrow as pa
import pytest
from deltalake import CommitProperties, DeltaTable, write_deltalake
from deltalake.exceptions import CommitFailedError

from gss_assets.environment import Environment
from gss_assets.errors import LoadError, TransientError
from gss_assets.lake import compaction, file_sizes
from gss_assets.lake.tables import Lake
from gss_assets.loading.backends.arrow import encoded_spool
from gss_assets.loading.handwritten import write_table
from gss_assets.model.load import WriteSpec
from gss_assets.operations.maintenance import maintain_table
from gss_assets.sources.files.workbooks.writer import write_version
from gss_assets.storage import delta_options, locate
from gss_assets_tests.support.azurite import ACCOUNT, KEY, signature
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.stand_in import Reply, StandIn

DAY = date(2026, 3, 1)


def write(lake, ids, mode="append", day=DAY):
    write_table(lake, pa.table({"id": pa.array(ids, pa.int64())}), "bronze.t", WriteSpec(mode=mode), day)


def ids(lake, day=None):
    return sorted(lake.read("bronze.t", day)["id"].to_pylist())


def uses(root):
    """One call through fsspec and one through deltalake."""
    return [lambda: (locate(root) / "folder").is_dir(), lambda: Lake(root).exists("bronze.t")]


def test_a_long_lived_path_sees_what_another_program_adds_or_replaces(container):
    folder = locate(container.url) / "in"
    assert not folder.exists()
    container.put("in/a.csv", b"1")
    assert [(file.name, file.stat().st_size) for file in folder.iterdir()] == [("a.csv", 1)]

    container.put("in/a.csv", b"123")
    container.put("in/año #2 100%?.csv", b"")
    container.put("inbox/other.csv", b"x")

    found = {file.name: (file.stat().st_size, file.read_bytes()) for file in folder.iterdir()}
    assert found == {"a.csv": (3, b"123"), "año #2 100%?.csv": (0, b"")}


def test_a_long_load_uploads_the_files_that_it_encoded(container, monkeypatch):
    monkeypatch.setattr(encoded_spool, "GROUP_ROWS", 2)
    monkeypatch.setattr(encoded_spool, "FILE_BYTES", 1)
    lake = Lake(f"{container.url}/my lake")
    write(lake, [0, 1, 2], "snapshot")
    write(lake, [3, 4, 5, 6, 7], "snapshot")
    assert (ids(lake), len(lake.open("bronze.t").files)) == ([3, 4, 5, 6, 7], 3)


def test_a_folders_marker_object_is_not_one_of_its_files(container):
    container.put("in/", b"")
    container.put("in/a.csv", b"1")
    assert [file.name for file in (locate(container.url) / "in").iterdir()] == ["a.csv"]


def test_a_new_table_and_an_empty_snapshot_are_found(container):
    lake = Lake(f"{container.url}/my lake")
    assert lake.tables() == []

    write(lake, [1], "snapshot")
    write(lake, [], "snapshot", DAY + timedelta(days=1))

    assert lake.tables() == ["bronze.t"]
    assert (ids(lake, DAY), ids(lake, DAY + timedelta(days=1))) == ([1], [])


def test_of_two_commits_to_one_version_only_the_first_lands(container):
    lake = Lake(container.url)
    write(lake, [1])
    location = lake.location("bronze.t")
    stale = DeltaTable(location, storage_options=delta_options(location))
    write(lake, [2])

    once = CommitProperties(max_commit_retries=0)
    with pytest.raises(CommitFailedError):
        write_deltalake(stale, pa.table({"id": [3]}), mode="append", commit_properties=once)
    assert ids(lake) == [1, 2]


def test_exports_made_at_once_replace_none_of_each_other(container):
    os.environ["GSS_FILES_ROOT"] = container.url
    with ThreadPoolExecutor(4) as pool:
        written = pool.map(
            lambda number: write_version(Environment.from_settings(), pa.table({"n": [number]}), "out"), range(4)
        )
    assert sorted(path.name for path in written) == [f"out_v{number}.xlsx" for number in (1, 2, 3, 4)]


def assert_maintenance_leaves_one_file(root):
    lake = Lake(root)
    for number in (1, 2, 3):
        write(lake, [number])

    upkeep = maintain_table(lake, "bronze.t", timedelta(0))

    assert (upkeep.error, upkeep.removed) == (None, 3)
    assert sum(file.suffix == ".parquet" for file in locate(lake.location("bronze.t")).iterdir()) == 1
    assert ids(lake) == [1, 2, 3]


def test_maintenance_removes_replaced_files(container):
    assert_maintenance_leaves_one_file(container.url)


def test_maintenance_leaves_a_nested_table_and_an_export(container):
    lake = Lake(container.url)
    for number in (1, 2):
        write(lake, [number], "overwrite")
    write_table(lake, pa.table({"id": [7]}), "bronze.t.inner", WriteSpec(), DAY)
    container.put("bronze/t/exports/a.parquet", b"x")

    assert maintain_table(lake, "bronze.t", timedelta(0)).removed == 1
    assert (lake.tables(), lake.read("bronze.t.inner").num_rows) == (["bronze.t", "bronze.t.inner"], 1)
    assert (locate(container.url) / "bronze/t/exports/a.parquet").exists()


def test_maintenance_on_onelake_does_not_leave_the_deleting_to_deltalake(azurite):
    os.environ.update(azurite.variables("onelake"), AZURE_STORAGE_ACCOUNT_KEY=KEY)
    root = f"https://onelake.dfs.fabric.microsoft.com/{azurite.new_container('onelake').container_name}/G.Lakehouse"

    assert_maintenance_leaves_one_file(root)
    assert next(Lake(root).open("bronze.t").delta.history())["operation"] == "OPTIMIZE"


@pytest.mark.parametrize("form", ["connection string", "variable", "url"])
def test_a_connection_string_or_a_sas_opens_the_container(azurite, form):
    name = azurite.new_container().container_name
    root = f"az://{name}/lake"
    if form == "connection string":
        fields = f"AccountName={ACCOUNT};AccountKey={KEY};BlobEndpoint={azurite.endpoint()};"
        os.environ["AZURE_STORAGE_CONNECTION_STRING"] = fields
    elif form == "variable":
        os.environ.update(azurite.variables(), AZURE_STORAGE_SAS_TOKEN=signature(name))
    else:
        os.environ.update(azurite.variables())
        root += f"?{signature(name)}"
    os.environ["GSS_LAKE"] = root
    assert gss("maintain").output == f"The lake at az://{name}/lake has no tables yet.\n"

    write(Lake(root), [1])

    assert gss("query", "SELECT id FROM bronze.t", "--csv").output == "id\n1\n"
    assert Lake(root).tables() == ["bronze.t"]


def test_a_missing_container_is_not_taken_for_an_empty_one(container):
    for use in uses(container.url.replace(container.name, "absent")):
        with pytest.raises(LoadError, match=r"The (container|bucket) of \w+://absent.* does not exist"):
            use()


def test_a_wrong_key_is_named_and_a_corrected_one_is_picked_up(azure_container):
    os.environ["AZURE_STORAGE_ACCOUNT_KEY"] = "d3Jvbmcga2V5"
    for use in uses(azure_container.url):
        with pytest.raises(LoadError, match="refused for the account key in AZURE_STORAGE_ACCOUNT_KEY") as refusal:
            use()
        assert not isinstance(refusal.value, TransientError)

    os.environ["AZURE_STORAGE_ACCOUNT_KEY"] = KEY
    assert [use() for use in uses(azure_container.url)] == [False, False]


def test_a_refused_s3_key_is_named(s3, s3_container):
    with s3.refusing_keys():
        for use in uses(s3_container.url):
            with pytest.raises(LoadError, match="refused for the key in AWS_ACCESS_KEY_ID"):
                use()


@pytest.mark.parametrize("limit", [{"hours": -1}, {"permission": "rl"}])
def test_an_expired_or_read_only_sas_is_refused_and_is_in_no_traceback(azurite, limit):
    os.environ.update(azurite.variables())
    name = azurite.new_container().container_name
    sas = signature(name, **limit)
    root = f"az://{name}?{sas}"

    for use in (lambda: write(Lake(root), [1]), lambda: (locate(root) / "a").write_bytes(b"1")):
        with pytest.raises(LoadError, match="refused for the SAS in the URL") as refusal:
            use()
        assert sas.partition("sig=")[2][:12] not in "".join(traceback.format_exception(refusal.value))


class Busy(StandIn):
    def handle(self, request):
        return Reply(503, b"<Error><Code>SlowDown</Code><Message>Please wait.</Message></Error>")


def test_a_busy_store_is_a_failure_that_may_be_retried(s3):
    with Busy() as busy:
        os.environ.update(s3.variables(), AWS_ENDPOINT_URL=busy.origin)
        for use in (lambda: locate("s3://bucket").is_dir(), lambda: Lake("s3://bucket").exists("bronze.t")):
            with pytest.raises(TransientError, match="Check the endpoint and the network"):
                use()


def test_loads_choose_files_to_merge_and_join_small_ones(container, monkeypatch):
    monkeypatch.setattr(file_sizes, "_FEWEST_KEYED_ROWS", 2)
    monkeypatch.setattr(compaction, "_MANY_FILES", 2)
    lake, merge = Lake(container.url), WriteSpec(mode="merge", keys=("id",))
    for value, keys in enumerate(("abc", "b", "d")):
        write_table(lake, pa.table({"id": list(keys), "v": [value] * len(keys)}), "bronze.t", merge, DAY)
    assert lake.read("bronze.t").sort_by("id")["v"].to_pylist() == [0, 1, 0, 2]
    assert [commit["operation"] for commit in lake.open("bronze.t").history()] == ["OPTIMIZE", *["WRITE"] * 3]
