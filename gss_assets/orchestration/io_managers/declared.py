"""What an asset's definition tells its IO manager."""

from collections.abc import Mapping
from datetime import date
from typing import TYPE_CHECKING, Any

import dagster as dg

from gss_assets import settings
from gss_assets.errors import InputError
from gss_assets.metadata.stored_specs import SpecT, parse_spec
from gss_assets.model.load import WriteSpec
from gss_assets.model.request import parse_date
from gss_assets.orchestration import internals, tags
from gss_assets.orchestration.run_options import run_date

if TYPE_CHECKING:
    import pyarrow as pa


def plain(metadata: Mapping[str, Any] | None) -> dict[str, Any]:
    return {name: getattr(value, "value", value) for name, value in (metadata or {}).items()}


def upstream(context: dg.InputContext) -> dict[str, Any]:
    """The metadata of the asset that an input reads."""
    return plain(context.upstream_output.definition_metadata if context.upstream_output else None)


def parse_entry(kind: type[SpecT], name: str, entry: Any, asset_key: dg.AssetKey) -> SpecT:
    """The metadata entry `name`, which is spelled as in a contract."""
    origin = f"The `{name}` metadata of {asset_key.to_user_string()}"
    return parse_spec(kind, entry, origin, remedy="Write it as in a contract.")


def table_of(asset_key: dg.AssetKey, metadata: Mapping[str, Any]) -> str:
    """`gold/sales` is the table `gold.sales`, unless the asset names another."""
    path = asset_key.path if len(asset_key.path) > 1 else ["public", *asset_key.path]
    return str(metadata.get("target") or metadata.get(tags.TABLE) or ".".join(path))


def write_of(context: dg.OutputContext, default_mode: str) -> WriteSpec:
    block = {"mode": default_mode} | plain(context.definition_metadata).get("write", {})
    write = parse_entry(WriteSpec, "write", block, context.asset_key)
    if context.has_asset_partitions and write.ends_absent_rows:
        raise InputError(
            f"{context.asset_key.to_user_string()} is partitioned, and write mode {write.mode} would undo its "
            "other partitions. Use snapshot, append or merge."
        )
    return write


def day_of(context: dg.InputContext | dg.OutputContext) -> date:
    """The run's snapshot date."""
    run = internals.run_of(context)
    return run_date(*run) if run else settings.today()


def partition_days(context: dg.InputContext | dg.OutputContext) -> list[date]:
    what = f"The partition key of {context.asset_key.to_user_string()}, which is stored as its SnapshotDate,"
    return [parse_date(key, what) for key in context.asset_partition_keys]


def library_of(kind: object) -> str:
    """The top-level package of a type, so that neither pandas nor Spark is imported just to ask."""
    return str(getattr(kind, "__module__", "")).partition(".")[0]


def as_annotated(rows: "pa.Table", context: dg.InputContext) -> Any:
    from gss_assets.lake.frames import to_pandas

    return to_pandas(rows) if library_of(context.dagster_type.typing_type) == "pandas" else rows
