"""What verifying a `load: each` table selects: the files whose rows it should already hold."""

from dataclasses import replace

from gss_assets.commit_log.loaded_files import READ_AGAIN, LoadedFiles
from gss_assets.commit_log.stamp import Stamp
from gss_assets.lake.plan import WritePlan
from gss_assets.loading.checkpoints.as_loaded import AsLoaded
from gss_assets.loading.checkpoints.file_batches import FileBatches
from gss_assets.model.difference import Unverifiable
from gss_assets.model.outcome import Outcome
from gss_assets.sources.files.folders.intake import Intake
from gss_assets.sources.files.folders.versions import FileVersion


class FileSetAsLoaded(FileBatches):
    """Compares the files that are in the folder as they were loaded. The next load brings the others."""

    def lost_history(self) -> list[str]:
        return []

    def recover(self) -> None:
        self._comparison = AsLoaded(self.source, self.write, self.table)
        self._comparison.loaded_table()
        if self.files.stamps_since_full_list is None:
            raise Unverifiable("Its log does not say which files it holds. Run it, and verify again.")
        known = self.files.by_name
        intake = Intake(self.source.environment, self.source.spec, known)
        due = {file.name for file in intake.due}
        self.queue.add(
            file
            for name, file in intake.present.items()
            if name in known and known[name].is_named_in_rows and known[name].signature != READ_AGAIN
            if name not in due or FileVersion.of(file.path).content_hash().startswith(known[name].digest)
        )
        if not self.queue:
            raise Unverifiable("None of the files that it loaded is in its folder as it was.")

    def adjust(self, plan: WritePlan) -> WritePlan:
        plan = self._comparison.adjust(plan)
        assert plan.comparing is not None
        # Without keys only these files' rows are compared, so all of them must be there.
        comparing = replace(plan.comparing, keys_only=False, is_whole=not self.write.keys)
        checks = tuple(check for check in plan.checks if check.judges_rows)
        return replace(plan, comparing=comparing, checks=checks, files=self.rows_of_batch())

    def stamp(self) -> Stamp:
        return LoadedFiles(self.files.by_name).into(self._comparison.stamp())

    def report(self, outcome: Outcome) -> Outcome:
        if self.queue.bad:
            raise next(iter(self.queue.bad.values()))
        return self._comparison.report(replace(outcome, inputs=tuple(self.inputs.values())))
