"""When each schedule was last edited. Its own row cannot say: an edit by hand need not touch `updated_ts`."""

import json
from datetime import datetime

from sqlalchemy import Connection

from gss_assets.metadata.additions import schedule
from gss_assets.metadata.rows import Row, find_row, find_rows, upsert
from gss_assets.model.clock import now
from gss_assets.model.estate import Estate


def unnoted_edits(db: Connection, estate: Estate) -> list[Row]:
    """A row of `gss_schedule` for each schedule that differs from when it was last seen. A first sight is no edit."""
    seen = {row["schedule_name"]: row["definition_json"] for row in find_rows(db, schedule)}
    current: dict[str, str | None] = dict.fromkeys(seen)
    for row in estate.schedules:
        is_on = row.active and _has_work(estate, row.group)
        current[row.name] = json.dumps([row.group, row.cron, row.timezone]) if is_on else None
    return [
        {"schedule_name": name, "definition_json": definition, "edited_ts": now() if name in seen else None}
        for name, definition in current.items()
        if name not in seen or seen[name] != definition
    ]


def note_edits(db: Connection, estate: Estate) -> None:
    for row in unnoted_edits(db, estate):
        upsert(db, schedule, row)


def last_edit(db: Connection, name: str) -> datetime | None:
    return (find_row(db, schedule, schedule_name=name) or {}).get("edited_ts")


def _has_work(estate: Estate, group: str) -> bool:
    keys = (key for target in estate.groups.get(group, ()) if target.active for key in estate.members(target.node))
    return any(key not in estate.nodes or estate.nodes[key].active for key in keys)
