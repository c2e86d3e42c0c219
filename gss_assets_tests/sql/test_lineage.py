import pytest

from gss_assets.sql.lineage import column_lineage, reads_more_than_the_lake, tables_read, tables_without_schema
from gss_assets.sql.references import UnreadableSql

SCHEMAS = {"bronze.invoice": ["Id", "Total", "Día"], "lake.bronze.customer": ["Id", "First Name"]}


@pytest.mark.parametrize("dialect", ["duckdb", "spark"])
@pytest.mark.parametrize(
    ("sql", "tables"),
    [
        ("WITH invoice AS (SELECT * FROM bronze.invoice) SELECT * FROM invoice", {"bronze.invoice"}),
        ("SELECT * FROM bronze.a JOIN BRONZE.A b USING (id)", {"bronze.a"}),
        ("SELECT (SELECT max(x) FROM c.s.t) FROM s.u WHERE y IN (SELECT y FROM s.v);", {"c.s.t", "s.u", "s.v"}),
        ("SELECT 'FROM s.text' FROM s.a -- JOIN s.comment\nUNION ALL SELECT b FROM s.b", {"s.a", "s.b"}),
        ("SELECT * FROM s.a WHERE d BETWEEN {date_from} AND '{date_to}' AND p = $period", {"s.a"}),
        ("SELECT /*+ BROADCAST(b) */ * FROM s.a JOIN s.b b USING (id)", {"s.a", "s.b"}),
        ("SELECT * FROM range(3), (VALUES (1)) v(x)", set()),
        ("SELECT * FROM s.a PIVOT (sum(x) FOR y IN ('p')) CROSS JOIN unnest(z) AS u", {"s.a"}),
    ],
)
def test_only_lake_tables_count_as_read(sql, tables, dialect):
    assert set(tables_read(sql, dialect)) == tables
    assert tables_without_schema(sql, dialect) == ()


@pytest.mark.parametrize("sql", ["SELECT FROM WHERE (", "SELECT 'open", "DELETE FROM s.a", "SELECT 1; SELECT 2", "--"])
def test_anything_but_one_query_is_refused(sql):
    with pytest.raises(UnreadableSql):
        tables_read(sql, "duckdb")


@pytest.mark.parametrize("dialect", ["duckdb", "spark"])
def test_columns_are_traced_through_ctes_and_stars_in_their_own_spelling(dialect):
    sql = """
        WITH big AS (SELECT id, total * 2 AS doubled FROM BRONZE.Invoice WHERE Día > {date_from})
        SELECT c.*, big.doubled + big.id AS Score, 1 AS one FROM big JOIN lake.bronze.customer c ON c.id = big.id
    """
    assert column_lineage(sql, dialect, SCHEMAS) == {
        "Id": [("lake.bronze.customer", "Id")],
        "First Name": [("lake.bronze.customer", "First Name")],
        "Score": [("bronze.invoice", "Id"), ("bronze.invoice", "Total")],
        "one": [],
    }


def test_a_union_draws_on_both_sides():
    sql = "SELECT total AS x FROM bronze.invoice UNION ALL SELECT lake.bronze.customer.id FROM lake.bronze.customer"
    assert column_lineage(sql, "duckdb", SCHEMAS) == {
        "x": [("bronze.invoice", "Total"), ("lake.bronze.customer", "Id")]
    }


def test_a_query_that_cannot_be_traced_has_no_lineage():
    assert column_lineage("SELECT FROM (", "duckdb", SCHEMAS) == {}


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM s.a, range(4) WHERE range < 2",
        "SELECT map < 2, list < struct, array_value(1) FROM s.a",
        "WITH RECURSIVE r(n) USING KEY (n) AS (FROM s.a UNION SELECT n FROM r) FROM r",
        "SELECT * REPLACE (1 AS a) FROM s.a /* /* nested */ FROM s.b */",
        "SUMMARIZE s.a",
        f"SELECT {' + '.join(f'c{n}' for n in range(900))} FROM s.a",
        f"SELECT {'abs(' * 200}x{')' * 200} FROM s.a",
    ],
    ids=lambda sql: sql[:40],
)
def test_whatever_duckdb_can_parse_is_read(sql):
    assert (tables_read(sql, "duckdb"), tables_without_schema(sql, "duckdb")) == (("s.a",), ())
    assert isinstance(column_lineage(sql, "duckdb", {"s.a": ["x"]}), dict)


def test_a_syntax_error_is_placed_on_its_line():
    with pytest.raises(UnreadableSql, match='line 3: syntax error at or near "z"'):
        tables_read("SELECT 'ñññññññññññ',\n2\nFROM s.a y z\n\n\n", "duckdb")


@pytest.mark.parametrize(
    ("sql", "varies"),
    [
        ("SELECT current_date", True),
        ("SELECT random, today, 'now()' FROM s.a, range(3)", False),
        ("FROM s.a WHERE seen > ago(INTERVAL 7 DAY)", True),
        ("SELECT age(born) FROM s.a", True),
        ("SELECT born.age() FROM s.a", True),
        ("SELECT age, age(hired, born) FROM s.a", False),
        ("FROM s.a USING SAMPLE 5", True),
        ("FROM s.a WHERE x IN (FROM glob('*'))", True),
    ],
)
def test_a_query_that_may_change_by_itself_is_known(sql, varies):
    assert reads_more_than_the_lake(sql, "duckdb") == varies


@pytest.mark.parametrize(
    ("value", "varies"),
    [
        ("DATE 'yesterday'", True),
        ("CAST('Now' AS TIMESTAMP)", True),
        ("uniform(1, 9)", True),
        ("randstr(8)", True),
        ("shuffle(tags)", True),
        ("unix_timestamp()", True),
        ("unix_timestamp(seen), DATE '2026-01-01', CAST('today' AS STRING), CAST(today AS DATE)", False),
    ],
)
def test_spark_has_its_own_ways_to_read_the_clock_or_chance(value, varies):
    assert reads_more_than_the_lake(f"SELECT {value} FROM s.a", "spark") == varies
