"""An incremental query beside its rebuild."""

from pathlib import Path

from benchmarks.measuring import ours
from benchmarks.report import at_least, at_most, same
from gss_assets_tests.support.postgres import Server

_LOADS = {
    "overwrite": "without `incremental`",
    "rebuild": "rebuilt, in order",
    "bulk": "changes in a bulk load's file",
    "daily": "changes in three daily files",
}


def slices(_server: Server, folder: Path) -> None:
    """20 million orders over 1,000 days, of which 1,000 changed in the last three: the load alone."""
    measured = ours("sliced_load", 20_000_000, GSS_HOME=folder, PYTHONPATH=Path(__file__).parents[1]).said
    for name, found in measured.items():
        for kind, label in _LOADS.items():
            load = found[kind]
            print(f"  {f'{name}, {label}':<46}{load['wall']:>9.2f} s wall{load['cpu']:>9.2f} s CPU")
            if "slices" in load:
                print(f"  {load['slices']} slices; {load['rewritten']:,} of {load['bytes']:,} bytes rewritten")
                at_least("times less CPU than its rebuild", found["rebuild"]["cpu"] / load["cpu"], 10)
                at_least("times less CPU than without `incremental`", found["overwrite"]["cpu"] / load["cpu"], 10)
                at_most("percent of the bytes rewritten", 100 * load["rewritten"] / load["bytes"], 5)
        same(*found["summaries"])
