import os

import dagster as dg
import pytest

from gss_assets.errors import InputError, LoadError
from gss_assets.orchestration.remote_resources import DatabricksResource, FabricResource
from gss_assets_tests.support import manual
from gss_assets_tests.support.databricks import ended
from gss_assets_tests.support.remote_services import remote_services


@pytest.fixture
def services():
    with remote_services() as started:
        yield started


def test_the_manuals_hand_written_assets_run_to_their_end(services):
    example = {"WORKSPACE_URL": services.databricks.url, "WORKSPACE_ID": "ws", "PIPELINE_ID": "item"}
    exec(manual.blocks("docs/own-assets.md", "python")[1], example)
    result = dg.materialize([example["policies"], example["claims"]], resources=example["resources"])
    links = [event.materialization.metadata["remote_run_url"] for event in result.get_asset_materialization_events()]
    runs = [*services.fabric.runs, *services.databricks.runs]
    assert [link.url.rpartition("/")[2] for link in links] == [str(run.id) for run in runs]
    assert [(run.parameters, run.polls) for run in runs] == [({"periodo": "2026-04"}, 3)] * 2


def test_a_notebook_that_fails_fails_its_asset(services):
    services.databricks.script(ended("FAILED"), error="KeyError: 'periodo'")
    with pytest.raises(LoadError, match="KeyError: 'periodo'"):
        DatabricksResource().run_notebook(services.databricks.url, "/Shared/x", {"serverless": True})


def test_a_run_past_its_limit_is_cancelled(services):
    services.fabric.script("InProgress")
    with pytest.raises(LoadError, match="time limit"):
        FabricResource().run_item("ws", "item", item_type="notebook", timeout_minutes=0.001)
    assert services.fabric.runs[0].cancel_requests == 1


def test_a_resource_holds_the_name_of_its_tokens_variable_and_never_the_token(services):
    resource = FabricResource(token_variable="FINANCE_KEY")
    with pytest.raises(InputError, match="token_variable"):
        resource.engine()
    os.environ["FINANCE_KEY"] = services.fabric.accept("the-finance-teams-token")
    resource.run_item("ws", "item")
    assert services.fabric.requests[0].headers["Authorization"] == "Bearer the-finance-teams-token"
    assert "finance-teams" not in f"{resource.model_dump()} {resource.engine()}"
