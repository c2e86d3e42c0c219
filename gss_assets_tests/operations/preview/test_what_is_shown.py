import itertools
import os
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from gss_assets.model.names import NodeKey
from gss_assets.operations.preview.preview_text import markdown
from gss_assets.operations.preview.result import DatasetPreview
from gss_assets_tests.support.previews import FROM_SHOP, counts

MASKED = FROM_SHOP | {"mask": {"email": "hash"}}
NASTY = "a|b `c` ``` <img src=x> [l](http://x.org) @all \\| *e*"


def everything_printed(project, *options, status=0):
    return "".join(project.printed(*form, *options, "--no-baseline", status=status) for form in ([], ["--json"]))


@pytest.mark.parametrize(
    ("old", "new"), [(FROM_SHOP, MASKED), (MASKED, FROM_SHOP), (FROM_SHOP, FROM_SHOP | {"exclude": ["email"]})]
)
def test_a_column_that_gains_or_loses_its_guard_is_never_shown_under_any_name(project, old, new):
    os.environ["GSS_MASK_KEY"] = "a key for the tests"
    warns = [
        {"sql": "contact IS NULL", "on_failure": "warn"},
        {"accepted_values": {"column": "contact", "values": ["x"]}},
    ]
    warns[1]["on_failure"] = "warn"
    project.set("orders", source=old)
    project.set("people", sql="SELECT id, CAST(o AS TEXT) AS contact FROM t.orders o", checks=warns)
    project.deploy()
    project.set("orders", source=new)
    project.source.run("UPDATE orders SET amount = 7 WHERE id = 1")
    printed = everything_printed(project)
    assert "x.org" not in printed
    assert "No rows are shown: they may hold what orders (p) masks or excludes." in printed


def test_an_error_that_could_quote_an_unmasked_value_is_withheld_even_after_a_rename(project):
    os.environ["GSS_MASK_KEY"] = "a key for the tests"
    project.set("orders", source=MASKED)
    project.deploy()
    project.set("orders", source=FROM_SHOP, dataset="renamed")
    project.set("numbers", sql="SELECT CAST(email AS INT) AS n FROM t.orders")
    printed = everything_printed(project, status=1)
    assert ("x.org" in printed, "Its error is not shown" in printed) == (False, True)


def test_with_no_examples_no_check_quotes_a_row(shop):
    shop.set("large", checks=[{"accepted_values": {"column": "country", "values": ["AR"]}}])
    assert "UY" in shop.printed(status=1)
    assert "UY" not in everything_printed(shop, "--examples", 0, status=1)


def test_names_and_values_stay_text(project):
    os.environ["SHOP_TOKEN"] = "t0p-secret"
    value = f"'{NASTY}' || chr(10) || '```' || chr(27) || '[2J' || chr(8238) || 't0p-' || 'secret'"
    project.set(NASTY, target="t.odd", sql=f'SELECT {value} AS "<b>|`"')
    text, page = project.printed(), project.printed("--markdown")
    assert "\\n```\\x1b[2J\\u202e***" in text
    tokens = MarkdownIt("commonmark").enable("table").parse(page)
    cells = [token.children for before, token in itertools.pairwise(tokens) if before.type == "td_open"]
    assert [(each.type, each.content) for each in cells[0]][1:-1] == [("text", NASTY)]
    assert (len(cells), [token.type for token in tokens[-2:]]) == (6, ["table_close", "fence"])
    assert "<b>|`" in tokens[-1].content


def test_markdown_fits_a_comment_and_keeps_the_failure():
    wordy = DatasetPreview(NodeKey("p", "x"), "t.x", "not_previewed", "it is new", "ñ " * 900)
    results = [replace(wordy, node=NodeKey("p", f"dataset_{n}")) for n in range(2000)]
    page = markdown([*results, replace(wordy, status="failed", message="It broke. " * 9000)], ["Careful. " * 9000])
    assert 50_000 < len(page.encode()) < 61_000
    assert all(text in page for text in ("It broke.", "do not fit in this table", "more datasets do not fit."))


def test_newer_source_rows_are_told_from_the_change(project):
    project.set("orders", source=FROM_SHOP)
    project.deploy()
    project.source.run("INSERT INTO orders VALUES (4, 'CL', 10, NULL, 4)")
    project.set("orders", checks=[{"not_null": "id"}])
    assert (
        "  Its source has moved on since its last load: even the deployed contracts would add 1 row and remove 0.\n"
        "  Beyond that, this change would do nothing.\n"
    ) in project.printed()
    project.source.run("DROP TABLE orders")
    assert "the next load of orders (p) would fail too." in project.printed(status=1)


def test_a_wide_row_shows_the_column_that_differs(project):
    columns = ", ".join(f"{n} AS c{n}" for n in range(40))
    project.set("wide", sql=f"SELECT {columns}, 1 AS last")
    project.deploy()
    project.set("wide", sql=f"SELECT {columns}, 2 AS last")
    assert "c8=8, last=1, …\n+ c0=0" in project.printed()
    assert counts(project.preview()["wide"]) == (1, 1)
