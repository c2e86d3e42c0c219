"""Dagster assets, jobs and schedules generated from a lakehouse's metadata tables.

Each name is imported when it is first used, so that a notebook loads no Dagster and `gss --help` no database driver.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "PipelineContext": "notebook.context",
    "PipelineOrchestrator": "notebook.orchestrator",
    "complete_copy_data": "notebook.copy_data",
    "prepare_copy_data": "notebook.copy_data",
    "create_metadata_store": "notebook.stores",
    "PostgresMetadataStore": "notebook.stores",
    "UnityCatalogMetadataStore": "notebook.stores",
    "init_metadata_layer_postgres": "notebook.stores",
    "init_metadata_layer": "notebook.spark.metadata_layer",
    "init_metadata_layer_with_location": "notebook.spark.metadata_layer",
    "get_spark": "notebook.session",
    "set_spark": "notebook.session",
    "build_definitions": "orchestration.location",
    "EstateComponent": "orchestration.component",
    "DatabricksResource": "orchestration.remote_resources",
    "FabricResource": "orchestration.remote_resources",
    "CdcWatermarkIOManager": "orchestration.io_managers",
    "DeltaIOManager": "orchestration.io_managers",
    "ExcelIOManager": "orchestration.io_managers",
}
# The modules that gss-bi-udfs has under these names.
_MODULES = (
    "context",
    "init_metadata",
    "io",
    "merges",
    "metadata_schema",
    "metadata_store",
    "orchestrator",
    "transforms",
    "utils",
    "validators",
)
# `import *` is for notebooks, so it leaves Dagster out.
__all__ = [name for name, home in _HOMES.items() if home.startswith("notebook.")]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, *_MODULES})
