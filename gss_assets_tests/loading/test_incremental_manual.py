"""The example of docs/incremental.md, run as it stands, and what `gss validate` says of its variants."""

import pytest

from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.loading import Source
from gss_assets_tests.support.manual import blocks, commands

PAGE = "docs/incremental.md"
STATED = '"CAST(ordered_at AS DATE)"}'


def contracts(folder, old="", new=""):
    (folder / "contracts").mkdir()
    (folder / "contracts/shop.yml").write_text(blocks(PAGE, "yaml")[0].replace(old, new))
    return folder / "contracts"


def test_the_example_says_what_each_load_does(tmp_path, monkeypatch):
    shop = Source(f"sqlite:///{tmp_path}/shop.db")
    monkeypatch.setenv("SHOP_URL", shop.url)
    gss("apply", contracts(tmp_path))
    changes = (
        """CREATE TABLE orders (id INTEGER, amount NUMERIC(8,2), ordered_at DATETIME);
        INSERT INTO orders VALUES (1, 5, '2024-05-01 10:00'), (2, 7, '2025-01-01 10:00'), (3, 9, '2026-03-02 10:00')""",
        "UPDATE orders SET ordered_at = '2026-03-02 11:00' WHERE id = 1",
        "",
    )
    for change, line in zip(changes, blocks(PAGE, "text")[0].splitlines(), strict=True):
        shop.run(change)
        printed = [gss(*command).stdout for command in commands(PAGE)]
        assert line in printed[0]
        assert "equal" in printed[1]
    assert printed[2].splitlines()[1:] == ["2025-01-01,7.00", "2026-03-02,14.00"]


@pytest.mark.parametrize(
    ("old", "new", "status", "said"),
    [
        ("GROUP BY day", "GROUP BY day LIMIT 5", 2, "shop.yml:20: Its LIMIT combines rows of bronze.orders"),
        ("by: day", "by: dya", 2, "no column 'dya', which `by` names. Did you mean 'day'"),
        ("{bronze.orders:", "{bronze.order:", 2, "shop.yml:22: The query does not read bronze.order. Did you mean"),
        (STATED, f'"a", BRONZE.orders: {STATED}', 2, "lists bronze.orders twice"),
        (STATED, '"max(ordered_at)"}', 2, "one row alone"),
        (STATED, '"current_date"}', 2, "one row alone"),
        (STATED, '"a) FROM b WHERE (c"}', 2, "one expression"),
        ("GROUP BY", "WHERE day BETWEEN {date_from} AND {date_to} GROUP BY", 2, "one window at a time"),
        ("GROUP BY", "WHERE day < today() GROUP BY", 0, "Every load will rebuild the whole table, because its query"),
        (
            "GROUP BY",
            "WHERE id IN (SELECT id + 1 FROM bronze.orders) GROUP BY",
            0,
            "Every change in bronze.orders",
        ),
        ("GROUP BY", "WHERE (3!) > 0 GROUP BY", 0, "because the query cannot be traced"),
        (STATED, '"shipped_on"}', 0, "Make them the same"),
    ],
)
def test_validate(tmp_path, old, new, status, said):
    assert said in gss("validate", contracts(tmp_path, old, new), status=status).output
