"""Options, bad input, and a folder that already has contracts."""

import os

import pytest
import yaml

from gss_assets_tests.support import postgres
from gss_assets_tests.support.commands import gss


@pytest.fixture
def shop(lite):
    lite.source.run("CREATE TABLE a (id INTEGER PRIMARY KEY); CREATE TABLE b (id INT); CREATE TABLE c (_gss_x INT)")
    lite.discover()
    return lite


def only_gained_lines(before, after):
    remaining = iter(after.splitlines(keepends=True))
    return all(any(line.startswith(old) for line in remaining) for old in before.splitlines(keepends=True))


def test_nothing_new_changes_nothing(shop):
    before = shop.file.read_bytes()
    assert shop.discover().output == "No new tables, so nothing was changed.\n"
    assert shop.file.read_bytes() == before


EDITS = {
    "renamed": lambda text: text.replace("dataset: db_a", "dataset: mine  # ¡mío!").replace(
        "table: b", "table: main.B"
    ),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "a pasted line break": lambda text: "# one\u2028# two\n" + text,
    "no last newline": lambda text: text.rstrip(),
    "a section after": lambda text: text + "    # the end\n\n# Mine\nexternal_tables: [bronze.x]\n",
    "a block of text last": lambda text: text + "    description: |\n      one\n\n      # two\n",
    "saved by a program": lambda text: yaml.safe_dump(yaml.safe_load(text)),
    "pipeline renamed": lambda text: text.replace("pipeline: db", "pipeline: p").replace("db: {layer", "p: {layer"),
    "connection renamed": lambda text: text.replace("connection: db", "connection: c").replace("db: {type", "c: {type"),
    "in brackets": lambda text: yaml.safe_dump(yaml.safe_load(text), default_flow_style=True),
    "a block of hashes last": lambda text: text + "    description: |+\n      kept\n\n",
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_new_table_is_added_and_every_edit_is_kept(shop, edit):
    shop.file.write_bytes(before := EDITS[edit](shop.file.read_text()).encode())
    had = shop.datasets
    shop.source.run("CREATE TABLE d (id INTEGER PRIMARY KEY)")
    assert shop.discover().stderr == ""
    after, has = shop.file.read_bytes(), shop.datasets
    assert only_gained_lines(before, after)
    added = has.pop("d")
    assert has == had
    assert (added["pipeline"], added["source"]["connection"]) == (
        had["b"]["pipeline"],
        had["b"]["source"]["connection"],
    )
    assert after.count(b"\r\n") == (after.count(b"\n") if edit == "windows" else 0)
    assert (b"---" in after) == (edit in ("in brackets", "a block of hashes last"))


def test_another_encoding_keeps_its_text(shop):
    before = shop.file.read_text() + "# Año\n"
    shop.file.write_text(before, "utf-16")
    shop.source.run("CREATE TABLE d (id INT)")
    assert "is now in UTF-8" in shop.discover().stderr
    assert only_gained_lines(before, shop.file.read_text("utf-8"))


def test_moved_and_removed_datasets_do_not_come_back(shop):
    contract = yaml.safe_load(shop.file.read_text())
    moved, _, _ = contract.pop("datasets")
    mine = moved | {"dataset": "mine", "target": "bronze.db_e", "source": {"connection": "db", "table": "d"}}
    (shop.folder / "other.yaml").write_text(yaml.safe_dump({"datasets": [moved, mine]}))
    shop.file.write_text(yaml.safe_dump(contract) + "datasets:\n")
    shop.source.run("CREATE TABLE d (id INT); CREATE TABLE e (id INT)")
    assert "their datasets were removed: b, c." in shop.discover().stdout
    assert list(shop.datasets) == ["e_2"]


def test_vanished_tables_and_new_secrets_are_reported(shop):
    before = shop.file.read_text()
    shop.source.run("DROP TABLE b; DROP TABLE c; ALTER TABLE a ADD api_key TEXT")
    warned = shop.discover("--include", "a").stderr.splitlines()
    assert [line.split()[1:4] for line in warned] == [
        ["Dataset", "db_a", "loads"],
        ["b", "has", "vanished"],
        ["c", "has", "vanished"],
    ]
    assert shop.file.read_text() == before
    settled = before.replace("table: a", "table: a, exclude: [API_KEY]")
    shop.file.write_text(settled.replace("    write: {mode: overwrite}", "    enabled: false"))
    assert shop.discover().stderr == ""


def test_two_databases_apply_together(shop):
    shop.source.run("CREATE TABLE x_a (id INT)")
    shop.discover()
    gss("discover", "db_x", "--url-env", "SOURCE_URL", "--into", shop.folder, "--include", "a")
    assert "target: bronze.db_x_a_2" in (shop.folder / "db_x.yml").read_text()
    assert "+ group db_x" in gss("apply", shop.folder).stdout


def test_schemas_and_patterns(discovered, database_url):
    db = discovered(database_url)
    db.source.run("CREATE SCHEMA s; CREATE TABLE t (a int); CREATE TABLE s.t (a int); CREATE TABLE s.tmp_1 (a int)")
    assert "no schema 'pubilc'. Did you mean 'public'?" in db.discover("--schema", "pubilc", status=2).stderr
    assert "--include u matches no table" in db.discover("--include", "u", status=2).stderr
    assert not db.folder.exists()
    db.discover("--schema", "public")
    assert db.discover("--include", "s.*", "--exclude", "TMP_*").stderr == ""
    assert {name: each["source"]["table"] for name, each in db.datasets.items()} == {"t": "public.t", "s_t": "s.t"}


def test_bad_input_changes_nothing_and_shows_no_secret(shop, tmp_path):
    def refusal(name, variable, status=2):
        return gss("discover", name, "--url-env", variable, "--into", shop.folder, status=status).stderr

    before = shop.file.read_text()
    os.environ["DOWN"] = url = f"postgresql://ana:hunter2@127.0.0.1:{postgres.free_port()}/db"
    os.environ["ABSENT"] = f"sqlite:///{tmp_path}/absent.db"
    assert "Use up to 63 letters" in refusal("../up", "SOURCE_URL")
    assert "UNSET is not set" in refusal("x", "UNSET")
    assert "hunter2" not in refusal("x", url) + refusal("x", "DOWN", status=1)
    assert "there is no file" in refusal("x", "ABSENT", status=1)
    assert "another type" in refusal("db", "DOWN")
    assert "another NAME for another database" in refusal("db", "ABSENT")
    (shop.folder / "half.yml").write_text("datasets: [")
    assert "half.yml:1: This is not valid YAML" in refusal("db", "SOURCE_URL")
    assert (shop.file.read_text(), len(list(shop.folder.iterdir()))) == (before, 2)
