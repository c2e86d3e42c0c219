import csv
from datetime import date

import pytest

from gss_assets.sources.files.errors import ConversionError
from gss_assets_tests.support.files import read, workbook

SCHEMA = "cuenta string, nombre string, importe double, fecha date"
HEADER = ["cuenta", "nombre", "importe", "fecha"]
ROWS = [["007", "Caja", 10.5, date(2026, 4, 3)], ["020", "Total Austral", -2.25, date(2026, 4, 15)]]
CLEAN = {name: [row[at] for row in ROWS] for at, name in enumerate(HEADER)}


@pytest.fixture(params=["xlsx", "csv"])
def save(request, tmp_path):
    def as_text(rows):
        with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        return tmp_path / "t.csv"

    return as_text if request.param == "csv" else lambda rows: workbook(tmp_path / "t.xlsx", rows)


@pytest.mark.parametrize("schema", [SCHEMA, None])
@pytest.mark.parametrize(
    "rows",
    [
        [["Informe"], [], HEADER, ROWS[0], [], ROWS[1]],
        [["Empresa:", "Sur"], ["Fecha:", date(2026, 1, 1)], HEADER, *ROWS],
        [[], *([None, *row] for row in [HEADER, *ROWS])],
        [["Datos", None, "Valores", None], HEADER, *ROWS],
        [HEADER, ROWS[0], HEADER, ROWS[1]],
    ],
)
def test_what_surrounds_the_table_is_left_out(save, rows, schema):
    assert read(save(rows), schema=schema) == CLEAN


def test_columns_match_by_name_whatever_their_order_and_spelling(save):
    rows = [["Fecha ", "IMPORTE", "Nómbre", "Cuenta", "Notas"], *([*row[::-1], "x"] for row in ROWS)]
    assert read(save(rows), schema=SCHEMA) == CLEAN


@pytest.mark.parametrize("schema", [SCHEMA, None])
@pytest.mark.parametrize(
    ("rows", "setting", "value"),
    [
        ([HEADER, *ROWS, ["Total", None, 8.25, None]], "skip_footer", 1),
        ([HEADER, *ROWS, [None, None, 8.25, None]], "totals", "drop"),
        ([HEADER, ROWS[0], ["Subtotal caja", None, 10.5, None], ROWS[1]], "totals", "drop"),
        ([HEADER, [None, None, "ARS", None], *ROWS], "skip_rows", 1),
        ([HEADER, [None, None, "-", None], *ROWS], "skip_rows", 1),
        ([HEADER, *ROWS, [], ["Fuente: tesorería"]], "skip_footer", 1),
        ([HEADER, *ROWS, ["Fuente: tesorería", None, None, None]], "skip_footer", 1),
    ],
)
def test_a_row_that_is_not_data_names_the_setting_that_removes_it(save, rows, setting, value, schema):
    with pytest.raises(ConversionError, match=f"row .*`{setting}: {value}`"):
        read(save(rows), schema=schema)
    assert read(save(rows), schema=schema, **{setting: value}) == CLEAN


@pytest.mark.parametrize(
    "rows",
    [
        [["a", 10], ["b", 5], ["Subtotal", 15], ["c", 1], ["d", 2], ["Subtotal", 3]],
        [["a", 10], ["b", 5], ["Total caja", 15], ["c", 1], ["Total banco", 1], ["Total activo", 16], ["d", 2]],
        [["a", 10], ["Total a", 10], ["b", 5], ["Total b", 5], ["c", 1], ["Total c", 1], ["Total b y c", 6], ["d", 2]],
        [["Total", 18], ["a", 10], ["b", 5], ["c", 1], ["d", 2]],
        [["Total caja", 15], ["a", 10], ["b", 5], ["Total banco", 3], ["c", 1], ["d", 2]],
    ],
)
def test_totals_with_no_empty_cell_are_told_by_their_sums(save, rows):
    path = save([["cuenta", "importe"], *rows])
    with pytest.raises(ConversionError, match="totals: drop"):
        read(path)
    assert read(path, totals="drop") == {"cuenta": list("abcd"), "importe": [10, 5, 1, 2]}


def test_total_as_an_ordinary_value_is_data(save):
    rows = [["Parcial", 1], ["Parcial", 2], ["Total", 3], ["Parcial", 3], ["Total", 1], ["Total", 2], ["Parcial", 1]]
    assert len(read(save([["cobertura", "cuotas"], *rows]))["cuotas"]) == len(rows)


def test_a_small_count_that_adds_up_by_chance_is_data(save):
    header, rows = ["poliza", "cobertura", "cuotas"], [["a", "Parcial", 1], ["b", "Parcial", 2], ["c", "Total", 3]]
    assert read(save([header, *rows, ["d", "Parcial", 6]]))["cuotas"] == [1, 2, 3, 6]


def test_a_longer_table_beside_the_declared_one_adds_no_rows(save):
    rows = [[*HEADER, None, "moneda"], *([*row, None, "ARS"] for row in ROWS), [*[None] * 5, "USD"]]
    assert read(save(rows), schema=SCHEMA) == CLEAN


def test_a_row_whose_declared_columns_are_empty_is_kept(save):
    assert read(save([["a", "b"], [1, "x"], [None, "y"], [3, "z"]]), schema="a int") == {"a": [1, None, 3]}


def test_a_two_row_header_is_joined(save):
    path = save([["id", "2025", None, "2026", None], [None, "debe", "haber", "debe", "haber"], [1, 2, 3, 4, 5]])
    with pytest.raises(ConversionError, match="header_rows: 2"):
        read(path)
    assert list(read(path, header_rows=2)) == ["id", "2025 debe", "2025 haber", "2026 debe", "2026 haber"]


def test_a_file_without_a_header_loses_no_row(save):
    with pytest.raises(ConversionError, match="header: false"):
        read(save(ROWS))
    assert read(save(ROWS), header=False)["column_1"] == ["007", "020"]
    assert read(save(ROWS), header=False, schema=SCHEMA) == CLEAN


def test_a_missing_column_is_named(save):
    with pytest.raises(ConversionError, match=r"no column 'importes'.*Did you mean 'importe'"):
        read(save([HEADER, *ROWS]), schema="cuenta string, importes double")


def test_the_first_bad_cells_of_every_column_are_listed(save):
    path = save([["a", "b"], [1, "2026-01-01"], *[["abc", "2026-01-01"]] * 7, [2, "ayer"]])
    with pytest.raises(ConversionError, match=r"(?s)t\.\w+.*A3: 'abc'.*and 2 more.*B10: 'ayer'"):
        read(path, schema="a int, b date")
