import pytest
import yaml

from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.loading import Loader, Source


class Discovered:
    """A database, as connection `db`, and the contract that is discovered from it."""

    def __init__(self, url, folder, monkeypatch):
        self.source, self.folder, self.file = Source(url), folder, folder / "db.yml"
        self.loader = Loader("local", self.source, monkeypatch)

    def discover(self, *options, status=0):
        result = gss("discover", "db", "--url-env", "SOURCE_URL", "--into", self.folder, *options, status=status)
        if not status:
            gss("validate", self.folder)
        return result

    @property
    def datasets(self):
        documents = yaml.safe_load_all(self.file.read_bytes())
        return {each["dataset"].removeprefix("db_"): each for part in documents for each in part.get("datasets") or ()}

    def load_and_verify(self, *names):
        datasets = self.datasets
        for name in names or datasets:
            load = {key: value for key, value in datasets[name].items() if key in ("source", "write", "watermark")}
            node = self.loader.dataset(datasets[name]["target"], **load)
            self.loader.run(node)
            assert (name, self.loader.verify(node).status) == (name, "equal")

    def rows(self, name, *columns):
        return self.loader.rows(f"bronze.db_{name}", *columns)


@pytest.fixture
def discovered(tmp_path, monkeypatch):
    return lambda url: Discovered(url, tmp_path / "contracts", monkeypatch)


@pytest.fixture
def lite(discovered, tmp_path):
    return discovered(f"sqlite:///{tmp_path}/source.db")
