"""Turns rows back into the plain data of contracts: the inverse of `declared_rows.py` and `edges.py`."""

from collections import defaultdict
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Table

from gss_assets.contracts.deploy.ownership import DeployedState
from gss_assets.contracts.parse.format import (
    ROW_SECTIONS,
    VERSIONS,
    Dependency,
    IngestionBlock,
    PipelineBlock,
    PolicyBlock,
    RowBlock,
    ScheduleBlock,
    TargetBlock,
)
from gss_assets.contracts.validate.edges import read_edge_mode, tables_needed, writers_by_table
from gss_assets.contracts.validate.row_comparison import RowId, normalize_row
from gss_assets.errors import InputError
from gss_assets.metadata import additions, tables
from gss_assets.metadata.rows import Row
from gss_assets.metadata.stored_specs import join_load
from gss_assets.model.calendar import CALENDAR
from gss_assets.model.estate import Node
from gss_assets.model.load import LoadSpec
from gss_assets.model.names import LAYERS, UNASSIGNED_LAYER, WHOLE_PIPELINE, NodeKey
from gss_assets.model.pipeline import LAKE_ENGINES
from gss_assets.sql.references import UnreadableSql

Plain = dict[str, Any]

_SHARED, _GROUPS = "shared.yml", "groups.yml"
FILE_NAMES = (_SHARED, *(f"{layer}.yml" for layer in (*LAYERS, UNASSIGNED_LAYER)), _GROUPS)


