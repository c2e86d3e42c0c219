"""What the manual promises of loads and their checks, on lists of dicts. It imports nothing of the product.

A row has an `id`, a `serial` that no other version of any row has, and the `minute` of its change, which is the
watermark. A null is a missing key. Where the docs allow several results, a function gives each of them.
"""

import math
from dataclasses import dataclass, field, replace
from datetime import date

BEGINNING = 0
END_OF_TIME = date(9999, 12, 31)


@dataclass(frozen=True)
class Load:
    """One run, and what its source holds."""

    name: str
    """That of its file's content, if it reads one."""
    day: date
    rows: list
    full_refresh: bool = False
    passes_over_files: bool = False

    def __str__(self):
        return "full refresh" if self.full_refresh else "load"


@dataclass(frozen=True)
class Table:
    """All that a restore takes back."""

    rows: list = field(default_factory=list)
    bound: int = BEGINNING
    rewound_to: float = math.inf
    """The lowest rewind made since it was like this. If it is put back, it lacks what that rewind read."""
    loads: frozenset = frozenset()
    """The names of those that gave it its rows."""
    last_load: Load | None = None
    is_log_trimmed: bool = False


@dataclass(frozen=True)
class State:
    table: Table = Table()
    quarantine: list = field(default_factory=list)
    set_by_hand: int | None = None
    """A person's watermark, until a load has moved it."""
    reported: frozenset = frozenset()
    """The loads that the table had at the last success."""
    unconfirmed: frozenset = frozenset()
    backups: tuple = ()
    before_runs: tuple = ()
    """The state before each run that can be undone, oldest first."""
    lowest_rewind: float = math.inf
    """Of those made since such a state."""


# Write modes: the table's rows after a load whose rows `good` passed the checks. `keys` are
# all of the source's, or None when the load must not end a row for being absent.


def overwrite(shape, stored, keys, good, day):
    return good


def snapshot(shape, stored, keys, good, day):
    return [row for row in stored if row["SnapshotDate"] != day] + [row | {"SnapshotDate": day} for row in good]


def append(shape, stored, keys, good, day):
    had = {row["serial"] for row in stored} if shape.watermark else ()
    return stored + [row for row in good if row["serial"] not in had]


def merge(shape, stored, keys, good, day):
    rows = {row["id"]: row for row in stored + good}
    if shape.deletes == "soft":
        # A key that comes back in a quarantined row stays deleted.
        return [row | {"is_deleted": key not in keys or row.get("is_deleted", False)} for key, row in rows.items()]
    return [row for key, row in rows.items() if keys is None or key in keys]


def scd2(shape, stored, keys, good, day):
    rows = [row for row in stored if not row["is_current"]]
    current = {row["id"]: row for row in stored if row["is_current"]}
    incoming = {row["id"]: row for row in good}
    for key in sorted(current.keys() | incoming.keys()):
        old, new = current.get(key), incoming.get(key)
        new = new and new | {"valid_from": day, "valid_to": END_OF_TIME, "is_current": True}
        is_unchanged = old and new and old == new | {"valid_from": old["valid_from"]}
        if is_unchanged or (not new and (keys is None or key in keys)):
            rows.append(old)
            continue
        if old and old["valid_from"] != day:
            rows.append(old | {"valid_to": day, "is_current": False})
        if new:
            rows.append(new)
    return rows


MODES = {mode.__name__: mode for mode in (overwrite, snapshot, append, merge, scd2)}


# Loads


def succeeded(shape, state, load, warned):
    """The states that a SUCCESS may leave."""
    for after, needs_warning in _commits(shape, state, load):
        lost_history = shape.keeps_history and not after.reported <= after.table.loads
        if warned or not (needs_warning or lost_history or load.passes_over_files):
            was_moved = load.full_refresh or after.table.bound != state.set_by_hand
            yield replace(after, reported=after.table.loads, set_by_hand=None if was_moved else state.set_by_hand)


def failed(shape, state, load, has_committed=None):
    """The states that a failure may leave: the whole load or none of it, and its quarantined rows first."""
    for after, _ in _commits(shape, state, load):
        if has_committed is not True:
            yield state
            yield replace(state, quarantine=after.quarantine)
        if has_committed is not False:
            yield (after := replace(after, unconfirmed=state.unconfirmed | {load.name}))
            # The commit's bound takes over from a person's once a later load has found it.
            yield replace(after, set_by_hand=None)


def _commits(shape, state, load):
    """Each state that the load may commit, and whether that one calls for a warning."""
    table, last = state.table, state.table.last_load
    if load.full_refresh:
        yield _read(shape, replace(state, table=Table(), reported=frozenset()), load, BEGINNING), False
    elif shape.watermark:
        start = min(table.bound, table.rewound_to) if state.set_by_hand is None else state.set_by_hand
        lacks_keys = shape.deletes != "ignore" and _lacks_older_keys(shape, state, load, start)
        if lacks_keys:
            yield _read(shape, state, load, start, reads_all=True), bool(table.rows)
        if not (lacks_keys and table.rows):  # a table that does not exist yet compares no keys
            yield _read(shape, state, load, start), start > table.bound
        if table.is_log_trimmed:
            yield _read(shape, state, load, BEGINNING), False
    elif shape.files:
        yield state if load.name in table.loads else _read(shape, state, load, BEGINNING), False
        if table.is_log_trimmed:  # the file may be read again, for the rows that the table lacks
            yield _read(shape, state, _without_rows_of(table, load), BEGINNING), True
    elif shape.mode == "append":
        is_rerun = last and last.name in state.unconfirmed and last.day == load.day and not last.full_refresh
        if is_rerun:
            yield replace(state, unconfirmed=state.unconfirmed - {last.name}), True
        if not (is_rerun and last.name in table.loads):  # a load of no rows may have made no commit
            yield _read(shape, state, load, BEGINNING), False
        if table.is_log_trimmed:  # which hides whether a failed load committed
            yield _read(shape, state, load, BEGINNING), True
            yield _read(shape, state, _without_rows_of(table, load), BEGINNING), True
    else:
        yield _read(shape, state, load, BEGINNING), False


