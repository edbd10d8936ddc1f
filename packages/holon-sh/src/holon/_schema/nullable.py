"""OpenAPI 3.0's `"nullable": true`, which servers made from an OpenAPI document still publish."""

from typing import Any

SCHEMAS_BY_NAME = {
    "$defs",
    "definitions",
    "dependencies",
    "dependentSchemas",
    "patternProperties",
    "properties",
}
_OBJECTS = {*SCHEMAS_BY_NAME, "additionalProperties", "items"}
DATA_KEYWORDS = {"const", "default", "enum", "example", "examples"}
# The keywords that can refuse a null. The others stay in place, where a `$ref` may point at them.
_OF_ANY_TYPE = ("type", "enum", "const", "$ref", "allOf", "anyOf", "oneOf", "not")


def allow_nulls(schema: Any) -> Any:
    """A copy of the schema that says in JSON Schema's own terms where null is allowed."""
    if isinstance(schema, list):
        return [allow_nulls(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    copy: dict[str, Any] = {}
    for keyword, value in schema.items():
        if value == [] and keyword in _OBJECTS:  # As PHP writes an empty object.
            copy[keyword] = {}
        elif keyword in SCHEMAS_BY_NAME and isinstance(value, dict):
            is_schema = keyword != "dependencies"
            copy[keyword] = {
                name: {} if is_schema and item == [] else allow_nulls(item)
                for name, item in value.items()
            }
        else:
            copy[keyword] = value if keyword in DATA_KEYWORDS else allow_nulls(value)
    if copy.get("nullable") is True:
        limits = {keyword: copy.pop(keyword) for keyword in _OF_ANY_TYPE if keyword in copy}
        copy["anyOf"] = [limits, {"type": "null"}]
    return copy
