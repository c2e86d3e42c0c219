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


def save(folder, values, footer=None, **options):
    pq.write_table(pa.table({"a": values}).replace_schema_metadata(footer), folder / "t.parquet", **options)
    return folder / "t.parquet"


@pytest.mark.parametrize("nest", [lambda kind: pa.map_(pa.string(), kind), pa.list_, pa.large_list])
def test_nested_times_are_repaired_and_nulls_stay_null(tmp_path, nest):
    kind, moment = nest(pa.timestamp("us", "UTC")), datetime(9999, 1, 1, tzinfo=UTC)
    entry = ("k", moment) if pa.types.is_map(kind) else moment
    rows = [None, [entry], None, [], [entry], None]
    assert read(save(tmp_path, pa.array(rows, kind), use_deprecated_int96_timestamps=True)) == {"a": rows}


@pytest.mark.parametrize("zone", ["GMT-03:00", "+05:30", "Z"])
def test_a_legacy_writers_zone_may_be_an_offset(tmp_path, zone):
    footer = {"org.apache.spark.version": "2.4.8", "org.apache.spark.timeZone": zone}
    path = save(tmp_path, [datetime(1582, 10, 14, 12, tzinfo=UTC)], footer)
    assert read(path) == {"a": [datetime(1582, 10, 4, 12, tzinfo=UTC)]}


@pytest.mark.parametrize(
    "values",
    [
        pa.array([2**60], pa.timestamp("us", "UTC")),
        pa.array([2**30], pa.date32()),
        pa.array([2**40], pa.time64("us")),
        pa.array([b"\xf1"]).view(pa.string()),
    ],
    ids=lambda values: str(values.type),
)
def test_a_value_that_has_no_text_names_its_column(tmp_path, values):
    with pytest.raises(InputError, match="column 'a' holds"):
        read(save(tmp_path, values), schema="a string")
