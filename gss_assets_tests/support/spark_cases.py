"""Which cases of the shared suite, engines/loads, run on Spark. SPARK_TESTS=all runs every one, which is slow."""

import os

RUNS_ALL = os.environ.get("SPARK_TESTS") == "all"
_CHOSEN = set()


def is_left_out(item):
    on_spark = hasattr(item, "callspec") and item.callspec.params.get("engine_name") == "spark"
    return on_spark and item.path.parent.name == "loads" and not RUNS_ALL and item.name not in _CHOSEN
