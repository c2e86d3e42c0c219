import os
import time
from dataclasses import replace
from email.utils import formatdate

import pytest

from gss_assets.errors import LoadError, TransientError
from gss_assets.remote import FabricEngine
from gss_assets_tests.support import fabric as fabric_support
from gss_assets_tests.support.fabric import Fabric
from gss_assets_tests.support.stand_in import DROP, HANG, Reply


def test_a_throttled_launch_waits_as_told_and_starts_once(steps, remote):
    remote.service.fail(remote.launch, Reply(429, {"errorCode": "RequestBlocked"}, {"Retry-After": 1}))
    steps.run(steps.node(remote.name))
    first, second = remote.service.seen(remote.launch)
    assert second.at - first.at >= 1
    assert len(remote.service.runs) == 1


def test_the_first_poll_waits_as_long_as_fabric_asks(steps, fabric):
    fabric.retry_after = 1
    steps.run(steps.node("fabric"))
    assert fabric.seen(fabric_support.POLL)[0].at - fabric.seen(fabric_support.LAUNCH)[0].at >= 1


def test_retries_are_bounded(steps, remote, monkeypatch):
    monkeypatch.setenv("GSS_REMOTE_RETRIES", "2")
    remote.service.fail(remote.launch, Reply(429), times=99)
    with pytest.raises(TransientError, match="answered 429"):
        steps.run(steps.node(remote.name))
    assert (len(remote.service.seen(remote.launch)), steps.unsettled()) == (3, [])


@pytest.mark.parametrize("wait", [86400, formatdate(time.time() + 86400, usegmt=True)], ids=["seconds", "date"])
def test_a_request_to_wait_a_day_fails_the_step_instead(steps, fabric, wait):
    fabric.fail(fabric_support.LAUNCH, Reply(429, None, {"Retry-After": wait}))
    with pytest.raises(TransientError):
        steps.run(steps.node("fabric"))
    assert len(fabric.seen(fabric_support.LAUNCH)) == 1


@pytest.mark.parametrize("trouble", [Reply(502, b"<html>Bad gateway</html>"), Reply(429), DROP])
def test_polling_outlasts_an_outage(steps, remote, monkeypatch, trouble):
    monkeypatch.setenv("GSS_REMOTE_RETRIES", "1")
    remote.service.fail(remote.poll, trouble, times=5)
    steps.run(steps.node(remote.name))
    assert (steps.statuses(), len(remote.service.runs)) == (["SUCCESS"], 1)


def test_a_request_that_hangs_times_out(steps, fabric):
    fabric.fail(fabric_support.POLL, HANG)
    steps.run(steps.node("fabric"), engine=FabricEngine(timeout=2))
    assert steps.statuses() == ["SUCCESS"]


def test_a_refused_launch_shows_the_services_words_and_is_not_repeated(steps, remote):
    remote.service.fail(remote.launch, Reply(400, {"error_code": "BAD", "message": "Job 7 does not exist"}))
    with pytest.raises(LoadError, match="BAD: Job 7 does not exist") as raised:
        steps.run(steps.node(remote.name))
    assert not isinstance(raised.value, TransientError)
    assert (len(remote.service.seen(remote.launch)), steps.unsettled()) == (1, [])


def test_a_service_that_is_down_started_nothing(steps, monkeypatch):
    with Fabric() as stopped:
        monkeypatch.setenv("GSS_FABRIC_API_URL", stopped.url)
    with pytest.raises(TransientError, match="did not answer"):
        steps.run(steps.node("fabric"))
    assert steps.unsettled() == []


def test_a_redirect_is_not_followed(steps, fabric, databricks):
    fabric.fail(fabric_support.LAUNCH, Reply(307, None, {"Location": f"{databricks.url}/elsewhere"}))
    with pytest.raises(LoadError, match="Redirects are not followed"):
        steps.run(steps.node("fabric"))
    assert databricks.requests == []


def test_addresses_in_answers_never_receive_the_token(steps, fabric, databricks):
    for _ in range(3):
        fabric.start_run("item-1")
    fabric.origin = databricks.origin
    steps.run(steps.node("fabric"))
    assert (len(fabric.seen("continuationToken")), databricks.requests) == (1, [])


def test_plain_http_to_loopback_bypasses_a_proxy(steps, fabric, databricks):
    os.environ.update(HTTP_PROXY=databricks.url, http_proxy=databricks.url, NO_PROXY="", no_proxy="")
    steps.run(steps.node("fabric"))
    assert (len(fabric.runs), databricks.requests) == (1, [])


def test_the_run_id_may_come_in_a_header(steps, fabric):
    answer = fabric.handle

    def without_id_in_location(request):
        reply = answer(request)
        headers = {"Location": f"{fabric.url}/jobs/instances/", "x-ms-job-id": fabric.runs and fabric.runs[0].id}
        return replace(reply, headers=headers) if reply.status == 202 else reply

    fabric.handle = without_id_in_location
    assert steps.run(steps.node("fabric")).warnings == ()
