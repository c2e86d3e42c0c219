"""Random queries, run on random rows: where the rule has no objection, a change stays within the slices it names."""

import os
import random
from collections import Counter

import duckdb

from gss_assets.model.incremental import Incremental
from gss_assets.sql.slicing.rule import SliceRule

COLUMNS = {"s.t": ["day", "k", "n"], "s.u": ["day", "k", "n"]}
SPEC = Incremental(by="day", inputs={"s.t": "day", "s.u": "day"})
QUERIES = int(os.environ.get("SLICE_RULE_QUERIES", 150))
TIES = [
    "{a}.day = {b}.day",
    "{a}.day = {b}.day",
    "{a}.day = {b}.day AND {a}.k = {b}.k",
    "{a}.day IS NOT DISTINCT FROM {b}.day",
    "{a}.day = {b}.day + 1",
    "{b}.day = {a}.day - 1",
    "{a}.day // 2 = {b}.day // 2",
    "{a}.day >= {b}.day",
    "({a}.day = {b}.day OR {a}.k = {b}.k)",
    "TRUE",
]
SOURCES = [
    "{table}",
    "{table}",
    "{table}",
    "(SELECT day, max(k) AS k, sum(n) AS n FROM {table} GROUP BY day)",
    "(SELECT day + 1 AS day, k, n FROM {table})",
    "(SELECT day, k, sum(n) OVER (PARTITION BY day) AS n FROM {table})",
    "(SELECT * FROM s.t UNION ALL SELECT * FROM s.u)",
]


def random_query(chance):
    def source():
        return chance.choice(SOURCES).format(table=chance.choice([*COLUMNS]))

    def tie(new):
        return chance.choice(TIES).format(a=chance.choice(names), b=new)

    names, rows = ["a"], f"{source()} a"
    for name in "bc"[: chance.choice([0, 1, 1, 2])]:
        rows += f" {chance.choice(['', 'LEFT', 'LEFT', 'RIGHT', 'FULL'])} JOIN {source()} {name} ON {tie(name)}"
        names.append(name)
    if chance.random() < 0.3:
        rows += f" WHERE {chance.choice(['', 'NOT'])} EXISTS (SELECT 1 FROM {source()} x WHERE {tie('x')})"
    elif chance.random() < 0.3:
        sought = f"{chance.choice(names)}.day {chance.choice(['', '', '- 1'])} {chance.choice(['', '', 'NOT'])}"
        rows += f" WHERE {sought} IN (SELECT day FROM {source()} x)"
    one, other = chance.choice(names), chance.choice(names)
    day = chance.choice([f"{one}.day"] * 3 + [f"coalesce({one}.day, {other}.day)", f"coalesce({one}.day, -1)"])
    value = " + ".join(f"coalesce({name}.n, 0)" for name in names)
    if chance.random() < 0.5:
        return f"SELECT {day} AS day, sum({value}) AS n FROM {rows} GROUP BY 1"
    return f"SELECT {day} AS day, {value} AS n FROM {rows}"


def random_row(chance):
    return f"({chance.choice([0, 1, 2, 3, 4, 'NULL'])}, {chance.randrange(2)}, {chance.randrange(1, 1000)})"


def test_a_new_row_changes_no_slice_but_those_that_it_names():
    judged = 0
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as db:
        db.execute("CREATE SCHEMA s")
        for seed in range(QUERIES):
            chance = random.Random(seed)
            rule = SliceRule(sql := random_query(chance), "duckdb", SPEC, COLUMNS)
            followed = [table for table in COLUMNS if table not in rule.risks and not rule.breaches]
            for table in COLUMNS if followed else ():
                db.execute(f"CREATE OR REPLACE TABLE {table} (day INT, k INT, n INT)")
                db.execute(f"INSERT INTO {table} VALUES {random_row(chance)}, {random_row(chance)}")
            for table in followed * 3:
                before, row = Counter(db.execute(sql).fetchall()), random_row(chance)
                db.execute(f"INSERT INTO {table} VALUES {row}")
                after = Counter(db.execute(sql).fetchall())
                slices = ", ".join(["day", *rule.own_expressions(table)])
                named = db.execute(f"SELECT {slices} FROM (VALUES {row}) r(day, k, n)").fetchone()
                changed = {day for day, _ in (before - after) + (after - before)}
                assert changed <= set(named), f"{row} in {table}: {sql}"
                judged += bool(changed)
    assert judged > QUERIES
