"""Headless Chromium that can reach loopback and nothing else."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from gss_assets_tests.support.needs import missing

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_PATIENCE_MS = 120_000


def find_chromium():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    return found or missing("Chromium is not installed")


@contextmanager
def browser_page(base_url):
    arguments = [*_OFFLINE, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=arguments)
        page = browser.new_page(base_url=base_url, viewport={"width": 1600, "height": 900})
        page.set_default_timeout(_PATIENCE_MS)
        yield page
        browser.close()
