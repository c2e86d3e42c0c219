"""Runs one load, and calls back at each stage that it passes."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from gss_assets.environment import Environment
from gss_assets_tests.support.loading import ENGINES

CLEARED, COMMITTED = "cleared to write", "committed"
# A load with quarantined rows passes about this many, and a plain one fewer.
MOST_STAGES = 12
_ROUTINE = re.compile(r"were quarantined|^Recovered the watermark|^[^;]*column")


def run_load(loader, node, day, full_refresh=False, at_stage=lambda name, work: None):
    """Returns its warnings about rows."""
    warnings = []

    def write(work):
        def between(function, before, after):
            def call(*arguments):
                at_stage(before, work)
                result = function(*arguments)
                at_stage(after, work)
                return result

            return call

        def new_backend(supervision):
            backend = engine.new_backend(supervision)
            backend.take = between(backend.take, "about to read", "read")
            return backend

        guard = between(work.ensure_may_commit, "about to look at its lock", CLEARED)
        object.__setattr__(work, "ensure_may_commit", guard)
        engine = ENGINES[loader.engine_name]()
        at_stage("locked", work)
        outcome = replace(engine, new_backend=new_backend).run(work)(Environment.from_settings())
        at_stage(COMMITTED, work)
        warnings.extend((*work.trace.warnings, *outcome.warnings))
        return outcome

    loader.run(node, day, write=write, full_refresh=full_refresh)
    return about_rows(warnings)


def about_rows(warnings):
    """Leaves out the routine ones, which say nothing of missing rows and so excuse nothing."""
    return [text for text in warnings if not _ROUTINE.search(text)]


def once_at(number, action, only=None):
    """An `at_stage` that acts at the nth stage, or the nth called `only`, or at the last if there are fewer."""
    passed = []

    def at_stage(name, work):
        if len(passed) == number or (only and name not in (only, COMMITTED)):
            return
        passed.append(name)
        if len(passed) == number or name == COMMITTED:
            # A stage may be on a thread of deltalake's, which cannot call deltalake.
            with ThreadPoolExecutor() as elsewhere:
                elsewhere.submit(action, name, work).result()

    return at_stage
