"""Whole estates whose lake, files and staging are in an object store."""

import io
import json
import os

import openpyxl
import pyarrow as pa
from deltalake import write_deltalake

from gss_assets.storage import delta_options, locate, paths
from gss_assets_tests.support import bookshop
from gss_assets_tests.support.azurite import signature
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.loading import Loader, Source
from gss_assets_tests.support.needs import reference

CONTRACT = """
template_version: "1.1"
pipelines:
  loads: {layer: bronze, engine: local}
  reports: {layer: gold, engine: local}
datasets:
  - pipeline: loads
    dataset: budget
    source: {file: budget, format: excel, schema: "code string, amount decimal(9,2)"}
    target: bronze.budget
    write: {mode: merge, keys: [code]}
  - pipeline: loads
    dataset: accounts
    source: {staging: "STAGING", dataflow_id: flow, entity: Accounts}
    target: bronze.accounts
    write: {mode: snapshot}
  - pipeline: reports
    dataset: report
    sql: SELECT name, amount FROM bronze.budget JOIN bronze.accounts USING (code)
    target: gold.report
    export: {excel: report}
groups:
  daily:
    targets: [{pipeline: reports, dataset: report}]
"""


def workbook(*rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in (("code", "amount"), *rows):
        book.active.append(row)
    book.save(content)
    return content.getvalue()


def apply_small_estate(container, folder):
    attributes = [{"name": name, "dataType": "string"} for name in ("code", "name")]
    entity = {"name": "Accounts", "attributes": attributes}
    model = {"modifiedTime": "2026-03-01T00:00:00Z", "ppdf:sqlPrefix": "abc", "entities": [entity]}
    container.put("staging/Files/models$flow/model.json", json.dumps(model).encode())
    staged = f"{container.url}/staging/Tables/abc_Accounts_002Eparquet"
    rows = pa.table({"column1": ["007", "008"], "column2": ["Rent", "Fuel"]})
    write_deltalake(staged, rows, storage_options=delta_options(staged))
    container.put("files/dev/budget/budget_v1.xlsx", workbook(("007", 10.5)))
    folder.mkdir()
    (folder / "estate.yml").write_text(CONTRACT.replace("STAGING", f"{container.url}/staging"))
    gss("apply", folder)


def test_a_workbook_and_a_dataflow_load_and_export(container, tmp_path):
    os.environ.update(GSS_LAKE=f"{container.url}/lake", GSS_FILES_ROOT=f"{container.url}/files")
    apply_small_estate(container, tmp_path / "contracts")
    gss("run", "daily")
    container.put("files/dev/budget/budget_v2.xlsx", workbook(("008", 3.25)))

    gss("run", "daily")

    report = gss("query", "SELECT * FROM gold.report ORDER BY name", "--csv").output
    assert report == "name,amount\nFuel,3.25\nRent,10.50\n"
    exported = locate(f"{container.url}/files/dev/report/report_v2.xlsx").read_bytes()
    _, *rows = openpyxl.load_workbook(io.BytesIO(exported)).active.values
    assert sorted(rows) == [("Fuel", 3.25), ("Rent", 10.5)]
    gss("undo", json.loads(gss("history", "report", "--json").stdout)[0]["run_id"], "--reason", "the wrong workbook")
    assert gss("query", "FROM gold.report", "--csv").output == "name,amount\nRent,10.50\n"


def test_each_file_of_a_pattern_is_loaded_once_and_again_when_it_changes(container, monkeypatch):
    os.environ.update(GSS_FILES_ROOT=f"{container.url}/files", GSS_FILE_SETTLE_SECONDS="0")
    # As if every file were written within one second, which is as fine as a store's times are.
    entry = paths._entry
    monkeypatch.setattr(paths, "_entry", lambda *found: entry(*found) | {"mtime": 1})
    loader = Loader("local", Source("sqlite://"), monkeypatch)
    node = loader.dataset(source={"file": "drop/*/d*.csv", "load": "each"}, write={"mode": "append"})
    for name in ("2025/d9.csv", "2026/d1.csv", "2026/other.csv"):
        container.put(f"files/dev/drop/{name}", f"n\n{name[:4]}\n".encode())
    assert (loader.run(node).counts.rows_in, loader.run(node).action) == (2, "SKIP_UNCHANGED")
    container.put("files/dev/drop/2026/d1.csv", b"n\n2027\n")
    loader.run(node)
    assert loader.rows() == [(2025, "2025/d9.csv"), (2027, "2026/d1.csv")]


def test_a_sas_in_the_roots_reaches_no_output_metadata_or_run_log(azure_container, tmp_path, home):
    apply_small_estate(azure_container, tmp_path / "contracts")
    del os.environ["AZURE_STORAGE_ACCOUNT_KEY"]
    root, name = azure_container.url, azure_container.name
    writable, read_only = signatures = [signature(name), signature(name, "rl")]
    os.environ["AZURE_STORAGE_SAS_TOKEN"] = signature(name, "rl", hours=2)
    os.environ.update(GSS_LAKE=f"{root}/lake?{writable}", GSS_FILES_ROOT=f"{root}/files?{read_only}")

    # The loads succeed, and the export is refused.
    output = gss("run", "daily", status=1).output + gss("why", "report").output

    assert "refused for the SAS in the URL" in " ".join(output.split())
    kept = output.encode() + b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert b"bronze.budget" in kept
    for sas in signatures:
        assert sas.partition("sig=")[2][:12].encode() not in kept


def test_a_contract_with_a_sas_in_its_staging_is_refused(azure_container, tmp_path):
    sas = signature(azure_container.name)
    (tmp_path / "estate.yml").write_text(CONTRACT.replace("STAGING", f"{azure_container.url}/staging?{sas}"))

    output = gss("apply", tmp_path, status=2).output

    assert "secret" in output
    assert sas.partition("sig=")[2][:12] not in output


def test_gold_is_exact_after_two_runs_and_maintenance(azure_container, tmp_path):
    os.environ["GSS_LAKE"] = f"{azure_container.url}/lake"
    bookshop.open_bookshop(tmp_path)

    gss("run", "closing")
    gss("run", "closing", "--force")

    assert "bronze.item" in gss("maintain").output
    bookshop.assert_gold_is_exact()


def test_chinook_is_exact_after_two_runs_and_maintenance(azure_container):
    chinook = reference("chinook")
    os.environ.update(GSS_LAKE=f"{azure_container.url}/lake", CHINOOK_URL=f"sqlite:///{chinook / 'chinook.sqlite'}")
    gss("apply", chinook / "contracts")

    gss("run", "sales_daily")
    gss("run", "sales_daily", "--force")

    assert "bronze.invoice_line" in gss("maintain").output
    for table in ("sales_by_country", "sales_by_genre"):
        header, *expected = (chinook / f"{table}.csv").read_text().splitlines()
        _, *rows = gss("query", f"SELECT {header} FROM gold.{table}", "--csv").output.splitlines()
        assert sorted(rows) == sorted(expected)


def test_an_incremental_query_rewrites_its_slices_there(container, monkeypatch):
    monkeypatch.setenv("GSS_LAKE", f"{container.url}/lake")
    loader = Loader("local", Source("sqlite://"), monkeypatch)
    location = loader.lake.location("bronze.t")
    node = loader.dataset("gold.g", sql="FROM bronze.t", incremental={"by": "k", "inputs": {"bronze.t": "k"}})
    for last in (0, 1):
        rows = pa.table({"k": range(3000), "n": [0] * 2999 + [last]})
        write_deltalake(location, rows, mode="overwrite", storage_options=delta_options(location))
        outcome = loader.run(node)
    table = loader.lake.open("gold.g")
    assert outcome.reason == "Recomputing 1 slice by k: 2999."
    assert (len(table.paths_at(0) & table.paths_at(1)), table.read().sort_by("k")) == (2, rows)
