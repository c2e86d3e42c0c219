"""Runs remote nodes through their real life cycle, without Dagster, and plays the jobs that report for themselves."""

import threading
import uuid
from dataclasses import replace
from datetime import timedelta

import pytest

from gss_assets.lifecycle.attempt import Attempt
from gss_assets.lifecycle.work import WorkOrder
from gss_assets.metadata import additions, executions, ledger, remote_runs, tables
from gss_assets.metadata.rows import find_rows, node_columns, upsert
from gss_assets.model.clock import now
from gss_assets.model.estate import Estate, Node
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Outcome
from gss_assets.model.pipeline import FabricConnection, Ingestion, Pipeline, PipelineOptions
from gss_assets.model.request import LoadRequest, Window
from gss_assets.model.watermark import WatermarkSpec
from gss_assets.remote import DatabricksEngine, FabricEngine
from gss_assets_tests.support.loading import DAY, Crash

ITEM = "item-1"


class Steps:
    def __init__(self, store, services):
        self.store, self.services = store, services
        connections = {name: FabricConnection(name, f"{name}-id") for name in ("sql", "adls")}
        self.estate = Estate(fabric_connections=connections)
        self.log = []

    def node(self, engine, dataset="polizas", *, watermark=None, parameters=None, options=None, **columns):
        """Add a node to the estate. All the nodes of an engine share a pipeline."""
        place = {
            "fabric": {"fabric_group_id": "ws-1", "fabric_pipeline_id": ITEM},
            "databricks": {"databricks_workspace": self.services.databricks.url, "databricks_path": "/Shared/x"},
        }[engine]
        if parameters is None:
            parameters = {"job_id": 7} if engine == "databricks" else {}
        pipeline = Pipeline(
            f"on_{engine}", "bronze", engine, parameters, options=PipelineOptions(**options or {}), **place | columns
        )
        spec = watermark and WatermarkSpec(column="changed", type=watermark)
        node = Node(NodeKey(pipeline.name, dataset), "bronze", engine, watermark=spec)
        self.add(nodes={node.key: node}, pipelines={pipeline.name: pipeline})
        return node

    def copy_node(self, *, watermark=None, query="SELECT * FROM t", managed=True):
        node = self.node("fabric", watermark=watermark, options={"managed": managed})
        source = {"source_connection_key": "sql", "source_query": query, "is_cdc": bool(watermark)}
        sink = {"sink_connection_key": "adls", "sink_path_template": "@concat('a/', '{b}')"}
        self.add(ingestions={node.key.dataset: Ingestion(node.key.dataset, **source, **sink)})
        return node

    def add(self, **more):
        self.estate = replace(self.estate, **{name: getattr(self.estate, name) | rows for name, rows in more.items()})

    def order(self, node, day=DAY, *, window=None, **parameters):
        return WorkOrder(self.estate, node, LoadRequest(day, window and Window.of(*window), parameters))

    def run(self, node, day=DAY, *, stop=None, on_log=None, engine=None, **request):
        """One attempt. `on_log` hears each message, in the step's own thread."""

        def log(message):
            self.log.append(message)
            if on_log:
                on_log(message)

        order = self.order(node, day, **request)
        execution = executions.Execution(str(uuid.uuid4()), order.request)
        with self.store.write() as db:
            executions.begin(db, execution, [node.key])
        attempt = Attempt(self.store, execution, order, delegated=True, stop=stop, log=log)
        work = attempt.begin()
        if isinstance(work, Outcome):
            return work
        try:
            outcome = (engine or {"fabric": FabricEngine, "databricks": DatabricksEngine}[node.engine]()).run(work)
        except BaseException as error:
            attempt.fail(error)
            raise
        attempt.confirm(outcome)
        return outcome

    def crash(self, node, day=DAY, **request):
        """An attempt that dies once its job has started."""

        def die(message):
            if message.startswith("Started"):
                raise Crash

        with pytest.raises(Crash):
            self.run(node, day, on_log=die, **request)

    def cancel_when(self, text):
        """Arguments for `run` that cancel the step when it logs this text."""
        stop = threading.Event()
        return {"stop": stop, "on_log": lambda message: text in message and stop.set()}

    def report(self, node, status, *, hours=0, error=None, **columns):
        """Write a run and a task as gss-bi-udfs does, with a clock that is `hours` off. Returns the task's id."""
        run_id, task_id, moment = ledger.new_id(), ledger.new_id(), now() + timedelta(hours=hours)
        is_open = status == "RUNNING"
        shared = {"run_id": run_id, "start_ts": moment, "end_ts": None if is_open else moment}
        names = {"task_run_id": task_id, "task_name": node.key.dataset, "dataset": node.key.dataset}
        with self.store.write() as db:
            run = {"pipeline_name": node.key.pipeline, "status": "RUNNING" if is_open else "SUCCESS"}
            db.execute(tables.run.insert(), shared | run)
            db.execute(tables.task_run.insert(), shared | names | {"status": status} | columns)
            if error:
                ledger.record_error(db, run_id, node.key.dataset, RuntimeError(error))
        return task_id

    def rows(self, table, **equal):
        with self.store.read() as db:
            return find_rows(db, table, **equal)

    def statuses(self):
        """Of every task, oldest first."""
        return [row["status"] for row in sorted(self.rows(tables.task_run), key=lambda row: row["start_ts"])]

    def unsettled(self):
        with self.store.read() as db:
            return remote_runs.unsettled(db)

    def watermark(self):
        return next((row["last_watermark"] for row in self.rows(tables.watermark_state)), None)

    def store_watermark(self, node, text):
        with self.store.write() as db:
            upsert(db, tables.watermark_state, node_columns(node.key) | {"last_watermark": text})

    def everything_recorded(self):
        kept = (*tables.ORIGINAL_TABLES, *additions.ADDED_TABLES)
        return repr([self.log, *(self.rows(table) for table in kept)])
