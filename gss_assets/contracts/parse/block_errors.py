"""Validates one block of a document, and words what is wrong with it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import cache
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from gss_assets.contracts.parse.format import ContractFile, LakeDataset, RemoteDataset
from gss_assets.contracts.parse.problems import KeyPath, Place, ProblemReport
from gss_assets.contracts.parse.secrets import secret_paths
from gss_assets.contracts.parse.yaml_file import TIME_OF_DAY, Document
from gss_assets.errors import did_you_mean

BlockT = TypeVar("BlockT", bound=BaseModel)
Models = tuple[type[BaseModel], ...]

_FREE_FORM = {"parameters", "cluster_spec", "libraries"}
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d*)?([eE][-+]\d+)?|-?\.\d+")
_SHAPES = dict.fromkeys(("dict_type", "model_type", "model_attributes_type"), "a block of `key: value` pairs")
_SHAPES |= dict.fromkeys(("list_type", "tuple_type"), "a list, such as [a, b]") | {"string_type": "text"}
_URL_ENV = (
    "`url_env` takes the name of an environment variable, such as ERP_URL, never the URL. "
    "Put the URL in that variable, and change its password if this file was shared."
)
SECRET_FOUND = (
    "This value looks like a secret, and contracts are stored and shown as plain text. Keep it in an environment "
    "variable or a secret scope, and change it if this file was shared. In a SQL comparison, put spaces around `=`."
)


def check_values(document: Document, report: ProblemReport) -> None:
    """Report secrets, and values that YAML reads as something else than was written."""
    faults = {path: _URL_ENV if path[-1:] == ("url_env",) else SECRET_FOUND for path in secret_paths(document.data)}
    for path, (written, value) in document.spellings.items():
        if path not in faults and path != ("template_version",) and _is_misread(path, written, value):
            faults[path] = _advise_quoting(path, written, value)
    for path, message in faults.items():
        report.error(document.place.at(*path), message)
    document.faulted.update(faults)


def _is_misread(path: KeyPath, written: str, value: Any) -> bool:
    free_form = not _FREE_FORM.isdisjoint(path)
    if value is None:
        return written in ("NULL", "Null")
    if isinstance(value, bool):
        plain = written.lower() in ("true", "false")
        if free_form or "checks" in path:
            return not plain
        switch = _find_switch_keys().get(path[-1]) if path and isinstance(path[-1], str) else False
        # A key that no block has may be a misspelt switch, which its block reports.
        return switch is False
    if isinstance(value, date):
        return free_form
    return not _PLAIN_NUMBER.fullmatch(written) or (free_form and "e" not in written and str(value) != written)


def _advise_quoting(path: KeyPath, written: str, value: Any) -> str:
    kinds = ((bool, str(value).lower()), (date, "a date"), (int | float, f"the number {value}"))
    reading = next((words for kind, words in kinds if isinstance(value, kind)), "no value at all")
    if isinstance(value, bool) and written.lower() == reading:
        return (
            f'{written} is a switch, which does not belong here. Give a value, or quote it if it is text: "{written}"'
        )
    fixed = f'{path[-1]}: "{written}"' if path and isinstance(path[-1], str) else f'"{written}"'
    if TIME_OF_DAY.fullmatch(written):
        return f"YAML can take an unquoted {written} for a number in base 60. If it is text, quote it: {fixed}"
    return f"YAML reads an unquoted {written} as {reading}, not as text. Quote it: {fixed}"


def parse_block(
    kind: type[BlockT], data: Any, place: Place, document: Document, report: ProblemReport
) -> BlockT | None:
    """The block. When it has faults, what is left without the faulty keys, so that the rest is still checked."""
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        faults = error.errors()
    by_path: dict[KeyPath, list[ErrorDetails]] = {}
    for fault in faults:
        by_path.setdefault(_written_path(data, fault), []).append(fault)
    messages = {
        path: _explain(kind, place.at(*path), alternatives, document)
        for path, alternatives in by_path.items()
        if (*place.path, *path) not in document.faulted and not _only_echoes(path, alternatives[0], by_path)
    }
    for path, message in messages.items():
        misspelt = path and any(repr(path[-1]) in other.partition("Did you mean")[2] for other in messages.values())
        if not (misspelt and by_path[path][0]["type"] == "missing"):
            report.error(place.at(*path), message)
    return _without_faults(kind, data, {path[0] for path in by_path if path})


def _only_echoes(path: KeyPath, fault: ErrorDetails, others: Iterable[KeyPath]) -> bool:
    """Pydantic calls a list too short when its items are at fault."""
    return fault["type"] == "too_short" and any(other[: len(path)] == path != other for other in others)


def _without_faults(kind: type[BlockT], data: Any, faulty: set[str | int]) -> BlockT | None:
    if not isinstance(data, dict):
        return None
    try:
        return kind.model_validate({key: value for key, value in data.items() if key not in faulty})
    except ValidationError:
        return None


def _written_path(data: Any, fault: ErrorDetails) -> KeyPath:
    """The fault's location without the labels that pydantic adds for the members of a union."""
    path: KeyPath = ()
    last: KeyPath = ()
    for step in fault["loc"]:
        if step in (data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()):
            if isinstance(data[step], dict | list):
                data, path, last = data[step], (*path, step), ()
            else:
                last = (step,)
    return (*path, *(fault["loc"][-1:] if fault["type"] == "missing" else last))


