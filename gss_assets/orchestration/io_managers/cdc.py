"""The IO manager of assets that have a watermark."""

from collections.abc import Mapping
from typing import Any

import dagster as dg

from gss_assets.errors import InputError
from gss_assets.lifecycle.attempt import Attempt
from gss_assets.lifecycle.work import WorkOrder
from gss_assets.metadata.executions import Execution
from gss_assets.model.estate import Estate, Node
from gss_assets.model.load import WriteSpec
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Outcome
from gss_assets.model.request import LoadRequest
from gss_assets.model.watermark import WatermarkSpec
from gss_assets.orchestration.cancellation import stop_event
from gss_assets.orchestration.io_managers import declared
from gss_assets.orchestration.io_managers.delta import DeltaIOManager

_APPEND = {"mode": "append"}


class CdcWatermarkIOManager(DeltaIOManager):
    """Commits an increment together with its upper bound, and confirms the watermark only afterwards.

    A hand-written asset declares `watermark` in its metadata, as a contract does, and returns the rows above
    `lower_bound`. Rows that were already loaded are dropped, so returning too many doubles nothing.

    Example:
        @dagster.asset(io_manager_key="cdc_io_manager", metadata={"watermark": {"column": "id", "type": "long"}})
        def events(context):
            return fetch(after=CdcWatermarkIOManager.lower_bound(context))
    """

    @staticmethod
    def lower_bound(context: dg.AssetExecutionContext) -> str | None:
        """The watermark that the asset's table has reached, less its lookback. None before the first load."""
        from gss_assets.loading.checkpoints.table_watermark import watermark_in_force

        key = context.asset_key
        metadata = context.assets_def.get_asset_spec(key).metadata
        node = _node(key, metadata)
        manager = getattr(context.resources, context.assets_def.get_io_manager_key_for_asset_key(key), None)
        environment = (manager if isinstance(manager, DeltaIOManager) else DeltaIOManager()).environment()
        write = declared.parse_entry(WriteSpec, "write", _APPEND | declared.plain(metadata).get("write", {}), key)
        mark = watermark_in_force(environment, node, write)
        return mark.minus(node.watermark.lookback_minutes).text if mark and node.watermark else None

    def store_output(self, context: dg.OutputContext, data: Any) -> Outcome:
        from gss_assets.loading.handwritten import write_increment

        node, request = _node(context.asset_key, context.definition_metadata), LoadRequest(declared.day_of(context))
        target = node.target_table
        assert target
        write = declared.write_of(context, default_mode="append")
        environment = self.environment()
        order = WorkOrder(Estate({node.key: node}), node, request)
        execution = Execution(context.run_id, request)
        attempt = Attempt(environment.store, execution, order, stop=stop_event(), log=context.log.info)
        return attempt.carry_out(lambda work: write_increment(work, environment, data, target, write), reuse=False)


def _node(asset_key: dg.AssetKey, definition_metadata: Mapping[str, Any] | None) -> Node:
    """The asset as the ledger knows it: a dataset named by its key, in a pipeline of its own."""
    metadata, name = declared.plain(definition_metadata), asset_key.to_user_string()
    if "watermark" not in metadata:
        raise InputError(f"{name} needs metadata such as {{'watermark': {{'column': 'id', 'type': 'long'}}}}.")
    spec = declared.parse_entry(WatermarkSpec, "watermark", metadata["watermark"], asset_key)
    return Node(NodeKey(f"dagster/{name}", name), watermark=spec, target_table=declared.table_of(asset_key, metadata))
