"""The files that a table holds though its log has no list of them: it was trimmed, or `load: each` is new."""

from collections.abc import Collection
from contextlib import closing

from gss_assets.commit_log.loaded_files import DIGEST_LENGTH, LoadedFile
from gss_assets.errors import LoadError
from gss_assets.lake.duckdb_session import DuckSession
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.checkpoints.base import Checkpoint
from gss_assets.metadata.ledger import past_reads
from gss_assets.model.file_lineage import has_digest, name_and_digest
from gss_assets.model.names import SOURCE_FILE


def files_without_a_list(checkpoint: Checkpoint, table: LakeTable, listed: Collection[str]) -> dict[str, LoadedFile]:
    """Those that rows name get no digest, so each replaces its own rows if it is still in the folder."""
    names: list[str | None] = [None]
    if SOURCE_FILE in table.schema.names:
        with closing(DuckSession(checkpoint.work.raise_if_cancelled)) as session:
            session.attach("stored", table)
            names = [name for (name,) in session.rows(f"SELECT DISTINCT {SOURCE_FILE} FROM stored")]
    found = {name: LoadedFile() for name in names if name is not None and name not in listed}
    if found or checkpoint.write.keys:
        checkpoint.notes.append(
            "The target's log does not say which files it holds, so those in the folder were read again. Each replaced "
            "its own rows."
        )
    if None in names and not checkpoint.write.keys:
        latest = _loaded_as_latest(checkpoint, table)
        found = {name: loaded for name, loaded in latest.items() if name not in listed} | found
    return found


def _loaded_as_latest(checkpoint: Checkpoint, table: LakeTable) -> dict[str, LoadedFile]:
    """Raises unless the log and the ledger account for every load, since a file could then be appended twice."""
    trail = checkpoint.trail
    with checkpoint.work.store.read() as db:
        recorded = {read.task_run_id: read.input for read in past_reads(db, checkpoint.work.node.key)}
    stamps = [stamp for stamp in trail.loads() if stamp.files is None]
    inputs = [stamp.input or recorded.get(stamp.task_run_id or "", "") for stamp in stamps]
    has_other_rows = any(e.stamp.windowed if e.stamp else e.operation == "WRITE" for e in trail)
    if trail.ending != "created" or has_other_rows or not all(map(has_digest, inputs)):
        raise LoadError(
            f"{table.name} has rows with no {SOURCE_FILE}, and its log does not say which files they came from, so "
            "`load: each` could append them again. Name a new target, or put every file in the folder and rebuild it "
            "with --full-refresh."
        )
    # A file that was saved again under one name was appended each time.
    found: dict[str, LoadedFile] = {}
    for name, digest in map(name_and_digest, inputs):
        found.setdefault(name, LoadedFile(digest[:DIGEST_LENGTH], is_named_in_rows=False))
    return found
