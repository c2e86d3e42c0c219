"""What can happen to a dataset. A step does it for real, tells the model, and says so in the story."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from unittest import mock

from deltalake import DeltaTable
from deltalake.exceptions import DeltaError

from gss_assets import settings
from gss_assets.environment import Environment
from gss_assets.errors import GssError, InputError
from gss_assets.lake.rollback import SideTable
from gss_assets.metadata import undos
from gss_assets.operations.maintenance import maintain_lake
from gss_assets_tests.oracle import model
from gss_assets_tests.oracle.sources import moment
from gss_assets_tests.oracle.stages import CLEARED, COMMITTED, MOST_STAGES, once_at
from gss_assets_tests.oracle.world import Mismatch
from gss_assets_tests.support.tables import trim_log


@dataclass(frozen=True)
class Step:
    take: Callable
    weight: float
    when: Callable


SOURCE_CHANGES, LOADS, UPKEEP, INTERVENTIONS = [], [], [], []


def step(kind, weight, when=lambda world: True):
    def register(function):
        kind.append(Step(function, weight, when))
        return function

    return register


def take_one(world, steps):
    if possible := [each for each in steps if each.when(world)]:
        (chosen,) = world.chance.choices(possible, [each.weight for each in possible])
        world.tally[f"step: {chosen.take.__name__}"] += 1
        world.has_had_upkeep |= chosen in UPKEEP or chosen.take is load_beside_upkeep
        chosen.take(world)


def between_loads(chance):
    """The kinds of step to take. A quarter of the time the source stays as it is, so that the next load is idle."""
    kinds = [SOURCE_CHANGES] * chance.randrange(4) + [UPKEEP + INTERVENTIONS] * chance.randrange(4)
    return chance.sample(kinds, len(kinds))


def in_database(world):
    return not world.shape.files


def has_rows(world):
    return in_database(world) and world.source.by_id


def has_table(world):
    return world.backups_in_log


def no_load_is_paused(world):
    return not world.is_load_paused


# The source


@step(SOURCE_CHANGES, 4, in_database)
def insert(world):
    world.source.put(key := min(set(range(99)) - world.source.by_id.keys()))
    world.tell(f"insert id {key} at minute {world.source.minute}")


@step(SOURCE_CHANGES, 4, has_rows)
def update(world):
    world.source.put(key := world.chance.choice([*world.source.by_id]))
    world.tell(f"update id {key} at minute {world.source.minute}")


@step(SOURCE_CHANGES, 2, in_database)
def commit_late(world):
    world.source.put(key := world.chance.randrange(5), minutes_late=world.chance.randint(1, 5))
    world.tell(f"commit id {key} late, at minute {world.source.by_id[key]['minute']}")


@step(SOURCE_CHANGES, 2, has_rows)
def delete(world):
    world.source.delete(key := world.chance.choice([*world.source.by_id]))
    world.tell(f"delete id {key}")


# On PostgreSQL it would wait for the paused reader.
@step(SOURCE_CHANGES, 1, lambda world: no_load_is_paused(world) or world.loader.source.type == "sqlite")
def add_column(world):
    name, default = f"extra{len(world.source.added_columns)}", world.chance.choice([None, 7])
    world.source.add_column(name, default)
    world.tell(f"add the column {name}, with the default {default}")


@step(SOURCE_CHANGES, 3)
def next_day(world):
    world.day += timedelta(days=1)
    world.tell(f"the day becomes {world.day}")


@step(SOURCE_CHANGES, 6, lambda world: world.shape.files)
def deliver_file(world):
    world.source.deliver(range(world.chance.randint(2, 3)))
    world.tell(f"deliver {world.source.files[-1][1]}")


@step(SOURCE_CHANGES, 1, lambda world: world.shape.files)
def deliver_file_again(world):
    _, content, rows = world.chance.choice(world.source.files)
    world.source.deliver_again(content, rows)
    world.tell(f"deliver {content} again, as {world.source.files[-1][0].name}")


@step(SOURCE_CHANGES, 2, lambda world: world.shape.files and len(world.source.files) > 1)
def archive_file(world):
    world.source.archive_latest()
    world.tell(f"archive the latest file, which leaves {world.source.files[-1][1]}")


# Loads


class Fault(GssError):
    pass


def some_load(world):
    return world.next_load(full_refresh=world.chance.random() < 0.1)


@step(LOADS, 5)
def load(world):
    world.tell("load")
    world.check_success(load := world.next_load(), world.run(load))


@step(LOADS, 0.5)
def full_refresh(world):
    world.tell("full refresh")
    world.check_success(load := world.next_load(full_refresh=True), world.run(load))


@step(LOADS, 2.5)
def failing_load(world):
    load = some_load(world)

    def fail(stage, work):
        world.tell(f"{load} that fails when {stage}")
        raise Fault(stage)

    try:
        world.run(load, once_at(world.chance.randint(1, MOST_STAGES), fail))
    except Fault as fault:
        world.check_failure(load, has_committed=str(fault) == COMMITTED)
    else:
        raise Mismatch("The load went on after an error.")


@step(LOADS, 2, no_load_is_paused)
def stale_writer(world):
    load = some_load(world)

    def overtake(stage, work):
        world.tell("release its lock")
        world.release_lock(work.run_id)
        world.check_failure(load, has_committed=stage == COMMITTED)
        for steps in between_loads(world.chance):
            take_one(world, steps)
        if world.chance.random() < 0.6:
            take_one(world, LOADS)

    error = _run_with_a_pause(world, load, overtake)
    if not isinstance(error, GssError):
        raise Mismatch(f"A load whose lock was released did not fail: {error}")
    world.compare()


@step(LOADS, 0.7, lambda world: no_load_is_paused(world) and has_table(world))
def load_beside_upkeep(world):
    load = some_load(world)
    hours = world.chance.choice([None, 0, 168])

    def tidy(stage, work):
        if hours is None:
            compact(world)
        else:
            _maintain(world, hours)

    if not isinstance(result := _run_with_a_pause(world, load, tidy), GssError):
        world.check_success(load, result)
    elif hours == 0:  # the files that it was reading may be gone
        world.check_failure(load, has_committed=False)
    else:
        raise result


def _run_with_a_pause(world, load, meanwhile):
    """The load's warnings, or its error. An error of `meanwhile` is kept from the load, which would hide it."""
    errors = []

    def pause(stage, work):
        world.tell(f"{load} that is paused when {stage}")
        world.is_load_paused = True
        try:
            meanwhile(stage, work)
        except Exception as error:  # noqa: BLE001
            errors.append(error)
        world.is_load_paused = False
        world.tell("the paused load goes on")

    if world.chance.random() < 0.6:  # after a load's last look at its lock, only the fence stops it
        at_stage = once_at(world.chance.choice([1, 2, 2, 4] if world.shape.quarantines else [1, 2, 2]), pause, CLEARED)
    else:
        at_stage = once_at(world.chance.randint(1, MOST_STAGES - 3), pause)
    try:
        result = world.run(load, at_stage)
    except GssError as error:
        result = error
    if errors:
        raise errors[0]
    return result