def _without_rows_of(table, load):
    had = {row["serial"] for row in table.rows}
    return replace(load, rows=[row for row in load.rows if row["serial"] not in had])


def _lacks_older_keys(shape, state, load, start):
    known = {row["id"] for row in _live(state.table.rows) + state.quarantine}
    older = {row["id"] for row in load.rows if row["minute"] <= start - shape.lookback}
    return not state.table.rows or bool(older - known)


def _live(rows):
    return [row for row in rows if row.get("is_current", True) and not row.get("is_deleted")]


def _read(shape, state, load, start, reads_all=False):
    table = state.table
    read = [row for row in load.rows if reads_all or row["minute"] > start - shape.lookback]
    ends_keys = shape.deletes != "ignore" or (shape.mode == "scd2" and not shape.watermark)
    keys = {row["id"] for row in load.rows} if ends_keys else None
    rows = MODES[shape.mode](shape, table.rows, keys, [row for row in read if not shape.sets_aside(row)], load.day)
    is_changed = sorted(map(repr, rows)) != sorted(map(repr, table.rows))
    bound = max([start, *(row["minute"] for row in read)])
    table = replace(table, rows=rows, bound=bound, rewound_to=math.inf, last_load=load)
    if is_changed:
        table = replace(table, loads=table.loads | {load.name}, is_log_trimmed=False)
    return _quarantined(shape, replace(state, table=table), read, load.day)


def _quarantined(shape, state, read, day):
    each_day = {"quarantine_snapshot_date": str(day)} if shape.quarantines_each_day else {}
    bad = [row | each_day for row in read if shape.sets_aside(row)]
    return replace(state, quarantine=state.quarantine + [row for row in bad if row not in state.quarantine])


def repaired(shape, state, load, status):
    """The state that `gss verify --repair` leaves, if it gave the right status. The watermark stays."""
    table = state.table
    read = [row for row in load.rows if not shape.watermark or row["minute"] <= table.bound]
    good, keys = [row for row in read if not shape.sets_aside(row)], {row["id"] for row in load.rows}
    rows = MODES[shape.mode](shape, [] if shape.mode == "append" else table.rows, keys, good, load.day)
    is_equal = sorted(map(repr, map(_sorted, rows))) == sorted(map(repr, map(_sorted, table.rows)))
    if status == "equal" and is_equal:
        yield state
    elif status == "repaired" and not is_equal:
        table = replace(table, rows=rows, rewound_to=math.inf, loads=table.loads | {load.name})
        yield _quarantined(shape, replace(state, table=table, reported=table.loads), read, load.day)


def _sorted(row):
    return sorted(row.items())


# What people and other tools do


def backed_up(state):
    yield replace(state, backups=(*state.backups, state.table))


def restored(state, backup, *, with_its_log):
    table = Table() if backup is None else state.backups[backup]
    is_log_trimmed = table.is_log_trimmed or (state.table.is_log_trimmed and not with_its_log)
    yield replace(state, table=replace(table, is_log_trimmed=is_log_trimmed), before_runs=())


def about_to_run(state):
    yield replace(state, before_runs=(*state.before_runs, replace(state, backups=(), before_runs=())))


def had_nothing_to_undo(shape, state, number):
    before, after = (*state.before_runs, state)[number : number + 2]
    has_moved = shape.watermark and before.table.bound != after.table.bound
    if not has_moved and (before.table.loads, before.quarantine) == (after.table.loads, after.quarantine):
        yield state


def undone(state, number):
    """The states that `gss undo --and-later` of that run may leave."""
    before = state.before_runs[number]
    is_log_trimmed = before.table.is_log_trimmed or state.table.is_log_trimmed
    rewound_to = min(before.table.rewound_to, before.lowest_rewind)
    table = replace(before.table, rewound_to=rewound_to, is_log_trimmed=is_log_trimmed)
    back = replace(before, table=table, backups=state.backups, before_runs=state.before_runs[:number])
    # A loss that an undone run warned of has been told.
    back = replace(back, lowest_rewind=math.inf, reported=before.reported & (state.reported | table.loads))
    # A RESTORE may bring an undone commit back, and it is still unconfirmed then.
    back = replace(back, unconfirmed=before.unconfirmed | state.unconfirmed)
    start = table.bound if before.set_by_hand is None else before.set_by_hand
    yield replace(back, set_by_hand=before.lowest_rewind) if before.lowest_rewind < start else back
    if before.set_by_hand == table.bound and before.lowest_rewind >= start:
        yield replace(back, set_by_hand=None)  # an idle load may have made that value the table's own


def rewound(state, minute):
    table, *backups = (replace(t, rewound_to=min(t.rewound_to, minute)) for t in (state.table, *state.backups))
    before_runs = tuple(replace(then, lowest_rewind=min(then.lowest_rewind, minute)) for then in state.before_runs)
    yield replace(state, table=table, set_by_hand=minute, backups=tuple(backups), before_runs=before_runs)


def log_trimmed(state):
    yield replace(state, table=replace(state.table, is_log_trimmed=True))
