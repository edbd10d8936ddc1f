"""Calling functions and classes."""

from __future__ import annotations

import ast
from functools import cache, partial
from typing import TYPE_CHECKING

from . import attributes, command_lines, containers, instances, iterators, library
from .branches import Flow, Frame, Raised
from .budget import MAX_DEPTH, Stalled
from .definitions import mark, parameters_of
from .objects import Applied, Bound, Class, External, Function, Instance, Native, Record, Scope
from .unknowns import (
    Coroutine,
    Either,
    Unknown,
    either,
    likeliest,
    options_of,
    origin_of,
    setting,
    split,
)
from .values import MISSING, SPREAD, Arguments, Emit, Names, Value, apply

if TYPE_CHECKING:
    from .machine import Machine

_CACHES = ("functools.cache", "functools.lru_cache")
_CHANGING = (
    *("add", "append", "clear", "disable", "enable", "extend", "insert", "pop", "remove"),
    *("setdefault", "update"),
)
_CALLING_BACK = ("anyio.", "concurrent.", "contextlib.", "functools.", "itertools.", "threading.")
_MANAGERS = ("contextlib.contextmanager", "contextlib.asynccontextmanager")


def call(machine: Machine, callee: Value, *args: Value, keywords: Names | None = None) -> Value:
    result, named = MISSING, dict(keywords or {})
    match callee:
        case Function():
            return _call_function(machine, callee, args, named)
        case Native(run=run):
            result = apply(run, args, named)
        case Bound():
            named = callee.keywords | named
            return call(machine, callee.function, *callee.args, *args, keywords=named)
        case Class():
            return instances.create(machine, callee, *args, **named)
        case Applied(origin=origin):
            return call(machine, origin, *args, keywords=named)
        case Either(options=options):
            possible = [option for option in options if option[1] is not None] or options
            arms = [(c, partial(call, machine, f, *args, keywords=named)) for c, f in possible]
            return machine.branches.choose(arms)
        case Instance() if (method := attributes.find(machine, callee, "__call__")) is not MISSING:
            return call(machine, method, *args, keywords=named)
        case External():
            result = library.call(machine, callee, args, named)
        case Record(name=name) if args and name in library.DECORATORS:
            return mark(likeliest(args[0]), callee)
        case Record(name="typing.NewType") if args:
            return args[0]
    if result is not MISSING:
        return result
    hand_over(machine, callee, [*args, *named.values(), getattr(callee, "receiver", None)])
    return Unknown(f"{origin_of(callee)[:100]}(...)")


def hand_over(machine: Machine, callee: Value, arguments: list[Value]) -> None:
    """Note that code which we can't see is given these, and what they hold."""
    if origin_of(callee).rpartition(".")[2].startswith(_CHANGING):
        machine.frameworks.tamper(origin_of(callee))
    for argument in arguments:
        held = argument.values() if isinstance(argument, dict) else argument
        for entry in [argument, *(held if isinstance(argument, list | tuple | dict) else ())]:
            for _, each in options_of(split(entry)[1]):
                iterators.abandon(machine, each)
                if isinstance(each, Function) and origin_of(callee).startswith(_CALLING_BACK):
                    _may_be_called(machine, each)
                if entry is argument or not isinstance(each, list | dict | set):
                    machine.frameworks.escape(callee, each)


def _may_be_called(machine: Machine, function: Function) -> None:
    """A callback may register things, and fill the containers that it names."""
    machine.called.discard(function.node)
    for node in ast.walk(function.node):
        is_stored = isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load)
        is_changed = is_stored or getattr(node, "attr", "").startswith(_CHANGING)
        if is_changed and isinstance(name := vars(node)["value"], ast.Name):
            held = machine.within(function.scope).evaluate(name)
            if isinstance(held, list | set | dict):
                containers.overwrite(machine, held, Unknown("a callback"))


