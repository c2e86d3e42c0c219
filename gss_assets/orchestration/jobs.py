"""A job for each group, and the jobs that operators launch."""

from typing import Any

import dagster as dg
from pydantic import Field

from gss_assets.environment import Environment
from gss_assets.errors import GssError
from gss_assets.operations.holds import release_by_hand
from gss_assets.orchestration import tags
from gss_assets.orchestration.deployment import Deployment
from gss_assets.orchestration.results import as_failure
from gss_assets.orchestration.run_cleanup import end_dead_run
from gss_assets.orchestration.verification import nightly_checks
from gss_assets.planning.ui_wording import for_ui
from gss_assets.settings import current_settings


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


class Release(dg.Config):
    dataset: str = Field(description="Its name, its table or its asset key.")
    run_id: str = Field(description="The owner's run id or its first 8 characters, from the job gss_list_locks.")
    reason: str = Field(description="What you checked. It is kept in the lock history.")
    pipeline: str | None = None


@dg.op
def release_lock(
    context: dg.OpExecutionContext, config: Release, gss_environment: dg.ResourceParam[Environment]
) -> None:
    person = f"Dagster run {context.run_id}"
    try:
        released = release_by_hand(
            gss_environment.store, config.dataset, config.pipeline, config.run_id, config.reason, person
        )
    except GssError as error:
        raise as_failure(error) from None
    end_dead_run(context.instance, released)
    context.log.info(f"Released {released.node}, held by run {released.execution_id or released.run_id}.")


@dg.job(executor_def=dg.in_process_executor)
def gss_release_lock() -> None:
    """Release a lock whose owner is gone (runbook LOCK-01)."""
    release_lock()


@dg.op
def audit_estate(context: dg.OpExecutionContext, gss_environment: dg.ResourceParam[Environment]) -> None:
    from gss_assets.operations.audit import audit

    folder = current_settings().contracts_dir
    findings = audit(gss_environment, folder)
    for finding in findings:
        context.log.warning(for_ui(finding.message))
    context.log.info(f"Audited the metadata, the locks and the lake's tables: {len(findings)} finding(s).")
    if folder:
        context.log.info(f"Compared the metadata with the contracts in {folder}.")
    else:
        context.log.warning("The contracts were not compared with the metadata. Set GSS_CONTRACTS_DIR to their folder.")
    if findings:
        raise dg.Failure(
            f"The audit made {len(findings)} finding(s):\n" + "\n".join(for_ui(f.message) for f in findings)
        )


@dg.job(executor_def=dg.in_process_executor)
def gss_audit() -> None:
    """Look for drift, as `gss audit` does. Fails when it finds any (runbook CFG-01)."""
    audit_estate()
