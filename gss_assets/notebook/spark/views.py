"""Loading the newest version of several files, and naming each as a temporary view."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from gss_assets.errors import InputError, did_you_mean
from gss_assets.notebook.file_loaders import load_latest_excel, load_latest_parquet
from gss_assets.notebook.session import get_spark

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

ViewListing = Mapping[str, Mapping[str, Sequence[Mapping[str, str]]]]
Frames = dict[str, "DataFrame | None"]
_log = logging.getLogger(__name__)


def return_parquets_and_register_temp_views(
    spark: "SparkSession | None" = None,
    tables_load: ViewListing | None = None,
    verbose: bool = False,
    env: str | None = None,
) -> Frames:
    """`tables_load` is `{database: {schema: [{"table": ..., "view": ...}]}}`; the result is by dotted name."""
    entries = list(_entries(tables_load, "tables_load", "table"))
    session = get_spark(spark)
    return _register(session, entries, partial(load_latest_parquet, session, env=env), verbose)


def parquets_register_temp_views(
    spark: "SparkSession | None" = None,
    tables_load: ViewListing | None = None,
    verbose: bool = False,
    env: str | None = None,
) -> None:
    return_parquets_and_register_temp_views(spark, tables_load, verbose, env)


def return_excels_and_register_temp_views(
    spark: "SparkSession | None" = None,
    files_load: ViewListing | None = None,
    verbose: bool = False,
    env: str | None = None,
) -> Frames:
    """`files_load` is `{folder: {subfolder: [{"file": ..., "view": ...}]}}`; the result is by dotted name."""
    entries = list(_entries(files_load, "files_load", "file"))
    session = get_spark(spark)
    return _register(session, entries, lambda *path: load_latest_excel(session, "/".join(path), env=env), verbose)


def excels_register_temp_views(
    spark: "SparkSession | None" = None,
    files_load: ViewListing | None = None,
    verbose: bool = False,
    env: str | None = None,
) -> None:
    return_excels_and_register_temp_views(spark, files_load, verbose, env)


_HELPERS: Sequence[Callable[..., Frames | None]] = (
    return_parquets_and_register_temp_views,
    parquets_register_temp_views,
    return_excels_and_register_temp_views,
    excels_register_temp_views,
)


def load_and_materialize_views(action: str, **kwargs: Any) -> Frames | None:
    """Call the one of this module's four other functions that `action` names."""
    helpers = {helper.__name__: helper for helper in _HELPERS}
    if action not in helpers:
        hint = did_you_mean(str(action), helpers) or f" Use one of: {', '.join(helpers)}."
        raise InputError(f"{action!r} is not an action.{hint}")
    return helpers[action](**kwargs)


def _entries(listing: ViewListing | None, argument: str, key: str) -> Iterator[tuple[tuple[str, str, str], str]]:
    try:
        for outer, inner_levels in listing.items():  # type: ignore[union-attr]
            for inner, entries in inner_levels.items():
                yield from (((outer, inner, entry[key]), entry["view"]) for entry in entries)
    except (AttributeError, KeyError, TypeError):
        shape = f'{{"a": {{"b": [{{"{key}": "name", "view": "view_name"}}]}}}}'
        raise InputError(f"{argument} must have the shape {shape}.") from None


def _register(
    spark: "SparkSession",
    entries: Sequence[tuple[tuple[str, str, str], str]],
    load: Callable[[str, str, str], "DataFrame | None"],
    verbose: bool,
) -> Frames:
    frames: Frames = {}
    for path, view in entries:
        name = ".".join(path)
        frames[name] = frame = load(*path)
        if frame is None:
            # A view left by an earlier call would pass for today's data.
            spark.catalog.dropTempView(view)
            _log.warning("No file was found for %s, so there is no view %s.", name, view)
            continue
        frame.createOrReplaceTempView(view)
        if verbose:
            print(f"View {view} holds {name}.")
    return frames
