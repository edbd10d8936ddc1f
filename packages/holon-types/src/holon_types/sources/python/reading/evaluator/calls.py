"""Calling functions and classes."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING

from . import attributes, command_lines, containers, instances, iterators, library
from . import machine as machines
from .branches import Flow, Raised
from .budget import MAX_DEPTH, Stalled
from .definitions import parameters_of
from .values import (
    MISSING,
    SPREAD,
    Applied,
    Bound,
    Class,
    Coroutine,
    Either,
    External,
    Function,
    Gap,
    Instance,
    Names,
    Native,
    Record,
    Scope,
    Unknown,
    Value,
    either,
    options_of,
    origin_of,
)

if TYPE_CHECKING:
    from .machine import Machine

_CACHES = ("functools.cache", "functools.lru_cache")
_CHANGING = (
    *("add", "append", "clear", "disable", "enable", "extend", "insert", "pop", "remove"),
    *("setdefault", "update"),
)
_CALLING_BACK = ("anyio.", "concurrent.", "contextlib.", "functools.", "itertools.", "threading.")
_MANAGERS = ("contextlib.contextmanager", "contextlib.asynccontextmanager")


def call(machine: Machine, callee: Value, args: list[Value], keywords: Names) -> Value:
    result = MISSING
    match callee:
        case Function():
            return _call_function(machine, callee, args, keywords)
        case Native(run=run):
            return run(args, keywords)
        case Bound():
            return call(machine, callee.function, [*callee.args, *args], callee.keywords | keywords)
        case Class():
            return instances.create(machine, callee, args, keywords)
        case Applied(origin=origin):
            return call(machine, origin, args, keywords)
        case Either(options=options):
            possible = [option for option in options if option[1] is not None] or options
            return machine.branches.choose(
                [(c, partial(call, machine, f, list(args), dict(keywords))) for c, f in possible]
            )
        case Instance() if (method := attributes.find(machine, callee, "__call__")) is not MISSING:
            return call(machine, method, args, keywords)
        case External():
            result = library.call(machine, callee, args, keywords)
        case Record():
            result = library.call_record(callee, args)
    if result is not MISSING:
        return result
    hand_over(machine, callee, [*args, *keywords.values()])
    return Unknown(f"{origin_of(callee)[:100]}(...)")


def hand_over(machine: Machine, callee: Value, arguments: list[Value]) -> None:
    """Note that code which we can't see is given these, and what they hold."""
    if origin_of(callee).rpartition(".")[2].startswith(_CHANGING):
        machine.frameworks.tamper(origin_of(callee))
    for argument in arguments:
        held = argument.values() if isinstance(argument, dict) else argument
        for entry in [argument, *(held if isinstance(argument, list | tuple | dict) else ())]:
            for _, each in options_of(containers.split(entry)[1]):
                iterators.abandon(machine, each)
                if isinstance(each, Function) and origin_of(callee).startswith(_CALLING_BACK):
                    _may_be_called(machine, each)
                if entry is argument or not isinstance(each, list | dict | set):
                    machine.frameworks.escape(callee, each)


def _may_be_called(machine: Machine, function: Function) -> None:
    """A callback may register things, and fill the containers that it names."""
    machine.called.discard(function.node)
    for node in ast.walk(function.node):
        match node:
            case ast.Attribute(ast.Name() as name, attr) if attr.startswith(_CHANGING):
                pass
            case ast.Subscript(ast.Name() as name, ctx=ast.Store() | ast.Del()):
                pass
            case _:
                continue
        if isinstance(held := machine.evaluate(name, function.scope), list | set | dict):
            containers.overwrite(machine, held, Unknown("a callback"))


def start(machine: Machine, callee: Value) -> Value:
    """Call an entry point or a factory as a stranger would: any default may be overridden."""
    return call(machine, callee, [], {SPREAD: Unknown("an argument")})


