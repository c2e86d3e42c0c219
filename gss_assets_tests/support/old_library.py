"""The releases of gss-bi-udfs: 4.2.1 is installed, and `make install` puts 5.2.0 aside, for other processes."""

import json
import os
import subprocess
import sys

from gss_assets_tests.support.needs import CHECKOUT, missing

RELEASES = ("4.2.1", "5.2.0")


def run_with(release, program, *arguments):
    """Runs a Python program with that release, and returns the JSON that it prints last."""
    folder = CHECKOUT / f".venv/gss-bi-udfs-{release}"
    if release != RELEASES[0] and not folder.exists():
        missing(f"gss-bi-udfs {release} is not installed; run make install")
    check = f"from importlib.metadata import version; assert version('gss-bi-udfs') == {release!r}\n"
    paths = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-c", check + program, *arguments]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])
