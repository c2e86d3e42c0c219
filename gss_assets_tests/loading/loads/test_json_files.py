"""JSON files, one load after another."""

from decimal import Decimal

import pytest

from gss_assets.errors import LoadError
from gss_assets.loading.handwritten import write_table
from gss_assets.model.load import WriteSpec
from gss_assets_tests.support.loading import DAY

MERGE = {"mode": "merge", "keys": ["id"]}


@pytest.fixture
def load(loader, tmp_path, monkeypatch):
    """Each text is the next file, and has a load of its own."""
    monkeypatch.setenv("GSS_FILES_ROOT", str(tmp_path))
    monkeypatch.setenv("GSS_FILE_SETTLE_SECONDS", "0")
    monkeypatch.setenv("GSS_MASK_KEY", "k" * 32)
    (folder := tmp_path / "dev/drop").mkdir(parents=True)

    def run(*texts, write=MERGE, **source):
        for text in texts:
            (folder / f"v{len(list(folder.iterdir()))}.json").write_text(text)
            outcome = loader.run(loader.dataset(source={"file": "drop", **source}, write=write))
        return outcome

    return run


@pytest.mark.parametrize(("write", "ids"), [({}, []), ({"mode": "append"}, [1]), (MERGE, [1])])
def test_a_file_may_have_no_records(loader, load, write, ids):
    policy = {"exclude": ["pin"], "mask": {"mail": "hash"}}
    assert "has not been made yet" in load("[]", write=write, **policy).warnings[0]
    assert not load('[{"id": 1, "pin": 7, "mail": "a@b"}]', "[ ]", write=write, **policy).warnings
    assert (loader.column(), loader.lake.open("bronze.t").schema.names) == (ids, ["id", "mail"])


def test_a_later_file_fits_the_nested_types_of_the_first(loader, load):
    load(
        '{"id": 1, "who": {"a": 0.5, "b": [1]}}\n{"id": 3, "who": {"a": 1}}',
        '{"id": 2, "who": {"b": [], "a": 2}}\n{"id": 4}',
    )
    load('{"id": 3}')
    assert loader.rows()[:3] == [(1, {"a": Decimal("0.5"), "b": [1]}), (2, {"a": 2, "b": []}), (3, None)]


@pytest.mark.parametrize("write", [{"mode": "append"}, MERGE])
def test_each_file_may_show_less_than_the_others(loader, load, tmp_path, write):
    load("[]", write=write, load="each")
    for name, text in {
        "w": '{"id": 1, "who": {"a": 1, "b": 2}}',
        "x": "[ ]",
        "y": '{"id": 2, "who": {"b": 3}}',
    }.items():
        (tmp_path / f"dev/drop/{name}.json").write_text(text)
    load("[  ]", write=write, load="each")
    assert loader.rows() == [(1, {"a": 1, "b": 2}, "w.json"), (2, {"a": None, "b": 3}, "y.json")]
    assert not loader.run(loader.dataset(source={"file": "drop", "load": "each"}, write=write)).counts.rows_in


def test_a_masked_key_that_is_renamed_stops_the_load(load):
    with pytest.raises(LoadError, match="has gained email"):
        load('{"id": 1, "mail": "a@b"}', '{"id": 2, "email": "c@d"}', mask={"mail": "hash"})


def test_a_hand_written_asset_may_have_no_records(loader):
    for records in ([], [{"id": 1}], []):
        write_table(loader.lake, records, "bronze.t", WriteSpec(), DAY)
    assert loader.lake.read("bronze.t").to_pydict() == {"id": []}


@pytest.mark.parametrize("kind", ["json", "ndjson"])
def test_values_arrive_exactly_and_sql_reads_them(loader, load, kind):
    records = [
        '{"id": 1, "n": 9007199254740993, "price": 0.10, "é x": "ñ\\n😀", "lines": [{"sku": "a", "tags": [1, null]}]}',
        '{"id": 2, "n": null, "price": 12345678901234567890.25, "é x": "", "lines": [null], "paid": true}',
        '{"id": 3, "lines": []}',
    ]
    load(f"[{','.join(records)}]" if kind == "json" else "\n".join(records), write={}, format=kind)
    assert loader.rows() == [
        (1, 2**53 + 1, Decimal("0.1"), "ñ\n😀", [{"sku": "a", "tags": [1, None]}], None),
        (2, None, Decimal("12345678901234567890.25"), "", [None], True),
        (3, None, None, None, [], None),
    ]
    loader.run(loader.dataset("gold.t", sql="SELECT id, lines[1].sku AS sku FROM bronze.t WHERE id = 1"))
    assert loader.rows("gold.t") == [(1, "a")]
