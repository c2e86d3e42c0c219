from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gss_assets.errors import InputError
from gss_assets.model.watermark import Watermark


@pytest.mark.parametrize(
    ("kind", "earlier", "later"),
    [
        ("timestamp", "2026-03-04T08:15:30.1234567", "2026-03-04 08:15:30.1234568"),
        ("timestamp", "2026-03-04T08:00:00Z", "2026-03-04T06:00:00-03:00"),
        ("timestamp", "0001-01-01T00:00:00+09:00", "9999-12-31T23:59:59.9999999-03:00"),
        ("bigint", "9", "10"),
        ("decimal(38,0)", "9007199254740992", "9007199254740993"),
        ("string", "10", "9"),
        ("date", "2026-09-01", "2026-10-01T00:00:00"),
        ("rowversion", "0x00000000000000FF", 256),
        ("bool", False, "1"),
    ],
)
def test_order_follows_the_type(kind, earlier, later):
    assert Watermark.of(kind, later).is_after(Watermark.of(kind, earlier))
    assert not Watermark.of(kind, earlier).is_after(Watermark.of(kind, later))


@settings(derandomize=True, deadline=None)
@given(st.decimals(allow_nan=False, allow_infinity=False, places=18))
def test_decimals_keep_every_digit(value):
    assert Decimal(Watermark.of("decimal", value).text) == value


@pytest.mark.parametrize(
    ("kind", "value"),
    [("long", "banana"), ("long", ""), ("long", 1.5), ("long", True), ("double", "nan"), ("timestamp", "03/04/2026")],
)
def test_a_value_of_another_type_is_refused(kind, value):
    with pytest.raises(InputError, match=f"not a {kind} watermark"):
        Watermark.of(kind, value)


def test_a_lookback_keeps_the_fraction_and_stops_at_year_one():
    assert (
        Watermark.of("timestamp", "2026-03-04T00:00:30.1234567-03:00").minus(1).text
        == "2026-03-03T23:59:30.1234567-03:00"
    )
    assert Watermark.of("timestamp", "0001-01-01T00:00:30").minus(60).text == "0001-01-01T00:00:00"
