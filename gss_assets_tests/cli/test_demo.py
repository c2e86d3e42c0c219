from gss_assets.metadata import tables
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.toy import apply_toy, query, rows, statuses


def test_the_demo_shows_an_increment_a_skip_a_workbook_and_a_date_fix_and_can_be_repeated():
    output = gss("demo").output
    assert all(text in output for text in ("SKIP_FRESH", "loss_percent", " ui`"))
    first, repair, second = sorted(rows(tables.task_run, dataset="claims"), key=lambda task: task["start_ts"])
    assert (first["rows_inserted"], second["rows_inserted"], second["rows_updated"]) == (180, 25, 12)
    assert (repair["rows_deleted"], "extra claim_id=1." in output) == (1, True)
    assert query("SELECT * FROM bronze.budget WHERE product_code = '002'") == ["002,48500.50,2026-04-03"]
    assert query("SELECT DISTINCT original_value FROM audit.date_fix") == ["1753-01-01"]
    gss("demo")
    assert query("SELECT count(*), count(DISTINCT claim_id) FROM bronze.claims") == ["253,253"]


def test_the_demo_leaves_a_real_estate_alone():
    apply_toy({"mine": {}})
    assert "GSS_HOME" in gss("demo", status=2).output
    assert statuses("active") == {"mine": True}


def test_a_new_project_never_overwrites(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "nothing was written" in gss("new", tmp_path, status=2).output
