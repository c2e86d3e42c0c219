import tomllib

from packaging.requirements import Requirement

from gss_assets_tests.support.needs import CHECKOUT


def requirements(folder):
    project = tomllib.loads((CHECKOUT / folder / "pyproject.toml").read_text())["project"]
    return {each.name: each.specifier for each in map(Requirement, project["dependencies"])}


def test_the_light_package_asks_for_what_the_full_one_does_but_leaves_every_runtime_alone():
    full, light = requirements("."), requirements("notebook_package")
    assert {name for name in light if light[name] != full.get(name)} == {"numpy", "pyarrow"}
    runtimes = sorted((CHECKOUT / "notebook_package/runtimes").iterdir())
    assert len(runtimes) == 3
    for runtime in runtimes:
        kept = dict(line.split("==") for line in runtime.read_text().splitlines() if "==" in line)
        assert [name for name in kept.keys() & light.keys() if kept[name] not in light[name]] == []
