"""`gss`, killed with SIGKILL once so many loads have reached one boundary.

python -m gss_assets_tests.support.crashing BOUNDARY LOADS run GROUP
"""

import os
import signal
import sys
import threading

from gss_assets.cli import main
from gss_assets.lifecycle.attempt import Attempt
from gss_assets.loading.backends.arrow import backend
from gss_assets.loading.staging import StagedWrite
from gss_assets.metadata import locks


def arrange(boundary, loads):
    everyone = threading.Barrier(loads, action=lambda: os.kill(os.getpid(), signal.SIGKILL))

    def die(*_, **__):
        everyone.wait(timeout=120)

    def one_batch_then_die(batches):
        yield next(iter(batches))
        die()

    if boundary == "mid-read":
        take = StagedWrite.take
        StagedWrite.take = lambda self, rows, _: take(self, rows.from_batches(rows.schema, one_batch_then_die(rows)))
    elif boundary == "mid-write":
        # Its data files are written, and the log entry that would publish them is not.
        def write_files_only(commit, rows, _):
            import pyarrow.parquet

            folder = commit.location
            os.makedirs(folder, exist_ok=True)
            pyarrow.parquet.write_table(rows.read_all(), f"{folder}/part-00000-orphan.parquet")
            die()

        backend.write_rows = write_files_only
    elif boundary == "after-commit":
        Attempt.confirm = die
    elif boundary == "before-release":
        locks.release = die
    else:
        raise ValueError(boundary)


if __name__ == "__main__":
    arrange(sys.argv[1], int(sys.argv[2]))
    main(sys.argv[3:])
