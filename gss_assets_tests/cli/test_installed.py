"""The package as a user gets it: built, installed into a new environment, and run away from the checkout."""

import subprocess
import sys
import sysconfig
import venv

import requests

from gss_assets_tests.support.needs import CHECKOUT
from gss_assets_tests.support.ui import running_ui


def test_the_wheel_runs_the_demo_the_ui_and_a_new_project(tmp_path):
    def run(*command, cwd=tmp_path):
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, CHECKOUT)
    venv.create(place := tmp_path / "venv")
    python, gss = place / "bin" / "python", place / "bin" / "gss"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl"))
    # The dependencies are borrowed, to save minutes of downloads; a plain path does not bring the checkout along.
    (packages,) = place.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert str(place) in run(python, "-c", "import gss_assets; print(gss_assets.__file__)")
    assert "loss_percent" in run(gss, "demo")
    run(gss, "new", "mine")
    with running_ui([gss], cwd=tmp_path / "mine") as ui:
        assert "gold/loss_ratio" in ui.asset_keys()
        assert requests.get(ui.url, timeout=60).ok
