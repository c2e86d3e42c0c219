from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from dagster._utils.schedules import cron_string_iterator

from gss_assets.errors import InputError
from gss_assets.model.cron import parse_cron

NEW_YORK = ZoneInfo("America/New_York")


def ticks(expression, start, count, zone=UTC):
    cron, moment, found = parse_cron(expression), datetime.fromisoformat(start).replace(tzinfo=zone), []
    while len(found) < count and (moment := cron.next_after(moment, zone)):
        assert cron.last_until(moment, zone) == moment
        found.append(moment.astimezone(zone))
    return found


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("0 0 6 ? * 1", ["01-04 06:00:00", "01-11 06:00:00"]),
        ("0 0 6 ? * L", ["01-03 06:00:00", "01-10 06:00:00"]),
        (
            "0 0 6 ? * fri-mon",
            ["01-02 06:00:00", "01-03 06:00:00", "01-04 06:00:00", "01-05 06:00:00", "01-09 06:00:00"],
        ),
        ("0 0 22 L * ?", ["01-31 22:00:00", "02-28 22:00:00"]),
        ("0 0 0 L-3 * ?", ["01-28 00:00:00", "02-25 00:00:00"]),
        ("0 0 0 LW * ?", ["01-30 00:00:00", "02-27 00:00:00", "03-31 00:00:00"]),
        ("0 0 0 15W * ?", ["01-15 00:00:00", "02-16 00:00:00"]),
        ("0 0 0 1W AUG ?", ["08-03 00:00:00"]),
        ("0 0 0 31W MAY,JUN,JUL ?", ["05-29 00:00:00", "07-31 00:00:00"]),
        ("0 0 0 ? * 6L", ["01-30 00:00:00", "02-27 00:00:00"]),
        ("0 0 0 ? * FRI#5", ["01-30 00:00:00", "05-29 00:00:00"]),
        ("5/25 0 0 * * ?", ["01-01 00:00:05", "01-01 00:00:30", "01-01 00:00:55", "01-02 00:00:05"]),
        ("0 0 22-2/2 * * ?", ["01-01 02:00:00", "01-01 22:00:00", "01-02 00:00:00"]),
        ("0 0 0 1 NOV-FEB ?", ["02-01 00:00:00", "11-01 00:00:00"]),
    ],
)
def test_quartz_ticks(expression, expected):
    assert [f"{tick:%m-%d %H:%M:%S}" for tick in ticks(expression, "2026-01-01", len(expected))] == expected


def test_a_year_field_ends_the_ticks():
    assert [tick.year for tick in ticks("0 0 0 1 1 ? 2027-2028", "2026-06-01", 5)] == [2027, 2028]
    assert ticks("0 0 0 30 2 ?", "2026-01-01", 1) == []


def test_a_skipped_or_repeated_time_of_day_ticks_once():
    spring = ticks("0 30 2 * * ?", "2026-03-07", 3, NEW_YORK)
    autumn = ticks("0 30 1 * * ?", "2026-10-31", 3, NEW_YORK)
    assert [f"{tick:%d %H:%M}" for tick in spring] == ["07 02:30", "08 03:00", "09 02:30"]
    assert [f"{tick:%d %H:%M %z}" for tick in autumn] == ["31 01:30 -0400", "01 01:30 -0400", "02 01:30 -0500"]
    second_copy = datetime(2026, 11, 1, 1, 30, tzinfo=NEW_YORK, fold=1)
    assert parse_cron("0 30 1 * * ?").last_until(second_copy, NEW_YORK) == datetime(2026, 11, 1, 5, 30, tzinfo=UTC)


def test_an_hourly_schedule_keeps_its_pace_when_the_clocks_go_back():
    stamps = [tick.timestamp() for tick in ticks("0 0 * * * ?", "2026-11-01", 4, NEW_YORK)]
    assert [later - stamps[0] for later in stamps] == [0, 3600, 7200, 10800]


@pytest.mark.parametrize(
    "expression",
    ["0 0 6 * * ?", "0 0 8-18/2 ? * MON-FRI", "0 5/15 22-2 ? * 1,7", "0 0 22 L * ?", "0 0 6 ? * 6L", "0 0 6 ? * 1#3 *"],
)
def test_dagster_reads_the_translation_as_we_read_the_original(expression):
    ours = ticks(expression, "2026-01-01T00:00:01", 30)
    theirs = cron_string_iterator(ours[0].timestamp() - 1, parse_cron(expression).as_unix(), "UTC")
    assert [next(theirs) for _ in ours] == ours


@pytest.mark.parametrize("expression", ["30 0 6 * * ?", "0 0 6 15W * ?", "0 0 6 L-2 * ?", "0 0 6 * * ? 2027"])
def test_what_five_fields_cannot_say_is_not_translated(expression):
    assert parse_cron(expression).as_unix() is None


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("0 6 * * *", "5 fields"),
        ("0 0 6 * * *", "exactly one"),
        ("0 0 6 ? * ?", "exactly one"),
        ("0 0 24 * * ?", "hour '24'"),
        ("0 0 6 ? * 0", "day of week '0'"),
        ("0 0 6 ? * 6#6", "after #"),
        ("0 0 6 ? * 2,6L", "day of week"),
        ("0 */0 6 * * ?", "step"),
        ("0 0 6 W * ?", "day of month"),
    ],
)
def test_a_bad_expression_names_its_fault(expression, cause):
    with pytest.raises(InputError, match=cause):
        parse_cron(expression)
