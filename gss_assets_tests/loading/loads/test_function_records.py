"""Functions that give records or pages, with and without a watermark."""

import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from types import SimpleNamespace
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gss_assets.errors import Cancelled, LoadError
from gss_assets.lake.columns import describe
from gss_assets.loading.handwritten import write_table
from gss_assets.model.load import WriteSpec
from gss_assets.sources import spooled_pages as spooling
from gss_assets_tests.support.loading import DAY

BY_ID = {"column": "id", "type": "long"}
BY_TIME = {"column": "at", "type": "timestamp"}
MERGE = {"mode": "merge", "keys": ["id"]}
APPEND = {"mode": "append"}


@pytest.fixture
def api(loader, monkeypatch):
    """Its function yields `pages` whatever the bound, and notes each bound."""

    def fetch(context):
        api.bounds.append(context.lower_bound)
        yield from api.pages

    def load(node, *pages, **options):
        api.pages = pages
        return loader.run(node, **options)

    def dataset(**contract):
        return loader.dataset(python="user_api:fetch", **contract)

    api = SimpleNamespace(fetch=fetch, load=load, dataset=dataset, bounds=[], pages=())
    monkeypatch.setitem(sys.modules, "user_api", api)
    monkeypatch.setattr(spooling, "CHUNK_RECORDS", 2)
    return api


def at(hour, minute=0):
    return datetime(2026, 3, 1, hour, minute, tzinfo=UTC)


def ids(*numbers):
    return [{"id": number} for number in numbers]


def test_pages_of_every_kind_make_one_table(loader, api):
    frame = pd.DataFrame({"id": [5], "name": [np.nan], "size": [0.5]})
    batch = pa.record_batch({"name": ["f"], "id": pa.array([6], pa.int32())})
    api.load(api.dataset(), ids(1, 2), [], {"id": 3, "size": 2}, frame, batch, [{"id": 7, "name": "g"}])
    assert loader.rows("bronze.t", "id", "name", "size") == [
        (1, None, None),
        (2, None, None),
        (3, None, 2.0),
        (5, None, 0.5),
        (6, "f", None),
        (7, "g", None),
    ]


def test_pythons_values_keep_their_types(loader, api):
    record = {"d": Decimal("19.99"), "f": 0.1, "day": DAY, "at": datetime(2026, 3, 1, 9), "b": b"\0", "t": (1, 2)}
    api.load(api.dataset(), record | {"u": UUID(int=0), "n": np.int8(1), "gap": pd.NaT})
    assert loader.rows() == [(Decimal("19.99"), 0.1, DAY, at(9), b"\0", [1, 2], str(UUID(int=0)), 1, None)]


def test_a_dict_that_is_filled_again_gives_each_of_its_states(loader, api):
    def refilled():
        record = {"tags": []}
        for number in range(3):
            record["tags"].append(number)
            yield record

    api.load(api.dataset(), refilled())
    assert loader.column("tags") == [[0], [0, 1], [0, 1, 2]]


@pytest.mark.parametrize(
    ("pages", "message"),
    [
        ([ids(1, 2), ids(3, "4")], "user_api:fetch, record 4: column 'id' holds text, but a number at record 1"),
        ([ids({1})], "record 1: column 'id' holds a set"),
        ([ids(0.5, 2**53 + 1)], "record 2: column 'id' holds a number that no double"),
        ([ids(Decimal("NaN"))], "record 1: column 'id' holds a number"),
        ([[{1: 2}]], "key that is not valid text"),
        ([[{}]], "no record has a key"),
        ([[(1, 2)]], "int is not a table"),
        ([pa.table({"id": [1]}), pa.table({"id": ["2"]})], "page 2: column 'id' is string, but bigint"),
        ([pa.table({"id": [0.5]}), ids(Decimal("0.1"))], "column 'id' is decimal"),
        ([pa.table({"id": [0.5]}), pa.table({"id": [2**53 + 1]})], "does not fit"),
    ],
)
def test_pages_that_make_no_table_are_explained(loader, api, pages, message):
    with pytest.raises(LoadError, match=message):
        api.load(api.dataset(), *pages)
    assert loader.lake.find("bronze.t") is None


@pytest.mark.parametrize("result", [{"id": [1, 2]}, {"next": None, "data": ids(1)}])
def test_a_dict_of_rows_is_not_taken_for_one_row(loader, api, result):
    api.fetch = lambda: result
    with pytest.raises(LoadError, match="returned one dict"):
        loader.run(api.dataset())


