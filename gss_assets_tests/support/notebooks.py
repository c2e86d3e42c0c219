"""Using the notebook API, and comparing its answers with those of gss-bi-udfs."""

from datetime import datetime

from gss_assets import PipelineContext
from gss_assets.metadata.rows import find_rows
from gss_assets.metadata.tables import catalog

JANUARY = {"load_mode": "windowed", "date_from": "2020-01-01", "date_to": "2020-01-31"}


def context(pipeline="load", dataset="sales", **options):
    return PipelineContext(pipeline_name=pipeline, task_name=dataset, dataset=dataset, **options)


def rows(store, table, **equal):
    with store.read() as db:
        return find_rows(db, catalog.tables[table], **equal)


def differences(old, new, path=""):
    """Where `new` does not say what `old` does. It may add keys, and word its messages otherwise."""
    old, new = (value.isoformat() if isinstance(value, datetime) else value for value in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        return [found for name in old for found in differences(old[name], new.get(name, ...), f"{path}/{name}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = enumerate(zip(old, new, strict=True))
        return [found for index, pair in pairs for found in differences(*pair, f"{path}/{index}")]
    is_wording = path.endswith(("/message", "/execution_config_error"))
    return [] if type(old) is type(new) and (is_wording or old == new) else [f"{path}: {old!r} became {new!r}"]
