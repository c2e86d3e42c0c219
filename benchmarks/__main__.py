"""python -m benchmarks [NAME...]"""

import sys
import tempfile
from pathlib import Path

from benchmarks import files, incremental, keyed, loading, on_spark, orchestrating, planning, reporting, small_loads
from gss_assets_tests.support.postgres import find_binaries, running_server

BENCHMARKS = {
    "plan": planning.plan,
    "decision": planning.decision,
    "start": small_loads.start,
    "nothing-new": small_loads.nothing_new,
    "load": loading.load,
    "verify": loading.verify,
    "incremental": incremental.slices,
    "merges": keyed.merges,
    "commits": keyed.small_commits,
    "spark": on_spark.silver_and_gold,
    "workbook": loading.workbook,
    "delimited": files.delimited,
    "assets": orchestrating.idle_assets,
    "remote": orchestrating.remote_waits,
    "definitions": orchestrating.definitions,
    "report": reporting.report,
}

names = sys.argv[1:] or list(BENCHMARKS)
if unknown := set(names) - set(BENCHMARKS):
    sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(BENCHMARKS)}.")
if (binaries := find_binaries()) is None:
    sys.exit("The benchmarks need PostgreSQL's server programs (initdb). Install them.")
with running_server(binaries) as server:
    for name in names:
        print(f"\n{BENCHMARKS[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            BENCHMARKS[name](server, Path(folder))
