"""Checks the estate that an apply would leave, with the rules that a run goes by."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from gss_assets.contracts.parse.folder import Contracts
from gss_assets.contracts.parse.format import IngestionBlock, LakeDataset
from gss_assets.contracts.parse.problems import Place
from gss_assets.contracts.validate.declared_rows import DeclaredRows
from gss_assets.contracts.validate.edges import edge_id, writers_by_table
from gss_assets.contracts.validate.incremental import check_incremental
from gss_assets.contracts.validate.source_query_file import check_source_query_file
from gss_assets.errors import InputError
from gss_assets.metadata import tables
from gss_assets.model.estate import Estate, Node
from gss_assets.model.load import SqlSource
from gss_assets.model.names import WHOLE_PIPELINE, NodeKey
from gss_assets.model.pipeline import LAKE_ENGINES
from gss_assets.planning.graph import describe_cycle, find_cycles
from gss_assets.planning.queries import cdc_queries, query_of
from gss_assets.sql.lineage import tables_read
from gss_assets.sql.references import UnreadableSql


@dataclass
class EstateChecks:
    contracts: Contracts
    declared: DeclaredRows
    standing: Estate
    """What can be referred to: the contracts' blocks, and the rows that they do not own."""
    before: Estate
    after: Estate
    unknown_hint: str

    def __post_init__(self) -> None:
        self.report = self.contracts.report
        self._explained: set[NodeKey] = set()

    def run(self) -> None:
        self._check_pipelines()
        for place, block in self.contracts.dataset_blocks():
            if not self._is_known("pipelines", self.standing.pipelines, block.pipeline, place.at("pipeline")):
                self._explained.add(block.key)
            elif isinstance(block, LakeDataset):
                self._check_lake_dataset(block, place)
            elif block.ingestion:
                self._check_ingestion(self.after.nodes[block.key], block.ingestion, place.at("ingestion"))
        self._check_links()
        self._check_cycles()
        self._check_targets()
        self._check_remaining_problems()

    def _is_known(self, section: str, standing: Collection[str], name: str, place: Place) -> bool:
        """False also for a name whose own block is faulty, which has been reported there."""
        if name not in standing and name not in self.contracts.named[section]:
            hint = self.report.suggest(name, {*standing, *self.contracts.named[section]})
            remedy = f"Declare it under `{section}`.{self.unknown_hint}"
            self.contracts.report_unknown(place, f"Unknown {section[:-1].replace('_', ' ')} {name!r}.{hint} {remedy}")
        return name in standing

    def _check_pipelines(self) -> None:
        for _, place, block in self.contracts.blocks("pipelines"):
            if block.enabled and block.workspace_key:
                self._is_known("workspaces", self.standing.workspaces, block.workspace_key, place.at("workspace_key"))
            if block.enabled and block.compute_key:
                self._is_known("computes", self.standing.computes, block.compute_key, place.at("compute_key"))

    def _check_lake_dataset(self, block: LakeDataset, place: Place) -> None:
        if (engine := self.standing.pipelines[block.pipeline].engine) not in LAKE_ENGINES:
            message = f"Pipeline {block.pipeline!r} runs on {engine}, which would ignore this load. Use a local one."
            self.report.error(place.at("pipeline"), message)
        for number, check in enumerate(block.checks):
            try:
                if check.sql:
                    tables_read(f"SELECT 1 WHERE ({check.sql}\n)", block.dialect)
            except UnreadableSql:
                message = f"This condition cannot be parsed as {block.dialect} SQL. Write it as it would follow WHERE."
                self.report.error(place.at("checks", number, "sql"), message)
        check_incremental(block, place, self.report)
        if isinstance(block.source, SqlSource):
            name, where = block.source.connection, place.at("source", "connection")
            if not self._is_known("connections", self.standing.connections, name, where):
                self._explained.add(block.key)
                _, connection = self.contracts.named["connections"].get(name, (None, None))
                if connection and self.after.nodes[block.key].active:
                    self.report.error(where, f"Connection {name!r} is disabled. Enable it, or disable this dataset.")
            elif block.source.sql_file:
                check_source_query_file(*query_of(self.standing, block), place.at("source", "query"), self.report)

    def _check_ingestion(self, node: Node, block: IngestionBlock, place: Place) -> None:
        ingestion = self.after.ingestion_of(node.key)
        if ingestion is None:
            self.report.error(place, "`ingestion` is for Copy Data into bronze. Move it to a bronze dataset.")
        elif node.active:
            for key in ("source_connection_key", "sink_connection_key"):
                if name := getattr(block, key):
                    self._is_known("fabric_connections", self.standing.fabric_connections, name, place.at(key))
            try:
                if ingestion.is_cdc and not node.problem:
                    cdc_queries(ingestion, node.watermark)
            except InputError as error:
                self.report.error(place, f"{error} In a contract those are `watermark` and `source_query`.")

    def _check_links(self) -> None:
        for row_id, (_, place) in self.declared.items():
            if row_id.table is tables.pipeline_dependency:
                self._require(NodeKey(*row_id.key[:2]), "parent", place)
            elif row_id.table is tables.pipeline_dependency_group:
                self._require(NodeKey(*row_id.key[1:]), "target", place)
        for name, place, block in self.contracts.blocks("groups"):
            if name not in self.after.groups and any(schedule.enabled for schedule in block.schedules.values()):
                self.report.error(place, f"Group {name!r} has a schedule but nothing to run. Give it `targets`.")

    def _require(self, key: NodeKey, role: str, place: Place) -> None:
        if key in self.standing.nodes or key in self.contracts.datasets:
            return
        if not key.dataset:
            self._is_known("pipelines", self.standing.pipelines, key.pipeline, place)
            return
        if homes := self.standing.nodes_by_dataset.get(key.dataset):
            hint = f" Did you mean the one in pipeline {homes[0].pipeline!r}?"
        else:
            hint = self.report.suggest(key.dataset, self.standing.nodes_by_dataset)
        remedy = f"Declare it under `datasets`, or remove this.{self.unknown_hint}"
        self.contracts.report_unknown(place, f"Unknown {role} {key}.{hint} {remedy}")

    def _check_cycles(self) -> None:
        for cycle in find_cycles(self.after.parents):
            self._explained |= cycle.members
            places = (
                self.declared[row_id].place
                for child in cycle.path
                for edge in self.after.edges_into(child)
                if not cycle.members.isdisjoint(self.after.members(edge.parent))
                and (row_id := edge_id(edge)) in self.declared
            )
            if place := next(places, None):
                path = describe_cycle(cycle.path)
                self.report.error(place, f"These datasets form a cycle: {path}. Remove one of the dependencies.")

    def _check_targets(self) -> None:
        writers = writers_by_table(node for node in self.after.nodes.values() if node.active)
        for table, nodes in writers.items():
            if len(nodes) > 1 and any(node.engine in LAKE_ENGINES for node in nodes):
                self._report_clash(nodes, f"write the same table, {table}, and would overwrite each other")
            outer = [node for node in writers.get(table.rpartition(".")[0], []) if node.engine in LAKE_ENGINES]
            if outer and nodes[0].engine in LAKE_ENGINES:
                self._report_clash([*outer, *nodes], f"write {table} inside the folder of {outer[0].target_table}")

    def _report_clash(self, nodes: list[Node], what: str) -> None:
        if declared := [self.contracts.datasets[node.key][0] for node in nodes if node.key in self.contracts.datasets]:
            names = " and ".join(str(node.key) for node in nodes)
            self.report.error(declared[-1].at("target"), f"{names} {what}. Give each its own `target`.")

    def _check_remaining_problems(self) -> None:
        """Whatever else would stop a node: the declared ones, and any other that the apply would break."""
        for key, node in self.after.nodes.items():
            if not node.problem or not node.active or key in self._explained:
                continue
            place = self._places.get(key)
            was = self.before.nodes.get(key)
            if place and self.contracts.datasets.get(key, (None, True))[1] and not self._has_faulty_dataset(key):
                self.report.error(place, f"{key} could not run. {node.problem}")
            elif not place and was and not was.problem:
                self.contracts.report_unknown(
                    Place(str(self.contracts.folder)), f"This would break {key}. {node.problem}"
                )

    def _has_faulty_dataset(self, key: NodeKey) -> bool:
        return not key.dataset and (key.pipeline in self._pipelines_with_datasets or not self.contracts.names_complete)

    @cached_property
    def _pipelines_with_datasets(self) -> set[str]:
        return {key.pipeline for key in self.contracts.datasets}

    @cached_property
    def _places(self) -> Mapping[NodeKey, Place]:
        whole = {NodeKey(name, WHOLE_PIPELINE): place for name, place, _ in self.contracts.blocks("pipelines")}
        return whole | {key: place for key, (place, _) in self.contracts.datasets.items()}
