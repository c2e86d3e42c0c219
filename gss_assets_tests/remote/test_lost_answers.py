from concurrent.futures import ThreadPoolExecutor

import pytest

from gss_assets.errors import LoadError, TransientError
from gss_assets_tests.support import databricks as databricks_support
from gss_assets_tests.support.fabric import LAUNCH, LISTING, activity
from gss_assets_tests.support.loading import DAY
from gss_assets_tests.support.remote_steps import ITEM
from gss_assets_tests.support.stand_in import DROP, Reply

LOSSES = pytest.mark.parametrize("loss", [Reply(503), DROP, Reply(202)], ids=["503", "dropped", "no id"])


def with_a_stranger(fabric, *states):
    """Someone else starts the item just as our launch, whose answer is lost, does."""

    def start_another(run):
        fabric.script(*states)
        run.states = list(states)
        fabric.start_run(ITEM)

    fabric.on_launch = start_another
    fabric.fail(LAUNCH, DROP, after_acting=True)


@LOSSES
def test_a_fabric_run_whose_answer_was_lost_is_found_among_older_ones(steps, fabric, loss):
    for _ in range(4):
        fabric.start_run(ITEM)
    fabric.fail(LAUNCH, loss, after_acting=True)
    outcome = steps.run(steps.node("fabric"))
    assert (len(fabric.runs), outcome.details["remote_run_id"]) == (5, fabric.runs[-1].id)
    assert "was lost" in outcome.warnings[0]


@LOSSES
def test_a_fabric_launch_that_started_nothing_is_repeated(steps, fabric, loss):
    fabric.start_run(ITEM)
    fabric.fail(LAUNCH, loss)
    outcome = steps.run(steps.node("fabric"))
    assert (len(fabric.runs), outcome.details["remote_run_id"]) == (2, fabric.runs[-1].id)


def test_a_run_of_fabrics_own_scheduler_is_not_taken_for_ours(steps, fabric):
    fabric.fail(LAUNCH, DROP)
    start_scheduled = lambda message: "Looking" in message and fabric.start_run(ITEM, invoke_type="Scheduled")  # noqa: E731
    outcome = steps.run(steps.node("fabric"), on_log=start_scheduled)
    assert outcome.details["remote_run_id"] == fabric.runs[1].id


def test_fabric_launches_that_keep_failing_are_bounded(steps, fabric):
    fabric.fail(LAUNCH, Reply(500), times=99)
    with pytest.raises(TransientError, match="No run was started, in 3 tries"):
        steps.run(steps.node("fabric"))
    assert steps.unsettled() == []


@pytest.mark.parametrize("arrived", [True, False])
def test_datasets_that_share_an_item_never_take_each_others_runs(steps_on_each_store, fabric, monkeypatch, arrived):
    steps = steps_on_each_store
    monkeypatch.setenv("GSS_REMOTE_GRACE_SECONDS", "60" if arrived else "3")
    nodes = [steps.node("fabric", f"d{number}") for number in range(6)]
    fabric.fail(LAUNCH, DROP, after_acting=arrived)
    with ThreadPoolExecutor(6) as pool:
        outcomes = list(pool.map(steps.run, nodes))
    followed = [fabric.find_run(outcome.details["remote_run_id"]).parameters["dataset"] for outcome in outcomes]
    assert (followed, len(fabric.runs)) == ([node.key.dataset for node in nodes], 6)


def test_two_new_runs_are_ambiguous_until_both_have_ended(steps, fabric):
    node = steps.node("fabric")
    with_a_stranger(fabric, "InProgress")
    for _ in range(2):
        with pytest.raises(
            LoadError, match=r"ambiguous.*gss remote attach polizas RUN_ID.*gss remote forget"
        ) as raised:
            steps.run(node)
        assert not isinstance(raised.value, TransientError)
        assert [run.id in str(raised.value) for run in fabric.runs] == [True, True]
    for run in fabric.runs:
        run.states = ["Completed"]
    fabric.script()
    assert steps.run(node).details["remote_run_id"] == fabric.runs[2].id


def test_an_ambiguous_managed_copy_waits_for_a_person_even_when_ended(steps, fabric):
    node = steps.copy_node(watermark="long")
    with_a_stranger(fabric, "Completed")
    for _ in range(2):
        with pytest.raises(LoadError, match="ambiguous"):
            steps.run(node)
    assert len(fabric.runs) == 2


def test_one_run_is_ambiguous_when_another_launch_went_unanswered_too(steps, fabric):
    first, second = steps.node("fabric", "a"), steps.node("fabric", "b")
    fabric.fail(LAUNCH, DROP)
    with pytest.raises(LoadError, match="cancelled while looking"):
        steps.run(first, **steps.cancel_when("Looking"))
    fabric.fail(LAUNCH, DROP, after_acting=True)
    for node in (second, first):
        with pytest.raises(LoadError, match="ambiguous"):
            steps.run(node)


def test_one_run_is_ambiguous_when_the_runs_could_not_be_listed_before(steps, fabric):
    fabric.start_run(ITEM)
    fabric.fail(LISTING, Reply(429))
    fabric.fail(LAUNCH, DROP)
    with pytest.raises(LoadError, match="ambiguous"):
        steps.run(steps.node("fabric"))


def test_a_search_that_cannot_be_made_is_left_to_the_next_attempt(steps, fabric):
    node = steps.copy_node()
    fabric.script(activities=[activity("Copy", {"rowsCopied": 5})])
    fabric.fail(LAUNCH, DROP, after_acting=True)
    with pytest.raises(TransientError, match="may have started"):
        steps.run(node, on_log=lambda _: fabric.fail(LISTING, Reply(503), times=99))
    fabric.mend()
    assert (steps.run(node).counts.rows_out, len(fabric.runs)) == (5, 1)


@pytest.mark.parametrize("loss", [Reply(503), DROP], ids=["503", "dropped"])
def test_a_databricks_launch_is_repeated_with_the_same_token(steps, databricks, loss):
    databricks.fail(databricks_support.LAUNCH, loss, times=2, after_acting=True)
    steps.run(steps.node("databricks"))
    assert (len(databricks.seen(databricks_support.LAUNCH)), len(databricks.runs)) == (3, 1)


@pytest.mark.parametrize("then", [Reply(503), Reply(403)])
def test_the_next_attempt_recovers_a_databricks_run_by_its_token(steps, databricks, then):
    node = steps.node("databricks")
    databricks.fail(databricks_support.LAUNCH, DROP, after_acting=True)
    databricks.fail(databricks_support.LAUNCH, then, times=99)
    with pytest.raises(LoadError, match="may have started"):
        steps.run(node)
    databricks.mend()
    steps.run(node)
    assert (steps.statuses(), len(databricks.runs)) == (["UNKNOWN", "SUCCESS"], 1)


def test_an_unanswered_databricks_launch_keeps_its_own_parameters(steps, databricks):
    node = steps.node("databricks")
    databricks.fail(databricks_support.LAUNCH, Reply(503), times=99)
    with pytest.raises(LoadError):
        steps.run(node, DAY, periodo="old")
    databricks.mend()
    steps.run(node, DAY, periodo="new")
    assert [run.parameters["periodo"] for run in databricks.runs] == ["old", "new"]


def test_a_retry_after_a_failure_is_a_new_run_with_the_same_parameters(steps, remote):
    node = steps.node(remote.name)
    remote.service.script(remote.failure)
    with pytest.raises(LoadError):
        steps.run(node)
    remote.service.script()
    steps.run(node)
    first, second = remote.service.runs
    assert (first.parameters, steps.statuses()) == (second.parameters, ["FAILED", "SUCCESS"])
