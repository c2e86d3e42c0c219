"""The examples of docs/loading.md and docs/quality.md, run as they stand."""

import pytest

from gss_assets_tests.support.commands import gss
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
