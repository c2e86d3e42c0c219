import threading
from contextlib import closing

import pyarrow as pa
import pytest

from gss_assets.errors import Cancelled, LoadError, TransientError
from gss_assets.lake.duckdb_session import DuckSession
from gss_assets.lake.query import run_query


class UnreachableTable:
    """A table in an object store that stops answering after it was opened."""

    location = "s3://lake/bronze/t"
    schema = pa.schema([("id", pa.int64())])
    condition = None

    def scan(self, snapshot):
        def batches():
            yield pa.record_batch([[1]], self.schema)
            raise OSError("Generic S3 error: error sending request")

        return pa.RecordBatchReader.from_batches(self.schema, batches())


def test_a_store_that_fails_during_a_scan_is_transient():
    with closing(DuckSession()) as session, pytest.raises(TransientError):
        session.attach("t", UnreachableTable())
        session.rows("SELECT sum(id) FROM t")


def test_an_error_late_in_the_result_is_never_a_short_read():
    late = "SELECT CASE WHEN range < 900000 THEN range ELSE error('too late') END FROM range(1000000)"
    with closing(DuckSession()) as session, pytest.raises(LoadError, match="too late"):
        session.result(late).read_all()


@pytest.mark.timeout(60)
def test_a_long_query_stops_when_the_run_is_cancelled():
    stop = threading.Event()

    def check_cancelled():
        if stop.is_set():
            raise Cancelled("cancelled")

    with closing(DuckSession(check_cancelled)) as session, pytest.raises(Cancelled):
        stop.set()
        session.rows("SELECT sum(hash(range)) FROM range(1000000000000)")


def test_it_works_in_utc_and_downloads_no_extension():
    settings = ("TimeZone", "autoinstall_known_extensions", "autoload_known_extensions")
    with closing(DuckSession()) as session:
        assert [session.rows(f"SELECT current_setting('{name}')")[0][0] for name in settings] == ["UTC", False, False]


@pytest.mark.parametrize("kind", ["date", "timestamp", "timestamptz"])
def test_an_infinite_date_is_refused_by_column_name(kind):
    with closing(DuckSession()) as session, pytest.raises(LoadError, match="Column until holds"):
        run_query(session, f"SELECT 'infinity'::{kind} AS until", []).read_all()


def test_a_pivot_is_told_to_list_its_values():
    with closing(DuckSession()) as session:
        with pytest.raises(LoadError, match="PIVOT must list its values"):
            session.result("PIVOT (SELECT 1 AS a) ON a USING count(*)")
        assert session.result("PIVOT (SELECT 1 AS a) ON a IN (1) USING count(*)").read_all().to_pylist() == [{"1": 1}]


def test_a_wide_result_comes_in_shorter_batches_and_threads_are_only_ever_limited():
    threads = "SELECT current_setting('threads')"
    with closing(DuckSession()) as session:
        sizes = [len(batch) for batch in session.stream(f"SELECT {', '.join(['range'] * 128)} FROM range(10000)")]
        assert sizes == [8192, 1808]
        before = session.rows(threads)
        session.limit_threads(10_000)
        assert session.rows(threads) == before
        session.limit_threads(1)
        assert session.rows(threads) == [(1,)]
