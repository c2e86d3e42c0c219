"""A dataset that has `python`."""

import importlib
import inspect
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from gss_assets.environment import Environment
from gss_assets.errors import GssError, LoadError, did_you_mean
from gss_assets.lake.tables import LakeTable
from gss_assets.lifecycle.work import Work
from gss_assets.model.request import RowSelection, Window
from gss_assets.sources.base import Readers, Rows, Source, TableForm
from gss_assets.sources.lake_inputs import open_inputs


@dataclass(frozen=True)
class FunctionContext:
    """What a function gets in its argument called `context`."""

    dataset: str
    run_id: str
    snapshot_date: date
    window: Window | None
    parameters: Mapping[str, Any]
    log: Callable[[str], None]


class FunctionResult(Source):
    """What a user's function returns for the newest versions of its `inputs`."""

    def __init__(self, work: Work, environment: Environment, readers: Readers) -> None:
        super().__init__(work, environment, readers)
        self._tables = open_inputs(work, environment.lake, work.load.inputs)

    def read(self, selection: RowSelection) -> Rows:
        readers, reference, day = self.readers, self.work.load.python or "", self.work.request.snapshot_date
        result = _call(self.work, reference, self._tables, lambda t, form: readers.table_as(form, t, day, reference))
        return readers.rows_of(result)

    def lineage(self) -> tuple[str, ...]:
        return tuple(table.name for table in self._tables)


def _call(work: Work, reference: str, tables: Sequence[LakeTable], read: Callable[[LakeTable, TableForm], Any]) -> Any:
    """Call package.module:function with one argument per table, each in the form that its annotation asks for."""
    function = _find(reference)
    signature = inspect.signature(function)
    request = work.request
    context = FunctionContext(
        work.node.key.dataset, work.run_id, request.snapshot_date, request.window, work.parameters, work.log
    )
    takers = [parameter for parameter in signature.parameters.values() if parameter.name != "context"]
    try:
        bound = signature.replace(parameters=takers).bind(*tables)
    except TypeError as error:
        raise LoadError(
            f"{reference} must take its {len(tables)} `inputs` as arguments, and may take `context`: {error}."
        ) from None
    arguments: dict[str, Any] = {"context": context} if "context" in signature.parameters else {}
    for name, given in bound.arguments.items():
        form = _form(function, signature.parameters[name].annotation)
        arguments[name] = tuple(read(table, form) for table in given) if isinstance(given, tuple) else read(given, form)
    call = signature.bind_partial()
    call.arguments.update(arguments)
    call.apply_defaults()
    try:
        return function(*call.args, **call.kwargs)
    except GssError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename == frames[min(1, len(frames) - 1)].filename][-1]
        where = f"{Path(own.filename).name}, line {own.lineno}"
        raise LoadError(f"{reference} raised {type(error).__name__} ({where}): {error}") from error


def _find(reference: str) -> Callable[..., Any]:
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


def _form(function: Callable[..., Any], annotation: Any) -> TableForm:
    if isinstance(annotation, str):
        first = annotation.partition(".")[0]
        annotation = getattr(inspect.unwrap(function), "__globals__", {}).get(first)
        home = str(getattr(annotation, "__module__", None) or getattr(annotation, "__name__", first))
    else:
        home = str(getattr(annotation, "__module__", ""))
    forms: dict[str, TableForm] = {"pandas": "pandas", "pd": "pandas", "pyarrow": "arrow", "pyspark": "spark"}
    return forms.get(home.partition(".")[0], "unstated")