def _explain(kind: type[BaseModel], place: Place, alternatives: list[ErrorDetails], document: Document) -> str:
    fault, key = alternatives[0], next((step for step in reversed(place.path) if isinstance(step, str)), "")
    written, value = document.spellings.get(place.path, (None, None))
    if fault["type"] == "extra_forbidden":
        return describe_unknown_key(key, _keys_at(kind, fault["loc"][:-1]), _hint_at_other_engine(kind, fault["loc"]))
    if fault["type"] == "missing":
        return f"`{key}` is missing. Add it."
    if key == "url_env":
        return _URL_ENV
    if written == "":
        return f"`{key}` has no value. Give it one, or remove it."
    if written is not None and (fault["type"] == "string_type" or (value is None and key == "action")):
        return _advise_quoting(place.path, written if value is not None else written.upper(), value)
    return _explain_value(f"`{key}`" if place.path[-1:] == (key,) else f"An item of `{key}`", alternatives)


def _explain_value(subject: str, alternatives: list[ErrorDetails]) -> str:
    fault = alternatives[0]
    if fault["type"] in ("value_error", "source_kind"):
        return fault["msg"].removeprefix("Value error, ")
    if fault["type"] in ("too_short", "string_too_short") and not fault["input"]:
        return f"{subject} is empty. Give it a value."
    if fault["type"] == "string_pattern_mismatch" and subject == "`python`":
        return "`python` names a function. Write it as package.module:function."
    if fault["type"] in _SHAPES and len(alternatives) == 1:
        return f"{subject} must be {_SHAPES[fault['type']]}. Correct it."
    wanted = ", or ".join(dict.fromkeys(other["msg"].removeprefix("Input should be ") for other in alternatives))
    if fault["msg"].startswith("Input should be "):
        choices = re.findall(r"'([^']*)'", wanted) if isinstance(fault["input"], str) else []
        return f"{subject} must be {wanted}.{did_you_mean(str(fault['input']), choices) or ' Correct it.'}"
    return f"{subject} is not valid: {wanted.rstrip('.')}. Correct it."


def describe_unknown_key(key: str, known: list[str], hint: str = "") -> str:
    return f"Unknown key {key!r}.{hint or did_you_mean(key, known) or ' The keys here are: ' + ', '.join(known) + '.'}"


def _hint_at_other_engine(kind: type[BaseModel], location: KeyPath) -> str:
    if kind is RemoteDataset and len(location) == 1 and location[0] in LakeDataset.model_fields:
        return " It needs a local or spark pipeline, and one of `source`, `sql` and `python`. Add those, or remove it."
    if kind is LakeDataset and len(location) == 1 and location[0] in RemoteDataset.model_fields:
        return " It is for datasets of a fabric or databricks pipeline. Remove it."
    return ""


def _keys_at(kind: type[BaseModel], location: KeyPath) -> list[str]:
    models: Models = (kind,)
    for step in location:
        having = tuple(model for model in models if step in model.model_fields)
        inner = tuple(found for model in having for found in _models_in(model.model_fields[str(step)].annotation))
        models = inner or having or models
    fields = {key: field for model in models for key, field in _fields_by_key(model).items()}
    return sorted(fields, key=lambda key: not fields[key].is_required())


def _fields_by_key(model: type[BaseModel]) -> Mapping[str, FieldInfo]:
    return {field.alias or name: field for name, field in model.model_fields.items()}


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if arguments := get_args(annotation):
        for argument in arguments:
            yield from _models_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation


@cache
def _find_switch_keys(model: type[BaseModel] = ContractFile) -> Mapping[str, bool]:
    """Every key, and whether it takes only true or false, so that `yes` and `no` can mean nothing else."""
    found: dict[str, bool] = {}
    for key, field in _fields_by_key(model).items():
        for keys in ({key: field.annotation is bool}, *map(_find_switch_keys, _models_in(field.annotation))):
            found |= {name: switch or found.get(name, False) for name, switch in keys.items()}
    return found
