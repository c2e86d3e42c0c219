import random
from collections import Counter
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from gss_assets.lake.table_difference import Sampling, table_difference
from gss_assets.lake.tables import Lake

NAN = float("nan")
SCHEMA = pa.schema(
    {
        "n": pa.float64(),
        'c0 "x"': pa.string(),
        "items": pa.list_(pa.float64()),
        "pair": pa.struct({"a": pa.int64(), "b": pa.binary()}),
        "named": pa.map_(pa.string(), pa.float64()),
    }
)
VALUES = (
    [None, NAN, 1.5],
    [None, "", "null"],
    [None, [], [None], [NAN], [-NAN]],
    [None, {"a": None, "b": None}, {"a": 1, "b": b"\xff"}],
    [None, [], [("k", NAN)], [("k", None)]],
)


@pytest.fixture
def compare(tmp_path):
    def compare(before, after, mode="overwrite"):
        lake = Lake(str(tmp_path))
        write_deltalake(lake.location("t.x"), before, mode="overwrite", schema_mode="overwrite")
        old = lake.open("t.x")
        write_deltalake(lake.location("t.x"), after, mode=mode, schema_mode="merge" if mode == "append" else mode)
        return table_difference(old, lake.open("t.x"), date(2026, 1, 1), Sampling(3), lambda: None)

    return compare


def test_rows_are_a_multiset_with_nulls_nans_and_nested_values(compare):
    chance = random.Random(17)
    old, new = (
        [dict(zip(SCHEMA.names, map(chance.choice, VALUES), strict=True)) for _ in range(size)] for size in (900, 800)
    )
    was, now = Counter(map(repr, old)), Counter(map(repr, new))
    delta = compare(pa.Table.from_pylist(old, SCHEMA), pa.Table.from_pylist(new, SCHEMA))
    assert (delta.rows_added, delta.rows_removed) == ((now - was).total(), (was - now).total())
    assert list(delta.examples) == ["removed", "added"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([100, 0, 7], [Decimal("100.00"), Decimal("0.00"), Decimal("7.01")]),
        (
            pa.array([Decimal("-0.5"), Decimal(0), Decimal("0.1")], pa.decimal128(2, 2)),
            [Decimal("-0.500"), Decimal(0), Decimal(1)],
        ),
        ([Decimal("0.10"), Decimal("2.00"), Decimal("3.00")], [0.1, 2.0, 3.5]),
        ([2**53, 1, 2**53 + 1], pa.array([2**53, 1, 2**53], pa.decimal128(38, 18))),
        ([1, 2, 3], ["1", "2", "03"]),
        ([date(2026, 1, 1)] * 3, [datetime(2026, 1, 1, hour, tzinfo=UTC) for hour in (0, 0, 1)]),
    ],
)
def test_a_retyped_column_is_compared_by_value(compare, old, new):
    delta = compare(pa.table({"v": old}), pa.table({"v": new}))
    assert (delta.rows_added, delta.rows_removed, list(delta.columns_retyped)) == (1, 1, ["v"])


def test_rows_are_compared_on_the_columns_that_stay(compare):
    delta = compare(pa.table({"id": [1, 2], "a": [1, 1]}), pa.table({"b": ["x", "y"], "id": [2, 1]}))
    assert (delta.rows_added, delta.columns_added, delta.columns_removed) == (0, {"b": "string"}, {"a": "bigint"})
    delta = compare(pa.table({"a": [1, 1]}), pa.table({"b": [1]}))
    assert (delta.rows_added, delta.rows_removed, delta.columns_compared) == (1, 2, ())


def test_a_wide_table_names_each_column_that_differs(compare):
    old, changed = {f"w{n}": [n] for n in range(210)}, ("w0", "w24", "w25", "w209")
    delta = compare(pa.table(old), pa.table(old | {name: [-1] for name in changed}))
    assert (delta.rows_added, delta.rows_removed, delta.columns_differing) == (1, 1, changed)


def test_one_more_copy_of_a_row_is_one_example(compare):
    assert compare(pa.table({"a": [1, 1, 2]}), pa.table({"a": [1, 1, 1, 2]})).examples == {"added": [{"a": "1"}]}


def test_values_do_not_run_into_their_neighbours(compare):
    old = pa.table({"a": ["ab", "a\0", None, "x"], "b": ["c", "", "a", "x"], "z": [1.0, 1.0, 1.0, -0.0]})
    new = pa.table({"a": ["a", "a", "a", "x"], "b": ["bc", "\0", None, "x"], "z": [1.0, 1.0, 1.0, 0.0]})
    assert compare(old, new).rows_added == 3


def test_files_that_both_versions_have_cancel_out(compare):
    delta = compare(pa.table({"id": [1, 2]}), pa.table({"id": [2], "more": [5]}), "append")
    assert (delta.rows_added, delta.rows_removed, delta.rows_after) == (1, 0, 3)


def test_the_last_digits_of_doubles_count_and_are_told_apart(compare):
    delta = compare(pa.table({"sum": [0.1 + 0.2, 1.0]}), pa.table({"sum": [0.3, 1.0]}))
    assert (delta.rows_added, delta.rows_rounded, delta.differs) == (1, 1, False)
