"""Which top-level arguments an input schema declares."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote


@dataclass(frozen=True)
class Parameters:
    names: tuple[str, ...] = ()
    required: frozenset[str] = frozenset()
    patterns: tuple[str, ...] = ()
    takes_extras: bool = False

    def accepts(self, name: object) -> bool:
        if self.takes_extras or name in self.names:
            return True
        return isinstance(name, str) and any(_may_match(p, name) for p in self.patterns)


UNKNOWN = Parameters(takes_extras=True)


def parameters_of(schema: Any) -> Parameters:
    """Read a valid schema. Unlike JSON Schema itself, silence about extras means none."""
    if not isinstance(schema, dict):
        return UNKNOWN
    names: list[str] = []
    required: set[str] = set()
    patterns: list[str] = []
    takes_extras = False
    for part, always in parts_of(schema):
        names += [*part.get("properties", ()), *part.get("required", ())]
        patterns += part.get("patternProperties", ())
        if always:
            required.update(part.get("required", ()))
        takes_extras |= any(
            part.get(keyword, False) is not False
            for keyword in ("additionalProperties", "unevaluatedProperties")
        )
    return Parameters(
        tuple(dict.fromkeys(names)), frozenset(required), tuple(patterns), takes_extras
    )


def parts_of(schema: Any) -> Iterator[tuple[dict[str, Any], bool]]:
    """Each schema that applies to the arguments object itself, and whether it always does."""
    return _parts(schema, schema, True, set())


def _parts(
    part: Any, root: Any, always: bool, seen: set[int]
) -> Iterator[tuple[dict[str, Any], bool]]:
    if not isinstance(part, dict) or id(part) in seen:
        return
    seen.add(id(part))
    yield part, always
    certain = list(part.get("allOf", ()))
    certain += [follow(part[key], root) for key in ("$ref", "$dynamicRef") if key in part]
    possible = [*part.get("anyOf", ()), *part.get("oneOf", ())]
    possible += [part.get(keyword) for keyword in ("if", "then", "else")]
    for keyword in ("dependentSchemas", "dependencies"):
        if isinstance(part.get(keyword), dict):
            possible += part[keyword].values()
    for child in certain:
        yield from _parts(child, root, always, seen)
    for child in possible:
        yield from _parts(child, root, False, seen)


def follow(reference: str, root: Any) -> Any:
    if reference == "#":
        return root
    if reference.startswith("#/"):
        try:
            node = root
            for step in unquote(reference).split("/")[1:]:
                key = step.replace("~1", "/").replace("~0", "~")
                node = node[int(key) if isinstance(node, list) else key]
            return node
        except (LookupError, TypeError, ValueError):
            pass
    # An anchor or an `$id` could declare anything, so the validator alone decides.
    return {"additionalProperties": True}


def _may_match(pattern: str, name: str) -> bool:
    try:
        return re.search(pattern, name) is not None
    except re.error:
        return True
