"""The JSON Schema that editors check contracts with. Running this module writes the shipped copy again."""

import json
from pathlib import Path
from typing import Any

from gss_assets.contracts.format import ANCHOR_PREFIX, VERSIONS, ContractFile

SCHEMA_PATH = Path(__file__).with_name("contract.schema.json")


def contract_schema() -> dict[str, Any]:
    schema = ContractFile.model_json_schema()
    schema["properties"]["template_version"] = {"enum": [*VERSIONS, *map(float, VERSIONS)]}
    anchors = {f"^{ANCHOR_PREFIX}": {"description": "Ignored: a place to define anchors."}}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "patternProperties": anchors}


if __name__ == "__main__":
    SCHEMA_PATH.write_text(json.dumps(contract_schema(), indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
