"""A file gives the same rows, warnings and errors wherever it is cut into parts."""

import gzip
import os
from contextlib import contextmanager
from datetime import date
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gss_assets.environment import Environment
from gss_assets.errors import InputError, LoadError, TransientError
from gss_assets.model.files import FileSource, ReadOptions
from gss_assets.sources.files.folders.versions import latest_version
from gss_assets.sources.files.reader import read_path
from gss_assets_tests.support.files import aged, read, warnings_of
from gss_assets_tests.support.generated_text import generated, packed


@contextmanager
def in_tiny_parts(seed=0):
    """Arrow splits whatever it can, which a small file otherwise leaves to the csv module."""
    chance = Random(seed)
    sizes = {
        "content._BLOCK_BYTES": chance.randint(20, 99),
        "delimited.splitter._SHORTEST_STRETCH": chance.randint(1, 60),
        "delimited.splitter._LONGEST_STRETCH": chance.randint(60, 200),
        "delimited.splitter._SHORTEST_FOR_ARROW": 0,
        "delimited.reader._PART_CELLS": chance.randint(1, 30),
        "delimited.reader._WIDE_PART_ROWS": 0,
        "cells.shelf._MEMORY_BYTES": chance.randrange(200),
        "cells.row_set._WINDOW_ROWS": chance.randint(1, 12),
        "parquet.reader._BATCH_ROWS": 2,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, size in sizes.items():
            patch.setattr(f"gss_assets.sources.files.{name}", size)
        patch.setattr("gss_assets.decoding._SAMPLE_BYTES", 2048)
        yield


@pytest.fixture
def tiny_parts():
    with in_tiny_parts():
        yield


@pytest.fixture
def save(tmp_path):
    def save(content, name="t.csv"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            pq.write_table(pa.table(content), path, row_group_size=3)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def outcome(path, options):
    data = read_path(path, ReadOptions.of(options))
    try:
        return data.table.to_pydict(), data.table.schema, data.warnings
    except InputError as error:
        return type(error), str(error)


def test_a_generated_file_reads_the_same_in_tiny_parts_as_in_one(save):
    refused = most_batches = 0
    for seed in range(120):
        content, options, values = generated(seed, most_rows=16)
        whole = outcome(path := save(content), options)
        assert values is None or whole[0] == values, f"seed {seed}"
        with in_tiny_parts(seed):
            save(packed(content, seed) if seed % 2 else content)
            assert outcome(path, options) == whole, f"seed {seed}"
            if values and seed < 10:
                most_batches = max(most_batches, len(list(read_path(path, ReadOptions.of(options)).rows())))
        refused += isinstance(whole[0], type)
    assert 20 < refused < 80
    assert most_batches > 3


@pytest.mark.parametrize(
    ("early", "late", "kind", "first"),
    [
        ("1.234", "1.234,5", "double", 1234),
        ("1.234", "0.5", "double", 1.234),
        ("03/04/2026", "13/04/2026", "date", date(2026, 4, 3)),
        ("03/04/2026", "04/13/2026", None, date(2026, 3, 4)),
        ("7", "007", None, "7"),
        ("7", "siete", None, "7"),
    ],
)
def test_the_last_row_settles_how_the_first_is_read(save, tiny_parts, early, late, kind, first):
    path = save("k;v\n" + f"x;{early}\n" * 40 + f"x;{late}\n")
    assert read(path, schema=kind and f"v {kind}", skip_footer=0)["v"][:40] == [first] * 40


@pytest.mark.parametrize(
    ("early", "late", "kind", "message"),
    [
        ("1,5", "1.5", "double", r"B42: '1.5' is written with a decimal point.*\n  Write"),
        ("13/04/2026", "04/13/2026", "date", "B42: '04/13/2026' is written with the month first"),
        ("2026-04-03 10:00", "2026-04-03 10:00Z", "timestamp", r"(?s)B2: .* has no UTC offset.*and 35 more"),
        ("1,5", "uno", "int", r"\(int\):\n  B42: 'uno' is not a number\n  Correct"),
        ("1", "1;2", "int", "row 42 .* has 3 fields"),
        ("1", '"1', "int", "quoted value in row 42"),
    ],
)
def test_a_late_fault_names_its_cell_before_any_row_is_given(save, tiny_parts, early, late, kind, message):
    data = read_path(save("k;v\n" + f"x;{early}\n" * 40 + f"x;{late}\n"), ReadOptions(schema=f"v {kind}"))
    with pytest.raises(InputError, match=message):
        data.rows()


def test_a_late_byte_settles_the_encoding(save, tiny_parts):
    path = save(b"k;v\n" + b"x;una caja grande de madera\n" * 99 + "x;ñu\n".encode("cp1252"))
    assert (read(path)["v"][-1], "Windows-1252" in warnings_of(path)) == ("ñu", True)
    with pytest.raises(InputError, match="line 101 is not utf-8"):
        read(path, encoding="utf-8")


def test_a_quote_left_open_is_refused_before_it_swallows_the_file(save, tiny_parts, monkeypatch):
    monkeypatch.setattr("gss_assets.sources.files.delimited.splitter._LONGEST_ROW", 256)
    assert read(save(f'k,v\nx,"{"y" * 250}"\nx,z\n'))["v"] == ["y" * 250, "z"]
    with pytest.raises(InputError, match="row 3 does not end within the limit"):
        read(save('k,v\nx,1\nx,"2\n' + "x,3\n" * 99))


def test_a_disk_that_takes_nothing_names_the_setting(save, tiny_parts, monkeypatch):
    monkeypatch.setenv("GSS_STAGING_DIR", str(save("", "file") / "under"))
    with pytest.raises(LoadError, match="GSS_STAGING_DIR"):
        read(save("k,v\n" + "x,1\n" * 99))


@pytest.mark.parametrize("when", ["before the first row", "after it"])
@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t/a.parquet"])
def test_a_file_that_changes_after_it_was_hashed_is_a_passing_failure(save, tiny_parts, tmp_path, name, when):
    def write(last):
        return aged(save("k\n" + "1\n" * 40 + last if name == "t.csv" else {"k": [*"123456", last]}, name), len(last))

    write("7")
    data = read_path(tmp_path / name.partition("/")[0], ReadOptions())
    assert data.rows().read_all() == data.rows().read_all()
    rows = data.rows()
    rows.read_next_batch()
    write("88")
    with pytest.raises(TransientError, match="changed while"):
        (rows if when == "after it" else data.rows()).read_all()


def test_a_change_that_keeps_the_size_and_the_time_is_noticed_and_so_is_removal(save):
    data, before = read_path(path := save("k\n1\n"), ReadOptions()), path.stat()
    os.utime(save("k\n2\n"), ns=(before.st_atime_ns, before.st_mtime_ns))
    for _ in ("changed", "removed"):
        with pytest.raises(TransientError):
            data.rows()
        path.unlink(missing_ok=True)


@pytest.mark.parametrize(
    ("name", "text"), [("t.tsv.gz", "k\tv\nx\t1\n"), ("t.CSV.GZ", "k,v\nx,1\n"), ("t.ndjson.gz", '{"k": "x", "v": 1}')]
)
def test_gzip_is_read_in_any_number_of_members(save, name, text):
    assert read(save(packed(text.encode(), 5), name)) == read(save(text, name)) == {"k": ["x"], "v": [1]}


@pytest.mark.parametrize("name", ["t.csv.gz", "t.ndjson.gz"])
def test_gzip_that_is_cut_or_damaged_gives_no_rows(save, name):
    whole = gzip.compress(b"k\n1\n" if "csv" in name else b'{"k": 1}\n')
    for content in [*(whole[:end] for end in range(1, len(whole))), whole + whole[:5], whole[:-5] + b"12345"]:
        with pytest.raises(InputError, match=f"{name} is corrupt or was not copied whole"):
            read(save(content, name))


def test_gzip_without_its_end_is_arriving_for_a_minute(save, tmp_path, monkeypatch):
    monkeypatch.setenv("GSS_FILES_ROOT", str(tmp_path))
    monkeypatch.setenv("GSS_FILE_SETTLE_SECONDS", "0")
    whole = gzip.compress(b"k\n1\n")
    save(whole, "dev/t/v1.csv.gz")
    cut = save(whole[:-3], "dev/t/v2.csv.gz")
    assert latest_version(Environment.from_settings(), FileSource(file="t")).name == "v1.csv.gz"
    aged(cut)
    assert latest_version(Environment.from_settings(), FileSource(file="t")).name == "v2.csv.gz"


@pytest.mark.parametrize(("setting", "limit"), [("GSS_FILE_MAX_MB", "0.01"), ("GSS_FILE_MAX_CELLS", "5000")])
def test_the_limits_count_what_is_unpacked(save, monkeypatch, setting, limit):
    monkeypatch.setenv(setting, limit)
    with pytest.raises(InputError, match=setting):
        read(save(gzip.compress(b"k\n" + b"1\n" * 9000), "t.csv.gz"))


def test_parquet_parts_stream_as_one_table(save, tiny_parts, tmp_path):
    save({"a": [1, 2, 3, 4, 5], "b": [None] * 5}, "t/k=x/0.parquet")
    save({"a": pa.array([], pa.int64())}, "t/k=y/0.parquet")
    save({"c": [{"d": 1}], "b": ["late"]}, "t/k=z/0.parquet")
    assert max(map(len, read_path(tmp_path / "t", ReadOptions()).rows())) == 2
    assert read(tmp_path / "t") == {
        "a": [1, 2, 3, 4, 5, None],
        "b": [*[None] * 5, "late"],
        "k": [*"xxxxxz"],
        "c": [*[None] * 5, {"d": 1}],
    }
    assert read(tmp_path / "t", schema="k string") == {"k": [*"xxxxxz"]}
    assert read(tmp_path / "t/k=y/0.parquet", schema="a date") == {"a": []}


def test_parquet_text_is_settled_and_blamed_across_row_groups(save, tiny_parts):
    assert read(save({"a": ["1.234"] * 8 + ["0,5"]}, "t.parquet"), schema="a double")["a"] == [1234] * 8 + [0.5]
    with pytest.raises(InputError, match="row 9: 'x' is not a number"):
        read(save({"a": pa.array(["1"] * 8 + ["x"]).dictionary_encode()}, "t.parquet"), schema="a int")
