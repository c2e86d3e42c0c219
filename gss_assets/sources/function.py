"""A dataset that has `python`."""

import importlib
import inspect
import sys
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pyarrow as pa

from gss_assets.commit_log.trail import Trail
from gss_assets.environment import Environment
from gss_assets.errors import GssError, LoadError, did_you_mean
from gss_assets.lake.frames import as_stream, is_spark_frame, is_table
from gss_assets.lake.record_columns import is_from_records, with_known_columns
from gss_assets.lake.tables import LakeTable
from gss_assets.lifecycle.work import Work
from gss_assets.model.request import RowSelection, Window
from gss_assets.model.watermark import Watermark, WatermarkSpec
from gss_assets.records.values import wrapped_list
from gss_assets.sources.base import Readers, Rows, Source, TableForm
from gss_assets.sources.lake_inputs import open_inputs
from gss_assets.sources.marked_rows import MarkedRows, mark_as_value
from gss_assets.sources.spooled_pages import SpooledPages


@dataclass(frozen=True)
class FunctionContext:
    """What a function gets in its argument called `context`."""

    dataset: str
    run_id: str
    snapshot_date: date
    window: Window | None
    parameters: Mapping[str, Any]
    log: Callable[[str], None]
    lower_bound: Any = None
    """The watermark less its lookback, in Python's type for it. None asks for every row."""


class FunctionResult(Source):
    """What a user's function gives for the newest versions of its `inputs`. It is called once, however often read."""

    def __init__(self, work: Work, environment: Environment, readers: Readers) -> None:
        super().__init__(work, environment, readers)
        load = work.load
        self.checkpoint = "watermark" if load.watermark else "none"
        self._reference, self._tables = load.python or "", open_inputs(work, environment.lake, load.inputs)
        self._lower: Watermark | None = None

    def extent(self, watermark: WatermarkSpec, lower: Watermark | None) -> tuple[Watermark | None, int]:
        self._lower = lower
        return self._marked.extent(watermark, lower)

    def rows_without(self, watermark: WatermarkSpec, keys: Sequence[str]) -> str:
        return self._marked.rows_without(watermark, keys)

    def read(self, selection: RowSelection) -> Rows:
        if self.work.load.watermark:
            return self._marked.read(selection)
        result = self._result
        if is_spark_frame(result):
            return self.readers.rows_of(result)
        if is_table(result) and (rows := as_stream(result)).schema.names:
            return self.readers.rows_of(pa.RecordBatchReader.from_batches(rows.schema, self._guarded(rows)))
        return self.readers.rows_of(self._spooled(result)())

    def lineage(self) -> tuple[str, ...]:
        return tuple(table.name for table in self._tables)

    @cached_property
    def _function(self) -> Callable[..., Any]:
        return _import_function(self._reference)

    @cached_property
    def _result(self) -> Any:
        work, request, reference = self.work, self.work.request, self._reference
        day, lower = request.snapshot_date, self._lower and mark_as_value(self._lower)
        context = FunctionContext(
            work.node.key.dataset, work.run_id, day, request.window, work.parameters, work.log, lower
        )
        call = _arguments(
            self._function,
            reference,
            context,
            self._tables,
            lambda t, form: self.readers.table_as(form, t, day, reference),
        )
        with self._explained():
            result = self._function(*call.args, **call.kwargs)
        if isinstance(result, Mapping) and (wrapped_list(result) or all(isinstance(v, list) for v in result.values())):
            raise LoadError(
                f"{reference} returned one dict, which seems to hold its rows and not to be one. Return the list of "
                "records in it, pyarrow.table(it) if it holds columns, or [it] if it is a single row."
            )
        return result

    @cached_property
    def _marked(self) -> Source:
        """The result, as a source that keeps to a watermark's bounds."""
        parts = self.work, self.environment, self.readers
        if not is_spark_frame(self._result):
            return MarkedRows(*parts, self._spooled(self._result))
        if self.work.node.engine != "spark":
            raise LoadError(f"{self._reference} returns a Spark DataFrame. Set the pipeline's engine to spark.")
        on_spark: Source = resolve_name("gss_assets.loading.backends.spark.frames:RowsOnSpark")(*parts, self._result)
        return on_spark

    def _spooled(self, result: Any) -> Callable[[], pa.RecordBatchReader]:
        """Runs the function to its end, and returns what gives its rows, each time that it is called."""
        load, request, pages = self.work.load, self.work.request, SpooledPages(self._reference)
        if not request.comparison:  # which reads twice
            self.opened.callback(pages.close)
        with closing(self._pieces(result)) as pieces:
            for piece in pieces:
                pages.add(piece)
        table = self.environment.lake.find(load.target)
        starts_over = request.full_refresh or Trail(table).was_emptied_by_undo
        if not is_from_records(pages.read().schema):
            return pages.read
        return lambda: with_known_columns(pages.read(), table, load.write, load, starts_over=starts_over)

    def _pieces(self, result: Any) -> Generator[Any, None, None]:
        """Each record and each table, and whatever is neither, for the spool to refuse."""
        if isinstance(result, Mapping | str | bytes) or not isinstance(result, Iterable):
            yield result
        elif is_table(result):
            rows = as_stream(result)
            yield pa.RecordBatchReader.from_batches(rows.schema, self._guarded(rows))
        else:
            for page in self._guarded(result):
                yield from self._pieces(page)

    def _guarded(self, pages: Iterable[Any]) -> Iterator[Any]:
        """The pages, with errors explained and a cancel noticed, since the user's code runs on for each."""
        with self._explained():
            for page in pages:
                yield page
                self.work.raise_if_cancelled()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except GssError:
            raise
        except Exception as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
            home = getattr(getattr(inspect.unwrap(self._function), "__code__", None), "co_filename", None)
            own = [f for f in frames if f.filename == home] or [f for f in frames if f.filename == frames[0].filename]
            where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
            raise LoadError(f"{self._reference} raised {type(error).__name__}{where}: {error}") from error


