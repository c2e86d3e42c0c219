"""An excluded column is not converted, and no message quotes a cell of an excluded or masked one."""

import csv
import traceback

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gss_assets.errors import InputError
from gss_assets.model.files import FileSource
from gss_assets.sources.files.reader import read_path
from gss_assets_tests.support.files import rewrite_sheet, workbook

SECRET = "hunter2"
HEADER, ROWS = ["id", "PIN", "amount"], [[1, 11, 1.5], [2, 22, 2.5], [3, 33, 3.5]]
SCHEMA = "id int, pin int not null, amount double"
EXCLUDED, MASKED = {"exclude": ["pin"]}, {"mask": {"pin": "hash"}}


def save(folder, kind, rows):
    path = folder / f"t.{kind}"
    if kind == "xlsx":
        return workbook(path, rows)
    if kind == "parquet":
        pq.write_table(pa.table({name: list(map(str, cells)) for name, *cells in zip(*rows, strict=True)}), path)
        return path
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def all_that_is_said(path, **options):
    data = read_path(path, FileSource(file="t", **options))
    try:
        data.rows().read_all()
    except InputError as error:
        return "".join(traceback.format_exception(error))
    return " ".join(data.warnings)


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("schema", [SCHEMA, None])
def test_an_excluded_column_is_null_whatever_it_holds(tmp_path, kind, schema):
    path = save(tmp_path, kind, [HEADER, [1, "1,5", 1], [2, "#N/A", 2], [3, "1.5", 3], [4, "", 4]])
    data = read_path(path, FileSource(file="t", schema=schema, **EXCLUDED))
    assert [name.lower() for name in data.table.column_names] == ["id", "pin", "amount"]
    assert (data.table[1].to_pylist(), data.table[0].null_count, data.warnings) == ([None] * 4, 0, ())


def test_an_excluded_parquet_column_may_be_damaged_or_change_its_type(tmp_path):
    pq.write_table(pa.table({"pin": pa.array([b"\xf1"]).view(pa.string()), "id": [1]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"pin": [7], "id": [2]}), tmp_path / "b.parquet")
    assert read_path(tmp_path, FileSource(file="t", **EXCLUDED)).table.to_pydict() == {"pin": [None] * 2, "id": [1, 2]}


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([HEADER, *ROWS, [4, SECRET, 4.5]], {"schema": SCHEMA}),
        ([HEADER, *ROWS, [4, SECRET, 4.5]], {}),
        ([HEADER, *ROWS, ["Total", SECRET, None]], {}),
        ([HEADER, *ROWS, [], ["Nota:", SECRET, None]], {}),
        ([HEADER, [None, SECRET, "USD"], *ROWS], {}),
        ([[SECRET], [], HEADER, *ROWS], {}),
        ([[9, SECRET, 9.5], *ROWS], {}),
        ([[9, SECRET, 9.5], *ROWS], {"schema": SCHEMA}),
        ([HEADER, [None, SECRET, 9.5], *ROWS], {"schema": SCHEMA, "header_rows": 2}),
        ([["a", SECRET, SECRET], *ROWS], {}),
        ([["a", SECRET, "b"], [1, "1,5", 1], [2, "1.5", 2]], {}),
        ([["id", "pim", "amount"], *ROWS, [4, SECRET, 4.5]], {"schema": "pim int"}),
    ],
)
def test_no_message_quotes_a_masked_cell(tmp_path, kind, rows, options):
    path = save(tmp_path, kind, rows)
    assert SECRET in all_that_is_said(path, **options)
    said = all_that_is_said(path, **options, **MASKED)
    assert said
    assert SECRET not in said


@pytest.mark.parametrize("policy", [EXCLUDED, MASKED])
def test_an_uneven_line_is_named_but_not_quoted(tmp_path, policy):
    said = all_that_is_said(save(tmp_path, "csv", [HEADER, *ROWS, [4, "x", SECRET, 4.5], *ROWS]), **policy)
    assert ("row 5 (cells not shown" in said, SECRET in said) == (True, False)


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
def test_other_columns_are_still_quoted(tmp_path, kind):
    said = all_that_is_said(save(tmp_path, kind, [HEADER, *ROWS, [4, SECRET, "much"], *ROWS]), schema=SCHEMA, **MASKED)
    assert ("'much' is not a number" in said, "Column 'pin'" in said, SECRET in said) == (True, True, False)


def test_a_librarys_own_words_are_left_out(tmp_path):
    path = save(tmp_path, "xlsx", [HEADER, *ROWS])
    rewrite_sheet(path, lambda sheet: sheet.replace(b"<v>22<", f"<v>{SECRET}<".encode()))
    assert "float" in all_that_is_said(path)
    assert "float" not in all_that_is_said(path, **MASKED)