def test_later_records_fit_the_types_of_the_first(loader, api):
    node = api.dataset(watermark=BY_ID, write=APPEND)
    api.load(node, {"id": 1, "price": Decimal("19.99"), "who": {"a": Decimal("0.5"), "b": [1]}, "note": "x"})
    api.load(node, {"id": 2, "price": Decimal("19.995"), "who": {"b": [], "a": 2}})
    api.load(node, {"id": 3, "price": 20, "who": {"b": [2]}, "note": None})
    assert loader.rows() == [
        (1, Decimal("19.99"), {"a": Decimal("0.5"), "b": [1]}, "x"),
        (2, Decimal("19.995"), {"a": 2, "b": []}, None),
        (3, 20, {"a": None, "b": [2]}, None),
    ]
    for unfit in ({"who": {"c": 1}}, {"who": {"b": [Decimal("1.5")]}}):
        with pytest.raises(LoadError, match=r"olumn who .*--full-refresh"):
            api.load(node, {"id": 4} | unfit)


def test_a_key_that_an_update_lacks_becomes_null(loader, api):
    node = api.dataset(write=MERGE)
    api.load(node, {"id": 1, "owner": "ana"})
    api.load(node, {"id": 1})
    assert loader.rows() == [(1, None)]


@pytest.mark.parametrize(
    ("write", "kept"),
    [({}, []), (APPEND, [1]), (MERGE | {"deletes": "soft"}, [1]), (MERGE | {"mode": "scd2"}, [1])],
    ids=["overwrite", "append", "soft", "scd2"],
)
def test_no_records_keep_the_columns(loader, api, write, kept):
    node = api.dataset(write=write)
    columns = api.load(node, {"id": 1, "tags": [1]}).columns
    api.load(node, [], day=date(2026, 3, 2))
    assert (loader.column(), describe(loader.lake.open("bronze.t").schema)) == (kept, columns)


@pytest.mark.parametrize("write", [APPEND, MERGE], ids=["append", "merge"])
def test_a_first_load_may_have_no_records(loader, api, write):
    checks = [{"range": {"column": "size", "min": 0}}]
    node = api.dataset(watermark=BY_TIME, write=write, checks=checks)
    api.load(node, [])
    api.load(node)
    api.load(node, {"id": 1, "at": "2026-03-01T09:00:00Z", "size": 3})
    assert loader.rows("bronze.t", "id", "at", "size") == [(1, at(9), 3)]
    assert api.bounds == [None] * 3


def test_text_is_ordered_as_time_and_nothing_is_doubled(loader, api):
    node = api.dataset(watermark=BY_TIME, write=APPEND)
    first = [{"id": 1, "at": "2026-03-01T09:00:00.0000001-03:00"}, {"id": 2, "at": "2026-03-01 11:00"}]
    outcome = api.load(node, first, [{"id": 8, "at": None}, {"id": 9}])
    assert "2 rows have a null at and were not loaded, such as id=8; id=9" in outcome.warnings[0]
    api.load(node, first, {"id": 3, "at": "2026-03-01T12:00:00.0000002Z"})
    assert loader.rows() == [(1, at(12)), (2, at(11)), (3, at(12))]
    assert (api.bounds, loader.watermark(node)) == ([None, at(12)], "2026-03-01T12:00:00.0000002Z")


@pytest.mark.parametrize(
    ("kind", "first", "bound", "later"),
    [
        ("long", "9", 9, "10"),
        ("date", "2026-03-01", DAY, date(2026, 3, 2)),
        ("decimal", Decimal("1.5"), Decimal("1.5"), 2),
        ("string", "a", "a", "b"),
    ],
)
def test_the_bound_has_the_watermarks_type(loader, api, kind, first, bound, later):
    node = api.dataset(watermark={"column": "mark", "type": kind}, write=APPEND)
    api.load(node, {"id": 1, "mark": first})
    api.load(node, {"id": 2, "mark": later})
    assert (api.bounds[1], type(api.bounds[1]), loader.column()) == (bound, type(bound), [1, 2])


