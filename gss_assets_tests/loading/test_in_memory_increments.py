import pandas as pd
import pytest

from gss_assets.environment import Environment
from gss_assets.errors import InputError
from gss_assets.loading.handwritten import write_increment
from gss_assets.model.load import WriteSpec
from gss_assets_tests.support.loading import Loader, Source


@pytest.fixture
def loader(monkeypatch):
    return Loader("local", Source("sqlite:///unused"), monkeypatch)


def load(loader, node, marks, write=None, **options):
    frame = pd.DataFrame({"id": range(len(marks)), "mark": marks})
    arguments = (Environment.from_settings(), frame, "bronze.t", write or node.load.write)
    return loader.run(node, write=lambda work: write_increment(work, *arguments), **options)


@pytest.mark.parametrize(
    ("kind", "marks"),
    [
        ("long", [9, 10]),
        ("double", [0.3, 0.1 + 0.2]),
        ("string", ["Z", "a"]),
        ("date", pd.to_datetime(["2026-03-01", "2026-03-02"]).date),
        ("timestamp", pd.to_datetime(["2026-03-01 10:00:00.000000001", "2026-03-01 10:00:00.000000002"])),
        ("timestamp", pd.to_datetime(["2026-03-01 10:00", "2026-03-01 10:01"]).tz_localize("America/Lima")),
    ],
)
def test_only_rows_above_the_bound_are_appended_even_after_a_crash(loader, kind, marks):
    node = loader.dataset(watermark={"column": "mark", "type": kind}, write={"mode": "append"})
    load(loader, node, marks[:1], crash_after_commit=True)
    load(loader, node, marks)
    assert load(loader, node, marks).watermark_out is None
    load(loader, node, marks[:0])
    assert loader.column() == [0, 1]


def test_a_lookback_takes_late_rows_and_null_marks_are_counted(loader):
    watermark = {"column": "mark", "type": "timestamp", "lookback_minutes": 5}
    node = loader.dataset(watermark=watermark, write={"mode": "merge", "keys": ["id"]})
    marks = pd.to_datetime(["2026-03-01 10:00", "2026-03-01 09:56", "2026-03-01 09:55", None])
    load(loader, node, marks[:1])
    assert load(loader, node, marks).details["rows_without_watermark"] == 1
    assert loader.column() == [0, 1]


def test_a_mode_that_would_lose_rows_is_refused(loader):
    node = loader.dataset(watermark={"column": "mark", "type": "long"}, write={"mode": "append"})
    with pytest.raises(InputError, match="only the newest increment"):
        load(loader, node, [1], WriteSpec(mode="overwrite"))
