"""A long load says how far it has got. The tests give the ticks themselves."""

import threading

import pytest

from gss_assets.errors import Cancelled
from gss_assets.loading import progress
from gss_assets.loading.backends.arrow import encoded_spool
from gss_assets.loading.progress import LoadProgress
from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.loading import Loader, Source


@pytest.fixture
def loader(tmp_path, monkeypatch):
    source = Source(f"sqlite:///{tmp_path}/source.db")
    source.run("CREATE TABLE t (id INTEGER); INSERT INTO t VALUES (1), (2), (3)")
    return Loader("local", source, monkeypatch)


def logged(loader, **contract):
    lines = []
    loader.run(loader.dataset(**contract), before=lambda work: object.__setattr__(work, "log", lines.append))
    return lines


def test_the_rate_is_that_since_the_last_line():
    lines, times = [], iter([0, 10, 12, 22, 32, 312, 312, 316])
    shown = LoadProgress(lines.append, lambda: next(times))
    shown.tell()
    shown.begin("Reading")
    for batches in ([range(4_000_000), range(200_000)], [range(1000)], []):
        assert list(shown.counted(batches)) == batches
        shown.tell()
    shown.begin("Writing bronze.t")
    shown.expect(4_201_000)
    shown.add(2_000_000)
    shown.tell()
    assert lines == [
        "Preparing: 10 s so far.",
        "Reading: 4,200,000 rows in 10 s, now 420,000 a second.",
        "Reading: 4,201,000 rows in 20 s, now 100 a second.",
        "Reading: 4,201,000 rows in 5 min, now 0 a second.",
        "Writing bronze.t: 2,000,000 of 4,201,000 rows in 4.0 s, now 500,000 a second.",
    ]


def test_a_load_that_ends_within_the_interval_says_nothing(loader):
    assert logged(loader) == []
    assert not [thread for thread in threading.enumerate() if "tell_until_done" in thread.name]


def test_a_cancelled_load_falls_silent_though_it_is_stuck(monkeypatch):
    lines, asked = [], threading.Event()

    def cancelled():
        asked.set()
        raise Cancelled("The run was cancelled.")

    monkeypatch.setattr(progress, "INTERVAL_SECONDS", 0)
    with LoadProgress(lines.append).shown(cancelled):
        assert asked.wait(60)
    assert lines == []


@pytest.mark.parametrize(
    "contract",
    [{}, {"write": {"mode": "snapshot"}}, {"write": {"mode": "merge", "keys": ["id"]}}, {"sql": "FROM range(3)"}],
    ids=["database", "snapshot", "merge", "query"],
)
@pytest.mark.parametrize("group_rows", [2, 100], ids=["encoded", "spooled"])
def test_rows_are_counted_as_they_are_read_and_as_they_are_written(loader, monkeypatch, contract, group_rows):
    add = LoadProgress.add
    monkeypatch.setattr(encoded_spool, "GROUP_ROWS", group_rows)
    monkeypatch.setattr(LoadProgress, "add", lambda self, rows: (add(self, rows), self.tell()))
    lines = [line.partition(" rows")[0] for line in logged(loader, **contract)]
    assert lines == ["Reading: 3", "Writing bronze.t: 3 of 3"]


def test_a_stalled_load_goes_on_speaking_in_the_terminal(tmp_path, monkeypatch):
    stalled, told, tell, counted = threading.Event(), threading.Event(), LoadProgress.tell, LoadProgress.counted

    def tell_once_stalled(self):
        if stalled.is_set() and not told.is_set():
            tell(self)
            told.set()

    def stall_at_the_end(self, batches):
        yield from counted(self, batches)
        stalled.set()
        assert told.wait(60)

    monkeypatch.setattr(progress, "INTERVAL_SECONDS", 0.01)
    monkeypatch.setattr(LoadProgress, "tell", tell_once_stalled)
    monkeypatch.setattr(LoadProgress, "counted", stall_at_the_end)
    (folder := tmp_path / "contracts").mkdir()
    (folder / "t.yml").write_text(
        """
        pipelines: {p: {layer: gold, engine: local}}
        datasets: [{pipeline: p, dataset: t, sql: FROM range(3), target: gold.t}]
        groups: {all: {targets: [{pipeline: p, dataset: t}]}}
        """
    )
    gss("apply", folder)
    assert "  t (p): Reading: 3 rows in " in gss("run", "all").stdout
