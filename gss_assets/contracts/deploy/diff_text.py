"""Says what a row is part of and how it changes, in the words of a contract."""

from collections.abc import Iterable, Iterator
from difflib import unified_diff
from typing import Any, NamedTuple

from gss_assets.contracts.deploy.changes import RowChange
from gss_assets.contracts.parse.secrets import secret_paths
from gss_assets.contracts.validate.row_comparison import RowId, as_json, normalize_row
from gss_assets.metadata import additions, tables
from gss_assets.metadata.rows import Row
from gss_assets.model.estate import Estate
from gss_assets.model.load import SQL_FILE
from gss_assets.model.names import NodeKey

_NAMED = {
    tables.pipeline_execution_config: "pipeline",
    additions.pipeline: "pipeline",
    additions.setting: "setting",
    additions.connection: "connection",
    tables.connection_config: "Fabric connection",
    tables.execution_workspace_config: "workspace",
    tables.execution_compute_config: "compute",
    tables.pipeline_dependency_group: "group",
    tables.pipeline_dependency_group_schedule: "schedule",
}
_PARTS = {tables.dataset_execution_policy: "policy", tables.bronze_ingestion_config: "ingestion"}
_KINDS = (
    "setting",
    "connection",
    "Fabric connection",
    "workspace",
    "compute",
    "pipeline",
    "dataset",
    "group",
    "schedule",
)
_SQL_SETTINGS = ("sql", "source.query", "source_query", "cdc_source_query")
_LONGEST_VALUE = 200
VERBS = ("added", "changed", "dropped")


class BlockName(NamedTuple):
    """The block of a contract that a row belongs to."""

    kind: str
    name: str
    pipeline: str | None = None
    dataset: str | None = None

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


def _subject_of(row_id: RowId, *estates: Estate) -> BlockName:
    table, key = row_id.table, row_id.key
    if table in _NAMED:
        return BlockName(_NAMED[table], key[0], key[0] if _NAMED[table] == "pipeline" else None)
    if table in _PARTS:
        homes = sorted(
            (estate.ingestion_of(home) is None, home)
            for estate in estates
            for home in estate.nodes_by_dataset.get(key[0], ())
        )
        if not homes:
            return BlockName("dataset", key[0], None, key[0])
        node = homes[0][1]
    else:
        node = NodeKey(*key[-2:])
    return (
        BlockName("dataset", str(node), *node) if node.dataset else BlockName("pipeline", node.pipeline, node.pipeline)
    )


class BlockEdit(NamedTuple):
    """All that happens to one subject."""

    subject: BlockName
    verb: str
    changes: list[RowChange]


def group_into_edits(changes: Iterable[RowChange], before: Estate, after: Estate) -> list[BlockEdit]:
    grouped: dict[BlockName, list[RowChange]] = {}
    for change in changes:
        grouped.setdefault(_subject_of(change.row_id, after, before), []).append(change)
    edits = [
        BlockEdit(subject, _choose_verb(subject, found, before, after), found) for subject, found in grouped.items()
    ]
    return sorted(edits, key=lambda edit: (_KINDS.index(edit.subject.kind), edit.subject.name))


def _choose_verb(subject: BlockName, changes: list[RowChange], before: Estate, after: Estate) -> str:
    if subject.kind == "group":
        return (
            "added" if subject.name not in before.groups else "changed" if subject.name in after.groups else "dropped"
        )
    for change in changes:
        if "is_active" in change.row_id.table.c and not _name_part(change.row_id):
            if change.before is None and not change.needs_adoption:
                return "added"
            if change.place is None:
                return "dropped"
    return "changed"


def describe_changes(changes: Iterable[RowChange], *, unified: bool = False) -> list[str]:
    """A line for each setting. With `unified`, changed SQL takes the lines of a unified diff."""
    return [line for change in changes for line in _describe(change, unified)]


def _name_part(row_id: RowId) -> str:
    if row_id.table is tables.pipeline_dependency:
        return f"parent {NodeKey(*row_id.key[:2])}"
    if row_id.table is tables.pipeline_dependency_group:
        return f"target {NodeKey(*row_id.key[1:])}"
    return _PARTS.get(row_id.table, "")


def _describe(change: RowChange, unified: bool) -> Iterator[str]:
    part = _name_part(change.row_id)
    if change.after is None:
        yield f"{part or 'its row in ' + change.row_id.table_name} removed"
        return
    before, after = _flatten_settings(change.row_id, change.before), _flatten_settings(change.row_id, change.after)
    if part and change.before is None:
        stated = ", ".join(f"{name}: {_show_value(name, value)}" for name, value in after.items())
        yield f"{part} added" + (f" ({stated})" if stated else "")
        return
    for name in sorted(before.keys() | after.keys()):
        old, new = before.get(name), after.get(name)
        if unified and name in _SQL_SETTINGS and (lines := _sql_diff(name, before, after)):
            yield from (f"{part} {name}:".lstrip(), *(f"  {line}" for line in lines))
        elif as_json(old) != as_json(new):
            was = f"{_show_value(name, old, new)} -> " if change.before is not None else ""
            yield f"{part} {name}: {was}{_show_value(name, new, old)}".lstrip()


def _sql_diff(name: str, before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    old, new = before.get(name) or "", after.get(name) or ""
    if not (isinstance(old, str) and isinstance(new, str)) or any(secret_paths([old, new])):
        return []
    file = name.removesuffix("query").removesuffix("sql") + SQL_FILE
    titles = f"{before.get(file, name)} (deployed)", str(after.get(file, name))
    texts = (text.rstrip().split("\n") if text else [] for text in (old, new))
    return list(unified_diff(next(texts), next(texts), *titles, lineterm=""))


def _flatten_settings(row_id: RowId, row: Row | None) -> dict[str, Any]:
    settings = normalize_row(row_id, row or {})
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        prefix = "" if name in ("spec_json", "options_json") else name.removesuffix("_json") + "."
        flat |= {prefix + key: item for key, item in value.items()} if isinstance(value, dict) else {name: value}
    if isinstance(source := flat.get("source"), dict):
        flat |= {f"source.{key}": source.pop(key) for key in ("query", SQL_FILE) if key in source}
    return flat


def _show_value(name: str, value: Any, other: Any = None) -> str:
    if value is None:
        return "true" if other is False and name in ("is_active", "skip_if_fresh") else "(not set)"
    if any(secret_paths({name: value})):
        return "***"
    text, rival = as_json(value), as_json(other)
    if len(text) <= _LONGEST_VALUE:
        return text
    # Of a long query, show the stretch where it starts to differ.
    agreed = next((at for at, pair in enumerate(zip(text, rival, strict=False)) if pair[0] != pair[1]), len(rival))
    start = max(0, agreed - _LONGEST_VALUE // 4)
    end = start + _LONGEST_VALUE
    return f"{'...' if start else ''}{text[start:end]}{'...' if end < len(text) else ''}"
