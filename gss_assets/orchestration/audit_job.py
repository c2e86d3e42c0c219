"""`gss audit` as a job, and its schedule."""

import dagster as dg

from gss_assets.environment import Environment
from gss_assets.orchestration.deployment import Deployment
from gss_assets.planning.ui_wording import for_ui
from gss_assets.settings import current_settings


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


def audit_schedule(deployment: Deployment) -> dg.ScheduleDefinition:
    running = deployment.starts_by_itself(owned=deployment.configuration.has_contracts)
    return dg.ScheduleDefinition(
        name="gss_audit_daily",
        job=gss_audit,
        cron_schedule="0 9 * * *",
        execution_timezone=current_settings().timezone.key,
        default_status=dg.DefaultScheduleStatus.RUNNING if running else dg.DefaultScheduleStatus.STOPPED,
    )
