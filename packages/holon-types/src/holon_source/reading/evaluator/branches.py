"""Following every side of a test that can't be decided, and merging what the sides did."""

from __future__ import annotations

import ast
import builtins
import contextlib
import enum
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from .objects import Function
from .unknowns import Condition, Conditions, Either, Item, Maybe, describe, either
from .values import MISSING, Emit, Names, Value, View


class Flow(enum.Enum):
    """How a statement ended."""

    NEXT = enum.auto()
    CONTINUE = enum.auto()
    BREAK = enum.auto()
    RETURN = enum.auto()


class Raised(Exception):
    """The source raises here."""

    def __init__(self, kind: str, *bases: str) -> None:
        self.kind = kind
        real = (getattr(builtins, name, None) for name in (kind, *bases))
        ancestry = [base.__name__ for cls in real if isinstance(cls, type) for base in cls.__mro__]
        self.names = {kind, *bases, *ancestry}
        """What a handler may call it."""
        self.is_vague = not ancestry
        """Whether it has bases that we can't see."""


@dataclass
class Frame:
    """A call in progress."""

    function: Function | None = None
    receiver: Value = None
    depth: int = 0
    """How many conditions were in force when it began."""
    returns: list[Item] = field(default_factory=list)
    emit: Emit | None = None
    tries: list[ast.Try] = field(default_factory=list)
    handling: Raised | None = None
    breaks: int = 0


Arm = tuple[Conditions, Callable[[], Any]]
Journal = dict[tuple[int, str], tuple[Names, Value]]


@dataclass
class _Outcome:
    conditions: Conditions
    left_over: Conditions
    """Conditions gained on the way, from exits that were taken only sometimes."""
    result: Any
    writes: Journal


class Branches:
    def __init__(self) -> None:
        self.active: list[Condition] = []
        self.maybes: list[Maybe] = []
        self.journal: Journal | None = None
        self._births: dict[int, tuple[object, Conditions]] = {}

    def assign(self, names: Names, key: str, value: Value) -> None:
        """Set a variable or an attribute, so that it can be undone for a test's other side."""
        if self.journal is not None:
            self.journal.setdefault((id(names), key), (names, names.get(key, MISSING)))
        _put(names, key, value)

    def born(self, container: Value) -> Value:
        """Note a new container: the conditions in force now don't make its items conditional."""
        if self.active:
            self._births.setdefault(id(container), (container, tuple(self.active)))
        return container

    def since_birth(self, container: object) -> Conditions:
        _, at_birth = self._births.get(id(container), (None, ()))
        return tuple(c for c in self.active if c not in at_birth)

    def maybe(self, value: Value, conditions: Conditions) -> Value:
        if not conditions:
            return value
        if isinstance(value, Maybe):
            value, conditions = value.value, (*value.conditions, *conditions)
        self.maybes.append(Maybe(value, tuple(dict.fromkeys(conditions))))
        return self.maybes[-1]

    def is_ruled_out(self, conditions: Conditions) -> bool:
        return any(c.opposite in self.active for c in conditions)

    def narrow(self, value: Value) -> Value:
        """Drop the options that the conditions in force rule out."""
        if not isinstance(value, Either) or not self.active:
            return value.afresh() if isinstance(value, View) and value.afresh else value
        possible = [option for option in value.options if not self.is_ruled_out(option[0])]
        return either(possible) if 0 < len(possible) < len(value.options) else value

    @contextlib.contextmanager
    def under(self, conditions: Conditions = ()) -> Iterator[None]:
        depth = len(self.active)
        self.active += [c for c in conditions if c not in self.active]
        try:
            yield
        finally:
            del self.active[depth:]

    @contextlib.contextmanager
    def as_at_birth(self, container: object) -> Iterator[None]:
        later = self.since_birth(container)
        active, self.active = self.active, [c for c in self.active if c not in later]
        try:
            yield
        finally:
            self.active = active

    @contextlib.contextmanager
    def for_good(self) -> Iterator[None]:
        """Writes made here are never undone: a module is evaluated once, whoever imports it."""
        journal, self.journal = self.journal, None
        try:
            yield
        finally:
            self.journal = journal

    def choose(self, arms: Sequence[Arm]) -> Value:
        """The value of whichever of these expressions is evaluated."""
        outcomes = self._explore(arms)
        self._merge(outcomes, None)
        return either((outcome.conditions, outcome.result) for outcome in outcomes)

    def fork(self, arms: Sequence[Arm], variables: Names) -> Flow:
        """Execute each block. If some leave early, what follows is conditional on the others.

        A block that raises adds no condition, since a server that stops lists nothing.
        """
        outcomes = self._explore(arms)
        self._merge(outcomes, variables)
        going_on, depth = [o for o in outcomes if o.result is Flow.NEXT], len(self.active)
        if not going_on:
            return Flow(min(outcome.result.value for outcome in outcomes))
        if len(outcomes) == 1:
            self.active += outcomes[0].left_over
        elif len(going_on) == 1:
            self.active += [*going_on[0].conditions, *going_on[0].left_over]
        elif len(going_on) < len(outcomes) or any(o.left_over for o in going_on):
            ways = [describe((*o.conditions, *o.left_over)) for o in going_on]
            self.active.append(Condition(" or ".join(ways)[:400]))
        exits = {Flow.BREAK, Flow.CONTINUE} & {outcome.result for outcome in outcomes}
        ends_turn = bool(exits) or any(c.ends_turn for o in going_on for c in o.left_over)
        for condition in self.active[depth:]:
            condition.ends_turn |= ends_turn
        return Flow.NEXT

    def _explore(self, arms: Sequence[Arm]) -> list[_Outcome]:
        outcomes, raised = [], Raised("Exception")
        outer = self.journal
        for conditions, run in arms:
            journal: Journal = {}
            self.journal = journal
            try:
                with self.under(conditions):
                    depth = len(self.active)
                    result = run()
                    left_over = tuple(self.active[depth:])
                writes = {at: (ns, ns.get(at[1], MISSING)) for at, (ns, _) in journal.items()}
                outcomes.append(_Outcome(conditions, left_over, result, writes))
            except Raised as error:
                raised = error
            finally:
                self.journal = outer
                for (_, key), (names, before) in journal.items():
                    if before is not MISSING or len(arms) > 1:
                        _put(names, key, before)
        if not outcomes:
            raise raised
        return outcomes

    def _merge(self, outcomes: list[_Outcome], variables: Names | None) -> None:
        written = {at: names for o in outcomes for at, (names, _) in o.writes.items()}
        for at, names in written.items():
            before = (names, names.get(at[1], MISSING))
            seen = [(o, v) for o in outcomes if (v := o.writes.get(at, before)[1]) is not MISSING]
            if names is variables:
                seen = [(o, v) for o, v in seen if o.result is not Flow.RETURN] or seen
            if len(seen) == 1:
                self.assign(names, at[1], seen[0][1])
            elif seen:
                self.assign(names, at[1], either((o.conditions, v) for o, v in seen))


def _put(names: Names, key: str, value: Value) -> None:
    if value is MISSING:
        names.pop(key, None)
    else:
        names[key] = value
