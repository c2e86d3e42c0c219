"""Comparing tables with their sources: a nightly check for each dataset that asks, and a job for any."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import dagster as dg
from pydantic import Field

from gss_assets.errors import GssError
from gss_assets.model.checks import VERIFY_CHECK
from gss_assets.model.estate import Node
from gss_assets.model.names import NodeKey
from gss_assets.operations.selection import select_datasets
from gss_assets.orchestration.deployment import Deployment
from gss_assets.orchestration.results import as_failure
from gss_assets.orchestration.step import ENGINE_RESOURCES, engine_from
from gss_assets.settings import current_settings

if TYPE_CHECKING:
    from gss_assets.operations.verify import Verification

_NIGHTLY_JOB = "gss_verify_checks"
_REMEDY = "To mend a table, launch the job gss_verify with its dataset and `repair` (runbook VERIFY-01)."


class VerifyOptions(dg.Config):
    datasets: list[str] = Field(default=[], description="By default, every dataset.")
    group: str | None = Field(default=None, description="The datasets of this group.")
    pipeline: str | None = Field(default=None, description="Settles a name that several pipelines use.")
    keys_only: bool = Field(default=False, description="Find missing and extra keys, but not changed values.")
    repair: bool = Field(default=False, description="Commit the difference, as a load that can be undone.")
    allow_deletes: bool = Field(default=False, description="Let a repair delete any share of a table.")


def verification_definitions(deployment: Deployment) -> dg.Definitions:
    nodes = _checked_nightly(deployment)
    if not nodes:
        return dg.Definitions(jobs=[_verify_job(deployment)])
    nightly = dg.define_asset_job(
        _NIGHTLY_JOB, nightly_checks(deployment), description="Compare each dataset that has `verify` with its source."
    )
    schedule = dg.ScheduleDefinition(
        name="gss_verify_nightly",
        job=nightly,
        cron_schedule="0 3 * * *",
        execution_timezone=current_settings().timezone.key,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    checks = [_check(deployment, node) for node in nodes]
    return dg.Definitions(asset_checks=checks, jobs=[_verify_job(deployment), nightly], schedules=[schedule])


def nightly_checks(deployment: Deployment) -> dg.AssetSelection:
    """The checks that `verify` asks for. Each reads a whole source, so the jobs that load leave them out."""
    keys = (dg.AssetCheckKey(deployment.asset_keys[node.key], VERIFY_CHECK) for node in _checked_nightly(deployment))
    return dg.AssetSelection.checks(*keys)


def _checked_nightly(deployment: Deployment) -> list[Node]:
    return [node for node in deployment.estate.nodes.values() if node.active and node.load and node.load.verify]


def _check(deployment: Deployment, node: Node) -> dg.AssetChecksDefinition:
    spec = dg.AssetCheckSpec(
        VERIFY_CHECK, asset=deployment.asset_keys[node.key], description="Every night, the table equals its source."
    )

    @dg.multi_asset_check(
        name=f"gss_verify__{deployment.step_key(node.key)}", specs=[spec], required_resource_keys=_resources([node])
    )
    def check(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        (result,) = _verify(deployment, context.resources, context.run.run_id, [node.key])
        yield dg.AssetCheckResult(asset_key=spec.asset_key, check_name=VERIFY_CHECK, **_verdict(result))
        # A failed run is what sends an alert.
        if result.is_fault and context.run.job_name == _NIGHTLY_JOB:
            raise dg.Failure(f"{node.key}: {_verdict(result)['description']}")

    return check


def _verify_job(deployment: Deployment) -> dg.JobDefinition:
    checked = {node.key for node in _checked_nightly(deployment)}

    @dg.op(out={}, required_resource_keys=_resources(list(deployment.estate.nodes.values())))
    def verify_tables(context: dg.OpExecutionContext, config: VerifyOptions) -> Iterator[dg.AssetCheckEvaluation]:
        options = config.model_dump(include={"keys_only", "repair", "allow_deletes"})
        try:
            nodes = select_datasets(deployment.estate, config.datasets, config.group, config.pipeline)
        except GssError as error:
            raise as_failure(error) from None
        faults = []
        for result in _verify(deployment, context.resources, context.run_id, nodes, **options):
            line, asset_key = f"{result.node}: {result.status}. {result.summary}", deployment.asset_keys[result.node]
            (context.log.warning if result.is_fault else context.log.info)(line)
            if result.is_fault:
                faults.append(line)
            if result.status == "repaired":
                context.log_event(dg.AssetObservation(asset_key, f"Repaired: {result.summary}"))
            # Keys alone cannot show that the table is right.
            if result.node in checked and (result.is_fault or not config.keys_only):
                yield dg.AssetCheckEvaluation(asset_key, VERIFY_CHECK, **_verdict(result))
        if faults:
            raise dg.Failure("\n".join([*faults, *([] if config.repair else [_REMEDY])]))

    @dg.job(executor_def=dg.in_process_executor)
    def gss_verify() -> None:
        """Compare tables with their sources, and repair them if asked (runbook VERIFY-01)."""
        verify_tables()

    return gss_verify


def _resources(nodes: Sequence[Node]) -> set[str]:
    return {ENGINE_RESOURCES[node.engine] for node in nodes if node.load and node.engine in ENGINE_RESOURCES}


def _verify(
    deployment: Deployment, resources: Any, run_id: str, nodes: Sequence[NodeKey], **options: bool
) -> Iterator["Verification"]:
    from gss_assets.operations.verify import Verifier  # it loads the lake's libraries

    engine_of = partial(engine_from, resources)
    return Verifier(deployment.environment, deployment.estate, engine_of, run_id, **options).verify(nodes)


def _verdict(result: "Verification") -> dict[str, Any]:
    counts = {name: getattr(result.difference, name) for name in ("missing", "extra", "changed")}
    return {
        "passed": result.status in ("equal", "repaired"),
        "severity": dg.AssetCheckSeverity.ERROR if result.is_fault else dg.AssetCheckSeverity.WARN,
        "description": f"{result.summary} {_REMEDY}" if result.status == "differs" else result.summary,
        "metadata": {"status": result.status, **counts},
    }
