import html
import json
import os

import pytest

from gss_assets.environment import Environment
from gss_assets.operations.alert_formats import body_for, format_of
from gss_assets.operations.alerts import alert_failed_run
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.stand_in import Reply, StandIn
from gss_assets_tests.support.toy import apply_toy, steer

CAUSE = "<!channel> a_b_c & [x](y) holds <NA>"


class Receiver(StandIn):
    def handle(self, request):
        return Reply(202)


@pytest.fixture
def receiver():
    with Receiver() as server:
        os.environ["GSS_WEBHOOK_URL"] = f"{server.origin}/hook"
        yield server


def card_texts(body):
    (attachment,) = body["attachments"]
    card = attachment["content"]
    kinds = (body["type"], attachment["contentType"], card["type"])
    assert kinds == ("message", "application/vnd.microsoft.card.adaptive", "AdaptiveCard")
    return [run["text"] for block in card["body"] for run in block["inlines"]]


def test_a_failed_run_reaches_each_kind_of_receiver_as_text(receiver):
    apply_toy({"a": {}})
    steer("fail", "a", CAUSE)
    for name in ("auto", "teams", "slack"):
        os.environ["GSS_WEBHOOK_FORMAT"] = name
        gss("run", "all", status=1)
    plain, teams, slack = (request.json for request in receiver.requests)
    assert (set(plain), CAUSE in plain["text"]) == ({"event", "text", "job", "run_id", "failures"}, True)
    assert (card_texts(teams), teams["failures"]) == (teams["text"].splitlines(), plain["failures"])
    assert "&lt;!channel&gt; a_b_c &amp; [x](y) holds &lt;NA&gt;" in slack["text"]
    assert slack == {"text": slack["text"], "mrkdwn": False}


def test_a_chat_services_redirect_is_not_taken_for_delivery(receiver, caplog):
    os.environ["GSS_WEBHOOK_FORMAT"] = "slack"
    receiver.fail("POST", Reply(302, headers={"Location": f"{receiver.origin}/home"}))
    for _ in range(3):
        alert_failed_run(Environment.from_settings().store, "a-run", "daily")
    assert ([request.method for request in receiver.requests], "HTTP 302" in caplog.text) == (["POST"] * 2, True)


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        ("prod-01.brazilsouth.logic.azure.com:443/workflows/1?sig=s", "teams"),
        ("default1.2a.environment.api.powerplatform.com:443/powerautomate/automations/direct", "teams"),
        ("ACME.webhook.office.com/webhookb2/a@b", "teams"),
        ("hooks.slack.com/services/T/B/x", "slack"),
        ("hooks.slack.com/triggers/T/1/x", "plain"),
        ("relay.example.invalid/a.logic.azure.com/hooks.slack.com/services/x", "plain"),
    ],
)
def test_the_address_shows_the_format_unless_one_is_chosen(place, expected):
    assert [format_of(f"https://{place}", chosen) for chosen in ("auto", "plain")] == [expected, "plain"]


@pytest.mark.parametrize("lines", [1, 11, 500])
def test_a_long_alert_fits_and_keeps_its_cause_and_remedy(lines):
    alert = {"text": "\n".join([f"Cause {'&ñ' * 20_000} remedy."] * lines)}
    teams, slack = body_for("teams", alert), body_for("slack", alert)["text"]
    assert len(json.dumps(teams["attachments"], ensure_ascii=False).encode("utf-16")) < 28_000
    assert (html.unescape(slack).splitlines(), len(slack) < 40_000) == (card_texts(teams), True)
    assert all(line.startswith("Cause") and line.endswith("remedy.") for line in card_texts(teams))
