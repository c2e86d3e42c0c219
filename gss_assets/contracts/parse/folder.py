"""Reads a folder of contracts into validated blocks."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from gss_assets.contracts.parse.block_errors import check_values, describe_unknown_key, parse_block
from gss_assets.contracts.parse.dataflows import EntityLister, expand_dataflow, resolve_location
from gss_assets.contracts.parse.format import (
    ANCHOR_PREFIX,
    NAMED_SECTIONS,
    NEWER_KEYS,
    VERSIONS,
    ContractFile,
    DataflowBlock,
    ExternalTables,
    LakeDataset,
    RemoteDataset,
)
from gss_assets.contracts.parse.problems import Place, ProblemReport
from gss_assets.contracts.parse.sql_files import SqlFiles
from gss_assets.contracts.parse.yaml_file import Document, read_documents
from gss_assets.errors import InputError
from gss_assets.model.calendar import CALENDAR, Calendar
from gss_assets.model.files import DataflowSource
from gss_assets.model.load import SQL_FILE
from gss_assets.model.names import NodeKey
from gss_assets.model.pipeline import LAKE_ENGINES, REMOTE_ENGINES

SUFFIXES = (".yml", ".yaml")
_LAST_PLACEHOLDER_YEAR = 1900

Dataset = LakeDataset | RemoteDataset


@dataclass
class Contracts:
    """The blocks of a folder. One too faulty to use is None: its name stays known, so one fault gives one error."""

    folder: Path
    report: ProblemReport = field(default_factory=ProblemReport)
    named: dict[str, dict[str, tuple[Place, Any]]] = field(default_factory=lambda: defaultdict(dict))
    """By section and name."""
    datasets: dict[NodeKey, tuple[Place, Dataset | None]] = field(default_factory=dict)
    tables_without_edge: set[str] = field(default_factory=set)
    """In lower case: the external tables, and the targets of faulty datasets."""
    names_complete: bool = True
    """False when something could not be read at all, so a name that seems unknown may be declared there."""

    @cached_property
    def sql_files(self) -> SqlFiles:
        return SqlFiles(self.folder, self.report)

    def blocks(self, section: str) -> Iterator[tuple[str, Place, Any]]:
        return ((name, place, block) for name, (place, block) in self.named[section].items() if block is not None)

    def dataset_blocks(self) -> Iterator[tuple[Place, Dataset]]:
        return ((place, block) for place, block in self.datasets.values() if block is not None)

    def report_unknown(self, place: Place, message: str) -> None:
        """Report a name that nothing declares."""
        if self.names_complete:
            self.report.error(place, message)


def contract_files(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    """The YAML files at any depth, without hidden ones and editors' lock files."""
    if not folder.is_dir() or folder.resolve() in above:
        return []
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    except OSError as error:
        # Passing over it would drop whatever it declares.
        raise InputError(f"{folder} cannot be listed ({error.strerror}). Check its permissions.") from None
    files = [path for path in entries if path.suffix.lower() in SUFFIXES and not path.is_dir()]
    return files + [file for path in entries for file in contract_files(path, (*above, folder.resolve()))]


