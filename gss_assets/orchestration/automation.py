"""`automation: eager`, as a Dagster automation condition and the sensor that evaluates it."""

from typing import Any

import dagster as dg

from gss_assets.model.estate import Node
from gss_assets.orchestration.deployment import Deployment


def automation_condition(node: Node, *, has_calendar: bool = False) -> dg.AutomationCondition[Any] | None:
    if node.automation is None or not node.active or node.problem:
        return None
    # A load that found nothing new is a materialization too, but keeps its data version.
    eager: Any = dg.AutomationCondition.eager().replace("newly_updated", dg.AutomationCondition.data_version_changed())
    # One day that a partitioned parent lacks would hold the child back for ever.
    condition: dg.AutomationCondition[Any] = (
        eager.without(~dg.AutomationCondition.any_deps_missing()) if has_calendar else eager
    )
    return condition


def automation_sensors(deployment: Deployment) -> list[dg.SensorDefinition]:
    """A running sensor, if any contract asks for automation. Dagster's default one starts stopped."""
    keys = [deployment.asset_keys[key] for key, node in deployment.estate.nodes.items() if automation_condition(node)]
    if not keys:
        return []
    return [
        dg.AutomationConditionSensorDefinition(
            "gss_automation",
            target=dg.AssetSelection.assets(*keys),
            default_status=dg.DefaultSensorStatus.RUNNING,
            description="Runs each dataset that has `automation: eager` when a parent has new data.",
        )
    ]
