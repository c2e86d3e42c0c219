"""The texts that `null_values` says mean no value."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gss_assets.model.files import ReadOptions
from gss_assets.sources.files.cells.grid import CellKind, Cells
from gss_assets.sources.files.cells.row_set import Mask
from gss_assets.sources.files.cells.text_bytes import to_mask


def with_nulls_marked(cells: Cells, options: ReadOptions) -> Cells:
    """A text of `null_values` keeps its row in the table, but counts neither as a word nor as a value."""
    return Cells(cells.text, np.where(_says_null(cells, options), CellKind.ERROR, cells.kinds).astype(np.int8))


def without_null_values(cells: Cells, options: ReadOptions) -> Cells:
    return cells.without(_says_null(cells, options)) if options.null_values else cells


def _says_null(cells: Cells, options: ReadOptions) -> Mask:
    return to_mask(pc.is_in(cells.text, pa.array(options.null_values)))
