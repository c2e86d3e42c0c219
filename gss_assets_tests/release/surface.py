"""Describes the public surface of whichever gss_assets is importable. recorded/ holds the release's description.

To record it again, copy this folder into gss_assets_tests/ of a checkout of 3ca7a32, and there run:

    python -m gss_assets_tests.release.surface
"""

import inspect
import json
import os
import pkgutil
import re
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import yaml

from gss_assets.cli import main
from gss_assets_tests.release.restoring import restore, sqlite_rows
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.needs import CHECKOUT

HERE = Path(__file__).parent
VERSIONS = ("1.0", "1.1")
MODULES = ("io", "merges", "transforms", "utils", "metadata_store")
_DAGSTERS_OWN_CONFIG = ("loggers", "inputs", "outputs", "io_manager", "marker_to_close", "step_dependency_config")
_ALWAYS_DIFFERENT = ("created_ts", "updated_ts")


def recorded(name):
    return yaml.safe_load((HERE / "recorded" / f"{name}.yml").read_text(encoding="utf-8"))


def manual():
    pages = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]
    return "\n".join(page.read_text(encoding="utf-8") for page in pages)


def shown_imports():
    """What the package exports, and what the manual, the examples and `gss new` import."""
    import gss_assets

    names = {f"gss_assets.{name}" for name in gss_assets._HOMES}
    names |= {f"gss_assets.{module}.{name}" for module in MODULES for name in getattr(gss_assets, module).__all__}
    programs = [*CHECKOUT.glob("examples/**/*.py"), CHECKOUT / "gss_assets/demo/starter/definitions.py"]
    text = manual() + "".join(path.read_text() for path in programs)
    for module, listed in re.findall(r"from (gss_assets[\w.]*) import (\w+(?:, \w+)*)", text):
        names |= {f"{module}.{name}" for name in listed.split(", ") if name not in MODULES}
    return sorted(names | set(re.findall(r"`(gss_assets\.[\w.]+)\(\)`", text)))


def signatures(name):
    """The parameters of a function, or of a class and of each of its public methods."""
    module, _, attribute = name.rpartition(".")
    thing = getattr(pkgutil.resolve_name(module), attribute)
    if not inspect.isclass(thing):
        return {name: _parameters(thing)}
    if fields := getattr(thing, "model_fields", None):
        found = {name: ["*", *(key if f.is_required() else f"{key}={f.default!r}" for key, f in fields.items())]}
    else:
        found = {name: _parameters(thing) if fields is None else []}
    ours = [vars(base) for base in thing.__mro__ if base.__module__.startswith("gss_assets.")]
    for member in sorted({key for names in ours for key in names if not key.startswith(("_", "model_"))}):
        if inspect.isroutine(value := getattr(thing, member, None)):
            found[f"{name}.{member}"] = _parameters(value)
        elif isinstance(value, property) and member != "engine":  # a resource's link to our internals
            found[f"{name}.{member}"] = []
    return found


def _parameters(function):
    spelled = []
    for each in inspect.signature(function).parameters.values():
        if each.kind == each.KEYWORD_ONLY and not any(text.startswith("*") for text in spelled):
            spelled.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        spelled.append(stars + each.name + ("" if each.default is each.empty else f"={each.default!r}"))
    return [text for text in spelled if text != "self"]


def accepts_the_same_calls(old, new):
    """Whether each call that suited the `old` parameters means the same to the `new` ones."""

    def positional(parameters):
        end = next((n for n, text in enumerate(parameters) if text.startswith("*")), len(parameters))
        return [text.partition("=")[0] for text in parameters[:end]]

    kept = all(
        text in new or text == "*" or ("=" not in text and any(now.startswith(f"{text}=") for now in new))
        for text in old
    )
    added_are_optional = all(text in old or "=" in text or text.startswith("*") for text in new)
    return kept and added_are_optional and positional(new)[: len(positional(old))] == positional(old)


def commands(command=main, path="gss"):
    """Each command's arguments and options, spelled as parameters so that they are compared as a function's are."""
    arguments, options = [], []
    for each in command.params:
        about = each.to_info_dict()
        kind = "flag" if about.get("is_flag") else "many" if each.multiple or each.nargs == -1 else "one"
        default = about["default"] if isinstance(about["default"], str | int | float) else None
        tail = "" if each.required else f"={default or None!r}"
        if isinstance(each, click.Argument):
            arguments.append(f"argument {len(arguments) + 1} ({kind}){tail}")
            continue
        for flag in (*each.opts, *each.secondary_opts):
            options.append(f"{flag} ({kind}){tail}")
            options += [f"{flag} takes={choice}" for choice in about["type"].get("choices", ())]
    found = {path: [*arguments, "*", *options]}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            found |= commands(command.get_command(context, name), f"{path} {name}")
    return found


def dagster_names(version):
    """What the code location offers for those contracts, and what of its run config is required."""
    gss("apply", HERE / "contracts" / version)
    definitions = runpy.run_module("gss_assets.definitions")["defs"]
    repository = definitions.get_repository_def()
    facts = {f"resource {key}" for key in definitions.resources}
    facts |= {f"sensor {sensor.name}" for sensor in repository.sensor_defs}
    facts |= {
        f"schedule {s.name}: {s.job_name} at {s.cron_schedule} {s.execution_timezone}" for s in repository.schedule_defs
    }
    graph = repository.asset_graph
    facts |= {f"check {key.to_user_string()}" for key in graph.asset_check_keys}
    for node in graph.asset_nodes:
        key = node.key.to_user_string()
        facts |= {f"asset {key} in group {node.group_name}", *(f"asset {key} is of kind {kind}" for kind in node.kinds)}
        facts |= {f"asset {key} follows {parent.to_user_string()}" for parent in node.parent_keys}
    for job in repository.get_all_jobs():
        if not job.name.startswith("__"):
            facts |= {f"job {job.name} has step {node.name}" for node in job.nodes}
        if job.name in ("everything", "gss_release_lock", "gss_audit"):
            facts |= {f"config of {job.name}: {fact}" for fact in _config(job.run_config_schema.config_type)}
    return sorted(facts)


