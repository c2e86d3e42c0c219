"""Builds the datasets that a change touches, and compares each with the real table."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from gss_assets.contracts.deploy.proposal import Proposal
from gss_assets.contracts.validate.edges import tables_needed
from gss_assets.errors import GssError, InputError, listed_names
from gss_assets.lake.table_difference import Sampling, TableDifference, table_difference
from gss_assets.lake.tables import LakeTable
from gss_assets.model.checks import CheckResult, ChecksFailed
from gss_assets.model.estate import Estate, Node
from gss_assets.model.names import NodeKey
from gss_assets.model.request import LoadRequest
from gss_assets.operations.preview.result import DatasetPreview, PreviewStatus
from gss_assets.operations.preview.sandbox import Sandbox, TrialLoad
from gss_assets.operations.preview.scratch_space import ScratchSpace
from gss_assets.operations.preview.secrecy import HiddenValues, hidden_values
from gss_assets.operations.preview.touched import changed_datasets, ended_datasets, with_descendants
from gss_assets.operations.selection import has_history
from gss_assets.planning.dates import names_the_date
from gss_assets.planning.graph import reachable
from gss_assets.planning.rebuilds import rebuild_advice
from gss_assets.redaction import redact
from gss_assets.sql.lineage import reads_more_than_the_lake
from gss_assets.storage import locate

_LONGEST_VALUE = 80


@dataclass(frozen=True)
class PreviewChoices:
    snapshot_date: date
    parameters: Mapping[str, str] = field(default_factory=dict)
    also: Sequence[str] = ()
    pipeline: str | None = None
    full_refresh: bool = False
    discard_history: bool = False
    allow_deletes: bool = False
    examples: int = 3
    baseline: bool = True
    """Whether a table that differs is also built under the deployed contracts."""


class Previewer:
    def __init__(
        self, space: ScratchSpace, proposal: Proposal, choices: PreviewChoices, log: Callable[[str], None]
    ) -> None:
        self._space, self._proposal, self._choices, self._log = space, proposal, choices, log
        self._before, self._after, self._lake = proposal.before, proposal.after, space.environment.lake
        self._lake_shown = str(locate(self._lake.root))
        self._proposed = Sandbox(space, "proposed", proposal.after)
        self._deployed = Sandbox(space, "deployed", proposal.before)
        self._request = LoadRequest(
            choices.snapshot_date, parameters=choices.parameters, force=True, allow_deletes=choices.allow_deletes
        )
        self._changed = dict.fromkeys(map(self._named, choices.also), "it was asked for")
        self._changed |= changed_datasets(proposal.before, proposal.after)
        self._results: dict[NodeKey, DatasetPreview] = {}

    def run(self) -> list[DatasetPreview]:
        """Parents first, and then those that the change removes or disables."""
        for key in with_descendants(self._after, self._changed):
            self._space.raise_if_cancelled()
            self._results[key] = self._preview(self._after.nodes[key])
        kept = "It is not loaded any more. Its table stays as it is."
        ended = [
            DatasetPreview(key, self._before.nodes[key].target_table, "disabled", "it is removed or disabled", kept)
            for key in ended_datasets(self._before, self._after)
        ]
        return [*self._results.values(), *ended]

    def _named(self, name: str) -> NodeKey:
        key = self._after.find(name, self._choices.pipeline)
        if not self._after.nodes[key].active:
            raise InputError(f"--also names {key}, which is disabled. Enable it, or leave it out.")
        return key

    def _preview(self, node: Node) -> DatasetPreview:
        parents = [self._results[key] for key in self._after.parents[node.key] if key in self._results]
        reason = self._changed.get(node.key) or f"it depends on {_names(parents)}"
        result = DatasetPreview(node.key, node.target_table, "built", reason)
        try:
            if obstacle := self._obstacle(node, parents):
                return replace(result, status=obstacle[0], message=obstacle[1])
            self._log(f"Building {node.key}")
            return self._build(node, result.noting(*self._notes(node, parents)))
        except GssError as error:
            self._space.raise_if_cancelled()
            return replace(result, status="failed", message=self._shown(str(error)))

    def _obstacle(self, node: Node, parents: list[DatasetPreview]) -> tuple[PreviewStatus, str] | None:
        edges = (edge for edge in self._after.edges_into(node.key) if edge.mode != "soft")
        hard = {key for edge in edges for key in self._after.members(edge.parent)}
        if failed := [parent for parent in parents if parent.is_fault and parent.node in hard]:
            return "blocked", f"It was not built, because {_names(failed)} was not."
        if node.is_remote:
            return "not_previewed", f"A job on {node.engine} loads it, and a preview launches none."
        unbuilt = [parent for parent in parents if parent.status == "not_previewed"]
        needed = {name.casefold() for name in tables_needed(node.load)} if node.load else set()
        is_lacking = any(
            each.target and each.target.casefold() in needed and not self._lake.exists(each.target) for each in unbuilt
        )
        if is_lacking or (unbuilt and unbuilt == parents and node.key not in self._changed):
            return "not_previewed", f"It depends on {_names(unbuilt)}, which could not be previewed."
        return None

    def _notes(self, node: Node, parents: list[DatasetPreview]) -> Iterator[str]:
        was, load = self._before.nodes.get(node.key), node.load
        if unbuilt := [parent for parent in parents if parent.status != "built"]:
            yield f"It was built without the change to {_names(unbuilt)}."
        if load is None:
            return
        if was and was.target_table and was.target_table != load.target:
            yield f"Its earlier target, {was.target_table}, stays as it is."
        elif self._has_lost_its_table(node.key, load.target):
            yield f"It has been loaded, but the lake at {self._lake_shown} has no {load.target}. Check GSS_LAKE."
        if self._is_refreshed(node):
            return
        if self._choices.full_refresh:
            yield "It was not rebuilt, since that would drop its earlier loads. To see that too, add --discard-history."
        elif was and rebuild_advice(self._before, self._after, node.key) and not load.write.rules.replaces_table:
            yield "This is its next ordinary load, which does not bring stored rows into line. Try --full-refresh."
        elif (load.watermark or load.takes_each_file) and self._lake.exists(load.target):
            yield "Only what is new since its last load was read and checked. For every row, use --full-refresh."

    def _has_lost_its_table(self, key: NodeKey, target: str) -> bool:
        store = self._space.store
        if store is None or key not in self._before.nodes or self._lake.exists(target):
            return False
        return key in store.history(self._before, [key]).last_load

    def _is_refreshed(self, node: Node) -> bool:
        choices, load = self._choices, node.load
        if not (choices.full_refresh and load):
            return False
        return choices.discard_history or not (
            self._lake.exists(load.target) and has_history(self._space.environment, load)
        )

    def _build(self, node: Node, result: DatasetPreview) -> DatasetPreview:
        hidden = hidden_values(self._proposed.lake, self._proposal, node.key)
        rows = 0 if hidden.in_rows else self._choices.examples
        sampling = Sampling(rows, node.load.write.keys if node.load else (), hidden.hides)
        trial = self._proposed.load(node.key, replace(self._request, full_refresh=self._is_refreshed(node)))
        result = self._with_messages(result, trial, hidden)
        if trial.error:
            result = result.noting(*self._unloaded_parents(node))
        else:
            result = replace(result, difference=self._compare(trial.before, trial.after, sampling))
            if hidden.in_rows and self._choices.examples:
                result = result.noting(f"No rows are shown: they may hold what {hidden.in_rows} masks or excludes.")
        is_same = result.difference is not None and not result.difference.differs
        if self._choices.baseline and not is_same and self._was_loaded(node):
            return self._beside_the_deployed(result, trial, sampling)
        return result

    def _with_messages(self, result: DatasetPreview, trial: TrialLoad, hidden: HiddenValues) -> DatasetPreview:
        error, outcome, secrets_of = trial.error, trial.outcome, hidden.in_messages
        found = outcome.checks if outcome else error.results if isinstance(error, ChecksFailed) else ()
        withheld = f"not shown, since it may quote what {secrets_of} masks or excludes."
        message, checks = f"Its error is {withheld}" if secrets_of else str(error), []
        for check in found:
            text = _without_values(check) if secrets_of or not self._choices.examples else check.message
            message = message.replace(check.message, text)
            checks.append(replace(check, message=self._shown(text), sample=(), all_rows=None))
        if outcome is None:
            return replace(result, status="failed", message=self._shown(message), checks=tuple(checks))
        warnings = [f"A warning is {withheld}"] if secrets_of and outcome.warnings else outcome.warnings
        result = replace(result, checks=tuple(checks), warnings=tuple(map(self._shown, warnings)))
        # An incremental load's reason names its slices, and is the real run's only where it can read older files.
        if outcome.reason and self._choices.examples and not hidden.in_rows and self._proposed.lake.has_older_files:
            return result.noting(self._shown(outcome.reason))
        return result

    def _unloaded_parents(self, node: Node) -> Iterator[str]:
        others = (self._after.nodes[key] for key in self._after.parents[node.key] if key not in self._results)
        for parent in others:
            if parent.active and parent.load and not self._lake.exists(parent.load.target):
                yield f"{parent.key} has never been loaded. To build it too, name it with --also."

    def _was_loaded(self, node: Node) -> bool:
        """Whether the deployed contracts load the same table."""
        was = self._before.nodes.get(node.key)
        is_same = was and was.active and was.load and was.target_table == node.target_table
        return bool(is_same and self._lake.exists(node.target_table or ""))

    def _beside_the_deployed(self, result: DatasetPreview, trial: TrialLoad, sampling: Sampling) -> DatasetPreview:
        """Tell what the change does from what the next load would have done anyway."""
        for key in _due_before(self._before, result.node, self._proposed.loads):
            if key not in self._deployed.loads:
                self._log(f"Building {key} as it is deployed")
                self._deployed.load(key, self._request)
        loads, lineage = self._deployed.loads, reachable(self._before.parents, [result.node])
        if failed := [str(key) for key, each in loads.items() if each.error and key in lineage]:
            note = f"Under the deployed contracts, the next load of {listed_names(failed)} would fail"
            ending = " too." if trial.error else ", so what the change alone does is not known."
            return result.noting(note + ending)
        baseline = loads[result.node]
        if trial.error or not (drift := self._compare(baseline.before, baseline.after, Sampling())).differs:
            return result
        alone, cause = self._compare(baseline.after, trial.after, sampling), _cause(self._before, result.node)
        return replace(result, drift=drift, drift_cause=cause, change_alone=alone)

    def _compare(self, before: LakeTable | None, after: LakeTable | None, sampling: Sampling) -> TableDifference:
        difference = table_difference(
            before, after, self._request.snapshot_date, sampling, self._space.raise_if_cancelled
        )
        examples = {
            kind: [{name: text and _shortened(redact(text)) for name, text in row.items()} for row in rows]
            for kind, rows in difference.examples.items()
        }
        return replace(difference, examples=examples)

    def _shown(self, text: str) -> str:
        """A message is about the real run, so it names the real lake."""
        return redact(text.replace(self._proposed.lake.root, self._lake_shown))


def _due_before(estate: Estate, key: NodeKey, previewed: Iterable[NodeKey]) -> list[NodeKey]:
    """The previewed datasets that lead to that one in the estate, parents first, and itself."""
    lineage = reachable(estate.parents, [key]).intersection(previewed)
    return [each for each in with_descendants(estate, lineage) if each in lineage and estate.nodes[each].load]


def _cause(estate: Estate, key: NodeKey) -> str:
    """Why a load under the deployed contract changes its table."""
    load = estate.nodes[key].load
    assert load is not None
    if load.write.rules.repeats_rows and not (load.watermark or load.skip_unchanged or load.source_kind == "file"):
        return "Each of its loads appends"
    if names_the_date(estate, load) or (load.sql and reads_more_than_the_lake(load.sql, load.dialect)):
        return "Its query depends on the date, a file, the clock or chance"
    if load.python:
        return "Its function gives other rows than at its last load"
    return f"Its {'source has' if load.source else 'inputs have'} moved on since its last load"


def _without_values(check: CheckResult) -> str:
    rule, has_values, _ = check.message.partition(", such as ")
    return f"{rule}." if has_values else rule


def _names(results: Iterable[DatasetPreview]) -> str:
    return listed_names([each.node.name for each in results])


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
