"""The tables that a Fabric Dataflow Gen2 leaves in its staging lakehouse, under their real column names."""

import json
import re
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
from pydantic import BaseModel, Field, ValidationError
from upath import UPath

from gss_assets.errors import LoadError, TransientError, did_you_mean
from gss_assets.lake.frames import as_stream
from gss_assets.model.columns import MAX_PRECISION, Column
from gss_assets.model.file_lineage import file_lineage
from gss_assets.model.files import DataflowSource, ReadOptions
from gss_assets.sources.files.content import Content
from gss_assets.sources.files.folders.versions import FileVersion, sha256_of
from gss_assets.sources.files.latest_file import LatestFile
from gss_assets.sources.files.parquet.reader import ParquetRows, parts_of
from gss_assets.sources.files.parquet.retyping import with_types
from gss_assets.sources.files.reader import FileData
from gss_assets.sources.files.reading import Reading
from gss_assets.sources.files.secrecy import Secrecy
from gss_assets.storage import delta_options, explain, locate

_MODELS = "models$"
_ESCAPE = re.compile(r"_([0-9A-F]{4})")
_TYPES = {
    "string": "string",
    "guid": "string",
    "json": "string",
    "int64": "bigint",
    "double": "double",
    "decimal": "decimal",
    "boolean": "boolean",
    "date": "date",
    "datetime": "timestamp",
    "datetimeoffset": "timestamp",
}
# Power Query's fixed decimal has four places.
_DECIMAL_SCALE = 4


class _Attribute(BaseModel):
    name: str
    data_type: str = Field(default="", alias="dataType")


class _Partition(BaseModel):
    name: str


class _Entity(BaseModel):
    name: str
    attributes: list[_Attribute] = []
    partitions: list[_Partition] = []


class _Model(BaseModel):
    modified: datetime = Field(alias="modifiedTime")
    prefix: str | None = Field(default=None, alias="ppdf:sqlPrefix")
    culture: str | None = None
    entities: list[_Entity] = []

    @property
    def staged(self) -> dict[str, _Entity]:
        """An entity that only refers to another dataflow's has no attributes."""
        return {entity.name: entity for entity in self.entities if entity.attributes}


class DataflowEntity(LatestFile):
    """A dataset whose `source` names a dataflow's entity. Like a file, its staged table is known by its content."""

    def fetch(self) -> FileData:
        spec = self.work.load.source
        assert isinstance(spec, DataflowSource)
        return read_entity(spec)


def list_entities(staging: str, dataflow_id: str) -> list[str]:
    return list(_newest_model(_model_folder(staging, dataflow_id)).staged)


def read_entity(source: DataflowSource) -> FileData:
    models = _model_folder(source.staging, source.dataflow_id)
    model = _newest_model(models)
    place = f"Entity {source.entity!r} of dataflow {source.dataflow_id}"
    entity = model.staged.get(source.entity)
    if entity is None:
        raise LoadError(
            f"{place} does not exist.{did_you_mean(source.entity, model.staged)} "
            f"Its newest model has {', '.join(map(repr, model.staged)) or 'none'}. Correct the contract and apply it."
        )
    tables = list(_entries(locate(source.staging) / "Tables"))
    partitions = [partition.name for partition in entity.partitions] or [f"{entity.name}.parquet"]
    warnings: tuple[str, ...] = ()
    if model.prefix:
        folders = [_named_snapshot(place, tables, model.prefix, partition) for partition in partitions]
    else:
        claimed = _prefixes_of_other_dataflows(place, models, entity.name)
        folders = [_newest_snapshot(place, tables, claimed, partition) for partition in partitions]
        warnings = (f"{place}: the model names no snapshot, so the one written last was read.",)
    snapshots = [_read_snapshot(folder) for folder in folders]
    table = pa.concat_tables(
        [_restored(place, table, entity, model.culture) for table, _ in snapshots], promote_options="permissive"
    )
    lineage = f"dataflow {source.dataflow_id}, entity {entity.name}: {', '.join(name for _, name in snapshots)}"
    fingerprint = sha256_of([lineage.encode(), entity.model_dump_json().encode()])
    return FileData(lambda: Reading(as_stream(table)), lineage, fingerprint, warnings)


def _spells(escaped: str, name: str) -> bool:
    """Whether a folder's name stands for `name`. Any character may be written as _ and its UTF-16 code."""
    pattern = ""
    for char in name:
        code = char.encode("utf-16-be").hex("_", 2).upper()
        pattern += f"(?:{re.escape(char)}|_{code})"
    return re.fullmatch(pattern, escaped) is not None


def _entries(folder: UPath) -> list[UPath]:
    folder.fs.invalidate_cache()
    try:
        return sorted(folder.iterdir(), key=str) if folder.is_dir() else []
    except OSError as error:
        raise TransientError(f"{folder} cannot be listed ({error}). Check the credentials for it.") from error


def _model_folders(files: UPath) -> dict[str, UPath]:
    return {
        _ESCAPE.sub(lambda match: chr(int(match[1], 16)), folder.name.removeprefix(_MODELS)).lower(): folder
        for folder in _entries(files)
        if folder.name.startswith(_MODELS)
    }


