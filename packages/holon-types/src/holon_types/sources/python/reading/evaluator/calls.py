"""Calling functions and classes."""

from __future__ import annotations

import ast
from functools import partial
from typing import TYPE_CHECKING

from . import attributes, command_lines, instances, library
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
    origin_of,
    setting,
)

if TYPE_CHECKING:
    from .machine import Machine

_CACHES = ("functools.cache", "functools.lru_cache")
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
    machine.frameworks.escape(callee, [*args, *keywords.values()])
    return Unknown(f"{origin_of(callee)[:100]}(...)")


def start(machine: Machine, callee: Value) -> Value:
    """Call an entry point or a factory as a stranger would: any default may be overridden."""
    return call(machine, callee, [], {SPREAD: Unknown("an argument")})


def _call_function(machine: Machine, function: Function, args: list[Value], named: Names) -> Value:
    node, name = function.node, getattr(function.node, "name", "lambda")
    is_cached = function.is_marked(*_CACHES) and not args and not named
    if is_cached and node in machine.cached_results:
        return machine.cached_results[node]
    # Recursion that turns on something unknown would never end, and shows nothing new.
    depths = {f.depth for f in machine.frames if f.function and f.function.node is node}
    if len(depths | {len(machine.branches.active)}) > 2 or node in machine.abandoned:
        return Unknown(f"{name}(...)")
    if len(machine.frames) > MAX_DEPTH:
        return _give_up(machine, function, "its calls go too deep")

    outer = function.scope
    scope = Scope(outer.module, outer.parent if outer.owner else outer)
    scope.names = _bind_arguments(machine, function, args, named)
    frame = machines.Frame(function, args[0] if args else None, len(machine.branches.active))
    machine.branches.born(frame.yields)
    machine.called.add(node)
    place, started_at = machine.place, machine.budget.steps
    machine.frames.append(frame)
    try:
        with machine.branches.under():
            if isinstance(node, ast.Lambda):
                return machine.evaluate(node.body, scope)
            if machine.execute(node.body, scope) is Flow.NEXT or not frame.returns:
                frame.returns.append((tuple(machine.branches.active[frame.depth :]), None))
    except Raised:
        if not frame.returns:
            raise
    except Stalled:
        if not machine.budget.is_to_blame(started_at):
            raise
        machine.budget.progress()
        return _give_up(machine, function, "it takes too long")
    finally:
        machine.frames.pop()
        machine.place = place

    result = either(frame.returns)
    if function.is_marked(*_MANAGERS):
        result = library.manager(machine, frame.yields[0] if frame.yields else Unknown(name))
    elif frame.yields or (result is None and _is_generator(node)):
        result = frame.yields
    if is_cached:
        machine.cached_results[node] = result
    return result


def _give_up(machine: Machine, function: Function, reason: str) -> Unknown:
    name = getattr(function.node, "name", "a lambda")
    text = f"{name} was not read to its end, as {reason}; whatever it registers is missing"
    machine.gaps.append(Gap(function.place, text))
    machine.abandoned.add(function.node)
    return Unknown(f"{name}(...)")


def _is_generator(node: ast.AST) -> bool:
    pending = list(ast.iter_child_nodes(node))
    while pending:
        child = pending.pop()
        if isinstance(child, ast.Expr):
            if isinstance(child.value, ast.Yield | ast.YieldFrom):
                return True
        elif not isinstance(child, ast.expr | ast.FunctionDef | ast.AsyncFunctionDef):
            pending += ast.iter_child_nodes(child)
    return False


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
            bound[arg.arg] = setting(arg.arg, default) if may_be_given else default
    return bound
