"""What a commit says about the load that made it. Every backend writes it as the commit's `userMetadata`."""

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Counts

_KEY = "gss_assets"


def stamped_name(node: NodeKey) -> str:
    return f"{node.pipeline}::{node.dataset}"


@dataclass(frozen=True)
class Stamp:
    node: str
    task_run_id: str | None = None
    request: str | None = None
    """A hash of the request's identity."""
    windowed: bool = False
    lower: str | None = None
    upper: str | None = None
    fingerprint: str | None = None
    counts: Counts = field(default_factory=Counts)
    column: str | None = None
    """The watermark column that `lower` and `upper` are of."""
    content: str | None = None
    """Identifies the file that was read, whatever its name and however it was read."""
    input: str | None = None
    """That file's entry in the lineage, which the ledger lacks when the load fails after its commit."""
    files: dict[str, str | None] | None = None
    """For `load: each`, by name. `loaded_files` reads and writes it."""
    lists_all_files: bool = False
    unfinished_from: int | None = None
    """Set on each commit of a load but its last: how many rows readers saw before the first."""
    kind: str = "rows"
    """`idle` for a load that moved its checkpoint and changed no row, `fence` for a released lock, `undo`, `purge`."""
    format: int = 2
    """In format 1, an idle load left no stamp."""
    masks: dict[str, str] = field(default_factory=dict, hash=False)
    """The table's columns that hold hashes, each with the fingerprint of its key."""
    guarded: tuple[str, ...] = ()
    """The columns that `exclude` and `mask` named, each of which the source has had."""
    basis: dict[str, Any] | None = field(default=None, hash=False)
    """For `incremental`: what the rows were computed from. `basis` reads and writes it."""
    is_keyed: bool = False
    """Whether its node changes stored rows by key, so that the table's files are best kept small."""
    keeps_other_days: bool = False
    """Set where the log calls the replacement of one snapshot an overwrite, and names no condition."""

    @property
    def is_of_a_load(self) -> bool:
        return self.kind in ("rows", "idle")

    @property
    def app_id(self) -> str:
        """The Delta transaction id that makes two overlapping commits of one node conflict."""
        return f"{_KEY}:{self.node}"

    def to_text(self) -> str:
        return json.dumps({_KEY: asdict(self)})

    @classmethod
    def from_text(cls, text: object) -> "Stamp | None":
        """None for a commit that something else made."""
        if not isinstance(text, str) or not text.startswith(f'{{"{_KEY}":'):
            return None
        plain = {"format": 1} | json.loads(text)[_KEY]
        known = {each.name: plain[each.name] for each in fields(cls) if each.name in plain}
        known["counts"] = Counts(**plain["counts"])
        known["guarded"] = tuple(plain.get("guarded", ()))
        return cls(**known)
