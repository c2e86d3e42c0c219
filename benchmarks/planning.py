"""The JSON plan and single decisions, beside gss-bi-udfs."""

from functools import partial
from pathlib import Path

from benchmarks.estates import fill
from benchmarks.measuring import ours, peer
from benchmarks.report import at_least, at_most, same, show_in_turn
from gss_assets.metadata.migrations import MIGRATIONS
from gss_assets.metadata.store import postgres_store
from gss_assets_tests.support.postgres import Server, sql

# A run for each pipeline and day and a task for each node and day, 3 in 100 of them failed; the newest is 5 hours old.
_HISTORY = """
SELECT setseed(0.5);
INSERT INTO metadata.run (run_id, pipeline_name, start_ts, end_ts, status)
SELECT md5(pipeline_name || ' ' || age), pipeline_name, began, began + interval '1 hour', 'SUCCESS'
FROM generate_series(%(days)s - 1, 0, -1) age, metadata.pipeline_execution_config,
     LATERAL (SELECT localtimestamp - interval '5 hours' - age * interval '1 day' AS began) b;
INSERT INTO metadata.task_run (task_run_id, run_id, task_name, dataset, start_ts, end_ts, status, rows_out)
SELECT md5(run_id || dataset), run_id, dataset, dataset, start_ts, end_ts,
       CASE WHEN random() < 0.03 THEN 'FAILED' ELSE 'SUCCESS' END, 100
FROM metadata.run JOIN (SELECT parent_pipeline, parent_dataset FROM metadata.pipeline_dependency UNION
    SELECT child_pipeline, child_dataset FROM metadata.pipeline_dependency) n (pipeline_name, dataset)
USING (pipeline_name)
ORDER BY start_ts;
ANALYZE"""


def plan(server: Server, _folder: Path) -> None:
    """The JSON plan of a group: the call alone, best of three."""
    sizes = ((1000, 100), (10_000, 100), (1000, 1000))
    urls = {f"gss-assets, {nodes:,} nodes, {days:,} tasks each": _estate(server, nodes, days) for nodes, days in sizes}
    theirs = _index_as_a_user_would(_estate(server, 1000, 100))
    usual, wide, deep, old = show_in_turn(
        {name: partial(ours, "plan", "gss_assets", url) for name, url in urls.items()}
        | {"gss-bi-udfs 4.2.1, with an index": partial(peer, "plan", "gss_spark_flow", theirs)}
    )
    for url in urls.values():
        server.drop(url)
    same(usual.said["plan"], old.said["plan"])
    at_least("times faster", old.wall / usual.wall, 10)
    most = max(figures.said["statements"] for figures in (usual, wide, deep))
    at_most(f"statements (the peer sends {old.said['statements']})", most, 20)
    at_most("cost of ten times the nodes", wide.wall / usual.wall, 12)
    at_most("cost of ten times the history", deep.wall / usual.wall, 2)


def decision(server: Server, _folder: Path) -> None:
    """500 single decisions, as a notebook's loop asks for them: best of three."""
    url, theirs = _estate(server, 1000, 100), _index_as_a_user_would(_estate(server, 1000, 100))
    usual, helped, old = show_in_turn(
        {
            "gss-assets, 1,000 nodes, 100 tasks each": partial(ours, "decision", "gss_assets", url),
            "gss-bi-udfs 4.2.1, with our indexes": partial(peer, "decision", "gss_spark_flow", url),
            "gss-bi-udfs 4.2.1, with an index": partial(peer, "decision", "gss_spark_flow", theirs),
        }
    )
    same(*(figures.said["decisions"] for figures in (usual, helped, old)))
    at_most("cost beside the peer's", usual.wall / old.wall, 1)


def _index_as_a_user_would(url: str) -> str:
    for name, *_ in (index for migration in MIGRATIONS for index in migration.indexes):
        sql(url, f"DROP INDEX metadata.{name}")
    sql(url, "CREATE INDEX ON metadata.task_run (dataset); ANALYZE")
    return url


def _estate(server: Server, nodes: int, days: int) -> str:
    url = server.new_database()
    store = postgres_store(url, "metadata")
    store.migrate()
    fill(store, nodes)
    sql(url, _HISTORY, {"days": days})
    return url
