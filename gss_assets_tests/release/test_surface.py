"""All that the release offered is still there. More may be added, as long as it is optional."""

import runpy

import pytest

from gss_assets_tests.release import surface
from gss_assets_tests.release.surface import accepts_the_same_calls, recorded
from gss_assets_tests.support.commands import gss


def broken(old, new):
    return {
        name: {"was": parameters, "is": new.get(name)}
        for name, parameters in old.items()
        if name not in new or not accepts_the_same_calls(parameters, new[name])
    }


@pytest.mark.parametrize("name", recorded("imports"))
def test_an_import_takes_the_same_calls(name):
    assert broken(recorded("imports")[name], surface.signatures(name)) == {}


def test_a_star_import_gives_a_notebook_its_names():
    names = {}
    exec("from gss_assets import *", names)
    exported = {name.removeprefix("gss_assets.") for name in recorded("imports") if name.count(".") == 1}
    assert {name for name in exported if not name.endswith(("Resource", "IOManager"))} - set(names) == set()


def test_the_commands_take_the_same_arguments_and_options():
    assert broken(recorded("commands"), surface.commands()) == {}


def test_json_outputs_keep_their_keys(home):
    now = surface.json_keys(home)
    assert [
        (command, key) for command, keys in recorded("json_keys").items() for key in keys if key not in now[command]
    ] == []


@pytest.mark.parametrize("version", surface.VERSIONS)
def test_dagster_keeps_its_names_and_run_config(version):
    old, new = set(recorded("dagster")[version]), set(surface.dagster_names(version))
    assert old - new == set()
    assert {fact for fact in new - old if fact.endswith("is required")} == set()


@pytest.mark.parametrize("version", surface.VERSIONS)
def test_contracts_deploy_the_same_rows(version, home):
    gss("validate", surface.HERE / "contracts" / version)
    assert surface.deployed_rows(version, home) == recorded("deployed_rows")[version]


def test_the_schema_keeps_every_contract_key():
    assert set(recorded("contract_keys")) - set(surface.contract_keys()) == set()


def test_a_new_project_loads_in_dagster(tmp_path, monkeypatch):
    gss("new", tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")
    gss("apply", "contracts")
    job = runpy.run_path("definitions.py")["defs"].resolve_job_def("daily")
    assert job.execute_in_process(run_config={"resources": {"run": {"config": {"only": ["orders"]}}}}).success
    assert gss("query", "SHOW TABLES", "--csv").stdout.count("\n") == 2
    assert gss("query", "SELECT count(*) AS n FROM bronze.orders", "--csv").stdout.split() == ["n", "4"]


@pytest.mark.parametrize(
    ("new", "accepted"),
    [
        ("a b=1 * c=2", True),
        ("a=0 b=1 d=3 * e=4 c=2 **more", True),
        ("a b=1 c=2", True),
        ("a b=1", False),
        ("a b=2 * c=2", False),
        ("a b * c=2", False),
        ("x b=1 * c=2", False),
        ("a d=3 b=1 * c=2", False),
        ("a * b=1 c=2", False),
        ("a b=1 * c=2 d", False),
    ],
)
def test_only_optional_additions_count_as_growth(new, accepted):
    assert accepts_the_same_calls(["a", "b=1", "*", "c=2"], new.split()) is accepted
