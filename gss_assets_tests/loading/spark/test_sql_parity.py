import pytest

from gss_assets.errors import LoadError

EXPRESSIONS = """
    n / 3, amount / 7, amount / 0, n // 2, n % 3, -n % 3, amount * amount, amount * n + 0.005, round(amount / 3, 2),
    CAST(amount AS INT), CAST(x AS INT), CAST(2.5 AS INT), n::TEXT || '-' || amount, floor(amount), ceil(x+1), abs(n),
    avg(amount) OVER (), sum(amount) OVER (ORDER BY n), sum(n) OVER (), row_number() OVER (ORDER BY name DESC),
    lag(name) OVER (ORDER BY name), year(seen), month(d), dayofweek(d), isodow(d), week(d), quarter(d), hour(seen),
    date_trunc('month', d), date_trunc('day', seen), d - DATE '0001-01-01', d + 1, d + INTERVAL 1 MONTH, last_day(d),
    date_diff('day', d, DATE '2026-03-01'), date_diff('month', d, DATE '2026-03-01'), extract(doy FROM d),
    strftime(d, '%Y-%m'), CAST(seen AS DATE), seen::TIMESTAMP, epoch_us(seen), make_date(2026, 1, 31),
    concat(name, '!'), name || '!', upper(name), length(name), substr(name, 2, 2), left(name, 2), trim(name),
    split_part(name, ' ', 1), name ILIKE 'A%', name LIKE '%\\%', regexp_replace(name, '[a-z]', '_'),
    regexp_replace(name, '([a-z])', '<\\1>', 'g'), regexp_extract(name, '[a-z]+'), regexp_matches(name, 'b'),
    strpos(name, 'b'), md5(name), coalesce(name, 'none'), greatest(n, NULL, 2), TRY_CAST(name AS INT), '${x}',
    lpad(name, 12, '0'), round(n * 2.675e0, 2), round(n * 2.675, 2), CAST(n * 0.5 AS INT), CAST(n / 2 AS INT),
    date_diff('year', d, DATE '2026-03-01'), date_diff('week', d, DATE '2026-03-01'),
    regexp_replace(name, 'A', n::TEXT || '$', 'i'),
    round(n / 8, 2), round(amount / 0, 1),
    amount // 2, date_diff('hour', seen, TIMESTAMPTZ '2026-03-02 00:00:01+00'),
    [n, 1], {'a': n}, string_split(name, '.'), n IN (1, NULL), CASE WHEN n > 2 THEN amount ELSE 0 END, NULL AS nothing
"""


@pytest.fixture
def bronze(loader):
    loader.source.run("""
        CREATE TABLE t (n INTEGER, amount NUMERIC(10,2), x REAL, name TEXT, d DATE, seen DATETIME);
        INSERT INTO t VALUES (1, 2.5, 2.5, 'añb c.d\\', '2026-01-31', '2026-03-01 23:59:59.999999'),
            (5, -0.01, 3.5, '12', '1582-10-10', '0001-01-01'), (7, 10, -0.6, NULL, '2024-12-29', '9999-12-31 23:59:59'),
            (8, NULL, NULL, '', NULL, NULL)""")
    loader.engine_name = "local"
    loader.run(loader.dataset())
    loader.engine_name = "spark"
    return loader


def test_expressions_have_the_local_engines_names_types_and_values(bronze, same_on_both):
    assert len(same_on_both(bronze, sql=f"SELECT n, {EXPRESSIONS} FROM bronze.t")) == 4


def test_duckdbs_own_clauses_are_translated(bronze, same_on_both):
    sql = """
        WITH kept AS (SELECT * EXCLUDE (x) FROM bronze.t WHERE bronze.t.n < 8 QUALIFY rank() OVER (ORDER BY n) <= 3)
        SELECT n > 2 AS "Is big", count(*), sum(amount) AS total, avg(amount) AS mean, median(n) AS middle,
               count(*) FILTER (WHERE name IS NULL) AS nameless, string_agg(name, ',' ORDER BY name) AS names,
               arg_max(name, n) AS last, CAST(avg(amount) AS INT) AS whole
        FROM kept JOIN (VALUES (1), (5), (7)) v(n) USING (n) GROUP BY ALL;"""
    assert [row["nameless"] for row in same_on_both(bronze, sql=sql)] == [0, 1]


@pytest.mark.parametrize(
    ("contract", "message"),
    [
        ({"sql": "SELECT amont FROM bronze.t"}, r"amont"),
        ({"sql": "SELECT amont FROM bronze.t", "dialect": "spark"}, r"on Spark.*`amont`.*`amount`"),
        ({"sql": "SELECT CAST(name AS INT) AS n FROM bronze.t"}, r"on Spark.*CAST_INVALID_INPUT"),
        ({"sql": "SELECT bar(n, 0, 9) AS n FROM bronze.t"}, r"`BAR`.*dialect: spark"),
    ],
)
def test_a_faulty_query_is_explained_in_one_line(bronze, contract, message):
    with pytest.raises(LoadError, match=message) as failure:
        bronze.run(bronze.dataset("silver.x", **contract))
    assert "org.apache" not in str(failure.value)
    assert not bronze.lake.exists("silver.x")


@pytest.mark.parametrize(
    ("dialect", "value", "message"),
    [
        ("duckdb", "TIME '01:02:03'::text", "uses the type TIME"),
        ("spark", "TIME'01:02:03'", "uses the type TIME"),
        ("duckdb", "[INTERVAL 1 DAY]", "Column odd has a type"),
        ("spark", "INTERVAL 1 MONTH", "Column odd is of type interval"),
        ("spark", "9223372036854775807 + 1", "wider type"),
    ],
)
def test_a_value_that_spark_would_change_is_refused(loader, dialect, value, message):
    with pytest.raises(LoadError, match=message):
        loader.run(loader.dataset(sql=f"SELECT {value} AS odd", dialect=dialect))
