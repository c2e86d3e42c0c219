"""Runs loads through a node's real life cycle, without Dagster, on an engine chosen by name."""

import itertools
import sqlite3
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import date
from functools import partial

from gss_assets.environment import Environment
from gss_assets.errors import LockLost
from gss_assets.lifecycle.attempt import Attempt
from gss_assets.lifecycle.work import WorkOrder
from gss_assets.loading.engine import engine_named
from gss_assets.metadata import executions, watermarks
from gss_assets.metadata.tasks import all_tasks
from gss_assets.model.estate import Estate, Node
from gss_assets.model.load import Connection, LoadSpec
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Outcome
from gss_assets.model.pipeline import Pipeline
from gss_assets.model.request import LoadRequest, Window
from gss_assets.model.watermark import Watermark
from gss_assets.operations.holds import release_by_hand
from gss_assets.operations.undo import UndoChoices, undo_run
from gss_assets.operations.verify import Verifier
from gss_assets_tests.support import postgres

DAY = date(2026, 3, 1)


ENGINES = {name: partial(engine_named, name) for name in ("local", "spark")}


class Crash(Exception):
    """Stands for the process dying."""


class Source:
    """A database to load from, reached as connection `db`."""

    def __init__(self, url, zone="UTC"):
        self.url, self.zone = url, zone
        self.type = url.partition(":")[0].replace("mssql", "sqlserver")

    def run(self, script):
        if self.type == "postgresql":
            postgres.sql(self.url, script)
            return
        if self.type == "mysql":
            from gss_assets_tests.support import mariadb

            mariadb.sql(self.url, script)
            return
        with closing(sqlite3.connect(self.url.removeprefix("sqlite:///"))) as connection:
            connection.executescript(script)


class Loader:
    def __init__(self, engine_name, source, monkeypatch):
        self.engine_name, self.source = engine_name, source
        self.lake, self.store = Environment.from_settings().lake, Environment.from_settings().store
        monkeypatch.setenv("SOURCE_URL", source.url)

    def dataset(self, target="bronze.t", table="t", **contract):
        """A node that loads `table` of the source, unless the contract says otherwise."""
        if not {"source", "sql", "python"} & set(contract):
            query = contract.pop("query", None)
            contract["source"] = {"connection": "db"} | ({"query": query} if query else {"table": table})
        load = LoadSpec.model_validate({"target": target, **contract})
        return Node(NodeKey("loads", target), "bronze", self.engine_name, load, load.watermark, target_table=target)

    def run(
        self,
        node,
        day=DAY,
        *,
        window=None,
        crash_after_commit=False,
        before=None,
        write=None,
        full_refresh=False,
        allow_deletes=False,
        **parameters,
    ):
        """`before(work)` runs once the lock is held; `write(work)` stands in for the engine."""
        flags = {"full_refresh": full_refresh, "allow_deletes": allow_deletes}
        request, estate = LoadRequest(day, window and Window.of(*window), parameters, **flags), self.estate(node)
        execution = executions.Execution(str(uuid.uuid4()), request)
        with self.store.write() as db:
            executions.begin(db, execution, [node.key])
        attempt = Attempt(self.store, execution, WorkOrder(estate, node, request))
        work = attempt.begin()
        try:
            if before:
                before(work)
            result = write(work) if write else ENGINES[self.engine_name]().run(work)
            outcome = (
                result
                if isinstance(result, Outcome)
                else result(replace(Environment.from_settings(), lake_root=self.lake.root))
            )
        except Exception as error:
            attempt.fail(error)
            raise
        if crash_after_commit:
            attempt.fail(Crash())
        else:
            attempt.confirm(outcome)
        return outcome

    def estate(self, node):
        connection = Connection(type=self.source.type, url_env="SOURCE_URL", timezone=self.source.zone)
        pipelines = {"loads": Pipeline("loads", "bronze", self.engine_name)}
        return Estate({node.key: node}, pipelines=pipelines, connections={"db": connection})

    def verify(self, node, **options):
        environment = replace(Environment.from_settings(), lake_root=self.lake.root)
        (result,) = Verifier(environment, self.estate(node), engine_named, **options).verify([node.key])
        return result

    def runs(self, node):
        """The ids of its runs, oldest first."""
        return [task.execution_id for task in self.tasks(node)]

    def tasks(self, node):
        with self.store.read() as db:
            return sorted(all_tasks(db, self.estate(node), node.key), key=lambda task: task.started)

    def undo(self, node, run_id=None, **options):
        """By default, its newest run."""
        environment = replace(Environment.from_settings(), lake_root=self.lake.root)
        choices = UndoChoices(run_id or self.runs(node)[-1], "it was wrong", **options)
        return undo_run(environment, self.estate(node), choices, "a test")

    def rows(self, table="bronze.t", *columns):
        """Sorted tuples of the named columns, or of all."""
        data = self.lake.read(table)
        values = zip(*(data[name].to_pylist() for name in columns or data.column_names), strict=True)
        return sorted(values, key=lambda row: [(value is not None, value) for value in row])

    def column(self, name="id", table="bronze.t"):
        return [value for (value,) in self.rows(table, name)]

    def version(self, table="bronze.t"):
        return self.lake.open(table).version

    def watermark(self, node):
        with self.store.read() as db:
            mark = watermarks.current(db, node.key, node.watermark)
        return mark and mark.text

    def set_watermark(self, node, value):
        mark = None if value is None else Watermark.of(node.watermark.type, value)
        with self.store.write() as db:
            watermarks.set_by_hand(db, node.key, node.watermark, mark, "a test", "to read again")


def before_commit(action):
    """A `before` that runs `action` once, when the load first asks whether it may commit."""
    pending = [action]
    return _on_guard(lambda: pending and pending.pop()())


def refuse_commit(when=lambda: True):
    """A `before` under which the lock turns out to be lost."""

    def refuse():
        if when():
            raise LockLost("The lock was released.")

    return _on_guard(refuse)


def refuse_after_parts(parts):
    """A `before` under which the lock is lost once that many parts of the load are committed."""
    done = []

    def before(work):
        object.__setattr__(work, "log", lambda line: done.extend([line] * line.startswith("Part ")))
        refuse_commit(lambda: len(done) >= parts)(work)

    return before


def released_after(loader, look, then=lambda: None):
    """A `before` that releases the lock once the load's nth look at it has passed, and a list for `then`'s result."""
    looks, seen = itertools.count(1), []

    def release(work):
        release_by_hand(loader.store, "bronze.t", None, work.run_id, "it seemed dead", "a test")
        seen.append(then())

    def before(work):
        guard = work.ensure_may_commit

        def guard_and_stop(intent):
            guard(intent)
            if next(looks) == look:
                with ThreadPoolExecutor() as elsewhere:
                    elsewhere.submit(release, work).result()

        object.__setattr__(work, "ensure_may_commit", guard_and_stop)

    return before, seen


def _on_guard(action):
    def before(work):
        guard = work.ensure_may_commit
        object.__setattr__(work, "ensure_may_commit", lambda intent: (action(), guard(intent)))

    return before
