"""`sql_file`, starting from the example of docs/sql-files.md."""

import json
import os
import shutil
import subprocess

import pytest
import yaml
from jsonschema import Draft202012Validator
from sqlalchemy import func

from gss_assets.contracts.schema import contract_schema
from gss_assets.environment import Environment
from gss_assets.metadata import additions
from gss_assets.model.names import NodeKey
from gss_assets.planning.code_versions import code_version
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import all_rows, apply_yaml, by_hand, problems_of, write_yaml
from gss_assets_tests.support.loading import Source
from gss_assets_tests.support.manual import blocks, commands
from gss_assets_tests.support.sample_contracts import varied, with_dataset

PAGE = "docs/sql-files.md"
(CONTRACT,), (ORDERS, SALES) = blocks(PAGE, "yaml"), blocks(PAGE, "sql")
NAMED = "sql_file: sql/daily_sales.sql"


@pytest.fixture
def folder(tmp_path):
    folder = write_yaml(tmp_path / "contracts", CONTRACT)
    write_yaml(folder / "sql", ORDERS, "orders.sql")
    write_yaml(folder / "sql", SALES, "daily_sales.sql")
    return folder


def estate():
    return Environment.from_settings().store.estate()


def stored():
    return estate().nodes[NodeKey("model", "daily_sales")].load


def test_the_example_runs_from_the_metadata_alone(folder, tmp_path, monkeypatch):
    source = Source(f"sqlite:///{tmp_path}/shop.db")
    source.run("""CREATE TABLE orders (id INTEGER, ordered_on DATE, amount INTEGER, status TEXT);
        INSERT INTO orders VALUES (1, '2026-03-02', 5, 'paid'), (2, '2026-03-02', 7, 'cancelled')""")
    monkeypatch.setenv("SHOP_URL", source.url)
    monkeypatch.chdir(tmp_path)
    assert Draft202012Validator(contract_schema()).is_valid(yaml.safe_load(CONTRACT))
    apply, run, query = commands(PAGE)
    gss(*apply)
    shutil.rmtree(folder)
    gss(*run)
    assert gss(*query).stdout.splitlines()[1:] == ["2026-03-02,5"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_windows_is_the_same_query(folder, encoding):
    text = f"-- Ventas del año\n{varied(SALES, 'AS revenue', 'AS revenue, $$Córdoba$$ AS city')}/* fin */"
    (folder / "sql/daily_sales.sql").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    result = apply_yaml(folder, varied(CONTRACT, NAMED, r"sql_file: .\sql\daily_sales.sql"))
    assert (stored().sql, stored().sql_file) == (text, "sql/daily_sales.sql")
    assert ("read as Windows-1252" in result.stderr) == (encoding == "cp1252")


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("daily_sales", "-- a\n\nSELECT 1,,\n2", ":3: The query cannot be parsed"),
        ("daily_sales", "-- bronze.order\nSELECT 1\nFROM bronze.order", ":3: Unknown parent"),
        ("daily_sales", "SELECT 1 AS orders\nFROM orders", ":2: The query reads 'orders', which has no schema"),
        ("daily_sales", "SELECT ';';\n-- ;\nSELECT 2", ":3: The SQL must be exactly one query"),
        ("daily_sales", "-- to do", ": The SQL must be exactly one query"),
        ("daily_sales", "\ufeff \r\n", ":1: The file is empty"),
        ("daily_sales", "SELECT 1\n<<<<<<< HEAD\n", ":2: The file holds a merge conflict"),
        ("orders", "SELECT *\nFROM dblink('host=a password=hunter22', 'x')", ":2: This value looks like a secret"),
        ("orders", "USE shop;\nSELECT 1", ":2: A second statement starts here"),
        ("orders", "SELECT 1\n go\n", ":2: GO is a command of the editor"),
        ("orders", "/* to do */", ": The file holds only comments"),
    ],
)
def test_a_fault_in_a_file_is_reported_once_at_its_line(folder, name, text, problem):
    (folder / f"sql/{name}.sql").write_text(text)
    twin = f"{{pipeline: model, dataset: twin, target: silver.twin, {NAMED}}}"
    (found,) = problems_of(folder, with_dataset(varied(CONTRACT, "sqlite", "sqlserver"), twin))
    assert found.startswith(f"sql/{name}.sql{problem}") and "hunter22" not in found


@pytest.mark.parametrize(
    ("written", "problem"),
    [
        ("sql/Daily_Sales.sql", "Did you mean 'daily_sales.sql'?"),
        ("sql", "sql is not a file"),
        ("../outside.sql", "is not a relative path within"),
        (r"C:\sql\daily_sales.sql", "is not a relative path within"),
        ("[a.sql, b.sql]", "takes the path of one file"),
        ("x" * 300, "cannot be reached"),
        ("sql/daily_sales.sql\n    sql: SELECT 1", "takes the place of `sql`"),
    ],
)
def test_a_wrong_path_is_reported_at_the_contracts_line(folder, written, problem):
    (folder.parent / "outside.sql").write_text(SALES)
    (found,) = problems_of(folder, varied(CONTRACT, NAMED, f"sql_file: {written}"))
    assert found.startswith("estate.yml:14: ") and problem in found