def _config(shape, path=""):
    for name, field in shape.fields.items():
        kind = field.config_type
        if name in _DAGSTERS_OWN_CONFIG or kind.key == "Any":
            continue
        if hasattr(kind, "fields"):
            yield from _config(kind, f"{path}{name}.")
        else:
            default = f" = {field.default_value!r}" if field.default_provided else ""
            yield f"{path}{name}{' is required' if field.is_required else default}"


def deployed_rows(version, home):
    """The rows that those contracts become, without their null columns."""
    gss("apply", HERE / "contracts" / version)
    database, found = home / "metadata.db", {}
    for (table,) in sqlite_rows(database, "SELECT DISTINCT table_name FROM gss_owned_row ORDER BY 1"):
        names = [column[1] for column in sqlite_rows(database, f"PRAGMA table_info({table})")]
        rows = [dict(zip(names, row, strict=True)) for row in sqlite_rows(database, f"SELECT * FROM {table}")]
        found[table] = sorted((_settled(row) for row in rows), key=str)
    return found


def _settled(row):
    kept = {name: value for name, value in row.items() if value is not None and name not in _ALWAYS_DIFFERENT}
    return {name: json.loads(value) if name.endswith("_json") else value for name, value in kept.items()}


def contract_keys():
    """Each key and each listed value that the JSON Schema allows."""
    printed = subprocess.run([sys.executable, "-m", "gss_assets.contracts.schema"], check=True, capture_output=True)
    schema = json.loads(printed.stdout)

    def walk(node, path):
        if not isinstance(node, dict):
            return
        if "$ref" in node:
            yield from walk(schema["$defs"][node["$ref"].rpartition("/")[2]], path)
        for choice in (*node.get("anyOf", ()), *node.get("oneOf", ()), *node.get("allOf", ())):
            yield from walk(choice, path)
        yield from (f"{path} = {value}" for value in node.get("enum", [node["const"]] if "const" in node else ()))
        yield from walk(node.get("items"), f"{path}[]")
        yield from walk(node.get("additionalProperties"), f"{path}.NAME")
        for name, child in node.get("properties", {}).items():
            yield f"{path}.{name}"
            yield from walk(child, f"{path}.{name}")

    return sorted({path.removeprefix(".") for path in walk(schema, "")})


def json_keys(home):
    """The keys of each `--json` output, on the recorded estate with remote datasets added."""
    sql = restore(home)
    # A launch that got no answer has no run to ask its service about.
    sql("""INSERT INTO gss_remote_run (launch_id, pipeline_name, dataset, engine, request_json, state, details_json,
           launched_ts) VALUES ('1', 'copy_erp', 'erp.dbo.claims', 'fabric', '{}', 'launching',
           '{"root": "", "path": "", "fingerprint": ""}', '2025-03-03 06:00:00.000000')""")

    def keys_of(command, status=0):
        return {command: sorted(set(_keys(json.loads(gss(*command.split(), "--json", status=status).stdout))))}

    found = keys_of("status") | keys_of("locks list") | keys_of("watermark show") | keys_of("audit", status=1)
    found |= keys_of("plan daily") | keys_of("plan daily --medallion")
    gss("apply", HERE / "contracts" / "1.0", "--replace-all")
    return found | keys_of("remote list") | keys_of("plan everything") | keys_of("plan everything --medallion")


def _keys(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from _keys(item, f"{path}.{key}")


def documented_variables():
    named = re.findall(
        r"\b(?:(?:GSS|AZURE|AWS|DATABRICKS|FABRIC|DAGSTER)_[A-Z0-9_]*[A-Z0-9]|SPARK_REMOTE|ENV)\b", manual()
    )
    return sorted(set(named))


def record():
    def in_new_home(describe):
        with tempfile.TemporaryDirectory() as home:
            os.environ["GSS_HOME"] = home
            return describe(Path(home))

    def save(name, content, *, compact=False):
        style = None if compact else False
        text = yaml.safe_dump(content, allow_unicode=True, sort_keys=False, width=116, default_flow_style=style)
        (HERE / "recorded" / f"{name}.yml").write_text(
            f"# Recorded from 3ca7a32 by surface.py.\n{text}", encoding="utf-8"
        )

    (HERE / "recorded").mkdir(exist_ok=True)
    save("imports", {name: signatures(name) for name in shown_imports()}, compact=True)
    save("commands", commands(), compact=True)
    save("variables", documented_variables())
    save("contract_keys", contract_keys())
    save("json_keys", in_new_home(json_keys), compact=True)
    save("dagster", {v: in_new_home(lambda _, v=v: dagster_names(v)) for v in VERSIONS})
    save("deployed_rows", {v: in_new_home(lambda home, v=v: deployed_rows(v, home)) for v in VERSIONS}, compact=True)


if __name__ == "__main__":
    record()
