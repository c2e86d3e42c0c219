from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
import trustme
from sqlalchemy import make_url

from gss_assets.errors import InputError, LoadError, TransientError
from gss_assets.model.request import RowSelection
from gss_assets.model.watermark import WatermarkSpec
from gss_assets.sources.databases.batches import BATCH_BYTES
from gss_assets.sources.databases.chunks import chunk_end
from gss_assets.sources.databases.mysql.connection import connect_to
from gss_assets_tests.support.mariadb import SYSTEM_ZONE, running_server, sql
from gss_assets_tests.support.postgres import PASSWORD, free_port

HARD_TEXT = "it's \\' \\ \"%s\" ? `;\0 -- ñ😀"


@pytest.mark.parametrize("kind", ["mysql", "sqlalchemy"])
@pytest.mark.parametrize(
    ("declared", "watermark_type", "values"),
    [
        ("varchar(9) COLLATE utf8mb4_general_ci", "string", ["B", "B ", "a", "a\\'", "é", "😀"]),
        ("varchar(9) CHARACTER SET latin1", "string", ["z", "é", "€"]),
        ("enum('b','a')", "string", ["a", "b"]),
        ("bigint unsigned", "long", [2**63, 2**64 - 2, 2**64 - 1]),
        ("decimal(38,30)", "decimal", [Decimal(f"1.{at:030}") for at in (1, 2)]),
        ("float", "double", [0.1, 0.7, 16777214, 16777215]),
        ("double(9,2)", "double", [0.1, 0.11]),
        ("bit(1)", "boolean", [0, 1]),
        ("date", "timestamp", ["2026-01-01", "2026-01-02"]),
        ("datetime(6)", "timestamp", ["1000-01-01", "2026-03-29 02:30:00.000001", "9999-12-31 23:59:59.999999"]),
        ("timestamp(6) NULL", "timestamp", ["1970-01-01 00:00:01", "1970-01-01 00:00:01.000001"]),
    ],
)
def test_a_watermark_reads_each_row_once(mariadb_url, increments, kind, declared, watermark_type, values):
    sql(mariadb_url, f"CREATE TABLE t (id int, at {declared})")
    load = increments(mariadb_url.replace("mysql:", "mysql+pymysql:"), watermark_type, kind=kind, zone=SYSTEM_ZONE)
    for row in enumerate(values):
        sql(mariadb_url, "INSERT INTO t VALUES (%s, %s)", row)
        assert load() == [row[0]]


def test_text_is_no_watermark_of_another_type(mariadb_url, opened):
    with opened(mariadb_url, "SELECT '9' AS n") as database, pytest.raises(LoadError, match="does not sort as a long"):
        database.upper_bound(WatermarkSpec(column="n", type="long"))


@pytest.mark.parametrize("kind", ["mysql", "sqlalchemy"])
def test_a_chunk_ends_on_an_instant_of_a_repeated_hour(mariadb_url, opened, kind):
    sql(mariadb_url, "CREATE TABLE t (at timestamp NULL)")
    sql(mariadb_url, "INSERT INTO t VALUES ('2025-10-26 00:50'), ('2025-10-26 01:10'), ('2025-10-26 01:20')")
    spec = WatermarkSpec(column="at", type="timestamp", chunk_rows=2)
    with opened(mariadb_url.replace("mysql:", "mysql+pymysql:"), "t", zone=SYSTEM_ZONE, kind=kind) as database:
        assert chunk_end(database, spec, None, database.upper_bound(spec)).text == "2025-10-26T01:10:00+00:00"


@pytest.mark.parametrize(("zone", "warns"), [(SYSTEM_ZONE, False), ("America/Lima", False), ("America/New_York", True)])
def test_a_query_runs_on_the_connections_clock(mariadb_url, opened, zone, warns):
    with opened(mariadb_url, "SELECT now() AS at", zone=zone) as database:
        (wall,) = database.read(RowSelection()).read_all()["at"].to_pylist()
        assert abs(wall.replace(tzinfo=ZoneInfo(zone)) - datetime.now(UTC)).total_seconds() < 600
        assert any("mysql_tzinfo_to_sql" in each for each in database.warnings()) == warns


@pytest.mark.parametrize(
    ("mode", "backslash"), [("", r"'\\'"), ("ANSI_QUOTES", r"'\\'"), ("ANSI,NO_BACKSLASH_ESCAPES", r"'\'")]
)
def test_parameters_are_values_under_every_sql_mode(mariadb, mariadb_url, read, mode, backslash):
    sql(mariadb_url, "CREATE TABLE t (v text COLLATE utf8mb4_unicode_ci, d date)")
    sql(mariadb_url, "INSERT INTO t VALUES (%s, '2026-03-01'), (%s, '2026-03-02')", (HARD_TEXT, HARD_TEXT))
    query = (
        f"# it's $no\nSELECT {backslash} AS `$b`, $v AS v, 5--$n AS n, '100%' AS p -- it's $no\n"
        "FROM t WHERE v = $v /*! AND d = $d */; /* $no */"
    )
    with mariadb.configured(sql_mode=mode):
        rows = read(mariadb_url, query, v=HARD_TEXT, n=-2, d=date(2026, 3, 1)).to_pylist()
    assert rows == [{"$b": "\\", "v": HARD_TEXT, "n": 3, "p": "100%"}]


