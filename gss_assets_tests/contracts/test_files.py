import pytest

from gss_assets.environment import Environment
from gss_assets.model.names import NodeKey
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import apply_yaml, problems_of, write_yaml
from gss_assets_tests.support.sample_contracts import SHOP, varied

ACCENTED = varied(SHOP, "sql: SELECT count(*) AS n FROM bronze.orders", "sql: |\n      SELECT 'año €'\n      AS n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_a_file_means_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    apply_yaml(tmp_path, ACCENTED)
    (tmp_path / "estate.yml").write_bytes(ACCENTED.replace("\n", line_end).encode(encoding))
    result = gss("diff", tmp_path)
    assert result.stdout == "No changes.\n"
    assert ("Windows-1252" in result.stderr) == (encoding == "cp1252")


@pytest.mark.parametrize(
    ("content", "start"),
    [
        (b"pipelines:\n\tload: {engine: local}\n", "a.yml:2: The line is indented with a tab"),
        (b"pipelines:\n  load: {engine: local\n  other: 1\n", "a.yml:3: This is not valid YAML"),
        (b"pipelines:\n  load: *nowhere\n", "a.yml:2: This is not valid YAML: found undefined alias"),
        (b"pipelines:\n<<<<<<< HEAD\n  a: {engine: local}\n=======\n", "a.yml:2: The file holds a merge conflict"),
        ("# áé\n".encode() + "# ñ\n".encode("cp1252"), "a.yml:2: This line is not in the encoding"),
        (b"# one\n\x1a", "a.yml:2: YAML does not allow the control character U+001A"),
        (b"- pipeline: load\n", "a.yml:1: A contract is a block of keys"),
        (b"datasets: {a: 1}\n", "a.yml:1: `datasets` must be a list"),
        (b"datasets: [text]\n", "a.yml:1: An item of `datasets` must be a block"),
        (b"pipelines:\n  load:\n", "a.yml:2: `load` has no value"),
        (b"x-loop: &a [*a]\n", "a.yml:1: The aliases here refer to themselves"),
        (b"pipelines:\n  load: !include other.yml\n", "a.yml:2: Contracts take no YAML tags"),
        (b"pipelines:\n  load: {engine: {{ engine }}}\n", "a.yml:2: A key must be plain text"),
        (b"pipelines:\n  load: {engine: local, path: 2026-13-45}\n", "a.yml:2: YAML cannot read 2026-13-45"),
        (b'pipelines:\n  load: {engine: local, path: "a\\0"}\n', "a.yml:2: The text holds a NUL"),
    ],
)
def test_an_unreadable_file_is_named_with_its_line(tmp_path, content, start):
    (tmp_path / "a.yml").write_bytes(content)
    (problem,) = problems_of(tmp_path)
    assert problem.startswith(start)


def test_mixed_encodings_that_pass_for_windows_1252_are_warned_of(tmp_path):
    (tmp_path / "a.yml").write_bytes(ACCENTED.encode() + "# ñ\n".encode("cp1252"))
    assert "a.yml: The file is not UTF-8, so it was read as Windows-1252" in gss("validate", tmp_path).stderr


def test_names_in_an_unreadable_file_are_not_reported_as_unknown_elsewhere(tmp_path):
    write_yaml(tmp_path, "pipelines:\n\tload: {engine: local}\n", "a.yml")
    (problem,) = problems_of(tmp_path, "datasets: [{pipeline: load, dataset: d, sql: SELECT 1, target: s.t}]")
    assert problem.startswith("a.yml:2:")


def test_anchors_merge_keys_and_several_documents(tmp_path):
    text = """
        pipelines:
          on: {engine: local}
        ---
        x-defaults: &defaults {pipeline: "on", sql: SELECT 1, write: {mode: snapshot}}
        datasets:
          - {<<: *defaults, dataset: a, target: s.a}
          - {write: {mode: append}, <<: [*defaults], dataset: b, target: s.b}
    """
    apply_yaml(tmp_path, text)
    modes = {key: node.load.write.mode for key, node in Environment.from_settings().store.estate().nodes.items()}
    assert modes == {NodeKey("on", "a"): "snapshot", NodeKey("on", "b"): "append"}


def test_hidden_files_are_passed_over_and_linked_folders_are_read(tmp_path):
    folder = write_yaml(tmp_path / "contracts", "pipelines: {load: {engine: local}}", "A.YML")
    write_yaml(folder / ".github", "on: push", "ci.yml")
    (folder / "linked").symlink_to(write_yaml(tmp_path / "common", "pipelines: {other: {engine: local}}"))
    (folder / "loop").symlink_to(folder)
    assert "2 pipelines" in gss("validate", folder).stdout


@pytest.mark.parametrize(("name", "words"), [("absent", "is not a folder"), (".", "holds no .yml or .yaml file")])
def test_a_folder_without_contracts_is_refused(tmp_path, name, words):
    assert words in gss("apply", tmp_path / name, status=2).stderr
