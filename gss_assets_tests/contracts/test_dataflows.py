import pytest

from gss_assets.contracts.folder import read_contracts
from gss_assets.contracts.problems import InvalidContracts
from gss_assets.contracts.proposal import propose
from gss_assets.model.names import NodeKey
from gss_assets_tests.support.estates import problems_of, write_yaml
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


def estate_of(folder, text):
    return propose(read_contracts(write_yaml(folder, text), lambda _, dataflow: STAGED[dataflow]), None).after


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


def test_a_staging_lakehouse_that_cannot_be_read_drops_nothing(tmp_path):
    (problem,) = problems_of(tmp_path, CONTRACT[: CONTRACT.index("  - {pipeline: flows, name: crm")], "apply")
    assert problem.startswith("estate.yml:6: The entities of 'Ventas' cannot be listed")
