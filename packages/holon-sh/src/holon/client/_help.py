"""What `help()`, `inspect.signature` and a notebook show of a dependency and its tools."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from inspect import Parameter, Signature, isroutine, signature
from operator import or_
from types import GenericAlias
from typing import Any, Literal, NotRequired

from pydantic_core import MISSING
from typing_extensions import TypedDict

from holon._schema.spelling import identifier, unused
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
_DEPTH = 8


@dataclass(frozen=True)
class Argument:
    name: str
    schema: dict[str, Any]
    default: Any
    """`Parameter.empty` if it is required, and `MISSING` if the schema gives no default."""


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


def describe(function: Any, tool: ToolSpec, signature: Signature, doc: str) -> None:
    """Give a tool's function what `inspect`, `typing` and `holon.agents.definition` look for."""
    annotations = {name: each.annotation for name, each in signature.parameters.items()}
    annotations["return"] = signature.return_annotation
    function.__annotations__ = {k: v for k, v in annotations.items() if v is not Parameter.empty}
    function.__signature__, function.__doc__, function.__holon__ = signature, doc, tool


def arguments_of(tool: ToolSpec) -> tuple[Any, list[Argument]]:
    """The input schema and its arguments, the required first. A broken schema is `True`."""
    try:
        schema = json.loads(tool.input_schema or "true")
        declared = parameters_of(schema)
        fields: dict[str, Any] = {}
        for part, _ in parts_of(schema):
            fields = {**(part.get("properties") or {}), **fields}
    except (ValueError, TypeError, AttributeError, RecursionError):
        return True, []
    arguments = []
    for name in sorted(declared.names, key=lambda name: name not in declared.required):
        field = fields[name] if isinstance(fields.get(name), dict) else {}
        default = Parameter.empty if name in declared.required else field.get("default", MISSING)
        arguments.append(Argument(name, field, default))
    return schema, arguments


def signature_of(tool: ToolSpec) -> Signature:
    """The keyword form, with each type as near as Python's built-in ones come."""
    schema, arguments = arguments_of(tool)
    declared, hints = parameters_of(schema), Hints(schema)
    keywords = {wire: keyword for keyword, wire in tool.renamed.items()}
    parameters = []
    has_more = declared.takes_extras or bool(declared.patterns)
    for each in arguments:
        name, hint = keywords.get(each.name, each.name), hints.of(each.schema)
        try:
            kind = Parameter.KEYWORD_ONLY
            parameters.append(Parameter(name, kind, default=each.default, annotation=hint))
        except ValueError:  # It has no Python name, so it can only be passed with `**`.
            has_more = True
    taken = {parameter.name for parameter in parameters}
    options = Parameter(unused("options", taken, "_"), Parameter.POSITIONAL_ONLY, default=None)
    if has_more:
        parameters.append(Parameter(unused("arguments", taken, "_"), Parameter.VAR_KEYWORD))
    output = json.loads(tool.output_schema or "null")
    returns = ToolSuccess if output is None else Hints(output).of(output)
    return Signature([options, *parameters], return_annotation=returns)


class Hints:
    """Python's types for the parts of one schema. With `nested`, an object is a `TypedDict`."""

    def __init__(self, root: Any, *, nested: bool = False) -> None:
        self._root = root
        self._nested = nested
        self._known: dict[tuple[int, int], Any] = {}

    def of(self, schema: Any, name: str = "", depth: int = _DEPTH) -> Any:
        if not isinstance(schema, dict) or depth == 0:
            return Any
        key = (id(schema), depth)
        if key not in self._known:
            try:
                choices = self._choices(schema, name, depth - 1)
            except (TypeError, AttributeError):  # This part is broken.
                choices = []
            if choices and schema.get("nullable") is True:
                choices.append(None)
            self._known[key] = reduce(or_, choices) if choices and Any not in choices else Any
        return self._known[key]

    def _choices(self, schema: dict[str, Any], name: str, depth: int) -> list[Any]:
        values = [schema["const"]] if "const" in schema else schema.get("enum", [])
        kinds = schema.get("type", [])
        if "$ref" in schema:
            reference = schema["$ref"]
            return [self.of(follow(reference, self._root), reference.rpartition("/")[2], depth)]
        if values and all(value is None or isinstance(value, str | int) for value in values):
            return [Literal[tuple(values)]]
        if kinds:
            kinds = [kinds] if isinstance(kinds, str) else kinds
            return [self._of_kind(kind, schema, name, depth) for kind in kinds]
        branches = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf", [])[:1]
        return [self.of(branch, name, depth) for branch in branches]

    def _of_kind(self, kind: str, schema: dict[str, Any], name: str, depth: int) -> Any:
        if kind == "array":
            return GenericAlias(list, self.of(schema.get("items"), name, depth))
        if kind != "object" or not self._nested or not schema.get("properties"):
            return _TYPES.get(kind, Any)
        fields = {key: self.of(item, key, depth) for key, item in schema["properties"].items()}
        for key in fields.keys() - set(schema.get("required", ())):
            fields[key] = NotRequired[fields[key]]
        return TypedDict(identifier(name), fields)  # type: ignore[operator]
