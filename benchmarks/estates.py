"""Synthetic estates: 70% bronze in one pipeline, 20% silver and 10% gold in a pipeline each, all in one group."""

import json
import random
from typing import Any

from gss_assets.metadata import tables
from gss_assets.metadata.store import MetadataStore

Key = tuple[str, str]


def layered_graph(size: int) -> dict[Key, list[Key]]:
    """Each node with its parents. Every node feeds some gold node."""
    chance = random.Random(1)
    bronze = [("bronze/copy", f"erp.dbo.t{n}") for n in range(size * 7 // 10)]
    silver = [(f"silver/s{n}", f"s{n}") for n in range(size * 2 // 10)]
    gold = [(f"gold/g{n}", f"g{n}") for n in range(size // 10)]
    graph: dict[Key, list[Key]] = {key: [] for key in bronze}
    for above, layer in ((bronze, silver), (silver, gold)):
        for n, key in enumerate(layer):
            sibling = [chance.choice(layer[:n])] if n and chance.random() < 0.2 else []
            graph[key] = sorted({*above[n :: len(layer)], chance.choice(above), *sibling})
    return graph


def fill(store: MetadataStore, size: int) -> None:
    graph, chance = layered_graph(size), random.Random(2)
    rows: dict[Any, list[dict[str, Any]]] = {
        tables.pipeline_execution_config: [_pipeline(name) for name in sorted({pipeline for pipeline, _ in graph})],
        tables.pipeline_dependency: [
            dict(zip(tables.pipeline_dependency.c.keys(), (*parent, *child, "hard", None), strict=True))
            for child, parents in graph.items()
            for parent in parents
        ],
        tables.dataset_execution_policy: [
            {"dataset": dataset, "min_interval_minutes": chance.choice((60, 720, 1440))}
            | {"skip_if_fresh": True, "is_active": True}
            for (_, dataset), parents in graph.items()
            if not parents
        ],
        tables.pipeline_dependency_group: [
            {
                "group_name": "all",
                "pipeline_name": pipeline,
                "dataset": dataset,
                "execution_order": n,
                "is_active": True,
            }
            for n, (pipeline, dataset) in enumerate(key for key in graph if key[0].startswith("gold"))
        ],
    }
    with store.write() as db:
        for table, its_rows in rows.items():
            db.execute(table.insert(), its_rows)


def _pipeline(name: str) -> dict[str, Any]:
    layer = name.partition("/")[0]
    return {
        "pipeline_name": name,
        "medallion_layer": layer,
        "execution_engine": "fabric" if layer == "bronze" else "databricks",
        "fabric_group_id": "workspace",
        "fabric_pipeline_id": "item",
        "databricks_workspace": "https://workspace.invalid",
        "databricks_path": f"/Shared/{name}",
        "parameters_json": json.dumps({"job_id": 1}),
        "is_active": True,
    }
