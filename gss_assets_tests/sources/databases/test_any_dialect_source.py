from datetime import UTC, datetime
from decimal import Decimal
from importlib.util import find_spec

import pyarrow as pa
import pytest

from gss_assets.errors import InputError, LoadError, QueryFailed, TransientError
from gss_assets.model.request import RowSelection
from gss_assets.sources.databases.sqlalchemy.flavors import FLAVORS
from gss_assets_tests.support import mariadb as maria
from gss_assets_tests.support.loading import Source
from gss_assets_tests.support.postgres import PASSWORD, free_port, sql


@pytest.fixture
def read(opened):
    def read_all(url, what):
        with opened(url, what, kind="sqlalchemy") as database:
            return database.read(RowSelection()).read_all()

    return read_all


@pytest.fixture(params=["postgresql+psycopg2", "postgresql+psycopg", "mysql+pymysql"])
def url(request):
    plain = request.getfixturevalue("mariadb_url" if "mysql" in request.param else "database_url")
    return f"{request.param}:{plain.partition(':')[2]}"


@pytest.mark.parametrize(
    ("url", "module", "said"),
    [
        ("oracle+oracledb://u:p@127.0.0.1/?service_name=x", "oracledb", "pip install oracledb"),
        ("hana://u:p@127.0.0.1:30015", "sqlalchemy_hana", "pip install sqlalchemy-hana"),
        ("db2+ibm_db://u:p@127.0.0.1/x", "ibm_db_sa", "pip install ibm-db-sa"),
        ("teradatasql://127.0.0.1/?user=u&password=p&logmech=LDAP", "teradatasql", "pip install teradatasqlalchemy"),
        ("mysql://u:p@127.0.0.1/x", "MySQLdb", r"pip install mysqlclient.*mysql\+DRIVER"),
        ("mssql+pyodbc:///?odbc_connect=UID%3Du%3BPWD%3Dnot-shown", "pyodbc", "pip install pyodbc"),
        ("orakle://u:p@127.0.0.1/x", "orakle", "no dialect orakle. Check its spelling"),
    ],
)
def test_a_missing_driver_says_what_to_install(read, url, module, said):
    if find_spec(module):
        pytest.skip(f"{module} is installed")
    with pytest.raises(InputError, match=said):
        read(url, "t")


def test_failures_are_told_apart_and_show_no_password(read, url):
    port = url.rpartition(":")[2].partition("/")[0]
    for wrong, what, error in (
        (url.replace(PASSWORD, "not-the-password"), "t", LoadError),
        # Only PostgreSQL names the line at fault.
        (url, "SELECT timeout", QueryFailed if url.startswith("postgresql") else LoadError),
        (f"{url}?no_such_option=1", "t", LoadError),
        (url.replace(port, str(free_port())), "t", TransientError),
    ):
        with pytest.raises(error, match=r"^Connection db: ") as raised:
            read(wrong, what)
        assert raised.type is error
        assert PASSWORD not in str(raised.value) and "not-the-password" not in str(raised.value)


@pytest.mark.filterwarnings("error")
def test_a_connection_that_ends_midway_is_not_the_end_of_the_rows(read, url, caplog):
    query = "SELECT n, n = 5000 AND pg_terminate_backend(pg_backend_pid()) AS v FROM generate_series(1, 9999) n"
    if "mysql" in url:
        maria.sql(url, "CREATE FUNCTION f() RETURNS int BEGIN KILL CONNECTION connection_id(); RETURN 1; END")
        query = "SELECT repeat('x', 99) AS x, if(seq = 5000, f(), 0) AS v FROM seq_1_to_9999"
    with pytest.raises(TransientError):
        read(url, query)
    assert not caplog.records


def test_a_query_cannot_write_and_a_missing_file_is_not_made(read, database_url, tmp_path):
    sql(database_url, "CREATE SEQUENCE s")
    with pytest.raises(LoadError, match="read-only"):
        read(database_url, "SELECT nextval('s')")
    with pytest.raises(LoadError, match="unable to open"):
        read(f"sqlite:///{tmp_path}/none.db", "t")
    assert not (tmp_path / "none.db").exists()


@pytest.mark.parametrize(
    ("declared", "watermark_type", "values"),
    [
        ("real", "double", ["0.1", "0.7"]),
        ("numeric", "decimal", ["0.1234567890123456789012", "0.1234567890123456789013"]),
        ('text COLLATE "und-x-icu"', "string", ["B", "a"]),
        ("boolean", "boolean", ["false", "true"]),
        ("date", "date", ["2026-01-01", "2026-01-02"]),
        ("timestamptz", "timestamp", ["2025-10-26 00:30Z", "2025-10-26 01:10Z"]),
    ],
)
def test_a_watermark_reads_each_row_once(database_url, increments, declared, watermark_type, values):
    sql(database_url, f"CREATE TABLE t (id int, at {declared})")
    load = increments(database_url, watermark_type, kind="sqlalchemy", zone="Europe/Madrid")
    for at, value in enumerate(values):
        sql(database_url, f"INSERT INTO t VALUES ({at}, '{value}')")
        assert load() == [at]


def test_an_undescribed_column_is_typed_however_late_its_first_value(read, database_url, tmp_path, monkeypatch):
    monkeypatch.delitem(FLAVORS, "postgresql")
    late = "CASE WHEN n = 999 THEN {} END"
    values = [late.format(each) for each in ("n", "1.5::numeric(9,3)", "timestamptz '2026-01-01 00:00+05'")]
    rows = read(database_url, f"SELECT {values[0]} a, {values[1]} b, {values[2]} c FROM generate_series(1, 999) n")
    assert rows.to_pylist()[-1] == {"a": 999, "b": Decimal("1.5"), "c": datetime(2025, 12, 31, 19, tzinfo=UTC)}
    (source := Source(f"sqlite:///{tmp_path}/source.db")).run("CREATE TABLE t (v); INSERT INTO t VALUES (1), (1.5)")
    assert read(source.url, "t") == pa.table({"v": [1.0, 1.5]})
