"""A small estate whose silver and gold are on Spark, beside the earlier release."""

import shutil
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import psutil
from deltalake import DeltaTable

from benchmarks.earlier_release import RELEASE, package_of_release
from benchmarks.measuring import HERE, Figures, gss
from benchmarks.report import at_least, same, show, show_in_turn
from gss_assets.loading.backends.spark.session import has_java
from gss_assets_tests.support.postgres import Server

# The tables and sizes of Chinook: each one's columns, how to make them from a number n, and its rows.
_TABLES = {
    "genre": ("name TEXT", "'genre ' || n", 25),
    "customer": ("country TEXT", "'country ' || (n % 24)", 59),
    "track": ("genre_id INTEGER", "1 + n % 25", 3503),
    "invoice": ("customer_id INTEGER, sold_at DATETIME", "1 + n % 59, datetime('2021-01-01', (4 * n) || ' days')", 412),
    "line": (
        "invoice_id INTEGER, track_id INTEGER, price NUMERIC(10,2), quantity INTEGER",
        "1 + n % 412, 1 + n * 7 % 3503, 0.99 + n % 2, 1 + n % 3",
        2240,
    ),
}
_CONTRACT = """
template_version: "1.1"
connections: {db: {type: sqlite, url_env: SOURCE_URL}}
pipelines:
  load: {layer: bronze, engine: local}
  silver: {layer: silver, engine: spark}
  gold: {layer: gold, engine: spark}
groups: {all: {targets: [{pipeline: gold, dataset: by_country}, {pipeline: gold, dataset: by_genre}]}}
datasets:
  - pipeline: silver
    dataset: sales
    target: silver.sales
    sql: |
      SELECT l.id, i.sold_at, c.country, t.genre_id, l.price * l.quantity AS amount
      FROM bronze.line l JOIN bronze.invoice i ON i.id = l.invoice_id
      JOIN bronze.customer c ON c.id = i.customer_id JOIN bronze.track t ON t.id = l.track_id
  - pipeline: gold
    dataset: by_country
    target: gold.by_country
    sql: SELECT country, count(*) AS lines, sum(amount) AS revenue FROM silver.sales GROUP BY 1
  - pipeline: gold
    dataset: by_genre
    target: gold.by_genre
    sql: |
      SELECT g.name, year(s.sold_at) AS year, sum(s.amount) AS revenue
      FROM silver.sales s JOIN bronze.genre g ON g.id = s.genre_id GROUP BY 1, 2
"""
_BRONZE = """\
  - pipeline: load
    dataset: {name}
    source: {{connection: db, table: {name}}}
    target: bronze.{name}
    write: {{mode: {mode}}}
"""
_ON_SPARK = ("silver/sales", "gold/by_country", "gold/by_genre")


def silver_and_gold(_server: Server, folder: Path) -> None:
    """Five small tables, then one silver and two gold ones on Spark: the whole process and its JVM."""
    if not (find_spec("pyspark") and has_java()):
        print("  Skipped: it needs the spark extra, and Java.")
        return
    if not (release := package_of_release(folder / "package")):
        return
    _write_estate(folder)
    packages = {"ours": HERE.parent, RELEASE: release}
    runs: dict[str, Callable[[], Figures]] = {}
    for name, package in packages.items():
        run = partial(gss, GSS_HOME=folder / name, PYTHONPATH=package, SOURCE_URL=f"sqlite:///{folder}/source.db")
        run("apply", folder / "contracts")
        if name == "ours":
            _show_first_runs(run, folder / name)
        runs[f"{name}, making the tables"] = partial(_from_nothing, run, folder / name)
        runs[f"{name}, overwriting them"] = partial(run, "run", "all", "--force")
    first, again, first_before, again_before = show_in_turn(runs)
    _show_jobs(folder / "ours")
    same(*([_rows(folder / name / "lake" / table) for table in _ON_SPARK] for name in packages))
    at_least("times less CPU, making the tables", first_before.cpu / first.cpu, 2)
    at_least("times less CPU, overwriting them", again_before.cpu / again.cpu, 2)


def _write_estate(folder: Path) -> None:
    contract = _CONTRACT
    with closing(sqlite3.connect(folder / "source.db")) as db:
        for name, (columns, values, rows) in _TABLES.items():
            db.executescript(f"""CREATE TABLE {name} (id INTEGER PRIMARY KEY, {columns});
                WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {rows})
                INSERT INTO {name} SELECT n, {values} FROM numbers""")
            contract += _BRONZE.format(name=name, mode="snapshot" if name in ("customer", "track") else "overwrite")
    (folder / "contracts").mkdir()
    (folder / "contracts" / "sales.yml").write_text(contract)


def _from_nothing(run: Callable[..., Figures], home: Path) -> Figures:
    shutil.rmtree(home / "lake", ignore_errors=True)
    return run("run", "all", "--force")


def _show_first_runs(run: Callable[..., Figures], home: Path) -> None:
    """What a new GSS_HOME pays once: these two have no archive of Spark's classes, and the second has one made."""
    show("ours, first run, making the tables", run("run", "all", "--force"))
    show("ours, second run, overwriting them", run("run", "all", "--force"))
    folder, started, cpu, memory = str(home / "spark-classes"), time.perf_counter(), 0.0, 0
    for maker in (each for each in psutil.process_iter(["cmdline"]) if folder in (each.info["cmdline"] or ())):
        with suppress(psutil.NoSuchProcess):
            while maker.status() != psutil.STATUS_ZOMBIE:
                for jvm in maker.children():
                    cpu, memory = sum(jvm.cpu_times()[:2]), max(memory, jvm.memory_info().rss)
                time.sleep(0.2)
    show("ours, archiving the classes after that", Figures(time.perf_counter() - started, cpu, memory / 2**20))


def _show_jobs(home: Path) -> None:
    import dagster as dg

    with dg.DagsterInstance.from_config(str(home / "dagster")) as instance:
        for table in _ON_SPARK:
            loads = instance.fetch_materializations(dg.AssetKey(table.split("/")), limit=2).records
            again, first = (load.event_log_entry.asset_materialization for load in loads)
            assert first and again
            jobs = [each.metadata["spark_jobs"].value for each in (first, again)]
            print(f"  {table}: {jobs[0]} Spark jobs to make it, {jobs[1]} to overwrite it")


def _rows(table: Path) -> tuple[str, list[str]]:
    found = DeltaTable(table).to_pyarrow_table()
    return str(found.schema), sorted(map(str, found.to_pylist()))
