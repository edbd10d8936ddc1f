"""Expressions."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from . import containers, iterators, operators
from .branches import Raised
from .data import as_text, check_format, concatenate, display, lift, truth
from .objects import Applied, Class, External, Instance, Record, Scope
from .unknowns import (
    Condition,
    Either,
    Failure,
    Item,
    Lazy,
    Maybe,
    Unknown,
    either,
    is_usual,
    likeliest,
    split,
)
from .values import MISSING, Emit, Names, Value

if TYPE_CHECKING:
    from .machine import Machine

_BUILTINS: Names = {n: External(f"builtins.{n}") for n in dir(builtins)} | {"Ellipsis": ...}
_COLLECTED = {ast.ListComp: "list", ast.SetComp: "set", ast.DictComp: "dict"}
_LOOKUP_ERRORS = {"IndexError", "KeyError", "LookupError"}
_OPPOSITES: dict[type, type] = {ast.Eq: ast.NotEq, ast.In: ast.NotIn, ast.Is: ast.IsNot}
_OPPOSITES |= {negative: positive for positive, negative in _OPPOSITES.items()}


class Expressions:
    """Evaluates in one scope. As in `ast.NodeVisitor`, each kind of node has a method."""

    def __init__(self, machine: Machine, scope: Scope) -> None:
        self.machine, self.scope = machine, scope

    def evaluate(self, node: ast.expr) -> Value:
        self.machine.budget.spend()
        if isinstance(node, ast.Constant):
            return node.value
        visit = getattr(self, "visit_" + type(node).__name__, None)
        value = visit(node) if visit else Unknown(source_text(node))
        if type(value) is Either:
            usual = [v for c, v in value.options if is_usual(c)]
            return usual[0] if len(usual) == 1 and self.machine.settles() else value
        return self.fail(value) if type(value) is Failure else value

    def decide(self, test: ast.expr, value: Value = MISSING) -> bool | tuple[Condition, Condition]:
        """The outcome of a test if it is certain; otherwise a condition for each outcome."""
        verdict, is_certain = truth(self.evaluate(test) if value is MISSING else value)
        if is_certain or (verdict is not None and self.machine.settles()):
            return bool(verdict)
        return Condition.pair(source_text(test), source_text(_opposite(test)), verdict)

    def fail(self, failure: Failure) -> Unknown:
        """Raise it if the source expects it. Otherwise the fault is more likely ours, so go on."""
        error = Raised(*(cls.__name__ for cls in failure.error.__mro__))
        tries = (node for frame in reversed(self.machine.frames) for node in reversed(frame.tries))
        for handler in (handler for node in tries for handler in node.handlers):
            if caught := error.names & caught_by(handler):
                if caught - {"Exception", "BaseException"}:
                    raise error
                self.machine.lose(f"this seems to raise {error.kind}, whose handler is not read")
                break
        return Unknown(failure.origin)

    def visit_Name(self, node: ast.Name) -> Value:
        current: Scope | None = self.scope.outer.get(node.id, self.scope)
        while current:
            if node.id in current.names:
                return self.machine.branches.narrow(current.names[node.id])
            current = current.parent
        self.machine.undefined_names += node.id not in _BUILTINS
        return _BUILTINS.get(node.id) or Unknown(node.id)

    def visit_Attribute(self, node: ast.Attribute) -> Value:
        value = self.machine.attribute(self.evaluate(node.value), node.attr)
        if isinstance(likeliest(value), Unknown | External):
            self.machine.blind_spots.add(node)
        return value

    def visit_Subscript(self, node: ast.Subscript) -> Value:
        machine, owner, key = self.machine, self.evaluate(node.value), self.evaluate(node.slice)
        handlers = (handler for each in machine.frames[-1].tries for handler in each.handlers)
        is_unsure = isinstance(key, Unknown | Either)
        if is_unsure and any(caught_by(each) & _LOOKUP_ERRORS for each in handlers):
            machine.gap("this lookup may fail; whatever its handler would register is missing")

        def select(owner: Value) -> Value:
            if isinstance(owner, External) and owner.path in ("os.environ", "sys.modules"):
                is_variable = type(key) is str and owner.path == "os.environ"
                return Unknown(f"${key}" if is_variable else owner.path)
            if isinstance(owner, Class) and owner.members:
                owner = owner.members
            if isinstance(owner, External | Class | Applied | Record):
                return Applied(owner, key if isinstance(key, tuple) else (key,), self.scope)
            if isinstance(owner, Instance):
                return machine.call(machine.attribute(owner, "__getitem__"), key)
            return lift(partial(containers.lookup, machine, owner), key)

        return lift(select, owner)

    def visit_Slice(self, node: ast.Slice) -> Value:
        parts = [part and self.evaluate(part) for part in (node.lower, node.upper, node.step)]
        is_known = all(isinstance(part, int | None) for part in parts)
        return slice(*parts) if is_known else Unknown(source_text(node))

    def visit_Call(self, node: ast.Call) -> Value:
        machine, callee = self.machine, self.evaluate(node.func)
        if callee is _BUILTINS["globals"] or callee is _BUILTINS["locals"]:
            return (self.scope if callee is _BUILTINS["locals"] else self.scope.module.scope).names
        args = [machine.branches.maybe(value, when) for when, value in self._elements(node.args)]
        # After an argument that may be absent, no position is certain.
        doubtful = next((at for at, arg in enumerate(args) if isinstance(arg, Maybe)), len(args))
        for at in range(doubtful, len(args)):
            args[at] = either([split(args[at]), ((Condition("it is absent"),), Unknown("*args"))])
        named: Names = {}
        for each in node.keywords:
            value = self.evaluate(each.value)
            named |= {each.arg: value} if each.arg else containers.keywords_from(machine, value)
        outer, machine.place = machine.place, self.scope.place(node)
        try:
            return machine.call(callee, *args, keywords=named)
        finally:
            machine.place = outer

    def _elements(self, nodes: list[ast.expr]) -> Iterator[Item]:
        for node in nodes:
            if isinstance(node, ast.Starred):
                yield from self.machine.items(self.evaluate(node.value))
            else:
                yield (), self.evaluate(node)

    def visit_List(self, node: ast.List | ast.Tuple | ast.Set) -> Value:
        entries = containers.collect(self.machine, self._elements(node.elts))
        if isinstance(node, ast.Set):
            return containers.to_set(self.machine, entries)
        return tuple(entries) if isinstance(node, ast.Tuple) else entries

    visit_Tuple = visit_Set = visit_List

    def visit_Dict(self, node: ast.Dict) -> Value:
        result = self.machine.branches.born({})
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                containers.extend(self.machine, result, self.evaluate(value))
            else:
                pair = self.evaluate(key), self.evaluate(value)
                containers.store(self.machine, result, *pair)
        return result

    def visit_GeneratorExp(self, node: ast.GeneratorExp | ast.DictComp) -> Value:
        machine, source = self.machine, self.evaluate(node.generators[0].iter)
        inside = machine.within(Scope(self.scope.module, self.scope, is_comprehension=True))
        element = ast.Tuple([node.key, node.value]) if isinstance(node, ast.DictComp) else node.elt

        def generate(level: int, iterable: Value, emit: Emit) -> None:
            loop, *inner = node.generators[level:]

            def take(item: Value) -> None:
                inside.bind(loop.target, item)
                for outcome in map(inside.decide, loop.ifs):
                    if not outcome:
                        return
                    machine.branches.active += () if outcome is True else outcome[:1]
                if inner:
                    generate(level + 1, inside.evaluate(inner[0].iter), emit)
                else:
                    emit(inside.evaluate(element))

            machine.for_each(iterable, take)

        lazy = iterators.generator(machine, "a generator", partial(generate, 0, source))
        kind = _COLLECTED.get(type(node))
        return machine.call(_BUILTINS[kind], lazy) if kind else lazy

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp

    def visit_IfExp(self, node: ast.IfExp) -> Value:
        if isinstance(outcome := self.decide(node.test), bool):
            return self.evaluate(node.body if outcome else node.orelse)
        yes, no = partial(self.evaluate, node.body), partial(self.evaluate, node.orelse)
        return self.machine.branches.choose([(outcome[:1], yes), (outcome[1:], no)])

    def visit_BoolOp(self, node: ast.BoolOp, start: int = 0) -> Value:
        value = self.evaluate(node.values[start])
        if start == len(node.values) - 1:
            return value
        stops_on = isinstance(node.op, ast.Or)
        rest = partial(self.visit_BoolOp, node, start + 1)
        outcome = self.decide(node.values[start], value)
        if isinstance(outcome, bool):
            return value if outcome is stops_on else rest()
        stop, go_on = outcome if stops_on else reversed(outcome)
        if isinstance(value, Either):
            possible = tuple(o for o in value.options if truth(o[1]) != (not stops_on, True))
            value = Either(possible) if len(possible) > 1 else possible[0][1]
        if not stops_on and isinstance(value, Unknown):
            value = False
        return self.machine.branches.choose([((stop,), lambda: value), ((go_on,), rest)])

    def visit_BinOp(self, node: ast.BinOp) -> Value:
        left, right = self.evaluate(node.left), self.evaluate(node.right)
        result = lift(partial(operators.binary, node.op, self.scope), left, right)
        if isinstance(result, str | list | tuple | dict):
            self.machine.budget.spend(len(result) // 100)
        is_mutable = isinstance(result, list | dict | set)
        return self.machine.branches.born(result) if is_mutable else result

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Value:
        return lift(partial(operators.unary, node.op), self.evaluate(node.operand))

    def visit_Compare(self, node: ast.Compare) -> Value:
        left, result = self.evaluate(node.left), True
        for op, operand in zip(node.ops, node.comparators, strict=True):
            right = self.evaluate(operand)
            if isinstance(right, Lazy) and isinstance(op, ast.In | ast.NotIn):
                iterators.abandon(self.machine, right)
            elif isinstance(right, list | tuple | dict | set):
                self.machine.budget.spend(len(right) // 10)
            step = lift(partial(operators.compare, op), left, right)
            if step is False:
                return False
            left, result = right, result if step is True else step
        return result

    def visit_JoinedStr(self, node: ast.JoinedStr) -> Value:
        return lift(concatenate, *map(self.evaluate, node.values))

    def visit_FormattedValue(self, node: ast.FormattedValue) -> Value:
        value = self.evaluate(node.value)
        if node.conversion in (ord("r"), ord("a")):
            value = display(repr if node.conversion == ord("r") else ascii, value)
        elif node.conversion == ord("s"):
            value = lift(as_text, value)
        if node.format_spec is None:
            return lift(as_text, value)
        spec = self.evaluate(node.format_spec)
        return display(lambda v, s: format(v, check_format(f":{s}")[1:]), value, spec)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> Value:
        value, scope = self.evaluate(node.value), self.scope
        while scope.is_comprehension and scope.parent:
            scope = scope.parent
        self.machine.within(scope).bind(node.target, value)
        return value

    def visit_Yield(self, node: ast.Yield | ast.YieldFrom) -> Value:
        value = node.value and self.evaluate(node.value)
        emit = self.machine.frames[-1].emit or (lambda item: None)
        self.machine.for_each(value if isinstance(node, ast.YieldFrom) else [value], emit)
        return Unknown("what a generator is sent")

    visit_YieldFrom = visit_Yield

    def visit_Await(self, node: ast.Await) -> Value:
        return iterators.awaited(self.evaluate(node.value))


def caught_by(handler: ast.ExceptHandler) -> set[str]:
    types = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    return {source_text(each).rpartition(".")[2] if each else "BaseException" for each in types}


def source_text(node: ast.AST) -> str:
    if (text := vars(node).get("text")) is None:
        text = vars(node)["text"] = ast.unparse(node)
    return text if len(text) <= 120 else f"{text[:117]}..."


def _opposite(test: ast.expr) -> ast.expr:
    made: ast.expr = ast.UnaryOp(ast.Not(), test)
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            made = operand
        case ast.Compare(ops=[op]) if type(op) in _OPPOSITES:
            made = ast.Compare(test.left, [_OPPOSITES[type(op)]()], test.comparators)
    kept: ast.expr = vars(test).setdefault("opposite", made)  # It has its text already.
    return kept
