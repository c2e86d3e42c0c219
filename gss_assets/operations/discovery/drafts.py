"""How a table should be loaded, and why."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from gss_assets.contracts.parse.secrets import secret_paths
from gss_assets.model.names import column_id, lake_name
from gss_assets.operations.discovery.catalogs.base import Catalog
from gss_assets.operations.discovery.column_names import looks_secret, names_last_change
from gss_assets.operations.discovery.tables import FoundColumn, FoundTable, UnusableTable

# More than the hour that zone-less times repeat when clocks go back.
_LOOKBACK_MINUTES = 120
_OWN_PREFIX = "_gss_"


@dataclass
class DatasetDraft:
    """A dataset's keys, apart from its names, and the comments that go above each."""

    keys: dict[str, Any] = field(default_factory=dict)
    comments: dict[str, list[str]] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)

    def explain(self, key: str, comment: str) -> None:
        self.comments.setdefault(key, []).append(comment)


def secret_columns(table: FoundTable) -> list[str]:
    return [each.name for each in table.columns if looks_secret(each, is_key=each.name in table.key)]


class Drafter:
    def __init__(self, catalog: Catalog, table: FoundTable, connection: str) -> None:
        self._catalog, self._table, self._connection = catalog, table, connection
        self._draft = DatasetDraft(secrets=secret_columns(table))
        self._kept = [each for each in table.columns if each.is_readable and each.name not in self._draft.secrets]
        self._names = dict(_loaded_names(self._kept, table.key))

    def draft(self) -> DatasetDraft:
        """The table's source, write mode, watermark and comments. Raises UnusableTable."""
        if not self._kept:
            raise UnusableTable("all of its columns look like secrets")
        self._choose_source()
        if self._choose_write():
            self._choose_watermark()
        self._copy_comments()
        return self._draft

    def _choose_source(self) -> None:
        table, draft = self._table, self._draft
        reasons = {
            "Renamed, since the lake cannot take these names as they are": [
                name for name, loaded in self._names.items() if name != loaded
            ],
            "Not read as their declared types, which some values do not fit": [
                each.name for each in self._kept if each.read_as
            ],
        }
        source: dict[str, Any] = {"connection": self._connection}
        # `exclude` would take a column whose name differs only in case along with the secret one.
        is_alike = not set(map(column_id, draft.secrets)).isdisjoint(map(column_id, self._names))
        if table.is_restricted or is_alike or any(reasons.values()):
            source["query"] = (
                f"SELECT {', '.join(map(self._selected, self._kept))} FROM {self._catalog.sql_name(table.id)}"
            )
        else:
            source |= {"table": self._catalog.spell(table.id)} | ({"exclude": draft.secrets} if draft.secrets else {})
        draft.keys["source"] = source
        for note in table.notes:
            draft.explain("source", note)
        for reason, names in (reasons | {"Left out, since they look like secrets": draft.secrets}).items():
            if names:
                draft.explain("source", f"{reason}: {', '.join(names)}.")

    def _selected(self, column: FoundColumn) -> str:
        own, loaded = self._catalog.quote(column.name), self._catalog.quote(self._names[column.name])
        expression = column.read_as or own
        return loaded if expression == loaded else f"{expression} AS {loaded}"

    def _choose_write(self) -> bool:
        """Whether it is merged."""
        table, draft = self._table, self._draft
        fault = table.key_fault
        if absent := [name for name in table.key if name not in self._names]:
            fault = f"needs {', '.join(absent)}, which is not read"
        if table.key and not fault:
            draft.keys["write"] = {"mode": "merge", "keys": [self._names[key] for key in table.key], "deletes": "hard"}
            return True
        draft.keys["write"] = {"mode": "overwrite"} | ({"on_schema_change": "replace"} if table.has_loose_types else {})
        reason = f"Its primary key {fault}" if table.key else "A view" if table.is_view else "No primary key"
        draft.explain("write", f"{reason}, so each load replaces the table.")
        return False

    def _choose_watermark(self) -> None:
        stamps = [each for each in self._kept if each.is_stamped]
        stamps = stamps or [each for each in self._kept if each.kind == "timestamp" and names_last_change(each)]
        if not stamps:
            return
        column, draft = stamps[0], self._draft
        if doubt := f"and {stamps[1].name} could each be the one" if stamps[1:] else self._doubt(column):
            draft.explain("write", f"No watermark, since {column.name} {doubt}. Each load reads every row.")
            return
        watermark: dict[str, Any] = {"column": self._names[column.name], "type": column.kind}
        if column.kind == "timestamp":
            watermark["lookback_minutes"] = _LOOKBACK_MINUTES
            assumed = f"every insert and update sets {column.name} to the present, and commits within the lookback"
            draft.explain("watermark", f"Assumed: {assumed}.")
        else:
            draft.explain("watermark", f"The server raises {column.name} at every insert and update.")
        draft.keys["watermark"] = watermark

    def _doubt(self, column: FoundColumn) -> str | None:
        if column.kind == "rowversion":
            return None
        if column.nullable:
            return "may be null"
        if column.read_as:
            return "holds other values than times"
        return column.doubt

    def _copy_comments(self) -> None:
        if description := _description(self._table.comment):
            self._draft.keys["description"] = description
        notes = {lake_name(self._names[each.name]): _description(each.comment) for each in self._kept}
        if described := {name: {"description": text} for name, text in notes.items() if text}:
            self._draft.keys["columns"] = described


def _description(comment: str | None) -> str:
    """A comment that seems to quote a secret is not copied, and a contract would be refused for it."""
    text = (comment or "").replace("\r\n", "\n").replace("\0", "").strip()
    return "" if list(secret_paths(text)) else text


def _usable_name(name: str, is_key: bool) -> str:
    if column_id(name).startswith(_OWN_PREFIX):
        return f"source{name}"
    if is_key and ("," in name or name != name.strip()):
        return lake_name(name).strip()  # the metadata lists keys with commas
    return re.sub(r":(\d+)$", r"_\1", name) or "_"  # as SQLite numbers a view's namesakes


def _loaded_names(columns: list[FoundColumn], key: list[str]) -> Iterator[tuple[str, str]]:
    """Each column's name, and one that no other column has in the lake, nor any that a load adds while it works."""
    declared, taken = {column_id(column.name) for column in columns}, set()
    for column in columns:
        name = stem = _usable_name(column.name, column.name in key)
        number = 1
        while column_id(name) in taken or (column_id(name) != column_id(column.name) and column_id(name) in declared):
            name = f"{lake_name(stem)}_{(number := number + 1)}"
        taken.add(column_id(name))
        yield column.name, name
