"""A few rows merged into a large table, and SQL over a table of many commits."""

import json
import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import duckdb
from deltalake import DeltaTable

from benchmarks.measuring import Figures, gss, in_turn
from benchmarks.report import at_most, same, show
from gss_assets.lake.tables import Lake
from gss_assets_tests.support.postgres import Server, sql

_ROWS = 10_000_000
_TABLES = {
    "random": ("a random text key", "md5(n::text)", "merge"),
    "ordered": ("an ordered text key", "'INV-' || lpad(n::text, 10, '0')", "merge"),
    "history": ("scd2", "md5(n::text)", "scd2"),
}
_SALES = (
    "SELECT {key} AS id, {seq} AS seq, n % 50000 AS customer, 'branch ' || n % 40 AS branch, 'note ' || n AS note "
    "FROM generate_series({first}::bigint, {last}) g(n)"
)
_FROM_DATABASE = {"watermark": {"column": "seq", "type": "long"}}


def merges(server: Server, folder: Path) -> None:
    """Changed rows from PostgreSQL, merged into 10 million: the whole process."""
    url, changes = server.new_database(), count(1)
    run, lake = partial(gss, GSS_HOME=folder, SOURCE_URL=url), Lake(str(folder / "lake"))

    def merge(name: str, first: int, last: int) -> Figures:
        rows = _SALES.format(key=_TABLES[name][1], seq=f"{next(changes)}::bigint", first=first, last=last)
        sql(url, f"DROP TABLE IF EXISTS sales; CREATE TABLE sales AS {rows}")
        before = lake.open(f"bronze.{name}").sizes
        figures = run("run", "all", "--force")
        gone = before.keys() - lake.open(f"bronze.{name}").sizes.keys()
        current = f"FROM t WHERE {'is_current' if _TABLES[name][2] == 'scd2' else 'TRUE'}"
        changed = "SELECT count(*), min(id), max(id), max(seq)"
        found = _query(lake, name, f"{changed} {current} AND seq = (SELECT max(seq) FROM t)")
        results.append((*found, *_query(lake, name, f"SELECT count(*) {current}")))
        expected.append((*sql(url, changed.replace("(id)", '(id COLLATE "C")') + " FROM sales")[0], _ROWS))
        return replace(figures, said={"percent": 100 * sum(before[path] for path in gone) / sum(before.values())})

    results: list[object] = []
    expected: list[object] = []
    for name, (label, key, mode) in _TABLES.items():
        dataset = {"dataset": name, "target": f"bronze.{name}", "write": {"mode": mode, "keys": ["id"]}}
        # A query fills the table in a fraction of the time that PostgreSQL would take.
        _apply(run, folder, dataset | {"sql": _SALES.format(key=key, seq="0::bigint", first=1, last=_ROWS)})
        run("run", "all", "--snapshot-date", "2026-01-01")
        _apply(run, folder, dataset | _FROM_DATABASE | {"source": {"connection": "db", "table": "sales"}})
        recent = show(f"{label}, 1,000 recent rows", merge(name, _ROWS - 999, _ROWS))
        places = iter(range(_ROWS // 4, _ROWS, _ROWS // 4))
        one = in_turn({name: lambda name=name, places=places: merge(name, n := next(places), n)})[name]
        show(f"{label}, one row", one)
        at_most("MB for one row", one.megabytes, 500)
        at_most("percent of the table rewritten for 1,000 rows", recent.said["percent"], 10)
        shutil.rmtree(lake.location(f"bronze.{name}"))
    server.drop(url)
    same(expected, results)


def small_commits(_server: Server, folder: Path) -> None:
    """A SQL dataset over a table of commits of 100 rows, as its last load left it: the whole process."""
    runs = {}
    for commits, is_loaded in ((1000, True), (10_000, True), (10_000, False)):
        home = folder / f"{commits}-{is_loaded}"
        run, lake = partial(gss, GSS_HOME=home), Lake(str(home / "lake"))
        rows = {"dataset": "t", "target": "bronze.t", "sql": "SELECT range AS n FROM range(100)"}
        total = {"dataset": "sum", "target": "bronze.sum", "sql": "SELECT sum(n) AS n FROM bronze.t"}
        _apply(run, home, rows | {"write": {"mode": "append"}}, total)
        run("run", "all", "--only", "t")
        _repeat_first_commit(Path(lake.location("bronze.t")), commits - is_loaded)
        if is_loaded:
            show(f"the load that joins {commits:,} files at once", run("run", "all", "--force", "--only", "t"))
        runs[f"{commits:,} commits{'' if is_loaded else ', never joined'}"] = run, lake, commits
    measured = in_turn(
        {name: partial(run, "run", "all", "--force", "--only", "sum") for name, (run, _, _) in runs.items()}
    )
    few, many, _ = (show(name, figures) for name, figures in measured.items())
    same((4950,), *(_query(lake, "sum", f"SELECT n / {commits} FROM t") for _, lake, commits in runs.values()))
    at_most("times the CPU at ten times the commits", many.cpu / few.cpu, 1.5)


def _repeat_first_commit(table: Path, commits: int) -> None:
    """As that many loads would leave the log, which would take them an hour."""
    log = table / "_delta_log"
    actions = map(json.loads, (log / f"{0:020}.json").read_text().splitlines())
    entry = "\n".join(json.dumps(action) for action in actions if action.keys() & {"commitInfo", "add"})
    (file,) = table.glob("*.parquet")
    for version in range(1, commits):
        os.link(file, table / (name := f"part-{version}.parquet"))
        (log / f"{version:020}.json").write_text(entry.replace(file.name, name).replace("ErrorIfExists", "Append"))
    DeltaTable(table).create_checkpoint()


def _apply(run: Callable[..., Figures], home: Path, *datasets: dict[str, object]) -> None:
    contract = {
        "template_version": "1.2",
        "connections": {"db": {"type": "postgresql", "url_env": "SOURCE_URL"}},
        "pipelines": {"load": {"layer": "bronze", "engine": "local"}},
        "datasets": [{"pipeline": "load", **dataset} for dataset in datasets],
        "groups": {"all": {"targets": [{"pipeline": "load", "dataset": dataset["dataset"]} for dataset in datasets]}},
    }
    (home / "contracts").mkdir(parents=True, exist_ok=True)
    (home / "contracts" / "all.yml").write_text(json.dumps(contract))
    run("apply", home / "contracts")


def _query(lake: Lake, name: str, query: str) -> tuple[object, ...]:
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        db.read_parquet(lake.open(f"bronze.{name}").delta.file_uris()).create_view("t")
        return db.execute(query).fetchone() or ()
