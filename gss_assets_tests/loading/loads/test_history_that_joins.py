"""scd2's `since`, `ignore` and `effective_column`."""

import random
from datetime import date
from itertools import pairwise

import pytest

from gss_assets.errors import LoadError
from gss_assets.model.names import END_OF_TIME

SINCE = date(1900, 1, 1)
MARK = {"watermark": {"column": "seq", "type": "long"}}
DATED = {"effective_column": "changed"}


def march(day):
    return date(2026, 3, day)


def history(loader, more=None, **write):
    loader.source.run("CREATE TABLE IF NOT EXISTS t (id INTEGER, city TEXT, changed DATE, seq INTEGER)")
    return loader.dataset(write={"mode": "scd2", "keys": ["id"], **write}, **more or {})


def put(loader, *rows, keeping=False):
    """Each row is an id, a city, a day of March and a sequence number. It replaces its key's, unless `keeping`."""
    removal = "" if keeping else f"DELETE FROM t WHERE id IN ({', '.join(str(row[0]) for row in rows)});"
    values = ", ".join(f"({key}, '{city}', '{march(day)}', {seq})" for key, city, day, seq in rows)
    loader.source.run(f"{removal} INSERT INTO t VALUES {values}")


def versions(loader):
    return loader.rows("bronze.t", "id", "valid_from", "valid_to", "city")


def test_since_added_later_leaves_every_stored_row_as_it_is(loader):
    node = history(loader)
    put(loader, (1, "a", 1, 1), (2, "b", 1, 1))
    loader.run(node, march(1))
    loader.source.run("DELETE FROM t WHERE id = 2")
    loader.run(node, march(2))
    before, node = loader.rows(), history(loader, since=SINCE)
    assert [loader.run(node, march(2)).counts.rows_out for _ in range(2)] == [2, 0]
    assert set(before) < set(loader.rows()) and len(set(loader.column("surrogate_key"))) == 4
    assert [row for row in versions(loader) if row[1] == SINCE] == [
        (1, SINCE, march(1), "a"),
        (2, SINCE, march(1), "b"),
    ]


def test_an_ignored_column_is_kept_up_to_date_by_loads_and_repairs(loader):
    node = history(loader, MARK, ignore=["SEQ", "changed"])
    put(loader, (1, "a", 1, 1))
    loader.run(node, march(1))
    (key,) = loader.column("surrogate_key")
    put(loader, (1, "a", 2, 2))
    loader.run(node, march(2))
    assert loader.verify(node).status == "equal"
    put(loader, (1, "a", 3, 2))
    assert loader.verify(node, repair=True).status == "repaired"
    assert loader.rows() == [(1, "a", march(3), 2, key, march(1), END_OF_TIME, True)]
    with pytest.raises(LoadError, match="no column 'sek', which the contract names as part of `ignore`"):
        loader.run(history(loader, ignore=["sek"]))


def test_a_timestamp_dates_a_version_by_its_day_in_the_connections_zone(loader):
    loader.source.zone = "America/Argentina/Cordoba"
    loader.source.run("""CREATE TABLE t (id INTEGER, city TEXT, changed DATETIME); INSERT INTO t VALUES
        (1, 'a', '0001-01-01 00:00Z'), (1, 'c', '2026-03-02 23:30'), (1, 'b', '2026-03-02 08:00'),
        (1, 'd', '2026-03-03 00:00')""")
    loader.run(history(loader, **DATED), march(9))
    assert versions(loader) == [
        (1, date.min, march(2), "a"),
        (1, march(2), march(3), "c"),
        (1, march(3), END_OF_TIME, "d"),
    ]


@pytest.mark.parametrize(
    ("rows", "column", "words"),
    [
        ("(7, 'a', NULL, 1)", "changed", r"1 rows have a null changed \(id=7"),
        ("(7, 'a', '9999-12-31', 1)", "changed", r"1 rows have a future changed \(id=7"),
        ("(7, 'a', '2026-03-01', 1)", "city", "effective_column city is string"),
        ("(7, 'a', '2026-03-01', 1), (7, 'b', '2026-03-01', 2)", "changed", "Several rows have the key id=7"),
    ],
)
def test_rows_that_cannot_be_dated_are_refused(loader, rows, column, words):
    node = history(loader, effective_column=column)
    loader.source.run(f"INSERT INTO t VALUES {rows}")
    with pytest.raises(LoadError, match=words):
        loader.run(node)


def test_a_late_row_that_comes_alone_waits_for_order_by_to_say_what_it_is(loader):
    node = history(loader, MARK, **DATED)
    put(loader, (1, "a", 1, 1), (1, "b", 5, 2))
    loader.run(node, march(6))
    put(loader, (1, "late", 3, 3), keeping=True)
    before = versions(loader)
    with pytest.raises(LoadError, match=r"before the last change of their key \(id=1, changed=2026-03-03\)"):
        loader.run(node, march(7))
    of_changes = history(loader, MARK, order_by="changed", **DATED)
    assert "were not applied" in loader.run(of_changes, march(7)).warnings[0]
    assert versions(loader) == before and loader.verify(of_changes).status == "equal"
    loader.run(of_changes, march(7), full_refresh=True)
    assert [row[3] for row in versions(loader)] == ["a", "late", "b"]
    put(loader, (1, "a", 1, 4))
    assert "on the load's date" in loader.run(history(loader, MARK, order_by="seq", **DATED), march(8)).warnings[0]
    assert versions(loader)[2:] == [(1, march(5), march(8), "b"), (1, march(8), END_OF_TIME, "a")]


