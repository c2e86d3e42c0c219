"""What a query's text shows about its slices."""

from contextlib import suppress

import duckdb
import pytest
import sqlglot

from gss_assets.model.incremental import Incremental
from gss_assets.sql.slicing.rule import SliceRule
from gss_assets.sql.slicing.syntax import is_aggregate_function

DAY = "CAST(at_ AS DATE)"
SPEC = Incremental(by="day", inputs={"s.orders": DAY, "s.items": "sold_on"})
COLUMNS = {
    "s.orders": ["id", "who", "at_", "n", "note"],
    "s.items": ["order_id", "sold_on", "units"],
    "s.people": ["who", "city", "since"],
}
ROWS = f"(SELECT {DAY} AS day, * FROM s.orders)"

BREACHES = {
    f"SELECT {DAY} AS day, sum(n) OVER (ORDER BY at_) AS r FROM s.orders": "Add day to its PARTITION BY",
    f"SELECT {DAY} AS day, lag(n) OVER (PARTITION BY who ORDER BY at_) AS r FROM s.orders": "Its window",
    f"SELECT day, sum(n) OVER w AS r FROM {ROWS} WINDOW w AS (PARTITION BY who)": "Its window",
    f"SELECT day, sum(n) OVER (PARTITION BY date_trunc('month', day)) AS r FROM {ROWS}": "Its window",
    f"SELECT day, sum(n) / sum(sum(n)) OVER () AS r FROM {ROWS} GROUP BY day": "Its window",
    "SELECT sold_on AS day, sum(units) OVER (PARTITION BY year(sold_on)) AS r FROM s.items": "Its window",
    f"SELECT * FROM {ROWS} QUALIFY row_number() OVER (PARTITION BY id ORDER BY at_) = 1": "Its window",
    f"SELECT DISTINCT ON (who) day, n FROM {ROWS}": "DISTINCT ON",
    f"SELECT day, n FROM {ROWS} ORDER BY n LIMIT 10": "LIMIT",
    f"WITH t AS (FROM s.orders LIMIT 5) SELECT {DAY} AS day FROM t": "LIMIT",
    f"SELECT day FROM {ROWS} OFFSET 3": "OFFSET",
    f"SELECT day FROM {ROWS} UNION ALL SELECT sold_on FROM s.items LIMIT 3": "LIMIT",
    f"SELECT {DAY} AS day FROM s.orders USING SAMPLE 10%": "sample",
    f"SELECT {DAY} AS day FROM s.orders TABLESAMPLE (10 PERCENT)": "sample",
    f"SELECT who, min({DAY}) AS day FROM s.orders GROUP BY who": "made by an aggregate",
    f"SELECT day, sum(n) AS n FROM {ROWS} GROUP BY ROLLUP (day)": "GROUP BY",
    f"SELECT day, sum(n) AS n FROM {ROWS} GROUP BY GROUPING SETS ((day, who), (who))": "GROUP BY",
    f"SELECT day, n / (SELECT sum(n) FROM s.orders) AS share FROM {ROWS}": "Its SUM(n)",
    f"SELECT day FROM {ROWS} o WHERE n > (SELECT avg(n) FROM s.orders i WHERE i.who = o.who)": "Its AVG(n)",
    f"WITH t AS (SELECT who, sum(n) AS t FROM s.orders GROUP BY who) SELECT day, t FROM {ROWS} JOIN t USING (who)": (
        "GROUP BY"
    ),
    "SELECT a.sold_on AS day, sum(b.units) AS u FROM s.items a JOIN s.items b ON b.sold_on <= a.sold_on GROUP BY 1": (
        "other slices"
    ),
    f"SELECT a.day, a.n - b.n AS rise FROM {ROWS} a LEFT JOIN {ROWS} b ON b.day = a.day - 1": "other slices",
    f"SELECT day, (SELECT sum(n) FROM {ROWS} b WHERE b.day = a.day - 7) AS was FROM {ROWS} a": "other slices",
    f"SELECT {DAY} AS dya, n FROM s.orders": "no column 'day'",
    f"SELECT {DAY}, sum(n) FROM s.orders GROUP BY 1": "no column 'day'",
}
DOUBTS = [
    f"SELECT day, u FROM {ROWS} JOIN (SELECT order_id AS id, sum(units) AS u FROM s.items GROUP BY 1) USING (id)",
    "SELECT date_trunc('month', at_) AS day FROM s.orders",
    f"SELECT day, (SELECT sum(units) FROM s.items WHERE order_id = id) AS u FROM {ROWS}",
    "SELECT p.who AS day, n FROM s.orders o JOIN s.people p ON p.since = o.at_",
]
# With the table whose changes cannot be followed, and the remedy.
RISKS = {
    "SELECT p.since AS day FROM s.people p JOIN s.orders a ON a.who = p.who JOIN s.orders b ON b.who = p.city": (
        "s.orders",
        "a second time",
    ),
    f"SELECT o.day, p.n FROM {ROWS} o JOIN s.orders p ON p.id = o.n": ("s.orders", "Join on that too"),
    f"SELECT day FROM {ROWS} o WHERE NOT EXISTS (FROM s.orders p WHERE p.who = o.who AND p.id < o.id)": (
        "s.orders",
        "a second time",
    ),
    f"SELECT day, units FROM {ROWS} JOIN s.items ON sold_on = day - 1": ("s.items", "being equal"),
    f"SELECT day, units FROM {ROWS} ASOF JOIN s.items ON order_id = id AND day >= sold_on": ("s.items", "being equal"),
    f"SELECT day, units FROM {ROWS}, s.items": ("s.items", "being equal"),
    f"SELECT day FROM {ROWS} o WHERE o.id NOT IN (SELECT i.order_id FROM s.items i)": ("s.items", "being equal"),
    "SELECT (o.at_ AT TIME ZONE p.city)::DATE AS day FROM s.orders o JOIN s.people p USING (who)": (
        "s.orders",
        "that table's columns only",
    ),
    "SELECT sold_on::TEXT COLLATE NOCASE AS day, sum(units) AS u FROM s.items GROUP BY 1": ("s.items", "collation"),
}
# With whether the other slices' rows of s.orders can be left unread.
SOUND = {
    f"SELECT {DAY} AS day, sum(n) AS n FROM s.orders GROUP BY 1 ORDER BY 1; -- done": True,
    "SELECT at_::DATE AS Day, who, count(*) AS n FROM S.Orders GROUP BY ALL HAVING count(*) > 1": True,
    "SELECT date(o.at_) AS day, city, sum(n) FROM s.orders o LEFT JOIN s.people USING (who) GROUP BY day, 2": True,
    f"SELECT day, who, sum(n) AS n FROM {ROWS} GROUP BY day, ROLLUP (who)": True,
    f"SELECT day, sum(n) AS n FROM {ROWS} GROUP BY GROUPING SETS ((day, who), (day))": True,
    f"SELECT {DAY} AS day, rank() OVER (PARTITION BY who, day ORDER BY n) AS r FROM s.orders QUALIFY r < 3": True,
    f"SELECT {DAY} AS day, sum(n) OVER (PARTITION BY date_trunc('hour', at_)) AS r FROM s.orders": True,
    f"SELECT day, sum(n) FILTER (n > 0) OVER (w ORDER BY id) AS r FROM {ROWS} WINDOW w AS (PARTITION BY day)": True,
    f"SELECT DISTINCT ON (day, who) * FROM {ROWS} ORDER BY day, who, n": True,
    f"WITH a(d, m) AS (SELECT {DAY} AS x, n FROM s.orders), b AS (FROM a) SELECT DISTINCT d AS day, m FROM b": True,
    f"SELECT day, sum(n) FROM (SELECT day, n FROM {ROWS} UNION ALL SELECT sold_on, units FROM s.items) GROUP BY 1": (
        True
    ),
    f"SELECT day, (SELECT max(since) FROM s.people) AS m FROM {ROWS} WHERE who IN (FROM s.people LIMIT 3)": True,
    f"SELECT day, r FROM {ROWS} JOIN (SELECT who, rank() OVER (ORDER BY since) AS r FROM s.people) USING (who)": True,
    f"SELECT day, units FROM {ROWS} JOIN s.items ON order_id = id": True,
    f"SELECT day FROM {ROWS} WHERE n > 0 AND id IN (SELECT order_id FROM s.items)": True,
    f"SELECT day FROM {ROWS} WHERE (day, who) IN (SELECT day, who FROM {ROWS} WHERE n > 9)": False,
    f"SELECT a.day, a.n - b.n AS rise FROM {ROWS} a LEFT JOIN {ROWS} b ON b.day + 1 = a.day": False,
    f"SELECT a.day, b.n FROM {ROWS} a JOIN s.orders b ON b.at_ = a.at_": False,
    f"SELECT day FROM {ROWS} WHERE EXISTS (SELECT 1 FROM s.items WHERE order_id = id LIMIT 1)": True,
    f"SELECT day, (SELECT sum(units) FROM s.items i WHERE i.sold_on = o.day) AS u FROM {ROWS} o": True,
    f"SELECT day, n / (SELECT sum(n) FROM s.orders i WHERE i.at_::DATE = o.day) AS share FROM {ROWS} o": False,
    f"WITH t AS (SELECT day, sum(n) t FROM {ROWS} GROUP BY 1) SELECT day, t FROM {ROWS} JOIN t USING (day)": False,
    f"SELECT day, u FROM {ROWS} FULL JOIN (SELECT sold_on AS day, sum(units) u FROM s.items GROUP BY 1) USING (day)": (
        False
    ),
    f"SELECT day, city FROM s.people LEFT JOIN {ROWS} USING (who)": False,
    f"SELECT min({DAY}) AS day, sum(n) AS n FROM s.orders GROUP BY {DAY}": False,
    f"SELECT {DAY} AS day, tag FROM s.orders, unnest(string_split(note, ',')) t(tag)": True,
    f"SELECT * FROM (SELECT day, who, n FROM {ROWS}) PIVOT (sum(n) FOR who IN ('a', 'b'))": False,
    f"WITH RECURSIVE r(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM r WHERE k < 3) SELECT day, k FROM {ROWS}, r": False,
}


