"""Fabric's Copy Data: the parameters that a run needs, and what its Copy and Lookup outputs say."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from gss_assets.errors import InputError
from gss_assets.model.estate import Estate
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Counts
from gss_assets.model.request import Window
from gss_assets.model.watermark import Watermark
from gss_assets.planning.queries import copy_query, fill_bounds

UPPER_COLUMN = "upper_watermark"
Output = str | bytes | Mapping[str, Any] | None
_QUOTES = {"timestamp": ("'", "'"), "date": ("'", "'"), "boolean": ("'", "'"), "string": ("N'", "'")}


@dataclass(frozen=True)
class CopyResult:
    counts: Counts
    errors: tuple[str, ...] = ()
    """Empty when the copy succeeded."""
    warnings: tuple[str, ...] = ()


def copy_parameters(
    estate: Estate, key: NodeKey, lower: Watermark | None, window: Window | None = None, load_mode: str | None = None
) -> dict[str, Any]:
    """What a pipeline needs to copy one dataset. For CDC, `source_query` keeps `{upper_watermark}` for it to fill."""
    ingestion = estate.ingestion_of(key)
    if ingestion is None or not ingestion.is_active:
        raise InputError(f"{key} has no active row in bronze_ingestion_config, so nothing says what to copy. Add one.")
    spec = node.watermark if (node := estate.nodes.get(key)) else None
    query = copy_query(ingestion, spec, lower, window, load_mode)
    prefix, suffix = _QUOTES.get(spec.type if spec and query.cdc else "", ("", ""))
    return {
        "load_mode": query.load_mode,
        "query_mode": query.query_mode,
        "source_connection_id": _connection_id(estate, key, ingestion.source_connection_key, "source"),
        "source_database": ingestion.source_database or "",
        "source_schema": ingestion.source_schema or "",
        "source_table": ingestion.source_table or "",
        "source_query": fill_bounds(query.text, lower, None) if query.cdc else query.text,
        "requires_upper_watermark": query.cdc is not None,
        "upper_bound_query": query.cdc.upper_bound if query.cdc else "",
        "upper_literal_prefix": prefix,
        "upper_literal_suffix": suffix,
        "sink_connection_id": _connection_id(estate, key, ingestion.sink_connection_key, "sink"),
        "sink_path_template": ingestion.sink_path_template or "",
        "sink_file_format": ingestion.sink_file_format or "",
    }


def read_copy(output: Output) -> CopyResult:
    """Reads a Copy activity's output, or the whole activity: `status`, `error` and `output`."""
    outer = _as_object(output, "Copy")
    fields = _as_object(outer["output"] or {}, "Copy") if "output" in outer else outer
    copied, skipped = _count(fields, "rowsCopied"), _count(fields, "rowsSkipped")
    counts = Counts(rows_in=_count(fields, "rowsRead"), rows_out=copied, rows_inserted=copied)
    listed = fields.get("errors") or []
    errors = [text for error in (outer.get("error"), *_as_list(listed)) if (text := _error_text(error))]
    stages = [outer, *(stage for stage in _as_list(fields.get("executionDetails") or []) if isinstance(stage, Mapping))]
    # A failed copy still has counters, and its `errors` may be empty.
    unfinished = [stage["status"] for stage in stages if stage.get("status") not in (None, "Succeeded")]
    if unfinished and not errors:
        errors.append(f"The copy ended {unfinished[0]}.")
    warnings = (f"Copy Data's fault tolerance left out {skipped} rows.",) if skipped else ()
    if not skipped and counts.rows_in is not None and copied is not None and copied < counts.rows_in:
        warnings = (f"Copy Data read {counts.rows_in} rows but copied only {copied}. Compare sink and source.",)
    return CopyResult(counts, tuple(errors), warnings)


def read_upper_bound(output: Output, watermark_type: str) -> Watermark | None:
    """The bound in a Lookup's output, of either shape. None when the source is empty."""
    rows = lookup_rows(output)
    if len(rows) > 1:
        raise InputError(f"The Lookup returned {len(rows)} rows, so the bound is unclear. Run upper_bound_query in it.")
    if not rows:
        return None
    if UPPER_COLUMN not in rows[0]:
        found = ", ".join(rows[0]) or "none"
        raise InputError(f"The Lookup has no {UPPER_COLUMN} column (it has: {found}). Run upper_bound_query in it.")
    value = rows[0][UPPER_COLUMN]
    return None if value is None else Watermark.of(watermark_type, value)


def lookup_rows(output: Output) -> list[dict[str, Any]]:
    """The rows, with their column names in lower case."""
    fields = _as_object(output, "Lookup")
    if "output" in fields:
        return lookup_rows(fields["output"])
    # With no rows, `firstRow` is left out altogether.
    rows = fields.get("value") or fields.get("firstRow") or (fields if UPPER_COLUMN in fields else [])
    if not all(isinstance(row, Mapping) for row in _as_list(rows)):
        raise InputError("The Lookup output holds no rows of columns. Pass the activity's whole `output`.")
    return [{str(name).lower(): value for name, value in row.items()} for row in _as_list(rows)]


def _connection_id(estate: Estate, key: NodeKey, name: str | None, side: str) -> str:
    connection = estate.fabric_connections.get(name or "")
    if connection is None or not connection.active or not connection.connection_id:
        raise InputError(
            f"The {side} connection of {key}, {name!r}, has no active row with a fabric_connection_id in "
            "connection_config. Add or activate it."
        )
    return connection.connection_id


def _as_object(output: Output, activity: str) -> Mapping[str, Any]:
    value: object = output
    try:
        # A pipeline expression may have encoded the output as text twice.
        while isinstance(value, str | bytes):
            value = json.loads(value, parse_float=Decimal)
    except ValueError:
        value = None
    if not isinstance(value, Mapping):
        raise InputError(f"The {activity} output is not a JSON object. Pass @string(activity('NAME').output).")
    return value


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _count(fields: Mapping[str, Any], name: str) -> int | None:
    value = fields.get(name)
    if value is None:
        return None
    whole, _, fraction = str(value).partition(".")
    if not whole.isdecimal() or fraction.strip("0"):
        raise InputError(f"{name} in the Copy output is {value!r}, not a count. Pass the activity's own output.")
    return int(whole)


def _error_text(error: object) -> str:
    """Empty for the error object of a success, which is present with empty strings."""
    if not isinstance(error, Mapping):
        return str(error or "")
    parts = (error.get("errorCode") or error.get("Code"), error.get("message") or error.get("Message"))
    return ": ".join(str(part) for part in parts if part) or (str(dict(error)) if any(error.values()) else "")
