import hashlib
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from decimal import Decimal
from types import SimpleNamespace

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gss_assets.environment import Environment
from gss_assets.errors import InputError, LoadError
from gss_assets.model.files import FileSource
from gss_assets.sources.files.folders.versions import latest_version
from gss_assets.sources.files.reader import read_source
from gss_assets.sources.files.workbooks.writer import write_version
from gss_assets_tests.support.files import aged, read, workbook

SOURCE = FileSource(file="caja")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GSS_FILES_ROOT", str(tmp_path))
    monkeypatch.setenv("GSS_FILE_SETTLE_SECONDS", "0.05")
    (tmp_path / "dev/caja").mkdir(parents=True)
    return tmp_path / "dev/caja"


def test_the_latest_is_by_natural_order_and_never_a_lock_or_hidden_file(folder):
    for name in ("p_v9.xlsx", "P v10.XLSX", "p.xlsx", "~$p_v11.xlsx", ".p_v12.xlsx", "p_v13.xlsx.part", "readme.txt"):
        workbook(folder / name, [["name"], [name]])
    digest = hashlib.sha256((folder / "P v10.XLSX").read_bytes()).hexdigest()
    assert latest_version(Environment.from_settings(), SOURCE).content_hash() == digest
    assert read_source(Environment.from_settings(), SOURCE).lineage == f"P v10.XLSX sha256:{digest}"


def test_a_workbook_with_macros_is_a_version_like_any_other(folder):
    book = openpyxl.load_workbook(workbook(folder / "v1.xlsx", [["code"], ["007"]]), keep_vba=True)
    book.vba_archive.writestr("xl/vbaProject.bin", b"macros")
    book.active["A2"] = "008"
    book.save(folder / "v2.XLSM")
    book.vba_archive.close()
    with zipfile.ZipFile(folder / "v2.XLSM") as archive:
        assert b"macroEnabled" in archive.read("[Content_Types].xml")
    assert read_source(Environment.from_settings(), FileSource(file="caja", format="excel")).table.to_pydict() == {
        "code": ["008"]
    }


def test_a_binary_workbook_is_a_version_only_where_there_is_no_other(folder):
    workbook(folder / "p_v2.xlsb", [["a"], [2]])
    assert latest_version(Environment.from_settings(), SOURCE).name == "p_v2.xlsb"
    workbook(folder / "p_v1.xlsx", [["a"], [1]])
    assert latest_version(Environment.from_settings(), SOURCE).name == "p_v1.xlsx"


@pytest.mark.parametrize("name", ["p_v2.xlsx._COPYING_", "p_v2.xlsx.part1", "p_v2.XLSX~"])
def test_what_a_copying_tool_leaves_is_no_version(folder, name):
    (folder / name).write_bytes(workbook(folder / "p_v1.xlsx", [["a"], [1]]).read_bytes())
    assert latest_version(Environment.from_settings(), SOURCE).name == "p_v1.xlsx"


@pytest.mark.parametrize(
    ("name", "warnings"), [("p_v3.xlsb", 1), ("p_v3.csv", 1), ("p_v2.csv", 0), ("p_v1.ods", 0), ("readme.txt", 0)]
)
def test_a_later_version_in_another_format_gives_a_warning(folder, name, warnings):
    workbook(folder / "p_v2.xlsx", [["a"], [1]])
    (folder / name).write_text("a\n2\n")
    data = read_source(Environment.from_settings(), FileSource(file="caja", format="excel"))
    assert data.table.to_pydict() == {"a": [1]}
    assert [name in warning for warning in data.warnings] == [True] * warnings


def test_a_missing_file_names_the_folder(folder):
    assert latest_version(Environment.from_settings(), SOURCE) is None
    with pytest.raises(InputError, match=r"no data file in .*caja"):
        read_source(Environment.from_settings(), SOURCE)


def test_a_half_copied_workbook_is_passed_over_and_later_reported(folder):
    (folder / "v2.xlsx").write_bytes(workbook(folder / "v1.xlsx", [["a"], [1]]).read_bytes()[:900])
    assert read_source(Environment.from_settings(), SOURCE).warnings == (
        "v2.xlsx is still being written, so v1.xlsx was read.",
    )
    aged(folder / "v2.xlsx")
    with pytest.raises(InputError, match=r"v2\.xlsx is corrupt"):
        read_source(Environment.from_settings(), SOURCE).rows()


def test_a_text_file_is_passed_over_while_it_grows_and_picked_once_it_rests(folder, monkeypatch):
    (folder / "v1.csv").write_text("a\n1\n")
    with (folder / "v2.csv").open("w") as file:
        print("a\n2", file=file, flush=True)
        with monkeypatch.context() as during_the_wait:
            # Not time.sleep itself: a thread that an earlier Spark test left would write to the file too.
            clock = SimpleNamespace(time=time.time, sleep=lambda _: print("3", file=file, flush=True))
            during_the_wait.setattr("gss_assets.sources.files.folders.arrival.time", clock)
            assert latest_version(Environment.from_settings(), SOURCE).name == "v1.csv"
        # A writer that has only paused looks finished.
        assert latest_version(Environment.from_settings(), SOURCE).name == "v2.csv"


def test_part_files_are_one_table(folder):
    for part in (0, 1):
        pq.write_table(pa.table({"a": [part]}), folder / f"part-0000{part}.snappy.parquet")
    assert read_source(Environment.from_settings(), SOURCE).table["a"].to_pylist() == [0, 1]


def test_finding_the_latest_loads_no_reader():
    code = "import sys, gss_assets.sources.files.folders.versions; assert 'pandas' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_written_workbook_reads_back_with_every_value(folder):
    columns = {
        "text": ["=1+1", "#N/A", "a\x01_x0041_b"],
        "long": [2**63 - 1, 1, None],
        "exact": [Decimal("1234567890123456.01"), Decimal("1.50"), None],
        "money": [Decimal("12.50"), Decimal("-0.01"), None],
        "ratio": [0.1 + 0.2, 1e-9, None],
        "day": [date(1753, 1, 1), date(2026, 4, 3), None],
        "at": [datetime(2026, 4, 3, 1, 2, 3), datetime(2026, 4, 3, 1, 2, 3, 123000), None],
    }
    schema = "text string, long long, exact decimal(18,2), money decimal(9,2), ratio double, day date, at timestamp"
    assert read(write_version(Environment.from_settings(), pa.table(columns), "caja"), schema=schema) == columns


def test_writers_at_once_each_get_a_version(folder):
    workbook(folder / "caja_v9.xlsx", [["a"], [0]])
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(
                lambda number: write_version(Environment.from_settings(), pa.table({"a": [number]}), "caja"), (1, 2, 3)
            )
        )
    assert sorted(read(path)["a"][0] for path in folder.iterdir()) == [0, 1, 2, 3]
    assert latest_version(Environment.from_settings(), SOURCE).name == "caja_v12.xlsx"


@pytest.mark.parametrize(("values", "message"), [(pa.nulls(1_048_576), "a sheet holds"), (["x" * 40_000], "Cell A2")])
def test_what_excel_cannot_hold_is_refused_and_nothing_is_written(folder, values, message):
    with pytest.raises(LoadError, match=message):
        write_version(Environment.from_settings(), pa.table({"a": values}), "caja")
    assert not list(folder.iterdir())
