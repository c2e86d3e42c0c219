from datetime import date
from decimal import Decimal

import pytest

from gss_assets.errors import LoadError
from gss_assets.operations.maintenance import maintain_table

TOTAL = "SELECT sum(amount) AS total, sum(id) AS ids FROM bronze.t"


@pytest.fixture
def bronze(loader):
    loader.source.run("CREATE TABLE t (id INTEGER, amount NUMERIC(10,2)); INSERT INTO t VALUES (1, 0.1), (2, 0.2)")
    node = loader.dataset(write={"mode": "snapshot"})
    loader.run(node)
    return node


def test_a_query_reads_the_newest_snapshot_and_sums_exactly(loader, bronze):
    loader.run(bronze, date(2026, 3, 2))
    outcome = loader.run(loader.dataset("gold.total", sql=TOTAL), date(2026, 3, 9))
    assert loader.rows("gold.total") == [(Decimal("0.30"), 3)]
    assert (outcome.inputs, outcome.columns[1]) == (("bronze.t",), ("ids", "bigint"))


def test_a_date_before_the_first_snapshot_is_an_error(loader, bronze):
    with pytest.raises(LoadError, match="no snapshot on or before 2026-02-28; its first is 2026-03-01"):
        loader.run(loader.dataset("gold.total", sql=TOTAL), date(2026, 2, 28))


def test_a_missing_table_gets_a_suggestion(loader, bronze):
    with pytest.raises(LoadError, match=r"no table bronze\.tt\. Did you mean 'bronze\.t'"):
        loader.run(loader.dataset("gold.total", sql="SELECT * FROM bronze.tt"))


def test_spark_sql_runs_too(loader, bronze):
    sql = "SELECT `id`, nvl(NULL, 'x') AS x FROM Bronze.T WHERE id = $id;"
    loader.run(loader.dataset("gold.x", sql=sql, dialect="spark"), id=1)
    assert loader.rows("gold.x") == [(1, "x")]


def test_parameters_are_values_and_never_sql(loader, bronze):
    node = loader.dataset(
        "gold.x", sql="SELECT $text AS text, '$id' AS kept, $snapshot_date AS day FROM bronze.t WHERE id = $id"
    )
    loader.run(node, text="it's; --", id="2", unused="x")
    assert loader.rows("gold.x") == [("it's; --", "$id", date(2026, 3, 1))]
    with pytest.raises(LoadError, match="--param id=VALUE"):
        loader.run(node, text="x")


def test_an_unchanged_query_is_skipped_until_an_input_or_its_text_changes(loader, bronze):
    node = loader.dataset("gold.total", sql=TOTAL, skip_unchanged=True)
    assert loader.run(node).action == "PROCESS"
    assert loader.run(node, date(2026, 3, 2)).action == "SKIP_UNCHANGED"
    assert loader.run(node).action == "SKIP_UNCHANGED"
    loader.run(bronze)
    assert loader.run(node).action == "PROCESS"
    assert (
        loader.run(loader.dataset("gold.total", sql=TOTAL + " WHERE id = 1", skip_unchanged=True)).action == "PROCESS"
    )


def test_compaction_is_not_a_change(loader, bronze):
    for _ in range(2):
        loader.run(loader.dataset("bronze.log", write={"mode": "append"}))
    node = loader.dataset("gold.n", sql="SELECT count(*) AS n FROM bronze.log", skip_unchanged=True)
    loader.run(node)
    assert maintain_table(loader.lake, "bronze.log").files_after == 1
    assert loader.run(node).action == "SKIP_UNCHANGED"


def test_a_query_is_not_skipped_over_what_a_crashed_load_left(loader, bronze):
    node = loader.dataset("gold.x", sql="SELECT id FROM bronze.t WHERE id = $id", skip_unchanged=True)
    loader.run(node, id=1)
    loader.run(node, id=2, crash_after_commit=True)
    loader.run(node, id=1)
    assert loader.rows("gold.x") == [(1,)]


def test_an_apostrophe_in_a_comment_leaves_the_window_its_rows(loader):
    loader.source.run("CREATE TABLE t (day DATE); INSERT INTO t VALUES ('2026-03-01'), ('2026-03-02'), ('2026-03-03')")
    write, query = {"mode": "overwrite", "window_column": "day"}, "SELECT * FROM {} -- don't load drafts\n"
    between = "WHERE day BETWEEN {date_from} AND {date_to}"
    source = loader.dataset(query=query.format("t") + between, write=write)
    derived = loader.dataset("gold.t", sql=query.format("bronze.t") + between, write=write)
    for window in (("2026-03-01", "2026-03-03"), ("2026-03-02", "2026-03-02")):
        loader.run(source, window=window)
        loader.run(derived, window=window)
    assert loader.column("day", "gold.t") == [date(2026, 3, day) for day in (1, 2, 3)]


def test_a_sum_past_a_bigint_names_its_column_and_a_cast_that_works(loader):
    loader.source.run("CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (9223372036854775807), (1)")
    loader.run(loader.dataset())
    sql = "SELECT {} AS total FROM bronze.t"
    with pytest.raises(LoadError, match=r"Column total .* DECIMAL\(38,0\)"):
        loader.run(loader.dataset("gold.t", sql=sql.format("sum(n)")))
    loader.run(loader.dataset("gold.t", sql=sql.format("sum(n)::DECIMAL(38,0)")))
    assert loader.rows("gold.t") == [(2**63,)]
