"""What a test needs from the machine."""

import os
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]


def missing(reason):
    """Skip, except in CI, where everything must be installed."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def reference(*parts):
    """A file of the reference material kept beside the checkout. The test skips where that is absent."""
    path = CHECKOUT.parent.joinpath("shared", *parts)
    if not path.exists():
        pytest.skip(f"the reference file {'/'.join(parts)} is not beside the checkout")
    return path
