"""Edges: from the tables that a dataset reads, and from `depends_on`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from gss_assets.contracts.parse.folder import Contracts
from gss_assets.contracts.parse.format import Dependency, LakeDataset
from gss_assets.contracts.parse.problems import KeyPath, Place
from gss_assets.contracts.validate.declared_rows import DeclaredRows
from gss_assets.contracts.validate.row_comparison import RowId
from gss_assets.model.estate import Edge, Node
from gss_assets.model.load import LoadSpec
from gss_assets.model.names import WHOLE_PIPELINE, NodeKey
from gss_assets.sql.lineage import tables_read, tables_without_schema
from gss_assets.sql.references import UnreadableSql
from gss_assets.sql.tokens import line_naming, second_statement, syntax_of

Writers = Mapping[str, list[Node]]


def writers_by_table(nodes: Iterable[Node]) -> Writers:
    """The nodes that write each table, by its lower-case name. Disabled ones count only where none is enabled."""
    writers = defaultdict(list)
    for node in nodes:
        if node.target_table:
            writers[node.target_table.lower()].append(node)
    return {table: [node for node in found if node.active] or found for table, found in writers.items()}


def edge_id(edge: Edge) -> RowId:
    return _edge_row(edge.parent, edge.child)


def _edge_row(parent: NodeKey, child: NodeKey) -> RowId:
    return RowId(Dependency.table.name, (*parent, *child))


def tables_needed(load: LoadSpec) -> dict[str, KeyPath]:
    """The lake tables that must be loaded first, each with the key that names it."""
    needed: dict[str, KeyPath] = {
        table: ("checks", number)
        for number, check in enumerate(load.checks)
        if (table := check.referenced_table) and table.lower() != load.target.lower()
    }
    needed |= dict.fromkeys(load.inputs, ("inputs",))
    return needed | dict.fromkeys(tables_read(load.sql, load.dialect) if load.sql else (), ("sql",))


def add_edges(
    rows: DeclaredRows, contracts: Contracts, writers: Writers, unknown_hint: str, foreign: Collection[RowId]
) -> None:
    """Declare every edge. One that a query only implies gives way to a `foreign` row, which contracts do not own."""
    for name, place, pipeline in contracts.blocks("pipelines"):
        _add_stated(rows, NodeKey(name, WHOLE_PIPELINE), pipeline.depends_on, place)
    for place, block in contracts.dataset_blocks():
        _add_stated(rows, block.key, block.depends_on, place)
        if isinstance(block, LakeDataset):
            modes = {dependency.parent: dependency.mode for dependency in block.depends_on}
            for parent, where in _parents_read(block, place, contracts, writers, unknown_hint).items():
                if parent not in modes and _edge_row(parent, block.key) not in foreign:
                    mode = read_edge_mode(parent, modes)
                    implied = Dependency.model_validate(parent._asdict() | {"mode": mode})
                    _add(rows, block.key, implied, where)


def read_edge_mode(parent: NodeKey, stated_modes: Mapping[NodeKey, str]) -> str:
    """An edge that comes from a table is hard, unless `depends_on` makes the parent's whole pipeline soft."""
    return stated_modes.get(NodeKey(parent.pipeline, WHOLE_PIPELINE), "hard")


def _add_stated(rows: DeclaredRows, child: NodeKey, dependencies: Iterable[Dependency], place: Place) -> None:
    for number, dependency in enumerate(dependencies):
        _add(rows, child, dependency, place.at("depends_on", number))


def _add(rows: DeclaredRows, child: NodeKey, dependency: Dependency, place: Place) -> None:
    rows.add_block(dependency, place, child_pipeline=child.pipeline, child_dataset=child.dataset)


def _parents_read(
    block: LakeDataset, place: Place, contracts: Contracts, writers: Writers, unknown_hint: str
) -> dict[NodeKey, Place]:
    sql, syntax = block.sql or "", syntax_of(block.dialect)

    def naming(table: str, path: KeyPath = ("sql",)) -> Place:
        return place.at(*path).in_text(line_naming(table, sql, syntax) if block.sql_file else None)

    try:
        needed = tables_needed(block)
    except UnreadableSql as error:
        where = place.at("sql").in_text(error.line or second_statement(sql, syntax))
        contracts.report.error(where, f"{error} It is read as {block.dialect} SQL; `dialect` changes that.")
        return {}
    for name in tables_without_schema(block.sql, block.dialect) if block.sql else ():
        hint = contracts.report.suggest(f".{name}", writers)
        contracts.report.error(
            naming(name), f"The query reads {name!r}, which has no schema. Write schema.table.{hint}"
        )
    parents: dict[NodeKey, Place] = {}
    for table, path in needed.items():
        parents |= {node.key: place.at(*path) for node in writers.get(table.lower(), ())}
        if table.lower() not in writers and table.lower() not in contracts.tables_without_edge:
            hint = contracts.report.suggest(table, writers)
            remedy = f"Declare its dataset, or list it under `external_tables`.{unknown_hint}"
            contracts.report_unknown(naming(table, path), f"Unknown parent: no dataset writes {table}.{hint} {remedy}")
    return parents
