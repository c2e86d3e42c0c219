"""Asset keys. The first node to want a key keeps it, so a later namesake never takes over its history."""

from gss_assets.metadata.additions import asset_key
from gss_assets.metadata.rows import find_rows, insert_if_absent, node_columns, node_of
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.estate import Estate
from gss_assets.model.names import UNASSIGNED_LAYER, NodeKey, asset_name_suffix, slug


def assign_asset_keys(store: MetadataStore, estate: Estate) -> dict[NodeKey, tuple[str, str]]:
    """Each node's layer and name, stored the first time they are asked for."""
    layers = {key: node.layer or UNASSIGNED_LAYER for key, node in estate.nodes.items()}
    while True:
        with store.read() as db:
            names = {(row["layer"], node_of(row)): row["name"] for row in find_rows(db, asset_key)}
        missing = [key for key, layer in layers.items() if (layer, key) not in names]
        if not missing:
            return {key: (layer, names[layer, key]) for key, layer in layers.items()}
        taken = {(layer, name) for (layer, _), name in names.items()}
        with store.write() as db:
            for key in missing:
                name = slug(key.name)
                while (layers[key], name) in taken:
                    name += asset_name_suffix(key)
                taken.add((layers[key], name))
                insert_if_absent(db, asset_key, node_columns(key) | {"layer": layers[key], "name": name})
