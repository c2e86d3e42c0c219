"""Calls GSS_WEBHOOK_URL, once for each failed run and once for each zombie lock."""

import logging
from typing import Any

from gss_assets.errors import InputError
from gss_assets.metadata import additions, executions
from gss_assets.metadata.rows import delete_rows, insert_if_absent, node_columns
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.clock import now
from gss_assets.model.outcome import GOOD_STATUSES, Status
from gss_assets.operations.alert_formats import body_for, format_of
from gss_assets.operations.holds import zombie_holds
from gss_assets.planning.lock_liveness import describe_holder, release_advice
from gss_assets.settings import current_settings
from gss_assets.urls import checked_http_url

_TIMEOUT_SECONDS = 10
_LISTED_FAILURES = 10
_log = logging.getLogger(__name__)


def alert_failed_run(store: MetadataStore, execution_id: str, job_name: str) -> None:
    if not current_settings().webhook_url:
        return
    with store.read() as db:
        steps = executions.steps(db, execution_id)
    # Causes before the descendants that they blocked.
    failed = sorted(
        ((key, step) for key, step in steps.items() if step.status not in GOOD_STATUSES),
        key=lambda item: (item[1].status == Status.UPSTREAM_FAILED, item[0]),
    )
    lines = [f"{key}: {step.message}" for key, step in failed[:_LISTED_FAILURES]]
    payload = {
        "event": "run_failed",
        "text": "\n".join([f"{job_name} failed (Dagster run {execution_id}).", *lines]),
        "job": job_name,
        "run_id": execution_id,
        "failures": [node_columns(key) | {"status": step.status, "message": step.message} for key, step in failed],
    }
    _send_once(store, f"run:{execution_id}", payload)


def alert_zombies(store: MetadataStore) -> int:
    """Call the webhook about each zombie lock. Returns how many there are."""
    zombies = zombie_holds(store, store.estate())
    for holder in zombies:
        text = f"Zombie lock: {describe_holder(holder, now())} {release_advice(holder)}"
        payload = {"event": "zombie_lock", "text": text, "run_id": holder.run_id, **node_columns(holder.node)}
        _send_once(store, f"lock:{holder.lock_id or holder.task_run_id}", payload)
    return len(zombies)


def _send_once(store: MetadataStore, alert_id: str, payload: dict[str, Any]) -> None:
    if not (url := current_settings().webhook_url):
        return
    try:
        checked_http_url(url, "GSS_WEBHOOK_URL")
    except InputError as refusal:
        _log.warning("No alert was sent. %s", refusal)
        return
    with store.write() as db:
        if not insert_if_absent(db, additions.alert, {"alert_id": alert_id, "sent_ts": now()}):
            return
    if cause := _post(url, payload):
        _log.warning("The call to GSS_WEBHOOK_URL failed (%s). The watchdog sensor will try again.", cause)
        with store.write() as db:
            delete_rows(db, additions.alert, alert_id=alert_id)


def _post(url: str, payload: dict[str, Any]) -> str | None:
    """Why it failed, if it did. An error's own text has the URL, and a webhook's URL is its password."""
    import requests

    try:
        receiver = format_of(url, current_settings().webhook_format)
        # A chat service redirects a wrong address to a page that answers 200.
        is_plain = receiver == "plain"
        answer = requests.post(
            url, json=body_for(receiver, payload), timeout=_TIMEOUT_SECONDS, allow_redirects=is_plain
        )
    except (requests.RequestException, ValueError) as error:  # urllib3 lets a bad host name out as a ValueError
        return type(error).__name__
    return None if answer.ok and not answer.is_redirect else f"HTTP {answer.status_code}"
