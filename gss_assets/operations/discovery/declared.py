"""What a folder of contracts already says about one database."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gss_assets.contracts.parse.folder import contract_files
from gss_assets.contracts.parse.format import ANCHOR_PREFIX
from gss_assets.contracts.parse.problems import ProblemReport
from gss_assets.contracts.parse.yaml_file import read_documents


class DeclaredSoFar:
    """The folder's contracts as plain data, so that one which someone is still working on stops no discovery."""

    def __init__(self, folder: Path, name: str, url_env: str) -> None:
        report = ProblemReport()
        files = {path: read_documents(path, report) or [] for path in contract_files(folder)}
        report.raise_errors()
        self._documents = [as_mapping(each.data) for documents in files.values() for each in documents]
        self.connections, self.pipelines, self.groups = map(self._named, ("connections", "pipelines", "groups"))
        self.datasets = [each for each in self._items("datasets") if isinstance(each, dict)]
        self.record_key = f"{ANCHOR_PREFIX}discovered-{name}"
        self.recorded = [str(table) for line in self._items(self.record_key) for table in as_list(line)]
        """The tables that an earlier discovery gave a dataset."""
        namesakes = (each for each, block in self.connections.items() if block.get("url_env") == url_env)
        self.connection = next(namesakes, name) if self.recorded and name not in self.connections else name
        """Its name, which a person may have changed, as they may the pipeline's."""
        self.own_datasets = [each for each in self.datasets if source_of(each).get("connection") == self.connection]
        used = Counter(str(each.get("pipeline")) for each in self.own_datasets if self.recorded)
        self.pipeline = name if name in self.pipelines or not used else used.most_common(1)[0][0]

    def is_run_whole(self) -> bool:
        """Whether a group would run a new dataset of the pipeline."""
        targets = (as_mapping(target) for group in self.groups.values() for target in as_list(group.get("targets")))
        return any(target.get("pipeline") == self.pipeline and not target.get("dataset") for target in targets)

    def _named(self, section: str) -> dict[str, dict[str, Any]]:
        return {
            name: as_mapping(block) for each in self._documents for name, block in as_mapping(each.get(section)).items()
        }

    def _items(self, section: str) -> Iterator[Any]:
        return (item for document in self._documents for item in as_list(document.get(section)))


def source_of(dataset: dict[str, Any]) -> dict[str, Any]:
    return as_mapping(dataset.get("source"))


def as_mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
