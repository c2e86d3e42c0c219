"""Runs that the release recorded, two of which crashed after their commits, are taken back."""

from gss_assets_tests.release.test_estate import Estate, as_json, assert_four_days_are_there_once, loaded
from gss_assets_tests.support.commands import gss


def test_the_releases_runs_are_undone_and_loaded_again(home):
    estate = Estate(home)
    crashed, second, first = as_json("history", "events")
    assert [(load["version"], load["watermark"]) for load in (crashed, second, first)] == [
        (2, None),
        (1, "23"),
        (0, "13"),
    ]
    assert "is held by run" in gss("undo", second["run_id"], "--and-later", "--reason", "x", status=1).stderr
    estate.release_locks()
    gss("undo", second["run_id"], "--reason", "x", status=2)
    gss("undo", second["run_id"], "--and-later", "--reason", "x")
    for name in ("regions", "stock", "deliveries", "events", "orders", "customers"):
        assert sorted(estate.count(f"bronze.{name}", "id", "label").elements()) == loaded(1, 1), name
        assert [*estate.count(f"quarantine.bronze_{name}", "id").elements()] == [(12,)], name
    assert len(estate.rows("audit.date_fix")) == 6
    assert as_json("watermark", "show")[0]["last_watermark"] == "13"
    audit = gss("audit", "--days", 36_500).stdout
    assert audit.startswith("No findings")
    for day in (2, 3, 4):
        assert "was not as" not in (printed := estate.run(day).stdout) and "restored" not in printed
    assert_four_days_are_there_once(estate)
