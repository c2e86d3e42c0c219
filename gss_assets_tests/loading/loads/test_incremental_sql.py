"""A dataset with `incremental`: what it recomputes, when it rebuilds, and that its table is a rebuild's."""

import shutil
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable, Field, write_deltalake

from gss_assets.environment import Environment
from gss_assets.errors import LoadError
from gss_assets.model.checks import ChecksFailed
from gss_assets.operations.maintenance import maintain_lake
from gss_assets_tests.support.loading import DAY, before_commit
from gss_assets_tests.support.tables import put_back, trim_log

ORDERS = pa.schema(
    [("id", pa.int64()), ("sold_at", pa.timestamp("us", "UTC")), ("n", pa.int64()), ("note", pa.string())]
)
DAILY = "SELECT CAST(sold_at AS DATE) AS day, sum(n) AS n FROM bronze.t GROUP BY 1; -- by day"
EACH = "SELECT CAST(sold_at AS DATE) AS day, id, n FROM bronze.t"
BY_DAY = {"by": "day", "inputs": {"bronze.t": "CAST(sold_at AS DATE)"}}
FIRST = [(1, 1, 10), (2, 1, 20), (3, 2, 30), (4, 3, 40), (5, None, 50)]


def orders(rows, note=""):
    """Each is its id, its day of January or None, and its amount."""
    rows = [(key, day and datetime(2026, 1, day, 23, 59, tzinfo=UTC), n, note) for key, day, n in rows]
    return pa.Table.from_pylist([dict(zip(ORDERS.names, row, strict=True)) for row in rows], ORDERS)


def put(loader, rows, table="bronze.t", mode="overwrite", **options):
    write_deltalake(loader.lake.location(table), orders(rows) if isinstance(rows, list) else rows, mode=mode, **options)


def delta(loader, table="bronze.t"):
    return DeltaTable(loader.lake.location(table))


def gold(loader, sql=DAILY, incremental=BY_DAY, **contract):
    return loader.dataset("gold.g", sql=sql, incremental=incremental, **contract)


def totals(loader):
    return {day and day.day: n for day, n in loader.rows("gold.g", "day", "n")}


@pytest.fixture
def daily(loader):
    put(loader, FIRST)
    node = gold(loader)
    assert "first load" in loader.run(node).reason
    return node


def test_only_the_slices_of_changed_rows_are_replaced(loader, daily):
    put(loader, [(1, 1, 10), (2, 1, 20), (3, 4, 30), (4, 3, 40), (5, None, 51), (5, None, 51)])
    outcome = loader.run(daily)
    assert outcome.reason == "Recomputing 3 slices by day: 2026-01-02, 2026-01-04, null."
    assert loader.rows("gold.g") == [(None, 102), *((date(2026, 1, day), n) for day, n in ((1, 30), (3, 40), (4, 30)))]
    counts = outcome.counts
    assert (counts.rows_inserted, counts.rows_deleted, counts.target_rows_total, loader.version("gold.g")) == (
        2,
        2,
        4,
        1,
    )
    assert loader.run(daily).action == "SKIP_UNCHANGED"
    protocol = delta(loader, "gold.g").protocol()
    assert (protocol.min_reader_version, protocol.min_writer_version) == (1, 2)


def test_a_second_copy_of_a_row_is_a_change_and_a_slice_may_become_empty(loader, daily):
    put(loader, [*FIRST, FIRST[0]])
    assert loader.run(daily).details["slices"] == 1
    assert totals(loader) == {None: 50, 1: 40, 2: 30, 3: 40}
    delta(loader).delete("n < 30")
    assert loader.run(daily).counts.rows_deleted == 1
    assert loader.rows("gold.g", "n") == [(30,), (40,), (50,)]


def test_upkeep_and_columns_that_are_not_read_are_no_change(loader, daily):
    put(loader, [(6, 9, 1)], mode="append")
    loader.run(daily)
    list(maintain_lake(Environment.from_settings(), ["bronze.t", "gold.g"], timedelta(0)))
    version = loader.version("gold.g")
    assert (loader.run(daily).skipped, loader.version("gold.g")) == (True, version)
    put(loader, orders([*FIRST, (6, 9, 1)], note="other"))
    assert loader.run(daily).skipped
    list(maintain_lake(Environment.from_settings(), ["bronze.t"], timedelta(0)))
    assert loader.run(daily).skipped
    assert loader.verify(daily).status == "equal"
    delta(loader).update({"n": "2"}, predicate="id = 6")
    assert (loader.run(daily).details["slices"], totals(loader)[9]) == (1, 2)


