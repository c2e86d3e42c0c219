"""The examples of docs/loading.md, of the pages that vary its contract, and of docs/quality.md, run as they stand."""

import pytest
import yaml
from deltalake import DeltaTable

from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import write_yaml
from gss_assets_tests.support.loading import Source
from gss_assets_tests.support.manual import blocks, commands


@pytest.fixture
def shop(tmp_path, monkeypatch):
    source = Source(f"sqlite:///{tmp_path}/shop.db")
    source.run("""
        CREATE TABLE customers (id INTEGER); INSERT INTO customers VALUES (1);
        CREATE TABLE orders (id INTEGER, customer_id INTEGER, amount NUMERIC(8,2), status TEXT DEFAULT 'paid',
            ordered_on DATE DEFAULT '2026-03-02', updated_at DATETIME DEFAULT '2026-03-02 10:00');
        INSERT INTO orders (id, customer_id, amount) VALUES (1, 1, 150), (2, 9, -5)""")
    monkeypatch.setenv("SHOP_URL", source.url)
    return source


@pytest.mark.parametrize(
    ("page", "line"),
    [("docs/loading.md", "2026-03-02,145.00"), ("docs/quality.md", '2,-5.00,"range_amount, references_customer_id"')],
)
def test_the_contract_and_its_commands_run(shop, tmp_path, page, line):
    (tmp_path / "contracts").mkdir()
    (tmp_path / "contracts/shop.yml").write_text(blocks(page, "yaml")[0])
    gss("apply", tmp_path / "contracts")
    printed = [gss(*command).stdout for command in commands(page)]
    assert printed[1].splitlines()[1:] == [line]


def apply_variant(folder, *pages):
    """Applies the contract of docs/loading.md, with those pages' datasets and groups in place of its own."""
    contract = yaml.safe_load(blocks("docs/loading.md", "yaml")[0])
    for page in pages:
        shown = yaml.safe_load(blocks(f"docs/{page}.md", "yaml")[0])
        datasets = {each["dataset"]: each for each in (*contract["datasets"], *shown["datasets"])}
        contract |= shown | {"datasets": list(datasets.values())}
    write_yaml(folder / "contracts", yaml.safe_dump(contract))
    gss("apply", folder / "contracts")


def follow(page):
    return [gss(*command).output for command in commands(f"docs/{page}.md")]


def test_a_query_takes_its_parameter(shop, tmp_path):
    apply_variant(tmp_path, "write-modes", "sql")
    assert follow("sql")[1].splitlines()[1:] == ["2026-03-02,150.00"]


def test_a_fixed_date_reaches_the_workbook(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("GSS_FILES_ROOT", str(tmp_path))
    shop.run("UPDATE orders SET ordered_on = '0001-01-01'")
    apply_variant(tmp_path, "date-fix", "export")
    gss("run", "sales")
    assert gss("read", tmp_path / "dev/informes/ventas/ventas_v1.xlsx").stdout.splitlines()[1:] == [",145"]


def test_a_policy_keeps_its_dataset_fresh(shop, tmp_path):
    apply_variant(tmp_path, "scheduling")
    _, plan, why = follow("scheduling")
    assert "fresh" in plan.lower() and "fresh" in why.lower()


def test_a_watermarked_table_is_reloaded_restored_and_maintained(shop, tmp_path, home):
    apply_variant(tmp_path, "watermarks")
    assert "2026-03-02" in follow("watermarks")[1]
    shop.run("INSERT INTO orders (id, amount, updated_at) VALUES (3, 5, '2026-03-03 10:00')")
    table = DeltaTable(home / "lake/bronze/orders")
    before = table.version()
    follow("schema-changes")
    DeltaTable(table.table_uri).restore(before)
    audit, run = commands("docs/restores.md")
    assert "bronze.orders" in gss(*audit, status=1).output
    gss(*run)
    follow("maintenance")
    assert gss("query", "SELECT count(*) FROM bronze.orders", "--csv").stdout.split()[1:] == ["3"]
