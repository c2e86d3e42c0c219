"""An estate that is deployed and loaded, and whose contracts a test then edits."""

import hashlib
import json
import os
from collections import Counter
from pathlib import Path

import yaml

from gss_assets import settings
from gss_assets.environment import Environment
from gss_assets.lifecycle.attempt import Attempt
from gss_assets.lifecycle.work import WorkOrder
from gss_assets.loading.engine import engine_named
from gss_assets.metadata import executions, ledger
from gss_assets.metadata.configuration import as_deployed
from gss_assets.metadata.rows import find_rows
from gss_assets.metadata.tables import catalog
from gss_assets.model.request import LoadRequest
from gss_assets.operations.preview.touched import with_descendants
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import write_yaml
from gss_assets_tests.support.loading import Source

ORDERS = """
    CREATE TABLE orders (id INTEGER, country TEXT, amount INTEGER, email TEXT, stamp INTEGER);
    INSERT INTO orders VALUES (1, 'AR', 100, 'ana@x.org', 1), (2, 'AR', 50, 'bo@x.org', 2), (3, 'UY', 80, NULL, 3);
"""
FROM_SHOP = {"connection": "shop", "table": "orders"}


def from_query(query):
    return {"connection": "shop", "query": query}


class Project:
    def __init__(self, folder, engine="local"):
        self.folder, self.source = folder / "contracts", Source(f"sqlite:///{folder}/shop.db")
        self.source.run(ORDERS)
        os.environ["SHOP_URL"] = self.source.url
        self.blocks = {
            "connections": {"shop": {"type": "sqlite", "url_env": "SHOP_URL"}},
            "pipelines": {"p": {"layer": "silver", "engine": engine}},
        }
        self.datasets = {}

    def set(self, name, **keys):
        """Declare the dataset that writes t.NAME, or change some of its keys."""
        self.datasets.setdefault(name, {"pipeline": "p", "dataset": name, "target": f"t.{name}"}).update(keys)

    def written(self):
        return write_yaml(self.folder, yaml.safe_dump(self.blocks | {"datasets": list(self.datasets.values())}))

    def deploy(self, day=None, **flags):
        """Apply the contracts, and load every dataset that the lake's engines do."""
        gss("apply", self.written())
        estate = Environment.from_settings().store.estate()
        for key in with_descendants(estate, estate.nodes):
            if estate.nodes[key].load:
                self.load(key.dataset, day, **flags)

    def load(self, name, day=None, **flags):
        attempt, work = self.begin(name, day, **flags)
        attempt.confirm(engine_named(work.node.engine).run(work)(Environment.from_settings()))

    def begin(self, name, day=None, **flags):
        """A real load that holds its lock."""
        store, request = Environment.from_settings().store, LoadRequest(day or settings.today(), **flags)
        estate, execution = store.estate(), executions.Execution(ledger.new_id(), request)
        with store.write() as db:
            executions.begin(db, execution, [key := estate.find(name)])
        attempt = Attempt(store, execution, WorkOrder(estate, estate.nodes[key], request))
        return attempt, attempt.begin()

    def printed(self, *options, status=0):
        return gss("preview", self.written(), *options, status=status).stdout

    def preview(self, *options, status=0):
        return {each["dataset"]: each for each in json.loads(self.printed("--json", *options, status=status))}

    def rows(self, name):
        return Counter(map(repr, Environment.from_settings().lake.read(f"t.{name}").to_pylist()))

    def assert_foretells(self, *options, **flags):
        """Preview the change, then make it for real, and compare. Returns the preview."""
        untouched = hashes_under(root := Environment.from_settings().lake_root)
        found = self.preview(*options)
        assert hashes_under(root) == untouched
        before = {name: self.rows(name) for name in found}
        self.deploy(**flags)
        real = {
            name: ((self.rows(name) - was).total(), (was - self.rows(name)).total()) for name, was in before.items()
        }
        assert {name: counts(each) for name, each in found.items()} == real
        return found


def counts(result):
    return result["rows_added"], result["rows_removed"]


def statuses(results):
    return {name: each["status"] for name, each in results.items()}


def hashes_under(folder):
    return {
        path: path.is_file() and (hashlib.sha256(path.read_bytes()).digest(), path.stat().st_mtime_ns)
        for path in Path(folder).rglob("*")
    }


def dump(store):
    with store.read() as db:
        return {name: find_rows(db, as_deployed(db, table)) for name, table in catalog.tables.items()}
