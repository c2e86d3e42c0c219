"""Follows docs/extending.md: its database and its write mode are registered as it says, and then used."""

import json
import re
import sys
from types import ModuleType
from unittest import mock

import duckdb
import pytest

from gss_assets.contracts.schema import contract_schema
from gss_assets.model import registry
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import apply_yaml, write_yaml
from gss_assets_tests.support.manual import blocks
from gss_assets_tests.support.toy import query

CONTRACT = """
    connections:
      shop: {type: duckdb, url_env: SHOP_URL}
    pipelines:
      ingest: {layer: bronze, engine: ENGINE}
    datasets:
      - pipeline: ingest
        dataset: orders
        source: {connection: shop, query: "SELECT * FROM orders WHERE note <> $hidden"}
        watermark: {column: seq, type: long}
        write: {mode: insert_new, keys: [id]}
        checks: [{not_null: note}]
        target: bronze.orders
    groups:
      all: {targets: [{pipeline: ingest, dataset: orders}]}
"""


@pytest.fixture
def extended(monkeypatch):
    examples = blocks("docs/extending.md", "python")
    with mock.patch.dict(registry.DATABASES), mock.patch.dict(registry.WRITE_MODES):
        for code, registry_line in zip(examples[::2], examples[1::2], strict=True):
            module = ModuleType(re.search(r'"([\w.]+):', registry_line)[1])
            exec(code, vars(module))
            monkeypatch.setitem(sys.modules, module.__name__, module)
            exec(registry_line, dict(vars(registry)))
        yield


@pytest.mark.parametrize("engine", ["local", "spark"])
def test_a_new_database_loads_through_a_new_mode(extended, engine, request, tmp_path, monkeypatch):
    if engine == "spark":
        request.getfixturevalue("spark")
    monkeypatch.setenv("SHOP_URL", f"duckdb:///{tmp_path}/shop.duckdb")
    apply_yaml(tmp_path / "contracts", CONTRACT.replace("ENGINE", engine))
    for script in (
        "CREATE TABLE orders AS FROM (VALUES (1, 1, 'first'), (2, 2, 'it''s hidden')) t(id, seq, note)",
        "UPDATE orders SET seq = 3, note = 'changed' WHERE id = 1; INSERT INTO orders VALUES (3, 4, 'new')",
    ):
        with duckdb.connect(tmp_path / "shop.duckdb") as shop:
            shop.execute(script)
        gss("run", "all", "--param", "hidden=it's hidden")
    assert query("SELECT * FROM bronze.orders ORDER BY id") == ["1,1,first", "3,4,new"]
    (status,) = json.loads(gss("status", "--json").stdout)
    assert (status["rows_in"], status["rows_inserted"], status["watermark"]) == (2, 1, "4")
    assert "written as insert_new" in gss("run", "all", "--from", "2026-01-01", "--to", "2026-01-02", status=2).stderr


def test_contracts_are_validated_by_what_is_registered(extended, tmp_path):
    write_yaml(tmp_path, CONTRACT.replace("ENGINE", "local").replace(", keys: [id]", ""))
    assert "Write mode insert_new needs `keys`" in gss("validate", tmp_path, status=2).stderr
    assert "insert_new" in contract_schema()["$defs"]["WriteSpec"]["properties"]["mode"]["enum"]


def test_what_is_not_registered_is_refused_by_name(tmp_path):
    write_yaml(tmp_path, CONTRACT.replace("ENGINE", "local"))
    refusal = gss("validate", tmp_path, status=2).stderr
    assert "`type` must be 'sqlite', 'postgresql', 'sqlserver', 'mysql' or 'sqlalchemy'" in refusal
    assert "`mode` must be 'snapshot', 'overwrite', 'append', 'merge' or 'scd2'" in refusal
