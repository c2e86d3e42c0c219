"""The errors that come up most often."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Connection, func, select

from gss_assets.errors import Blocked
from gss_assets.metadata.tables import error_log
from gss_assets.operations.report.period import Period

_COMPARED_LENGTH = 160
_LONGEST_MESSAGE = 4000
_ID_OR_NUMBER = re.compile(r"[0-9a-fA-F]{8}[0-9a-fA-F-]*|\d+")


@dataclass
class CommonError:
    kind: str | None
    message: str
    """The newest of them."""
    last_seen: datetime
    tasks: Counter[str] = field(default_factory=Counter)

    @property
    def count(self) -> int:
        return self.tasks.total()


def common_errors(db: Connection, period: Period) -> list[CommonError]:
    """Commonest first. Messages that differ only in their dataset, numbers and ids are one error."""
    log = error_log.c
    facts = log.error_type, log.task_name, log.message
    # A blocked task only repeats its parent's failure.
    is_cause = func.coalesce(log.error_type, "") != Blocked.__name__
    query = select(*facts, func.count(), func.max(log.created_ts)).where(log.created_ts >= period.since, is_cause)
    found: dict[tuple[str | None, str], CommonError] = {}
    for kind, task, text, count, moment in db.execute(query.group_by(*facts)):
        message = text or ""
        gist = message[:_LONGEST_MESSAGE].strip().partition("\n")[0]
        if task and task in gist:
            gist = _without_name(gist, task)
        gist = _ID_OR_NUMBER.sub("#", gist)[:_COMPARED_LENGTH]
        error = found.get((kind, gist)) or found.setdefault((kind, gist), CommonError(kind, message, moment))
        error.tasks[task or "unnamed"] += count
        if moment > error.last_seen:
            error.message, error.last_seen = message, moment
    return sorted(found.values(), key=lambda error: (error.count, error.last_seen), reverse=True)


def _without_name(text: str, name: str) -> str:
    """A short name may also be part of a longer word, which stays."""
    first, *parts = text.split(name)
    for part in parts:
        first += (name if first[-1:].isalnum() or part[:1].isalnum() else "#") + part
    return first
