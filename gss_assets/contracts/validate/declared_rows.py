"""Compiles blocks to the rows that they stand for. Edges need the whole estate, so `edges.py` adds those."""

from typing import Any, NamedTuple

from sqlalchemy import Table

from gss_assets.contracts.parse.folder import Contracts, Dataset
from gss_assets.contracts.parse.format import ROW_SECTIONS, GroupBlock, LakeDataset, RemoteDataset, RowBlock, json_text
from gss_assets.contracts.parse.problems import Place, ProblemReport
from gss_assets.contracts.validate.row_comparison import RowId, is_same_row, normalize_row
from gss_assets.metadata import additions, tables
from gss_assets.metadata.rows import Row, node_columns
from gss_assets.metadata.stored_specs import split_load
from gss_assets.model.calendar import CALENDAR
from gss_assets.model.dataset_options import DatasetOptions
from gss_assets.model.load import Connection, LoadSpec
from gss_assets.model.pipeline import PipelineOptions
from gss_assets.model.spec import Spec

KEYED_BY_DATASET_NAME = {tables.dataset_execution_policy: "policy", tables.bronze_ingestion_config: "ingestion"}


class DeclaredRow(NamedTuple):
    row: Row
    place: Place


class DeclaredRows(dict[RowId, DeclaredRow]):
    def __init__(self, report: ProblemReport) -> None:
        super().__init__()
        self.report = report

    def add(self, table: Table, row: Row, place: Place) -> None:
        row_id = RowId.of(table, row)
        first = self.get(row_id)
        if first is None:
            self[row_id] = DeclaredRow(row, place)
        elif table not in KEYED_BY_DATASET_NAME:
            self.report.error(place, f"Duplicate: the same name is at {first.place}. Remove or rename one of them.")
        elif not is_same_row(row_id, row, first.row):
            self.report.error(
                place,
                f"One {KEYED_BY_DATASET_NAME[table]} serves every dataset called {row['dataset']!r}, and the one at "
                f"{first.place} differs. Make the two equal, or rename a dataset.",
            )

    def add_block(self, block: RowBlock, place: Place, **columns: Any) -> None:
        self.add(block.table, block.to_row() | columns, place)

    def add_unless_blank(self, table: Table, row: Row, place: Place) -> None:
        if normalize_row(RowId.of(table, row), row):
            self.add(table, row, place)


def compile_rows(contracts: Contracts) -> DeclaredRows:
    rows = DeclaredRows(contracts.report)
    for section, kind in ROW_SECTIONS.items():
        for name, place, block in contracts.blocks(section):
            rows.add_block(block, place, **dict.fromkeys(kind.table.primary_key.columns.keys(), name))
    for name, place, block in contracts.blocks(CALENDAR):
        rows.add(additions.setting, {"name": name, "value_json": json_text(block.to_plain())}, place)
    for name, place, block in contracts.blocks("connections"):
        spec = json_text(_pick_inherited_keys(block, Connection))
        rows.add(additions.connection, {"connection_key": name, "spec_json": spec, "is_active": block.enabled}, place)
    for name, place, block in contracts.blocks("pipelines"):
        options = json_text(_pick_inherited_keys(block, PipelineOptions))
        rows.add_unless_blank(additions.pipeline, {"pipeline_name": name, "options_json": options}, place)
    for place, dataset in contracts.dataset_blocks():
        _add_dataset(rows, dataset, place)
    for name, place, block in contracts.blocks("groups"):
        _add_group(rows, name, block, place)
    return rows


def _pick_inherited_keys(block: Spec, kind: type[Spec]) -> dict[str, Any]:
    """What the block says in the keys that it inherits from `kind`."""
    keys = {field.alias or name for name, field in kind.model_fields.items()}
    return {key: value for key, value in block.to_plain().items() if key in keys}


def _add_dataset(rows: DeclaredRows, block: Dataset, place: Place) -> None:
    columns, spec = (
        split_load(_pick_inherited_keys(block, LoadSpec))
        if isinstance(block, LakeDataset)
        else (_remote_columns(block), None)
    )
    node = node_columns(block.key)
    rows.add_unless_blank(tables.dataset_config, node | columns, place)
    options = json_text(_pick_inherited_keys(block, DatasetOptions))
    described = {
        "spec_json": spec,
        "options_json": options,
        "description": block.description,
        "is_active": block.enabled,
    }
    rows.add(additions.dataset, node | described, place)
    if block.policy:
        rows.add_block(block.policy, place.at("policy"), dataset=block.dataset)
    if isinstance(block, RemoteDataset) and (ingestion := block.ingestion):
        active = ingestion.enabled if "enabled" in ingestion.model_fields_set else block.enabled
        rows.add_block(ingestion, place.at("ingestion"), dataset=block.dataset, is_active=active)
    keys = block.write.keys if isinstance(block, LakeDataset) else block.merge_keys
    if any("," in key or key != key.strip() for key in keys):
        message = "A key column's name cannot hold a comma, or a space at one end. List them apart, as in [a, b]."
        rows.report.error(place.at("write", "keys") if spec else place.at("merge_keys"), message)


def _remote_columns(block: RemoteDataset) -> Row:
    return {
        "source_table": block.source_table,
        "target_table": block.target,
        "watermark_column": block.watermark.column,
        "watermark_type": block.watermark.type,
        "merge_keys": ",".join(block.merge_keys) or None,
    }


def _add_group(rows: DeclaredRows, name: str, block: GroupBlock, place: Place) -> None:
    for number, target in enumerate(block.targets):
        rows.add_block(target, place.at("targets", number), group_name=name)
    for schedule_name, schedule in block.schedules.items():
        rows.add_block(schedule, place.at("schedules", schedule_name), schedule_name=schedule_name, group_name=name)
