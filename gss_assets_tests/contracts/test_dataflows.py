import json

import pytest

from gss_assets.contracts.deploy.proposal import propose_changes
from gss_assets.contracts.parse.folder import read_contracts
from gss_assets.contracts.parse.problems import InvalidContracts
from gss_assets.environment import Environment
from gss_assets.model.names import NodeKey
from gss_assets_tests.support.estates import apply_yaml, problems_of, write_yaml
from gss_assets_tests.support.sample_contracts import varied

STAGED = {"f-1": ["Clientes", "Órdenes de Compra", "Scratch"], "f-2": ["Clientes"], "f-3": []}
CONTRACT = """\
pipelines:
  flows: {layer: bronze, engine: local}
dataflows:
  - pipeline: flows
    name: Ventas
    staging: ../staging
    dataflow_id: f-1
    write: {mode: snapshot}
    exclude: [Scratch]
    overrides:
      Clientes: {write: {mode: merge, keys: [id]}}
  - {pipeline: flows, name: crm, staging: "abfss://w@lake.example.invalid/s", dataflow_id: f-2}
datasets:
  - {pipeline: flows, dataset: both, target: silver.both, sql: SELECT 1 FROM bronze.crm_clientes}
"""
VENTAS = CONTRACT[: CONTRACT.index("  - {pipeline: flows, name: crm")]


def estate_of(folder, text):
    return propose_changes(read_contracts(write_yaml(folder, text), lambda _, dataflow: STAGED[dataflow]), None).after


def test_a_block_gives_a_dataset_for_each_entity_and_namesakes_stay_apart(tmp_path):
    estate = estate_of(tmp_path / "contracts", CONTRACT)
    loads = {key.dataset: node.load for key, node in estate.nodes.items() if node.load.source}
    assert {name: (load.target, load.source.entity, load.write.mode) for name, load in loads.items()} == {
        "Ventas.Clientes": ("bronze.ventas_clientes", "Clientes", "merge"),
        "Ventas.Órdenes de Compra": ("bronze.ventas_ordenes_de_compra", "Órdenes de Compra", "snapshot"),
        "crm.Clientes": ("bronze.crm_clientes", "Clientes", "overwrite"),
    }
    assert estate.parents[NodeKey("flows", "both")] == (NodeKey("flows", "crm.Clientes"),)
    assert loads["Ventas.Clientes"].source.staging == str(tmp_path / "staging")
    assert loads["crm.Clientes"].source.staging == "abfss://w@lake.example.invalid/s"


def test_listed_entities_need_no_staging_lakehouse(tmp_path):
    estate = estate_of(
        tmp_path, varied(CONTRACT, "dataflow_id: f-2", "dataflow_id: unreachable, entities: [Clientes, B]")
    )
    assert NodeKey("flows", "crm.B") in estate.nodes


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[Scratch]", "[Scrach]", ":9: Dataflow 'Ventas' has no entity 'Scrach'. Did you mean 'Scratch'?"),
        ("{write: {mode: merge", "{wirte: {mode: merge", ":11: Unknown key 'wirte'. Did you mean 'write'?"),
        ("f-2", "f-3", ":12: Dataflow 'crm' has staged no entity yet"),
        ("f-2", "f-2, target: bronze.crm", ":12: A dataflow's `target` needs {entity}"),
        ("f-2", "f-2, entities: [Clientes, CLIENTES]", "write the same table, bronze.crm_clientes"),
    ],
)
def test_faults_are_reported_at_the_block(tmp_path, old, new, words):
    with pytest.raises(InvalidContracts) as raised:
        estate_of(tmp_path, varied(CONTRACT, old, new))
    (problem,) = raised.value.problems
    assert words in problem


def test_apply_follows_the_entities_of_the_newest_model(tmp_path):
    models = tmp_path / "staging" / "Files" / "models$f-1"
    models.mkdir(parents=True)
    for day, names in ((1, STAGED["f-1"]), (2, ["Clientes", "Scratch", "Nueva"])):
        entities = [{"name": name, "attributes": [{"name": "id", "dataType": "int64"}]} for name in names]
        model = {"modifiedTime": f"2026-04-0{day}T00:00:00Z", "entities": entities}
        (models / f"{day}.json").write_text(json.dumps(model))
        apply_yaml(tmp_path / "contracts", VENTAS)
    active = {key.dataset: node.active for key, node in Environment.from_settings().store.estate().nodes.items()}
    assert active == {"Ventas.Clientes": True, "Ventas.Nueva": True, "Ventas.Órdenes de Compra": False}


def test_a_staging_lakehouse_that_cannot_be_read_drops_nothing(tmp_path):
    (problem,) = problems_of(tmp_path, VENTAS, "apply")
    assert problem.startswith("estate.yml:6: The entities of 'Ventas' cannot be listed")
