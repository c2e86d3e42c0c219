"""The JSON Schema that editors check contracts with. Running this module prints it."""

import inspect
import json
from typing import Any

from docstring_parser import Docstring
from docstring_parser.attrdoc import add_attribute_docstrings
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from gss_assets.contracts.parse.format import ANCHOR_PREFIX, VERSIONS, ContractFile
from gss_assets.model.spec import Spec


class _WithFieldDocstrings(GenerateJsonSchema):
    """Pydantic's own `use_attribute_docstrings` would parse every spec's source at the start of every command."""

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        generated, spec = super().model_schema(schema), schema["cls"]
        found = Docstring()
        for each in spec.__mro__[: spec.__mro__.index(Spec)]:
            add_attribute_docstrings(each, found)
        for field in found.params:
            if declared := spec.model_fields.get(field.arg_name):
                text = inspect.cleandoc(field.description or "")
                generated["properties"][declared.alias or field.arg_name].setdefault("description", text)
        return generated


def contract_schema() -> dict[str, Any]:
    schema = ContractFile.model_json_schema(schema_generator=_WithFieldDocstrings)
    schema["properties"]["template_version"] = {"enum": [*VERSIONS, *map(float, VERSIONS)]}
    anchors = {f"^{ANCHOR_PREFIX}": {"description": "Ignored: a place to define anchors."}}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "patternProperties": anchors}


if __name__ == "__main__":
    print(json.dumps(contract_schema(), indent=2))