# Upkeep


@step(UPKEEP, 2, has_table)
def maintain(world):
    _maintain(world, world.chance.choice([0, 168]))


def _maintain(world, hours):
    world.tell(f"gss maintain --retain-hours {hours}")
    for upkeep in maintain_lake(Environment.from_settings(), [], timedelta(hours=hours)):
        if upkeep.error:
            raise Mismatch(upkeep.error)


@step(UPKEEP, 1, lambda world: has_table(world) and no_load_is_paused(world))
def maintain_an_old_log(world):
    """Our own trimming keeps every stamp that matters, so the model is not told."""
    world.tell("the log becomes 40 days old")
    DeltaTable(world.folder).create_checkpoint()
    for entry in world.folder.glob("_delta_log/*"):
        os.utime(entry, (then := entry.stat().st_mtime - timedelta(days=40).total_seconds(), then))
    maintain(world)
    world.backups_in_log = world.backups_in_log[-1:]


@step(UPKEEP, 1, has_table)
def compact(world):
    world.tell("deltalake compacts")
    DeltaTable(world.folder).optimize.compact()


@step(UPKEEP, 1, has_table)
def vacuum(world):
    world.tell("deltalake vacuums, with no retention")
    DeltaTable(world.folder).vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)


@step(UPKEEP, 1.5, has_table)
def trim(world):
    world.tell("another tool trims the log")
    trim_log(world.folder)
    world.expect(model.log_trimmed)


