"""Microsoft's JDBC driver, against the stand-in."""

from datetime import date

import pytest

from gss_assets.errors import LoadError, TransientError
from gss_assets_tests.support.loading import Loader, Source
from gss_assets_tests.support.spark import PLACE
from gss_assets_tests.support.sqlserver.samples import ZONE, create_samples
from gss_assets_tests.support.sqlserver.types import ServerError


@pytest.fixture
def loader(spark, sqlserver, monkeypatch):
    return Loader("spark", Source(sqlserver.url(), ZONE), monkeypatch)


def test_both_engines_give_the_same_types_and_values(sqlserver, loader, same_on_both):
    create_samples(sqlserver)
    assert len(same_on_both(loader)) == 2
    assert any("gss_source" in statement for statement in sqlserver.received())


def test_the_driver_reads_a_source_with_a_variant(sqlserver, loader):
    sqlserver.create("t", "id sql_variant", [(7,)])
    loader.run(loader.dataset())
    assert loader.column() == ["7"]
    assert not any("gss_source" in statement for statement in sqlserver.received())


def test_slices_of_a_query_hold_each_row_once_in_a_language_that_puts_the_day_first(sqlserver, loader):
    times = [None, *(f"2026-{month:02}-{day:02}T12:00:00" for month in range(1, 13) for day in (2, 11, 20))]
    rows = [(at, time, "it's", "2026-03-01") for at, time in enumerate(times)]
    sqlserver.create("a?", "id int, at datetime, x nvarchar(9), d date", [*rows, (99, None, "?", "2026-03-01")])
    query = "WITH o AS (SELECT * FROM [a?] WHERE x = $x) SELECT * FROM o WHERE x <> '?' AND d = $d OPTION (MAXDOP 1)"
    source = {"connection": "db", "query": query, "partitions": {"column": "at", "count": 4}}
    loader.run(loader.dataset(source=source), x="it's", d=date(2026, 3, 1))
    assert loader.column() == list(range(len(times)))
    assert len({statement for statement in sqlserver.received() if "gss_split >=" in statement}) == 3


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (None, TransientError),
        (ServerError(1222, "Superado el tiempo de espera."), TransientError),
        (ServerError(8134, "Error de división entre cero."), LoadError),
    ],
)
def test_a_read_that_breaks_off_is_judged_as_on_the_local_engine(sqlserver, loader, error, kind):
    if PLACE == "connect" and error and kind is TransientError:
        pytest.skip("Spark Connect does not pass on the error's number")
    sqlserver.create("t", "id int", [(1,), (2,), (3,)])
    sqlserver.fail(2, error, times=99)
    with pytest.raises(LoadError, match="Connection db: ") as raised:
        loader.run(loader.dataset())
    assert type(raised.value) is kind
