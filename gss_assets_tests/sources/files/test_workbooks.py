import re
import zipfile
from datetime import date

import pytest
import xlwt
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from gss_assets.sources.files.errors import ConversionError, UnreadableFile
from gss_assets.sources.files.formats import OLE
from gss_assets.sources.files.workbooks import xlsx_markup
from gss_assets_tests.support.files import read, rewrite_sheet, warnings_of, workbook


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.xlsx"


def test_text_stays_text(path):
    workbook(path, [["a", "b", "c"], ["00417", "NA", "10"], [None, "None", "20"], [120, "AR", "30"]])
    assert read(path) == {"a": ["00417", None, "120"], "b": ["NA", "None", "AR"], "c": ["10", "20", "30"]}


@pytest.mark.parametrize(
    "dialect",
    [
        lambda xml: xml,
        lambda xml: re.sub(rb' r="\w+"', b"", xml),
        lambda xml: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x="),
    ],
)
def test_an_error_cell_is_not_a_blank(path, dialect):
    rewrite_sheet(workbook(path, [["a", "b"], [1, "#N/A"], [2, 5]]), dialect)
    with pytest.raises(ConversionError, match=r"(?s)t\.xlsx, sheet 'Hoja1'.*B2: '#N/A'"):
        read(path)
    assert read(path, null_values=["#N/A"])["b"] == [None, 5]
    assert read(path, schema="a int") == {"a": [1, 2]}


@pytest.fixture
def tiny_chunks(monkeypatch):
    monkeypatch.setattr(xlsx_markup, "_CHUNK", 150)
    monkeypatch.setattr(xlsx_markup, "_WINDOW", 3)


@pytest.mark.parametrize(
    ("second", "unstated"),
    [([], rb"(?!)"), ([1, 2], rb' r="\w+"'), ([], rb' r="(?:[A-Z]\d+|[4-9])"')],
    ids=["none", "all", "those under a gap"],
)
def test_a_cell_is_placed_whichever_references_its_markup_lacks(path, tiny_chunks, second, unstated):
    workbook(path, [["a", "b"], second, *[[1, 2]] * 5, [1, "#N/A"], [1, "=A1"]])
    rewrite_sheet(path, lambda xml: re.sub(unstated, b"", xml))
    with pytest.raises(ConversionError, match=r"B8: '#N/A'.*\n  B9: '=A1, a formula"):
        read(path)


@pytest.mark.parametrize(("row", "unstated"), [([*[None] * 27, 1], rb"(?!)"), ([1, "x"] * 14, rb' r="\w+"')])
def test_the_markup_shows_a_sheet_s_width_wherever_it_is_cut(path, tiny_chunks, monkeypatch, row, unstated):
    rewrite_sheet(workbook(path, [row]), lambda xml: re.sub(unstated, b"", xml))
    monkeypatch.setenv("GSS_FILE_MAX_CELLS", "27")
    monkeypatch.setattr("gss_assets.sources.files.workbooks.xlsx.sheet_values", None)
    with pytest.raises(UnreadableFile, match="1 rows by 28 columns"):
        read(path)


def test_a_formula_needs_its_saved_result(path):
    workbook(path, [["a", "b"], [1, "=A2*2"]])
    with pytest.raises(ConversionError, match=r"B2: '=A2\*2, a formula saved without its result"):
        read(path)
    assert read(rewrite_sheet(path, lambda xml: re.sub(rb"<v ?/>|<v></v>", b"<v>2</v>", xml)))["b"] == [2]


def test_a_zero_padded_format_is_part_of_the_code(path):
    def pad(sheet):
        sheet["A2"].number_format, sheet["B2"].number_format = "00000", r"00\-00000000\-0"

    workbook(path, [["a", "b"], [120, 20123456789]], pad)
    assert read(path) == {"a": ["00120"], "b": ["20-12345678-9"]}
    assert read(path, schema="a int") == {"a": [120]}


def test_merged_text_repeats_and_a_merged_number_needs_a_decision(path):
    rows = [["a", "b", "c"], ["Sur", 5, "x"], [None, None, "y"]]
    workbook(path, rows, lambda sheet: [sheet.merge_cells(area) for area in ("A2:A3", "B2:B3")])
    assert read(path, schema="a string") == {"a": ["Sur", "Sur"]}
    with pytest.raises(ConversionError, match=r"B3.*`merged`"):
        read(path)
    assert [read(path, merged=way)["b"] for way in ("repeat", "first")] == [[5, 5], [5, None]]


def test_dates_and_serials_follow_the_epoch(path):
    rows = [["a", "b"], [date(2026, 4, 3), 44653], [date(1753, 1, 1), None]]
    workbook(path, rows, lambda sheet: setattr(sheet.parent, "epoch", CALENDAR_MAC_1904))
    assert read(path, schema="a date, b date") == {"a": [rows[1][0], rows[2][0]], "b": [date(2026, 4, 3), None]}


def test_a_cover_or_hidden_sheet_is_not_taken_for_the_table(path):
    def add_data(sheet, state="visible"):
        data = sheet.parent.create_sheet("Datos")
        data.append(["a", "b"])
        data.append([1, 2])
        sheet.parent.active, sheet.sheet_state = data, state

    workbook(path, [["Léame"], ["Notas"]], add_data)
    with pytest.raises(ConversionError, match="`sheet: Datos`"):
        read(path)
    assert read(path, sheet="datos") == read(path, sheet=1) == {"a": [1], "b": [2]}
    workbook(path, [["a", "b"], [8, 9]], lambda sheet: add_data(sheet, "hidden"))
    assert read(path) == {"a": [1], "b": [2]}
    with pytest.raises(ConversionError, match="hidden"):
        read(path, sheet=0)