def test_a_change_that_keeps_its_date_corrects_its_version_with_a_warning(loader):
    node = history(loader, since=SINCE, **DATED)
    put(loader, (1, "a", 1, 1))
    loader.run(node, march(2))
    put(loader, (1, "b", 1, 1))
    assert "1 rows changed but kept their changed" in loader.run(node, march(9)).warnings[0]
    assert versions(loader) == [(1, SINCE, END_OF_TIME, "b")]


def test_a_repair_gives_a_missing_key_all_of_its_versions(loader):
    node = history(loader, MARK, since=SINCE, **DATED)
    put(loader, (1, "a", 1, 9))
    loader.run(node, march(9))
    put(loader, (2, "b", 2, 2), (2, "c", 4, 1))
    assert loader.verify(node, keys_only=True).status == "differs"
    assert loader.verify(node, repair=True).status == "repaired"
    assert versions(loader)[1:] == [(2, SINCE, march(4), "b"), (2, march(4), END_OF_TIME, "c")]


def test_a_quarantined_change_does_not_bring_back_the_row_before_it(loader):
    node = history(loader, {"checks": [{"sql": "city <> 'bad'", "on_failure": "quarantine"}]}, **DATED)
    put(loader, (1, "a", 1, 1), (1, "b", 5, 2))
    loader.run(node, march(6))
    loader.source.run("UPDATE t SET city = 'bad' WHERE seq = 2")
    assert loader.run(node, march(7)).counts.rows_out == 0


def test_a_load_for_a_past_date_closes_no_dated_version(loader):
    node = history(loader, **DATED)
    put(loader, (1, "a", 5, 1), (2, "b", 1, 1))
    loader.run(node, march(6))
    loader.source.run("DELETE FROM t WHERE id = 1")
    with pytest.raises(LoadError, match="history up to 2026-03-05"):
        loader.run(node, march(2))


class Timeline:
    """The plain model of one key: its city on each day of March, and on day 0, which stands for all time before."""

    def __init__(self, write):
        self.has_since, self.is_dated = "since" in write, "effective_column" in write
        self.cities, self.last_change, self.first_change = [None] * 32, 1, None

    def change(self, city, day, today):
        """A city of None is a delete."""
        is_on_time = bool(city) and self.is_dated and day >= self.last_change
        start = day if is_on_time else today
        is_first = not any(self.cities) or (is_on_time and start == self.first_change)
        self.last_change, self.first_change = start, start if is_first else None
        start = 0 if is_first and self.has_since else start
        self.cities[start:] = [city] * (32 - start)
        if not any(self.cities):
            self.last_change = 1


SHAPES = {
    "by_load": ({}, {"since": SINCE, "ignore": ["seq", "changed"]}),
    "by_source": ({}, {"ignore": ["seq"], **DATED}),
    "increments": (MARK, {"since": SINCE, "deletes": "hard", "order_by": "seq", "ignore": ["seq"], **DATED}),
    "log": ({}, {"ignore": ["seq", "changed"], "order_by": "seq", **DATED}),
    "log_increments": (MARK, {"since": SINCE, **DATED}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_point_in_time_join_finds_exactly_what_a_plain_model_holds(loader, shape, seed=1):
    (more, write), is_log, chance = SHAPES[shape], shape.startswith("log"), random.Random(f"{shape}{seed}")
    node, models = history(loader, more, **write), {key: Timeline(write) for key in range(12)}
    today, seq, present = 4, 0, {}
    for _ in range(5):
        today += chance.choice([0, 1, 3, 4])
        for key, model in chance.sample(list(models.items()), 8):
            if key in present and not is_log and chance.random() < 0.3:
                loader.source.run(f"DELETE FROM t WHERE id = {key}")
                model.change(None, today, today)
                del present[key]
                continue
            for _ in range(chance.randint(1, 3) if is_log else 1):
                day, seq = chance.randint(model.last_change if is_log else 1, today), seq + 1
                city = chance.choice("ab") + ("" if is_log else str(day))
                put(loader, (key, city, day, seq), keeping=is_log)
                if is_log or present.get(key) != city:
                    model.change(city, day, today)
                present[key] = city
        if more and loader.watermark(node) and chance.random() < 0.4:
            loader.set_watermark(node, chance.randint(0, int(loader.watermark(node))))
        warnings, stored = loader.run(node, march(today)).warnings, versions(loader)
        assert not (is_log and any("last change" in warning for warning in warnings))
        assert all(start < end for _, start, end, _ in stored)
        assert all(one[0] != other[0] or one[2] <= other[1] for one, other in pairwise(stored))
        for key, model in models.items():
            days = [SINCE, *map(march, range(1, 32))]
            found = [[city for each, start, end, city in stored if each == key and start <= day < end] for day in days]
            assert found == [[city] if city else [] for city in model.cities]
    assert len(set(loader.column("surrogate_key"))) == len(stored)
    assert loader.run(node, march(today + 1)).counts.rows_out == 0
    assert loader.verify(node).status == "equal"
    if shape == "log_increments":
        before = loader.rows()
        loader.run(node, full_refresh=True)
        assert loader.rows() == before
