from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gss_assets.notebook import file_loaders as io
from gss_assets_tests.support.files import aged, workbook


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GSS_FILES_ROOT", str(tmp_path / "files"))
    (tmp_path / "files/dev/caja").mkdir(parents=True)
    return tmp_path / "files/dev/caja"


def test_a_struct_type_matches_by_name_and_keeps_text_and_blanks(spark, folder):
    schema = spark.createDataFrame([], "`Nro. cuenta` string, debe decimal(9,2), dias int, fecha date").schema
    workbook(folder / "v1", [["fecha", "dias", "debe", "Nro cuenta", "x"], ["03/04/2026", None, "1.234", "007", 1]])
    frame = io.load_latest_excel_file(spark, "caja", schema=schema, locale="es-AR")
    assert frame.schema == schema
    assert [tuple(row) for row in frame.collect()] == [("007", Decimal(1234), None, date(2026, 4, 3))]


def test_text_and_parquet_are_loaded(spark, folder, tmp_path):
    (folder / "v1.dat").write_text("007;2\n")
    aged(folder / "v1.dat")
    frame = io.load_latest_delimited_file(spark, "caja", header=False, extensions=[".dat"])
    assert frame.first().asDict() == {"column_1": "007", "column_2": 2}
    (tmp_path / "erp_dbo/qa/t").mkdir(parents=True)
    pq.write_table(pa.table({"a": [5]}), tmp_path / "erp_dbo/qa/t/t_1.parquet")
    assert io.load_latest_parquet(spark, "erp", "dbo", "t", "qa").first().a == 5


def test_none_means_no_file_and_the_two_failures_differ(spark, folder):
    assert io.load_latest_excel(spark, "caja") is None
    assert io.load_latest_file(spark, "elsewhere") is None
    workbook(folder / "v1.xlsx", [["a"], [2.5]])
    with pytest.raises(io.FileConversionError, match="A2") as conversion:
        io.load_latest_excel(spark, "caja", schema="a int")
    (folder / "v2.xlsx").write_text("broken")
    with pytest.raises(io.FileReadError, match="corrupt") as reading:
        io.load_latest_excel(spark, "caja")
    assert "whole number" in str(conversion.value.__cause__)
    assert "v2.xlsx" in str(reading.value.__cause__)


def test_every_type_reaches_spark_exactly(spark, folder):
    columns = {
        "big": ([2**62 + 1, None], pa.int64(), str(2**62 + 1)),
        "a.b": ([float("nan"), None], pa.float64(), "NaN"),
        "money": ([Decimal("1234567890123456789.05"), None], pa.decimal128(30, 2), "1234567890123456789.05"),
        "day": ([date(1, 1, 1), None], pa.date32(), "0001-01-01"),
        "clock": ([datetime(9999, 12, 31, 23, 0, 0, 1), None], pa.timestamp("us"), "9999-12-31 23:00:00.000001"),
        "instant": ([datetime(2026, 1, 1, 12, tzinfo=UTC), None], pa.timestamp("us", "UTC"), "2026-01-01 09:00:00"),
        "list": ([[1, None], None], pa.list_(pa.int64()), "[1, null]"),
        "map": ([[("k", "ñ")], None], pa.map_(pa.string(), pa.string()), "{k -> ñ}"),
        "struct": (
            [{"at": datetime(2026, 1, 1)}, None],
            pa.struct({"at": pa.timestamp("us")}),
            "{2026-01-01 00:00:00}",
        ),
    }
    table = pa.table({name: pa.array(values, kind) for name, (values, kind, _) in columns.items()})
    pq.write_table(table, folder / "v1.parquet")
    zone = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "America/Montevideo")
    try:
        frame = io.load_latest_file(spark, "caja")
        rows = frame.selectExpr(*(f"string(`{name}`)" for name in columns)).collect()
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)
    assert list(map(tuple, rows)) == [tuple(text for *_, text in columns.values()), (None,) * len(columns)]
    assert dict(frame.dtypes)["clock"] == "timestamp"


def test_a_file_with_no_rows_keeps_its_columns(spark, folder):
    pq.write_table(pa.table({"a": pa.array([], pa.int32())}), folder / "v1.parquet")
    frame = io.load_latest_file(spark, "caja")
    assert (frame.dtypes, frame.count()) == ([("a", "int")], 0)