def rules(sql):
    """As `gss validate` sees it, and as a load does."""
    return SliceRule(sql, "duckdb", SPEC), SliceRule(sql, "duckdb", SPEC, COLUMNS)


@pytest.mark.parametrize(("sql", "cause"), BREACHES.items())
def test_a_query_that_mixes_slices_is_refused(sql, cause):
    for rule in rules(sql):
        assert cause in " ".join(rule.breaches)


@pytest.mark.parametrize("sql", DOUBTS)
def test_a_query_that_depends_on_its_data_is_only_doubted(sql):
    for rule in rules(sql):
        assert (rule.breaches, rule.risks, len(rule.doubts)) == ([], {}, 1)


@pytest.mark.parametrize(("sql", "expected"), RISKS.items())
def test_a_table_whose_slices_the_query_does_not_show_is_not_followed(sql, expected):
    table, remedy = expected
    for rule in rules(sql):
        assert (rule.breaches, list(rule.risks)) == ([], [table])
        assert remedy in rule.risks[table]


@pytest.mark.parametrize(("sql", "is_narrowed"), SOUND.items())
def test_a_query_that_keeps_its_slices_apart_passes(sql, is_narrowed):
    for rule in rules(sql):
        assert (rule.breaches, rule.risks, rule.doubts) == ([], {}, [])
    assert bool((cut := rule.truncation("s.orders")) and cut.reach()) == is_narrowed


