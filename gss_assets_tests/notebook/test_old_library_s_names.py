"""Every public name and argument of gss-bi-udfs is here too, or docs/migrating.md says that it is not."""

import inspect
import re
from dataclasses import astuple
from datetime import datetime
from functools import reduce
from itertools import product

import pytest
from gss_spark_flow import metadata_schema as their_schema
from gss_spark_flow import validators as their_validators

import gss_assets
from gss_assets import metadata_schema, validators
from gss_assets_tests.support.needs import CHECKOUT
from gss_assets_tests.support.old_library import RELEASES, run_with

# Prints each public name as [path, the module that defines it, its arguments].
WALK = """
import ast, importlib, inspect, json, pkgutil

def arguments(thing):
    return [name for name in inspect.signature(thing).parameters if name != "self"] if callable(thing) else []

def names_in(module):
    statements = ast.parse(open(module.__file__, encoding="utf-8").read()).body
    assigned = {getattr(each, "name", None) for each in statements}
    assigned |= {target.id for each in statements for target in getattr(each, "targets", ())}
    for name, thing in vars(module).items():
        home = thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", module.__name__)
        if name.startswith("_") or not str(home).startswith("gss_"):
            continue
        if name not in assigned and not hasattr(module, "__path__"):
            continue  # imported for the module's own use
        path = [*module.__name__.split(".")[1:], name]
        yield path, home.split(".")[-1], arguments(thing)
        for member, function in vars(thing).items() if inspect.isclass(thing) else ():
            if not member.startswith("_"):
                yield [*path, member], home.split(".")[-1], arguments(function)

found = []
for package in map(importlib.import_module, ("gss_bi_udfs", "gss_spark_flow")):
    parts = [f"{package.__name__}.{part.name}" for part in pkgutil.iter_modules(package.__path__)]
    for module in [*map(importlib.import_module, parts), package]:
        found += names_in(module)
print(json.dumps(found))
"""
LISTED = set(re.findall(r"`(\w+)`", (CHECKOUT / "docs/migrating.md").read_text().partition("## Not included")[2]))


def lacking(path, arguments):
    try:
        ours = reduce(getattr, path, gss_assets)
    except AttributeError:
        return [path[-1]]
    return [name for name in arguments if name not in inspect.signature(ours).parameters]


@pytest.mark.parametrize("release", RELEASES)
def test_each_name_and_argument_is_offered_or_listed(release):
    names = run_with(release, WALK)
    assert (["io", "write_merge"], "mismatch_action") in [(path, name) for path, _, taken in names for name in taken]
    unlisted = [
        (".".join(path), name)
        for path, module, arguments in names
        for name in lacking(path, arguments)
        if not {name, module} & LISTED
    ]
    assert unlisted == []


def outcome(function, arguments):
    try:
        return function(*arguments)
    except (ValueError, TypeError) as error:
        return ValueError if isinstance(error, ValueError) else TypeError


@pytest.mark.parametrize("name", [name for name in dir(their_validators) if name.startswith("validate_")])
def test_a_validator_gives_the_same_verdicts(name):
    values = [None, -1, 0, 2, 1.5, 120_000, 120_001, float("nan"), True, "", datetime(2020, 1, 1), datetime(2021, 1, 1)]
    values += ["RUNNING", "SUCCESS", "FAILED", "CANCELLED", "SKIPPED", "PASSED", "success"]
    theirs, ours = getattr(their_validators, name), getattr(validators, name)
    calls = list(product(values, repeat=len(inspect.signature(theirs).parameters)))
    assert [outcome(ours, call) for call in calls] == [outcome(theirs, call) for call in calls]


def test_the_tables_are_described_alike():
    def described(module):
        tables = {name: list(map(astuple, columns)) for name, columns in module.METADATA_TABLES.items()}
        return tables, module.POSTGRES_PRIMARY_KEYS, module.all_expected_columns_by_full_table("ops", "meta")

    assert described(metadata_schema) == described(their_schema)
