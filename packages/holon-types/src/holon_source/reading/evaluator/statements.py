"""Statements."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial

from . import attributes, containers, iterators, operators
from .branches import Arm, Flow, Raised
from .data import lift, truth
from .definitions import Definitions
from .expressions import caught_by, source_text
from .objects import Class, External, Instance, Record
from .unknowns import (
    Condition,
    Conditions,
    Failure,
    Lazy,
    Maybe,
    Unknown,
    likeliest,
    options_of,
    origin_of,
    otherwise,
)
from .values import MISSING, Value

_CATCH_ALL = {"Exception", "BaseException"}
_WAYS_OUT = (ast.Break, ast.Return, ast.Yield)
_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError"}
_UNRELATED = {*_IMPORT_ERRORS, "KeyboardInterrupt"}


class Statements(Definitions):
    """Executes in one scope. A statement's method says how it ended, unless that is `NEXT`."""

    def execute(self, block: list[ast.stmt]) -> Flow:
        for node in block:
            self.machine.budget.spend()
            self.machine.place = self.scope.place(node)
            visit = getattr(self, "visit_" + type(node).__name__, None)
            if visit and (flow := visit(node)) not in (None, Flow.NEXT):
                return Flow(flow)
        return Flow.NEXT

    def bind(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(id=name) if name in self.scope.outer:
                attributes.write(self.machine, self.scope.outer[name].names, name, value)
            case ast.Name(id=name):
                attributes.write(self.machine, self.scope.names, name, value, is_local=True)
            case ast.Attribute():
                attributes.assign(self.machine, self.evaluate(target.value), target.attr, value)
            case ast.Subscript():
                key = self.evaluate(target.slice)
                for conditions, owner in options_of(self.evaluate(target.value)):
                    with self.machine.branches.under(conditions):
                        self._store(owner, key, value)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                [value] = containers.drained(self.machine, [value])
                for index, each in enumerate(targets):
                    part = lift(partial(self._unpack, targets, index), value)
                    self.bind(each.value if isinstance(each, ast.Starred) else each, part)

    def _store(self, owner: Value, key: Value, value: Value) -> None:
        if isinstance(owner, Instance):
            hook, given = ("__delitem__", ()) if value is MISSING else ("__setitem__", (value,))
            self.machine.call(self.machine.attribute(owner, hook), key, *given)
        elif owner == External("os.environ") and isinstance(key, str):
            self.machine.branches.assign(self.machine.environment, key, value)
        elif isinstance(owner, Unknown | External):
            self.machine.frameworks.tamper(origin_of(owner))
        elif (value is MISSING or isinstance(owner, list)) and isinstance(
            found := containers.lookup(self.machine, owner, key), Failure
        ):
            self.fail(found)
        elif value is MISSING:
            containers.delete(self.machine, owner, key)
        else:
            containers.store(self.machine, owner, key, value)

    def _unpack(self, targets: list[ast.expr], index: int, value: Value) -> Value:
        parts = self.machine.entries(value)
        star = next((at for at, t in enumerate(targets) if isinstance(t, ast.Starred)), None)
        if star is not None and len(parts) >= len(targets) - 1:
            end = len(parts) - (len(targets) - star - 1)
            parts[star:end] = [parts[star:end]]
        if len(parts) != len(targets) or any(isinstance(part, Maybe) for part in parts):
            return Unknown(origin_of(value))
        return parts[index]

    def visit_Expr(self, node: ast.Expr) -> None:
        self.evaluate(node.value)

    def visit_Assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.bind(target, value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if (cls := self.scope.owner) and isinstance(node.target, ast.Name):
            cls.annotations[node.target.id] = self.annotation(node.annotation)
            cls.field_places[node.target.id] = self.scope.place(node)
        if node.value:
            self.bind(node.target, self.evaluate(node.value))

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        left, right = self.evaluate(node.target), self.evaluate(node.value)
        combine = partial(operators.binary, node.op, self.scope)
        if isinstance(left, list | set | dict) and isinstance(node.op, ast.Add | ast.BitOr):
            containers.extend(self.machine, left, right)
        elif isinstance(left, list | set):
            containers.overwrite(self.machine, left, combine(left, right))
        else:
            value = lift(combine, left, right)
            self.machine.budget.spend(len(value) // 1000 if isinstance(value, str | tuple) else 0)
            self.bind(node.target, value)

    def visit_Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            is_name = isinstance(target, ast.Name)
            self.bind(target, Unknown(source_text(target)) if is_name else MISSING)

    def visit_Assert(self, node: ast.Assert) -> None:
        if truth(self.evaluate(node.test)) == (False, True):
            self.fail(Failure("an assertion", error=AssertionError))

    def visit_Global(self, node: ast.Global) -> None:
        self.scope.outer |= dict.fromkeys(node.names, self.scope.module.scope)

    def visit_Nonlocal(self, node: ast.Nonlocal) -> None:
        for name in node.names:
            holder = self.scope.parent
            while holder and name not in holder.names:
                holder = holder.parent
            self.scope.outer[name] = holder or self.scope

    def visit_Return(self, node: ast.Return) -> Flow:
        value = node.value and self.evaluate(node.value)
        frame = self.machine.frames[-1]
        frame.returns.append((tuple(self.machine.branches.active[frame.depth :]), value))
        return Flow.RETURN

    def visit_Break(self, node: ast.Break) -> Flow:
        self.machine.frames[-1].breaks += 1
        return Flow.BREAK

    def visit_Continue(self, node: ast.Continue) -> Flow:
        return Flow.CONTINUE

    def visit_Raise(self, node: ast.Raise) -> None:
        source = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
        cls = source and self.evaluate(source)
        if not isinstance(cls, Class | External):
            raise self.machine.frames[-1].handling or Raised("an error")
        ancestry = cls.ancestry if isinstance(cls, Class) else [cls]
        raise Raised(*(origin_of(each).rpartition(".")[2] for each in ancestry))

    def visit_If(self, node: ast.If) -> Flow:
        if isinstance(outcome := self.decide(node.test), bool):
            return self.execute(node.body if outcome else node.orelse)
        yes, no = partial(self.execute, node.body), partial(self.execute, node.orelse)
        return self.machine.branches.fork([(outcome[:1], yes), (outcome[1:], no)], self.scope.names)

    def visit_Match(self, node: ast.Match) -> Flow:
        block, subject = list[ast.stmt](), ast.Name(source_text(node.subject))
        if not isinstance(node.subject, ast.Name):  # It is evaluated once, and named by its text.
            self.bind(subject, self.evaluate(node.subject))
        for case in reversed(node.cases):
            test = _as_test(subject, case.pattern)
            test = ast.BoolOp(ast.And(), [test, case.guard]) if case.guard else test
            block = [ast.copy_location(ast.If(test, case.body, block), case.pattern)]
            for part in ast.walk(case.pattern):
                if name := getattr(part, "name", None):
                    value = subject if part is case.pattern else ast.Name("part of a pattern")
                    block.insert(0, ast.copy_location(ast.Assign([ast.Name(name)], value), node))
        return self.execute(block)

    def visit_For(self, node: ast.For | ast.AsyncFor) -> Flow:
        def turn(item: Value) -> Flow:
            self.bind(node.target, item)
            return self.execute(node.body)

        loop, iterable = _Loop(self), self.evaluate(node.iter)
        self.machine.each(iterable, lambda when, item: loop.take_turn(when, partial(turn, item)))
        return loop.finish(node.orelse)

    def visit_While(self, node: ast.While) -> Flow:
        loop, can_end = _Loop(self), any(isinstance(part, _WAYS_OUT) for part in ast.walk(node))
        is_endless = isinstance(node.test, ast.Constant) and not can_end
        while outcome := self.decide(node.test):
            conditions, before = () if outcome is True else outcome[:1], self.machine.registrations
            if not loop.take_turn(conditions, partial(self.execute, node.body)):
                break
            # A loop that ends on something unknown, or never, gets one turn.
            if conditions or loop.exits() != loop.exits_before or is_endless:
                if self.machine.registrations > before:
                    self.machine.lose("this loop may go on")
                break
        return loop.finish(node.orelse)

    def visit_Try(self, node: ast.Try) -> Flow:
        frame, importer = self.machine.frames[-1], self.machine.importer
        # A catch-all around a long block is not there for its imports.
        fallback = _handler(node, _IMPORT_ERRORS | (_CATCH_ALL if len(node.body) <= 3 else set()))
        try:
            if fallback and importer.fails(node.body):
                flow = self._handle(fallback)
            elif fallback and (name := importer.optional_package(node.body)):
                yes, no = Condition.pair(f"{name} is installed", f"{name} is not installed", True)
                attempt, handle = partial(self._attempt, node), partial(self._handle, fallback)
                arms: list[Arm] = [((yes,), attempt), ((no,), handle)]
                flow = self.machine.branches.fork(arms, self.scope.names)
            else:
                flow = self._attempt(node)
        except Raised:
            if (final := self.execute(node.finalbody)) is Flow.NEXT:
                raise
            return final
        except iterators.Closed:
            if node.finalbody and frame.function and not frame.function.marks:
                self.machine.lose("the clean-up of a generator that is left midway is not read")
            raise
        returned, final = len(frame.returns), self.execute(node.finalbody)
        if flow is final is Flow.RETURN:
            del frame.returns[returned - 1]
        return flow if final is Flow.NEXT else final

    def _attempt(self, node: ast.Try) -> Flow:
        frame = self.machine.frames[-1]
        frame.tries.append(node)
        try:
            try:
                flow = self.execute(node.body)
            finally:
                frame.tries.pop()
        except Raised as error:
            vague = (h for h in node.handlers if error.is_vague and caught_by(h) - _UNRELATED)
            if (handler := _handler(node, error.names) or next(vague, None)) is None:
                raise
            frame.handling = error
            return self._handle(handler)
        return self.execute(node.orelse) if flow is Flow.NEXT else flow

    def _handle(self, handler: ast.ExceptHandler) -> Flow:
        if handler.name:
            self.bind(ast.Name(handler.name), Unknown(handler.name))
        return self.execute(handler.body)

    def visit_With(self, node: ast.With, at: int = 0) -> Flow:
        if at == len(node.items):
            return self.execute(node.body)
        item, flows = node.items[at], list[Flow]()
        manager = likeliest(self.evaluate(item.context_expr))

        def inside(conditions: Conditions, value: Value) -> bool:
            if not flows:
                flows.append(Flow.NEXT)
                if item.optional_vars:
                    self.bind(item.optional_vars, value)
                flows.append(self.visit_With(node, at + 1))
            return True

        def hook(name: str, *args: Value) -> Value:
            if isinstance(manager, Unknown):
                return Unknown(manager.origin)
            name = f"__a{name}__" if isinstance(node, ast.AsyncWith) else f"__{name}__"
            method = self.machine.attribute(manager, name)
            return iterators.awaited(self.machine.call(method, *args))

        if isinstance(manager, Record) and manager.name == "contextlib.suppress":
            errors = ast.Tuple(getattr(item.context_expr, "args", []))
            rest = ast.copy_location(type(node)(node.items[at + 1 :], node.body), node)
            return self.visit_Try(ast.Try([rest], [ast.ExceptHandler(errors, None, [])], [], []))
        if isinstance(manager, Lazy):
            manager.produce(inside)
            inside((), Unknown(manager.origin))
            return flows[-1]
        try:
            inside((), hook("enter"))
        except Raised:
            error = External("builtins.Exception")
            if not flows or truth(hook("exit", error, error, error))[0] is not True:
                raise
        else:
            hook("exit", None, None, None)
        return flows[-1]

    visit_AsyncFor, visit_AsyncWith, visit_TryStar = visit_For, visit_With, visit_Try

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for name, value in self.machine.importer.imported(node, self.scope.module):
            self.bind(ast.Name(name), value)

    visit_ImportFrom = visit_Import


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


class _Loop:
    """Keeps each condition in force for as long as the `continue`, `break` or `return` asks."""

    def __init__(self, code: Statements) -> None:
        self._code, self._branches = code, code.machine.branches
        self._frame, self._depth = code.machine.frames[-1], len(self._branches.active)
        self._flow, self.exits_before = Flow.NEXT, self.exits()

    def exits(self) -> tuple[int, int]:
        return len(self._frame.returns), self._frame.breaks

    def take_turn(self, conditions: Conditions, body: Callable[[], Flow]) -> bool:
        depth, exits = len(self._branches.active), self.exits()
        skipped = conditions and otherwise(conditions)
        arms: list[Arm] = [(conditions, body), (skipped, lambda: Flow.NEXT)]
        try:
            self._flow = self._branches.fork(arms, self._code.scope.names) if conditions else body()
        except Raised:
            if len(self._branches.active) == depth:
                raise
            self._flow = Flow.CONTINUE
        if self.exits() == exits:
            del self._branches.active[depth:]
        return self._flow in (Flow.NEXT, Flow.CONTINUE)

    def finish(self, orelse: list[ast.stmt]) -> Flow:
        returns, breaks = self.exits_before
        if self._flow not in (Flow.BREAK, Flow.RETURN):
            self._flow = self._code.execute(orelse)
            if self._flow is not Flow.NEXT and self._frame.breaks == breaks:
                return self._flow
        has_broken, self._frame.breaks = self._frame.breaks > breaks, breaks
        if len(self._frame.returns) == returns:
            del self._branches.active[self._depth :]
        return Flow.RETURN if self._flow is Flow.RETURN and not has_broken else Flow.NEXT


def _handler(node: ast.Try, names: set[str]) -> ast.ExceptHandler | None:
    return next((handler for handler in node.handlers if caught_by(handler) & names), None)
