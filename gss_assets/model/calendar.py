"""The contract key `calendar`."""

from datetime import date

from pydantic import Field

from gss_assets.model.spec import Spec

CALENDAR = "calendar"
"""Its key in a contract, and its name in `gss_setting`."""


class Calendar(Spec):
    """Gives snapshot datasets, and remote ones that take {snapshot_date}, a Dagster partition for each day."""

    start: date = Field(ge=date(1970, 1, 2))
    """The first day that has a partition."""
