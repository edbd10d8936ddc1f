"""The signature of a callable, as `inspect.signature` would give it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from .definitions import parameters_of
from .objects import Bound, External, Function, Instance, Native, Record
from .unknowns import Either, Unknown, is_usual, likeliest, origin_of, split, whether
from .values import Arguments, Gap, Place, Value

if TYPE_CHECKING:
    from .machine import Machine

EMPTY = External("inspect.Parameter.empty")
_ORDER = "POSITIONAL_ONLY POSITIONAL_OR_KEYWORD VAR_POSITIONAL KEYWORD_ONLY VAR_KEYWORD"
_KINDS = {name: External(f"inspect.Parameter.{name}") for name in _ORDER.split()}
_REPLACEMENTS = {"__code__", "__defaults__", "__kwdefaults__"}


@dataclass(frozen=True)
class Parameter:
    place: Place
    name: str
    kind: Value
    default: Value
    annotation: Value


@dataclass(frozen=True)
class Signature:
    place: Place
    parameters: tuple[Parameter, ...]
    returns: Value
    marks: Arguments = ()
    doubt: Gap | None = None
    """Set if it varies; this is then its likeliest form."""


def signature_of(machine: Machine, callee: Value, depth: int = 0) -> Signature | None:
    callee = likeliest(callee)
    if not isinstance(callee, Function | Instance | Bound) or depth > 30:
        return None
    if likeliest(declared := callee.attributes.get("__signature__")) is not None:
        found = _from_record(machine, declared)
    elif "__wrapped__" in callee.attributes:
        found = signature_of(machine, callee.attributes["__wrapped__"], depth + 1)
    elif isinstance(callee, Instance):
        found = signature_of(machine, machine.attribute(callee, "__call__"), depth + 1)
    elif isinstance(callee, Bound):
        found = signature_of(machine, callee.function, depth + 1)
        found = found and _without_bound(found, callee)
    else:
        found = _as_written(callee)
    return found and replace(found, marks=(*found.marks, *getattr(callee, "marks", ())))


def _as_written(function: Function) -> Signature | None:
    spec, hints = function.node.args, likeliest(function.attributes.get("__annotations__"))
    if not isinstance(hints, dict) or function.attributes.keys() & _REPLACEMENTS:
        return None
    if unknown := next((key for key in hints if isinstance(key, Unknown)), None):
        hints = {arg.arg: unknown for arg in parameters_of(spec)} | hints
    groups: Any = (spec.posonlyargs, spec.args, [spec.vararg], spec.kwonlyargs, [spec.kwarg])
    parameters = []
    for kind, group in zip(_KINDS.values(), groups, strict=True):
        for arg in filter(None, group):
            default, hint = function.defaults.get(arg.arg, EMPTY), split(hints.get(arg.arg, EMPTY))
            parameters.append(Parameter(function.scope.place(arg), arg.arg, kind, default, hint[1]))
    return Signature(function.place, tuple(parameters), split(hints.get("return", EMPTY))[1])


def _without_bound(signature: Signature, bound: Bound) -> Signature:
    positional = sum(".POSITIONAL" in origin_of(each.kind) for each in signature.parameters)
    rest = signature.parameters[min(len(bound.args), positional) :]
    given = (replace(each, default=bound.keywords.get(each.name, each.default)) for each in rest)
    return replace(signature, parameters=tuple(given))


def inspect_signature(machine: Machine, callee: Value, **options: Value) -> Value:
    if (found := signature_of(machine, callee)) is None:
        return Unknown("inspect.signature(...)")
    parameters = [new_parameter(**vars(each)) for each in found.parameters]
    return new_signature(machine, found.place, parameters, found.returns)


def new_parameter(place: Place, name: Value, kind: Value, **rest: Value) -> Record:
    fields = {"name": name, "kind": kind, "default": EMPTY, "annotation": EMPTY, **rest}
    others = {**_KINDS, "empty": EMPTY, "replace": Native(partial(new_parameter, place, **fields))}
    return Record("inspect.Parameter", place, (), fields | others)


def new_signature(
    machine: Machine, place: Place, parameters: Value = (), return_annotation: Value = EMPTY
) -> Record:
    named = {
        machine.attribute(parameter, "name"): machine.branches.maybe(parameter, conditions)
        for conditions, parameter in machine.items(parameters)
        if isinstance(machine.attribute(parameter, "name"), str | Unknown)
    }
    fields = {"parameters": list(named.values()), "return_annotation": return_annotation}
    fields["replace"] = Native(partial(new_signature, machine, place, **fields))
    fields |= {"parameters": named, "empty": EMPTY}
    return Record("inspect.Signature", machine.place, (place,), fields)


def _from_record(machine: Machine, declared: Value) -> Signature | None:
    if not isinstance(record := likeliest(declared), Record) or record.name != "inspect.Signature":
        return None
    parameters, cause = [], origin_of(declared) if isinstance(declared, Either) else ""
    for conditions, name in machine.items(record.attributes["parameters"]):
        given = likeliest(record.attributes["parameters"].get(name))
        if not isinstance(name, str) or not isinstance(given, Record):
            return None
        kind, default, hint = (given.attributes[key] for key in ("kind", "default", "annotation"))
        cause = cause or (whether(conditions) if conditions else "")
        if default is EMPTY and not all(c.likely for c in conditions):
            default = Unknown(cause)
        if is_usual(conditions):
            parameters.append(Parameter(given.place, name, kind, default, hint))
    text = f"the signature made here depends on {cause}; tools that have it get the usual one"
    returns, doubt = record.attributes["return_annotation"], Gap(record.place, text)
    return Signature(record.args[0], tuple(parameters), returns, (), doubt if cause else None)
