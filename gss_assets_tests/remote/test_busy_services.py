import os
import threading

import pytest

from gss_assets.errors import LoadError, TransientError
from gss_assets_tests.support.fabric import activity, failed
from gss_assets_tests.support.stand_in import Reply

TURNED_AWAY = [
    ("fabric", Reply(430, b"This Spark job can't be run")),
    ("fabric", Reply(400, {"errorCode": "TooManyRequestsForCapacity", "message": "Full"})),
    ("fabric", Reply(409, {"errorCode": "Busy", "isRetriable": True})),
    ("databricks", Reply(400, {"error_code": "BAD_REQUEST", "message": "There is no worker environment with id w-1"})),
    ("databricks", Reply(400, {"message": "Organization 1 does not have any associated worker environments"})),
    ("databricks", Reply(400, b"ClusterNotReadyException: Cluster 1 not currently ready")),
]


@pytest.mark.parametrize(("remote", "reply"), TURNED_AWAY, indirect=["remote"])
def test_a_launch_that_is_turned_away_is_repeated_and_then_left_to_the_retry_policy(steps, remote, reply):
    os.environ["GSS_REMOTE_RETRIES"] = "2"
    node = steps.node(remote.name)
    remote.service.fail(remote.launch, reply, times=5)
    with pytest.raises(TransientError, match=f"answered {reply.status}"):
        steps.run(node)
    assert steps.unsettled() == []
    steps.run(node)
    assert (steps.statuses(), len(remote.service.runs)) == (["FAILED", "SUCCESS"], 1)


@pytest.mark.parametrize(
    ("state", "said", "transient"),
    [
        (failed("TooManyRequestsForCapacity"), "", True),
        (failed("Failed", "Livy said [TooManyRequestsForCapacity] HTTP Response code 430"), "", True),
        (failed("JobInstanceStatusFailed"), "[TooManyRequestsForCapacity] This spark job can't be run", True),
        (failed("JobInstanceStatusFailed"), "Too many columns; try again later", False),
    ],
)
def test_a_run_that_found_the_capacity_full_may_be_retried(steps, fabric, state, said, transient):
    fabric.script(state, activities=[activity("TridentNotebook", None, status="Failed", error=("2451", said))])
    with pytest.raises(LoadError) as raised:
        steps.run(steps.node("fabric"))
    assert isinstance(raised.value, TransientError) == transient


def test_datasets_that_share_a_databricks_job_queue_for_it(steps, databricks):
    databricks.runs_one_at_a_time = True
    steps.crash(steps.node("databricks", "first"))
    steps.run(steps.node("databricks", "second"))
    assert any(message.endswith("QUEUED.") for message in steps.log)
    assert steps.statuses()[-1] == "SUCCESS"


class NotedWaits(threading.Event):
    def __init__(self):
        super().__init__()
        self.seconds = []

    def wait(self, timeout):
        self.seconds.append(timeout)
        return False


@pytest.mark.parametrize(("engine", "others", "pause"), [("fabric", 0, 10), ("fabric", 49, 20), ("databricks", 49, 10)])
def test_fabrics_polls_slow_down_as_runs_are_added(steps, fabric, engine, others, pause):
    os.environ["GSS_POLL_SECONDS"] = "10"
    for number in range(others):
        steps.crash(steps.node(engine, f"other_{number}"))
        for run in fabric.runs:
            run.item = "another"  # so that listing the item's runs stays short
    waits = NotedWaits()
    steps.run(steps.node(engine), stop=waits)
    assert waits.seconds[-2:] == [pause, pause]
