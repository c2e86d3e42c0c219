"""The JSON Schema that editors check contracts with. Running this module prints it."""

import json
from typing import Any

from gss_assets.contracts.parse.format import ANCHOR_PREFIX, VERSIONS, ContractFile


def contract_schema() -> dict[str, Any]:
    schema = ContractFile.model_json_schema()
    schema["properties"]["template_version"] = {"enum": [*VERSIONS, *map(float, VERSIONS)]}
    anchors = {f"^{ANCHOR_PREFIX}": {"description": "Ignored: a place to define anchors."}}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "patternProperties": anchors}


if __name__ == "__main__":
    print(json.dumps(contract_schema(), indent=2))
