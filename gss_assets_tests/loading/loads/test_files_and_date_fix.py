from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import pyarrow as pa
import pytest
from pyarrow import parquet

from gss_assets.errors import LoadError
from gss_assets_tests.support.loading import Loader, Source

FIX = {"columns": ["born", "seen"]}
AUDIT = ("audit.date_fix", "target", "column_name", "original_value", "action")


@pytest.fixture
def drop_file(tmp_path, monkeypatch):
    monkeypatch.setenv("GSS_FILES_ROOT", str(tmp_path))
    (tmp_path / "dev/sales").mkdir(parents=True)
    return lambda name, **columns: parquet.write_table(pa.table(columns), tmp_path / "dev/sales" / name)


@pytest.fixture
def old_dates(loader):
    loader.source.run("""CREATE TABLE t (id INTEGER, born DATE, seen DATETIME);
        INSERT INTO t VALUES (1, '1582-10-14', '1899-12-31'), (2, '1582-10-15', '1900-01-01')""")


@pytest.mark.parametrize("crashed", [False, True])
def test_a_file_is_appended_once(loader, drop_file, crashed):
    node = loader.dataset(source={"file": "sales"}, write={"mode": "append"})
    drop_file("v1.parquet", id=[1])
    assert "v1.parquet" in loader.run(node, crash_after_commit=crashed).inputs[0]
    assert loader.run(node, date(2026, 3, 2)).action == ("PROCESS" if crashed else "SKIP_UNCHANGED")
    drop_file("v2.parquet", id=[2])
    loader.run(node)
    assert loader.run(node).action == "SKIP_UNCHANGED"
    assert loader.column() == [1, 2]


@pytest.mark.parametrize("born", [pa.array([2**30], pa.date32()), pa.array([[-(2**30)]], pa.list_(pa.date32()))])
def test_a_date_that_deltalake_cannot_write_names_its_column(tmp_path, monkeypatch, drop_file, born):
    loader = Loader("local", Source(f"sqlite:///{tmp_path}/source.db"), monkeypatch)
    drop_file("v1.parquet", born=born)
    with pytest.raises(LoadError, match="Column born holds"):
        loader.run(loader.dataset(source={"file": "sales"}))


@pytest.mark.parametrize("write", [{"mode": "snapshot"}, {"mode": "merge", "keys": ["ID"]}], ids=str)
def test_old_dates_are_nulled_and_audited_once(loader, old_dates, write):
    node = loader.dataset(parquet_date_fix=FIX, write=write)
    loader.run(node, crash_after_commit=True)
    assert loader.run(node).details["dates_fixed"] == 2
    assert loader.rows("bronze.t", "born", "seen") == [
        (None, None),
        (date(1582, 10, 15), datetime(1900, 1, 1, tzinfo=UTC)),
    ]
    audit = loader.rows(*AUDIT)
    assert [(*row[:2], row[2][:10], row[3]) for row in audit] == [
        ("bronze.t", "born", "1582-10-14", "NULL"),
        ("bronze.t", "seen", "1899-12-31", "NULL"),
    ]
    assert all(all(row) for row in loader.rows("audit.date_fix", "run_id", "dataset", "row_identifier"))


def test_action_fail_publishes_nothing(loader, old_dates):
    with pytest.raises(LoadError, match="1582-10-14"):
        loader.run(loader.dataset(parquet_date_fix=FIX | {"action": "FAIL"}))
    assert loader.lake.tables() == []


def test_each_increment_of_an_append_is_audited(loader, old_dates):
    node = loader.dataset(parquet_date_fix=FIX, write={"mode": "append"}, watermark={"column": "id", "type": "long"})
    loader.run(node)
    loader.source.run("INSERT INTO t SELECT 3, born, seen FROM t WHERE id = 1")
    loader.run(node)
    assert len(loader.rows(*AUDIT)) == 4


def test_several_datasets_write_the_audit_at_once(loader, old_dates):
    nodes = [loader.dataset(f"bronze.t{number}", parquet_date_fix=FIX) for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(loader.run, nodes))
    assert loader.column("target", "audit.date_fix") == sorted(2 * [node.target_table for node in nodes])


def test_a_cutoff_is_a_day_in_the_connections_zone(any_loader):
    any_loader.source.zone = "America/Argentina/Cordoba"
    any_loader.source.run("""CREATE TABLE t (id INTEGER, seen TIMESTAMP);
        INSERT INTO t VALUES (1, '0001-01-01'), (2, '1900-01-01 23:00'), (3, '1900-01-02')""")
    any_loader.run(any_loader.dataset(parquet_date_fix={"columns": ["seen"], "cutoff_date": "1900-01-01"}))
    assert [seen is None for _, seen in any_loader.rows()] == [True, True, False]
