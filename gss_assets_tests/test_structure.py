"""Rules of the package's structure that the linters do not hold."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter

from gss_assets.model.registry import WRITE_MODES
from gss_assets.settings import Settings
from gss_assets_tests.support.needs import CHECKOUT

MODULES = {
    ".".join(path.relative_to(CHECKOUT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(path.read_text())
    for path in (CHECKOUT / "gss_assets").rglob("*.py")
}
CLASSES = [node for tree in MODULES.values() for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]


def imported_by(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module in MODULES:
            for alias in node.names:
                yield name if (name := f"{node.module}.{alias.name}") in MODULES else node.module


def test_no_import_leads_back_even_from_inside_a_function():
    order = TopologicalSorter({name: set(imported_by(tree)) for name, tree in MODULES.items()}).static_order()
    assert set(order) == set(MODULES)


def test_no_class_overrides_a_private_method_of_another():
    def private(node):
        return {each.name for each in node.body if isinstance(each, ast.FunctionDef) and re.match("_[^_]", each.name)}

    def inherited(node):
        parents = [other for other in CLASSES if other.name in map(ast.unparse, node.bases)]
        return {name for parent in parents for name in private(parent) | inherited(parent)}

    assert {node.name: both for node in CLASSES if (both := private(node) & inherited(node))} == {}


def test_a_class_name_means_one_thing():
    names = Counter(node.name for node in CLASSES if not node.name.startswith("_"))
    assert [name for name, uses in names.items() if uses > 1] == []


def test_nothing_asks_which_write_mode_it_is():
    asking = [
        f"{name}: {ast.unparse(node)}"
        for name, tree in MODULES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare) and ast.unparse(node.left).endswith(".mode")
        if any(repr(mode) in ast.unparse(node) for mode in WRITE_MODES)
    ]
    assert asking == []


def test_every_typed_setting_is_in_the_manual():
    manual = "".join(page.read_text() for page in (CHECKOUT / "docs").rglob("*.md"))
    assert [field.alias for field in Settings.model_fields.values() if field.alias not in manual] == []
