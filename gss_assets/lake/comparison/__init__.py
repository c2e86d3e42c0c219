"""A write mode, turned to finding how its table differs from the whole source and to committing only that."""

from gss_assets.lake.comparison.by_key import ByKey
from gss_assets.lake.comparison.by_rows import ByRows
from gss_assets.lake.modes.base import WriteMode
from gss_assets.lake.modes.keyed import KeyedMode
from gss_assets.lake.tables import Lake


def comparing(mode: WriteMode, lake: Lake) -> WriteMode:
    return ByKey(mode, lake) if isinstance(mode, KeyedMode) else ByRows(mode)