def _call_function(machine: Machine, function: Function, args: Arguments, named: Names) -> Value:
    node = function.node
    key = (function, *args, *named.items())
    is_cached = function.is_marked(*_CACHES) and containers.is_hashable(key)
    if is_cached and key in machine.cached_results:
        return machine.cached_results[key]
    outer = function.scope
    scope = Scope(outer.module, outer.parent if outer.owner else outer)
    scope.names = _bind_arguments(machine, function, args, named)
    run = partial(_run, machine, function, scope, args[0] if args else None)
    name = f"{function.name}(...)"
    if any(origin_of(each).startswith("functools.singledispatch") for each in function.marks):
        return Unknown(name)
    if _is_generator(node):
        result: Value = iterators.generator(machine, name, run, function.is_marked(*_MANAGERS))
    elif isinstance(node, ast.AsyncFunctionDef):
        result = Coroutine(name, run=cache(run))
    else:
        result = run()
    if is_cached:
        machine.cached_results[key] = result
    return result


def _run(
    machine: Machine, function: Function, scope: Scope, receiver: Value, emit: Emit | None = None
) -> Value:
    node, depth = function.node, len(machine.branches.active)

    def give_up(reason: str = "") -> Unknown:
        if reason:
            machine.lose(f"{function.name} was not read to its end, as {reason}", function.place)
            machine.abandoned.add(node)
        if emit:
            emit(Unknown(f"{function.name}(...)"))
        return Unknown(f"{function.name}(...)")

    # Recursion that turns on something unknown would never end, and shows nothing new.
    depths = {f.depth for f in machine.frames if f.function and f.function.node is node}
    if len(depths | {depth}) > 2 or node in machine.abandoned:
        return give_up()
    if len(machine.frames) > MAX_DEPTH:
        return give_up("its calls go too deep")

    frame = Frame(function, receiver, depth, emit=emit)
    machine.called.add(node)
    place, started_at = machine.place, machine.budget.steps
    machine.frames.append(frame)
    try:
        with machine.branches.under():
            if isinstance(node, ast.Lambda):
                return machine.within(scope).evaluate(node.body)
            if machine.within(scope).execute(node.body) is Flow.NEXT or not frame.returns:
                frame.returns.append((tuple(machine.branches.active[depth:]), None))
    except Raised:
        if not frame.returns:
            raise
    except Stalled:
        if not machine.budget.is_to_blame(started_at):
            raise
        machine.budget.progress()
        return give_up("it takes too long")
    finally:
        machine.frames.pop()
        machine.place = place
    return either(frame.returns)


def _is_generator(node: ast.AST) -> bool:
    def yields(part: ast.AST) -> bool:
        if isinstance(part, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            return False
        is_yield = isinstance(part, ast.Yield | ast.YieldFrom)
        return is_yield or any(map(yields, ast.iter_child_nodes(part)))

    if "is_generator" not in vars(node):
        vars(node)["is_generator"] = any(map(yields, ast.iter_child_nodes(node)))
    return bool(vars(node)["is_generator"])


def _bind_arguments(machine: Machine, function: Function, args: Arguments, named: Names) -> Names:
    spec = function.node.args
    positional = [arg.arg for arg in (*spec.posonlyargs, *spec.args)]
    bound: Names = dict(zip(positional, args, strict=False))
    for arg in (*spec.args, *spec.kwonlyargs):
        if arg.arg in named:
            bound[arg.arg] = named.pop(arg.arg)
    if spec.vararg:
        bound[spec.vararg.arg] = args[len(positional) :]
    may_be_given = SPREAD in named or command_lines.is_command(function)
    if spec.kwarg:
        rest = {(value if key == SPREAD else key): value for key, value in named.items()}
        bound[spec.kwarg.arg] = machine.branches.born(rest)
    for arg in parameters_of(spec):
        if arg.arg not in bound:
            default = command_lines.default_of(function, arg.arg)
            bound[arg.arg] = setting(arg.arg, default) if may_be_given else default
    return bound