@pytest.mark.parametrize(
    "rest",
    [
        "o.* FROM s.orders o",
        "COLUMNS('n.*') FROM s.orders",
        "to_json(o) AS j FROM s.orders o",
        "#5 AS x FROM s.orders",
        "city FROM s.orders NATURAL JOIN s.people",
        "b FROM s.orders t(a, b)",
    ],
)
def test_a_column_may_be_read_without_being_named(rest):
    assert rules(f"SELECT {DAY} AS day, {rest}")[1].words is None
    words = rules(f"SELECT {DAY} AS day, count(*) AS c FROM s.orders JOIN s.people USING (Who) GROUP BY 1")[1].words
    assert words & {*COLUMNS["s.orders"]} == {"at_", "who"}


def test_a_chain_of_full_joins_gives_a_short_expression():
    joins = " ".join(f"FULL JOIN s.items i{number} USING (sold_on)" for number in range(8))
    rule = rules(f"SELECT sold_on AS day FROM s.items {joins}")[1]
    assert (rule.risks, rule.own_expressions("s.items")) == ({}, ["NULL", 'CASE WHEN FALSE THEN "sold_on" END'])


def test_spark_generates_rows_too():
    days = "explode(sequence(DATE '2026-01-01', DATE '2026-12-31'))"
    spine = f"SELECT day FROM (SELECT {days} AS day) c LEFT JOIN s.items ON day = date_add(sold_on, 7)"
    assert SliceRule(spine, "spark", SPEC, COLUMNS).own_expressions("s.items") == ["DATE_ADD(`sold_on`, 7)"]
    spread = "SELECT day FROM s.items LATERAL VIEW explode(sequence(sold_on, sold_on + 3)) x AS day"
    assert list(SliceRule(spread, "spark", SPEC, COLUMNS).risks) == ["s.items"]


def test_every_aggregate_of_duckdb_is_known_as_one():
    def is_known(name):
        for arguments in ("x", "x, y", "x, y, z"):
            with suppress(sqlglot.ParseError):
                return any(map(is_aggregate_function, sqlglot.parse_one(f"{name}({arguments})", "duckdb").walk()))
        return False

    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        names = db.sql("SELECT DISTINCT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'")
        assert [name for (name,) in names.fetchall() if not is_known(name)] == []