class DocumentExporter:
    """Builds an export's documents. It takes each row as it uses it, so what is left has no place in a contract."""

    def __init__(self, deployed: DeployedState) -> None:
        self.estate = deployed.estate
        self.dropped = {row_id for row_id, applied in deployed.owned.items() if applied.dropped}
        self.rows = {row_id: row for row_id, row in sorted(deployed.rows.items()) if row_id not in self.dropped}
        self.left = dict(self.rows)
        self.pipelines = {row_id.key[0] for row_id in self._ids(tables.pipeline_execution_config)}
        self.nodes = {key: node for key, node in self.estate.nodes.items() if self._is_dataset(node)}
        self.writers = writers_by_table(self.nodes.values())
        self.external: set[str] = set()
        self.notes: list[str] = []

    def documents(self) -> dict[str, Plain]:
        """The content of each file of the export, by file name."""
        files: dict[str, Plain] = defaultdict(lambda: {"template_version": VERSIONS[-1]})
        for name in sorted(self.pipelines):
            self._layer_file(files, name).setdefault("pipelines", {})[name] = self._pipeline(name)
        for key, node in self.nodes.items():
            self._layer_file(files, key.pipeline).setdefault("datasets", []).append(self._dataset(node))
        if groups := self._groups():
            files[_GROUPS]["groups"] = groups
        if shared := self._shared():
            files[_SHARED] |= shared
        self.notes += [
            f"The row ({', '.join(row_id.key)}) of {row_id.table_name} was left out: what it refers to is not declared."
            for row_id in self.left
        ]
        return dict(sorted(files.items()))

    def _layer_file(self, files: dict[str, Plain], pipeline: str) -> Plain:
        return files[f"{self.estate.pipelines[pipeline].layer or UNASSIGNED_LAYER}.yml"]

    def _ids(self, table: Table) -> list[RowId]:
        return [row_id for row_id in self.left if row_id.table is table]

    def _is_dataset(self, node: Node) -> bool:
        described = RowId(additions.dataset.name, tuple(node.key))
        if not node.key.dataset or node.key.pipeline not in self.pipelines or described in self.dropped:
            return False
        return described in self.rows or node.engine not in LAKE_ENGINES

    def _is_declared(self, key: NodeKey) -> bool:
        return key in self.nodes if key.dataset else key.pipeline in self.pipelines

    def _take(self, table: Table, *key: str) -> Row | None:
        row_id = RowId(table.name, key)
        self.left.pop(row_id, None)
        return normalize_row(row_id, self.rows[row_id]) if row_id in self.rows else None

    def _block(self, kind: type[RowBlock], *key: str) -> Plain | None:
        if (settings := self._take(kind.table, *key)) is None:
            return None
        values = RowId(kind.table.name, key).key_columns | settings
        return {name: values[column] for name, column in kind.columns().items() if values.get(column, "") != ""}

    def _pipeline(self, name: str) -> Plain:
        options = _object(self._take(additions.pipeline, name), "options_json")
        stated = self._dependencies(NodeKey(name, WHOLE_PIPELINE), set())
        return (self._block(PipelineBlock, name) or {}) | options | _without_blanks(depends_on=stated)

    def _dataset(self, node: Node) -> Plain:
        key = node.key
        described = self._take(additions.dataset, *key) or {}
        columns = self._take(tables.dataset_config, *key) or {}
        in_lake = node.engine in LAKE_ENGINES
        load = self._load(key) if in_lake else self._remote(key, columns, described)
        return _without_blanks(
            pipeline=key.pipeline,
            dataset=key.dataset,
            description=described.get("description"),
            **_object(described, "options_json"),
            enabled=described.get("is_active"),
            **load,
            policy=self._block(PolicyBlock, key.dataset) or None,
            depends_on=self._dependencies(key, self._parents_read(load) if in_lake else set()),
        )

    def _load(self, key: NodeKey) -> Plain:
        columns = self.rows.get(RowId(tables.dataset_config.name, tuple(key)), {})
        try:
            plain = join_load(columns, self.rows[RowId(additions.dataset.name, tuple(key))].get("spec_json"))
        except InputError as error:
            self.notes.append(f"The load of {key} was left out. {error}")
            return {}
        return {name: plain[name] for name in LoadSpec.model_fields if name in plain}

    def _remote(self, key: NodeKey, columns: Row, described: Row) -> Plain:
        ingestion = self._block(IngestionBlock, key.dataset) if self.estate.ingestion_of(key) else None
        if ingestion is not None:
            ingestion.setdefault("enabled", True)
            if ingestion["enabled"] == described.get("is_active", True) and len(ingestion) > 1:
                del ingestion["enabled"]
        return {
            "source_table": columns.get("source_table"),
            "target": columns.get("target_table"),
            "watermark": _without_blanks(column=columns.get("watermark_column"), type=columns.get("watermark_type")),
            "merge_keys": columns.get("merge_keys"),
            "ingestion": ingestion,
        }

    def _parents_read(self, load: Plain) -> set[NodeKey]:
        try:
            needed = tables_needed(LoadSpec.model_validate(load))
        except (ValidationError, UnreadableSql):
            return set()  # it is exported as it is, and validation then says what is wrong
        self.external.update(table for table in needed if table.lower() not in self.writers)
        return {node.key for table in needed for node in self.writers.get(table.lower(), ())}

    def _dependencies(self, child: NodeKey, read: set[NodeKey]) -> list[Plain]:
        """The child's edges, without those that its query implies just as they are."""
        edges = [
            edge for edge in self.estate.edges_into(child) if edge.child == child and self._is_declared(edge.parent)
        ]
        modes = {edge.parent: edge.mode for edge in edges}
        stated = []
        for edge in edges:
            block = self._block(Dependency, *edge.parent, *child)
            implied = edge.parent in read and edge.mode == read_edge_mode(edge.parent, modes)
            if block and not (implied and edge.freshness_hours is None):
                stated.append(block)
        return stated

    def _groups(self) -> Plain:
        groups: dict[str, Plain] = defaultdict(dict)
        for row_id in self._ids(tables.pipeline_dependency_group):
            if self._is_declared(NodeKey(*row_id.key[1:])):
                groups[row_id.key[0]].setdefault("targets", []).append(self._block(TargetBlock, *row_id.key))
        for row_id in self._ids(tables.pipeline_dependency_group_schedule):
            row, (name,) = self.rows[row_id], row_id.key
            group = row["group_name"]
            if group and ("targets" in groups.get(group, ()) or row["is_active"] is False):
                groups[group].setdefault("schedules", {})[name] = self._block(ScheduleBlock, name)
        return dict(groups)

    def _shared(self) -> Plain:
        connections = {}
        for row_id in self._ids(additions.connection):
            row = self._take(additions.connection, *row_id.key) or {}
            connections[row_id.key[0]] = _object(row, "spec_json") | _without_blanks(enabled=row.get("is_active"))
        sections = {
            section: {row_id.key[0]: self._block(kind, *row_id.key) for row_id in self._ids(kind.table)}
            for section, kind in ROW_SECTIONS.items()
        }
        calendar = _object(self._take(additions.setting, CALENDAR), "value_json")
        return _without_blanks(
            calendar=calendar, connections=connections, **sections, external_tables=sorted(self.external)
        )


def _without_blanks(**values: Any) -> Plain:
    return {name: value for name, value in values.items() if value not in (None, [], {})}


def _object(row: Row | None, column: str) -> Plain:
    value = (row or {}).get(column)
    return value if isinstance(value, dict) else {}