def test_the_key_needs_its_template_version(folder):
    found = problems_of(folder, varied(CONTRACT, '"1.2"', '"1.1"'))
    assert ["`sql_file` needs template_version 1.2" in problem for problem in found] == [True, True]


def test_moving_sql_into_files_changes_no_version_and_asks_for_nothing(folder):
    def versions():
        return {key: code_version(estate(), node) for key, node in estate().nodes.items()}

    merged = varied(CONTRACT, "bronze.orders\n", "bronze.orders\n    write: {mode: merge, keys: [id]}\n")
    inline = varied(merged, NAMED, f"sql: {json.dumps(SALES.strip())}")
    apply_yaml(folder, varied(inline, "sql_file: sql/orders.sql", f"query: {json.dumps(ORDERS)}"))
    before = versions()
    assert apply_yaml(folder, merged).stderr == ""
    assert versions() == before
    (folder / "sql/orders.sql").write_text(varied(ORDERS, "cancelled'", "void'"))
    assert "needs a full refresh" in gss("apply", folder).stderr
    assert versions() != before


def test_an_edit_shows_in_the_diff_the_audit_and_the_deployment(folder):
    def git(*arguments):
        command = ["git", "-C", folder.parent, "-c", "user.name=a", "-c", "user.email=a@example.invalid", *arguments]
        subprocess.run(command, check=True, capture_output=True)

    def deployed():
        gss("apply", folder)
        configuration = Environment.from_settings().store.configuration()
        return configuration.git_sha, configuration.content_hash

    git("init")
    git("add", "contracts")
    git("commit", "-m", "Start")
    (folder / "scratch.sql").write_text("SELECT 1")
    commit, content = deployed()
    (folder / "sql/daily_sales.sql").write_text(varied(SALES, "(amount)", "(amount) / 1.21"))
    assert gss("diff", folder).stdout.startswith(blocks(PAGE, "diff")[0])
    assert "daily_sales (model) differs from what is deployed" in gss("audit", folder, status=1).stdout
    dirty, edited = deployed()
    assert dirty == f"{commit}-dirty" and edited != content


def test_inline_sql_is_shown_as_a_diff_too(folder):
    apply_yaml(folder, varied(CONTRACT, "sql_file: sql/orders.sql", r'query: "SELECT id\nFROM orders"'))
    shown = apply_yaml(folder, varied(CONTRACT, "sql_file: sql/orders.sql", r'query: "SELECT id\nFROM sales"')).stdout
    assert "       SELECT id\n      -FROM orders\n      +FROM sales\n" in shown


def test_an_export_writes_the_files_back_and_changes_nothing(folder, tmp_path):
    twin = "{pipeline: model, dataset: twin, target: silver.twin, sql_file: ../sql/daily_sales.sql}"
    gss("apply", write_yaml(folder / "more", f"datasets: [{twin}]").parent)
    store, exported = Environment.from_settings().store, tmp_path / "exported"
    before = all_rows(store)
    mine = write_yaml(exported / "sql", "mine", "orders.sql") / "orders.sql"
    assert "orders.sql is there already" in gss("export", exported, status=2).stderr and mine.read_text() == "mine"
    assert gss("export", exported, "--overwrite").stderr == ""
    assert {path.name: path.read_text() for path in exported.rglob("*.sql")} == {
        "orders.sql": ORDERS,
        "daily_sales.sql": SALES,
    }
    assert "no changes" in gss("apply", exported).stdout and all_rows(store) == before


@pytest.mark.parametrize("name", ["../out.sql", "{root}/out.sql", "link/out.sql", "sql/orders.sql", "silver.yml"])
def test_an_export_keeps_sql_inline_rather_than_write_it_to_the_wrong_place(folder, tmp_path, name):
    gss("apply", folder)
    renamed = func.replace(additions.dataset.c.spec_json, "sql/daily_sales.sql", name.format(root=tmp_path))
    by_hand(Environment.from_settings().store, additions.dataset.update().values(spec_json=renamed))
    (exported := tmp_path / "exported").mkdir()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (exported / "link").symlink_to(elsewhere)
    assert "was written into its contract" in gss("export", exported).stderr
    assert not list(tmp_path.rglob("out.sql"))
    gss("apply", exported)
    assert (stored().sql, stored().sql_file) == (SALES, None)


def test_the_asset_links_to_its_file(folder):
    from gss_assets.orchestration.location import build_definitions

    gss("apply", folder)
    os.environ["GSS_CONTRACTS_DIR"] = "/checkout"
    spec = next(spec for spec in build_definitions().resolve_all_asset_specs() if spec.key.path[-1] == "daily_sales")
    links = spec.metadata["dagster/code_references"].code_references
    assert [link.file_path for link in links] == ["/checkout/sql/daily_sales.sql", "/checkout/estate.yml"]
