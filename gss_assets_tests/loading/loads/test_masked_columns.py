import traceback
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import write_deltalake
from pyarrow import parquet

from gss_assets.errors import InputError, LoadError
from gss_assets_tests.support.secrets import KEY, files_holding, hashed

PEOPLE = """CREATE TABLE t (id int, email text, n int, day date);
    INSERT INTO t VALUES (1, 'ana@clear.example', 1, '2026-01-01'), (2, NULL, 2, '2026-01-01');"""
MERGE, BY_N = {"mode": "merge", "keys": ["id"]}, {"column": "n", "type": "int"}


@pytest.fixture(autouse=True)
def key(home, monkeypatch):
    monkeypatch.setenv("GSS_MASK_KEY", KEY)


def masking(loader, *columns, query=None, **contract):
    source = {"connection": "db", "mask": dict.fromkeys(columns, "hash")}
    return loader.dataset(source=source | ({"query": query} if query else {"table": "t"}), **contract)


def test_an_id_has_one_hash_in_any_type_and_any_source(pg_loader, tmp_path, monkeypatch):
    kinds = {"a": "int", "b": "bigint", "c": "numeric(12,2)", "d": "numeric", "e": "text", "f": "float8"}
    query = "SELECT " + ", ".join(f"4200::{kind} AS {name}" for name, kind in kinds.items())
    pg_loader.run(masking(pg_loader, *kinds, query=query))
    assert pg_loader.rows() == [(hashed("4200"),) * 6]
    monkeypatch.setenv("GSS_FILES_ROOT", str(tmp_path))
    monkeypatch.setenv("GSS_FILE_SETTLE_SECONDS", "0")
    (folder := tmp_path / "dev/people").mkdir(parents=True)
    source = {"file": "people", "mask": {"national_id": "hash"}, "exclude": ["pin"]}
    (folder / "v1.csv").write_text("National Id,pin\n4200,clear-pin\n")
    pg_loader.run(node := pg_loader.dataset("bronze.f", source=source, write={"mode": "append"}))
    parquet.write_table(pa.table({"National Id": [Decimal("4200.0")], "pin": ["clear-pin"]}), folder / "v2.parquet")
    pg_loader.run(node)
    assert pg_loader.rows("bronze.f") == [(hashed("4200"),)] * 2


@pytest.mark.parametrize("mode", ["merge", "scd2"])
def test_a_masked_key_is_merged_deleted_verified_and_repaired(pg_loader, mode):
    loader, write = pg_loader, {"mode": mode, "keys": ["id"], "deletes": "hard"}
    node = masking(loader, "id", "email", write=write, watermark=BY_N)

    def present():
        rows = loader.lake.read("bronze.t").to_pylist()
        return sorted((row["n"], row["id"], row["email"]) for row in rows if row.get("is_current", True))

    loader.source.run(PEOPLE)
    loader.run(node)
    assert present() == [(1, hashed("1"), hashed("ana@clear.example")), (2, hashed("2"), None)]
    loader.source.run("DELETE FROM t WHERE id = 1; UPDATE t SET email = '', n = 3")
    loader.run(node, date(2026, 3, 2))
    assert present() == [(3, hashed("2"), hashed(""))]
    assert loader.verify(node, keys_only=True).status == "equal"
    loader.source.run("UPDATE t SET email = 'bo'; INSERT INTO t VALUES (5, NULL, 0)")
    assert [each.key for each in loader.verify(node, keys_only=True).difference.examples] == [{"id": hashed("5")}]
    assert loader.verify(node, repair=True).status == "repaired"
    assert present() == [(0, hashed("5"), None), (3, hashed("2"), hashed("bo"))]


def test_side_tables_samples_and_warnings_have_only_hashes(pg_loader, home):
    pg_loader.source.run(
        f"{PEOPLE} INSERT INTO t VALUES (3, 'bo@clear.example', 3, '0001-01-01'), (4, 'cy@clear.example', NULL, NULL)"
    )
    node = masking(
        pg_loader,
        "email",
        write={"mode": "merge", "keys": ["email"]},
        watermark=BY_N,
        checks=[{"sql": "id > 2", "on_failure": "quarantine"}],
        parquet_date_fix={"columns": ["day"]},
    )
    pg_loader.run(node)
    outcome = pg_loader.run(node)
    assert hashed("cy@clear.example") in " ".join(outcome.warnings)
    assert pg_loader.column("row_identifier", "audit.date_fix") == [f"email={hashed('bo@clear.example')}"]
    assert pg_loader.column("email", "quarantine.bronze_t") == [None, hashed("ana@clear.example")]
    assert files_holding("clear.example", home) == files_holding(KEY, home) == []