@pytest.mark.parametrize(
    ("record", "message"), [({"at": "yesterday"}, "'yesterday' is not a timestamp"), ({"att": 1}, "Did you mean 'att'")]
)
def test_a_wrong_watermark_is_explained(api, record, message):
    with pytest.raises(LoadError, match=message):
        api.load(api.dataset(watermark=BY_TIME, write=APPEND), record)


def test_a_failure_between_pages_names_its_line_and_publishes_nothing(loader, api):
    def fetch():
        yield ids(1, 2, 3)
        yield 1 / 0

    api.fetch, node = fetch, api.dataset(watermark=BY_ID, write=APPEND)
    line = fetch.__code__.co_firstlineno + 2
    with pytest.raises(LoadError, match=rf"ZeroDivisionError \(test_function_records.py, line {line}\)"):
        loader.run(node)
    assert (loader.lake.find("bronze.t"), loader.watermark(node)) == (None, None)


def test_a_cancelled_load_asks_for_no_more_pages(loader, api):
    works, steps = [], []

    def fetch():
        try:
            works[0].stop.set()
            yield []
            steps.append("next page")
        finally:
            steps.append("closed")

    api.fetch = fetch
    with pytest.raises(Cancelled):
        loader.run(api.dataset(), before=works.append)
    assert steps == ["closed"]


def test_a_crash_an_undo_and_a_full_refresh_move_the_bound(loader, api):
    node = api.dataset(watermark=BY_ID, write=APPEND)
    api.load(node, ids(1), crash_after_commit=True)
    api.load(node, ids(1, 2))
    loader.undo(node)
    api.load(node, ids(1, 2, 3))
    assert loader.column() == [1, 2, 3]
    api.load(node, ids(2), full_refresh=True)
    assert (loader.column(), loader.watermark(node), api.bounds) == ([2], "2", [None, 1, 1, None])


def test_a_window_replaces_its_days_and_leaves_later_rows(loader, api):
    node = api.dataset(watermark=BY_TIME, write=APPEND | {"window_column": "at"})
    days = {1: "2026-02-28T10:00", 2: "2026-03-01T10:00", 3: "2026-03-01T11:00"}
    api.load(node, [{"id": id, "at": days[id], "v": "old"} for id in (1, 2)])
    api.load(node, [{"id": id, "at": days[id], "v": "new"} for id in days], window=(DAY, DAY))
    assert (loader.rows("bronze.t", "id", "v"), api.bounds) == ([(1, "old"), (2, "new")], [None, None])


def test_verifying_calls_once_for_all_rows_and_leaves_later_ones_pending(loader, api):
    node = api.dataset(watermark=BY_TIME | {"lookback_minutes": 30}, write=MERGE)
    api.load(node, [{"id": id, "at": at(id)} for id in (1, 2, 3)])
    api.pages = [[{"id": 1, "at": at(9)}, {"id": 3, "at": at(3)}, {"id": 4, "at": at(1)}]]
    found = loader.verify(node).difference
    assert (found.missing, found.extra, found.changed, api.bounds) == (1, 1, 0, [None, None])
    assert loader.verify(node, repair=True).status == "repaired"
    loader.run(node)
    assert (loader.rows(), api.bounds[-1]) == ([(1, at(9)), (3, at(3)), (4, at(1))], at(2, 30))
    assert loader.verify(node, keys_only=True).status == "equal"


def test_deletes_with_a_watermark_are_refused(api):
    with pytest.raises(ValueError, match="`deletes` would remove all the others"):
        api.load(api.dataset(watermark=BY_ID, write=MERGE | {"deletes": "hard"}), ids(1))
    assert api.bounds == []


def test_a_spark_frame_keeps_to_its_watermark(loader, api, request):
    if loader.engine_name != "spark":
        pytest.skip("Only Spark takes its frames.")
    spark, node = request.getfixturevalue("spark"), api.dataset(watermark=BY_ID, write=MERGE)
    for size in (2, 4):
        api.fetch = lambda size=size: spark.range(size)
        assert loader.run(node).counts.rows_in == 2
    api.fetch = lambda: spark.range(6)
    assert (loader.column(), loader.verify(node).status) == ([0, 1, 2, 3], "equal")


def test_a_hand_written_asset_may_return_dicts(loader):
    write_table(loader.lake, [{"id": 1}, {"id": 2, "name": "b"}], "bronze.t", WriteSpec(), DAY)
    assert loader.rows() == [(1, None), (2, "b")]
