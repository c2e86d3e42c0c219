import os
from decimal import Decimal

import dagster as dg
import pandas as pd
import pyarrow as pa
import pytest

from gss_assets import CdcWatermarkIOManager, DeltaIOManager, ExcelIOManager
from gss_assets.errors import InputError
from gss_assets.orchestration.location import build_definitions
from gss_assets_tests.support.bookshop import assert_gold_is_exact, open_bookshop
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.dagster_runs import launch
from gss_assets_tests.support.estates import apply_yaml
from gss_assets_tests.support.toy import held, query, statuses

PAIRS = """
    template_version: "1.1"
    pipelines: {b: {layer: bronze, engine: local}, s: {layer: silver, engine: local}}
    datasets:
      - {pipeline: b, dataset: one, target: bronze.t1, sql: SELECT 1 AS n, write: {mode: snapshot}}
      - {pipeline: b, dataset: two, target: bronze.t2, sql: SELECT 2 AS n}
      - {pipeline: s, dataset: one, target: silver.t1, sql: SELECT n FROM bronze.t1, skip_unchanged: true,
         depends_on: [{pipeline: b, dataset: one}]}
      - {pipeline: s, dataset: two, target: silver.t2, sql: SELECT n FROM bronze.t2, export: {excel: out/two}}
    groups: {all: {targets: [{pipeline: s, dataset: one}, {pipeline: s, dataset: two}]}}
"""


@pytest.fixture
def pairs(tmp_path):
    os.environ["GSS_FILES_ROOT"] = str(tmp_path)
    apply_yaml(tmp_path / "contracts", PAIRS)


def test_hand_written_assets_merge_with_generated_pairs_and_read_their_own_inputs(instance, pairs):
    inputs = {"one": dg.AssetIn(["silver", "one"]), "two": dg.AssetIn(["silver", "two"])}

    @dg.asset(key=["gold", "total"], ins=inputs, io_manager_key="delta_io_manager")
    def total(one: pd.DataFrame, two: pa.Table) -> pd.DataFrame:
        return one.assign(other=two["n"].to_pylist())

    defs = dg.Definitions.merge(build_definitions(), dg.Definitions([total], jobs=[dg.define_asset_job("everything")]))
    assert launch(instance, defs.resolve_job_def("everything"))[0].is_success
    assert query("SELECT * FROM gold.total") == ["1,2"]


def test_a_skip_found_by_the_io_manager_is_no_materialization(instance, pairs):
    gss("run", "all")
    gss("run", "all", "--only", "one", "--pipeline", "s")
    key = dg.AssetKey(["silver", "one"])
    assert len(instance.fetch_materializations(key, 10).records) == 1
    assert (
        instance.fetch_observations(key, 1).records[0].asset_observation.metadata["decision"].value == "SKIP_UNCHANGED"
    )


def test_an_export_writes_a_new_workbook_with_each_load(pairs, tmp_path):
    gss("run", "all")
    gss("run", "all")
    _, newest = sorted((tmp_path / "dev" / "out" / "two").glob("*.xlsx"))
    assert gss("read", newest).stdout.split() == ["n", "2"]


def test_the_generated_assets_commit_through_the_io_manager(instance, pairs, tmp_path):
    elsewhere = DeltaIOManager(root=str(tmp_path / "elsewhere"))
    job = build_definitions(delta_io_manager=elsewhere).resolve_job_def("all")
    launch(instance, job, selection=[dg.AssetKey(["bronze", "two"])])
    assert (tmp_path / "elsewhere" / "bronze" / "t2" / "_delta_log").is_dir()


@pytest.mark.parametrize("by_variable", [False, True])
def test_one_managers_root_is_the_lake_of_every_asset_and_of_the_audit(instance, tmp_path, home, by_variable):
    @dg.asset(
        key=["bronze", "own"], io_manager_key="cdc_io_manager", metadata={"watermark": {"column": "id", "type": "long"}}
    )
    def own(context):
        return pa.table({"id": [int(CdcWatermarkIOManager.lower_bound(context) or 0) + 1]})

    open_bookshop(tmp_path)
    os.environ["ELSEWHERE"] = root = str(tmp_path / "elsewhere")
    generated = build_definitions(delta_io_manager=DeltaIOManager(root=dg.EnvVar("ELSEWHERE") if by_variable else root))
    defs = dg.Definitions.merge(generated, dg.Definitions([own], jobs=[dg.define_asset_job("mine", [own])]))
    for job in ("closing", "mine", "mine", "gss_audit"):
        assert launch(instance, defs.resolve_job_def(job))[0].is_success, job
    assert not (home / "lake").exists()
    os.environ["GSS_LAKE"] = root
    assert_gold_is_exact()
    assert query("SELECT id FROM bronze.own ORDER BY id") == ["1", "2"]