def _model_folder(staging: str, dataflow_id: str) -> UPath:
    folders = _model_folders(locate(staging) / "Files")
    if dataflow_id.lower() not in folders:
        raise LoadError(
            f"{staging} has no model of dataflow {dataflow_id} under Files/. It has {', '.join(folders) or 'none'}. "
            "Check `staging` and `dataflow_id`, and that the dataflow has been refreshed with staging enabled."
        )
    return folders[dataflow_id.lower()]


def _models(folder: UPath) -> list[_Model]:
    models = []
    for path in _entries(folder):
        if path.suffix.lower() == ".json":
            try:
                models.append(_Model.model_validate(json.loads(path.read_bytes())))
            except (ValidationError, ValueError) as error:
                # It may be the newest, half written: an older one would load stale rows as if they were new.
                raise TransientError(f"{path} is not a dataflow model ({error}). Refresh the dataflow.") from error
    return models


def _newest_model(folder: UPath) -> _Model:
    models = _models(folder)
    if not models:
        raise LoadError(f"{folder} holds no model JSON. Refresh the dataflow with staging enabled.")
    return max(models, key=lambda model: model.modified.replace(tzinfo=model.modified.tzinfo or UTC))


def _named_snapshot(place: str, tables: list[UPath], prefix: str, partition: str) -> UPath:
    for folder in tables:
        if folder.name.startswith(f"{prefix}_") and _spells(folder.name[len(prefix) + 1 :], partition):
            return folder
    raise TransientError(
        f"{place} has no table {prefix}_{partition} under Tables/. "
        "Wait for its refresh to end, and check that staging is enabled for the query."
    )


def _prefixes_of_other_dataflows(place: str, own: UPath, entity: str) -> set[str | None]:
    claimed: set[str | None] = set()
    for dataflow_id, folder in _model_folders(own.parent).items():
        for model in _models(folder) if folder.name != own.name else ():
            if not model.prefix and entity in model.staged:
                raise LoadError(
                    f"{place} cannot be told from that of dataflow {dataflow_id}: neither model names its snapshot. "
                    "Rename the query in one of them."
                )
            claimed.add(model.prefix)
    return claimed


def _newest_snapshot(place: str, tables: list[UPath], claimed: set[str | None], partition: str) -> UPath:
    folders = [
        folder
        for folder in tables
        for prefix, _, name in [folder.name.partition("_")]
        if prefix not in claimed and _spells(name, partition)
    ]
    if not folders:
        raise TransientError(f"{place} has no table under Tables/. Refresh the dataflow with staging enabled.")
    return max(folders, key=_written_at)


def _delta_table(folder: UPath) -> Any:
    """None for a folder of plain Parquet."""
    if not (folder / "_delta_log").exists():
        return None
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    try:
        return DeltaTable(str(folder), storage_options=delta_options(str(folder)))
    except (DeltaError, OSError) as error:
        if explained := explain(str(folder), error):
            raise explained from None
        raise TransientError(f"The Delta log of {folder} cannot be read ({error}). Refresh the dataflow.") from error


def _written_at(folder: UPath) -> float:
    delta = _delta_table(folder)
    commits = list(delta.history(1)) if delta else []
    return commits[0]["timestamp"] / 1000 if commits and "timestamp" in commits[0] else FileVersion.of(folder).modified


def _read_snapshot(folder: UPath) -> tuple[pa.Table, str]:
    """The snapshot's rows, and words that identify them."""
    delta = _delta_table(folder)
    if delta is None:
        if not (parts := parts_of(folder)):
            raise TransientError(f"{folder} holds no Parquet file. Wait for the dataflow's refresh to end.")
        content = Content(FileVersion.of(folder))
        with content.unchanged():
            rows = ParquetRows(folder.name, parts, Secrecy()).read().read_all()
        return rows, file_lineage(folder.name, content.digest)
    from deltalake import QueryBuilder

    # Unlike the pyarrow engine, this one reads deletion vectors and column mapping.
    table = pa.table(QueryBuilder().register("snapshot", delta).execute("select * from snapshot").read_all())
    plain = pa.schema(
        [each.with_type(pa.string()) if pa.types.is_string_view(each.type) else each for each in table.schema]
    )
    return table.cast(plain), f"{folder.name} version {delta.version()}"


def _restored(place: str, table: pa.Table, entity: _Entity, culture: str | None) -> pa.Table:
    if table.num_columns != len(entity.attributes):
        raise LoadError(
            f"{place} has {table.num_columns} columns in staging and {len(entity.attributes)} in its model, "
            "so they cannot be named. Refresh the dataflow."
        )
    numbers = [re.fullmatch(r"column(\d+)", name, re.IGNORECASE) for name in table.column_names]
    if all(numbers):
        table = table.select([match[0] for match in sorted(filter(None, numbers), key=lambda match: int(match[1]))])
    columns = []
    for attribute, values in zip(entity.attributes, table.columns, strict=True):
        kind = _TYPES.get(attribute.data_type.lower())
        if kind and not (kind == "decimal" and pa.types.is_decimal(values.type)):
            declared = [Column(attribute.name, kind, MAX_PRECISION, _DECIMAL_SCALE)]
            staged = as_stream(pa.table([values], ["staged"]))
            values = with_types(place, staged, [0], declared, ReadOptions(locale=culture)).read_all()[0]
        columns.append(values)
    return pa.table(columns, names=[attribute.name for attribute in entity.attributes])
