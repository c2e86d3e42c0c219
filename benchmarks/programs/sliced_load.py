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
FROM range({rows}) t(n)"""
CUSTOMERS = "SELECT CAST(n AS INT) AS customer_id, 'region ' || n % 40 AS region FROM range(50000) t(n)"
QUERIES = {
    "fact": "SELECT CAST(ordered_at AS DATE) AS day, id, customer_id, region, product_id, amount, status "
    "FROM {0}.orders JOIN {0}.customers USING (customer_id)",
    "totals": "SELECT CAST(ordered_at AS DATE) AS day, product_id, count(*) AS orders, sum(amount) AS revenue "
    "FROM {0}.orders GROUP BY 1, 2",
}


def measure(loader: Loader, schema: str, rows: int) -> dict[str, Any]:
    orders, incremental = f"{schema}.orders", {"by": "day", "inputs": {f"{schema}.orders": "CAST(ordered_at AS DATE)"}}
    loader.run(loader.dataset(orders, sql=ORDERS.format(rows=rows, seconds=DAYS * 86400 / rows)))
    loader.run(loader.dataset(f"{schema}.customers", sql=CUSTOMERS))
    nodes = {
        name: loader.dataset(f"{schema}.{name}", sql=sql.format(schema), incremental=incremental)
        for name, sql in QUERIES.items()
    }
    found = {name: {"first": timed(partial(loader.run, node))[1]} for name, node in nodes.items()}
    recent = 3 * rows // DAYS
    changed = duckdb.sql(f"SELECT {rows - 1} - n * {recent} // {CHANGED} AS id FROM range({min(CHANGED, recent)}) t(n)")
    merger = loader.lake.open(orders).delta.merge(
        changed.distinct().to_arrow_table(),
        f"s.id = t.id AND t.id >= {rows - recent}",
        "s",
        "t",
        writer_properties=WRITER,
    )
    merger.when_matched_update({"amount": "t.amount + 1"}).execute()
    for name, node in nodes.items():
        before = loader.lake.open(node.load.target).sizes
        outcome, increment = timed(partial(loader.run, node))
        after = loader.lake.open(node.load.target).sizes
        _, rebuild = timed(partial(loader.run, loader.dataset(f"{schema}.plain_{name}", sql=node.load.sql)))
        found[name] |= {
            "increment": increment,
            "rebuild": rebuild,
            "slices": outcome.details["slices"],
            "bytes": sum(after.values()),
            "rewritten": sum(size for path, size in after.items() if path not in before),
            "summaries": [summary(loader, table) for table in (node.load.target, f"{schema}.plain_{name}")],
        }
    return found


def summary(loader: Loader, table: str) -> str:
    files = duckdb.read_parquet(loader.lake.open(table).delta.file_uris())
    return str(files.query("t", "SELECT count(*), sum(hash(t)) FROM t").fetchall())


Environment.from_settings().connect().migrate()
on_local = Loader("local", Source("sqlite://"), pytest.MonkeyPatch())
measure(on_local, "start_up", 10_000)
say(**measure(on_local, "silver", int(sys.argv[1])))
