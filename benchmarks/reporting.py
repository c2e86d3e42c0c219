"""`gss report` and `gss query` on 2,000 datasets and a million tasks."""

import random
import re
import uuid
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Table

from benchmarks.estates import fill, layered_graph
from benchmarks.measuring import gss
from benchmarks.report import at_most, same, show_in_turn
from gss_assets.metadata import additions, tables
from gss_assets.metadata.store import MetadataStore, embedded_store, postgres_store
from gss_assets.model.clock import now
from gss_assets_tests.support.postgres import Server, sql

_DATASETS, _DAYS = 2000, 500
Rows = dict[Table, list[dict[str, Any]]]


def report(server: Server, folder: Path) -> None:
    """The report on 2,000 datasets and a million tasks, one a day for each: the whole process."""
    url = server.new_database()
    places: dict[str, tuple[MetadataStore, dict[str, object]]] = {
        "PostgreSQL": (postgres_store(url, "metadata"), {"GSS_SPARK_FLOW_POSTGRES_DSN": url}),
        "SQLite": (embedded_store(folder / "metadata.db"), {}),
    }
    page, slowest = folder / "report.html", 0.0
    for name, (store, variables) in places.items():
        failures = fill_history(store)
        if variables:
            sql(url, "VACUUM ANALYZE")
        run = partial(gss, GSS_HOME=folder, **variables)
        reports = {f"{name}, {days} days": partial(run, "report", page, "--days", days) for days in (30, _DAYS + 1)}
        slowest = max(slowest, *(figures.wall for figures in show_in_turn(reports)))
        same(failures, _failures_in_calendar(page))
        count = "SELECT count(*) FROM metadata.task_run"
        show_in_turn({f"{name}, gss query over every task": partial(run, "query", count)})
    at_most("seconds for a report", slowest, 10)


def _failures_in_calendar(page: Path) -> int:
    calendar = page.read_text().partition('id="calendar"')[2].partition("</article>")[0].partition("<tbody>")[2]
    return sum(map(int, re.findall(r": (\d+) failed", calendar)))


def fill_history(store: MetadataStore) -> int:
    """Returns how many tasks failed."""
    store.migrate()
    fill(store, _DATASETS)
    failures = 0
    for rows in _days():
        failures += len(rows[tables.error_log])
        with store.write() as db:
            for table, its_rows in rows.items():
                db.execute(table.insert(), its_rows)
    return failures


def _days() -> Iterator[Rows]:
    """3 tasks in 100 fail, each with a message of its own, and every third dataset has a check."""
    chance, nodes, newest = random.Random(3), list(layered_graph(_DATASETS)), now() - timedelta(hours=5)

    def new_id() -> str:
        return str(uuid.UUID(int=chance.getrandbits(128)))

    for age in reversed(range(_DAYS)):
        began, rows = newest - timedelta(days=age), defaultdict(list)
        runs = {pipeline: new_id() for pipeline in dict(nodes)}
        times = {"start_ts": began, "end_ts": began + timedelta(hours=1)}
        shared = times | {"status": "SUCCESS", "orchestrator_engine": "dagster"}
        rows[tables.run] = [{"run_id": run_id, "pipeline_name": name} | shared for name, run_id in runs.items()]
        for number, (pipeline, dataset) in enumerate(nodes):
            task_id, failed = new_id(), chance.random() < 0.03
            seconds = (20 + number % 300) * chance.lognormvariate(0, 0.1) * (8 if chance.random() < 0.001 else 1)
            ended, named = began + timedelta(seconds=seconds), {"run_id": runs[pipeline], "task_name": dataset}
            rows[tables.task_run].append(
                named
                | {"task_run_id": task_id, "dataset": dataset, "start_ts": began, "end_ts": ended}
                | {"status": "FAILED" if failed else "SUCCESS", "duration_ms": round(seconds * 1000)}
                | {"decision": "PROCESS", "load_mode": "full", "rows_out": 1000 + chance.randrange(100)}
            )
            rows[additions.task].append({"task_run_id": task_id, "pipeline_name": pipeline})
            named["created_ts"] = ended
            if failed:
                error = {"error_type": "TimedOut", "message": f"Run {task_id} of {dataset} took {seconds:.0f} s."}
                rows[tables.error_log].append(named | error | {"error_id": task_id})
            elif number % 3 == 0:
                result = {"metric_value": (bad := int(chance.random() < 0.01)), "status": "WARNED" if bad else "PASSED"}
                rows[tables.data_quality].append(named | result | {"check_name": "not_null_id"})
        yield rows
