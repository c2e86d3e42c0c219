"""Which of a folder's files a table has yet to take."""

from collections.abc import Collection, Mapping

from gss_assets.commit_log.loaded_files import LoadedFile, LoadedFiles
from gss_assets.commit_log.trail import Trail
from gss_assets.environment import Environment
from gss_assets.model.files import FileSource
from gss_assets.sources.files.folders.entries import DroppedFile, FilePlace
from gss_assets.sources.files.folders.versions import data_among, looks_like_data_beside, natural_order, sha256_of
from gss_assets.sources.files.formats import family_of

GZIP = ".gz"


class Intake:
    """One look at the folder. A known file that looks as it did is not opened."""

    def __init__(self, environment: Environment, source: FileSource, known: Mapping[str, LoadedFile]) -> None:
        self.named = environment.files_folder(source.file)
        place = FilePlace.of(self.named)
        listed = {entry.name: entry for entry in place.entries()}
        # Beside its original, x.csv.gz is an archive's copy. A subfolder is where people move what they are done with.
        files = [f for name, f in listed.items() if not (f.is_folder or _is_packed_copy(name, listed))]
        new = [file for file in files if file.name not in known]
        data = data_among(place, new, family_of(source.format), beside=known)
        self.is_missing = not place.folder.is_dir()
        self.present = {file.name: file for file in (*(f for f in files if f.name in known), *data)}
        due = (
            file for name, file in self.present.items() if name not in known or known[name].signature != file.signature
        )
        self.due = in_order(list(due))
        """Those that are new, or that may have changed."""
        others = [file for file in new if file.name not in self.present]
        self.left_out = [file.name for file in others if looks_like_data_beside(file.name, [*known, *self.present])]
        """Those that are named as the others are, but have another format."""


def signature_of_due_files(environment: Environment, source: FileSource, target: str) -> str:
    """A hash of the files that the next load would open, for a sensor. Empty when there is none."""
    known = LoadedFiles.of(Trail(environment.lake.find(target)).loads()).by_name
    due = [f"{file.name} {file.signature}\n".encode() for file in Intake(environment, source, known).due]
    return sha256_of(due) if due else ""


def in_order(files: Collection[DroppedFile]) -> list[DroppedFile]:
    return sorted(files, key=lambda file: natural_order(file.name))


def _is_packed_copy(name: str, listed: Collection[str]) -> bool:
    return name.endswith(GZIP) and name.removesuffix(GZIP) in listed
