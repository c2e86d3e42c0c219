from datetime import UTC, date, datetime
from decimal import ROUND_HALF_UP, Decimal

import pyarrow as pa
import pytest
from babel.dates import format_date
from babel.numbers import format_decimal
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from gss_assets.errors import InputError
from gss_assets.model.columns import parse_schema
from gss_assets.model.files import ReadOptions
from gss_assets.model.locales import conventions
from gss_assets.sources.files.cells.bad_cells import BadCells, ColumnContext
from gss_assets.sources.files.cells.grid import Cells
from gss_assets.sources.files.cells.values import convert_column, infer_column

# Even so, Hypothesis also draws constants from whichever of our modules are imported, so edges are given as examples.
seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow])
amounts = st.lists(st.decimals(-(10**9), 10**9, places=3), min_size=1, max_size=5)
days = st.lists(st.dates(date(1753, 1, 1)), min_size=1, max_size=5)


def parse(texts, kind=None, locale=None):
    cells, context = Cells.of_text(pa.array(texts, pa.string())), ColumnContext(conventions(locale))
    values = convert_column([cells], parse_schema(f"a {kind}")[0], context) if kind else infer_column([cells], context)
    return pa.chunked_array(list(values)).to_pylist()


def written_in(locale, number):
    # Babel takes a pair of Swiss apostrophes for quotes, and writes a billion as 1000000'000.
    if locale == "de_CH":
        return format_decimal(number, locale="en_US").replace(",", "'")
    return format_decimal(number, locale=locale)


@seeded
@given(amounts, st.sampled_from(["es_AR", "en_US", "es_MX", "fr_FR", "de_CH"]), st.sampled_from(["-{}", "({})", "{}-"]))
@example([Decimal("1000000000.000"), Decimal("-999999999.995"), Decimal("-0.001")], "de_CH", "({})")
def test_numbers_in_any_locale_come_back_rounded_to_the_scale(numbers, locale, negative):
    texts = [(negative if each < 0 else "{}").format(written_in(locale, abs(each))) for each in numbers]
    assert parse(texts, "decimal(18,2)", locale) == [each.quantize(Decimal("0.01"), ROUND_HALF_UP) for each in numbers]


@seeded
@given(amounts, st.sampled_from(["es_AR", "en_US"]))
def test_numbers_without_a_locale_are_right_or_refused(numbers, locale):
    try:
        assert parse([written_in(locale, each) for each in numbers], "decimal(18,3)") == numbers
    except BadCells as bad:
        assert "`locale`" in bad.remedy


@seeded
@given(days, st.sampled_from(["es", "en"]), st.sampled_from(["medium", "long", "full", "dd-MMM-y", "y/MM/dd", "yMMdd"]))
def test_dates_with_month_names_or_the_year_first_need_no_locale(dates, language, pattern):
    assert parse([format_date(each, pattern, language) for each in dates], "date") == dates


@seeded
@given(days, st.sampled_from([("d/M/y", "es-AR"), ("MM/dd/y", "en-US"), ("dd.MM.y", "de-DE")]))
def test_numeric_dates_follow_the_locale_and_are_never_guessed(dates, style):
    texts = [format_date(each, style[0], "en") for each in dates]
    assert parse(texts, "date", style[1]) == dates
    if all(each.day <= 12 for each in dates) and any(each.day != each.month for each in dates):
        with pytest.raises(BadCells, match="day first or"):
            parse(texts, "date")
    else:
        assert parse(texts, "date") == dates


@seeded
@given(st.text("0123456789.,-+()e/: $", max_size=12), st.sampled_from([None, "int", "double", "decimal(9,2)", "date"]))
def test_any_text_gives_a_value_or_a_named_cell(text, kind):
    try:
        assert (parse([text], kind) == [None]) == (not text.strip())
    except BadCells as bad:
        assert list(bad.positions) == [0]


