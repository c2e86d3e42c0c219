from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gss_assets.errors import InputError
from gss_assets.model.files import ReadOptions
from gss_assets.sources.files.reader import read_file
from gss_assets_tests.support.files import read

DAYS = ["0001-01-02", "1000-03-01", "1500-01-01", "1582-10-04", "1582-10-15", "1753-01-01", "1899-12-30", "9999-12-30"]


def test_int96_does_not_wrap(tmp_path):
    moments = [datetime(year, 1, 1, tzinfo=UTC) for year in (1, 1500, 9999)]
    pq.write_table(pa.table({"a": moments}), tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    assert read(tmp_path / "t.parquet") == {"a": moments}


def test_a_schema_picks_rounds_and_checks_columns(tmp_path):
    pq.write_table(pa.table({"x": ["1", "abc"], "Importe": [1.005, None]}), tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet", schema="importe decimal(9,2)") == {"importe": [Decimal("1.01"), None]}
    with pytest.raises(InputError, match="row 2: 'abc' is not a number"):
        read(tmp_path / "t.parquet", schema="x int")


@pytest.mark.parametrize(
    ("mode", "encoding", "zone"),
    [
        ("LEGACY", "INT96", "UTC"),
        ("LEGACY", "TIMESTAMP_MICROS", "America/Argentina/Cordoba"),
        ("CORRECTED", "INT96", "UTC"),
    ],
)
def test_ancient_dates_read_as_spark_wrote_them(spark, tmp_path, mode, encoding, zone):
    session = spark.newSession()
    session.conf.set("spark.sql.session.timeZone", zone)
    session.conf.set("spark.sql.parquet.outputTimestampType", encoding)
    for kind in ("datetime", "int96"):
        session.conf.set(f"spark.sql.parquet.{kind}RebaseModeInWrite", mode)
    frame = session.sql(f"select explode(array({str(DAYS)[1:-1]})) text").selectExpr(
        "date(text) day",
        "timestamp(text) at",
        "unix_micros(timestamp(text)) micros",
        "array(struct(date(text) d)) nest",
    )
    frame.coalesce(1).write.parquet(str(tmp_path / "t"))
    table = read_file(tmp_path / "t", ReadOptions())
    assert table["day"].to_pylist() == [date.fromisoformat(day) for day in DAYS]
    assert table["at"].cast(pa.int64()).to_pylist() == table["micros"].to_pylist()
    assert [nest[0]["d"] for nest in table["nest"].to_pylist()] == table["day"].to_pylist()
