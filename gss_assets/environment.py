"""Where an estate lives."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from gss_assets.model.names import folder_parts
from gss_assets.settings import current_settings
from gss_assets.urls import checked_location

if TYPE_CHECKING:
    from upath import UPath

    from gss_assets.lake.tables import Lake
    from gss_assets.metadata.store import MetadataStore


@dataclass(frozen=True)
class Environment:
    """An estate's metadata store, lake and versioned files. An entry point builds one and passes it down.

    Nothing is opened, and no driver imported, until it is used.

    Example:
        environment = Environment.from_settings()
        rows = environment.lake.read("gold.sales")
    """

    connect: Callable[[], "MetadataStore"]
    """Gives the store, whatever state its tables are in."""
    lake_root: str
    files_root: str
    stage: str
    """The folder of the files root that holds this estate's files, such as dev or pro."""
    metadata_file: Path | None = None
    """Where the store is, if it is the embedded one."""
    scratch_lake: "Lake | None" = None
    """For a preview: it stands in for the lake at `lake_root`."""

    @classmethod
    def from_settings(cls) -> "Environment":
        settings = current_settings()
        place = settings.metadata_dsn or settings.embedded_metadata

        def connect() -> "MetadataStore":
            from gss_assets.metadata.store import shared_store

            return shared_store(place, settings.metadata_schema, settings.metadata_timezone)

        file = place if isinstance(place, Path) else None
        return cls(connect, settings.lake_root, settings.files_root, settings.stage, file)

    @property
    def store(self) -> "MetadataStore":
        """The metadata, with its tables ready for this version."""
        return self.connect().ready()

    def existing_store(self) -> "MetadataStore | None":
        """The metadata, for a caller that may neither create nor upgrade it. None when it has never been set up."""
        from gss_assets.metadata.migrations import has_tables

        if (file := self.metadata_file) and not (file.exists() and file.stat().st_size):
            return None
        store = self.connect()
        with store.read() as db:
            if not has_tables(db, store.schema):
                return None
        store.refuse_if_outdated()
        return store

    @property
    def lake(self) -> "Lake":
        from gss_assets.lake.tables import Lake

        return self.scratch_lake or Lake(checked_location(self.lake_root, "GSS_LAKE"))

    def files_folder(self, folder: str) -> "UPath":
        """The folder of versions that a contract calls `folder`."""
        from gss_assets.storage import locate

        root = checked_location(self.files_root, "GSS_FILES_ROOT")
        return locate(root).joinpath(*folder_parts(self.stage), *folder_parts(folder))
