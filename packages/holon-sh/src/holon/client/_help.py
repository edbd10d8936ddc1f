"""What `help()`, `inspect.signature` and a notebook show of a dependency and its tools."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import reduce
from inspect import Parameter, Signature, isroutine, signature
from operator import or_
from types import GenericAlias
from typing import Any, Literal

from holon.client._catalog import ToolSpec
from holon.client._check.parameters import follow, parameters_of, parts_of
from holon.client._results import ToolSuccess

_TYPES = {
    "string": str,
    "integer": int,
    "number": float,
    "boolean": bool,
    "null": type(None),
    "object": dict[str, Any],
}
_DEPTH = 4


class _Omitted:
    """The default of an argument that may be left out, shown as in the generated module."""

    def __repr__(self) -> str:
        return "..."


def own_doc(write: Callable[[Any], str]) -> Any:
    """A `__doc__` for each instance, written when it is asked for."""
    return property(write)


def overview(members: Iterable[tuple[str, Any]]) -> str:
    """Each member's signature, and the first line of its docstring."""
    entries = []
    for name, member in members:
        if isroutine(member):
            summary = (member.__doc__ or "").strip().partition("\n")[0]
            entries.append(f"{name}{signature(member)}\n    {summary}")
        else:
            entries.append(f"{name}: {member!r}")
    return "\n".join(entries)


def signature_of(tool: ToolSpec) -> Signature:
    """The keyword form, with each type as near as Python's built-in ones come."""
    schema = None
    # A schema that is no good leaves the arguments unknown, as it leaves them unchecked.
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        schema = json.loads(tool.input_schema or "true")
        return _signature(tool, schema)
    return _signature(tool, None)


def _signature(tool: ToolSpec, schema: Any) -> Signature:
    declared = parameters_of(schema)
    fields: dict[str, Any] = {}
    for part, _ in parts_of(schema):
        fields = {**part.get("properties", {}), **fields}
    keywords = {wire: keyword for keyword, wire in tool.renamed.items()}
    arguments = []
    has_more = declared.takes_extras or bool(declared.patterns)
    for name in sorted(declared.names, key=lambda name: name not in declared.required):
        field = fields[name] if isinstance(fields.get(name), dict) else {}
        default = Parameter.empty if name in declared.required else field.get("default", _Omitted())
        kind, hint = Parameter.KEYWORD_ONLY, _annotation(field, schema, _DEPTH)
        try:
            arguments.append(
                Parameter(keywords.get(name, name), kind, default=default, annotation=hint)
            )
        except ValueError:  # It has no Python name, so it can only be passed with `**`.
            has_more = True
    taken = {argument.name for argument in arguments}
    options = Parameter(_unused("options", taken), Parameter.POSITIONAL_ONLY, default=None)
    if has_more:
        arguments.append(Parameter(_unused("arguments", taken), Parameter.VAR_KEYWORD))
    output = json.loads(tool.output_schema or "null") if schema is not None else True
    returns = ToolSuccess if output is None else _annotation(output, output, _DEPTH)
    return Signature([options, *arguments], return_annotation=returns)


def _unused(name: str, taken: set[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def _annotation(schema: Any, root: Any, depth: int) -> Any:
    if not isinstance(schema, dict) or depth == 0:
        return Any
    values = [schema["const"]] if "const" in schema else schema.get("enum", [])
    kinds = schema.get("type", [])
    if "$ref" in schema:
        choices = [_annotation(follow(schema["$ref"], root), root, depth - 1)]
    elif values and all(value is None or isinstance(value, str | int) for value in values):
        choices = [Literal[tuple(values)]]
    elif kinds:
        choices = [
            GenericAlias(list, _annotation(schema.get("items"), root, depth - 1))
            if kind == "array"
            else _TYPES.get(kind, Any)
            for kind in ([kinds] if isinstance(kinds, str) else kinds)
        ]
    else:
        branches = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf", [])[:1]
        choices = [_annotation(branch, root, depth - 1) for branch in branches]
    if not choices or Any in choices:
        return Any
    return reduce(or_, [*choices, None] if schema.get("nullable") is True else choices)
