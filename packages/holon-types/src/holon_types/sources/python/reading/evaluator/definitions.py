"""Defining functions, classes and type aliases, and applying decorators."""

from __future__ import annotations

import ast
import dataclasses
from typing import TYPE_CHECKING, Any

from .values import (
    MISSING,
    Applied,
    Bound,
    Class,
    Deferred,
    External,
    Function,
    Member,
    Names,
    Place,
    Record,
    Scope,
    Unknown,
    Value,
    either,
    is_same,
    likeliest,
    name_of,
    options_of,
)

if TYPE_CHECKING:
    from .machine import Machine

ENUMS = ("enum.Enum", "enum.StrEnum", "enum.IntEnum", "enum.Flag", "enum.IntFlag")
_CREATION = ("__call__", "__init__", "__new__")
_FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef


def annotation(machine: Machine, node: ast.expr, scope: Scope) -> Value:
    is_quoted = isinstance(node, ast.Constant) and isinstance(node.value, str)
    if scope.module.defers_annotations or is_quoted:
        return Deferred(node, scope)
    undefined = machine.undefined_names
    value = machine.evaluate(node, scope)
    # From Python 3.14 on, an annotation may name what is defined later.
    return value if machine.undefined_names == undefined else Deferred(node, scope)


def parameters_of(arguments: ast.arguments) -> list[ast.arg]:
    every = [*arguments.posonlyargs, *arguments.args, arguments.vararg]
    return [arg for arg in (*every, *arguments.kwonlyargs, arguments.kwarg) if arg]


def make_function(machine: Machine, node: _FunctionNode | ast.Lambda, scope: Scope) -> Function:
    arguments = node.args
    positional = [*arguments.posonlyargs, *arguments.args]
    given = [
        *zip(
            positional[len(positional) - len(arguments.defaults) :], arguments.defaults, strict=True
        ),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    defaults = {arg.arg: machine.evaluate(value, scope) for arg, value in given if value}
    hints = {arg.arg: arg.annotation for arg in parameters_of(arguments)}
    name, doc = "<lambda>", None
    if not isinstance(node, ast.Lambda):
        name, doc, hints["return"] = node.name, ast.get_docstring(node, clean=False), node.returns
    typed = _with_type_parameters(machine, node, scope)
    annotations = {key: annotation(machine, hint, typed) for key, hint in hints.items() if hint}
    attributes = {
        "__name__": name,
        "__qualname__": f"{scope.owner.name}.{name}" if scope.owner else name,
        "__doc__": doc,
        "__module__": scope.module.name,
        "__annotations__": machine.branches.born(annotations),
    }
    function = Function(node, scope, defaults, attributes)
    machine.defined[node] = function
    return function


def define_function(machine: Machine, node: _FunctionNode, scope: Scope) -> None:
    decorators = [machine.evaluate(each, scope) for each in node.decorator_list]
    _decorate(machine, node, scope, decorators, make_function(machine, node, scope))


def define_class(machine: Machine, node: ast.ClassDef, scope: Scope) -> None:
    decorators = [machine.evaluate(each, scope) for each in node.decorator_list]
    outer = _with_type_parameters(machine, node, scope)
    bases = [likeliest(machine.evaluate(base, outer)) for base in node.bases]
    if outer is not scope:
        bases.append(Applied(External("typing.Generic"), tuple(outer.names.values()), outer))
    cls = new_class(node.name, outer, Place(scope.module.label, node.lineno), bases)
    cls.keywords = {k.arg: machine.evaluate(k.value, scope) for k in node.keywords if k.arg}
    cls.attributes["__doc__"] = ast.get_docstring(node, clean=False)
    machine.execute(node.body, cls.scope)
    meta = cls.keywords.get("metaclass")
    if isinstance(meta, Class) and any(meta.find(name) is not MISSING for name in _CREATION):
        machine.gap(f"the metaclass {meta.name} is not followed; whatever it registers is missing")
    if cls.inherits(*ENUMS):
        make_members(cls)
    for parent in cls.lineage[1:]:
        if isinstance(hook := parent.attributes.get("__init_subclass__"), Function):
            machine.call(hook, cls, keywords=cls.keywords)
            break
    _decorate(machine, node, scope, decorators, cls)


def define_alias(machine: Machine, node: Any, scope: Scope) -> None:
    typed = _with_type_parameters(machine, node, scope)
    parameters = tuple(typed.names.values()) if typed is not scope else ()
    args = (node.name.id, Deferred(node.value, typed))
    alias = Record("typing.TypeAliasType", machine.place, args, {"type_params": parameters})
    machine.bind(node.name, alias, scope)


def new_class(name: str, outer: Scope, place: Place, bases: list[Value]) -> Class:
    cls = Class(name, Scope(outer.module, outer), place, tuple(bases))
    cls.scope.owner = cls
    cls.attributes["__module__"] = outer.module.name
    parents = [base.origin if isinstance(base, Applied) else base for base in bases]
    # Keeping each ancestor's last appearance agrees with Python's order for ordinary diamonds.
    every = [a for p in parents for a in (p.ancestry if isinstance(p, Class) else [p])]
    last = [a for at, a in enumerate(every) if not any(is_same(a, b) for b in every[at + 1 :])]
    cls.ancestry = [cls, *last]
    for parent in parents:
        if isinstance(parent, Class):
            parent.subclasses.append(cls)
    return cls


def make_members(cls: Class) -> None:
    number = 0
    for name, value in list(cls.attributes.items()):
        if name.startswith("_") or isinstance(value, Function | Class):
            continue
        if name_of(value) == "enum.auto":
            value = name.lower() if cls.inherits("enum.StrEnum") else number + 1
            if cls.find("_generate_next_value_") is not MISSING or cls.inherits(*ENUMS[3:]):
                value = Unknown("auto()")
        if cls.find("__new__") is not MISSING:
            value = Unknown(f"{cls.name}.__new__")
        number = value if isinstance(value, int) else number
        twins = (member for member in cls.members.values() if is_same(member.value, value))
        member = next(twins, Member(cls, {"name": name, "value": value}))
        cls.members[name] = cls.attributes[name] = member


def mark(target: Value, decorator: Value) -> Value:
    """Apply a decorator that can't be evaluated, on the assumption that it changes nothing."""
    if isinstance(target, Function):
        return dataclasses.replace(target, marks=(*target.marks, decorator))
    if isinstance(target, Class):
        target.marks = (*target.marks, decorator)
    return target


def _decorate(
    machine: Machine,
    node: _FunctionNode | ast.ClassDef,
    scope: Scope,
    decorators: list[Value],
    value: Value,
) -> None:
    for source, decorator in reversed(list(zip(node.decorator_list, decorators, strict=True))):
        machine.place = Place(scope.module.label, source.lineno)
        result = machine.call(decorator, value)
        if isinstance(value, Function | Class | Bound):
            result = either(
                (conditions, mark(value, each) if isinstance(each, Unknown) else each)
                for conditions, each in options_of(result)
            )
        value = result
    machine.bind(ast.Name(node.name), value, scope)


def _with_type_parameters(machine: Machine, node: ast.AST, scope: Scope) -> Scope:
    parameters = getattr(node, "type_params", None)
    if not parameters:
        return scope
    inner = Scope(scope.module, scope)
    for parameter in parameters:
        limits: Names = {
            key: Deferred(limit, inner)
            for key, source in (("bound", "bound"), ("default", "default_value"))
            if (limit := getattr(parameter, source, None))
        }
        variable = Record("typing.TypeVar", machine.place, (parameter.name,), limits)
        inner.names[parameter.name] = variable
    return inner
