"""Defining functions, classes and type aliases, and applying decorators."""

from __future__ import annotations

import ast
import dataclasses
from functools import partial
from typing import Any

from .data import lift
from .expressions import Expressions
from .objects import (
    ENUMS,
    FLAGS,
    Applied,
    Bound,
    Class,
    Deferred,
    External,
    Function,
    Member,
    Record,
    Scope,
    is_same,
    name_of,
)
from .unknowns import Unknown, likeliest
from .values import Place, Value

_Def = ast.FunctionDef | ast.AsyncFunctionDef


class Definitions(Expressions):
    """Adds the nodes that define something."""

    def annotation(self, node: ast.expr) -> Value:
        is_quoted = isinstance(node, ast.Constant) and isinstance(node.value, str)
        if self.scope.module.defers_annotations or is_quoted:
            return Deferred(node, self.scope)
        undefined = self.machine.undefined_names
        value = self.evaluate(node)
        # From Python 3.14 on, an annotation may name what is defined later.
        return value if self.machine.undefined_names == undefined else Deferred(node, self.scope)

    def visit_Lambda(self, node: _Def | ast.Lambda) -> Function:
        spec, scope = node.args, self.scope
        positional = [*spec.posonlyargs, *spec.args]
        last = positional[len(positional) - len(spec.defaults) :]
        given = zip([*last, *spec.kwonlyargs], [*spec.defaults, *spec.kw_defaults], strict=True)
        defaults = {arg.arg: self.evaluate(value) for arg, value in given if value}
        function = self.machine.defined[node] = Function(node, scope, defaults, {})
        hints = {a.arg: a.annotation for a in parameters_of(spec)}
        hints["return"] = getattr(node, "returns", None)
        typed = self.machine.within(self._with_type_parameters(node))
        annotations = {key: typed.annotation(hint) for key, hint in hints.items() if hint}
        function.attributes.update(
            __name__=function.name,
            __qualname__=f"{scope.owner.name}.{function.name}" if scope.owner else function.name,
            __doc__=None if isinstance(node, ast.Lambda) else ast.get_docstring(node, clean=False),
            __module__=scope.module.name,
            __annotations__=self.machine.branches.born(annotations),
        )
        return function

    def visit_FunctionDef(self, node: _Def) -> None:
        self._decorate(node, list(map(self.evaluate, node.decorator_list)), self.visit_Lambda(node))

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        machine, outer = self.machine, self._with_type_parameters(node)
        decorators = list(map(self.evaluate, node.decorator_list))
        bases = [likeliest(machine.within(outer).evaluate(base)) for base in node.bases]
        if outer is not self.scope:
            bases.append(Applied(External("typing.Generic"), tuple(outer.names.values()), outer))
        cls = new_class(node.name, outer, outer.place(node), bases)
        cls.keywords = {k.arg: self.evaluate(k.value) for k in node.keywords if k.arg}
        cls.attributes["__doc__"] = ast.get_docstring(node, clean=False)
        machine.within(cls.scope).execute(node.body)
        meta = cls.keywords.get("metaclass")
        if isinstance(meta, Class) and meta.defines("__call__", "__init__", "__new__"):
            machine.lose(f"the metaclass {meta.name} is not followed")
        if cls.inherits(*ENUMS):
            make_members(cls)
        for parent in cls.lineage[1:]:
            if isinstance(hook := parent.attributes.get("__init_subclass__"), Function):
                machine.call(hook, cls, keywords=cls.keywords)
                break
        self._decorate(node, decorators, cls)

    def visit_TypeAlias(self, node: Any) -> None:
        typed = self._with_type_parameters(node)
        parameters = tuple(typed.names.values()) if typed is not self.scope else ()
        args = (node.name.id, Deferred(node.value, typed))
        alias = Record(
            "typing.TypeAliasType", self.machine.place, args, {"type_params": parameters}
        )
        self.machine.within(self.scope).bind(node.name, alias)

    def _decorate(self, node: _Def | ast.ClassDef, decorators: list[Value], value: Value) -> None:
        for source, decorator in reversed(list(zip(node.decorator_list, decorators, strict=True))):
            self.machine.place = self.scope.place(source)
            result = self.machine.call(decorator, value)
            if isinstance(value, Function | Class | Bound):
                result = lift(partial(_decorated, value), result)
            value = result
        self.machine.within(self.scope).bind(ast.Name(node.name), value)

    def _with_type_parameters(self, node: ast.AST) -> Scope:
        if not (parameters := getattr(node, "type_params", None)):
            return self.scope
        inner = Scope(self.scope.module, self.scope)
        for each in parameters:
            given = {"bound": vars(each).get("bound"), "default": vars(each).get("default_value")}
            limits = {key: Deferred(limit, inner) for key, limit in given.items() if limit}
            variable = Record("typing.TypeVar", self.machine.place, (each.name,), limits)
            inner.names[each.name] = variable
        return inner


def _decorated(target: Value, result: Value) -> Value:
    return mark(target, result) if isinstance(result, Unknown) else result


def parameters_of(arguments: ast.arguments) -> list[ast.arg]:
    every = [*arguments.posonlyargs, *arguments.args, arguments.vararg]
    return [arg for arg in (*every, *arguments.kwonlyargs, arguments.kwarg) if arg]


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
            if cls.defines("_generate_next_value_") or cls.inherits(*FLAGS):
                value = Unknown("auto()")
        if cls.defines("__new__"):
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
