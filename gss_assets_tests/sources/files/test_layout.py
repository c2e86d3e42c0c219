import csv
from datetime import date

import pytest

from gss_assets.sources.files.errors import ConversionError
from gss_assets_tests.support.files import read, warnings_of, workbook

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


CASH = [["cuenta", "sector", "importe"], ["caja", "norte", 1], ["banco", "sur", 2], ["fondo", "sur", 3]]


def padded(rows):
    return [[*row, None, None][:3] if row else row for row in rows]


@pytest.mark.parametrize("schema", ["cuenta string, sector string", None])
@pytest.mark.parametrize(
    "notes",
    [
        [["Notas:"], [None, "sin auditar"], ["Elaborado por", "control", "de gestión"]],
        [["Generado el", date(2026, 4, 3)]],
        [["Registros:", None, 3]],
        [["(3 rows affected)"]],
        [["Página 1 de 1"]],
        [["Usuario: jperez"], ["Hora: 10:15"]],
        [["Fuente", "tesorería"]],
        [[None, "(1) Incluye intereses"]],
        [[None, None, "provisorio"]],
        [["Los importes están en miles de pesos"]],
        [[], ["Tipo de cambio", 1050.5]],
        [[], ["Firma", "Aclaración", "Cargo"]],
        [[], ["Resumen"], ["moneda", "plaza", "cambio"], *[["USD", "NY", 1.5]] * 250],
    ],
)
def test_rows_under_the_table_do_not_load(save, notes, schema):
    path, count = save(padded([*CASH, *notes])), sum(map(bool, notes))
    with pytest.raises(ConversionError, match=f"row [56] .*`skip_footer: {count}`"):
        read(path, schema=schema)
    assert read(path, schema=schema, skip_footer=count)["cuenta"] == ["caja", "banco", "fondo"]
    assert len(read(path, schema=schema, skip_footer=0)["cuenta"]) == 3 + count


@pytest.mark.parametrize(
    "rows",
    [
        [["cuenta"], ["caja"], ["banco"], ["Fuente: tesorería"]],
        [["cuenta", "sector"], ["caja", None], ["banco", "sur"], ["Nota:", "sin auditar"]],
        [["cuenta", "sector"], ["Nota: sin movimientos", None]],
    ],
)
def test_a_note_is_told_under_a_narrow_a_sparse_or_an_empty_table(save, rows):
    with pytest.raises(ConversionError, match="`skip_footer: 1`"):
        read(save(rows))


@pytest.mark.parametrize(
    "last",
    [
        [["otros", "sur"]],
        [[], ["otros", None, 4]],
        [[], ["otros", "sur", 4]],
        [["Nota: de crédito", "sur", 4]],
        [["Bach: suites"], ["otros", "sur", 4]],
    ],
)
def test_an_incomplete_or_oddly_named_row_is_data(save, last):
    path = save(padded([*CASH, *last]))
    assert (len(read(path)["cuenta"]), warnings_of(path)) == (3 + sum(map(bool, last)), "")


@pytest.mark.parametrize(
    ("last", "options", "warning"),
    [
        ([["Borrador"]], {}, "`skip_footer: 1`"),
        ([["Fuente: tesorería"], ["Generado hoy"]], {"skip_footer": 1}, "`skip_footer: 2`"),
        ([["Página 1 de 2"], ["otros", "sur", 4]], {}, "a note inside the table"),
    ],
)
def test_a_doubtful_row_loads_with_a_warning(save, last, options, warning):
    assert warning in warnings_of(save(padded([*CASH, *last])), **options)


def test_a_text_that_means_null_is_neither_a_unit_nor_a_note_and_hides_no_total(save):
    rows = [["a", "b", "c"], ["?", "?", None], [1, 2, 3], [4, 5, 6], [], [None, "?", None]]
    assert read(save(rows), null_values=["?"])["b"] == [None, 2, 5, None]
    rows = [["cuenta", "importe"], ["a", 10.5], ["b", "?"], ["c", 2], ["Total a-c", 12.5], ["d", 1]]
    with pytest.raises(ConversionError, match="totals: drop"):
        read(save(rows), null_values=["?"])


@pytest.mark.parametrize(
    "rows",
    [
        [[31, 8, 12], [40, 2, 7]],
        [[1, 2, 3], [4, 5, 6]],
        [[1, "Ana"], [2, "Luis"]],
        [["caja", 10], ["banco", 20]],
        [[2025, "Ana"], [2026, "Luis"]],
        [["caja", 1.5], ["banco", None], ["fondo", 2.5]],
        [["caja", "n/a", 7], ["banco", 2.5, 9]],
    ],
)
def test_a_first_row_like_the_others_is_not_a_header(save, rows):
    with pytest.raises(ConversionError, match="`header: false`"):
        read(save(rows))
    assert len(read(save(rows), header=False)["column_1"]) == len(rows)


@pytest.mark.parametrize(
    ("header", "is_doubtful"),
    [
        (["cuenta", 0, "importe", "saldo"], False),
        (["cuenta", 2024, 2025, 2026], False),
        (["cuenta", 30, 60, 90], True),
        (["cuenta", 0.5, "importe", "saldo"], True),
    ],
)
def test_a_number_may_name_a_column(save, header, is_doubtful):
    path = save([header, ["caja", 1, 7, 3], ["banco", 2, 5, 4]])
    assert (list(read(path)), "`header_row`" in warnings_of(path)) == (list(map(str, header)), is_doubtful)
    assert warnings_of(path, header_row=1) == ""


@pytest.mark.parametrize("rows", [[["caja", "sur"], ["banco", "sur"]], [["caja", 10.5]]])
def test_a_header_that_may_be_data_is_warned_of(save, rows):
    assert "`header: false`" in warnings_of(save(rows))


@pytest.mark.parametrize("rows", [[["Fin del mundo", "Ushuaia"]], [["Fin del mundo", None], ["Quebrada", "Tilcara"]]])
def test_a_name_that_starts_as_a_note_does_is_data_in_a_table_of_text(save, rows):
    path = save([["tren", "ciudad"], ["Nubes", "Salta"], ["Trochita", "Esquel"], *rows])
    assert len(read(path)["tren"]) == 2 + len(rows)


def test_the_second_row_of_a_header_may_be_empty(save):
    path = save([["a", "b"], [None, None], [1, 2]])
    assert read(path, header_row=1, header_rows=2) == {"a": [1], "b": [2]}
