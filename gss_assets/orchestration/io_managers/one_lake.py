"""Keeps a code location in one lake, when an IO manager is given a `root`."""

from typing import Any

import dagster as dg

from gss_assets.environment import Environment
from gss_assets.errors import InputError
from gss_assets.orchestration.io_managers import IO_MANAGERS
from gss_assets.orchestration.io_managers.delta import DeltaIOManager, at_root
from gss_assets.storage import locate


def in_one_lake(environment: Environment, resources: dict[str, Any]) -> tuple[Environment, dict[str, Any]]:
    """The environment and the resources, with the root that one of the standard managers has given to all the rest.

    A manager under a key of the user's own may have another root, since no generated asset uses it.
    """
    managers = {key: each for key, each in resources.items() if isinstance(each, DeltaIOManager)}
    roots = {key: root for key in IO_MANAGERS if key in managers and (root := managers[key].root)}
    if not roots:
        return environment, resources
    placed = [at_root(environment, _value_of(root)) for root in roots.values()]
    if len({str(locate(each.lake_root)) for each in placed}) > 1:
        raise InputError(
            f"{' and '.join(roots)} have different roots, but generated assets read one another's tables. "
            "Give `root` to one of them, and the others follow it."
        )
    shared = {"root": next(iter(roots.values()))}
    moved = {key: type(each)(**dict(each) | shared) for key, each in managers.items() if not each.root}
    return placed[0], resources | moved


def _value_of(root: str) -> str:
    if not isinstance(root, dg.EnvVar):
        return root
    if not (value := root.get_value()):
        raise InputError(f"An IO manager's `root` is the variable {root.env_var_name}, which is not set. Set it.")
    return value
