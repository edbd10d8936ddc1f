"""A cautious schema from samples: open objects, no enums or bounds, and none of their values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from holon_types.commands.learn.names import IntegerNames, is_field_name
from holon_types.model.contract import JsonObject
from holon_types.model.schema import allows_kind, kind_of

_MAX_FIELDS = 200


def infer(values: Sequence[Any], integer_arguments: Iterable[str] = ()) -> JsonObject:
    """A schema that all the values fit. With none but null to go by, it allows anything."""
    return _infer(values, _Place(IntegerNames(integer_arguments)))


def widen(schema: Any, values: Sequence[Any], integer_arguments: Iterable[str] = ()) -> Any:
    """The schema, loosened to fit more values. What a person added to it stays."""
    return _widen(schema, values, _Place(IntegerNames(integer_arguments)))


@dataclass(frozen=True)
class _Place:
    """Where in the schema some values are."""

    integer_names: IntegerNames
    pointer: str = "#"
    keys: tuple[str, ...] = ()
    """The key that they are under, or each key of a map."""
    in_list: bool = False

    @property
    def is_integer(self) -> bool:
        """Whether its name says that a whole number is always whole. A price may only seem so."""
        says = [self.integer_names.has(key, of_list=self.in_list) for key in self.keys]
        return bool(says) and all(says)

    def member(self, key: str) -> _Place:
        step = quote(key.replace("~", "~0").replace("/", "~1"), errors="replace")
        return _Place(self.integer_names, f"{self.pointer}/properties/{step}", (key,))

    def items(self) -> _Place:
        return replace(self, pointer=f"{self.pointer}/items", in_list=True)

    def map_values(self, keys: Iterable[str]) -> _Place:
        return _Place(self.integer_names, f"{self.pointer}/additionalProperties", tuple(keys))


def _infer(values: Sequence[Any], place: _Place) -> JsonObject:
    options: list[JsonObject] = []
    if any(isinstance(value, str) for value in values):
        options.append({"type": "string"})
    if numbers := {type(value) for value in values} & {int, float}:
        options.append({"type": "integer" if place.is_integer and numbers == {int} else "number"})
    if any(isinstance(value, bool) for value in values):
        options.append({"type": "boolean"})
    if any(isinstance(value, list) for value in values):
        options.append({"type": "array"} | _widened({}, "items", _items(values), place.items()))
    if objects := [value for value in values if isinstance(value, dict)]:
        options.append(_object(objects, place))
    if options and any(value is None for value in values):
        options.append({"type": "null"})
    schema = {keyword: value for option in options for keyword, value in option.items()}
    return schema | {"type": [option["type"] for option in options]} if options[1:] else schema


def _object(objects: Sequence[JsonObject], place: _Place) -> JsonObject:
    by_key = _by_key(objects)
    names = [key for key in by_key if is_field_name(key)]
    if 2 * len(names) <= len(by_key) or _is_map(by_key, len(objects)):
        every = [value for values in by_key.values() for value in values]
        values = _widened({}, "additionalProperties", every, place.map_values(by_key))
        return {"type": "object"} | values
    branches = [key for key in names if _are_subtrees(by_key[key]) and _is_tree(objects, key)]
    nodes = _with_descendants(objects, branches)
    by_key = _by_key(nodes)
    if all(_are_subtrees(by_key[key]) for key in branches):
        objects = nodes
    else:  # Further down, a branch holds something else.
        branches = []
    fields = {key: values for key, values in _by_key(objects).items() if is_field_name(key)}
    properties = {
        key: _subtrees(values, place) if key in branches else _infer(values, place.member(key))
        for key, values in fields.items()
    }
    required = sorted(key for key, values in fields.items() if len(values) == len(objects))
    return {"type": "object", "properties": properties} | (
        {"required": required} if required else {}
    )


def _is_tree(objects: Sequence[JsonObject], key: str) -> bool:
    """Whether this key makes the objects a tree, as a folder's `children` do."""
    descendants = _with_descendants(objects, [key])[len(objects) :]
    above, below = (set(_by_key(level)) - {key} for level in (objects, descendants))
    if any(key in node for node in descendants):
        return 2 * len(above & below) > len(above | below)
    # Two levels that only look alike may be a team and its members, so a third sign is needed.
    has_leaves = not all(key in node for node in objects)
    return bool(below) and above == below and (key == "children" or has_leaves)


