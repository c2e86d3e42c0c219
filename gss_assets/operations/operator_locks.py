"""The locks that an undo or a purge holds while it plans and writes."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from sqlalchemy import Connection

from gss_assets.environment import Environment
from gss_assets.errors import LockHeld
from gss_assets.lifecycle.fencing import fence_earlier_writer
from gss_assets.lifecycle.lock_waiting import has_stopped, start_heartbeat
from gss_assets.metadata import locks, write_intents
from gss_assets.model.clock import now
from gss_assets.model.estate import Estate
from gss_assets.model.history import Holder, HolderKind, WriteIntent
from gss_assets.model.names import NodeKey
from gss_assets.planning.lock_liveness import describe_holder, release_advice
from gss_assets.storage import locate

_log = logging.getLogger(__name__)
_PARTICIPLES = {"undo": "undone", "purge": "purged"}


class OperatorLocks:
    def __init__(
        self, environment: Environment, estate: Estate, nodes: Iterable[NodeKey], run_id: str, person: str
    ) -> None:
        """`run_id` begins with what is being done, and a dash."""
        self._environment, self._estate, self._person = environment, estate, person
        self._act = run_id.partition("-")[0]
        self._mine = {key: locks.new_holder(key, HolderKind.STEP, run_id, None) for key in sorted(nodes)}
        self._written: set[NodeKey] = set()

    @contextmanager
    def held(self) -> Iterator[Self]:
        """Take all of them or none. Those of the same command whose process is gone are taken over."""
        store = self._environment.store
        with ExitStack() as ending:
            with store.write() as db:
                for lock in self._mine.values():
                    while (holder := locks.acquire(db, self._estate, lock)) is not None:
                        self._take_over(db, holder)
            ending.callback(self._release)
            if self._mine:
                ending.callback(start_heartbeat(store, *self._mine.values()).set)
            for key in self._mine:
                with store.write() as db:
                    self.ensure_held(db, key)
                    if problem := fence_earlier_writer(db, key):
                        _log.warning("%s Make sure that its process is gone.", problem)
            yield self

    def ensure_held(self, db: Connection, key: NodeKey) -> None:
        locks.ensure_held(db, self._mine[key])

    def ensure_may_commit(self, key: NodeKey, table: str) -> None:
        """Call after opening a table and before committing to it. A release of the lock then fences that commit."""
        with self._environment.store.write() as db:
            self.ensure_held(db, key)
            write_intents.record(db, key, WriteIntent(str(locate(self._environment.lake.root)), table))
        self._written.add(key)

    def _take_over(self, db: Connection, holder: Holder) -> None:
        if not (holder.run_id.startswith(f"{self._act}-") and has_stopped(holder)):
            held = f"{describe_holder(holder, now())} {release_advice(holder)}"
            raise LockHeld(f"Nothing was {_PARTICIPLES[self._act]}. {held}")
        locks.release(db, holder, f"another {self._act} took over, since this one had stopped", person=self._person)

    def _release(self) -> None:
        with self._environment.store.write() as db:
            for key, lock in self._mine.items():
                if locks.release(db, lock, f"the {self._act} ended") and key in self._written:
                    write_intents.clear(db, key)
