from datetime import UTC, datetime

import pytest
import time_machine

from gss_assets import PipelineOrchestrator
from gss_assets.notebook import claims


@pytest.fixture(autouse=True)
def new_notebook(monkeypatch):
    """No decision from an earlier test is remembered."""
    monkeypatch.setattr(claims, "_told_to_skip", {})


@pytest.fixture
def clock():
    with time_machine.travel(datetime(2026, 4, 15, 12, tzinfo=UTC), tick=False) as traveller:
        yield traveller


@pytest.fixture
def orchestrator(store):
    return PipelineOrchestrator()
