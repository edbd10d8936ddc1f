"""Widening a tool's output schema so that it also admits a map."""

from typing import Any

from halo_format.hosts._results import MAP_FIELD

_MAP_SCHEMA = {
    "type": "object",
    "properties": {MAP_FIELD: {"type": "string"}},
    "required": [MAP_FIELD],
    "additionalProperties": False,
}
_KEPT_AT_ROOT = ("$schema", "$id", "$defs", "definitions")
_HOLD_DATA = ("const", "enum", "default", "examples")
_HOLD_NAMED_SCHEMAS = (
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
    "$defs",
    "definitions",
)


def admitting_maps(schema: dict[str, Any]) -> dict[str, Any]:
    """A schema that accepts what this one accepts, a map, and nothing else."""
    own_id = schema.get("$id")
    moved = _with_moved_refs(schema, own_id.rstrip("#") if isinstance(own_id, str) else "")
    root = {key: moved.pop(key) for key in _KEPT_AT_ROOT if key in moved}
    # Protocol versions before 2026 demand this of the root.
    if schema.get("type") == "object":
        root["type"] = "object"
    return {**root, "anyOf": [moved, _MAP_SCHEMA]}


def _with_moved_refs(schema: dict[str, Any], root_id: str) -> dict[str, Any]:
    def visit(node: Any) -> Any:
        if isinstance(node, list):
            return [visit(item) for item in node]
        # Pointers below another `$id` start there, so the move leaves them right.
        if isinstance(node, dict) and str(node.get("$id", "#")).startswith("#"):
            return _with_moved_refs(node, root_id)
        return node

    moved = {}
    for key, value in schema.items():
        if key == "$ref" and isinstance(value, str):
            value = _moved_ref(value, root_id)
        elif key in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            value = {name: visit(child) for name, child in value.items()}
        elif key not in _HOLD_DATA:
            value = visit(value)
        moved[key] = value
    return moved


def _moved_ref(ref: str, root_id: str) -> str:
    base, _, pointer = ref.partition("#")
    is_anchor = bool(pointer) and not pointer.startswith("/")
    if base not in ("", root_id) or is_anchor or pointer.startswith(("/$defs/", "/definitions/")):
        return ref
    return f"{base}#/anyOf/0{pointer}"