KEYS = {
    "text": (pa.string(), ["it's", "a''b\\", '"${x}" $p {date_from} %_', "", "é" * 70, "x\r\n\ty;--\\n"]),
    "decimal": (pa.decimal128(38, 18), [Decimal("12345678901234567890.123456789012345678"), Decimal("-1E-18"), 0]),
    "timestamp": (pa.timestamp("us", "UTC"), [datetime(year, 1, 1, 1, 1, 1, 123456, UTC) for year in (1960, 2026)]),
    "date": (pa.date32(), [date.min, date.max]),
    "integer": (pa.int64(), [-(2**63), 2**60 + 1, 2**63 - 1]),
    "boolean": (pa.bool_(), [True]),
}


@pytest.mark.parametrize("kind", KEYS)
def test_by_may_be_any_key(loader, kind):
    kind, keys = KEYS[kind]
    node = gold(loader, 'SELECT k AS "The Key", n FROM bronze.t', {"by": "the key", "inputs": {"BRONZE.t": "k"}})
    for n in (1, 2):
        put(loader, pa.table({"k": pa.array([*keys, None], kind), "n": [n] * len(keys) + [0]}))
        outcome = loader.run(node)
    assert outcome.details["slices"] == len(keys)
    assert loader.rows("gold.g") == loader.rows("bronze.t")


def test_a_key_that_sql_cannot_spell_is_rebuilt(loader):
    node = gold(loader, "FROM bronze.t", {"by": "k", "inputs": {"bronze.t": "k"}})
    for n in (1, 2):
        put(loader, pa.table({"k": ["a\0"], "n": [n]}))
        outcome = loader.run(node)
    assert ("control character" in outcome.reason, loader.rows("gold.g")) == (True, [("a\0", 2)])


@pytest.mark.parametrize(("changed", "reason"), [(3000, "Recomputing 3000 slices"), (20_001, "more than 20000 slices")])
def test_thousands_of_slices(loader, changed, reason):
    node, keys = gold(loader, "FROM bronze.t", {"by": "k", "inputs": {"bronze.t": "k"}}), range(42_000)
    for more in (0, 1):
        put(loader, pa.table({"k": keys, "n": [more * (k % 2 and k < changed * 2) for k in keys]}))
        outcome = loader.run(node)
    assert reason in outcome.reason
    assert loader.lake.read("gold.g").sort_by("k") == loader.lake.read("bronze.t").sort_by("k")


@pytest.mark.parametrize(
    ("computed", "stated", "dialect"),
    [
        ("CAST(sold_at AS DATE)", "sold_at", "duckdb"),
        ("date_trunc('month', sold_at)", "sold_at", "duckdb"),
        (
            "CAST(sold_at AT TIME ZONE 'Asia/Tokyo' AS DATE)",
            "CAST(t.sold_at AT TIME ZONE 'Asia/Tokyo' AS DATE)",
            "duckdb",
        ),
        ("CAST(id // 2 AS TEXT)", "o.id // 2", "duckdb"),
        ('date_format(`sold_at`, "yyyy-MM-dd")', "to_date(`sold_at`)", "spark"),
    ],
)
def test_an_expression_takes_the_type_of_by(loader, computed, stated, dialect):
    sql = f"SELECT {computed} AS day, sum(n) AS n FROM bronze.t GROUP BY 1"
    node = gold(loader, sql, {"by": "day", "inputs": {"bronze.t": stated}}, dialect=dialect)
    put(loader, [*FIRST, (6, 31, 1)])
    loader.run(node)
    delta(loader).update({"n": "n + 1"}, predicate="id IN (2, 6)")
    assert loader.run(node).reason.startswith("Recomputing")
    assert loader.verify(node).status == "equal"


