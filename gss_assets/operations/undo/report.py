"""What an undo did or would do, in words, for the command line and the UI."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from gss_assets.errors import listed_names
from gss_assets.metadata.undos import Undo
from gss_assets.model.estate import Estate
from gss_assets.model.history import Task
from gss_assets.model.names import NodeKey
from gss_assets.model.outcome import Status
from gss_assets.operations.undo.plan import DatasetUndo
from gss_assets.planning.commands import undo_command


@dataclass(frozen=True)
class UndoReport:
    estate: Estate
    undo: Undo
    is_dry_run: bool
    datasets: Sequence[DatasetUndo]
    stale: Mapping[NodeKey, Sequence[Task]]
    """The descendants' loads that read rows which are taken back."""
    remote: Sequence[NodeKey]
    unended: Sequence[NodeKey]
    earlier_undos: Sequence[Undo]

    def lines(self) -> Iterator[str]:
        sections = {
            "Would take back" if self.is_dry_run else "Taken back": [
                f"{dataset.node.key}: {describe_dataset(dataset)}" for dataset in self.datasets
            ],
            "Would be stale" if self.is_dry_run else "Now stale": [*map(self._describe_stale, sorted(self.stale))],
            "Cannot be taken back": [*self.left_as_it_is()],
        }
        for heading, entries in sections.items():
            if entries:
                yield from (f"{heading}:", *(f"  {entry}" for entry in entries))
        yield self._summary()

    def left_as_it_is(self) -> Iterator[str]:
        for key in self.remote:
            yield f"{key}: its job ran on {self.estate.nodes[key].engine}. Undo there what it wrote."
        for dataset in self.datasets:
            load = dataset.node.load
            if load and load.export and any(task.status == Status.SUCCESS for task in dataset.tasks):
                yield f"{dataset.node.key}: the workbooks that it exported to {load.export.excel}. Remove them by hand."
        for key in self.unended:
            yield f"{key}: its step has not ended. If the run is still going, cancel it and undo it again."

    def _describe_stale(self, key: NodeKey) -> str:
        load, first = self.estate.nodes[key].load, self.stale[key][0]
        if load is None or load.write.rules.replaces_table or first.execution_id is None:
            return f"{key}: its next run loads it, fresh or not."
        again = undo_command(first.execution_id, self.undo.reason or "why", "--only", key.dataset, "--and-later")
        return f"{key}: its write mode, {load.write.mode}, may keep rows of the undone loads. To remove them: {again}"

    def _summary(self) -> str:
        run = f"Run {self.undo.execution_id}"
        if self.datasets and self.is_dry_run:
            return f"Dry run: nothing was changed. {run} can be undone."
        if self.datasets:
            partly = f" for {', '.join(self.undo.only)}" if self.undo.only else " in the lake" if self.remote else ""
            is_due = any(task.moves_checkpoint for dataset in self.datasets for task in dataset.tasks)
            advice = " Mend the cause before the next run loads these again." if is_due else ""
            return f"{run} is undone{partly}.{advice}"
        if self.earlier_undos:
            return f"{run} has nothing left to take back. {max(self.earlier_undos, key=lambda undo: undo.start_ts)}"
        return f"{run} wrote nothing that can be taken back."


def describe_dataset(dataset: DatasetUndo) -> str:
    return " ".join(_sentences(dataset)) or "It changed no table, and no longer counts as a load."


def _sentences(dataset: DatasetUndo) -> Iterator[str]:
    if dataset.note:
        yield dataset.note
    if rollback := dataset.rollback:
        table, earlier = rollback.table, rollback.earlier
        if earlier is None:
            yield f"{table.name}, which that run created, goes from {table.count()} rows to none."
        else:
            sizes = f"from {table.count()} rows to {earlier.count()}"
            yield f"{table.name} goes from version {table.version} back to {earlier.version}, and {sizes}."
            then, present = (each.delta.metadata().configuration for each in (earlier, table))
            if changed := sorted({name for name, _ in then.items() ^ present.items()}):
                yield f"Its properties go back too: {', '.join(changed)}."
    if (rewind := dataset.rewind) and rewind.now != (value := rewind.mark and rewind.mark.text):
        by_hand = ", as it was set by hand" if rewind.is_by_hand else ""
        yield f"The watermark goes from {rewind.now or 'none'} to {value or 'none'}{by_hand}."
    for side, rows in dataset.side_rows.items():
        yield f"{side.name} loses {sum(rows.values())} rows."
    if dataset.files:
        is_each = dataset.node.load and dataset.node.load.takes_each_file
        reads = "those that are still in the folder" if is_each else "the folder's latest file"
        yield f"No longer loaded: {listed_names(dataset.files)}. The next load reads {reads}."
    if dataset.later:
        yield f"With it: {', '.join(dataset.later)}."
