"""The scratch space of one preview, which ends with it."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from gss_assets.environment import Environment
from gss_assets.errors import Cancelled, InputError
from gss_assets.lake.failures import storage_errors
from gss_assets.lake.scratch import remove_folder
from gss_assets.lake.staging_folder import SPILL_PREFIX, staging_folder
from gss_assets.metadata.store import MetadataStore, embedded_store
from gss_assets.storage import is_remote, locate
from gss_assets.urls import checked_location


@dataclass(frozen=True)
class ScratchSpace:
    """What the sandboxes of one preview share."""

    environment: Environment
    store: MetadataStore | None
    """The real one, for reading. None when there is none yet."""
    scratch_store: MetadataStore
    """Holds the history of one load at a time."""
    lakes: str
    """The folder or URL under which the scratch lakes go."""
    lakes_are_shared: bool
    """Whether a cluster can be expected to reach it."""
    stop: threading.Event

    def raise_if_cancelled(self) -> None:
        if self.stop.is_set():
            raise Cancelled("The preview was cancelled.")


@contextmanager
def opened_scratch_space(
    environment: Environment, store: MetadataStore | None, scratch: str | None, stop: threading.Event
) -> Iterator[ScratchSpace]:
    """`scratch` is where the scratch lakes go, if not in the staging folder."""
    if scratch is not None:
        _refuse_inside_the_lake(environment, checked_location(scratch, "--scratch"))
    with ExitStack() as opened:
        # `gss maintain` removes folders of this name that a killed process left.
        with storage_errors(staging := staging_folder()):
            folder = Path(tempfile.mkdtemp(prefix=f"{SPILL_PREFIX}preview-", dir=staging)).absolute()
        opened.callback(remove_folder, str(folder))
        lakes = str(folder if scratch is None else locate(scratch) / folder.name)
        if scratch is not None:
            opened.callback(remove_folder, lakes)
        scratch_store = embedded_store(folder / "metadata.db")
        opened.callback(scratch_store.engine.dispose)
        yield ScratchSpace(environment, store, scratch_store, lakes, scratch is not None, stop)


def _refuse_inside_the_lake(environment: Environment, scratch: str) -> None:
    inner, outer = (
        f"{locate(each) if is_remote(each) else locate(each).resolve()}".rstrip("/") + "/"
        for each in (scratch, environment.lake.root)
    )
    if inner.startswith(outer):
        raise InputError(
            "--scratch is inside the real lake, to which a preview writes nothing. Name a place outside it."
        )
