"""Delimited text to Delta, beside bare pyarrow."""

import os
import shutil
from functools import partial
from pathlib import Path

import duckdb
from deltalake import DeltaTable

from benchmarks.measuring import Figures, gss, ours
from benchmarks.report import at_most, same, show_in_turn
from gss_assets_tests.support.postgres import Server

ROWS = 2_000_000
"""About 255 MB."""
_SALES = """SELECT
    n AS id, n % 50000 AS customer_id, md5(n::text) AS reference, 'branch ' || n % 40 AS branch,
    (n * 7919 % 10000000 / 100)::decimal(18,2) AS amount, round(n % 997 / 997, 6) AS rate,
    date '2020-01-01' + (n % 2000)::int AS sold_on,
    timestamp '2020-01-01' + to_microseconds(n * 1000123) AS modified_at,
    n % 3 = 0 AS is_paid, CASE WHEN n % 5 > 0 THEN 'note ' || n END AS note
FROM range(1, {rows} + 1) numbers(n)"""
_SUMMARY = """SELECT count(*), sum(hash(
    id, customer_id::bigint, reference, branch, amount::decimal(18,2), rate, sold_on,
    epoch_us(modified_at), is_paid, note
)) FROM sales"""
_SCHEMA = (
    "id bigint, customer_id int, reference string, branch string, amount decimal(18,2), rate double, sold_on date, "
    "modified_at timestamp, is_paid boolean, note string"
)
_CONTRACT = f"""
template_version: "1.2"
pipelines: {{load: {{layer: bronze, engine: local}}}}
datasets:
  - {{pipeline: load, dataset: typed, source: {{file: sales, schema: "{_SCHEMA}"}}, target: bronze.typed}}
  - {{pipeline: load, dataset: inferred, source: {{file: sales}}, target: bronze.inferred}}
groups:
  typed: {{targets: [{{pipeline: load, dataset: typed}}]}}
  inferred: {{targets: [{{pipeline: load, dataset: inferred}}]}}
"""


class Sales:
    """One file, and the ways to load it. Each checks its table against what was written."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.file = folder, folder / "files" / "dev" / "sales" / "sales.csv"
        self.file.parent.mkdir(parents=True)
        (folder / "contracts").mkdir()
        (folder / "contracts" / "sales.yml").write_text(_CONTRACT)
        gss("apply", folder / "contracts", GSS_HOME=folder)

    def write(self, rows: int) -> str:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
            db.execute(f"CREATE VIEW sales AS {_SALES.format(rows=rows)}")
            db.table("sales").write_csv(str(self.file))
            self.summaries = [db.execute(_SUMMARY).fetchone()]
        os.utime(self.file, (0, 0))
        return f"{self.file.stat().st_size / 10**6:,.0f} MB"

    def load(self, group: str) -> Figures:
        figures = gss("run", group, GSS_HOME=self.folder, GSS_FILES_ROOT=self.folder / "files")
        self._sum_up(self.folder / "lake" / "bronze" / group)
        return figures

    def floor(self) -> Figures:
        figures = ours("csv_floor", self.file, self.folder / "floor")
        self._sum_up(self.folder / "floor")
        return figures

    def _sum_up(self, table: Path) -> None:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
            db.read_parquet(DeltaTable(table).file_uris()).create_view("sales")
            self.summaries.append(db.execute(_SUMMARY).fetchone())
        shutil.rmtree(table)


def delimited(_server: Server, folder: Path) -> None:
    """A CSV of 10 mixed columns to Delta: the whole process."""
    sales = Sales(folder)
    typed = partial(sales.load, "typed")
    sales.write(10)
    typed()  # Dagster's instance is created once, not on every run
    start, bare_start = show_in_turn({"gss run, 10 rows": typed, "the floor, 10 rows": sales.floor})
    for rows in (ROWS, 10 * ROWS):
        loads = {
            f"gss run with a schema, {sales.write(rows)}": typed,
            "the floor: pyarrow.csv into deltalake": sales.floor,
        }
        if rows == ROWS:
            loads["gss run without a schema"] = partial(sales.load, "inferred")
        mine, bare, *_ = show_in_turn(loads)
        same(*sales.summaries)
        at_most("CPU beyond start-up, in floors", (mine.cpu - start.cpu) / (bare.cpu - bare_start.cpu), 2)
        at_most("MB", mine.megabytes, 600)