def test_a_result_that_the_server_cuts_short_is_an_error(mariadb, mariadb_url, read):
    with mariadb.configured(group_concat_max_len=4, max_recursive_iterations=2):
        counting = "WITH RECURSIVE n (i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 5)"
        assert read(mariadb_url, f"{counting} SELECT group_concat(i) AS v FROM n")["v"].to_pylist() == ["1,2,3,4,5"]
    with pytest.raises(LoadError, match=r"max_allowed_packet.*sent less"):
        read(mariadb_url, "SELECT repeat('x', seq * 99999999) AS v FROM seq_1_to_1")


def test_a_query_cannot_write(mariadb_url, read):
    sql(mariadb_url, "CREATE TABLE t (n int); CREATE FUNCTION f() RETURNS int BEGIN INSERT t VALUES (1); RETURN 1; END")
    with pytest.raises(LoadError, match="read-only"):
        read(mariadb_url, "SELECT f() AS n")
    assert sql(mariadb_url, "SELECT * FROM t") == []


@pytest.mark.timeout(60)
@pytest.mark.parametrize("kind", ["mysql", "sqlalchemy"])
@pytest.mark.filterwarnings("error")
def test_an_endless_result_streams_and_can_be_left(mariadb_url, opened, kind):
    query = "SELECT repeat('x', 9999) AS v, @@net_write_timeout AS patience FROM seq_1_to_9999999999"
    with opened(mariadb_url.replace("mysql:", "mysql+pymysql:"), query, kind=kind) as database:
        batch = database.read(RowSelection()).read_next_batch()
    assert BATCH_BYTES <= batch.nbytes < 2 * BATCH_BYTES
    assert batch["patience"][0].as_py() == 86400


@pytest.mark.parametrize(
    ("change", "error", "said"),
    [
        ((PASSWORD, "not-the-password"), LoadError, "Access denied.*Check the user"),
        (("/db", "/none"), LoadError, "Unknown database.*Check the user"),
        (("?", "?ssl_mode=required"), LoadError, "Turn TLS on"),
        (("?", "?ssl_mode=yes"), InputError, "must be one of: disabled"),
        (("?", "?ssl_ca=missing.pem"), InputError, "ssl_ca=missing.pem in the mysql URL cannot be read"),
        (("?", "?connect_timeout=soon"), InputError, "whole number of seconds"),
        (("?", "?local_infile=1"), InputError, "no option local_infile"),
    ],
)
def test_a_wrong_url_is_explained(mariadb_url, read, change, error, said):
    with pytest.raises(error, match=said) as raised:
        read(f"{mariadb_url}?".replace(*change), "t")
    assert raised.type is error
    assert PASSWORD not in str(raised.value) and "not-the-password" not in str(raised.value)


def test_a_server_that_is_down_or_locked_is_transient(mariadb, mariadb_url, read):
    with pytest.raises(TransientError, match="Can't connect"):
        read(mariadb_url.replace(str(mariadb.port), str(free_port())), "t")
    sql(mariadb_url, "CREATE TABLE t (n int)")
    with closing(connect_to(make_url(mariadb_url))) as writer, mariadb.configured(lock_wait_timeout=0):
        writer.query("SET SESSION TRANSACTION READ WRITE")
        writer.query("LOCK TABLES t WRITE")
        with pytest.raises(TransientError, match="error 1205"):
            read(mariadb_url, "t")


def test_tls_is_used_where_offered_and_checked_where_asked(mariadb, opened, read, tmp_path):
    issuer = trustme.CA()
    issuer.cert_pem.write_to_path(ours := tmp_path / "ours.pem")
    trustme.CA().cert_pem.write_to_path(other := tmp_path / "other.pem")
    issuer.issue_cert("db.test").private_key_and_cert_chain_pem.write_to_path(pair := tmp_path / "pair.pem")
    with running_server(f"--ssl-cert={pair}", f"--ssl-key={pair}", f"--ssl-ca={ours}") as server:
        for options in ("", "ssl-mode=REQUIRED", f"ssl_ca={ours}", "ssl_disabled=true"):
            with opened(f"{server.url()}?{options}", "SELECT 1") as database:
                assert database.is_encrypted() == ("disabled" not in options)
        for options in (f"ssl_ca={other}", f"ssl_ca={ours}&ssl_verify_identity=true", "ssl_mode=verify_ca"):
            with pytest.raises(LoadError, match=r"certificate verify failed.*ssl_ca=FILE") as raised:
                read(f"{server.url()}?{options}", "SELECT 1")
            assert raised.type is LoadError
        sql(server.url(), "ALTER USER tests@'127.0.0.1' REQUIRE X509")
        assert len(read(f"{server.url()}?ssl_cert={pair}", "SELECT 1")) == 1
