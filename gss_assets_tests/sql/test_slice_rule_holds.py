"""Queries, run on random rows: where the rule has no objection, a change stays within the slices it names."""

import os
import random
from collections import Counter

import duckdb
import pytest

from gss_assets.model.incremental import Incremental
from gss_assets.sql.slicing.rule import SliceRule

COLUMNS = {"s.t": ["day", "k", "n"], "s.u": ["day", "k", "n"], "s.calendar": ["day", "first", "prior"]}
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
    "{a}.day BETWEEN {b}.day AND {b}.day + 1",
    "{a}.k < {b}.k",
    "{a}.day = {b}.day AND {other}.day = {b}.day",
    "{a}.day = {other}.day",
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
    "(SELECT day, k, n FROM s.t EXCEPT SELECT day - 1, k, n FROM s.u)",
    "(SELECT day, first AS k, 1 AS n FROM s.calendar)",
    "(SELECT day, 0 AS k, 1 AS n FROM range(5) g(day))",
]
SPINE = "range(6) c(day)"
FOLLOWED = [
    f"SELECT c.day, sum(n) AS n FROM {SPINE} LEFT JOIN s.t ON t.day = c.day GROUP BY 1",
    f"SELECT c.day, t.n, u.n FROM {SPINE} LEFT JOIN s.t USING (day) LEFT JOIN s.u ON c.day = u.day + 1",
    f"SELECT c.day, (SELECT sum(n) FROM s.t WHERE t.day + 2 = c.day) FROM {SPINE}",
    "WITH RECURSIVE c(day) AS (SELECT 0 UNION ALL SELECT day + 1 FROM c WHERE day < 5) "
    "SELECT c.day, n FROM c LEFT JOIN s.t ON c.day = t.day + 1",
    "SELECT c.day, u.n FROM s.calendar c LEFT JOIN s.t ON t.day = c.day LEFT JOIN s.u ON u.day = t.day",
    "SELECT t.day, x.n FROM s.t, LATERAL (SELECT max(n) AS n FROM s.u WHERE u.day = t.day) x",
    "SELECT t.day, x.n FROM s.t, LATERAL (SELECT u.day, n FROM s.u WHERE u.day = t.day ORDER BY n LIMIT 1) x",
    "SELECT day, n FROM s.t WHERE day = ANY (SELECT day + 1 FROM s.u)",
    "SELECT day, n FROM s.t WHERE n > ALL (SELECT n FROM s.u WHERE u.day = t.day)",
    "SELECT day, sum(n) FROM s.t GROUP BY day HAVING sum(n) > (SELECT sum(n) FROM s.u WHERE u.day = t.day)",
    "SELECT day, n FROM s.t ANTI JOIN s.u USING (day, k)",
    "SELECT day, k FROM s.t INTERSECT SELECT day + 1, k FROM s.u",
    "SELECT day, geomean(n), mad(n) FROM s.t GROUP BY ALL",
    "SELECT t.day, u.n FROM s.t ASOF JOIN s.u ON t.day = u.day AND t.n >= u.n",
    "SELECT coalesce(t.day, u.day) AS day, t.n, u.n FROM s.t FULL JOIN s.u ON t.day = u.day",
    "SELECT day, x FROM s.t, unnest([k, n]) g(x)",
    "PIVOT s.t ON k IN (0, 1) USING sum(n) GROUP BY day",
    "SELECT p.* FROM (SELECT day + 1 AS day, k, n FROM s.t) PIVOT (sum(n) FOR k IN (0, 1)) p",
    "UNPIVOT s.t ON k, n INTO NAME measure VALUE amount",
    "SELECT c.day, n FROM (SELECT unnest(range(6)) AS day) c LEFT JOIN s.t ON c.day = t.day + 1",
    "SELECT (day + 1) * 2 AS day, n FROM s.t",
    "SELECT c.day, n FROM s.calendar c JOIN s.t ON c.day = 5 - (t.day - 1)",
    "SELECT day, n FROM s.t UNION ALL SELECT -1, sum(n) FROM s.t",
    "SELECT day, sum(n) FROM (SELECT 1 AS day, n FROM s.t UNION ALL SELECT 2, n FROM s.u) GROUP BY 1",
    "SELECT r.day, n FROM (SELECT {'day': day + 1} AS r, n FROM s.t)",
]
# In each, a row of s.t reaches a slice other than its day.
TRAPS = [
    f"SELECT c.day, sum(n) FROM {SPINE} JOIN s.t ON t.day <= c.day GROUP BY 1",
    f"SELECT c.day, sum(n) FROM {SPINE} JOIN s.t ON t.day = c.day - 1 GROUP BY 1",
    f"SELECT c.day, (SELECT max(n) FROM s.t WHERE t.day BETWEEN c.day - 2 AND c.day) FROM {SPINE}",
    "SELECT c.day, sum(n) FROM s.calendar c JOIN s.t ON t.day = c.prior GROUP BY 1",
    "SELECT u.day, t.n FROM s.u JOIN s.calendar c ON c.day = u.day LEFT JOIN s.t ON t.day = c.prior AND t.k = u.k",
    "SELECT c.day, sum(n) OVER (PARTITION BY k ORDER BY c.day) FROM s.calendar c JOIN s.t ON t.day = c.day",
    "SELECT c.day, lag(n) OVER (PARTITION BY k ORDER BY c.day, n) FROM s.calendar c JOIN s.t ON t.day = c.day",
    "SELECT day, rank() OVER (ORDER BY day) FROM s.calendar WHERE day IN (SELECT day FROM s.t)",
    "SELECT c.day, count(*) OVER (PARTITION BY t.day) FROM s.calendar c LEFT JOIN s.t ON t.day = c.day",
    "SELECT g.day, n FROM s.t, unnest(range(t.day, t.day + 3)) g(day)",
    "SELECT x.day, n FROM s.t, LATERAL (SELECT t.day + 1 AS day) x",
    "SELECT (SELECT min(c.day) FROM s.calendar c WHERE c.day > t.day) AS day, n FROM s.t",
    "SELECT c.day, t.n FROM s.calendar c JOIN s.t ON t.k >= c.first",
    "SELECT t.day, c.day FROM s.calendar c ASOF JOIN s.t ON c.day >= t.day",
    "SELECT coalesce(t.day, c.day) AS day, n FROM s.calendar c LEFT JOIN s.t ON c.day = t.day + 1",
    "SELECT c.day, t.n FROM s.calendar c CROSS JOIN s.t LEFT JOIN s.u ON u.day = c.day AND u.day = t.day",
    "SELECT c.day, n FROM s.calendar c ASOF JOIN s.t USING (day)",
    "SELECT unnest(range(day, day + 2)) AS day, n FROM s.t",
    "SELECT day, sum(n) OVER () FROM (SELECT 1 AS day, n FROM s.t UNION ALL SELECT 2, n FROM s.u)",
    f"SELECT x.day, n FROM s.t JOIN {SPINE} ON c.day = t.day JOIN s.calendar x ON x.first = c.day // 3 * 3",
    "SELECT fsum(day) AS day FROM s.t",
    "SELECT k, product(day + 1) AS day FROM s.t GROUP BY ALL",
    "SELECT day, measure FROM (SELECT day AS a, day + 1 AS b FROM s.t) UNPIVOT (day FOR measure IN (a, b))",
    "SELECT c.day, n FROM (s.calendar c JOIN s.t ON t.day < c.day)",
]