@pytest.mark.parametrize("day", ["CAST(sold_at AS DATE)", "coalesce(CAST(sold_at AS DATE), DATE '1900-01-01')"])
def test_the_rows_that_an_outer_join_made_up_come_and_go(loader, day):
    put(loader, FIRST[:2])
    put(loader, pa.table({"id": [1, 2, 3]}), "bronze.known")
    sql = f"SELECT {day} AS day, id FROM bronze.known LEFT JOIN bronze.t USING (id)"
    loader.run(node := gold(loader, sql))
    put(loader, FIRST[1:3])
    assert loader.run(node).reason.startswith("Recomputing")
    assert loader.column("id", "gold.g") == [1, 2, 3]
    assert loader.verify(node).status == "equal"


def test_a_comparison_with_the_day_before_recomputes_the_day_after(loader):
    days = "WITH d AS (SELECT CAST(sold_at AS DATE) AS day, sum(n) AS n FROM bronze.t GROUP BY 1)"
    put(loader, FIRST)
    sql = f"{days} SELECT a.day, a.n - coalesce(b.n, 0) AS n FROM d a LEFT JOIN d b ON a.day = b.day + 1"
    loader.run(node := gold(loader, sql))
    delta(loader).update({"n": "35"}, predicate="id = 3")
    assert loader.run(node).reason == "Recomputing 2 slices by day: 2026-01-02, 2026-01-03."
    assert totals(loader) == {None: 50, 1: 30, 2: 5, 3: 5}


def test_a_generated_calendar_is_followed_by_equality_and_rebuilt_by_range(loader):
    sql = (
        "WITH days(day) AS (VALUES (DATE '2026-01-02'), (DATE '2026-01-03')) "
        "SELECT day, sum(n) AS n FROM days LEFT JOIN bronze.t ON day {} GROUP BY day"
    )
    for tie, reason, expected in (
        ("= CAST(sold_at AS DATE) + 1", "Recomputing 2 slices", {2: 30, 3: 35}),
        (">= CAST(sold_at AS DATE)", "may reach any day", {2: 65, 3: 105}),
    ):
        put(loader, FIRST)
        loader.run(node := gold(loader, sql.format(tie)))
        delta(loader).update({"n": "35"}, predicate="id = 3")
        assert reason in loader.run(node).reason
        assert totals(loader) == expected


def test_a_slip_in_the_contract_fails_the_first_load(loader):
    put(loader, FIRST)
    for sql, incremental, error in (
        (DAILY, {"by": "day", "inputs": {"bronze.t": "sold_on"}}, "expression that `incremental` has for bronze.t"),
        (DAILY, {"by": "day", "inputs": {"bronze.u": "x"}}, "lists bronze.u, which the query does not read"),
        (DAILY, BY_DAY | {"by": "dia"}, "no column 'dia'"),
        ("SELECT n / 2 AS day FROM bronze.t", BY_DAY, "day, which is double"),
    ):
        with pytest.raises(LoadError, match=error):
            loader.run(gold(loader, sql, incremental))
    assert not loader.lake.exists("gold.g")


def test_a_partitioned_input_with_maps(loader):
    def rows(*amounts):
        tags = pa.array([[("a", n)] for n in amounts], pa.map_(pa.string(), pa.int64()))
        return pa.table({"shop": ["a b/%", "c", None], "day": [DAY] * 3, "tags": tags})

    node = gold(loader, "SELECT * FROM bronze.t", {"by": "shop", "inputs": {"bronze.t": "shop"}})
    for amounts in ((1, 2, 3), (4, 2, 5)):
        put(loader, rows(*amounts), partition_by=["shop", "day"])
        outcome = loader.run(node)
    assert outcome.reason == "Recomputing 2 slices by shop: a b/%, null."
    assert loader.rows("gold.g", "shop", "tags") == loader.rows("bronze.t", "shop", "tags")


