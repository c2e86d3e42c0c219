import os
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import parquet

from gss_assets.errors import LoadError
from gss_assets.sources.files import reader

SALES = {"file": "sales"}


@pytest.fixture
def drop(tmp_path):
    os.environ["GSS_FILES_ROOT"] = str(tmp_path)

    def write(name, columns, **options):
        (path := tmp_path / "dev/sales" / name).parent.mkdir(parents=True, exist_ok=True)
        parquet.write_table(pa.table(columns), path, **options)

    return write


@pytest.fixture
def read_on_the_driver(monkeypatch):
    """The files that the Arrow reader has read."""
    names, read = [], reader.ParquetRows
    monkeypatch.setattr(
        reader, "ParquetRows", lambda name, parts, secrecy: names.extend(parts) or read(name, parts, secrecy)
    )
    return names


def test_the_executors_read_what_the_local_engine_reads(loader, drop, same_on_both, read_on_the_driver):
    columns = {
        "id": pa.array([1, 2], pa.uint8()),
        "huge": pa.array([2**64 - 1, None], pa.uint64()),
        "unit price": [Decimal("1234567890123456.01"), None],
        "kind": pa.array(["a", None]).dictionary_encode(),
        "born": [date(1, 1, 1), date(1582, 10, 10)],
        "wall": [datetime(1, 1, 1), datetime(9999, 12, 31)],
        "fine": pa.array([1_700_000_000_123_456_789, -1500], pa.timestamp("ns", "Asia/Tokyo")),
        "nested": [{"tags": ["x"], "at": datetime(1500, 1, 1, tzinfo=UTC)}, None],
    }
    drop("v[1]/region=007/part-0.parquet", columns)
    drop("v[1]/region=a%2Fb/part-0.parquet", {"id": pa.array([3], pa.uint8())})
    assert [row["region"] for row in same_on_both(loader, source=SALES)] == ["007", "007", "a/b"]
    assert len(read_on_the_driver) == 2


def test_a_type_that_spark_lacks_comes_through_the_arrow_reader(loader, drop, same_on_both):
    drop("v1.parquet", {"id": [1], "clock": [time(1, 2, 3)]})
    assert same_on_both(loader, source=SALES)[0]["clock"].startswith("01:02:03")


def test_the_executors_fix_and_audit_dates_as_the_local_engine_does(loader, drop, same_on_both):
    seen = [datetime(1, 1, 1), datetime(1900, 1, 1), datetime(1899, 12, 31)]
    drop("v1.parquet", {"id": [1, 2, 3], "seen at": seen}, use_deprecated_int96_timestamps=True)
    rows = same_on_both(loader, source=SALES, parquet_date_fix={"columns": ["seen at"], "action": "CLAMP"})
    assert {row["seen_at"] for row in rows} == {datetime(1900, 1, 1, tzinfo=UTC)}
    audit = loader.rows("audit.date_fix", "target", "original_value", "row_identifier")
    assert [row[1:] for row in audit[:2]] == [row[1:] for row in audit[2:]]
    assert [row[2] for row in audit[2:]] == ["row 1, id=1", "row 3, id=3"]
    with pytest.raises(LoadError, match=r"^Column 'seen at' has dates .* FAIL: 0001-01-01"):
        loader.run(loader.dataset(source=SALES, parquet_date_fix={"columns": ["seen at"], "action": "FAIL"}))


def test_the_executors_leave_an_excluded_column_unread(loader, drop, same_on_both):
    drop("v1.parquet", {"id": [1], "pin": pa.array([b"\xf1"]).view(pa.string())})
    assert same_on_both(loader, source=SALES | {"exclude": ["pin"]}) == [{"id": 1}]
