"""The example of docs/history.md, and what contracts say of its keys."""

import pytest

from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import apply_yaml, problems_of, write_yaml
from gss_assets_tests.support.loading import Source
from gss_assets_tests.support.manual import blocks, commands
from gss_assets_tests.support.sample_contracts import varied

PAGE = "docs/history.md"
(CONTRACT,) = blocks(PAGE, "yaml")


def test_each_order_finds_its_customer_as_of_its_date(tmp_path, monkeypatch):
    shop = Source(f"sqlite:///{tmp_path}/shop.db")
    shop.run("""
        CREATE TABLE customers (id INTEGER, city TEXT, changed_on DATE, last_login DATE);
        INSERT INTO customers VALUES (1, 'Salta', '2024-05-01', '2026-03-01');
        CREATE TABLE orders (id INTEGER, customer_id INTEGER, ordered_on DATE);
        INSERT INTO orders VALUES (1, 1, '2019-07-04'), (2, 1, '2026-03-09'), (3, 1, '2026-03-10')""")
    monkeypatch.setenv("SHOP_URL", shop.url)
    apply_yaml(tmp_path / "contracts", CONTRACT)
    gss("run", "sales")
    shop.run("UPDATE customers SET city = 'Jujuy', changed_on = '2026-03-10'")
    assert [gss(*command).stdout for command in commands(PAGE)][1:] == blocks(PAGE, "csv")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[last_login]", "[ID]", "`ignore` names ID, which is a key"),
        ("column: changed_on", "column: id", "`effective_column` names id, which is a key"),
        ("mode: scd2", "mode: merge", "`since` needs write mode scd2"),
        ('"1900-01-01"', "01/01/1900", "`since` must be a valid date"),
        ('"1.2"', '"1.1"', "`since` needs template_version 1.2"),
        ("table: customers", "table: customers, mask: {changed_on: hash}", "which is `effective_column`"),
    ],
)
def test_a_contract_that_cannot_work_is_refused(tmp_path, old, new, words):
    assert words in problems_of(tmp_path, varied(CONTRACT, old, new))[0]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("1900-01-01", "1800-01-01", "one more version, from 1800-01-01"),
        ('since: "1900-01-01"', "", "that open on 1900-01-01 stay"),
        ("effective_column: changed_on", "", "--only customers --pipeline ingest --full-refresh --discard-history"),
    ],
)
def test_a_diff_says_what_becomes_of_the_stored_versions(tmp_path, old, new, words):
    apply_yaml(folder := tmp_path / "contracts", CONTRACT)
    (warning,) = gss("diff", write_yaml(folder, varied(CONTRACT, old, new))).stderr.splitlines()
    assert words in warning