def read_contracts(folder: Path, list_entities: EntityLister) -> Contracts:
    """Read every contract under `folder`. Faults go to the result's report; only a folder with none raises."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds all the contracts.")
    if not (files := contract_files(folder)):
        raise InputError(f"{folder} holds no .yml or .yaml file. Give the folder that holds all the contracts.")
    contracts = Contracts(folder)
    readers = []
    for path in files:
        documents = read_documents(path, contracts.report)
        contracts.names_complete &= documents is not None
        if documents is not None and all(document.data is None for document in documents):
            contracts.report.warn(Place(str(path)), "The file is empty. What it once declared counts as dropped.")
        readers += [_DocumentReader(contracts, document) for document in documents or () if document.data is not None]
    for reader in readers:
        reader.read_named_sections()
    # A dataset's keys depend on its pipeline's engine, which any file may declare.
    for reader in readers:
        reader.read_datasets(list_entities)
    return contracts


class _DocumentReader:
    def __init__(self, contracts: Contracts, document: Document) -> None:
        self.contracts, self.document, self.report = contracts, document, contracts.report
        self.data = document.data
        if not isinstance(self.data, dict):
            self.report.error(document.place, "A contract is a block of keys, such as `pipelines:` and `datasets:`.")
            self.data = {}
        self.version = self._version()

    def _version(self) -> str:
        written = self.document.spellings.get(("template_version",), [self.data.get("template_version", VERSIONS[-1])])
        version = str(written[0])
        if version not in VERSIONS:
            newer = re.fullmatch(r"\d+(\.\d+)*", version) and _split_version(version) > _split_version(VERSIONS[-1])
            cause = "is too new for this gss-assets. Upgrade it, or write" if newer else "is not known. Write"
            place = self.document.place.at("template_version")
            self.report.error(place, f'template_version {version!r} {cause} template_version: "{VERSIONS[-1]}".')
        return version

    def read_named_sections(self) -> None:
        check_values(self.document, self.report)
        root = self.document.place
        for key in self.data:
            if key not in ContractFile.model_fields and not key.startswith(ANCHOR_PREFIX):
                self.report.error(root.at(key), describe_unknown_key(key, list(ContractFile.model_fields)))
        listed = {"external_tables": self._section("external_tables", list)}
        if external := parse_block(ExternalTables, listed, root, self.document, self.report):
            self.contracts.tables_without_edge.update(table.lower() for table in external.external_tables)
        if (calendar := self.data.get(CALENDAR)) is not None:
            self._refuse_newer_keys(root, {CALENDAR: calendar})
            days = parse_block(Calendar, calendar, root.at(CALENDAR), self.document, self.report)
            self._declare(self.contracts.named[CALENDAR], CALENDAR, root.at(CALENDAR), days)
        for section, kind in NAMED_SECTIONS.items():
            for name, data in self._section(section, dict).items():
                place = root.at(section, name)
                block = parse_block(kind, data, place, self.document, self.report)
                self._declare(self.contracts.named[section], name, place, block)

    def read_datasets(self, list_entities: EntityLister) -> None:
        for number, data in enumerate(self._section("datasets", list)):
            self._read_dataset(self.document.place.at("datasets", number), data)
        for number, data in enumerate(self._section("dataflows", list)):
            place = self.document.place.at("dataflows", number)
            block = parse_block(DataflowBlock, data, place, self.document, self.report)
            datasets = list(expand_dataflow(block, place, list_entities, self.report)) if block else []
            self.contracts.names_complete &= bool(datasets) or bool(block and block.exclude)
            for entity_place, dataset in datasets:
                self._read_dataset(entity_place, dataset)

    def _section(self, name: str, shape: type[Any]) -> Any:
        value = self.data.get(name)
        if value is None or isinstance(value, shape):
            return value or shape()
        form = "a list, each item starting with `- `" if shape is list else "a block of `name: settings` pairs"
        self.report.error(self.document.place.at(name), f"`{name}` must be {form}. Correct it.")
        self.contracts.names_complete = False
        return shape()

    def _refuse_newer_keys(self, place: Place, dataset: dict[str, Any]) -> None:
        for (*outer, key), since in NEWER_KEYS.items():
            block = dataset.get(outer[0]) if outer else dataset
            if isinstance(block, dict) and key in block and self.version in VERSIONS[: VERSIONS.index(since)]:
                message = f'`{key}` needs template_version {since}. Write template_version: "{since}" in this file.'
                self.report.error(place.at(*outer, key), message)

    def _read_dataset(self, place: Place, data: Any) -> None:
        written = data if isinstance(data, dict) else {}
        kind, has_its_sql = self._dataset_kind(written), True
        if kind is LakeDataset:
            data, place, has_its_sql = self.contracts.sql_files.fill_in(written, place)
        parsed: Dataset | None = parse_block(kind, data, place, self.document, self.report)
        block = parsed if has_its_sql else None
        self._refuse_newer_keys(place, written)
        if isinstance(block, LakeDataset):
            self._warn_of_late_cutoff(place, block)
            if isinstance(source := block.source, DataflowSource):
                source = source.model_copy(update={"staging": resolve_location(source.staging, place)})
                block = block.model_copy(update={"source": source})
        if block is None:
            self.contracts.tables_without_edge.add(str(written.get("target")).lower())
        if "pipeline" in written and "dataset" in written:
            key = NodeKey(str(written["pipeline"]), str(written["dataset"]))
            self._declare(self.contracts.datasets, key, place, block)

    def _dataset_kind(self, written: dict[str, Any]) -> type[Any]:
        _, pipeline = self.contracts.named["pipelines"].get(str(written.get("pipeline")), (None, None))
        engine = pipeline.engine if pipeline else None
        has_load = not {"source", "sql", SQL_FILE, "python"}.isdisjoint(written)
        return LakeDataset if engine in LAKE_ENGINES or (has_load and engine not in REMOTE_ENGINES) else RemoteDataset

    def _warn_of_late_cutoff(self, place: Place, block: LakeDataset) -> None:
        fix = block.parquet_date_fix
        if fix and fix.enabled and isinstance(fix.cutoff_date, date) and fix.cutoff_date.year > _LAST_PLACEHOLDER_YEAR:
            self.report.warn(
                place.at("parquet_date_fix", "cutoff_date"),
                f"cutoff_date {fix.cutoff_date} is after 1900, so real dates up to that day are taken too. "
                "Have someone who knows these columns confirm it (runbook DATE-FIX-01).",
            )

    def _declare(self, declared: dict[Any, tuple[Place, Any]], name: str | NodeKey, place: Place, block: Any) -> None:
        if name in declared:
            self.report.error(place, f"Duplicate: {name} is declared at {declared[name][0]} too. Keep one of them.")
        elif name == "" or any(part != part.strip() for part in ([name] if isinstance(name, str) else name)):
            self.report.error(place, f"The name {str(name)!r} is empty or has a space at one end. Correct it.")
        declared.setdefault(name, (place, block))


def _split_version(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
