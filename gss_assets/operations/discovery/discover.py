"""Writes the datasets that a folder of contracts lacks for a database."""

import re
import shutil
from pathlib import Path

from gss_assets import settings
from gss_assets.contracts.parse.format import VERSIONS
from gss_assets.decoding import decode_text
from gss_assets.errors import InputError
from gss_assets.model.load import Connection
from gss_assets.model.pipeline import LAKE_ENGINES
from gss_assets.operations.discovery import contract_text
from gss_assets.operations.discovery.catalogs.opening import connection_for, open_catalog
from gss_assets.operations.discovery.dataset_names import LAYER, name_datasets
from gss_assets.operations.discovery.declared import DeclaredSoFar
from gss_assets.operations.discovery.survey import Findings, Survey, TableChoice

_NAME = re.compile(r"\w[\w-]{0,62}")


def discover_database(name: str, url_env: str, folder: Path, choice: TableChoice) -> Findings:
    if not _NAME.fullmatch(name):
        raise InputError("NAME names a file, a connection and tables. Use up to 63 letters, digits, '_' and '-'.")
    connection, findings = connection_for(url_env), Findings(folder / f"{name}.yml")
    declared = DeclaredSoFar(folder, name, url_env)
    _check_names(declared, connection, findings)
    with open_catalog(name, connection) as catalog:
        survey = Survey(catalog, declared, findings)
        drafts = survey.draft_new_tables(choice)
        survey.review_known_tables()
        names = name_datasets(name, list(drafts), catalog.default_schema, declared)
    if drafts:
        _write(name, connection, declared, findings, [names[table] for table in drafts])
    elif not (declared.own_datasets or declared.recorded):
        raise InputError(" ".join(["No table can be loaded, so nothing was written.", *findings.warnings[:5]]))
    return findings


def _check_names(declared: DeclaredSoFar, connection: Connection, findings: Findings) -> None:
    if (written := declared.connections.get(declared.connection)) is not None:
        if written.get("type") not in (connection.type, "sqlalchemy"):
            raise InputError(f"Connection {declared.connection} is declared with another type. Give another NAME.")
        if (variable := str(written.get("url_env"))) != connection.url_env:
            differs = f"Connection {declared.connection} is declared with another `url_env` than {connection.url_env}"
            if settings.variable(variable) not in (None, settings.variable(connection.url_env)):
                raise InputError(f"{differs}. Give that variable, or another NAME for another database.")
            findings.warnings.append(f"{differs}. Check that both are for one database.")
    if declared.pipelines.get(declared.pipeline, {}).get("engine", LAKE_ENGINES[0]) not in LAKE_ENGINES:
        raise InputError(f"Pipeline {declared.pipeline} is declared with a remote engine. Give another NAME.")


def _write(name: str, connection: Connection, declared: DeclaredSoFar, findings: Findings, names: list[str]) -> None:
    sections: dict[str, list[str]] = {}
    pipeline, comments = declared.pipeline, {}
    if declared.connection not in declared.connections:
        comments["connections"] = "Timestamps that have no zone are read as UTC, unless you add a `timezone`."
        sections["connections"] = contract_text.named_line(declared.connection, connection.to_plain())
    if pipeline not in declared.pipelines:
        sections["pipelines"] = contract_text.named_line(pipeline, {"layer": LAYER, "engine": "local"})
    if not declared.is_run_whole():
        if name in declared.groups or declared.recorded:
            findings.warnings.append(f"No group runs the new datasets. Add {{pipeline: {pipeline}}} to a `targets`.")
        else:
            sections["groups"] = contract_text.named_line(name, {"targets": [{"pipeline": pipeline}]})
    comments[declared.record_key] = "A table that is listed here is not added again, so a dataset can be removed."
    sections[declared.record_key], sections["datasets"] = contract_text.packed_lines(findings.added), []
    for dataset, draft in zip(names, findings.added.values(), strict=True):
        keys = {"dataset": dataset, "pipeline": pipeline, "target": f"{LAYER}.{dataset}"} | draft.keys
        sections["datasets"] += contract_text.item_lines(keys, draft.comments)
    try:
        _replace(findings.path, _new_text(findings, name, sections, comments))
    except OSError as error:
        raise InputError(f"{findings.path} cannot be written ({error.strerror}). Check --into.") from None


def _new_text(findings: Findings, name: str, sections: dict[str, list[str]], comments: dict[str, str]) -> str:
    if not findings.path.exists():
        opening = f"# Written by `gss discover {name}`. Edit it freely: running that again only adds new tables."
        return f'{opening}\ntemplate_version: "{VERSIONS[-1]}"\n{contract_text.with_sections("", sections, comments)}'
    content = findings.path.read_bytes()
    text = decode_text(content).text
    if content.endswith(text.encode()):
        text = content.decode()  # with its byte order mark, if it has one
    else:
        findings.warnings.append(f"{findings.path} was in another encoding, and is now in UTF-8.")
    return contract_text.with_sections(text, sections, comments)


def _replace(path: Path, text: str) -> None:
    """All at once, so that a full disk cannot cost anyone their edits."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path = path.resolve()
    draft = path.with_name(f".{path.name}.new")
    try:
        draft.write_bytes(text.encode())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
