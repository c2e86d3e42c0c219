"""An incremental query beside its rebuild."""

from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import ours
from benchmarks.report import at_least, at_most, same
from gss_assets_tests.support.postgres import Server

_TURNS = 3
_LOADS = {
    "overwrite": "without `incremental`",
    "rebuild": "rebuilt, in order",
    "bulk": "changes in a bulk load's file",
    "daily": "changes in three daily files",
}


def slices(_server: Server, folder: Path) -> None:
    """20 million orders over 1,000 days, of which 1,000 changed in the last three: the load alone."""
    turns = []
    for _ in range(_TURNS):
        with TemporaryDirectory(dir=folder) as home:
            turns.append(ours("sliced_load", 20_000_000, GSS_HOME=home, PYTHONPATH=Path(__file__).parents[1]).said)
    for name, last in turns[-1].items():
        found = {
            kind: sorted((turn[name][kind] for turn in turns), key=itemgetter("cpu"))[_TURNS // 2] for kind in _LOADS
        }
        for kind, label in _LOADS.items():
            load = found[kind]
            print(f"  {f'{name}, {label}':<46}{load['wall']:>9.2f} s wall{load['cpu']:>9.2f} s CPU")
            if "slices" in load:
                print(f"  {load['slices']} slices; {load['rewritten']:,} of {load['bytes']:,} bytes rewritten")
                at_least("times less CPU than its rebuild", found["rebuild"]["cpu"] / load["cpu"], 10)
                at_least("times less CPU than without `incremental`", found["overwrite"]["cpu"] / load["cpu"], 10)
                at_most("percent of the bytes rewritten", 100 * load["rewritten"] / load["bytes"], 5)
        same(*last["summaries"])
