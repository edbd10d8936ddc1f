"""Comparing what two JSON Schemas say of a tool's arguments, wherever they keep their parts."""

from holon.client._check.parameters import follow


def arguments_in(schema):
    """The required names, and each property less titles, with references followed five deep."""
    properties = _spelled_out(schema.get("properties", {}), schema, 5)
    return set(schema.get("required", ())), properties


def _spelled_out(part, root, depth):
    if isinstance(part, list):
        return [_spelled_out(item, root, depth) for item in part]
    if not isinstance(part, dict):
        return part
    if isinstance(part.get("$ref"), str):
        rest = {key: value for key, value in part.items() if key != "$ref"}
        return _spelled_out(follow(part["$ref"], root) | rest, root, depth - 1) if depth else "..."
    return {
        key: _spelled_out(value, root, depth)
        for key, value in part.items()
        if not (key == "title" and isinstance(value, str))
    }
