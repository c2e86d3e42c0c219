"""What a contract says about files: where they are, how to read them, and which dates to repair."""

from datetime import date
from typing import Literal

from pydantic import Field

from gss_assets.model.spec import FolderName, Name, Spec


class ReadOptions(Spec):
    format: Literal["excel", "xlsx", "xls", "csv", "tsv", "txt", "tab", "delimited", "parquet"] | None = None
    """By default, taken from the file's extension."""
    sheet: int | str | None = None
    """A sheet's name, or its position from 0."""
    locale: str | None = None
    """Settles what a column cannot, such as 03/04/2026 or 1.234. For example es-AR."""
    columns: str | None = Field(default=None, alias="schema")
    """Columns and types, such as "cuenta string, importe decimal(18,2)"."""


class FileSource(ReadOptions):
    file: FolderName
    """The folder of versions, under GSS_FILES_ROOT/ENV."""


class DataflowSource(Spec):
    staging: Name
    """Path or URL of the staging lakehouse."""
    dataflow_id: Name
    entity: Name


class ExcelExport(Spec):
    excel: FolderName
    """The folder, under GSS_FILES_ROOT/ENV, that gets a new workbook after each load."""


class DateFix(Spec):
    enabled: bool = True
    columns: tuple[Name, ...] = Field(min_length=1)
    cutoff_date: Literal["spark"] | date = "spark"
    """Values on or before this day are changed. `spark` takes only those that Spark 3 rejects."""
    action: Literal["NULL", "CLAMP", "FAIL"] = "NULL"
