"""The state of one evaluation, and the operations through which its parts reach each other."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from holon_types.sources.python.finding.project import Project

from . import attributes, calls, containers, expressions, statements
from .branches import Branches, Flow, Journal, Raised
from .budget import Budget
from .imports import Importer
from .values import (
    Class,
    Condition,
    Conditions,
    Consumer,
    External,
    Function,
    Gap,
    Instance,
    Module,
    Names,
    Place,
    Record,
    Scope,
    Unknown,
    Value,
    either,
)


class Frameworks(Protocol):
    """What the evaluator asks about pydantic and MCP. `MISSING` means "not one of mine"."""

    def call(self, callee: External, args: list[Value], keywords: Names) -> Value: ...

    def attribute(self, owner: Value, name: str) -> Value: ...

    def allocate(self, cls: Class) -> Instance: ...

    def escape(self, callee: Value, argument: Value) -> None: ...

    def tamper(self, target: str) -> None: ...

    def field_name(self, record: Record, name: str) -> str: ...


@dataclass
class Frame:
    """A call in progress."""

    function: Function | None = None
    receiver: Value = None
    depth: int = 0
    """How many conditions were in force when it began."""
    returns: list[tuple[Conditions, Value]] = field(default_factory=list)
    emit: Callable[[Value], None] | None = None
    """What `yield` does."""
    tries: list[ast.Try] = field(default_factory=list)
    handling: Raised | None = None
    breaks: int = 0


class Machine:
    frameworks: Frameworks

    def __init__(self, project: Project, budget: Budget) -> None:
        self.project = project
        self.budget = budget
        self.branches = Branches()
        self.importer: Importer = Importer(self)
        self.frames = [Frame()]
        self.place: Place = Place("", 0)
        self.scope = Module("", project.top, "").scope
        """For classes that no `class` statement made."""
        self.gaps: list[Gap] = []
        self.defined: dict[ast.AST, Function] = {}
        self.called: set[ast.AST] = set()
        self.abandoned: set[ast.AST] = set()
        self.markers: set[str] = set()
        """Attributes that the source puts on its functions, to find them again later."""
        self.cached_results: dict[object, Value] = {}
        self.blind_spots: set[ast.Attribute] = set()
        """Attributes that were read from something unknown."""
        self.listed_at = self.place
        self.settles_at: float = math.inf
        """The step from which settings are taken at their defaults."""
        self.environment: Names = {}
        """The variables that the source itself sets."""
        self.undefined_names = 0
        self.registrations = 0
        self.writes = 0
        """How often a global, a nonlocal or an attribute was set."""

    def gap(self, text: str) -> None:
        self.gaps.append(Gap(self.place, text))

    def setting(self, origin: str, default: Value) -> Value:
        """A value that whoever starts the server can change from its default."""
        usual, changed = Condition.pair(f"{origin} has its default", f"{origin} is set", True)
        return either([((usual,), default), ((changed,), Unknown(origin))])

    def settles(self) -> bool:
        """Whether to follow only what default settings would do, having no steps left for more."""
        if is_late := self.budget.steps > self.settles_at:
            text = "this server is listed as with default settings; what others add is missing"
            self.gaps.append(Gap(self.listed_at, text))
        return is_late

    def switch(
        self, active: list[Condition], journal: Journal | None, frames: list[Frame]
    ) -> tuple[list[Condition], Journal | None, list[Frame]]:
        """Pass control between a generator and its consumer. Gives what is needed to go back."""
        before = self.branches.active, self.branches.journal, self.frames
        self.branches.active, self.branches.journal, self.frames = active, journal, frames
        return before

    def evaluate(self, node: ast.expr, scope: Scope) -> Value:
        return expressions.evaluate(self, node, scope)

    def execute(self, block: list[ast.stmt], scope: Scope) -> Flow:
        return statements.execute(self, block, scope)

    def bind(self, target: ast.expr, value: Value, scope: Scope) -> None:
        statements.bind(self, target, value, scope)

    def call(self, callee: Value, *args: Value, keywords: Names | None = None) -> Value:
        return calls.call(self, callee, list(args), dict(keywords or {}))

    def attribute(self, owner: Value, name: str) -> Value:
        return attributes.read(self, owner, name)

    def items(self, iterable: Value) -> list[tuple[Conditions, Value]]:
        return containers.items(self, iterable)

    def entries(self, iterable: Value) -> list[Value]:
        """A new list of an iterable's items."""
        return containers.collect(self, self.items(iterable))

    def each(self, iterable: Value, take: Consumer) -> bool:
        return containers.each(self, iterable, take)
