"""The long run, `make soak`."""

import argparse
import faulthandler
import gc
import sys
import time
import traceback
from collections import Counter
from contextlib import ExitStack
from itertools import count

import pytest

from gss_assets_tests.oracle.large_tables import as_if_large
from gss_assets_tests.oracle.sequences import check_seed, scratch_estate
from gss_assets_tests.support import postgres

_SEEDS_PER_ESTATE = 100


def main():
    parser = argparse.ArgumentParser(prog="make soak ARGS=...", description="Compare random loads with a model.")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--sequences", type=int, default=5000, help="the fewest to run")
    parser.add_argument("--kills", type=int, default=1000, help="kill loads in the first ones, until so many")
    parser.add_argument("--postgres", action="store_true", help="keep the source and the metadata in PostgreSQL")
    parser.add_argument("--large", action="store_true", help="treat every table as a large one")
    options = parser.parse_args()
    if options.large:
        as_if_large(pytest.MonkeyPatch())
    faulthandler.enable()
    gc.freeze()
    tally, failed, started = Counter(), [], time.monotonic()
    with ExitStack() as whole_run, ExitStack() as estate:
        server = options.postgres and whole_run.enter_context(postgres.running_server(postgres.find_binaries()))
        for done, seed in enumerate(count(options.seed)):
            with_kills = tally["kills"] < options.kills
            if done >= options.sequences and not with_kills:
                break
            if done % _SEEDS_PER_ESTATE == 0:
                estate.close()
                loader = estate.enter_context(scratch_estate(server or None))
                print(f"{time.monotonic() - started:.0f} s: seed {seed}, {tally['kills']} kills so far", flush=True)
            try:
                check_seed(loader, seed, tally, with_kills)
            except Exception:  # noqa: BLE001
                failed.append(seed)
                traceback.print_exc(limit=-3)
                flags = " --postgres" * options.postgres + " --large" * options.large
                again = f"--seed {seed} --sequences 1 --kills {with_kills:d}{flags}"
                print(f'Again: make soak ARGS="{again}"\n', flush=True)
    for name, number in sorted(tally.items()):
        print(f"{number:8} {name}")
    print(f"{time.monotonic() - started:.0f} s. Failed seeds: {failed or 'none'}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
