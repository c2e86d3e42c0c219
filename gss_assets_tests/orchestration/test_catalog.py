import os
import sqlite3
from contextlib import closing
from pathlib import Path

import dagster as dg
import pytest
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.loader import LoadingContextForTest

from gss_assets import build_definitions
from gss_assets.errors import InputError
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.dagster_runs import evaluate_sensor, launch
from gss_assets_tests.support.estates import apply_yaml
from gss_assets_tests.support.sample_contracts import CLOUD, varied

SHOP = """\
connections:
  shop: {type: sqlite, url_env: SHOP_URL}
pipelines:
  load: {layer: bronze, engine: local}
  model: {layer: gold, engine: local}
datasets:
  - pipeline: load
    dataset: orders
    source: {connection: shop, table: orders}
    watermark: {column: id, type: long}
    target: bronze.orders
    write: {mode: append}
  - pipeline: model
    dataset: sales
    description: Orders so far.
    owners: ["team:finance"]
    tags: {domain: sales}
    columns: {N: {description: How many.}}
    automation: eager
    target: gold.sales
    sql: SELECT count(id) AS n FROM bronze.orders
groups:
  daily: {targets: [{pipeline: model}]}
"""
ORDERS, SALES = dg.AssetKey(["bronze", "orders"]), dg.AssetKey(["gold", "sales"])


@pytest.fixture
def shop(tmp_path):
    """Returns a function that adds an order."""

    def order():
        with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
            db.executescript(
                "CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY); INSERT INTO orders VALUES (NULL)"
            )

    os.environ["SHOP_URL"] = f"sqlite:///{tmp_path}/shop.db"
    apply_yaml(tmp_path / "contracts", SHOP)
    order()
    return order


def specs(**keywords):
    return {spec.key: spec for spec in build_definitions(**keywords).resolve_all_asset_specs()}


def stale(instance):
    graph = build_definitions().resolve_asset_graph()
    resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
    return {key for key in (ORDERS, SALES) if resolver.get_status(key).value != "FRESH"}


def test_a_contract_reaches_the_catalog(shop, instance, tmp_path):
    spec = specs()[SALES]
    assert (list(spec.owners), spec.tags["domain"]) == (["team:finance"], "sales")
    assert [column.description for column in spec.metadata["dagster/column_schema"].columns] == ["How many."]
    gss("run", "daily")
    shown = instance.get_latest_materialization_event(SALES).asset_materialization.metadata
    (column,) = shown["dagster/column_schema"].value.columns
    assert (column.type, column.description) == ("bigint", "How many.\n\nFrom `bronze.orders.id`")


def test_an_asset_links_to_its_line_wherever_the_contracts_are_now(shop, tmp_path):
    def link():
        (found,) = specs()[SALES].metadata["dagster/code_references"].code_references
        return Path(found.file_path), found.line_number

    assert link() == (tmp_path / "contracts/estate.yml", 13)
    assert "no changes" in apply_yaml(tmp_path / "contracts", f"# A comment\n{SHOP}").stdout
    os.environ["GSS_CONTRACTS_DIR"] = str(tmp_path / "checkout")
    assert link() == (tmp_path / "checkout/estate.yml", 14)


def test_only_new_rows_or_new_code_make_an_asset_stale(shop, instance, tmp_path):
    gss("run", "daily")
    reworded = SHOP.replace("finance", "money").replace("How many", "Count").replace("so far", "in all")
    apply_yaml(tmp_path / "contracts", varied(reworded, "dataset: orders\n", "dataset: orders\n    description: New\n"))
    gss("run", "daily", "--only", "orders")
    assert stale(instance) == set()
    shop()
    gss("run", "daily", "--only", "orders")
    assert stale(instance) == {SALES}
    apply_yaml(tmp_path / "contracts", varied(SHOP, "{mode: append}", "{mode: merge, keys: [id]}"))
    assert stale(instance) == {ORDERS, SALES}


def test_a_remote_asset_s_version_follows_its_job_and_its_pool_is_its_source(tmp_path):
    def versions(text):
        apply_yaml(tmp_path / "contracts", text)
        return [spec.code_version for _, spec in sorted(specs().items())]

    copy, clean = versions(CLOUD)
    assert build_definitions().resolve_assets_def(["bronze", "erp_dbo_claims"]).op.pool == "erp"
    assert versions(varied(CLOUD, "num_workers: 2", "num_workers: 9")) == [copy, clean]
    assert {copy, clean}.isdisjoint(versions(varied(varied(CLOUD, "SELECT 1", "SELECT 2"), "job_id: 7", "job_id: 8")))


def test_an_eager_dataset_is_asked_for_when_a_parent_has_new_rows(shop, instance):
    defs, cursor = build_definitions(), None

    def requested():
        nonlocal cursor
        result = dg.evaluate_automation_conditions(defs, instance, cursor=cursor)
        cursor = result.cursor
        return result.get_num_requested(SALES)

    assert defs.resolve_sensor_def("gss_automation").default_status == dg.DefaultSensorStatus.RUNNING
    assert requested() == 0
    gss("run", "daily")
    assert requested() == 0
    gss("run", "daily", "--only", "orders")
    assert requested() == 0
    shop()
    gss("run", "daily", "--only", "orders")
    assert (requested(), requested()) == (1, 0)


def test_a_hook_may_change_keys_and_children_jobs_and_sensors_follow(shop, instance, monkeypatch):
    def hook(spec, node):
        return spec.replace_attributes(key=spec.key.with_prefix("my-lake"), group_name=node.key.pipeline)

    orders, sales = (key.with_prefix("my-lake") for key in (ORDERS, SALES))
    found, defs = specs(get_asset_spec=hook), build_definitions(get_asset_spec=hook)
    assert (found[sales].group_name, [dep.asset_key for dep in found[sales].deps]) == ("model", [orders])
    assert launch(instance, defs.resolve_job_def("daily"))[0].is_success
    assert set(instance.get_asset_keys()) == {orders, sales}
    gss("run", "daily")
    monkeypatch.setattr("gss_assets_tests.support.dagster_runs.build_definitions", lambda: defs)
    evaluate_sensor(instance, "gss_external_loads")
    assert len(instance.fetch_materializations(sales, 10).records) == 2


@pytest.mark.parametrize(
    ("hook", "words"),
    [(lambda spec, node: None, "Return an AssetSpec"), (lambda spec, node: spec.replace_attributes(key="x"), "both")],
)
def test_a_wrong_hook_is_explained(shop, hook, words):
    with pytest.raises(InputError, match=words):
        build_definitions(get_asset_spec=hook)
