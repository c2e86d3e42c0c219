from datetime import date
from decimal import Decimal

import pytest

from gss_assets import transforms

# What gss-bi-udfs 4.2.1 gave for each value alone, in a session on UTC. Users' tables hold such keys.
OLD_KEYS = {
    "'a'": -8582455328737087284,
    "'ñ|x'": 8150586110817916715,
    "''": -7444071767201028348,
    "1": -928762887014768240,
    "2L": 7921822167645060769,
    "1.5d": 3258831802764358886,
    "1e21d": 3635662575110331552,
    "1.25f": 2503321324491095893,
    "1.50": -4304180751180932116,
    "true": 6088520763082456498,
    "date'2026-01-02'": -1175519852853855143,
    "timestamp'2026-01-02 03:04:05.678'": 8107176562640123229,
    "timestamp_ntz'2026-01-02 03:04:05'": -7880776396732341945,
    "x'00ff'": 879945414100663330,
    "array('a', 'b')": -7346434504889851264,
    "array(1, 2)": -9060764929023252873,
    "map('k', 1)": 9126551879322759324,
    "struct(1 a, 'b' b)": 4730433900481636946,
}


def test_keys_of_rows_without_nulls_are_those_of_gss_bi_udfs(spark, frame):
    keys = {value: transforms.add_hashid(spark.sql(f"SELECT {value} v"), ["v"]).first()[0] for value in OLD_KEYS}
    assert keys == OLD_KEYS
    keyed = transforms.add_hashid(frame("s, i, day", "'a', 1, date'2026-01-02'"), ["s", "i", "day"])
    assert (keyed.columns, keyed.first().hashid) == (["hashid", "s", "i", "day"], -986570420302073415)


def test_a_key_tells_where_the_nulls_are(frame):
    rows = frame("`a.1`, b", "'a', NULL", "NULL, 'a'", "NULL, NULL", "'', NULL", "NULL, ''", "'a', ''", "'a|', NULL")
    assert len({row.key for row in transforms.add_hashid(rows, ["a.1", "b"], "key").collect()}) == 7


def test_a_key_needs_columns_and_a_dataframe(frame):
    with pytest.raises(ValueError, match="at least one column"):
        transforms.add_hashid(frame("a", "1"), [])
    with pytest.raises(ValueError, match="gives None when it finds no file"):
        transforms.add_hashid(None, ["a"])


def test_column_names_become_plain_distinct_and_readable(spark):
    names = ["Año", "Nro. Póliza", " Pad ", "% Total", "a b", "A-B", "a_b_2", "%"]
    cleaned = transforms.clean_dataset(spark.sql("SELECT " + ", ".join("1" * len(names))).toDF(*names))
    assert cleaned.columns == ["ano", "nro_poliza", "pad", "total", "a_b", "a_b_2", "a_b_2_2", "%"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [("a", 1), ("a", 1), (None, 3)]),
        ({"trim_strings": False}, [(" a ", 1), ("a", 1), (" ", None), (None, 3)]),
        ({"empty_strings_as_null": False}, [("a", 1), ("a", 1), ("", None), ("", 3)]),
        ({"drop_empty_rows": False}, [("a", 1), ("a", 1), (None, None), (None, 3)]),
        ({"drop_duplicates": True, "fillna": {"s_x": "?"}}, [("a", 1), ("?", 3)]),
    ],
)
def test_each_cleaning_step_can_be_switched(frame, options, expected):
    rows = frame("`S. x`, n", "' a ', 1", "'a', 1", "' ', NULL", "'', 3")
    cleaned = map(tuple, transforms.clean_dataset(rows, **options).collect())
    assert sorted(cleaned, key=repr) == sorted(expected, key=repr)


def test_the_default_record_fits_every_type(spark, frame):
    shape = frame(
        "s, i, y, d, wide, narrow, b, day, list", "'x', 1, 1y, 1d, 1000.50, 1.50, true, current_date, array(1)"
    )
    record = transforms.get_default_record(spark, shape)
    assert record.dtypes == shape.dtypes
    expected = ("N/A", -999, -99, -999.0, Decimal(-999), Decimal(-9), False, date(1900, 1, 1), None)
    assert [tuple(row) for row in record.collect()] == [expected]
