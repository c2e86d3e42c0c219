"""The light wheel, where test-runtime has installed it."""

import importlib
import pkgutil
import subprocess
import sys
import sysconfig
from contextlib import nullcontext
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


@pytest.mark.parametrize("name", [found.name for found in pkgutil.iter_modules(gss_assets.__path__)])
def test_a_module_imports_or_names_the_package_that_it_needs(name):
    is_beyond_notebooks = name in ("components", "contracts", "definitions", "demo", "lake", "loading", "orchestration")
    with pytest.raises(NeedsFullPackage) if is_beyond_notebooks else nullcontext():
        importlib.import_module(f"gss_assets.{name}")


def test_a_missing_extra_is_asked_of_the_light_package(monkeypatch):
    monkeypatch.setenv("GSS_FILES_ROOT", "s3://bucket/files")
    with pytest.raises(ValueError, match=r"pip install 'gss-assets-notebook\[s3\]'"):
        gss_assets.io.load_latest_file(None, "sales")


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
