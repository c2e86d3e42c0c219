"""Writes the metadata tables out as contracts."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from gss_assets.contracts.deploy.ownership import DeployedState
from gss_assets.contracts.export.documents import FILE_NAMES, DocumentExporter
from gss_assets.contracts.export.sql_files import take_sql_files
from gss_assets.contracts.parse.folder import contract_files
from gss_assets.contracts.parse.problems import KeyPath
from gss_assets.contracts.parse.secrets import secret_paths
from gss_assets.errors import InputError

_WIDTH = 120


def export_contracts(deployed: DeployedState, folder: Path, *, overwrite: bool = False) -> tuple[list[Path], list[str]]:
    """The files written, and a note on each thing that was left out."""
    exporter = DocumentExporter(deployed)
    documents = exporter.documents()
    if not documents:
        raise InputError("The metadata holds nothing to export. Check GSS_HOME or GSS_SPARK_FLOW_POSTGRES_DSN.")
    notes = list(exporter.notes)
    for name, document in documents.items():
        for secret in reversed(list(secret_paths(document))):
            _remove(document, secret)
            notes.append(f"{name}: {'.'.join(map(str, secret))} looks like a secret, so it was left out.")
    try:
        sql_files = take_sql_files(documents, folder, notes)
        replaced = _list_replaceable_files(folder, sql_files, overwrite)
        texts = {name: as_yaml(document) for name, document in documents.items()} | sql_files
        written = [folder / name for name in texts]
        for path, text in zip(written, texts.values(), strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_symlink():
                path.unlink()
            path.write_text(text, encoding="utf-8", newline="\n")
        for path in set(replaced) - set(written):
            path.unlink()
    except OSError as error:
        raise InputError(f"{folder} cannot be written to ({error.strerror}). Export to another folder.") from None
    return written, notes


def _list_replaceable_files(folder: Path, sql_files: Iterable[str], overwrite: bool) -> list[Path]:
    present = contract_files(folder)
    if others := [path for path in present if path.parent != folder or path.name not in FILE_NAMES]:
        raise InputError(f"{others[0]} is there already, and an export would repeat it. Export to an empty folder.")
    present += [folder / name for name in sql_files if (folder / name).exists()]
    if present and not overwrite:
        raise InputError(f"{present[0]} is there already. Export to an empty folder, or replace it with --overwrite.")
    return present


def _remove(data: Any, path: KeyPath) -> None:
    for step in path[:-1]:
        data = data[step]
    del data[path[-1]]


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # YAML takes these for line ends, and only double quotes keep them as they are.
        style = '"' if set(data) & set("\x85\u2028\u2029") else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)

    def represent_dict(self, data: Any) -> yaml.MappingNode:
        node = super().represent_dict(data)
        scalars = all(isinstance(value, yaml.ScalarNode) and not value.style for _, value in node.value)
        node.flow_style = scalars and len(str(data)) < _WIDTH - 20
        return node


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(dict, _Dumper.represent_dict)


def as_yaml(document: dict[str, Any]) -> str:
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "default_flow_style": None, "width": _WIDTH}
    return str(yaml.dump(document, Dumper=_Dumper, **options))