@pytest.mark.parametrize(
    ("texts", "kind", "expected"),
    [
        (["1.234,56", "12,5", "1.234"], "double", [1234.56, 12.5, 1234]),
        (["$ 1.234,56", "-$ 5,5", "−7"], "double", [1234.56, -5.5, -7]),
        (["1.0049999999999999", "2.675", "12.5"], "decimal(5,2)", [Decimal("1.00"), Decimal("2.68"), Decimal("12.5")]),
        (["3.0", None, "1e3"], "int", [3, None, 1000]),
        (["03/04/2026", "13/04/2026"], None, [date(2026, 4, 3), date(2026, 4, 13)]),
        (["46115", "59", "61"], "date", [date(2026, 4, 3), date(1900, 2, 28), date(1900, 3, 1)]),
        (["2958465", "401768"], "date", [date(9999, 12, 31), date(2999, 12, 31)]),
        (["13/4/2026 3:05 p. m."], None, [datetime(2026, 4, 13, 15, 5)]),
        (["2026-04-03T21:00:00-03:00"], None, [datetime(2026, 4, 4, tzinfo=UTC)]),
        (["00417", "20", None], None, ["00417", "20", None]),
        (["NA", "None", "AR", ""], None, ["NA", "None", "AR", None]),
        (["1.1.01", "1.1.02"], None, ["1.1.01", "1.1.02"]),
        (["2850590940090418135201"], None, ["2850590940090418135201"]),
        (["1234567890123456.01"], None, [Decimal("1234567890123456.01")]),
        (["1"] * 2000 + ["2.5"], None, [1] * 2000 + [2.5]),
        (["Sí", "no"], "boolean", [True, False]),
    ],
)
def test_a_column_is_read_as_it_was_meant(texts, kind, expected):
    assert parse(texts, kind) == expected


@pytest.mark.parametrize(
    ("texts", "kind", "reason"),
    [
        (["1", "abc"], "double", "not a number"),
        (["1", "1.234"], None, "decimal comma or"),
        (["12,5", "12.5"], "double", "other cells"),
        (["1", "2.5"], "int", "not a whole number"),
        (["1", "3000000000"], "int", "too large"),
        (["1", "999.9951"], "decimal(5,2)", "too large"),
        (["1", "2.85059E+17"], "bigint", "lost digits"),
        (["13/04/2026", "04/13/2026"], "date", "other cells"),
        (["2026-02-28", "2026-02-30"], "date", "not a date"),
        (["46115", "2026"], "date", "not a date"),
        *((["46115", text], "date", "not a date") for text in ("202604", "260403", "030426", "1260403", "15.04")),
        (["1", None], "int not null", "is empty"),
    ],
)
def test_a_bad_cell_is_named_and_never_a_null(texts, kind, reason):
    with pytest.raises(BadCells, match=reason) as raised:
        parse(texts, kind)
    assert list(raised.value.positions) == [1]


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("schema", "a strng", "Did you mean 'string'"),
        ("schema", "a decimal", "needs a precision"),
        ("schema", "a int, A int", "twice"),
        ("schema", "cuenta", "not a name and a type"),
        ("locale", "argentina", "not a locale"),
        ("encoding", "ansi-ish", "not a text encoding"),
    ],
)
def test_a_bad_setting_is_refused_before_any_file_is_read(setting, value, message):
    with pytest.raises(InputError, match=message):
        ReadOptions.of({setting: value})


@pytest.mark.parametrize("good", ["2026-04-03", "2026-04-03 10:15", "2026-04-03T10:15:20", "2026-04-03 10:15:20.12"])
def test_a_cell_among_iso_dates_is_held_to_the_same_rules_as_among_any_others(good):
    def last_of(*texts):
        try:
            return parse(texts, "timestamp")[-1]
        except BadCells as bad:
            return bad.reason

    changed = [good[:at] + mark + good[at + 1 :] for at in range(len(good)) for mark in "09:+"]
    for text in [*changed, *(good[:end] for end in range(9, len(good))), good[:-1] + "Z"]:
        assert last_of(good, None, text) == last_of("3 April 2026", None, text), text


def test_a_short_decimal_is_still_rounded_and_bounded():
    assert parse(["1.005", None, "-.5", "1e2"], "decimal(9,2)") == [Decimal("1.01"), None, Decimal("-0.5"), 100]
    assert parse(["1.0050", "2"], "decimal(9,2)") == [Decimal("1.01"), 2]
    for large in ("1e7", "10000000"):
        with pytest.raises(BadCells, match="too large"):
            parse([large], "decimal(9,2)")