@pytest.mark.parametrize(
    "value", ["'clear value'", "CAST(x'636c6561722076616c7565ff' AS TEXT)"], ids=["wrong type", "not UTF-8"]
)
def test_an_error_does_not_show_a_value_that_cannot_be_read(loader, value):
    loader.source.run(f"CREATE TABLE t (id int); INSERT INTO t VALUES ({value})")
    with pytest.raises(LoadError, match=r"(?i)column '?id.* masked") as refusal:
        loader.run(masking(loader, "id"))
    assert "clear value" not in "".join(traceback.format_exception(refusal.value))


def test_an_error_of_the_server_does_not_show_the_value(pg_loader):
    pg_loader.source.run(PEOPLE)
    with pytest.raises(LoadError, match="invalid input syntax for type integer") as refusal:
        pg_loader.run(masking(pg_loader, "email", query="SELECT email::int FROM t"))
    assert "clear.example" not in "".join(traceback.format_exception(refusal.value))


def test_without_a_key_nothing_is_read(loader, monkeypatch):
    monkeypatch.setenv("GSS_MASK_KEY", " ")
    with pytest.raises(InputError, match="GSS_MASK_KEY, which is missing or empty"):
        loader.run(masking(loader, "email", write=MERGE, watermark=BY_N))


@pytest.mark.parametrize(
    ("before", "after", "new_key", "cause", "rebuilt"),
    [
        ([], ["id"], KEY, "in clear, and the contract now masks it", hashed("1")),
        (["id"], [], KEY, "the contract no longer masks it", 1),
        (["id"], ["id"], "a new secret", "another key than GSS_MASK_KEY", hashed("1", "a new secret")),
    ],
    ids=["added", "removed", "new key"],
)
def test_the_forms_of_a_column_are_never_mixed(loader, monkeypatch, before, after, new_key, cause, rebuilt):
    loader.source.run(f"{PEOPLE} DELETE FROM t WHERE id = 2")
    merged = {"write": MERGE | {"deletes": "hard"}, "watermark": BY_N}
    loader.run(masking(loader, *before, **merged))
    loader.run(masking(loader, *before, target="bronze.whole"))
    monkeypatch.setenv("GSS_MASK_KEY", new_key)
    with pytest.raises(LoadError, match=cause):
        loader.run(node := masking(loader, *after, **merged))
    assert cause in loader.verify(node, repair=True).reason
    assert loader.version() == 0
    loader.run(node, full_refresh=True)
    loader.run(node)
    warnings = loader.run(masking(loader, *after, target="bronze.whole")).warnings
    assert loader.column() == loader.column(table="bronze.whole") == [rebuilt]
    assert ["Earlier versions of bronze.whole still have id in clear" in each for each in warnings] == [True] * (
        not before
    )


def test_the_key_of_a_column_is_remembered_while_it_is_excluded(loader, monkeypatch):
    loader.source.run(PEOPLE)
    loader.run(masking(loader, "email", write=MERGE))
    loader.source.run("UPDATE t SET n = 7")
    loader.run(loader.dataset(source={"connection": "db", "table": "t", "exclude": ["email"]}, write=MERGE))
    loader.run(masking(loader, "email", write=MERGE))
    monkeypatch.setenv("GSS_MASK_KEY", "a new secret")
    with pytest.raises(LoadError, match="another key"):
        loader.run(masking(loader, "email", write=MERGE))


def test_a_table_with_no_stamps_is_judged_by_its_values(loader):
    loader.source.run(PEOPLE)
    write_deltalake(loader.lake.location("bronze.t"), pa.table({"id": [hashed("1")], "email": ["ana@clear.example"]}))
    with pytest.raises(LoadError, match="holds email in clear"):
        loader.run(masking(loader, "id", "email", write=MERGE))
    assert "does not say which key" in loader.run(masking(loader, "id", write=MERGE)).warnings[0]
    assert loader.column() == sorted([hashed("1"), hashed("2")])
