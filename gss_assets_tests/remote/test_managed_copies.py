from datetime import date

import pytest

from gss_assets.errors import InputError, LoadError, TransientError
from gss_assets.metadata import tables, watermarks
from gss_assets.model.pipeline import FabricConnection
from gss_assets.model.watermark import Watermark
from gss_assets.remote import FabricEngine
from gss_assets_tests.support.fabric import ACTIVITIES, activity, failed
from gss_assets_tests.support.stand_in import Reply

COPY = activity("Copy", {"rowsRead": 7, "rowsCopied": 7, "errors": []})
FAILED_COPY = activity("Copy", {"rowsCopied": 3, "errors": []}, status="Failed", error=("2200", "Disk full"))


def lookup(value, **more):
    return activity("Lookup", {"firstRow": {"upper_watermark": value}}, **more)


@pytest.fixture
def cdc(steps):
    node = steps.copy_node(watermark="long")
    steps.store_watermark(node, "100")
    return node


def test_a_full_copy_gets_its_query_connections_and_untouched_sink_path(steps, fabric):
    fabric.script(activities=[COPY])
    steps.run(steps.copy_node())
    sent, (task,) = fabric.runs[0].parameters, steps.rows(tables.task_run)
    names = ("source_query", "source_connection_id", "sink_connection_id", "sink_path_template")
    assert [sent[name] for name in names] == ["SELECT * FROM t", "sql-id", "adls-id", "@concat('a/', '{b}')"]
    assert (task["status"], task["rows_in"], task["rows_out"]) == ("SUCCESS", 7, 7)


@pytest.mark.parametrize("paged", [False, True])
def test_each_copy_starts_where_the_last_one_ended_to_the_last_digit(steps, fabric, paged):
    fabric.pages_activities = paged
    node = steps.copy_node(watermark="timestamp")
    fabric.script(activities=[COPY, lookup("2026-03-04T05:06:07.1234567")])
    steps.run(node)
    steps.run(node)
    first, second = (run.parameters["source_query"].partition(" WHERE ")[2] for run in fabric.runs)
    assert first == "cdc_source.[changed] <= {upper_watermark}"
    assert second == f"cdc_source.[changed] > '2026-03-04T05:06:07.1234567' AND {first}"
    assert steps.watermark() == "2026-03-04T05:06:07.1234567"


def test_a_decimal_bound_does_not_pass_through_a_float(steps, fabric):
    body = '[{"activityName": "L", "activityType": "Lookup", "status": "Succeeded", "output": {"count": 1, "value": '
    body += '[{"upper_watermark": 12345678901234567891.25}]}}, {"activityType": "Copy", "status": "Succeeded"}]'
    fabric.fail(ACTIVITIES, Reply(200, body.encode()))
    steps.run(steps.copy_node(watermark="decimal"))
    assert steps.watermark() == "12345678901234567891.25"


def test_the_bound_that_the_copy_really_used_wins_over_the_lookups(steps, fabric):
    def round_the_bound(run):
        query = run.parameters["source_query"].replace("{upper_watermark}", "'2026-03-04T05:06:07'")
        run.activities = [lookup("2026-03-04T05:06:07.999"), activity("Copy", {}, query=query)]

    fabric.on_launch = round_the_bound
    steps.run(steps.copy_node(watermark="timestamp"))
    assert steps.watermark() == "2026-03-04T05:06:07"


@pytest.mark.parametrize(
    ("state", "activities", "message"),
    [
        (failed("Boom"), [lookup(200), FAILED_COPY], "Disk full"),
        (failed("Boom"), [lookup(200), COPY], "Boom"),
        ("Completed", [lookup(200), FAILED_COPY], "Disk full"),
        ("Completed", [lookup(200)], "no Copy activity"),
        ("Completed", [COPY], "0 upper bounds"),
        ("Completed", [lookup(200), lookup(300, name="Again"), COPY], "2 upper bounds"),
        ("Completed", [lookup("banana"), COPY], "not a long watermark"),
        ("Completed", [lookup(None), COPY], "gave no bound"),
    ],
)
def test_the_watermark_stays_unless_the_copy_is_seen_to_succeed(steps, fabric, cdc, state, activities, message):
    fabric.script(state, activities=activities)
    with pytest.raises(LoadError, match=message):
        steps.run(cdc)
    assert (steps.watermark(), steps.statuses(), steps.unsettled()) == ("100", ["FAILED"], [])