def random_query(chance):
    def source():
        return chance.choice(SOURCES).format(table=chance.choice([*SPEC.inputs]))

    def tie(new):
        return chance.choice(TIES).format(a=chance.choice(names), b=new, other=chance.choice(names))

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
    if chance.random() < 0.2:
        value = f"sum({value}) OVER (PARTITION BY {chance.choice(names)}.{chance.choice(['day', 'day', 'k'])})"
    elif chance.random() < 0.5:
        return f"SELECT {day} AS day, sum({value}) AS n FROM {rows} GROUP BY 1"
    return f"SELECT {day} AS day, {value} AS n FROM {rows}"


def random_row(chance):
    return f"({chance.choice([0, 1, 2, 3, 4, 'NULL'])}, {chance.randrange(2)}, {chance.randrange(1, 1000)})"


@pytest.fixture(scope="module")
def db():
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as db:
        db.execute("CREATE SCHEMA s; CREATE TABLE s.t (day INT, k INT, n INT); CREATE TABLE s.u AS FROM s.t")
        db.execute(
            "CREATE TABLE s.calendar AS SELECT day, day // 3 * 3 AS first, day - 1 AS prior FROM range(6) g(day)"
        )
        yield db


def strays(db, sql, table, expressions, chance, rows):
    """For each new row that changes the result, the slices that change and that it does not name."""
    for each in SPEC.inputs:
        db.execute(f"DELETE FROM {each}; INSERT INTO {each} VALUES {random_row(chance)}, {random_row(chance)}")
    after = Counter(db.execute(sql).fetchall())
    for _ in range(rows):
        db.execute(f"INSERT INTO {table} VALUES {(row := random_row(chance))}")
        before, after = after, Counter(db.execute(sql).fetchall())
        if changed := {day for day, *_ in (before - after) + (after - before)}:
            named = db.execute(f"SELECT {', '.join(['day', *expressions])} FROM (VALUES {row}) r(day, k, n)")
            yield changed - set(named.fetchone())


def judge(db, sql, chance, rows):
    """The tables whose changes the rule follows, and how many changes bore it out."""
    rule, judged = SliceRule(sql, "duckdb", SPEC, COLUMNS), 0
    followed = [table for table in SPEC.inputs if table in sql and table not in rule.risks and not rule.breaches]
    for table in followed:
        found = list(strays(db, sql, table, rule.own_expressions(table), chance, rows))
        assert not any(found), f"{table}: {sql}"
        judged += len(found)
    return followed, judged


def test_a_new_row_changes_no_slice_but_those_that_it_names(db):
    chances = map(random.Random, range(QUERIES))
    assert sum(judge(db, random_query(chance), chance, 3)[1] for chance in chances) > QUERIES / 2


@pytest.mark.parametrize("sql", FOLLOWED)
def test_a_sound_query_is_followed(db, sql):
    assert judge(db, sql, random.Random(0), 6)[0] == [table for table in SPEC.inputs if table in sql]
    unbound = SliceRule(sql, "duckdb", SPEC)
    assert (unbound.breaches, unbound.risks, unbound.doubts) == ([], {}, [])


@pytest.mark.parametrize("sql", TRAPS)
def test_a_row_that_reaches_other_slices_names_them_or_is_not_followed(db, sql):
    assert any(any(strays(db, sql, "s.t", [], random.Random(seed), 8)) for seed in range(9))
    for seed in range(3):
        judge(db, sql, random.Random(seed), 8)
