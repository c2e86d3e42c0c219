"""Microsoft's ODBC driver, against the stand-in."""

import os
import subprocess
import sys
from datetime import date

import pyarrow as pa
import pytest
from deltalake import CommitProperties, write_deltalake

from gss_assets.commit_log.stamp import Stamp, stamped_name
from gss_assets.errors import LoadError, TransientError
from gss_assets.lake.columns import describe
from gss_assets.model.request import RowSelection
from gss_assets.sources.databases.batches import BATCH_BYTES
from gss_assets_tests.support.loading import Loader, Source
from gss_assets_tests.support.sqlserver.samples import SAMPLES, ZONE, create_samples
from gss_assets_tests.support.sqlserver.server import HOST_IN_CERTIFICATE, PASSWORD
from gss_assets_tests.support.sqlserver.types import ServerError

WITH_A_VARIANT = [each for each in SAMPLES if each[0] != "nvarchar(max)"] + [("sql_variant", "string", 7, "7")]


@pytest.fixture
def loader(sqlserver, monkeypatch):
    return Loader("local", Source(sqlserver.url(), ZONE), monkeypatch)


@pytest.mark.parametrize("samples", [SAMPLES, WITH_A_VARIANT], ids=["as Arrow", "as rows"])
def test_each_type_arrives_exact(sqlserver, loader, samples):
    create_samples(sqlserver, samples)
    loader.run(loader.dataset(table="dbo.[t]"))
    assert [kind for _, kind in describe(loader.lake.read("bronze.t").schema)[1:]] == [each[1] for each in samples]
    assert loader.rows() == [(1, *(each[3] for each in samples)), (2, *[None] * len(samples))]


@pytest.mark.parametrize(
    ("declared", "kind", "values"),
    [
        ("datetime2(7)", "timestamp", ["2026-03-01T08:15:30.1234567", "2026-03-01T08:15:30.1234568"]),
        ("datetime", "timestamp", ["2026-01-02T08:00:00.003", "2026-01-13T08:00:00.007"]),
        ("datetimeoffset(7)", "timestamp", ["2026-03-01T09:00:00+01:00", "2026-03-01T06:00:00-03:00"]),
        ("date", "date", ["2026-01-02", "2026-01-13"]),
        ("varbinary(8)", "rowversion", [(255).to_bytes(8), (256).to_bytes(8)]),
        ("nvarchar(9)", "string", ["O'N", "O'Ñ"]),
        ("bit", "boolean", [False, True]),
    ],
)
def test_a_watermark_reads_each_row_once(sqlserver, loader, declared, kind, values):
    sqlserver.create("t", f"id int, at {declared}")
    node = loader.dataset(watermark={"column": "at", "type": kind}, write={"mode": "append"})
    for row in enumerate(values):
        sqlserver.insert("t", row)
        assert [loader.run(node).counts.rows_in for _ in range(2)] == [1, 0]
    assert loader.column() == [0, 1]


def test_a_rowversion_waits_for_an_open_transaction(sqlserver, loader):
    sqlserver.create("t", "id int, at varbinary(8)", [(at, at.to_bytes(8)) for at in (1, 3)])
    sqlserver.hold_rowversion((2).to_bytes(8))
    node = loader.dataset(watermark={"column": "at", "type": "rowversion"}, write={"mode": "append"})
    loader.run(node)
    sqlserver.insert("t", (2, (2).to_bytes(8)))
    sqlserver.hold_rowversion((4).to_bytes(8))
    loader.run(node)
    assert loader.column() == [1, 2, 3]


def test_a_query_may_have_a_cte_an_order_hints_and_parameters(sqlserver, read):
    rows = [(1, "it's", "2026-03-01"), (2, "it's", "2026-01-03"), (3, "?", "2026-03-01")]
    sqlserver.create("a$b", "id int, x nvarchar(9), d date", rows)
    query = "WITH o AS (SELECT * FROM [a$b] WHERE x = $x) SELECT id FROM o WHERE d = $d ORDER BY id OPTION (MAXDOP 1);"
    assert read(sqlserver.url(), query, x="it's", d=date(2026, 3, 1)).to_pylist() == [{"id": 1}]


@pytest.mark.parametrize(
    "declared", ["s nvarchar(9), v int", "v int, s nvarchar(max)", "v sql_variant, s nvarchar(max)"]
)
@pytest.mark.parametrize("after_rows", [1, 499])
def test_a_dropped_connection_is_transient_and_publishes_nothing(sqlserver, loader, declared, after_rows):
    sqlserver.create("t", declared, [("text", 1) if declared[0] == "s" else (1, "text")] * 500)
    sqlserver.fail(after_rows)
    node = loader.dataset(write={"mode": "append"})
    with pytest.raises(TransientError, match=r"Connection db: .*Nothing was published"):
        loader.run(node)
    loader.run(node)
    assert len(loader.rows()) == 500


@pytest.mark.parametrize("after_rows", [0, 2])
@pytest.mark.parametrize(
    ("number", "text", "kind"),
    [
        *((number, "En otro idioma.", TransientError) for number in (40501, 40197, 10928, 1222, 601, 1205)),
        (8134, "Divide by zero error encountered.", LoadError),
        (245, "Conversion failed when converting the varchar value 'timeout' to data type int.", LoadError),
    ],
)
def test_an_error_is_judged_by_its_number(sqlserver, read, after_rows, number, text, kind):
    sqlserver.create("t", "id int", [(1,), (2,), (3,)])
    sqlserver.fail(after_rows, ServerError(number, text))
    with pytest.raises(LoadError, match=rf"{text[:-1]} \(error {number}\)") as raised:
        read(sqlserver.url(), "t")
    assert type(raised.value) is kind


