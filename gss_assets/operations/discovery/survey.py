"""Compares a catalog with the contracts: which tables are new, which have vanished, and which have gained secrets."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from gss_assets.errors import InputError, did_you_mean
from gss_assets.model.column_policy import ColumnPolicy
from gss_assets.operations.discovery.catalogs.base import Catalog
from gss_assets.operations.discovery.declared import DeclaredSoFar, as_list, as_mapping, source_of
from gss_assets.operations.discovery.drafts import DatasetDraft, Drafter, secret_columns
from gss_assets.operations.discovery.tables import FoundTable, TableId, UnusableTable
from gss_assets.sql.tokens import name_parts


@dataclass(frozen=True)
class TableChoice:
    schemas: Sequence[str] = ()
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()

    def takes(self, table: TableId) -> bool:
        return any(map(table.matches, self.include or ["*"])) and not any(map(table.matches, self.exclude))


@dataclass
class Findings:
    path: Path
    added: dict[str, DatasetDraft] = field(default_factory=dict)
    """By table, as a source spells it."""
    removed: list[str] = field(default_factory=list)
    """Tables that were discovered before, and that no dataset reads any more."""
    warnings: list[str] = field(default_factory=list)


class Survey:
    def __init__(self, catalog: Catalog, declared: DeclaredSoFar, findings: Findings) -> None:
        self._catalog, self._declared, self._findings = catalog, declared, findings
        self._names_in = cache(catalog.table_names)
        self._readers = [
            (dataset, self._find(str(source_of(dataset)["table"])))
            for dataset in declared.own_datasets
            if "table" in source_of(dataset)
        ]

    def draft_new_tables(self, choice: TableChoice) -> dict[TableId, DatasetDraft]:
        catalog, drafts = self._catalog, {}
        known = {table for _, table in self._readers} | set(map(self._find, self._declared.recorded))
        for table in self._describe([each for each in self._chosen(choice) if each not in known]):
            try:
                with catalog.reading_table():
                    catalog.examine(table)
                    drafts[table.id] = Drafter(catalog, table, self._declared.connection).draft()
                self._findings.added[catalog.spell(table.id)] = drafts[table.id]
            except UnusableTable as reason:
                self._findings.warnings.append(f"{catalog.spell(table.id)} was left out, since {reason}.")
        return drafts

    def review_known_tables(self) -> None:
        readers = [(dataset, table) for dataset, table in self._readers if dataset.get("enabled", True)]
        secrets = {each.id: secret_columns(each) for each in self._describe([table for _, table in readers if table])}
        for dataset, table in readers:
            source = source_of(dataset)
            if table is None:
                self._report_vanished(source["table"], dataset)
                continue
            hidden = (*as_list(source.get("exclude")), *as_mapping(source.get("mask")))
            policy = ColumnPolicy.model_construct(exclude=tuple(map(str, hidden)))
            if clear := [column for column in secrets[table] if not policy.excludes(column)]:
                self._findings.warnings.append(
                    f"Dataset {dataset.get('dataset')} loads {', '.join(clear)} of {source['table']}, which may be "
                    "secret. If so, add that to its source's `exclude`."
                )
        self._review_record()

    def _review_record(self) -> None:
        """The recorded tables that no source names: those that a query reads, and those that were removed."""
        named = {source_of(dataset)["table"] for dataset, _ in self._readers} | {table for _, table in self._readers}
        for spelled in self._declared.recorded:
            if spelled in named or ((table := self._find(spelled)) and table in named):
                continue
            name = "".join(name_parts(spelled)[-1:])
            mention = re.compile(rf"(?i)(?<!\w){re.escape(name)}(?!\w)|{re.escape(self._catalog.quote(name))}")
            queries = [
                each for each in self._declared.own_datasets if mention.search(str(source_of(each).get("query")))
            ]
            if table and not queries:
                self._findings.removed.append(spelled)
            for dataset in queries:
                if table is None and dataset.get("enabled", True):
                    self._report_vanished(spelled, dataset)

    def _report_vanished(self, table: str, dataset: dict[str, Any]) -> None:
        self._findings.warnings.append(
            f"{table} has vanished from the database, or from this user's view. Dataset {dataset.get('dataset')} was "
            "kept, and its loads will fail: remove it, or give it `enabled: false`."
        )

    def _chosen(self, choice: TableChoice) -> list[TableId]:
        catalog = self._catalog
        for schema in choice.schemas:
            if schema not in catalog.schemas:
                hint = did_you_mean(schema, catalog.schemas) or f" It has: {', '.join(catalog.schemas)}."
                raise InputError(f"The database has no schema {schema!r}.{hint}")
        schemas = choice.schemas or catalog.own_schemas()
        tables = [TableId(schema, name) for schema in schemas for name in self._names_in(schema)]
        for pattern in choice.include:
            if not any(table.matches(pattern) for table in tables):
                hint = did_you_mean(pattern, [table.name for table in tables])
                self._findings.warnings.append(f"--include {pattern} matches no table.{hint}")
        taken = [table for table in tables if choice.takes(table)]
        if not taken:
            self._findings.warnings.append("The database shows this user no table that the options select.")
        wholes = {whole for table in taken if (whole := catalog.parts.get(table))}
        for whole in sorted(wholes - set(taken)):
            if not any(map(whole.matches, choice.exclude)):
                self._findings.warnings.append(f"The partitions of {catalog.spell(whole)} are read only through it.")
        return [table for table in taken if table not in catalog.parts]

    def _describe(self, tables: Sequence[TableId]) -> Iterator[FoundTable]:
        for schema in sorted({table.schema for table in tables}):
            names = sorted({table.name for table in tables if table.schema == schema})
            described = {table.id.name: table for table in self._catalog.describe(schema, names)}
            for name in names:
                table = described.get(name) or FoundTable(TableId(schema, name), [])
                table.is_view = self._names_in(schema)[name]
                yield table

    def _find(self, spelled: str) -> TableId | None:
        """The table that a source's `table` names."""
        catalog = self._catalog
        *_, schema, name = "", catalog.default_schema, *name_parts(spelled)
        if (home := self._spelling_among(schema, [catalog.default_schema, *catalog.schemas])) is None:
            return None
        found = self._spelling_among(name, self._names_in(home))
        return None if found is None else TableId(home, found)

    def _spelling_among(self, name: str, known: Collection[str]) -> str | None:
        alike = (each for each in known if self._catalog.ignores_case and each.lower() == name.lower())
        return name if name in known else next(alike, None)