def test_a_failed_copy_still_has_its_counts_recorded(steps, fabric, cdc):
    fabric.script(failed("Boom"), activities=[lookup(200), FAILED_COPY])
    with pytest.raises(LoadError):
        steps.run(cdc)
    assert steps.rows(tables.task_run)[0]["rows_out"] == 3


@pytest.mark.parametrize("empty", [lookup(None), lookup(100), activity("Lookup", {})])
def test_a_source_with_nothing_new_needs_no_copy(steps, fabric, cdc, empty):
    fabric.script(activities=[empty])
    assert (steps.run(cdc).counts.rows_out, steps.watermark()) == (0, "100")


def test_only_the_last_try_of_a_copy_counts(steps, fabric, cdc):
    fabric.script(activities=[COPY | {"retryAttempt": 1}, FAILED_COPY, lookup(200)])
    assert (steps.run(cdc).counts.rows_out, steps.watermark()) == (7, "200")


def test_activities_that_are_listed_late_are_waited_for(steps, fabric, cdc, monkeypatch):
    monkeypatch.setenv("GSS_REMOTE_GRACE_SECONDS", "60")
    fabric.script(activities=[lookup(200), COPY])
    for partial in ([], [lookup(200)], [lookup(200), COPY | {"status": "InProgress"}]):
        fabric.fail(ACTIVITIES, Reply(200, partial))
    steps.run(cdc)
    assert steps.watermark() == "200"


def test_a_copy_whose_outputs_could_not_be_read_is_confirmed_later_and_not_repeated(steps, fabric, cdc):
    fabric.script(activities=[lookup(200), COPY])
    fabric.fail(ACTIVITIES, Reply(503), times=99)
    with pytest.raises(TransientError, match="rather than copying again"):
        steps.run(cdc)
    fabric.mend()
    steps.run(cdc)
    assert (steps.watermark(), len(fabric.runs)) == ("200", 1)


def test_yesterdays_unconfirmed_copy_is_confirmed_before_todays_starts(steps, fabric, cdc):
    fabric.script(activities=[lookup(200), COPY])
    steps.crash(cdc, date(2026, 2, 28))
    fabric.script(activities=[lookup(300), COPY])
    steps.run(cdc)
    assert "> 200 AND" in fabric.runs[1].parameters["source_query"]
    assert steps.watermark() == "300"


def test_a_rewind_made_after_a_crash_holds(steps, fabric, cdc):
    fabric.script(activities=[lookup(200), COPY])
    steps.crash(cdc)
    with steps.store.write() as db:
        watermarks.set_by_hand(db, cdc.key, cdc.watermark, Watermark.of("long", 50), "a test", "to read again")
    steps.run(cdc)
    assert "> 50 AND" in fabric.runs[1].parameters["source_query"]


def test_a_windowed_copy_fills_in_its_dates_and_moves_no_watermark(steps, fabric):
    node = steps.copy_node(watermark="long", query="SELECT * FROM t WHERE d BETWEEN '{date_from}' AND '{date_to}'")
    steps.store_watermark(node, "100")
    fabric.script(activities=[lookup(200), COPY])
    steps.run(node, window=("2026-03-01", "2026-03-31"))
    assert fabric.runs[0].parameters["source_query"].endswith("BETWEEN '2026-03-01' AND '2026-03-31'")
    assert steps.watermark() == "100"


def test_a_dry_run_shows_the_resolved_query(steps, cdc):
    described = FabricEngine().describe(steps.order(cdc), steps.store)
    assert "> 100 AND" in described["payload"]["executionData"]["parameters"]["source_query"]


def test_an_inactive_connection_is_refused_before_anything_starts(steps, fabric, cdc):
    steps.add(fabric_connections={"sql": FabricConnection("sql", "sql-id", active=False)})
    with pytest.raises(InputError, match=r"source connection .* 'sql', has no active row"):
        steps.run(cdc)
    assert fabric.requests == []
