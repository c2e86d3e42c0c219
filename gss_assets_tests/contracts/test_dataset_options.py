import pytest

from gss_assets.environment import Environment
from gss_assets.model.names import NodeKey
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import apply_yaml, problems_of
from gss_assets_tests.support.sample_contracts import CLOUD, SHOP, varied

OPTIONS = """\
    owners: [ana@example.com, "team:finance"]
    tags: {domain: sales, pii: ""}
    columns: {n: {description: Órdenes}}
"""


def shop_with(keys, version="1.2"):
    return varied(varied(SHOP, '"1.1"', f'"{version}"'), "    dataset: sales\n", f"    dataset: sales\n{keys}")


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (shop_with(OPTIONS), NodeKey("model", "sales")),
        (varied(CLOUD, "    dataset: claims\n", f"    dataset: claims\n{OPTIONS}"), NodeKey("clean", "claims")),
    ],
    ids=["lake", "remote"],
)
def test_they_reach_the_node_and_survive_an_export(tmp_path, text, key):
    apply_yaml(tmp_path / "written", text)
    node = Environment.from_settings().store.estate().nodes[key]
    assert (node.owners, node.problem) == (("ana@example.com", "team:finance"), None)
    assert (node.tags, node.columns) == ({"domain": "sales", "pii": ""}, {"n": "Órdenes"})
    gss("export", tmp_path / "exported")
    assert "no changes" in gss("apply", tmp_path / "exported").stdout
    changed = apply_yaml(tmp_path / "written", varied(text, "domain: sales", "domain: money")).stdout
    assert "tags" in changed and "1 changed" in changed


@pytest.mark.parametrize(
    ("keys", "version", "words"),
    [
        ("owners: [finance]", "1.2", "team:NAME"),
        ('owners: ["team:"]', "1.2", "team:NAME"),
        ("owners: [.ana@example.com]", "1.2", "team:NAME"),
        ("owners: ana@example.com", "1.2", "a list"),
        ("tags: {domain: two words}", "1.2", "'two words' as the value of tag 'domain'"),
        ("tags: {año: x}", "1.2", "'año' as a tag's name"),
        ("tags: {gss/state: x}", "1.2", "keeps for itself"),
        ("columns: {n: {descripton: x}}", "1.2", "Did you mean 'description'"),
        ("automation: lazy", "1.2", "eager"),
        ('owners: ["team:finance"]', "1.1", "needs template_version 1.2"),
    ],
)
def test_what_dagster_would_refuse_is_refused_at_its_line(tmp_path, keys, version, words):
    (problem,) = problems_of(tmp_path, shop_with(f"    {keys}\n", version))
    assert problem.startswith("estate.yml:21: ") and words in problem


def test_automation_without_a_parent_gets_a_warning(tmp_path):
    eager = shop_with("    automation: eager\n")
    assert "has no parent" not in apply_yaml(tmp_path / "written", eager).output
    assert "has no parent" in apply_yaml(tmp_path / "written", varied(eager, " FROM bronze.orders", "")).output
