"""The checkpoint of `load: each`: the set of files that the table holds."""

from dataclasses import replace
from functools import cached_property

from gss_assets.commit_log.loaded_files import DIGEST_LENGTH, READ_AGAIN, LoadedFile
from gss_assets.commit_log.stamp import Stamp
from gss_assets.errors import GssError, listed_names
from gss_assets.lake.plan import WritePlan
from gss_assets.lake.tables import LakeTable
from gss_assets.loading.checkpoints.file_batches import FileBatches
from gss_assets.loading.checkpoints.unlisted_files import files_without_a_list
from gss_assets.loading.parts import summed
from gss_assets.metadata.ledger import past_reads
from gss_assets.model.checks import ChecksFailed
from gss_assets.model.file_lineage import name_and_digest
from gss_assets.model.load import WriteSpec
from gss_assets.model.outcome import Action, Counts, Outcome
from gss_assets.planning.commands import command
from gss_assets.sources.base import Source
from gss_assets.sources.files.errors import UnreadableFile
from gss_assets.sources.files.folders.arrival import is_arriving
from gss_assets.sources.files.folders.entries import DroppedFile
from gss_assets.sources.files.folders.intake import GZIP, Intake
from gss_assets.sources.files.folders.versions import FileVersion, no_file_in


class FileSetCheckpoint(FileBatches):
    """Loads the files that are new or have changed, and lists in its stamps those that the table holds."""

    def __init__(self, source: Source, write: WriteSpec, table: LakeTable | None) -> None:
        super().__init__(source, write, table)
        self._intake = Intake(source.environment, self.source.spec, self.files.by_name)
        self._unconfirmed = self._unconfirmed_stamps()
        self._twins: list[str] = []

    def lost_history(self) -> list[str]:
        """Files that are still in the folder are simply loaded again."""
        if not super().lost_history():
            return []
        with self.work.store.read() as db:
            reads = [name_and_digest(read.input) for read in past_reads(db, self.work.node.key)]
        held = {loaded.digest for loaded in self.files.by_name.values()}
        have = self.files.by_name.keys() | self._intake.present.keys()
        lost = [name for name, digest in reads if name not in have and digest[:DIGEST_LENGTH] not in held]
        warnings = []
        if lost and (self.files.stamps_since_full_list is not None or self.trail.ending == "created"):
            warnings.append(
                f"The target was restored or replaced, and lacks the rows of {listed_names(lost)}. To load them, put "
                "those files back in the folder and run again."
            )
        if edits := self.trail.foreign_edits(self.node):
            warnings.append(
                f"Something else has changed the target since its last load ({edits[0]}). To compare it with the "
                f"files that are still in the folder: {command('verify', self.work.node.key)}"
            )
        return warnings

    def recover(self) -> None:
        table, files, intake = self.table, self.files, self._intake
        if intake.is_missing or not (intake.present or table):
            raise no_file_in(intake.named, self.source.spec)
        if table and files.stamps_since_full_list is None and table.count():
            files.update(files_without_a_list(self, table, files.by_name))
        self.queue.add(filter(self._needs_loading, intake.due))
        if intake.left_out:
            self.notes.append(
                f"{listed_names(intake.left_out)} were not read, because of their format. Save them as the others "
                "are, or move them out of the folder."
            )

    def adjust(self, plan: WritePlan) -> WritePlan:
        return replace(super().adjust(plan), files=self.rows_of_batch(), scope=self.source.fingerprint())

    def sets_aside(self, error: GssError) -> bool:
        sizes = {check.label for check in self.work.load.checks if not check.judges_rows}
        results = error.results if isinstance(error, ChecksFailed) else ()
        failed = {result.label for result in results if result.status == "FAILED"}
        if (failed and failed <= sizes) or not self.queue.blame(self.batch, error):
            return False
        self.batch, self.is_last_part = [], False
        return True

    def accept(self, outcome: Outcome) -> None:
        super().accept(outcome)
        for opened in self.batch:
            name, loaded = opened.file.name, _as_loaded(opened.file, opened.digest)
            former = self.former_names.get(name)
            twin = self._names_by_digest.setdefault(loaded.digest, name)
            if twin not in (name, former) and outcome.counts.rows_in and not self.write.keys:
                self._twins.append(f"{name} (as {twin})")
            self.files.update({name: loaded} | ({former: None} if former else {}))
        vars(self).pop("_names_in_order", None)
        if self.write.keys and outcome.counts.rows_deleted:
            self._offer_other_files_again(outcome.counts.rows_deleted)

    def stamp(self) -> Stamp:
        stamp = super().stamp()
        if not self.batch and (last := next(self.trail.loads(), None)):
            stamp = replace(last, node=stamp.node, task_run_id=stamp.task_run_id, counts=stamp.counts)
        return self.files.into(replace(stamp, format=2))

    def has_moved(self) -> bool:
        return bool(self.batch or self.files.unstamped)

    def report(self, outcome: Outcome) -> Outcome:
        work, notes = self.work, list(outcome.warnings)
        if self._twins:
            notes.append(
                f"These have the same content as another file, and were loaded too: {listed_names(self._twins)}. To "
                "take a copy's rows out again, leave only its header in it, and run again."
            )
        if failure := self.queue.failure(len(self.inputs)):
            work.trace.counts = outcome.counts
            for note in notes:
                work.warn(note)
            raise failure
        outcome = replace(outcome, inputs=tuple(self.inputs.values()), warnings=tuple(notes))
        if self._unconfirmed:
            # Its children have yet to hear of those rows.
            work.trace.recovered_task_id = task = self._unconfirmed[0].task_run_id
            note = f"Task {task} committed some files before it failed, so they were not loaded again."
            outcome = replace(outcome, warnings=(*notes, note))
        if self.inputs:
            return replace(outcome, details={**outcome.details, "files_loaded": len(self.inputs)})
        if self.table and (self._unconfirmed or work.trace.table_stamp == work.task_run_id):
            counts = summed([Counts(), *(stamp.counts for stamp in self._unconfirmed)])
            counts = replace(counts, target_rows_total=self.table.count())
            return replace(outcome, counts=counts, output=self.table.name)
        return Outcome(Action.SKIP_UNCHANGED, "There is no new or changed file.", warnings=outcome.warnings)

    def _needs_loading(self, file: DroppedFile) -> bool:
        known = self.files.by_name.get(file.name)
        try:
            version = FileVersion.of(file.path)
            if is_arriving(file.path, version.modified, version.has_changed):
                self.notes.append(f"{file.name} is still being written, so it is left for the next load.")
                return False
            if known is None:
                return self._is_new(file, version)
            digest = version.content_hash()
        except OSError:
            return True  # reading it says why
        if known.signature != READ_AGAIN and known.digest == digest[:DIGEST_LENGTH]:
            self.files.update({file.name: _as_loaded(file, digest)._replace(is_named_in_rows=known.is_named_in_rows)})
            return False
        if not known.is_named_in_rows:
            self.queue.bad[file.name] = UnreadableFile(
                f"{file.name} has changed, but its rows were loaded before `load: each`, so nothing says which they "
                "are. Put the file back as it was, or rebuild the table with --full-refresh."
            )
        return known.is_named_in_rows

    def _is_new(self, file: DroppedFile, version: FileVersion) -> bool:
        """A file that was renamed or gzipped in its folder takes the place of its former self."""
        known, moment = self.files.by_name, _as_loaded(file, "").modified
        for name in (file.name.removesuffix(GZIP), file.name + GZIP):
            if name in known and known[name].is_named_in_rows:
                self.former_names[file.name] = name
                return True
            if name in known:
                return False
        if not (self._digests_without_a_name or moment in self._departed):
            return True
        digest = version.content_hash()[:DIGEST_LENGTH]
        if digest in self._digests_without_a_name:
            self.files.update({file.name: _as_loaded(file, digest)._replace(is_named_in_rows=False)})
            return False
        if former := self._departed.get(moment, {}).pop(digest, None):
            self.former_names[file.name] = former
        return True

    def _offer_other_files_again(self, deleted: int) -> None:
        """A key that a changed file no longer has may be in another, whose row it had replaced."""
        known, names = self.files.by_name, {opened.file.name for opened in self.batch}
        others = [file for name, file in self._intake.present.items() if name in known and name not in names]
        others = [file for file in others if file.name not in self.queue.bad]
        self.files.update({file.name: known[file.name]._replace(signature=READ_AGAIN) for file in others})
        self.queue.add(others)
        self.is_last_part = not self.queue
        if known.keys() - self._intake.present.keys():
            self.notes.append(
                f"{deleted} keys were deleted, because {listed_names(sorted(names))} no longer has them. If a file "
                "that has left the folder had one too, put it back and rebuild the table with --full-refresh."
            )

    def _unconfirmed_stamps(self) -> list[Stamp]:
        stamps: list[Stamp] = []
        for stamp in self.trail.loads(self.node):
            is_same_task = stamps and stamps[-1].task_run_id == stamp.task_run_id
            if not (is_same_task or self.work.is_unconfirmed(stamp.task_run_id)):
                break
            stamps.append(stamp)
        return stamps

    @cached_property
    def _names_by_digest(self) -> dict[str, str]:
        return {loaded.digest: name for name, loaded in self.files.by_name.items()}

    @cached_property
    def _digests_without_a_name(self) -> set[str]:
        return {loaded.digest for loaded in self.files.by_name.values() if not loaded.is_named_in_rows}

    @cached_property
    def _departed(self) -> dict[str, dict[str, str]]:
        """The names that have left the folder, by the time and digest that a renamed file keeps."""
        gone: dict[str, dict[str, str]] = {}
        for name, loaded in self.files.by_name.items():
            if name not in self._intake.present and loaded.is_named_in_rows:
                gone.setdefault(loaded.modified, {})[loaded.digest] = name
        return gone


def _as_loaded(file: DroppedFile, digest: str) -> LoadedFile:
    return LoadedFile(digest[:DIGEST_LENGTH], file.signature, f"{file.modified:.6f}")