def _arguments(
    function: Callable[..., Any],
    reference: str,
    context: FunctionContext,
    tables: Sequence[LakeTable],
    read: Callable[[LakeTable, TableForm], Any],
) -> inspect.BoundArguments:
    """One argument per table, each in the form that its annotation asks for."""
    signature = inspect.signature(function)
    takers = [parameter for parameter in signature.parameters.values() if parameter.name != "context"]
    try:
        bound = signature.replace(parameters=takers).bind(*tables)
    except TypeError as error:
        raise LoadError(
            f"{reference} must take its {len(tables)} `inputs` as arguments, and may take `context`: {error}."
        ) from None
    arguments: dict[str, Any] = {"context": context} if "context" in signature.parameters else {}
    for name, given in bound.arguments.items():
        form = _table_form(function, signature.parameters[name].annotation)
        arguments[name] = tuple(read(table, form) for table in given) if isinstance(given, tuple) else read(given, form)
    call = signature.bind_partial()
    call.arguments.update(arguments)
    call.apply_defaults()
    return call


def _import_function(reference: str) -> Callable[..., Any]:
    module_name, _, name = reference.partition(":")
    # A console script, unlike `python` and `dagster`, does not look in the working folder.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        module = importlib.import_module(module_name)
    except (ImportError, SyntaxError) as error:
        raise LoadError(
            f"Could not import {module_name}: {error}. Install it, or run from the folder that holds it."
        ) from error
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        raise LoadError(f"{module_name} has no function {name}.{did_you_mean(name, vars(module))}")
    return function


def _table_form(function: Callable[..., Any], annotation: Any) -> TableForm:
    if isinstance(annotation, str):
        first = annotation.partition(".")[0]
        annotation = getattr(inspect.unwrap(function), "__globals__", {}).get(first)
        home = str(getattr(annotation, "__module__", None) or getattr(annotation, "__name__", first))
    else:
        home = str(getattr(annotation, "__module__", ""))
    forms: dict[str, TableForm] = {"pandas": "pandas", "pd": "pandas", "pyarrow": "arrow", "pyspark": "spark"}
    return forms.get(home.partition(".")[0], "unstated")
