"""A node's code version: a hash of what its contract says about how its rows are made."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

from gss_assets.model.estate import Estate, Node
from gss_assets.model.load import LoadSpec
from gss_assets.model.pipeline import Pipeline

_LEAVE_ROWS_ALONE = ("verify", "skip_unchanged", "export")
_NAME_THE_JOB = ("engine", "fabric_group_id", "fabric_pipeline_id", "databricks_path", "executable_path")


def code_version(estate: Estate, node: Node) -> str:
    return hashlib.sha256(json.dumps(code_facts(estate, node), sort_keys=True, default=str).encode()).hexdigest()[:16]


def code_facts(estate: Estate, node: Node) -> dict[str, Any]:
    """What decides the node's rows, by the contract keys that state it."""
    pipeline = estate.pipelines.get(node.key.pipeline) or Pipeline(node.key.pipeline)
    facts = _of_load(estate, node.load) if node.load else _of_remote_job(estate, node, pipeline)
    # Without the blanks, a key that a later release adds changes no version.
    return {name: value for name, value in (facts | {"parameters": pipeline.parameters}).items() if value}


def _of_load(estate: Estate, load: LoadSpec) -> dict[str, Any]:
    connection = estate.connection_of(load)
    facts = {key: value for key, value in load.recipe().items() if key not in _LEAVE_ROWS_ALONE}
    return facts | {"connection": connection and connection.to_plain()}


def _of_remote_job(estate: Estate, node: Node, pipeline: Pipeline) -> dict[str, Any]:
    ingestion = estate.ingestion_of(node.key)
    return {
        **{name: getattr(pipeline, name) for name in _NAME_THE_JOB},
        **(asdict(ingestion) if ingestion else {}),
        "job_parameters": pipeline.options.job_parameters,
        "tables": [node.source_table, node.target_table],
        "watermark": node.watermark and node.watermark.to_plain(),
    }