@pytest.mark.parametrize(
    ("number", "text", "kind"),
    [
        (40613, "Database 'sales' on server 's' is not currently available.", TransientError),
        (40501, "The service is currently busy. Retry the request after 10 seconds.", TransientError),
        (40197, "The service has encountered an error processing your request. Please try again.", TransientError),
        (10928, "Resource ID : 1. The request limit for the database is 30 and has been reached.", TransientError),
        (40615, "Cannot open server 's' requested by the login. Client is not allowed to access it.", LoadError),
    ],
)
def test_a_refused_login_is_judged_by_its_text(sqlserver, read, number, text, kind):
    sqlserver.refuse_logins(ServerError(number, text))
    with pytest.raises(LoadError, match=text[:-1]) as raised:
        read(sqlserver.url("TrustServerCertificate=yes&ConnectRetryCount=0"), "t")
    assert type(raised.value) is kind


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ({"options": ""}, r"certificate verify failed.*\?TrustServerCertificate=yes"),
        ({"options": "sslmode=require"}, "'sslmode'.*remove that option"),
        ({"options": "APP=mine"}, "'app'.*remove that option"),
        ({"options": "Encrypt=maybe"}, "'Encrypt'.*remove that option"),
        ({"password": PASSWORD + "x"}, "Login failed for user 'reader'.*the password"),
    ],
)
def test_a_wrong_url_is_explained_and_not_retried(sqlserver, read, url, message):
    with pytest.raises(LoadError, match=message) as raised:
        read(sqlserver.url(**url), "t")
    assert (type(raised.value), PASSWORD in str(raised.value)) == (LoadError, False)


def test_a_certificate_may_be_trusted_or_waived_in_jdbcs_spelling(sqlserver, read, tmp_path):
    sqlserver.create("t", "id int", [(1,)])
    assert read(sqlserver.url("trustServerCertificate=true&driver=ODBC+Driver+18"), "t").num_rows == 1
    (issuer := tmp_path / "issuer.pem").write_bytes(sqlserver.issuer())
    os.environ["SSL_CERT_FILE"] = str(issuer)
    assert read(sqlserver.url(f"HostNameInCertificate={HOST_IN_CERTIFICATE}"), "t").num_rows == 1


def test_wide_columns_are_not_allocated_for_a_whole_batch(sqlserver):
    sqlserver.create("t", ", ".join(f"c{at} nvarchar(4000)" for at in range(10)), [("a",) * 10])
    program = """if True:
        import re
        from gss_assets.model.load import Connection, SqlSource
        from gss_assets.model.request import RowSelection
        from gss_assets.sources.databases.database import open_source
        with open_source(Connection(type="sqlserver", url_env="URL"), SqlSource(connection="db", table="t")) as source:
            rows = source.read(RowSelection()).read_all().num_rows
        print(rows, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])"""
    done = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | {"URL": sqlserver.url()}, capture_output=True, check=True
    )
    rows, peak_kilobytes = map(int, done.stdout.split())
    assert (rows, peak_kilobytes < 500_000) == (1, True)


def test_a_batch_is_bounded_in_bytes_when_values_turn_long(sqlserver, opened):
    sqlserver.create("t", "v varbinary(max)", [(b"a",)] * 2000 + [(bytes(200_000),)] * 150)
    with opened(sqlserver.url(), "t") as database:
        batches = list(database.read(RowSelection()))
    assert (sum(map(len, batches)), len(batches[0]) > 2000) == (2150, True)
    assert max(batch.nbytes for batch in batches) < 2 * BATCH_BYTES


def test_deleted_keys_are_found_through_a_query_with_a_cte_and_a_parameter(sqlserver, loader):
    query = "WITH o AS (SELECT * FROM t WHERE x = $x) SELECT id, w FROM o OPTION (MAXDOP 1)"
    write = {"mode": "merge", "keys": ["id"], "deletes": "hard"}
    node = loader.dataset(query=query, write=write, watermark={"column": "w", "type": "long"})
    sqlserver.create("t", "id int, x nvarchar(9), w int", [(1, "a", 1), (2, "a", 2), (2, "b", 0), (3, "b", 3)])
    loader.run(node, x="a")
    loader.run(node, x="b")
    assert (loader.column(), loader.verify(node, keys_only=True).status) == ([2, 3], "equal")


def test_keys_that_were_stored_in_upper_case_are_refused_until_they_are_lowered(sqlserver, loader):
    guid = "6f9619ff-8b86-d011-b42d-00c04fc964ff"
    sqlserver.create("t", "id uniqueidentifier, v int", [(guid, 2)])
    node = loader.dataset(write={"mode": "merge", "keys": ["id"]})
    released = CommitProperties({"userMetadata": Stamp(stamped_name(node.key), format=1).to_text()})
    write_deltalake(
        loader.lake.location("bronze.t"), pa.table({"id": [guid.upper()], "v": [1]}), commit_properties=released
    )
    with pytest.raises(LoadError, match=r"GUIDs in upper case.*SET id = lower\(id\)"):
        loader.run(node)
    loader.lake.open("bronze.t").delta.update({"id": "lower(id)"})
    loader.run(node)
    assert loader.rows() == [(guid, 2)]
