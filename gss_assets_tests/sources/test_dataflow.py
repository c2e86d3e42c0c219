from datetime import date, datetime

import pytest
from deltalake import DeltaTable

from gss_assets.errors import LoadError
from gss_assets.model.files import DataflowSource
from gss_assets.sources.dataflow import list_entities, read_entity
from gss_assets_tests.support.files import aged, stage

ID = {"Id": "int64"}


def read(staging, dataflow_id="a-1", entity="Orders"):
    return read_entity(DataflowSource(staging=str(staging), dataflow_id=dataflow_id, entity=entity)).table.to_pydict()


@pytest.mark.parametrize("delta", [True, False])
def test_the_newest_model_names_the_snapshot_and_its_columns(tmp_path, delta):
    entity, attributes = "Año_fiscal (2)", {"Order Id": "int64", "Ship Date": "date", "Code": "string"}
    stage(tmp_path, "a-1", "aa", entity, attributes, [[2.0], [datetime(2026, 4, 3)], ["007"]], day=2, delta=delta)
    stage(tmp_path, "a-1", "bb", entity, ID, [[1]], delta=delta)
    assert list_entities(str(tmp_path), "A-1") == [entity]
    assert read(tmp_path, entity=entity) == {"Order Id": [2], "Ship Date": [date(2026, 4, 3)], "Code": ["007"]}


def test_two_dataflows_keep_their_own_entity_of_one_name(tmp_path):
    stage(tmp_path, "a-1", "aa", "Orders", ID, [[1]])
    stage(tmp_path, "b-2", "bb", "Orders", ID, [[2]])
    assert [read(tmp_path, each) for each in ("a-1", "b-2")] == [{"Id": [1]}, {"Id": [2]}]


def test_without_a_prefix_the_newest_commit_that_no_other_dataflow_claims_is_read(tmp_path):
    stage(tmp_path, "a-1", "zz", "Orders", ID, [[1]], names_prefix=False)
    DeltaTable(stage(tmp_path, "a-1", "aa", "Orders", ID, [[2, 3]], names_prefix=False)).delete('"Column1" = 3')
    stage(tmp_path, "b-2", "bb", "Orders", ID, [[4]])
    assert read(tmp_path) == {"Id": [2]}
    stage(tmp_path, "c-3", "cc", "Orders", ID, [[5]], names_prefix=False)
    with pytest.raises(LoadError, match="cannot be told from"):
        read(tmp_path)


@pytest.mark.parametrize(("older", "newer"), [("aa", "zz"), ("zz", "aa")])
@pytest.mark.parametrize("delta", [True, False])
def test_without_a_prefix_delta_and_plain_snapshots_compare_by_when_they_were_written(tmp_path, older, newer, delta):
    aged(stage(tmp_path, "a-1", older, "Orders", ID, [[1]], names_prefix=False, delta=False) / "part-0.parquet")
    stage(tmp_path, "a-1", newer, "Orders", ID, [[2]], names_prefix=False, delta=delta)
    assert read(tmp_path) == {"Id": [2]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((), "2 columns in staging and 1 in its model"), (("b-2",), "no model"), (("a-1", "Order"), "mean 'Orders'")],
)
def test_what_disagrees_with_the_model_is_an_error(tmp_path, arguments, message):
    stage(tmp_path, "a-1", "aa", "Orders", ID, [[1], [2]])
    with pytest.raises(LoadError, match=message):
        read(tmp_path, *arguments)
