"""How long a table's own properties keep its files and its log."""

import re
from datetime import timedelta

from gss_assets.errors import LoadError
from gss_assets.lake.tables import LakeTable

FILE_RETENTION = "delta.deletedFileRetentionDuration"
LOG_RETENTION = "delta.logRetentionDuration"

_SECONDS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_SECONDS |= {"millisecond": 0, "microsecond": 0, "nanosecond": 0}
_TERM = re.compile(rf"\s*'?(\d+(?:\.\d+)?)'?\s+({'|'.join(_SECONDS)})s?\b")
_FOR_EVER = timedelta(days=36_500)


def longer_retention(table: LakeTable, name: str, ours: timedelta) -> timedelta:
    """The longer of `ours` and the table's property. deltalake would take one that it cannot read for the default."""
    properties = {key.casefold(): value for key, value in table.delta.metadata().configuration.items()}
    if (text := properties.get(name.casefold())) is None:
        return ours
    terms = text.casefold().strip().removeprefix("interval")
    if not terms or _TERM.sub("", terms):
        raise LoadError(f"Its {name} is {text!r}, which cannot be read. Set it to one such as 'interval 90 days'.")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in _TERM.findall(terms))
    return max(ours, timedelta(seconds=min(seconds, _FOR_EVER.total_seconds())))
