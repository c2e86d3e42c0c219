"""What Dagster's catalog shows of a contract: owners, tags, columns, a code version and a link to its line."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dagster as dg

from gss_assets.model.estate import Node
from gss_assets.orchestration.automation import automation_condition
from gss_assets.orchestration.deployment import Deployment
from gss_assets.planning.code_versions import code_version
from gss_assets.settings import current_settings


def catalogued(deployment: Deployment, node: Node) -> dict[str, Any]:
    """Keywords of the node's AssetSpec."""
    return {
        "owners": node.owners,
        "code_version": code_version(deployment.estate, node) if node.active else None,
        "automation_condition": automation_condition(node, has_calendar=deployment.estate.calendar is not None),
    }


def catalog_metadata(deployment: Deployment, node: Node) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    if node.columns:
        # Types are known only to a load, whose materialization lists every column.
        columns = [dg.TableColumn(name, "", description) for name, description in node.columns.items()]
        metadata["dagster/column_schema"] = dg.TableSchema(columns)
    if place := deployment.configuration.places.get(node.key):
        # Contracts that CI applied are elsewhere on this machine.
        folder = (current_settings().contracts_dir or Path(place.folder)).absolute()
        files = {"SQL": (node.load and node.load.query_file, 1), "Contract": (place.file, place.line)}
        with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
            links: list[dg.LocalFileCodeReference | dg.UrlCodeReference] = [
                dg.LocalFileCodeReference(file_path=str(folder / file), line_number=line, label=label)
                for label, (file, line) in files.items()
                if file
            ]
            metadata["dagster/code_references"] = dg.CodeReferencesMetadataValue(code_references=links)
    return metadata


def column_notes(node: Node, columns: list[str], origins: Mapping[str, str]) -> dict[str, str]:
    """Each column's description, followed by where a query takes it from."""
    described = {name.casefold(): description for name, description in node.columns.items()}
    parts = {name: filter(None, (described.get(name.casefold()), origins.get(name))) for name in columns}
    return {name: note for name, found in parts.items() if (note := "\n\n".join(found))}