def _are_subtrees(values: Sequence[Any]) -> bool:
    are_lists = all(isinstance(value, list | None) for value in values)
    return are_lists and all(isinstance(item, dict) for item in _items(values))


def _subtrees(values: Sequence[Any], tree: _Place) -> JsonObject:
    return {
        "type": ["array", "null"] if None in values else "array",
        "items": {"$ref": tree.pointer},
    }


def _with_descendants(objects: Sequence[JsonObject], branches: Sequence[str]) -> list[JsonObject]:
    nodes = list(objects)
    for node in nodes:
        children = _items([node.get(key) for key in branches])
        nodes += [child for child in children if isinstance(child, dict)]
    return nodes


def _widen(schema: Any, values: Sequence[Any], place: _Place) -> Any:
    if not isinstance(schema, dict) or "type" not in schema:
        return schema
    kinds = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    fresh = _infer([value for value in values if not allows_kind(kinds, kind_of(value))], place)
    added = fresh.get("type", ["null"] if None in values else [])
    every = list(dict.fromkeys([*kinds, *([added] if isinstance(added, str) else added)]))
    every = [kind for kind in every if kind != "integer" or "number" not in every]
    wider = fresh | schema | {"type": every if every[1:] else every[0]}
    if "array" in kinds:
        wider |= _widened(schema, "items", _items(values), place.items())
    if "object" in kinds and (objects := [value for value in values if isinstance(value, dict)]):
        wider |= _widened_object(schema, objects, place)
    return wider


def _widened(schema: JsonObject, key: str, values: Sequence[Any], place: _Place) -> JsonObject:
    if not values:
        return {}
    return {key: _widen(schema[key], values, place) if key in schema else _infer(values, place)}


def _widened_object(schema: JsonObject, objects: Sequence[JsonObject], place: _Place) -> JsonObject:
    if "properties" not in schema:
        if "additionalProperties" in schema:
            values = [value for object_ in objects for value in object_.values()]
            return _widened(
                schema, "additionalProperties", values, place.map_values(_by_key(objects))
            )
        fresh = _object(objects, place)
        return {key: part for key, part in fresh.items() if key not in ("type", "required")}
    properties = dict(schema["properties"])
    branches = [
        key
        for key, part in properties.items()
        if isinstance(part, dict) and part.get("items") == {"$ref": place.pointer}
    ]
    objects = _with_descendants(objects, branches)
    by_key = _by_key(objects)
    for key, values in by_key.items():
        if key in properties or is_field_name(key):
            properties |= _widened(properties, key, values, place.member(key))
        if key in branches and not all(isinstance(item, dict) for item in _items(values)):
            properties[key] = properties[key] | {"items": {}}  # It is no tree after all.
    required = [
        key for key in schema.get("required", ()) if len(by_key.get(key, ())) == len(objects)
    ]
    return {"properties": properties, **({"required": required} if "required" in schema else {})}


def _items(values: Sequence[Any]) -> list[Any]:
    return [item for value in values if isinstance(value, list) for item in value]


def _by_key(objects: Sequence[JsonObject]) -> dict[str, list[Any]]:
    by_key: dict[str, list[Any]] = {}
    for key, value in (item for object_ in objects for item in object_.items()):
        by_key.setdefault(key, []).append(value)
    return by_key


def _is_map(by_key: dict[str, list[Any]], samples: int) -> bool:
    """Whether the keys are data although each could be a name, as users' names could."""
    if len(by_key) > _MAX_FIELDS:
        return True
    values = [value for values in by_key.values() for value in values]
    outlines = {frozenset(value) if isinstance(value, dict) else type(value) for value in values}
    if len(outlines) > 1:
        return False
    never_repeats = samples > 1 and len(values) == len(by_key) > samples + 1
    return never_repeats or (len(by_key) >= 8 and isinstance(values[0], dict))
