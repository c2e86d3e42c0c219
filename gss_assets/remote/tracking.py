"""Keeps one launch's row in `gss_remote_run` in step with what is known of the run."""

from dataclasses import replace

from sqlalchemy import Connection

from gss_assets.errors import MetadataUnavailable
from gss_assets.metadata import remote_runs
from gss_assets.metadata.remote_runs import RemoteRun
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.names import NodeKey
from gss_assets.planning.commands import command
from gss_assets.remote.runs import RunState, StartedRun

NOT_STARTED = "not started"


class TrackedRun:
    def __init__(self, store: MetadataStore, run: RemoteRun) -> None:
        self._store, self._saved = store, run
        self.run = run
        self.first_pause: float | None = None
        self.found_by_search = False

    def started(self, started: StartedRun) -> None:
        details = replace(self.run.details, known_runs=None, payload=None)
        self.first_pause = started.retry_after
        self._change(replace(self.run, remote_id=started.remote_id, remote_url=started.link, details=details))

    def saw(self, state: RunState) -> None:
        self._change(replace(self.run, state=state.label, remote_url=state.link or self.run.remote_url))

    def cancelling(self) -> None:
        self._change(replace(self.run, details=replace(self.run.details, cancelling=True)))

    def settle(self, db: Connection) -> None:
        remote_runs.settle(db, self.run, self.run.state)

    def drop(self, state: str) -> None:
        """Settle a launch that leaves nothing to record."""
        with self._store.write() as db:
            remote_runs.settle(db, self.run, state)

    def _change(self, run: RemoteRun) -> None:
        self.run = run
        if run != self._saved:
            try:
                with self._store.write() as db:
                    remote_runs.save(db, run)
            except MetadataUnavailable:
                return  # the run must still be watched; the next poll saves it
            self._saved = run


def advise_forgetting(node: NodeKey) -> str:
    forget = command("remote forget", node, "--reason", "what you checked")
    return f"Once you are sure that it is not running, let the next attempt start anew with: {forget}"