def test_xls_keeps_padding_dates_and_errors(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Hoja1")
    for column, (name, value, style) in enumerate([("a", 120, "00000"), ("b", date(2026, 4, 3), "dd/mm/yyyy")]):
        sheet.write(0, column, name)
        sheet.write(1, column, value, xlwt.easyxf(num_format_str=style))
    sheet.write(0, 2, "c")
    sheet.row(1).set_cell_error(2, "#DIV/0!")
    book.save(tmp_path / "t.xls")
    assert read(tmp_path / "t.xls", schema="a string, b date") == {"a": ["00120"], "b": [date(2026, 4, 3)]}
    with pytest.raises(ConversionError, match="C2: '#DIV/0!'"):
        read(tmp_path / "t.xls")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: b"", "is empty"),
        (lambda content: content[:900], "is corrupt"),
        (lambda content: b"not a workbook", "is corrupt"),
        (lambda content: OLE + bytes(600), "is corrupt"),
        (lambda content: OLE + bytes(600) + "EncryptedPackage".encode("utf-16-le"), "password-protected"),
        (lambda content: b"<html><table>", "web page"),
    ],
)
def test_each_unreadable_file_has_its_own_message(path, change, message):
    path.write_bytes(change(workbook(path, [["a"], [1]]).read_bytes()))
    with pytest.raises(UnreadableFile, match=message):
        read(path)


def test_a_workbook_past_a_limit_is_refused_before_it_is_parsed(path, monkeypatch):
    workbook(path, [["a"], [1]], lambda sheet: sheet.cell(1_048_576, 16_384, "x"))
    with pytest.raises(UnreadableFile, match="GSS_FILE_MAX_CELLS"):
        read(path)
    monkeypatch.setenv("GSS_FILE_MAX_MB", "1")
    with pytest.raises(UnreadableFile, match="GSS_FILE_MAX_MB"):
        read(rewrite_sheet(path, lambda xml: xml + b" " * 2**21))


def test_a_number_that_is_no_sheet_s_position_is_its_name(path):
    workbook(path, [["a"], [1]], lambda sheet: setattr(sheet, "title", "2026"))
    assert read(path, sheet=2026) == {"a": [1]}


def with_other_times(path):
    path.write_bytes(re.sub(rb"(?s)(PK\x03\x04.{6})..", lambda found: found[1] + b"\1\1", path.read_bytes()))


def with_renamed_parts(path):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name.replace("xl/", "book/"), content.replace(b"xl/", b"book/"))


@pytest.mark.parametrize(
    "change",
    [
        with_other_times,
        with_renamed_parts,
        lambda path: path.write_bytes(b"<html>Notice: undefined index\n" + path.read_bytes()),
        lambda path: rewrite_sheet(path, lambda xml: xml.decode().encode("utf-16")),
        lambda path: rewrite_sheet(path, lambda xml: re.sub(rb'(dimension ref=")[^"]*', rb"\1A0:", xml)),
        lambda path: rewrite_sheet(
            path, lambda xml: xml.replace(b"</sheetData>", b'<row r="999999"><c r="XFD999999"></c></row></sheetData>')
        ),
    ],
)
def test_a_workbook_that_openpyxl_opens_is_read_with_every_check(path, change):
    def style(sheet):
        sheet["A2"].number_format = "00000"
        sheet.merge_cells("B2:B3")

    rows = [["a", "b", "c", "d", "e"], [120, "Sur", date(2026, 4, 3), "#N/A", "=1+1"], ["x_x0041_", None, None, 1.5, 2]]
    change(workbook(path, rows, style))
    schema = "a string, b string, c date"
    assert read(path, schema=schema) == {"a": ["00120", "xA"], "b": ["Sur", "Sur"], "c": [date(2026, 4, 3), None]}
    assert warnings_of(path, schema=schema) == ""
    with pytest.raises(ConversionError, match=r"(?s)D2: '#N/A'.*E2: '=1\+1, a formula saved without"):
        read(path)


@pytest.mark.parametrize("part", ["workbook.xml", "styles.xml"])
def test_a_workbook_that_only_calamine_opens_is_read_with_a_warning(path, part):
    rewrite_sheet(workbook(path, [["a"], [1]]), lambda xml: xml + b"\0", part)
    assert read(path) == {"a": [1]}
    assert re.search("#N/A is null.*may be damaged", warnings_of(path))


def test_an_open_document_sheet_is_read_with_a_warning(tmp_path):
    cells = ['office:value-type="string" office:string-value="a"', 'office:value-type="float" office:value="1.5"']
    rows = "".join(f"<table:table-row><table:table-cell {cell}/></table:table-row>" for cell in cells)
    with zipfile.ZipFile(path := tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Hoja1">{rows}</table:table>')
    assert read(path) == {"a": [1.5]}
    assert warnings_of(path).endswith("Save it from Excel as .xlsx to have those checked.")


def test_the_next_sheet_is_not_read_in_place_of_one_that_is_lost(path):
    workbook(path, [["a"], [1]], lambda sheet: sheet.parent.copy_worksheet(sheet))
    rewrite_sheet(path, lambda xml: xml.replace(b"sheet1.xml", b"lost.xml"), "workbook.xml.rels")
    with pytest.raises(UnreadableFile, match="is corrupt"):
        read(path)


def test_a_stored_nan_is_a_cell_without_a_value(path):
    rewrite_sheet(workbook(path, [["a"], [1.5]]), lambda xml: xml.replace(b"1.5<", b"NaN<"))
    with pytest.raises(ConversionError, match="A2: 'nan' has no value"):
        read(path, schema="a decimal(9,2)")