def _call_function(machine: Machine, function: Function, args: list[Value], named: Names) -> Value:
    node = function.node
    key = (function, *args, *named.items())
    is_cached = function.is_marked(*_CACHES) and containers.is_hashable(key)
    if is_cached and key in machine.cached_results:
        return machine.cached_results[key]
    outer = function.scope
    scope = Scope(outer.module, outer.parent if outer.owner else outer)
    scope.names = _bind_arguments(machine, function, args, named)
    run = partial(_run, machine, function, scope, args[0] if args else None)
    name = f"{getattr(node, 'name', 'lambda')}(...)"
    if any(origin_of(mark).startswith("functools.singledispatch") for mark in function.marks):
        return Unknown(name)
    if _is_generator(node):
        result: Value = iterators.generator(
            machine, name, run, manages=function.is_marked(*_MANAGERS)
        )
    elif isinstance(node, ast.AsyncFunctionDef):
        result = Coroutine(name, run=cache(run))
    else:
        result = run()
    if is_cached:
        machine.cached_results[key] = result
    return result


def _run(
    machine: Machine,
    function: Function,
    scope: Scope,
    receiver: Value,
    emit: Callable[[Value], None] | None = None,
) -> Value:
    node, depth = function.node, len(machine.branches.active)
    # Recursion that turns on something unknown would never end, and shows nothing new.
    depths = {f.depth for f in machine.frames if f.function and f.function.node is node}
    if len(depths | {depth}) > 2 or node in machine.abandoned:
        return _unread(function, emit)
    if len(machine.frames) > MAX_DEPTH:
        return _give_up(machine, function, emit, "its calls go too deep")

    frame = machines.Frame(function, receiver, depth, emit=emit)
    machine.called.add(node)
    place, started_at = machine.place, machine.budget.steps
    machine.frames.append(frame)
    try:
        with machine.branches.under():
            if isinstance(node, ast.Lambda):
                return machine.evaluate(node.body, scope)
            if machine.execute(node.body, scope) is Flow.NEXT or not frame.returns:
                frame.returns.append((tuple(machine.branches.active[depth:]), None))
    except Raised:
        if not frame.returns:
            raise
    except Stalled:
        if not machine.budget.is_to_blame(started_at):
            raise
        machine.budget.progress()
        return _give_up(machine, function, emit, "it takes too long")
    finally:
        machine.frames.pop()
        machine.place = place
    return either(frame.returns)


def _give_up(machine: Machine, function: Function, emit: Value, reason: str) -> Unknown:
    name = getattr(function.node, "name", "a lambda")
    text = f"{name} was not read to its end, as {reason}; whatever it registers is missing"
    machine.gaps.append(Gap(function.place, text))
    machine.abandoned.add(function.node)
    return _unread(function, emit)


def _unread(function: Function, emit: Callable[[Value], None] | None) -> Unknown:
    result = Unknown(f"{getattr(function.node, 'name', 'lambda')}(...)")
    if emit:
        emit(result)
    return result


def _is_generator(node: ast.AST) -> bool:
    def yields(part: ast.AST) -> bool:
        if isinstance(part, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            return False
        is_yield = isinstance(part, ast.Yield | ast.YieldFrom)
        return is_yield or any(map(yields, ast.iter_child_nodes(part)))

    if "is_generator" not in vars(node):
        vars(node)["is_generator"] = any(map(yields, ast.iter_child_nodes(node)))
    return bool(vars(node)["is_generator"])


def _bind_arguments(machine: Machine, function: Function, args: list[Value], named: Names) -> Names:
    spec = function.node.args
    positional = [arg.arg for arg in (*spec.posonlyargs, *spec.args)]
    bound: Names = dict(zip(positional, args, strict=False))
    for arg in (*spec.args, *spec.kwonlyargs):
        if arg.arg in named:
            bound[arg.arg] = named.pop(arg.arg)
    if spec.vararg:
        bound[spec.vararg.arg] = tuple(args[len(positional) :])
    may_be_given = SPREAD in named or command_lines.is_command(function)
    if spec.kwarg:
        rest = {(value if key == SPREAD else key): value for key, value in named.items()}
        bound[spec.kwarg.arg] = machine.branches.born(rest)
    for arg in parameters_of(spec):
        if arg.arg not in bound:
            default = command_lines.default_of(function, arg.arg)
            bound[arg.arg] = machine.setting(arg.arg, default) if may_be_given else default
    return bound
