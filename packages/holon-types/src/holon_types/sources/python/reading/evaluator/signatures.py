"""The signature of a callable, as `inspect.signature` would give it."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .definitions import parameters_of
from .values import (
    MISSING,
    Bound,
    Either,
    External,
    Function,
    Gap,
    Instance,
    Maybe,
    Names,
    Native,
    Place,
    Record,
    Unknown,
    Value,
    describe,
    likeliest,
    name_of,
    origin_of,
)

if TYPE_CHECKING:
    from .machine import Machine

EMPTY = External("inspect.Parameter.empty")
_REPLACEMENTS = {"__code__", "__defaults__", "__kwdefaults__"}
_KINDS = "inspect.Parameter."


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    annotation: Value
    default: Value
    place: Place


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Parameter, ...]
    returns: Value
    place: Place
    marks: tuple[Value, ...] = ()
    doubt: Gap | None = None
    """Set if it varies; this is then its likeliest form."""


def signature_of(machine: Machine, callee: Value, depth: int = 0) -> Signature | None:
    callee = likeliest(callee)
    attributes = callee.attributes if isinstance(callee, Function | Instance | Bound) else None
    if attributes is None or depth > 30:
        return None
    marks = callee.marks if isinstance(callee, Function) else ()
    if (declared := likeliest(attributes.get("__signature__"))) is not None:
        found = _from_record(machine, declared)
        if found and isinstance(attributes["__signature__"], Either):
            found = dataclasses.replace(
                found, doubt=_varies(declared, origin_of(attributes["__signature__"]))
            )
    elif "__wrapped__" in attributes:
        found = signature_of(machine, attributes["__wrapped__"], depth + 1)
    elif isinstance(callee, Instance):
        found = signature_of(machine, machine.attribute(callee, "__call__"), depth + 1)
    elif isinstance(callee, Bound):
        found = signature_of(machine, callee.function, depth + 1)
        found = found and _without_bound(found, callee)
    else:
        found = _as_written(callee)
    return found and dataclasses.replace(found, marks=(*found.marks, *marks))


def _as_written(function: Function) -> Signature | None:
    spec, hints = function.node.args, likeliest(function.attributes.get("__annotations__"))
    if not isinstance(hints, dict) or function.attributes.keys() & _REPLACEMENTS:
        return None
    if unknown := next((key for key in hints if isinstance(key, Unknown)), None):
        hints = {arg.arg: unknown for arg in parameters_of(spec)} | hints
    kinds: dict[object, str] = {
        **dict.fromkeys(spec.posonlyargs, "POSITIONAL_ONLY"),
        **dict.fromkeys(spec.kwonlyargs, "KEYWORD_ONLY"),
        spec.vararg: "VAR_POSITIONAL",
        spec.kwarg: "VAR_KEYWORD",
    }
    parameters = tuple(
        Parameter(
            arg.arg,
            kinds.get(arg, "POSITIONAL_OR_KEYWORD"),
            _unwrapped(hints.get(arg.arg, MISSING)),
            function.defaults.get(arg.arg, MISSING),
            Place(function.place.file, arg.lineno),
        )
        for arg in parameters_of(spec)
    )
    return Signature(parameters, _unwrapped(hints.get("return", MISSING)), function.place)


def _without_bound(signature: Signature, bound: Bound) -> Signature:
    parameters = list(signature.parameters)
    for _ in bound.args:
        if parameters and parameters[0].kind.startswith("POSITIONAL"):
            del parameters[0]
    rest = (
        dataclasses.replace(p, default=bound.keywords.get(p.name, p.default)) for p in parameters
    )
    return dataclasses.replace(signature, parameters=tuple(rest))


def inspect_signature(machine: Machine, args: list[Value], keywords: Names) -> Value:
    signature = signature_of(machine, args[0]) if args else None
    if signature is None:
        return Unknown("inspect.signature(...)")
    parameters = [
        _parameter(
            p.place, p.name, External(_KINDS + p.kind), _shown(p.default), _shown(p.annotation)
        )
        for p in signature.parameters
    ]
    return _signature(machine, signature.place, parameters, _shown(signature.returns))


def new_signature(machine: Machine, args: list[Value], keywords: Names) -> Value:
    parameters = args[0] if args else keywords.get("parameters", [])
    return _signature(machine, machine.place, parameters, keywords.get("return_annotation", EMPTY))


def new_parameter(machine: Machine, args: list[Value], keywords: Names) -> Value:
    given = dict(zip(("name", "kind"), args, strict=False)) | keywords
    rest = (given.get(key, EMPTY) for key in ("name", "kind", "default", "annotation"))
    return _parameter(machine.place, *rest)


def _parameter(place: Place, *values: Value) -> Record:
    fields = dict(zip(("name", "kind", "default", "annotation"), values, strict=True))

    def replace(args: list[Value], keywords: Names) -> Record:
        return _parameter(place, *(keywords.get(key, value) for key, value in fields.items()))

    kinds = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY", "VAR_POSITIONAL")
    constants = {name: External(_KINDS + name) for name in (*kinds, "VAR_KEYWORD", "empty")}
    return Record("inspect.Parameter", place, (), fields | constants | {"replace": Native(replace)})


def _signature(machine: Machine, place: Place, parameters: Value, returns: Value) -> Record:
    by_name = {
        machine.attribute(parameter, "name"): machine.branches.maybe(parameter, conditions)
        for conditions, parameter in machine.items(parameters)
        if isinstance(machine.attribute(parameter, "name"), str | Unknown)
    }

    def replace(args: list[Value], keywords: Names) -> Record:
        new = keywords.get("parameters", list(by_name.values()))
        return _signature(machine, place, new, keywords.get("return_annotation", returns))

    fields = {"parameters": by_name, "return_annotation": returns, "empty": EMPTY}
    return Record(
        "inspect.Signature", machine.place, (place,), fields | {"replace": Native(replace)}
    )


def _from_record(machine: Machine, record: Value) -> Signature | None:
    if name_of(record) != "inspect.Signature" or not isinstance(record, Record):
        return None
    parameters, depends_on = [], ""
    for conditions, name in machine.items(record.attributes["parameters"]):
        parameter = likeliest(record.attributes["parameters"].get(name))
        if not isinstance(name, str) or not isinstance(parameter, Record):
            return None
        fields = parameter.attributes
        default = _hidden(fields["default"])
        depends_on = depends_on or describe(conditions)
        if any(c.likely is False for c in conditions):
            continue
        if default is MISSING and not all(c.likely for c in conditions):
            default = Unknown(depends_on)
        kind = origin_of(fields["kind"]).removeprefix(_KINDS)
        annotation = _hidden(fields["annotation"])
        parameters.append(Parameter(name, kind, annotation, default, parameter.place))
    returns = _hidden(record.attributes["return_annotation"])
    doubt = _varies(record, depends_on) if depends_on else None
    return Signature(tuple(parameters), returns, record.args[0], (), doubt)


def _varies(record: Record, cause: str) -> Gap:
    text = f"the signature made here depends on {cause}; tools that have it get the usual one"
    return Gap(record.place, text)


def _unwrapped(value: Value) -> Value:
    return value.value if isinstance(value, Maybe) else value


def _shown(value: Value) -> Value:
    return EMPTY if value is MISSING else value


def _hidden(value: Value) -> Value:
    return MISSING if value == EMPTY else value
