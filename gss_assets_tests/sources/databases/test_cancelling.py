import threading

import pytest

from gss_assets.errors import Cancelled
from gss_assets.model.request import RowSelection
from gss_assets_tests.support.loading import Source

ENDLESS = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) AS c FROM n"


@pytest.fixture(params=["sqlite", "postgresql", "mysql"])
def slow_query(request, tmp_path):
    if request.param == "postgresql":
        return request.getfixturevalue("database_url"), "SELECT count(*) AS c FROM pg_sleep(600)"
    if request.param == "mysql":
        url = request.getfixturevalue("mariadb_url").replace("mysql:", "mysql+pymysql:")
        return url, "SELECT nullif(sleep(600), 2) AS c FROM seq_1_to_2"
    source = Source(f"sqlite:///{tmp_path}/source.db")
    source.run("CREATE TABLE t (id INTEGER)")
    return source.url, ENDLESS


@pytest.mark.timeout(60)
@pytest.mark.parametrize("stage", ["bounds", "rows"])
@pytest.mark.parametrize("kind", [None, "sqlalchemy"])
def test_a_query_that_has_sent_no_row_stops_when_the_run_is_cancelled(opened, slow_query, stage, kind):
    with opened(*slow_query, kind=kind) as database, pytest.raises(Cancelled):
        threading.Timer(0.1, database.stop.set).start()
        database.count_nulls("c") if stage == "bounds" else database.read(RowSelection()).read_all()
