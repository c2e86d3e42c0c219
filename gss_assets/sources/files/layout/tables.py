"""From a grid to a typed table, or to one error that names the first bad cells of every column."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from gss_assets.model.columns import Column
from gss_assets.model.files import ReadOptions
from gss_assets.model.locales import conventions
from gss_assets.sources.files.cells.bad_cells import BadCells, ColumnContext
from gss_assets.sources.files.cells.grid import Cells, ChosenCells, Grid, GridColumn, cell_name, column_letters
from gss_assets.sources.files.cells.null_values import with_nulls_marked, without_null_values
from gss_assets.sources.files.cells.row_set import RowSet
from gss_assets.sources.files.cells.shelf import Shelf
from gss_assets.sources.files.cells.values import arrow_type, convert_column, describe_bad_cells, infer_column
from gss_assets.sources.files.cells.whole_column import Values, nulls, stream_of_columns
from gss_assets.sources.files.errors import ConversionError, UnreadableFile
from gss_assets.sources.files.layout.body import find_data_rows
from gss_assets.sources.files.layout.header import Header, declared_columns, find_header, refuse_repeated_names
from gss_assets.sources.files.reading import Reading, declared_schema
from gss_assets.sources.files.secrecy import Secrecy


class _OutputColumn(NamedTuple):
    """A column of the result. Without a declaration its type is inferred."""

    name: str
    position: int
    declared: Column | None


def read_grid(grid: Grid, options: ReadOptions) -> Reading:
    """The grid's table. Every cell has been checked by the time that it returns."""
    if not (rows := grid.filled_rows):
        raise UnreadableFile(f"{grid.place} is empty: it has no header and no rows. Export it again.")
    schema, secrecy, written = declared_schema(options), Secrecy.of(options), grid.columns
    grid = replace(
        grid, columns=[_changed(each, with_nulls_marked, options) for each in written], has_secrets=bool(secrecy)
    )
    from_workbook = grid.field_counts is None
    context = ColumnContext(
        conventions(options.locale),
        grid.epoch_1904,
        from_workbook,
        list(grid.warnings),
        shelf=Shelf(in_memory=from_workbook),
    )
    header = find_header(grid, options, schema)
    context.warnings.extend(header.warnings)
    wanted = _select_declared(grid, header, schema, secrecy) if schema else None
    if wanted and header.names:
        rows = _without_side_rows(grid, rows, header, [column.position for column in wanted], context)
    rows = find_data_rows(grid, rows, header, options, context)
    wanted = wanted or _select_all(grid, header, rows, options)
    names = [column.name for column in wanted]
    known = [*names, *header.names.values()]
    columns, failures = [], []
    for name, position, declared in wanted:
        cells = ChosenCells(_changed(written[position], without_null_values, options), rows)
        is_secret = secrecy.hides(name, known) or secrecy.hides(header.names.get(position, name), known)
        own = replace(context, warnings=[], is_secret=is_secret)
        # If the header is a row of data, a column's name is one of its cells.
        label = column_letters(position) if not schema and secrecy.hides_all(known) else repr(name)
        try:
            columns.append(_unread(cells, declared) if secrecy.excludes(name) else _read(cells, declared, own))
        except BadCells as bad:
            places = [cell_name(row, position) for row in rows.at(bad.positions).tolist()]
            failures.append(describe_bad_cells(label, declared, None if own.is_secret else cells, bad, places))
        context.warnings.extend(f"column {label} {warning}" for warning in own.warnings)
    if failures:
        raise ConversionError("\n".join([f"{grid.place} has cells that cannot be read.", *failures]))
    return Reading(stream_of_columns(names, columns), tuple(f"{grid.place}: {warning}" for warning in context.warnings))


def _read(cells: ChosenCells, declared: Column | None, context: ColumnContext) -> Values:
    return convert_column(cells, declared, context) if declared else infer_column(cells, context)


def _unread(cells: ChosenCells, declared: Column | None) -> Values:
    lengths = [int(chosen.sum()) for _, _, chosen in cells.column.spans(cells.rows)]
    return nulls(arrow_type(declared) if declared else pa.string(), lengths or [0])


def _without_side_rows(grid: Grid, rows: RowSet, header: Header, read: list[int], context: ColumnContext) -> RowSet:
    """The rows that reach the table. Notes or a longer table past an empty column would add rows of nulls."""
    empty = [at for at, column in enumerate(grid.columns) if column.filled.last < header.first_row]
    first = max((at + 1 for at in empty if at < min(read)), default=0)
    end = min((at for at in empty if at > max(read)), default=len(grid.columns))
    beside = rows.since(header.last_row + 1) - RowSet.union(column.filled for column in grid.columns[first:end])
    if beside:
        context.warnings.append(f"rows with cells only beside the table left out, from row {beside.first + 1}.")
    return rows - beside


def _changed(column: GridColumn, change: Callable[[Cells, ReadOptions], Cells], options: ReadOptions) -> GridColumn:
    return replace(column, load=lambda part: change(column.load(part), options)) if options.null_values else column


def _select_declared(grid: Grid, header: Header, schema: Sequence[Column], secrecy: Secrecy) -> list[_OutputColumn]:
    positions = (
        declared_columns(grid.place, header.names, schema, may_be_secret=secrecy.hides_all(header.names.values()))
        if header.names
        else _by_position(grid, schema)
    )
    return [_OutputColumn(column.name, position, column) for column, position in zip(schema, positions, strict=True)]


def _by_position(grid: Grid, schema: Sequence[Column]) -> list[int]:
    used = _span(grid)
    first = used[0] if len(used) == len(schema) else 0
    if used[-1] >= first + len(schema) or len(grid.columns) < len(schema):
        raise ConversionError(
            f"{grid.place} has {len(used)} columns, and `schema` has {len(schema)}. "
            "Without a header they match by position, so declare them all."
        )
    return list(range(first, first + len(schema)))


def _span(grid: Grid) -> range:
    used = [position for position, column in enumerate(grid.columns) if column.filled]
    return range(used[0] if grid.field_counts is None else 0, used[-1] + 1)


def _select_all(grid: Grid, header: Header, rows: RowSet, options: ReadOptions) -> list[_OutputColumn]:
    used = [
        position
        for position in _span(grid)
        if not options.header or position in header.names or grid.columns[position].filled & rows
    ]
    names = {position: header.names.get(position, f"column_{position - used[0] + 1}") for position in used}
    refuse_repeated_names(grid.place, names, may_be_secret=Secrecy.of(options).hides_all(names.values()))
    return [
        _OutputColumn(name, at, None if options.infer_types else Column(name, "string")) for at, name in names.items()
    ]
