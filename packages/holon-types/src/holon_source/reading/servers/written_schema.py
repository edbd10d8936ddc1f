"""A schema that the source holds as a dict, as JSON. A part that can't be known is loosened."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ..evaluator.data import NotPlain
from ..evaluator.machine import Machine
from ..evaluator.unknowns import Either, Maybe, Unknown, is_usual, likeliest, origin_of, split
from ..evaluator.values import Value
from ..schemas import fields

_MAPS = {"properties", "$defs", "definitions", "patternProperties", "dependentSchemas"}
_SCHEMAS = {"items", "additionalProperties", "propertyNames", "contains"}
_LISTS = {"allOf", "anyOf", "oneOf", "prefixItems", "items"}
INFORMATIVE = {"description", "title", "default", "examples"}


class SchemaReader:
    def __init__(self, machine: Machine, report: Callable[[str], None]) -> None:
        self._machine, self._report = machine, report
        self.is_whole = True
        """Cleared when a part that demands something of a value is lost."""

    def read(self, value: Value, path: str, depth: int = 0) -> Any:
        self._machine.budget.spend()
        value = self._settled(value)
        if isinstance(likeliest(value), dict) and _has_default(value, depth):
            self._report(f"{path} depends on {origin_of(value)}, so the likeliest one is used")
            value = likeliest(value)
        if isinstance(value, bool):
            return value
        if not isinstance(value, dict) or depth > 60:
            self._report(f"{path} depends on {origin_of(value)}, so any value is accepted there")
            self.is_whole = False
            return {}
        schema: dict[str, Any] = {}
        for key, entry in value.items():
            entry = self._settled(entry)
            try:
                if not isinstance(key, str):
                    raise NotPlain(key)
                schema[key] = self._keyword(key, entry, path, depth + 1)
            except NotPlain as error:
                name = key if isinstance(key, str) else "a keyword"
                self._report(f"{name} in {path} depends on {error.origin}, so it is left out")
                self.is_whole &= key in INFORMATIVE
        properties = likeliest(value.get("properties", {}))
        if not isinstance(properties, dict) or not all(isinstance(k, str) for k in properties):
            schema["additionalProperties"], self.is_whole = True, False
        return schema

    def _keyword(self, key: str, value: Value, path: str, depth: int) -> Any:
        if key in _MAPS and isinstance(entries := likeliest(value), dict):
            if unknown := [name for name in entries if not isinstance(name, str)]:
                self._report(f"{key} in {path} that come from {origin_of(unknown[0])} are missing")
            settled = {n: self._settled(e) for n, e in entries.items() if isinstance(n, str)}
            if varying := [name for name, entry in settled.items() if isinstance(entry, Maybe)]:
                self._report(f"settings decide whether {path} has {varying[0]}; it is included")
            return {n: self.read(split(e)[1], f"{path}.{n}", depth) for n, e in settled.items()}
        if key in _LISTS and isinstance(value, list | tuple):
            return [self.read(each, path, depth) for each in value]
        if key in _SCHEMAS:
            return self.read(value, path, depth)
        if key == "required" and isinstance(value, list | tuple):
            names = [self._settled(name) for name in value]
            if unsure := [name for name in names if not isinstance(name, str)]:
                self._report(f"some of what {path} requires depends on settings, and is optional")
            return _as_json(fields.exactly([name for name in names if name not in unsure]))
        if key in INFORMATIVE:
            if sketch := getattr(likeliest(value), "sketch", None):
                cause = origin_of(value)
                self._report(f"the {key} of {path} depends on {cause}; that part reads '...'")
                return sketch
            return _as_json(fields.usually(value))
        return _as_json(fields.exactly(value))

    def _settled(self, value: Value) -> Value:
        branches = self._machine.branches
        if isinstance(value, Maybe) and all(c in branches.active for c in value.conditions):
            value = value.value
        return branches.narrow(value)


def _has_default(value: Value, depth: int) -> bool:
    """Whether to take the likeliest of several schemas. At the top there is no looser choice."""
    if not isinstance(value, Either):
        return False
    others = (conditions for conditions, _ in value.options[1:])
    return depth == 0 or not any(map(is_usual, others))


def _as_json(data: Any) -> Any:
    if isinstance(data, dict):
        return {str(key): _as_json(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_as_json(item) for item in data]
    if isinstance(data, str | int | None) or (isinstance(data, float) and math.isfinite(data)):
        return data
    raise NotPlain(Unknown("a value that is not JSON"))