@pytest.mark.parametrize("write", [{"mode": "snapshot"}, {"mode": "scd2", "keys": ["id"]}], ids=["snapshot", "scd2"])
def test_an_input_that_keeps_history(loader, write):
    loader.source.run("CREATE TABLE t (id INTEGER, n INTEGER); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)")
    bronze, later = loader.dataset(write=write), DAY + timedelta(1)
    node = gold(loader, "SELECT id, sum(n) AS n FROM bronze.t GROUP BY id", {"by": "id", "inputs": {"bronze.t": "id"}})
    for day in (DAY, later):
        loader.run(bronze, day)
        outcome = loader.run(node, day)
        loader.source.run("UPDATE t SET n = 5 WHERE id = 2")
    assert outcome.reason == "Recomputing 1 slice by id: 2."
    assert loader.rows("gold.g") == [(1, 1), (2, 7 if "keys" in write else 5), (3, 3)]
    loader.run(node, DAY)
    assert loader.rows("gold.g") == [(1, 1), (2, 7 if "keys" in write else 2), (3, 3)]


def recreate(loader):
    shutil.rmtree(loader.lake.location("bronze.t"))
    put(loader, FIRST)


def vacuum(loader):
    put(loader, FIRST[::-1])
    delta(loader).vacuum(0, dry_run=False, enforce_retention_duration=False)


def add_column(loader, table="bronze.t"):
    delta(loader, table).alter.add_columns(Field("more", "string"))


def repair(loader):
    delta(loader, "gold.g").delete("n = 40")
    assert loader.verify(gold(loader), repair=True).status == "repaired"


UNKNOWABLE = {
    "it was made again": recreate,
    "its log was trimmed": lambda loader: trim_log(loader.lake.location("bronze.t")),
    "have been vacuumed": vacuum,
    "the columns of bronze.t have changed": add_column,
    "something else made a UPDATE": lambda loader: delta(loader, "gold.g").update({"n": "0"}),
    "no longer has the rows or the columns": lambda loader: add_column(loader, "gold.g"),
    "log of its table does not say": lambda loader: trim_log(loader.lake.location("gold.g")),
    "a repair": repair,
    "its SQL has changed": lambda loader: loader.run(gold(loader, DAILY.replace("sum", "max"))),
    "its contract has changed": lambda loader: loader.run(gold(loader, checks=[{"not_null": "n"}])),
    "not incremental": lambda loader: loader.run(gold(loader, incremental=None)),
}


@pytest.mark.parametrize("why", UNKNOWABLE)
def test_it_rebuilds_and_says_why(loader, daily, why):
    UNKNOWABLE[why](loader)
    put(loader, [(6, 9, 1)], mode="append", schema_mode="merge")
    log = []
    outcome = loader.run(daily, before=lambda work: object.__setattr__(work, "log", log.append))
    assert why in outcome.reason
    assert outcome.reason in log
    assert loader.rows("gold.g", "n") == [(1,), (30,), (30,), (40,), (50,)]
    assert loader.run(daily).skipped


def test_a_table_put_back_from_a_copy_is_not_taken_for_its_namesake(loader, daily, tmp_path):
    shutil.copytree(location := loader.lake.location("bronze.t"), tmp_path / "copy")
    put(loader, [(6, 9, 1)], mode="append")
    loader.run(daily)
    put_back(location, tmp_path / "copy")
    put(loader, [(6, 8, 1)], mode="append")
    assert "put back from a copy" in loader.run(daily).reason
    assert totals(loader) == {None: 50, 1: 30, 2: 30, 3: 40, 8: 1}


def test_what_else_decides_the_rows(loader):
    put(loader, FIRST)
    put(loader, pa.table({"rate": [2], "unread": [0]}), "bronze.rates")
    sql = "SELECT CAST(sold_at AS DATE) AS day, sum(n * rate) + $more AS n FROM bronze.t, bronze.rates GROUP BY 1"
    loader.run(node := gold(loader, sql, write={"window_column": "day"}), more=0)
    put(loader, pa.table({"rate": [2], "unread": [1]}), "bronze.rates")
    assert loader.run(node, DAY + timedelta(1), more=0, unused=1).skipped
    put(loader, pa.table({"rate": [3], "unread": [1]}), "bronze.rates")
    assert "bronze.rates has changed, and `inputs` does not list it" in loader.run(node, more=0).reason
    assert "a parameter has changed" in loader.run(node, more=1).reason
    assert "a full refresh" in loader.run(node, more=1, full_refresh=True).reason
    loader.run(node, window=("2026-01-02", "2026-01-02"), more=5)
    assert totals(loader) == {None: 151, 1: 91, 2: 95, 3: 121}
    assert "a windowed load" in loader.run(node, more=1).reason
    assert totals(loader) == {None: 151, 1: 91, 2: 91, 3: 121}


