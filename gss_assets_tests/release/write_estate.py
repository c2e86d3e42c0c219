"""Writes estate/sqlite and estate/postgresql with the release's own code. There should be no need to run it again.

From the root of this checkout, with PostgreSQL's programs and libfaketime installed:

    mkdir ../release && git archive 3ca7a32 | tar -x -C ../release
    python -m gss_assets_tests.release.write_estate ../release PATH/TO/libfaketimeMT.so.1

The clock is set back to March 2025, so that the estate is in the past wherever it is opened. Days 1 and 2 load well.
On day 3 two runs are killed between commit and confirmation, and an operator releases the locks of the first.
"""

import io
import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import zlib
from contextlib import closing
from pathlib import Path

from gss_assets_tests.release import shop
from gss_assets_tests.support import postgres

# The release's `gss`, on a made-up host. Given a number of loads, it is killed once they have all committed.
PROGRAM = """
import os, signal, socket, sys, threading
socket.gethostname = lambda: "loader"
from gss_assets.cli import main
from gss_assets.engines.attempt import Attempt
if loads := int(sys.argv[1]):
    committed = threading.Barrier(loads, action=lambda: os.kill(os.getpid(), signal.SIGKILL))
    Attempt.confirm = lambda *_: committed.wait(120)
main(sys.argv[2:])
"""


def load_three_days(folder, variables):
    hours = iter(range(6, 24))

    def gss(day, *arguments, killed_after=0):
        clock = {"FAKETIME": f"@{shop.date_of(day)} {next(hours):02}:00:00"}
        command = [sys.executable, "-c", PROGRAM, str(killed_after), *map(str, arguments)]
        environment = variables | clock | shop.open_for(day, folder / "sources")
        done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
        assert done.returncode == (-signal.SIGKILL if killed_after else 0), done.stdout + done.stderr
        return done.stdout

    def crash(datasets):
        only = [f"--only={name}" for name in datasets]
        gss(3, "run", "daily", "--snapshot-date", shop.date_of(3), *only, killed_after=len(datasets))

    gss(1, "init")
    gss(1, "apply", shop.ESTATE / "contracts", "--commit", "0123456789abcdef0123456789abcdef01234567")
    for day in (1, 2):
        gss(day, "run", "daily", "--snapshot-date", shop.date_of(day))
    crash(shop.RELEASED_AFTER_THE_CRASH)
    for lock in json.loads(gss(3, "locks", "list", "--json")):
        gss(3, "locks", "release", lock["dataset"], "--run-id", lock["run_id"], "--reason", "its process was killed")
    crash(shop.STILL_LOCKED)


def dump_sqlite(path, anonymous):
    def unpacked(blob):
        return zlib.compress(anonymous(zlib.decompress(bytes.fromhex(blob[1])).decode()).encode()).hex()

    with closing(sqlite3.connect(path)) as db:
        text = anonymous("\n".join(db.iterdump()) + "\n")
    # Dagster compresses its snapshots.
    return re.sub(r"X'(789C[0-9A-F]+)'", lambda blob: f"X'{unpacked(blob)}'", text)


def dump_postgresql(server, url):
    command = [server.binaries / "pg_dump", "--inserts", "--no-owner", "--no-privileges", url]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    # Comments, session settings and psql's own commands depend on the server's version.
    return "".join(line for line in text.splitlines(True) if not re.match(r"--|SET |SELECT pg_catalog|\\|$", line))


def pack_home(home, archive, anonymous):
    """The lake as it is, and Dagster's databases as SQL."""
    files = {path: path.read_bytes() for path in (home / "lake").rglob("*") if path.is_file()}
    files[home / "dagster" / "dagster.yaml"] = (home / "dagster" / "dagster.yaml").read_bytes()
    for path in (home / "dagster").rglob("*.db"):
        files[path.with_suffix(".sql")] = dump_sqlite(path, anonymous).encode()
    with tarfile.open(archive, "w:xz") as tar:
        for path, content in sorted(files.items()):
            member = tarfile.TarInfo(str(path.relative_to(home)))
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))


def write(backend, release, faketime, server):
    with tempfile.TemporaryDirectory() as name:
        folder, target = Path(name), shop.ESTATE / backend
        places = {name: "/srv/gss", sys.prefix: "/opt/python", sys.base_prefix: "/opt/python", str(release): "/opt/gss"}

        def anonymous(text):
            return re.sub(
                "|".join(re.escape(place) for place in places if place != "/usr"), lambda m: places[m[0]], text
            )

        variables = {"PATH": os.environ["PATH"], "PYTHONPATH": str(release), "PYTHONDONTWRITEBYTECODE": "1"}
        variables |= {"LD_PRELOAD": faketime, "FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1", "TZ": "UTC"}
        variables |= {"GSS_HOME": str(folder / "home"), "USER": "operator", "DAGSTER_DISABLE_TELEMETRY": "1"}
        if backend == "postgresql":
            url = variables["GSS_SPARK_FLOW_POSTGRES_DSN"] = server.new_database()
        load_three_days(folder, variables)
        dump = (
            dump_sqlite(folder / "home/metadata.db", anonymous) if backend == "sqlite" else dump_postgresql(server, url)
        )
        target.mkdir(exist_ok=True)
        (target / "metadata.sql").write_text(dump, encoding="utf-8")
        pack_home(folder / "home", target / "home.tar.xz", anonymous)


if __name__ == "__main__":
    with postgres.running_server(postgres.find_binaries()) as running:
        for each in ("sqlite", "postgresql"):
            write(each, Path(sys.argv[1]).resolve(), sys.argv[2], running)
