"""Which query a load runs: full, CDC or windowed. Copy Data's queries are written for SQL Server."""

from dataclasses import dataclass

from gss_assets.errors import InputError
from gss_assets.model.estate import Estate, Node
from gss_assets.model.load import LoadSpec, SqlSource
from gss_assets.model.names import NodeKey
from gss_assets.model.pipeline import Ingestion
from gss_assets.model.request import WINDOWED, Window
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.sql import tsql
from gss_assets.sql.placeholders import (
    WINDOW_PLACEHOLDERS,
    apply_window,
    fill_placeholders,
    placeholders_in,
    takes_window,
)
from gss_assets.sql.tokens import TSQL_TOKENS, Syntax, syntax_of

LOAD_MODES = ("full", "incremental", WINDOWED)


@dataclass(frozen=True)
class CdcQueries:
    source: str
    upper_bound: str
    initial: str
    incremental: str


@dataclass(frozen=True)
class CopyQuery:
    load_mode: str
    query_mode: str
    text: str
    """For CDC, a template that `fill_bounds` completes."""
    cdc: CdcQueries | None = None


def query_of(estate: Estate, load: LoadSpec) -> tuple[str, Syntax]:
    """The load's own SQL, which may be empty, and the syntax that it is written in."""
    if not isinstance(load.source, SqlSource):
        return load.sql or "", syntax_of(load.dialect)
    connection = estate.connection_of(load)
    return load.source.query or "", syntax_of(connection.type if connection else "")


def window_problem(estate: Estate, node: Node, window: Window | None) -> str | None:
    """Why the node cannot honour this window, with the remedy."""
    if window is None:
        return None
    if node.load is not None:
        return _lake_window_problem(estate, node.key, node.load)
    ingestion = estate.ingestion_of(node.key)
    return _copy_window_problem(ingestion) if ingestion else None


def _lake_window_problem(estate: Estate, key: NodeKey, load: LoadSpec) -> str | None:
    write = load.write
    if load.takes_each_file:
        return f"{key} loads each file whole, and once. Leave it out of the window with --only or --scope."
    if not write.rules.windows:
        return f"{key} is written as {write.mode}, which a window would cut short. Leave it out with --only or --scope."
    if not write.keys and write.window_column is None:
        return f"{key} cannot replace only the window's rows. Declare write.window_column, or merge by key."
    if write.window_column is None and not takes_window(*query_of(estate, load)):
        return (
            f"{key} would read every row, not the window's. "
            "Declare write.window_column, or put {date_from} and {date_to} in its query."
        )
    return None


def _copy_window_problem(ingestion: Ingestion) -> str | None:
    query = ingestion.source_query or ""
    if unknown := sorted(f"{{{name}}}" for name in placeholders_in(query, TSQL_TOKENS) - WINDOW_PLACEHOLDERS):
        return f"Nothing fills {', '.join(unknown)} in the source_query of {ingestion.dataset}. Write a value there."
    if takes_window(query, TSQL_TOKENS):
        return None
    return (
        f"The source_query of {ingestion.dataset} would read every row, not the window's. "
        "Put {date_from} and {date_to} in it, or choose a scope that starts from bronze."
    )


def cdc_queries(ingestion: Ingestion, spec: WatermarkSpec | None) -> CdcQueries:
    if not ingestion.is_cdc:
        raise InputError(f"{ingestion.dataset} is not a CDC dataset. Set is_cdc in bronze_ingestion_config.")
    if spec is None:
        raise InputError(
            f"CDC dataset {ingestion.dataset} needs a watermark_column and a valid watermark_type in dataset_config."
        )
    source = tsql.without_terminator(ingestion.cdc_source_query or _source_query(ingestion))
    column = f"cdc_source.{tsql.quote_name(spec.column)}"
    greatest = f"MAX({column})"
    if spec.type == "rowversion":
        # Lookup cannot return binary, and a value at or past the oldest open transaction may still gain rows below it.
        greatest = f"CONVERT(varchar(18), CONVERT(binary(8), {greatest}), 1)"
    settled = f"{column} < MIN_ACTIVE_ROWVERSION()" if spec.type == "rowversion" else None
    until = f"{column} <= {{upper_watermark}}"
    return CdcQueries(
        source,
        tsql.select_from(source, f"{greatest} AS upper_watermark", "cdc_source", settled),
        tsql.select_from(source, "*", "cdc_source", until),
        tsql.select_from(source, "*", "cdc_source", f"{column} > {{lower_watermark}} AND {until}"),
    )


def copy_query(
    ingestion: Ingestion,
    spec: WatermarkSpec | None,
    lower: Watermark | None,
    window: Window | None = None,
    load_mode: str | None = None,
) -> CopyQuery:
    mode = load_mode or (WINDOWED if window else "incremental" if ingestion.is_cdc else "full")
    if mode not in LOAD_MODES:
        raise InputError(f"{mode!r} is not a load mode. Use one of: {', '.join(LOAD_MODES)}.")
    if (mode == WINDOWED) != (window is not None):
        raise InputError("date_from and date_to go with load_mode 'windowed', and it needs both.")
    if mode == "incremental" and ingestion.is_cdc:
        cdc = cdc_queries(ingestion, spec)
        text = apply_window(cdc.initial if lower is None else cdc.incremental, TSQL_TOKENS, None, ingestion.dataset)
        return CopyQuery(mode, "cdc_initial" if lower is None else "cdc_incremental", text, cdc)
    if window and (problem := _copy_window_problem(ingestion)):
        raise InputError(problem)
    return CopyQuery(mode, mode, apply_window(_source_query(ingestion), TSQL_TOKENS, window, ingestion.dataset))


def fill_bounds(template: str, lower: Watermark | None, upper: Watermark | None) -> str:
    """Put SQL Server literals in for the bounds that are given."""
    bounds = {"lower_watermark": lower, "upper_watermark": upper}

    def bound(name: str, in_text: bool) -> str | None:
        if (mark := bounds.get(name)) is None:
            return None
        # Quoted text that holds a bound is a query for another server, as in OPENQUERY.
        return tsql.literal(mark).replace("'", "''") if in_text else tsql.literal(mark)

    return fill_placeholders(template, TSQL_TOKENS, bound)


def _source_query(ingestion: Ingestion) -> str:
    if ingestion.source_query and ingestion.source_query.strip():
        return ingestion.source_query
    raise InputError(f"{ingestion.dataset} has no source_query in bronze_ingestion_config. Add one.")