@pytest.mark.parametrize(
    ("sql", "why"),
    [
        (f"{EACH} WHERE sold_at < now()", "the clock"),
        (f"{EACH} WHERE id NOT IN (SELECT -id FROM gold.g)", "its own table"),
        (f"{EACH} WHERE sold_at < $snapshot_date", "$snapshot_date has changed"),
        (f"{EACH} ORDER BY n LIMIT 2", "breaks the rule"),
        (f"{EACH} o WHERE NOT EXISTS (SELECT 1 FROM bronze.t p WHERE p.n < o.n)", "reads bronze.t a second time"),
    ],
)
def test_some_queries_are_always_rebuilt(loader, sql, why):
    put(loader, FIRST)
    loader.run(gold(loader, EACH))
    loader.run(node := gold(loader, sql))
    put(loader, [(6, 9, 1)], mode="append")
    assert why in loader.run(node, DAY + timedelta(1)).reason


@pytest.mark.parametrize("engine_name", ["local"])
def test_a_query_that_only_duckdb_can_parse_is_rebuilt(loader):
    put(loader, FIRST)
    loader.run(node := gold(loader, f"{EACH} WHERE (3!) > 0"))
    put(loader, [(6, 9, 1)], mode="append")
    assert "cannot be traced" in loader.run(node).reason


def test_a_restored_or_undone_table_goes_on_from_its_own_stamp(loader, daily):
    put(loader, [(6, 9, 1)], mode="append")
    loader.run(daily)
    loader.undo(daily)
    assert loader.run(daily).reason == "Recomputing 1 slice by day: 2026-01-09."
    delta(loader, "gold.g").restore(0)
    assert loader.run(daily).reason == "Recomputing 1 slice by day: 2026-01-09."
    delta(loader).restore(0)
    assert loader.run(daily).counts.rows_deleted == 1
    assert totals(loader) == {None: 50, 1: 30, 2: 30, 3: 40}


def test_a_repair_does_not_inherit_the_versions_of_a_restored_stamp(loader, daily):
    delta(loader).update({"n": "0"}, predicate="id = 4")
    loader.run(daily)
    delta(loader, "gold.g").restore(0)
    assert loader.verify(daily, repair=True).status == "repaired"
    delta(loader).restore(0)
    loader.run(daily)
    assert totals(loader)[3] == 40


def test_a_load_that_crashed_after_its_commit_is_confirmed_and_not_repeated(loader, daily):
    put(loader, [(6, 9, 1)], mode="append")
    loader.run(daily, crash_after_commit=True)
    outcome = loader.run(daily)
    assert (outcome.skipped, outcome.counts.rows_out, outcome.counts.target_rows_total) == (False, 0, 5)
    assert (loader.verify(daily).status, loader.run(daily).skipped) == ("equal", True)


def test_verify_shows_a_wrong_expression(loader):
    put(loader, FIRST)
    put(loader, pa.table({"id": [1], "day": [DAY], "m": [1]}), "bronze.more")
    sql = "SELECT CAST(sold_at AS DATE) AS day, m FROM bronze.t JOIN bronze.more USING (id)"
    loader.run(node := gold(loader, sql, {"by": "day", "inputs": {"bronze.more": "day"}}))
    delta(loader, "bronze.more").update({"m": "2"})
    loader.run(node)
    assert loader.verify(node).status == "differs"
    assert loader.verify(node, repair=True).status == "repaired"
    assert loader.rows("gold.g", "m") == [(2,)]


