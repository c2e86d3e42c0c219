"""Drift: where the contracts, the metadata and the lake have come apart. Each fault gives one finding."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from gss_assets.contracts.deploy.changes import RowChange
from gss_assets.contracts.deploy.diff_text import describe_changes, group_into_edits
from gss_assets.contracts.deploy.ownership import DeployedState, load_deployed
from gss_assets.contracts.deploy.proposal import propose_changes
from gss_assets.contracts.parse.folder import read_contracts
from gss_assets.contracts.validate.row_comparison import is_same_row
from gss_assets.environment import Environment
from gss_assets.lifecycle.lock_waiting import has_stopped
from gss_assets.metadata import undos
from gss_assets.metadata.history import newest_changes, newest_tasks
from gss_assets.metadata.undos import Undo
from gss_assets.model.clock import now, spell_duration
from gss_assets.model.estate import Estate, Policy
from gss_assets.model.history import History, Holder
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import REUSING_SKIPS
from gss_assets.operations.cadence import halved_nodes
from gss_assets.operations.holds import zombie_holds
from gss_assets.operations.table_audit import table_faults
from gss_assets.planning.commands import command, undo_command
from gss_assets.planning.freshness import freshness_of
from gss_assets.planning.lock_liveness import describe_holder, release_advice
from gss_assets.redaction import redact
from gss_assets.sources.dataflow import list_entities

_CONFIGURATION, _LOCKS, _UNDO = "CFG-01", "LOCK-01", "UNDO-01"


@dataclass(frozen=True)
class Finding:
    kind: str
    pipeline_name: str | None
    dataset: str | None
    message: str
    runbook: str = _CONFIGURATION


def audit(
    environment: Environment, contracts_dir: Path | None, *, days: int = 7, with_tables: bool = True
) -> list[Finding]:
    """Every finding. Without `contracts_dir`, all but the contracts that differ from what is deployed.

    `with_tables` opens each of the lake's tables, which is most of the work.
    """
    store = environment.store
    deployed, moment = load_deployed(store), now()
    estate = deployed.estate
    history = store.history(estate)
    with store.read() as db:
        undone = {key for key, task in newest_tasks(db, estate).items() if task.undone_by}
        unfinished = [undo for undo in undos.all_undos(db).values() if undo.end_ts is None]
    return [
        *(_undeployed(deployed, contracts_dir) if contracts_dir else ()),
        *_edited_by_hand(deployed),
        *_not_loading(estate, history, moment, days, undone),
        *_unfinished_undos(unfinished, history),
        *(_table_findings(environment, estate, history) if with_tables else ()),
        *(_zombie(holder, moment) for holder in zombie_holds(store, estate)),
        *_harmful_policies(estate, history, moment),
    ]


def _about(key: NodeKey, kind: str, message: str, runbook: str = _CONFIGURATION) -> Finding:
    return Finding(kind, key.pipeline, key.dataset or None, redact(message), runbook)


def _undeployed(deployed: DeployedState, folder: Path) -> Iterator[Finding]:
    proposal = propose_changes(read_contracts(folder, list_entities), deployed)
    pending = filter(None, (_apart_from_edits(change, deployed) for change in proposal.change_set.changes))
    for subject, verb, changes in group_into_edits(pending, proposal.before, proposal.after):
        differences = "; ".join(describe_changes(changes))
        state = {
            "added": f"The contracts declare {subject}, which is not deployed",
            "dropped": f"No contract declares {subject} any more, but it is still deployed",
            "changed": f"The contract of {subject} differs from what is deployed ({differences})",
        }[verb]
        flag = " --adopt" if any(change.needs_adoption for change in changes) else ""
        message = f"{state}. Deploy the contracts with `gss apply{flag}`."
        yield Finding("contract_differs", subject.pipeline, subject.dataset, redact(message))


def _apart_from_edits(change: RowChange, deployed: DeployedState) -> RowChange | None:
    """The change as it would be had nobody edited the row, since that edit is a finding of its own."""
    if not change.reverts_edit:
        return change
    applied = deployed.owned[change.row_id]
    unchanged = (applied.dropped and change.place is None) or is_same_row(change.row_id, applied.row, change.after)
    return None if unchanged else replace(change, before=applied.row)


def _edited_by_hand(deployed: DeployedState) -> Iterator[Finding]:
    edits = [
        RowChange(row_id, applied.row, deployed.rows.get(row_id))
        for row_id, applied in sorted(deployed.owned.items())
        if deployed.edited_by_hand(row_id)
    ]
    for subject, _, changes in group_into_edits(edits, deployed.estate, deployed.estate):
        message = (
            f"The rows of {subject} were edited outside the contracts ({'; '.join(describe_changes(changes))}). "
            "`gss apply` undoes that; to keep it, put it in the contract first."
        )
        yield Finding("edited_by_hand", subject.pipeline, subject.dataset, redact(message))


def _unfinished_undos(unfinished: Iterable[Undo], history: History) -> Iterator[Finding]:
    under_way = {holder.run_id for holder in history.holders.values() if not has_stopped(holder)}
    for undo in {each.execution_id: each for each in unfinished if each.undo_id not in under_way}.values():
        again = undo_command(undo.execution_id, undo.reason, *(f"--only={name}" for name in undo.only))
        message = f"The undo of run {undo.execution_id} by {undo.person} was cut short. Finish it with: {again}"
        yield Finding("undo_unfinished", None, None, message, _UNDO)


def _not_loading(
    estate: Estate, history: History, moment: datetime, days: int, undone: Set[NodeKey]
) -> Iterator[Finding]:
    for key, node in estate.nodes.items():
        if not node.active:
            continue
        last = history.last_load.get(key)
        remedy = node.problem or f"See why with: {command('why', key)}"
        if last is None:
            state = "all of its loads were undone" if key in undone else "has never been loaded"
            yield _about(key, "never_succeeded", f"{key} is enabled but {state}. {remedy}")
        elif last.moment and _is_neglected(estate, history, key, moment, moment - timedelta(days=days)):
            age = spell_duration(moment - last.moment)
            yield _about(key, "no_recent_success", f"{key} is enabled but was last loaded {age} ago. {remedy}")


def _is_neglected(estate: Estate, history: History, key: NodeKey, moment: datetime, since: datetime) -> bool:
    """No success since then, and no sign that none was needed."""
    last, latest = history.last_load[key], history.latest.get(key)
    skipped = latest if latest and latest.decision in REUSING_SKIPS else None
    if any(task and task.moment and task.moment >= since for task in (last, skipped)):
        return False
    return freshness_of(estate, history, key, moment).should_process


def _table_findings(environment: Environment, estate: Estate, history: History) -> Iterator[Finding]:
    store, lake = environment.store, environment.lake
    with store.read() as db:
        changes = newest_changes(db, estate, estate.nodes)
    for key, node in estate.nodes.items():
        # The table of a node that never succeeded is missing for the same reason.
        if node.active and node.load and key in history.last_load:
            for kind, message in table_faults(store, lake, key, node.load, changes.get(key)):
                yield _about(key, kind, message)


def _zombie(holder: Holder, moment: datetime) -> Finding:
    return _about(holder.node, "zombie_lock", f"{describe_holder(holder, moment)} {release_advice(holder)}", _LOCKS)


def _harmful_policies(estate: Estate, history: History, moment: datetime) -> Iterator[Finding]:
    halved = halved_nodes(estate, history, moment)
    for key, node in estate.nodes.items():
        policy = estate.policies.get(key.dataset)
        if not (node.active and policy and _can_skip(policy)):
            continue
        ingestion = estate.ingestion_of(key)
        if (node.load and node.load.watermark) or (ingestion and ingestion.is_cdc):
            message = f"{key} is loaded by CDC, so its freshness policy only holds back new rows. Remove the policy."
            yield _about(key, "policy_on_cdc", message)
        elif key in halved:
            remedy = "" if policy.schedule else ", or give the policy the group's cron as its `schedule`"
            message = (
                f"With min_interval_minutes {policy.min_interval_minutes}, {key} is still fresh at the next tick of "
                f"group {halved[key]!r}, so it loads only every other tick. Shorten the interval{remedy}."
            )
            yield _about(key, "every_other_tick", message)


def _can_skip(policy: Policy) -> bool:
    return policy.active and policy.skip_if_fresh and bool(policy.min_interval_minutes or policy.schedule)
