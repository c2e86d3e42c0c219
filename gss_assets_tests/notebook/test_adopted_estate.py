"""Where the answers on a database of gss-bi-udfs differ from that library's on purpose."""

import pytest

from gss_assets import PipelineOrchestrator
from gss_assets_tests.support.grocer import COPY, NOW


@pytest.fixture
def adopted(grocer_url, clock):
    clock.move_to(NOW)
    return PipelineOrchestrator()


def test_schedules_decide_which_datasets_are_due(adopted):
    decide = adopted.get_dataset_execution_decision
    daily, weekly = (decide(name, pipeline_name=COPY) for name in ("books.dbo.accounts", "books.dbo.banks"))
    assert (daily["decision"], daily["next_eligible_ts"].isoformat()) == ("PROCESS", "2025-05-14T11:30:00")
    assert (weekly["decision"], weekly["next_eligible_ts"].isoformat()) == ("SKIP_FRESH", "2025-05-19T09:00:00")


def test_a_parent_skipped_as_fresh_is_judged_by_the_load_that_it_reuses(adopted):
    node = ("silver/stores", "silver.stores")
    assert adopted.can_execute(*node)
    (reason,) = adopted.get_blocking_reasons(*node, require_parent_newer_than_child=True)
    assert reason["code"] == "parent_not_newer_than_child"


def test_a_window_is_refused_for_a_query_with_no_place_for_it(adopted):
    with pytest.raises(ValueError, match="window"):
        adopted.resolve_bronze_ingestion_query(COPY, "club.dbo.members", date_from="2025-04-01", date_to="2025-04-30")
