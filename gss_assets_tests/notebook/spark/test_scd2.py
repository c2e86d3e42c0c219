from datetime import date
from unittest import mock

import pytest

from gss_assets import merges, settings
from gss_assets.errors import InputError, LoadError

FIRST, OPEN = date(1900, 1, 1), date(9999, 12, 31)
EVE, DAY = date(2026, 12, 24), date(2026, 12, 25)


@pytest.fixture
def merge(spark, frame, table):
    def on(day, *rows, **options):
        with mock.patch.object(settings, "today", return_value=day):
            merges.merge_scd2(spark, frame("id, v", *rows), table, ["id"], "sk", **options)

    return on


def test_a_change_closes_a_version_and_a_key_has_one_version_a_day(spark, merge, table, rows_of):
    merge(EVE, "1, 'a'", "3, NULL", "4, 'same'", "5, 'gone'")
    merge(DAY, "1, 'b'", "1, 'b'", "2, 'n'", "3, 'filled'", "4, 'same'")
    merge(DAY, "1, 'c'", "2, 'n'", "4, 'same'")
    assert spark.table(table).columns == ["sk", "id", "v", "valid_from", "valid_to"]
    rows = rows_of(table)
    versions = {row[1:]: row[0] for row in rows}
    assert set(versions) == {
        (1, "a", FIRST, EVE),
        (1, "c", DAY, OPEN),
        (2, "n", DAY, OPEN),
        (3, None, FIRST, EVE),
        (3, "filled", DAY, OPEN),
        (4, "same", FIRST, OPEN),
        (5, "gone", FIRST, OPEN),
    }
    assert len(rows) == len(set(versions.values())) == 7
    # The surrogate keys that gss-bi-udfs 4.2.1 gave these versions.
    assert (versions[1, "a", FIRST, EVE], versions[2, "n", DAY, OPEN]) == (-1405064175494105558, 3254237158106559667)

    with pytest.raises(LoadError, match="would overlap"):
        merge(EVE, "1, 'earlier'")
    with pytest.raises(LoadError, match=r"eow_date \(2999-12-31\)"):
        merge(DAY, "1, 'c'", eow_date="2999-12-31")


def test_an_ambiguous_source_is_refused(spark, merge, frame, table):
    with pytest.raises(LoadError, match="the key id=1"):
        merge(DAY, "1, 'a'", "1, 'b'")
    with pytest.raises(LoadError, match="null key"):
        merge(DAY, "1, 'a'", "NULL, 'b'")
    with pytest.raises(InputError, match="adds the column valid_to"):
        merges.merge_scd2(spark, frame("id, valid_to", "1, 2"), table, "id", "sk")
    with pytest.raises(InputError, match=r"catalog\.schema\.table"):
        merges.merge_scd2(spark, frame("id", "1"), "dim", "id", "sk")
    assert not spark.catalog.tableExists(table)
