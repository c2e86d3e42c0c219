"""Workbooks, text files and dataflow staging folders, as their producers write them."""

import json
import os
import time
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from gss_assets.model.files import ReadOptions
from gss_assets.sources.files.reader import read_file, read_path


def workbook(path, rows, edit=None):
    """`edit` gets the first sheet before the workbook is saved."""
    book = openpyxl.Workbook()
    book.active.title = "Hoja1"
    for row in rows:
        book.active.append(row)
    if edit:
        edit(book.active)
    path.parent.mkdir(parents=True, exist_ok=True)
    book.save(path)
    return path


def rewrite_sheet(path, change, part="sheet1.xml"):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, change(content) if name.endswith(part) else content)
    return path


def aged(path, seconds=600):
    os.utime(path, (time.time() - seconds,) * 2)
    return path


def read(path, **options):
    return read_file(path, ReadOptions(**options)).to_pydict()


def warnings_of(path, **options):
    data = read_path(path, ReadOptions(**options))
    data.rows().read_all()
    return " ".join(data.warnings)


def escaped(name):
    return "".join(char if char.isascii() and char.isalnum() else f"_{ord(char):04X}" for char in name)


def stage(staging, dataflow_id, prefix, entity, attributes, columns, *, day=1, delta=True, names_prefix=True):
    """One refresh of a dataflow with one entity. Returns the snapshot's folder."""
    from deltalake import write_deltalake

    model = {
        "modifiedTime": f"2026-03-{day:02}T10:00:25.1234567+00:00",
        "culture": "en-US",
        "entities": [
            {
                "name": entity,
                "attributes": [{"name": name, "dataType": kind} for name, kind in attributes.items()],
                "partitions": [{"name": f"{entity}.parquet"}],
            },
            {"$type": "ReferenceEntity", "name": "Borrowed"},
        ],
    } | ({"ppdf:sqlPrefix": prefix} if names_prefix else {})
    models = staging / "Files" / f"models${escaped(dataflow_id)}"
    models.mkdir(parents=True, exist_ok=True)
    (models / f"{prefix}.json").write_text(json.dumps(model, indent=2))
    folder = staging / "Tables" / f"{prefix}_{escaped(entity + '.parquet')}"
    folder.mkdir(parents=True)
    table = pa.table({f"Column{number}": values for number, values in enumerate(columns, start=1)})
    if delta:
        write_deltalake(folder, table)
    else:
        pq.write_table(table, folder / "part-0.parquet")
    return folder
