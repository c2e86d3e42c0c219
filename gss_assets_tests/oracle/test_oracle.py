from collections import Counter

import pytest

from gss_assets.loading import compacting
from gss_assets.loading.backends.arrow.encoded_spool import EncodedSpool
from gss_assets.loading.backends.arrow.merged_files import MergedFiles
from gss_assets.loading.checkpoints.watermark import WatermarkCheckpoint
from gss_assets_tests.oracle.large_tables import as_if_large
from gss_assets_tests.oracle.sequences import check_seed, scratch_estate
from gss_assets_tests.oracle.shapes import SHAPES, Shape
from gss_assets_tests.oracle.world import Mismatch


def run(seeds, postgres=None, with_kills=False):
    tally = Counter()
    with scratch_estate(postgres) as loader:
        for seed in seeds:
            check_seed(loader, seed, tally, with_kills)
    return tally


def test_every_shape_of_dataset_has_the_models_rows():
    plain = len(SHAPES) // 2  # the rest are the same with a quarantine, which every other one gets
    tally = run(number + plain * (number % 2) for number in range(plain))
    # A product that always warned would be excused from every loss.
    assert tally["successes with no warning"] > 2 * tally["successes with a warning"] > 0


def test_so_it_has_on_postgresql(postgres):
    assert run(range(100, 102), postgres)["successes with no warning"]


def test_so_it_has_after_kills():
    assert run(range(200, 203), with_kills=True)["kills"]


def test_so_it_has_by_the_ways_of_large_tables(monkeypatch):
    as_if_large(monkeypatch)
    taken = set()
    for owner, name in ((EncodedSpool, "publish"), (MergedFiles, "attempt"), (compacting, "compact")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, name=name, real=real: (taken.add(name), real(*given))[1])
    run((0, 10, 12, 17))
    assert taken == {"publish", "attempt", "compact"}


def test_a_broken_product_is_caught_and_told_in_few_steps(monkeypatch):
    # Each load then appends every row again.
    monkeypatch.setattr(WatermarkCheckpoint, "recover", lambda self: None)
    with pytest.raises(Mismatch, match="Not expected:\n") as caught:
        run(range(SHAPES.index(Shape("append", watermark=True)), 1000, len(SHAPES)))
    heading, *story = caught.value.__notes__[0].splitlines()
    assert heading.startswith("Seed ")
    # What happens during a paused load is indented, and is left out only as a whole.
    assert len([line for line in story if not line.startswith("      ")]) <= 6
