"""What a contract says about files: where they are, how to read them, and which dates to repair."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveInt, ValidationError

from gss_assets.errors import InputError
from gss_assets.model.column_policy import ColumnPolicy
from gss_assets.model.columns import name_key, parse_schema
from gss_assets.model.locales import conventions
from gss_assets.model.spec import FolderName, Name, Spec, accepted_by


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise InputError(f"{name!r} is not a text encoding. Usual ones are utf-8, utf-16 and windows-1252.") from None
    return name


def _delimiter(text: str) -> str:
    if text in ("tab", "\\t"):
        return "\t"
    if not text or "\n" in text or "\r" in text:
        raise InputError(f"{text!r} cannot separate fields. Write the separator in quotes, such as ';', or write tab.")
    return text


def _cutoff(value: object) -> object:
    """Pydantic would take a number for seconds since 1970."""
    if value == "spark" or isinstance(value, date):
        return value
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise InputError(f'{value!r} is not a cutoff_date. Write spark, or a day such as "1900-01-01".') from None


Format = Literal["excel", "xlsx", "xlsm", "xls", "csv", "tsv", "txt", "tab", "delimited", "parquet", "json", "ndjson"]


class ReadOptions(Spec):
    format: Format | None = None
    """By default, taken from the file's extension."""
    sheet: int | str | None = None
    """A sheet's name, or its position from 0."""
    locale: Annotated[str, accepted_by(conventions)] | None = None
    """Settles what a column cannot, such as 03/04/2026 or 1.234. For example es-AR."""
    columns: Annotated[str, accepted_by(parse_schema)] | None = Field(default=None, alias="schema")
    """Columns and types, such as "cuenta string, importe decimal(18,2)"."""
    infer_types: bool = True
    """Without a schema, false reads every column as text."""
    null_values: tuple[str, ...] = ()
    """Cell texts that mean "no value", such as n/a or #N/A."""
    header: bool = True
    """False when no row holds column names."""
    header_row: PositiveInt | None = None
    """The row that holds the column names, from 1. By default it is found."""
    header_rows: PositiveInt = 1
    """How many rows the header takes. Their names are joined with a space."""
    skip_rows: NonNegativeInt | None = None
    """Rows to leave out under the header, such as a row of units. 0 says that the first one is data."""
    skip_footer: NonNegativeInt | None = None
    """Rows to leave out at the end, empty ones aside. 0 says that the last one is data."""
    totals: Literal["drop", "keep"] | None = None
    """What to do with rows of totals and subtotals. By default they are an error."""
    merged: Literal["repeat", "first"] | None = None
    """Whether a cell merged over several rows counts in each or in the first. By default only text and dates repeat."""
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = None
    """By default it is found."""
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    """By default UTF-8, UTF-16 or Windows-1252, whichever the bytes are."""
    quote: str = Field(default='"', max_length=1)
    """Empty when quotes are ordinary characters."""
    escape: str | None = Field(default=None, min_length=1, max_length=1)
    """The character before a quote inside a quoted field. By default the quote is doubled."""
    ragged: bool = False
    """True when lines may leave out their last, empty fields."""

    @classmethod
    def of(cls, given: Mapping[str, object]) -> Self:
        """From a command's or a function's arguments, where None means the default."""
        try:
            return cls.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"{problem['loc'][0]}: {problem['msg'].removeprefix('Value error, ')}") from None


class FileSource(ReadOptions, ColumnPolicy):
    file: FolderName
    """A folder, one file, or a pattern such as drop/sales_*.csv, under GSS_FILES_ROOT/ENV."""
    load: Literal["latest", "each"] = "latest"
    """`latest` reads the file whose name sorts last. `each` loads every file once, and adds `source_file`."""

    @property
    def origin(self) -> str:
        return f"`{self.file}`"


class DataflowSource(Spec):
    staging: Name
    """Path or URL of the staging lakehouse."""
    dataflow_id: Name
    entity: Name

    @property
    def origin(self) -> str:
        return f"`{self.entity}`"


class ExcelExport(Spec):
    excel: FolderName
    """The folder, under GSS_FILES_ROOT/ENV, that gets a new workbook after each load."""


class DateFix(Spec):
    enabled: bool = True
    columns: tuple[Name, ...] = Field(min_length=1)
    cutoff_date: Annotated[Literal["spark"] | date, BeforeValidator(_cutoff)] = "spark"
    """Values on or before this day are changed. `spark` takes only those that Spark 3 rejects."""
    action: Literal["NULL", "CLAMP", "FAIL"] = "NULL"

    def among(self, names: Iterable[str]) -> "DateFix | None":
        """For rows that have only those columns."""
        columns = tuple(filter(self.covers, names))
        return self.model_copy(update={"columns": columns}) if columns else None

    def covers(self, column: str) -> bool:
        return self.enabled and name_key(column) in map(name_key, self.columns)
