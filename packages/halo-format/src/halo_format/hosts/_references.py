"""Finding `{"$halo": REF}` in a tool's arguments."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from halo_format._errors import InvalidRef

_KEY = "$halo"

Schema = Mapping[str, Any]


def substituted(args: Any, schema: Schema | None, value_of: Callable[[str, bool], Any]) -> Any:
    """The arguments with each reference replaced; the same object if they hold none.

    `value_of` is given the ref, and whether the tool wants text in that place. The schema decides
    that, and where it is silent, whether the model wrote the reference inside a string.

    What comes in is not searched again, so stored data cannot itself pull in other data.

    Raises:
        HaloError: A reference is malformed, or `value_of` raised it.
    """

    def visit(value: Any, path: tuple[str | int, ...]) -> Any:
        reference = _written_as_text(value) if isinstance(value, str) else value
        if isinstance(reference, Mapping) and _KEY in reference:
            types = _types_at(schema or {}, path)
            takes_only_text = "string" in types and types.isdisjoint(("object", "array"))
            return value_of(_ref(reference), takes_only_text if types else isinstance(value, str))
        if isinstance(value, Mapping):
            fields = {key: visit(field, (*path, key)) for key, field in value.items()}
            return value if all(fields[key] is value[key] for key in value) else fields
        if isinstance(value, list):
            items = [visit(item, (*path, at)) for at, item in enumerate(value)]
            is_same = all(new is old for new, old in zip(items, value, strict=True))
            return value if is_same else items
        return value

    return visit(args, ())


def _written_as_text(text: str) -> Mapping[str, Any] | None:
    """Where a schema demands a string, a model writes the reference inside one."""
    if _KEY not in text[:16]:
        return None
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and value.keys() == {_KEY} else None


def _ref(reference: Mapping[str, Any]) -> str:
    ref = reference[_KEY]
    if len(reference) > 1 or not isinstance(ref, str):
        raise InvalidRef(f'A reference has one key, which holds a ref: {{"{_KEY}": "m1.body"}}')
    return ref


def _types_at(root: Schema, path: tuple[str | int, ...]) -> set[str]:
    """The types that a schema names for one place in the arguments."""
    schemas = list(_alternatives([root], root))
    for step in path:
        schemas = list(_alternatives([_member(schema, step) for schema in schemas], root))
    named = [schema["type"] for schema in schemas if "type" in schema]
    return {str(name) for each in named for name in (each if isinstance(each, list) else [each])}


def _member(schema: Schema, step: str | int) -> Any:
    if isinstance(step, int):
        return schema.get("items")
    return _get(schema.get("properties"), step) or schema.get("additionalProperties")


def _alternatives(pending: list[Any], root: Schema) -> Iterator[Schema]:
    """These schemas, and those that they refer to or are made of."""
    seen: set[int] = set()
    while pending:
        schema = pending.pop()
        if not isinstance(schema, Mapping) or id(schema) in seen:
            continue
        seen.add(id(schema))
        yield schema
        for keyword in ("anyOf", "oneOf", "allOf"):
            pending += parts if isinstance(parts := schema.get(keyword), list) else []
        if str(schema.get("$ref")).startswith("#"):
            target: Any = root
            for key in schema["$ref"].split("/")[1:]:
                target = _get(target, key)
            pending.append(target)


def _get(container: Any, key: str) -> Any:
    return container.get(key) if isinstance(container, Mapping) else None