def test_checks_judge_the_whole_table(loader):
    put(loader, FIRST)
    put(loader, pa.table({"id": range(9)}), "bronze.known")
    checks = [
        {"unique": "id"},
        {"row_count": {"min": 5}},
        {"not_null": "day", "on_failure": "warn"},
        {"references": {"column": "id", "table": "bronze.known"}},
        {"sql": "n > 0", "name": "positive", "on_failure": "quarantine"},
    ]
    loader.run(node := gold(loader, EACH, checks=checks))
    put(loader, [*FIRST, (1, 9, 1)])
    with pytest.raises(ChecksFailed, match="2 of 6 rows"):
        loader.run(node)
    put(loader, [*FIRST, (6, 9, 1), (7, 9, -1)])
    outcome = loader.run(node)
    assert [check.status for check in outcome.checks] == ["PASSED", "PASSED", "WARNED", "PASSED", "QUARANTINED"]
    assert (outcome.counts.rows_in, outcome.counts.target_rows_total) == (2, 6)
    assert loader.column("id", "quarantine.gold_g") == [7]
    delta(loader, "bronze.known").delete("id = 8")
    assert loader.run(node).reason == "No slice has changed."
    delta(loader, "bronze.known").delete("id = 3")
    with pytest.raises(ChecksFailed, match="1 of 6 rows"):
        loader.run(node)


@pytest.mark.parametrize(
    ("check", "kept"),
    [({"unique": "id"}, [2, 3, 4, 5]), ({"references": {"column": "id", "table": "bronze.Known"}}, [1, 1, 2, 3, 4, 5])],
)
def test_a_quarantine_that_depends_on_other_rows_is_that_of_a_rebuild(loader, check, kept):
    put(loader, FIRST)
    put(loader, pa.table({"id": [1, 2]}), "bronze.known")
    loader.run(node := gold(loader, EACH, checks=[check | {"on_failure": "quarantine"}]))
    put(loader, [(1, 9, 1)], mode="append")
    put(loader, pa.table({"id": range(9)}), "bronze.known")
    assert "quarantines rows" in loader.run(node).reason
    assert loader.column("id", "gold.g") == kept


def test_a_change_reads_and_rewrites_little_also_after_upkeep(loader):
    def sizes():
        return {uri: Path(uri).stat().st_size for uri in delta(loader, "gold.g").file_uris()}

    start = int(datetime(2023, 1, 1, tzinfo=UTC).timestamp())
    for ids in (range(50_000), range(50_000, 100_000)):
        moments = pa.array([(start + key * 864) * 10**6 for key in ids], ORDERS.field("sold_at").type)
        put(loader, pa.table({"id": ids, "sold_at": moments, "n": ids}), mode="append")
    loader.run(node := gold(loader, f"{EACH} ORDER BY n % 7"))
    list(maintain_lake(Environment.from_settings(), ["gold.g"], timedelta(0)))
    before = sizes()
    delta(loader).update({"n": "0"}, predicate="id >= 99750")
    # Its statistics stay, and its values can no longer be read.
    early = next(Path(uri) for uri in DeltaTable(loader.lake.location("bronze.t"), 0).file_uris())
    early.write_bytes(b"PAR1" + bytes(len(content := early.read_bytes()) - 4004) + content[-4000:])
    assert loader.run(node).details["slices"] == 3
    assert sum(size for uri, size in sizes().items() if uri not in before) < sum(before.values()) / 20
    assert sorted(loader.lake.read("gold.g")["n"].to_pylist()) == [0] * 250 + list(range(99_750))


def test_its_files_statistics_hide_no_row_and_a_new_column_keeps_the_tables_settings(loader):
    values = {name: pa.array([*keys, *[None] * 6][:6], kind) for name, (kind, keys) in KEYS.items()}
    money = pa.array([Decimal("0.29"), Decimal("-9999999999999.99")] * 3, pa.decimal128(15, 2))
    put(loader, pa.table({"k": range(6), "money": money, "ratio": [float("nan"), 1.0] * 3, **values}))
    by_key = {"by": "k", "inputs": {"bronze.t": "k"}}
    loader.run(gold(loader, "SELECT k FROM bronze.t", by_key))
    before = delta(loader, "gold.g").metadata()
    loader.run(gold(loader, "SELECT *, [k] AS many, {'a': k} AS one FROM bronze.t", by_key))
    table = delta(loader, "gold.g")
    assert (table.metadata().id, table.metadata().configuration) == (before.id, before.configuration)
    for condition in (
        f"text = '{'é' * 70}'",
        "money = CAST('0.29' AS DECIMAL(15, 2))",
        "money = CAST('-9999999999999.99' AS DECIMAL(15, 2))",
        "decimal > 1000",
        "ratio = 1",
        "timestamp = '2026-01-01T01:01:01.123456Z'",
        "timestamp = '1960-01-01T01:01:01.123456Z'",
        "date = '9999-12-31'",
        f"integer = {2**63 - 1}",
        "boolean IS NULL",
        "one.a = 1",
    ):
        assert len(pa.table(table.scan(predicate=condition))), condition


