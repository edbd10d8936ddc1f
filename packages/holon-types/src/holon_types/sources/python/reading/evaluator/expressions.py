"""Expressions."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from . import containers, definitions, iterators, operators
from .branches import Raised
from .data import as_text, check_format, concatenate, display, lift, truth
from .values import (
    Applied,
    Class,
    Condition,
    Conditions,
    Either,
    External,
    Failure,
    Instance,
    Lazy,
    Maybe,
    Names,
    Place,
    Record,
    Scope,
    Unknown,
    Value,
    either,
    likeliest,
)

if TYPE_CHECKING:
    from .machine import Machine

_LOOKUP_ERRORS = {"IndexError", "KeyError", "LookupError"}
_OPPOSITES: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Eq: ast.NotEq,
    ast.In: ast.NotIn,
    ast.Is: ast.IsNot,
}
_OPPOSITES |= {negative: positive for positive, negative in _OPPOSITES.items()}


def evaluate(machine: Machine, node: ast.expr, scope: Scope) -> Value:
    machine.budget.spend()
    if isinstance(node, ast.Constant):
        return node.value
    handler = _HANDLERS.get(type(node))
    value = handler(machine, node, scope) if handler else Unknown(source_text(node))
    if type(value) is Either:
        usual = [v for c, v in value.options if all(each.likely is not False for each in c)]
        return usual[0] if len(usual) == 1 and machine.settles() else value
    return fail(machine, value) if type(value) is Failure else value


def fail(machine: Machine, failure: Failure) -> Unknown:
    """Raise it if the source expects it. Otherwise the fault is more likely ours, so go on."""
    error = Raised(*(cls.__name__ for cls in failure.error.__mro__))
    tries = (node for frame in reversed(machine.frames) for node in reversed(frame.tries))
    for handler in (handler for node in tries for handler in node.handlers):
        if caught := error.names & caught_by(handler):
            if caught - {"Exception", "BaseException"}:
                raise error
            machine.gap(f"this seems to raise {error.kind}; what its handler registers is missing")
            break
    return Unknown(failure.origin)


def caught_by(handler: ast.ExceptHandler) -> set[str]:
    types = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    return {source_text(each).rpartition(".")[2] if each else "BaseException" for each in types}


def source_text(node: ast.AST) -> str:
    if (text := vars(node).get("text")) is None:
        text = vars(node)["text"] = ast.unparse(node)
    return text if len(text) <= 120 else f"{text[:117]}..."


def decide(machine: Machine, test: ast.expr, value: Value) -> bool | tuple[Condition, Condition]:
    """The outcome of a test if it is certain; otherwise a condition for each outcome."""
    verdict, is_certain = truth(value)
    if is_certain or (verdict is not None and machine.settles()):
        return bool(verdict)
    if "opposite" in vars(test):
        return Condition.pair(source_text(test), source_text(vars(test)["opposite"]), verdict)
    opposite: ast.expr = ast.UnaryOp(ast.Not(), test)
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            opposite = operand
        case ast.Compare(ops=[op]) if type(op) in _OPPOSITES:
            opposite = ast.Compare(test.left, [_OPPOSITES[type(op)]()], test.comparators)
    vars(test)["opposite"] = opposite
    return decide(machine, test, value)


def _name(machine: Machine, node: ast.Name, scope: Scope) -> Value:
    current: Scope | None = scope.outer.get(node.id, scope)
    while current:
        if node.id in current.names:
            return machine.branches.narrow(current.names[node.id])
        current = current.parent
    if hasattr(builtins, node.id):
        return ... if node.id == "Ellipsis" else External(f"builtins.{node.id}")
    machine.undefined_names += 1
    return Unknown(node.id)


def _attribute(machine: Machine, node: ast.Attribute, scope: Scope) -> Value:
    value = machine.attribute(evaluate(machine, node.value, scope), node.attr)
    if isinstance(likeliest(value), Unknown | External):
        machine.blind_spots.add(node)
    return value


def _subscript(machine: Machine, node: ast.Subscript, scope: Scope) -> Value:
    owner, key = evaluate(machine, node.value, scope), evaluate(machine, node.slice, scope)

    handlers = (handler for each in machine.frames[-1].tries for handler in each.handlers)
    is_unsure = isinstance(key, Unknown | Either)
    if is_unsure and any(caught_by(each) & _LOOKUP_ERRORS for each in handlers):
        machine.gap("this lookup may fail; whatever its handler would register is missing")

    def select(owner: Value) -> Value:
        if isinstance(owner, External) and owner.path in ("os.environ", "sys.modules"):
            return Unknown(
                f"${key}" if type(key) is str and "environ" in owner.path else owner.path
            )
        if isinstance(owner, Class) and owner.members:
            return lift(partial(containers.lookup, machine, owner.members), key)
        if isinstance(owner, External | Class | Applied | Record):
            return Applied(owner, key if isinstance(key, tuple) else (key,), scope)
        if isinstance(owner, Instance):
            return machine.call(machine.attribute(owner, "__getitem__"), key)
        return lift(partial(containers.lookup, machine, owner), key)

    return lift(select, owner)


def _slice(machine: Machine, node: ast.Slice, scope: Scope) -> Value:
    parts = [
        part and evaluate(machine, part, scope) for part in (node.lower, node.upper, node.step)
    ]
    if all(part is None or isinstance(part, int) for part in parts):
        return slice(*parts)
    return Unknown(source_text(node))


def _call(machine: Machine, node: ast.Call, scope: Scope) -> Value:
    callee = evaluate(machine, node.func, scope)
    if not node.args and callee in (External("builtins.globals"), External("builtins.locals")):
        return scope.module.attributes if callee.path.endswith("globals") else scope.names
    args = _elements(machine, node.args, scope)
    # After an argument that may be absent, no position is certain.
    if doubtful := [at for at, item in enumerate(args) if isinstance(item, Maybe)]:
        args[doubtful[0] :] = [_perhaps(item) for item in args[doubtful[0] :]]
    keywords: Names = {}
    for keyword in node.keywords:
        value = evaluate(machine, keyword.value, scope)
        keywords |= (
            {keyword.arg: value} if keyword.arg else containers.keywords_from(machine, value)
        )
    outer = machine.place
    machine.place = Place(scope.module.label, node.lineno)
    try:
        return machine.call(callee, *args, keywords=keywords)
    finally:
        machine.place = outer


def _perhaps(item: Value) -> Value:
    conditions, value = containers.split(item)
    return either([(conditions, value), ((Condition("it is absent"),), Unknown("*arguments"))])


def _elements(machine: Machine, nodes: list[ast.expr], scope: Scope) -> list[Value]:
    found: list[containers.Item] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            found += machine.items(evaluate(machine, node.value, scope))
        else:
            found.append(((), evaluate(machine, node, scope)))
    return containers.collect(machine, found)


def _dict(machine: Machine, node: ast.Dict, scope: Scope) -> Value:
    result = machine.branches.born({})
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            containers.update(machine, result, evaluate(machine, value, scope))
        else:
            pair = evaluate(machine, key, scope), evaluate(machine, value, scope)
            containers.store(machine, result, *pair)
    return result


def _comprehension(
    machine: Machine, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp, at: Scope
) -> Value:
    scope = Scope(at.module, at, is_comprehension=True)
    element = ast.Tuple([node.key, node.value]) if isinstance(node, ast.DictComp) else node.elt
    source = evaluate(machine, node.generators[0].iter, at)

    def generate(level: int, iterable: Value, emit: Callable[[Value], None]) -> None:
        loop, *inner = node.generators[level:]

        def take(conditions: Conditions, item: Value) -> bool:
            with machine.branches.under(conditions):
                machine.bind(loop.target, item, scope)
                if not all(map(passes, loop.ifs)):
                    return True
                if inner:
                    generate(level + 1, evaluate(machine, inner[0].iter, scope), emit)
                else:
                    emit(evaluate(machine, element, scope))
            return True

        machine.each(iterable, take)

    def passes(test: ast.expr) -> bool:
        outcome = decide(machine, test, evaluate(machine, test, scope))
        if isinstance(outcome, tuple):
            machine.branches.active.append(outcome[0])
        return outcome is not False

    lazy = iterators.generator(machine, "a generator", partial(generate, 0, source), manages=False)
    kinds = {ast.ListComp: "list", ast.SetComp: "set", ast.DictComp: "dict"}
    kind = kinds.get(type(node))
    return machine.call(External(f"builtins.{kind}"), lazy) if kind else lazy


def _conditional(machine: Machine, node: ast.IfExp, scope: Scope) -> Value:
    outcome = decide(machine, node.test, evaluate(machine, node.test, scope))
    if isinstance(outcome, bool):
        return evaluate(machine, node.body if outcome else node.orelse, scope)
    sides = zip(outcome, (node.body, node.orelse), strict=True)
    return machine.branches.choose([((c,), partial(evaluate, machine, n, scope)) for c, n in sides])


def _boolean(machine: Machine, node: ast.BoolOp, scope: Scope, start: int = 0) -> Value:
    value = evaluate(machine, node.values[start], scope)
    if start == len(node.values) - 1:
        return value
    stops_on = isinstance(node.op, ast.Or)
    rest = partial(_boolean, machine, node, scope, start + 1)
    outcome = decide(machine, node.values[start], value)
    if isinstance(outcome, bool):
        return value if outcome is stops_on else rest()
    stop, go_on = outcome if stops_on else reversed(outcome)
    if isinstance(value, Either):
        possible = tuple(o for o in value.options if truth(o[1]) != (not stops_on, True))
        value = Either(possible) if len(possible) > 1 else possible[0][1]
    if not stops_on and isinstance(value, Unknown):
        value = False
    return machine.branches.choose([((stop,), lambda: value), ((go_on,), rest)])


def _binary(machine: Machine, node: ast.BinOp, scope: Scope) -> Value:
    left, right = evaluate(machine, node.left, scope), evaluate(machine, node.right, scope)
    result = lift(partial(operators.binary, node.op, scope), left, right)
    if isinstance(result, str | list | tuple | dict):
        machine.budget.spend(len(result) // 100)
    return machine.branches.born(result) if isinstance(result, list | dict | set) else result


def _unary(machine: Machine, node: ast.UnaryOp, scope: Scope) -> Value:
    return lift(partial(operators.unary, node.op), evaluate(machine, node.operand, scope))


def _compare(machine: Machine, node: ast.Compare, scope: Scope) -> Value:
    left, result = evaluate(machine, node.left, scope), True
    for op, operand in zip(node.ops, node.comparators, strict=True):
        right = evaluate(machine, operand, scope)
        if isinstance(right, Lazy) and isinstance(op, ast.In | ast.NotIn):
            iterators.abandon(machine, right)
        elif isinstance(right, list | tuple | dict | set):
            machine.budget.spend(len(right) // 10)
        step = lift(partial(operators.compare, op), left, right)
        if step is False:
            return False
        left, result = right, result if step is True else step
    return result


def _text(machine: Machine, node: ast.JoinedStr, scope: Scope) -> Value:
    parts = [evaluate(machine, part, scope) for part in node.values]
    return lift(lambda *texts: concatenate(texts), *parts)


def _formatted(machine: Machine, node: ast.FormattedValue, scope: Scope) -> Value:
    value = evaluate(machine, node.value, scope)
    if node.conversion in (ord("r"), ord("a")):
        value = display(repr if node.conversion == ord("r") else ascii, value)
    elif node.conversion == ord("s"):
        value = lift(as_text, value)
    if node.format_spec is None:
        return lift(as_text, value)
    spec = evaluate(machine, node.format_spec, scope)
    return display(lambda v, s: format(v, check_format(f":{s}")[1:]), value, spec)


def _named(machine: Machine, node: ast.NamedExpr, scope: Scope) -> Value:
    value = evaluate(machine, node.value, scope)
    while scope.is_comprehension and scope.parent:
        scope = scope.parent
    machine.bind(node.target, value, scope)
    return value


def _yield(machine: Machine, node: ast.Yield | ast.YieldFrom, scope: Scope) -> Value:
    value = node.value and evaluate(machine, node.value, scope)
    emit = machine.frames[-1].emit

    def take(conditions: Conditions, item: Value) -> bool:
        with machine.branches.under(conditions):
            if emit:
                emit(item)
        return True

    machine.each(value if isinstance(node, ast.YieldFrom) else [value], take)
    return Unknown("what a generator is sent")


_HANDLERS: dict[type[ast.expr], Callable[[Machine, Any, Scope], Value]] = {
    ast.Name: _name,
    ast.Attribute: _attribute,
    ast.Subscript: _subscript,
    ast.Slice: _slice,
    ast.Call: _call,
    ast.List: lambda m, node, scope: _elements(m, node.elts, scope),
    ast.Tuple: lambda m, node, scope: tuple(_elements(m, node.elts, scope)),
    ast.Set: lambda m, node, scope: containers.to_set(m, _elements(m, node.elts, scope)),
    ast.Dict: _dict,
    ast.ListComp: _comprehension,
    ast.SetComp: _comprehension,
    ast.DictComp: _comprehension,
    ast.GeneratorExp: _comprehension,
    ast.IfExp: _conditional,
    ast.BoolOp: _boolean,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.Compare: _compare,
    ast.JoinedStr: _text,
    ast.FormattedValue: _formatted,
    ast.NamedExpr: _named,
    ast.Lambda: definitions.make_function,
    ast.Await: lambda m, node, scope: iterators.awaited(evaluate(m, node.value, scope)),
    ast.Yield: _yield,
    ast.YieldFrom: _yield,
}
