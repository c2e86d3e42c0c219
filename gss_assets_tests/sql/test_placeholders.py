import sqlite3
from datetime import date

import duckdb
import pytest

from gss_assets.errors import InputError
from gss_assets.model.request import Window
from gss_assets.model.watermark import Watermark
from gss_assets.planning.queries import fill_bounds
from gss_assets.sql.placeholders import apply_window, takes_window
from gss_assets.sql.tokens import prepare, syntax_of, uses_parameter
from gss_assets_tests.support import postgres

WINDOW = Window(date(2026, 3, 1), date(2026, 3, 2))
EVERYWHERE = ["1 -- don't\n", "1 /* it's */", "'it''s'", "'--'", "'/*'", """'"'""", "1 /*/ ' */", "1 /**/"]
NESTED = "1 /* a /* b */ it's $x; */"
LIKE_POSTGRESQL = [NESTED, """1 AS "it's" """, r"E'it\'s'", r"'c:\'", "$$it's$$", "$a$ $$ ' $x $a$", "1 -- it's\r"]
BEFORE = {
    "duckdb": [*LIKE_POSTGRESQL, "['it''s]']", "{'a': 1}"],
    "postgresql": [*LIKE_POSTGRESQL, "E'a'\n'it\\'s'", "1 AS a$x"],
    "sqlite": ["1 AS [it's]", "1 AS `it's`", """1 AS "it's" """, "1 /* /* */", r"'c:\'"],
    "sqlserver": [NESTED, "1 AS [it's]]$x]", "N'it''s'", r"'c:\'", "@a$x"],
    "spark": [NESTED, r"'it\'s'", '''"it's"''', r'"a\"b"', r"r'c:\'", "1 AS `it's`", "1::x"],
}
CASES = [(dialect, before) for dialect, own in BEFORE.items() for before in (*EVERYWHERE, *own)]


@pytest.mark.parametrize(("dialect", "before"), CASES)
def test_nothing_before_a_placeholder_changes_how_it_is_filled(dialect, before, request):
    query, syntax = f"SELECT {before}, {{date_from}}, '{{date_to}}', 'to {{date_to}}!', $n", syntax_of(dialect)
    filled = prepare(apply_window(query, syntax, WINDOW, "t"), syntax, {"n": 7}, str)
    assert filled == f"SELECT {before}, '2026-03-01', '2026-03-02', 'to 2026-03-02!', 7"
    servers = {
        "duckdb": lambda: duckdb.connect().execute(filled).fetchall(),
        "sqlite": lambda: sqlite3.connect(":memory:").execute(filled).fetchall(),
        "postgresql": lambda: postgres.sql(request.getfixturevalue("postgres").url(), filled),
    }
    if dialect in servers:
        assert servers[dialect]()[0][1:] == ("2026-03-01", "2026-03-02", "to 2026-03-02!", 7)


@pytest.mark.parametrize("dialect", BEFORE)
def test_a_placeholder_in_a_comment_is_none(dialect):
    query, syntax = "SELECT 1 -- BETWEEN {date_from}\n /* AND {date_to}, $snapshot_date */", syntax_of(dialect)
    assert not takes_window(query, syntax)
    assert not uses_parameter(query, syntax, "snapshot_date")
    assert apply_window(query, syntax, None, "t") == query
    with pytest.raises(InputError, match="needs a window"):
        apply_window(query + " WHERE d > '{date_to}'", syntax, None, "t")


@pytest.mark.parametrize(
    ("dialect", "given", "filled"),
    [
        ("duckdb", '$${date_to}$$ AS "{date_to}"', '$$2026-03-02$$ AS "{date_to}"'),
        ("sqlserver", "N'{date_to}' AS [{date_to}]", "N'2026-03-02' AS [{date_to}]"),
        ("spark", '"{date_to}" AS `{date_to}`', '"2026-03-02" AS `{date_to}`'),
        ("sqlite", '"{date_to}"', '"2026-03-02"'),
    ],
)
def test_every_kind_of_text_is_filled_and_no_name(dialect, given, filled):
    assert apply_window(given, syntax_of(dialect), WINDOW, "t") == filled


@pytest.mark.parametrize("marker", ["$snapshot_date", ":snapshot_date", "${Snapshot_Date}"])
def test_sparks_own_parameter_markers_are_found(marker):
    assert uses_parameter(f"SELECT {marker}", syntax_of("spark"), "snapshot_date")


def test_a_bound_cannot_end_a_comment_or_a_text():
    template = "/* {lower_watermark} */ 'id > {lower_watermark}' > {lower_watermark} <= {upper_watermark}"
    filled = fill_bounds(template, Watermark.of("string", "*/"), None)
    assert filled == "/* {lower_watermark} */ 'id > N''*/''' > N'*/' <= {upper_watermark}"
