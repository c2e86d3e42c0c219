"""What a load spares Spark."""

from contextlib import closing
from datetime import date
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from gss_assets.lake.commit import Commit
from gss_assets.lake.plan import TableChange
from gss_assets.lake.tables import Lake
from gss_assets.model.outcome import Counts
from gss_assets_tests.support import runtimes
from gss_assets_tests.support.spark import PLACE

pytest.importorskip("pyspark")
from gss_assets.loading.backends.spark import commit, workspace
from gss_assets.loading.backends.spark.tables import few_plain_files

ONE_ROW = pa.table({"id": [1]})


def test_a_plain_load_takes_one_job_to_read_one_to_count_and_one_to_write(loader, tmp_path, monkeypatch):
    monkeypatch.setitem(workspace._SETTINGS, "spark.sql.adaptive.enabled", "true")  # as outside the tests
    loader.lake = Lake(str(tmp_path / "{a,b} lake"))
    write_deltalake(loader.lake.location("bronze.t"), ONE_ROW)
    write_deltalake(
        loader.lake.location("bronze.t"), pa.table({"id": [2], "v": [3]}), mode="append", schema_mode="merge"
    )
    outcome = loader.run(loader.dataset("gold.t", sql="SELECT * FROM bronze.t"))
    assert loader.lake.read("gold.t").sort_by("id").to_pydict() == {"id": [1, 2], "v": [None, 3]}
    assert outcome.details.get("spark_jobs") == (None if PLACE == "connect" else 3)


def test_tuning_for_few_rows_is_taken_back_and_yields_to_the_sites_settings(spark, monkeypatch):
    monkeypatch.setattr(workspace, "_FOR_FEW_ROWS", {"gss.test.a": "ours", "gss.test.b": "ours"})
    with closing(workspace.SparkWorkspace(lambda: spark)) as space:

        def settings():
            return [space.session.conf.get(name, None) for name in workspace._FOR_FEW_ROWS]

        with space.tuned_for_few_rows():
            assert settings() == ["ours" if PLACE == "local" and not runtimes.CURRENT else None] * 2
        space.configure({"gss.test.b": "theirs"})
        with space.tuned_for_few_rows():
            assert settings() == [None, "theirs"]


@pytest.mark.parametrize(
    ("incoming", "stored", "is_small"), [(1, 1, True), (250_000, 1, False), (1, 250_000, False), (None, 1, False)]
)
def test_a_commit_is_small_only_if_the_load_and_the_table_are(tmp_path, incoming, stored, is_small):
    lake = Lake(str(tmp_path))
    write_deltalake(lake.location("gold.t"), pa.table({"id": range(stored)}))
    change = TableChange("append", "rows", ONE_ROW.schema, Counts(rows_in=incoming))
    assert commit.SparkCommit(None, Commit(lake, "gold.t", lake.open("gold.t"), change))._is_small() == is_small


def test_an_overwrite_replaces_a_small_table_that_has_lost_a_file(loader):
    write_deltalake(location := loader.lake.location("gold.t"), ONE_ROW)
    next(Path(location).glob("*.parquet")).unlink()
    loader.run(loader.dataset("gold.t", sql="SELECT 2::BIGINT AS id"))
    assert loader.column("id", "gold.t") == [2]


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (ONE_ROW, {"configuration": {"delta.enableDeletionVectors": "true"}}),
        (pa.table({"id": [1], "part": ["a"]}), {"partition_by": ["part"]}),
        (pa.table([["a"]], pa.schema([pa.field("v", "string", True, {"__CHAR_VARCHAR_TYPE_STRING": "char(3)"})])), {}),
    ],
)
def test_a_table_that_is_more_than_its_files_is_left_to_delta(tmp_path, rows, options):
    lake = Lake(str(tmp_path))
    write_deltalake(lake.location("bronze.t"), rows, **options)
    assert few_plain_files(lake.open("bronze.t"), None) == []


def test_a_file_that_spark_would_take_for_hidden_leaves_its_table_to_delta(tmp_path):
    lake = Lake(str(tmp_path))
    write_deltalake(location := lake.location("bronze.t"), ONE_ROW)
    assert len(few_plain_files(lake.open("bronze.t"), None)) == 1
    log = Path(location, "_delta_log", f"{0:020}.json")
    log.write_text(log.read_text().replace('"path":"part-', '"path":"_part-'))
    assert few_plain_files(lake.open("bronze.t"), None) == []


def test_of_a_snapshot_table_only_the_days_files_are_read(tmp_path):
    lake, days = Lake(str(tmp_path)), [date(2026, 1, 1), date(2026, 1, 2)]
    rows = pa.table({"id": [1, 2], "SnapshotDate": days})
    write_deltalake(lake.location("bronze.t"), rows, partition_by=["SnapshotDate"])
    assert [file.snapshot for file in few_plain_files(lake.open("bronze.t"), days[1])] == [days[1]]