def test_a_rival_commit_is_not_written_over_and_a_compaction_is_no_rival(loader, daily):
    put(loader, [(6, 9, 1)], mode="append")
    loader.run(daily)
    delta(loader).update({"n": "7"}, predicate="id = 6")
    loader.run(daily, before=before_commit(lambda: delta(loader, "gold.g").optimize.compact()))
    assert loader.rows("gold.g", "n") == [(7,), (30,), (30,), (40,), (50,)]
    delta(loader).update({"n": "8"}, predicate="id = 6")
    rival = pa.table({"day": [DAY], "n": [0]})
    with pytest.raises(LoadError, match="Something else wrote"):
        loader.run(daily, before=before_commit(lambda: put(loader, rival, "gold.g", "append")))
    assert "something else made a WRITE" in loader.run(daily).reason


def test_an_edit_under_the_stamp_of_a_skip_is_still_seen(loader, daily):
    put(loader, FIRST[::-1])
    rival = pa.table({"day": [DAY], "n": [0]})
    assert loader.run(daily, before=before_commit(lambda: put(loader, rival, "gold.g", "append"))).skipped
    assert "during the last load" in loader.run(daily).reason
    assert totals(loader) == {None: 50, 1: 30, 2: 30, 3: 40}


def test_a_table_with_a_constraint_is_still_held_to_it(loader, daily):
    delta(loader, "gold.g").alter.add_constraint({"small": "n < 100"})
    delta(loader).update({"n": "11"}, predicate="id = 1")
    assert (loader.run(daily).details["slices"], totals(loader)[1]) == (1, 31)
    delta(loader).update({"n": "100"}, predicate="id = 1")
    with pytest.raises(LoadError):
        loader.run(daily)
    assert totals(loader)[1] == 31


@pytest.mark.parametrize(
    ("setting", "why"),
    [("'delta.enableDeletionVectors' = true", "deletion vectors"), ("'delta.columnMapping.mode' = 'name'", "mapping")],
)
@pytest.mark.parametrize("engine_name", ["spark"], indirect=True)
def test_an_input_whose_files_do_not_show_its_rows(loader, spark, setting, why):
    table, loader.engine_name = f"delta.`{loader.lake.location('bronze.t')}`", "local"
    rows = "SELECT /*+ COALESCE(1) */ id % 2 AS k, id FROM range(4)"
    spark.sql(f"CREATE TABLE {table} USING delta TBLPROPERTIES ({setting}) AS {rows}")
    loader.run(node := gold(loader, "FROM bronze.t", {"by": "k", "inputs": {"bronze.t": "k"}}))
    for gone in (1, 2):
        spark.sql(f"RESTORE TABLE {table} VERSION AS OF 0")
        spark.sql(f"DELETE FROM {table} WHERE id = {gone}")
        assert why in loader.run(node).reason
        assert loader.column("id", "gold.g") == sorted({0, 1, 2, 3} - {gone})
        assert loader.run(node).skipped


@pytest.mark.parametrize("kind", ["timestamp", "date", "decimal"])
@pytest.mark.parametrize("engine_name", ["spark"], indirect=True)
def test_each_engine_goes_on_from_the_others_files(loader, kind, monkeypatch):
    monkeypatch.setattr("gss_assets.lake.plan._FEWEST_ROWS_PER_FILE", 1)
    kind, keys = KEYS[kind]
    node = gold(loader, "FROM bronze.t", {"by": "k", "inputs": {"bronze.t": "k"}})
    for n, engine in enumerate(("local", "spark", "local")):
        loader.engine_name = engine
        put(loader, pa.table({"k": pa.array([*keys, None], kind), "n": [[n]] * len(keys) + [[0]]}))
        assert loader.run(node).details.get("slices") == (len(keys) if n else None)
        assert loader.rows("gold.g") == loader.rows("bronze.t")
