"""Where one chunk of a large incremental load ends."""

from gss_assets.model.request import RowSelection
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.sources.databases.database import Database


def chunk_end(database: Database, spec: WatermarkSpec, lower: Watermark | None, upper: Watermark) -> Watermark | None:
    """As `Source.chunk_end`. It numbers the rows, since each database has its own way to say LIMIT."""
    whole, column, number = database.query, database.column(spec.column), database.quote("gss_row_number")
    numbered = f"{column}, row_number() OVER (ORDER BY {database.sortable(column, spec.type)}) AS {number}"
    try:
        database.query = database.select(numbered, database.condition(RowSelection(spec, lower, upper)))
        database.query = database.select(column, f"q.{number} <= {spec.chunk_rows}")
        return database.upper_bound(spec)
    finally:
        database.query = whole
