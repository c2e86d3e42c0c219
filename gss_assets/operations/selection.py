"""Turns a run's options into its request and the nodes that it loads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pkgutil import resolve_name

from gss_assets.environment import Environment
from gss_assets.errors import InputError, did_you_mean
from gss_assets.metadata import executions
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.estate import Estate, Node
from gss_assets.model.load import LoadSpec
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import GOOD_STATUSES, OPEN_STATUSES
from gss_assets.model.registry import WRITE_MODES
from gss_assets.model.request import LoadRequest, Window, parse_date
from gss_assets.planning.dates import is_per_day
from gss_assets.planning.graph import reachable
from gss_assets.planning.plans import active_targets
from gss_assets.planning.queries import window_problem
from gss_assets.redaction import redact


@dataclass(frozen=True)
class RunChoices:
    snapshot_date: str | None = None
    force: bool = False
    only: Sequence[str] = ()
    pipeline: str | None = None
    failed: bool = False
    parameters: Mapping[str, str] = field(default_factory=dict)
    date_from: str | None = None
    date_to: str | None = None
    scope: str | None = None
    full_refresh: bool = False
    discard_history: bool = False
    backfill: bool = False
    allow_deletes: bool = False


@dataclass(frozen=True)
class RunSelection:
    request: LoadRequest
    nodes: list[NodeKey]
    notes: tuple[str, ...] = ()


def select_run(
    environment: Environment, estate: Estate, planned: Sequence[NodeKey], choices: RunChoices, today: date
) -> RunSelection:
    for name, value in choices.parameters.items():
        if redact(value) != value:
            raise InputError(
                f"Parameter {name!r} holds a password or token, and parameters are stored with the run. "
                "Have the job read it from its environment or its secret store instead."
            )
    day = parse_date(choices.snapshot_date, "The snapshot date") if choices.snapshot_date else today
    window = Window.of(choices.date_from, choices.date_to, choices.scope)
    selection = RunSelection(
        LoadRequest(day, window, dict(choices.parameters), choices.force, is_backfill=choices.backfill), list(planned)
    )
    if choices.failed:
        selection = _failed(environment.store, estate, selection, choices)
    chosen = {key for name in choices.only for key in _picked(estate, planned, name, choices.pipeline)} or set(planned)
    window = selection.request.window
    nodes = [key for key in selection.nodes if key in chosen and (not window or window.covers(estate.nodes[key].layer))]
    if selection.request.is_backfill:
        return _per_day(estate, replace(selection, nodes=nodes), choices)
    if problems := [problem for key in nodes if (problem := window_problem(estate, estate.nodes[key], window))]:
        raise InputError("Nothing was run, because not every dataset can honour the window.\n" + "\n".join(problems))
    notes, request = selection.notes, replace(selection.request, allow_deletes=choices.allow_deletes)
    if outside := sorted(str(key) for key in chosen.difference(planned) if estate.nodes[key].active):
        notes += (f"Not run, since this group does not have them: the descendants {', '.join(outside)}.",)
    if window and window.assumes_complete_sources:
        notes += (f"Scope {window.scope} assumes that the layer it starts from already holds the whole window.",)
    if not choices.full_refresh:
        return RunSelection(request, nodes, notes)
    _refuse_unfit_refresh(environment, [estate.nodes[key] for key in nodes], window, choices)
    return RunSelection(replace(request, force=True, full_refresh=True), nodes, notes)


def select_datasets(estate: Estate, names: Sequence[str], group: str | None, pipeline: str | None) -> list[NodeKey]:
    """The named datasets and those of the group; with neither, every active one."""
    named, others = [estate.find(name, pipeline) for name in names], set[NodeKey]()
    if group is not None:
        others = reachable(estate.parents, [target.node for target in active_targets(estate, group)])
    elif not names:
        others = {key for key in estate.nodes if pipeline in (None, key.pipeline)}
    return list(dict.fromkeys([*named, *sorted(key for key in others if estate.nodes[key].active)]))


def _per_day(estate: Estate, asked: RunSelection, choices: RunChoices) -> RunSelection:
    """One day of a backfill. A current table would be taken back in time, so it is left out."""
    if choices.full_refresh or asked.request.window:
        raise InputError(
            "Nothing was run, because a backfill loads whole days and keeps the others. "
            "Leave out --full-refresh, --from and --to."
        )
    daily = [key for key in asked.nodes if is_per_day(estate, estate.nodes[key])]
    if asked.nodes and not daily and not choices.failed:
        raise InputError(
            "Nothing was run, because a backfill loads only snapshots and remote jobs that take {snapshot_date}, "
            "and none is selected. To load other datasets by date, use --from and --to."
        )
    others = [key.name for key in asked.nodes if key not in daily]
    note = f"A backfill loads only per-day datasets. Left as they are: {', '.join(others)}."
    return RunSelection(asked.request, daily, (*asked.notes, note) if others else asked.notes)


def _refuse_unfit_refresh(
    environment: Environment, nodes: Sequence[Node], window: Window | None, choices: RunChoices
) -> None:
    if window:
        raise InputError("A full refresh of a window would drop the other days. Leave out one of the two.")
    if remote := [str(node.key) for node in nodes if node.load is None and not node.problem]:
        raise InputError(
            f"Nothing was run, because only its own job can rebuild {', '.join(remote)}. Pick datasets with --only."
        )
    at_risk = [str(node.key) for node in nodes if node.load and has_history(environment, node.load)]
    if at_risk and not choices.discard_history:
        raise InputError(
            f"Nothing was run, because a full refresh would drop the earlier loads that {', '.join(at_risk)} keeps. "
            "Pick datasets with --only, or add --discard-history."
        )


def has_history(environment: Environment, load: LoadSpec) -> bool:
    """Whether the table keeps earlier loads: by its contract, or by the columns that an earlier mode left in it."""
    if load.outlives_its_source or load.write.rules.replaces_table:
        return load.outlives_its_source
    table = environment.lake.find(load.target)
    modes = (resolve_name(rules.implementation) for rules in WRITE_MODES.values() if rules.versions_keys)
    return table is not None and any({f.name for f in mode.added_columns} <= set(table.schema.names) for mode in modes)


def _picked(estate: Estate, planned: Sequence[NodeKey], name: str, pipeline: str | None) -> set[NodeKey]:
    """NAME+ stands for that dataset and its descendants, unless a dataset is so called."""
    if not name.endswith("+") or estate.knows(name):
        return {_named(estate, planned, name, pipeline)}
    return reachable(estate.children, [_named(estate, planned, name[:-1], pipeline)])


def _named(estate: Estate, planned: Sequence[NodeKey], name: str, pipeline: str | None) -> NodeKey:
    matches = [key for key in planned if key.dataset == name and pipeline in (None, key.pipeline)]
    if len(matches) == 1:
        return matches[0]
    names = sorted({key.dataset for key in planned})
    if not estate.knows(name):
        offer = did_you_mean(name, names) or f" This group has: {', '.join(names[:20])}."
        everything = " To run everything, leave --only out." if name.casefold() in ("none", "null", "all", "") else ""
        raise InputError(f"There is no dataset {name!r}.{everything}{offer}")
    key = estate.find(name, pipeline)
    if key not in planned:
        raise InputError(f"{key} is inactive or not part of this group. `gss plan` lists the group's datasets.")
    return key


def _failed(store: MetadataStore, estate: Estate, asked: RunSelection, choices: RunChoices) -> RunSelection:
    """The newest failure's request, with every node that failed under it, and their descendants."""
    failures = _failures(store, estate, asked.nodes, asked.request)
    if not failures:
        when = f" for {asked.request.snapshot_date}" if choices.backfill else ""
        return replace(asked, nodes=[], notes=(f"Nothing in this group has failed{when}.",))
    request = next(reversed(failures.values()))
    redone = [key for key, its_request in failures.items() if its_request.identity == request.identity]
    notes = [f"Redoing {len(redone)} dataset(s) and their descendants for {request.snapshot_date}."]
    if request.full_refresh and not choices.full_refresh:
        notes.append("That run was a full refresh, and this one is not. To repeat it, add --full-refresh.")
    wanted = reachable(estate.children, redone)
    if others := failures.keys() - wanted:
        notes.append(f"{len(others)} more failed for another date or window. Use --failed again for those.")
    request = LoadRequest(
        asked.request.snapshot_date if choices.snapshot_date else request.snapshot_date,
        asked.request.window or request.window,
        {**request.parameters, **asked.request.parameters},
        # Forcing a day is not forcing its backfill, which would replace stored history.
        choices.force or (request.force and (request.is_backfill or not choices.backfill)),
        is_backfill=request.is_backfill or choices.backfill,
    )
    return RunSelection(request, [key for key in asked.nodes if key in wanted], tuple(notes))


def _failures(
    store: MetadataStore, estate: Estate, nodes: Sequence[NodeKey], default: LoadRequest
) -> dict[NodeKey, LoadRequest]:
    """What each failed node had been asked for, oldest failure first."""
    latest = {} if default.is_backfill else store.history(estate, nodes).latest
    with store.read() as db:
        last_steps = executions.last_steps(db, nodes, default.snapshot_date if default.is_backfill else None)
    dated = []
    for key in nodes:
        task, step = latest.get(key), last_steps.get(key)
        step = None if step and step.request.comparison else step
        # A step has no task of its own when its run died first, or when its remote job reported for it.
        if step and not (task and task.moment and task.moment > step.started and task.task_run_id != step.task_run_id):
            if step.status not in GOOD_STATUSES:
                dated.append((step.started.timestamp(), key, step.request))
        elif task and task.status not in (*GOOD_STATUSES, *OPEN_STATUSES):
            request = LoadRequest.from_json(task.request_json) if task.request_json else default
            dated.append((task.moment.timestamp() if task.moment else 0, key, request))
    return {key: request for _, key, request in sorted(dated, key=lambda entry: entry[:2])}
