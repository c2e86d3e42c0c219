"""Takes the SQL that came from files back out of an export's documents."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from gss_assets.contracts.export.documents import Plain
from gss_assets.contracts.parse.folder import SUFFIXES
from gss_assets.contracts.parse.sql_files import name_in_folder
from gss_assets.model.load import SQL_FILE, sql_blocks


def take_sql_files(documents: dict[str, Plain], folder: Path, notes: list[str]) -> dict[str, str]:
    """Each file's text, by its path in `folder`. SQL that cannot go back to its file stays in the contract."""
    files: dict[str, str] = {}
    for dataset in _datasets(documents):
        for _, block, key in sql_blocks(dataset):
            name, text = block.get(SQL_FILE), block.get(key)
            if name is None or not isinstance(text, str):
                continue
            if reason := _why_not(name, text, files, folder):
                del block[SQL_FILE]
                notes.append(f"The SQL of {dataset['dataset']} was written into its contract: {name} {reason}.")
            else:
                files[name] = block.pop(key)
    return files


def _datasets(documents: dict[str, Plain]) -> Iterator[Plain]:
    return (dataset for document in documents.values() for dataset in document.get("datasets", ()))


def _why_not(name: object, text: str, files: dict[str, str], folder: Path) -> str | None:
    """Why the SQL cannot go to that file. The metadata may have been edited, or applied from another file system."""
    if not isinstance(name, str) or name != name_in_folder(name) or name == "." or name.lower().endswith(SUFFIXES):
        return "is not the name of a SQL file within the folder"
    if not (folder / name).resolve().is_relative_to(folder.resolve()):
        return "is a link that leads out of the folder"
    path = PurePosixPath(name.casefold())
    for taken, its_text in files.items():
        other = PurePosixPath(taken.casefold())
        if (path == other and text != its_text) or path in other.parents or other in path.parents:
            return "is taken by other SQL"
    return None
