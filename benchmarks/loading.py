"""PostgreSQL to Delta beside dlt and an earlier release, and a workbook beside pandas."""

import random
import shutil
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path

import duckdb
from deltalake import DeltaTable
from openpyxl import Workbook

from benchmarks.earlier_release import RELEASE, package_of_release
from benchmarks.measuring import Figures, gss, in_turn, ours, peer
from benchmarks.report import at_least, at_most, same, show, show_in_turn
from gss_assets_tests.support.postgres import Server, sql

_USUAL_ROWS, _LARGE_ROWS = 2_000_000, 20_000_000
_TABLE = """
DROP TABLE IF EXISTS sales;
CREATE UNLOGGED TABLE sales AS SELECT
    n::bigint AS id, (n %% 50000)::int AS customer_id, md5(n::text) AS reference, 'branch ' || n %% 40 AS branch,
    ((n::bigint * 7919 %% 10000000) / 100.0)::numeric(18,2) AS amount, (n %% 997) / 997.0::float8 AS rate,
    date '2020-01-01' + n %% 2000 AS sold_on, timestamp '2020-01-01' + n * interval '1.000123 second' AS modified_at,
    n %% 3 = 0 AS is_paid, CASE WHEN n %% 5 > 0 THEN 'note ' || n END AS note
FROM generate_series(1, %s) n"""
_SUMMARY = "SELECT count(*), sum(id), sum(amount), count(note), sum(length(reference)), max(sold_on) FROM sales"
_CONTRACT = """
template_version: "1.1"
connections: {db: {type: postgresql, url_env: SOURCE_URL}}
pipelines: {load: {layer: bronze, engine: local}}
datasets: [{pipeline: load, dataset: sales, source: {connection: db, table: sales}, target: bronze.sales}]
groups: {all: {targets: [{pipeline: load, dataset: sales}]}}
"""


def load(server: Server, folder: Path) -> None:
    """PostgreSQL to Delta, 10 mixed columns: the whole process."""
    url = server.new_database()
    (folder / "contracts").mkdir()
    (folder / "contracts" / "sales.yml").write_text(_CONTRACT)
    versions = {"gss run": {"GSS_HOME": folder / "now"}}
    if package := package_of_release(folder / "package"):
        versions[f"gss run of {RELEASE}"] = {"GSS_HOME": folder / "release", "PYTHONPATH": package}

    def run(version: str) -> Figures:
        shutil.rmtree(versions[version]["GSS_HOME"] / "lake", ignore_errors=True)
        return gss("run", "all", SOURCE_URL=url, **versions[version])

    def loaded(version: str) -> object:
        return _summary(versions[version]["GSS_HOME"] / "lake" / "bronze" / "sales")

    def run_dlt(backend: str) -> Figures:
        shutil.rmtree(folder / backend, ignore_errors=True)
        return peer("dlt_load", url, backend, folder / backend)

    sql(url, _TABLE, [10])
    for version, variables in versions.items():
        gss("apply", folder / "contracts", **variables)
        run(version)  # Dagster's instance is created once, not on every run
    sql(url, _TABLE, [_USUAL_ROWS])
    backends = ("pyarrow", "connectorx")
    usual, with_pyarrow, with_connectorx, _ = show_in_turn(
        {"gss run, 2 million rows": partial(run, "gss run")}
        | {f"dlt with {backend}": partial(run_dlt, backend) for backend in backends}
        | {"the floor: COPY binary, to nowhere": partial(ours, "copy_floor", url)}
    )
    same(sql(url, _SUMMARY)[0], loaded("gss run"), *(_summary(folder / each / "bronze" / "sales") for each in backends))
    sql(url, _TABLE, [_LARGE_ROWS])
    large, *released = show_in_turn({f"{version}, 20 million rows": partial(run, version) for version in versions})
    same(sql(url, _SUMMARY)[0], *map(loaded, versions))
    server.drop(url)
    at_least("times less CPU than dlt with pyarrow", with_pyarrow.cpu / usual.cpu, 2.5)
    at_least("times less CPU than dlt with connectorx", with_connectorx.cpu / usual.cpu, 1.5)
    for earlier in released:
        at_least(f"times less wall time than {RELEASE}, for 20 million rows", earlier.wall / large.wall, 1.3)
    at_most("MB at either size", max(usual.megabytes, large.megabytes), 600)


def verify(server: Server, folder: Path) -> None:
    """The same table, merged by key, and then verified: the whole process."""
    url = server.new_database()
    (folder / "contracts").mkdir()
    keyed = "target: bronze.sales, write: {mode: merge, keys: [id]}, watermark: {column: modified_at, type: timestamp}"
    (folder / "contracts" / "sales.yml").write_text(_CONTRACT.replace("target: bronze.sales", keyed))
    run = partial(gss, GSS_HOME=folder, SOURCE_URL=url)
    run("apply", folder / "contracts")
    measured = {}
    for rows in (10, 2_000_000, 20_000_000):  # the first creates Dagster's instance
        sql(url, _TABLE, [rows])
        commands = {"first load": ("run", "all", "--full-refresh"), "verify": ("verify",)}
        commands["verify --keys-only"] = ("verify", "--keys-only")
        runs = {name: partial(run, *command) for name, command in commands.items()}
        for name, figures in in_turn(runs, repeats=3 if rows > 10 else 1).items():
            measured[name, rows] = figures
            if rows > 10:
                show(f"{name}, {rows // 10**6} million rows", figures)
    server.drop(url)
    first = measured["first load", 2_000_000].cpu
    at_most("CPU of verifying, in first loads", measured["verify", 2_000_000].cpu / first, 1.5)
    at_most("CPU of --keys-only, in first loads", measured["verify --keys-only", 2_000_000].cpu / first, 0.5)
    at_most("MB for 20 million rows", measured["verify", 20_000_000].megabytes, 1000)


def _summary(table: Path) -> object:
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        db.read_parquet(DeltaTable(table).file_uris()).create_view("sales")
        return db.execute(_SUMMARY).fetchone()


def workbook(_server: Server, folder: Path) -> None:
    """A workbook of 100,000 rows by 12 columns to a typed table: the read alone."""
    chance, book = random.Random(1), Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(
        ["id", "account", "name", "branch", "amount", "tax", "rate", "units", "booked", "changed", "paid", "note"]
    )
    for n in range(100_000):
        texts = f"A{n % 9000:05}", f"Customer {n % 20000}", f"Branch {n % 40}"
        numbers = (
            Decimal(chance.randrange(10**8)) / 100,
            Decimal(chance.randrange(10**5)) / 100,
            chance.random(),
            n % 50,
        )
        times = date(2020, 1, 1) + timedelta(days=n % 2000), datetime(2020, 1, 1) + timedelta(seconds=n * 61)
        sheet.append([n, *texts, *numbers, *times, n % 3 == 0, f"note {n}" if n % 5 else None])
    book.save(path := folder / "book.xlsx")
    mine, theirs = show_in_turn(
        {
            "gss-assets, all checks on": partial(ours, "read_workbook", "gss_assets", path),
            "pandas with openpyxl": partial(peer, "read_workbook", "pandas", path),
        }
    )
    same(mine.said["summary"], theirs.said["summary"])
    at_least("times less CPU", theirs.cpu / mine.cpu, 8)
