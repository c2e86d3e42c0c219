from datetime import UTC, date, datetime

import pyarrow as pa
import pytest

from gss_assets.errors import LoadError
from gss_assets.lake.date_fix import fix_dates
from gss_assets.model.files import DateFix


def fixed(values, keys=("id",), **settings):
    batch = pa.record_batch({"id": [7, 8], "D": values})
    repaired, audit = fix_dates(batch, DateFix(**{"columns": ["d"]} | settings), keys=keys, first_row=10)
    return repaired["D"].to_pylist(), [tuple(row.values()) for row in audit.to_pylist()]


@pytest.mark.parametrize(
    "values",
    [
        [date(1582, 10, 14), date(1582, 10, 15)],
        [datetime(1899, 12, 31, 23, 59), datetime(1900, 1, 1)],
        [datetime(1, 1, 1, tzinfo=UTC), datetime(1900, 1, 1, tzinfo=UTC)],
        ["1582-10-14", "1582-10-15"],
        ["1899-12-31 10:00:00", "1900-01-01 00:00:00"],
    ],
)
def test_spark_takes_only_what_spark_rejects(values):
    repaired, [(column, original, row, action)] = fixed(values)
    assert (repaired, column, original[:10], row, action) == (
        [None, values[1]],
        "D",
        str(values[0])[:10],
        "id=7",
        "NULL",
    )
    assert fixed(values, action="CLAMP")[0] == [values[1], values[1]]


def test_a_cutoff_takes_its_whole_day():
    values = [datetime(1900, 1, 1, 23, 59), datetime(1900, 1, 2)]
    assert fixed(values, cutoff_date="1900-01-01")[0] == [None, values[1]]
    assert fixed(values, cutoff_date="1900-01-01", enabled=False) == (values, [])


def test_a_row_without_keys_is_identified_by_number_and_values():
    assert fixed([None, date(1, 1, 1)], keys=())[1] == [("D", "0001-01-01", "row 12, id=8", "NULL")]


@pytest.mark.parametrize(
    ("values", "settings", "message"),
    [
        ([date(1, 1, 1), None], {"action": "FAIL"}, r"0001-01-01 \(id=7\)"),
        ([None, None], {"columns": ["other"]}, "needs the column 'other'"),
        ([1, 2], {}, "not dates"),
        (["03/04/1753", None], {}, "not dates"),
    ],
)
def test_errors_cite_the_runbook(values, settings, message):
    with pytest.raises(LoadError, match=f"{message}.*DATE-FIX-01"):
        fixed(values, **settings)
