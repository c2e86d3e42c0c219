"""Expands a dataflow block into a dataset for each of its entities."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from gss_assets.contracts.parse.format import DataflowBlock, LakeDataset
from gss_assets.contracts.parse.problems import Place, ProblemReport
from gss_assets.errors import GssError, did_you_mean
from gss_assets.model.names import slug

EntityLister = Callable[[str, str], Sequence[str]]
"""From a staging lakehouse and a dataflow id to the names of its entities."""


def resolve_location(location: str, place: Place) -> str:
    """A URL or an absolute path. A relative one starts at its contract's folder, since a run may start anywhere."""
    if "://" in location or location.startswith(("/", "~")):
        return location
    return str((Path(place.file).parent / location).resolve())


def expand_dataflow(
    block: DataflowBlock, place: Place, list_entities: EntityLister, report: ProblemReport
) -> Iterator[tuple[Place, dict[str, Any]]]:
    """Each entity's dataset as a contract would spell it, with the place to report its faults at."""
    staging = resolve_location(block.staging, place)
    entities = block.entities or _list_staged_entities(block, staging, place, list_entities, report)
    for key, names in (("exclude", block.exclude), ("overrides", block.overrides)):
        for name in names if entities else ():
            if name not in entities:
                hint = did_you_mean(name, entities) or " Remove it."
                report.error(place.at(key, name), f"Dataflow {block.name!r} has no entity {name!r}.{hint}")
    shared = {key: value for key, value in block.to_plain().items() if key in LakeDataset.model_fields}
    target = block.target.replace("{name}", _to_identifier(block.name))
    for entity in entities:
        if entity not in block.exclude:
            dataset = shared | {
                "dataset": f"{block.name}.{entity}",
                "source": {"staging": staging, "dataflow_id": block.dataflow_id, "entity": entity},
                "target": target.replace("{entity}", _to_identifier(entity)),
            }
            override = block.overrides.get(entity)
            yield (place.at("overrides", entity), dataset | override) if override else (place, dataset)


def _to_identifier(name: str) -> str:
    return "_".join(filter(None, slug(name).lower().split("_"))) or "_"


def _list_staged_entities(
    block: DataflowBlock, staging: str, place: Place, list_entities: EntityLister, report: ProblemReport
) -> Sequence[str]:
    remedy = "List them under `entities` to do without the staging lakehouse."
    try:
        entities = list_entities(staging, block.dataflow_id)
    except (GssError, OSError) as error:
        report.error(place.at("staging"), f"The entities of {block.name!r} cannot be listed: {error} {remedy}")
        return ()
    if not entities:
        report.error(place.at("dataflow_id"), f"Dataflow {block.name!r} has staged no entity yet. {remedy}")
    return entities
