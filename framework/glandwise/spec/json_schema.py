"""The JSON Schema of a spec, for editors."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from glandwise.plugin.reference import KIND_KEY, as_list
from glandwise.plugin.registry import Registry
from glandwise.spec.model import Spec

TEXT = {"type": ["string", "number", "boolean"]}  # an editor's YAML reads `010` as a number


class _AsTyped(GenerateJsonSchema):
    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return super().str_schema(schema) | TEXT

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        return {"anyOf": [self.generate_inner(choice) for choice in schema["choices"].values()]}

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        inner = super().function_before_schema(schema)
        if schema["function"]["function"] is as_list:
            return {"anyOf": [inner, inner["items"], {"type": "null"}]}
        return inner

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def experiment_schema(registry: Registry) -> dict[str, Any]:
    plugins = [entry.plugin for entry in registry.entries()]
    models: list[type[BaseModel]] = [Spec, *plugins]
    refs, schema = models_json_schema(
        [(model, "validation") for model in models], schema_generator=_AsTyped
    )
    definitions = _linked(schema["$defs"])
    for plugin in plugins:
        ref = refs[plugin, "validation"]
        parameters = definitions[ref["$ref"].rpartition("/")[2]]
        parameters["properties"]["as"] = TEXT | {"description": "Its name in the results."}
        choices = definitions.setdefault(plugin.kind, {"anyOf": []})["anyOf"]
        if not parameters.get("required"):
            choices.append({"const": plugin.name, "description": plugin.summary()})
            ref = {"anyOf": [ref, {"type": "null"}]}
        choices.append(
            {
                "type": "object",
                "properties": {plugin.name: ref},
                "required": [plugin.name],
                "additionalProperties": False,
            }
        )
    root = definitions.pop(refs[Spec, "validation"]["$ref"].rpartition("/")[2])
    return {"$schema": GenerateJsonSchema.schema_dialect, **root, "$defs": definitions}


def _linked(value: Any) -> Any:
    """Point each reference to a kind at the list of that kind's plugins."""
    if isinstance(value, list):
        return [_linked(item) for item in value]
    if not isinstance(value, dict):
        return value
    linked = {key: _linked(item) for key, item in value.items()}
    if KIND_KEY in linked:
        linked["$ref"] = f"#/$defs/{linked.pop(KIND_KEY)}"
    return linked
