"""How a dataset's load is split between `dataset_config` and `gss_dataset.spec_json`.

What gss-bi-udfs has a column for is kept in that column alone, so an edit through either library takes effect.
"""

import json
from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import ValidationError

from gss_assets.errors import InputError
from gss_assets.metadata.rows import Row
from gss_assets.model.spec import Spec

SpecT = TypeVar("SpecT", bound=Spec)


def split_load(plain: dict[str, Any]) -> tuple[Row, str]:
    """`dataset_config`'s columns and `spec_json`, from a load in contract spelling."""
    rest = json.loads(json.dumps(plain))
    columns = {
        "source_table": rest.get("source", {}).pop("table", None),
        "target_table": rest.pop("target", None),
        "watermark_column": rest.get("watermark", {}).pop("column", None),
        "watermark_type": rest.get("watermark", {}).pop("type", None),
        "merge_keys": ",".join(rest.get("write", {}).pop("keys", ())) or None,
    }
    kept = {name: value for name, value in rest.items() if value != {}}
    return columns, json.dumps(kept, sort_keys=True, ensure_ascii=False)


def join_load(columns: Row, spec_json: str | None) -> dict[str, Any]:
    """The inverse of `split_load`."""
    plain = json_object(spec_json, "gss_dataset.spec_json")
    nested = (
        ("source", "table", columns.get("source_table") if "source" in plain else None),
        ("watermark", "column", columns.get("watermark_column")),
        ("watermark", "type", columns.get("watermark_type") if columns.get("watermark_column") else None),
        ("write", "keys", split_keys(columns.get("merge_keys"))),
    )
    for block, name, value in nested:
        if value and isinstance(plain.setdefault(block, {}), dict):
            plain[block][name] = value
    return plain | ({"target": columns["target_table"]} if columns.get("target_table") else {})


def split_keys(keys: Iterable[str] | str | None) -> list[str]:
    """The names in `merge_keys`, which holds them between commas. A list is only tidied."""
    return [key.strip() for key in (keys.split(",") if isinstance(keys, str) else keys or ()) if key.strip()]


def json_value(text: str | None, column: str) -> Any:
    try:
        return json.loads(text) if text and text.strip() else None
    except json.JSONDecodeError as error:
        raise InputError(f"{column} is not JSON ({error}). Correct that row.") from None


def json_object(text: str | None, column: str) -> dict[str, Any]:
    value = json_value(text, column)
    if not isinstance(value, dict | None):
        raise InputError(f"{column} must hold a JSON object. Correct that row.")
    return value or {}


def parse_spec(
    kind: type[SpecT],
    plain: dict[str, Any],
    origin: str,
    remedy: str = "Correct that row, or apply the contracts again.",
) -> SpecT:
    try:
        return kind.model_validate(plain)
    except ValidationError as error:
        faults = "; ".join(
            ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ").rstrip(".")])
            for fault in error.errors()
        )
        raise InputError(f"{origin} is not valid ({faults}). {remedy}") from None
