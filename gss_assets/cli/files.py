"""`gss read`."""

import csv
import io
from collections.abc import Iterable
from typing import Any, get_args

import click
import pyarrow as pa
import pyarrow.compute as pc

from gss_assets.cli.terminal import warn
from gss_assets.errors import InputError
from gss_assets.model.files import Format, ReadOptions
from gss_assets.sources.files.cells.values import spell_schema
from gss_assets.sources.files.parquet.retyping import refuse_unspellable
from gss_assets.sources.files.reader import read_path

_PRINTED_ROWS = 10_000


@click.command()
@click.argument("file")
@click.option("--schema", help='Columns and types, such as "cuenta string, importe decimal(18,2)".')
@click.option("--locale", help="Settles 03/04/2026 and 1.234. For example es-AR.")
@click.option("--sheet", help="A sheet's name, or its position from 0.")
@click.option("--format", type=click.Choice(get_args(Format)), help="By default, taken from the file.")
@click.option("--infer-types/--no-infer-types", default=True, help="Without inference every column is text.")
@click.option("--null-values", multiple=True, help="A cell text that means no value. May be repeated.")
@click.option("--header/--no-header", default=True, help="Whether a row holds the column names.")
@click.option("--header-row", type=int, help="The row of the column names, from 1.")
@click.option("--header-rows", type=int, help="How many rows the header takes.")
@click.option("--skip-rows", type=int, help="Rows to leave out under the header.")
@click.option("--skip-footer", type=int, help="Rows to leave out at the end.")
@click.option("--totals", type=click.Choice(["drop", "keep"]), help="What to do with rows of totals.")
@click.option("--merged", type=click.Choice(["repeat", "first"]), help="Which rows get a merged cell's value.")
@click.option("--delimiter", help="The field separator.")
@click.option("--encoding", help="The text encoding.")
@click.option("--quote", help="The quote character, or '' for none.")
@click.option("--escape", help="The character before a quote inside a quoted field.")
@click.option("--ragged", is_flag=True, help="Lines may leave out their last, empty fields.")
@click.option("--types", is_flag=True, help="Print the columns and their types as a schema, in place of the rows.")
def read(file: str, types: bool, **given: Any) -> None:
    """Print, as CSV, what a load would read from FILE.

    Each option is the contract setting of the same name. Warnings go to standard error.
    """
    data = read_path(file, ReadOptions.of(given))
    rows = data.rows()
    warn(*data.warnings)
    if types:
        click.echo(spell_schema(rows.schema).encode())
        return
    names = rows.schema.names
    header = [names]
    for batch in rows:
        for name, values in zip(names, batch.columns, strict=True):
            refuse_unspellable(file, name, values)
        for start in range(0, batch.num_rows, _PRINTED_ROWS):
            columns = batch.slice(start, _PRINTED_ROWS).columns
            _print_rows([*header, *zip(*map(_printable, names, columns), strict=True)])
            header = []
    _print_rows(header)


def _print_rows(rows: Iterable[Iterable[object]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    # As bytes, so that the output is UTF-8 under any locale.
    click.echo(text.getvalue().encode(), nl=False)


def _printable(name: str, values: pa.Array) -> Any:
    if pa.types.is_decimal(values.type):
        return [None if value is None else f"{value:f}" for value in values.to_pylist()]
    try:
        if pa.types.is_temporal(values.type) or pa.types.is_boolean(values.type):
            return pc.replace_substring_regex(values.cast(pa.string()), r"\.0+(\D|$)", r"\1").to_pylist()
        return values.to_pylist()
    # A KeyError is an unknown time zone.
    except (OverflowError, ValueError, KeyError) as error:
        raise InputError(
            f"Column {name!r} ({values.type}) holds a value that cannot be printed ({error}). "
            "Correct it, or name the other columns in --schema."
        ) from error
