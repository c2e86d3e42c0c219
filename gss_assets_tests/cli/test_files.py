from datetime import date

import pyarrow as pa
import pytest
from pyarrow import parquet

from gss_assets_tests.support import manual
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.files import stage, workbook
from gss_assets_tests.support.needs import reference

RUNBOOK = "docs/runbooks/DATE-FIX-01.md"


def test_every_reference_workbook_reads_as_the_clean_csv():
    schema = "cuenta string, descripcion string, importe decimal(18,2), fecha date"
    printed = {gss("read", path, "--schema", schema).stdout for path in reference("files").rglob("*.xlsx")}
    assert printed == {reference("files", "tesoreria.csv").read_text()}


def test_an_ambiguous_value_is_bad_input_until_a_locale_settles_it(tmp_path):
    path = workbook(tmp_path / "t.xlsx", [["a", "b"], ["03/04/2026", "1.234"]])
    assert "`locale`" in gss("read", path, status=2).stderr
    assert gss("read", path, "--locale", "es-AR").stdout == "a,b\n2026-04-03,1234\n"
    assert gss("read", path, "--locale", "en-US", "--types").stdout == "a date, b double\n"


def test_the_manuals_local_spellings_are_read(tmp_path):
    written, read = manual.blocks("docs/file-values.md", "csv")
    (tmp_path / "a.csv").write_text(written)
    assert gss(*manual.commands("docs/file-values.md", FILE=tmp_path / "a.csv")[0]).stdout == read


def test_the_manual_and_the_runbook_work_on_a_workbook_and_a_dataflow(tmp_path, monkeypatch):
    monkeypatch.setenv("GSS_FILES_ROOT", str(tmp_path))
    rows = [["cuenta", "importe", "fecha"], ["007", "1.234", date(1753, 1, 1)], ["020", "5", "03/04/2026"]]
    file = workbook(tmp_path / "dev/finanzas/tesoreria/v1.xlsx", rows)
    stage(tmp_path / "staging", "a-1", "aa", "Orders", {"Code": "string"}, [["042"]])
    (tmp_path / "contracts").mkdir()
    (tmp_path / "contracts/files.yml").write_text(
        manual.blocks("docs/files.md", "yaml")[0]
        + f"dataflows:\n  - {{pipeline: load_files, name: crm, staging: {tmp_path}/staging, dataflow_id: a-1}}\n"
    )
    (tmp_path / "contracts/crm.yml").write_text(
        "groups:\n  crm: {targets: [{pipeline: load_files, dataset: crm.Orders}]}\n"
    )
    for command in manual.commands("docs/files.md", FILE=file):
        assert "cuenta" in gss(*command).stdout
    gss("apply", tmp_path / "contracts")
    gss("run", "crm")
    words = {"DIR": tmp_path / "contracts", "GROUP": "finanzas", "DATASET": "tesoreria", "FILE": file}
    printed = "".join(gss(*command).stdout for command in manual.commands(RUNBOOK, **words))
    assert "tesoreria,fecha,1753-01-01,cuenta=007,NULL" in printed
    loaded = gss("query", "select * from bronze.tesoreria order by cuenta", "--csv").stdout.splitlines()
    assert loaded[1:] == ["007,1234.00,", "020,5.00,2026-04-03"]
    assert "042" in gss("query", "select Code from bronze.crm_orders", "--csv").stdout


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (2**60, pa.timestamp("us")),
        ({"t": 2**60}, pa.struct({"t": pa.timestamp("us")})),
        ([-800_000], pa.list_(pa.date32())),
        (1, pa.timestamp("us", "Mars/Olympus")),
    ],
)
def test_a_value_that_cannot_be_printed_names_its_column(tmp_path, value, kind):
    parquet.write_table(pa.table({"cuando": pa.array([value], kind)}), tmp_path / "t.parquet")
    assert "olumn 'cuando'" in gss("read", tmp_path / "t.parquet", status=2).stderr
