"""What a run costs when it has next to nothing to load."""

import sqlite3
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from deltalake import DeltaTable

from benchmarks.measuring import Figures, gss, measure, ours
from benchmarks.report import at_most, same, show_in_turn
from gss_assets_tests.support.postgres import Server

_TABLE = """
CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT, updated_at DATETIME);
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {rows})
INSERT INTO t SELECT n, 'name ' || n, datetime('2024-01-01', n || ' minutes') FROM numbers;
CREATE INDEX by_time ON t (updated_at)"""
_CONTRACT = """
connections: {db: {type: sqlite, url_env: SOURCE_URL}}
pipelines: {load: {layer: bronze, engine: local}}
groups: {all: {targets: [{pipeline: load, dataset: t}]}}
datasets:
  - pipeline: load
    dataset: t
    source: {connection: db, table: t}
    target: bronze.t
"""
_INCREMENTS = """\
    watermark: {column: updated_at, type: timestamp}
    write: {mode: merge, keys: [id]}
"""


def start(_server: Server, folder: Path) -> None:
    """A SQLite table of three rows to Delta: the whole process."""
    importing = partial(measure, [sys.executable, "-c", "import dagster"], {})
    run, by_hand = _loaded_once(folder, 3, _CONTRACT), partial(ours, "three_rows_floor", folder)
    by_hand()  # creates Dagster's instance
    mine, bare, _ = show_in_turn({"gss run": run, "import dagster": importing, "one hand-written asset": by_hand})
    same(3, _rows_in(folder), DeltaTable(folder / "floor" / "t").count())
    at_most("CPU, in imports of Dagster", mine.cpu / bare.cpu, 2)


def nothing_new(_server: Server, folder: Path) -> None:
    """A SQLite table with an indexed timestamp watermark and no new row: the whole process."""
    sizes = (1000, 1_000_000)
    runs = {
        f"gss run, {rows:,} rows": _loaded_once(folder / str(rows), rows, _CONTRACT + _INCREMENTS) for rows in sizes
    }
    small, large = show_in_turn(runs)
    same(sizes, tuple(_rows_in(folder / str(rows)) for rows in sizes))
    at_most("CPU of a thousand times the rows", large.cpu / small.cpu, 1.1)


def _loaded_once(home: Path, rows: int, contract: str) -> Callable[[], Figures]:
    (home / "contracts").mkdir(parents=True)
    (home / "contracts" / "t.yml").write_text(contract)
    with closing(sqlite3.connect(home / "source.db")) as db:
        db.executescript(_TABLE.format(rows=rows))
    gss("apply", home / "contracts", GSS_HOME=home)
    run = partial(gss, "run", "all", GSS_HOME=home, SOURCE_URL=f"sqlite:///{home}/source.db")
    run()
    return run


def _rows_in(home: Path) -> int:
    return DeltaTable(home / "lake" / "bronze" / "t").to_pyarrow_dataset().count_rows()
