import os

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gss_assets import io


@pytest.fixture
def volumes(tmp_path):
    os.environ["GSS_FILES_ROOT"] = str(tmp_path / "files")
    return tmp_path


def test_a_parquet_file_becomes_a_view_and_a_missing_one_leaves_no_stale_view(spark, volumes, caplog):
    folder = volumes / "erp_dbo/qa/clients"
    folder.mkdir(parents=True)
    pq.write_table(pa.table({"id": [7]}), folder / "clients_v1.parquet")
    spark.range(1).createOrReplaceTempView("v_absent")
    listing = {"erp": {"dbo": [{"table": "clients", "view": "v_clients"}, {"table": "absent", "view": "v_absent"}]}}
    frames = io.return_parquets_and_register_temp_views(spark, listing, env="qa")
    assert (frames["erp.dbo.clients"].columns, frames["erp.dbo.absent"]) == (["id"], None)
    assert spark.table("v_clients").first().id == 7
    assert not spark.catalog.tableExists("v_absent")
    assert "erp.dbo.absent" in caplog.text


def test_a_workbook_becomes_a_view_through_the_named_action(spark, volumes, capsys):
    folder = volumes / "files/dev/finance/cash/rates"
    folder.mkdir(parents=True)
    book = openpyxl.Workbook()
    for row in (["code"], ["007"]):
        book.active.append(row)
    book.save(folder / "rates_v1.xlsx")
    listing = {"finance": {"cash": [{"file": "rates", "view": "v_rates"}]}}
    io.load_and_materialize_views("excels_register_temp_views", spark=spark, files_load=listing, verbose=True)
    assert spark.table("v_rates").first().code == "007"
    assert "finance.cash.rates" in capsys.readouterr().out


def test_a_wrong_action_or_listing_is_explained():
    with pytest.raises(ValueError, match="Did you mean 'parquets_register_temp_views'"):
        io.load_and_materialize_views("parquet_register_temp_views")
    with pytest.raises(ValueError, match="tables_load must have the shape"):
        io.parquets_register_temp_views(tables_load={"erp": {"dbo": ["clients"]}})
