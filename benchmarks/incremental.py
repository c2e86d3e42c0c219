"""An incremental query beside its rebuild."""

from pathlib import Path

from benchmarks.measuring import ours
from benchmarks.report import at_least, at_most, same
from gss_assets_tests.support.postgres import Server

_KINDS = {"rebuild": "as a plain overwrite", "first": "first incremental load", "increment": "after the change"}


def slices(_server: Server, folder: Path) -> None:
    """20 million orders over 1,000 days, of which 1,000 changed in the last three: the load alone."""
    for name, found in ours(
        "sliced_load", 20_000_000, GSS_HOME=folder, PYTHONPATH=Path(__file__).parents[1]
    ).said.items():
        for kind, label in _KINDS.items():
            print(f"  {f'{name}, {label}':<46}{found[kind]['wall']:>9.2f} s wall{found[kind]['cpu']:>9.2f} s CPU")
        print(f"  {found['slices']} slices; {found['rewritten']:,} of {found['bytes']:,} bytes rewritten")
        same(*found["summaries"])
        at_least("times less CPU than the overwrite", found["rebuild"]["cpu"] / found["increment"]["cpu"], 10)
        at_most("percent of the bytes rewritten", 100 * found["rewritten"] / found["bytes"], 5)
