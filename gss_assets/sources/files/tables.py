"""From a grid to a typed table, or to one error that names the first bad cells of every column."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gss_assets.model.columns import Column, parse_schema
from gss_assets.model.files import ReadOptions
from gss_assets.model.locales import conventions
from gss_assets.sources.files.bad_cells import BadCells, ColumnContext
from gss_assets.sources.files.body import find_data_rows
from gss_assets.sources.files.errors import ConversionError, UnreadableFile
from gss_assets.sources.files.grid import CellKind, Cells, Grid, Mask, Positions, cell_name, excerpt, to_mask
from gss_assets.sources.files.header import Header, declared_columns, find_header, refuse_repeated_names
from gss_assets.sources.files.values import convert_cells, infer_column

_CELLS_SHOWN = 5


class Reading(NamedTuple):
    table: pa.Table
    warnings: tuple[str, ...] = ()


class _OutputColumn(NamedTuple):
    """A column of the result. Without a declaration its type is inferred."""

    name: str
    position: int
    declared: Column | None


def declared_schema(options: ReadOptions) -> tuple[Column, ...]:
    return parse_schema(options.columns) if options.columns else ()


def read_grid(grid: Grid, options: ReadOptions) -> Reading:
    rows = grid.filled_rows()
    if not len(rows):
        raise UnreadableFile(f"{grid.place} is empty: it has no header and no rows. Export it again.")
    schema, grid = declared_schema(options), _with_nulls_marked(grid, options)
    from_workbook = grid.field_counts is None
    context = ColumnContext(conventions(options.locale), grid.epoch_1904, from_workbook, list(grid.warnings))
    header = find_header(grid, rows, options, schema)
    context.warnings.extend(header.warnings)
    wanted = _select_declared(grid, header, schema) if schema else None
    if wanted and header.names:
        rows = _without_side_rows(grid, rows, header, [column.position for column in wanted], context)
    rows = find_data_rows(grid, rows, header, options, context)
    arrays, failures = {}, []
    for column in wanted or _select_all(grid, header, rows, options):
        cells = without_null_values(grid.columns[column.position].take(rows), options)
        own = replace(context, warnings=[])
        try:
            arrays[column.name] = (
                convert_cells(cells, column.declared, own) if column.declared else infer_column(cells, own)
            )
        except BadCells as bad:
            names = (cell_name(int(rows[at]), column.position) for at in bad.positions)
            failures.append(describe_bad_cells(column.name, column.declared, cells, bad, names))
        context.warnings.extend(f"column {column.name!r} {warning}" for warning in own.warnings)
    if failures:
        raise ConversionError("\n".join([f"{grid.place} has cells that cannot be read.", *failures]))
    return Reading(pa.table(arrays), tuple(f"{grid.place}: {warning}" for warning in context.warnings))


def _without_side_rows(
    grid: Grid, rows: Positions, header: Header, read: list[int], context: ColumnContext
) -> Positions:
    """The rows that reach the table. Notes or a longer table past an empty column would add rows of nulls."""
    empty = [at for at, cells in enumerate(grid.columns) if not cells.filled[header.first_row :].any()]
    first = max((at + 1 for at in empty if at < min(read)), default=0)
    end = min((at for at in empty if at > max(read)), default=len(grid.columns))
    own = np.logical_or.reduce([cells.filled[rows] for cells in grid.columns[first:end]]) | (rows <= header.last_row)
    if not own.all():
        context.warnings.append(f"rows with cells only beside the table left out, from row {rows[~own][0] + 1}.")
    return rows[np.flatnonzero(own)]


def _with_nulls_marked(grid: Grid, options: ReadOptions) -> Grid:
    """A text of `null_values` keeps its row in the table, but counts neither as a word nor as a value."""
    if not options.null_values:
        return grid
    kinds = (np.where(_says_null(cells, options), CellKind.ERROR, cells.kinds) for cells in grid.columns)
    columns = [Cells(cells.text, own.astype(np.int8)) for cells, own in zip(grid.columns, kinds, strict=True)]
    return replace(grid, columns=columns)


def without_null_values(cells: Cells, options: ReadOptions) -> Cells:
    return cells.without(_says_null(cells, options)) if options.null_values else cells


def _says_null(cells: Cells, options: ReadOptions) -> Mask:
    return to_mask(pc.is_in(cells.text, pa.array(options.null_values)))


def describe_bad_cells(name: str, declared: Column | None, cells: Cells, bad: BadCells, places: Iterable[str]) -> str:
    lines = [f"Column {name!r}{f' ({declared.spelled_type})' if declared else ''}:"]
    for at, place in zip(bad.positions[:_CELLS_SHOWN], places, strict=False):
        text = cells.text[at].as_py()
        lines.append(f"  {place}{'' if text is None else f': {excerpt(text, 100)}'} {bad.reason}")
    if len(bad.positions) > _CELLS_SHOWN:
        lines.append(f"  and {len(bad.positions) - _CELLS_SHOWN:,} more")
    return "\n".join([*lines, f"  {bad.remedy}"])


def _select_declared(grid: Grid, header: Header, schema: Sequence[Column]) -> list[_OutputColumn]:
    positions = declared_columns(grid.place, header.names, schema) if header.names else _by_position(grid, schema)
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
    used = [position for position, cells in enumerate(grid.columns) if cells.filled.any()]
    return range(used[0] if grid.field_counts is None else 0, used[-1] + 1)


def _select_all(grid: Grid, header: Header, rows: Positions, options: ReadOptions) -> list[_OutputColumn]:
    used = [
        position
        for position in _span(grid)
        if not options.header or position in header.names or grid.columns[position].filled[rows].any()
    ]
    names = {position: header.names.get(position, f"column_{position - used[0] + 1}") for position in used}
    refuse_repeated_names(grid.place, names)
    return [
        _OutputColumn(name, at, None if options.infer_types else Column(name, "string")) for at, name in names.items()
    ]