# Interventions


@step(INTERVENTIONS, 3, lambda world: world.shape.watermark)
def rewind(world):
    minute = world.chance.choice([model.BEGINNING, world.chance.randint(6, world.source.minute)])
    world.tell(f"set the watermark to {minute or None}")
    value = moment(minute) if world.shape.lookback else minute
    world.loader.set_watermark(world.node, value if minute else None)
    world.expect(model.rewound, minute)


def can_be_verified(world):
    """With its stamps gone, how far a table was loaded is a guess that the model does not make."""
    is_stamped = not any(state.table.is_log_trimmed or state.table.last_load is None for state in world.states)
    return in_database(world) and has_table(world) and no_load_is_paused(world) and is_stamped


@step(INTERVENTIONS, 3, can_be_verified)
def repair(world):
    world.begin_run()
    with mock.patch.object(settings, "today", lambda: world.day):
        result = world.loader.verify(world.node, repair=True)
    world.tell(f"gss verify --repair: {result.status}. {result.summary}")
    world.tally[f"verified: {result.status}"] += 1
    if result.is_fault:
        raise Mismatch("The table was not repaired.")
    if result.status != "unverifiable":
        load = model.Load(f"repair {len(world.story)}", world.day, [*world.source.by_id.values()])
        world.expect(lambda state: model.repaired(world.shape, state, load, result.status))
    if not world.states:
        raise Mismatch(f"The table was wrongly called {result.status}.")
    world.compare()


@step(INTERVENTIONS, 4, lambda world: world.states[0].before_runs)
def undo(world):
    if not (runs := world.undoable_runs()):
        return
    run_id = world.chance.choice([*runs])
    take_back = partial(world.loader.undo, world.node, run_id, and_later=True)
    try:
        planned = take_back(dry_run=True).datasets
    except InputError as refusal:
        world.tell(f"gss undo is refused: {refusal}")
        world.tally["undos refused"] += 1
        if not world.has_had_upkeep:
            raise
        return
    # A run that only confirmed a failed one's commit goes together with it.
    first = planned[0].tasks[0] if planned and planned[0].tasks[0].status != "SUCCESS" else None
    if first and first.execution_id not in runs:
        return
    number = min(runs[run_id], runs[first.execution_id if first else run_id])
    if world.chance.random() < 0.3:
        world.tell("the next undo is cut short, and run again")
        stop = world.chance.choice([(SideTable, "remove_rows"), (undos, "mark_undone"), (undos, "finish")])
        with mock.patch.object(*stop, side_effect=Fault), suppress(Fault):
            take_back()
    world.tell(f"gss undo --and-later of the run {len(world.states[0].before_runs) - number} back")
    world.tell(f"    {' '.join(take_back().lines())}")
    world.tally["undos that changed the table"] += any(each.rollback for each in planned)
    has_undone = any(each.rollback or each.side_rows or each.rewind for each in planned)
    world.expect(model.undone if has_undone else partial(model.had_nothing_to_undo, world.shape), number)
    if not world.states:
        raise Mismatch("The run had written something, and the undo found nothing.")
    world.compare()


@step(INTERVENTIONS, 2.5, has_table)
def restore(world):
    backup = world.chance.choice(world.backups_in_log)
    try:
        DeltaTable(world.folder).restore(backup.version)
    except DeltaError:
        return  # it is the newest version, or upkeep has removed it
    world.tell(f"RESTORE to version {backup.version}")
    world.expect(model.restored, backup.number, with_its_log=False)
    world.compare()


@step(INTERVENTIONS, 2, lambda world: world.backups and no_load_is_paused(world))
def put_back_a_copy(world):
    backup = world.chance.choice(world.backups)
    world.tell(f"put back copy {backup.number}, of version {backup.version}")
    shutil.rmtree(world.folder, ignore_errors=True)
    shutil.copytree(backup.copy, world.folder)
    world.backups_in_log = (*backup.earlier, backup)
    world.expect(model.restored, backup.number, with_its_log=True)


@step(INTERVENTIONS, 0.3, lambda world: has_table(world) and no_load_is_paused(world))
def remove_table(world):
    world.tell("remove the table")
    shutil.rmtree(world.folder)
    world.backups_in_log = ()
    world.expect(model.restored, None, with_its_log=True)
