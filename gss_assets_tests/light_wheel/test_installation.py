"""The light wheel, where test-runtime has installed it."""

import importlib
import pkgutil
import subprocess
import sys
import sysconfig
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import pytest

import gss_assets
from gss_assets.cli import main
from gss_assets.distributions import NeedsFullPackage
from gss_assets_tests.support import runtimes


def gss(*arguments):
    return subprocess.run([Path(sys.executable).with_name("gss"), *arguments], capture_output=True, text=True)


def test_the_runtime_s_libraries_have_not_moved():
    wanted = dict(line.split("==") for line in Path(runtimes.CURRENT).read_text().splitlines() if "==" in line)
    assert {"numpy", "pandas", "pyarrow", "protobuf", "pyspark"} <= set(wanted)
    assert {name: version(name) for name in wanted} == wanted
    importlib.import_module("pyspark.pandas")


def test_this_is_the_wheel_and_it_came_alone():
    assert Path(gss_assets.__file__).is_relative_to(sysconfig.get_path("purelib"))
    assert [name for name in ("dagster", "duckdb", "deltalake") if find_spec(name)] == []


def test_every_module_imports_or_names_the_package_that_it_needs():
    def modules_of(package):
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            try:
                module = importlib.import_module(found.name) if not found.name.endswith("__main__") else None
            except NeedsFullPackage:
                continue
            yield found.name
            yield from modules_of(module) if found.ispkg else ()

    imported = set(modules_of(gss_assets))
    notebook = Path(gss_assets.__file__).with_name("notebook")
    wanted = {".".join(path.relative_to(notebook.parents[1]).with_suffix("").parts) for path in notebook.rglob("*.py")}
    assert {name.removesuffix(".__init__") for name in wanted} <= imported


def test_a_name_beyond_the_notebook_api_says_what_it_needs():
    with pytest.raises(ImportError, match="needs the package gss-assets, which brings dagster"):
        from gss_assets import DeltaIOManager  # noqa: F401


def test_the_command_knows_its_version():
    assert gss("--version").stdout.split()[-1] == version("gss-assets-notebook")


@pytest.mark.parametrize("name", main.list_commands(None))
def test_a_command_runs_or_names_the_package_that_it_needs(name):
    operands = {"locks": ["list"], "remote": ["list"], "watermark": ["show"], "query": ["SELECT 1"]}
    operands |= {each: ["x"] for each in ("new", "plan", "run", "why", "read", "export", "validate", "diff", "apply")}
    done = gss(name, *operands.get(name, []))
    assert "Traceback" not in done.stderr
    if name in ("run", "query", "ui", "demo", "apply", "maintain"):
        assert (done.returncode, "needs the package gss-assets" in done.stderr) == (1, True)
