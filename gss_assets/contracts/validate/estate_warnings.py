"""Warnings about valid contracts that may not do what their author expects."""

from gss_assets.contracts.parse.folder import Contracts
from gss_assets.contracts.parse.problems import Place
from gss_assets.contracts.validate.declared_rows import DeclaredRows
from gss_assets.contracts.validate.edges import edge_id
from gss_assets.model.estate import Estate, Node
from gss_assets.planning.commands import command
from gss_assets.planning.rebuilds import history_advice, rebuild_advice


def warn_of_surprises(contracts: Contracts, declared: DeclaredRows, before: Estate, after: Estate) -> None:
    _warn_of_missing_items(contracts)
    _warn_of_disabled_parents(contracts, declared, before, after)
    _warn_of_shared_policies(contracts, after)
    for place, block in contracts.dataset_blocks():
        if block.automation and not after.parents[block.key]:
            message = f"{block.key} has no parent whose new data could start it. Give its group a schedule instead."
            contracts.report.warn(place.at("automation"), message)
        if was := before.nodes.get(block.key):
            _warn_of_new_target(contracts, place, was, after.nodes[block.key])
            _warn_of_stale_watermark(contracts, place, was, after.nodes[block.key])
            if advice := rebuild_advice(before, after, block.key):
                contracts.report.warn(place, advice)
            for advice in history_advice(before, after, block.key):
                contracts.report.warn(place.at("write"), advice)


def _warn_of_missing_items(contracts: Contracts) -> None:
    for name, place, block in contracts.blocks("pipelines"):
        if block.enabled and block.engine == "fabric" and not block.pipeline_id:
            contracts.report.warn(place, f"Pipeline {name!r} names no Fabric item to launch. Add `pipeline_id`.")


def _warn_of_disabled_parents(contracts: Contracts, declared: DeclaredRows, before: Estate, after: Estate) -> None:
    for edge in after.edges:
        parent, child, stated = after.nodes.get(edge.parent), after.nodes.get(edge.child), declared.get(edge_id(edge))
        was_enabled = edge.parent in before.nodes and before.nodes[edge.parent].active
        if edge.mode == "hard" and parent and child and child.active and not parent.active and (stated or was_enabled):
            contracts.report.warn(
                stated.place if stated else Place(str(contracts.folder)),
                f"{edge.child} depends on {edge.parent}, which is disabled and so is not loaded any more.",
            )


def _warn_of_shared_policies(contracts: Contracts, after: Estate) -> None:
    for place, block in contracts.dataset_blocks():
        for key in after.nodes_by_dataset[block.dataset] if block.policy else ():
            _, other = contracts.datasets.get(key, (None, None))
            if after.nodes[key].active and (other is None or other.policy is None):
                contracts.report.warn(
                    place.at("policy"),
                    f"Policies go by dataset name, so this one governs {key} too. "
                    "Rename one of the datasets, or give both the same policy.",
                )


def _warn_of_new_target(contracts: Contracts, place: Place, was: Node, node: Node) -> None:
    """A load follows its table, so a new one starts from nothing."""
    if was.load and node.load and was.load.target != node.load.target:
        rules = node.load.write.rules
        if node.watermark or not rules.replaces_table:
            contracts.report.warn(
                place.at("target"),
                f"The target of {node.key} changes. If {node.load.target} is new, the next load fills it with what "
                f"the source holds then, and anything older stays only in {was.load.target}. "
                "To keep it all, move that table's folder to the new name first.",
            )


def _warn_of_stale_watermark(contracts: Contracts, place: Place, was: Node, node: Node) -> None:
    """The watermark belongs to the dataset's name, so it outlives a change of the tables that it was true of."""
    if not (was.watermark and node.watermark):
        return
    tables = {"source": (was.source_table, node.source_table)}
    if node.load is None:
        tables["target"] = was.target_table, node.target_table  # a remote job does not look at its table
    for key, (old, new) in tables.items():
        if old != new:
            contracts.report.warn(
                place.at(key),
                f"The {key} of {node.key} changes but its watermark stays, so older rows will not be loaded again. "
                f"To load them: {command('watermark set', node.key, '--clear', '--reason', f'new {key}')}",
            )
