"""Which files of a folder a table holds. Each stamp lists those that changed, and now and then all of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gss_assets.commit_log.stamp import Stamp

STAMPS_PER_FULL_LIST = 100
DIGEST_LENGTH = 20
READ_AGAIN = "again"
"""The signature of a file whose rows must be offered to the table again."""


class LoadedFile(NamedTuple):
    digest: str = ""
    """The start of its SHA-256. Empty when only its rows tell of it."""
    signature: str = ""
    """How it looked in its folder."""
    modified: str = ""
    is_named_in_rows: bool = True
    """False for one that was loaded as the latest file, so that no row says where it came from."""

    def to_text(self) -> str:
        text = f"{self.digest},{self.signature},{self.modified}"
        return text if self.is_named_in_rows else f"{text},unnamed"

    @classmethod
    def from_text(cls, text: str) -> "LoadedFile":
        digest, signature, modified, *marks = text.split(",")
        return cls(digest, signature, modified, not marks)


@dataclass
class LoadedFiles:
    by_name: dict[str, LoadedFile] = field(default_factory=dict)
    stamps_since_full_list: int | None = None
    """None when the log has no full list, so that the table may hold other files too."""
    unstamped: dict[str, LoadedFile | None] = field(default_factory=dict)

    @classmethod
    def of(cls, loads: Iterable[Stamp]) -> "LoadedFiles":
        """From the stamps in effect, newest first."""
        texts: dict[str, str | None] = {}
        depth = None
        for passed, stamp in enumerate(loads):
            if stamp.files is None:
                break
            for name, text in stamp.files.items():
                texts.setdefault(name, text)
            if stamp.lists_all_files:
                depth = passed
                break
        return cls({name: LoadedFile.from_text(text) for name, text in texts.items() if text is not None}, depth)

    def update(self, changes: Mapping[str, LoadedFile | None]) -> None:
        """Note changes for the next stamp. None forgets a name."""
        self.unstamped |= changes
        for name, loaded in changes.items():
            if loaded is None:
                self.by_name.pop(name, None)
            else:
                self.by_name[name] = loaded

    def into(self, stamp: Stamp) -> Stamp:
        """The next commit's stamp."""
        depth = self.stamps_since_full_list
        is_full = depth is None or depth + 1 >= STAMPS_PER_FULL_LIST
        listed: Mapping[str, LoadedFile | None] = self.by_name if is_full else self.unstamped
        files = {name: None if loaded is None else loaded.to_text() for name, loaded in listed.items()}
        self.unstamped, self.stamps_since_full_list = {}, 0 if is_full else (depth or 0) + 1
        return replace(stamp, files=files, lists_all_files=is_full)
