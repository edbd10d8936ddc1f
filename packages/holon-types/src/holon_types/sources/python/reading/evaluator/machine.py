"""The state of one evaluation, and the operations through which its parts reach each other."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Protocol

from holon_types.sources.python.finding.project import Project

from . import attributes, calls, containers, expressions, statements
from .branches import Branches, Flow
from .budget import Budget
from .imports import Importer
from .values import (
    Conditions,
    External,
    Function,
    Gap,
    Instance,
    Module,
    Names,
    Place,
    Record,
    Scope,
    Value,
)


class Frameworks(Protocol):
    """What the evaluator asks about pydantic and MCP. `MISSING` means "not one of mine"."""

    def call(self, callee: External, args: list[Value], keywords: Names) -> Value: ...

    def attribute(self, owner: Value, name: str) -> Value: ...

    def adopt(self, instance: Instance) -> None: ...

    def escape(self, callee: Value, arguments: Iterable[Value]) -> None: ...

    def field_name(self, record: Record, name: str) -> str: ...


@dataclass
class Frame:
    """A call in progress."""

    function: Function | None = None
    receiver: Value = None
    depth: int = 0
    """How many conditions were in force when it began."""
    returns: list[tuple[Conditions, Value]] = field(default_factory=list)
    yields: list[Value] = field(default_factory=list)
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
        self.cached_results: dict[ast.AST, Value] = {}
        self.blind_spots: dict[ast.Attribute, Place] = {}
        """Attributes that were read from something unknown."""
        self.undefined_names = 0

    def gap(self, text: str) -> None:
        self.gaps.append(Gap(self.place, text))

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
