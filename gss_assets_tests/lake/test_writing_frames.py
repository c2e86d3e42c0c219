import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pytest
from deltalake import write_deltalake

from gss_assets.errors import InputError, LoadError
from gss_assets.lake.tables import Lake
from gss_assets.lake.values import in_zone
from gss_assets.loading.handwritten import write_table
from gss_assets.model.load import WriteSpec
from gss_assets_tests.support.commands import gss

DAY = date(2026, 3, 1)
MERGE = WriteSpec(mode="merge", keys=("id",))


@pytest.fixture
def lake(home):
    return Lake(str(home / "lake"))


def test_types_that_delta_lacks_get_a_form_that_loses_nothing(lake):
    frame = pd.DataFrame(
        {
            "big": pd.array([2**64 - 1], "uint64"),
            "kind": pd.Categorical(["a"]),
            "at": pd.to_datetime(["2026-03-01 10:00:00.000001"]),
            "clock": [time(10, 30)],
            "nothing": [None],
            "tags": [["x"]],
        }
    )
    outcome = write_table(lake, frame, "gold.t", WriteSpec(), DAY)
    kinds = ["decimal(20,0)", "string", "timestamp", "string", "string", "array<string>"]
    assert [kind for _, kind in outcome.columns] == kinds
    moment = datetime(2026, 3, 1, 10, 0, 0, 1, UTC)
    assert list(lake.read("gold.t").to_pylist()[0].values()) == [2**64 - 1, "a", moment, "10:30:00.000000", None, ["x"]]


@pytest.mark.parametrize("values", [[1, "a"], pd.to_timedelta([1, 2], "s")], ids=["mixed", "duration"])
def test_a_column_that_cannot_be_stored_is_named(lake, values):
    with pytest.raises(LoadError, match="odd_one"):
        write_table(lake, pd.DataFrame({"odd_one": values}), "gold.t", WriteSpec(), DAY)


@pytest.mark.parametrize("name", ['a"b', "a.b", "Año", "select", "a'b", "a`b", "%", "1"])
def test_any_column_name_can_be_a_merge_key_or_value(lake, name):
    for target, key in (("gold.by_name", name), ("gold.by_id", "id")):
        for number in (1, 2):
            rows = pa.table({"id": [1], name: [1], f"new{number}": [[{"x": number}]]})
            write_table(lake, rows, target, WriteSpec(mode="merge", keys=(key,)), DAY)
        assert lake.read(target).to_pylist() == [{"id": 1, name: 1, "new1": [{"x": 1}], "new2": [{"x": 2}]}]


def test_times_around_a_clock_change_use_the_offset_before_it():
    skipped, repeated = datetime(2026, 3, 29, 2, 30), datetime(2026, 10, 25, 2, 30)
    assert in_zone(pa.array([skipped, repeated, None]), "Europe/Madrid").to_pylist() == [
        datetime(2026, 3, 29, 1, 30, tzinfo=UTC),
        datetime(2026, 10, 25, 0, 30, tzinfo=UTC),
        None,
    ]


def test_a_table_that_something_else_partitioned_is_read_and_continued(lake):
    write_deltalake(lake.location("gold.t"), pa.table({"id": [1, 2], "part": ["a b", None]}), partition_by=["part"])
    write_table(lake, pa.table({"id": [2, 3], "part": ["c", "c"]}), "gold.t", MERGE, DAY)
    write_table(lake, pa.table({"id": [4], "part": ["d"]}), "gold.t", WriteSpec(mode="append"), DAY)
    assert gss("query", "FROM gold.t ORDER BY id", "--csv").stdout == "id,part\n1,a b\n2,c\n3,c\n4,d\n"


@pytest.mark.parametrize("folder", ["a b% ñ#", "it's *?", "x=1"])
def test_the_lake_may_be_in_a_folder_of_any_name(tmp_path, folder):
    lake = Lake(str(tmp_path / folder))
    for value in (1, 2):
        write_table(lake, pa.table({"id": [1], "v": [value]}), "gold.año", MERGE, DAY)
    assert (lake.tables(), lake.read("gold.año").to_pylist()) == (["gold.año"], [{"id": 1, "v": 2}])
    assert [path.name for path in tmp_path.iterdir() if path.name != "home"] == [folder]


def test_a_folder_that_deltalake_would_misread_is_refused(tmp_path):
    with pytest.raises(InputError, match="GSS_LAKE"):
        write_table(Lake(str(tmp_path / "a%20b")), pa.table({"id": [1]}), "gold.t", MERGE, DAY)


def test_many_threads_write_and_read_at_once(lake):
    def load(number):
        for value in range(4):
            rows = pa.table({"id": range(20_000), "v": [value] * 20_000})
            write_table(lake, rows.to_reader(500), f"gold.t{number}", MERGE if number % 2 else WriteSpec(), DAY)
        return lake.read(f"gold.t{number}")["v"].unique().to_pylist()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(load, range(8))) == [[3]] * 8


@pytest.mark.parametrize(
    "steps", ["fill(); stage(); commit()", "stage(); fill(); commit()"], ids=["while staging", "while writing"]
)
def test_a_disk_that_fills_is_transient_and_publishes_nothing(lake, steps):
    write_table(lake, pa.table({"id": [1]}), "gold.t", WriteSpec(), DAY)
    script = f"""
import datetime, resource, pyarrow as pa
from gss_assets.loading.handwritten import ArrowBackend, Lake, StagedWrite, Supervision, WritePlan, WriteSpec
lake = Lake({lake.root!r})
backend = ArrowBackend(Supervision())
write = StagedWrite(backend, lake, WritePlan("gold.t", WriteSpec(), datetime.date.min), lake.find("gold.t"))
fill = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
stage, commit = lambda: (write.take(pa.table({{"id": range(100_000)}}).to_reader()), write.check()), write.commit
{steps}"""
    failure = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "TransientError: The disk is full" in failure
    assert lake.read("gold.t").num_rows == 1


@pytest.mark.parametrize("zone", ["America/Santiago", "Europe/Madrid"])
def test_clocks_go_on_changing_after_2037(zone):
    walls = [datetime(year, month, 1) for year in (2037, 2038, 9999, 2038) for month in (1, 7)]
    expected = [wall.replace(tzinfo=ZoneInfo(zone)) for wall in walls]
    assert in_zone(pa.array([None, *walls]), zone).to_pylist() == [None, *expected]
