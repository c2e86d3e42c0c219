"""What an incremental dataset's rows were computed from, as its stamps record it."""

from dataclasses import asdict, dataclass, field
from typing import Any

from gss_assets.commit_log.stamp import Stamp


@dataclass(frozen=True)
class InputState:
    """A table as a load read it. After a table is made again or put back, a version's number alone means nothing."""

    version: int
    snapshot: str | None
    files: str
    """A hash of those that were read."""
    columns: str
    """A hash."""


@dataclass(frozen=True)
class Basis:
    definition: dict[str, str]
    """A hash of each thing besides the inputs that decides the rows, by what a message calls it."""
    inputs: dict[str, InputState] = field(default_factory=dict)
    referenced: dict[str, InputState] = field(default_factory=dict)
    """The tables of its checks."""
    column: str = ""
    """`by`, as the query spells it."""
    task_run_id: str | None = None
    """Of the load whose rows these are. A skip that only moves on to newer versions keeps it."""
    rows: int = 0
    built_on: int | None = None
    """The table's version whose other slices stayed. Delta lets a rival's commit come in between."""

    @classmethod
    def of(cls, stamp: Stamp | None) -> "Basis | None":
        if stamp is None or (plain := stamp.basis) is None:
            return None
        states: dict[str, Any] = {
            key: {name: InputState(**each) for name, each in plain[key].items()} for key in _TABLES
        }
        return cls(**plain | states)

    def to_plain(self) -> dict[str, Any]:
        return asdict(self)


_TABLES = ("inputs", "referenced")


def loaded_by(stamp: Stamp) -> str | None:
    """The task whose rows that commit left."""
    return basis.task_run_id if (basis := Basis.of(stamp)) else stamp.task_run_id
