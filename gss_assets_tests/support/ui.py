"""A real `gss ui`, with its daemon, on loopback."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress

import requests

from gss_assets_tests.support.postgres import free_port
from gss_assets_tests.support.toy import wait_for


class Ui:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def ask(self, query):
        return requests.post(f"{self.url}/graphql", json={"query": query}, timeout=60).json()["data"]

    def asset_keys(self):
        with suppress(requests.ConnectionError):
            return {
                "/".join(node["assetKey"]["path"]) for node in self.ask("{assetNodes {assetKey {path}}}")["assetNodes"]
            }
        return set()

    def runs(self):
        found = self.ask("{runsOrError {... on Runs {results {id status jobName tags {key value}}}}}")
        return [
            run | {"tags": {tag["key"]: tag["value"] for tag in run["tags"]}} for run in found["runsOrError"]["results"]
        ]


@contextmanager
def running_ui(program=(sys.executable, "-m", "gss_assets.cli"), *, cwd, env=None):
    port = free_port()
    with tempfile.TemporaryFile("w+") as log:
        command = [*program, "ui", "--port", str(port)]
        server = subprocess.Popen(command, cwd=cwd, env=env, stdout=log, stderr=log, start_new_session=True)
        try:
            ui = Ui(port)
            wait_for(lambda: server.poll() is not None or ui.asset_keys(), seconds=300, pause=0.5)
            assert server.poll() is None, "gss ui ended"
            yield ui
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(30)
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
            log.seek(0)
            print(log.read()[-20_000:])
