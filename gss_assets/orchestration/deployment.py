"""One version of the metadata, with the names that Dagster knows its parts by."""

import hashlib
import json
import keyword
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import dagster as dg

from gss_assets.environment import Environment
from gss_assets.metadata.asset_keys import assign_asset_keys
from gss_assets.metadata.configuration import Configuration
from gss_assets.metadata.estate import build_estate
from gss_assets.metadata.executions import Execution
from gss_assets.metadata.schedule_edits import note_edits, unnoted_edits
from gss_assets.model.estate import Estate
from gss_assets.model.names import NodeKey, slug
from gss_assets.model.request import LoadRequest
from gss_assets.planning.plans import job_nodes
from gss_assets.settings import current_settings

ENVIRONMENT = "gss_environment"
"""The key of the resource that holds the Environment."""
_RESERVED = {"context", "conf", "config", "meta", "arg_dict", "dict", "input_arg_dict", "output_arg_dict"}
_RESERVED |= {"int", "str", "float", "bool", "input", "output", "type", *keyword.kwlist}
_RESERVED |= {"gss_audit", "gss_audit_daily", "gss_release_lock", "gss_watchdog"}
_RESERVED |= {"gss_verify", "gss_verify_checks", "gss_verify_nightly", "gss_undo", "gss_undo_run"}
_RESERVED |= {"gss_maintain", "gss_maintain_estate", "gss_maintain_weekly", "gss_automation"}
_RESERVED |= {"gss_metadata_changes", "gss_external_loads", "gss_new_files", "gss_report", "gss_write_report"}
_RESERVED |= {"gss_list_locks", "gss_show_locks", "gss_set_watermark", "gss_move_watermark", "gss_stored_days"}


@dataclass(frozen=True)
class Deployment:
    environment: Environment
    configuration: Configuration
    estate: Estate
    asset_keys: Mapping[NodeKey, dg.AssetKey]
    renamed_from: Mapping[NodeKey, dg.AssetKey] = field(default_factory=dict)
    """The generated key of each asset to which a spec hook gave another. Its step keeps that name."""

    @classmethod
    def read(cls, environment: Environment) -> "Deployment":
        store = environment.store
        configuration = store.configuration()
        estate = build_estate(configuration)
        with store.read() as db:
            edited_by_hand = unnoted_edits(db, estate)
        if edited_by_hand:
            with store.write() as db:
                note_edits(db, estate)
        names = assign_asset_keys(store, estate)
        return cls(environment, configuration, estate, {key: dg.AssetKey(path) for key, path in names.items()})

    def to_json(self) -> str:
        keys = [[*key, *asset_key.path] for key, asset_key in self.asset_keys.items()]
        return json.dumps({"configuration": self.configuration.to_json(), "asset_keys": keys})

    @classmethod
    def from_json(cls, environment: Environment, text: str) -> "Deployment":
        plain = json.loads(text)
        configuration = Configuration.from_json(plain["configuration"])
        keys = {NodeKey(pipeline, dataset): dg.AssetKey(path) for pipeline, dataset, *path in plain["asset_keys"]}
        return cls(environment, configuration, build_estate(configuration), keys)

    def step_key(self, key: NodeKey) -> str:
        return "__".join(self.renamed_from.get(key, self.asset_keys[key]).path)

    @cached_property
    def nodes_by_step(self) -> Mapping[str, NodeKey]:
        return {self.step_key(key): key for key in self.asset_keys}

    @cached_property
    def plans(self) -> Mapping[str, list[NodeKey]]:
        """The nodes of each group that has something to run."""
        active = filter(self.estate.has_active_target, self.estate.groups)
        return {name: nodes for name in active if (nodes := job_nodes(self.estate, name))}

    @cached_property
    def job_names(self) -> Mapping[str, str]:
        return dagster_names(self.estate.groups, taken=self.nodes_by_step)

    @cached_property
    def schedule_names(self) -> Mapping[str, str]:
        return dagster_names(schedule.name for schedule in self.estate.schedules)

    def execution(
        self, execution_id: str, request: LoadRequest, group: str | None, trigger_type: str, triggered_by: str
    ) -> Execution:
        version = self.configuration.git_sha, self.configuration.content_hash
        return Execution(execution_id, request, group, trigger_type, triggered_by, *version)

    def starts_by_itself(self, *, owned: bool) -> bool:
        """Whether a schedule is on by default. An adopted estate must start nothing until its team says so."""
        return owned or current_settings().start_adopted_schedules


def dagster_names(names: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
    """Each name as Dagster accepts it. Of names that would collide, one that needed no change keeps its own."""
    used, chosen = {*_RESERVED, *taken}, {}
    for name in sorted(names, key=lambda name: (slug(name) != name, name)):
        safe = slug(name)
        if safe in used or safe.startswith("__"):
            safe = f"{safe.lstrip('_')}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
        used.add(safe)
        chosen[name] = safe
    return chosen
