"""A cautious schema from samples: open objects, no enums or bounds, and none of their values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from holon_types.contract import JsonObject
from holon_types.schema import allows_kind, kind_of

_MAX_FIELDS = 200
_FIELD_NAME = re.compile(r"[@$#_]*[^\W\d][\w .:@$-]{0,63}")
# Keys that are themselves data: ids, dates, hashes, e-mail addresses, file and host names.
_DATA = re.compile(
    r"""
    \d{3,}$ | \d{5,} | \d\d-\d\d | ^[A-Z]+-\d+$ | (\d+[A-Za-z]+){3}
    | ^[A-Z]\d[A-Z\d]{3,}$ | ^[a-z]+_(?=(?:[a-z\d]*[A-Z]){4})(?=.*[a-z])[A-Za-z\d]{12,}$
    | \w@(?!odata\.)[\w-]+\.\w | \.(com|org|net|io|py|js|md|txt|json)$
    """,
    re.VERBOSE,
)
_NAME_WITH_DIGITS = re.compile(
    r"(sha|md|iso|rfc|utf|base|crc|int|uint|float|p)[_-]?\d+$", re.IGNORECASE
)


def infer(values: Sequence[Any]) -> JsonObject:
    """A schema that all the values fit. With none but null to go by, it allows anything."""
    options: list[JsonObject] = []
    if any(isinstance(value, str) for value in values):
        options.append({"type": "string"})
    # A price or a mean that happens to be whole in every sample must not become an integer.
    if any(type(value) in (int, float) for value in values):
        options.append({"type": "number"})
    if any(isinstance(value, bool) for value in values):
        options.append({"type": "boolean"})
    if arrays := [value for value in values if isinstance(value, list)]:
        items = infer([item for array in arrays for item in array])
        options.append({"type": "array", **({"items": items} if items else {})})
    if objects := [value for value in values if isinstance(value, dict)]:
        options.append(_object(objects))
    if options and any(value is None for value in values):
        options.append({"type": "null"})
    schema = {keyword: value for option in options for keyword, value in option.items()}
    return schema | {"type": [option["type"] for option in options]} if options[1:] else schema


def widen(schema: Any, values: Sequence[Any]) -> Any:
    """The schema, loosened to fit more values. What a person added to it stays."""
    if not isinstance(schema, dict) or "type" not in schema:
        return schema
    kinds = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    fresh = infer([value for value in values if not allows_kind(kinds, kind_of(value))])
    added = fresh.get("type", ["null"] if None in values else [])
    every = list(dict.fromkeys([*kinds, *([added] if isinstance(added, str) else added)]))
    wider = fresh | schema | {"type": every if every[1:] else every[0]}
    if "array" in kinds:
        wider |= _widened(schema, "items", [x for v in values if isinstance(v, list) for x in v])
    if "object" in kinds and (objects := [value for value in values if isinstance(value, dict)]):
        wider |= _widened_object(schema, objects)
    return wider


def _widened(schema: JsonObject, key: str, values: Sequence[Any]) -> JsonObject:
    if not values:
        return {}
    return {key: widen(schema[key], values) if key in schema else infer(values)}


def _widened_object(schema: JsonObject, objects: Sequence[JsonObject]) -> JsonObject:
    by_key = _by_key(objects)
    if "properties" not in schema:
        if "additionalProperties" in schema:
            return _widened(
                schema, "additionalProperties", [x for xs in by_key.values() for x in xs]
            )
        return {
            key: part for key, part in _object(objects).items() if key not in ("type", "required")
        }
    properties = dict(schema["properties"])
    for key, values in by_key.items():
        if key in properties or _is_field_name(key):
            properties |= _widened(properties, key, values)
    required = [
        key for key in schema.get("required", ()) if len(by_key.get(key, ())) == len(objects)
    ]
    return {"properties": properties, **({"required": required} if "required" in schema else {})}


def _by_key(objects: Sequence[JsonObject]) -> dict[str, list[Any]]:
    by_key: dict[str, list[Any]] = {}
    for key, value in (item for object_ in objects for item in object_.items()):
        by_key.setdefault(key, []).append(value)
    return by_key


def _object(objects: Sequence[JsonObject]) -> JsonObject:
    by_key = _by_key(objects)
    fields = {key: values for key, values in by_key.items() if _is_field_name(key)}
    if 2 * len(fields) <= len(by_key) or _is_map(by_key, len(objects)):
        values = infer([value for values in by_key.values() for value in values])
        return {"type": "object", **({"additionalProperties": values} if values else {})}
    required = sorted(key for key, values in fields.items() if len(values) == len(objects))
    return {
        "type": "object",
        "properties": {key: infer(values) for key, values in fields.items()},
        **({"required": required} if required else {}),
    }


def _is_field_name(key: str) -> bool:
    return bool(
        _FIELD_NAME.fullmatch(key) and (not _DATA.search(key) or _NAME_WITH_DIGITS.search(key))
    )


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
