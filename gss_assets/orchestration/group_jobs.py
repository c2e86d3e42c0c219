"""A job for each group."""

from typing import Any

import dagster as dg

from gss_assets.orchestration import tags
from gss_assets.orchestration.deployment import Deployment
from gss_assets.orchestration.verification import nightly_checks


def build_group_jobs(deployment: Deployment) -> dict[str, Any]:
    """One Dagster job for each group, by group name. Dagster exports no name for their type."""
    nightly = nightly_checks(deployment)
    return {
        group: dg.define_asset_job(
            deployment.job_names[group],
            dg.AssetSelection.assets(*(deployment.asset_keys[key] for key in nodes)) - nightly,
            description=f"The targets of group {group}, and all that they depend on.",
            metadata={tags.GROUP: group, tags.STEP_ORDER: [deployment.step_key(key) for key in nodes]},
        )
        for group, nodes in deployment.plans.items()
    }