def test_the_standard_managers_may_not_have_different_roots(pairs, tmp_path):
    one, other = str(tmp_path / "one"), str(tmp_path / "other")
    with pytest.raises(InputError, match="delta_io_manager and cdc_io_manager have different roots"):
        build_definitions(delta_io_manager=DeltaIOManager(root=one), cdc_io_manager=CdcWatermarkIOManager(root=other))
    resources = build_definitions(
        delta_io_manager=DeltaIOManager(root=one),
        cdc_io_manager=CdcWatermarkIOManager(root=f"{one}/"),
        archive=DeltaIOManager(root=other),
    ).resources
    assert (resources["excel_io_manager"].root, resources["archive"].root) == (one, other)


def test_a_daily_partition_replaces_only_itself():
    days, seen = dg.DailyPartitionsDefinition("2026-03-01"), []

    @dg.asset(key=["bronze", "daily"], partitions_def=days)
    def daily(context):
        return pa.table({"day": [context.partition_key]})

    @dg.asset(partitions_def=days, ins={"rows": dg.AssetIn(["bronze", "daily"])})
    def reader(rows):
        seen.extend(rows["day"].to_pylist())

    for day in ("2026-03-01", "2026-03-02", "2026-03-01"):
        dg.materialize([daily, reader], partition_key=day, resources={"io_manager": DeltaIOManager()})
    assert query("SELECT day FROM bronze.daily ORDER BY day") == ["2026-03-01", "2026-03-02"]
    assert seen == ["2026-03-01", "2026-03-02", "2026-03-01"]


def test_a_partition_may_not_overwrite_the_table():
    @dg.asset(partitions_def=dg.StaticPartitionsDefinition(["ar"]), metadata={"write": {"mode": "overwrite"}})
    def countries():
        return pa.table({"n": [1]})

    with pytest.raises(ValueError, match="would undo its other partitions"):
        dg.materialize([countries], partition_key="ar", resources={"io_manager": DeltaIOManager()})


def test_a_hand_written_cdc_asset_loads_each_row_once_and_a_failed_write_moves_nothing():
    source, bounds = {"id": [1, 2], "n": [10, 20]}, []

    @dg.asset(key=["bronze", "events"], metadata={"watermark": {"column": "id", "type": "long"}})
    def events(context):
        bounds.append(CdcWatermarkIOManager.lower_bound(context))
        return pa.table(source)

    def load(**columns):
        source.update(columns)
        return dg.materialize([events], resources={"io_manager": CdcWatermarkIOManager()}, raise_on_error=False).success

    assert [load(), load(id=[3], n=["text"]), load(id=[1, 2, 3], n=[10, 20, 30]), load()] == [True, False, True, True]
    assert bounds == [None, "2", "2", "3"]
    assert query("SELECT id FROM bronze.events ORDER BY id") == ["1", "2", "3"]
    assert (held(), statuses()) == ([], {"bronze/events": "SUCCESS"})


def test_an_asset_that_returns_only_new_rows_may_not_delete_the_others():
    write = {"mode": "merge", "keys": ["id"], "deletes": "hard"}

    @dg.asset(key=["bronze", "events"], metadata={"watermark": {"column": "id", "type": "long"}, "write": write})
    def events():
        return pa.table({"id": [1]})

    result = dg.materialize([events], resources={"io_manager": CdcWatermarkIOManager()}, raise_on_error=False)
    assert "would remove all the others" in str(result.failure_data_for_node("bronze__events").error)


def test_workbooks_go_out_and_come_back_with_text_as_text(tmp_path):
    os.environ["GSS_FILES_ROOT"] = str(tmp_path)
    table, seen = pa.table({"code": ["00120", "=1+1"], "amount": [Decimal("1.50"), None]}), []

    @dg.asset(key=["finanzas", "report"], metadata={"source": {"schema": "code string, amount decimal(9,2)"}})
    def report():
        return table

    @dg.asset(ins={"rows": dg.AssetIn(["finanzas", "report"])})
    def reader(rows):
        seen.extend(rows.to_pylist())

    dg.materialize([report, reader], resources={"io_manager": ExcelIOManager()})
    assert seen == table.to_pylist()
