"""Jobs that do in the UI what `gss locks` and `gss watermark set` do in a terminal."""

import dagster as dg
from pydantic import Field

from gss_assets.environment import Environment
from gss_assets.errors import GssError, InputError
from gss_assets.metadata import locks
from gss_assets.metadata.asset_keys import assign_asset_keys
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.clock import now
from gss_assets.model.names import NodeKey
from gss_assets.operations.holds import release_by_hand
from gss_assets.operations.watermarks import set_watermark
from gss_assets.orchestration.results import as_failure
from gss_assets.orchestration.run_cleanup import end_dead_run
from gss_assets.planning.lock_liveness import describe_holder, is_zombie, release_advice
from gss_assets.planning.ui_wording import for_ui
from gss_assets.redaction import redact


@dg.op
def gss_show_locks(context: dg.OpExecutionContext, gss_environment: dg.ResourceParam[Environment]) -> None:
    store = gss_environment.store
    estate = store.estate()
    with store.read() as db:
        holders = sorted(locks.holders(db, estate), key=lambda holder: holder.node)
    for holder in holders:
        run = context.instance.get_run_by_id(holder.execution_id) if holder.execution_id else None
        state = f" That run is {run.status.value}." if run else ""
        zombie = " It is past the zombie threshold." if is_zombie(holder, now()) else ""
        text = for_ui(f"{describe_holder(holder, now())}{state}{zombie} {release_advice(holder)}")
        context.log.info(text.replace(holder.run_id, run.run_id) if run else text)
    context.log.info(f"{len(holders)} lock(s) are held." if holders else "No lock is held.")


@dg.job(executor_def=dg.in_process_executor)
def gss_list_locks() -> None:
    """List who holds which dataset, in the run's log (runbook LOCK-01)."""
    gss_show_locks()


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


class NewWatermark(dg.Config):
    dataset: str = Field(description="Its name, its table or its asset key.")
    reason: str = Field(description="Why. It is kept with the old and new values.")
    value: str | None = Field(default=None, description="The next load reads the rows above it.")
    clear: bool = Field(default=False, description="Remove the watermark, so that the next load reads everything.")
    pipeline: str | None = None


@dg.op
def gss_move_watermark(
    context: dg.OpExecutionContext, config: NewWatermark, gss_environment: dg.ResourceParam[Environment]
) -> None:
    store = gss_environment.store
    try:
        if config.clear == (config.value is not None):
            raise InputError("Give either `value` or `clear: true`.")
        person = f"Dagster run {context.run_id}"
        key, old, warning = set_watermark(store, config.dataset, config.pipeline, config.value, config.reason, person)
    except GssError as error:
        raise as_failure(error) from None
    if event := watermark_event(store, key, old, config.value, config.reason):
        context.log_event(event)
    if warning:
        context.log.warning(warning)


@dg.job(executor_def=dg.in_process_executor)
def gss_set_watermark() -> None:
    """Set or clear a dataset's watermark."""
    gss_move_watermark()


def watermark_event(
    store: MetadataStore, key: NodeKey, old: str | None, new: str | None, reason: str
) -> dg.AssetObservation | None:
    """What the asset shows of a watermark that a person set. None for a dataset that has no asset."""
    # A hand-written asset's dataset is named by its key.
    by_hand = key.dataset.split("/") if key.pipeline.startswith("dagster/") else None
    if (path := assign_asset_keys(store, store.estate()).get(key) or by_hand) is None:
        return None
    facts = {"watermark": new or "not set", "previous_watermark": old or "not set", "reason": redact(reason)}
    description = f"The watermark was set by hand from {old or 'none'} to {new or 'none'}: {redact(reason)}"
    return dg.AssetObservation(dg.AssetKey(path), description, facts)
