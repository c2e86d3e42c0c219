import json
from importlib.resources import files

import pytest
import yaml
from jsonschema import Draft202012Validator

from gss_assets.contracts.schema import contract_schema
from gss_assets_tests.support import bookshop, manual
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import write_yaml
from gss_assets_tests.support.needs import reference
from gss_assets_tests.support.sample_contracts import CLOUD, SHOP, varied

SHIPPED_PATH = files("gss_assets.contracts") / "contract.schema.json"
SHIPPED = json.loads(SHIPPED_PATH.read_text())


def accepts(text):
    return Draft202012Validator(SHIPPED).is_valid(yaml.safe_load(text))


def test_the_shipped_schema_is_current():
    Draft202012Validator.check_schema(SHIPPED)
    assert contract_schema() == SHIPPED, f"run: python -m gss_assets.contracts.schema > {SHIPPED_PATH}"


def test_the_schema_accepts_valid_contracts():
    assert [accepts(text) for text in (SHOP, CLOUD, bookshop.CONTRACT)] == [True] * 3


def test_the_schema_accepts_the_chinook_contracts():
    assert [accepts(path.read_text()) for path in reference("chinook", "contracts").iterdir()] == [True, True]


@pytest.mark.parametrize(("old", "new"), [("write:", "wirte:"), ("mode: merge", "mode: marge"), ('"1.1"', '"2.0"')])
def test_the_schema_refuses_what_validation_refuses(old, new):
    assert accepts(SHOP) and accepts(CLOUD)
    assert not accepts(varied(SHOP, old, new))


def test_the_examples_of_the_manual_make_one_valid_estate(tmp_path):
    examples = [manual.blocks(f"docs/{page}.md", "yaml")[-1] for page in ("contracts", "dataflows", "remote")]
    for number, example in enumerate(examples):
        assert accepts(example), example
        write_yaml(tmp_path, example, f"{number}.yml")
    assert gss("validate", tmp_path).stderr == ""


def test_the_manuals_managed_copy_is_valid(tmp_path):
    write_yaml(tmp_path, *manual.blocks("docs/copy-data.md", "yaml"))
    assert gss("validate", tmp_path).stderr == ""
