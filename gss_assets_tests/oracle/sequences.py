"""A scratch estate, and one seed's sequence in it."""

import os
import random
import tempfile
from collections import Counter
from contextlib import ExitStack, contextmanager

import pytest

from gss_assets.environment import Environment
from gss_assets_tests.oracle import kills, steps
from gss_assets_tests.oracle.world import World
from gss_assets_tests.support.loading import Loader, Source

_MEMORY = "/dev/shm" if os.path.isdir("/dev/shm") else None


@contextmanager
def scratch_estate(postgres=None):
    """A loader for any number of sequences. With a PostgreSQL server, the source and the metadata are there."""
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="gss-oracle-", dir=_MEMORY))
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        for name in [name for name in os.environ if name.startswith("GSS_")]:
            patch.delenv(name)
        patch.setenv("GSS_HOME", home)
        patch.setenv("GSS_FILES_ROOT", f"{home}/files")
        patch.setenv("GSS_FILE_SETTLE_SECONDS", "0")
        url = f"sqlite:///{home}/source.db"
        if postgres is None:
            Source(url).run("PRAGMA journal_mode=WAL")  # or a paused reader would keep writers out
        else:
            url = postgres.new_database()
            stack.callback(postgres.drop, url)
            patch.setenv("GSS_SPARK_FLOW_POSTGRES_DSN", url)
        store = Environment.from_settings().connect()
        stack.callback(store.engine.dispose)
        store.migrate()
        yield Loader("local", Source(url), patch)


def check_seed(loader, seed, tally, with_kills=False):
    """Raises the sequence's error, told with as few of its steps as still fail."""
    plan = _plan(seed, kills.LOADS if with_kills else steps.LOADS)
    tally["sequences"] += 1
    if (error := _failure(loader, seed, plan, tally)) is None:
        return
    for turn in reversed(plan):
        shorter = [other for other in plan if other is not turn]
        if type(again := _failure(loader, seed, shorter, Counter())) is type(error):
            plan, error = shorter, again
    raise error


def _plan(seed, loads):
    """The steps to choose from at each turn, with a seed of its own, so that a turn can be left out."""
    chance, turns = random.Random(seed), []
    for _ in range(chance.randint(2, 4)):
        turns += [loads, *steps.between_loads(chance)]
    # Whatever came before has to be recovered from.
    turns.append([each for each in steps.LOADS if each.take is steps.load])
    return [(choices, chance.random()) for choices in turns]


def _failure(loader, seed, plan, tally):
    world = World(loader, seed, tally)
    try:
        for choices, own_seed in plan:
            world.chance.seed(own_seed)
            steps.take_one(world, choices)
    except Exception as error:  # noqa: BLE001
        error.add_note("\n  ".join([f"Seed {seed}, {world.shape}:", *world.story]))
        return error
    finally:
        world.remove()
    return None
