"""A load in a process of its own, which gets SIGKILL at a random moment."""

import multiprocessing
import os
import signal
import time
from contextlib import suppress

import pytest

from gss_assets.metadata import additions
from gss_assets.metadata.rows import find_rows
from gss_assets.operations.holds import list_holds
from gss_assets_tests.oracle import steps
from gss_assets_tests.oracle.large_tables import as_in_the_parent
from gss_assets_tests.oracle.model import MODES
from gss_assets_tests.oracle.stages import COMMITTED, about_rows, run_load
from gss_assets_tests.oracle.world import Mismatch
from gss_assets_tests.support.loading import Loader

_STARTED = "started"
_MEAN_DELAY_SECONDS = 0.02
# deltalake's threads do not survive a fork, so each child is forked from a server that has only imported it.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        __name__,
        "duckdb",
        "pandas",
        "pyarrow.dataset",
        "pyarrow.parquet",
        "sqlalchemy.dialects.sqlite",
        *(
            f"gss_assets.sources.{name}"
            for name in ("databases.source", "databases.sqlite.database", "files.latest_file")
        ),
        *(f"gss_assets.lake.modes.{mode}" for mode in MODES),
    ]
)

LOADS = [each for each in steps.LOADS if each.take is steps.load]


@steps.step(LOADS, 25)
def killed_load(world):
    """The kill comes a random while after a random stage, so that short stages get their share."""
    load, loader = steps.some_load(world), world.loader
    news, childs_end = _PROCESSES.Pipe(duplex=False)
    arguments = (dict(os.environ), loader.source, world.node, load, childs_end)
    child = _PROCESSES.Process(target=_load_in_child, args=arguments)
    child.start()
    childs_end.close()
    passed, wanted = [], world.chance.randint(1, 9)
    with news, suppress(EOFError):
        while len(passed) < wanted and COMMITTED not in dict(passed):
            passed.append(news.recv())
        time.sleep(world.chance.expovariate(1 / _MEAN_DELAY_SECONDS))
        child.kill()
        while True:
            passed.append(news.recv())
    child.join()
    if child.exitcode not in (0, -signal.SIGKILL):
        raise Mismatch(f"The {load} ended by itself, with status {child.exitcode}.")
    _check(world, load, *passed[-1])


def _check(world, load, stage, task_run_id):
    holds = [hold for hold in list_holds(world.loader.store, lambda _: None) if hold["dataset"] == world.target]
    if stage == COMMITTED and not holds:
        world.tell(f"{load} that ends before its kill")
        with world.loader.store.read() as db:
            warnings = [row["message"] for row in find_rows(db, additions.warning, task_run_id=task_run_id)]
        world.check_success(load, about_rows(warnings))
        return
    world.tell(f"{load} that is killed once {stage}, and its lock released")
    world.tally.update(["kills", f"kills once {stage}"])
    for hold in holds:
        world.release_lock(hold["run_id"])
    world.check_failure(load, has_committed=stage == COMMITTED or None)


def _load_in_child(variables, source, node, load, parent):
    os.environ.clear()
    os.environ.update(variables)
    as_in_the_parent(patch := pytest.MonkeyPatch())
    loader = Loader("local", source, patch)
    parent.send((_STARTED, None))
    run_load(loader, node, load.day, load.full_refresh, lambda stage, work: parent.send((stage, work.task_run_id)))
