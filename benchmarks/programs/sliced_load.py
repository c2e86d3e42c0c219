"""sliced_load.py ROWS: each query as an incremental load and as a plain overwrite, after 1,000 recent rows changed."""

import sys
from functools import partial
from typing import Any

import duckdb
import pytest
from timing import say, timed

from gss_assets.environment import Environment
from gss_assets.lake.commit import WRITER
from gss_assets_tests.support.loading import Loader, Source

DAYS, CHANGED = 1000, 1000
ORDERS = """
SELECT n AS id, CAST(hash(n) % 50000 AS INT) AS customer_id, CAST(hash(n, 1) % 200 AS INT) AS product_id,
    CAST(hash(n, 2) % 100000 / 100 AS DECIMAL(18,2)) AS amount, 'status ' || hash(n, 3) % 5 AS status,
    to_timestamp(1672531200 + n * {seconds}) AS ordered_at
FROM range({first}, {end}) t(n)"""
CUSTOMERS = "SELECT CAST(n AS INT) AS customer_id, 'region ' || n % 40 AS region FROM range(50000) t(n)"
QUERIES = {
    "fact": "SELECT CAST(ordered_at AS DATE) AS day, id, customer_id, region, product_id, amount, status "
    "FROM {0}.orders JOIN {0}.customers USING (customer_id)",
    "totals": "SELECT CAST(ordered_at AS DATE) AS day, product_id, count(*) AS orders, sum(amount) AS revenue "
    "FROM {0}.orders GROUP BY 1, 2",
}


def measure(loader: Loader, schema: str, rows: int) -> dict[str, Any]:
    orders, incremental = f"{schema}.orders", {"by": "day", "inputs": {f"{schema}.orders": "CAST(ordered_at AS DATE)"}}
    load = partial(ORDERS.format, seconds=DAYS * 86400 / rows)
    loader.run(loader.dataset(orders, sql=load(first=0, end=rows)))
    loader.run(loader.dataset(f"{schema}.customers", sql=CUSTOMERS))
    nodes = {
        name: loader.dataset(f"{schema}.{name}", sql=sql.format(schema), incremental=incremental)
        for name, sql in QUERIES.items()
    }
    found = {name: {"rebuild": timed(partial(loader.run, node))[1]} for name, node in nodes.items()}
    change_last_days(loader, orders, rows, rows // DAYS)
    for name, node in nodes.items():
        found[name]["bulk"] = increment(loader, node)
    for day in range(3):
        first = rows + day * rows // DAYS
        loader.run(loader.dataset(orders, sql=load(first=first, end=first + rows // DAYS), write={"mode": "append"}))
    for node in nodes.values():
        loader.run(node)
    change_last_days(loader, orders, rows + 3 * rows // DAYS, rows // DAYS)
    for name, node in nodes.items():
        found[name]["daily"] = increment(loader, node)
        plain = loader.dataset(f"{schema}.plain_{name}", sql=node.load.sql)
        found[name]["overwrite"] = timed(partial(loader.run, plain))[1]
        found[name]["summaries"] = [summary(loader, each.load.target) for each in (node, plain)]
    return found


def change_last_days(loader: Loader, table: str, rows: int, rows_per_day: int) -> None:
    recent = 3 * rows_per_day
    ids = duckdb.sql(f"SELECT DISTINCT {rows - 1} - n * {recent} // {CHANGED} AS id FROM range({CHANGED}) t(n)")
    same = f"s.id = t.id AND t.id >= {rows - recent}"
    merger = loader.lake.open(table).delta.merge(ids.to_arrow_table(), same, "s", "t", writer_properties=WRITER)
    merger.when_matched_update({"amount": "t.amount + 1"}).execute()


def increment(loader: Loader, node: Any) -> dict[str, Any]:
    before = loader.lake.open(node.load.target).sizes
    outcome, figures = timed(partial(loader.run, node))
    after = loader.lake.open(node.load.target).sizes
    rewritten = sum(size for path, size in after.items() if path not in before)
    return figures | {"slices": outcome.details["slices"], "bytes": sum(after.values()), "rewritten": rewritten}


def summary(loader: Loader, table: str) -> str:
    files = duckdb.read_parquet(loader.lake.open(table).delta.file_uris())
    return str(files.query("t", "SELECT count(*), sum(hash(t)) FROM t").fetchall())


Environment.from_settings().connect().migrate()
on_local = Loader("local", Source("sqlite://"), pytest.MonkeyPatch())
measure(on_local, "start_up", 10_000)
say(**measure(on_local, "silver", int(sys.argv[1])))
