"""A step's messages, worded for whoever reads them."""

import re
from contextlib import suppress

import dagster as dg

from gss_assets.errors import MetadataUnavailable
from gss_assets.metadata import executions
from gss_assets.metadata.store import MetadataStore
from gss_assets.orchestration import tags
from gss_assets.planning.ui_wording import for_both, for_ui
from gss_assets.redaction import redact

_ID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")


def worded(message: str, run: dg.DagsterRun, store: MetadataStore) -> str:
    """With no secret, with Dagster's run ids for the ledger's, and with remedies for the UI.

    A run of `gss run` is read in its terminal as well, so it keeps its wording for that.
    """

    def reword(text: str) -> str:
        return for_ui(_with_dagster_ids(text, store))

    is_from_terminal = tags.FROM_TERMINAL in run.tags and run.parent_run_id is None
    return for_both(redact(message), reword) if is_from_terminal else reword(redact(message))


def _with_dagster_ids(message: str, store: MetadataStore) -> str:
    if ids := _ID.findall(message):
        with suppress(MetadataUnavailable), store.read() as db:
            known = executions.dagster_runs(db, ids)
            return _ID.sub(lambda found: known.get(found[0], found[0]), message)
    return message
