"""Explains deltalake's refusal of a table to which another engine has given a feature."""

import re

from gss_assets.errors import LoadError

_UNSUPPORTED = re.compile(r"Unsupported table features required: \[(.+?)\]")
_USUAL_NAMES = {"ClusteredTable": "liquid clustering", "AllowColumnDefaults": "column defaults"}
_WRITTEN_BY_DELTALAKE = {"appendOnly", "invariants", "checkConstraints", "generatedColumns", "changeDataFeed"}
_WRITTEN_BY_DELTALAKE |= {"columnMapping", "deletionVectors", "timestampNtz", "inCommitTimestamp", "v2Checkpoint"}
_USE_SPARK = "Set the pipeline's engine to `spark`"


class NeedsSpark(LoadError):
    """The table has a feature that deltalake cannot read or write."""


def explain_feature(place: str, error: BaseException) -> LoadError | None:
    """None if no feature of the table at `place` is the cause."""
    text = str(error)
    if found := _UNSUPPORTED.search(text):
        names = " and ".join(map(_in_words, found[1].split(", ")))
        return NeedsSpark(f"The table at {place} has {names}, which the local engine does not support. {_USE_SPARK}.")
    if "Schema evolution on column-mapped tables" in text:
        return NeedsSpark(
            f"The table at {place} has column mapping, so the local engine cannot change its columns. "
            f"{_USE_SPARK}, or alter the table with Spark first."
        )
    if "Delta table is append-only" in text:
        return LoadError(
            f"The table at {place} has delta.appendOnly set, and this load would change its rows. "
            "Unset that property, or write with `mode: append`."
        )
    return None


def features_for_spark(writer_features: list[str] | None) -> str:
    """Those of a protocol's features that deltalake is not known to write, in words. Empty when there is none."""
    return " and ".join(map(_in_words, sorted(set(writer_features or ()) - _WRITTEN_BY_DELTALAKE)))


def _in_words(feature: str) -> str:
    return _USUAL_NAMES.get(feature) or re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", feature).lower()
