"""Statements."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from . import attributes, containers, definitions, iterators, operators
from .branches import Arm, Flow, Raised
from .data import lift, truth
from .expressions import caught_by, decide, fail, source_text
from .values import (
    MISSING,
    Class,
    Condition,
    Conditions,
    External,
    Failure,
    Instance,
    Lazy,
    Maybe,
    Place,
    Record,
    Scope,
    Unknown,
    Value,
    likeliest,
    options_of,
    origin_of,
)

if TYPE_CHECKING:
    from .machine import Machine

_CATCH_ALL = {"Exception", "BaseException"}
_WAYS_OUT = (ast.Break, ast.Return, ast.Yield)
_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError"}
_UNRELATED = {*_IMPORT_ERRORS, "KeyboardInterrupt"}


def execute(machine: Machine, block: list[ast.stmt], scope: Scope) -> Flow:
    for node in block:
        machine.budget.spend()
        machine.place = Place(scope.module.label, node.lineno)
        handler = _HANDLERS.get(type(node).__name__)
        flow = handler(machine, node, scope) if handler else None
        if flow not in (None, Flow.NEXT):
            return Flow(flow)
    return Flow.NEXT


def bind(machine: Machine, target: ast.expr, value: Value, scope: Scope) -> None:
    match target:
        case ast.Name(id=name) if name in scope.outer:
            attributes.write(machine, scope.outer[name].names, name, value)
        case ast.Name(id=name):
            machine.branches.assign(scope.names, name, value)
        case ast.Attribute():
            attributes.assign(machine, machine.evaluate(target.value, scope), target.attr, value)
        case ast.Subscript():
            key = machine.evaluate(target.slice, scope)
            for conditions, owner in options_of(machine.evaluate(target.value, scope)):
                with machine.branches.under(conditions):
                    _store(machine, owner, key, value)
        case ast.Tuple(elts=targets) | ast.List(elts=targets):
            [value] = containers.drained(machine, [value])
            for index, each in enumerate(targets):
                part = lift(partial(_unpack, machine, targets, index), value)
                bind(machine, each.value if isinstance(each, ast.Starred) else each, part, scope)


def _store(machine: Machine, owner: Value, key: Value, value: Value) -> None:
    if isinstance(owner, Instance):
        hook, given = ("__delitem__", ()) if value is MISSING else ("__setitem__", (value,))
        machine.call(machine.attribute(owner, hook), key, *given)
    elif owner == External("os.environ") and isinstance(key, str):
        machine.branches.assign(machine.environment, key, value)
    elif isinstance(owner, Unknown | External):
        machine.frameworks.tamper(origin_of(owner))
    elif (value is MISSING or isinstance(owner, list)) and isinstance(
        found := containers.lookup(machine, owner, key), Failure
    ):
        fail(machine, found)
    elif value is MISSING:
        containers.delete(machine, owner, key)
    else:
        containers.store(machine, owner, key, value)


def _unpack(machine: Machine, targets: list[ast.expr], index: int, value: Value) -> Value:
    parts = machine.entries(value)
    star = next((at for at, t in enumerate(targets) if isinstance(t, ast.Starred)), None)
    if star is not None and len(parts) >= len(targets) - 1:
        end = len(parts) - (len(targets) - star - 1)
        parts[star:end] = [parts[star:end]]
    if len(parts) != len(targets) or any(isinstance(part, Maybe) for part in parts):
        return Unknown(origin_of(value))
    return parts[index]


def _expression(machine: Machine, node: ast.Expr, scope: Scope) -> None:
    machine.evaluate(node.value, scope)


def _assign(machine: Machine, node: ast.Assign, scope: Scope) -> None:
    value = machine.evaluate(node.value, scope)
    for target in node.targets:
        bind(machine, target, value, scope)


def _annotated(machine: Machine, node: ast.AnnAssign, scope: Scope) -> None:
    if scope.owner and isinstance(node.target, ast.Name):
        annotation = definitions.annotation(machine, node.annotation, scope)
        scope.owner.annotations[node.target.id] = annotation
        scope.owner.field_places[node.target.id] = Place(scope.module.label, node.lineno)
    if node.value:
        bind(machine, node.target, machine.evaluate(node.value, scope), scope)


def _augmented(machine: Machine, node: ast.AugAssign, scope: Scope) -> None:
    left, right = machine.evaluate(node.target, scope), machine.evaluate(node.value, scope)
    if isinstance(left, list) and isinstance(node.op, ast.Add):
        containers.extend(machine, left, right)
    elif isinstance(left, dict) and isinstance(node.op, ast.BitOr):
        containers.update(machine, left, right)
    elif isinstance(left, set) and isinstance(node.op, ast.BitOr):
        containers.extend(machine, left, right)
    elif isinstance(left, list | set):
        containers.overwrite(machine, left, operators.binary(node.op, scope, left, right))
    else:
        value = lift(partial(operators.binary, node.op, scope), left, right)
        if isinstance(value, str | tuple):
            machine.budget.spend(len(value) // 1000)
        bind(machine, node.target, value, scope)


def _delete(machine: Machine, node: ast.Delete, scope: Scope) -> None:
    for target in node.targets:
        is_name = isinstance(target, ast.Name)
        bind(machine, target, Unknown(source_text(target)) if is_name else MISSING, scope)


def _assert(machine: Machine, node: ast.Assert, scope: Scope) -> None:
    if truth(machine.evaluate(node.test, scope)) == (False, True):
        fail(machine, Failure("an assertion", error=AssertionError))


def _global(machine: Machine, node: ast.Global, scope: Scope) -> None:
    scope.outer |= dict.fromkeys(node.names, scope.module.scope)


def _nonlocal(machine: Machine, node: ast.Nonlocal, scope: Scope) -> None:
    for name in node.names:
        holder = scope.parent
        while holder and name not in holder.names:
            holder = holder.parent
        scope.outer[name] = holder or scope


def _return(machine: Machine, node: ast.Return, scope: Scope) -> Flow:
    value = node.value and machine.evaluate(node.value, scope)
    frame = machine.frames[-1]
    frame.returns.append((tuple(machine.branches.active[frame.depth :]), value))
    return Flow.RETURN


def _break(machine: Machine, node: ast.Break, scope: Scope) -> Flow:
    machine.frames[-1].breaks += 1
    return Flow.BREAK


def _raise(machine: Machine, node: ast.Raise, scope: Scope) -> None:
    source = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
    cls = source and machine.evaluate(source, scope)
    if not isinstance(cls, Class | External):
        raise machine.frames[-1].handling or Raised("an error")
    ancestry = cls.ancestry if isinstance(cls, Class) else [cls]
    raise Raised(*(origin_of(each).rpartition(".")[2] for each in ancestry))


def _if(machine: Machine, node: ast.If, scope: Scope) -> Flow:
    outcome = decide(machine, node.test, machine.evaluate(node.test, scope))
    if isinstance(outcome, bool):
        return execute(machine, node.body if outcome else node.orelse, scope)
    return _fork(machine, scope, ((outcome[0],), node.body), ((outcome[1],), node.orelse))


def _fork(machine: Machine, scope: Scope, *sides: tuple[Conditions, list[ast.stmt]]) -> Flow:
    arms: list[Arm] = [(c, partial(execute, machine, block, scope)) for c, block in sides]
    return machine.branches.fork(arms, scope.names)


def _match(machine: Machine, node: ast.Match, scope: Scope) -> Flow:
    block: list[ast.stmt] = []
    for case in reversed(node.cases):
        captures: list[ast.stmt] = [
            ast.copy_location(ast.Assign([ast.Name(part.name)], _captured(node, case, part)), node)
            for part in ast.walk(case.pattern)
            if isinstance(part, ast.MatchAs | ast.MatchStar) and part.name
        ]
        test = _as_test(node.subject, case.pattern)
        if case.guard:
            test = ast.BoolOp(ast.And(), [test, case.guard])
        block = [*captures, ast.copy_location(ast.If(test, case.body, block), case.pattern)]
    return execute(machine, block, scope)


def _captured(node: ast.Match, case: ast.match_case, part: ast.pattern) -> ast.expr:
    return node.subject if part is case.pattern else ast.Name("a part of a pattern")


def _as_test(subject: ast.expr, pattern: ast.pattern) -> ast.expr:
    match pattern:
        case ast.MatchValue(value=value):
            return ast.Compare(subject, [ast.Eq()], [value])
        case ast.MatchSingleton(value=constant):
            return ast.Compare(subject, [ast.Is()], [ast.Constant(constant)])
        case ast.MatchOr(patterns=patterns):
            return ast.BoolOp(ast.Or(), [_as_test(subject, each) for each in patterns])
        case ast.MatchAs(pattern=inner):
            return _as_test(subject, inner) if inner else ast.Constant(True)
    # No variable has this name, so it evaluates as unknown and reads well in a condition.
    return ast.Name(f"{source_text(subject)} matches {source_text(pattern)}")


def _for(machine: Machine, node: ast.For, scope: Scope) -> Flow:
    def turn(item: Value) -> Flow:
        bind(machine, node.target, item, scope)
        return execute(machine, node.body, scope)

    loop = _Loop(machine, scope)
    iterable = machine.evaluate(node.iter, scope)
    machine.each(iterable, lambda conditions, item: loop.take_turn(conditions, partial(turn, item)))
    return loop.finish(node.orelse)


def _while(machine: Machine, node: ast.While, scope: Scope) -> Flow:
    loop = _Loop(machine, scope)
    while outcome := decide(machine, node.test, machine.evaluate(node.test, scope)):
        conditions = () if outcome is True else outcome[:1]
        before = machine.registrations
        goes_on = loop.take_turn(conditions, partial(execute, machine, node.body, scope))
        # A loop that ends on something unknown, or never, gets one turn.
        is_endless = isinstance(node.test, ast.Constant) and not loop.can_end(node)
        if not goes_on or conditions or loop.may_have_left or is_endless:
            if goes_on and machine.registrations > before:
                machine.gap("this loop may go on; whatever its other turns register is missing")
            break
    return loop.finish(node.orelse)


class _Loop:
    """Keeps each condition in force for as long as the `continue`, `break` or `return` asks."""

    def __init__(self, machine: Machine, scope: Scope) -> None:
        self._machine, self._scope = machine, scope
        self._frame = machine.frames[-1]
        self._depth = len(machine.branches.active)
        self._returns, self._breaks = len(self._frame.returns), self._frame.breaks
        self._flow = Flow.NEXT

    @property
    def may_have_left(self) -> bool:
        return self._exits() != (self._returns, self._breaks)

    @staticmethod
    def can_end(node: ast.While) -> bool:
        return any(isinstance(part, _WAYS_OUT) for part in ast.walk(node))

    def take_turn(self, conditions: Conditions, body: Callable[[], Flow]) -> bool:
        branches = self._machine.branches
        depth, exits = len(branches.active), self._exits()
        if conditions:
            skipped = conditions[0].opposite if len(conditions) == 1 else None
            skipped = skipped or Condition("the loop goes on")
            arms: list[Arm] = [(conditions, body), ((skipped,), lambda: Flow.NEXT)]
            self._flow = branches.fork(arms, self._scope.names)
        else:
            try:
                self._flow = body()
            except Raised:
                if len(branches.active) == depth:
                    raise
                self._flow = Flow.CONTINUE
        if self._exits() == exits:
            del branches.active[depth:]
        return self._flow in (Flow.NEXT, Flow.CONTINUE)

    def finish(self, otherwise: list[ast.stmt]) -> Flow:
        if self._flow not in (Flow.BREAK, Flow.RETURN):
            self._flow = execute(self._machine, otherwise, self._scope)
            if self._flow is not Flow.NEXT and self._frame.breaks == self._breaks:
                return self._flow
        has_broken, self._frame.breaks = self._frame.breaks > self._breaks, self._breaks
        if len(self._frame.returns) == self._returns:
            del self._machine.branches.active[self._depth :]
        return Flow.RETURN if self._flow is Flow.RETURN and not has_broken else Flow.NEXT

    def _exits(self) -> tuple[int, int]:
        return len(self._frame.returns), self._frame.breaks


def _try(machine: Machine, node: ast.Try, scope: Scope) -> Flow:
    frame = machine.frames[-1]

    def body() -> Flow:
        frame.tries.append(node)
        try:
            return execute(machine, node.body, scope)
        finally:
            frame.tries.pop()

    def attempt() -> Flow:
        try:
            flow = body()
        except Raised as error:
            handler = _handler_for(node, error.names)
            if error.is_vague and not handler:
                handler = next((h for h in node.handlers if caught_by(h) - _UNRELATED), None)
            if handler is None:
                raise
            frame.handling = error
            return handle(handler)
        return execute(machine, node.orelse, scope) if flow is Flow.NEXT else flow

    def handle(handler: ast.ExceptHandler) -> Flow:
        if handler.name:
            machine.branches.assign(scope.names, handler.name, Unknown(handler.name))
        return execute(machine, handler.body, scope)

    # A catch-all around a long block is not there for its imports.
    fallback = _handler_for(node, _IMPORT_ERRORS | (_CATCH_ALL if len(node.body) <= 3 else set()))
    optional = fallback and machine.importer.optional_package(node.body)
    try:
        if fallback and machine.importer.fails(node.body):
            flow = handle(fallback)
        elif fallback and optional:
            present, absent = Condition.pair(
                f"{optional} is installed", f"{optional} is not installed", likely=True
            )
            arms: list[Arm] = [((present,), attempt), ((absent,), partial(handle, fallback))]
            flow = machine.branches.fork(arms, scope.names)
        else:
            flow = attempt()
    except Raised:
        if (final := execute(machine, node.finalbody, scope)) is Flow.NEXT:
            raise
        return final
    except iterators.Closed:
        if node.finalbody and frame.function and not frame.function.marks:
            machine.gap("this generator is left midway; what its clean-up registers is missing")
        raise
    returned = len(frame.returns)
    final = execute(machine, node.finalbody, scope)
    if flow is final is Flow.RETURN:
        del frame.returns[returned - 1]
    return flow if final is Flow.NEXT else final


def _handler_for(node: ast.Try, names: set[str]) -> ast.ExceptHandler | None:
    return next((handler for handler in node.handlers if caught_by(handler) & names), None)


def _with(machine: Machine, node: ast.With, scope: Scope, at: int = 0) -> Flow:
    if at == len(node.items):
        return execute(machine, node.body, scope)
    item, flows = node.items[at], list[Flow]()
    manager = likeliest(machine.evaluate(item.context_expr, scope))

    def inside(conditions: Conditions, value: Value) -> bool:
        if not flows:
            flows.append(Flow.NEXT)
            if item.optional_vars:
                bind(machine, item.optional_vars, value, scope)
            flows.append(_with(machine, node, scope, at + 1))
        return True

    def hook(name: str, *args: Value) -> Value:
        if isinstance(manager, Unknown):
            return Unknown(manager.origin)
        name = f"__a{name}__" if isinstance(node, ast.AsyncWith) else f"__{name}__"
        return iterators.awaited(machine.call(machine.attribute(manager, name), *args))

    if isinstance(manager, Record) and manager.name == "contextlib.suppress":
        suppressing = ast.ExceptHandler(ast.Tuple(getattr(item.context_expr, "args", [])), None, [])
        rest = ast.copy_location(type(node)(node.items[at + 1 :], node.body), node)
        return _try(machine, ast.Try([rest], [suppressing], [], []), scope)
    if isinstance(manager, Lazy):
        manager.produce(inside)
        inside((), Unknown(manager.origin))
        return flows[-1]
    try:
        inside((), hook("enter"))
    except Raised:
        if not flows or truth(hook("exit", *[External("builtins.Exception")] * 3))[0] is not True:
            raise
    else:
        hook("exit", None, None, None)
    return flows[-1]


# Keyed by name, since older Pythons lack some of the classes.
_HANDLERS: dict[str, Callable[[Machine, Any, Scope], Flow | None]] = {
    "Expr": _expression,
    "Assign": _assign,
    "AnnAssign": _annotated,
    "AugAssign": _augmented,
    "Delete": _delete,
    "Assert": _assert,
    "Global": _global,
    "Nonlocal": _nonlocal,
    "Return": _return,
    "Break": _break,
    "Continue": lambda machine, node, scope: Flow.CONTINUE,
    "Raise": _raise,
    "If": _if,
    "Match": _match,
    "For": _for,
    "AsyncFor": _for,
    "While": _while,
    "Try": _try,
    "TryStar": _try,
    "With": _with,
    "AsyncWith": _with,
    "FunctionDef": definitions.define_function,
    "AsyncFunctionDef": definitions.define_function,
    "ClassDef": definitions.define_class,
    "TypeAlias": definitions.define_alias,
    "Import": lambda machine, node, scope: machine.importer.import_(node, scope),
    "ImportFrom": lambda machine, node, scope: machine.importer.import_from(node, scope),
}
